//! The nodes of an expression's graph. Their element types and ranks are run-time values.

use crate::element::Scalar;
use crate::error::Result;
use crate::layout::{AxisMap, AxisSet, Layout, Shape, Strides};
use crate::runtime::{Place, Strided};
use ndarray::Order;
use smallvec::SmallVec;
use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;
use usm_kernels::DType;
use usm_kernels::ops::{Custom, Op, Reducer};

pub(crate) type Inputs = SmallVec<[Rc<Node>; 3]>;

/// Work that does not fuse, such as a sort. It reads whole arrays and fills one.
pub(crate) trait Routine {
    /// `output` is new, contiguous and not empty.
    fn run(&self, inputs: &[Strided], output: &Strided) -> Result<()>;

    /// Whether it checks its inputs, and so must run even if nothing waits for its result.
    fn is_check(&self) -> bool {
        false
    }
}

/// Where in an array each point of a node reads or writes.
#[derive(Hash)]
pub(crate) struct Indexing {
    /// From the node to the array, for the coordinates that are not computed.
    pub map: AxisMap,
    /// The axis of the array that each computed coordinate runs along.
    pub axes: Shape,
}

pub(crate) enum Kind {
    /// Elements in memory, and their owner if the graph has taken it over.
    Array(Strided, Option<Rc<dyn Any>>),
    /// No value: it says where a graph with no array in it runs.
    Place(Place),
    /// One value everywhere. Its inputs only say where the graph runs.
    Scalar(Scalar),
    /// The sum of each coordinate times its stride. Its inputs only say where the graph runs.
    Count(Strides),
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
    /// Combines its inputs, which have its shape, up to each place along an axis that is longer
    /// than 1.
    Scan { reducer: Reducer, axis: usize, is_exclusive: bool },
    /// Its inputs are the computed coordinates, the array to read, and any that must run first.
    Gather(Box<Indexing>),
    /// Writes to the target. Its inputs are the computed coordinates, the value and whether to.
    Scatter(Box<Indexing>),
    /// The result of a routine.
    Call(Rc<dyn Routine>),
}

pub(crate) struct Node {
    /// The operation, as users know it.
    pub name: &'static str,
    pub kind: Kind,
    pub dtype: DType,
    pub shape: Shape,
    pub inputs: Inputs,
    /// The order that its full-sized operands have in memory, if it has any with an order.
    pub grain: Option<Order>,
    /// Whether all that it reads is row-major with no gaps, so that its axes can be merged.
    pub is_dense: bool,
    /// Whether it is quick to compute again, and then has the same bits in whatever kernel.
    pub is_plain: bool,
    /// The number of the last line that it was put in, and its position there.
    pub mark: Cell<(u64, usize)>,
}

impl Node {
    /// A node with no grain that is not dense.
    #[inline(always)]
    pub fn new(name: &'static str, kind: Kind, dtype: DType, shape: Shape, inputs: Inputs) -> Self {
        let are_plain = || inputs.iter().all(|input| input.is_plain && !input.dtype.is_complex());
        let is_plain = match kind {
            Kind::Array(..) | Kind::Place(_) | Kind::Scalar(_) | Kind::Count(_) => true,
            Kind::Op(op) => op.cost() <= 2 && are_plain(),
            Kind::View(_) => are_plain(),
            _ => false,
        };
        let mark = Cell::new((0, 0));
        Self { name, kind, dtype, shape, inputs, grain: None, is_dense: false, is_plain, mark }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// How it lies in a new block.
    pub fn layout(&self) -> Layout {
        Layout::contiguous(&self.shape, self.grain.unwrap_or(Order::RowMajor))
    }
}

/// Takes the graph apart in a loop, since it may be far deeper than the stack.
impl Drop for Node {
    fn drop(&mut self) {
        if self.inputs.iter().all(|input| input.inputs.is_empty()) {
            return;
        }
        let mut orphans = std::mem::take(&mut self.inputs);
        while let Some(mut input) = orphans.pop() {
            if let Some(node) = Rc::get_mut(&mut input) {
                orphans.extend(node.inputs.drain(..));
            }
        }
    }
}
