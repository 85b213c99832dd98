//! The elements that dynamic arrays share, which may not have been computed yet.
//!
//! All deferred arrays that still have a handle are computed together, as soon as one is needed or
//! an array that an expression reads is written. So none is computed twice, none sees a later
//! write, and one that was dropped before then is fused away.

use crate::error::{Error, Result};
use crate::graph::{Graph, Holder, Lease};
use crate::layout::{AxisMap, Layout, Link, Reindex, Shape, shape};
use crate::plan::{self, Output, Target};
use crate::runtime::{Allocation, MemorySpace, Region, Strided};
use ndarray::Order;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use usm_kernels::DType;

/// The most arrays that are deferred before all are computed. It bounds the size of a graph.
const MAX_DEFERRED: usize = 1024;

/// The deferred arrays, in the order of their making. The lock is taken before any `state`.
static DEFERRED: Mutex<Vec<Weak<Storage>>> = Mutex::new(Vec::new());

pub(super) struct Storage {
    pub dtype: DType,
    pub space: MemorySpace,
    state: Mutex<State>,
}

enum State {
    /// It will have the layout of the graph's root.
    Deferred(Graph),
    /// Each expression that reads it has the lease.
    Stored(Region, Arc<Lease>),
    Failed(Error),
}

impl State {
    fn stored(region: Region, block: Allocation) -> Self {
        Self::Stored(region, Arc::new(Lease::owning(Arc::new(block))))
    }
}

impl Storage {
    pub fn stored(array: &Strided, block: Allocation) -> Arc<Self> {
        let state = Mutex::new(State::stored(array.region.clone(), block));
        Arc::new(Self { dtype: array.dtype, space: array.region.space(), state })
    }

    pub fn deferred(graph: &Graph) -> Result<Arc<Self>> {
        let (dtype, space) = (graph.dtype()?, Graph::space_of("defer", &[graph])?);
        space.queue.device().check_dtype("defer", dtype)?;
        shape::check("defer", graph.shape()?, dtype.size())?;
        let storage =
            Arc::new(Self { dtype, space, state: Mutex::new(State::Deferred(graph.clone())) });
        let mut deferred = DEFERRED.lock();
        deferred.push(Arc::downgrade(&storage));
        if graph.node()?.has_check || deferred.len() >= MAX_DEFERRED {
            compute(&mut deferred);
            drop(deferred);
            storage.force()?;
        }
        Ok(storage)
    }

    /// The graph that reads a view of it.
    pub fn graph(&self, layout: &Layout) -> Graph {
        match &*self.state.lock() {
            State::Deferred(graph) => view(graph, layout),
            State::Stored(region, lease) => {
                Graph::held_array(self.strided(region, layout), Holder::Lease(lease.clone()))
            }
            State::Failed(error) => Err(error.clone()).into(),
        }
    }

    fn strided(&self, region: &Region, layout: &Layout) -> Strided {
        Strided { region: region.clone(), layout: layout.clone(), dtype: self.dtype }
    }

    /// Computes it, if it is deferred.
    pub fn force(&self) -> Result<()> {
        if matches!(*self.state.lock(), State::Deferred(_)) {
            compute(&mut DEFERRED.lock());
        }
        match &*self.state.lock() {
            State::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Calls `f` with a view of it in memory, which nothing writes meanwhile.
    pub fn read<R>(&self, layout: &Layout, f: impl FnOnce(&Strided) -> Result<R>) -> Result<R> {
        self.force()?;
        let state = self.state.lock();
        let State::Stored(region, lease) = &*state else { unreachable!("it was computed") };
        let (array, lease) = (self.strided(region, layout), lease.clone());
        let _reading = lease.read()?;
        drop(state);
        f(&array)
    }

    /// Lets `f` write a view of it. Expressions that read it until then cannot be evaluated after.
    ///
    /// # Safety
    /// The view reaches no element twice.
    pub unsafe fn write(
        &self,
        layout: &Layout,
        f: impl FnOnce(Target<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut deferred = DEFERRED.lock();
        if !matches!(&*self.state.lock(), State::Stored(_, lease) if Arc::strong_count(lease) == 1)
        {
            compute(&mut deferred);
        }
        match &mut *self.state.lock() {
            State::Stored(region, lease) => {
                let old = std::mem::replace(
                    lease,
                    Arc::new(Lease::owning(lease.owner.clone().expect("it owns"))),
                );
                old.end();
                let array = self.strided(region, layout);
                // SAFETY: the caller's promise. No other thread can read by the old lease, nor get
                // the new one while the state is locked.
                let written = f(unsafe { Target::new(&array) });
                old.revoke();
                written
            }
            State::Failed(error) => Err(error.clone()),
            State::Deferred(_) => unreachable!("it was computed"),
        }
    }

    /// Whether a graph may read its memory.
    pub fn is_read_by(&self, graph: &Graph) -> Result<bool> {
        let span = match &*self.state.lock() {
            State::Stored(region, _) => region.address()..region.address() + region.bytes,
            _ => return Ok(false),
        };
        Ok(plan::reads(graph.node()?, span))
    }

    /// Its memory, if nothing else has it.
    pub fn into_block(self: Arc<Self>, layout: &Layout) -> Result<Output, Arc<Self>> {
        let is_unique = |lease: &Arc<Lease>| {
            Arc::strong_count(lease) == 1 && lease.owner.as_ref().map(Arc::strong_count) == Some(1)
        };
        let mut own = Arc::try_unwrap(self)?;
        let array = match own.state.get_mut() {
            State::Stored(region, lease) if is_unique(lease) => {
                Strided { region: region.clone(), layout: layout.clone(), dtype: own.dtype }
            }
            _ => return Err(Arc::new(own)),
        };
        let State::Stored(_, lease) = own.state.into_inner() else { unreachable!("it is stored") };
        let block = Arc::into_inner(lease).and_then(|lease| Arc::into_inner(lease.owner?));
        Ok(Output { array, block: block.expect("nothing else has it") })
    }
}

/// Computes the deferred arrays that are left, those of one queue and kind of memory together.
fn compute(deferred: &mut Vec<Weak<Storage>>) {
    let graph = |storage: Arc<Storage>| {
        let State::Deferred(graph) = &*storage.state.lock() else { return None };
        Some((storage.clone(), graph.clone()))
    };
    let mut left: Vec<_> = deferred.drain(..).filter_map(|it| graph(it.upgrade()?)).collect();
    while let Some(MemorySpace { queue, kind }) = left.first().map(|it| it.0.space.clone()) {
        let batch: Vec<_> = left
            .extract_if(.., |it| it.0.space.queue == queue && it.0.space.kind == kind)
            .collect();
        // After a failure each is computed alone, so that only those at fault have the error.
        let mut together = plan::evaluate(&batch.iter().map(|it| &it.1).collect::<Vec<_>>())
            .map(Vec::into_iter)
            .ok();
        for (storage, graph) in &batch {
            let output = together
                .as_mut()
                .and_then(Iterator::next)
                .map_or_else(|| plan::evaluate_one(graph, None), Ok);
            *storage.state.lock() =
                output.map_or_else(State::Failed, |it| State::stored(it.array.region, it.block));
        }
    }
}

/// The elements of a graph that a layout would reach if the graph were stored.
fn view(graph: &Graph, layout: &Layout) -> Graph {
    graph.and_then(|node| {
        let whole = node.layout();
        if whole == *layout {
            return Ok(graph.clone());
        } else if let Some(map) = decompose(&whole, layout) {
            return Ok(graph.view(|_| Ok(Reindex { shape: layout.shape.clone(), map })));
        }
        let in_rows = if whole.is_contiguous(Order::RowMajor) {
            graph.clone()
        } else {
            graph.view(|shape| Ok(Reindex::transpose(shape)))
        };
        let flat = in_rows.flatten("view");
        let map = decompose(&Layout::contiguous(flat.shape()?, Order::RowMajor), layout);
        Ok(flat.view(|_| {
            Ok(Reindex { shape: layout.shape.clone(), map: map.expect("a view lies in its array") })
        }))
    })
}

/// The map from a view's indices to those of a contiguous layout, unless the view merges its axes.
fn decompose(whole: &Layout, view: &Layout) -> Option<AxisMap> {
    let mut map = AxisMap::new(whole.shape.len(), []);
    if view.is_empty() {
        return Some(map);
    }
    let axes = (0..whole.shape.len()).filter(|&axis| whole.shape[axis] > 1);
    axes.clone().for_each(|axis| {
        map.starts[axis] = view.offset / whole.strides[axis] as usize % whole.shape[axis]
    });
    let (mut least, mut greatest): (Shape, Shape) = (map.starts.clone(), map.starts.clone());
    for (from, (&len, &stride)) in view.shape.iter().zip(&view.strides).enumerate() {
        if len > 1 && stride != 0 {
            let to = axes
                .clone()
                .filter(|&to| stride % whole.strides[to] == 0)
                .max_by_key(|&to| whole.strides[to])?;
            let step = stride / whole.strides[to];
            let end = if step < 0 { &mut least[to] } else { &mut greatest[to] };
            *end = end
                .checked_add_signed(step * (len as isize - 1))
                .filter(|&end| end < whole.shape[to])?;
            map.add(Link { from, to, step });
        }
    }
    Some(map)
}
