//! Data movement: loads, stores, moves and shuffles, which depend only on the size of a lane.
//!
//! In all of them `out` is a register's buffer, which extends to the mask's padded end. Operands
//! are valid under the mask and do not overlap what is written. Only active lanes touch memory.

use super::Isa;
use super::arithmetic::Number;
use super::interleaved::{
    LoadInterleavedFn, StoreInterleavedFn, load_interleaved, store_interleaved,
};
use super::lanes::{CHUNK, Lane, Mask, Source, for_chunks};
use std::mem::MaybeUninit;
use std::ptr;
use usm_kernels::ir::Ty;

/// The moves for one size of lane.
#[derive(Clone, Copy)]
pub struct Moves {
    /// Fills one chunk with a scalar.
    pub splat: unsafe fn(out: *mut u8, value: u64),
    /// `base + stride * lane`
    pub ramp: unsafe fn(out: *mut u8, base: u64, stride: u64, mask: &Mask),
    /// Reads elements that are `stride` apart.
    pub load: unsafe fn(out: &mut [MaybeUninit<u8>], first: *const u8, stride: isize, mask: &Mask),
    /// Writes elements that are `stride` apart.
    pub store: unsafe fn(first: *mut u8, stride: isize, from: Source, mask: &Mask),
    pub load_interleaved: LoadInterleavedFn,
    pub store_interleaved: StoreInterleavedFn,
    /// Reads at an `i64` index for each lane.
    pub gather: unsafe fn(out: *mut u8, base: *const u8, index: Source, mask: &Mask),
    /// Writes at an `i64` index for each lane. The last of several at one index wins.
    pub scatter: unsafe fn(base: *mut u8, index: Source, from: Source, mask: &Mask),
    /// Overwrites the active lanes of a register.
    pub assign: unsafe fn(out: *mut u8, from: Source, mask: &Mask),
    /// Each lane reads lane `lane ^ xor_mask`.
    pub shuffle: unsafe fn(out: *mut u8, from: Source, xor_mask: usize, mask: &Mask),
}

impl Moves {
    pub fn new(isa: Isa, ty: Ty) -> Self {
        with_type!(bits ty, T => Self {
            splat: splat::<T>(isa),
            ramp: ramp::<T>(isa),
            load: load::<T>(isa),
            store: store::<T>(isa),
            load_interleaved: load_interleaved::<T>(isa),
            store_interleaved: store_interleaved::<T>(isa),
            gather: gather::<T>(isa),
            scatter: scatter::<T>,
            assign: assign::<T>(isa),
            shuffle: shuffle::<T>,
        })
    }
}

/// Writes the first `count` lanes of an operand, and no more.
#[inline(always)]
unsafe fn copy<T: Lane>(to: *mut T, from: Source, count: usize) {
    // SAFETY: the caller says that both have `count` lanes, and lie apart.
    unsafe {
        if count < CHUNK {
            return ptr::copy_nonoverlapping(from.data.cast(), to, count);
        }
        for_chunks!(at in 0, count => {
            to.add(at).cast::<[T; CHUNK]>().write(*from.chunk(at));
        });
    }
}

versions! {
    unsafe fn splat<T: Lane>(out: *mut u8, value: u64) {
        // SAFETY: every register has room for a chunk.
        unsafe { out.cast::<[T; CHUNK]>().write([T::from_scalar(value); CHUNK]) }
    }

    unsafe fn ramp<T: Number>(out: *mut u8, base: u64, stride: u64, mask: &Mask) {
        let times = |lane: usize| T::from_scalar(stride.wrapping_mul(lane as u64));
        let first: [T; CHUNK] = std::array::from_fn(|lane| T::from_scalar(base).add(times(lane)));
        for_chunks!(at in mask.start, mask.padded_end() => {
            // SAFETY: the chunk ends at or before the padded end.
            let out = unsafe { &mut *out.cast::<T>().add(at).cast::<[T; CHUNK]>() };
            let offset = times(at);
            for i in 0..CHUNK {
                out[i] = first[i].add(offset);
            }
        });
    }

    unsafe fn load<T: Lane>(
        out: &mut [MaybeUninit<u8>],
        first: *const u8,
        stride: isize,
        mask: &Mask,
    ) {
        let (out, first) = (out.as_mut_ptr().cast::<T>(), first.cast::<T>());
        // SAFETY: the kernel reads the element of each active lane, and `out` has that lane.
        unsafe {
            let one = |lane: usize, stride: isize| {
                let element = first.wrapping_offset(stride.wrapping_mul(lane as isize));
                out.add(lane).write(element.read());
            };
            // A constant stride becomes shuffles: for reversed arrays, complex numbers
            // and short vectors.
            match (stride, mask.is_dense()) {
                (1, true) => copy(out, Source::varying(first.cast()), mask.end),
                (-1, true) => (0..mask.end).for_each(|lane| one(lane, -1)),
                (2, true) => (0..mask.end).for_each(|lane| one(lane, 2)),
                (3, true) => (0..mask.end).for_each(|lane| one(lane, 3)),
                (4, true) => (0..mask.end).for_each(|lane| one(lane, 4)),
                (_, true) => {
                    let (mut element, whole) = (first, mask.end / 8 * 8);
                    for at in (0..whole).step_by(8) {
                        let some: [T; 8] = std::array::from_fn(|i| {
                            element.wrapping_offset(stride.wrapping_mul(i as isize)).read()
                        });
                        out.add(at).cast::<[T; 8]>().write(some);
                        element = element.wrapping_offset(stride.wrapping_mul(8));
                    }
                    (whole..mask.end).for_each(|lane| one(lane, stride));
                }
                _ => mask.for_each(|lane| one(lane, stride)),
            }
        }
    }

    unsafe fn store<T: Lane>(first: *mut u8, stride: isize, from: Source, mask: &Mask) {
        let first = first.cast::<T>();
        // SAFETY: the kernel writes the element of each active lane, and `from` has that lane.
        unsafe {
            if stride == 1 && mask.is_dense() {
                return copy(first, from, mask.end);
            }
            mask.for_each(|lane| {
                first.wrapping_offset(stride.wrapping_mul(lane as isize)).write(from.lane(lane));
            });
        }
    }

    unsafe fn gather<T: Lane>(out: *mut u8, base: *const u8, index: Source, mask: &Mask) {
        let (out, element) = (out.cast::<T>(), |at: i64| base.cast::<T>().wrapping_offset(at as isize));
        // SAFETY: the kernel reads the element of each active lane, and `out` has that lane.
        unsafe {
            if !mask.is_dense() || mask.end < CHUNK {
                return mask.for_each(|lane| out.add(lane).write(element(index.lane(lane)).read()));
            }
            for_chunks!(at in 0, mask.end => {
                let indices = index.chunk::<i64>(at);
                let distance = |lane: usize| indices[lane].wrapping_sub(indices[0]) ^ lane as i64;
                // Rolls and pads read consecutive elements, except at their edges.
                if distance(CHUNK - 1) == 0 && (0..CHUNK).fold(0, |any, i| any | distance(i)) == 0 {
                    out.add(at).copy_from_nonoverlapping(element(indices[0]), CHUNK);
                } else {
                    // Volatile reads stay scalar. AMD's gather instructions are slower than those.
                    (0..CHUNK).for_each(|i| out.add(at + i).write(element(indices[i]).read_volatile()));
                }
            });
        }
    }

    unsafe fn assign<T: Lane>(out: *mut u8, from: Source, mask: &Mask) {
        let (out, bits) = (out.cast::<T>(), Source::varying(mask.bits));
        // SAFETY: all three reach the padded end. Blending a lane twice does no harm.
        unsafe {
            if mask.is_dense() {
                return copy(out, from, mask.end);
            }
            // If the compiler sees that lanes go back where they came from, it uses masked stores,
            // which on AMD's AVX2 take several times as long as a blend.
            let old = Source::varying(std::hint::black_box(out).cast());
            for_chunks!(at in mask.start, mask.padded_end() => {
                let out = out.add(at).cast::<[T; CHUNK]>();
                let (mut lanes, from, bits) = (*old.chunk(at), *from.chunk(at), *bits.chunk::<u8>(at));
                for i in 0..CHUNK {
                    lanes[i] = std::hint::select_unpredictable(bits[i] == 0, lanes[i], from[i]);
                }
                out.write(lanes);
            });
        }
    }
}

unsafe fn scatter<T: Lane>(base: *mut u8, index: Source, from: Source, mask: &Mask) {
    // SAFETY: the kernel writes the element of each active lane, and `from` has that lane.
    unsafe {
        mask.for_each(|lane| {
            let element = base.cast::<T>().wrapping_offset(index.lane::<i64>(lane) as isize);
            element.write(from.lane(lane));
        });
    }
}

unsafe fn shuffle<T: Lane>(out: *mut u8, from: Source, xor_mask: usize, mask: &Mask) {
    for lane in mask.start..mask.end {
        let other = if lane ^ xor_mask < mask.end { lane ^ xor_mask } else { lane };
        // SAFETY: both lanes are before the mask's end.
        unsafe { out.cast::<T>().add(lane).write(from.lane(other)) };
    }
}
