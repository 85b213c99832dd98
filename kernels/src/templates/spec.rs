//! The description of a fused kernel, which is also its key in the cache.

use super::{Body, Schedule};

/// Everything that a fused kernel's code depends on, apart from the device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    /// What it computes.
    pub body: Body,
    /// How that is mapped to work-items.
    pub schedule: Schedule,
    /// The size of a work-group, unless each launch chooses it.
    pub group_size: Option<usize>,
    /// The axis that is vectorised, and the vector width. The axis's extent is a multiple of the
    /// width, unless it is the only axis of a map or of a row: those kernels have a scalar tail.
    pub vector: Option<(usize, usize)>,
    /// Whether indices need 64 bits.
    pub wide_indices: bool,
}

impl Spec {
    /// The vector width along `axis`, which is 1 unless that is the vectorised axis.
    pub fn vector_width(&self, axis: usize) -> usize {
        // `filter` compiles to a branch on the payload of `None`, which valgrind reports.
        let (along, width) = self.vector.unwrap_or((usize::MAX, 1));
        if along == axis { width } else { 1 }
    }
}
