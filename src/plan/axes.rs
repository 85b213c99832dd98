//! Simplifies the axes of a nest, and moves them about.

use super::nest::{Axis, LoopNest, Operand, Purpose};
use crate::layout::members;
use usm_kernels::templates::{Role, Term};

/// The longest reduction that is unrolled. Its length is then part of the kernel.
pub(crate) const MAX_FOLD: usize = 8;

impl LoopNest {
    /// Makes the axes run forwards through memory, from the slowest to the fastest, and as few as
    /// can be.
    pub fn simplify(&mut self) {
        let long = (0..self.axes.len()).filter(|&axis| self.axes[axis].extent > 1);
        self.keep_axes(&long.collect::<Vec<_>>());
        // A scan has an order, and a short sum keeps NumPy's.
        let is_ordered = self.body().scans() || self.points(Purpose::Row) <= MAX_FOLD;
        for axis in 0..self.axes.len() {
            let purpose = self.axes[axis].purpose;
            if (purpose == Purpose::Outer || purpose == Purpose::Row && !is_ordered)
                && self.vote(|x| x.strides[axis].signum()) < 0
            {
                self.flip(axis);
            }
        }
        // The votes need not make a total order, which an insertion sort can bear.
        let mut order: Vec<usize> = (0..self.axes.len()).collect();
        for next in 1..order.len() {
            let mut place = next;
            for earlier in (0..next).rev() {
                match self.is_slower(order[next], order[earlier]) {
                    Some(true) => place = earlier,
                    Some(false) => break,
                    None => {}
                }
            }
            order[place..=next].rotate_right(1);
        }
        self.keep_axes(&order);
        (1..self.axes.len()).rev().for_each(|axis| self.try_merge(axis));
    }

    /// The opinion of a map's first result if it has one, since only reads can be turned round in
    /// a tile. Otherwise each operand has a say by its size.
    fn vote(&self, opinion: impl Fn(&Operand) -> isize) -> i128 {
        let first = opinion(&self.operands[self.stores[0].0]);
        if first != 0 && self.set_of(Purpose::Row) == 0 {
            return first as i128;
        }
        self.memory().map(|x| opinion(x) as i128 * self.footprint(x) as i128).sum()
    }

    fn is_slower(&self, a: usize, b: usize) -> Option<bool> {
        let (first, second) = (self.axes[a].purpose, self.axes[b].purpose);
        if first != second || first == Purpose::Fold {
            return Some(first < second);
        }
        let votes = self.vote(|x| match (x.strides[a].abs(), x.strides[b].abs()) {
            (0, _) | (_, 0) => 0,
            (a, b) => (a - b).signum(),
        });
        (votes != 0).then_some(votes > 0)
    }

    fn flip(&mut self, axis: usize) {
        for operand in &mut self.operands {
            operand.origin += operand.strides[axis] * (self.axes[axis].extent as isize - 1);
            operand.strides[axis] *= -1;
        }
    }

    /// Joins an axis with the one before it, if every operand runs straight from one to the other.
    fn try_merge(&mut self, fast: usize) {
        let (slow, Axis { extent, purpose }) = (fast - 1, self.axes[fast]);
        let runs_on =
            |x: &Operand| x.strides[fast].checked_mul(extent as isize) == Some(x.strides[slow]);
        if purpose != Purpose::Fold
            && self.axes[slow].purpose == purpose
            && self.operands.iter().all(runs_on)
        {
            self.axes[fast].extent *= self.axes[slow].extent;
            self.keep_axes(&(0..self.axes.len()).filter(|&axis| axis != slow).collect::<Vec<_>>());
        }
    }

    /// Leaves these axes, in this order.
    fn keep_axes(&mut self, order: &[usize]) {
        self.axes = order.iter().map(|&axis| self.axes[axis]).collect();
        for operand in &mut self.operands {
            operand.strides = order.iter().map(|&axis| operand.strides[axis]).collect();
        }
        for (term, _) in &mut self.terms {
            if let Term::Fold(.., axes) = term {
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

    /// Adds a last outer axis, along which every operand has this stride.
    pub fn push_outer(&mut self, extent: usize, stride: isize) -> usize {
        let at = self.axes_for(Purpose::Outer).count();
        self.axes.push(Axis { extent, purpose: Purpose::Outer });
        self.operands.iter_mut().for_each(|operand| operand.strides.push(stride));
        self.move_axis(self.axes.len() - 1, at);
        at
    }

    pub fn scatters(&self) -> bool {
        self.operands.iter().any(|operand| operand.role == Role::Scatter)
    }

    /// Unrolls a short row if the kernel stays within `max_cost`, which turns it into a map.
    pub fn fold_short_row(&mut self, max_cost: usize) {
        let (row, len) = (self.set_of(Purpose::Row), self.points(Purpose::Row));
        if row == 0 || len > MAX_FOLD {
            return;
        }
        let body = self.body();
        if body.cost() * len > max_cost || body.scans() || self.scatters() {
            return;
        }
        members(row).for_each(|axis| self.axes[axis].purpose = Purpose::Fold);
        for (term, _) in &mut self.terms {
            if let Term::Reduce(reducer, operands) = term {
                *term = Term::Fold(*reducer, operands.clone(), row);
            }
        }
    }
}
