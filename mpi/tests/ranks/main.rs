//! One body of tests, which starts itself under `mpirun` with 1, 2, 3 and 4 ranks. Each result is compared
//! with that of one device, which the main crate's tests compare with NumPy's.
//!
//! `USM_TEST_RANKS` lists other numbers of ranks. `USM_TEST_LARGE` adds a message of over 2 GiB.

mod failures;
mod files;
mod operations;

use std::process::Command;
use usm_mpi::prelude::*;
use usm_mpi::{DistOperand, Result};
use usm_ndarray::Element;
use usm_ndarray::ndarray::Dimension;

/// An array that every rank has, split along an axis in two ways: evenly, and so that rank 1 has
/// nothing and the first little.
fn splits<T: Element, D: Dimension>(
    cluster: &Cluster,
    whole: &UsmArray<T, D>,
    axis: Axis,
) -> Result<[DistArray<T, D>; 2]> {
    let (len, ranks) = (whole.len_of(axis), cluster.size());
    let end = |rank: usize| {
        if rank == ranks {
            len
        } else if rank == 2 && ranks > 2 {
            len.min(1)
        } else {
            (rank * rank).min(len / 2 + 1).min(len)
        }
    };
    let own =
        whole.slice_axis(axis, (end(cluster.rank())..end(cluster.rank() + 1)).into()).to_owned()?;
    Ok([cluster.split(whole, axis).eval()?, DistArray::from_local(own, axis, cluster)?])
}

/// Both are converted to complex numbers. They may differ by rounding, and NaN equals NaN.
#[track_caller]
fn assert_close<'a, T: Element, D: Dimension>(
    cluster: &Cluster,
    found: impl DistOperand<'a, T, Dim = D>,
    expected: Expr<'_, T, D>,
) {
    type Z = usm_ndarray::num_complex::Complex64;
    let found = cluster.replicated(found).cast::<Z>().to_ndarray().unwrap();
    let expected = expected.cast::<Z>().to_ndarray().unwrap();
    assert_eq!(found.shape(), expected.shape());
    let tolerance = if size_of::<T>() < 8 { 1e-3 } else { 1e-10 };
    for (a, b) in found.iter().zip(&expected) {
        assert!(
            a == b || a.is_nan() && b.is_nan() || (a - b).norm() <= tolerance * (1.0 + b.norm()),
            "{found:?} is not {expected:?}"
        );
    }
}

fn launch(ranks: &str) {
    let mut mpirun = Command::new("mpirun");
    // Open MPI's: a test may run as root, on fewer cores than it has ranks, and must not hang.
    mpirun
        .args(["--allow-run-as-root", "--oversubscribe", "--timeout", "600", "-n", ranks])
        .arg(std::env::current_exe().unwrap());
    assert!(
        mpirun.env("USM_TEST_IS_RANK", "1").status().expect("mpirun is installed").success(),
        "with {ranks} ranks"
    );
    println!("passed with {ranks} ranks");
}

fn main() -> Result<()> {
    if std::env::var_os("USM_TEST_IS_RANK").is_none() {
        std::env::var("USM_TEST_RANKS").unwrap_or("1 2 3 4".into()).split(' ').for_each(launch);
        return Ok(());
    }
    let cluster = Cluster::new()?;
    operations::all(&cluster)?;
    files::all(&cluster)?;
    failures::all(&cluster)
}
