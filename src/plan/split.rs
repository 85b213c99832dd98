//! Cuts long rows into pieces. A first kernel reduces each piece, and what follows combines those
//! totals in a fixed order.

use super::nest::{Axis, LoopNest, Operand, Purpose, Source};
use crate::layout::Strides;
use smallvec::SmallVec;
use usm_kernels::DType;
use usm_kernels::ops::Reducer;
use usm_kernels::templates::{Role, ScanKind, Term};

/// With this many rows, the totals are combined across them. With fewer it is along the pieces.
const MANY_ROWS: usize = 256;

/// A nest that walks its row once and whose last outer axis numbers the pieces, in two halves.
pub(super) struct Split {
    /// Writes the totals, and also the stores along the row if it has no scan.
    pub first: LoopNest,
    whole: LoopNest,
    totals: Vec<Partials>,
}

/// The memory for each element of the state of one reduction or scan.
struct Partials {
    term: usize,
    reducer: Reducer,
    /// The total of each piece.
    totals: Vec<Operand>,
    /// For a scan, its value after each piece. One piece earlier is its value before.
    ends: Vec<Operand>,
}

impl Split {
    /// `buffer` gives a slot of so many bytes.
    pub fn new(whole: LoopNest, buffer: &mut dyn FnMut(usize) -> usize) -> Self {
        let body = whole.body();
        let (piece, points) = (body.outer - 1, whole.points(Purpose::Outer));
        let mut order: Vec<usize> = (0..=piece).collect();
        if points / whole.axes[piece].extent >= MANY_ROWS {
            order.rotate_right(1);
        }
        let (mut strides, mut next) = (Strides::from_elem(0, whole.axes.len()), 1);
        for &axis in order.iter().rev() {
            (strides[axis], next) = (next, next * whole.axes[axis].extent as isize);
        }

        let (mut first, mut totals) = (whole.clone(), Vec::new());
        first.stores.retain(|store| body.spans_row(store.0) && !body.scans());
        let is_monotonic = |(term, dtype): &(Term, DType)| matches!(term, Term::Scan(reducer, ..) if reducer.is_monotonic(*dtype));
        let is_in_order = whole.terms.iter().any(is_monotonic);
        for (at, (term, dtype)) in whole.terms.iter().enumerate() {
            let Some(reducer) = term.row_reducer() else { continue };
            let mut memory = |origin: isize| -> Vec<Operand> {
                let element = |dtype: DType| {
                    let slot = buffer((points + origin as usize) * dtype.size());
                    Operand { origin, ..Operand::new(slot, strides.clone(), dtype, Role::Write) }
                };
                body.state_types(at).into_iter().map(element).collect()
            };
            let ends = if body.scans() { memory(strides[piece]) } else { Vec::new() };
            let partials = Partials { term: at, reducer, totals: memory(0), ends };
            let total = match is_in_order {
                true => Term::Scan(reducer, term.operands().into(), ScanKind::Last),
                false => Term::Reduce(reducer, term.operands().into()),
            };
            let total = first.push_term(total, *dtype);
            first.store_state(total, &partials.totals);
            totals.push(partials);
        }
        first.tidy(0..first.terms.len());
        Self { first, whole, totals }
    }

    /// The whole nest, with the operands of each reduction or scan changed by `change`.
    fn with_totals(&self, change: impl Fn(&mut LoopNest, &Partials, &mut Operands)) -> LoopNest {
        let (mut nest, count) = (self.whole.clone(), self.whole.terms.len());
        for partials in &self.totals {
            let mut term = nest.terms[partials.term].0.clone();
            if let Term::Reduce(_, operands) | Term::Scan(_, operands, _) = &mut term {
                change(&mut nest, partials, operands);
            }
            nest.terms[partials.term].0 = term;
        }
        let order = (count..nest.terms.len()).chain(0..count);
        let body = nest.body();
        nest.stores.retain(|store| body.scans() || !body.spans_row(store.0));
        nest.tidy(order);
        nest
    }

    /// For reductions: the nest that reduces the totals and does all that comes after. So many of
    /// the last outer axes number the totals of one result.
    pub fn second(&self, axes: usize) -> LoopNest {
        let change = |nest: &mut LoopNest, partials: &Partials, operands: &mut Operands| {
            *operands = [nest.load_state(&partials.totals)][..].into();
        };
        along_pieces(self.with_totals(change), axes)
    }

    /// For scans: the nest that scans the totals.
    pub fn carries(&self) -> LoopNest {
        let mut nest = LoopNest { axes: self.whole.axes.clone(), ..LoopNest::default() };
        for Partials { term, reducer, totals, ends } in &self.totals {
            let totals = [nest.load_state(totals)][..].into();
            let scan = Term::Scan(*reducer, totals, ScanKind::Inclusive);
            let scan = nest.push_term(scan, self.whole.terms[*term].1);
            nest.store_state(scan, ends);
        }
        along_pieces(nest, 1)
    }

    /// For scans: the whole nest, with each piece starting from its carry.
    pub fn last(&self) -> LoopNest {
        self.with_totals(|nest, Partials { term, reducer, totals, ends }, operands| {
            let starts = ends.iter().map(|end| Operand { origin: 0, ..end.clone() });
            operands.push(nest.load_state(&starts.collect::<Vec<_>>()));
            if reducer.is_monotonic(nest.terms[*term].1) {
                operands.extend([totals, ends].map(|state| nest.load_state(state)));
            }
        })
    }
}

type Operands = SmallVec<[usize; 3]>;

impl LoopNest {
    /// Adds the term for a state whose elements are in this memory.
    fn load_state(&mut self, elements: &[Operand]) -> usize {
        let load =
            |element: &Operand| self.push_load(Operand { role: Role::Read, ..element.clone() });
        let loads = elements.iter().map(load).collect();
        self.push_term(Term::State(loads), elements[0].dtype)
    }

    /// Stores the state of a reduction or a scan likewise.
    fn store_state(&mut self, term: usize, elements: &[Operand]) {
        for (at, element) in elements.iter().enumerate() {
            let partial = self.push_term(Term::Partial(at, [term][..].into()), element.dtype);
            let written = self.push_operand(element.clone());
            self.stores.push((written, partial));
        }
    }
}

/// For a nest whose pieces pass on their totals within one kernel: adds the memory for that, and
/// gives the nest that must clear it first.
pub(super) fn add_board(nest: &mut LoopNest, buffer: &mut dyn FnMut(usize) -> usize) -> LoopNest {
    let (extent, dtype) = (nest.body().board_len(nest.points(Purpose::Outer)), DType::U64);
    let (slot, nowhere) = (buffer(extent * dtype.size()), Strides::from_elem(0, nest.axes.len()));
    nest.push_operand(Operand { reach: extent, ..Operand::new(slot, nowhere, dtype, Role::Board) });
    LoopNest {
        axes: vec![Axis { extent, purpose: Purpose::Outer }],
        operands: vec![Operand::new(slot, Strides::from_elem(1, 1), dtype, Role::Write)],
        scalars: vec![Source::Constant([0; 2])],
        terms: vec![(Term::Scalar(0), dtype)],
        stores: vec![(0, 0)],
    }
}

/// Makes the last outer axes the row of a nest that no longer moves along its old one.
fn along_pieces(mut nest: LoopNest, axes: usize) -> LoopNest {
    let outer = nest.axes_for(Purpose::Outer).count();
    nest.axes
        .iter_mut()
        .filter(|axis| axis.purpose == Purpose::Row)
        .for_each(|axis| axis.extent = 1);
    nest.axes[outer - axes..outer].iter_mut().for_each(|axis| axis.purpose = Purpose::Row);
    nest
}
