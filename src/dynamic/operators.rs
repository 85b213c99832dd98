//! Rust's operators for the dynamic types, with a number on either side.

use super::dtype::Family;
use super::types::{Source, common_type};
use super::value::for_each_number;
use super::{DynArray, DynExpr, Value};
use crate::expr::Typed;
use crate::expr::operators::for_each_operator;
use crate::graph::Graph;
use num_complex::Complex;
use usm_kernels::ops::Op;

fn apply<const N: usize>(op: Op, family: Family, operands: [DynExpr; N]) -> DynExpr {
    let dtype = common_type(op.name(), &[family], &operands.each_ref());
    Graph::apply(op, operands.each_ref().map(|operand| operand.converted(op.name(), &dtype)))
        .typed()
}

macro_rules! operands {
    ($($type:ty, |$this:ident| $expr:expr;)*) => { $(
        impl From<$type> for DynExpr {
            fn from($this: $type) -> Self {
                $expr
            }
        }
    )* };
}

operands! {
    &DynExpr, |expr| expr.clone();
    DynArray, |array| array.expr();
    &DynArray, |array| array.expr();
    Value, |value| Self(Source::Weak(value));
}

macro_rules! number {
    ($type:ty, |$x:ident| $value:expr) => {
        operands!($type, |number| Value::from(number).into(););
    };
}
for_each_number!(number);

macro_rules! operators {
    ($type:ty; $op:ident $method:ident $_op:ident $_method:ident $family:ident) => {
        impl<R: Into<DynExpr>> std::ops::$op<R> for $type {
            type Output = DynExpr;

            fn $method(self, other: R) -> DynExpr {
                apply(Op::$op, Family::$family, [self.into(), other.into()])
            }
        }

        operators!(@left $type; $op $method $family i64, f64);
    };
    (@left $type:ty; $op:ident $method:ident $family:ident $($number:ty),*) => { $(
        #[doc(hidden)]
        impl std::ops::$op<$type> for $number {
            type Output = DynExpr;

            fn $method(self, other: $type) -> DynExpr {
                apply(Op::$op, Family::$family, [self.into(), other.into()])
            }
        }
    )* };
    (@unary $type:ty; $op:ident $method:ident $family:ident) => {
        impl std::ops::$op for $type {
            type Output = DynExpr;

            fn $method(self) -> DynExpr {
                apply(Op::$op, Family::$family, [self.into()])
            }
        }
    };
    ($($type:ty),*) => { $(
        for_each_operator!(operators!($type;));
        operators!(@unary $type; Neg neg Numeric);
        operators!(@unary $type; Not not Bits);
    )* };
}
operators!(DynExpr, &DynExpr, DynArray, &DynArray);
