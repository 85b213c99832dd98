//! One pass over a row: the reductions and scans that it accumulates, and the elements that it
//! stores. The caller supplies the loop, so every row schedule shares this code.

use super::accumulator::{Accumulator, Input, Summation};
use super::context::KernelContext;
use super::point::{MaskedPoint, Point, stored_terms};
use super::scan::{Carry, Scope};
use super::{Access, Role, RowSchedule, ScanKind, Schedule, Stride, Term};
use crate::Style;
use crate::ir::Val;
use crate::ops::{Reducer, SUM_SCALE, State};

/// One work-item's part in a pass.
pub(super) struct Pass<'c, 'b> {
    cx: &'c KernelContext<'b>,
    /// One for each reduction or scan of this pass, and each row of a vector of rows.
    accumulators: Vec<Accumulator<'b>>,
    summation: Summation,
    /// The stores that this pass makes at each element.
    stores: Vec<(usize, usize)>,
    /// The terms that are needed at each element.
    roots: Vec<usize>,
    /// A predicate on all the stores, if they have one.
    is_wanted: Option<Val<'b>>,
}

impl<'c, 'b> Pass<'c, 'b> {
    /// Starts the pass with this index, from 0. It hoists whatever is constant along the row.
    pub fn start(
        cx: &'c KernelContext<'b>,
        row: &mut Point<'c, 'b>,
        pass_index: usize,
        summation: Summation,
    ) -> Self {
        let (body, passes_before) = (&cx.spec.body, cx.spec.body.passes_before());
        let fed = (0..body.terms.len()).filter(|&term| match body.terms[term].0 {
            Term::Reduce(..) => passes_before[term] == pass_index + 1,
            Term::Scan(..) => true,
            _ => false,
        });
        let is_now = |&(access, term): &(usize, usize)| {
            body.spans_row(access) && passes_before[term] == pass_index
        };
        let stores: Vec<_> = body.stores.iter().copied().filter(is_now).collect();
        let mut roots = stored_terms(&stores);
        roots.extend(fed.clone().flat_map(|term| body.terms[term].0.operands()));
        row.hoist(&roots, |term| cx.dependencies[term] & body.row_set() == 0);

        // A GPU is bound by memory, so it keeps the scaled sum beside the plain one. A CPU leaves
        // it to a retry in `run`, unless the retry would contain barriers.
        let is_barrier_free = match cx.spec.schedule {
            Schedule::Rows { kind, .. } => kind != RowSchedule::LookBack,
            _ => false,
        };
        let may_retry = cx.profile.style != Style::Gpu && is_barrier_free;
        let width = row.width;
        let each = fed.flat_map(|term| (0..width).map(move |component| (term, component)));
        let start = |(term, component): (usize, usize)| {
            let input = match body.terms[term].0 {
                Term::Reduce(Reducer::ScaledSum, _) if may_retry => Input::Unscaled,
                _ => Input::Elements,
            };
            Accumulator::with_input(row, term, component, summation, input)
        };
        Self {
            cx,
            accumulators: each.map(start).collect(),
            summation,
            stores,
            roots,
            is_wanted: None,
        }
    }

    /// Puts all of the pass's stores under a predicate.
    pub fn storing_if(self, is_wanted: Val<'b>) -> Self {
        Self { is_wanted: Some(is_wanted), ..self }
    }

    pub fn accumulators(&self) -> &[Accumulator<'b>] {
        &self.accumulators
    }

    /// The iota that an argmin or argmax takes its indices from, if they come straight from one.
    fn iota(&self, acc: &Accumulator<'b>) -> Option<&'c Access> {
        let body = &self.cx.spec.body;
        let (Reducer::ArgMin | Reducer::ArgMax) = acc.reducer else { return None };
        let Term::Load(access) = body.terms[*body.terms[acc.term].0.operands().get(1)?].0 else {
            return None;
        };
        Some(&body.accesses[access]).filter(|access| access.role == Role::Iota)
    }

    /// What a point contributes to a reduction: one state, or several that are yet to be combined.
    fn inputs(
        &self,
        acc: &Accumulator<'b>,
        (point, is_inside): &mut MaskedPoint<'c, 'b>,
    ) -> Vec<State<'b>> {
        let components = acc.components(point).into_iter();
        let own: Vec<_> =
            components.map(|component| acc.lift(&acc.operands(point, component))).collect();
        let vector = self.cx.spec.vector.zip(self.iota(acc));
        if vector.is_some_and(|((axis, _), iota)| iota.strides[axis] == Stride::One) {
            vec![acc.masked(acc.reducer.combine_consecutive(&own), *is_inside)]
        } else if is_inside.is_some() {
            vec![acc.masked(acc.reducer.combine_all(&own), *is_inside)]
        } else {
            own
        }
    }

    /// One step of a work-item by itself. For a scan, the points must be in the row's order.
    pub fn step(&self, mut points: Vec<MaskedPoint<'c, 'b>>) {
        if self.cx.spec.body.scans() {
            return self.scan(points, Scope::WorkItem);
        }
        points.iter_mut().for_each(|(point, _)| point.hoist_loads(&self.roots));
        for acc in &self.accumulators {
            let states = points.iter_mut().flat_map(|point| self.inputs(acc, point));
            acc.add(&acc.reducer.combine_all(&states.collect::<Vec<_>>()));
        }
        self.store(points);
    }

    /// One step of a scan that the work-items of `scope` do together.
    pub fn scan(&self, mut points: Vec<MaskedPoint<'c, 'b>>, scope: Scope<'_, 'c, 'b>) {
        self.scan_points(&mut points, scope);
        self.store(points);
    }

    fn scan_points(&self, points: &mut [MaskedPoint<'c, 'b>], scope: Scope<'_, 'c, 'b>) {
        points.iter_mut().for_each(|(point, _)| point.hoist_loads(&self.roots));
        for acc in &self.accumulators {
            let carry = (acc.scan != Some(ScanKind::Last)).then(|| Carry::of(acc));
            acc.add(&scope.scan(acc, points, carry.as_ref()));
        }
    }

    /// Makes the pass's stores, at points where its scans already have their values.
    pub fn store(&self, points: Vec<MaskedPoint<'c, 'b>>) {
        for (mut point, is_inside) in points {
            let is_wanted = is_inside.into_iter().chain(self.is_wanted).reduce(|a, b| a & b);
            point.store(&self.stores, is_wanted);
        }
    }

    /// One step of a lockstep work-group, with one point from each active work-item.
    pub fn step_lockstep(&self, point: &mut Point<'c, 'b>) {
        if self.cx.spec.body.scans() {
            return self.scan(vec![(point.clone(), None)], Scope::Lockstep);
        }
        point.hoist_loads(&self.roots);
        for acc in &self.accumulators {
            let own = acc.lift(&acc.operands(point, acc.component));
            // An iota follows from the local id, so it is enough to find the first work-item that
            // has the best key.
            acc.add(&match acc.reducer.keyed() {
                Some((keys, _)) if self.iota(acc).is_some() => {
                    let best = keys.group_reduce(&own[..1])[0];
                    let find = |index| own[0].stored()[0].group_find(best.stored()[0], index);
                    [best, own[1].map(find)].into()
                }
                _ => acc.reducer.group_reduce(&own),
            });
        }
        point.store(&self.stores, None);
    }

    /// Binds each reduction's result in `point`. `all_reduce` gives the row's state from a
    /// work-item's accumulator.
    pub fn finish(
        &self,
        point: &mut Point<'c, 'b>,
        all_reduce: impl Fn(&Accumulator<'b>) -> State<'b>,
    ) {
        for acc in &self.accumulators {
            if self.cx.spec.body.terms[acc.term].0.reduces_row() {
                acc.bind(point, &all_reduce(acc));
            }
        }
    }

    /// Runs the whole pass. `traverse` loops over the work-item's part of the row, and `all_reduce`
    /// combines the states of the work-items that share it.
    ///
    /// If a [`Reducer::ScaledSum`] kept only its plain sum and that is not finite, the loop runs
    /// again for the scaled sum.
    pub fn run(
        &self,
        row: &mut Point<'c, 'b>,
        traverse: impl Fn(&Self, &mut Point<'c, 'b>),
        all_reduce: impl Fn(Reducer, State<'b>) -> State<'b>,
    ) {
        traverse(self, row);
        let deferred = || self.accumulators.iter().filter(|acc| acc.input == Input::Unscaled);
        let plain: Vec<_> = deferred().map(|acc| acc.get()[0]).collect();
        let scaled: Vec<_> = plain.iter().map(|sum| sum.map(|x| x * SUM_SCALE).var()).collect();
        let is_finite = plain.iter().flat_map(|sum| sum.stored()).map(Val::is_finite);
        if let Some(are_finite) = is_finite.reduce(|a, b| a & b) {
            self.cx.b.when(!are_finite, || {
                let mut row = row.clone();
                let again = |acc: &Accumulator<'b>| {
                    let Accumulator { term, component, .. } = *acc;
                    Accumulator::with_input(
                        &mut row,
                        term,
                        component,
                        self.summation,
                        Input::Scaled,
                    )
                };
                let accumulators = deferred().map(again).collect();
                let pass = Self { accumulators, stores: Vec::new(), roots: Vec::new(), ..*self };
                traverse(&pass, &mut row);
                scaled.iter().zip(&pass.accumulators).for_each(|(sum, acc)| sum.set(acc.get()[0]));
            });
        }
        self.finish(row, |acc| {
            let at = deferred().position(|other| std::ptr::eq(acc, other));
            let state = at.map_or_else(|| acc.get(), |at| [plain[at], scaled[at].get()].into());
            all_reduce(acc.reducer, state)
        });
    }
}
