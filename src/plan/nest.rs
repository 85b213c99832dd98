//! A fused kernel before it has a schedule: what it computes, with real extents and strides.

use crate::layout::{AxisSet, Strides};
use usm_kernels::DType;
use usm_kernels::templates::{Access, Body, Role, Stride, Term};

/// The most simple instructions for one point. Compile times grow faster than the code does.
pub(super) const MAX_COST: usize = 512;

/// The most bytes in all of a kernel's different states. On a GPU, each work-item may need this
/// much local memory in order to share them.
pub(super) const MAX_STATE_BYTES: usize = 48;

/// What an axis of a kernel is for. Axes end up in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Outer,
    Row,
    Fold,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub extent: usize,
    pub purpose: Purpose,
}

/// Memory that a kernel reads or writes, or a counter.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    /// Whose memory it is: a node's position while it is fused, and then a slot of the plan.
    pub slot: usize,
    /// The slot's address, as far as it is known: modulo the widest pack.
    pub misalignment: usize,
    /// In elements from that address, where all coordinates are 0.
    pub origin: isize,
    pub strides: Strides,
    pub dtype: DType,
    pub role: Role,
    /// How many elements further a computed position may lie.
    pub reach: usize,
}

impl Operand {
    /// One that starts where its slot does, which is aligned.
    pub fn new(slot: usize, strides: Strides, dtype: DType, role: Role) -> Self {
        Self { slot, misalignment: 0, origin: 0, strides, dtype, role, reach: 0 }
    }

    /// Whether it is memory at places that the strides alone decide.
    pub fn is_regular(&self) -> bool {
        matches!(self.role, Role::Read | Role::Write)
    }
}

/// Where a scalar argument comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// The node at this position.
    Node(usize),
    /// The bits of each part.
    Constant([u64; 2]),
}

#[derive(Clone, Debug, Default)]
pub(super) struct LoopNest {
    pub axes: Vec<Axis>,
    pub operands: Vec<Operand>,
    pub scalars: Vec<Source>,
    pub terms: Vec<(Term, DType)>,
    /// Each operand that is written, and the term that it gets.
    pub stores: Vec<(usize, usize)>,
}

impl LoopNest {
    pub fn axes_for(&self, purpose: Purpose) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.axes.len()).filter(move |&axis| self.axes[axis].purpose == purpose)
    }

    pub fn set_of(&self, purpose: Purpose) -> AxisSet {
        self.axes_for(purpose).map(|axis| 1 << axis).sum()
    }

    /// The number of points along all axes of one purpose.
    pub fn points(&self, purpose: Purpose) -> usize {
        self.axes_for(purpose).map(|axis| self.axes[axis].extent).product()
    }

    /// The operands that are memory.
    pub fn memory(&self) -> impl Iterator<Item = &Operand> + Clone {
        self.operands.iter().filter(|operand| operand.role != Role::Count)
    }

    /// How many different bytes an operand touches.
    pub fn footprint(&self, operand: &Operand) -> usize {
        let moving = self.axes.iter().zip(&operand.strides).filter(|(_, stride)| **stride != 0);
        moving.fold(operand.dtype.size(), |bytes, (axis, _)| bytes.saturating_mul(axis.extent))
    }

    /// The operands that make up most of the traffic.
    pub fn large(&self) -> impl Iterator<Item = &Operand> + Clone {
        let elements = |operand: &Operand| self.footprint(operand) / operand.dtype.size();
        let most = self.memory().map(elements).max().unwrap_or(0);
        self.memory().filter(move |operand| elements(operand) > most / 8)
    }

    /// The axis, apart from folds, along which an operand's elements are nearest together.
    pub fn fastest_axis(&self, operand: &Operand) -> Option<usize> {
        let moves =
            |&axis: &usize| operand.strides[axis] != 0 && self.axes[axis].purpose != Purpose::Fold;
        (0..self.axes.len())
            .rev()
            .filter(moves)
            .min_by_key(|&axis| operand.strides[axis].unsigned_abs())
    }

    pub fn push_term(&mut self, term: Term, dtype: DType) -> usize {
        self.terms.push((term, dtype));
        self.terms.len() - 1
    }

    pub fn push_operand(&mut self, operand: Operand) -> usize {
        self.operands.push(operand);
        self.operands.len() - 1
    }

    /// Adds an operand, and gives the term that loads it.
    pub fn push_load(&mut self, operand: Operand) -> usize {
        let (dtype, operand) = (operand.dtype, self.push_operand(operand));
        self.push_term(Term::Load(operand), dtype)
    }

    /// Keeps the terms in `order` that the stores need, in that order, and what those terms use.
    /// Equal work then gives an equal nest, however it came about.
    pub fn tidy(&mut self, order: impl DoubleEndedIterator<Item = usize> + Clone) {
        let mut needed = vec![false; self.terms.len()];
        self.stores.iter().for_each(|&(_, term)| needed[term] = true);
        for term in order.clone().rev() {
            if needed[term] {
                self.terms[term].0.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let mut new = Self { axes: std::mem::take(&mut self.axes), ..Self::default() };
        let (mut terms, mut operands) =
            (vec![0; self.terms.len()], vec![None; self.operands.len()]);
        let mut operand = |new: &mut Self, old: usize| {
            *operands[old].get_or_insert_with(|| new.push_operand(self.operands[old].clone()))
        };
        for old in order.filter(|&term| needed[term]) {
            let (mut term, dtype) = self.terms[old].clone();
            term.operands_mut().iter_mut().for_each(|input| *input = terms[*input]);
            match &mut term {
                Term::Load(access) | Term::Gather(access, _) => {
                    *access = operand(&mut new, *access)
                }
                Term::Scalar(scalar) => {
                    new.scalars.push(self.scalars[*scalar]);
                    *scalar = new.scalars.len() - 1;
                }
                _ => {}
            }
            terms[old] = new.push_term(term, dtype);
        }
        new.stores =
            self.stores.iter().map(|&(to, term)| (operand(&mut new, to), terms[term])).collect();
        *self = new;
    }

    /// What a template needs of it, once the axes are in order. Nothing is staged or packed yet.
    pub fn body(&self) -> Body {
        let class = |&stride: &isize| match stride {
            0 => Stride::Zero,
            1 => Stride::One,
            _ => Stride::Any,
        };
        let access = |operand: &Operand| Access {
            dtype: operand.dtype,
            role: operand.role,
            strides: operand.strides.iter().map(class).collect(),
            staged: false,
            packed: false,
        };
        Body {
            outer: self.axes_for(Purpose::Outer).count(),
            row: self.axes_for(Purpose::Row).count(),
            folds: self.axes_for(Purpose::Fold).map(|axis| self.axes[axis].extent).collect(),
            accesses: self.operands.iter().map(access).collect(),
            terms: self.terms.clone(),
            stores: self.stores.clone(),
        }
    }
}
