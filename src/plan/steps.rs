//! All the steps for a graph, and the memory that they need. Nothing is compiled yet.

use super::fuse::{Fused, fuse};
use super::nest::{LoopNest, Operand, Source};
use super::order::{MAX_VECTOR_BYTES, Memory, TopologicalOrder};
use super::routine::{Lowering, Primitive, RoutineStep, routine_of};
use super::schedule::{Launch, schedule};
use crate::error::Result;
use crate::graph::{Buffer, Graph, Kind};
use crate::layout::{Layout, may_overlap, shape};
use crate::runtime::{Argument, Queue};
use smallvec::SmallVec;
use usm_kernels::DType;
use usm_kernels::templates::{Role, Term};

/// One launch, library call or check.
pub(super) enum Step {
    Fused(Box<Launch>),
    Primitive(Primitive),
}

#[derive(Default)]
pub(super) struct Steps {
    pub steps: Vec<Step>,
    /// For each slot, its size if it is new memory. The graph's nodes have the first slots.
    pub slots: Vec<Option<usize>>,
}

impl Steps {
    /// `None` if the target cannot be written in place, because that would change what is read.
    pub fn new(order: &TopologicalOrder<'_>, queue: &Queue) -> Result<Option<Self>> {
        let mut steps = Self::default();
        Ok(steps.append(order, queue)?.then_some(steps))
    }

    /// Adds the steps of the plan's own graph or of a routine's. Returns `false`, and adds none, if
    /// the graph's target cannot be written in place.
    fn append(&mut self, order: &TopologicalOrder<'_>, queue: &Queue) -> Result<bool> {
        let (device, first) = (queue.device(), self.slots.len());
        for node in &order.nodes {
            device.check_dtype(node.name, node.dtype)?;
            if matches!(node.kind, Kind::Custom(f) if f.0.needs_f64()) {
                device.check_dtype(node.name, DType::F64)?;
            }
        }
        let mut parts = fuse(order, device.profile());
        if let Some(Fused::Kernel(last)) = parts.last_mut()
            && !share_target(order, last)
        {
            return Ok(false);
        }
        self.reserve_slots(order, &parts)?;
        for part in parts {
            match part {
                Fused::Kernel(mut nest) => {
                    bind(&mut nest, order, first);
                    let mut temporary = |bytes| {
                        self.slots.push(Some(bytes));
                        self.slots.len() - 1
                    };
                    let launches = schedule(nest, device.profile(), &mut temporary);
                    self.steps.extend(launches.into_iter().map(|it| Step::Fused(it.into())));
                }
                Fused::Call { at, inputs, results } => {
                    let (node, locate_buffer) =
                        (order.nodes[at], |(at, it)| buffer(order, first, at, it));
                    let Kind::Call(call) = &node.kind else { unreachable!("it is a call") };
                    let inputs: Vec<_> = inputs.into_iter().map(locate_buffer).collect();
                    let result = |at: usize| locate_buffer((at, order.nodes[at].layout()));
                    let results: Vec<_> = results.into_iter().map(|at| at.map(result)).collect();
                    let mut lowering = Lowering::new(node.name, queue, &mut self.slots);
                    routine_of(call).lower(&inputs, &results, &mut lowering)?;
                    for step in lowering.steps {
                        match step {
                            RoutineStep::Assign(to, it) => {
                                self.assign(node.name, &to, it, queue)?
                            }
                            RoutineStep::Primitive(step) => self.steps.push(Step::Primitive(step)),
                        }
                    }
                }
            }
        }
        Ok(true)
    }

    /// Adds the steps of a routine's assignment, through a temporary if it cannot work in place.
    fn assign(&mut self, op: &'static str, to: &Buffer, value: Graph, queue: &Queue) -> Result<()> {
        let root = match value.node()?.kind {
            Kind::Scatter(_) => value.clone(),
            _ => value.broadcast(op, &to.layout.shape).copy(op, None),
        };
        assert_eq!(root.dtype()?, to.dtype);
        let order = TopologicalOrder::new(&[root.node()?], Some(Memory::Buffer(to)));
        if self.append(&order, queue)? {
            Ok(())
        } else {
            self.assign(op, to, value.copy(op, None), queue)
        }
    }

    /// Gives each node a slot, which is new memory if the node is stored and has none yet.
    fn reserve_slots(&mut self, order: &TopologicalOrder<'_>, parts: &[Fused]) -> Result<()> {
        let (first, mut stored) = (self.slots.len(), order.outputs.to_vec());
        for part in parts {
            match part {
                Fused::Kernel(nest) => {
                    stored.extend(nest.stores.iter().map(|store| nest.operands[store.0].slot))
                }
                // Nothing computes an input with no elements, but it needs an address.
                Fused::Call { inputs, results, .. } => stored
                    .extend(inputs.iter().map(|it| it.0).chain(results.iter().flatten().copied())),
            }
        }
        self.slots.resize(first + order.nodes.len(), None);
        for at in stored.into_iter().filter(|&at| order.memory(at).is_none()) {
            let node = order.nodes[at];
            shape::check(node.name, &node.shape, node.dtype.size())?;
            self.slots[first + at] = Some(node.len() * node.dtype.size());
        }
        Ok(())
    }
}

impl Step {
    /// The slots that it reads or writes.
    pub fn slots(&self) -> Vec<usize> {
        let mut slots = Vec::new();
        match self {
            Self::Fused(launch) => {
                slots.extend(launch.nest.memory_operands().map(|operand| operand.slot))
            }
            Self::Primitive(Primitive::Launch { args, .. } | Primitive::Upload(args)) => slots
                .extend(args.iter().filter_map(|arg| match arg {
                    Argument::Address(address) => Some(address.slot),
                    _ => None,
                })),
            Self::Primitive(Primitive::Library(job)) => _ = job.map(|it| slots.push(it.slot)),
            Self::Primitive(Primitive::Check(at, _)) => slots.push(at.slot),
        }
        slots
    }
}

/// A node's slot, that slot's misalignment and the node's offset in it, in a graph whose own slots
/// start at `first`.
fn locate(order: &TopologicalOrder<'_>, first: usize, at: usize) -> (usize, usize, usize) {
    match order.memory(at) {
        Some(Memory::Array(array)) => {
            (first + at, array.address().misalignment(MAX_VECTOR_BYTES), 0)
        }
        Some(Memory::Buffer(buffer)) => (buffer.slot, buffer.misalignment, buffer.layout.offset),
        None => (first + at, 0, 0),
    }
}

/// The buffer with this layout, whose offset counts from a node's first element.
fn buffer(order: &TopologicalOrder<'_>, first: usize, at: usize, layout: Layout) -> Buffer {
    let (slot, misalignment, offset) = locate(order, first, at);
    let layout = Layout { offset: layout.offset.wrapping_add(offset), ..layout };
    Buffer { slot, misalignment, layout, dtype: order.nodes[at].dtype }
}

/// Turns the nodes that a nest names into the plan's slots. A routine's scalars become constants.
fn bind(nest: &mut LoopNest, order: &TopologicalOrder<'_>, first: usize) {
    for operand in nest.operands.iter_mut().filter(|operand| operand.role != Role::Iota) {
        let (slot, misalignment, offset) = locate(order, first, operand.slot);
        (operand.slot, operand.misalignment) = (slot, misalignment);
        operand.origin += offset as isize;
    }
    for source in nest.scalars.iter_mut().filter(|_| first > 0) {
        if let Source::Node(at) = *source
            && let Kind::Scalar(scalar, _) = order.nodes[at].kind
        {
            *source = Source::Constant(scalar.parts);
        }
    }
}

/// Makes the kernel that writes the target read it through the same argument. Returns `false` if
/// that would race: each element that is written must be read only at the point that writes it.
fn share_target(order: &TopologicalOrder<'_>, nest: &mut LoopNest) -> bool {
    let is_target =
        |&to: &usize| order.target.is_some() && nest.operands[to].slot == order.outputs[0];
    let Some(to) = nest.stores.iter().map(|store| store.0).find(is_target) else { return true };
    let written = &nest.operands[to];
    if written.role == Role::Scatter {
        return true;
    }
    for (term, _) in &mut nest.terms {
        let (Term::Load(from) | Term::Gather(from, _)) = term else { continue };
        let read = &nest.operands[*from];
        let Some(distance) = order.overlap(read.slot) else { continue };
        let distance = distance + (read.origin - written.origin) * read.dtype.size() as isize;
        let size = written.dtype.size() as isize;
        let set = |operand: &Operand| -> SmallVec<[_; 4]> {
            nest.axes.iter().map(|axis| axis.extent).zip(operand.strides.clone()).collect()
        };
        if !read.is_affine() || read.dtype != written.dtype || distance % size != 0 {
            return false;
        } else if (distance, &read.strides) == (0, &written.strides) {
            *from = to;
        } else if may_overlap([&set(written), &set(read)], distance / size) {
            return false;
        }
    }
    nest.canonicalize(0..nest.terms.len());
    true
}
