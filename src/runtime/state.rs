//! The definitions of devices, contexts, queues and the records of blocks, which refer to each
//! other. Their methods are in the files that import this one.

use super::cache::ContextCache;
use super::pool::Pool;
use crate::backend::{Backend, Block, DeviceInfo, Platform, Program, Session, Stream};
use crate::error::Error;
use parking_lot::Mutex;
use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use usm_kernels::ir::Param;

/// Something that runs kernels: a GPU, or the CPU through OpenCL or the built-in engine.
///
/// ```
/// for device in usm_ndarray::Device::all() {
///     println!("{}: {}", device.filter_string(), device.name());
/// }
/// ```
#[derive(Clone)]
pub struct Device(pub(super) &'static DeviceState);

pub(super) struct DeviceState {
    pub backend: Backend,
    pub platform: Arc<dyn Platform>,
    /// Its position in the platform.
    pub position: usize,
    /// Its position among the devices of its back end and type.
    pub index: usize,
    /// Its position among the devices of its back end.
    pub ordinal: usize,
    pub info: DeviceInfo,
    /// The default queue of its default context. Both last as long as the process.
    pub default: Mutex<Option<Queue>>,
    /// Every queue on it, since any of their pools may hold the memory that another needs.
    pub queues: Mutex<Vec<WeakQueue>>,
    /// Bytes of the host's memory that those queues have taken from the driver.
    pub reserved_on_host: AtomicUsize,
}

/// The owner of memory and compiled kernels on one or more devices. Each device has a default
/// context, which is the one behind [`Queue::new`] and [`Queue::from_filter`].
#[derive(Clone)]
pub struct Context(pub(super) Arc<ContextState>);

pub(super) struct ContextState {
    pub id: u64,
    pub session: Arc<dyn Session>,
    pub devices: Vec<Device>,
    /// For each device, its default queue while anything uses it. A queue holds its context.
    pub queues: Vec<Mutex<WeakQueue>>,
    pub cache: ContextCache,
    /// Whether another library has its handle, and so may allocate in it.
    pub is_exported: AtomicBool,
}

/// Runs work on one device, in the order given. Every array belongs to a queue, and an expression
/// runs on the queue of its operands. Clones are the same queue, and threads may share one.
///
/// Launches return at once. Whatever hands data to the host waits first, so [`Queue::wait`] is
/// only for timing and for other libraries.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// let queue = Queue::new()?;
/// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
/// assert_eq!(a.sum().item()?, 6);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue(pub(super) Arc<QueueState>);

pub(super) struct QueueState {
    pub id: u64,
    pub stream: Box<dyn Stream>,
    pub device: Device,
    pub pool: Mutex<Pool<Arc<Record>>>,
    /// The blocks behind [`Queue::placeholder`].
    pub placeholders: Mutex<Vec<Arc<Record>>>,
    /// The first failure of queued work, after which nothing that it wrote can be trusted.
    pub failure: OnceLock<Error>,
    pub launches: AtomicU64,
    /// Copies, and accesses by the host.
    pub transfers: AtomicU64,
    pub compiles: AtomicU64,
    pub disk_loads: AtomicU64,
    pub context: Context,
    /// Keeps another library's stream alive, so it is dropped last.
    pub stream_owner: OnceLock<Owner>,
}

#[derive(Clone, Default)]
pub(super) struct WeakQueue(pub Weak<QueueState>);

impl WeakQueue {
    pub fn upgrade(&self) -> Option<Queue> {
        self.0.upgrade().map(Queue)
    }
}

/// A block's entry in the registry.
pub(super) struct Record {
    pub block: Block,
    /// Whether it is a pool's, rather than another library's.
    pub is_pooled: bool,
    pub queue: WeakQueue,
    /// The bytes that its holder asked for, which are none while a pool keeps it.
    pub in_use: AtomicUsize,
    /// Whether another library may have queued work on it, on streams that we know nothing of.
    pub has_foreign_work: AtomicBool,
    pub id: u64,
}

/// A kernel that is ready to launch.
pub(crate) struct Compiled {
    pub(super) program: Box<dyn Program>,
    pub(super) name: String,
    pub(super) params: Vec<Param>,
}

/// Keeps something alive until it is dropped.
pub(crate) type Owner = Box<dyn Any + Send + Sync>;
