//! Routines: the work that does not fuse, such as a sort.
//!
//! A routine is hashable data in a node of the graph. When a plan is made, it lowers itself to
//! steps on symbolic buffers. It allocates, compiles and runs nothing, so its steps are cached and
//! explained like any others.

use crate::backend::library::Job;
use crate::error::Result;
use crate::graph::{Buffer, Call, Graph, Signature};
use crate::layout::{Layout, shape};
use crate::runtime::{Argument, CacheKey, LaunchSize, Queue, Verdict};
use ndarray::Order;
use std::hash::Hash;
use std::sync::Arc;
use usm_kernels::templates::Template;
use usm_kernels::{DType, Profile};

pub(crate) trait Routine: Send + Sync + 'static {
    /// Adds the steps that fill the results from the inputs. A result is new and contiguous, and is
    /// `None` if it is empty or nothing reads it. Unless the routine has none, one is wanted.
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()>;
}

/// The node that runs a routine. [`Graph::result`] gives each of its results.
pub(crate) fn call(
    op: &'static str,
    routine: impl Routine + Hash,
    results: impl Into<Vec<Signature>>,
    operands: impl IntoIterator<Item = Graph>,
) -> Graph {
    let (key, routine) = (CacheKey::of(&routine), Box::new(routine) as Box<dyn Routine>);
    Graph::call(op, Call { routine: Box::new(routine), key, results: results.into() }, operands)
}

pub(super) fn routine_of(call: &Call) -> &dyn Routine {
    &**call.routine.downcast_ref::<Box<dyn Routine>>().expect("`call` made the node")
}

/// An address in a plan: so many bytes from that of a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SlotAddress {
    pub(super) slot: usize,
    pub(super) bytes: isize,
    /// The address itself, modulo the widest vector load, plus some multiple of that.
    residue: usize,
}

impl SlotAddress {
    /// The address of a buffer's first element.
    pub fn of(buffer: &Buffer) -> Self {
        let start = Self { slot: buffer.slot, bytes: 0, residue: buffer.misalignment };
        start.offset(buffer.layout.offset as isize * buffer.dtype.size() as isize)
    }

    pub fn offset(self, bytes: isize) -> Self {
        Self { bytes: self.bytes + bytes, residue: self.residue.wrapping_add_signed(bytes), ..self }
    }
}

/// A step other than a fused kernel.
pub(super) enum Primitive {
    /// A kernel from a template that does not fuse.
    Launch {
        template: Box<dyn Template>,
        args: Vec<Argument<SlotAddress>>,
        size: LaunchSize,
    },
    Library(Job<SlotAddress>),
    /// Writes words to the address that comes first.
    Upload(Vec<Argument<SlotAddress>>),
    /// Reads an `i64` back, and ends the plan if the verdict on it is an error.
    Check(SlotAddress, Verdict),
}

pub(super) enum RoutineStep {
    /// Fuses a graph of buffers and scalars into a buffer.
    Assign(Buffer, Graph),
    Primitive(Primitive),
}

/// The steps of one routine, as it adds them.
pub(crate) struct Lowering<'p> {
    op: &'static str,
    queue: &'p Queue,
    /// For each of the plan's slots, its size if the plan allocates it.
    slots: &'p mut Vec<Option<usize>>,
    pub(super) steps: Vec<RoutineStep>,
}

impl<'p> Lowering<'p> {
    pub(super) fn new(
        op: &'static str,
        queue: &'p Queue,
        slots: &'p mut Vec<Option<usize>>,
    ) -> Self {
        Self { op, queue, slots, steps: Vec::new() }
    }

    pub fn profile(&self) -> &'p Profile {
        self.queue.device().profile()
    }

    /// Row-major device memory, which lasts from the first step that uses it to the last.
    pub fn temporary(&mut self, shape: &[usize], dtype: DType) -> Result<Buffer> {
        shape::check(self.op, shape, dtype.size())?;
        self.slots.push(Some(shape::count(shape) * dtype.size()));
        let layout = Layout::contiguous(shape, Order::RowMajor);
        Ok(Buffer { slot: self.slots.len() - 1, misalignment: 0, layout, dtype })
    }

    /// Computes a graph of [buffers](Graph::buffer) into a result, a temporary or a slice of one.
    pub fn assign(&mut self, target: &Buffer, value: Graph) {
        self.steps.push(RoutineStep::Assign(target.clone(), value));
    }

    /// # Safety
    /// With these arguments, the kernel stays within the buffers, and writes no input.
    pub unsafe fn launch(
        &mut self,
        template: impl Template,
        args: impl IntoIterator<Item = Argument<SlotAddress>>,
        size: LaunchSize,
    ) {
        let (template, args) = (Box::new(template), args.into_iter().collect());
        self.steps.push(RoutineStep::Primitive(Primitive::Launch { template, args, size }));
    }

    /// A temporary that holds a graph of buffers.
    pub fn stored(&mut self, value: Graph) -> Result<Buffer> {
        let copy = self.temporary(value.shape()?, value.dtype()?)?;
        self.assign(&copy, value);
        Ok(copy)
    }

    /// The buffer if it is row-major with no gaps, and otherwise such a copy of it.
    pub fn contiguous(&mut self, buffer: &Buffer) -> Result<Buffer> {
        match buffer.layout.is_contiguous(Order::RowMajor) {
            true => Ok(buffer.clone()),
            false => self.stored(Graph::buffer(buffer)),
        }
    }

    /// [`Self::contiguous`], and at a multiple of `alignment` bytes, which is at most 16.
    pub fn aligned(&mut self, buffer: &Buffer, alignment: usize) -> Result<Buffer> {
        match SlotAddress::of(buffer).residue.is_multiple_of(alignment) {
            true => self.contiguous(buffer),
            false => self.stored(Graph::buffer(buffer)),
        }
    }

    /// [`Self::assign`] for the root of a scatter.
    ///
    /// # Safety
    /// As for `plan::scatter`.
    pub unsafe fn scatter(&mut self, target: &Buffer, root: Graph) {
        self.assign(target, root);
    }

    /// Whether kernels may read any buffer at an offset from another.
    pub fn has_flat_addresses(&self) -> bool {
        self.queue.device().capabilities().flat_addresses
    }

    /// A vector of `i64` with these numbers and addresses.
    pub fn table(&mut self, words: Vec<Argument<SlotAddress>>) -> Result<Buffer> {
        let table = self.temporary(&[words.len()], DType::I64)?;
        let words = [Argument::Address(SlotAddress::of(&table))].into_iter().chain(words);
        self.steps.push(RoutineStep::Primitive(Primitive::Upload(words.collect())));
        Ok(table)
    }

    /// Whether the device has a library routine for a job.
    pub fn offers(&self, job: &Job<SlotAddress>) -> bool {
        self.queue.offers(&job.map(|address| address.residue))
    }

    /// # Safety
    /// The device [offers](Self::offers) the job, which stays within the buffers and writes no
    /// input.
    pub unsafe fn run_library(&mut self, job: Job<SlotAddress>) {
        self.steps.push(RoutineStep::Primitive(Primitive::Library(job)));
    }

    /// Waits for one `i64`, and ends the plan with any error that `verdict` gives for it.
    pub fn check(
        &mut self,
        value: &Buffer,
        verdict: impl Fn(i64) -> Result<()> + Send + Sync + 'static,
    ) {
        assert_eq!((value.dtype, value.layout.len()), (DType::I64, 1));
        let verdict = Arc::new(move |[value, _]: [u64; 2]| verdict(value as i64));
        self.steps.push(RoutineStep::Primitive(Primitive::Check(SlotAddress::of(value), verdict)));
    }
}
