//! What every loop works on: operands, masks and chunks.

use std::ptr;

/// The lanes in one iteration of a loop: four AVX2 vectors of `f32`, or one of bytes.
pub const CHUNK: usize = 32;

/// What a lane holds. Every bit pattern is valid, so a `bool` is a `u8` that is 0 or 1. `()` stands
/// for an operand that is not there.
pub trait Lane: Copy + 'static {
    /// From the low bits of a scalar. The others may hold anything.
    fn from_scalar(bits: u64) -> Self;
    fn to_scalar(self) -> u64;
}

macro_rules! lanes {
    ($($t:ty: |$bits:pat_param| $from:expr, |$x:pat_param| $to:expr;)*) => {$(
        impl Lane for $t {
            #[inline(always)]
            fn from_scalar($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_scalar(self) -> u64 {
                let $x = self;
                $to
            }
        }
    )*};
    ($($t:ty)*) => { lanes!($($t: |bits| bits as $t, |x| x as u64;)*); };
}
lanes!(i8 i16 i32 i64 u8 u16 u32 u64);
lanes! {
    f32: |bits| f32::from_bits(bits as u32), |x| x.to_bits().into();
    f64: |bits| f64::from_bits(bits), |x| x.to_bits();
    (): |_| {}, |()| 0;
}

/// A vector operand: a pointer to its lanes.
#[derive(Clone, Copy)]
pub struct Source {
    pub data: *const u8,
    /// ANDed with a lane's number: all ones, or zero for a splat, whose `data` is one chunk.
    pub lane_mask: usize,
}

impl Source {
    pub const fn varying(data: *const u8) -> Self {
        Self { data, lane_mask: usize::MAX }
    }

    pub const fn splat(chunk: *const u8) -> Self {
        Self { data: chunk, lane_mask: 0 }
    }

    /// # Safety
    /// The operand has this lane, of this type.
    #[inline(always)]
    pub unsafe fn lane<T>(self, lane: usize) -> T {
        // SAFETY: as the caller says.
        unsafe { self.data.cast::<T>().add(lane & self.lane_mask).read() }
    }

    /// # Safety
    /// The operand has a chunk of lanes of this type from `at` on, which stay as they are for `'a`.
    #[inline(always)]
    pub unsafe fn chunk<'a, T>(self, at: usize) -> &'a [T; CHUNK] {
        // SAFETY: as the caller says.
        unsafe { &*self.data.cast::<T>().add(at & self.lane_mask).cast() }
    }
}

/// An execution mask, which says which lanes are active. It is *dense* if they are `0..end`. An
/// operand is *valid under* a mask if its lanes up to [`Mask::padded_end`] can be read.
#[derive(Clone, Copy)]
pub struct Mask {
    /// No lane before this is active. It is 0, or at least a chunk before `end`.
    pub start: usize,
    /// No lane from this on is active.
    pub end: usize,
    /// A byte for each lane, 1 or 0, valid from `start` to the padded end. Null if the mask is
    /// dense.
    pub bits: *const u8,
}

impl Mask {
    /// The first `count` lanes.
    pub const fn first(count: usize) -> Self {
        Self { start: 0, end: count, bits: ptr::null() }
    }

    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.bits.is_null()
    }

    /// # Safety
    /// The lane is from `start` to `end`, where `bits` is valid unless it is null.
    #[inline(always)]
    pub(crate) unsafe fn is_active(&self, lane: usize) -> bool {
        // SAFETY: as the caller says.
        self.is_dense() || unsafe { *self.bits.add(lane) != 0 }
    }

    /// Where the last chunk ends.
    #[inline(always)]
    pub fn padded_end(&self) -> usize {
        self.end.max(CHUNK)
    }

    /// Calls `f` on each active lane, in order.
    ///
    /// # Safety
    /// `bits` is null, or valid from `start` to `end`.
    #[inline(always)]
    pub unsafe fn for_each(&self, mut f: impl FnMut(usize)) {
        if self.is_dense() {
            return (0..self.end).for_each(f);
        }
        // SAFETY: as the caller says.
        let bits =
            unsafe { std::slice::from_raw_parts(self.bits.add(self.start), self.end - self.start) };
        // Iterating over the set bits of a word mispredicts once per word, not at every other lane.
        for (first, bits) in (self.start..).step_by(64).zip(bits.chunks(64)) {
            let mut word = packed(bits);
            while word != 0 {
                f(first + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

/// Up to 64 bytes that are 0 or 1, as the bits of a word.
#[inline(never)]
fn packed(bits: &[u8]) -> u64 {
    let (eights, rest) = bits.as_chunks();
    let byte =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let word = rest.iter().rfold(0, |word, &bit| word << 1 | u64::from(bit));
    eights.iter().rfold(word, |word, eight| word << 8 | byte(eight))
}

/// Runs a block with `at` as the first lane of each chunk in a range, which must span at least one
/// chunk. The last chunk overlaps the previous one. That irregular step also keeps the compiler
/// from vectorising across chunks instead of within one.
macro_rules! for_chunks {
    ($at:ident in $start:expr, $end:expr => $body:block) => {{
        let (mut $at, last): (usize, usize) = ($start, $end - CHUNK);
        loop {
            $body
            if $at >= last {
                break;
            }
            $at = last.min($at.wrapping_add(CHUNK));
        }
    }};
}
pub(super) use for_chunks;
