//! Linear algebra on stacks of matrices, which are the last two axes. Each file imports only from
//! those below it.
//!
//! - `functions`: traces, norms, powers, ranks and least squares.
//! - `spectra`: QR, eigenvalues and singular values.
//! - `solves`, `banded`: LU and Cholesky factors, and what they solve.
//! - `routine`: LAPACK's routines as nodes, lowered to a library or to `blocked`.
//! - `blocked`: recursive factorisations, on products and the unblocked kernels.
//! - `stacks`: transposes, shapes, and errors that name a matrix.

pub(crate) mod banded;
mod blocked;
pub(crate) mod functions;
mod routine;
pub(crate) mod solves;
pub(crate) mod spectra;
pub(crate) mod stacks;
