//! What can stand in an expression.

use crate::element::{Element, Scalar};
use crate::graph::Graph;
use ndarray::{DimMax, Dimension, Ix0};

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
