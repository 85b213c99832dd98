//! Rust's operators, with a scalar on either side.

use crate::graph::Graph;
use crate::types::{DistArray, DistExpr, DistOperand, Sealed};
use usm_ndarray::ndarray::{DimMax, Dimension};
use usm_ndarray::num_complex::{Complex32, Complex64};
use usm_ndarray::{Bits, Integer, Max, Numeric};

macro_rules! binary {
    ($type:ty, $op:ident $method:ident $family:ident $(, $scalar:ty)*) => {
        impl<'a, T: $family, D: Dimension + DimMax<R::Dim>, R: DistOperand<'a, T>> std::ops::$op<R> for $type {
            type Output = DistExpr<'a, T, Max<D, R::Dim>>;

            fn $method(self, other: R) -> Self::Output {
                binary!(@apply $op $method self other)
            }
        }
        $(const _: () = {
            type T = $scalar;

            #[doc(hidden)]
            impl<'a, D: Dimension> std::ops::$op<$type> for T {
                type Output = DistExpr<'a, T, D>;

                fn $method(self, other: $type) -> Self::Output {
                    binary!(@apply $op $method self other)
                }
            }
        };)*
    };
    (@apply $op:ident $method:ident $x:ident $y:ident) => {{
        let operands = vec![Sealed::<T>::into_graph($x), Sealed::<T>::into_graph($y)];
        DistExpr::new(Graph::elementwise(stringify!($method), operands, |x| std::ops::$op::$method(&x[0], &x[1])))
    }};
}

macro_rules! operators {
    ($($type:ty),*) => { $(
        operators!(@numeric $type, Add add, Sub sub, Mul mul, Div div, Rem rem);
        binary!($type, BitAnd bitand Bits);
        binary!($type, BitOr bitor Bits);
        binary!($type, BitXor bitxor Bits);
        binary!($type, Shl shl Integer);
        binary!($type, Shr shr Integer);
        operators!(@unary $type, Neg neg Numeric);
        operators!(@unary $type, Not not Bits);
    )* };
    (@numeric $type:ty, $($op:ident $method:ident),*) => {
        $(binary!($type, $op $method Numeric, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Complex32, Complex64);)*
    };
    (@unary $type:ty, $op:ident $method:ident $family:ident) => {
        impl<'a, T: $family, D: Dimension> std::ops::$op for $type {
            type Output = DistExpr<'a, T, D>;

            fn $method(self) -> Self::Output {
                DistExpr::new(Sealed::<T>::into_graph(self).unary(stringify!($method), |x| std::ops::$op::$method(x)))
            }
        }
    };
}

operators!(DistExpr<'a, T, D>, &DistExpr<'a, T, D>, &'a DistArray<T, D>);
