//! Hestenes's one-sided Jacobi method. The lanes share the disjoint pairs of columns in each round of
//! a round-robin tournament.

use super::group::{Group, Matrix, for_each};
use crate::ir::{Ty, Val};

/// Convergence is quadratic, and takes about ten.
const MAX_SWEEPS: i32 = 40;

/// The elements of `a` are finite, and the greatest is near 1.
pub(super) fn orthogonalize<'b>(group: Group<'b>, a: Matrix<'b>, v: Matrix<'b>, n: Val<'b>) {
    let (b, last) = (n.builder(), (n + 1) / 2 * 2 - 1);
    let (sweeps, none) = (b.var(b.literal(Ty::I32, MAX_SWEEPS)), b.literal(Ty::I32, 0));
    let either = |x: &[Val<'b>], y: &[Val<'b>]| vec![x[0] | y[0]];
    b.repeat(
        || sweeps.get().gt(0),
        || {
            let has_rotated = b.var(none);
            for_each(0, last, |round| {
                group.share(0, (last + 1) / 2, |pair| {
                    let (p, q) = (
                        (round + pair) % last,
                        pair.eq(0).select(last, (round + last - pair) % last),
                    );
                    b.when(q.lt(n), || rotate([a, v], n, [p, q], || has_rotated.set(none.like(1))));
                });
                group.barrier();
            });
            let any =
                group.reduce((0, n.like(group.size)), &[none], |_| vec![has_rotated.get()], either);
            sweeps.set((sweeps.get() - 1) * any[0]);
        },
    );
}

/// Makes two columns of the first matrix orthogonal, unless they are already or one is negligible.
fn rotate<'b>(both: [Matrix<'b>; 2], n: Val<'b>, [p, q]: [Val<'b>; 2], note: impl FnOnce()) {
    let (b, a, zero) = (n.builder(), both[0], both[0].literal(0));
    let (alpha, beta, gamma) = (b.var(zero.re), b.var(zero.re), zero.var());
    for_each(0, n, |i| {
        let (x, y) = (a.get(i, p), a.get(i, q));
        alpha.set(alpha.get() + x.norm_sqr());
        beta.set(beta.get() + y.norm_sqr());
        gamma.set(x.conj().mul_add(y, gamma.get()));
    });
    let (alpha, beta, gamma) = (alpha.get(), beta.get(), gamma.get());
    let epsilon = if alpha.ty() == Ty::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let size = gamma.im.map_or(gamma.re.abs(), |im| gamma.re.hypot(im));
    let tolerance = alpha.sqrt() * beta.sqrt() * n.convert(alpha.ty()).sqrt() * epsilon;
    b.when(size.gt(tolerance) & alpha.min(beta).gt(epsilon.powi(4)), || {
        note();
        let (zeta, one) = ((beta - alpha) / (size + size), alpha.like(1));
        let tan = one.copysign(zeta) / (zeta.abs() + one.hypot(zeta));
        let cos = one / tan.mul_add(tan, 1).sqrt();
        let (sin, phase) = (cos * tan, gamma.conj().map(|part| part / size));
        for_each(0, n, |i| {
            for matrix in both {
                let (x, y) = (matrix.get(i, p), matrix.get(i, q) * phase);
                matrix.set(i, p, x.scaled(cos) - y.scaled(sin));
                matrix.set(i, q, x.scaled(sin) + y.scaled(cos));
            }
        });
    });
}
