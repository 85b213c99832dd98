//! The nodes of an expression's graph. Their element types and ranks are run-time values.

use super::Lease;
use crate::backend::UsmKind;
use crate::element::Scalar;
use crate::layout::{AxisMap, AxisSet, Layout, Reindex, Shape, Strides};
use crate::runtime::{Allocation, CacheKey, MemorySpace, Parameter, Queue, Strided};
use ndarray::Order;
use smallvec::SmallVec;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use usm_kernels::DType;
use usm_kernels::ops::{Custom, Op, Reducer};
use usm_kernels::templates::Combiner;

pub(crate) type Inputs = SmallVec<[Arc<Node>; 3]>;

/// What keeps the array of a leaf alive and unchanged.
#[derive(Clone)]
pub(crate) enum Holder {
    /// The lifetime of the expression.
    Borrow,
    /// The graph itself.
    Owner(#[expect(dead_code, reason = "it is only kept")] Arc<Allocation>),
    /// The lifetime, and a lease against the write that is to come.
    Lease(Arc<Lease>),
}

/// An array in a plan that is being made, whose address is bound when the plan runs.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    /// Which of the plan's arrays and temporaries it lies in.
    pub slot: usize,
    /// The slot's address, modulo the widest vector load.
    pub misalignment: usize,
    /// From the slot's address. The offset may be negative, and then wraps.
    pub layout: Layout,
    pub dtype: DType,
}

impl Buffer {
    /// The slice `range` of one axis, which must be in bounds.
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Self {
        Self {
            layout: self.layout.reindex(&Reindex::range(&self.layout.shape, axis, range)),
            ..*self
        }
    }
}

/// Where in an array each point of a node reads or writes.
#[derive(Clone, Hash)]
pub(crate) struct Indexing {
    /// From the node to the array, for the coordinates that are not computed.
    pub map: AxisMap,
    /// The axis of the array that each computed coordinate runs along.
    pub axes: Shape,
}

/// Where and how a scatter writes.
#[derive(Clone, Hash)]
pub(crate) struct Scatter {
    pub indexing: Indexing,
    pub combiner: Combiner,
    /// For [`Combiner::Sum`], how many copies of the bins the target has, one after another.
    pub copies: usize,
}

/// One result of a routine, which is contiguous.
#[derive(Clone, Hash)]
pub(crate) struct Signature {
    pub dtype: DType,
    pub shape: Shape,
    pub is_column_major: bool,
}

/// Work that does not fuse, such as a sort. To the graph it is only data.
pub(crate) struct Call {
    /// What the planner lowers to steps.
    pub routine: Box<dyn Any + Send + Sync>,
    /// Equal keys mean equal routines.
    pub key: CacheKey,
    /// A routine with none checks its inputs, and runs even if nothing reads from it.
    pub results: Vec<Signature>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// Elements in memory.
    Array(Strided, Holder),
    /// Likewise, in a graph that a routine builds.
    Buffer(Box<Buffer>),
    /// One value everywhere, which a replay may bind again. Its inputs are only there for their
    /// checks.
    Scalar(Scalar, Option<Parameter>),
    /// The sum of each coordinate times its stride. Its inputs are as those of a scalar.
    Iota(Strides),
    /// An operator on inputs that broadcast to the node's shape.
    Op(Op),
    /// A device function, likewise.
    Custom(Custom),
    /// Its input, indexed another way. The input is never an array or another view.
    View(Box<AxisMap>),
    /// Its input, which must be written to memory here.
    Copy,
    /// Combines its inputs, which have one shape, along some axes. Those are removed, or kept with
    /// length 1.
    Reduce { reducer: Reducer, axes: AxisSet, keep: bool },
    /// Combines its inputs, which have its shape, up to each position along an axis that is longer
    /// than 1.
    Scan { reducer: Reducer, axis: usize, is_exclusive: bool },
    /// The discrete Fourier transform of its input along an axis that fits in one work-group, with no
    /// normalisation.
    Fourier { axis: usize, is_inverse: bool },
    /// Its inputs are the computed coordinates, the array to read, and any check of the former.
    Gather(Box<Indexing>),
    /// Writes to the target. Its inputs are the computed coordinates, the value and whether to.
    Scatter(Box<Scatter>),
    /// Its inputs, which are all pieces, side by side.
    Concatenate,
    /// Its input, as the part of a concatenation that starts here along an axis.
    Piece { axis: usize, start: usize },
    /// Runs a routine on its inputs. It has no value itself.
    Call(Arc<Call>),
    /// This result of the call that is its input.
    Result(usize),
}

/// What it computes never changes, so graphs can share it among threads.
pub(crate) struct Node {
    /// The operation, as users know it.
    pub name: &'static str,
    pub kind: Kind,
    pub dtype: DType,
    pub shape: Shape,
    pub inputs: Inputs,
    /// See [`Self::space`]. An array has its own.
    pub(super) space: Option<MemorySpace>,
    /// The order that its full-sized operands have in memory, if it has any with an order.
    pub order: Option<Order>,
    /// Whether all that it reads is row-major with no gaps, so that its axes can be merged.
    pub is_dense: bool,
    /// The simple instructions that recompute it from arrays, if no subexpression is shared. It is
    /// the greatest value unless the node is elementwise, and so has the same bits in any kernel.
    pub cost: u8,
    /// Whether evaluating it may find an error in the data, such as an index out of range.
    pub has_check: bool,
    /// Whether it reads memory that another library may change once the current call returns.
    pub is_borrowed: bool,
    /// Whether it, or anything that it depends on, has many elements.
    pub is_large: bool,
    /// How many plans have been made for graphs with this node. It changes no value.
    pub plans: AtomicU32,
}

impl Node {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Its size if it is stored, or the greatest number if that overflows.
    pub fn bytes(&self) -> usize {
        self.len().saturating_mul(self.dtype.size())
    }

    /// How it lies in a new block.
    pub fn layout(&self) -> Layout {
        Layout::contiguous(&self.shape, self.order.unwrap_or(Order::RowMajor))
    }

    /// The node that has its bytes: the input of a view that only gives all of a row-major result
    /// another shape, and otherwise itself.
    pub fn unreshaped(self: &Arc<Self>) -> &Arc<Self> {
        let is_reshape = matches!(self.kind, Kind::View(_))
            && self.is_dense
            && self.len() == self.inputs[0].len();
        if is_reshape { &self.inputs[0] } else { self }
    }

    /// The queue that it runs on and the kind of memory of its result. Scalars alone have none.
    #[inline]
    pub fn space(&self) -> Option<(&Queue, UsmKind)> {
        match &self.kind {
            Kind::Array(array, _) => Some((array.queue(), array.region.kind)),
            _ => self.space.as_ref().map(|space| (&space.queue, space.kind)),
        }
    }
}

/// Takes the graph apart in a loop, since it may be far deeper than the stack.
impl Drop for Node {
    fn drop(&mut self) {
        if self.inputs.iter().all(|input| input.inputs.is_empty()) {
            return;
        }
        // If another thread drops the only other reference to an input meanwhile, that input is
        // taken apart by a call of its own.
        let mut orphans = std::mem::take(&mut self.inputs);
        while let Some(mut input) = orphans.pop() {
            if let Some(node) = Arc::get_mut(&mut input) {
                orphans.extend(node.inputs.drain(..));
            }
        }
    }
}

impl Signature {
    pub fn row_major(dtype: DType, shape: &[usize]) -> Self {
        Self { dtype, shape: shape.into(), is_column_major: false }
    }

    pub fn order(&self) -> Order {
        Order::column_major(self.is_column_major)
    }
}
