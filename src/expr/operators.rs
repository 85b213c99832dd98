//! Rust's operators, for every type of operand and with a scalar on either side.

use super::operand::graph;
use super::{Expr, Operand, RightOperand};
use crate::element::{Element, Numeric};
use crate::error::Error;
use crate::graph::Graph;
use ndarray::{DimMax, Dimension};
use usm_kernels::ops::Op;

/// Calls a macro for each binary operator, with its traits and the family of types that has it.
macro_rules! for_each_operator {
    ($($call:ident)::+!($($arg:tt)*)) => {
        $($call)::+!($($arg)* Add add AddAssign add_assign Numeric);
        $($call)::+!($($arg)* Sub sub SubAssign sub_assign Numeric);
        $($call)::+!($($arg)* Mul mul MulAssign mul_assign Numeric);
        $($call)::+!($($arg)* Div div DivAssign div_assign Numeric);
        $($call)::+!($($arg)* Rem rem RemAssign rem_assign Numeric);
        $($call)::+!($($arg)* BitAnd bitand BitAndAssign bitand_assign Bits);
        $($call)::+!($($arg)* BitOr bitor BitOrAssign bitor_assign Bits);
        $($call)::+!($($arg)* BitXor bitxor BitXorAssign bitxor_assign Bits);
        $($call)::+!($($arg)* Shl shl ShlAssign shl_assign Integer);
        $($call)::+!($($arg)* Shr shr ShrAssign shr_assign Integer);
    };
}
pub(crate) use for_each_operator;

/// All operators of one type of operand, which lasts for `'a`.
macro_rules! operators {
    ($type:ty) => {
        const _: () = {
            use $crate::expr::operand::graph;
            use usm_kernels::ops::Op;
            for_each_operator!(operators!(@binary $type;));
            operators!(@unary ['a] 'a $type; Neg neg Numeric);
            operators!(@unary ['a] 'a $type; Not not Bits);
        };
    };
    (@unary [$($own:lifetime)?] $a:lifetime $type:ty; $op:ident $method:ident $family:ident) => {
        impl<$($own,)? T: $crate::$family, D: Dimension> std::ops::$op for $type {
            type Output = Expr<$a, T, D>;
            fn $method(self) -> Self::Output {
                Expr::new(Graph::op(Op::$op, None, [graph(self)]))
            }
        }
    };
    (@binary $type:ty; $op:ident $method:ident $_op:ident $_method:ident $family:ident) => {
        impl<'a, T: $crate::$family, D, R: $crate::RightOperand<'a, T>> std::ops::$op<R> for $type
        where
            D: Dimension + ndarray::DimMax<R::Dim>,
        {
            type Output = Expr<'a, T, $crate::Max<D, R::Dim>>;
            fn $method(self, other: R) -> Self::Output {
                Expr::new(Graph::op(Op::$op, None, [graph(self), graph(other)]))
            }
        }
        operators!(@scalars $family (['a] 'a $type; $op $method));
    };
    (@scalars Integer $($rest:tt)*) => {
        operators!(@left [i8, i16, i32, i64, u8, u16, u32, u64] $($rest)*);
    };
    (@scalars Bits $($rest:tt)*) => {
        operators!(@scalars Integer $($rest)*);
        operators!(@left [bool] $($rest)*);
    };
    (@scalars Numeric $($rest:tt)*) => {
        operators!(@scalars Integer $($rest)*);
        operators!(@left [half::f16, half::bf16, f32, f64] $($rest)*);
        operators!(@left [num_complex::Complex<f32>, num_complex::Complex<f64>] $($rest)*);
        operators!(@scalar f32, num_complex::Complex<f32>, $($rest)*);
        operators!(@scalar f64, num_complex::Complex<f64>, $($rest)*);
    };
    (@left [$($scalar:ty),*] $rest:tt) => { $(operators!(@scalar $scalar, $scalar, $rest);)* };
    (@scalar $scalar:ty, $element:ty, ([$($own:lifetime)?] $a:lifetime $type:ty; $op:ident $method:ident)) => {
        const _: () = {
            type T = $element;

            #[doc(hidden)]
            impl<$($own,)? D: Dimension> std::ops::$op<$type> for $scalar {
                type Output = Expr<$a, T, D>;

                fn $method(self, other: $type) -> Self::Output {
                    Expr::new(Graph::op(Op::$op, None, [graph::<T>(self), graph::<T>(other)]))
                }
            }
        };
    };
}
pub(crate) use operators;

/// Implements `Operand` and the operators for types that last for `'a`, given each one's graph.
macro_rules! operands {
    ($($type:ty, |$this:ident| $graph:expr;)*) => { $(
        impl<'b, 'a: 'b, T: Element, D: Dimension> Operand<'b, T> for $type {
            type Dim = D;
        }

        impl<'a, T: Element, D: Dimension> $crate::expr::operand::Sealed<T> for $type {
            fn into_graph(self) -> Graph {
                let $this = self;
                $graph
            }
        }

        operators!($type);
    )* };
}
pub(crate) use operands;

operands! {
    Expr<'a, T, D>, |expr| expr.graph;
    &Expr<'a, T, D>, |expr| expr.graph.clone();
}

macro_rules! compound_assignment {
    ($op:ident $method:ident $assign:ident $assign_method:ident $family:ident) => {
        /// Extends the expression. Nothing runs.
        impl<'a, T: crate::$family, D, R: RightOperand<'a, T>> std::ops::$assign<R>
            for Expr<'a, T, D>
        where
            D: Dimension + DimMax<R::Dim, Output = D>,
        {
            fn $assign_method(&mut self, other: R) {
                self.graph = Graph::op(Op::$op, None, [self.graph.clone(), graph(other)]);
            }
        }
    };
}
for_each_operator!(compound_assignment!());

fn fold<'a, T: Element, D>(op: Op, terms: impl Iterator<Item = Expr<'a, T, D>>) -> Expr<'a, T, D> {
    let total =
        terms.map(|term| term.graph).reduce(|left, right| Graph::op(op, None, [left, right]));
    let reason = "an empty iterator of expressions has no shape and no queue";
    Expr::new(total.ok_or_else(|| Error::invalid(op.name(), reason)).into())
}

/// Adds from left to right. An empty iterator gives an error, since it has no shape.
impl<T: Numeric, D: Dimension> std::iter::Sum for Expr<'_, T, D> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        fold(Op::Add, terms)
    }
}

/// Multiplies from left to right. An empty iterator gives an error, since it has no shape.
impl<T: Numeric, D: Dimension> std::iter::Product for Expr<'_, T, D> {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        fold(Op::Mul, factors)
    }
}
