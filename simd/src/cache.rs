//! Software prefetching and non-temporal stores. Neither changes a result.

use super::lanes::CHUNK;
use std::ptr;

/// The bytes in a cache line.
pub const LINE: usize = 64;

/// Prefetches the cache line at an address, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe {
        let address = address as usize;
        std::arch::asm!(
            "prfm pldl1keep, [{}]",
            in(reg) address,
            options(nomem, nostack, preserves_flags),
        );
    }
    _ = address;
}

/// A prefetch address, or null for none. A loop prefetches a fixed number of cache lines from it
/// for each chunk, so that the next block arrives while this one is computed.
#[derive(Clone, Copy)]
pub struct Ahead(pub *const u8);

impl Ahead {
    pub const NOTHING: Self = Self(ptr::null());

    /// Prefetches the `lines` cache lines that belong to the chunk at lane `at`.
    #[inline(always)]
    pub fn fetch(self, at: usize, lines: usize) {
        if lines > 0 && !self.0.is_null() {
            let first = self.0.wrapping_add(at.wrapping_mul(lines * (LINE / CHUNK)));
            (0..lines).for_each(|line| prefetch(first.wrapping_add(line * LINE)));
        }
    }
}

/// Whether [`stream`] has non-temporal stores on this architecture.
pub const CAN_STREAM: bool = cfg!(target_arch = "x86_64");

/// Copies with non-temporal (streaming) stores, which do not read the lines that they overwrite.
/// Prefetches as many bytes from each of `ahead`.
///
/// # Safety
/// The ranges are valid and disjoint. Nothing reads what was written until after [`fence`].
#[inline]
pub unsafe fn stream(to: *mut u8, from: *const u8, bytes: usize, ahead: &[Ahead]) {
    let head = (to as usize).wrapping_neg() % LINE;
    let head = head.min(bytes);
    let tail = bytes - (bytes - head) % LINE;
    // SAFETY: the three parts make up both ranges, and the middle one is whole lines of `to`.
    unsafe {
        if head > 0 {
            ptr::copy_nonoverlapping(from, to, head);
        }
        for at in (head..tail).step_by(LINE) {
            ahead.iter().for_each(|ahead| prefetch(ahead.0.wrapping_add(at)));
            #[cfg(target_arch = "x86_64")]
            for at in [at, at + 16, at + 32, at + 48] {
                use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
            #[cfg(not(target_arch = "x86_64"))]
            ptr::copy_nonoverlapping(from.add(at), to.add(at), LINE);
        }
        if tail < bytes {
            ptr::copy_nonoverlapping(from.add(tail), to.add(tail), bytes - tail);
        }
    }
}

/// Orders this thread's non-temporal stores before its later stores.
#[inline]
pub fn fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
