//! The schedules: the ways to map a fused kernel's iteration space to work-items.

use crate::{DType, Profile};

/// How a kernel's iteration space is mapped to work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Schedule {
    /// A map whose vectors are numbered in row-major order. Each work-item takes `unroll` of them,
    /// a work-group's size apart.
    ///
    /// Serves elementwise work of any layout on a GPU.
    Flat { unroll: usize },
    /// A map in which each work-item takes the same vector of the last axis at `depth` consecutive
    /// indices of the axis before it (thread coarsening). What is broadcast along that axis is
    /// loaded once.
    ///
    /// Serves elementwise work on a GPU whose last two axes cannot be merged, as in a matrix plus a
    /// row vector.
    ColumnStrips { depth: usize },
    /// A map in which each work-group takes a block of the last axis, and becomes a SIMD loop.
    ///
    /// Serves elementwise work of any layout on a CPU.
    InnerBlocks,
    /// A map in which each work-group is as long as the last axis, and loops over a block of the
    /// axis before it.
    ///
    /// Serves short rows that cannot be merged on a lockstep device, as in a stencil.
    InnerRows,
    /// A scatter in which each work-group takes consecutive blocks of the last axis, in order, into
    /// a copy of the target that is its own (privatisation).
    ///
    /// Serves `scatter_add` and `put` on a CPU.
    PrivateBins,
    /// A scatter by atomics into a copy of the target in local memory, of up to `capacity` words,
    /// which the work-group then combines into the target. Work-items take `unroll` points in each
    /// step of a grid-stride loop.
    ///
    /// Serves histograms with few bins on a GPU.
    LocalBins { capacity: usize, unroll: usize },
    /// A map in which each work-group takes a square tile of the last two axes, and transposes the
    /// [staged](super::Access::staged) operands through local memory.
    ///
    /// Serves `a + b.t()` on every device.
    TiledMap { edge: usize },
    /// A one-pass reduction over square tiles of the last row axis and the fastest outer axis. The
    /// [staged](super::Access::staged) operands are transposed through local memory.
    ///
    /// Serves `(a + b.t()).sum_axis(Axis(0))` on every device.
    TiledRows { edge: usize },
    /// Fourier transforms of rows that fit in local memory.
    Fourier(FourierSchedule),
    /// Any other reduction or scan. In each step of a pass, a work-item takes `unroll` vectors.
    Rows { kind: RowSchedule, unroll: usize },
}

impl Schedule {
    /// What plans and generated code call a kernel with this schedule.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flat { .. } | Self::ColumnStrips { .. } | Self::InnerBlocks | Self::InnerRows => {
                "map"
            }
            Self::PrivateBins | Self::LocalBins { .. } => "bins",
            Self::TiledMap { .. } => "tiled_map",
            Self::TiledRows { .. } => "tiled_rows",
            Self::Fourier(_) => "fourier",
            Self::Rows {
                kind:
                    RowSchedule::ThreadPerInterleavedChunk
                    | RowSchedule::ThreadPerRow
                    | RowSchedule::ThreadPerShortRow
                    | RowSchedule::StridedCooperative
                    | RowSchedule::StridedInRegisters,
                ..
            } => "columns",
            Self::Rows { .. } => "rows",
        }
    }
}

/// How work-items share the rows of a kernel that reduces or scans.
///
/// The examples are for a row-major matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowSchedule {
    /// A cooperative group of consecutive work-items loops over each row, with vectors along it.
    ///
    /// Serves rows that are contiguous in memory on a GPU, as in `sum_axis(Axis(1))`. For a scan,
    /// the cooperative group fits in one sub-group. On an OpenCL CPU it is a single work-item.
    ContiguousCooperative,
    /// A cooperative group of consecutive work-items loads a whole row once, with vectors along it,
    /// and keeps it in registers for every pass.
    ///
    /// Serves contiguous rows that take several passes on a GPU, as in a softmax over `Axis(1)`.
    ContiguousInRegisters,
    /// A cooperative group loops over each row once for each pass. Consecutive work-items belong to
    /// consecutive rows, and vectors lie across rows, so that loads coalesce.
    ///
    /// Serves strided rows that take several passes and do not fit in registers on a GPU, as in a
    /// softmax over a long `Axis(0)`.
    StridedCooperative,
    /// A cooperative group loads a whole row once, and keeps it in registers for every pass.
    /// Consecutive work-items belong to consecutive rows, and vectors lie across rows.
    ///
    /// Serves strided rows that take several passes on a GPU, as in a softmax over a short
    /// `Axis(0)`.
    StridedInRegisters,
    /// A scan or a multi-pass reduction in one kernel, with decoupled look-back. A work-group does
    /// one [phase](super::Body::phases) of one chunk, and gets the aggregates of other chunks from
    /// a tile-status buffer.
    ///
    /// Serves rows that are too long for one work-group, as in `cumsum` of a long 1-D array, on a
    /// GPU with [`forward_progress`](crate::Profile::forward_progress). The work-group must have no
    /// more sub-groups than a sub-group has lanes.
    LookBack,
    /// One work-item reduces each chunk of a row, or of a vector of rows. With `n` chunks, each has
    /// every `n`th element.
    ///
    /// Serves strided rows that take one pass on a GPU, as in `sum_axis(Axis(0))`.
    ThreadPerInterleavedChunk,
    /// One work-item reduces or scans each chunk, which is a contiguous range of its row. Vectors
    /// lie along the row or across rows.
    ///
    /// Serves what work-items cannot share: scans of strided rows on a GPU, as in
    /// `cumsum(Axis(0))`; scans on a device with no sub-groups; and reducers for which a lockstep
    /// device has no work-group instruction.
    ThreadPerContiguousChunk,
    /// One work-item reduces or scans each row, or each contiguous chunk of one, with scalar loads.
    /// A work-group covers a block of the fastest outer axis, and becomes a SIMD loop across rows.
    ///
    /// Serves strided or short rows on a CPU, as in `sum_axis(Axis(0))`.
    ThreadPerRow,
    /// One work-item reduces or scans each row, with no compensation of its sums. A work-group
    /// covers a block of the fastest outer axis.
    ///
    /// Serves `sum_axis(Axis(1))` of a tall, narrow matrix on a lockstep device.
    ThreadPerShortRow,
    /// A work-group loops over the blocks of a row, or of a vector of rows, and reduces or scans
    /// each block with one work-group instruction.
    ///
    /// Serves long rows on a lockstep device, as in `sum_axis(Axis(1))` of a wide matrix or
    /// `sum_axis(Axis(0))` of a tall, narrow one.
    LockstepBlocks,
    /// A work-group has one work-item for each element of a row, which stays in registers for every
    /// pass.
    ///
    /// Serves rows of one axis that fit in a work-group on a lockstep device, as in a softmax over
    /// `Axis(1)`.
    LockstepInRegisters,
}

impl RowSchedule {
    /// Where a cooperative group holds a row in registers, only this many of each lane's last
    /// vectors are checked against the row's end. The others must lie inside the row.
    pub const MASKED_VECTORS: usize = 4;
}

/// How a work-group shares the Fourier transforms of some rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FourierSchedule {
    /// The length of a row, which [has radices](Self::is_smooth).
    pub len: usize,
    /// The points of a row that each work-item holds.
    pub points: usize,
    /// The rows of a work-group.
    pub rows: usize,
    /// Whether consecutive work-items belong to consecutive rows, rather than to one.
    pub is_strided: bool,
}

impl FourierSchedule {
    /// The most points that a work-item holds, which is also the greatest radix.
    pub const MAX_POINTS: usize = 16;
    const ODD_RADICES: [usize; 5] = [3, 5, 7, 11, 13];

    /// Whether a length is a product of radices.
    pub fn is_smooth(len: usize) -> bool {
        Self { len, points: 2, rows: 1, is_strided: false }.radices().iter().product::<usize>()
            == len
    }

    /// The most elements that one work-group can hold. It is a power of two.
    pub fn capacity(dtype: DType, profile: &Profile) -> usize {
        let fits = |&len: &usize| {
            2 * (Self::padded(len) * dtype.real().size()).next_multiple_of(16)
                <= profile.local_bytes
        };
        let lens = (0..=12)
            .rev()
            .map(|bits| 1 << bits)
            .filter(|&len| len <= Self::MAX_POINTS * profile.max_group);
        lens.into_iter().find(fits).unwrap_or(1)
    }

    /// The size of a row's cooperative group.
    pub fn lanes(self) -> usize {
        self.len.div_ceil(self.points)
    }

    /// The local memory that so many elements take, with one spare for each 32.
    pub(super) fn padded(len: usize) -> usize {
        len + len / 32
    }

    /// The radix of each stage.
    pub(super) fn radices(self) -> Vec<usize> {
        let (mut rest, mut radices) = (self.len, Vec::new());
        let even = (1..=self.points.ilog2()).rev().map(|bits| 1 << bits);
        for radix in even.chain(Self::ODD_RADICES) {
            while rest > 1 && rest.is_multiple_of(radix) {
                radices.push(radix);
                rest /= radix;
            }
        }
        radices
    }
}
