//! Shape, stride and offset arithmetic. It touches no memory, and imports only the error type.
//!
//! Read in this order. A file imports only from this one and from those before it.
//!
//! - `shape`: checks on shapes and axes, and broadcasting.
//! - `map`: affine maps from one index space to another.
//! - `reindex`: every kind of view as one [`Reindex`], for arrays, expressions and the planner
//!   alike.
//! - `overlap`: whether two strided sets of elements meet.
//! - `strided`: the [`Layout`] of an array in memory, to which a `Reindex` applies.

mod map;
mod overlap;
mod reindex;
pub(crate) mod shape;
mod strided;

pub(crate) use map::{AxisMap, Link};
pub(crate) use overlap::may_overlap;
pub(crate) use reindex::Reindex;
pub(crate) use strided::Layout;

use smallvec::SmallVec;

/// The most axes that an array may have.
pub(crate) const MAX_RANK: usize = 32;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// A set of axes, with a bit for each.
pub(crate) type AxisSet = u64;

/// The members of a set of axes, in order.
pub(crate) fn members(set: AxisSet) -> impl DoubleEndedIterator<Item = usize> + Clone {
    (0..(AxisSet::BITS - set.leading_zeros()) as usize).filter(move |axis| set >> axis & 1 == 1)
}

/// Copies a shape or strides. Up to rank 4 it needs no call of `memcpy` and no loop.
#[inline]
pub(crate) fn copied<T: Copy + Default>(values: &[T]) -> SmallVec<[T; 4]> {
    if values.len() > 4 {
        return SmallVec::from_slice(values);
    }
    SmallVec::from_buf_and_len(
        std::array::from_fn(|i| values.get(i).copied().unwrap_or_default()),
        values.len(),
    )
}
