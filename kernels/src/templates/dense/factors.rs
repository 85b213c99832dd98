//! The right-looking LU, Cholesky and Householder factorisations, with the rows shared among lanes.

use super::group::{Group, Matrix, for_each};
use crate::DType;
use crate::ir::{Ty, Val};
use crate::ops::Elem;

pub(super) fn lu<'b>(
    group: Group<'b>,
    a: Matrix<'b>,
    pivots: Matrix<'b>,
    [m, n, first]: [Val<'b>; 3],
) {
    for_each(0, m.min(n), |j| {
        let (size, row) = group.greatest((j, m), a.literal(0).re, |i| a.get(i, j).max_part());
        group.once(|| pivots.set(j, 0, Elem::new(DType::I32, (row + first).convert(Ty::I32))));
        group.share(0, n, |column| a.swap([j, row], column));
        group.barrier();
        let pivot = a.get(j, j).or_else(size.gt(0), a.literal(1));
        group.share(j + 1, m, |i| {
            let factor = a.get(i, j) / pivot;
            a.set(i, j, factor);
            for_each(j + 1, n, |column| {
                a.set(i, column, a.get(i, column).less_product(factor, a.get(j, column)))
            });
        });
        group.barrier();
    });
}

pub(super) fn cholesky<'b>(group: Group<'b>, a: Matrix<'b>, n: Val<'b>) {
    for_each(0, n, |j| {
        let diagonal = a.get(j, j);
        let root = diagonal.re.gt(0).select(diagonal.re.sqrt(), f64::NAN);
        group.share(j + 1, n, |i| a.set(i, j, a.get(i, j).map(|part| part / root)));
        group.barrier();
        group.once(|| a.set(j, j, diagonal.real(root)));
        group.share(j + 1, n, |i| {
            let factor = a.get(i, j);
            for_each(j + 1, i + 1, |column| {
                a.set(i, column, a.get(i, column).less_product(factor, a.get(column, j).conj()));
            });
        });
        group.barrier();
    });
}

/// Each reflector is `I - tau v v^H`, as `larfg` makes it. Within a step a lane keeps its rows.
pub(super) fn qr<'b>(group: Group<'b>, a: Matrix<'b>, taus: Matrix<'b>, [m, n]: [Val<'b>; 2]) {
    let (zero, one) = (a.literal(0), a.literal(1));
    for_each(0, m.min(n), |j| {
        let head = a.get(j, j);
        let (size, _) = group.greatest((j, m), zero.re, |i| a.get(i, j).max_part());
        let scale = size.unless(size.eq(0), 1);
        let scaled = |x: Elem<'b>| x.map(|part| part / scale);
        let real = |x: Val<'b>| Elem::new(a.dtype.real(), x);
        let tail =
            group.sum((j + 1, m), real(zero.re), |i| real(scaled(a.get(i, j)).norm_sqr())).re;
        let alpha = scaled(head);
        let is_done = alpha.im.map_or(tail.eq(0), |im| tail.eq(0) & im.eq(0));
        let beta = -(alpha.norm_sqr() + tail).sqrt().copysign(alpha.re);
        let tau = zero.or_else(is_done, one - alpha.map(|part| part / beta));
        let divisor = one.or_else(is_done, alpha - one.real(beta));
        let diagonal = head.or_else(is_done, one.real(beta * scale));
        group.once(|| taus.set(j, 0, tau));
        group
            .share(j, m, |i| a.set(i, j, diagonal.or_else(i.eq(j), scaled(a.get(i, j)) / divisor)));
        let v = |i: Val<'b>| one.or_else(i.eq(j), a.get(i, j));
        for_each(j + 1, n, |column| {
            let weight = tau.conj() * group.sum((j, m), zero, |i| v(i).conj() * a.get(i, column));
            group.share(j, m, |i| a.set(i, column, a.get(i, column).less_product(v(i), weight)));
        });
        group.barrier();
    });
}
