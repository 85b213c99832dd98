//! One walk along a row: the reductions and scans that it feeds, and the elements that it stores.

use super::args::Frame;
use super::eval::{Site, stored_terms};
use super::team::Team;
use super::{Access, Role, Stride, Term};
use crate::ir::Val;
use crate::ops::{Elem, ElemVar, Reducer, State, StateVar};

/// A reduction or a scan in progress, for one row.
pub(super) struct Total<'b> {
    pub term: usize,
    /// Which row of a pack of rows this is.
    pub place: usize,
    pub reducer: Reducer,
    pub identity: State<'b>,
    /// For a scan, whether each result leaves out its own element.
    is_exclusive: Option<bool>,
    state: StateVar<'b>,
    /// What rounding has added to a float result that grows by additions. Taking it off again keeps
    /// the error from growing with the number of steps.
    excess: Option<ElemVar<'b>>,
}

impl<'b> Total<'b> {
    pub fn new(
        f: &Frame<'b>,
        row: &mut Site<'_, 'b>,
        term: usize,
        place: usize,
        is_long: bool,
    ) -> Self {
        let terms = &f.spec.body.terms;
        let (reducer, operands, is_exclusive) = match &terms[term].0 {
            Term::Reduce(reducer, operands) => (*reducer, operands, None),
            Term::Scan(reducer, operands, is_exclusive) => {
                (*reducer, operands, Some(*is_exclusive))
            }
            _ => unreachable!("only reductions and scans have totals"),
        };
        let (own, carried) = operands.split_at(reducer.arity());
        let identity =
            reducer.identity(f.b, &own.iter().map(|&at| terms[at].1).collect::<Vec<_>>());
        let start = match carried {
            [] => identity.clone(),
            _ => carried.iter().map(|&at| row.value(at, place)).collect(),
        };
        let result = identity[identity.len() - 1];
        let adds = matches!(reducer, Reducer::Sum | Reducer::SumOfLast | Reducer::LogAddExp);
        let rounds = is_long && adds && result.re.ty().is_float();
        let excess = rounds.then(|| result.map(|part| part.like(0)).var());
        let state = StateVar::new(&start);
        Self { term, place, reducer, identity, is_exclusive, state, excess }
    }

    fn add(&self, more: &[Elem<'b>]) {
        let mut old = self.state.get();
        let Some(excess) = self.excess else {
            return self.state.set(&self.reducer.combine(&old, more));
        };
        let (base, gain, is_continued) = match self.reducer {
            Reducer::LogAddExp => {
                let (total, x) = (old[0].re, more[0].re);
                let lead = (total - x).unless(total.eq(x), 0) - excess.get().re;
                let gain = more[0].map(|_| (-lead.abs()).exp().ln_1p());
                (old[0].or_else(lead.ge(0), more[0]), gain, Some(lead.ge(0)))
            }
            Reducer::SumOfLast => {
                let key = old[0].zip(more[0], |old, new| old.max(new));
                let [is_old, is_new] = [old[0], more[0]].map(|own| own.re.eq(key.re));
                old[0] = key;
                let none = self.identity[1];
                (old[1].or_else(is_old, none), more[1].or_else(is_new, none), Some(is_old))
            }
            _ => (old[0], more[0], None),
        };
        let owed = excess.get().map(|x| is_continued.map_or(x, |is| is.select(x, 0)));
        let step = gain.zip(owed, |x, excess| x - excess);
        let new = base.zip(step, |sum, x| sum + x);
        let error = new.zip(base, |new, old| new - old).zip(step, |added, x| added - x);
        excess.set(error.map(|error| error.is_finite().select(error, 0)));
        *old.last_mut().expect("a state has a value") = new;
        self.state.set(&old);
    }

    pub fn get(&self) -> State<'b> {
        let mut state = self.state.get();
        if let Some((result, excess)) = state.last_mut().zip(self.excess) {
            *result = result.zip(excess.get(), |sum, excess| sum - excess);
        }
        state
    }

    /// Makes a reduction known in `site`, from its last state.
    pub fn bind(&self, site: &mut Site<'_, 'b>, state: &[Elem<'b>]) {
        site.bind(self.term, self.place, state[state.len() - 1]);
    }

    /// What one place of a site brings.
    fn input(&self, site: &mut Site<'_, 'b>, place: usize) -> State<'b> {
        let own = &site.frame().spec.body.terms[self.term].0.operands()[..self.reducer.arity()];
        own.iter().map(|&operand| site.value(operand, place)).collect()
    }

    /// `state`, or the identity where a site does not count.
    fn masked(&self, state: State<'b>, is_inside: Option<Val<'b>>) -> State<'b> {
        let pairs = state.iter().zip(&self.identity);
        pairs.map(|(&elem, &none)| is_inside.map_or(elem, |is| elem.or_else(is, none))).collect()
    }

    /// Gives a scan its results at some places of a site, from all that comes before the site.
    fn bind_scan(&self, site: &mut Site<'_, 'b>, places: &[usize], mut running: State<'b>) {
        for &place in places {
            let after = self.reducer.combine(&running, &self.input(site, place));
            let result = if self.is_exclusive == Some(true) { &running } else { &after };
            site.bind(self.term, place, result[result.len() - 1]);
            running = after;
        }
    }
}

/// A site, and whether it counts unless it always does.
pub(super) type Step<'f, 'b> = (Site<'f, 'b>, Option<Val<'b>>);

pub(super) struct Walk<'f, 'b> {
    f: &'f Frame<'b>,
    totals: Vec<Total<'b>>,
    stores: Vec<(usize, usize)>,
    /// The terms that are needed at each element.
    roots: Vec<usize>,
    /// Whether it makes its stores, unless it always does.
    is_wanted: Option<Val<'b>>,
}

impl<'f, 'b> Walk<'f, 'b> {
    /// Starts walk number `level` of a row, and computes first whatever is the same all along it.
    /// `is_long` says that it may take any number of steps.
    pub fn start(f: &'f Frame<'b>, row: &mut Site<'f, 'b>, level: usize, is_long: bool) -> Self {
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
        let width = row.width;
        let each = fed.flat_map(|term| (0..width).map(move |place| (term, place)));
        let totals = each.map(|(term, place)| Total::new(f, row, term, place, is_long)).collect();
        Self { f, totals, stores, roots, is_wanted: None }
    }

    pub fn storing_if(self, is_wanted: Val<'b>) -> Self {
        Self { is_wanted: Some(is_wanted), ..self }
    }

    pub fn totals(&self) -> &[Total<'b>] {
        &self.totals
    }

    /// If it scans, the walk that only finds the totals of the scans.
    pub fn without_scans(mut self) -> Self {
        if self.f.spec.body.scans() {
            self.totals.iter_mut().for_each(|total| total.is_exclusive = None);
            self.stores.clear();
        }
        self
    }

    /// The places of a site that are in a total's row.
    fn places(&self, total: &Total<'b>, site: &Site<'f, 'b>) -> Vec<usize> {
        let spec = self.f.spec;
        let is_along = spec.pack.is_some_and(|(axis, _)| spec.body.row_axes().contains(&axis));
        if is_along { (0..site.width).collect() } else { vec![total.place] }
    }

    /// The counter that a total takes its indices from, if it finds an index and has one.
    fn counter(&self, total: &Total<'b>) -> Option<&'f Access> {
        let body = &self.f.spec.body;
        let (Reducer::ArgMin | Reducer::ArgMax) = total.reducer else { return None };
        let Term::Load(access) = body.terms[body.terms[total.term].0.operands()[1]].0 else {
            return None;
        };
        Some(&body.accesses[access]).filter(|access| access.role == Role::Count)
    }

    /// What a site brings to a total: one state, or several that are yet to be combined.
    fn inputs(&self, total: &Total<'b>, (site, is_inside): &mut Step<'f, 'b>) -> Vec<State<'b>> {
        let places = self.places(total, site);
        let own: Vec<_> = places.iter().map(|&place| total.input(site, place)).collect();
        let pack = self.f.spec.pack.zip(self.counter(total));
        if pack.is_some_and(|((axis, _), counter)| counter.strides[axis] == Stride::One) {
            vec![total.masked(total.reducer.combine_run(&own), *is_inside)]
        } else if is_inside.is_some() || total.is_exclusive.is_some() {
            vec![total.masked(total.reducer.combine_all(&own), *is_inside)]
        } else {
            own
        }
    }

    /// Takes in some sites of the row, which for a scan come in order.
    pub fn step(&self, sites: Vec<Step<'f, 'b>>) {
        self.step_with(sites, None, &|at, _| self.totals[at].get());
    }

    /// Likewise for a scan by a team, in which each site comes after those of the members before.
    /// `carry` takes the number of a total and what this step adds, and gives what came before.
    pub fn step_with(
        &self,
        mut sites: Vec<Step<'f, 'b>>,
        team: Option<&Team<'f, 'b>>,
        carry: &dyn Fn(usize, &State<'b>) -> State<'b>,
    ) {
        sites.iter_mut().for_each(|(site, _)| site.load_early(&self.roots));
        for (number, total) in self.totals.iter().enumerate() {
            let (reducer, identity) = (total.reducer, &total.identity);
            let mut states: Vec<_> =
                sites.iter_mut().flat_map(|site| self.inputs(total, site)).collect();
            let mut in_team = Vec::new();
            if let Some(team) = team {
                (in_team, states) = states.iter().map(|x| team.scan(reducer, x, identity)).unzip();
            }
            let all = reducer.combine_all(&states);
            if total.is_exclusive.is_some() {
                let mut running = carry(number, &all);
                for (at, ((site, _), own)) in sites.iter_mut().zip(&states).enumerate() {
                    let before = in_team.get(at).map(|earlier| reducer.combine(&running, earlier));
                    let places = self.places(total, site);
                    total.bind_scan(site, &places, before.unwrap_or_else(|| running.clone()));
                    running = reducer.combine(&running, own);
                }
            }
            total.add(&all);
        }
        for (site, is_inside) in &mut sites {
            site.store(
                &self.stores,
                is_inside.iter().copied().chain(self.is_wanted).reduce(|a, b| a & b),
            );
        }
    }

    /// Takes in one site from each running work-item of a lockstep group. A scan must be a sum.
    pub fn step_group(&self, site: &mut Site<'f, 'b>) {
        site.load_early(&self.roots);
        for total in &self.totals {
            let own = total.input(site, total.place);
            if total.is_exclusive.is_some() {
                let before = total.get()[0].zip(own[0], |sum, x| sum + x.group_sum_before());
                total.bind_scan(site, &[total.place], [before][..].into());
            }
            // A counter needs no lanes of its own: it is enough to find the lane.
            total.add(&match total.reducer.keyed() {
                Some((keys, _)) if self.counter(total).is_some() => {
                    let best = keys.across_group(&own[..1])[0];
                    [
                        best,
                        own[1].map(|index| own[0].stored()[0].group_find(best.stored()[0], index)),
                    ]
                    .into()
                }
                _ => total.reducer.across_group(&own),
            });
        }
        site.store(&self.stores, None);
    }

    /// Makes the reductions known in `site`. `share` turns a work-item's result into the row's.
    pub fn finish(&self, site: &mut Site<'f, 'b>, share: impl Fn(&Total<'b>) -> State<'b>) {
        for total in self.totals.iter().filter(|total| total.is_exclusive.is_none()) {
            total.bind(site, &share(total));
        }
    }
}
