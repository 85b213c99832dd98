//! What can stand for positions along an axis.

use super::Operand;
use crate::algorithms::selection::{as_indices, host_indices};
use crate::element::Integer;
use crate::graph::Graph;
use ndarray::{Dimension, Ix0, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn};
use num_traits::PrimInt;
use std::marker::PhantomData;

/// Positions along an axis: an [`Operand`] of any integer type and rank, or a slice, an array or a
/// `Vec` of integers on the host. It is sealed, and `K` is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array, view, expression or slice of integers",
    note = "convert floats with `.cast::<i64>()`",
    note = "to pick by a mask, use `.compress(axis, mask)` or `.extract(mask)`"
)]
#[expect(private_bounds, reason = "it is sealed")]
pub trait Indices<'a, K>: Sealed<K> {
    /// Their rank.
    type Dim: Dimension;
}

pub(crate) trait Sealed<K> {
    fn into_graph(self, like: &Graph) -> Graph;
}

/// The `i64` graph of some indices. Those from the host are copied to where `like` lives.
pub(crate) fn graph<K>(indices: impl Sealed<K>, like: &Graph) -> Graph {
    indices.into_graph(like)
}

/// The `K` of an operand of integers `I`.
pub struct OnDevice<I>(PhantomData<I>);
/// The `K` of integers on the host.
pub struct OnHost;

impl<'a, I: Integer, X: Operand<'a, I>> Indices<'a, OnDevice<I>> for X {
    type Dim = X::Dim;
}

impl<I, X: super::operand::Sealed<I>> Sealed<OnDevice<I>> for X {
    fn into_graph(self, _: &Graph) -> Graph {
        as_indices(&super::operand::graph(self))
    }
}

macro_rules! on_host {
    ($([$($generic:tt)*] $type:ty),*) => { $(
        impl<I: PrimInt, $($generic)*> Indices<'_, OnHost> for $type {
            type Dim = Ix1;
        }

        impl<I: PrimInt, $($generic)*> Sealed<OnHost> for $type {
            fn into_graph(self, like: &Graph) -> Graph {
                host_indices(&Vec::from_iter(self.iter().map(|at| at.to_i64().unwrap_or(i64::MAX))), like)
            }
        }
    )* };
}
on_host!([] &[I], [const N: usize] &[I; N], [const N: usize] [I; N], [] Vec<I>, [] &Vec<I>);

/// A rank of [`Indices`]. Only ndarray's ranks have it.
pub trait SelectDim: Dimension {
    /// The rank `D`, with this many axes in place of one.
    type Output<D: Dimension>: Dimension;
}

macro_rules! ranks {
    ($($rank:ty => $output:ty),*) => { $(
        impl SelectDim for $rank {
            type Output<D: Dimension> = $output;
        }
    )* };
}
type With<E, D> = <E as SelectDim>::Output<<D as Dimension>::Larger>;
ranks!(Ix0 => D::Smaller, Ix1 => D, Ix2 => D::Larger, Ix3 => With<Ix2, D>, Ix4 => With<Ix3, D>, Ix5 => With<Ix4, D>, Ix6 => With<Ix5, D>, IxDyn => IxDyn);
