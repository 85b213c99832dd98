//! Kernel templates: each turns the description of a kernel into IR. Imports `ir` and `ops`.
//!
//! A fused kernel is described by a [`Spec`]: a [`Body`], which says what to compute, and a
//! [`Schedule`], which maps that to work-items. Sizes, strides, addresses and scalars are not part
//! of it. They are kernel arguments, each named by an [`Arg`]. [`MergeSort`], [`RadixSort`] and
//! [`Matmul`] describe the kernels that do not fuse.
//!
//! # Terms
//!
//! The hardware has its OpenCL names: work-item (a thread), sub-group (a warp), work-group (a
//! thread block) and local memory (shared memory). A lockstep device is one of
//! [`Style::Lockstep`](crate::Style::Lockstep).
//!
//! - **Point**: one index into the kernel's iteration space, which has three kinds of axis.
//! - **Outer axes**: the parallel axes. An elementwise kernel, or **map**, has no row.
//! - **Row**: the points that one reduction or scan combines, however they lie in memory. In
//!   `sum_axis(Axis(0))` of a matrix, each of the matrix's columns is a row.
//! - **Unrolled axes**: short axes of constant length, which become straight-line code.
//! - **Pass**: one loop over a row. A softmax takes three: the maximum, the sum and the result. A
//!   **step** is one iteration of that loop.
//! - **Chunk**: one of the parts into which a long row is split, to be reduced in parallel. The
//!   last outer axis of a kernel with a row numbers the chunks, and has extent 1 if rows are whole.
//! - **Aggregate**: the reduction of part of a row, such as a chunk.
//! - **Vector**: consecutive points along one axis that one work-item takes together, so that it
//!   can use vector loads and stores. Each is a **component**, and their number is the **width**.
//! - **Block**: consecutive indices of one axis that are covered at once, usually by a work-group
//!   with one work-item for each.
//! - **Cooperative group**: the work-items that share a row. Each is a **lane** of it.
//!
//! # Files
//!
//! - `body`, `schedule`, `spec`, `args`: the description of a fused kernel, and its arguments.
//! - `context`, `combine`, `point`: the kernel under construction, a scatter's writes, and the
//!   body's code at one point.
//! - `accumulator`, `scratch`, `cooperative`, `scan`, `pass`, `rows`, `tile_status`: the parts that
//!   reductions and scans are made of.
//! - `map`, `bins`, `reduce`, `look_back`, `tile`, `fourier`: the fused kernels.
//! - `merge_sort`, `radix_sort`, `hash_table`, `matmul`, `dense`: the others.

mod accumulator;
mod args;
mod bins;
mod body;
mod combine;
mod context;
mod cooperative;
mod dense;
mod fourier;
mod hash_table;
mod look_back;
mod map;
mod matmul;
mod merge_sort;
mod pass;
mod point;
mod radix_sort;
mod reduce;
mod rows;
mod scan;
mod schedule;
mod scratch;
mod spec;
mod tile;
mod tile_status;

pub use args::{Arg, Geometry, Size};
pub use body::{Access, Body, Combiner, Role, ScanKind, Stride, Term};
pub use dense::{Dense, DenseKernel};
pub use hash_table::HashTable;
pub use matmul::Matmul;
pub use merge_sort::{MergeSort, MergeSortStep};
pub use radix_sort::RadixSort;
pub use schedule::{FourierSchedule, RowSchedule, Schedule};
pub use spec::Spec;
pub use tile::tile_pitch;
pub use tile_status::MAX_LEVELS;

use crate::Profile;
use crate::ir::{Builder, Kernel};
use std::any::TypeId;
use std::hash::{Hash, Hasher};

/// The description of a kernel, which is also its key in a cache.
pub trait Template: Send + Sync + 'static {
    /// What plans and generated code call the kernel.
    fn name(&self) -> &'static str;

    /// Hashes everything that the kernel's code depends on, apart from the device.
    fn describe(&self, key: &mut dyn Hasher);

    /// Builds the kernel. The list gives the meaning of each argument, and is empty if the template
    /// has a fixed signature.
    fn instantiate(&self, profile: &Profile) -> (Kernel, Vec<Arg>);
}

impl Template for Spec {
    fn name(&self) -> &'static str {
        self.schedule.name()
    }

    fn describe(&self, mut key: &mut dyn Hasher) {
        (TypeId::of::<Self>(), self).hash(&mut key);
    }

    fn instantiate(&self, profile: &Profile) -> (Kernel, Vec<Arg>) {
        build(self, profile)
    }
}

macro_rules! unfused_templates {
    ($($type:ty: $name:literal),*) => { $(
        impl Template for $type {
            fn name(&self) -> &'static str {
                $name
            }

            fn describe(&self, mut key: &mut dyn Hasher) {
                (TypeId::of::<Self>(), self).hash(&mut key);
            }

            fn instantiate(&self, profile: &Profile) -> (Kernel, Vec<Arg>) {
                (self.build(profile), Vec::new())
            }
        }
    )* };
}
unfused_templates!(Dense: "linear algebra", HashTable: "hash table", MergeSort: "merge sort", RadixSort: "radix sort", Matmul: "matrix product");

/// Builds the fused kernel for a spec, and says what to pass as each of its arguments.
pub fn build(spec: &Spec, profile: &Profile) -> (Kernel, Vec<Arg>) {
    let name = format!("fused_{}", spec.schedule.name());
    let b = Builder::new(&name, spec.group_size, profile.half_conversions);
    let cx = context::KernelContext::new(&b, spec, profile);
    match spec.schedule {
        Schedule::Flat { unroll } => map::flat(&cx, unroll),
        Schedule::ColumnStrips { depth } => map::column_strips(&cx, depth),
        Schedule::InnerBlocks => map::inner_blocks(&cx),
        Schedule::InnerRows => map::inner_rows(&cx),
        Schedule::PrivateBins => bins::private(&cx),
        Schedule::LocalBins { capacity, unroll } => bins::local(&cx, capacity, unroll),
        Schedule::TiledMap { edge } => tile::tiled_map(&cx, edge),
        Schedule::TiledRows { edge } => tile::tiled_rows(&cx, edge),
        Schedule::Fourier(schedule) => fourier::fourier(&cx, schedule),
        Schedule::Rows { kind, unroll } => reduce::rows(&cx, kind, unroll),
    }
    let args = cx.into_args();
    let writes_once = !spec.body.scans()
        && !matches!(spec.schedule, Schedule::Fourier(_))
        && spec.body.accesses.iter().all(|access| access.role != Role::Scatter);
    let has_private_atomics = spec.schedule == Schedule::PrivateBins;
    (Kernel { writes_once, has_private_atomics, ..b.finish() }, args)
}
