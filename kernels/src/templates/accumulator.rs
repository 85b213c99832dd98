//! The running state of one reduction or scan in one work-item.

use super::eval::Site;
use super::{ScanKind, Term};
use crate::ir::Val;
use crate::ops::{Elem, ElemVar, Reducer, SUM_SCALE, State, StateVar};

/// How a float sum is carried from step to step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Summation {
    /// For a few steps.
    Plain,
    /// With Kahan's compensation, so that the error does not grow with the number of steps.
    Compensated,
}

/// How the operands at a site become a state.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    /// By [`Reducer::lift`].
    Elements,
    /// They are the elements of a partial result.
    State,
    /// As `Elements`, for a [`Reducer::ScaledSum`] of which only the plain sum is kept.
    Unscaled,
    /// Likewise for the scaled sum.
    Scaled,
}

/// A reduction or a scan in progress, for one row.
pub(super) struct Total<'b> {
    pub term: usize,
    /// Which row of a pack of rows this is.
    pub place: usize,
    pub reducer: Reducer,
    pub identity: State<'b>,
    pub input: Input,
    pub scan: Option<ScanKind>,
    /// For a scan of a chunk, the states that follow its operands: see [`Term::Scan`].
    pub ends: Vec<State<'b>>,
    operands: Vec<usize>,
    state: StateVar<'b>,
    /// What rounding has added to a compensated sum.
    excess: Option<ElemVar<'b>>,
}

impl<'b> Total<'b> {
    pub fn new(row: &mut Site<'_, 'b>, term: usize, place: usize, summation: Summation) -> Self {
        Self::with_input(row, term, place, summation, Input::Elements)
    }

    /// `input` is how elements are taken, unless the term takes states.
    pub fn with_input(
        row: &mut Site<'_, 'b>,
        term: usize,
        place: usize,
        summation: Summation,
        input: Input,
    ) -> Self {
        let (f, body) = (row.frame(), &row.frame().spec.body);
        let kind = &body.terms[term].0;
        let reducer = kind.row_reducer().expect("only reductions and scans accumulate");
        let (input, operands, ends) = match &body.terms[kind.operands()[0]].0 {
            Term::State(elements) => (Input::State, &elements[..], &kind.operands()[1..]),
            _ => (input, &kind.operands()[..reducer.arity()], &kind.operands()[reducer.arity()..]),
        };
        let mut identity = reducer.identity(f.b, &body.state_types(term));
        if matches!(input, Input::Unscaled | Input::Scaled) {
            identity.truncate(1);
        }
        let mut state_at = |&at: &usize| {
            body.terms[at].0.operands().iter().map(|&at| row.value(at, place)).collect()
        };
        let mut ends: Vec<State<'b>> = ends.iter().map(&mut state_at).collect();
        if let Some(before) = ends.first_mut() {
            let is_first = row.coordinate(body.outer - 1).eq(0);
            *before = identity.iter().zip(&*before).map(|(a, &b)| a.or_else(is_first, b)).collect();
        }
        let sum = identity[Self::compensated(reducer)];
        let adds = reducer.is_sum() || matches!(reducer, Reducer::SumOfLast | Reducer::LogAddExp);
        let rounds = summation == Summation::Compensated && adds && sum.re.ty().is_float();
        let excess = rounds.then(|| sum.map(|part| part.like(0)).var());
        // A monotonic scan of a chunk is offset afterwards. Any other goes on from its carry.
        let start = if ends.len() == 1 { ends.remove(0) } else { identity.clone() };
        let scan = if let Term::Scan(.., kind) = kind { Some(*kind) } else { None };
        let (operands, state) = (operands.to_vec(), StateVar::new(&start));
        Self { term, place, reducer, identity, input, scan, ends, operands, state, excess }
    }

    /// The element of a state that grows by additions, if one does.
    fn compensated(reducer: Reducer) -> usize {
        usize::from(reducer == Reducer::SumOfLast)
    }

    pub fn is_monotonic(&self) -> bool {
        self.scan.is_some() && self.reducer.is_monotonic(self.identity[0].dtype)
    }

    pub fn add(&self, more: &[Elem<'b>]) {
        let old = self.state.get();
        let mut state = self.reducer.combine(&old, more);
        let Some(excess) = self.excess else { return self.state.set(&state) };
        let (base, gain, is_continued) = match self.reducer {
            Reducer::LogAddExp => {
                let (total, x) = (old[0].re, more[0].re);
                let lead = (total - x).unless(total.eq(x), 0) - excess.get().re;
                let gain = more[0].map(|_| (-lead.abs()).exp().ln_1p());
                (old[0].or_else(lead.ge(0), more[0]), gain, Some(lead.ge(0)))
            }
            Reducer::SumOfLast => {
                let [is_old, is_new] = [old[0], more[0]].map(|own| own.re.eq(state[0].re));
                let none = self.identity[1];
                (old[1].or_else(is_old, none), more[1].or_else(is_new, none), Some(is_old))
            }
            _ => (old[0], more[0], None),
        };
        let owed = excess.get().map(|x| is_continued.map_or(x, |is| is.select(x, 0)));
        let step = gain.zip(owed, |x, excess| x - excess);
        let error = base.zip(step, |base, step| {
            // A monotonic scan needs the exact error, by Knuth's TwoSum: adding it back must round
            // to the same sum.
            let added = (base + step) - base;
            let error = added - step;
            if self.is_monotonic() { error + (((base + step) - added) - base) } else { error }
        });
        excess.set(error.map(|error| error.is_finite().select(error, 0)));
        state[Self::compensated(self.reducer)] = base.zip(step, |sum, x| sum + x);
        self.state.set(&state);
    }

    pub fn get(&self) -> State<'b> {
        let (mut state, at) = (self.state.get(), Self::compensated(self.reducer));
        if let Some(excess) = self.excess.filter(|_| !self.is_monotonic()) {
            state[at] = state[at].zip(excess.get(), |sum, excess| sum - excess);
        }
        state
    }

    /// The same as states to combine with in turn, which rounds as [`Self::add`] does.
    pub fn addends(&self) -> Vec<State<'b>> {
        let correction = self.excess.filter(|_| self.is_monotonic()).map(|excess| {
            let mut state = self.identity.clone();
            state[0] = excess.get().map(|part| -part);
            state
        });
        correction.into_iter().chain([self.get()]).collect()
    }

    /// Gives the term, and those that take elements of its state, their values at one place.
    pub fn bind_at(&self, site: &mut Site<'_, 'b>, place: usize, state: &[Elem<'b>]) {
        site.bind(self.term, place, self.reducer.result(state));
        for (term, (kind, _)) in site.frame().spec.body.terms.iter().enumerate() {
            if let Term::Partial(element, of) = kind
                && of[0] == self.term
            {
                site.bind(term, place, state[*element]);
            }
        }
    }

    /// Likewise for a reduction, from its last state.
    pub fn bind(&self, site: &mut Site<'_, 'b>, state: &[Elem<'b>]) {
        self.bind_at(site, self.place, state);
    }

    /// The places of a site that are in its row.
    pub fn places(&self, site: &Site<'_, 'b>) -> Vec<usize> {
        let spec = site.frame().spec;
        let is_along = spec.pack.is_some_and(|(axis, _)| spec.body.row_axes().contains(&axis));
        if is_along { (0..site.width).collect() } else { vec![self.place] }
    }

    /// The values of its operands at one place of a site.
    pub fn operands(&self, site: &mut Site<'_, 'b>, place: usize) -> State<'b> {
        self.operands.iter().map(|&operand| site.value(operand, place)).collect()
    }

    /// The state that those stand for.
    pub fn lift(&self, operands: &[Elem<'b>]) -> State<'b> {
        match self.input {
            Input::Elements => self.reducer.lift(operands),
            Input::State | Input::Unscaled => operands.into(),
            Input::Scaled => [operands[0].map(|part| part * SUM_SCALE)][..].into(),
        }
    }

    /// `state`, or the identity where a site is outside the row.
    pub fn masked(&self, state: State<'b>, is_inside: Option<Val<'b>>) -> State<'b> {
        let pairs = state.iter().zip(&self.identity);
        pairs.map(|(&elem, &none)| is_inside.map_or(elem, |is| elem.or_else(is, none))).collect()
    }
}
