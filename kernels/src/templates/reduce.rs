//! Kernels that reduce or scan rows, with the elementwise work before, between and after.

use super::accumulator::{Summation, Total};
use super::args::Frame;
use super::eval::Site;
use super::map::stretch;
use super::relay::relay;
use super::scan::Scope;
use super::team::Team;
use super::walk::Walk;
use super::{Rows, Schedule, Size};
use crate::Style;
use crate::ir::Val;

pub(super) fn rows(f: &Frame<'_>, rows: Rows, unroll: usize) {
    match rows {
        Rows::Teams if f.spec.body.scans() => scanning_teams(f, unroll),
        Rows::Teams => teams(f, &Team::new(f), unroll, false),
        Rows::Relay => relay(f, unroll),
        Rows::ResidentTeams => teams(f, &Team::new(f), unroll, true),
        Rows::Columns => teams(f, &Team::spaced(f), unroll, false),
        Rows::ResidentColumns => teams(f, &Team::spaced(f), unroll, true),
        Rows::Items => items(f, unroll, false),
        Rows::Runs => items(f, unroll, true),
        Rows::LinedItems | Rows::ShortItems => lined_items(f, unroll),
        Rows::Blocks => blocks(f),
        Rows::ResidentBlock => resident_block(f),
    }
}

/// The outer axis that numbers the pieces of a row.
fn piece_axis(f: &Frame<'_>) -> usize {
    f.spec.body.outer - 1
}

/// The stores that take one value for each row.
pub(super) fn row_stores(f: &Frame<'_>) -> Vec<(usize, usize)> {
    let body = &f.spec.body;
    body.stores.iter().copied().filter(|&(access, _)| !body.spans_row(access)).collect()
}

/// The row and the piece that have this number. Neighbouring rows come before the next piece, in
/// case they share cache lines.
fn locate<'f, 'b>(f: &'f Frame<'b>, number: Val<'b>) -> (Site<'f, 'b>, Val<'b>) {
    let axis = piece_axis(f);
    let (piece, row) =
        if axis == 0 { (number, number) } else { f.divide(number, Size::PacksIn(0, axis)) };
    (Site::new(f).at_pack(0..axis, row).at(axis, piece), piece)
}

/// Where a contiguous piece starts and ends, out of `len` packs or blocks.
pub(super) fn bounds<'b>(f: &Frame<'b>, piece: Val<'b>, len: Val<'b>) -> (Val<'b>, Val<'b>) {
    let start = piece * f.size(Size::Piece);
    (start, (start + f.size(Size::Piece)).min(len))
}

fn teams<'f, 'b>(f: &'f Frame<'b>, team: &Team<'_, 'b>, unroll: usize, is_resident: bool) {
    let body = &f.spec.body;
    let (axes, stores) = (body.row_axes(), row_stores(f));
    // A spare team must reach the barriers too, so it repeats the last row and stores nothing.
    let count = f.packs_in(&(0..body.outer));
    let is_wanted = team.number.lt(count);
    let (mut row, piece) = locate(f, team.number.min(count - 1));
    let packs = f.packs_in(&axes);
    let summation = if is_resident { Summation::Plain } else { Summation::Compensated };
    let traverse = |walk: &Walk<'f, 'b>, row: &mut Site<'f, 'b>| {
        let site = |pack| row.clone().at_pack(axes.clone(), pack);
        if is_resident {
            let step = |run: usize| match team.member + team.size * run {
                pack if run + Rows::SLACK < unroll => (site(pack), None),
                pack => (site(pack.min(packs - 1)), Some(pack.lt(packs))),
            };
            walk.step((0..unroll).map(step).collect());
        } else {
            f.b.when(is_wanted, || {
                let (start, end) = bounds(f, piece, packs);
                let (at, step) = (f.b.var(start), team.size * unroll);
                f.b.advance(at, end - step + 1, step, |at| {
                    walk.step(
                        (0..unroll)
                            .map(|run| (site(at + team.size * run + team.member), None))
                            .collect(),
                    );
                });
                // On a GPU the rest is one step too, so that its loads are in flight together.
                let rest = if f.profile.style == Style::Gpu { unroll } else { 1 };
                f.b.advance(at, end, team.size * rest, |at| {
                    let packs = (0..rest).map(|run| at + team.size * run + team.member);
                    walk.step(packs.map(|n| (site(n.min(end - 1)), Some(n.lt(end)))).collect());
                });
                if body.row == 1 && f.spec.width(axes.start) > 1 {
                    let at = f.b.var(packs * f.spec.width(axes.start) + team.member);
                    let end = piece.eq(0).select(f.size(Size::Extent(axes.start)), 0);
                    f.b.advance(at, end, team.size, |at| {
                        walk.step(vec![(row.clone().at(axes.start, at), None)])
                    });
                }
            });
        }
    };
    for level in 0..body.walks() {
        let walk = Walk::start(f, &mut row, level, summation);
        let walk = if is_resident { walk.storing_if(is_wanted) } else { walk };
        walk.run(&mut row, traverse, |reducer, state| team.share(reducer, state));
    }
    if !stores.is_empty() {
        f.b.when(is_wanted & team.member.eq(0), || row.store(&stores, None));
    }
}

/// Every team takes as many steps as a whole piece has, since a sub-group must shuffle as one.
fn scanning_teams(f: &Frame<'_>, unroll: usize) {
    let (body, team) = (&f.spec.body, Team::new(f));
    let (count, packs) = (f.packs_in(&(0..body.outer)), f.packs_in(&body.row_axes()));
    let (mut row, piece) = locate(f, team.number.min(count - 1));
    let (start, end) = bounds(f, piece, packs);
    let walk = Walk::start(f, &mut row, 0, Summation::Compensated);
    f.b.advance(f.b.var(f.int(0)), f.size(Size::Piece), team.size * unroll, |done| {
        let sites = (0..unroll).map(|run| {
            let pack = start + done + team.size * run + team.member;
            let site = row.clone().at_pack(body.row_axes(), pack.min(end - 1));
            (site, Some(team.number.lt(count) & pack.lt(end)))
        });
        walk.scan(sites.collect(), Scope::Team(&team));
    });
    walk.finish(&mut row, Total::get);
    row.store(&row_stores(f), Some(team.number.lt(count) & team.member.eq(0)));
}

/// One work-item does all the work of a row, on the elements `start`, `start + step` and so on.
fn alone<'f, 'b>(
    f: &'f Frame<'b>,
    mut row: Site<'f, 'b>,
    (start, end): (Val<'b>, Val<'b>),
    step: Val<'b>,
    unroll: usize,
) {
    let body = &f.spec.body;
    let is_short = matches!(f.spec.schedule, Schedule::Rows { rows: Rows::ShortItems, .. });
    let summation = if is_short { Summation::Plain } else { Summation::Compensated };
    let traverse = |walk: &Walk<'f, 'b>, row: &mut Site<'f, 'b>| {
        let site = |element| (row.clone().at_pack(body.row_axes(), element), None);
        let at = f.b.var(start);
        let middle = (unroll >= 16).then_some(4);
        for runs in [unroll].into_iter().chain(middle).chain((unroll > 1).then_some(1)) {
            f.b.advance(at, end - step * (runs - 1), step * runs, |at| {
                walk.step((0..runs).map(|run| site(at + step * run)).collect());
            });
        }
    };
    for level in 0..body.walks() {
        Walk::start(f, &mut row, level, summation).run(&mut row, traverse, |_, state| state);
    }
    row.store(&row_stores(f), None);
}

fn items(f: &Frame<'_>, unroll: usize, is_contiguous: bool) {
    let body = &f.spec.body;
    f.b.when(f.item().lt(f.packs_in(&(0..body.outer))), || {
        let ((row, piece), len) = (locate(f, f.item()), f.packs_in(&body.row_axes()));
        if is_contiguous {
            alone(f, row, bounds(f, piece, len), f.int(1), unroll);
        } else {
            alone(f, row, (piece, len), f.size(Size::Extent(piece_axis(f))), unroll);
        }
    });
}

fn lined_items(f: &Frame<'_>, unroll: usize) {
    let axis = piece_axis(f);
    let (number, piece) = f.divide(f.group(), Size::Extent(axis));
    let (row, count) = stretch(f, number, axis);
    let bounds = bounds(f, piece, f.packs_in(&f.spec.body.row_axes()));
    f.b.lanes(count, || alone(f, row().at(axis, piece), bounds, f.int(1), unroll));
}

/// The blocks of a row are the stretches of its last axis. Gives the radices of their numbers, and
/// how many they are.
pub(super) fn block_radices<'b>(f: &Frame<'b>) -> (Vec<Size>, Val<'b>) {
    let axes = f.spec.body.row_axes();
    let radices: Vec<Size> = (axes.start..axes.end - 1)
        .map(Size::Extent)
        .chain([Size::Stretches(axes.end - 1)])
        .collect();
    let count = radices.iter().fold(f.int(1), |count, &radix| count * f.size(radix));
    (radices, count)
}

fn blocks<'f, 'b>(f: &'f Frame<'b>) {
    let body = &f.spec.body;
    let (axes, line) = (body.row_axes(), body.row_axes().end - 1);
    let ((mut row, piece), (radices, count)) = (locate(f, f.group()), block_radices(f));
    let (start, end) = bounds(f, piece, count);
    let traverse = |walk: &Walk<'f, 'b>, row: &mut Site<'f, 'b>| {
        f.b.advance(f.b.var(start), end, f.int(1), |block| {
            let coords = f.digits(block, &radices);
            let first = coords[coords.len() - 1] * f.group_size();
            f.b.lanes((f.size(Size::Extent(line)) - first).min(f.group_size()), || {
                walk.step_group(
                    &mut row.clone().at_all(axes.start..line, &coords).at(line, first + f.lane()),
                );
            });
        });
    };
    for level in 0..body.walks() {
        let walk = Walk::start(f, &mut row, level, Summation::Compensated);
        walk.run(&mut row, traverse, |_, state| state);
    }
    row.store(&row_stores(f), None);
}

/// The group is exactly as long as the row.
fn resident_block(f: &Frame<'_>) {
    let body = &f.spec.body;
    let mut site = locate(f, f.group()).0.at_pack(body.row_axes(), f.lane());
    for level in 0..body.walks() {
        let walk = Walk::start(f, &mut site, level, Summation::Plain);
        walk.run(&mut site, |walk, site| walk.step_group(site), |_, state| state);
    }
    site.store(&row_stores(f), None);
}
