//! The loop nest of a fused kernel before it has a schedule: its body, with actual extents and
//! strides.

use crate::layout::{AxisSet, Strides};
use foldhash::HashMap;
use usm_kernels::DType;
use usm_kernels::ops::Op;
use usm_kernels::templates::{Access, Body, Combiner, Role, Stride, Term};

/// The most simple instructions for one point. Compile time grows faster than the code does.
pub(super) const MAX_COST: usize = 512;

/// The most bytes in all of a kernel's distinct types of reducer state. On a GPU each work-item may
/// need this much local memory to exchange them, and 1,024 work-items then fill CUDA's 48 KiB.
pub(super) const MAX_STATE_BYTES: usize = 48;

/// So many operands have equal strides by design, not by a chance that would cost another kernel.
const MIN_STENCIL: usize = 3;

/// How a kernel iterates over an axis. Axes are sorted into this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AxisKind {
    /// In parallel.
    Outer,
    /// As part of the row that is reduced or scanned.
    Row,
    /// In straight-line code.
    Unrolled,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub extent: usize,
    pub kind: AxisKind,
}

/// Memory that a kernel reads or writes, or an iota.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    /// Whose memory it is: a node's position during fusion, and afterwards a slot of the plan.
    pub slot: usize,
    /// The slot's address, modulo the widest vector load.
    pub misalignment: usize,
    /// The offset in elements from that address, where all coordinates are 0.
    pub origin: isize,
    pub strides: Strides,
    pub dtype: DType,
    pub role: Role,
    /// The largest computed offset, in elements, that the kernel may add to the affine index.
    pub max_offset: usize,
}

impl Operand {
    /// An operand at the start of an aligned slot.
    pub fn new(slot: usize, strides: Strides, dtype: DType, role: Role) -> Self {
        Self { slot, misalignment: 0, origin: 0, strides, dtype, role, max_offset: 0 }
    }

    /// Whether it is memory that is indexed by its strides alone.
    pub fn is_affine(&self) -> bool {
        matches!(self.role, Role::Read | Role::Write)
    }
}

/// Where a scalar argument comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// The node at this position.
    Node(usize),
    /// The bits of its real and imaginary parts.
    Constant([u64; 2]),
}

/// A [`Body`] with the sizes, strides and scalars that its launch needs.
#[derive(Clone, Debug, Default)]
pub(super) struct LoopNest {
    pub axes: Vec<Axis>,
    pub operands: Vec<Operand>,
    pub scalars: Vec<Source>,
    pub terms: Vec<(Term, DType)>,
    /// Each operand that is written, and the term that is stored to it.
    pub stores: Vec<(usize, usize)>,
    /// For a scatter, how many copies of the bins its target has.
    pub copies: usize,
}

impl LoopNest {
    /// The indices of the axes of one kind.
    pub fn axes_of(&self, kind: AxisKind) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.axes.len()).filter(move |&axis| self.axes[axis].kind == kind)
    }

    /// The axes of one kind, as a bit mask.
    pub fn axis_set(&self, kind: AxisKind) -> AxisSet {
        self.axes_of(kind).map(|axis| 1 << axis).sum()
    }

    /// The product of the extents of the axes of one kind.
    pub fn points(&self, kind: AxisKind) -> usize {
        self.axes_of(kind).map(|axis| self.axes[axis].extent).product()
    }

    /// The operands other than iotas.
    pub fn memory_operands(&self) -> impl Iterator<Item = &Operand> + Clone {
        self.operands.iter().filter(|operand| operand.role != Role::Iota)
    }

    /// How many distinct bytes an operand touches.
    pub fn footprint(&self, operand: &Operand) -> usize {
        let moving = self.axes.iter().zip(&operand.strides).filter(|(_, stride)| **stride != 0);
        moving.fold(operand.dtype.size(), |bytes, (axis, _)| bytes.saturating_mul(axis.extent))
    }

    /// The operands that dominate memory traffic: those with over an eighth of the elements of the
    /// largest.
    pub fn dominant_operands(&self) -> impl Iterator<Item = &Operand> + Clone {
        let elements = |operand: &Operand| self.footprint(operand) / operand.dtype.size();
        let most = self.memory_operands().map(elements).max().unwrap_or(0);
        self.memory_operands().filter(move |operand| elements(operand) > most / 8)
    }

    /// The outer or row axis along which an operand has its smallest stride other than zero.
    pub fn fastest_axis(&self, operand: &Operand) -> Option<usize> {
        let moves = |&axis: &usize| {
            operand.strides[axis] != 0 && self.axes[axis].kind != AxisKind::Unrolled
        };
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

    /// Adds an operand, and returns the term that loads it.
    pub fn push_load(&mut self, operand: Operand) -> usize {
        let (dtype, operand) = (operand.dtype, self.push_operand(operand));
        self.push_term(Term::Load(operand), dtype)
    }

    /// The type of its Fourier transforms, if it has any.
    pub fn transformed(&self) -> Option<DType> {
        self.terms.iter().find(|(term, _)| matches!(term, Term::Fourier { .. })).map(|term| term.1)
    }

    /// The combiner of its scatter, if it has one.
    pub fn combiner(&self) -> Option<Combiner> {
        self.terms.iter().find_map(|(term, _)| match term {
            Term::Scatter(combiner, _) => Some(*combiner),
            _ => None,
        })
    }

    /// Value numbering, in the topological `order`: uses of a term go to the first that equals it.
    /// `sibling` gives a slot as another and an offset from that, so that equal loads are found.
    pub fn eliminate_common_subexpressions(
        &mut self,
        order: &[usize],
        sibling: impl Fn(usize) -> (usize, isize),
    ) {
        let (mut terms, mut operands, mut scalars) =
            (HashMap::default(), HashMap::default(), HashMap::default());
        let mut first: Vec<usize> = (0..self.terms.len()).collect();
        for &at in order {
            let (mut term, dtype) = self.terms[at].clone();
            term.operands_mut().iter_mut().for_each(|operand| *operand = first[*operand]);
            match &mut term {
                Term::Op(Op::Cast, same) if self.terms[same[0]].1 == dtype => {
                    first[at] = same[0];
                    continue;
                }
                Term::Load(operand) => {
                    let Operand { slot, origin, strides, role, .. } = &self.operands[*operand];
                    let (slot, shift) = if *role == Role::Iota { (0, 0) } else { sibling(*slot) };
                    let key = (slot, origin + shift, strides.clone(), *role, dtype);
                    *operand = *operands.entry(key).or_insert(*operand);
                }
                Term::Scalar(scalar) => {
                    *scalar = *scalars.entry((self.scalars[*scalar], dtype)).or_insert(*scalar)
                }
                _ => {}
            }
            self.terms[at].0 = term.clone();
            first[at] = *terms.entry((term, dtype)).or_insert(at);
        }
        self.stores.iter_mut().for_each(|(_, term)| *term = first[*term]);
    }

    /// Eliminates dead terms, puts the rest in the topological `order`, and renumbers operands and
    /// scalars by first use. Equal work then gives an equal nest, and so shares a compiled kernel.
    pub fn canonicalize(&mut self, order: impl DoubleEndedIterator<Item = usize> + Clone) {
        let mut needed = vec![false; self.terms.len()];
        self.stores.iter().for_each(|&(_, term)| needed[term] = true);
        for term in order.clone().rev() {
            if needed[term] {
                self.terms[term].0.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let mut new =
            Self { axes: std::mem::take(&mut self.axes), copies: self.copies, ..Self::default() };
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

    /// The body for a template, with no access staged or vectorised yet. The axes must be sorted by
    /// kind.
    pub fn body(&self) -> Body {
        let class = |&stride: &isize| match stride {
            0 => Stride::Zero,
            1 => Stride::One,
            _ => Stride::Any,
        };
        let first_alike = |operand: &Operand| {
            let is_alike =
                |other: &Operand| other.role == Role::Read && other.strides == operand.strides;
            let is_stencil = operand.role == Role::Read
                && operand.strides.iter().filter(|&&stride| stride != 0).count() > 1
                && self.operands.iter().filter(|it| is_alike(it)).count() >= MIN_STENCIL;
            self.operands.iter().position(is_alike).filter(|_| is_stencil)
        };
        let access = |operand: &Operand| Access {
            same_strides_as: first_alike(operand),
            dtype: operand.dtype,
            role: operand.role,
            strides: operand.strides.iter().map(class).collect(),
            staged: false,
            vectorized: false,
        };
        Body {
            outer: self.axes_of(AxisKind::Outer).count(),
            row: self.axes_of(AxisKind::Row).count(),
            unrolled: self.axes_of(AxisKind::Unrolled).map(|axis| self.axes[axis].extent).collect(),
            accesses: self.operands.iter().map(access).collect(),
            terms: self.terms.clone(),
            stores: self.stores.clone(),
        }
    }
}
