//! Eigenvalues and singular values. Each function says whether its iteration converged.

use super::inverse_iteration::{are_plausible, repair};
use faer::complex::Complex;
use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::prelude::*;
use faer::traits::math_utils::{real, zero};
use faer::traits::{ComplexField, RealField};
use num_traits::Float;

fn wanted(has_vectors: bool) -> ComputeEigenvectors {
    if has_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

fn square<T>(elements: &mut [T], n: usize) -> MatMut<'_, T> {
    MatMut::from_column_major_slice_mut(elements, n, n)
}

fn real_parts<T: ComplexField>(of: &Diag<T>, into: &mut [T::Real]) {
    into.iter_mut().enumerate().for_each(|(at, value)| *value = real(&of[at]));
}

pub fn eigh<T: ComplexField>(
    a: MatMut<'_, T>,
    values: &mut [T::Real],
    has_vectors: bool,
    par: Par,
) -> bool {
    let (n, copy) = (a.nrows(), a.to_owned());
    let mut scratch = MemBuffer::new(evd::self_adjoint_evd_scratch::<T>(
        n,
        wanted(has_vectors),
        par,
        Default::default(),
    ));
    let (mut found, stack) = (Diag::zeros(n), MemStack::new(&mut scratch));
    let outcome = evd::self_adjoint_evd(
        copy.rb(),
        found.as_mut(),
        has_vectors.then_some(a),
        par,
        stack,
        Default::default(),
    );
    real_parts(&found, values);
    outcome.is_ok()
}

pub fn svd<T: ComplexField>(
    a: MatRef<'_, T>,
    values: &mut [T::Real],
    vectors: Option<[&mut [T]; 2]>,
    par: Par,
) -> bool {
    let (n, wanted) = (
        a.nrows(),
        if vectors.is_some() { ComputeSvdVectors::Full } else { ComputeSvdVectors::No },
    );
    let mut scratch =
        MemBuffer::new(svd::svd_scratch::<T>(n, n, wanted, wanted, par, Default::default()));
    let (u, adjoint) = vectors.map(|[u, adjoint]| (square(u, n), square(adjoint, n))).unzip();
    let (mut found, mut v) = (Diag::zeros(n), u.is_some().then(|| Mat::zeros(n, n)));
    let outcome = svd::svd(
        a,
        found.as_mut(),
        u,
        v.as_mut().map(Mat::as_mut),
        par,
        MemStack::new(&mut scratch),
        Default::default(),
    );
    real_parts(&found, values);
    adjoint.into_iter().zip(v).for_each(|(mut adjoint, v)| adjoint.copy_from(v.adjoint()));
    outcome.is_ok()
}

fn eig_scratch<T: ComplexField>(n: usize, has_vectors: bool, par: Par) -> MemBuffer {
    MemBuffer::new(evd::evd_scratch::<T>(
        n,
        wanted(false),
        wanted(has_vectors),
        par,
        Default::default(),
    ))
}

/// One of the two functions below.
type Unchecked<T, R> = fn(MatRef<'_, T>, &mut [Complex<R>], Option<&mut [Complex<R>]>, Par) -> bool;

pub fn eig<T: Copy + Into<Complex<R>>, R: RealField + Float>(
    a: MatRef<'_, T>,
    (values, mut vectors): (&mut [Complex<R>], Option<&mut [Complex<R>]>),
    par: Par,
    find: Unchecked<T, R>,
) -> bool {
    let complex = Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)].into());
    find(a, values, vectors.as_deref_mut(), par)
        && are_plausible(complex.rb(), values)
        && vectors
            .is_none_or(|vectors| repair(complex.rb(), values, square(vectors, a.nrows()), par))
}

pub fn eig_of_complex<R: RealField>(
    a: MatRef<'_, Complex<R>>,
    values: &mut [Complex<R>],
    vectors: Option<&mut [Complex<R>]>,
    par: Par,
) -> bool {
    let mut scratch = eig_scratch::<Complex<R>>(a.nrows(), vectors.is_some(), par);
    let (values, vectors) =
        (ColMut::from_slice_mut(values).as_diagonal_mut(), vectors.map(|it| square(it, a.nrows())));
    evd::evd_cplx(a, values, None, vectors, par, MemStack::new(&mut scratch), Default::default())
        .is_ok()
}

/// faer keeps the vectors of a conjugate pair as the real and the imaginary part of the first.
pub fn eig_of_real<R: RealField + Copy>(
    a: MatRef<'_, R>,
    values: &mut [Complex<R>],
    vectors: Option<&mut [Complex<R>]>,
    par: Par,
) -> bool {
    let n = a.nrows();
    let mut scratch = eig_scratch::<R>(n, vectors.is_some(), par);
    let (mut re, mut im, mut packed) =
        (Diag::zeros(n), Diag::zeros(n), vectors.is_some().then(|| Mat::zeros(n, n)));
    let (parts, stack) = (packed.as_mut().map(Mat::as_mut), MemStack::new(&mut scratch));
    if evd::evd_real(a, re.as_mut(), im.as_mut(), None, parts, par, stack, Default::default())
        .is_err()
    {
        return false;
    }
    values.iter_mut().enumerate().for_each(|(at, value)| *value = Complex::new(re[at], im[at]));
    let Some((vectors, packed)) = vectors.zip(packed) else { return true };
    let mut is_second = false;
    for (j, vector) in vectors.chunks_mut(n).enumerate() {
        let is_first = !is_second && im[j] != zero();
        for (i, element) in vector.iter_mut().enumerate() {
            *element = match (is_first, is_second) {
                (true, _) => Complex::new(packed[(i, j)], packed[(i, j + 1)]),
                (_, true) => Complex::new(packed[(i, j - 1)], -packed[(i, j)]),
                _ => Complex::new(packed[(i, j)], zero()),
            };
        }
        is_second = is_first;
    }
    true
}
