//! The decisions about one kernel, and the limits that every device's heuristics share.

use crate::plan::nest::LoopNest;
use usm_kernels::templates::Schedule;

/// The shortest chunk. It keeps the aggregates under a hundredth of the input.
pub(super) const MIN_CHUNK: usize = 128;

/// [`MIN_CHUNK`] for a nest, whose aggregates may have several elements each.
pub(super) fn min_chunk(nest: &LoopNest) -> usize {
    let body = nest.body();
    MIN_CHUNK * (0..body.terms.len()).map(|term| body.state_types(term).len()).fold(1, usize::max)
}

/// The longest contiguous row that one work-group keeps in registers or in cache between passes.
pub(in crate::plan) const MAX_RESIDENT_ROW: usize = 16 << 10;

/// The decisions about one kernel. A field with no comment is copied to the field of the same
/// name in its `Spec` or its `Geometry`.
pub(super) struct Choice {
    pub schedule: Schedule,
    pub group_size: usize,
    pub vector: Option<(usize, usize)>,
    pub threads_per_row: usize,
    /// How many chunks each row is split into.
    pub chunks: usize,
    pub chunk_len: usize,
    /// For the schedules of bins, in which neither follows from the rest.
    pub block_len: usize,
    pub groups: usize,
    pub phase_delay: usize,
    /// Whether the outer axis before that of the chunks was a row axis, which the second kernel
    /// must reduce too.
    pub has_deferred_axis: bool,
    /// The operands that are transposed through a tile.
    pub staged: Vec<usize>,
}

impl Choice {
    pub fn new(schedule: Schedule, group_size: usize) -> Self {
        Self {
            schedule,
            group_size,
            vector: None,
            threads_per_row: 1,
            chunks: 1,
            chunk_len: 0,
            block_len: group_size,
            groups: 0,
            phase_delay: 0,
            has_deferred_axis: false,
            staged: Vec::new(),
        }
    }

    /// Splits rows of `len` vectors or blocks into at most `chunks` chunks, whose length is a
    /// multiple of `unit`.
    pub fn split_rows(self, len: usize, chunks: usize, unit: usize) -> Self {
        let chunk_len = len.div_ceil(chunks.max(1)).next_multiple_of(unit).max(1);
        Self { chunk_len, chunks: len.div_ceil(chunk_len).max(1), ..self }
    }
}

/// The greatest power of two that is at most `n`, and 1 for 0.
pub(super) fn floor_pow2(n: usize) -> usize {
    1 << n.max(1).ilog2()
}
