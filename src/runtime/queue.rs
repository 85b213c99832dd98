//! Queues: work in order on one device.

use super::pool::Pool;
use super::state::{QueueState, WeakQueue};
use super::{Context, Device, Queue, reaper};
use crate::backend::{Fault, Outcome, Stream, UsmKind};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// What a queue has done, and the memory that it holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// Kernels launched.
    pub launches: u64,
    /// Kernels that were in neither the memory cache nor the disk cache.
    pub compiles: u64,
    /// Kernels that came from the disk cache.
    pub disk_loads: u64,
    /// Blocks asked of the driver, because the pool had none to fit.
    pub driver_allocations: u64,
    /// Bytes in live arrays, blocks and temporaries.
    pub bytes_in_use: usize,
    /// The most that `bytes_in_use` has been.
    pub peak_bytes_in_use: usize,
    /// Bytes that the pool keeps for later use.
    pub bytes_cached: usize,
}

impl Queue {
    /// The queue of the default device: the one that `USM_DEVICE` names, else a GPU that has `f64`,
    /// else `native`.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::new()?;
    /// println!("{queue}"); // such as "queue 0 on native:cpu:0"
    /// assert_eq!(queue, Queue::new()?);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`from_filter`](Self::from_filter), for the value of `USM_DEVICE` or for the device
    /// that is chosen.
    pub fn new() -> Result<Self> {
        Device::preferred()?.default_queue()
    }

    /// The default queue of the device that a filter string names: see [`Device::from_filter`].
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::from_filter("native")?;
    /// assert_eq!(queue.device().filter_string(), "native:cpu:0");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::FilterSyntax`], [`Error::NoDevice`] or [`Error::UnusableDevice`], as for
    /// [`Device::from_filter`], and [`Error::Driver`] if the driver cannot create the queue.
    pub fn from_filter(filter: &str) -> Result<Self> {
        Device::from_filter(filter)?.default_queue()
    }

    /// A context's default queue for one of its devices.
    ///
    /// ```
    /// # use usm_ndarray::{Context, Device, Queue};
    /// let device = Device::from_filter("native")?;
    /// let context = Context::new(&device)?;
    /// let queue = Queue::in_context(&context, &device)?;
    /// assert_eq!(queue, Queue::in_context(&context, &device)?);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the device is not in the context, and [`Error::Driver`] if the
    /// driver cannot create the queue.
    pub fn in_context(context: &Context, device: &Device) -> Result<Self> {
        context.default_queue(device)
    }

    pub(super) fn from_stream(stream: Box<dyn Stream>, context: &Context, device: &Device) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let queue = Self(Arc::new(QueueState {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            stream,
            device: device.clone(),
            pool: Mutex::new(Pool::new()),
            placeholders: Mutex::default(),
            failure: OnceLock::new(),
            launches: AtomicU64::new(0),
            transfers: AtomicU64::new(0),
            compiles: AtomicU64::new(0),
            disk_loads: AtomicU64::new(0),
            context: context.clone(),
            stream_owner: OnceLock::new(),
        }));
        let mut queues = device.0.queues.lock();
        queues.retain(|queue| queue.0.strong_count() > 0);
        queues.push(queue.downgrade());
        queue
    }

    pub(super) fn downgrade(&self) -> WeakQueue {
        WeakQueue(Arc::downgrade(&self.0))
    }

    /// The device that it runs on.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::from_filter("native")?;
    /// assert_eq!(*queue.device(), Device::from_filter("native")?);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The context that its memory belongs to.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::new()?;
    /// assert!(queue.context().devices().contains(queue.device()));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Returns when all its work is done.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::new()?;
    /// let a = UsmArray::<i32, _>::ones(4, (&queue, UsmKind::Shared))?;
    /// queue.wait()?;
    /// // SAFETY: it is shared memory, and the work that fills it is complete.
    /// assert_eq!(unsafe { *a.as_ptr() }, 1);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Driver`] if any of its work has failed, and [`Error::Unsupported`] if it is on
    /// another library's CUDA stream that is being captured.
    pub fn wait(&self) -> Result<()> {
        // Even a queue that has failed must be idle before a borrow of its memory ends.
        let outcome = self.0.stream.wait();
        self.check().and(outcome.map_err(|fault| self.0.fail(fault)))
    }

    /// Its counters.
    ///
    /// ```
    /// # use usm_ndarray::{Context, prelude::*};
    /// # let device = Device::from_filter("native")?;
    /// let queue = Queue::in_context(&Context::new(&device)?, &device)?;
    /// let a = UsmArray::from_slice(&[1f32, 2.0], &queue)?;
    /// let b = (&a * 2.0 + 1.0).eval()?;
    /// assert_eq!((queue.stats().launches, queue.stats().bytes_in_use), (1, 16));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn stats(&self) -> Stats {
        let pool = self.0.pool.lock();
        Stats {
            launches: self.0.launches.load(Ordering::Relaxed),
            compiles: self.0.compiles.load(Ordering::Relaxed),
            disk_loads: self.0.disk_loads.load(Ordering::Relaxed),
            driver_allocations: pool.misses,
            bytes_in_use: pool.in_use,
            peak_bytes_in_use: pool.peak,
            bytes_cached: pool.cached,
        }
    }

    /// Waits for its work, and returns its pool's free blocks to the driver.
    ///
    /// ```
    /// # use usm_ndarray::{Context, prelude::*};
    /// # let device = Device::from_filter("native")?;
    /// let queue = Queue::in_context(&Context::new(&device)?, &device)?;
    /// drop(UsmArray::from_slice(&[0u8; 1024], &queue)?);
    /// assert_eq!(queue.stats().bytes_cached, 1024);
    /// queue.trim()?;
    /// assert_eq!(queue.stats().bytes_cached, 0);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Driver`] if any of its work has failed, and [`Error::Unsupported`] if it is on
    /// another library's CUDA stream that is being captured.
    pub fn trim(&self) -> Result<()> {
        reaper::drain();
        self.0.release(0);
        self.wait()
    }

    /// Whether all its work is known to be done. It never waits.
    pub(crate) fn is_idle(&self) -> bool {
        self.0.stream.is_idle()
    }

    /// The error of the work that failed, if any has.
    pub(crate) fn check(&self) -> Result<()> {
        self.0.stream.check().map_err(|fault| self.device().error(fault))?;
        self.0.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Calls the stream unless the queue has failed, and remembers if it fails now.
    pub(super) fn submit<T>(&self, call: impl Fn(&dyn Stream) -> Outcome<T>) -> Result<T> {
        self.check()?;
        let outcome =
            self.device().retry_if_out_of_memory(UsmKind::Device, || call(&*self.0.stream));
        outcome.map_err(|fault| self.0.fail(fault))
    }

    pub(super) fn count_launch(&self) {
        self.0.launches.fetch_add(1, Ordering::Relaxed);
    }
}

impl QueueState {
    /// The error for a fault of the stream, which is kept if queued work may have been lost.
    pub fn fail(&self, fault: Fault) -> Error {
        match fault {
            Fault::Driver(_) => self.failure.get_or_init(|| self.device.error(fault)).clone(),
            _ => self.device.error(fault),
        }
    }
}

impl Drop for QueueState {
    fn drop(&mut self) {
        let (pool, placeholders) = (self.pool.get_mut(), self.placeholders.get_mut());
        placeholders.drain(..).for_each(|record| pool.put(record.block, record, 0));
        self.release(0);
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Queue {}

impl Hash for Queue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id.hash(state);
    }
}

/// Its number in this process, and its device's filter string.
impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue {} on {}", self.0.id, self.device().filter_string())
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({} on {})", self.0.id, self.device().filter_string())
    }
}
