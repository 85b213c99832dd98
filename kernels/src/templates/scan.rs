//! One step of a scan: the prefixes of the elements that a work-item, a cooperative group or a
//! lockstep work-group holds at once.
//!
//! A step scans at three levels. Each work-item scans the components of a vector serially. The
//! lanes scan the vectors' aggregates, by a Sklansky scan or a lockstep instruction. A running
//! aggregate then links the step's unrolled vectors. Last, a [`Carry`] adds all that comes before
//! the step in the row.
//!
//! # Monotonic scans
//!
//! A parallel scan of floats usually rounds each prefix in a different order, so a running sum of
//! positive terms can fall. Here floats are combined in a fixed tree of contiguous ranges, and each
//! prefix is the value of that tree with the later elements left out. Each rounding is monotonic,
//! so a running sum rises at a positive term or stays, and never changes at a zero. This is why
//! aggregates are kept in lists for [`Reducer::prepend`], rather than combined early. Where a
//! range's carry was rounded in another order, [`Reducer::apply_carry`] clamps its prefixes to fit.

use super::ScanKind;
use super::accumulator::{Accumulator, Input};
use super::cooperative::CooperativeGroup;
use super::point::MaskedPoint;
use crate::ir::{Binary, Ty, Val};
use crate::ops::{Elem, Reducer, SUM_SCALE, State, StateVar};

/// The carry-in of a step, which turns its local prefixes into those of the row.
pub(super) struct Carry<'b> {
    /// The aggregates before the step, the nearest first, for [`Reducer::prepend`].
    earlier: Vec<State<'b>>,
    /// For a monotonic scan: the value before the range, its aggregate, and the value after it, as
    /// [`Reducer::apply_carry`] takes them. Otherwise empty.
    ends: Vec<State<'b>>,
}

impl<'b> Carry<'b> {
    /// The carry of a step that follows all that an accumulator has taken.
    pub fn of(acc: &Accumulator<'b>) -> Self {
        Self { earlier: acc.addends(), ends: acc.ends.clone() }
    }

    /// The carry of a step, given the scan's value before it, its aggregate, and the value after
    /// it.
    pub fn between(reducer: Reducer, [before, aggregate, after]: [State<'b>; 3]) -> Self {
        if reducer.is_monotonic(aggregate[0].dtype) {
            Self { earlier: Vec::new(), ends: vec![before, aggregate, after] }
        } else {
            Self { earlier: vec![before], ends: Vec::new() }
        }
    }

    /// The row's prefix, from a `local` one that follows the `nearer` aggregates within the step.
    /// The result has as many elements as `local`.
    fn apply(&self, reducer: Reducer, nearer: &[State<'b>], local: &[Elem<'b>]) -> State<'b> {
        let len = local.len();
        let earlier = nearer.iter().chain(&self.earlier).map(|state| state[..len].into());
        let prefix = reducer.prepend(&earlier.collect::<Vec<_>>(), local);
        match &self.ends[..] {
            [before, aggregate, after] => {
                reducer.apply_carry(&prefix, [before, aggregate, after].map(|end| &end[..len]))
            }
            _ => prefix,
        }
    }
}

/// The work-items that scan a step together.
#[derive(Clone, Copy)]
pub(super) enum Scope<'t, 'c, 'b> {
    /// One work-item by itself.
    WorkItem,
    /// A cooperative group. The row's order is the first point of every lane, then the second, and
    /// so on.
    Cooperative(&'t CooperativeGroup<'c, 'b>),
    /// A lockstep work-group, with one point in each work-item. It can only scan sums.
    Lockstep,
}

/// The reducer's operands in each component of a point, and the point's predicate.
type Operands<'b> = (Vec<State<'b>>, Option<Val<'b>>);

/// The prefix in each component of each point, or none if there is no carry, and the step's
/// aggregate.
type Prefixes<'b> = (Vec<State<'b>>, State<'b>);

impl<'c, 'b> Scope<'_, 'c, 'b> {
    /// Returns the step's aggregate. Given a carry, it also binds the scan's term at each point.
    pub fn scan(
        self,
        acc: &Accumulator<'b>,
        points: &mut [MaskedPoint<'c, 'b>],
        carry: Option<&Carry<'b>>,
    ) -> State<'b> {
        let operands = operands(acc, points);
        let (prefixes, sum) = match (acc.reducer, acc.input) {
            (Reducer::ScaledSum, Input::Elements) => self.scaled_if_large(acc, &operands, carry),
            _ => self.prefixes(acc, &operands, &|x| acc.lift(x), carry),
        };
        let mut prefixes = prefixes.into_iter();
        for ((point, _), (operands, _)) in points.iter_mut().zip(&operands) {
            for ((component, own), mut prefix) in
                acc.components(point).into_iter().zip(operands).zip(&mut prefixes)
            {
                // Only sums of integers are exclusive, so subtracting the element is exact.
                if acc.scan == Some(ScanKind::Exclusive) {
                    prefix[0] = prefix[0].zip(own[0], |sum, own| sum - own);
                }
                acc.bind_at(point, component, &prefix);
            }
        }
        sum
    }

    /// The step's aggregate alone. A cooperative group reduces, which is cheaper than a scan,
    /// unless the order of rounding must be the scan's.
    pub fn aggregate(self, acc: &Accumulator<'b>, points: &mut [MaskedPoint<'c, 'b>]) -> State<'b> {
        let (Self::Cooperative(coop), false) = (self, acc.is_monotonic()) else {
            return self.scan(acc, points, None);
        };
        let own = operands(acc, points).into_iter().map(|(components, is_inside)| {
            let states = components.iter().map(|operands| acc.lift(operands));
            let sum = states.reduce(|sum, x| acc.reducer.combine(&sum, &x));
            acc.masked(sum.expect("a point has a component"), is_inside)
        });
        coop.reduce_in_subgroup(acc.reducer, acc.reducer.combine_all(&own.collect::<Vec<_>>()))
    }

    /// Scans the step. `lift` makes a state from one element's operands.
    fn prefixes(
        self,
        acc: &Accumulator<'b>,
        points: &[Operands<'b>],
        lift: &dyn Fn(&[Elem<'b>]) -> State<'b>,
        carry: Option<&Carry<'b>>,
    ) -> Prefixes<'b> {
        let (reducer, mut prefixes, mut running) = (acc.reducer, Vec::new(), None);
        let each = |state: &State<'b>, f: fn(Val<'b>) -> Val<'b>| -> State<'b> {
            state.iter().map(|elem| elem.map(f)).collect()
        };
        for (components, is_inside) in points {
            let mut local: Vec<State<'b>> = Vec::new();
            for own in components.iter().map(|operands| lift(operands)) {
                local.push(local.last().map_or(own.clone(), |sum| reducer.combine(sum, &own)));
            }
            let own = acc.masked(local[local.len() - 1].clone(), *is_inside);
            let (mut nearer, sum) = match self {
                Self::WorkItem => (Vec::new(), own),
                Self::Cooperative(coop) => coop.scan(reducer, &own, &acc.identity),
                Self::Lockstep => {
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
        (prefixes, running.expect("a step has a point"))
    }

    /// Scans a step of a [`Reducer::ScaledSum`]. The scaled terms are scanned only if the sum of
    /// magnitudes shows that the plain sum might overflow. Each prefix comes back as a result, not
    /// as a full state.
    fn scaled_if_large(
        self,
        acc: &Accumulator<'b>,
        points: &[Operands<'b>],
        carry: Option<&Carry<'b>>,
    ) -> Prefixes<'b> {
        let (reducer, zero) = (acc.reducer, acc.identity[0]);
        let size = |x: &State<'b>| x[0].im.map_or(x[0].re.abs(), |im| x[0].re.abs() + im.abs());
        let sum = |a: Val<'b>, b: Val<'b>| a + b;
        let own = points.iter().flat_map(|(components, _)| components).map(size).reduce(sum);
        let own = own.expect("a step has an element");
        let carried = carry
            .iter()
            .flat_map(|carry| carry.earlier.last().into_iter().chain(carry.ends.first()));
        let carried = carried.map(size);
        let bound = match self {
            Self::WorkItem => carried.fold(own, sum),
            Self::Cooperative(coop) => coop.subgroup_sum(carried.fold(own, sum)),
            Self::Lockstep => carried.fold(own.group_reduce(Binary::Add), sum),
        };
        let greatest = if bound.ty() == Ty::F32 { f32::MAX.into() } else { f64::MAX };

        let components = points.iter().map(|(components, _)| components.len()).sum::<usize>();
        let results = StateVar::new(&vec![zero; if carry.is_some() { components } else { 0 }]);
        let aggregate = StateVar::new(&acc.identity);
        let keep = |prefixes: Vec<State<'b>>, sum: &[Elem<'b>]| {
            results.set(&prefixes.iter().map(|prefix| reducer.result(prefix)).collect::<Vec<_>>());
            aggregate.set(sum);
        };
        zero.re.builder().branch(
            bound.lt(greatest / 2.0),
            || {
                let (prefixes, sum) = self.prefixes(acc, points, &|x| x.into(), carry);
                keep(prefixes, &[sum[0], sum[0].map(|part| part * SUM_SCALE)]);
            },
            || {
                let (prefixes, sum) = self.prefixes(acc, points, &|x| reducer.lift(x), carry);
                keep(prefixes, &sum);
            },
        );
        (results.get().iter().map(|&result| [result][..].into()).collect(), aggregate.get())
    }
}

/// Computes the reducer's operands at each point.
fn operands<'b>(acc: &Accumulator<'b>, points: &mut [MaskedPoint<'_, 'b>]) -> Vec<Operands<'b>> {
    let at = |(point, is_inside): &mut MaskedPoint<'_, 'b>| {
        let components = acc.components(point).into_iter();
        (components.map(|component| acc.operands(point, component)).collect(), *is_inside)
    };
    points.iter_mut().map(at).collect()
}
