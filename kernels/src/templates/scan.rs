//! One step of a scan: the prefixes of the elements that a work-item, a team or a group holds.
//!
//! Floats are combined as a fixed tree of contiguous ranges, and each prefix is the value of that
//! tree with the later elements left out. Rounding is monotonic, so a running sum then moves the way
//! of each term, and is level at a zero. A range that other work-items have summed is joined to its
//! neighbours by [`Reducer::offset`].

use super::ScanKind;
use super::accumulator::{Input, Total};
use super::eval::Site;
use super::team::Team;
use crate::ir::{Binary, Ty, Val};
use crate::ops::{Elem, Reducer, SUM_SCALE, State, StateVar};

/// A site, and whether it is inside the row unless it always is.
pub(super) type Step<'f, 'b> = (Site<'f, 'b>, Option<Val<'b>>);

/// How a step's own prefixes become those of the row.
pub(super) struct Carry<'b> {
    /// What [`Reducer::prepend`] takes.
    earlier: Vec<State<'b>>,
    /// What [`Reducer::offset`] then takes, or nothing.
    ends: Vec<State<'b>>,
}

impl<'b> Carry<'b> {
    /// After all that a work-item has accumulated.
    pub fn of(total: &Total<'b>) -> Self {
        Self { earlier: total.addends(), ends: total.ends.clone() }
    }

    /// For a step with this total, between these two values of the scan.
    pub fn between(reducer: Reducer, [before, total, after]: [State<'b>; 3]) -> Self {
        if reducer.is_monotonic(total[0].dtype) {
            Self { earlier: Vec::new(), ends: vec![before, total, after] }
        } else {
            Self { earlier: vec![before], ends: Vec::new() }
        }
    }

    /// The row's prefix, from a `local` one that comes after some `nearer` states of the step. It
    /// has as many elements as `local`.
    fn apply(&self, reducer: Reducer, nearer: &[State<'b>], local: &[Elem<'b>]) -> State<'b> {
        let len = local.len();
        let earlier = nearer.iter().chain(&self.earlier).map(|state| state[..len].into());
        let prefix = reducer.prepend(&earlier.collect::<Vec<_>>(), local);
        match &self.ends[..] {
            [before, total, after] => {
                reducer.offset(&prefix, [before, total, after].map(|end| &end[..len]))
            }
            _ => prefix,
        }
    }
}

/// The work-items that share a step. Each site of a team comes after the same site of the members
/// before. A lockstep group has one site, and only sums.
#[derive(Clone, Copy)]
pub(super) enum Scope<'t, 'f, 'b> {
    Item,
    Team(&'t Team<'f, 'b>),
    Group,
}

/// The operands at each place of a site, and whether it is inside the row.
type Operands<'b> = (Vec<State<'b>>, Option<Val<'b>>);

/// The prefix at each place of each site, if they are wanted, and the total of the step.
type Prefixes<'b> = (Vec<State<'b>>, State<'b>);

impl<'f, 'b> Scope<'_, 'f, 'b> {
    /// Binds the scan's term at each site, given a carry. Gives the total of the step.
    pub fn scan(
        self,
        total: &Total<'b>,
        sites: &mut [Step<'f, 'b>],
        carry: Option<&Carry<'b>>,
    ) -> State<'b> {
        let operands = operands(total, sites);
        let (prefixes, sum) = match (total.reducer, total.input) {
            (Reducer::ScaledSum, Input::Elements) => self.scaled_if_large(total, &operands, carry),
            _ => self.prefixes(total, &operands, &|x| total.lift(x), carry),
        };
        let mut prefixes = prefixes.into_iter();
        for ((site, _), (operands, _)) in sites.iter_mut().zip(&operands) {
            for ((place, own), mut prefix) in
                total.places(site).into_iter().zip(operands).zip(&mut prefixes)
            {
                if total.scan == Some(ScanKind::Exclusive) {
                    prefix[0] = prefix[0].zip(own[0], |sum, own| sum - own);
                }
                total.bind_at(site, place, &prefix);
            }
        }
        sum
    }

    /// What [`Self::scan`] would give, with less work where the order does not show.
    pub fn total(self, total: &Total<'b>, sites: &mut [Step<'f, 'b>]) -> State<'b> {
        let (Self::Team(team), false) = (self, total.is_monotonic()) else {
            return self.scan(total, sites, None);
        };
        let own = operands(total, sites).into_iter().map(|(places, is_inside)| {
            let states = places.iter().map(|operands| total.lift(operands));
            let sum = states.reduce(|sum, x| total.reducer.combine(&sum, &x));
            total.masked(sum.expect("a site has a place"), is_inside)
        });
        team.combine(total.reducer, total.reducer.combine_all(&own.collect::<Vec<_>>()))
    }

    fn prefixes(
        self,
        total: &Total<'b>,
        sites: &[Operands<'b>],
        lift: &dyn Fn(&[Elem<'b>]) -> State<'b>,
        carry: Option<&Carry<'b>>,
    ) -> Prefixes<'b> {
        let (reducer, mut prefixes, mut running) = (total.reducer, Vec::new(), None);
        let each = |state: &State<'b>, f: fn(Val<'b>) -> Val<'b>| -> State<'b> {
            state.iter().map(|elem| elem.map(f)).collect()
        };
        for (places, is_inside) in sites {
            let mut local: Vec<State<'b>> = Vec::new();
            for own in places.iter().map(|operands| lift(operands)) {
                local.push(local.last().map_or(own.clone(), |sum| reducer.combine(sum, &own)));
            }
            let own = total.masked(local[local.len() - 1].clone(), *is_inside);
            let (mut nearer, sum) = match self {
                Self::Item => (Vec::new(), own),
                Self::Team(team) => team.scan(reducer, &own, &total.identity),
                Self::Group => {
                    local = vec![each(&own, Val::group_scan)];
                    (Vec::new(), each(&local[0], Val::group_last))
                }
            };
            nearer.extend(running.clone());
            running =
                Some(running.map_or(sum.clone(), |all: State<'b>| reducer.combine(&all, &sum)));
            if let Some(carry) = carry {
                prefixes.extend(local.iter().map(|local| carry.apply(reducer, &nearer, local)));
            }
        }
        (prefixes, running.expect("a step has a site"))
    }

    /// For a [`Reducer::ScaledSum`]: scans the scaled terms only if a plain sum might overflow. Each
    /// prefix is then its result alone.
    fn scaled_if_large(
        self,
        total: &Total<'b>,
        sites: &[Operands<'b>],
        carry: Option<&Carry<'b>>,
    ) -> Prefixes<'b> {
        let (reducer, zero) = (total.reducer, total.identity[0]);
        let size = |x: &State<'b>| x[0].im.map_or(x[0].re.abs(), |im| x[0].re.abs() + im.abs());
        let sum = |a: Val<'b>, b: Val<'b>| a + b;
        let own = sites.iter().flat_map(|(places, _)| places).map(size).reduce(sum);
        let own = own.expect("a step has an element");
        let carried = carry
            .iter()
            .flat_map(|carry| carry.earlier.last().into_iter().chain(carry.ends.first()));
        let carried = carried.map(size);
        let bound = match self {
            Self::Item => carried.fold(own, sum),
            Self::Team(team) => team.subgroup_sum(carried.fold(own, sum)),
            Self::Group => carried.fold(own.group_reduce(Binary::Add), sum),
        };
        let greatest = if bound.ty() == Ty::F32 { f32::MAX.into() } else { f64::MAX };

        let places = sites.iter().map(|(places, _)| places.len()).sum::<usize>();
        let results = StateVar::new(&vec![zero; if carry.is_some() { places } else { 0 }]);
        let totals = StateVar::new(&total.identity);
        let keep = |prefixes: Vec<State<'b>>, sum: &[Elem<'b>]| {
            results.set(&prefixes.iter().map(|prefix| reducer.result(prefix)).collect::<Vec<_>>());
            totals.set(sum);
        };
        zero.re.builder().branch(
            bound.lt(greatest / 2.0),
            || {
                let (prefixes, sum) = self.prefixes(total, sites, &|x| x.into(), carry);
                keep(prefixes, &[sum[0], sum[0].map(|part| part * SUM_SCALE)]);
            },
            || {
                let (prefixes, sum) = self.prefixes(total, sites, &|x| reducer.lift(x), carry);
                keep(prefixes, &sum);
            },
        );
        (results.get().iter().map(|&result| [result][..].into()).collect(), totals.get())
    }
}

fn operands<'b>(total: &Total<'b>, sites: &mut [Step<'_, 'b>]) -> Vec<Operands<'b>> {
    let at = |(site, is_inside): &mut Step<'_, 'b>| {
        let places = total.places(site).into_iter();
        (places.map(|place| total.operands(site, place)).collect(), *is_inside)
    };
    sites.iter_mut().map(at).collect()
}
