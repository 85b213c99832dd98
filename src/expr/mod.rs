//! [`Expr`], its operators and its methods. Each only builds a graph, with a line or two over
//! `algorithms` or `graph`.
//!
//! Each family of methods is a list in a macro, which this folder turns into methods of `Expr`, and
//! `array` into methods of arrays and views.

mod create;
pub(crate) mod elementwise;
mod examples;
pub(crate) mod operand;
pub(crate) mod operators;
pub(crate) mod products;
mod random;
pub(crate) mod rearrange;
pub(crate) mod reduce;
pub(crate) mod scans;
pub(crate) mod sorting;
mod views;

pub use create::{concatenate, indices, meshgrid, scalar, stack};
pub use operand::{Max, Operand};
pub use products::DotDim;
pub use random::Rng;
pub use reduce::Axes;

use crate::element::Element;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graph::Graph;
use crate::plan;
use ndarray::Dimension;
use std::fmt;
use std::marker::PhantomData;

/// A computation that has not run yet. It borrows the arrays that it reads.
///
/// Operators and methods on arrays, views and expressions give an `Expr`. Nothing runs until
/// [`eval`](Self::eval), [`item`](Self::item) or [`assign`](crate::UsmRef::assign), which fuse the
/// whole of it into as few kernels as they can. Building one never panics: it keeps the first
/// error, and those calls return it.
///
/// A clone is cheap, and is computed only once however often it is used. An expression is `Send`
/// and `Sync`, so one thread can build it and another evaluate it.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new()?;
/// let x = UsmArray::from_slice(&[1f32, 2.0, 3.0], &queue)?;
/// let gap = &x - x.mean();
/// assert_eq!((&gap * &gap).sum().item()?, 2.0);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr<'a, T, D> {
    pub(crate) graph: Graph,
    marker: PhantomData<(&'a T, D)>,
}

impl<T, D> Expr<'_, T, D> {
    /// `graph` has this element type and rank, and the lifetime covers all that it borrows.
    pub(crate) fn new(graph: Graph) -> Self {
        Self { graph, marker: PhantomData }
    }
}

impl<T: Element, D: Dimension> Expr<'_, T, D> {
    /// The shape of the result. Nothing runs.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.sum_axis(Axis(0)).shape()?, [3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// The first error in building the expression, such as [`Error::Broadcast`] or
    /// [`Error::MixedQueues`].
    pub fn shape(&self) -> Result<&[usize]> {
        self.graph.shape()
    }

    /// Describes the launches that [`eval`](Self::eval) would make. The wording may change.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let plan = (&a * 2 + 1).explain()?;
    /// assert!(plan.starts_with("1 step"), "{plan}"); // both operators are in one kernel
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// The first error in building the expression. [`Error::InvalidArgument`] if it has only
    /// scalars, and so no queue, and [`Error::Unsupported`] if the device lacks one of its types.
    pub fn explain(&self) -> Result<String> {
        plan::explain(&self.graph)
    }
}

impl<T, D> Clone for Expr<'_, T, D> {
    fn clone(&self) -> Self {
        Self::new(self.graph.clone())
    }
}

impl<T, D> fmt::Debug for Expr<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.graph.node() {
            Ok(node) => {
                write!(f, "Expr({}, dtype={}, shape={:?})", node.name, node.dtype, node.shape)
            }
            Err(error) => write!(f, "Expr(error: {error})"),
        }
    }
}

/// Gives an untyped result the types that a method's signature promises.
pub(crate) trait Typed<R> {
    fn typed(self) -> R;
}

impl<'a, T, D> Typed<Expr<'a, T, D>> for Graph {
    fn typed(self) -> Expr<'a, T, D> {
        Expr::new(self)
    }
}

impl<A: Typed<R>, B: Typed<S>, R, S> Typed<(R, S)> for (A, B) {
    fn typed(self) -> (R, S) {
        (self.0.typed(), self.1.typed())
    }
}

impl<A: Typed<R>, R> Typed<Vec<R>> for Vec<A> {
    fn typed(self) -> Vec<R> {
        self.into_iter().map(A::typed).collect()
    }
}

impl<A: Typed<R>, R> Typed<Result<R>> for Result<A> {
    fn typed(self) -> Result<R> {
        self.map(A::typed)
    }
}

/// Turns a list into methods of `Expr`. In each, the first argument is the receiver's graph and the
/// body gives the untyped result. The first line of its documentation must stand alone.
macro_rules! define_methods {
    ($(
        $(#[$meta:meta])*
        fn $name:ident[$($generic:tt)*]($this:ident $(, $arg:ident: $type:ty)*) -> $result:ty
        where [$($bound:tt)*] $body:block
    )*) => {
        impl<'a, T: Element, D: Dimension> Expr<'a, T, D> { $(
            $(#[$meta])*
            pub fn $name<$($generic)*>(&self $(, $arg: $type)*) -> $result where $($bound)* {
                let $this = &self.graph;
                $crate::expr::Typed::typed($body)
            }
        )* }
    };
}
pub(crate) use define_methods;
