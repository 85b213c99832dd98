//! Checks faer's eigenvectors, and finds those that fail again by inverse iteration, as LAPACK's
//! `hsein` does.
//!
//! faer's back substitution overflows for a defective matrix, and loses the vectors of small complex
//! eigenvalues. Nor does it report an iteration that did not converge.

use faer::complex::Complex;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::hessenberg::{hessenberg_in_place, hessenberg_in_place_scratch};
use faer::linalg::householder;
use faer::linalg::matmul::matmul;
use faer::prelude::*;
use faer::traits::{RealField, math_utils::eps};
use faer::{Accum, Conj};
use num_traits::{Float, One, Zero};

/// One step from a random vector mostly suffices.
const ATTEMPTS: u64 = 4;

fn real<R: Float>(x: f64) -> R {
    R::from(x).expect("it is a float")
}

/// Whether the squares of the eigenvalues add up to the trace of the matrix's square.
pub fn are_plausible<R: RealField + Float>(
    a: MatRef<'_, Complex<R>>,
    values: &[Complex<R>],
) -> bool {
    let products = (0..a.nrows()).flat_map(|i| (0..a.nrows()).map(move |j| a[(i, j)] * a[(j, i)]));
    let gap = products
        .chain(values.iter().map(|value| -value * value))
        .fold(Complex::<R>::zero(), |sum, it| sum + it);
    gap.norm() <= a.squared_norm_l2() * eps::<R>() * real::<R>(100.0 * a.nrows() as f64)
}

/// Says whether every vector now has a small residual.
pub fn repair<R: RealField + Float>(
    a: MatRef<'_, Complex<R>>,
    values: &[Complex<R>],
    mut vectors: MatMut<'_, Complex<R>>,
    par: Par,
) -> bool {
    let (n, one) = (a.nrows(), Complex::<R>::one());
    let unit = Float::max(a.norm_l2() * eps::<R>(), R::min_positive_value());
    let mut residuals = Mat::from_fn(n, n, |i, j| -vectors[(i, j)] * values[j]);
    matmul(residuals.as_mut(), Accum::Add, a, vectors.rb(), one, par);
    let wanted = unit * real::<R>(8.0 + 2.0 * (n as f64).sqrt());
    let is_right = |&j: &usize| {
        residuals.col(j).norm_l2() / vectors.rb().col(j).norm_l2() <= wanted
            && vectors.rb().col(j).is_all_finite()
    };
    let wrong: Vec<_> = (0..n).filter(|j| !is_right(j)).collect();
    if wrong.is_empty() {
        return true;
    }

    let (mut h, mut factors) = (a.to_owned(), Mat::zeros(1, n - 1));
    let reduction = hessenberg_in_place_scratch::<Complex<R>>(n, 1, par, Default::default());
    let back = householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<
        Complex<R>,
    >(n - 1, 1, 1);
    let mut scratch = MemBuffer::new(reduction.or(back));
    hessenberg_in_place(
        h.as_mut(),
        factors.as_mut(),
        par,
        MemStack::new(&mut scratch),
        Default::default(),
    );
    wrong.into_iter().all(|j| {
        // A conjugate pair starts alike, and so stays one.
        let first =
            j - usize::from(j > 0 && !values[j].im.is_zero() && values[j] == values[j - 1].conj());
        let (mut residual, mut x) = iterate(h.as_ref(), values[j], unit, first as u64 * ATTEMPTS);
        for attempt in 1..ATTEMPTS {
            let next = (residual > wanted)
                .then(|| iterate(h.as_ref(), values[j], unit, first as u64 * ATTEMPTS + attempt));
            (residual, x) = next.filter(|next| next.0 < residual).unwrap_or((residual, x));
        }
        let (basis, rest) = (h.get(1.., ..n - 1), x.as_mat_mut().get_mut(1.., ..));
        householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
            basis,
            factors.as_ref(),
            Conj::No,
            rest,
            Par::Seq,
            MemStack::new(&mut scratch),
        );
        vectors.rb_mut().col_mut(j).copy_from(&x);
        residual <= unit * real::<R>(20.0 * n as f64)
    })
}

/// Solves the shifted Hessenberg matrix for a random vector. It gives the relative residual of the
/// solution as an eigenvector, and that solution. No pivot is less than `least`.
fn iterate<R: RealField + Float>(
    h: MatRef<'_, Complex<R>>,
    value: Complex<R>,
    least: R,
    seed: u64,
) -> (R, Col<Complex<R>>) {
    let (n, mut rng) = (h.nrows(), fastrand::Rng::with_seed(seed));
    let mut x = Col::from_fn(n, |_| Complex::from(real::<R>(rng.f64() - 0.5)));
    let mut size = x.norm_l2();
    // Each column here is a row of the matrix.
    let mut rows = Mat::from_fn(n, n, |j, i| if i == j { h[(i, j)] - value } else { h[(i, j)] });
    for i in 0..n {
        if i + 1 < n && rows[(i, i + 1)].norm() > rows[(i, i)].norm() {
            (i..n)
                .for_each(|j| (rows[(j, i)], rows[(j, i + 1)]) = (rows[(j, i + 1)], rows[(j, i)]));
            (x[i], x[i + 1]) = (x[i + 1], x[i]);
        }
        if rows[(i, i)].norm() < least {
            rows[(i, i)] = least.into();
        }
        if i + 1 < n {
            let factor = rows[(i, i + 1)].fdiv(rows[(i, i)]);
            (i + 1..n).for_each(|j| rows[(j, i + 1)] = rows[(j, i + 1)] - factor * rows[(j, i)]);
            x[i + 1] = x[i + 1] - factor * x[i];
        }
    }
    for i in (0..n).rev() {
        x[i] = (i + 1..n).fold(x[i], |rest, j| rest - rows[(j, i)] * x[j]).fdiv(rows[(i, i)]);
        let scale = x[i].norm();
        if scale > R::one() {
            x.iter_mut().for_each(|element| *element = element.unscale(scale));
            size /= scale;
        }
    }
    (size / x.norm_l2(), x)
}
