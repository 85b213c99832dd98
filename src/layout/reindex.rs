//! The views of a shape: slices, permutations, broadcasts and reshapes.

use super::{AxisMap, Link, Shape, shape};
use crate::error::{Error, Result};
use ndarray::SliceInfoElem;
use std::ops::Range;

/// The shape of a view, and where each of its elements is in the source.
#[derive(Clone, Debug)]
pub(crate) struct Reindex {
    pub shape: Shape,
    pub map: AxisMap,
}

impl Reindex {
    /// The view whose axes are these of the source, with `None` for a new axis of length 1.
    fn of_axes(source: &[usize], axes: impl Iterator<Item = Option<usize>> + Clone) -> Self {
        let pairs = axes.clone().enumerate().filter_map(|(from, to)| Some((from, to?)));
        Self {
            shape: axes.map(|axis| axis.map_or(1, |axis| source[axis])).collect(),
            map: AxisMap::pairing(source.len(), pairs),
        }
    }

    pub fn transpose(source: &[usize]) -> Self {
        Self::of_axes(source, (0..source.len()).rev().map(Some))
    }

    pub fn permute(op: &'static str, source: &[usize], axes: &[usize]) -> Result<Self> {
        shape::expect_rank(op, source, axes.len())?;
        shape::axis_set(op, source, axes.iter().copied())?;
        Ok(Self::of_axes(source, axes.iter().copied().map(Some)))
    }

    pub fn insert_axis(source: &[usize], axis: usize) -> Result<Self> {
        let op = "insert_axis";
        if axis > source.len() {
            return Err(Error::Axis { op, axis, shape: source.to_vec() });
        }
        let (before, after) = ((0..axis).map(Some), (axis..source.len()).map(Some));
        let view = Self::of_axes(source, before.chain([None]).chain(after));
        shape::check(op, &view.shape, 1).map(|()| view)
    }

    /// Moves axis `from` to position `to`, keeping the order of the others.
    pub fn move_axis(op: &'static str, source: &[usize], from: usize, to: usize) -> Result<Self> {
        shape::len_of(op, source, from.max(to))?;
        let mut axes: Shape = (0..source.len()).filter(|&axis| axis != from).collect();
        axes.insert(to, from);
        Self::permute(op, source, &axes)
    }

    pub fn swap_axes(op: &'static str, source: &[usize], a: usize, b: usize) -> Result<Self> {
        shape::len_of(op, source, a.max(b))?;
        let mut axes: Shape = (0..source.len()).collect();
        axes.swap(a, b);
        Self::permute(op, source, &axes)
    }

    /// Without the axes of length 1 that `is_dropped` picks.
    pub fn squeeze(source: &[usize], is_dropped: impl Fn(usize) -> bool) -> Self {
        let kept: Shape =
            (0..source.len()).filter(|&axis| source[axis] != 1 || !is_dropped(axis)).collect();
        Self::of_axes(source, kept.iter().copied().map(Some))
    }

    /// The elements whose coordinates are all equal.
    pub fn diagonal(source: &[usize]) -> Self {
        let len = source.iter().copied().min().unwrap_or(1);
        let axes = (0..source.len()).filter(|_| len > 1);
        Self {
            shape: Shape::from_elem(len, 1),
            map: AxisMap::pairing(source.len(), axes.map(|axis| (0, axis))),
        }
    }

    /// The slice `range` of one axis. The range must be in bounds.
    pub fn range(source: &[usize], axis: usize, range: Range<usize>) -> Self {
        let mut view = Self::of_axes(source, (0..source.len()).map(Some));
        view.shape[axis] = range.len();
        view.map.starts[axis] = if range.is_empty() { 0 } else { range.start };
        view
    }

    /// Each run of `len` consecutive positions along an axis, along a new last axis.
    pub fn windows(op: &'static str, source: &[usize], axis: usize, len: usize) -> Result<Self> {
        let whole = shape::len_of(op, source, axis)?;
        if len > whole {
            return Err(Error::invalid(
                op,
                format!("the window is {len} long, but axis {axis} only {whole}"),
            ));
        }
        let mut shape = Shape::from_iter(source.iter().copied().chain([len]));
        shape[axis] = whole - len + 1;
        shape::check(op, &shape, 1)?;
        let pairs = (0..source.len()).map(|at| (at, at)).chain([(source.len(), axis)]);
        Ok(Self {
            map: AxisMap::pairing(source.len(), pairs.filter(|pair| shape[pair.0] > 1)),
            shape,
        })
    }

    /// [`Self::slice`] of one axis.
    pub fn slice_axis(
        op: &'static str,
        source: &[usize],
        axis: usize,
        elem: SliceInfoElem,
    ) -> Result<Self> {
        shape::len_of(op, source, axis)?;
        let info: Vec<_> =
            (0..source.len()).map(|at| if at == axis { elem } else { (..).into() }).collect();
        Self::slice(op, source, &info)
    }

    /// One position of an axis, which is removed.
    pub fn index_axis(
        op: &'static str,
        source: &[usize],
        axis: usize,
        index: usize,
    ) -> Result<Self> {
        let len = shape::len_of(op, source, axis)?;
        if index >= len {
            return Err(Error::Index { op, index: index as i128, len, axis });
        }
        Self::slice_axis(op, source, axis, SliceInfoElem::Index(index as isize))
    }

    /// Whether two slices of one shape share an element.
    pub fn meets(&self, other: &Self) -> bool {
        // A slice's indices along an axis of the source, as (least, greatest, step).
        let progression = |view: &Self, axis: usize| {
            let (start, link) =
                (view.map.starts[axis], view.map.links.iter().find(|link| link.to == axis));
            let end = link.map_or(start, |l| {
                start.wrapping_add_signed(l.step * (view.shape[l.from] as isize - 1))
            });
            (start.min(end), start.max(end), link.map_or(1, |link| link.step.unsigned_abs()))
        };
        let meets_along = |axis: usize| {
            let mut progressions = [progression(self, axis), progression(other, axis)];
            progressions.sort_by_key(|&(_, _, step)| step);
            let [fine, coarse] = progressions;
            let first = coarse.0 + fine.0.saturating_sub(coarse.0).next_multiple_of(coarse.2);
            // Residues modulo the smaller step repeat after that many terms, so no more are tried.
            (first..=fine.1.min(coarse.1))
                .step_by(coarse.2)
                .take(fine.2)
                .any(|at| (at - fine.0) % fine.2 == 0)
        };
        !self.shape.contains(&0)
            && !other.shape.contains(&0)
            && (0..self.map.starts.len()).all(meets_along)
    }

    /// The view with the shape `to`, which repeats the source.
    pub fn broadcast(op: &'static str, source: &[usize], to: &[usize]) -> Result<Self> {
        shape::check(op, to, 1)?;
        let fits = source.len() <= to.len()
            && source.iter().rev().zip(to.iter().rev()).all(|(&old, &new)| old == new || old == 1);
        if !fits {
            return Err(Error::BroadcastTo { op, from: source.to_vec(), to: to.to_vec() });
        }
        let extra = to.len() - source.len();
        let kept = (0..source.len()).filter(|&axis| source[axis] == to[axis + extra]);
        let map = AxisMap::pairing(source.len(), kept.map(|axis| (axis + extra, axis)));
        Ok(Self { shape: to.into(), map })
    }

    /// As ndarray slices: a negative position counts from the end, and a negative step walks the
    /// range backwards.
    pub fn slice(op: &'static str, source: &[usize], info: &[SliceInfoElem]) -> Result<Self> {
        shape::expect_rank(op, source, info.iter().filter(|elem| !elem.is_new_axis()).count())?;
        let mut view = Self { shape: Shape::new(), map: AxisMap::new(source.len(), []) };
        let mut axis = 0;
        for elem in info {
            let position = |index: isize, is_end_allowed: bool| {
                let len = source[axis];
                let at = if index < 0 { len.checked_add_signed(index) } else { Some(index as _) };
                at.filter(|&at| at < len + usize::from(is_end_allowed)).ok_or(Error::Index {
                    op,
                    index: index as i128,
                    len,
                    axis,
                })
            };
            match *elem {
                SliceInfoElem::NewAxis => {
                    view.shape.push(1);
                    continue;
                }
                SliceInfoElem::Index(index) => view.map.starts[axis] = position(index, false)?,
                SliceInfoElem::Slice { step: 0, .. } => {
                    return Err(Error::invalid(op, format!("the step on axis {axis} is zero")));
                }
                SliceInfoElem::Slice { start, end, step } => {
                    let start = position(start, true)?;
                    let end = end.map_or(Ok(source[axis]), |end| position(end, true))?;
                    let len = end.saturating_sub(start).div_ceil(step.unsigned_abs());
                    if len > 0 {
                        view.map.starts[axis] = if step < 0 { end - 1 } else { start };
                    }
                    if len > 1 {
                        view.map.add(Link { from: view.shape.len(), to: axis, step });
                    }
                    view.shape.push(len);
                }
            }
            axis += 1;
        }
        shape::check(op, &view.shape, 1).map(|()| view)
    }

    /// The same elements in row-major order under another shape, if that is a linear map.
    ///
    /// Splitting an axis always is. Merging two is only if `can_merge(outer, inner)`, which says
    /// that the outer stride is the inner stride times the inner length.
    pub fn reshape(
        op: &'static str,
        source: &[usize],
        to: &[usize],
        can_merge: impl Fn(usize, usize) -> bool,
    ) -> Result<Option<Self>> {
        shape::check(op, to, 1)?;
        if shape::count(source) != shape::count(to) {
            return Err(Error::Reshape { op, from: source.to_vec(), to: to.to_vec() });
        }
        let mut view = Self { shape: to.into(), map: AxisMap::new(source.len(), []) };
        if shape::count(to) == 0 {
            return Ok(Some(view));
        }
        let mut old = (0..source.len()).rev().filter(|&axis| source[axis] > 1);
        // The merged source axes that are being split among the new ones: the innermost and the
        // outermost, the product of their lengths, and the factor of it that is already used.
        let (mut fastest, mut slowest, mut len, mut taken) = (0, 0, 1, 1);
        for from in (0..to.len()).rev().filter(|&axis| to[axis] > 1) {
            while len % (taken * to[from]) != 0 {
                let next = old.next().expect("the counts are equal");
                if taken == len {
                    (fastest, len, taken) = (next, 1, 1);
                } else if !can_merge(next, slowest) {
                    return Ok(None);
                }
                (slowest, len) = (next, len * source[next]);
            }
            view.map.add(Link { from, to: fastest, step: taken as isize });
            taken *= to[from];
        }
        Ok(Some(view))
    }
}
