//! The solves that one work-item does by itself.

use super::group::{Group, Matrix, for_each};
use crate::DType;
use crate::ir::{Ty, Val};
use crate::ops::Elem;

pub(super) fn forward<'b>(
    lower: Matrix<'b>,
    x: Matrix<'b>,
    n: Val<'b>,
    column: Val<'b>,
    is_unit: bool,
) {
    for_each(0, n, |i| {
        let rest = x.get(i, column).var();
        for_each(0, i, |j| rest.set(rest.get().less_product(lower.get(i, j), x.get(j, column))));
        x.set(i, column, if is_unit { rest.get() } else { rest.get() / lower.get(i, i) });
    });
}

/// Follows one row back through the exchanges. The result is one of the `n` rows whatever those are.
pub(super) fn source_row<'b>(
    pivots: Matrix<'b>,
    rows: Matrix<'b>,
    [count, n, first]: [Val<'b>; 3],
    row: Val<'b>,
) {
    let at = row.builder().var(row);
    for_each(0, count, |done| {
        let step = count - 1 - done;
        let (other, now) = (pivots.get(step, 0).re.convert(Ty::I64) - first, at.get());
        at.set(now.unless(now.eq(other), step).unless(now.eq(step), other));
    });
    rows.set(0, row, Elem::new(DType::I32, at.get().max(0).min(n - 1).convert(Ty::I32)));
}

/// Gaussian elimination with partial pivoting, which fills the spare rows, and then back substitution.
pub(super) fn banded<'b>(band: Matrix<'b>, x: Matrix<'b>, [height, n, below]: [Val<'b>; 3]) {
    let (above, alone) = (height - below - 1, Group { lane: n.like(0), size: 1 });
    let row = |i: Val<'b>, j: Val<'b>| above + i - j;
    let get = |i: Val<'b>, j: Val<'b>| band.get(row(i, j), j);
    for_each(0, n, |j| {
        let (bottom, right) = (n.min(j + below + 1), n.min(j + above + 1));
        let (size, best) =
            alone.greatest((j, bottom), band.literal(0).re, |i| get(i, j).max_part());
        n.builder().when(best.ne(j), || {
            for_each(j, right, |column| band.swap([row(j, column), row(best, column)], column));
            x.swap([j, best], 0);
        });
        let pivot = get(j, j).or_else(size.gt(0), band.literal(1));
        for_each(j + 1, bottom, |i| {
            let factor = get(i, j) / pivot;
            for_each(j + 1, right, |column| {
                band.set(
                    row(i, column),
                    column,
                    get(i, column).less_product(factor, get(j, column)),
                );
            });
            x.set(i, 0, x.get(i, 0).less_product(factor, x.get(j, 0)));
        });
    });
    for_each(0, n, |done| {
        let i = n - 1 - done;
        let rest = x.get(i, 0).var();
        for_each(i + 1, n.min(i + above + 1), |j| {
            rest.set(rest.get().less_product(get(i, j), x.get(j, 0)))
        });
        x.set(i, 0, rest.get() / get(i, i));
    });
}
