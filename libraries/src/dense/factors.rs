//! Recursive LU and QR factorisations on faer's products and triangular solves.
//!
//! faer's own do not serve: its LU gives NaN after a zero pivot, and its QR drops what is left of a
//! column below `16 m ε` of it, which for a tall matrix of `f32` is all.
#![allow(clippy::assign_op_pattern, reason = "faer's scalars have no such operators")]

use faer::linalg::matmul::{dot::inner_prod, matmul};
use faer::linalg::triangular_solve as solve;
use faer::prelude::*;
use faer::traits::ComplexField;
use faer::traits::math_utils::*;
use faer::{Accum, Conj};

/// Up to so many columns are taken one at a time.
const MAX_UNBLOCKED: usize = 12;
/// The most reflectors that are applied together.
const MAX_BLOCK: usize = 96;

/// The divisor is scaled first, so that its square does not overflow.
fn quotient<T: ComplexField + Copy>(x: T, y: T) -> T {
    if T::IS_REAL {
        from_real(&div(&real(&x), &real(&y)))
    } else {
        over(x, &absmax(&y)) * recip(&over(y, &absmax(&y)))
    }
}

/// A subnormal divisor is scaled up first, since its reciprocal would overflow.
fn over<T: ComplexField + Copy>(x: T, y: &T::Real) -> T {
    let small = *y < min_positive::<T::Real>();
    let lift = if small { recip(&eps::<T::Real>()) } else { one() };
    mul_real(&mul_real(&x, &lift), &recip(&mul(y, &lift)))
}

fn column<T>(a: MatMut<'_, T>, at: usize) -> &mut [T] {
    a.col_mut(at).try_as_col_major_mut().expect("it is column-major").as_slice_mut()
}

fn subtract<T: ComplexField + Copy>(from: &mut [T], terms: &[T], factor: T) {
    from.iter_mut().zip(terms).for_each(|(x, &term)| *x = *x - term * factor);
}

pub fn substitute<T: ComplexField>(
    triangle: MatRef<'_, T>,
    x: MatMut<'_, T>,
    [is_upper, is_unit]: [bool; 2],
    par: Par,
) {
    match (is_upper, is_unit) {
        (false, false) => solve::solve_lower_triangular_in_place(triangle, x, par),
        (false, true) => solve::solve_unit_lower_triangular_in_place(triangle, x, par),
        (true, false) => solve::solve_upper_triangular_in_place(triangle, x, par),
        (true, true) => solve::solve_unit_upper_triangular_in_place(triangle, x, par),
    }
}

fn exchange_rows<T>(mut a: MatMut<'_, T>, pivots: &[i32], first: usize) {
    for at in 0..a.ncols() {
        let column = column(a.rb_mut(), at);
        pivots
            .iter()
            .enumerate()
            .for_each(|(row, &other)| column.swap(row, other as usize - first));
    }
}

/// Toledo's recursion. The pivots count from `first`.
pub fn lu<T: ComplexField + Copy>(
    mut a: MatMut<'_, T>,
    pivots: &mut [i32],
    first: usize,
    par: Par,
) {
    let (n, count) = (a.ncols(), pivots.len());
    if n > MAX_UNBLOCKED {
        let half = if count > MAX_UNBLOCKED { count / 2 } else { count };
        let ((mut left, mut right), (early, late)) =
            (a.split_at_col_mut(half), pivots.split_at_mut(half));
        lu(left.rb_mut(), early, first, par);
        exchange_rows(right.rb_mut(), early, first);
        let ((corner, below), (mut top, mut rest)) =
            (left.split_at_row_mut(half), right.split_at_row_mut(half));
        substitute(corner.rb(), top.rb_mut(), [false, true], par);
        if !late.is_empty() {
            matmul(rest.rb_mut(), Accum::Add, below.rb(), top.rb(), -one::<T>(), par);
            lu(rest, late, first + half, par);
            exchange_rows(below, late, first + half);
        }
        return;
    }
    for j in 0..count {
        let sizes = column(a.rb_mut(), j).iter().map(absmax).enumerate().skip(j);
        let (row, size) =
            sizes.fold((j, zero()), |best, next| if next.1 > best.1 { next } else { best });
        pivots[j] = (row + first) as i32;
        exchange_rows(a.rb_mut().get_mut(j.., ..), &pivots[j..=j], first + j);
        let (left, mut right) = a.rb_mut().split_at_col_mut(j + 1);
        let (pivot, factors) = column(left, j)[j..].split_first_mut().expect("it has the row");
        if size > zero() {
            factors.iter_mut().for_each(|x| *x = quotient(*x, *pivot));
        }
        for at in 0..right.ncols() {
            let (head, tail) =
                column(right.rb_mut(), at)[j..].split_first_mut().expect("it has the row");
            subtract(tail, factors, *head);
        }
    }
}

/// The reflectors below a panel's diagonal, with their ones and zeros.
fn reflectors<T: ComplexField + Copy>(panel: MatRef<'_, T>) -> Mat<T> {
    let mut v = panel.to_owned();
    for at in 0..v.ncols() {
        column(v.rb_mut(), at)[..at].fill(zero());
        v[(at, at)] = one();
    }
    v
}

/// Multiplies by the product of some reflectors, or by its adjoint, through Joffrain's UT transform.
fn reflect<T: ComplexField + Copy>(
    v: MatRef<'_, T>,
    taus: &[T],
    mut a: MatMut<'_, T>,
    is_adjoint: bool,
    par: Par,
) {
    let project = |x: MatRef<'_, T>| {
        let mut product = Mat::zeros(taus.len(), x.ncols());
        matmul(product.rb_mut(), Accum::Replace, v.adjoint(), x, one::<T>(), par);
        for at in 0..x.ncols() {
            let rows = column(product.rb_mut(), at).iter_mut().zip(taus);
            rows.for_each(|(x, tau): (&mut T, _)| {
                *x = *x * if is_adjoint { conj(tau) } else { *tau }
            });
        }
        product
    };
    let mut weights = project(a.rb());
    substitute(project(v).rb(), weights.rb_mut(), [!is_adjoint, true], par);
    matmul(a.rb_mut(), Accum::Add, v, weights.rb(), -one::<T>(), par);
}

/// Multiplies by `I - tau v v^H`, where `v` is 1 and then `tail`.
fn reflect_once<T: ComplexField + Copy>(tail: &[T], tau: T, mut a: MatMut<'_, T>) {
    for at in 0..a.ncols() {
        let (head, rest) = column(a.rb_mut(), at).split_first_mut().expect("it has a row");
        let weight = tau
            * (*head
                + inner_prod(
                    RowRef::from_slice(tail),
                    Conj::Yes,
                    ColRef::from_slice(rest),
                    Conj::No,
                ));
        *head = *head - weight;
        subtract(rest, tail, weight);
    }
}

/// Elmroth and Gustavson's recursion.
pub fn qr<T: ComplexField + Copy>(mut a: MatMut<'_, T>, taus: &mut [T], par: Par) {
    if a.ncols() > MAX_UNBLOCKED && !taus.is_empty() {
        let width = (a.ncols() / 2).min(MAX_BLOCK).min(taus.len());
        let ((mut left, mut right), (early, late)) =
            (a.split_at_col_mut(width), taus.split_at_mut(width));
        qr(left.rb_mut(), early, par);
        reflect(reflectors(left.rb()).rb(), early, right.rb_mut(), true, par);
        return qr(right.get_mut(width.., ..), late, par);
    }
    for (j, tau) in taus.iter_mut().enumerate() {
        let (left, right) = a.rb_mut().get_mut(j.., j..).split_at_col_mut(1);
        let (head, tail) = column(left, 0).split_first_mut().expect("it has a row");
        let rest = ColRef::from_slice(tail).norm_l2();
        if rest == zero() && imag(head) == zero() {
            *tau = zero();
            continue;
        }
        let norm = hypot(&abs(head), &rest);
        let sign = if real(head) < zero() { one::<T>() } else { -one::<T>() };
        let alpha = over(*head, &norm);
        let factor = recip(&(alpha - sign));
        tail.iter_mut().for_each(|x| *x = over(*x, &norm) * factor);
        (*tau, *head) = (one::<T>() - alpha * sign, mul_real(&sign, &norm));
        reflect_once(tail, conj(tau), right);
    }
}

/// Replaces reflectors by the first columns of their product.
pub fn form_q<T: ComplexField + Copy>(mut a: MatMut<'_, T>, taus: &[T], par: Par) {
    let to_identity = |mut a: MatMut<'_, T>, columns: std::ops::Range<usize>| {
        for at in columns {
            column(a.rb_mut(), at).fill(zero());
            a[(at, at)] = one();
        }
    };
    let n = a.ncols();
    to_identity(a.rb_mut(), taus.len()..n);
    for (block, taus) in taus.chunks(MAX_BLOCK).enumerate().rev() {
        let (first, end) = (block * MAX_BLOCK, block * MAX_BLOCK + taus.len());
        let v = reflectors(a.rb().get(first.., first..end));
        to_identity(a.rb_mut(), first..end);
        reflect(v.rb(), taus, a.rb_mut().get_mut(first.., first..), false, par);
    }
}

/// Gaussian elimination with partial pivoting, and then back substitution.
pub fn banded<T: ComplexField + Copy>(mut band: MatMut<'_, T>, below: usize, x: &mut [T]) {
    let (above, n) = (band.nrows() - below - 1, x.len());
    let at = |i: usize, j: usize| (above + i - j, j);
    for j in 0..n {
        let (bottom, right) = (n.min(j + below + 1), n.min(j + above + 1));
        let sizes = (j..bottom).map(|i| (i, absmax(&band[at(i, j)])));
        let (best, size) =
            sizes.fold((j, zero()), |best, next| if next.1 > best.1 { next } else { best });
        for column in (j..right).filter(|_| best != j) {
            (band[at(j, column)], band[at(best, column)]) =
                (band[at(best, column)], band[at(j, column)]);
        }
        x.swap(j, best);
        for i in j + 1..bottom {
            let factor =
                quotient(band[at(i, j)], if size > zero() { band[at(j, j)] } else { one() });
            for column in j + 1..right {
                band[at(i, column)] = band[at(i, column)] - factor * band[at(j, column)];
            }
            x[i] = x[i] - factor * x[j];
        }
    }
    for i in (0..n).rev() {
        let rest = (i + 1..n.min(i + above + 1)).fold(x[i], |rest, j| rest - band[at(i, j)] * x[j]);
        x[i] = quotient(rest, band[at(i, i)]);
    }
}
