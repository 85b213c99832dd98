//! Whole templates that a back end may replace with a library routine.

use usm_kernels::DType;

/// A batch of matrices. The strides count elements: between matrices, rows and columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrices {
    pub address: usize,
    pub strides: [isize; 3],
}

/// `batches` products of an `m` by `k` matrix and a `k` by `n` one. No size is zero. Each operand
/// has rows or columns with no gaps that do not overlap, and no stride is negative.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub dtype: DType,
    pub batches: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub left: Matrices,
    pub right: Matrices,
    /// Row-major with no gaps.
    pub result: usize,
}

/// A stable sort of each of some contiguous rows, in place, by `usm_kernels::ops::sort_key`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sorting {
    pub dtype: DType,
    pub rows: usize,
    pub len: usize,
    pub flip: u64,
    pub nan: u64,
    /// The elements, and spare room of the same size.
    pub values: [usize; 2],
    /// Likewise for an `i64` that moves with each. Only these are then a result.
    pub indices: Option<[usize; 2]>,
}

/// Work that is queued like a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Job {
    Product(Product),
    Sort(Sorting),
}
