//! Sorting and searching.

use super::operand::graph;
use super::{Expr, Operand, define_methods};
use crate::algorithms::searching::search;
use crate::algorithms::sets;
use crate::algorithms::sorting::{Direction, argsort, first_k, sort};
use crate::element::{Element, Ordered};
use crate::graph::Graph;
use ndarray::{Axis, Dimension};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// Calls a macro with the list of methods that sort or search.
macro_rules! sorting_methods {
    ($with:ident) => {
        $with! {
            /// The elements along an axis from the least up, with NaN last.
            ///
            /// The sort is stable, and takes the two zeros as equal.
            fn sort[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                sort("sort", x, axis.index(), Direction::Ascending)
            }

            /// The elements along an axis from the greatest down, with NaN last. It is stable.
            fn sort_descending[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                sort("sort_descending", x, axis.index(), Direction::Descending)
            }

            /// Where along an axis each element of [`sort`](Self::sort) came from.
            fn argsort[](x, axis: Axis) -> Expr<'a, i64, D> where [T: Ordered] {
                argsort("argsort", x, axis.index(), Direction::Ascending)
            }

            /// Where each element of [`sort_descending`](Self::sort_descending) came from.
            fn argsort_descending[](x, axis: Axis) -> Expr<'a, i64, D> where [T: Ordered] {
                argsort("argsort_descending", x, axis.index(), Direction::Descending)
            }

            /// The `k` greatest elements along an axis, greatest first, and their positions.
            ///
            /// NaN counts as the greatest, and of equal elements the first comes first. Evaluate
            /// the pair together, so that it is sorted once.
            fn top_k[](x, k: usize, axis: Axis) -> (Expr<'a, T, D>, Expr<'a, i64, D>)
            where [T: Ordered] {
                first_k("top_k", x, k, axis.index(), Direction::GreatestFirst)
            }

            /// The `k` least elements along an axis, from the least up, and their positions.
            fn bottom_k[](x, k: usize, axis: Axis) -> (Expr<'a, T, D>, Expr<'a, i64, D>)
            where [T: Ordered] {
                first_k("bottom_k", x, k, axis.index(), Direction::Ascending)
            }

            /// For each of `values`, the first place in this sorted vector where it could go.
            ///
            /// It must have one axis. If it is not in the order of [`sort`](Self::sort), the
            /// result is some place from 0 to its length.
            fn searchsorted[R: Operand<'a, T>](x, values: R) -> Expr<'a, i64, R::Dim>
            where [T: Ordered] {
                Graph::from(search("searchsorted", x, &graph(values), Op::Less)).cast(DType::I64)
            }

            /// As [`searchsorted`](Self::searchsorted), but the last such place.
            fn searchsorted_right[R: Operand<'a, T>](x, values: R) -> Expr<'a, i64, R::Dim>
            where [T: Ordered] {
                let positions = search("searchsorted_right", x, &graph(values), Op::LessEqual);
                Graph::from(positions).cast(DType::I64)
            }

            /// Whether each element is equal to any of `candidates`.
            fn isin[](x, candidates: impl Operand<'a, T>) -> Expr<'a, bool, D> where [T: Ordered] {
                Graph::from(sets::isin(x, &graph(candidates)))
            }
        }
    };
}
pub(crate) use sorting_methods;

sorting_methods!(define_methods);
