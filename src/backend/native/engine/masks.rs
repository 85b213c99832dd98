//! Execution masks. Each new mask is reduced to its cheapest form. A prefix of the lanes, as `if i
//! < n` gives, becomes dense and needs no flags, so a kernel's own bounds check costs little. Any
//! other mask is trimmed to the chunks that have active lanes.

use std::slice;
use usm_simd::cache::Ahead;
use usm_simd::{CHUNK, MapArgs, MapFn, Mask, Source};

/// One entry of the mask stack.
pub struct MaskLevel {
    pub mask: Mask,
    /// A double buffer, with a byte for each lane: a loop computes each mask from the previous one.
    pub buffers: [*mut u8; 2],
}

impl MaskLevel {
    fn free_buffer(&self, active: &Mask) -> *mut u8 {
        self.buffers[usize::from(active.bits == self.buffers[0])]
    }

    /// Sets this level to the active lanes before `count`. Returns `None` if there are none.
    ///
    /// # Safety
    /// `active` is a mask of the machine that this level belongs to.
    #[inline(always)]
    pub unsafe fn keep_prefix(&mut self, active: &Mask, count: usize) -> Option<Mask> {
        self.mask = if count >= active.end {
            *active
        } else if count <= active.start {
            return None;
        } else if active.is_dense() {
            Mask::first(count)
        } else {
            let bits = self.free_buffer(active);
            // SAFETY: both hold the group's bits, and they differ.
            unsafe {
                let start = active.start;
                bits.add(start).copy_from_nonoverlapping(active.bits.add(start), count - start);
                bits.add(count).write_bytes(0, active.padded_end() - count);
                simplify(Mask { bits, ..*active })?
            }
        };
        Some(self.mask)
    }

    /// Sets this level to the lanes where `f(active, cond)` is true. Returns `None` if there are
    /// none.
    ///
    /// # Safety
    /// As for [`Self::keep_prefix`]. `cond` is valid under `active`, and `f` is a function of two
    /// bytes.
    pub unsafe fn keep_where(&mut self, active: &Mask, f: MapFn, cond: Source) -> Option<Mask> {
        static ALL: [u8; CHUNK] = [1; CHUNK];
        let (bits, padded_end) = (self.free_buffer(active), active.padded_end());
        let old = match active.is_dense() {
            true => Source::splat(ALL.as_ptr()),
            false => Source::varying(active.bits),
        };
        let args =
            MapArgs { operands: [old, cond, cond], start: active.start, ahead: Ahead::NOTHING };
        // SAFETY: the buffer has room for the group, and is not the one that is read.
        unsafe {
            f(slice::from_raw_parts_mut(bits.cast(), padded_end), &args);
            if active.end < padded_end {
                bits.add(active.end).write_bytes(0, padded_end - active.end);
            }
            self.mask = simplify(Mask { bits, ..*active })?;
        }
        Some(self.mask)
    }
}

/// The cheapest mask with the same lanes, if it has any.
///
/// # Safety
/// `mask.bits` is not null, and is valid from `start` to `end`.
unsafe fn simplify(mask: Mask) -> Option<Mask> {
    // SAFETY: as the caller says.
    let bits = unsafe { slice::from_raw_parts(mask.bits.add(mask.start), mask.end - mask.start) };
    let (first, last) = (find(bits, 1)?, find_last_one(bits));
    if mask.start + first == 0 && find(&bits[..last], 0).is_none() {
        return Some(Mask::first(last + 1));
    }
    let end = (mask.start + (last + 1).next_multiple_of(CHUNK)).min(mask.end);
    let start = (mask.start + first / CHUNK * CHUNK).min(end.saturating_sub(CHUNK));
    Some(Mask { start, end, bits: mask.bits })
}

/// The position of the first flag that equals `bit`. Flags are 0 or 1.
fn find(bits: &[u8], bit: u8) -> Option<usize> {
    let skipped = 16 * bits.as_chunks().0.iter().take_while(|&&part| part == [bit ^ 1; 16]).count();
    Some(skipped + bits[skipped..].iter().position(|&other| other == bit)?)
}

fn find_last_one(bits: &[u8]) -> usize {
    let skipped =
        16 * bits.as_rchunks().1.iter().rev().take_while(|&&part| part == [0; 16]).count();
    bits[..bits.len() - skipped].iter().rposition(|&bit| bit != 0).unwrap_or(0)
}
