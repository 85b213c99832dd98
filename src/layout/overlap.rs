//! Whether two strided sets of elements meet, as a bounded linear Diophantine equation. NumPy's
//! `shares_memory` solves the same one.

use num_integer::Integer;
use smallvec::SmallVec;

/// After so many trials, the answer is that they may.
const MAX_TRIALS: usize = 64;

/// Whether two sets may share an element. Each is an extent and a stride for each axis, and the
/// second starts `distance` elements after the first.
pub(crate) fn may_overlap(sets: [&[(usize, isize)]; 2], distance: isize) -> bool {
    // The equation is that the sum of `coefficient * x` is `total`, with each `x` in `0..=most`.
    let (mut terms, mut total) = (SmallVec::<[(i128, i128); 8]>::new(), distance as i128);
    for (set, sign) in sets.into_iter().zip([1, -1]) {
        for &(extent, stride) in set.iter().filter(|&&(extent, stride)| extent > 1 && stride != 0) {
            let (coefficient, most) = (sign * stride as i128, extent as i128 - 1);
            total -= coefficient.min(0) * most;
            match terms.iter_mut().find(|term| term.0 == coefficient.abs()) {
                Some(term) => term.1 += most,
                None => terms.push((coefficient.abs(), most)),
            }
        }
    }
    terms.sort_unstable();
    may_solve(&terms, total, &mut { MAX_TRIALS })
}

/// Tries each value that suits the greatest coefficient.
fn may_solve(terms: &[(i128, i128)], total: i128, trials: &mut usize) -> bool {
    let Some((&(coefficient, most), rest)) = terms.split_last() else { return total == 0 };
    if total % terms.iter().fold(0, |divisor, term| term.0.gcd(&divisor)) != 0 {
        return false;
    }
    let reach: i128 = rest.iter().map(|(coefficient, most)| coefficient * most).sum();
    let least = Integer::div_ceil(&(total - reach), &coefficient).max(0);
    (least..=total.div_euclid(coefficient).min(most)).any(|x| {
        *trials = trials.saturating_sub(1);
        *trials == 0 || may_solve(rest, total - coefficient * x, trials)
    })
}

#[cfg(test)]
mod tests {
    use super::may_overlap;
    use std::collections::BTreeSet;

    fn elements(set: &[(usize, isize)], start: isize) -> BTreeSet<isize> {
        set.iter().fold([start].into(), |so_far, &(extent, stride)| {
            so_far
                .iter()
                .flat_map(|at| (0..extent as isize).map(move |i| at + i * stride))
                .collect()
        })
    }

    #[test]
    fn it_agrees_with_listing_the_elements() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut set =
                || Vec::from_iter((0..rng.u8(..3)).map(|_| (rng.usize(1..4), rng.isize(-9..10))));
            let (first, second, distance) = (set(), set(), rng.isize(-12..13));
            let meet = !elements(&first, 0).is_disjoint(&elements(&second, distance));
            assert_eq!(
                may_overlap([&first, &second], distance),
                meet,
                "{first:?} {second:?} {distance}"
            );
        }
    }
}
