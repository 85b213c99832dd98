//! Kernels that go several times over rows too long for one group, and yet read them from memory
//! only once.
//!
//! A group does one stage of one piece: a walk, or for a scan first the totals and then the scan.
//! Each stage follows the one before at a distance, the lag. That is long enough for the totals
//! that it needs to be on the board, and short enough for the piece to be still in the last cache.
//! A group only ever waits for groups that started before it.

use super::accumulator::{Summation, Total};
use super::args::Frame;
use super::board::{Board, ticket};
use super::eval::Site;
use super::reduce::{bounds, row_stores};
use super::scan::Scope;
use super::team::Team;
use super::walk::{Step, Walk};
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
                let total = Total::new(&mut row, term, 0, Summation::Plain);
                total.bind(&mut row, &self.board.whole(&total));
            }
        }
        let is_last = level + 1 == body.stages();
        let level = if body.scans() { 0 } else { level };
        let (walk, mut sites) =
            (Walk::start(f, &mut row, level, Summation::Plain), self.sites(&row));
        let (totals, scope) = (walk.totals(), Scope::Team(self.team));
        if !body.scans() {
            walk.step(sites);
            for total in totals {
                self.board.publish(total, &self.team.combine(total.reducer, total.get()));
            }
        } else if is_last {
            let carries: Vec<_> = totals.iter().map(|total| self.board.look_back(total)).collect();
            for (total, carry) in totals.iter().zip(carries) {
                let carry = carry(scope.total(total, &mut sites));
                scope.scan(total, &mut sites, Some(&carry));
            }
            walk.store(sites);
        } else {
            for total in totals {
                self.board.publish(total, &scope.total(total, &mut sites));
            }
        }
        if is_last {
            row.store(&row_stores(f), Some(self.number.eq(0) & f.lane().eq(0)));
        }
    }
}
