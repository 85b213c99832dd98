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

/// Discrete Fourier transforms, with no normalisation, of a row-major array whose shape is `outer`,
/// the first `rank` of `lens`, and `inner`. Both sides are aligned as `dtype` is long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Transform {
    /// The complex type.
    pub dtype: DType,
    pub outer: usize,
    pub lens: [usize; 3],
    pub rank: usize,
    pub inner: usize,
    pub is_inverse: bool,
    /// Whether the signal is real, and the spectrum has only `len / 2 + 1` along the last of the
    /// axes. An inverse then overwrites its source.
    pub is_real: bool,
}

/// One of LAPACK's routines. The first array is a matrix that it overwrites. A status is an `i32`
/// that is 0 on success.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    /// `getrf`: the matrix and the pivots, which count from 1.
    Lu,
    /// `potrf` of the lower triangle: the matrix and a status.
    Cholesky,
    /// `geqrf`: the matrix and the reflectors' factors.
    Qr,
    /// `ungqr`: a matrix that starts with so many reflectors, and their factors, which it only reads.
    Reflect(usize),
    /// `trsm`: the right sides, and a triangle that it only reads.
    Substitute { is_upper: bool, is_unit: bool },
    /// `gbsv` with so many diagonals below the main one: the band and one right side.
    Banded(usize),
    /// `heevd` of the lower triangle: the matrix, which may get the vectors, a status and the values.
    Eigh { has_vectors: bool },
    /// `gesvd` of a square matrix: that, a status, the values, and perhaps `U` and `V^H`.
    Svd { has_vectors: bool },
    /// `geev`: the matrix, a status, the complex values and perhaps the vectors.
    Eig { has_vectors: bool },
}

/// A method on each of a stack of `m` by `n` matrices. No size is zero. Each of its arrays is a stack
/// of column-major matrices with no gaps, and is aligned as its elements are long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    pub method: Method,
    pub dtype: DType,
    pub batches: usize,
    pub m: usize,
    pub n: usize,
}

impl Problem {
    /// The type, the rows and the columns of each array's matrices.
    pub fn arrays(&self) -> Vec<(DType, usize, usize)> {
        let Self { dtype, m, n, .. } = *self;
        let (status, real, complex) = ((DType::I32, 1, 1), (dtype.real(), n, 1), dtype.complex());
        let mut arrays = vec![(dtype, m, n)];
        match self.method {
            Method::Lu => arrays.push((DType::I32, m.min(n), 1)),
            Method::Cholesky => arrays.push(status),
            Method::Qr => arrays.push((dtype, m.min(n), 1)),
            Method::Reflect(count) => arrays.push((dtype, count, 1)),
            Method::Substitute { .. } => arrays.push((dtype, m, m)),
            Method::Banded(_) => arrays.push((dtype, n, 1)),
            Method::Eigh { .. } | Method::Svd { has_vectors: false } => {
                arrays.extend([status, real])
            }
            Method::Svd { .. } => arrays.extend([status, real, arrays[0], arrays[0]]),
            Method::Eig { has_vectors } => {
                arrays.extend(
                    [status, (complex, n, 1)]
                        .into_iter()
                        .chain(has_vectors.then_some((complex, n, n))),
                );
            }
        }
        arrays
    }

    /// The bytes of each array for one matrix of the stack.
    pub fn bytes(&self) -> Vec<usize> {
        self.arrays().into_iter().map(|(dtype, m, n)| dtype.size() * m * n).collect()
    }
}

/// A problem with the address of each of its arrays, and then spare copies of the first.
pub(crate) type Posed<A = DeviceAddress> = (Problem, [A; 5]);

/// Work that is queued like a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Job<A = DeviceAddress> {
    Product(Product<A>),
    Sort(Sorting<A>),
    Select(Selection<A>),
    /// With its source and its result.
    Fourier(Transform, [A; 2]),
    Dense(Posed<A>),
    /// No back end offers it. The runtime copies its first array to the host, solves it there, and
    /// copies all arrays back.
    OnHost(Posed<A>),
}

impl<A: Copy> Job<A> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Product(_) => "matrix product",
            Self::Sort(_) => "sort",
            Self::Select(_) => "selection",
            Self::Fourier(..) => "Fourier transform",
            Self::Dense((problem, _)) | Self::OnHost((problem, _)) => match problem.method {
                Method::Lu => "LU factorisation",
                Method::Cholesky => "Cholesky factorisation",
                Method::Qr | Method::Reflect(_) => "QR factorisation",
                Method::Substitute { .. } => "triangular solve",
                Method::Banded(_) => "banded solve",
                Method::Eigh { .. } | Method::Eig { .. } => "eigendecomposition",
                Method::Svd { .. } => "singular value decomposition",
            },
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
            Self::Fourier(transform, sides) => Job::Fourier(transform, sides.map(f)),
            Self::Dense((problem, arrays)) => Job::Dense((problem, arrays.map(f))),
            Self::OnHost((problem, arrays)) => Job::OnHost((problem, arrays.map(f))),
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
