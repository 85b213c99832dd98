//! Turns the lists of `expr` into methods of the dynamic types.

use super::dtype::Family;
use super::factors::DynFactorized;
use super::types::{Source, common_type};
use super::{DynArray, DynExpr, Value};
use crate::algorithms::binning::Division;
use crate::algorithms::convolution::{self, Boundary};
use crate::algorithms::elementwise::{all_close, is_close, powi, scaled};
use crate::algorithms::fourier::{self, FftAxes, Real};
use crate::algorithms::linalg::banded;
use crate::algorithms::linalg::functions::{self, LeastSquares, NormType, each};
use crate::algorithms::linalg::solves::{self, Factors};
use crate::algorithms::linalg::spectra::{self, Vectors};
use crate::algorithms::linalg::stacks::{self, Diag, UPLO};
use crate::algorithms::products::{matmul, outer, tensordot, vecdot};
use crate::algorithms::rearrangement::{self, Pad};
use crate::algorithms::reductions::reduce;
use crate::algorithms::searching::search;
use crate::algorithms::sorting::{Direction, argsort, sort};
use crate::algorithms::top_k::first_k;
use crate::algorithms::{
    binning, calculus, compaction, creation, histograms, scans, selection, sets, statistics,
};
use crate::array::Bins;
use crate::array::data_dependent::data_dependent_methods;
use crate::element::Scalar;
use crate::error::Result;
#[cfg(doc)]
use crate::expr::Expr;
use crate::expr::elementwise::elementwise_methods;
use crate::expr::reduce::reduce_methods;
use crate::expr::{self, Axes, Typed};
use crate::graph::Graph;
use crate::layout::Reindex;
use ndarray::{Axis, Slice, SliceInfoElem};
use smallvec::SmallVec;
use std::borrow::Cow;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// These edges, in the type of the elements that are counted.
impl From<DynExpr> for Bins<'static, f64> {
    fn from(edges: DynExpr) -> Self {
        Self::new(Division::Edges(edges.graph()))
    }
}

/// For each kind of argument: its type, what it adds to the operands that are promoted, and what
/// the method's body gets.
macro_rules! argument {
    (type $type:ty) => { $type };
    (type $type:ty, Number) => { f64 };
    (type $type:ty, Pad) => { Pad<Value> };
    (type $type:ty, Boundary) => { Boundary<Value> };
    (type $type:ty, Bins) => { impl Into<Bins<'static, f64>> };
    (type $type:ty, Axes) => { impl Axes };
    (type $type:ty, Shape) => { &[usize] };
    (type $type:ty, Slices) => { impl AsRef<[SliceInfoElem]> };
    (type $type:ty, $operand:ident) => { impl Into<DynExpr> };

    (bind Operand $arg:ident) => { let $arg: DynExpr = $arg.into(); };
    (bind $kind:ident $arg:ident) => {};
    (add Operand $arg:ident, $all:ident) => { $all.push(Cow::Borrowed(&$arg)); };
    (add Pad $arg:ident, $all:ident) => { _ = $arg.map(|it| $all.push(Cow::Owned(DynExpr(Source::Weak(it))))); };
    (add Boundary $arg:ident, $all:ident) => { argument!(add Pad $arg, $all); };
    (add $kind:ident $arg:ident, $all:ident) => {};

    (get Operand $arg:ident, $op:ident $dtype:ident $x:ident) => { $arg.converted($op, &$dtype) };
    (get Other $arg:ident, $op:ident $dtype:ident $x:ident) => {{
        let own: DynExpr = $arg.into();
        own.converted($op, &common_type($op, &[Family::Numeric], &[&own]))
    }};
    (get Mask $arg:ident, $op:ident $dtype:ident $x:ident) => { $arg.into().mask($op) };
    (get Indices $arg:ident, $op:ident $dtype:ident $x:ident) => { selection::as_indices(&$arg.into().graph()) };
    (get Number $arg:ident, $op:ident $dtype:ident $x:ident) => { Scalar::new($arg) };
    // A value that does not fit has made the type an error, and so the receiver's graph.
    (get Pad $arg:ident, $op:ident $dtype:ident $x:ident) => {
        $arg.map(|it| $dtype.clone().and_then(|dtype| it.to_scalar($op, dtype)).unwrap_or(Scalar::new(false)))
    };
    (get Boundary $arg:ident, $($rest:tt)*) => { argument!(get Pad $arg, $($rest)*) };
    (get Shape $arg:ident, $($rest:tt)*) => { $arg };
    (get $kind:ident $arg:ident, $op:ident $dtype:ident $x:ident) => { expr::untyped!($kind $arg, $x) };
}

/// The families that the bounds of a method name for `T`.
macro_rules! families {
    (T: $first:ident $(+ $more:ident)* $(, $($rest:tt)*)?) => { &[Family::$first $(, Family::$more)*] };
    ($($other:tt)*) => { &[] };
}

macro_rules! or_expression {
    () => {
        DynExpr
    };
    ($type:ty) => {
        $type
    };
}

macro_rules! dynamic_methods {
    (@footer $footer:literal $(
        #[doc = $summary:expr] $(#[$meta:meta])*
        fn $name:ident[$($generic:tt)*]($this:ident $(, $arg:ident: $type:ty $(as $kind:ident)?)*)
            -> $result:ty $(as $dynamic:ty)? where [$($bound:tt)*] $body:block
    )*) => {
        impl DynExpr { $(
            #[doc = $summary]
            ///
            #[doc = concat!("See [`Expr::", stringify!($name), "`] for an example.", $footer)]
            // Only the programs that call it then compile it.
            #[inline]
            pub fn $name(&self $(, $arg: argument!(type $type $(, $kind)?))*) -> or_expression!($($dynamic)?) {
                let op = stringify!($name);
                $($(argument!(bind $kind $arg);)?)*
                let mut operands = SmallVec::<[Cow<'_, DynExpr>; 3]>::new();
                operands.push(Cow::Borrowed(self));
                $($(argument!(add $kind $arg, operands);)?)*
                let dtype = common_type(op, families!($($bound)*), &SmallVec::<[_; 3]>::from_iter(operands.iter().map(|it| &**it)));
                let $this = &self.converted(op, &dtype);
                $($(let $arg = argument!(get $kind $arg, op dtype $this);)?)*
                Typed::typed($body)
            }
        )* }
    };
    ($($methods:tt)*) => { dynamic_methods! { @footer "" $($methods)* } };
}

macro_rules! fallible_methods {
    ($($methods:tt)*) => {
        dynamic_methods! { @footer "\n\n# Errors\nThe same as that method's." $($methods)* }
    };
}

/// Turns the list of views into methods of arrays, whose results share their elements.
macro_rules! array_views {
    ($(
        #[doc = $summary:expr] $(#[$meta:meta])*
        fn $name:ident[$($generic:tt)*]($this:ident $(, $arg:ident: $type:ty $(as $kind:ident)?)*)
            -> $result:ty where [$($bound:tt)*] $body:block
    )*) => {
        impl DynArray { $(
            #[doc = $summary]
            ///
            #[doc = concat!("See [`Expr::", stringify!($name), "`] for an example.")]
            ///
            /// # Errors
            /// Those that evaluating that method's result gives.
            pub fn $name(&self $(, $arg: argument!(type $type $(, $kind)?))*) -> Result<Self> {
                let $this = self;
                $($(let $arg = argument!(get $kind $arg, op dtype $this);)?)*
                $body
            }
        )* }
    };
}

elementwise_methods!(dynamic_methods);
reduce_methods!(dynamic_methods);
expr::scans::scan_methods!(dynamic_methods);
expr::sorting::sorting_methods!(dynamic_methods);
expr::rearrange::rearrange_methods!(dynamic_methods);
expr::products::product_methods!(dynamic_methods);
expr::statistics::statistics_methods!(dynamic_methods);
expr::signals::signals_methods!(dynamic_methods);
expr::fourier::fourier_methods!(dynamic_methods);
expr::linalg::factors::factor_methods!(dynamic_methods);
expr::linalg::matrices::matrix_methods!(dynamic_methods);
expr::linalg::solves::solve_methods!(dynamic_methods);
expr::linalg::kept::keeping_methods!(fallible_methods);
expr::views::view_methods!(dynamic_methods);
expr::views::view_methods!(array_views);
data_dependent_methods!(fallible_methods);
