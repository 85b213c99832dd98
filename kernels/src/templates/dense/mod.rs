//! Unblocked linear algebra on a stack of matrices, after LAPACK's routines of the same purpose.
//! They serve small matrices whole, and the panels of large ones.
//!
//! The arguments are two stacks, `a` and `b`, and then as `i64`: the batch, row and column strides of
//! each, the number of matrices, `m`, `n` and `k`.

mod factors;
mod group;
mod jacobi;
mod substitution;

use crate::ir::{Builder, Builtin, Kernel, Ty, Val};
use crate::{DType, Profile};
use group::{Group, Matrix};

/// What a kernel does to each matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DenseKernel {
    /// `getf2` of `a`, which is `m` by `n`. The column `b` gets the row that each step exchanged
    /// with its own, as an `i32` that counts from `k`.
    Lu,
    /// `potf2` of the lower triangle of `a`, of order `m`. A failure leaves NaN on the diagonal.
    Cholesky,
    /// `geqr2` of `a`, which is `m` by `n`. The column `b` gets the reflectors' factors.
    Qr,
    /// Rotates the columns of `a`, of order `m`, until they are orthogonal, and those of `b` alike.
    Jacobi,
    /// `gbsv` of order `n`. `a` has `m` rows, of which `k` are below the diagonal and `k` are spare.
    /// The column `b` is the right side.
    Banded,
    /// Solves the lower triangle of `a`, of order `m`, for each of the `n` columns of `b`.
    Substitution {
        /// Whether the diagonal is taken as ones.
        is_unit: bool,
    },
    /// From the `m` exchanges in the column `a`, which count from `k`, finds the row that each of
    /// `n` rows came from, in the row `b`. Both hold `i32`.
    Permutation,
}

/// Everything that the code of such a kernel depends on, apart from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dense {
    /// What it does.
    pub kernel: DenseKernel,
    /// The type of the elements of `a`.
    pub dtype: DType,
    /// The size of a work-group.
    pub group_size: usize,
    /// Whether a work-group shares one matrix. Otherwise each work-item has its own, or its own
    /// column if the kernel [is by columns](DenseKernel::is_by_columns).
    pub is_cooperative: bool,
}

impl DenseKernel {
    /// Whether each column of `b` is a task of its own, and `a` is only read.
    pub fn is_by_columns(self) -> bool {
        matches!(self, Self::Substitution { .. } | Self::Permutation)
    }
}

impl Dense {
    /// Builds the kernel.
    pub fn build(self, profile: &Profile) -> Kernel {
        let Self { kernel, dtype, group_size, is_cooperative } = self;
        let builder = Builder::new("dense", Some(group_size), profile.half_conversions);
        let dtypes = [dtype, if kernel == DenseKernel::Lu { DType::I32 } else { dtype }];
        let buffers = [0, 1].map(|at| {
            builder.buffer_param(dtypes[at].storage(), at == 1 || !kernel.is_by_columns())
        });
        let strides = [(); 2].map(|()| [(); 3].map(|()| builder.scalar_param(Ty::I64)));
        let [batches, m, n, k] = [(); 4].map(|()| builder.scalar_param(Ty::I64));
        let [group, lane] =
            [Builtin::GroupId, Builtin::LocalId].map(|id| builder.builtin(id, Ty::I64));

        let run = |task, group| {
            let task: Val<'_> = task;
            let (batch, column) =
                if kernel.is_by_columns() { (task / n, task % n) } else { (task, task) };
            let [a, b] = [0, 1].map(|at| Matrix::new(dtypes[at], buffers[at], strides[at], batch));
            match kernel {
                DenseKernel::Lu => factors::lu(group, a, b, [m, n, k]),
                DenseKernel::Cholesky => factors::cholesky(group, a, m),
                DenseKernel::Qr => factors::qr(group, a, b, [m, n]),
                DenseKernel::Jacobi => jacobi::orthogonalize(group, a, b, m),
                DenseKernel::Banded => substitution::banded(a, b, [m, n, k]),
                DenseKernel::Substitution { is_unit } => {
                    substitution::forward(a, b, m, column, is_unit)
                }
                DenseKernel::Permutation => substitution::source_row(a, b, [m, n, k], column),
            }
        };
        if is_cooperative {
            run(group, Group { lane, size: group_size });
        } else {
            let (first, tasks) =
                (group * group_size, if kernel.is_by_columns() { batches * n } else { batches });
            builder.lanes((tasks - first).min(group_size), || {
                run(first + lane, Group { lane: lane.like(0), size: 1 })
            });
        }
        builder.finish()
    }
}
