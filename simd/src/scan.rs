//! Prefix sums over a group, in an order that is the same for every instruction set.

use super::Isa;
use super::arithmetic::{Add, Operator};
use super::cache::Ahead;
use super::lanes::{Lane, Mask, Source};
use super::reduce::ReduceFn;
use usm_kernels::ir::Ty;

/// The floats that are scanned as one tree: an AVX-512 vector of `f32`.
const RUN: usize = 16;

/// So many lanes share a running total. With 8 runs in each of a group's 8 blocks, no prefix has
/// been rounded more than 20 times.
const BLOCK: usize = 8 * RUN;

/// Gives each running lane of a register of its own the sum of an operand up to that lane. Both are
/// valid under the mask.
pub type ScanFn = unsafe fn(to: *mut u8, from: Source, mask: &Mask);

pub fn prefix_sum(isa: Isa, ty: Ty) -> ScanFn {
    #[cfg(target_arch = "x86_64")]
    if ty.is_float() && isa.has_jit() {
        return if ty == Ty::F32 { avx512::of_f32 } else { avx512::of_f64 };
    }
    if ty.is_float() {
        with_type!(float ty, T => in_runs::<Add<T>>(isa))
    } else {
        with_type!(bits ty, T => sequential::<Add<T>>)
    }
}

/// The loop that gives an operand's last running lane.
pub fn last(ty: Ty) -> ReduceFn {
    unsafe fn last<T: Lane>(from: Source, mask: &Mask, none: u64, _: Ahead) -> u64 {
        // SAFETY: every lane is within the mask, under which the operand is valid.
        unsafe {
            let lane = (mask.start..mask.end).rfind(|&lane| mask.is_active(lane));
            lane.map_or(none, |lane| from.lane::<T>(lane).to_scalar())
        }
    }
    with_type!(bits ty, T => last::<T>)
}

unsafe fn sequential<O: Operator>(to: *mut u8, from: Source, mask: &Mask) {
    let mut total = O::T::from_scalar(0);
    // SAFETY: every lane is within the mask, under which both registers are valid.
    unsafe {
        mask.for_each(|lane| {
            total = O::of(total, from.lane(lane));
            to.cast::<O::T>().add(lane).write(total);
        });
    }
}

/// One level of a Sklansky scan: the upper half of each block of `2 * HALF` lanes gains the last
/// lane of the lower half. The other lanes gain a zero, which makes it one vector addition.
#[inline(always)]
fn level<O: Operator, const HALF: usize>(run: [O::T; RUN]) -> [O::T; RUN] {
    let mut next = run;
    for i in 0..RUN {
        let earlier = if i & HALF == 0 { O::T::from_scalar(0) } else { run[i / HALF * HALF - 1] };
        next[i] = O::of(run[i], earlier);
    }
    next
}

/// The prefix sums of the run at lane `at`. `totals` are those of its block so far and of the
/// blocks before, and then include it.
#[inline(always)]
fn scan_run<O: Operator>(run: [O::T; RUN], at: usize, totals: &mut [O::T; 2]) -> [O::T; RUN] {
    let mut run = level::<O, 8>(level::<O, 4>(level::<O, 2>(level::<O, 1>(run))));
    let [in_block, before] = *totals;
    totals[0] = O::of(in_block, run[RUN - 1]);
    if (at + RUN) % BLOCK < RUN {
        *totals = [O::T::from_scalar(0), O::of(before, totals[0])];
    }
    for sum in &mut run {
        *sum = O::of(before, O::of(in_block, *sum));
    }
    run
}

/// Scans the lanes from `at` on, which follow `totals`, gathering each run lane by lane.
///
/// # Safety
/// As for a [`ScanFn`].
#[inline(always)]
unsafe fn finish<O: Operator>(
    to: *mut O::T,
    from: Source,
    mask: &Mask,
    (mut at, mut totals): (usize, [O::T; 2]),
) {
    // SAFETY: every lane is within the mask, under which both registers are valid.
    unsafe {
        while at < mask.end {
            let (lanes, mut run) = (at..mask.end.min(at + RUN), [O::T::from_scalar(0); RUN]);
            for lane in lanes.clone().filter(|&lane| mask.is_active(lane)) {
                run[lane - at] = from.lane(lane);
            }
            let run = scan_run::<O>(run, at, &mut totals);
            lanes.for_each(|lane| to.add(lane).write(run[lane - at]));
            at += RUN;
        }
    }
}

versions! {
    unsafe fn in_runs<O: Operator>(to: *mut u8, from: Source, mask: &Mask) {
        let to = to.cast::<O::T>();
        let whole = if mask.is_dense() { mask.end / RUN * RUN } else { mask.start };
        let (mut at, mut totals) = (mask.start, [O::T::from_scalar(0); 2]);
        // SAFETY: every lane is within the mask, under which both registers are valid.
        unsafe {
            while at < whole {
                let run = from.data.cast::<O::T>().add(at & from.lane_mask).cast::<[O::T; RUN]>();
                to.add(at).cast::<[O::T; RUN]>().write(scan_run::<O>(run.read(), at, &mut totals));
                at += RUN;
            }
            finish::<O>(to, from, mask, (at, totals));
        }
    }
}

/// [`in_runs`] with explicit permutations, which the compiler does not find.
#[cfg(target_arch = "x86_64")]
mod avx512 {
    use super::*;
    use std::arch::x86_64::*;

    macro_rules! scans {
        ($($name:ident $t:ty, $index:ty: $load:ident $store:ident $add:ident $splat:ident
           $permute:ident $first:ident;)*) => { $(
            #[target_feature(enable = "avx512f")]
            pub unsafe fn $name(to: *mut u8, from: Source, mask: &Mask) {
                const LANES: usize = 64 / size_of::<$t>();
                let (to, zero) = (to.cast::<$t>(), $splat(0.0));
                let whole = if mask.is_dense() { mask.end / RUN * RUN } else { mask.start };
                let indices = &const {
                    let (mut all, mut at) = ([[0; LANES]; 4], 0);
                    while at < 4 * LANES {
                        let (level, lane) = (at / LANES, at % LANES);
                        (all[level][lane], at) = ((lane >> level << level).wrapping_sub(1) as $index, at + 1);
                    }
                    all
                };
                // SAFETY: the indices of each level fill a vector.
                let indices = indices.map(|level| unsafe { _mm512_loadu_si512(level.as_ptr().cast()) });
                let upper = [0xaaaa_u16, 0xcccc, 0xf0f0, 0xff00];
                let level = |x, level: usize| $add(x, $permute(upper[level] as _, indices[level], x));
                let last = |x| $permute(!0, _mm512_set1_epi32(-1), x);
                let (mut in_block, mut before) = (zero, zero);
                // SAFETY: every lane is within the mask, under which both registers are valid.
                unsafe {
                    for at in (mask.start..whole).step_by(RUN) {
                        let from = from.data.cast::<$t>().add(at & from.lane_mask);
                        let low = level(level(level($load(from), 0), 1), 2);
                        let run = if LANES == RUN {
                            [level(low, 3); 2]
                        } else {
                            let high = level(level(level($load(from.add(LANES)), 0), 1), 2);
                            [$add(low, zero), $add(high, last(low))]
                        };
                        for part in 0..RUN / LANES {
                            $store(to.add(at + part * LANES), $add(before, $add(in_block, run[part])));
                        }
                        in_block = $add(in_block, last(run[1]));
                        if (at + RUN) % BLOCK < RUN {
                            (in_block, before) = (zero, $add(before, in_block));
                        }
                    }
                    finish::<Add<$t>>(to, from, mask, (whole.max(mask.start), [$first(in_block), $first(before)]));
                }
            }
        )* };
    }

    scans! {
        of_f32 f32, u32: _mm512_loadu_ps _mm512_storeu_ps _mm512_add_ps _mm512_set1_ps
            _mm512_maskz_permutexvar_ps _mm512_cvtss_f32;
        of_f64 f64, u64: _mm512_loadu_pd _mm512_storeu_pd _mm512_add_pd _mm512_set1_pd
            _mm512_maskz_permutexvar_pd _mm512_cvtsd_f64;
    }
}
