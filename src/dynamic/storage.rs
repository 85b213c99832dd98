//! The elements that dynamic arrays share, which may not have been computed yet. `batch` says when
//! they are, and holds its lock around every use of a [`State`].

use super::views::{component, view};
use crate::error::{Error, Result};
use crate::graph::{Graph, Holder, Kind, Lease};
use crate::layout::Layout;
use crate::plan::Output;
use crate::runtime::{Allocation, MemorySpace, Region, Strided};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use usm_kernels::DType;

/// What the deferred arrays would take if they were computed now.
pub(super) static DEFERRED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The memory of arrays that were dropped while an expression still read them, since the last batch.
pub(super) static RETAINED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Keeps another library's memory alive, and says whether anything else can still reach it.
pub(super) type IsShared = Arc<dyn Fn() -> bool + Send + Sync>;

pub(super) struct Storage {
    pub dtype: DType,
    pub space: MemorySpace,
    pub bytes: usize,
    /// How many loans to other libraries are alive.
    pub loans: AtomicUsize,
    /// Set if the memory is another library's.
    pub foreign: Option<IsShared>,
    pub state: Mutex<State>,
}

pub(super) enum State {
    /// It will have the layout of the graph's root.
    Deferred(Graph),
    Stored(Stored),
    Failed(Error),
}

pub(super) struct Stored {
    pub region: Region,
    /// Each expression that reads it has the lease.
    pub lease: Arc<Lease>,
    /// Why a deferred write left it unchanged. The next use gets this error.
    pub failure: Option<Box<Error>>,
    /// The least and the greatest integer in a view, if they were found since the last write.
    pub extremes: Option<Box<(Layout, DType, [i128; 2])>>,
}

impl State {
    pub fn stored(region: Region, block: Allocation) -> Self {
        let lease = Arc::new(Lease::owning(Arc::new(block)));
        Self::Stored(Stored { region, lease, failure: None, extremes: None })
    }
}

impl Storage {
    pub fn stored(array: &Strided, block: Allocation, foreign: Option<IsShared>) -> Arc<Self> {
        let (region, loans) = (&array.region, AtomicUsize::new(0));
        let state = Mutex::new(State::stored(region.clone(), block));
        Arc::new(Self {
            dtype: array.dtype,
            space: region.space(),
            bytes: region.bytes,
            loans,
            foreign,
            state,
        })
    }

    pub fn deferred(graph: Graph, space: MemorySpace) -> Result<Arc<Self>> {
        let (dtype, bytes, loans) = (graph.dtype()?, graph.node()?.bytes(), AtomicUsize::new(0));
        DEFERRED_BYTES.fetch_add(bytes, Relaxed);
        let state = Mutex::new(State::Deferred(graph));
        Ok(Arc::new(Self { dtype, space, bytes, loans, foreign: None, state }))
    }

    /// Its graph, if it is deferred.
    pub fn definition(&self) -> Option<Graph> {
        if let State::Deferred(graph) = &*self.state.lock() { Some(graph.clone()) } else { None }
    }

    /// Gives a deferred one another graph, its elements or an error.
    pub fn define(&self, new: State) {
        if !matches!(new, State::Deferred(_)) {
            DEFERRED_BYTES.fetch_sub(self.bytes, Relaxed);
        }
        // The old graph may hold another library's memory, whose destructor may come back here.
        let old = std::mem::replace(&mut *self.state.lock(), new);
        drop(old);
    }

    /// Whether another library can read or write it at any time.
    pub fn is_shared(&self) -> bool {
        self.loans.load(Relaxed) > 0 || self.foreign.as_ref().is_some_and(|is_shared| is_shared())
    }

    /// Calls `f` with its memory. It must not be deferred.
    pub fn with_stored<R>(&self, f: impl FnOnce(&mut Stored) -> R) -> Result<R> {
        match &mut *self.state.lock() {
            State::Stored(stored) => {
                stored.failure.take().map_or_else(|| Ok(f(stored)), |error| Err(*error))
            }
            State::Failed(error) => Err(error.clone()),
            State::Deferred(_) => unreachable!("it was computed"),
        }
    }

    /// A view of it in memory. Work on one that is shared is over when the call that queued it returns.
    pub fn array(&self, stored: &Stored, layout: &Layout, dtype: DType) -> Strided {
        let region = Region { is_borrowed: self.is_shared(), ..stored.region.clone() };
        Strided { region, layout: layout.clone(), dtype }
    }

    /// The graph that reads a view of it. While it is deferred, a view of another type is one of
    /// the parts of complex numbers.
    pub fn graph(&self, layout: &Layout, dtype: DType) -> Graph {
        match &mut *self.state.lock() {
            State::Deferred(graph) if dtype == self.dtype => view(graph, layout),
            State::Deferred(graph) => component(graph, layout),
            State::Stored(stored) => match stored.failure.take() {
                None => Graph::held_array(
                    self.array(stored, layout, dtype),
                    Holder::Lease(stored.lease.clone()),
                ),
                Some(error) => Err(*error).into(),
            },
            State::Failed(error) => Err(error.clone()).into(),
        }
    }

    /// Whether a graph is just a view of it.
    pub fn is_leaf(&self, graph: &Graph) -> bool {
        let Ok(Kind::Array(_, Holder::Lease(lease))) = graph.node().map(|node| &node.kind) else {
            return false;
        };
        matches!(&*self.state.lock(), State::Stored(own) if Arc::ptr_eq(&own.lease, lease))
    }

    /// Its memory, if that is ours and nothing else has it.
    pub fn into_block(self: Arc<Self>, layout: &Layout, dtype: DType) -> Result<Output, Arc<Self>> {
        let is_unique = |lease: &Arc<Lease>| {
            Arc::strong_count(lease) == 1 && lease.owner.as_ref().map(Arc::strong_count) == Some(1)
        };
        let can_give = Arc::strong_count(&self) == 1
            && self.foreign.is_none()
            && matches!(&*self.state.lock(), State::Stored(own) if is_unique(&own.lease));
        if !can_give {
            return Err(self);
        }
        let state = std::mem::replace(&mut *self.state.lock(), State::Failed(Error::Interrupted));
        let State::Stored(Stored { region, lease, .. }) = state else {
            unreachable!("it is stored")
        };
        let block = Arc::into_inner(lease).and_then(|lease| Arc::into_inner(lease.owner?));
        Ok(Output {
            array: Strided { region, layout: layout.clone(), dtype },
            block: block.expect("nothing else has it"),
        })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        match self.state.get_mut() {
            State::Deferred(_) => _ = DEFERRED_BYTES.fetch_sub(self.bytes, Relaxed),
            State::Stored(own) if Arc::strong_count(&own.lease) > 1 => {
                _ = RETAINED_BYTES.fetch_add(self.bytes, Relaxed)
            }
            _ => {}
        }
    }
}
