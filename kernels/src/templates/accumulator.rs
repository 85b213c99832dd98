//! The running state of one reduction or scan in one work-item, with compensated (Kahan) summation.

use super::point::Point;
use super::{ScanKind, Term};
use crate::ir::Val;
use crate::ops::{Elem, ElemVar, Reducer, SUM_SCALE, State, StateVar};

/// How floats are added from step to step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Summation {
    /// With no compensation, which is accurate enough for a few steps.
    Plain,
    /// With Kahan's compensation, so that the error does not grow with the number of steps.
    Compensated,
}

/// How the operands at a point become a state.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    /// By [`Reducer::lift`].
    Elements,
    /// They are already a state: the aggregate of a chunk, from an earlier kernel.
    State,
    /// They are terms of a [`Reducer::ScaledSum`], of which only the plain sum is kept.
    Unscaled,
    /// They are terms of a [`Reducer::ScaledSum`], of which only the scaled sum is kept.
    Scaled,
}

/// A reduction or a scan in progress, for one row.
pub(super) struct Accumulator<'b> {
    pub term: usize,
    /// Its row's component, if vectors lie across rows. Otherwise 0.
    pub component: usize,
    pub reducer: Reducer,
    pub identity: State<'b>,
    pub input: Input,
    pub scan: Option<ScanKind>,
    /// For a monotonic scan of one chunk: the scan's value before the chunk, the chunk's aggregate,
    /// and the value after it. Otherwise empty.
    pub ends: Vec<State<'b>>,
    operands: Vec<usize>,
    state: StateVar<'b>,
    /// Kahan's compensation: by how much rounding has made the sum too large.
    compensation: Option<ElemVar<'b>>,
}

impl<'b> Accumulator<'b> {
    pub fn new(
        row: &mut Point<'_, 'b>,
        term: usize,
        component: usize,
        summation: Summation,
    ) -> Self {
        Self::with_input(row, term, component, summation, Input::Elements)
    }

    /// An accumulator that takes its operands as `input` says, unless they are states already.
    pub fn with_input(
        row: &mut Point<'_, 'b>,
        term: usize,
        component: usize,
        summation: Summation,
        input: Input,
    ) -> Self {
        let (cx, body) = (row.context(), &row.context().spec.body);
        let kind = &body.terms[term].0;
        let reducer = kind.row_reducer().expect("only reductions and scans accumulate");
        let (input, operands, ends) = match &body.terms[kind.operands()[0]].0 {
            Term::State(elements) => (Input::State, &elements[..], &kind.operands()[1..]),
            _ => (input, &kind.operands()[..reducer.arity()], &kind.operands()[reducer.arity()..]),
        };
        let mut identity = reducer.identity(cx.b, &body.state_types(term));
        if matches!(input, Input::Unscaled | Input::Scaled) {
            identity.truncate(1);
        }
        let mut state_at = |&at: &usize| {
            body.terms[at].0.operands().iter().map(|&at| row.value(at, component)).collect()
        };
        let mut ends: Vec<State<'b>> = ends.iter().map(&mut state_at).collect();
        if let Some(before) = ends.first_mut() {
            let is_first = row.coordinate(body.outer - 1).eq(0);
            *before = identity.iter().zip(&*before).map(|(a, &b)| a.or_else(is_first, b)).collect();
        }
        let sum = identity[Self::compensated_element(reducer)];
        let adds = reducer.is_sum() || matches!(reducer, Reducer::SumOfLast | Reducer::LogAddExp);
        let rounds = summation == Summation::Compensated && adds && sum.re.ty().is_float();
        let compensation = rounds.then(|| sum.map(|part| part.like(0)).var());
        // A monotonic scan of a chunk starts from the identity, and gets its carry afterwards. Any
        // other starts from its carry.
        let start = if ends.len() == 1 { ends.remove(0) } else { identity.clone() };
        let scan = if let Term::Scan(.., kind) = kind { Some(*kind) } else { None };
        let (operands, state) = (operands.to_vec(), StateVar::new(&start));
        Self {
            term,
            component,
            reducer,
            identity,
            input,
            scan,
            ends,
            operands,
            state,
            compensation,
        }
    }

    /// The index of the state's element that compensation applies to.
    fn compensated_element(reducer: Reducer) -> usize {
        usize::from(reducer == Reducer::SumOfLast)
    }

    pub fn is_monotonic(&self) -> bool {
        self.scan.is_some() && self.reducer.is_monotonic(self.identity[0].dtype)
    }

    /// Combines one more state into the accumulator.
    pub fn add(&self, more: &[Elem<'b>]) {
        let old = self.state.get();
        let mut state = self.reducer.combine(&old, more);
        let Some(compensation) = self.compensation else { return self.state.set(&state) };
        // Each compensated reducer is a sum `base + addend`. The old compensation applies only
        // where `base` is the old sum.
        let (base, addend, is_continued) = match self.reducer {
            Reducer::LogAddExp => {
                let (sum, x) = (old[0].re, more[0].re);
                let lead = (sum - x).unless(sum.eq(x), 0) - compensation.get().re;
                let addend = more[0].map(|_| (-lead.abs()).exp().ln_1p());
                (old[0].or_else(lead.ge(0), more[0]), addend, Some(lead.ge(0)))
            }
            Reducer::SumOfLast => {
                let [is_old, is_new] = [old[0], more[0]].map(|own| own.re.eq(state[0].re));
                let none = self.identity[1];
                (old[1].or_else(is_old, none), more[1].or_else(is_new, none), Some(is_old))
            }
            _ => (old[0], more[0], None),
        };
        let carried = compensation.get().map(|x| is_continued.map_or(x, |is| is.select(x, 0)));
        let corrected = addend.zip(carried, |x, compensation| x - compensation);
        let error = base.zip(corrected, |base, corrected| {
            // Kahan's error term. A monotonic scan needs the exact one, from Knuth's TwoSum,
            // because adding it back must round to the same sum.
            let added = (base + corrected) - base;
            let error = added - corrected;
            if self.is_monotonic() { error + (((base + corrected) - added) - base) } else { error }
        });
        compensation.set(error.map(|error| error.is_finite().select(error, 0)));
        state[Self::compensated_element(self.reducer)] = base.zip(corrected, |sum, x| sum + x);
        self.state.set(&state);
    }

    /// The state so far. It includes the compensation, unless this is a monotonic scan.
    pub fn get(&self) -> State<'b> {
        let (mut state, at) = (self.state.get(), Self::compensated_element(self.reducer));
        if let Some(compensation) = self.compensation.filter(|_| !self.is_monotonic()) {
            state[at] = state[at].zip(compensation.get(), |sum, compensation| sum - compensation);
        }
        state
    }

    /// The state so far as a list for [`Reducer::prepend`], which then rounds as [`Self::add`]
    /// does.
    pub fn addends(&self) -> Vec<State<'b>> {
        let correction = self.compensation.filter(|_| self.is_monotonic()).map(|compensation| {
            let mut state = self.identity.clone();
            state[0] = compensation.get().map(|part| -part);
            state
        });
        correction.into_iter().chain([self.get()]).collect()
    }

    /// Binds the term and its [`Term::StateElement`]s in one component of a point, from a state.
    pub fn bind_at(&self, point: &mut Point<'_, 'b>, component: usize, state: &[Elem<'b>]) {
        point.bind(self.term, component, self.reducer.result(state));
        for (term, (kind, _)) in point.context().spec.body.terms.iter().enumerate() {
            if let Term::StateElement(element, of) = kind
                && of[0] == self.term
            {
                point.bind(term, component, state[*element]);
            }
        }
    }

    /// Binds a reduction's result, from its final state, in the component of its row.
    pub fn bind(&self, point: &mut Point<'_, 'b>, state: &[Elem<'b>]) {
        self.bind_at(point, self.component, state);
    }

    /// The components of a point that belong to this accumulator's row.
    pub fn components(&self, point: &Point<'_, 'b>) -> Vec<usize> {
        let spec = point.context().spec;
        let is_along = spec.vector.is_some_and(|(axis, _)| spec.body.row_axes().contains(&axis));
        if is_along { (0..point.width).collect() } else { vec![self.component] }
    }

    /// The values of the reducer's operands in one component of a point.
    pub fn operands(&self, point: &mut Point<'_, 'b>, component: usize) -> State<'b> {
        self.operands.iter().map(|&operand| point.value(operand, component)).collect()
    }

    /// The state of one element, given its operands.
    pub fn lift(&self, operands: &[Elem<'b>]) -> State<'b> {
        match self.input {
            Input::Elements => self.reducer.lift(operands),
            Input::State | Input::Unscaled => operands.into(),
            Input::Scaled => [operands[0].map(|part| part * SUM_SCALE)][..].into(),
        }
    }

    /// `state` where a point is inside the row, and the identity elsewhere.
    pub fn masked(&self, state: State<'b>, is_inside: Option<Val<'b>>) -> State<'b> {
        let pairs = state.iter().zip(&self.identity);
        pairs
            .map(|(&elem, &identity)| is_inside.map_or(elem, |is| elem.or_else(is, identity)))
            .collect()
    }
}
