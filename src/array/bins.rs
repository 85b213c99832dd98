//! The bins of a histogram.

use super::{UsmArray, UsmRef, UsmView};
use crate::algorithms::binning::Division;
use crate::algorithms::creation::from_host;
use crate::element::{Float, Scalar};
use crate::expr::Expr;
use crate::expr::operand::graph;
use crate::graph::Graph;
use ndarray::Ix1;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

/// How [`Expr::histogram`] divides an axis. Each bin includes its left edge, and the last one its
/// right edge too.
///
/// | made from | gives |
/// |---|---|
/// | `10` | so many equal bins from the least element to the greatest |
/// | `(10, 0.0..=1.0)` | so many equal bins over a range |
/// | a vector, on the device or as a slice | these edges, which ascend |
pub struct Bins<'a, T>(Source<T>, PhantomData<&'a T>);

enum Source<T> {
    Ready(Division),
    Host(Vec<T>),
}

impl<T: Float> Bins<'_, T> {
    pub(crate) fn new(division: Division) -> Self {
        Self(Source::Ready(division), PhantomData)
    }

    /// Edges from the host are copied to where `like` lives.
    pub(crate) fn division(self, like: &Graph) -> Division {
        match self.0 {
            Source::Ready(division) => division,
            Source::Host(edges) => Division::Edges(from_host("histogram", &edges, like)),
        }
    }
}

macro_rules! sources {
    ($($([$($generic:tt)*] $type:ty),* => |$value:pat_param| $bins:expr;)*) => { $($(
        #[allow(clippy::needless_lifetimes, reason = "only some borrow")]
        impl<'a, T: Float, $($generic)*> From<$type> for Bins<'a, T> {
            fn from($value: $type) -> Self {
                $bins
            }
        }
    )*)* };
}

sources! {
    [] usize => |count| Self::new(Division::Even(count, None));
    [] (usize, RangeInclusive<T>) => |(count, range)| {
        let ends = [range.start(), range.end()].map(|&end| Scalar::new(end).as_f64());
        Self::new(Division::Even(count, Some(ends)))
    };
    [] &[T], [const N: usize] &[T; N] => |edges| Self(Source::Host(edges.to_vec()), PhantomData);
    [] &'a UsmRef<T, Ix1>, [] &'a UsmArray<T, Ix1>, [] UsmArray<T, Ix1>, [] UsmView<'a, T, Ix1>,
    [] &UsmView<'a, T, Ix1>, [] Expr<'a, T, Ix1>, [] &Expr<'a, T, Ix1>
        => |edges| Self::new(Division::Edges(graph(edges)));
}
