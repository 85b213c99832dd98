//! Kernels that go several times over rows too long for one group, and yet read them from memory
//! only once.
//!
//! A group does one stage of one piece: a walk, or for a scan first the totals and then the scan.
//! Each stage follows the one before at a distance, the lag. That is long enough for the totals
//! that it needs to be on the board, and short enough for the piece to be still in the last cache.
//! A group only ever waits for groups that started before it.

use super::args::Frame;
use super::board::{Board, ticket};
use super::eval::Site;
use super::reduce::{bounds, row_stores};
use super::team::Team;
use super::walk::{Step, Total, Walk};
use super::{Body, Size, Term};
use crate::ir::Val;

impl Body {
    /// How many groups of a relay take each piece.
    pub fn stages(&self) -> usize {
        1 + if self.scans() { 1 } else { self.levels().into_iter().max().unwrap_or(0) }
    }
}

pub(super) fn relay(f: &Frame<'_>, unroll: usize) {
    let (body, team, ticket) = (&f.spec.body, Team::subgroup(f), ticket(f));
    let (axis, stage) = (body.outer - 1, ticket % body.stages());
    let number = ticket / body.stages() - stage * f.size(Size::Lag);
    f.b.when(number.ge(0) & number.lt(f.packs_in(&(0..body.outer))), || {
        let (row, piece) = f.divide(number, Size::Extent(axis));
        let board = Board::new(f, &team, row, piece);
        let row = Site::new(f).at_pack(0..axis, row).at(axis, piece);
        let piece = Piece { f, team: &team, board, row, number: piece, unroll };
        for level in 0..body.stages() {
            f.b.when(stage.eq(level), || piece.stage(level));
        }
    });
}

struct Piece<'f, 'b> {
    f: &'f Frame<'b>,
    team: &'f Team<'f, 'b>,
    board: Board<'f, 'b>,
    row: Site<'f, 'b>,
    number: Val<'b>,
    unroll: usize,
}

impl<'f, 'b> Piece<'f, 'b> {
    /// Each team has a stretch of the piece.
    fn sites(&self, row: &Site<'f, 'b>) -> Vec<Step<'f, 'b>> {
        let (team, axes) = (self.team, self.f.spec.body.row_axes());
        let (start, end) = bounds(self.f, self.number, self.f.packs_in(&axes));
        let site = |run: usize| {
            let pack = start + (team.number * self.unroll + run) * team.size + team.member;
            (row.clone().at_pack(axes.clone(), pack.min(end - 1)), Some(pack.lt(end)))
        };
        (0..self.unroll).map(site).collect()
    }

    fn stage(&self, level: usize) {
        let (f, body, mut row) = (self.f, &self.f.spec.body, self.row.clone());
        let (terms, levels) = (0..body.terms.len(), body.levels());
        // The loads are then in flight during the waits.
        self.sites(&row).iter_mut().for_each(|(site, _)| site.load_all_early());

        for term in terms.filter(|&term| matches!(body.terms[term].0, Term::Reduce(..))) {
            if levels[term] <= level {
                let total = Total::new(f, &mut row, term, 0, false);
                total.bind(&mut row, &self.board.whole(&total));
            }
        }
        let is_last = level + 1 == body.stages();
        let walk = Walk::start(f, &mut row, if body.scans() { 0 } else { level }, false);
        if body.scans() && is_last {
            let carries: Vec<_> = walk.totals().iter().map(|x| self.board.before(x)).collect();
            walk.step_with(self.sites(&row), Some(self.team), &|at, own| carries[at](own));
        } else {
            let walk = walk.without_scans();
            walk.step(self.sites(&row));
            walk.totals().iter().for_each(|total| self.board.publish(total));
        }
        if is_last {
            row.store(&row_stores(f), Some(self.number.eq(0) & f.lane().eq(0)));
        }
    }
}
