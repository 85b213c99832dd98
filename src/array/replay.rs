//! Loop bodies that are recorded once and then replayed.

use super::{UsmArray, UsmRef, UsmView, UsmViewMut};
use crate::algorithms::random::Philox;
use crate::element::{Element, Scalar};
use crate::error::{Error, Result};
use crate::expr::{Expr, Rng};
use crate::graph::Graph;
use crate::runtime::{Bindings, Effects, Queue};
use ndarray::{Dimension, Ix0};
use std::any::TypeId;
use std::hash::Hash;

/// What [`Queue::replay`] passes to a body. It is sealed.
///
/// | given | the body gets | a change |
/// |---|---|---|
/// | `&` or `&mut` of an array or a view | the same of a [`UsmRef`] | of address or layout records again |
/// | a scalar of an element type | `&Expr` of rank 0 | is bound again |
/// | `&mut Rng` | a generator that goes on from it | is bound again |
/// | `usize` | the same | records again |
/// | a tuple of up to 12 of these, or of tuples | a tuple | |
///
/// An integer needs its type written out, as in `3i64` or `3usize`, for the body's to be inferred.
#[expect(private_bounds, reason = "it is sealed")]
pub trait ReplayArguments: Sealed {}

impl<A: Sealed> ReplayArguments for A {}

/// The type that the body gets for an argument.
pub trait Lend {
    type Inside<'s>;
}

pub(crate) trait Sealed: Lend {
    /// What the argument needs while the body runs.
    type State;

    fn bind(&self, bindings: &mut Bindings) -> Result<Self::State>;

    fn inside<'s>(&'s mut self, state: &'s mut Self::State) -> Self::Inside<'s>;

    /// Notes what the body did to the state.
    fn collect(_: &Self::State, _: &mut Effects) -> Result<()> {
        Ok(())
    }

    /// Does the same to the argument.
    fn apply(&mut self, _: &mut dyn Iterator<Item = u64>) {}
}

impl Queue {
    /// Runs a loop's body. The first call records what it queues, and later ones queue that again
    /// with the new scalars, without calling it. That saves building and looking up its
    /// expressions.
    ///
    /// The body is a function, or a closure that captures nothing, so it gets everything through
    /// `arguments`: see [`ReplayArguments`]. It should only compute on arrays, since whatever else
    /// it does happens only when it is recorded. Recordings are kept in the context's cache. In a
    /// replay, a failed check ends the body at once, and `scatter_add` may round as it does for
    /// unsorted indices.
    ///
    /// # Errors
    /// Whatever the body returns, and an index out of range in a replay too.
    /// [`Error::InvalidArgument`] if it moves elements to or from the host, calls a method whose
    /// result has a shape that depends on the data, or uses another array or queue.
    /// [`Error::MixedQueues`] if an argument is on another queue.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::new()?;
    /// let mut x = UsmArray::from_slice(&[0f32, 1.0], &queue)?;
    /// let mut v = UsmArray::from_slice(&[1f32, 2.0], &queue)?;
    /// for dt in [1f32, 0.5, 0.25] {
    ///     queue.replay((&mut x, &mut v, dt), |(x, v, dt)| {
    ///         x.update(|x| x + dt * &*v)?;
    ///         v.update(|v| v * 2.0)
    ///     })?;
    /// }
    /// assert_eq!(x.to_vec()?, [3.0, 7.0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "record", alias = "jit", alias = "graph")]
    pub fn replay<A, F>(&self, mut arguments: A, body: F) -> Result<()>
    where
        A: ReplayArguments,
        F: for<'s> Fn(A::Inside<'s>) -> Result<()> + 'static,
    {
        const { assert!(size_of::<F>() == 0, "the body must get everything through its arguments") };
        let mut bindings = Bindings::new(self, TypeId::of::<F>());
        let mut state = arguments.bind(&mut bindings)?;
        let record = || {
            let mut effects = Effects::new();
            body(arguments.inside(&mut state))?;
            A::collect(&state, &mut effects).map(|()| effects)
        };
        // SAFETY: the body captures nothing, so it depends only on what the key has. The arrays
        // stay borrowed until this returns.
        let effects = unsafe { bindings.run(record) }?;
        arguments.apply(&mut effects.into_iter());
        Ok(())
    }
}

macro_rules! arrays {
    ($($array:ty => $inside:ty),*) => {$(
        impl<T: Element, D: Dimension + 'static> Lend for $array {
            type Inside<'s> = $inside;
        }

        impl<T: Element, D: Dimension + 'static> Sealed for $array {
            type State = ();

            fn inside<'s>(&'s mut self, _: &'s mut Self::State) -> $inside {
                self
            }

            fn bind(&self, bindings: &mut Bindings) -> Result<()> {
                bindings.add_array(&self.raw)
            }
        }
    )*};
}
arrays!(
    &UsmRef<T, D> => &'s UsmRef<T, D>,
    &UsmArray<T, D> => &'s UsmRef<T, D>,
    &UsmView<'_, T, D> => &'s UsmRef<T, D>,
    &UsmViewMut<'_, T, D> => &'s UsmRef<T, D>,
    &mut UsmRef<T, D> => &'s mut UsmRef<T, D>,
    &mut UsmArray<T, D> => &'s mut UsmRef<T, D>,
    &mut UsmViewMut<'_, T, D> => &'s mut UsmRef<T, D>
);

fn parameter(value: Scalar, bindings: &mut Bindings) -> Graph {
    Graph::parameter(value, bindings.add_scalar(value))
}

impl<T: Element> Lend for T {
    type Inside<'s> = &'s Expr<'static, T, Ix0>;
}

impl<T: Element> Sealed for T {
    type State = Expr<'static, T, Ix0>;

    fn inside<'s>(&'s mut self, state: &'s mut Self::State) -> Self::Inside<'s> {
        state
    }

    fn bind(&self, bindings: &mut Bindings) -> Result<Self::State> {
        Ok(Expr::new(parameter(Scalar::new(*self), bindings)))
    }
}

impl Lend for usize {
    type Inside<'s> = usize;
}

impl Sealed for usize {
    type State = ();

    fn inside<'s>(&'s mut self, _: &'s mut Self::State) -> usize {
        *self
    }

    fn bind(&self, bindings: &mut Bindings) -> Result<()> {
        self.hash(&mut bindings.key);
        Ok(())
    }
}

impl Lend for &mut Rng {
    type Inside<'s> = &'s mut Rng;
}

impl Sealed for &mut Rng {
    /// The generator for the body, and its first state.
    type State = (Rng, Philox);

    fn inside<'s>(&'s mut self, state: &'s mut Self::State) -> &'s mut Rng {
        &mut state.0
    }

    fn bind(&self, bindings: &mut Bindings) -> Result<Self::State> {
        let inner = self.0.with_parameters(|word| parameter(Scalar::new(word), bindings));
        Ok((Rng(inner.clone()), inner))
    }

    fn collect((rng, first): &Self::State, effects: &mut Effects) -> Result<()> {
        let replaced = || Error::invalid("replay", "the body replaced its generator");
        effects.push(rng.0.draws_since(first).ok_or_else(replaced)?);
        Ok(())
    }

    fn apply(&mut self, effects: &mut dyn Iterator<Item = u64>) {
        self.0.skip(effects.next().expect("each generator has one effect"));
    }
}

macro_rules! tuples {
    ($($A:ident $at:tt)*) => { tuples!(@each [] $($A $at)*); };
    (@each [$($A:ident $at:tt)*]) => {};
    (@each [$($A:ident $at:tt)*] $B:ident $next:tt $($rest:tt)*) => {
        tuples!(@one $($A $at)* $B $next);
        tuples!(@each [$($A $at)* $B $next] $($rest)*);
    };
    (@one $($A:ident $at:tt)*) => {
        impl<$($A: Sealed),*> Lend for ($($A,)*) {
            type Inside<'s> = ($($A::Inside<'s>,)*);
        }

        impl<$($A: Sealed),*> Sealed for ($($A,)*) {
            type State = ($($A::State,)*);

            fn inside<'s>(&'s mut self, state: &'s mut Self::State) -> Self::Inside<'s> {
                ($(self.$at.inside(&mut state.$at),)*)
            }

            fn bind(&self, bindings: &mut Bindings) -> Result<Self::State> {
                Ok(($(self.$at.bind(bindings)?,)*))
            }

            fn collect(state: &Self::State, effects: &mut Effects) -> Result<()> {
                $($A::collect(&state.$at, effects)?;)*
                Ok(())
            }

            fn apply(&mut self, effects: &mut dyn Iterator<Item = u64>) {
                $(self.$at.apply(effects);)*
            }
        }
    };
}
tuples!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
