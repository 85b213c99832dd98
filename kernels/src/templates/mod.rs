//! Turns the description of a fused kernel into IR. Imports `ir` and `ops`.
//!
//! A [`Spec`] holds what a kernel is compiled for: a [`Body`] that says what to compute at each
//! point, and a [`Schedule`] that says which work-item goes where. All sizes, strides, addresses
//! and scalars stay out of it and arrive as arguments, each named by an [`Arg`]. [`Sort`],
//! [`Radix`] and [`Matmul`] are the kernels that do not fuse.

mod accumulator;
mod args;
mod board;
mod eval;
mod map;
mod matmul;
mod radix;
mod reduce;
mod relay;
mod scan;
mod shelf;
mod sort;
mod spec;
mod team;
mod tile;
mod walk;

pub use args::{Arg, Geometry, Size};
pub use board::MAX_LEVELS;
pub use matmul::Matmul;
pub use radix::Radix;
pub use sort::{Sort, SortStep};
pub use spec::{Access, Body, Role, Rows, ScanKind, Schedule, Spec, Stride, Term};
pub use tile::tile_pitch;

use crate::Profile;
use crate::ir::{Builder, Kernel};

/// The kernel for a spec, and what to pass as each of its arguments.
pub fn build(spec: &Spec, profile: &Profile) -> (Kernel, Vec<Arg>) {
    let name = format!("fused_{}", spec.schedule.name());
    let b = Builder::new(&name, spec.group_size, profile.half_conversions);
    let frame = args::Frame::new(&b, spec, profile);
    match spec.schedule {
        Schedule::Flat { unroll } => map::flat(&frame, unroll),
        Schedule::Strips { depth } => map::strips(&frame, depth),
        Schedule::Lines => map::lines(&frame),
        Schedule::Tiles { edge } => tile::tiles(&frame, edge),
        Schedule::TiledRows { edge } => tile::tiled_rows(&frame, edge),
        Schedule::Rows { rows, unroll } => reduce::rows(&frame, rows, unroll),
    }
    let args = frame.into_args();
    let writes_once =
        !spec.body.scans() && spec.body.accesses.iter().all(|access| access.role != Role::Scatter);
    (Kernel { writes_once, ..b.finish() }, args)
}
