//! Arrays and views as operands, with Rust's operators.

use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
use crate::expr::operand::{Sealed, graph};
use crate::expr::operators::{for_each_operator, operands, operators};
use crate::expr::{Borrowing, Expr, Max, Operand, borrowing};
use crate::graph::Graph;
use crate::plan::Output;
use ndarray::{DimMax, Dimension};
use usm_kernels::ops::Op;

operands! {
    &'a UsmRef<T, D>, |array| Graph::array(array.raw.clone());
    &'a UsmArray<T, D>, |array| Graph::array(array.raw.clone());
    UsmView<'a, T, D>, |view| Graph::array(view.raw);
    &UsmView<'a, T, D>, |view| Graph::array(view.raw.clone());
    &'a UsmViewMut<'_, T, D>, |view| Graph::array(view.raw.clone());
    &'a UsmCow<'_, T, D>, |array| Graph::array(array.raw.clone());
    UsmCow<'a, T, D>, |array| match array.block {
        Some(block) => Output { array: array.raw, block }.into(),
        None => Graph::array(array.raw),
    };
}

/// Operands that are seldom on the left of an operator, and so have none of their own.
macro_rules! arguments {
    ($($type:ty),*) => { $(
        impl<'b, 'a: 'b, T: Element, D: Dimension> Operand<'b, T> for $type {
            type Dim = D;
        }

        impl<'a, T: Element, D: Dimension> Sealed<T> for $type {
            fn into_graph(self) -> Graph {
                Graph::array(self.raw.clone())
            }
        }
    )* };
}
arguments!(
    UsmViewMut<'a, T, D>,
    &'a mut UsmRef<T, D>,
    &'a mut UsmArray<T, D>,
    &&'a UsmRef<T, D>,
    &&'a UsmArray<T, D>,
    &'a &mut UsmRef<T, D>
);

impl<T: Element, D: Dimension> Operand<'_, T> for UsmArray<T, D> {
    type Dim = D;
}

impl<T: Element, D: Dimension> Sealed<T> for UsmArray<T, D> {
    fn into_graph(self) -> Graph {
        self.into_expr().graph
    }
}

borrowing! {
    [T: Element, D: Dimension] 'static UsmArray<T, D>, D;
    ['a, T: Element, D: Dimension] 'a &'a UsmRef<T, D>, D;
    ['a, T: Element, D: Dimension] 'a &'a UsmArray<T, D>, D;
    ['a, T: Element, D: Dimension] 'a UsmView<'a, T, D>, D;
    ['a, T: Element, D: Dimension] 'a &UsmView<'a, T, D>, D;
    ['a, T: Element, D: Dimension] 'a &'a UsmViewMut<'_, T, D>, D;
    ['a, T: Element, D: Dimension] 'a &'a UsmCow<'_, T, D>, D;
    ['a, T: Element, D: Dimension] 'a UsmCow<'a, T, D>, D;
}

macro_rules! owned {
    ($op:ident $method:ident $_op:ident $_method:ident $family:ident) => {
        /// The expression owns the array.
        impl<T: crate::$family, D: Dimension + DimMax<R::Dim>, R: Borrowing<T>> std::ops::$op<R> for UsmArray<T, D> {
            type Output = R::Expr<Max<D, R::Dim>>;

            fn $method(self, other: R) -> Self::Output {
                R::wrap(Graph::op(Op::$op, None, [graph(self), graph(other)]))
            }
        }

        operators!(@scalars $family ([] 'static UsmArray<T, D>; $op $method));
    };
}
for_each_operator!(owned!());
operators!(@unary [] 'static UsmArray<T, D>; Neg neg Numeric);
operators!(@unary [] 'static UsmArray<T, D>; Not not Bits);

/// No type has it. It is only there for its message.
#[diagnostic::on_unimplemented(
    message = "an array on a device cannot be indexed with `[]`",
    label = "the elements may not be in the host's memory",
    note = "read one element with `.get(i)?`, and write one with `.set(i, value)?`",
    note = "take a part with `.slice(s![..])`, and elements by index with `.select(axis, indices)`",
    note = "for many elements, copy them with `.to_ndarray()?`"
)]
pub trait HostIndex {}

macro_rules! not_indexed {
    ($($type:ty),*) => { $(
        #[doc(hidden)]
        impl<T, D, I: HostIndex> std::ops::Index<I> for $type {
            type Output = T;

            fn index(&self, _: I) -> &T {
                unreachable!("no type is such an index")
            }
        }
    )* };
}
not_indexed!(UsmRef<T, D>, UsmArray<T, D>, UsmView<'_, T, D>, UsmViewMut<'_, T, D>, Expr<'_, T, D>);
