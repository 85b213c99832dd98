//! Gives arrays and views every method of [`Expr`] that builds an expression.

use super::{UsmRef, UsmView};
use crate::algorithms::convolution::Boundary;
use crate::algorithms::fourier::FftAxes;
use crate::algorithms::linalg::functions::{LeastSquares, NormType};
use crate::algorithms::linalg::stacks::{Diag, UPLO};
use crate::algorithms::rearrangement::Pad;
use crate::element::{Element, Field, Float, Inexact, Numeric, Ordered};
use crate::error::Result;
use crate::expr::{Axes, DotDim, Expr, Indices, Max, Operand, RemoveAxes, RightOperand, SelectDim};
use crate::expr::{Factorized, Stack, fourier, linalg};
use crate::expr::{elementwise, products, rearrange, reduce, scans, signals, sorting, statistics};
use ndarray::{Axis, DimMax, Dimension, IntoDimension, Ix0, Ix1, Ix2, IxDyn, RemoveAxis};
use num_complex::Complex;

/// Turns a list of `Expr`'s methods into methods of arrays, whose results borrow the array, and of
/// views, whose results keep their lifetime. Each page has the summary, a link and the footer.
macro_rules! forward_methods {
    (@footer $footer:literal $(
        #[doc = $summary:expr] $(#[$meta:meta])*
        fn $name:ident[$($generic:tt)*]($this:ident $(, $arg:ident: $type:ty $(as $_kind:ident)?)*)
            -> $result:ty $(as $_dynamic:ty)?
        where [$($bound:tt)*] $body:block
    )*) => {
        impl<T: Element, D: Dimension> UsmRef<T, D> { $(
            #[doc = $summary]
            ///
            #[doc = concat!("See [`Expr::", stringify!($name), "`] for an example.", $footer)]
            #[allow(clippy::needless_lifetimes, reason = "most results borrow for `'a`")]
            pub fn $name<'a, $($generic)*>(&'a self $(, $arg: $type)*) -> $result where $($bound)* {
                self.expr().$name($($arg),*)
            }
        )* }

        impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> { $(
            #[doc = $summary]
            ///
            #[doc = concat!("See [`Expr::", stringify!($name), "`] for an example.", $footer)]
            pub fn $name<$($generic)*>(&self $(, $arg: $type)*) -> $result where $($bound)* {
                self.expr().$name($($arg),*)
            }
        )* }
    };
    ($($methods:tt)*) => { forward_methods! { @footer "" $($methods)* } };
}
pub(super) use forward_methods;

macro_rules! forward_fallible_methods {
    ($($methods:tt)*) => {
        forward_methods! { @footer "\n\n# Errors\nThe same as that method's." $($methods)* }
    };
}
pub(super) use forward_fallible_methods;

use {elementwise::elementwise_methods, reduce::reduce_methods};
elementwise_methods!(forward_methods);
reduce_methods!(forward_methods);
scans::scan_methods!(forward_methods);
sorting::sorting_methods!(forward_methods);
rearrange::rearrange_methods!(forward_methods);
products::product_methods!(forward_methods);
elementwise::cast_method!(forward_methods);
statistics::statistics_methods!(forward_methods);
signals::signals_methods!(forward_methods);
fourier::fourier_methods!(forward_methods);
linalg::factors::factor_methods!(forward_methods);
linalg::matrices::matrix_methods!(forward_methods);
linalg::solves::solve_methods!(forward_methods);
linalg::kept::keeping_methods!(forward_fallible_methods);

macro_rules! if_else {
    ($array:ty, [$($outer:tt)*], [$($inner:tt)*], $($borrow:lifetime)?) => {
        impl<$($outer)* D: Dimension> $array {
            /// `x` where this is true, and `y` elsewhere.
            ///
            /// See [`Expr::if_else`] for an example.
            #[doc(alias = "where")]
            pub fn if_else<$($inner)* T: Element, X: Operand<'a, T>, Y: Operand<'a, T>>(
                &$($borrow)? self,
                x: X,
                y: Y,
            ) -> Expr<'a, T, Max<Max<D, X::Dim>, Y::Dim>>
            where
                D: DimMax<X::Dim>,
                Max<D, X::Dim>: DimMax<Y::Dim>,
            {
                self.expr().if_else(x, y)
            }
        }
    };
}
if_else!(UsmRef<bool, D>, [], ['a,], 'a);
if_else!(UsmView<'a, bool, D>, ['a,], [],);

macro_rules! select_unchecked {
    ($array:ty, [$($outer:tt)*], [$($inner:tt)*], $($borrow:lifetime)?) => {
        impl<$($outer)* T: Element, D: Dimension> $array {
            /// As [`select`](Self::select), but evaluation neither checks the indices nor waits.
            ///
            /// See [`Expr::select_unchecked`] for an example.
            ///
            /// # Safety
            /// Whenever the result is evaluated, every index lies in `-len..len`, where `len` is
            /// the length of the axis.
            pub unsafe fn select_unchecked<$($inner)* K, X: Indices<'a, K, Dim: SelectDim>>(
                &$($borrow)? self,
                axis: Axis,
                indices: X,
            ) -> Expr<'a, T, <X::Dim as SelectDim>::Output<D>> {
                // SAFETY: the caller guarantees that every index is in range.
                unsafe { self.expr().select_unchecked(axis, indices) }
            }
        }
    };
}
select_unchecked!(UsmRef<T, D>, [], ['a,], 'a);
select_unchecked!(UsmView<'a, T, D>, ['a,], [],);
