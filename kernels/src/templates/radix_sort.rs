//! One pass of a stable least-significant-digit (LSD) radix sort of contiguous rows, for a GPU with
//! sub-groups of 32. A digit is one byte of the key.
//!
//! Each row is split into chunks, one for each work-group, which loops over its chunk a **tile** at
//! a time. A pass is a reduce-then-scan in three launches:
//!
//! 1. The histogram kernel counts the digits of each chunk.
//! 2. The caller takes the exclusive sum of each row's counts, ordered by digit and then by chunk.
//!    That is where each chunk's first element with each digit goes.
//! 3. The scatter kernel ranks a tile's elements by warp-level multi-split (Ashkiani, Davidson,
//!    Meyer and Owens), and sorts the tile in local memory so that its stores coalesce.
//!
//! The arguments of both kernels are:
//!
//! 1. the source and the target;
//! 2. the source and the target of the `i64` indices, if there are any;
//! 3. the `i32` counts;
//! 4. the `flip` and `nan` of [`sort_key`];
//! 5. as `i32`: the length of a row, that of a chunk, the chunks in a row, and the bits below the
//!    digit.
//!
//! All rows together must have under 2^31 elements.

use crate::ir::{Atomic, Buffer, Builder, Builtin, Kernel, Ty, Val};
use crate::ops::{Elem, sort_key};
use crate::{DType, Profile};

const DIGIT_BITS: u32 = 8;
const SUBGROUP: usize = 32;
const SUBGROUPS: usize = RadixSort::DIGITS / SUBGROUP;

/// Everything that the code of a radix sort kernel depends on, apart from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RadixSort {
    /// The type of the elements, which is not complex.
    pub dtype: DType,
    /// Whether an index moves with each element.
    pub has_indices: bool,
    /// Whether it is the scatter kernel, rather than the histogram kernel.
    pub scatters: bool,
}

/// A radix sort kernel under construction. Each pair of buffers is a source and a target.
struct RadixKernel<'b> {
    b: &'b Builder,
    spec: RadixSort,
    values: [Buffer<'b>; 2],
    indices: Option<[Buffer<'b>; 2]>,
    counts: Buffer<'b>,
    /// The `flip` and `nan` of [`sort_key`].
    order: [Val<'b>; 2],
    shift: Val<'b>,
    /// The local id, which is also the digit whose counts this work-item keeps.
    local_id: Val<'b>,
    /// Where the row starts.
    base: Val<'b>,
    /// Where the chunk starts and ends.
    chunk: [Val<'b>; 2],
    /// The index in `counts` of this chunk and this work-item's digit.
    count_at: Val<'b>,
}

impl RadixSort {
    /// The number of different digits, which is also the size of a work-group.
    pub const DIGITS: usize = 1 << DIGIT_BITS;

    /// The number of elements that a work-group takes at once. A chunk is a multiple of it.
    pub fn tile(self) -> usize {
        Self::DIGITS * if self.dtype.size() == 8 { 12 } else { 16 }
    }

    /// Whether a device can run it.
    pub fn suits(self, profile: &Profile) -> bool {
        let bytes = self.tile() * (self.dtype.size() + 3) + (SUBGROUPS + 2) * Self::DIGITS * 4;
        profile.subgroup == Some(SUBGROUP)
            && profile.max_group >= Self::DIGITS
            && profile.local_bytes >= bytes
    }

    /// Builds the kernel.
    pub fn build(self, profile: &Profile) -> Kernel {
        let name = if self.scatters { "radix_scatter" } else { "radix_histogram" };
        let b = Builder::new(name, Some(Self::DIGITS), profile.half_conversions);
        let pair = |ty| [false, true].map(|is_written| b.buffer_param(ty, is_written));
        let (values, indices) =
            (pair(self.dtype.storage()), self.has_indices.then(|| pair(Ty::I64)));
        let counts = b.buffer_param(Ty::I32, !self.scatters);
        let order = [(); 2].map(|()| b.scalar_param(self.dtype.storage().unsigned()));
        let [len, chunk_len, chunks, shift] = [(); 4].map(|()| b.scalar_param(Ty::I32));
        let [group, local_id] =
            [Builtin::GroupId, Builtin::LocalId].map(|id| b.builtin(id, Ty::I32));
        let (row, index) = (group / chunks, group % chunks);
        let base = row * len;
        let chunk =
            [index * chunk_len, (index * chunk_len + chunk_len).min(len)].map(|at| base + at);
        let count_at = (row * Self::DIGITS + local_id) * chunks + index;
        let kernel = RadixKernel {
            b: &b,
            spec: self,
            values,
            indices,
            counts,
            order,
            shift,
            local_id,
            base,
            chunk,
            count_at,
        };
        if self.scatters {
            kernel.scatter()
        } else {
            kernel.histogram()
        }
        b.finish()
    }
}

impl<'b> RadixKernel<'b> {
    fn digit(&self, value: Val<'b>) -> Val<'b> {
        let key =
            sort_key(Elem::from_stored(self.spec.dtype, &[value]), self.order[0], self.order[1]);
        (key >> self.shift.convert(key.ty())).convert(Ty::I32) & (RadixSort::DIGITS - 1)
    }

    /// Loops over the chunk, and gives `body` the start and the length of each tile.
    fn for_each_tile(&self, body: impl FnOnce(Val<'b>, Val<'b>)) {
        let ([start, end], tile) = (self.chunk, self.spec.tile());
        self.b.advance(self.b.var(start), end, start.like(tile), |first| {
            body(first, (end - first).min(tile))
        });
    }

    /// Loads the elements at some indices of a tile, which are clamped to its length.
    fn load(&self, first: Val<'b>, len: Val<'b>, offsets: &[Val<'b>]) -> Vec<Val<'b>> {
        offsets.iter().map(|at| self.values[0].load(first + at.min(len - 1))).collect()
    }

    /// The work-item's indices in a tile under a striped arrangement, in which accesses coalesce.
    fn striped(&self) -> Vec<Val<'b>> {
        (0..self.spec.tile()).step_by(RadixSort::DIGITS).map(|at| self.local_id + at).collect()
    }

    /// The histogram kernel, with atomic counters in local memory.
    fn histogram(&self) {
        let (b, counters, offsets) =
            (self.b, self.b.local(Ty::I32, RadixSort::DIGITS), self.striped());
        counters.store(self.local_id, self.local_id.like(0));
        b.barrier();
        self.for_each_tile(|first, len| {
            for (value, at) in self.load(first, len, &offsets).into_iter().zip(&offsets) {
                b.when(at.lt(len), || {
                    _ = counters.atomic(Atomic::Add, self.digit(value), len.like(1))
                });
            }
        });
        b.barrier();
        self.counts.store(self.count_at, counters.load(self.local_id));
    }

    /// Warp-level multi-split: the number of earlier elements with this digit in the sub-group's
    /// part of the tile. One ballot for each bit finds the lanes that have the same digit. The last
    /// of them updates the running count, which is `counters[at]`.
    fn rank(&self, digit: Val<'b>, counters: Buffer<'b>, at: Val<'b>) -> Val<'b> {
        let lane = (self.local_id & (SUBGROUP - 1)).convert(Ty::U32);
        let matching = |bit: u32| {
            let is_set = (digit & (1u32 << bit)).ne(0);
            is_set.ballot() ^ is_set.select(lane.like(0), -1)
        };
        // A ballot synchronises the sub-group. One on each side of this read orders it against the
        // counter's writes.
        let (some, earlier) = (matching(0), counters.load(at));
        let peers = (1..DIGIT_BITS).fold(some, |peers, bit| peers & matching(bit));
        let rank = earlier + (peers & ((lane.like(1) << lane) - 1)).count_ones().convert(Ty::I32);
        self.b.when((peers >> lane).eq(1), || counters.store(at, rank + 1));
        rank
    }

    /// The exclusive sum of a value over the work-group, all of which must make the call.
    fn exclusive_sum(&self, value: Val<'b>, scratch: Buffer<'b>) -> Val<'b> {
        let (mut before, mut all) = (value.like(0), value);
        for distance in (0..SUBGROUP.ilog2()).map(|bit| 1usize << bit) {
            let theirs = all.shuffle_xor(distance);
            (before, all) =
                (before + (self.local_id & distance).ne(0).select(theirs, 0), all + theirs);
        }
        scratch.store(self.local_id, all);
        self.b.barrier();
        let earlier = (1..SUBGROUPS).map(|next| {
            self.local_id
                .ge(next * SUBGROUP)
                .select(scratch.load(value.like(next * SUBGROUP - 1)), 0)
        });
        earlier.fold(before, |sum, more| sum + more)
    }

    /// The scatter kernel.
    fn scatter(&self) {
        let (b, local_id, tile) = (self.b, self.local_id, self.spec.tile());
        let counters = b.local(Ty::I32, SUBGROUPS * RadixSort::DIGITS);
        let [scratch, digit_bases] = [(); 2].map(|()| b.local(Ty::I32, RadixSort::DIGITS));
        let [staged, digits] = [self.spec.dtype.storage(), Ty::U8].map(|ty| b.local(ty, tile));
        let origins = self.indices.map(|_| b.local(Ty::U16, tile));
        // Each sub-group takes a contiguous part of the tile, and has its own counter for each
        // digit.
        let (subgroup, part_len) = (local_id >> SUBGROUP.ilog2(), tile / SUBGROUPS);
        let offsets: Vec<_> = (0..part_len)
            .step_by(SUBGROUP)
            .map(|at| subgroup * part_len + (local_id & (SUBGROUP - 1)) + at)
            .collect();
        let own: Vec<_> =
            (0..SUBGROUPS).map(|subgroup| local_id + subgroup * RadixSort::DIGITS).collect();
        // Where the next element with this work-item's digit goes in the target.
        let next = b.var(self.base + self.counts.load(self.count_at));
        self.for_each_tile(|first, len| {
            let values = self.load(first, len, &offsets);
            own.iter().for_each(|&at| counters.store(at, local_id.like(0)));
            b.barrier();
            // Rank each element within its sub-group. Padding takes the last digit.
            let rank = |(&value, at): (&Val<'b>, &Val<'b>)| {
                let digit = at.lt(len).select(self.digit(value), RadixSort::DIGITS - 1);
                let at = subgroup * RadixSort::DIGITS + digit;
                // The rank and the counter's index share a register, which raises occupancy.
                self.rank(digit, counters, at) | at << 16
            };
            let ranks: Vec<_> = values.iter().zip(&offsets).map(rank).collect();
            b.barrier();

            // Scan the counters, by digit and then by sub-group, into offsets in the tile.
            let counts: Vec<_> = own.iter().map(|&at| counters.load(at)).collect();
            let total = counts.iter().fold(local_id.like(0), |sum, &count| sum + count);
            let mut start = self.exclusive_sum(total, scratch);
            digit_bases.store(local_id, next.get() - start);
            next.set(next.get() + total);
            for (&at, count) in own.iter().zip(counts) {
                counters.store(at, start);
                start = start + count;
            }
            b.barrier();

            // Sort the tile in local memory, and then store it.
            for ((&value, &from), rank) in values.iter().zip(&offsets).zip(ranks) {
                let to = counters.load(rank >> 16) + (rank & 0xffff);
                staged.store(to, value);
                digits.store(to, (rank >> 16).convert(Ty::U8));
                origins.iter().for_each(|origins| origins.store(to, from.convert(Ty::U16)));
            }
            b.barrier();
            for at in self.striped() {
                let value = staged.load(at);
                let to = digit_bases.load(digits.load(at).convert(Ty::I32)) + at;
                b.when(at.lt(len), || {
                    self.values[1].store(to, value);
                    if let Some(([source, target], origins)) = self.indices.zip(origins) {
                        target.store(to, source.load(first + origins.load(at).convert(Ty::I32)));
                    }
                });
            }
        });
    }
}
