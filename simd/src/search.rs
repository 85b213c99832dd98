//! Searching and voting across lanes: `GroupFind` and `Ballot` of the IR.

use super::Isa;
use super::lanes::{CHUNK, Lane, Mask, Source};
use usm_kernels::ir::Ty;

/// The least `i64` index, as `first + stride * lane`, of the active lanes whose key is `wanted` or
/// NaN. The operand is valid under the mask.
pub type FindFn = unsafe fn(keys: Source, mask: &Mask, wanted: u64, first: i64, stride: i64) -> i64;

pub fn find(isa: Isa, ty: Ty) -> FindFn {
    if ty.is_float() {
        with_type!(float ty, T => least::<T>(isa))
    } else {
        with_type!(bits ty, T => least::<T>(isa))
    }
}

trait Key: Lane + PartialOrd {}
impl<T: Lane + PartialOrd> Key for T {}

versions! {
    unsafe fn least<T: Key>(keys: Source, mask: &Mask, wanted: u64, first: i64, stride: i64) -> i64 {
        let wanted = T::from_scalar(wanted);
        #[allow(clippy::eq_op, reason = "it finds NaN")]
        let is_hit = |key: T| (key == wanted) | (key != key);
        let chunks = (mask.end - mask.start).div_ceil(CHUNK);
        for number in 0..chunks {
            let at = mask.start + CHUNK * if stride < 0 { chunks - 1 - number } else { number };
            let end = mask.end.min(at + CHUNK);
            // SAFETY: only lanes within the mask are read.
            unsafe {
                let any = |keys: &[T; CHUNK]| keys.iter().fold(false, |any, &key| any | is_hit(key));
                if end == at + CHUNK && !any(keys.chunk(at)) {
                    continue;
                }
                let mut hits = (at..end).filter(|&lane| mask.is_active(lane) && is_hit(keys.lane(lane)));
                if let Some(lane) = if stride < 0 { hits.next_back() } else { hits.next() } {
                    return first.wrapping_add(stride.wrapping_mul(lane as i64));
                }
            }
        }
        i64::MAX
    }
}

/// Gives each lane a bit mask of the lanes in its sub-group of 32 where `from` is true.
///
/// # Safety
/// Both are valid under the mask, in which whole sub-groups run.
pub unsafe fn ballot(to: *mut u32, from: Source, mask: &Mask) {
    for first in (mask.start / 32 * 32..mask.end).step_by(32) {
        let lanes = first.max(mask.start)..mask.end.min(first + 32);
        // SAFETY: the lanes are within the mask.
        unsafe {
            let bits = lanes
                .clone()
                .map(|lane| u32::from(from.lane::<u8>(lane) & 1) << (lane - first))
                .sum();
            lanes.for_each(|lane| to.add(lane).write(bits));
        }
    }
}
