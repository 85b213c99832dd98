//! What a fused kernel computes, as a list of values in SSA form over an iteration space.

use crate::DType;
use crate::ops::{Custom, Op, Reducer, StateTypes};
use smallvec::SmallVec;
use std::ops::Range;

/// What is known of a stride when the kernel is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stride {
    /// The axis is broadcast.
    Zero,
    /// The axis is contiguous.
    One,
    /// The stride is an argument.
    Any,
}

/// How a kernel uses an [`Access`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Memory that is only read.
    Read,
    /// Memory that is written, and perhaps read first at the same index.
    Write,
    /// No memory: the index itself is the value.
    Iota,
    /// Memory that is only read, at the index plus a computed offset.
    Gather,
    /// Memory that is written, at the index plus a computed offset.
    Scatter,
    /// The tile-status buffer of [`LookBack`](super::RowSchedule::LookBack):
    /// [`Body::tile_status_len`] words of `u64`, which start as zero.
    TileStatus,
}

/// An operand or a result, whose index is an affine function of the point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The type of the elements.
    pub dtype: DType,
    /// How the kernel uses it.
    pub role: Role,
    /// Its stride along each axis of the kernel.
    pub strides: SmallVec<[Stride; 8]>,
    /// An earlier access with the same strides, whose arguments and index arithmetic it shares.
    pub same_strides_as: Option<usize>,
    /// Whether it is transposed through a tile in local memory, because its fastest axis is not the
    /// kernel's.
    pub staged: bool,
    /// Whether it takes vector loads and stores: each of its vectors is contiguous and aligned.
    pub vectorized: bool,
}

/// Which values of a scan a term stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScanKind {
    /// At each element, the reduction up to and including it.
    Inclusive,
    /// At each element, the sum of the integers before it.
    Exclusive,
    /// For each row, the last inclusive value. Unlike a reduction, it is rounded in the scan's
    /// order.
    Last,
}

/// What a scatter does with the values that reach one element. None depends on timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combiner {
    /// At most one does.
    Unique,
    /// The last one stays. It needs [`PrivateBins`](super::Schedule::PrivateBins) with one copy.
    Last,
    /// They are added in order. It needs [`PrivateBins`](super::Schedule::PrivateBins).
    Sum,
    /// Likewise for floats, with the rounding errors added up in the next element.
    CompensatedSum,
    /// The greatest `u32` stays, by atomics.
    AtomicMax,
    /// They are integers, and are added by atomics to one that has this many `u32` words, with the
    /// least significant first.
    AtomicSum(usize),
}

impl Combiner {
    /// The elements of the target that one value affects.
    pub fn words(self) -> usize {
        match self {
            Self::AtomicSum(words) => words,
            Self::CompensatedSum => 2,
            _ => 1,
        }
    }

    /// Whether it takes the values in order.
    pub fn is_sequential(self) -> bool {
        matches!(self, Self::Last | Self::Sum | Self::CompensatedSum)
    }
}

/// One SSA value of a kernel's body. Its operands are the indices of earlier terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The value of the access with this index.
    Load(usize),
    /// The scalar argument with this index.
    Scalar(usize),
    /// An elementwise operator.
    Op(Op, SmallVec<[usize; 3]>),
    /// A device function.
    Custom(Custom, SmallVec<[usize; 3]>),
    /// A reduction over the row axes, of the reducer's operands or of one [`Term::State`].
    Reduce(Reducer, SmallVec<[usize; 3]>),
    /// A reduction over a set of unrolled axes.
    UnrolledReduce(Reducer, SmallVec<[usize; 3]>, u64),
    /// A scan along the row, of the reducer's operands or of one [`Term::State`]. A body with a
    /// scan has no [`Term::Reduce`].
    ///
    /// If rows are split over several kernels, one more operand follows: a [`Term::State`] with the
    /// scan's value before the chunk, which the first chunk ignores. A
    /// [monotonic](Reducer::is_monotonic) scan then takes two more: the chunk's aggregate, and the
    /// scan's value after the chunk.
    Scan(Reducer, SmallVec<[usize; 3]>, ScanKind),
    /// The discrete Fourier transform along the row, with no normalisation. A body with one has no
    /// reduction or scan of the row.
    #[allow(missing_docs)]
    Fourier { operand: [usize; 1], is_inverse: bool },
    /// A reducer's state, made of these terms. It can only be an operand of a reduction or a scan.
    State(SmallVec<[usize; 3]>),
    /// The element with this index in the state of its operand, which is a reduction or a scan.
    StateElement(usize, SmallVec<[usize; 3]>),
    /// The value of an access at an offset, in elements, that the operand gives.
    Gather(usize, SmallVec<[usize; 3]>),
    /// A predicated write at a computed offset. It has no value. Its operands are the offset in
    /// elements, the value, and the predicate.
    Scatter(Combiner, SmallVec<[usize; 3]>),
}

impl Term {
    /// Whether it has one value for each row, which is known only after a pass.
    pub fn reduces_row(&self) -> bool {
        matches!(self, Self::Reduce(..) | Self::Scan(.., ScanKind::Last))
    }

    /// Its reducer, if it is a reduction over the row or a scan.
    pub fn row_reducer(&self) -> Option<Reducer> {
        match self {
            Self::Reduce(reducer, _) | Self::Scan(reducer, ..) => Some(*reducer),
            _ => None,
        }
    }

    /// The terms that this one reads.
    pub fn operands(&self) -> &[usize] {
        match self {
            Self::Load(_) | Self::Scalar(_) => &[],
            Self::Custom(_, operands) => operands,
            Self::Fourier { operand, .. } => operand,
            Self::Op(_, operands)
            | Self::Reduce(_, operands)
            | Self::UnrolledReduce(_, operands, _)
            | Self::Scan(_, operands, _)
            | Self::State(operands)
            | Self::StateElement(_, operands)
            | Self::Gather(_, operands)
            | Self::Scatter(_, operands) => operands,
        }
    }

    /// The terms that this one reads, for renumbering.
    pub fn operands_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Load(_) | Self::Scalar(_) => &mut [],
            Self::Custom(_, operands) => operands,
            Self::Fourier { operand, .. } => operand,
            Self::Op(_, operands)
            | Self::Reduce(_, operands)
            | Self::UnrolledReduce(_, operands, _)
            | Self::Scan(_, operands, _)
            | Self::State(operands)
            | Self::StateElement(_, operands)
            | Self::Gather(_, operands)
            | Self::Scatter(_, operands) => operands,
        }
    }
}

/// What a kernel computes.
///
/// Its axes are the outer axes, then the row axes, then the unrolled axes, each from the slowest to
/// the fastest. A set of axes is a bit mask.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Body {
    /// The number of outer axes, whose points are independent.
    pub outer: usize,
    /// The number of row axes, which [`Term::Reduce`] removes.
    pub row: usize,
    /// The extent of each unrolled axis.
    pub unrolled: Vec<usize>,
    /// The operands and the results.
    pub accesses: Vec<Access>,
    /// Each value and its type.
    pub terms: Vec<(Term, DType)>,
    /// Each access that is written, and the term that is stored to it.
    pub stores: Vec<(usize, usize)>,
}

impl Body {
    /// The positions of the row axes.
    pub fn row_axes(&self) -> Range<usize> {
        self.outer..self.outer + self.row
    }

    /// The row axes, as a set.
    pub fn row_set(&self) -> u64 {
        self.row_axes().map(|axis| 1 << axis).sum()
    }

    /// The set of axes along which an access has a stride other than zero.
    pub fn varying_axes(&self, access: usize) -> u64 {
        let strides = self.accesses[access].strides.iter().enumerate();
        strides.filter(|(_, stride)| **stride != Stride::Zero).map(|(axis, _)| 1 << axis).sum()
    }

    /// For each term, the set of axes that its value depends on.
    pub fn dependencies(&self) -> Vec<u64> {
        let mut sets: Vec<u64> = Vec::with_capacity(self.terms.len());
        for (term, _) in &self.terms {
            let inherited = term.operands().iter().fold(0, |set, &operand| set | sets[operand]);
            sets.push(match term {
                Term::Load(access) => self.varying_axes(*access),
                Term::Gather(access, _) => inherited | self.varying_axes(*access),
                _ if term.reduces_row() => inherited & !self.row_set(),
                Term::Scan(..) | Term::Fourier { .. } | Term::Scatter(..) => {
                    inherited | self.row_set()
                }
                Term::UnrolledReduce(.., axes) => inherited & !axes,
                _ => inherited,
            });
        }
        sets
    }

    /// For each term, how many passes over the row must finish before it is known.
    pub fn passes_before(&self) -> Vec<usize> {
        let mut passes_before: Vec<usize> = Vec::with_capacity(self.terms.len());
        for (term, _) in &self.terms {
            let inherited = term.operands().iter().map(|&operand| passes_before[operand]).max();
            passes_before.push(inherited.unwrap_or(0) + usize::from(term.reduces_row()));
        }
        passes_before
    }

    /// The types in the state of a term that reduces or scans the row. Other terms have none.
    pub fn state_types(&self, term: usize) -> StateTypes {
        let term = &self.terms[term].0;
        let Some(reducer) = term.row_reducer() else { return StateTypes::new() };
        let types = |terms: &[usize]| terms.iter().map(|&at| self.terms[at].1).collect();
        match &self.terms[term.operands()[0]].0 {
            Term::State(elements) => types(elements),
            _ => reducer.state_types(&types(&term.operands()[..reducer.arity()])),
        }
    }

    /// Whether an access has an element for each point of a row, rather than one for the whole row.
    pub fn spans_row(&self, access: usize) -> bool {
        let is_scattered = self.accesses[access].role == Role::Scatter;
        self.row > 0 && (is_scattered || self.varying_axes(access) & self.row_set() != 0)
    }

    /// Whether it has a [`Term::Scan`].
    pub fn scans(&self) -> bool {
        self.terms.iter().any(|(term, _)| matches!(term, Term::Scan(..)))
    }

    /// How many passes the kernel makes over each row.
    pub fn passes(&self) -> usize {
        let passes_before = self.passes_before();
        let needs = self
            .stores
            .iter()
            .map(|&(access, term)| passes_before[term] + usize::from(self.spans_row(access)));
        needs.max().unwrap_or(0)
    }

    /// Roughly how many simple instructions one point takes.
    pub fn cost(&self) -> usize {
        let first_unrolled = self.row_axes().end;
        let copies = |set: u64| -> usize {
            let unrolled = self.unrolled.iter().enumerate();
            unrolled
                .filter(|(i, _)| set >> (first_unrolled + i) & 1 == 1)
                .map(|(_, extent)| extent)
                .product()
        };
        let each =
            self.terms.iter().zip(self.dependencies()).map(|((term, dtype), set)| match term {
                Term::Scalar(_) | Term::State(_) | Term::StateElement(..) => 0,
                Term::Op(op, _) => op.cost() * dtype.parts().pow(2) * copies(set),
                Term::Custom(f, _) => f.0.cost() * copies(set),
                Term::UnrolledReduce(reducer, _, axes) => reducer.cost(*dtype) * copies(set | axes),
                Term::Reduce(reducer, _) | Term::Scan(reducer, ..) => {
                    reducer.cost(*dtype) * copies(set)
                }
                _ => copies(set),
            });
        each.sum()
    }
}
