//! The routines that a back end may replace with a library's.
//!
//! While it plans, an algorithm describes a [`Job`] and asks `Platform::offers`. If the answer is
//! yes, the plan has one step that calls `Stream::run_library`, and otherwise our own kernels. `A`
//! is the type of an address, which in a plan is not known yet.

use super::DeviceAddress;
use usm_kernels::DType;

/// A batch of matrices. The strides count elements: between matrices, rows and columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrices<A = DeviceAddress> {
    pub address: A,
    pub strides: [isize; 3],
}

/// `batches` products of an `m` by `k` matrix and a `k` by `n` one. No size is zero. Each operand
/// has rows or columns with no gaps that do not overlap, and no stride is negative.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product<A = DeviceAddress> {
    pub dtype: DType,
    pub batches: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub left: Matrices<A>,
    pub right: Matrices<A>,
    /// Row-major with no gaps.
    pub result: A,
    /// Whether `right` is the transpose of `left`, in one batch. Only the result's lower triangle
    /// is then needed, with its diagonal.
    pub is_symmetric: bool,
}

/// A stable sort of each of some contiguous rows, in place, by `usm_kernels::ops::sort_key`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sorting<A = DeviceAddress> {
    pub dtype: DType,
    pub rows: usize,
    pub len: usize,
    pub flip: u64,
    pub nan: u64,
    /// The elements, and scratch space of the same size.
    pub values: [A; 2],
    /// For an argsort, an `i64` for each element, and scratch space for as many. Only the indices
    /// are then a result.
    pub indices: Option<[A; 2]>,
}

/// Finds `count` order statistics in each of some contiguous rows of unsigned integers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Selection<A = DeviceAddress> {
    pub dtype: DType,
    pub rows: usize,
    pub len: usize,
    pub count: usize,
    /// It may reorder each row.
    pub keys: A,
    /// For each row, `count` of `i64` that are below `len`.
    pub ranks: A,
    /// The key of each rank, and that of the next rank or, if there is none, the same.
    pub results: [A; 2],
}

/// Work that is queued like a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Job<A = DeviceAddress> {
    Product(Product<A>),
    Sort(Sorting<A>),
    Select(Selection<A>),
}

impl<A: Copy> Job<A> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Product(_) => "matrix product",
            Self::Sort(_) => "sort",
            Self::Select(_) => "selection",
        }
    }

    /// The same job with other addresses.
    pub fn map<B>(&self, mut f: impl FnMut(A) -> B) -> Job<B> {
        match *self {
            Self::Product(Product {
                dtype,
                batches,
                m,
                n,
                k,
                left,
                right,
                result,
                is_symmetric,
            }) => {
                let [left, right] = [left, right]
                    .map(|Matrices { address, strides }| Matrices { address: f(address), strides });
                Job::Product(Product {
                    dtype,
                    batches,
                    m,
                    n,
                    k,
                    left,
                    right,
                    result: f(result),
                    is_symmetric,
                })
            }
            Self::Select(Selection { dtype, rows, len, count, keys, ranks, results }) => {
                let (keys, ranks, results) = (f(keys), f(ranks), results.map(f));
                Job::Select(Selection { dtype, rows, len, count, keys, ranks, results })
            }
            Self::Sort(Sorting { dtype, rows, len, flip, nan, values, indices }) => {
                let (values, indices) = (values.map(&mut f), indices.map(|pair| pair.map(&mut f)));
                Job::Sort(Sorting { dtype, rows, len, flip, nan, values, indices })
            }
        }
    }
}
