//! Splits a reduction or scan of long rows into several kernels, so that chunks run in parallel.
//!
//! A reduction takes two: one writes the aggregate of each chunk, and one reduces those. A scan
//! takes three (reduce-then-scan): one writes the aggregates, one scans them into carries, and one
//! scans each chunk from its carry. There are no atomics, so the order of rounding is fixed.

use super::nest::{AxisKind, LoopNest, Operand};
use crate::layout::Strides;
use smallvec::SmallVec;
use usm_kernels::DType;
use usm_kernels::ops::Reducer;
use usm_kernels::templates::{Role, ScanKind, Term};

/// From this many rows on, the aggregates are laid out with rows contiguous, so that the next
/// kernel runs across rows. With fewer, chunks are contiguous.
const MANY_ROWS: usize = 256;

/// The kernels for a one-pass nest whose last outer axis numbers the chunks.
pub(super) struct Split {
    /// The first kernel, which writes the aggregates. Unless the nest scans, it also makes the
    /// stores along the row.
    pub first: LoopNest,
    original: LoopNest,
    aggregates: Vec<Partials>,
}

/// The temporaries of one reduction or scan. Each list has an operand for each element of its
/// state.
struct Partials {
    term: usize,
    reducer: Reducer,
    /// The aggregate of each chunk.
    aggregates: Vec<Operand>,
    /// For a scan, its value after each chunk. It is stored one chunk late, so reading from offset
    /// 0 gives the value before each. The first chunk so reads an entry that is never written, and
    /// takes the identity instead.
    ends: Vec<Operand>,
}

impl Split {
    /// `temporary` reserves a slot of so many bytes.
    pub fn new(original: LoopNest, temporary: &mut dyn FnMut(usize) -> usize) -> Self {
        let body = original.body();
        let (chunk_axis, points) = (body.outer - 1, original.points(AxisKind::Outer));
        let mut order: Vec<usize> = (0..=chunk_axis).collect();
        if points / original.axes[chunk_axis].extent >= MANY_ROWS {
            order.rotate_right(1);
        }
        let (mut strides, mut next) = (Strides::from_elem(0, original.axes.len()), 1);
        for &axis in order.iter().rev() {
            (strides[axis], next) = (next, next * original.axes[axis].extent as isize);
        }

        let (mut first, mut aggregates) = (original.clone(), Vec::new());
        first.stores.retain(|store| body.spans_row(store.0) && !body.scans());
        let is_monotonic = |(term, dtype): &(Term, DType)| match term {
            Term::Scan(reducer, ..) => reducer.is_monotonic(*dtype),
            _ => false,
        };
        let is_in_order = original.terms.iter().any(is_monotonic);
        for (at, (term, dtype)) in original.terms.iter().enumerate() {
            let Some(reducer) = term.row_reducer() else { continue };
            let mut memory = |origin: isize| -> Vec<Operand> {
                let element = |dtype: DType| {
                    let slot = temporary((points + origin as usize) * dtype.size());
                    Operand { origin, ..Operand::new(slot, strides.clone(), dtype, Role::Write) }
                };
                body.state_types(at).into_iter().map(element).collect()
            };
            let ends = if body.scans() { memory(strides[chunk_axis]) } else { Vec::new() };
            let partials = Partials { term: at, reducer, aggregates: memory(0), ends };
            let aggregate = match is_in_order {
                true => Term::Scan(reducer, term.operands().into(), ScanKind::Last),
                false => Term::Reduce(reducer, term.operands().into()),
            };
            let aggregate = first.push_term(aggregate, *dtype);
            first.store_state(aggregate, &partials.aggregates);
            aggregates.push(partials);
        }
        first.canonicalize(0..first.terms.len());
        Self { first, original, aggregates }
    }

    /// The original nest, with the operands of each reduction or scan rewritten by `change`.
    fn with_aggregates(
        &self,
        change: impl Fn(&mut LoopNest, &Partials, &mut Operands),
    ) -> LoopNest {
        let (mut nest, count) = (self.original.clone(), self.original.terms.len());
        for partials in &self.aggregates {
            let mut term = nest.terms[partials.term].0.clone();
            if let Term::Reduce(_, operands) | Term::Scan(_, operands, _) = &mut term {
                change(&mut nest, partials, operands);
            }
            nest.terms[partials.term].0 = term;
        }
        let order = (count..nest.terms.len()).chain(0..count);
        let body = nest.body();
        nest.stores.retain(|store| body.scans() || !body.spans_row(store.0));
        nest.canonicalize(order);
        nest
    }

    /// The second kernel of a reduction, which reduces the aggregates and does all the work that
    /// follows. The last `axes` outer axes index the aggregates of one result.
    pub fn second(&self, axes: usize) -> LoopNest {
        let change = |nest: &mut LoopNest, partials: &Partials, operands: &mut Operands| {
            *operands = [nest.load_state(&partials.aggregates)][..].into();
        };
        along_chunks(self.with_aggregates(change), axes)
    }

    /// The second kernel of a scan, which scans the aggregates.
    pub fn carries(&self) -> LoopNest {
        let mut nest = LoopNest { axes: self.original.axes.clone(), ..LoopNest::default() };
        for Partials { term, reducer, aggregates, ends } in &self.aggregates {
            let aggregates = [nest.load_state(aggregates)][..].into();
            let scan = Term::Scan(*reducer, aggregates, ScanKind::Inclusive);
            let scan = nest.push_term(scan, self.original.terms[*term].1);
            nest.store_state(scan, ends);
        }
        along_chunks(nest, 1)
    }

    /// The third kernel of a scan: the original nest, with each chunk starting from its carry.
    pub fn last(&self) -> LoopNest {
        self.with_aggregates(|nest, Partials { term, reducer, aggregates, ends }, operands| {
            let starts = ends.iter().map(|end| Operand { origin: 0, ..end.clone() });
            operands.push(nest.load_state(&starts.collect::<Vec<_>>()));
            if reducer.is_monotonic(nest.terms[*term].1) {
                operands.extend([aggregates, ends].map(|state| nest.load_state(state)));
            }
        })
    }
}

type Operands = SmallVec<[usize; 3]>;

impl LoopNest {
    /// Adds the terms that load a state from one operand for each element, and returns the state's
    /// term.
    fn load_state(&mut self, elements: &[Operand]) -> usize {
        let load =
            |element: &Operand| self.push_load(Operand { role: Role::Read, ..element.clone() });
        let loads = elements.iter().map(load).collect();
        self.push_term(Term::State(loads), elements[0].dtype)
    }

    /// Stores the state of a reduction or a scan, to one operand for each element.
    fn store_state(&mut self, term: usize, elements: &[Operand]) {
        for (at, element) in elements.iter().enumerate() {
            let partial = self.push_term(Term::StateElement(at, [term][..].into()), element.dtype);
            let written = self.push_operand(element.clone());
            self.stores.push((written, partial));
        }
    }
}

/// Makes the last `axes` outer axes the row, in a nest that no longer depends on its old row axes.
fn along_chunks(mut nest: LoopNest, axes: usize) -> LoopNest {
    let outer = nest.axes_of(AxisKind::Outer).count();
    nest.axes.iter_mut().filter(|axis| axis.kind == AxisKind::Row).for_each(|axis| axis.extent = 1);
    nest.axes[outer - axes..outer].iter_mut().for_each(|axis| axis.kind = AxisKind::Row);
    nest
}
