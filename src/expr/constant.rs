//! Scalars for code that is generic over the element type or the rank.

use super::operand::{Sealed, graph};
use super::operators::for_each_operator;
use super::{Expr, Operand};
use crate::element::{Element, Numeric, Scalar, dtype};
use crate::graph::Graph;
use ndarray::Ix0;
use usm_kernels::ops::Op;

/// A scalar that may stand on either side of an operator, whatever `T` and the other's rank.
///
/// Rust lets a bare `T` stand on the left only where it is a known type.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new()?;
/// use usm_ndarray::{Float, ndarray::Dimension};
///
/// fn distance<T: Float, D: Dimension>(from: T, x: &UsmRef<T, D>) -> Expr<'_, T, D> {
///     (Constant(from) - x).abs()
/// }
/// let a = UsmArray::from_slice(&[1f32, 5.0], &queue)?;
/// assert_eq!(distance(2.0, &a).to_vec()?, [1.0, 3.0]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constant<T>(pub T);

/// The value of any numeric type that is nearest to a number. An integer saturates, and 0.5 gives 0.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new()?;
/// use usm_ndarray::Float;
///
/// fn logistic<T: Float>(x: &UsmRef1<T>) -> Expr<'_, T, Ix1> {
///     literal(0.5) + (x * literal(0.5)).tanh() / literal(2.0)
/// }
/// let a = UsmArray::from_slice(&[0f32], &queue)?;
/// assert_eq!(logistic(&a).to_vec()?, [0.5]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub fn literal<T: Numeric>(value: f64) -> Constant<T> {
    Constant(Scalar::nearest(dtype::<T>(), value).get())
}

impl<T: Element> Operand<'_, T> for Constant<T> {
    type Dim = Ix0;
}

impl<T: Element> Sealed<T> for Constant<T> {
    fn into_graph(self) -> Graph {
        graph::<T>(self.0)
    }
}

/// The result of an operator whose left operand borrows nothing. It has the lifetime of the right
/// one, which is `Self`.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Borrowing<T>: Sealed<T> {
    type Dim: ndarray::Dimension;
    type Expr<D>;

    fn wrap<D>(graph: Graph) -> Self::Expr<D>;
}

/// Implements [`Borrowing`] for types that last for the lifetime before each.
macro_rules! borrowing {
    ($([$($own:tt)*] $a:lifetime $type:ty, $dim:ty;)*) => { $(
        impl<$($own)*> $crate::expr::Borrowing<T> for $type {
            type Dim = $dim;
            type Expr<E> = Expr<$a, T, E>;

            fn wrap<E>(graph: Graph) -> Self::Expr<E> {
                Expr::new(graph)
            }
        }
    )* };
}
pub(crate) use borrowing;

borrowing! {
    [T: Element] 'static T, Ix0;
    [T: Element] 'static Constant<T>, Ix0;
    ['a, T: Element, D: ndarray::Dimension] 'a Expr<'a, T, D>, D;
    ['a, T: Element, D: ndarray::Dimension] 'a &Expr<'a, T, D>, D;
}

const _: () = {
    type T = num_complex::Complex<f32>;
    borrowing!([] 'static f32, Ix0;);
};
const _: () = {
    type T = num_complex::Complex<f64>;
    borrowing!([] 'static f64, Ix0;);
};

macro_rules! on_the_left {
    ($op:ident $method:ident $_op:ident $_method:ident $family:ident) => {
        impl<T: crate::$family, R: Borrowing<T>> std::ops::$op<R> for Constant<T> {
            type Output = R::Expr<R::Dim>;

            fn $method(self, other: R) -> Self::Output {
                R::wrap(Graph::op(Op::$op, None, [graph::<T>(self), graph(other)]))
            }
        }
    };
}
for_each_operator!(on_the_left!());
