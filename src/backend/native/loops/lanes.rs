//! What every loop works on: operands, masks and chunks.

use std::ptr;

/// The lanes in one step of a loop: four AVX2 vectors of `f32`, or one of bytes.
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

/// Where the lanes of an operand are.
#[derive(Clone, Copy)]
pub struct Source {
    pub data: *const u8,
    /// And-ed with a lane's number: all ones, or zero if `data` is one chunk of equal lanes.
    pub moves: usize,
}

impl Source {
    pub const fn varying(data: *const u8) -> Self {
        Self { data, moves: usize::MAX }
    }

    pub const fn repeated(chunk: *const u8) -> Self {
        Self { data: chunk, moves: 0 }
    }

    /// # Safety
    /// The operand has this lane, of this type.
    #[inline(always)]
    pub unsafe fn lane<T>(self, lane: usize) -> T {
        // SAFETY: as the caller says.
        unsafe { self.data.cast::<T>().add(lane & self.moves).read() }
    }

    /// # Safety
    /// The operand has a chunk of lanes of this type from `at` on, which stay as they are for `'a`.
    #[inline(always)]
    pub unsafe fn chunk<'a, T>(self, at: usize) -> &'a [T; CHUNK] {
        // SAFETY: as the caller says.
        unsafe { &*self.data.cast::<T>().add(at & self.moves).cast() }
    }
}

/// The lanes that are running. An operand is *valid under* a mask if its lanes up to
/// [`Mask::padded_end`] can be read.
#[derive(Clone, Copy)]
pub struct Mask {
    /// No lane before this runs. It is 0, or at least a chunk before `end`.
    pub start: usize,
    /// No lane from this on runs.
    pub end: usize,
    /// 1 or 0 for each lane from `start` to the padded end. If null, `start` is 0 and all run.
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

    /// Where the last chunk ends.
    #[inline(always)]
    pub fn padded_end(&self) -> usize {
        self.end.max(CHUNK)
    }

    /// Calls `f` on each running lane, in order.
    ///
    /// # Safety
    /// `bits` is as its description says.
    #[inline(always)]
    pub unsafe fn for_each(&self, mut f: impl FnMut(usize)) {
        if self.is_dense() {
            return (0..self.end).for_each(f);
        }
        // SAFETY: as the caller says.
        let bits =
            unsafe { std::slice::from_raw_parts(self.bits.add(self.start), self.end - self.start) };
        // Going from one set bit to the next mispredicts once in a word, not at every other lane.
        for (first, bits) in (self.start..).step_by(64).zip(bits.chunks(64)) {
            let (eights, rest) = bits.as_chunks();
            let packed = |eight: &[u8; 8]| {
                u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56
            };
            let word = rest.iter().rfold(0, |word, &bit| word << 1 | u64::from(bit));
            let mut word = eights.iter().rfold(word, |word, eight| word << 8 | packed(eight));
            while word != 0 {
                f(first + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

/// Runs a block with `at` as the first lane of each chunk that covers a range of at least one
/// chunk. The uneven last step also keeps the compiler from vectorising across chunks.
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
