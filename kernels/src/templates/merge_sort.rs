//! A stable bottom-up merge sort of contiguous rows. Each pass reads one buffer and writes another.
//!
//! A **pass** here is one level of merging, and the **width** is the length of a sorted **run**. A
//! pass merges pairs of runs. It is parallel by merge path (Odeh, Green, Mwassi, Shmueli and Birk):
//! the output is divided into equal **parts**, and a binary search along a diagonal of the merge
//! matrix finds where each part starts in both runs.
//!
//! On a CPU, one work-item merges each part. On a GPU a part is a **tile**, which a work-group
//! merges in local memory, dividing it among its work-items by merge path again. A GPU's first pass
//! sorts each tile. Only keys and their indices in the tile go through local memory, and the
//! elements are then gathered from the source.
//!
//! The arguments of every kernel are:
//!
//! 1. the source and the target;
//! 2. the source and the target of the `i64` indices, if there are any;
//! 3. the partition points, for the two kernels that use them;
//! 4. the `flip` and `nan` of [`sort_key`];
//! 5. as `i64`: the number of rows, their length, the width, and the number of parts in a row.

use crate::ir::{Buffer, Builder, Builtin, Kernel, Ty, Val};
use crate::ops::{Elem, sort_key};
use crate::{DType, Profile};

/// The elements of a tile that one work-item merges serially, in registers.
const KEYS_PER_THREAD: usize = 8;

/// One kernel of the sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MergeSortStep {
    /// Each work-item merges one part of a row by itself.
    Merge,
    /// Each work-group sorts a tile in local memory. The width is the tile's size, unless rows are
    /// shorter. Then several share a tile, each padded to the width, a power of two from 8 up.
    SortTile,
    /// Each work-item finds one tile's partition point: where it starts in the first of its two
    /// runs.
    Partition,
    /// Each work-group merges one tile in local memory, from its partition point.
    MergeTile,
}

/// Everything that the code of a merge sort kernel depends on, apart from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MergeSort {
    /// The type of the elements, which is not complex.
    pub dtype: DType,
    /// Whether an index moves with each element.
    pub has_indices: bool,
    /// Which kernel it is.
    pub step: MergeSortStep,
    /// The size of a work-group.
    pub group_size: usize,
}

/// A merge sort kernel under construction, with its parameters. Each pair is a source and a target.
struct MergeKernel<'b> {
    b: &'b Builder,
    spec: MergeSort,
    values: [Buffer<'b>; 2],
    indices: Option<[Buffer<'b>; 2]>,
    partitions: Option<Buffer<'b>>,
    flip: Val<'b>,
    nan: Val<'b>,
    rows: Val<'b>,
    len: Val<'b>,
    width: Val<'b>,
    parts: Val<'b>,
}

impl MergeSort {
    /// The number of elements in a tile.
    pub fn tile(self) -> usize {
        self.group_size * KEYS_PER_THREAD
    }

    /// The bytes of local memory that a tile takes.
    pub fn local_bytes(self) -> usize {
        padded(self.tile()) * (self.dtype.size() + 2)
    }

    /// Builds the kernel.
    pub fn build(self, profile: &Profile) -> Kernel {
        let b = Builder::new("sort", Some(self.group_size), profile.half_conversions);
        let pair = |ty| [false, true].map(|is_written| b.buffer_param(ty, is_written));
        let (values, indices) =
            (pair(self.dtype.storage()), self.has_indices.then(|| pair(Ty::I64)));
        let partitions = matches!(self.step, MergeSortStep::Partition | MergeSortStep::MergeTile)
            .then(|| b.buffer_param(Ty::I64, self.step == MergeSortStep::Partition));
        let [flip, nan] = [(); 2].map(|()| b.scalar_param(self.dtype.storage().unsigned()));
        let [rows, len, width, parts] = [(); 4].map(|()| b.scalar_param(Ty::I64));
        let kernel = MergeKernel {
            b: &b,
            spec: self,
            values,
            indices,
            partitions,
            flip,
            nan,
            rows,
            len,
            width,
            parts,
        };
        match self.step {
            MergeSortStep::Merge => {
                kernel.for_each_part(|base, part| kernel.merge_part(base, part))
            }
            MergeSortStep::Partition => {
                kernel.for_each_part(|base, part| kernel.partition(base, part))
            }
            MergeSortStep::SortTile => kernel.sort_tile(),
            MergeSortStep::MergeTile => kernel.merge_tile(),
        }
        b.finish()
    }
}

/// The length of a local array with a gap after every 32 elements. The gaps avoid bank conflicts
/// when each work-item accesses consecutive elements of its own.
fn padded(len: usize) -> usize {
    len + len / 32
}

/// An element's index in a [`padded`] array.
fn padded_index(at: Val<'_>) -> Val<'_> {
    at + (at >> 5)
}

/// Two adjacent sorted runs: `first..middle` and `middle..end`.
#[derive(Clone, Copy)]
struct Runs<'b> {
    first: Val<'b>,
    middle: Val<'b>,
    end: Val<'b>,
}

impl<'b> Runs<'b> {
    /// The pair that contains index `at`, in a row of `len` with runs of `width`, a power of two.
    fn around(at: Val<'b>, width: Val<'b>, len: Val<'b>) -> Self {
        let first = at & -(width + width);
        Self { first, middle: (first + width).min(len), end: (first + width + width).min(len) }
    }

    /// The merge-path search: the index that the merge has reached in each run when its output has
    /// reached `at`.
    fn merge_path(self, at: Val<'b>, key: impl Fn(Val<'b>) -> Val<'b>) -> [Val<'b>; 2] {
        let (b, both) = (at.builder(), at + self.middle);
        let (low, high) = (b.var(self.first.max(both - self.end)), b.var(at.min(self.middle)));
        b.repeat(
            || low.get().lt(high.get()),
            || {
                let (from, to) = (low.get(), high.get());
                let probe = (from + to) >> 1;
                let is_taken = key(probe).le(key(both - probe - 1));
                low.set(is_taken.select(probe + 1, from));
                high.set(is_taken.select(to, probe));
            },
        );
        let left = low.get();
        [left, both - left]
    }

    /// Whether the next output comes from the first run, given the index and the key at the head of
    /// each. A tie does, which makes the sort stable.
    fn takes_left(self, [i, j]: [Val<'b>; 2], [x, y]: [Val<'b>; 2]) -> Val<'b> {
        i.lt(self.middle) & (j.ge(self.end) | x.le(y))
    }

    /// Merges one work-item's outputs, from `at` on, in a tile of `size`. Returns the key of each,
    /// and the index in the tile that it came from.
    fn serial_merge(self, at: Val<'b>, keys: Buffer<'b>, size: usize) -> Vec<[Val<'b>; 2]> {
        let key = |at: Val<'b>| keys.load(padded_index(at.min(size - 1)));
        let [mut i, mut j] = self.merge_path(at, key);
        let [mut x, mut y] = [i, j].map(key);
        let step = |_| {
            let is_left = self.takes_left([i, j], [x, y]);
            let taken = [is_left.select(x, y), is_left.select(i, j)];
            let (after, next) = (taken[1] + 1, key(taken[1] + 1));
            (i, x) = (is_left.select(after, i), is_left.select(next, x));
            (j, y) = (is_left.select(j, after), is_left.select(y, next));
            taken
        };
        (0..KEYS_PER_THREAD).map(step).collect()
    }
}

impl<'b> MergeKernel<'b> {
    /// The sort key of an element of the source.
    fn key(&self, at: Val<'b>) -> Val<'b> {
        sort_key(
            Elem::from_stored(self.spec.dtype, &[self.values[0].load(at)]),
            self.flip,
            self.nan,
        )
    }

    /// Copies an element, and its index if it has one, from the source to the target.
    fn copy_element(&self, to: Val<'b>, from: Val<'b>) {
        for [source, target] in std::iter::once(self.values).chain(self.indices) {
            target.store(to, source.load(from));
        }
    }

    fn group_id(&self) -> Val<'b> {
        self.b.builtin(Builtin::GroupId, Ty::I64)
    }

    fn global_id(&self) -> Val<'b> {
        self.group_id() * self.spec.group_size + self.b.builtin(Builtin::LocalId, Ty::I64)
    }

    /// Runs `body` in one work-item for each part, with the start of the row and the part's index
    /// in it.
    fn for_each_part(&self, body: impl FnOnce(Val<'b>, Val<'b>)) {
        let (row, part) = (self.global_id() / self.parts, self.global_id() % self.parts);
        self.b.when(row.lt(self.rows), || body(row * self.len, part));
    }

    fn merge_part(&self, base: Val<'b>, part: Val<'b>) {
        let (b, size) = (self.b, (self.len + self.parts - 1) / self.parts);
        let (at, end) = (b.var(part * size), (part * size + size).min(self.len));
        b.repeat(
            || at.get().lt(end),
            || {
                let runs = Runs::around(at.get(), self.width, self.len);
                let key = |at: Val<'b>| self.key(base + at.min(runs.end - 1));
                let [left, right] = runs.merge_path(at.get(), key).map(|start| b.var(start));
                b.advance(at, runs.end.min(end), end.like(1), |to| {
                    let [i, j] = [left.get(), right.get()];
                    let is_left = runs.takes_left([i, j], [i, j].map(key));
                    self.copy_element(base + to, base + is_left.select(i, j));
                    left.set(i + is_left.convert(Ty::I64));
                    right.set(j + (!is_left).convert(Ty::I64));
                });
            },
        );
    }

    fn partition(&self, base: Val<'b>, tile: Val<'b>) {
        let at = tile * self.spec.tile();
        let [left, _] =
            Runs::around(at, self.width, self.len).merge_path(at, |at| self.key(base + at));
        self.partitions.expect("this step has partition points").store(self.global_id(), left);
    }

    /// Declares local arrays for a tile's keys, and for the index in the tile that each came from.
    fn local_arrays(&self) -> [Buffer<'b>; 2] {
        [self.flip.ty(), Ty::U16].map(|ty| self.b.local(ty, padded(self.spec.tile())))
    }

    /// The work-item's indices in a tile under two arrangements. Striped ones coalesce, and serve
    /// global memory. Blocked ones are consecutive and serve merging, so only the first is given.
    fn arrangements(&self) -> (Vec<Val<'b>>, Val<'b>) {
        let local_id = self.b.builtin(Builtin::LocalId, Ty::I32);
        (
            (0..KEYS_PER_THREAD).map(|i| local_id + i * self.spec.group_size).collect(),
            local_id * KEYS_PER_THREAD,
        )
    }

    fn sort_tile(&self) {
        let (b, size) = (self.b, self.spec.tile());
        let ([keys, origins], (striped, start)) = (self.local_arrays(), self.arrangements());
        let (width, group) = (self.width.convert(Ty::I32), self.group_id());
        let first_row = group / self.parts * (width.like(size) / width).convert(Ty::I64);
        let first_column = group % self.parts * size;
        // The width's base-2 logarithm, from the exponent of a float.
        let bits = (width.convert(Ty::F32).bitcast(Ty::I32) >> 23) - 127;
        let locate = |at: Val<'b>| {
            let row = first_row + (at >> bits).convert(Ty::I64);
            let column = first_column + (at & (width - 1)).convert(Ty::I64);
            (row * self.len + column, row.lt(self.rows) & column.lt(self.len))
        };
        // Padding has the greatest key, and the sort is stable, so it stays behind every element.
        for &at in &striped {
            let (address, is_inside) = locate(at);
            keys.store(
                padded_index(at),
                is_inside.select(self.key(is_inside.select(address, 0)), -1),
            );
        }
        b.barrier();
        let mut own: Vec<_> =
            (0..KEYS_PER_THREAD).map(|i| [keys.load(padded_index(start + i)), start + i]).collect();
        // Each work-item sorts its own keys by odd-even transposition, which is stable.
        for i in (0..KEYS_PER_THREAD).flat_map(|round| (round % 2..KEYS_PER_THREAD - 1).step_by(2))
        {
            let (x, y) = (own[i], own[i + 1]);
            let pick =
                |a: [Val<'b>; 2], b: [Val<'b>; 2]| [0, 1].map(|k| y[0].lt(x[0]).select(b[k], a[k]));
            (own[i], own[i + 1]) = (pick(x, y), pick(y, x));
        }
        let held: Vec<_> = own.iter().map(|pair| pair.map(|value| b.var(value))).collect();
        let store_to_local = || {
            b.barrier();
            for (i, [key, origin]) in held.iter().enumerate() {
                keys.store(padded_index(start + i), key.get());
                origins.store(padded_index(start + i), origin.get().convert(Ty::U16));
            }
            b.barrier();
        };
        // Then runs are merged in local memory, until they are as long as the width.
        let run = b.var(width.like(KEYS_PER_THREAD));
        b.repeat(
            || run.get().lt(width),
            || {
                store_to_local();
                let merged = Runs::around(start, run.get(), width.like(size))
                    .serial_merge(start, keys, size);
                for ([key, origin], [new, from]) in held.iter().zip(merged) {
                    key.set(new);
                    origin.set(origins.load(padded_index(from)).convert(Ty::I32));
                }
                run.set(run.get() * 2);
            },
        );
        store_to_local();
        for &at in &striped {
            let (to, is_inside) = locate(at);
            b.when(is_inside, || {
                self.copy_element(to, locate(origins.load(padded_index(at)).convert(Ty::I32)).0)
            });
        }
    }

    fn merge_tile(&self) {
        let (b, size, partitions) =
            (self.b, self.spec.tile(), self.partitions.expect("this step has partition points"));
        let ([keys, origins], (striped, start)) = (self.local_arrays(), self.arrangements());
        let (base, first) =
            (self.group_id() / self.parts * self.len, self.group_id() % self.parts * size);
        let runs = Runs::around(first, self.width, self.len);
        let is_last = (first + size).ge(runs.end);
        let left = partitions.load(self.group_id());
        let left_end = is_last.select(
            runs.middle,
            partitions.load(self.group_id().unless(!is_last, self.group_id() + 1)),
        );
        let (middle, end) =
            ((left_end - left).convert(Ty::I32), (runs.end - first).min(size).convert(Ty::I32));
        // The tile holds its part of the first run, and then its part of the second. This is where
        // the latter starts, less the length of the former.
        let right = first + runs.middle - left_end;
        let source = |at: Val<'b>| base + at.lt(middle).select(left, right) + at.convert(Ty::I64);
        for &at in &striped {
            keys.store(padded_index(at), self.key(source(at.min(end - 1))));
        }
        b.barrier();
        let merged =
            Runs { first: end.like(0), middle, end }.serial_merge(start.min(end), keys, size);
        for (i, [_, from]) in merged.into_iter().enumerate() {
            origins.store(padded_index(start + i), from.convert(Ty::U16));
        }
        b.barrier();
        for &at in &striped {
            b.when(at.lt(end), || {
                let from = source(origins.load(padded_index(at)).convert(Ty::I32));
                self.copy_element(base + first + at.convert(Ty::I64), from);
            });
        }
    }
}
