//! [`Expr`], its operators and its methods. Each only builds a graph, with a line or two over
//! `algorithms` or `graph`.
//!
//! Each family of methods is a list in a macro, which this folder turns into methods of `Expr`, and
//! `array` into methods of arrays and views, and `dynamic` into its own.

pub(crate) mod axes;
mod constant;
mod create;
pub(crate) mod elementwise;
mod examples;
pub(crate) mod fourier;
mod iterators;
pub(crate) mod linalg;
pub(crate) mod operand;
pub(crate) mod operators;
pub(crate) mod positions;
pub(crate) mod products;
mod random;
pub(crate) mod rearrange;
pub(crate) mod reduce;
pub(crate) mod scans;
pub(crate) mod signals;
pub(crate) mod sorting;
pub(crate) mod statistics;
pub(crate) mod views;

pub use axes::{Axes, RemoveAxes};
pub(crate) use constant::{Borrowing, borrowing};
pub use constant::{Constant, literal};
pub use create::{concatenate, einsum, indices, meshgrid, scalar, stack};
pub use fourier::{fftfreq, rfftfreq};
pub use linalg::kept::Factorized;
pub use operand::{Max, Operand, Operands, RightOperand};
pub use positions::{Indices, SelectDim};
pub use products::DotDim;
pub use random::Rng;

use crate::element::Element;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graph::Graph;
use crate::layout::shape;
use crate::plan;
use ndarray::{Axis, Dimension};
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

    /// The shape as a pattern, such as a tuple.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!((&a * 2).dim()?, (2, 3));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`shape`](Self::shape).
    pub fn dim(&self) -> Result<D::Pattern> {
        Ok(shape::dimension::<D>(self.shape()?.iter().copied()).into_pattern())
    }

    /// The number of elements.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!((&a * 2).len()?, 6);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`shape`](Self::shape).
    #[expect(clippy::len_without_is_empty, reason = "it can fail")]
    pub fn len(&self) -> Result<usize> {
        self.shape().map(shape::count)
    }

    /// The length of one axis.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!((&a * 2).len_of(Axis(1))?, 3);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`shape`](Self::shape), and [`Error::Axis`] if there is no such axis.
    pub fn len_of(&self, axis: Axis) -> Result<usize> {
        shape::len_of("len_of", self.shape()?, axis.index())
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

/// The rank of a stack of matrices, without their two axes.
pub type Stack<D> = <<D as Dimension>::Smaller as Dimension>::Smaller;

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

impl<A: Typed<R> + Typed<S>, R, S> Typed<(R, S)> for [A; 2] {
    fn typed(self) -> (R, S) {
        <(A, A)>::from(self).typed()
    }
}

impl<A: Typed<R> + Typed<S> + Typed<U>, R, S, U> Typed<(R, S, U)> for [A; 3] {
    fn typed(self) -> (R, S, U) {
        let [first, second, third] = self;
        (first.typed(), second.typed(), third.typed())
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
///
/// An argument whose type depends on `T` or `D` has `as` and its kind, for [`untyped`]. A result
/// that is not one expression has `as` and its type in `dynamic`.
macro_rules! define_methods {
    ($(
        $(#[$meta:meta])*
        fn $name:ident[$($generic:tt)*]($this:ident $(, $arg:ident: $type:ty $(as $kind:ident)?)*)
            -> $result:ty $(as $_dynamic:ty)?
        where [$($bound:tt)*] $body:block
    )*) => {
        impl<'a, T: Element, D: Dimension> Expr<'a, T, D> { $(
            $(#[$meta])*
            pub fn $name<$($generic)*>(&self $(, $arg: $type)*) -> $result where $($bound)* {
                let $this = &self.graph;
                $($(let $arg = $crate::expr::untyped!($kind $arg, $this);)?)*
                $crate::expr::Typed::typed($body)
            }
        )* }
    };
}
pub(crate) use define_methods;

/// Converts an argument of some kind for a body. `$like` is the receiver's graph.
macro_rules! untyped {
    // An operand of the receiver's type, one of its own type, and one of `bool`.
    (Operand $arg:ident, $like:ident) => {
        $crate::expr::operand::graph($arg)
    };
    (Other $arg:ident, $like:ident) => {
        $crate::expr::operand::graph($arg)
    };
    (Mask $arg:ident, $like:ident) => {
        $crate::expr::operand::graph($arg)
    };
    (Indices $arg:ident, $like:ident) => {
        $crate::expr::positions::graph($arg, $like)
    };
    (Number $arg:ident, $like:ident) => {
        $crate::element::Scalar::new($arg)
    };
    (Pad $arg:ident, $like:ident) => {
        $arg.map($crate::element::Scalar::new)
    };
    (Boundary $arg:ident, $like:ident) => {
        $arg.map($crate::element::Scalar::new)
    };
    (Bins $arg:ident, $like:ident) => {
        $arg.into().division($like)
    };
    (Axes $arg:ident, $like:ident) => {
        $crate::expr::axes::list(&$arg)
    };
    (Shape $arg:ident, $like:ident) => {
        &$crate::layout::Shape::from_slice($arg.into_dimension().slice())
    };
    (Slices $arg:ident, $like:ident) => {
        $arg.as_ref()
    };
}
pub(crate) use untyped;
