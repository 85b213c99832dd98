//! How an axis is shared among ranks, and the arithmetic of slices along it.

use std::ops::Range;
use std::rc::Rc;
use usm_ndarray::ndarray::Slice;

/// Consecutive ranges of an axis, one for each rank in order. Any may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Partition(Rc<[usize]>);

impl Partition {
    pub fn of_lens(lens: impl IntoIterator<Item = usize>) -> Self {
        let mut end = 0;
        let ends = lens.into_iter().map(|len| {
            end += len;
            end
        });
        Self([0].into_iter().chain(ends).collect())
    }

    /// The first ranks have one more than the others, if they cannot all have as many.
    pub fn even(len: usize, ranks: usize) -> Self {
        Self::of_lens((0..ranks).map(|rank| len / ranks + usize::from(rank < len % ranks)))
    }

    pub fn all_on(root: usize, len: usize, ranks: usize) -> Self {
        Self::of_lens((0..ranks).map(|rank| if rank == root { len } else { 0 }))
    }

    pub fn range(&self, rank: usize) -> Range<usize> {
        self.0[rank]..self.0[rank + 1]
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.windows(2).map(|ends| ends[0]..ends[1])
    }

    pub fn len(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    /// With each length mapped.
    pub fn map(&self, f: impl Fn(usize) -> usize) -> Self {
        Self::of_lens(self.ranges().map(|range| f(range.len())))
    }

    /// That of a slice of so many positions. Unless it is reversed, each stays on its rank.
    pub fn slice(&self, map: Affine, len: usize) -> Self {
        match map.step > 0 {
            true => Self::of_lens(self.ranges().map(|range| map.preimage(&range, &(0..len)).len())),
            false => Self::even(len, self.0.len() - 1),
        }
    }
}

/// Position `i` of a slice is position `start + step * i` of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Affine {
    pub start: isize,
    pub step: isize,
}

impl Affine {
    pub const IDENTITY: Self = Self::shift(0);

    pub const fn shift(start: isize) -> Self {
        Self { start, step: 1 }
    }

    /// The map of a valid slice of an axis of length `whole`, which picks `len` positions.
    pub fn of(Slice { start, end, step }: Slice, whole: usize, len: usize) -> Self {
        let position = |index: isize| if index < 0 { index + whole as isize } else { index };
        let start =
            if step < 0 { end.map_or(whole as isize, position) - 1 } else { position(start) };
        Self { start, step: if len > 1 { step } else { 1 } }
    }

    fn at(self, position: usize) -> isize {
        self.start + self.step * position as isize
    }

    /// This map, followed by that from its source to a further one.
    pub fn then(self, outer: Self) -> Self {
        Self { start: outer.start + outer.step * self.start, step: outer.step * self.step }
    }

    /// The positions in `within` that it maps into `range`.
    pub fn preimage(self, range: &Range<usize>, within: &Range<usize>) -> Range<usize> {
        let (low, high) = (range.start as isize - self.start, range.end as isize - self.start);
        let (low, high) = if self.step > 0 { (low, high) } else { (1 - high, 1 - low) };
        let first_from =
            |offset: isize| (offset.max(0) as usize).div_ceil(self.step.unsigned_abs());
        let start = first_from(low).clamp(within.start, within.end);
        start..first_from(high).clamp(start, within.end)
    }

    /// The slice of the source that some positions are, of which there is at least one.
    pub fn image(self, range: &Range<usize>) -> Slice {
        let (first, last) = (self.at(range.start), self.at(range.end - 1));
        Slice::new(first.min(last), Some(first.max(last) + 1), self.step)
    }
}

/// The axis that an array is split along, and how.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Split {
    pub axis: usize,
    pub partition: Partition,
}

/// The shape with another length along one axis.
pub fn with_len(shape: &[usize], axis: usize, len: usize) -> Vec<usize> {
    [&shape[..axis], &[len], &shape[axis + 1..]].concat()
}
