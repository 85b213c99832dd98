//! Transforms and factorisations.

use crate::harness::{Bench, Program, program};
use usm_ndarray::ndarray::IntoDimension;
use usm_ndarray::num_complex::Complex32;
use usm_ndarray::{Result, prelude::*};

fn signal<S: IntoDimension + Copy>(bench: &Bench, shape: S) -> Result<UsmArray<Complex32, S::Dim>> {
    let part = |seed| (bench.noise(shape, seed) - 0.5).cast::<Complex32>();
    (part(1) + part(2) * Complex32::I).eval()
}

/// The transform of a signal along its axes from the `first` on.
fn transform<'a>(bench: &'a Bench, shape: &[usize], first: usize) -> Result<Program<'a>> {
    let (x, axes) = (signal(bench, shape)?, Vec::from_iter((first..shape.len()).map(Axis)));
    program(move || x.fft(&axes[..]).eval())
}

fn matrix(bench: &Bench) -> Result<UsmArray2<f64>> {
    (bench.noise([bench.size(1024, 2048); 2], 1) - 0.5).eval()
}

fn identity(bench: &Bench, n: usize) -> Expr<'static, f64, Ix2> {
    bench.arange(n).insert_axis(Axis(1)).equal(bench.arange(n)).cast()
}

fn positive(bench: &Bench) -> Result<UsmArray2<f64>> {
    let a = matrix(bench)?;
    (a.dot(a.t()) + identity(bench, a.nrows())).eval()
}

pub fn fft_1d(bench: &Bench) -> Result<Program<'_>> {
    transform(bench, &[bench.size(1 << 22, 1 << 26)], 0)
}

pub fn fft_prime(bench: &Bench) -> Result<Program<'_>> {
    transform(bench, &[bench.size(262_139, 4_194_301)], 0)
}

pub fn fft_batched(bench: &Bench) -> Result<Program<'_>> {
    transform(bench, &[bench.size(4096, 65_536), 1024], 1)
}

pub fn fft_2d(bench: &Bench) -> Result<Program<'_>> {
    transform(bench, &[bench.size(2048, 8192); 2], 0)
}

pub fn fft_3d(bench: &Bench) -> Result<Program<'_>> {
    transform(bench, &[bench.size(128, 512); 3], 0)
}

pub fn rfft_2d(bench: &Bench) -> Result<Program<'_>> {
    let x = bench.centred32([bench.size(2048, 8192); 2], 1, 1.0)?;
    program(move || x.rfft([Axis(0), Axis(1)]).eval())
}

pub fn spectral_filter(bench: &Bench) -> Result<Program<'_>> {
    let (x, gain) = (signal(bench, [bench.size(4096, 65_536), 1024])?, signal(bench, 1024)?);
    program(move || (x.fft(Axis(1)) * &gain).ifft(Axis(1)).eval())
}

pub fn solve(bench: &Bench) -> Result<Program<'_>> {
    let a = positive(bench)?;
    let b = bench.noise(a.nrows(), 2).eval()?;
    program(move || a.solve(&b).eval())
}

pub fn cholesky(bench: &Bench) -> Result<Program<'_>> {
    let a = positive(bench)?;
    program(move || a.cholesky(UPLO::Lower).eval())
}

pub fn qr(bench: &Bench) -> Result<Program<'_>> {
    let a = matrix(bench)?;
    program(move || a.qr().eval())
}

pub fn eigh(bench: &Bench) -> Result<Program<'_>> {
    let a = positive(bench)?;
    program(move || a.eigh(UPLO::Lower).eval())
}

pub fn svd(bench: &Bench) -> Result<Program<'_>> {
    let a = matrix(bench)?;
    program(move || a.svd().eval())
}

pub fn small_solves(bench: &Bench) -> Result<Program<'_>> {
    let a = (bench.noise((100_000, 4, 4), 1) + 3.0 * identity(bench, 4)).eval()?;
    let b = bench.noise((100_000, 4, 1), 2).eval()?;
    program(move || a.solve(&b).eval())
}
