//! The description of a fused kernel, which is also its key in the cache.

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

/// What an [`Access`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Memory that is only read.
    Read,
    /// Memory that is written, and perhaps read first at the same place.
    Write,
    /// No memory: the position itself is the value.
    Count,
    /// Memory that is only read, at a computed distance from the position.
    Gather,
    /// Memory that is only written, likewise.
    Scatter,
    /// Where the groups of a [`Rows::Relay`] meet: [`Body::board_len`] zeros of `u64`.
    Board,
}

/// A position that is a linear function of the kernel's coordinates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The type of the elements.
    pub dtype: DType,
    /// What it is for.
    pub role: Role,
    /// One for each axis of the kernel.
    pub strides: SmallVec<[Stride; 8]>,
    /// Whether it is read across the grain of the kernel, and so through a tile.
    pub staged: bool,
    /// Whether each pack of it is contiguous and aligned as a whole.
    pub packed: bool,
}

/// Which values of a scan a term stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScanKind {
    /// At each element, the reduction up to and including it.
    Inclusive,
    /// At each element, the sum of the integers before it.
    Exclusive,
    /// For each row, the last inclusive value, bit for bit.
    Last,
}

/// One value of a kernel's body. Operands are earlier terms, by position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The value of an access.
    Load(usize),
    /// A scalar argument.
    Scalar(usize),
    /// An elementwise operator.
    Op(Op, SmallVec<[usize; 3]>),
    /// A device function.
    Custom(Custom, SmallVec<[usize; 3]>),
    /// A reduction over the row axes, of the reducer's operands or of one [`Term::State`].
    Reduce(Reducer, SmallVec<[usize; 3]>),
    /// An unrolled reduction over the fold axes in a set of axes.
    Fold(Reducer, SmallVec<[usize; 3]>, u64),
    /// A scan along the row, with operands as for `Reduce`. If rows are split, a [`Term::State`]
    /// follows for the scan's value before the chunk, which the first chunk ignores. For a
    /// monotonic scan, two more give the chunk's total and the value after it. A body with a scan
    /// has no `Reduce`.
    Scan(Reducer, SmallVec<[usize; 3]>, ScanKind),
    /// A partial result with these elements. It has no value but as an operand of the two above.
    State(SmallVec<[usize; 3]>),
    /// This element of the state of its operand, which is a reduction or a scan.
    Partial(usize, SmallVec<[usize; 3]>),
    /// The value of an access, so many elements on as the operand says.
    Gather(usize, SmallVec<[usize; 3]>),
    /// Only for a store. The operands are a distance in elements, a value, and whether to write it.
    Scatter(SmallVec<[usize; 3]>),
}

impl Term {
    /// Whether it has one value for a row, known after a pass along it.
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
            Self::Op(_, operands)
            | Self::Reduce(_, operands)
            | Self::Fold(_, operands, _)
            | Self::Scan(_, operands, _)
            | Self::State(operands)
            | Self::Partial(_, operands)
            | Self::Gather(_, operands)
            | Self::Scatter(operands) => operands,
        }
    }

    /// The same, to be changed.
    pub fn operands_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Load(_) | Self::Scalar(_) => &mut [],
            Self::Custom(_, operands) => operands,
            Self::Op(_, operands)
            | Self::Reduce(_, operands)
            | Self::Fold(_, operands, _)
            | Self::Scan(_, operands, _)
            | Self::State(operands)
            | Self::Partial(_, operands)
            | Self::Gather(_, operands)
            | Self::Scatter(operands) => operands,
        }
    }
}

/// What a kernel computes. Its axes are the outer ones, then the row's, then those of the folds,
/// each from the slowest to the fastest. A set of axes has a bit for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Body {
    /// The number of axes whose points are independent.
    pub outer: usize,
    /// The number of axes that [`Term::Reduce`] removes.
    pub row: usize,
    /// The extent of each fold axis.
    pub folds: Vec<usize>,
    /// The operands and results in memory, and the counters.
    pub accesses: Vec<Access>,
    /// Each value and its type.
    pub terms: Vec<(Term, DType)>,
    /// Each access that is written, and the term that it gets.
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

    /// The set of axes along which an access moves.
    pub fn moves(&self, access: usize) -> u64 {
        let strides = self.accesses[access].strides.iter().enumerate();
        strides.filter(|(_, stride)| **stride != Stride::Zero).map(|(axis, _)| 1 << axis).sum()
    }

    /// For each term, the set of axes that its value depends on.
    pub fn dependencies(&self) -> Vec<u64> {
        let mut sets: Vec<u64> = Vec::with_capacity(self.terms.len());
        for (term, _) in &self.terms {
            let inherited = term.operands().iter().fold(0, |set, &operand| set | sets[operand]);
            sets.push(match term {
                Term::Load(access) => self.moves(*access),
                Term::Gather(access, _) => inherited | self.moves(*access),
                _ if term.reduces_row() => inherited & !self.row_set(),
                Term::Scan(..) | Term::Scatter(_) => inherited | self.row_set(),
                Term::Fold(.., axes) => inherited & !axes,
                _ => inherited,
            });
        }
        sets
    }

    /// For each term, how many walks along the row must end before it is known.
    pub fn levels(&self) -> Vec<usize> {
        let mut levels: Vec<usize> = Vec::with_capacity(self.terms.len());
        for (term, _) in &self.terms {
            let inherited = term.operands().iter().map(|&operand| levels[operand]).max();
            levels.push(inherited.unwrap_or(0) + usize::from(term.reduces_row()));
        }
        levels
    }

    /// The types of the state of a reduction over the row or a scan, and none for other terms.
    pub fn state_types(&self, term: usize) -> StateTypes {
        let term = &self.terms[term].0;
        let Some(reducer) = term.row_reducer() else { return StateTypes::new() };
        let types = |terms: &[usize]| terms.iter().map(|&at| self.terms[at].1).collect();
        match &self.terms[term.operands()[0]].0 {
            Term::State(elements) => types(elements),
            _ => reducer.state_types(&types(&term.operands()[..reducer.arity()])),
        }
    }

    /// Whether an access has a place for each element of a row, rather than one for the row.
    pub fn spans_row(&self, access: usize) -> bool {
        let is_scattered = self.accesses[access].role == Role::Scatter;
        self.row > 0 && (is_scattered || self.moves(access) & self.row_set() != 0)
    }

    /// Whether it has a [`Term::Scan`].
    pub fn scans(&self) -> bool {
        self.terms.iter().any(|(term, _)| matches!(term, Term::Scan(..)))
    }

    /// How many times the kernel goes along each row.
    pub fn walks(&self) -> usize {
        let levels = self.levels();
        let needs = self
            .stores
            .iter()
            .map(|&(access, term)| levels[term] + usize::from(self.spans_row(access)));
        needs.max().unwrap_or(0)
    }

    /// Roughly how many simple instructions one point takes.
    pub fn cost(&self) -> usize {
        let first_fold = self.row_axes().end;
        let copies = |set: u64| -> usize {
            let folds = self.folds.iter().enumerate();
            folds
                .filter(|(i, _)| set >> (first_fold + i) & 1 == 1)
                .map(|(_, extent)| extent)
                .product()
        };
        let each =
            self.terms.iter().zip(self.dependencies()).map(|((term, dtype), set)| match term {
                Term::Scalar(_) | Term::State(_) | Term::Partial(..) => 0,
                Term::Op(op, _) => op.cost() * dtype.parts().pow(2) * copies(set),
                Term::Custom(f, _) => f.0.cost() * copies(set),
                Term::Fold(reducer, _, axes) => reducer.cost(*dtype) * copies(set | axes),
                Term::Reduce(reducer, _) | Term::Scan(reducer, ..) => {
                    reducer.cost(*dtype) * copies(set)
                }
                _ => copies(set),
            });
        each.sum()
    }
}

/// Who walks along a row. The last outer axis of a reduction numbers the pieces that each row is
/// cut into, and has extent 1 if rows are whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rows {
    /// A team of neighbouring work-items shares each row. Packs lie along the row. For a scan, a
    /// team is within a sub-group.
    Teams,
    /// Likewise, but one step covers the row, which then stays in registers between walks.
    ResidentTeams,
    /// As `Teams`, but neighbouring work-items take neighbouring rows, and packs lie across them.
    Columns,
    /// Likewise, as `ResidentTeams`.
    ResidentColumns,
    /// A group takes one of the [`Body::stages`] of one piece in one step, and gets the totals of
    /// other pieces from their groups. It needs [`crate::Profile::groups_can_wait`], and has no more
    /// sub-groups than one has work-items.
    Relay,
    /// Each work-item has a row, or a pack of rows, to itself. Pieces interleave.
    Items,
    /// Likewise, but pieces are contiguous, and packs may lie along the row instead.
    Runs,
    /// Likewise with no packs, and each group takes a stretch of the fastest outer axis.
    LinedItems,
    /// Likewise for short rows, whose sums carry no rounding error along.
    ShortItems,
    /// A lockstep group takes a row, or a pack of rows, one block of lanes at a time.
    Blocks,
    /// Likewise, but one block is the row, which then stays in registers between walks.
    ResidentBlock,
}

impl Rows {
    /// The last so many packs of a member of a resident team may lie past the row, and no others.
    pub const SLACK: usize = 4;
}

/// Which work-item goes where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Schedule {
    /// No rows. Packs are numbered in order, and each work-item takes `unroll` of them.
    Flat { unroll: usize },
    /// No rows. A work-item takes one pack at `depth` neighbouring places of the last axis but
    /// one, and so loads only once what does not change along that.
    Strips { depth: usize },
    /// No rows. A group takes a stretch of the last axis, one element for each work-item.
    Lines,
    /// No rows. A group takes a square of the last two axes, and turns the staged operands round
    /// in local memory.
    Tiles { edge: usize },
    /// Likewise for one walk along rows, with squares of the last row axis and the fastest outer
    /// one. A team is the work-items that take one column of a square.
    TiledRows { edge: usize },
    /// Reductions. A step along the row takes `unroll` packs for each work-item.
    Rows { rows: Rows, unroll: usize },
}

impl Schedule {
    /// A word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flat { .. } | Self::Strips { .. } | Self::Lines => "map",
            Self::Tiles { .. } => "tiled_map",
            Self::TiledRows { .. } => "tiled_rows",
            Self::Rows {
                rows:
                    Rows::Items
                    | Rows::LinedItems
                    | Rows::ShortItems
                    | Rows::Columns
                    | Rows::ResidentColumns,
                ..
            } => "columns",
            Self::Rows { .. } => "rows",
        }
    }
}

/// All that a fused kernel is compiled for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    /// What it computes.
    pub body: Body,
    /// Where it computes that.
    pub schedule: Schedule,
    /// The size of a work-group, unless each launch chooses it.
    pub group_size: Option<usize>,
    /// The axis along which a work-item takes neighbouring elements together, and their number.
    /// Its extent is a multiple of that number, unless it is the only axis of a map or of a row.
    pub pack: Option<(usize, usize)>,
    /// Whether indices need 64 bits.
    pub wide: bool,
}

impl Spec {
    /// The number of elements in a pack along `axis`.
    pub fn width(&self, axis: usize) -> usize {
        // `filter` compiles to a branch on the payload of `None`, which valgrind reports.
        let (along, width) = self.pack.unwrap_or((usize::MAX, 1));
        if along == axis { width } else { 1 }
    }
}
