//! Cuts long rows into pieces. A first kernel reduces each piece, and what follows combines those
//! totals in a fixed order.

use super::draft::{Axis, Draft, Operand, Purpose, Source};
use crate::layout::Strides;
use smallvec::SmallVec;
use usm_kernels::DType;
use usm_kernels::ops::Reducer;
use usm_kernels::templates::{Role, Term};

/// With this many rows, the totals are combined across them. With fewer it is along the pieces.
const MANY_ROWS: usize = 256;

/// A draft that walks its row once and whose last outer axis numbers the pieces, in two halves.
pub(super) struct Split {
    /// Writes the totals, and also the stores along the row if it has no scan.
    pub first: Draft,
    whole: Draft,
    /// Each reduction or scan, with the memory for each element of its state.
    totals: Vec<(usize, Reducer, Vec<Operand>)>,
}

impl Split {
    /// `buffer` gives a slot of so many bytes.
    pub fn new(whole: Draft, buffer: &mut dyn FnMut(usize) -> usize) -> Self {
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
        for (at, (term, _)) in whole.terms.iter().enumerate() {
            let (Term::Reduce(reducer, operands) | Term::Scan(reducer, operands, _)) = term else {
                continue;
            };
            let keep = |(reducer, operands): (Reducer, &[usize])| {
                let dtype = whole.terms[operands[operands.len() - 1]].1;
                let operand = Operand::new(
                    buffer(points * dtype.size()),
                    strides.clone(),
                    dtype,
                    Role::Write,
                );
                let total = first.push_term(Term::Reduce(reducer, operands.into()), dtype);
                let written = first.push_operand(operand.clone());
                first.stores.push((written, total));
                operand
            };
            totals.push((at, *reducer, parts(*reducer, operands).map(keep).collect()));
        }
        first.tidy(0..first.terms.len());
        Self { first, whole, totals }
    }

    /// The whole draft, with each reduction or scan changed by `change`, which is given its totals.
    fn with_totals(
        &self,
        change: impl Fn(&mut SmallVec<[usize; 3]>, SmallVec<[usize; 3]>),
    ) -> Draft {
        let (mut draft, count) = (self.whole.clone(), self.whole.terms.len());
        for (at, _, totals) in &self.totals {
            let loads = totals
                .iter()
                .map(|total| draft.push_load(Operand { role: Role::Read, ..total.clone() }));
            let loads = loads.collect();
            if let Term::Reduce(_, operands) | Term::Scan(_, operands, _) = &mut draft.terms[*at].0
            {
                change(operands, loads);
            }
        }
        let order = (count..draft.terms.len()).chain(0..count);
        let body = draft.body();
        draft.stores.retain(|store| body.scans() || !body.spans_row(store.0));
        draft.tidy(order);
        draft
    }

    /// For reductions: the draft that reduces the totals and does all that comes after. So many of
    /// the last outer axes number the totals of one result.
    pub fn second(&self, axes: usize) -> Draft {
        along_pieces(self.with_totals(|operands, totals| *operands = totals), axes)
    }

    /// For scans: the draft that turns each total, in place, into that of the pieces before it.
    pub fn carries(&self) -> Draft {
        let mut draft = Draft { axes: self.whole.axes.clone(), ..Draft::default() };
        for (_, reducer, totals) in &self.totals {
            let first = draft.operands.len();
            let loads: Vec<_> = totals.iter().map(|total| draft.push_load(total.clone())).collect();
            for (i, (reducer, operands)) in parts(*reducer, &loads).enumerate() {
                let scan =
                    draft.push_term(Term::Scan(reducer, operands.into(), true), totals[i].dtype);
                draft.stores.push((first + i, scan));
            }
        }
        along_pieces(draft, 1)
    }

    /// For scans: the whole draft, with each piece starting from its carry.
    pub fn last(&self) -> Draft {
        self.with_totals(|operands, carries| operands.extend(carries))
    }
}

/// For a draft whose pieces pass on their totals within one kernel: adds the memory for that, and
/// gives the draft that must clear it first.
pub(super) fn add_board(draft: &mut Draft, buffer: &mut dyn FnMut(usize) -> usize) -> Draft {
    let (extent, dtype) = (draft.body().board_len(draft.points(Purpose::Outer)), DType::U64);
    let (slot, nowhere) = (buffer(extent * dtype.size()), Strides::from_elem(0, draft.axes.len()));
    draft
        .push_operand(Operand { reach: extent, ..Operand::new(slot, nowhere, dtype, Role::Board) });
    Draft {
        axes: vec![Axis { extent, purpose: Purpose::Outer }],
        operands: vec![Operand::new(slot, Strides::from_elem(1, 1), dtype, Role::Write)],
        scalars: vec![Source::Constant(0)],
        terms: vec![(Term::Scalar(0), dtype)],
        stores: vec![(0, 0)],
    }
}

/// What gives each element of a reducer's state, and from which of its operands.
fn parts(reducer: Reducer, operands: &[usize]) -> impl Iterator<Item = (Reducer, &[usize])> {
    reducer.keyed().map(|(keys, _)| (keys, &operands[..1])).into_iter().chain([(reducer, operands)])
}

/// Makes the last outer axes the row of a draft that no longer moves along its old one.
fn along_pieces(mut draft: Draft, axes: usize) -> Draft {
    let outer = draft.axes_for(Purpose::Outer).count();
    draft
        .axes
        .iter_mut()
        .filter(|axis| axis.purpose == Purpose::Row)
        .for_each(|axis| axis.extent = 1);
    draft.axes[outer - axes..outer].iter_mut().for_each(|axis| axis.purpose = Purpose::Row);
    draft
}
