//! One walk along a row: the reductions and scans that it feeds, and the elements that it stores.

use super::accumulator::{Input, Summation, Total};
use super::args::Frame;
use super::eval::{Site, stored_terms};
pub(super) use super::scan::Step;
use super::scan::{Carry, Scope};
use super::{Access, Role, ScanKind, Schedule, Stride, Term};
use crate::Style;
use crate::ir::Val;
use crate::ops::{Reducer, SUM_SCALE, State};

pub(super) struct Walk<'f, 'b> {
    f: &'f Frame<'b>,
    totals: Vec<Total<'b>>,
    summation: Summation,
    stores: Vec<(usize, usize)>,
    /// The terms that are needed at each element.
    roots: Vec<usize>,
    /// Whether it makes its stores, unless it always does.
    is_wanted: Option<Val<'b>>,
}

impl<'f, 'b> Walk<'f, 'b> {
    /// Starts walk number `level` of a row, and computes first whatever is the same all along it.
    pub fn start(
        f: &'f Frame<'b>,
        row: &mut Site<'f, 'b>,
        level: usize,
        summation: Summation,
    ) -> Self {
        let (body, levels) = (&f.spec.body, f.spec.body.levels());
        let fed = (0..body.terms.len()).filter(|&term| match body.terms[term].0 {
            Term::Reduce(..) => levels[term] == level + 1,
            Term::Scan(..) => true,
            _ => false,
        });
        let is_now =
            |&(access, term): &(usize, usize)| body.spans_row(access) && levels[term] == level;
        let stores: Vec<_> = body.stores.iter().copied().filter(is_now).collect();
        let mut roots = stored_terms(&stores);
        roots.extend(fed.clone().flat_map(|term| body.terms[term].0.operands()));
        row.compute_early(&roots, |term| f.dependencies[term] & body.row_set() == 0);

        // A GPU has time to spare for the scaled sum. A CPU leaves it to a second walk, in `run`,
        // unless that would have barriers.
        let may_repeat = f.profile.style != Style::Gpu
            && matches!(f.spec.schedule, Schedule::Rows { rows, .. } if rows != super::Rows::Relay);
        let width = row.width;
        let each = fed.flat_map(|term| (0..width).map(move |place| (term, place)));
        let start = |(term, place): (usize, usize)| {
            let input = match body.terms[term].0 {
                Term::Reduce(Reducer::ScaledSum, _) if may_repeat => Input::Unscaled,
                _ => Input::Elements,
            };
            Total::with_input(row, term, place, summation, input)
        };
        Self { f, totals: each.map(start).collect(), summation, stores, roots, is_wanted: None }
    }

    pub fn storing_if(self, is_wanted: Val<'b>) -> Self {
        Self { is_wanted: Some(is_wanted), ..self }
    }

    pub fn totals(&self) -> &[Total<'b>] {
        &self.totals
    }

    /// The counter that a total takes its indices from, if it finds an index and has one.
    fn counter(&self, total: &Total<'b>) -> Option<&'f Access> {
        let body = &self.f.spec.body;
        let (Reducer::ArgMin | Reducer::ArgMax) = total.reducer else { return None };
        let Term::Load(access) = body.terms[*body.terms[total.term].0.operands().get(1)?].0 else {
            return None;
        };
        Some(&body.accesses[access]).filter(|access| access.role == Role::Count)
    }

    /// What a site brings to a reduction: one state, or several that are yet to be combined.
    fn inputs(&self, total: &Total<'b>, (site, is_inside): &mut Step<'f, 'b>) -> Vec<State<'b>> {
        let places = total.places(site).into_iter();
        let own: Vec<_> = places.map(|place| total.lift(&total.operands(site, place))).collect();
        let pack = self.f.spec.pack.zip(self.counter(total));
        if pack.is_some_and(|((axis, _), counter)| counter.strides[axis] == Stride::One) {
            vec![total.masked(total.reducer.combine_run(&own), *is_inside)]
        } else if is_inside.is_some() {
            vec![total.masked(total.reducer.combine_all(&own), *is_inside)]
        } else {
            own
        }
    }

    /// Takes in some sites of the row, which for a scan come in order.
    pub fn step(&self, mut sites: Vec<Step<'f, 'b>>) {
        if self.f.spec.body.scans() {
            return self.scan(sites, Scope::Item);
        }
        sites.iter_mut().for_each(|(site, _)| site.load_early(&self.roots));
        for total in &self.totals {
            let states = sites.iter_mut().flat_map(|site| self.inputs(total, site));
            total.add(&total.reducer.combine_all(&states.collect::<Vec<_>>()));
        }
        self.store(sites);
    }

    /// Likewise for scans that several work-items share.
    pub fn scan(&self, mut sites: Vec<Step<'f, 'b>>, scope: Scope<'_, 'f, 'b>) {
        self.scan_sites(&mut sites, scope);
        self.store(sites);
    }

    fn scan_sites(&self, sites: &mut [Step<'f, 'b>], scope: Scope<'_, 'f, 'b>) {
        sites.iter_mut().for_each(|(site, _)| site.load_early(&self.roots));
        for total in &self.totals {
            let carry = (total.scan != Some(ScanKind::Last)).then(|| Carry::of(total));
            total.add(&scope.scan(total, sites, carry.as_ref()));
        }
    }

    /// Makes the walk's stores at sites where its scans are bound.
    pub fn store(&self, sites: Vec<Step<'f, 'b>>) {
        for (mut site, is_inside) in sites {
            let is_wanted = is_inside.into_iter().chain(self.is_wanted).reduce(|a, b| a & b);
            site.store(&self.stores, is_wanted);
        }
    }

    /// Takes in one site from each running work-item of a lockstep group.
    pub fn step_group(&self, site: &mut Site<'f, 'b>) {
        if self.f.spec.body.scans() {
            return self.scan(vec![(site.clone(), None)], Scope::Group);
        }
        site.load_early(&self.roots);
        for total in &self.totals {
            let own = total.lift(&total.operands(site, total.place));
            // A counter needs no lanes of its own: it is enough to find the lane.
            total.add(&match total.reducer.keyed() {
                Some((keys, _)) if self.counter(total).is_some() => {
                    let best = keys.across_group(&own[..1])[0];
                    let find = |index| own[0].stored()[0].group_find(best.stored()[0], index);
                    [best, own[1].map(find)].into()
                }
                _ => total.reducer.across_group(&own),
            });
        }
        site.store(&self.stores, None);
    }

    /// Makes the reductions known in `site`. `share` turns a work-item's result into the row's.
    pub fn finish(&self, site: &mut Site<'f, 'b>, share: impl Fn(&Total<'b>) -> State<'b>) {
        for total in &self.totals {
            if self.f.spec.body.terms[total.term].0.reduces_row() {
                total.bind(site, &share(total));
            }
        }
    }

    /// Has `traverse` take in the work-item's part of the row, and finishes. If a plain sum is not
    /// finite and its scaled sum was left out, the row is traversed again for that.
    pub fn run(
        &self,
        row: &mut Site<'f, 'b>,
        traverse: impl Fn(&Self, &mut Site<'f, 'b>),
        share: impl Fn(Reducer, State<'b>) -> State<'b>,
    ) {
        traverse(self, row);
        let deferred = || self.totals.iter().filter(|total| total.input == Input::Unscaled);
        let plain: Vec<_> = deferred().map(|total| total.get()[0]).collect();
        let scaled: Vec<_> = plain.iter().map(|sum| sum.map(|x| x * SUM_SCALE).var()).collect();
        let is_finite = plain.iter().flat_map(|sum| sum.stored()).map(Val::is_finite);
        if let Some(are_finite) = is_finite.reduce(|a, b| a & b) {
            self.f.b.when(!are_finite, || {
                let mut row = row.clone();
                let again = |total: &Total<'b>| {
                    let Total { term, place, .. } = *total;
                    Total::with_input(&mut row, term, place, self.summation, Input::Scaled)
                };
                let totals = deferred().map(again).collect();
                let walk = Self { totals, stores: Vec::new(), roots: Vec::new(), ..*self };
                traverse(&walk, &mut row);
                scaled.iter().zip(&walk.totals).for_each(|(sum, total)| sum.set(total.get()[0]));
            });
        }
        self.finish(row, |total| {
            let at = deferred().position(|other| std::ptr::eq(total, other));
            let state = at.map_or_else(|| total.get(), |at| [plain[at], scaled[at].get()].into());
            share(total.reducer, state)
        });
    }
}
