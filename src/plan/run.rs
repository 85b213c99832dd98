//! A plan with its kernels compiled, and how it is run for a graph with its key.

use super::cache::{self, Built};
use super::draft::Source;
use super::fuse::Step;
use super::linear::Line;
use super::node::Kind;
use super::outline::Outline;
use super::schedule::Launch;
use crate::backend::UsmKind;
use crate::error::Result;
use crate::layout::Layout;
use crate::runtime::{Allocation, Queue, Strided};
use smallvec::SmallVec;
use std::sync::Arc;
use usm_kernels::templates::{self, Arg};

/// An argument that differs from one run to the next, or does not.
#[derive(Clone, Copy)]
enum Value {
    Fixed(u64),
    /// So many bytes from the address of a slot.
    Address(usize, isize),
    /// A part of the scalar at this position in the line.
    Scalar(usize, usize),
}

struct Baked {
    built: Arc<Built>,
    args: Vec<Value>,
    groups: usize,
    group_size: usize,
}

struct Stage {
    /// The slots and sizes of the temporaries that it is the first to use.
    allocate: Vec<(usize, usize)>,
    step: Step<Baked>,
    /// The slots of those that it is the last to use.
    release: Vec<usize>,
}

pub(super) enum Plan {
    Direct(Stages),
    /// The value must be computed apart, and then copied to the target.
    Overlapping,
}

pub(super) struct Stages {
    stages: Vec<Stage>,
    slots: usize,
}

fn bake(queue: &Queue, Launch { spec, geometry, draft }: Launch) -> Result<Baked> {
    let built =
        cache::template(queue, &spec, || templates::build(&spec, queue.device().profile()))?;
    let value = |&arg: &Arg| match arg {
        Arg::Address(at) => {
            let operand = &draft.operands[at];
            Value::Address(operand.slot, operand.origin * operand.dtype.size() as isize)
        }
        Arg::Scalar(at, part) => match draft.scalars[at] {
            Source::Node(node) => Value::Scalar(node, part),
            Source::Constant(bits) => Value::Fixed(bits),
        },
        _ => Value::Fixed(geometry.value(&spec, arg).expect("all other arguments are sizes")),
    };
    let args = built.args.iter().map(value).collect();
    Ok(Baked { built, args, groups: geometry.groups, group_size: geometry.group_size })
}

impl Plan {
    pub fn new(line: &Line<'_>) -> Result<Self> {
        let Some(Outline { steps, mut buffers }) = Outline::new(line)? else {
            return Ok(Self::Overlapping);
        };
        line.outputs.iter().for_each(|&at| buffers[at] = None);
        let mut last_use = vec![None; buffers.len()];
        let mut stages = Vec::with_capacity(steps.len());
        for step in steps {
            let mut allocate = Vec::new();
            for slot in step.slots() {
                if let Some(bytes) = buffers[slot]
                    && last_use[slot].replace(stages.len()).is_none()
                {
                    allocate.push((slot, bytes));
                }
            }
            let step = match step {
                Step::Kernel(launch) => Step::Kernel(bake(line.queue, launch)?),
                Step::Call(at, inputs) => Step::Call(at, inputs),
            };
            stages.push(Stage { allocate, step, release: Vec::new() });
        }
        for (slot, stage) in last_use.iter().enumerate() {
            stage.iter().for_each(|&stage| stages[stage].release.push(slot));
        }
        Ok(Self::Direct(Stages { stages, slots: buffers.len() }))
    }
}

/// The memory of each slot that is not an operand or the target.
struct Slots<'a, 'g> {
    line: &'a Line<'g>,
    blocks: SmallVec<[Option<Allocation>; 8]>,
}

impl Slots<'_, '_> {
    fn address(&self, slot: usize) -> usize {
        match &self.blocks[slot] {
            Some(block) => block.region().start,
            None => self.line.array(slot).expect("a slot with no block is an array").address(),
        }
    }

    /// The elements that lie under `layout` from the address of a node's slot.
    fn strided(&self, slot: usize, layout: &Layout) -> Result<Strided> {
        let (mut layout, dtype) = (layout.clone(), self.line.nodes[slot].dtype);
        let region = match (&self.blocks[slot], self.line.array(slot)) {
            (Some(block), _) => block.region().clone(),
            (None, Some(array)) => {
                layout.offset = layout.offset.wrapping_add(array.layout.offset);
                array.region.clone()
            }
            // Nothing computes a node with no elements.
            (None, None) => self.line.queue.allocate(0, UsmKind::Device)?.region().clone(),
        };
        Ok(Strided { region, layout, dtype })
    }
}

/// A borrow ends with the call, even if a later step panics while earlier ones are queued.
struct WaitOnUnwind<'q>(&'q Queue);

impl Drop for WaitOnUnwind<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            _ = self.0.wait();
        }
    }
}

impl Stages {
    /// Queues the work, and gives the block of each new result, in memory of this kind.
    pub fn run(&self, line: &Line<'_>, kind: UsmKind) -> Result<SmallVec<[Allocation; 1]>> {
        let mut slots = Slots { line, blocks: SmallVec::new() };
        (0..self.slots).for_each(|_| slots.blocks.push(None));
        let results = line.outputs.iter().copied().filter(|_| line.target.is_none());
        for at in results.clone() {
            let node = line.nodes[at];
            slots.blocks[at] = Some(line.queue.allocate(node.len() * node.dtype.size(), kind)?);
        }
        let _borrow = line.is_borrowed.then(|| WaitOnUnwind(line.queue));
        let queued = self.stages.iter().try_for_each(|stage| stage.run(&mut slots));
        let finished = if line.is_borrowed { line.queue.wait() } else { line.queue.check() };
        queued.and(finished)?;
        let mut blocks = SmallVec::new();
        results.filter_map(|at| slots.blocks[at].take()).for_each(|block| blocks.push(block));
        Ok(blocks)
    }
}

impl Stage {
    fn run(&self, slots: &mut Slots<'_, '_>) -> Result<()> {
        let line = slots.line;
        for &(slot, bytes) in &self.allocate {
            slots.blocks[slot] = Some(line.queue.allocate(bytes, UsmKind::Device)?);
        }
        match &self.step {
            Step::Kernel(Baked { built, args, groups, group_size }) => {
                let value = |value: &Value| match *value {
                    Value::Fixed(bits) => bits,
                    Value::Address(slot, bytes) => {
                        slots.address(slot).wrapping_add_signed(bytes) as u64
                    }
                    Value::Scalar(at, part) => match line.nodes[at].kind {
                        Kind::Scalar(scalar) => scalar.parts[part],
                        _ => unreachable!("the key says that this node is a scalar"),
                    },
                };
                let mut values = SmallVec::<[u64; 32]>::new();
                args.iter().for_each(|arg| values.push(value(arg)));
                // SAFETY: the plan was made on this queue for a graph with the same key, so the
                // kernel touches just the elements of these arrays and blocks. They belong to the
                // queue's pool, or else `Stages::run` waits.
                unsafe { line.queue.launch(&built.kernel, &values, *groups, *group_size)? };
            }
            Step::Call(at, inputs) => {
                let Kind::Call(routine) = &line.nodes[*at].kind else {
                    unreachable!("the key says that this node is a call")
                };
                let inputs = inputs.iter().map(|(slot, layout)| slots.strided(*slot, layout));
                let inputs = inputs.collect::<Result<Vec<_>>>()?;
                routine.run(&inputs, &slots.strided(*at, &line.nodes[*at].layout())?)?;
            }
        }
        self.release.iter().for_each(|&slot| slots.blocks[slot] = None);
        Ok(())
    }
}
