//! Interleaved loads and stores: transposition between an array of structures in memory and a
//! register for each field.
//!
//! The memory is seen as a matrix, with a row for each lane and a column for each register. Both
//! loops need at least a chunk of lanes, all active, and rows that do not overlap. They touch only
//! the elements of those columns.

use super::Isa;
use super::cache::{Ahead, LINE, prefetch};
use super::lanes::{CHUNK, Lane, Source};
use std::array;

/// The most registers in one interleaved access.
pub const MAX_COLUMNS: usize = 16;

/// The matrix in memory.
#[derive(Clone, Copy)]
pub struct Panel {
    /// The first column of the first row.
    pub first: *mut u8,
    /// The elements from one row to the next.
    pub stride: isize,
    pub lanes: usize,
    /// Where to prefetch as many bytes as the matrix has.
    pub ahead: Ahead,
}

pub type LoadInterleavedFn = unsafe fn(to: &[*mut u8], from: &Panel);
pub type StoreInterleavedFn = unsafe fn(to: &Panel, from: &[Source]);

impl Panel {
    #[inline(always)]
    fn element<T>(&self, row: usize, column: usize) -> *mut T {
        let row = self.first.cast::<T>().wrapping_offset(self.stride.wrapping_mul(row as isize));
        row.wrapping_add(column)
    }

    /// Prefetches the next so many bytes.
    #[inline(always)]
    fn fetch(&mut self, bytes: usize) {
        if !self.ahead.0.is_null() {
            (0..bytes).step_by(LINE).for_each(|at| prefetch(self.ahead.0.wrapping_add(at)));
            self.ahead.0 = self.ahead.0.wrapping_add(bytes);
        }
    }

    /// Calls `f` on each row, and prefetches as it goes.
    #[inline(always)]
    fn for_rows(mut self, bytes: usize, f: impl Fn(usize)) {
        for top in (0..self.lanes).step_by(4 * CHUNK) {
            let rows = top..self.lanes.min(top + 4 * CHUNK);
            self.fetch(rows.len() * bytes);
            rows.for_each(&f);
        }
    }
}

/// Loads packed rows of `N` elements. The compiler vectorises this with shuffles.
#[inline(always)]
unsafe fn deinterleave<T: Lane, const N: usize>(to: &[*mut u8], from: Panel) {
    let (to, first): ([*mut T; N], _) = (array::from_fn(|i| to[i].cast()), from.first.cast::<T>());
    from.for_rows(N * size_of::<T>(), |row| {
        // SAFETY: the caller has such rows, and registers with a lane for each.
        (0..N).for_each(|i| unsafe { to[i].add(row).write(first.add(row * N + i).read()) });
    });
}

/// Stores packed rows of `N` elements. No operand may be a splat.
#[inline(always)]
unsafe fn interleave<T: Lane, const N: usize>(to: Panel, from: &[Source]) {
    let (from, first): ([*const T; N], _) =
        (array::from_fn(|i| from[i].data.cast()), to.first.cast::<T>());
    to.for_rows(N * size_of::<T>(), |row| {
        // SAFETY: as for `deinterleave`.
        (0..N).for_each(|i| unsafe { first.add(row * N + i).write(from[i].add(row).read()) });
    });
}

versions! {
    pub(super) unsafe fn load_interleaved<T: Lane>(to: &[*mut u8], from: &Panel) {
        let mut from = *from;
        // SAFETY: each case stays within the lanes and the columns.
        unsafe {
            match (to.len(), from.stride) {
                #[cfg(target_arch = "x86_64")]
                (count, _) if AVX2 && count >= tiles::side::<T>() => tiles::load::<T>(to, from),
                (2, 2) => deinterleave::<T, 2>(to, from),
                (3, 3) => deinterleave::<T, 3>(to, from),
                (4, 4) => deinterleave::<T, 4>(to, from),
                _ => {
                    for (column, to) in to.iter().map(|to| to.cast::<T>()).enumerate() {
                        from.fetch(from.lanes * size_of::<T>());
                        (0..from.lanes).for_each(|row| to.add(row).write(from.element::<T>(row, column).read()));
                    }
                }
            }
        }
    }

    pub(super) unsafe fn store_interleaved<T: Lane>(to: &Panel, from: &[Source]) {
        let (mut to, all_vary) = (*to, from.iter().all(|from| from.lane_mask != 0));
        // SAFETY: each case stays within the lanes and the columns.
        unsafe {
            match (from.len(), to.stride) {
                #[cfg(target_arch = "x86_64")]
                (count, _) if AVX2 && all_vary && count >= tiles::side::<T>() => tiles::store::<T>(to, from),
                (2, 2) if all_vary => interleave::<T, 2>(to, from),
                (3, 3) if all_vary => interleave::<T, 3>(to, from),
                (4, 4) if all_vary => interleave::<T, 4>(to, from),
                _ => {
                    for (column, &from) in from.iter().enumerate() {
                        to.fetch(to.lanes * size_of::<T>());
                        (0..to.lanes).for_each(|row| to.element::<T>(row, column).write(from.lane(row)));
                    }
                }
            }
        }
    }
}

/// Transposes square tiles with rows of 16 bytes, two at a time: one in each 128-bit half of the
/// vectors. Everything here needs AVX2.
#[cfg(target_arch = "x86_64")]
mod tiles {
    use super::{MAX_COLUMNS, Panel, Source};
    use std::arch::x86_64::*;

    pub const fn side<T>() -> usize {
        16 / size_of::<T>()
    }

    /// Transposes by `log2(side)` perfect shuffles, each interleaving the first half of the vectors
    /// with the second.
    #[inline(always)]
    unsafe fn transpose<T>(vector: impl Fn(usize) -> __m256i) -> [__m256i; MAX_COLUMNS] {
        // SAFETY: the caller has AVX2.
        unsafe {
            let (mut all, half) = ([_mm256_setzero_si256(); MAX_COLUMNS], side::<T>() / 2);
            for (i, each) in all[..side::<T>()].iter_mut().enumerate() {
                *each = vector(i);
            }
            for _ in 0..side::<T>().ilog2() {
                let old = all;
                for i in 0..half {
                    let (a, b) = (old[i], old[i + half]);
                    (all[2 * i], all[2 * i + 1]) = match size_of::<T>() {
                        1 => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
                        2 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
                        4 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
                        _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
                    };
                }
            }
            all
        }
    }

    /// The start of each tile of `len` that covers `0..count`. The last may overlap the previous
    /// one.
    #[inline(always)]
    fn starts(count: usize, len: usize) -> impl Iterator<Item = usize> {
        (0..count.div_ceil(len)).map(move |i| (i * len).min(count - len))
    }

    /// There must be at least `side` columns.
    #[inline(always)]
    pub unsafe fn load<T>(to: &[*mut u8], mut from: Panel) {
        let side = side::<T>();
        for column in starts(to.len(), side) {
            let mut registers = [std::ptr::null_mut(); MAX_COLUMNS];
            registers[..side].copy_from_slice(&to[column..][..side]);
            for top in starts(from.lanes, 2 * side) {
                from.fetch(32 * side);
                let corner = from.element::<T>(top, column);
                let row = |row: usize| corner.wrapping_offset(from.stride * row as isize).cast();
                // SAFETY: both tiles are within the lanes and the columns.
                unsafe {
                    let all = transpose::<T>(
                        #[inline(always)]
                        |i| _mm256_loadu2_m128i(row(side + i), row(i)),
                    );
                    for (to, lanes) in registers[..side].iter().zip(all) {
                        _mm256_storeu_si256(to.cast::<T>().add(top).cast(), lanes);
                    }
                }
            }
        }
    }

    /// There must be at least `side` columns, and no operand may be a splat.
    #[inline(always)]
    pub unsafe fn store<T>(mut to: Panel, from: &[Source]) {
        let side = side::<T>();
        for column in starts(from.len(), side) {
            let mut registers = [from[0]; MAX_COLUMNS];
            registers[..side].copy_from_slice(&from[column..][..side]);
            for top in starts(to.lanes, 2 * side) {
                to.fetch(32 * side);
                let corner = to.element::<T>(top, column);
                let row = |row: usize| corner.wrapping_offset(to.stride * row as isize).cast();
                // SAFETY: both tiles are within the lanes and the columns.
                unsafe {
                    let all = transpose::<T>(
                        #[inline(always)]
                        |i| _mm256_loadu_si256(registers[i].data.cast::<T>().add(top).cast()),
                    );
                    for (i, &rows) in all[..side].iter().enumerate() {
                        _mm256_storeu2_m128i(row(side + i), row(i), rows);
                    }
                }
            }
        }
    }
}
