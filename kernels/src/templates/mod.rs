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
use std::any::TypeId;
use std::hash::{Hash, Hasher};

/// The description of a kernel, which is also its key in a cache.
pub trait Template: 'static {
    /// A word for it.
    fn name(&self) -> &'static str;

    /// Writes all that its code depends on, apart from the device.
    fn describe(&self, key: &mut dyn Hasher);

    /// The kernel, and the meaning of each argument if the template does not fix them.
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
unfused_templates!(Sort: "merge sort", Radix: "radix sort", Matmul: "matrix product");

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
