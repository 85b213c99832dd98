//! What can stand in an expression.

use crate::element::{Element, Scalar};
use crate::graph::Graph;
use ndarray::{DimMax, Dimension, Ix0};
use num_complex::Complex;

/// An array, a view, an expression or a scalar of `T`, which lasts for `'a`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array, view, expression or scalar of `{T}`",
    note = "element types never mix: convert one side with `.cast::<{T}>()`",
    note = "host data comes in through `UsmArray::from_ndarray`"
)]
#[expect(private_bounds, reason = "it is sealed")]
pub trait Operand<'a, T>: Sealed<T> {
    /// Its rank.
    type Dim: Dimension;
}

/// What can stand to the right of an array of `T`: an [`Operand`], or if `T` is complex a real
/// scalar. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array, view, expression or scalar of `{T}`",
    note = "element types never mix: convert one side with `.cast::<{T}>()`",
    note = "in code that is generic over the element type, write a number as `literal(0.5)`",
    note = "host data comes in through `UsmArray::from_ndarray`"
)]
#[expect(private_bounds, reason = "it is sealed")]
pub trait RightOperand<'a, T>: Sealed<T> {
    /// Its rank.
    type Dim: Dimension;
}

#[diagnostic::do_not_recommend]
impl<'a, T, R: Operand<'a, T>> RightOperand<'a, T> for R {
    type Dim = R::Dim;
}

macro_rules! real_scalars {
    ($($real:ty),*) => { $(
        impl RightOperand<'_, Complex<$real>> for $real {
            type Dim = Ix0;
        }

        impl Sealed<Complex<$real>> for $real {
            fn into_graph(self) -> Graph {
                Graph::scalar(Scalar::new(Complex::from(self)))
            }
        }
    )* };
}
real_scalars!(f32, f64);

/// Several operands of `T`: a tuple of up to eight of any ranks, or an array or a `Vec` of one type.
/// It is sealed.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Operands<'a, T>: SealedList<T> {}

pub(crate) trait SealedList<T> {
    fn into_graphs(self) -> Vec<Graph>;
}

macro_rules! lists {
    ($([$($generic:tt)*] $type:ty, |$this:ident| $graphs:expr, [$($member:ident)*];)*) => { $(
        impl<'a, T, $($member: Operand<'a, T>,)* $($generic)*> Operands<'a, T> for $type {}

        impl<T, $($member: Sealed<T>,)* $($generic)*> SealedList<T> for $type {
            fn into_graphs(self) -> Vec<Graph> {
                let $this = self;
                $graphs.into()
            }
        }
    )* };
    (@tuples [$($done:ident $at:tt)*]) => {};
    (@tuples [$($done:ident $at:tt)*] $next:ident $next_at:tt $($rest:tt)*) => {
        lists!([] ($($done,)* $next,), |all| [$(graph(all.$at),)* graph(all.$next_at)], [$($done)* $next];);
        lists!(@tuples [$($done $at)* $next $next_at] $($rest)*);
    };
}

lists! {
    [const N: usize] [A; N], |all| all.map(graph), [A];
    [] Vec<A>, |all| Vec::from_iter(all.into_iter().map(graph)), [A];
}
lists!(@tuples [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);

/// The rank that two ranks broadcast to.
pub type Max<D, E> = <D as DimMax<E>>::Output;

pub(crate) trait Sealed<T>: Sized {
    fn into_graph(self) -> Graph;
}

/// The graph of an operand. The caller ties whatever holds it to the operand's lifetime.
pub(crate) fn graph<T>(operand: impl Sealed<T>) -> Graph {
    operand.into_graph()
}

impl<T: Element> Operand<'_, T> for T {
    type Dim = Ix0;
}

impl<T: Element> Sealed<T> for T {
    fn into_graph(self) -> Graph {
        Graph::scalar(Scalar::new(self))
    }
}
