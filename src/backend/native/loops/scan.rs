//! Prefix sums over a group, in an order that is the same for every instruction set.

use super::Isa;
use super::arithmetic::{Add, Operator};
use super::cache::Ahead;
use super::lanes::{Lane, Mask, Source};
use super::reduce::ReduceFn;
use usm_kernels::ir::Ty;

/// The floats that are scanned as one tree: an AVX-512 vector of `f32`.
const RUN: usize = 16;

/// Gives each running lane of a register of its own the sum of an operand up to that lane. Both are
/// valid under the mask.
pub type ScanFn = unsafe fn(to: *mut u8, from: Source, mask: &Mask);

pub fn prefix_sum(isa: Isa, ty: Ty) -> ScanFn {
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
            let lane = (mask.start..mask.end).rfind(|&lane| is_running(mask, lane));
            lane.map_or(none, |lane| from.lane::<T>(lane).to_scalar())
        }
    }
    with_type!(bits ty, T => last::<T>)
}

/// # Safety
/// The lane is within the mask.
#[inline(always)]
unsafe fn is_running(mask: &Mask, lane: usize) -> bool {
    // SAFETY: the caller's promise.
    mask.is_dense() || unsafe { *mask.bits.add(lane) != 0 }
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

/// The prefix sums of a run that follows `total`, which then includes it.
#[inline(always)]
fn scan_run<O: Operator>(run: [O::T; RUN], total: &mut O::T) -> [O::T; RUN] {
    let mut run = level::<O, 8>(level::<O, 4>(level::<O, 2>(level::<O, 1>(run))));
    for sum in &mut run {
        *sum = O::of(*total, *sum);
    }
    *total = run[RUN - 1];
    run
}

versions! {
    unsafe fn in_runs<O: Operator>(to: *mut u8, from: Source, mask: &Mask) {
        let (to, zero) = (to.cast::<O::T>(), O::T::from_scalar(0));
        let whole = if mask.is_dense() { mask.end / RUN * RUN } else { mask.start };
        let (mut at, mut total) = (mask.start, zero);
        // SAFETY: every lane is within the mask, under which both registers are valid.
        unsafe {
            while at < whole {
                let run = from.data.cast::<O::T>().add(at & from.lane_mask).cast::<[O::T; RUN]>();
                to.add(at).cast::<[O::T; RUN]>().write(scan_run::<O>(run.read(), &mut total));
                at += RUN;
            }
            while at < mask.end {
                let (lanes, mut run) = (at..mask.end.min(at + RUN), [zero; RUN]);
                for lane in lanes.clone().filter(|&lane| is_running(mask, lane)) {
                    run[lane - at] = from.lane(lane);
                }
                let run = scan_run::<O>(run, &mut total);
                lanes.for_each(|lane| to.add(lane).write(run[lane - at]));
                at += RUN;
            }
        }
    }
}
