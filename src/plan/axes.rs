//! Loop transformations on a nest: reversal, interchange, collapsing and unrolling of its axes.

use super::nest::{Axis, AxisKind, LoopNest, Operand};
use crate::layout::members;
use usm_kernels::templates::{Combiner, Role, Term};

/// The longest reduction that is unrolled. Its length is then compiled into the kernel.
pub(crate) const MAX_UNROLLED_LEN: usize = 8;

impl LoopNest {
    /// Drops the axes of length 1, reverses those that run backwards through memory, sorts them
    /// from the slowest to the fastest, and collapses those that are contiguous.
    pub fn simplify(&mut self) {
        let long = (0..self.axes.len()).filter(|&axis| self.axes[axis].extent > 1);
        self.keep_axes(&long.collect::<Vec<_>>());
        // The row of a scan or a transform cannot be reversed, nor that of a short sum, which adds in NumPy's
        // order. Nor can a scatter whose order shows.
        let is_ordered = self.body().scans()
            || self.transformed().is_some()
            || self.points(AxisKind::Row) <= MAX_UNROLLED_LEN;
        let is_in_order = self.combiner().is_some_and(Combiner::is_sequential);
        for axis in (0..self.axes.len()).filter(|_| !is_in_order) {
            let kind = self.axes[axis].kind;
            if (kind == AxisKind::Outer || kind == AxisKind::Row && !is_ordered)
                && self.vote(|x| x.strides[axis].signum()) < 0
            {
                self.reverse_axis(axis);
            }
        }
        // An insertion sort, because the operands' votes need not give a total order.
        let mut order: Vec<usize> = (0..self.axes.len()).collect();
        for next in 1..order.len() {
            let mut position = next;
            for earlier in (0..next).rev() {
                match self.is_slower(order[next], order[earlier]) {
                    Some(true) => position = earlier,
                    Some(false) => break,
                    None => {}
                }
            }
            order[position..=next].rotate_right(1);
        }
        self.keep_axes(&order);
        (1..self.axes.len()).rev().for_each(|axis| self.try_collapse(axis));
    }

    /// Settles a question of axis order by the sign of the result. A map's first result decides if
    /// it has a preference, since only loads can be transposed through a tile. Otherwise each
    /// operand's preference is weighted by its bytes.
    fn vote(&self, preference: impl Fn(&Operand) -> isize) -> i128 {
        let first = preference(&self.operands[self.stores[0].0]);
        if first != 0 && self.axis_set(AxisKind::Row) == 0 {
            return first as i128;
        }
        self.memory_operands().map(|x| preference(x) as i128 * self.footprint(x) as i128).sum()
    }

    /// Whether axis `a` belongs before axis `b`, or `None` if the operands do not say.
    fn is_slower(&self, a: usize, b: usize) -> Option<bool> {
        let (first, second) = (self.axes[a].kind, self.axes[b].kind);
        if first != second || first == AxisKind::Unrolled {
            return Some(first < second);
        }
        let votes = self.vote(|x| match (x.strides[a].abs(), x.strides[b].abs()) {
            (0, _) | (_, 0) => 0,
            (a, b) => (a - b).signum(),
        });
        (votes != 0).then_some(votes > 0)
    }

    /// Reverses an axis.
    fn reverse_axis(&mut self, axis: usize) {
        for operand in &mut self.operands {
            operand.origin += operand.strides[axis] * (self.axes[axis].extent as isize - 1);
            operand.strides[axis] *= -1;
        }
    }

    /// Collapses an axis with the one before it, if one stride can serve both in every operand.
    fn try_collapse(&mut self, fast: usize) {
        let (slow, Axis { extent, kind }) = (fast - 1, self.axes[fast]);
        let is_contiguous =
            |x: &Operand| x.strides[fast].checked_mul(extent as isize) == Some(x.strides[slow]);
        if kind != AxisKind::Unrolled
            && self.axes[slow].kind == kind
            && self.operands.iter().all(is_contiguous)
        {
            self.axes[fast].extent *= self.axes[slow].extent;
            self.keep_axes(&(0..self.axes.len()).filter(|&axis| axis != slow).collect::<Vec<_>>());
        }
    }

    /// Permutes the axes into this order, and drops any that it leaves out.
    fn keep_axes(&mut self, order: &[usize]) {
        self.axes = order.iter().map(|&axis| self.axes[axis]).collect();
        for operand in &mut self.operands {
            operand.strides = order.iter().map(|&axis| operand.strides[axis]).collect();
        }
        for (term, _) in &mut self.terms {
            if let Term::UnrolledReduce(.., axes) = term {
                let new =
                    members(*axes).filter_map(|old| order.iter().position(|&axis| axis == old));
                *axes = new.map(|axis| 1 << axis).sum();
            }
        }
    }

    pub fn move_axis(&mut self, from: usize, to: usize) {
        let mut order: Vec<usize> = (0..self.axes.len()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.keep_axes(&order);
    }

    /// Adds a last outer axis, along which every operand has this stride, and returns its index.
    pub fn push_outer(&mut self, extent: usize, stride: isize) -> usize {
        let at = self.axes_of(AxisKind::Outer).count();
        self.axes.push(Axis { extent, kind: AxisKind::Outer });
        self.operands.iter_mut().for_each(|operand| operand.strides.push(stride));
        self.move_axis(self.axes.len() - 1, at);
        at
    }

    /// Makes a map of a nest whose reductions and scans were all dead, as the positions of a gather
    /// from a broadcast are. The row's axes become outer ones, or go if no store moves along them.
    pub fn dissolve_unused_row(&mut self) {
        if self.transformed().is_some()
            || self.terms.iter().any(|(term, _)| term.row_reducer().is_some())
        {
            return;
        }
        for axis in members(self.axis_set(AxisKind::Row)) {
            let moves = |&(to, _): &(usize, usize)| self.operands[to].strides[axis] != 0;
            let is_needed = self.scatters() || self.stores.iter().any(moves);
            let extent = if is_needed { self.axes[axis].extent } else { 1 };
            self.axes[axis] = Axis { extent, kind: AxisKind::Outer };
        }
    }

    pub fn scatters(&self) -> bool {
        self.operands.iter().any(|operand| operand.role == Role::Scatter)
    }

    /// Unrolls a short row, which turns the nest into a map, if its cost then stays within
    /// `max_cost`.
    pub fn unroll_short_row(&mut self, max_cost: usize) {
        let (row, len) = (self.axis_set(AxisKind::Row), self.points(AxisKind::Row));
        if row == 0 || len > MAX_UNROLLED_LEN {
            return;
        }
        let body = self.body();
        if body.cost() * len > max_cost || body.scans() || self.scatters() {
            return;
        }
        members(row).for_each(|axis| self.axes[axis].kind = AxisKind::Unrolled);
        for (term, _) in &mut self.terms {
            if let Term::Reduce(reducer, operands) = term {
                *term = Term::UnrolledReduce(*reducer, operands.clone(), row);
            }
        }
    }
}
