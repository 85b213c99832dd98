//! Kernels whose operands disagree on which axis is the fastest: the tiled transpose, fused.
//!
//! A work-group covers a square tile of two axes, `y` and `x`. Staged operands are contiguous along
//! `y`, and all others along `x`. The work-group copies each staged operand to local memory with
//! consecutive work-items along `y`, and after a barrier computes with consecutive work-items along
//! `x`. So all accesses to global memory coalesce. The tile's pitch is padded, to avoid conflicts
//! in banks or cache sets.

use super::accumulator::{Accumulator, Summation};
use super::context::KernelContext;
use super::cooperative::CooperativeGroup;
use super::pass::Pass;
use super::point::{MaskedPoint, Point};
use super::rows::{block_extents, chunk_bounds, row_stores};
use super::{Size, Term};
use crate::ir::{Buffer, Val};
use crate::ops::Elem;
use crate::{Profile, Style};

/// How many `y`s a lockstep work-group takes in one step, so that it reads whole SIMD vectors from
/// the tile.
const BAND: usize = 16;

/// A tile's padded pitch, in elements. On a lockstep device it keeps SIMD vectors aligned.
pub fn tile_pitch(profile: &Profile, edge: usize) -> usize {
    edge + if profile.style == Style::Lockstep { BAND } else { 1 }
}

/// The range of one axis that a tile covers.
#[derive(Clone, Copy)]
struct AxisRange<'b> {
    axis: usize,
    start: Val<'b>,
    len: Val<'b>,
}

impl<'b> AxisRange<'b> {
    fn new(cx: &KernelContext<'b>, axis: usize, index: Val<'b>, edge: usize) -> Self {
        let start = index * edge;
        Self { axis, start, len: (cx.size(Size::Extent(axis)) - start).min(edge) }
    }
}

struct Tile<'c, 'b> {
    cx: &'c KernelContext<'b>,
    edge: usize,
    /// The coordinates along all other axes.
    base: Point<'c, 'b>,
    y_range: AxisRange<'b>,
    x_range: AxisRange<'b>,
    /// Each staged term, with a local array for each of its real and imaginary parts.
    staged: Vec<(usize, Vec<Buffer<'b>>)>,
}

impl<'c, 'b> Tile<'c, 'b> {
    fn new(
        base: Point<'c, 'b>,
        edge: usize,
        y_range: AxisRange<'b>,
        x_range: AxisRange<'b>,
    ) -> Self {
        let (cx, body) = (base.context(), &base.context().spec.body);
        let is_staged = |term: &Term| matches!(term, Term::Load(at) if body.accesses[*at].staged);
        let staged = body.terms.iter().enumerate().filter(|(_, (term, _))| is_staged(term));
        let staged = staged.map(|(term, (_, dtype))| {
            let array = |_| cx.b.local(dtype.storage(), edge * tile_pitch(cx.profile, edge));
            (term, (0..dtype.parts()).map(array).collect())
        });
        Self { cx, edge, base, y_range, x_range, staged: staged.collect() }
    }

    fn point(&self, y: Val<'b>, x: Val<'b>) -> Point<'c, 'b> {
        let point = self.base.clone().at(self.y_range.axis, self.y_range.start + y);
        point.at(self.x_range.axis, self.x_range.start + x)
    }

    /// The index of an element in a local array.
    fn local_index(&self, y: Val<'b>, x: Val<'b>) -> Val<'b> {
        x * tile_pitch(self.cx.profile, self.edge) + y
    }

    /// Copies a point's staged operands to local memory.
    fn stage(&self, mut point: Point<'c, 'b>, y: Val<'b>, x: Val<'b>) {
        for (term, arrays) in &self.staged {
            for (array, part) in arrays.iter().zip(point.value(*term, 0).stored()) {
                array.store(self.local_index(y, x), part);
            }
        }
    }

    /// Binds a point's staged operands, from local memory.
    fn bind_staged(&self, mut point: Point<'c, 'b>, y: Val<'b>, x: Val<'b>) -> Point<'c, 'b> {
        for (term, arrays) in &self.staged {
            let parts: Vec<_> = arrays.iter().map(|all| all.load(self.local_index(y, x))).collect();
            point.bind(*term, 0, Elem::from_stored(self.cx.spec.body.terms[*term].1, &parts));
        }
        point
    }

    /// Stages the tile, and then gives `visit` all its points, some at a time. The points of one
    /// work-item have the same `x`.
    fn visit(&self, visit: impl Fn(Vec<MaskedPoint<'c, 'b>>)) {
        match self.cx.spec.group_size {
            Some(size) if self.cx.profile.style == Style::Gpu => self.visit_unrolled(size, visit),
            _ => self.visit_by_loops(visit),
        }
    }

    /// For a CPU: the work-group is as long as one edge, and loops over the other.
    fn visit_by_loops(&self, visit: impl Fn(Vec<MaskedPoint<'c, 'b>>)) {
        let (cx, local_id) = (self.cx, self.cx.local_id());
        cx.b.lanes(self.y_range.len, || {
            cx.b.advance(cx.b.var(cx.int(0)), self.x_range.len, cx.int(1), |x| {
                self.stage(self.point(local_id, x), local_id, x)
            });
        });
        cx.b.barrier();
        cx.b.lanes(self.x_range.len, || {
            let top = cx.b.var(cx.int(0));
            for band in (cx.profile.style == Style::Lockstep).then_some(BAND).into_iter().chain([1])
            {
                cx.b.advance(top, self.y_range.len - (band - 1), cx.int(band), |top| {
                    let ys = (0..band).map(|dy| top + dy);
                    visit(
                        ys.map(|y| (self.bind_staged(self.point(y, local_id), y, local_id), None))
                            .collect(),
                    );
                });
            }
        });
    }

    /// For a GPU: the work-group covers several edges at once, and issues all its loads before the
    /// barrier. Coordinates outside the array are clamped to it.
    fn visit_unrolled(&self, group_size: usize, visit: impl Fn(Vec<MaskedPoint<'c, 'b>>)) {
        let (cx, height, width) = (self.cx, self.y_range.len, self.x_range.len);
        let (fast, first) = (cx.local_id() & (self.edge - 1), cx.local_id() >> self.edge.ilog2());
        let slow: Vec<_> =
            (0..self.edge).step_by(group_size / self.edge).map(|step| first + step).collect();
        let nearest = |y: Val<'b>, x: Val<'b>| self.point(y.min(height - 1), x.min(width - 1));
        slow.iter().for_each(|&x| self.stage(nearest(fast, x), fast, x));
        let mut points: Vec<_> = slow.iter().map(|&y| nearest(y, fast)).collect();
        points.iter_mut().for_each(|point| point.hoist_all_loads());
        cx.b.barrier();
        let step =
            |(point, &y)| (self.bind_staged(point, y, fast), Some(y.lt(height) & fast.lt(width)));
        visit(points.into_iter().zip(&slow).map(step).collect());
    }
}

/// [`TiledMap`](super::Schedule::TiledMap): a work-group takes one tile of the last two axes.
pub(super) fn tiled_map(cx: &KernelContext<'_>, edge: usize) {
    let (body, y_axis) = (&cx.spec.body, cx.spec.body.outer - 2);
    let extents: Vec<Size> =
        (0..y_axis).map(Size::Extent).chain([y_axis, y_axis + 1].map(Size::Blocks)).collect();
    let coords = cx.unravel(cx.group_id(), &extents);
    let [y_range, x_range] =
        [y_axis, y_axis + 1].map(|axis| AxisRange::new(cx, axis, coords[axis], edge));
    Tile::new(Point::new(cx).at_all(0..y_range.axis, &coords), edge, y_range, x_range).visit(
        |points| {
            points
                .into_iter()
                .for_each(|(mut point, is_inside)| point.store(&body.stores, is_inside));
        },
    );
}

/// [`TiledRows`](super::Schedule::TiledRows): a work-group takes a block of rows, and loops over
/// the tiles of one chunk of them.
pub(super) fn tiled_rows(cx: &KernelContext<'_>, edge: usize) {
    let (axes, chunk_axis) = (cx.spec.body.row_axes(), cx.spec.body.outer - 1);
    let (x_axis, y_axis) = (chunk_axis - 1, axes.end - 1);
    let extents: Vec<Size> = (0..x_axis)
        .map(Size::Extent)
        .chain([Size::Extent(chunk_axis), Size::Blocks(x_axis)])
        .collect();
    let coords = cx.unravel(cx.group_id(), &extents);
    let (chunk, x_range) = (coords[x_axis], AxisRange::new(cx, x_axis, coords[x_axis + 1], edge));
    // Work-items past the last row repeat it, and store nothing.
    let x = cx.local_id() & (edge - 1);
    let row = Point::new(cx).at_all(0..x_axis, &coords).at(chunk_axis, chunk);
    let mut row = row.at(x_axis, x_range.start + x.min(x_range.len - 1));

    let (pass, (extents, count)) =
        (Pass::start(cx, &mut row, 0, Summation::Compensated), block_extents(cx));
    let (start, end) = chunk_bounds(cx, chunk, count);
    cx.b.advance(cx.b.var(start), end, cx.int(1), |tile| {
        let coords = cx.unravel(tile, &extents);
        let y_range = AxisRange::new(cx, y_axis, coords[coords.len() - 1], edge);
        let base = row.clone().at_all(axes.start..y_axis, &coords);
        Tile::new(base, edge, y_range, x_range).visit(|points| pass.step(points));
        cx.b.barrier();
    });
    if cx.profile.style == Style::Gpu {
        let coop = CooperativeGroup::interleaved(cx);
        pass.finish(&mut row, |acc| coop.all_reduce(acc.reducer, acc.get()));
    } else {
        pass.finish(&mut row, Accumulator::get);
    }
    row.store(&row_stores(cx), Some(cx.local_id().lt(x_range.len)));
}
