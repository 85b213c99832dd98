//! Stable sorts along an axis: by a library, by `radix` sort for long rows on a GPU, or else by
//! `merge` sort.

mod buffers;
mod merge;
mod radix;

use crate::backend::library::{Job, Sorting};
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Buffer, Graph, Signature};
use crate::layout::{Reindex, shape};
use crate::plan::{self, Lowering, Routine, SlotAddress};
use buffers::DoubleBuffer;
use usm_kernels::DType;
use usm_kernels::ops::{FROM_SORT_KEY, SORT_KEY};

/// Equal elements always keep their order.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Direction {
    /// With NaN last.
    Ascending,
    /// With NaN last.
    Descending,
    /// With NaN first, as the greatest of all.
    GreatestFirst,
}

impl Direction {
    /// The `flip` and the `nan` of `sort_key`.
    pub(super) fn key_arguments(self) -> [u64; 2] {
        [Self::Ascending, Self::GreatestFirst].map(|zero| if self == zero { 0 } else { !0 })
    }

    /// Unsigned integers that are in ascending order when the elements are in this one.
    pub(super) fn keys(self, x: &Graph) -> Graph {
        x.and_then(|node| {
            let dtype = node.dtype.unsigned();
            let [flip, nan] =
                self.key_arguments().map(|bits| Graph::scalar(Scalar::integer(dtype, bits.into())));
            Ok(Graph::custom(SORT_KEY, dtype, [x.clone(), flip, nan]))
        })
    }

    /// The elements with these keys, in an order that has NaN last. A zero is positive.
    pub(super) fn elements(self, keys: &Graph, dtype: DType) -> Graph {
        let flip = Graph::scalar(Scalar::integer(dtype.unsigned(), self.key_arguments()[0].into()));
        Graph::custom(
            FROM_SORT_KEY,
            dtype,
            [keys ^ flip, Graph::scalar(Scalar::nearest(dtype, 0.0))],
        )
    }
}

/// The elements in order along an axis.
pub(crate) fn sort(op: &'static str, x: &Graph, axis: usize, direction: Direction) -> Graph {
    along(op, x, axis, SortRows { direction, gives_indices: false })
}

/// The positions along the axis that the elements of [`sort`] came from, as `i64`.
pub(crate) fn argsort(op: &'static str, x: &Graph, axis: usize, direction: Direction) -> Graph {
    along(op, x, axis, SortRows { direction, gives_indices: true })
}

fn along(op: &'static str, x: &Graph, axis: usize, routine: SortRows) -> Graph {
    x.and_then(|node| {
        shape::len_of(op, &node.shape, axis)?;
        let last = node.shape.len() - 1;
        let rows = x.view(|shape| Reindex::move_axis(op, shape, axis, last));
        let dtype = if routine.gives_indices { DType::I64 } else { node.dtype };
        let result = Signature::row_major(dtype, rows.shape()?);
        let sorted = plan::call(op, routine, [result], [rows]).result(0);
        let sorted = sorted.view(|shape| Reindex::move_axis(op, shape, last, axis));
        Ok(sorted.in_order(Graph::common_order([x])))
    })
}

/// Sorts along the last axis.
#[derive(Hash)]
struct SortRows {
    direction: Direction,
    gives_indices: bool,
}

impl Routine for SortRows {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (input, result) = (&inputs[0], results[0].clone().expect("the only result is wanted"));
        let (shape, dtype) = (&input.layout.shape, input.dtype);
        let mut scratch = |dtype| to.temporary(shape, dtype);
        let (values, indices) = match self.gives_indices {
            true => ([scratch(dtype)?, scratch(dtype)?], Some([result, scratch(DType::I64)?])),
            false => ([result, scratch(dtype)?], None),
        };
        let (buffers, len) = (DoubleBuffer { input, values, indices }, shape[shape.len() - 1]);
        let job = Sorting {
            dtype,
            rows: input.layout.len() / len,
            len,
            flip: self.direction.key_arguments()[0],
            nan: self.direction.key_arguments()[1],
            values: buffers.values.each_ref().map(SlotAddress::of),
            indices: buffers.indices.as_ref().map(|pair| pair.each_ref().map(SlotAddress::of)),
        };
        if to.offers(&Job::Sort(job)) {
            buffers.load(0, true, to);
            // SAFETY: each buffer is contiguous and as long as the input, and none is the input.
            unsafe { to.run_library(Job::Sort(job)) };
            Ok(())
        } else if radix::suits(&job, to.profile()) {
            radix::lower(&job, &buffers, to)
        } else {
            merge::lower(&job, &buffers, to)
        }
    }
}
