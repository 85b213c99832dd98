//! Batches short launches, and replays a batch that recurs as a CUDA graph.
//!
//! A launch takes the driver several microseconds, and a kernel of a graph about one. A graph is
//! made the second time that a sequence of kernels is seen. After that, only the nodes whose
//! arguments differ are updated. A batch ends where it begins again, so that a loop gives few
//! sequences.

use super::context::{Context, Handle};
use super::driver::{
    CUDA_SUCCESS, CUgraph, CUgraphExec, CUgraphNode, CUstream, KernelNodeParams, cu,
};
use super::program::{Module, argument_pointers};
use crate::backend::{Fault, Outcome};
use quick_cache::unsync::Cache;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;

/// A shorter batch is launched kernel by kernel.
const MIN_GRAPH: usize = 8;

/// From these lengths on, a batch ends before a launch that repeats its first one: with the same
/// arguments, with the same kernel, or at all.
const ENDS: [usize; 3] = [32, 96, 192];

/// The most sequences that a stream remembers.
const MAX_SEQUENCES: usize = 128;

#[derive(Clone)]
struct Launch {
    module: Arc<Module>,
    /// The work-groups, and their size.
    grid: [u32; 2],
    /// Where its arguments are in the batch's.
    args: Range<usize>,
}

#[derive(Clone, Default)]
struct Batch {
    launches: Vec<Launch>,
    args: Vec<u64>,
}

/// An executable graph: a chain of kernels.
struct Graph {
    context: Context,
    template: Handle<CUgraph>,
    executable: Handle<CUgraphExec>,
    nodes: Vec<Handle<CUgraphNode>>,
    /// What its nodes are set to. It also keeps their modules loaded.
    batch: Batch,
}

/// The launches that a stream has not yet given to the driver, and the graphs for earlier ones.
pub(super) struct Batcher {
    pending: Batch,
    /// By the addresses of the kernels. A sequence that was seen once has no graph.
    graphs: Cache<Vec<usize>, Option<Box<Graph>>>,
    /// The first failure, which is repeated as the driver repeats a kernel's.
    failure: Option<String>,
}

impl Default for Batcher {
    fn default() -> Self {
        Self { pending: Batch::default(), graphs: Cache::new(MAX_SEQUENCES), failure: None }
    }
}

impl Batcher {
    /// Adds a launch whose size suits its module.
    ///
    /// # Safety
    /// As for `Stream::launch`, on this stream, which is the same in every call.
    pub unsafe fn push(
        &mut self,
        (context, stream): (Context, CUstream),
        module: &Arc<Module>,
        args: &[u64],
        grid: [u32; 2],
    ) -> Outcome {
        let Batch { launches, args: all } = &self.pending;
        if let Some(first) = launches.first().filter(|_| launches.len() >= ENDS[0]) {
            let is_same_kernel = Arc::ptr_eq(&first.module, module);
            let is_same = is_same_kernel && all[first.args.clone()] == *args;
            if is_same || is_same_kernel && launches.len() >= ENDS[1] || launches.len() >= ENDS[2] {
                // SAFETY: the caller's promise, for each launch.
                unsafe { self.flush((context, stream)) }?;
            }
        }
        let Batch { launches, args: all } = &mut self.pending;
        launches.push(Launch {
            module: module.clone(),
            grid,
            args: all.len()..all.len() + args.len(),
        });
        all.extend(args);
        Ok(())
    }

    /// Gives the pending launches to the driver. Their callers have been told that they are queued,
    /// so any failure is one of queued work.
    ///
    /// # Safety
    /// It is the stream that they were pushed for.
    pub unsafe fn flush(&mut self, (context, stream): (Context, CUstream)) -> Outcome {
        if !self.pending.launches.is_empty() && self.failure.is_none() {
            // SAFETY: whoever pushed a launch promised that it is valid until it is done.
            self.failure = unsafe { self.submit(context, stream) }.err().map(|fault| match fault {
                Fault::Driver(reason) => reason,
                _ => "a queued launch ran out of resources".into(),
            });
        }
        self.pending.launches.clear();
        self.pending.args.clear();
        self.failure.clone().map_or(Ok(()), |reason| Err(Fault::Driver(reason)))
    }

    unsafe fn submit(&mut self, context: Context, stream: CUstream) -> Outcome {
        let batch = &self.pending;
        if batch.launches.len() >= MIN_GRAPH {
            let key: Vec<_> =
                batch.launches.iter().map(|it| Arc::as_ptr(&it.module).addr()).collect();
            if !self.graphs.contains_key(&key) {
                self.graphs.insert(key, None);
            } else if let Some(mut entry) = self.graphs.get_mut(&key) {
                // A graph that the driver refuses has run nothing, and the launches go one by one.
                *entry = entry.take().or_else(|| Graph::new(context, batch).ok().map(Box::new));
                // SAFETY: the caller's promise.
                let launch =
                    |graph: &mut Box<Graph>| unsafe { graph.launch(batch, stream) }.is_ok();
                if entry.as_mut().is_some_and(launch) {
                    return Ok(());
                }
                *entry = None;
            }
        }
        // SAFETY: the caller's promise.
        batch.launches.iter().try_for_each(|Launch { module, grid, args }| unsafe {
            module.launch(stream, &batch.args[args.clone()], *grid)
        })
    }
}

impl Batch {
    /// Calls `f` with the description of a launch as a node.
    fn with_params<R>(&self, at: usize, f: impl FnOnce(&KernelNodeParams) -> R) -> R {
        let Launch { module, grid: [groups, group_size], args } = &self.launches[at];
        let mut pointers = argument_pointers(&self.args[args.clone()]);
        f(&KernelNodeParams {
            function: module.function(),
            grid: [*groups, 1, 1],
            block: [*group_size, 1, 1],
            shared_bytes: 0,
            args: pointers.as_mut_ptr(),
            extra: null_mut(),
        })
    }
}

impl Graph {
    fn new(context: Context, batch: &Batch) -> Outcome<Self> {
        let (template, executable) = (Handle(null_mut()), Handle(null_mut()));
        let mut graph =
            Self { context, template, executable, nodes: Vec::new(), batch: batch.clone() };
        // SAFETY: each handle is live or valid for writes, and the driver copies the arguments.
        unsafe {
            context.call("cuGraphCreate", || cu().cuGraphCreate(&mut graph.template.0, 0))?;
            for at in 0..batch.launches.len() {
                let (mut node, after) = (null_mut(), graph.nodes.last().map(|node| node.0));
                let (template, after) = (graph.template.0, after.as_slice());
                batch.with_params(at, |params| {
                    context.call("cuGraphAddKernelNode", || {
                        cu().cuGraphAddKernelNode(
                            &mut node,
                            template,
                            after.as_ptr(),
                            after.len(),
                            params,
                        )
                    })
                })?;
                graph.nodes.push(Handle(node));
            }
            context.call("cuGraphInstantiate", || {
                cu().cuGraphInstantiateWithFlags(&mut graph.executable.0, graph.template.0, 0)
            })?;
        }
        Ok(graph)
    }

    /// # Safety
    /// The batch has this graph's kernels, and its launches are valid on the stream.
    unsafe fn launch(&mut self, batch: &Batch, stream: CUstream) -> Outcome {
        let (executable, own) = (self.executable.0, &mut self.batch);
        // SAFETY: the caller's promise. An update does not affect launches that are already queued.
        self.context.call("cuGraphLaunch", || unsafe {
            for (at, (old, new)) in own.launches.iter_mut().zip(&batch.launches).enumerate() {
                let (args, node) = (&batch.args[new.args.clone()], self.nodes[at].0);
                if old.grid != new.grid || own.args[new.args.clone()] != *args {
                    let set =
                        |params: &_| cu().cuGraphExecKernelNodeSetParams(executable, node, params);
                    let code = batch.with_params(at, set);
                    if code != CUDA_SUCCESS {
                        return code;
                    }
                    own.args[new.args.clone()].copy_from_slice(args);
                    old.grid = new.grid;
                }
            }
            cu().cuGraphLaunch(executable, stream)
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handles are ours. The driver frees a graph that is queued once it is done.
        unsafe {
            if !self.executable.0.is_null() {
                _ = self.context.enter(|| cu().cuGraphExecDestroy(self.executable.0));
            }
            if !self.template.0.is_null() {
                _ = self.context.enter(|| cu().cuGraphDestroy(self.template.0));
            }
        }
    }
}
