//! A vectorised quicksort of unsigned keys for AVX-512, after Bramas and after Google's vqsort. It
//! partitions from one buffer into another with compress instructions, and finishes with a bitonic
//! network in registers. Equal keys cannot be told apart, so it need not be stable.

use crate::backend::threads;
use std::arch::x86_64::*;

/// The most vectors that the network sorts.
const MAX_VECTORS: usize = 16;
/// The fewest keys whose two parts go to two threads.
const MIN_PARALLEL: usize = 1 << 16;

/// Sorts the keys that quicksort has made no progress on, under the conditions of [`sort`].
pub type Fallback<'a, K> = &'a (dyn Fn([*mut K; 2], usize, bool) + Sync);

/// A key, with the instructions for vectors of it. Each needs AVX-512, and a load or a store needs
/// the first `count` keys to be valid.
pub trait Key: Copy + Ord + Send + Sync + num_traits::PrimInt {
    const LANES: usize = 64 / size_of::<Self>();
    /// The other lanes get the greatest key.
    unsafe fn load(from: *const Self, count: usize) -> __m512i;
    unsafe fn store(to: *mut Self, count: usize, keys: __m512i);
    unsafe fn splat(self) -> __m512i;
    unsafe fn less(a: __m512i, b: __m512i) -> u32;
    unsafe fn compress(mask: u32, keys: __m512i) -> __m512i;
    /// The greater of each pair in the lanes of `mask`, and the lesser in the others.
    unsafe fn pick(mask: u32, a: __m512i, b: __m512i) -> __m512i;
    /// Each lane reads the lane of `[a, b]` that `index` gives for it.
    unsafe fn permute(index: impl Fn(usize) -> usize, a: __m512i, b: __m512i) -> __m512i;
}

macro_rules! keys {
    ($($t:ty: $load:ident $store:ident $splat:ident $less:ident $compress:ident $min:ident
       $max:ident $permute:ident;)*) => { $(
        #[allow(unsafe_op_in_unsafe_fn, reason = "each is one instruction, on the trait's terms")]
        impl Key for $t {
            #[inline(always)]
            unsafe fn load(from: *const Self, count: usize) -> __m512i {
                $load(_mm512_set1_epi32(-1), first(count) as _, from.cast())
            }
            #[inline(always)]
            unsafe fn store(to: *mut Self, count: usize, keys: __m512i) {
                $store(to.cast(), first(count) as _, keys)
            }
            #[inline(always)]
            unsafe fn splat(self) -> __m512i {
                $splat(self as _)
            }
            #[inline(always)]
            unsafe fn less(a: __m512i, b: __m512i) -> u32 {
                $less(a, b).into()
            }
            #[inline(always)]
            unsafe fn compress(mask: u32, keys: __m512i) -> __m512i {
                $compress(keys, mask as _, keys)
            }
            #[inline(always)]
            unsafe fn pick(mask: u32, a: __m512i, b: __m512i) -> __m512i {
                $max($min(a, b), mask as _, a, b)
            }
            #[inline(always)]
            unsafe fn permute(index: impl Fn(usize) -> usize, a: __m512i, b: __m512i) -> __m512i {
                let indices: [Self; 64 / size_of::<$t>()] = std::array::from_fn(|i| index(i) as _);
                $permute(a, _mm512_loadu_si512(indices.as_ptr().cast()), b)
            }
        }
    )* };
}

keys! {
    u32: _mm512_mask_loadu_epi32 _mm512_mask_storeu_epi32 _mm512_set1_epi32 _mm512_cmplt_epu32_mask
         _mm512_mask_compress_epi32 _mm512_min_epu32 _mm512_mask_max_epu32 _mm512_permutex2var_epi32;
    u64: _mm512_mask_loadu_epi64 _mm512_mask_storeu_epi64 _mm512_set1_epi64 _mm512_cmplt_epu64_mask
         _mm512_mask_compress_epi64 _mm512_min_epu64 _mm512_mask_max_epu64 _mm512_permutex2var_epi64;
}

/// The mask of the first lanes.
#[inline(always)]
fn first(count: usize) -> u32 {
    (1 << count) - 1
}

/// Sorts `len` keys of the first buffer. They end in the second if `into_second`, else in the first.
///
/// # Safety
/// The CPU has AVX-512. Both buffers have room for the keys, and nothing else uses them.
pub unsafe fn sort<K: Key>(
    buffers: [*mut K; 2],
    len: usize,
    into_second: bool,
    fallback: Fallback<'_, K>,
) {
    // SAFETY: the caller's promise.
    unsafe { recurse(Part { buffers, len, into_second }, 2 * len.max(1).ilog2(), fallback) }
}

/// The arguments of [`sort`].
#[derive(Clone, Copy)]
struct Part<K> {
    buffers: [*mut K; 2],
    len: usize,
    into_second: bool,
}

// SAFETY: threads are given parts that do not overlap.
unsafe impl<K> Sync for Part<K> {}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi2,popcnt")]
unsafe fn recurse<K: Key>(
    Part { buffers, len, into_second }: Part<K>,
    depth: u32,
    fallback: Fallback<'_, K>,
) {
    let ([from, other], to) = (buffers, buffers[usize::from(into_second)]);
    // SAFETY: as for `sort`. A partition leaves all the keys in the other buffer.
    unsafe {
        match len.div_ceil(K::LANES) {
            0..=1 => return network::<K, 1>(from, to, len),
            2..=4 => return network::<K, 4>(from, to, len),
            5..=8 => return network::<K, 8>(from, to, len),
            9..=MAX_VECTORS => return network::<K, MAX_VECTORS>(from, to, len),
            _ if depth == 0 => return fallback(buffers, len, into_second),
            _ => {}
        }
        let pivot = if len < MIN_PARALLEL {
            median::<K, 1>(from, len)
        } else {
            median::<K, MAX_VECTORS>(from, len)
        };
        let part = |start: usize, end: usize| Part {
            buffers: [other.add(start), from.add(start)],
            len: end - start,
            into_second: !into_second,
        };
        let mut less = partition(from, other, len, pivot);
        if less == 0 {
            // The pivot is the least key, and all that equal it are done.
            less =
                pivot.checked_add(&K::one()).map_or(len, |next| partition(from, other, len, next));
            std::slice::from_raw_parts_mut(to, less).fill(pivot);
            return recurse(part(less, len), depth - 1, fallback);
        }
        let parts = &[part(0, less), part(less, len)];
        if len < MIN_PARALLEL {
            return parts.iter().for_each(|&part| recurse(part, depth - 1, fallback));
        }
        threads::for_each(2, 1, &|side| recurse(parts[side], depth - 1, fallback));
    }
}

/// The median of so many vectors of evenly spaced keys.
#[inline(always)]
unsafe fn median<K: Key, const VECTORS: usize>(from: *const K, len: usize) -> K {
    let (mut sample, count) = ([[K::zero(); 16]; VECTORS], VECTORS * K::LANES);
    let sample = sample.as_mut_ptr().cast::<K>();
    // SAFETY: as for `sort`, and there are at least `count` keys.
    unsafe {
        (0..count)
            .for_each(|i| sample.add(i).write(from.add(len / count * i + len / count / 2).read()));
        network::<K, VECTORS>(sample, sample, count);
        sample.add(count / 2).read()
    }
}

/// Writes the keys below `pivot` from the start, and the others from the end. Returns how many the
/// first are.
#[inline(always)]
unsafe fn partition<K: Key>(from: *const K, to: *mut K, len: usize, pivot: K) -> usize {
    let (mut left, mut right) = (0, len);
    // SAFETY: as for `sort`. There is room between `left` and `right` for the keys not yet read.
    unsafe {
        let pivot = pivot.splat();
        macro_rules! step {
            ($at:expr, $count:expr) => {{
                let keys = K::load(from.add($at), $count);
                let is_less = K::less(keys, pivot);
                let greater = $count - is_less.count_ones() as usize;
                K::store(to.add(left), $count, K::compress(is_less, keys));
                (left, right) = (left + $count - greater, right - greater);
                K::store(to.add(right), greater, K::compress(!is_less, keys));
            }};
        }
        let rest = len % K::LANES;
        step!(0, rest);
        for at in (rest..len).step_by(K::LANES) {
            step!(at, K::LANES);
        }
    }
    left
}

/// Calls a macro with each number, so that what depends on it is constant.
macro_rules! unrolled {
    ($name:ident in [$($value:expr),*] $body:block) => { $({ let $name: usize = $value; $body })* };
}

/// Batcher's bitonic sort of up to `N` vectors. Key `i` is in lane `i / N` of vector `i % N`, so
/// that most comparisons are between whole vectors. The result is then transposed.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi2,popcnt")]
unsafe fn network<K: Key, const N: usize>(from: *const K, to: *mut K, len: usize) {
    let count = |vector: usize| len.saturating_sub(vector * K::LANES).min(K::LANES);
    // SAFETY: as for `sort`. Only the first `len` keys are accessed.
    unsafe {
        let mut keys = [_mm512_setzero_si512(); N];
        for (at, vector) in keys.iter_mut().enumerate() {
            *vector = K::load(from.wrapping_add(at * K::LANES), count(at));
        }
        macro_rules! merges {
            ($($size:literal: $($distance:literal)*;)*) => { $(if const { $size <= N * K::LANES } {
                exchange::<K, N>(&mut keys, $size - 1);
                $(exchange::<K, N>(&mut keys, $distance);)*
            })* };
        }
        merges!(2:; 4: 1; 8: 2 1; 16: 4 2 1; 32: 8 4 2 1; 64: 16 8 4 2 1; 128: 32 16 8 4 2 1; 256: 64 32 16 8 4 2 1;);
        unrolled!(round in [1, 2, 4, 8] {
            let old = keys;
            for at in (0..N).filter(|_| round < N) {
                let interleave = |lane: usize| lane / 2 + at % 2 * K::LANES / 2 + lane % 2 * K::LANES;
                keys[at] = K::permute(interleave, old[at / 2], old[at / 2 + N / 2]);
            }
        });
        for (at, &vector) in keys.iter().enumerate() {
            K::store(to.wrapping_add(at * K::LANES), count(at), vector);
        }
    }
}

/// Orders each key `i` and key `i ^ xor`, which is a constant.
#[inline(always)]
unsafe fn exchange<K: Key, const N: usize>(keys: &mut [__m512i; N], xor: usize) {
    // The greater key of a pair has this bit in its number: that of its vector, or of its lane.
    let (old, top) = (*keys, 1 << xor.ilog2());
    let upper_lanes = !(u32::MAX / ((1 << (top / N)) + 1));
    for at in 0..N {
        let upper = if top >= N {
            upper_lanes
        } else if at & top != 0 {
            u32::MAX
        } else {
            0
        };
        let other = old[at ^ (xor % N)];
        // SAFETY: the CPU has AVX-512.
        unsafe {
            let other =
                if xor < N { other } else { K::permute(|lane| lane ^ (xor / N), other, other) };
            keys[at] = K::pick(upper, old[at], other);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use usm_simd::Isa;

    fn check<K: Key + std::fmt::Debug>(keys: Vec<K>, into_second: bool) {
        let (mut expected, mut buffers) = (keys.clone(), [keys.clone(), keys]);
        expected.sort_unstable();
        let pointers = buffers.each_mut().map(|buffer| buffer.as_mut_ptr());
        // SAFETY: the CPU has AVX-512, and both buffers hold the keys.
        unsafe { sort(pointers, expected.len(), into_second, &|_, _, _| panic!("no progress")) };
        assert_eq!(buffers[usize::from(into_second)], expected);
    }

    #[test]
    fn it_sorts_as_the_standard_library_does() {
        if !Isa::best().has_jit() {
            return eprintln!("SKIPPED: the CPU has no AVX-512");
        }
        let mut rng = fastrand::Rng::with_seed(1);
        for len in (0..600).chain([4097, 200_000]) {
            for distinct in [1, 3, u32::MAX] {
                let keys: Vec<u32> = (0..len).map(|_| !rng.u32(..distinct)).collect();
                check(
                    keys.iter().map(|&key| u64::from(key) << 32 | 0xffff_ffff).collect(),
                    rng.bool(),
                );
                check(keys, rng.bool());
            }
        }
    }
}
