//! Aligned host memory, and copies between blocks of it.

use crate::backend::{ALIGNMENT, Fault, Outcome, threads};
use std::alloc::{self, Layout};
use std::ptr;

/// The share of a copy that one thread takes at a time. Waking a thread costs about as much as
/// copying this.
const COPY_CHUNK: usize = 1 << 20;

/// Allocates `bytes` bytes, which is more than zero.
pub(super) fn allocate(bytes: usize) -> Outcome<*mut u8> {
    let layout = Layout::from_size_align(bytes, ALIGNMENT).map_err(|_| Fault::OutOfMemory)?;
    #[cfg(target_os = "linux")]
    if bytes >= huge::PAGE {
        return huge::map(bytes).map(|start| start as *mut u8).ok_or(Fault::OutOfMemory);
    }
    // SAFETY: the size is not zero.
    let start = unsafe { alloc::alloc(layout) };
    if start.is_null() { Err(Fault::OutOfMemory) } else { Ok(start) }
}

/// # Safety
/// `allocate(bytes)` gave `start`, and nothing uses the block any more.
pub(super) unsafe fn free(start: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= huge::PAGE {
        // SAFETY: a block of this size came from `map`.
        return unsafe { huge::unmap(start as usize, bytes) };
    }
    // SAFETY: `allocate` checked this layout and allocated with it.
    unsafe { alloc::dealloc(start, Layout::from_size_align_unchecked(bytes, ALIGNMENT)) }
}

/// # Safety
/// Both ranges are valid, and do not overlap.
pub(super) unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    // Threads cannot share raw pointers.
    let (to, from) = (to as usize, from as usize);
    let part = |at: usize, len: usize| {
        // SAFETY: each part lies within both ranges, and is copied once.
        unsafe { ptr::copy_nonoverlapping((from + at) as *const u8, (to + at) as *mut u8, len) }
    };
    if bytes < 4 * COPY_CHUNK {
        return part(0, bytes);
    }
    // Few and long parts let `memcpy` see that it should use non-temporal stores.
    let len = bytes.div_ceil(threads::count()).next_multiple_of(COPY_CHUNK);
    threads::for_each(bytes.div_ceil(len), 1, &|i| part(i * len, len.min(bytes - i * len)));
}

/// Transparent huge pages. Without them, the page faults of a fresh result cost four times as
/// much as the sum of two arrays that fills it.
#[cfg(target_os = "linux")]
mod huge {
    use std::sync::atomic::{AtomicUsize, Ordering};

    pub const PAGE: usize = 2 << 20;

    /// A multiple of the size of an ordinary page on every architecture.
    const SMALL_PAGE_MULTIPLE: usize = 64 << 10;

    /// Cache colouring: successive blocks start this much further into their first page, so that
    /// the same element of several operands does not fall into one cache set.
    const STAGGER: usize = 4096 + 5 * 64;

    pub fn map(bytes: usize) -> Option<usize> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let offset = COUNT.fetch_add(1, Ordering::Relaxed) % 12 * STAGGER;
        let len = (offset + bytes).next_multiple_of(SMALL_PAGE_MULTIPLE);
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping touches no memory that is in use.
        let mapped = unsafe { libc::mmap(std::ptr::null_mut(), len + PAGE, access, kind, -1, 0) };
        if mapped == libc::MAP_FAILED {
            return None;
        }
        let start = (mapped as usize).next_multiple_of(PAGE);
        let before = start - mapped as usize;
        // SAFETY: all three ranges are parts of the new mapping. If the advice is refused, the
        // pages are merely small.
        unsafe {
            if before > 0 {
                libc::munmap(mapped, before);
            }
            libc::munmap((start + len) as *mut _, PAGE - before);
            libc::madvise(start as *mut _, len, libc::MADV_HUGEPAGE);
        }
        Some(start + offset)
    }

    /// # Safety
    /// `map(bytes)` gave `start`, and nothing uses the block any more.
    pub unsafe fn unmap(start: usize, bytes: usize) {
        let offset = start % PAGE;
        // SAFETY: this is the range that `map` kept.
        unsafe {
            libc::munmap(
                (start - offset) as *mut _,
                (offset + bytes).next_multiple_of(SMALL_PAGE_MULTIPLE),
            )
        };
    }
}
