//! A stable radix sort, as a hybrid of MSD and LSD.
//!
//! Keys are taken relative to the least key, so only the bits of their range count. A long row, or
//! one with a wide range, is partitioned by its most significant digit, recursively and in
//! parallel. A bucket that fits in the cache and needs at most three digits is finished by an LSD
//! radix sort, and a tiny one by insertion sort. Passes alternate between two buffers.
//!
//! With AVX-512, wide keys that have no payload go to `quicksort`, as soon as there are enough
//! buckets for the threads.

use crate::backend::library::Sorting;
use crate::backend::threads;
use num_traits::{AsPrimitive, PrimInt, WrappingNeg};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use usm_kernels::DType;
use usm_simd::Isa;

/// The most elements for insertion sort.
const MAX_INSERTION: usize = 40;
/// The most elements that are taken to fit in the cache. They are sorted on one thread.
const CACHED: usize = 1 << 15;

/// With wider digits, the buckets' write positions would not stay in the L1 cache.
const MAX_DIGIT_BITS: u32 = 10;

/// A pass computes digits, then offsets, then stores, for this many elements at a time. The digits
/// then vectorise, and no load waits behind a store whose address depends on a counter.
const BATCH: usize = 64;

/// The `width` bits of `key - least` from bit `shift` up.
#[derive(Clone, Copy)]
struct Digit<U> {
    least: U,
    shift: usize,
    width: u32,
}

trait Word: PrimInt + WrappingNeg + AsPrimitive<u16> + Send + Sync {}
impl<U: PrimInt + WrappingNeg + AsPrimitive<u16> + Send + Sync> Word for U {}

/// Maps an element's bits to an unsigned key in sort order: `usm_kernels::ops::sort_key` on the
/// host.
#[derive(Clone, Copy)]
struct KeyEncoding<U> {
    /// The bits of infinity, for a float.
    infinity: Option<U>,
    flip: U,
    nan: U,
    /// Whether elements are their own keys and have no payload, and the CPU has AVX-512.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    may_quicksort: bool,
}

impl<U: Word> KeyEncoding<U> {
    #[inline(always)]
    fn key(self, bits: U) -> U {
        let Some(infinity) = self.infinity else { return bits ^ self.flip };
        let sign = !(U::max_value() >> 1);
        let size = bits & !sign;
        let key = std::hint::select_unpredictable(bits == size, size, size.wrapping_neg()) ^ sign;
        std::hint::select_unpredictable(size > infinity, self.nan, key ^ self.flip)
    }

    /// The element with this key, unless that is NaN or a negative zero.
    #[inline(always)]
    fn element(self, key: U) -> U {
        if self.infinity.is_none() {
            return key ^ self.flip;
        }
        let sign = !(U::max_value() >> 1);
        let signed = key ^ self.flip ^ sign;
        std::hint::select_unpredictable(signed < sign, signed, signed.wrapping_neg() | sign)
    }
}

/// Gives `f` the parts of a row, on several threads if it is long. Says whether it was true of all.
fn in_parts<U: Word>(values: &mut [U], f: impl Fn(&mut [U]) -> bool + Sync + Send) -> bool {
    let is_true = AtomicBool::new(true);
    for_chunks(values, CACHED, &|_, part| _ = is_true.fetch_and(f(part), Ordering::Relaxed));
    is_true.into_inner()
}

/// Calls `f` with the number of each chunk of `len` elements, and the chunk, in parallel.
fn for_chunks<T: Send>(values: &mut [T], len: usize, f: &(dyn Fn(usize, &mut [T]) + Sync)) {
    if values.len() <= len {
        return f(0, values);
    }
    let chunks: Vec<_> = values.chunks_mut(len).map(Mutex::new).collect();
    threads::for_each(chunks.len(), 1, &|i| f(i, &mut chunks[i].lock()));
}

/// Pointers to values and to their payloads, which are indices for an argsort and otherwise `()`.
#[derive(Clone, Copy)]
struct Span<U, P>(*mut U, *mut P);

// SAFETY: threads are given parts that do not overlap.
unsafe impl<U, P> Sync for Span<U, P> {}

impl<U: Copy, P: Copy> Span<U, P> {
    fn after(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count), self.1.wrapping_add(count))
    }

    /// # Safety
    /// The span has that many elements, which nothing writes while the slice lives.
    unsafe fn values<'a>(self, len: usize) -> &'a [U] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.0, len) }
    }

    /// # Safety
    /// The span has an element there.
    #[inline(always)]
    unsafe fn get(self, at: usize) -> (U, P) {
        // SAFETY: the caller's promise.
        unsafe { (self.0.add(at).read(), self.1.add(at).read()) }
    }

    /// # Safety
    /// The span has space there, which nothing else uses.
    #[inline(always)]
    unsafe fn set(self, at: usize, (value, payload): (U, P)) {
        // SAFETY: the caller's promise.
        unsafe { (self.0.add(at).write(value), self.1.add(at).write(payload)) };
    }
}

/// # Safety
/// The addresses are valid as `job` describes, and nothing else uses them.
pub unsafe fn run(job: &Sorting) {
    let rows = match job.dtype.size() {
        1 => [rows::<u8, ()>, rows::<u8, i64>],
        2 => [rows::<u16, ()>, rows::<u16, i64>],
        4 => [rows::<u32, ()>, rows::<u32, i64>],
        _ => [rows::<u64, ()>, rows::<u64, i64>],
    };
    // SAFETY: the caller's promise.
    unsafe { rows[usize::from(job.indices.is_some())](job) }
}

unsafe fn rows<U: Word, P: Copy>(job: &Sorting)
where
    u64: AsPrimitive<U>,
{
    let infinity: Option<u64> = match job.dtype {
        DType::F16 => Some(half::f16::INFINITY.to_bits().into()),
        DType::Bf16 => Some(half::bf16::INFINITY.to_bits().into()),
        dtype => dtype.is_float().then(|| dtype.storage().encode_float(f64::INFINITY)),
    };
    let sign = u64::from(job.dtype.storage().is_signed()) << (job.dtype.storage().bits() - 1);
    let encoding = KeyEncoding {
        infinity: infinity.map(u64::as_),
        flip: (job.flip ^ sign).as_(),
        nan: job.nan.as_(),
        may_quicksort: false,
    };
    let indices = |i: usize| job.indices.map_or(std::ptr::dangling_mut(), |it| it[i].as_unified());
    let spans = &[0, 1].map(|i| Span::<U, P>(job.values[i].as_unified(), indices(i)));
    // SAFETY: `run`'s caller promises the memory, and each row has its own part of it.
    let row = |row: usize| unsafe {
        encoding.sort_row(spans.map(|span| span.after(row * job.len)), job.len)
    };
    threads::for_each(job.rows, (CACHED / job.len).max(1), &row);
}

// In all of these, the first span holds `len` elements, the second has space for as many, and
// nothing else uses either.
impl<U: Word> KeyEncoding<U> {
    /// Elements are replaced by their keys during the sort, if that is reversible or only the indices
    /// are wanted. It saves computing each key in every pass.
    unsafe fn sort_row<P: Copy>(self, spans: [Span<U, P>; 2], len: usize) {
        // SAFETY: by the conditions on this `impl`, and each slice ends before the span is used
        // again.
        let values = || unsafe { std::slice::from_raw_parts_mut(spans[0].0, len) };
        let needs_values = size_of::<P>() == 0;
        let is_reversible = |part: &mut [U]| {
            part.iter().fold(true, |all, &x| all & (self.element(self.key(x)) == x))
        };
        let may_quicksort = needs_values && size_of::<U>() >= 4 && Isa::best().has_jit();
        let is_float = self.infinity.is_some();
        if !is_float && !may_quicksort
            || is_float && needs_values && !in_parts(values(), is_reversible)
        {
            // SAFETY: by the conditions on this `impl`.
            return unsafe { self.sort(spans, len, false) };
        }
        in_parts(values(), |part| {
            part.iter_mut().for_each(|x| *x = self.key(*x));
            true
        });
        // SAFETY: by the conditions on this `impl`.
        unsafe {
            Self { infinity: None, flip: U::zero(), may_quicksort, ..self }.sort(spans, len, false)
        };
        if needs_values {
            in_parts(values(), |part| {
                part.iter_mut().for_each(|x| *x = self.element(*x));
                true
            });
        }
    }

    /// Leaves the result in the second span if `into_second`, else in the first.
    unsafe fn sort<P: Copy>(self, spans: [Span<U, P>; 2], len: usize, into_second: bool) {
        // SAFETY: by the conditions on this `impl`.
        unsafe {
            if len <= MAX_INSERTION {
                return self.insertion_sort(spans[0], spans[usize::from(into_second)], len);
            }
            #[cfg(target_arch = "x86_64")]
            if self.quicksort(spans, len, into_second) {
                return;
            }
            self.radix_sort(spans, len, into_second)
        }
    }

    /// As [`Self::sort`], if it can. Returns whether it did.
    #[cfg(target_arch = "x86_64")]
    unsafe fn quicksort<P: Copy>(
        self,
        spans: [Span<U, P>; 2],
        len: usize,
        into_second: bool,
    ) -> bool {
        use super::quicksort::{Key, sort};
        unsafe fn keys<K: Key + Word>(buffers: [*mut K; 2], len: usize, into_second: bool) {
            let plain = KeyEncoding {
                infinity: None,
                flip: K::zero(),
                nan: K::zero(),
                may_quicksort: false,
            };
            let span = |keys| Span(keys, std::ptr::dangling_mut::<()>());
            // SAFETY: by the conditions on this `impl`, which are those of `sort` and its fallback.
            unsafe {
                sort(buffers, len, into_second, &|part, len, into| {
                    plain.sort(part.map(span), len, into)
                })
            }
        }
        // One radix pass over memory takes the place of ten partitions, and keeps all threads busy.
        let can = self.may_quicksort && len <= 16 * CACHED;
        // SAFETY: by the conditions on this `impl`, and the keys have this size.
        unsafe {
            match size_of::<U>() {
                4 if can => keys::<u32>(spans.map(|span| span.0.cast()), len, into_second),
                8 if can => keys::<u64>(spans.map(|span| span.0.cast()), len, into_second),
                _ => return false,
            }
        }
        true
    }

    unsafe fn radix_sort<P: Copy>(
        self,
        mut spans: [Span<U, P>; 2],
        len: usize,
        mut into_second: bool,
    ) {
        // SAFETY: by the conditions on this `impl`. Each pass leaves all the elements in the other
        // span.
        unsafe {
            let (least, greatest) = self.range(spans[0].values(len));
            let bits = U::max_value().count_ones() - (greatest - least).leading_zeros();
            let width = MAX_DIGIT_BITS.min(len.ilog2() - 1);
            let passes = bits.div_ceil(width);
            if passes > if len > CACHED { 1 } else { 3 } {
                let shift = (bits - width) as usize;
                let ends = &self.counting_sort(spans, len, Digit { least, shift, width });
                let spans = &[spans[1], spans[0]];
                let finish = |bucket: usize| {
                    let start = bucket.checked_sub(1).map_or(0, |before| ends[before]);
                    self.sort(
                        spans.map(|span| span.after(start)),
                        ends[bucket] - start,
                        !into_second,
                    );
                };
                let chunk = if len > CACHED { 1 } else { ends.len() };
                return threads::for_each(ends.len(), chunk, &finish);
            }
            let width = bits.div_ceil(passes.max(1));
            for shift in (0..passes).map(|pass| (pass * width) as usize) {
                self.counting_sort(spans, len, Digit { least, shift, width });
                (spans, into_second) = ([spans[1], spans[0]], !into_second);
            }
            if into_second {
                spans[1].0.copy_from_nonoverlapping(spans[0].0, len);
                spans[1].1.copy_from_nonoverlapping(spans[0].1, len);
            }
        }
    }

    /// The spans may be the same.
    unsafe fn insertion_sort<P: Copy>(self, from: Span<U, P>, to: Span<U, P>, len: usize) {
        for next in 0..len {
            // SAFETY: by the conditions on this `impl`. `to` is read only before `next`, where it
            // has been written.
            unsafe {
                let (new, mut at) = (from.get(next), next);
                while at > 0 && self.key(to.get(at - 1).0) > self.key(new.0) {
                    to.set(at, to.get(at - 1));
                    at -= 1;
                }
                to.set(at, new);
            }
        }
    }

    /// The least and the greatest key.
    fn range(self, values: &[U]) -> (U, U) {
        let join = |a: (U, U), b: (U, U)| (a.0.min(b.0), a.1.max(b.1));
        let none = (U::max_value(), U::zero());
        let part = |part: &[U]| {
            part.iter().map(|&x| self.key(x)).fold(none, |all, key| join(all, (key, key)))
        };
        let all = Mutex::new(none);
        threads::for_each(values.len().div_ceil(CACHED), 1, &|i| {
            let own = part(&values[i * CACHED..values.len().min((i + 1) * CACHED)]);
            let all = &mut *all.lock();
            *all = join(*all, own);
        });
        all.into_inner()
    }

    /// Calls `f` with the position of each batch of values, and their buckets.
    #[inline(always)]
    fn in_batches(self, values: &[U], digit: Digit<U>, mut f: impl FnMut(usize, &[u16])) {
        let mut buckets = [0; BATCH];
        for (number, batch) in values.chunks(BATCH).enumerate() {
            for (bucket, &x) in buckets.iter_mut().zip(batch) {
                let high: u16 = ((self.key(x) - digit.least) >> digit.shift).as_();
                *bucket = high & ((1 << digit.width) - 1);
            }
            f(number * BATCH, &buckets[..batch.len()]);
        }
    }

    /// One radix pass: histogram, exclusive prefix sum, and a stable scatter to the second span.
    /// Returns where each bucket ends. A long row is split into parts, each with its own histogram.
    unsafe fn counting_sort<P: Copy>(
        self,
        spans: [Span<U, P>; 2],
        len: usize,
        digit: Digit<U>,
    ) -> Vec<usize> {
        let parts = if len > CACHED { (len / CACHED).min(4 * threads::count()) } else { 1 };
        let (size, spans) = (len.div_ceil(parts), &spans);
        let range = |part: usize| (part * size).min(len)..((part + 1) * size).min(len);
        let buckets = 1 << digit.width;
        let mut offsets = vec![0; parts * buckets];
        // SAFETY: by the conditions on this `impl`.
        let values = |part: usize| &unsafe { spans[0].values(len) }[range(part)];
        for_chunks(&mut offsets, buckets, &|part, counts| {
            self.in_batches(values(part), digit, |_, buckets| {
                buckets.iter().for_each(|&bucket| counts[usize::from(bucket)] += 1);
            });
        });
        let mut total = 0;
        for at in
            (0..buckets).flat_map(|bucket| (0..parts).map(move |part| part * buckets + bucket))
        {
            total += std::mem::replace(&mut offsets[at], total);
        }
        for_chunks(&mut offsets, buckets, &|part, offsets| {
            let ([from, to], first) = (*spans, range(part).start);
            self.in_batches(values(part), digit, |done, buckets| {
                let mut targets = [0; BATCH];
                for (target, &bucket) in targets.iter_mut().zip(buckets) {
                    *target = offsets[usize::from(bucket)];
                    offsets[usize::from(bucket)] += 1;
                }
                for (i, &target) in targets[..buckets.len()].iter().enumerate() {
                    // SAFETY: by the conditions on this `impl`, and the counts give each element
                    // its own position.
                    unsafe { to.set(target, from.get(first + done + i)) };
                }
            });
        });
        offsets.drain(..(parts - 1) * buckets);
        offsets
    }
}
