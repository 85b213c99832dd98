//! Kernels whose operands disagree on which axis is the fastest.
//!
//! A staged operand is read down one axis into a square of local memory, and used from there along
//! another. Each row of the square is padded, or a column of it would fall into one bank or cache
//! set.

use super::accumulator::{Summation, Total};
use super::args::Frame;
use super::eval::Site;
use super::reduce::{block_radices, bounds, row_stores};
use super::team::Team;
use super::walk::{Step, Walk};
use super::{Size, Term};
use crate::ir::{Buffer, Val};
use crate::ops::Elem;
use crate::{Profile, Style};

/// The rows of a square that a lockstep group takes at once, since it then reads whole vectors.
const BAND: usize = 16;

/// The elements from one row of a tile to the next. A lockstep group's stay aligned for vectors.
pub fn tile_pitch(profile: &Profile, edge: usize) -> usize {
    edge + if profile.style == Style::Lockstep { BAND } else { 1 }
}

/// One axis of a tile.
#[derive(Clone, Copy)]
struct Side<'b> {
    axis: usize,
    start: Val<'b>,
    len: Val<'b>,
}

impl<'b> Side<'b> {
    fn new(f: &Frame<'b>, axis: usize, number: Val<'b>, edge: usize) -> Self {
        let start = number * edge;
        Self { axis, start, len: (f.size(Size::Extent(axis)) - start).min(edge) }
    }
}

struct Tile<'f, 'b> {
    f: &'f Frame<'b>,
    edge: usize,
    /// It has the coordinates of the other axes.
    base: Site<'f, 'b>,
    down: Side<'b>,
    along: Side<'b>,
    /// Each staged term, with a square for each of its parts.
    staged: Vec<(usize, Vec<Buffer<'b>>)>,
}

impl<'f, 'b> Tile<'f, 'b> {
    fn new(base: Site<'f, 'b>, edge: usize, down: Side<'b>, along: Side<'b>) -> Self {
        let (f, body) = (base.frame(), &base.frame().spec.body);
        let is_staged = |term: &Term| matches!(term, Term::Load(at) if body.accesses[*at].staged);
        let staged = body.terms.iter().enumerate().filter(|(_, (term, _))| is_staged(term));
        let staged = staged.map(|(term, (_, dtype))| {
            let square = |_| f.b.local(dtype.storage(), edge * tile_pitch(f.profile, edge));
            (term, (0..dtype.parts()).map(square).collect())
        });
        Self { f, edge, base, down, along, staged: staged.collect() }
    }

    fn site(&self, y: Val<'b>, x: Val<'b>) -> Site<'f, 'b> {
        let site = self.base.clone().at(self.down.axis, self.down.start + y);
        site.at(self.along.axis, self.along.start + x)
    }

    /// Where an element lies in a square.
    fn place(&self, y: Val<'b>, x: Val<'b>) -> Val<'b> {
        x * tile_pitch(self.f.profile, self.edge) + y
    }

    fn stage(&self, mut site: Site<'f, 'b>, y: Val<'b>, x: Val<'b>) {
        for (term, squares) in &self.staged {
            for (square, part) in squares.iter().zip(site.value(*term, 0).stored()) {
                square.store(self.place(y, x), part);
            }
        }
    }

    /// Gives a site its staged values.
    fn fill(&self, mut site: Site<'f, 'b>, y: Val<'b>, x: Val<'b>) -> Site<'f, 'b> {
        for (term, squares) in &self.staged {
            let parts: Vec<_> = squares.iter().map(|all| all.load(self.place(y, x))).collect();
            site.bind(*term, 0, Elem::from_stored(self.f.spec.body.terms[*term].1, &parts));
        }
        site
    }

    /// Gives `take` all the sites of the tile, some at a time. A work-item's are in one column.
    fn visit(&self, take: impl Fn(Vec<Step<'f, 'b>>)) {
        match self.f.spec.group_size {
            Some(size) if self.f.profile.style == Style::Gpu => self.unrolled(size, take),
            _ => self.by_loops(take),
        }
    }

    /// The group is one edge long, and loops over the other.
    fn by_loops(&self, take: impl Fn(Vec<Step<'f, 'b>>)) {
        let (f, lane) = (self.f, self.f.lane());
        f.b.lanes(self.down.len, || {
            f.b.advance(f.b.var(f.int(0)), self.along.len, f.int(1), |x| {
                self.stage(self.site(lane, x), lane, x)
            });
        });
        f.b.barrier();
        f.b.lanes(self.along.len, || {
            let top = f.b.var(f.int(0));
            for rows in (f.profile.style == Style::Lockstep).then_some(BAND).into_iter().chain([1])
            {
                f.b.advance(top, self.down.len - (rows - 1), f.int(rows), |top| {
                    let ys = (0..rows).map(|down| top + down);
                    take(ys.map(|y| (self.fill(self.site(y, lane), y, lane), None)).collect());
                });
            }
        });
    }

    /// The group covers several edges at once, and all its loads are issued before the barrier.
    /// Outside the array a work-item reads the nearest element inside.
    fn unrolled(&self, group_size: usize, take: impl Fn(Vec<Step<'f, 'b>>)) {
        let (f, height, width) = (self.f, self.down.len, self.along.len);
        let (fast, first) = (f.lane() & (self.edge - 1), f.lane() >> self.edge.ilog2());
        let slow: Vec<_> =
            (0..self.edge).step_by(group_size / self.edge).map(|step| first + step).collect();
        let nearest = |y: Val<'b>, x: Val<'b>| self.site(y.min(height - 1), x.min(width - 1));
        slow.iter().for_each(|&x| self.stage(nearest(fast, x), fast, x));
        let mut sites: Vec<_> = slow.iter().map(|&y| nearest(y, fast)).collect();
        sites.iter_mut().for_each(|site| site.load_all_early());
        f.b.barrier();
        let step = |(site, &y)| (self.fill(site, y, fast), Some(y.lt(height) & fast.lt(width)));
        take(sites.into_iter().zip(&slow).map(step).collect());
    }
}

/// A group takes one tile of the last two axes.
pub(super) fn tiles(f: &Frame<'_>, edge: usize) {
    let (body, down) = (&f.spec.body, f.spec.body.outer - 2);
    let radices: Vec<Size> =
        (0..down).map(Size::Extent).chain([down, down + 1].map(Size::Stretches)).collect();
    let coords = f.digits(f.group(), &radices);
    let [down, along] = [down, down + 1].map(|axis| Side::new(f, axis, coords[axis], edge));
    Tile::new(Site::new(f).at_all(0..down.axis, &coords), edge, down, along).visit(|sites| {
        sites.into_iter().for_each(|(mut site, is_inside)| site.store(&body.stores, is_inside));
    });
}

/// A group takes a stretch of neighbouring rows, and walks a piece of them one tile at a time.
pub(super) fn tiled_rows(f: &Frame<'_>, edge: usize) {
    let (axes, piece_axis) = (f.spec.body.row_axes(), f.spec.body.outer - 1);
    let (across, last) = (piece_axis - 1, axes.end - 1);
    let radices: Vec<Size> = (0..across)
        .map(Size::Extent)
        .chain([Size::Extent(piece_axis), Size::Stretches(across)])
        .collect();
    let coords = f.digits(f.group(), &radices);
    let (piece, along) = (coords[across], Side::new(f, across, coords[across + 1], edge));
    // Spare work-items repeat the last row, and store nothing.
    let x = f.lane() & (edge - 1);
    let row = Site::new(f).at_all(0..across, &coords).at(piece_axis, piece);
    let mut row = row.at(across, along.start + x.min(along.len - 1));

    let (walk, (radices, count)) =
        (Walk::start(f, &mut row, 0, Summation::Compensated), block_radices(f));
    let (start, end) = bounds(f, piece, count);
    f.b.advance(f.b.var(start), end, f.int(1), |tile| {
        let coords = f.digits(tile, &radices);
        let down = Side::new(f, last, coords[coords.len() - 1], edge);
        let base = row.clone().at_all(axes.start..last, &coords);
        Tile::new(base, edge, down, along).visit(|sites| walk.step(sites));
        f.b.barrier();
    });
    if f.profile.style == Style::Gpu {
        let team = Team::spaced(f);
        walk.finish(&mut row, |total| team.share(total.reducer, total.get()));
    } else {
        walk.finish(&mut row, Total::get);
    }
    row.store(&row_stores(f), Some(f.lane().lt(along.len)));
}
