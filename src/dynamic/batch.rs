//! When deferred arrays are computed, and deferred writes made.
//!
//! All deferred arrays that still have a handle are computed together, as soon as one is needed or
//! an array that an expression reads is written. So none is computed twice, none sees a later
//! write, and one that was dropped before then is fused away. Only one that computes nothing, such
//! as a copy or zeros, waits until it is needed itself.
//!
//! A deferred write is made at the next use of any array. By then an interpreter has dropped the
//! temporary that held its value, which can therefore be computed straight into the target.

use super::chunking::Chunker;
use super::hooks::{blocking, interruptible, is_synchronous, wait_interruptibly};
use super::storage::{RETAINED_BYTES, State, Storage};
use crate::error::{Error, Result};
use crate::graph::{Graph, Kind, Lease};
use crate::layout::{Layout, shape};
use crate::plan::{self, Target};
use crate::runtime::{MemorySpace, Queue, Strided};
use foldhash::HashMap;
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use usm_kernels::DType;

/// The most arrays that compute nothing and are left out of a batch. Each write looks at them all.
const MAX_LEFT_OUT: usize = 32;

/// Some elements of a storage.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub storage: &'a Arc<Storage>,
    pub layout: &'a Layout,
    pub dtype: DType,
}

struct Write {
    storage: Arc<Storage>,
    layout: Layout,
    value: Graph,
}

/// No cell is borrowed while anything is computed or dropped, which may come back here.
pub(super) struct Batch {
    /// In the order of their making.
    deferred: RefCell<Vec<Weak<Storage>>>,
    write: Cell<Option<Box<Write>>>,
    chunker: RefCell<Chunker>,
    /// Whether an operation has been added since the chunker was last asked.
    has_grown: Cell<bool>,
}

static BATCH: ReentrantMutex<Batch> = ReentrantMutex::new(Batch {
    deferred: RefCell::new(Vec::new()),
    write: Cell::new(None),
    chunker: RefCell::new(Chunker::START),
    has_grown: Cell::new(false),
});

#[inline]
pub(super) fn lock() -> ReentrantMutexGuard<'static, Batch> {
    BATCH.try_lock().unwrap_or_else(|| blocking(true, || BATCH.lock()))
}

/// Which of the arrays that compute nothing a batch includes.
#[derive(Clone, Copy)]
enum Needed<'a> {
    All,
    None,
    /// This one, which is about to be read.
    Read(&'a Arc<Storage>),
    /// This one, which is about to be written, and the copies of it.
    Written(&'a Arc<Storage>),
}

impl Needed<'_> {
    fn includes(self, storage: &Arc<Storage>, graph: &Graph) -> bool {
        match self {
            Self::All => true,
            Self::None => false,
            Self::Read(own) => Arc::ptr_eq(own, storage),
            Self::Written(own) => Arc::ptr_eq(own, storage) || own.is_leaf(graph),
        }
    }
}

type Definition = (Arc<Storage>, Graph);

impl Batch {
    /// The graph that reads a part, after all writes so far.
    pub fn graph(&self, part: Part<'_>) -> Graph {
        let is_due = || self.has_grown.take() && self.chunker.borrow_mut().is_due();
        match self.make_write().and_then(|()| if is_due() { self.compute_all() } else { Ok(()) }) {
            Ok(()) => part.storage.graph(part.layout, part.dtype),
            Err(error) => Err(error).into(),
        }
    }

    /// Adds a deferred array. [`Self::settle`] must follow.
    pub fn defer(&self, graph: Graph) -> Result<Arc<Storage>> {
        let node = graph.node()?;
        let (queue, kind) = node.space().ok_or_else(|| Error::no_queue("defer"))?;
        queue.device().check_dtype("defer", node.dtype)?;
        shape::check("defer", &node.shape, node.dtype.size())?;
        let space = MemorySpace { queue: queue.clone(), kind };
        self.count(&graph)?;
        let storage = Storage::deferred(graph, space)?;
        self.deferred.borrow_mut().push(Arc::downgrade(&storage));
        Ok(storage)
    }

    /// Computes a new array now if its graph may find an error or reads what another library may
    /// change, and all arrays if the batch is full.
    pub fn settle(&self, storage: &Arc<Storage>, graph: &Graph) -> Result<()> {
        if self.chunker.borrow().is_full() {
            self.compute_all()?;
        }
        if graph.node().is_ok_and(|node| node.has_check || node.is_borrowed) {
            self.force(storage)?;
            storage.with_stored(|_| ())?;
        }
        Ok(())
    }

    fn count(&self, graph: &Graph) -> Result<()> {
        self.has_grown.set(true);
        graph.node().map(|node| self.chunker.borrow_mut().add(node))
    }

    /// Puts a storage in memory, after all writes so far.
    pub fn force(&self, storage: &Arc<Storage>) -> Result<()> {
        self.make_write()?;
        if storage.definition().is_some() {
            self.compute(Needed::Read(storage), None)?;
        }
        Ok(())
    }

    pub fn compute_all(&self) -> Result<()> {
        self.make_write()?;
        self.compute(Needed::All, None).map(drop)
    }

    /// Calls `f` with a part in memory, which nothing writes meanwhile.
    pub fn read<R>(&self, part: Part<'_>, f: impl FnOnce(&Strided) -> Result<R>) -> Result<R> {
        self.force(part.storage)?;
        let array = part
            .storage
            .with_stored(|stored| part.storage.array(stored, part.layout, part.dtype))?;
        wait_interruptibly(array.queue())?;
        blocking(may_take_long(array.queue(), part.layout.len() > 1), || f(&array))
    }

    /// Writes a value of the part's type and shape, at the next use of any array.
    ///
    /// # Safety
    /// The part reaches no element twice.
    pub unsafe fn defer_write(
        &self,
        Part { storage, layout, dtype }: Part<'_>,
        value: Graph,
    ) -> Result<()> {
        self.make_write()?;
        let node = value.node()?;
        if node.has_check || node.is_borrowed || storage.is_shared() {
            let value = self.prepare_write(storage, Some(value))?.expect("it was given");
            // SAFETY: the caller's promise.
            return unsafe { assign(Part { storage, layout, dtype }, &value) };
        }
        match storage.definition() {
            // An array that was never computed need only be defined again.
            Some(old)
                if dtype == storage.dtype
                    && node.space().is_none_or(|it| it.1 == storage.space.kind)
                    && old.node()?.layout() == *layout =>
            {
                let order = old.node()?.order.unwrap_or(ndarray::Order::RowMajor);
                self.count(&value)?;
                storage.define(State::Deferred(value.on_queue_of("assign", &old).in_order(order)));
                self.settle(storage, &value)
            }
            _ => {
                self.write.set(Some(Box::new(Write {
                    storage: storage.clone(),
                    layout: layout.clone(),
                    value,
                })));
                Ok(())
            }
        }
    }

    /// Makes the deferred write, if there is one. Its target keeps any error but an interruption.
    #[inline]
    pub fn make_write(&self) -> Result<()> {
        self.write.take().map_or(Ok(()), |write| self.make(write))
    }

    fn make(&self, write: Box<Write>) -> Result<()> {
        let Write { storage, layout, value } = &*write;
        let written = self.prepare_write(storage, Some(value.clone())).and_then(|value| {
            let value = value.expect("it was given");
            // SAFETY: the promise made to `defer_write`.
            unsafe { assign(Part { storage, layout, dtype: value.dtype()? }, &value) }
        });
        match written {
            Err(Error::Interrupted) => {
                self.write.set(Some(write));
                return Err(Error::Interrupted);
            }
            Err(error) => {
                if let State::Stored(stored) = &mut *storage.state.lock() {
                    stored.failure = Some(error.into());
                }
            }
            Ok(()) => {}
        }
        Ok(())
    }

    /// Computes all that must not see a write to a storage. It gives `value` back, reading from
    /// memory whatever it shared with those.
    pub fn prepare_write(
        &self,
        storage: &Arc<Storage>,
        value: Option<Graph>,
    ) -> Result<Option<Graph>> {
        self.make_write()?;
        let is_unread = matches!(&*storage.state.lock(), State::Stored(own) if Arc::strong_count(&own.lease) == 1);
        let computes = |value: &Graph| value.node().is_ok_and(|node| !node.inputs.is_empty());
        match is_unread && !value.as_ref().is_some_and(computes) {
            true => Ok(value),
            false => self.compute(Needed::Written(storage), value),
        }
    }

    /// Computes a batch. It gives `value` back as [`Self::prepare_write`] does.
    fn compute(&self, needed: Needed<'_>, value: Option<Graph>) -> Result<Option<Graph>> {
        if self.deferred.borrow().iter().all(|storage| storage.strong_count() == 0) {
            self.deferred.borrow_mut().clear();
            self.chunker.replace(Chunker::START);
            RETAINED_BYTES.store(0, Relaxed);
            return Ok(value);
        }
        let define = |storage: Arc<Storage>| storage.definition().map(|graph| (storage, graph));
        let live: Vec<_> = self.deferred.borrow().iter().filter_map(Weak::upgrade).collect();
        let (mut wanted, mut left_out): (Vec<Definition>, Vec<_>) =
            (live.into_iter().filter_map(define))
                .partition(|(storage, graph)| needed.includes(storage, graph) || !is_leaf(graph));
        if left_out.len() > MAX_LEFT_OUT {
            wanted.append(&mut left_out);
        }
        let (named, mut shared) = (wanted.len(), Vec::new());
        if let Some(value) = value.as_ref().filter(|_| named > 0) {
            for graph in value.shared_with(wanted.iter().map(|it| &it.1)) {
                shared.push((
                    Storage::deferred(graph.clone(), Graph::space_of("eval", &[&graph])?)?,
                    graph,
                ));
            }
        }
        // One whose bytes an earlier one has becomes a deferred copy of that.
        let (mut first, mut roots, mut copies) = (HashMap::default(), Vec::new(), Vec::new());
        for (at, own @ (storage, graph)) in wanted.iter().chain(&shared).enumerate() {
            let (source, _): &Definition =
                first.entry(Arc::as_ptr(graph.node()?.unreshaped())).or_insert(own);
            let is_written =
                matches!(needed, Needed::Written(target) if Arc::ptr_eq(target, source));
            let may_wait = at >= named || !is_written && !needed.includes(storage, graph);
            match may_wait && !Arc::ptr_eq(source, storage) && !is_leaf(graph) {
                true => copies.push((own, source)),
                false => roots.push(own),
            }
        }
        evaluate(roots)?;
        for ((storage, graph), source) in copies {
            storage.define(State::Deferred(source.graph(&graph.node()?.layout(), storage.dtype)));
        }
        let is_deferred = |storage: Arc<Storage>| storage.definition().is_some();
        self.deferred.borrow_mut().retain(|storage| storage.upgrade().is_some_and(is_deferred));
        self.chunker.replace(Chunker::START);
        if !left_out
            .iter()
            .any(|it| it.1.node().is_ok_and(|node| matches!(node.kind, Kind::Array(..))))
        {
            RETAINED_BYTES.store(0, Relaxed);
        }
        let read = |(storage, graph): &Definition| {
            (graph.clone(), graph.and_then(|node| Ok(storage.graph(&node.layout(), node.dtype))))
        };
        Ok(value.map(|value| {
            if shared.is_empty() { value } else { value.substitute(shared.iter().map(read)) }
        }))
    }
}

fn is_leaf(graph: &Graph) -> bool {
    graph.node().is_ok_and(|node| node.inputs.is_empty())
}

fn may_take_long(queue: &Queue, is_large: bool) -> bool {
    is_large || !is_synchronous(queue)
}

/// Computes deferred arrays, those of one queue and kind of memory together. It fails only if it
/// is interrupted.
fn evaluate(mut left: Vec<&Definition>) -> Result<()> {
    while let Some(MemorySpace { queue, kind }) = left.first().map(|it| it.0.space.clone()) {
        let batch: Vec<_> = left
            .extract_if(.., |it| it.0.space.queue == queue && it.0.space.kind == kind)
            .collect();
        let is_large = batch.iter().any(|it| it.1.node().is_ok_and(|node| node.is_large));
        let run = |batch: &[&Definition]| {
            let graphs: Vec<_> = batch.iter().map(|it| &it.1).collect();
            let outputs = blocking(may_take_long(&queue, is_large), || {
                interruptible(|| plan::evaluate(&graphs))
            })?;
            batch.iter().zip(outputs).for_each(|(it, output)| {
                it.0.define(State::stored(output.array.region, output.block))
            });
            Ok(())
        };
        match run(&batch) {
            Ok(()) => {}
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) if batch.len() == 1 => batch[0].0.define(State::Failed(error)),
            // Each is computed alone, so that only those at fault have the error.
            Err(_) => batch.into_iter().try_for_each(|it| evaluate(vec![it]))?,
        }
    }
    Ok(())
}

/// # Safety
/// As for [`write`].
unsafe fn assign(part: Part<'_>, value: &Graph) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { write(part, value.node()?.is_large, |target| plan::assign("assign", target, value)) }
}

/// Lets `f` write a part. Expressions that read its storage until then cannot be evaluated after.
///
/// # Safety
/// The part reaches no element twice, and the batch has been locked since its `prepare_write`.
pub(super) unsafe fn write<R>(
    part: Part<'_>,
    is_large: bool,
    f: impl FnOnce(Target<'_>) -> Result<R>,
) -> Result<R> {
    let (array, old) = part.storage.with_stored(|stored| {
        stored.extremes = None;
        let old = (Arc::strong_count(&stored.lease) > 1).then(|| {
            let new = Lease::owning(stored.lease.owner.clone().expect("it owns"));
            std::mem::replace(&mut stored.lease, Arc::new(new))
        });
        (part.storage.array(stored, part.layout, part.dtype), old)
    })?;
    blocking(may_take_long(array.queue(), is_large), || {
        old.iter().for_each(|old| old.end());
        // SAFETY: the caller's promise. No other thread can read by the old lease, nor get the new
        // one while the batch is locked.
        let written = f(unsafe { Target::new(&array) });
        old.iter().for_each(|old| old.revoke());
        written
    })
}

/// Runs `work` while no other thread uses a dynamic array. An expression that `work` builds is
/// then sure to be deferred before any write could outdate it.
///
/// ```
/// # use usm_ndarray::{dynamic::*, prelude::*};
/// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &Queue::new()?)?);
/// assert_eq!(exclusively(|| (&a + &a).defer())?.to_string(), "[2, 4]");
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub fn exclusively<R>(work: impl FnOnce() -> R) -> R {
    let _batch = lock();
    work()
}

/// Makes every deferred write, and computes every deferred array that is more than a copy or a
/// constant. Do this before an expression of such arrays is evaluated at once, so that they are not
/// computed twice.
///
/// ```
/// # use usm_ndarray::{dynamic::*, prelude::*};
/// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &Queue::new()?)?);
/// let doubled = (&a + &a).defer()?;
/// compute_deferred()?;
/// assert!(!doubled.is_deferred());
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::Interrupted`]. An array that could not be computed gives its error when it is used.
pub fn compute_deferred() -> Result<()> {
    let batch = lock();
    batch.make_write().and_then(|()| batch.compute(Needed::None, None)).map(drop)
}

/// Computes every deferred array and makes every deferred write, and then waits for a queue.
///
/// ```
/// # use usm_ndarray::{dynamic::*, prelude::*};
/// let queue = Queue::new()?;
/// let ones = DynExpr::full(&[100], 1, DType::U8, &queue).defer()?;
/// synchronize(&queue)?;
/// assert!(!ones.is_deferred());
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::Interrupted`], and [`Error::Driver`] if the queue has failed. An array that could not be
/// computed gives its error when it is used.
pub fn synchronize(queue: &Queue) -> Result<()> {
    lock().compute_all()?;
    wait_interruptibly(queue)?;
    blocking(!is_synchronous(queue), || queue.wait())
}
