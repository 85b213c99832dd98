//! A plan: steps with their kernels compiled, to which each run binds addresses and scalars.

use super::compile::{CompiledTemplate, compile, compile_together};
use super::nest::{AxisKind, Source};
use super::order::{Memory, TopologicalOrder};
use super::routine::{Primitive, SlotAddress};
use super::schedule::Launch;
use super::steps::{Step, Steps};
use crate::backend::library::Job;
use crate::backend::{DeviceAddress, UsmKind, interrupt};
use crate::error::{Error, Result};
use crate::graph::Kind;
use crate::runtime::{Allocation, Argument, CacheKey, Cached, LaunchSize};
use crate::runtime::{Queue, Submission, Verdict};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use usm_kernels::templates::{Arg, Term};

/// A GPU takes a few microseconds for so many points, with so many for each work-item.
const MAX_SHORT_POINTS: usize = 1 << 19;
const MAX_SHORT_STEPS: usize = 64;

/// An argument of a kernel in a plan.
#[derive(Clone, Copy)]
enum Binding {
    Constant(u64),
    /// So many bytes from the address of a slot.
    Address(usize, isize),
    /// A part of the scalar node at this position.
    Scalar(usize, usize),
}

enum Command {
    Launch {
        kernel: Arc<CompiledTemplate>,
        args: Vec<Binding>,
        size: LaunchSize,
    },
    Library(Box<Job<SlotAddress>>),
    /// Writes words to the address that comes first.
    Upload(Vec<Binding>),
    Check(SlotAddress, Verdict),
}

/// A command, with the lifetimes of the temporaries that start or end at it.
struct Stage {
    /// The slots and sizes of the temporaries that it is the first to use.
    allocate: Vec<(usize, usize)>,
    command: Command,
    /// The slots of those that it is the last to use.
    release: Vec<usize>,
}

pub(super) struct Plan {
    /// `None` if the target cannot be written in place, because that would change what is read.
    stages: Option<Vec<Stage>>,
    slots: usize,
}

impl Cached for Plan {
    fn bytes(&self) -> usize {
        let bytes = |stage: &Stage| match &stage.command {
            Command::Launch { args, .. } | Command::Upload(args) => size_of_val(&args[..]),
            Command::Library(job) => size_of_val(&**job),
            Command::Check(..) => 0,
        };
        self.stages.iter().flatten().map(|stage| size_of::<Stage>() + bytes(stage)).sum()
    }
}

impl Command {
    fn new(step: Step, queue: &Queue) -> Result<Self> {
        let bind = |arg| match arg {
            Argument::Address(SlotAddress { slot, bytes, .. }) => Binding::Address(slot, bytes),
            Argument::Scalar(bits) | Argument::Parameter { bits, .. } => Binding::Constant(bits),
        };
        Ok(match step {
            Step::Fused(launch) => Self::fused(&launch, queue)?,
            Step::Primitive(Primitive::Launch { template, args, size }) => {
                let args = args.into_iter().map(bind).collect();
                Self::Launch { kernel: compile(&*template, queue)?, args, size }
            }
            Step::Primitive(Primitive::Library(job)) => Self::Library(job.into()),
            Step::Primitive(Primitive::Upload(words)) => {
                Self::Upload(words.into_iter().map(bind).collect())
            }
            Step::Primitive(Primitive::Check(at, verdict)) => Self::Check(at, verdict),
        })
    }

    fn fused(Launch { spec, geometry, nest }: &Launch, queue: &Queue) -> Result<Self> {
        let kernel = compile(spec, queue)?;
        let bind = |&arg: &Arg| match arg {
            Arg::Address(at) => {
                let operand = &nest.operands[at];
                Binding::Address(operand.slot, operand.origin * operand.dtype.size() as isize)
            }
            Arg::Scalar(at, part) => match nest.scalars[at] {
                Source::Node(node) => Binding::Scalar(node, part),
                Source::Constant(parts) => Binding::Constant(parts[part]),
            },
            _ => Binding::Constant(geometry.value(spec, arg).expect("all others are sizes")),
        };
        let points = nest.points(AxisKind::Outer).saturating_mul(nest.points(AxisKind::Row));
        // A device function may loop for any length of time.
        let is_short = points <= MAX_SHORT_POINTS
            && points / (geometry.groups * geometry.group_size) <= MAX_SHORT_STEPS
            && !nest.terms.iter().any(|(term, _)| matches!(term, Term::Custom(..)));
        let size =
            LaunchSize { groups: geometry.groups, group_size: geometry.group_size, is_short };
        Ok(Self::Launch { args: kernel.args.iter().map(bind).collect(), kernel, size })
    }
}

impl Plan {
    /// The plan for a graph, made now if the cache has none for its key.
    #[inline(always)]
    pub fn get(order: &TopologicalOrder<'_>, queue: &Queue) -> Result<Arc<Self>> {
        let mut key = CacheKey::default();
        order.key(&mut key);
        queue.cached(key, || Self::new(order, queue))
    }

    fn new(order: &TopologicalOrder<'_>, queue: &Queue) -> Result<Self> {
        let Some(Steps { steps, mut slots }) = Steps::new(order, queue)? else {
            return Ok(Self { stages: None, slots: 0 });
        };
        // One that can never be allocated fails now, and not after all the steps before it.
        for &bytes in
            slots.iter().flatten().filter(|&&it| it > queue.device().max_allocation_bytes())
        {
            queue.allocate(bytes, UsmKind::Device)?;
        }
        compile_together(&steps, queue)?;
        order.nodes.iter().for_each(|node| _ = node.plans.fetch_add(1, Ordering::Relaxed));
        order.outputs.iter().for_each(|&at| slots[at] = None);
        let mut last_use = vec![None; slots.len()];
        let mut stages = Vec::with_capacity(steps.len());
        for step in steps {
            let mut allocate = Vec::new();
            for slot in step.slots() {
                if let Some(bytes) = slots[slot]
                    && last_use[slot].replace(stages.len()).is_none()
                {
                    allocate.push((slot, bytes));
                }
            }
            stages.push(Stage {
                allocate,
                command: Command::new(step, queue)?,
                release: Vec::new(),
            });
        }
        for (slot, stage) in last_use.iter().enumerate() {
            stage.iter().for_each(|&stage| stages[stage].release.push(slot));
        }
        Ok(Self { stages: Some(stages), slots: slots.len() })
    }

    pub fn can_run(&self) -> bool {
        self.stages.is_some()
    }

    /// Queues the work, and gives the block of each new result, in memory of this kind.
    ///
    /// # Safety
    /// It is the plan for this graph and queue, and the caller may write the graph's target.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        order: &TopologicalOrder<'_>,
        queue: &Queue,
        kind: UsmKind,
    ) -> Result<SmallVec<[Allocation; 1]>> {
        let stages = self.stages.as_ref().expect("only an assignment can overlap its operands");
        let mut leases = SmallVec::<[_; 1]>::new();
        order.leases.iter().try_for_each(|lease| lease.read().map(|guard| leases.push(guard)))?;
        let mut run = Run { order, queue, blocks: SmallVec::new() };
        (0..self.slots).for_each(|_| run.blocks.push(None));
        let results = order.outputs.iter().copied().filter(|_| order.target.is_none());
        for at in results.clone() {
            let node = order.nodes[at];
            run.blocks[at] = Some(queue.allocate(node.len() * node.dtype.size(), kind)?);
        }
        queue.submission(order.is_borrowed, |submission| {
            stages.iter().enumerate().try_for_each(|(at, stage)| {
                match at > 0 && interrupt::is_requested() {
                    true => Err(Error::Interrupted),
                    // SAFETY: the caller's promise.
                    false => unsafe { run.stage(stage, submission) },
                }
            })
        })?;
        let mut blocks = SmallVec::new();
        results.filter_map(|at| run.blocks[at].take()).for_each(|block| blocks.push(block));
        Ok(blocks)
    }
}

/// One run of a plan.
struct Run<'a, 'g> {
    order: &'a TopologicalOrder<'g>,
    queue: &'a Queue,
    /// The memory of each slot that is not an operand or the target.
    blocks: SmallVec<[Option<Allocation>; 8]>,
}

impl Run<'_, '_> {
    fn address(&self, slot: usize, bytes: isize) -> DeviceAddress {
        let start = match &self.blocks[slot] {
            Some(block) => block.region().address(),
            None => match self.order.memory(slot) {
                Some(Memory::Array(array)) => array.address(),
                _ => unreachable!("a slot with no block is an array"),
            },
        };
        start.offset(bytes)
    }

    fn argument(&self, binding: Binding) -> Argument {
        match binding {
            Binding::Constant(bits) => Argument::Scalar(bits),
            Binding::Address(slot, bytes) => Argument::Address(self.address(slot, bytes)),
            Binding::Scalar(at, part) => match self.order.nodes[at].kind {
                Kind::Scalar(scalar, None) => Argument::Scalar(scalar.parts[part]),
                Kind::Scalar(scalar, Some(of)) => {
                    Argument::Parameter { bits: scalar.parts[part], of, part }
                }
                _ => unreachable!("the key says that this node is a scalar"),
            },
        }
    }

    /// # Safety
    /// As for [`Plan::run`], of which this is the next stage.
    unsafe fn stage(&mut self, stage: &Stage, submission: &Submission<'_>) -> Result<()> {
        for &(slot, bytes) in &stage.allocate {
            self.blocks[slot] = Some(self.queue.allocate(bytes, UsmKind::Device)?);
        }
        // SAFETY: the plan was made for a graph with the same key, so each command touches just the
        // elements of these arrays and blocks.
        unsafe {
            match &stage.command {
                Command::Launch { kernel, args, size } => {
                    let args = args.iter().map(|&binding| self.argument(binding));
                    submission.launch(&kernel.code, args, *size)?
                }
                Command::Library(job) => {
                    submission.run_library(&job.map(|at| self.address(at.slot, at.bytes)))?
                }
                Command::Upload(args) => {
                    let Binding::Address(slot, bytes) = args[0] else {
                        unreachable!("it is the target")
                    };
                    submission.write(
                        self.address(slot, bytes),
                        args[1..].iter().map(|&it| self.argument(it)),
                    )?
                }
                Command::Check(at, verdict) => {
                    submission.check(self.address(at.slot, at.bytes), size_of::<i64>(), verdict)?
                }
            }
        }
        stage.release.iter().for_each(|&slot| self.blocks[slot] = None);
        Ok(())
    }
}
