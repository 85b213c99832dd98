//! Reductions over a group, in an order that is the same for every instruction set.

use super::Isa;
use super::arithmetic::{Add, Max, Min, Mul, Operator};
use super::cache::{Ahead, LINE};
use super::lanes::{CHUNK, Lane, Mask, Source, for_chunks};
use usm_kernels::ir::{Binary, Ty};

/// The lanes of each half that go into one set of partial results. A set for each run keeps every
/// chain of roundings short, even in the largest group.
const RUN: usize = CHUNK * CHUNK / 2;

/// Combines the running lanes of an operand that is valid under the mask, and prefetches as many
/// bytes.
pub type ReduceFn = unsafe fn(from: Source, mask: &Mask, identity: u64, ahead: Ahead) -> u64;

/// The loop for a reduction, and the identity to pass to it.
pub fn reduction(isa: Isa, op: Binary, ty: Ty) -> (ReduceFn, u64) {
    macro_rules! wrapping {
        ($op:ident) => {
            if ty.is_float() {
                with_type!(float ty, T => reduce::<$op<T>>(isa))
            } else {
                with_type!(bits ty, T => reduce::<$op<T>>(isa))
            }
        };
    }
    let identity = |float: f64, int: fn(Ty) -> i128| {
        if ty.is_float() { ty.encode_float(float) } else { ty.encode_int(int(ty)) }
    };
    match op {
        Binary::Add => (wrapping!(Add), identity(-0.0, |_| 0)),
        Binary::Mul => (wrapping!(Mul), identity(1.0, |_| 1)),
        Binary::Min => (
            with_type!(number ty, T => reduce::<Min<T>>(isa)),
            identity(f64::INFINITY, |ty| ty.range().1),
        ),
        Binary::Max => (
            with_type!(number ty, T => reduce::<Max<T>>(isa)),
            identity(f64::NEG_INFINITY, |ty| ty.range().0),
        ),
        _ => unreachable!("a valid kernel does not reduce by {op:?}"),
    }
}

#[inline(always)]
fn combine<O: Operator>(into: &mut [O::T; CHUNK], more: &[O::T; CHUNK]) {
    for i in 0..CHUNK {
        into[i] = O::of(into[i], more[i]);
    }
}

/// Combines the first `N` of `totals` with the next `N`.
#[inline(always)]
fn halve<O: Operator, const N: usize>(totals: &mut [O::T; CHUNK]) {
    for i in 0..N {
        totals[i] = O::of(totals[i], totals[i + N]);
    }
}

/// The chunk from `at` on, with `identity` in each lane that is not active.
///
/// # Safety
/// The operand is valid under the mask, and `at` is not before its start.
#[inline(never)]
unsafe fn active_lanes<T: Lane>(from: Source, mask: &Mask, at: usize, identity: T) -> [T; CHUNK] {
    let mut lanes = [identity; CHUNK];
    for (lane, value) in (at..mask.end).zip(&mut lanes) {
        // SAFETY: the lane is within the mask.
        unsafe {
            if mask.is_active(lane) {
                *value = from.lane(lane);
            }
        }
    }
    lanes
}

versions! {
    unsafe fn reduce<O: Operator>(from: Source, mask: &Mask, identity: u64, ahead: Ahead) -> u64 {
        let identities = [O::T::from_scalar(identity); CHUNK];
        let mut totals = identities;
        let lines = (CHUNK * size_of::<O::T>()).div_ceil(LINE);
        // Two halves go side by side, since memory delivers two streams faster than one.
        let half = if mask.is_dense() { mask.end / (2 * CHUNK) * CHUNK } else { 0 };
        let mut at = 0;
        while at < half {
            let (mut run, end) = (identities, half.min(at + RUN));
            for_chunks!(at in at, end => {
                for at in [at, at + half] {
                    ahead.fetch(at / (LINE / (CHUNK * size_of::<O::T>())).max(1), lines);
                    // SAFETY: the chunk ends at or before the mask's end.
                    combine::<O>(&mut run, unsafe { from.chunk(at) });
                }
            });
            combine::<O>(&mut totals, &run);
            // Totals that pass through memory are what makes the compiler keep them in vectors.
            std::hint::black_box(&mut totals);
            at = end;
        }
        at = mask.start + 2 * half;
        while at < mask.end && mask.is_dense() && mask.end >= CHUNK {
            // The last chunk goes back over lanes that have been counted.
            let first = at.min(mask.end - CHUNK);
            // SAFETY: the chunk ends at or before the mask's end.
            let (mut some, counted) = (*unsafe { from.chunk::<O::T>(first) }, (at - first) as u32);
            for (lane, value) in (0..CHUNK as u32).zip(&mut some) {
                *value = std::hint::select_unpredictable(lane < counted, identities[0], *value);
            }
            combine::<O>(&mut totals, &some);
            std::hint::black_box(&mut totals);
            at += CHUNK;
        }
        while at < mask.end {
            // SAFETY: the operand is valid under the mask.
            let some = unsafe { active_lanes(from, mask, at, identities[0]) };
            combine::<O>(&mut totals, &some);
            std::hint::black_box(&mut totals);
            at += CHUNK;
        }
        halve::<O, 16>(&mut totals);
        halve::<O, 8>(&mut totals);
        std::hint::black_box(&mut totals);
        halve::<O, 4>(&mut totals);
        halve::<O, 2>(&mut totals);
        O::of(totals[0], totals[1]).to_scalar()
    }
}
