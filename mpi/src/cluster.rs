//! The ranks of a job, and their agreement on errors.
//!
//! Every exchange of data, and the end of every call, is preceded by an agreement: an all-reduce of
//! whether any rank has failed, and of a hash of what is about to happen. A rank that fails goes
//! straight to one agreement, which meets the next of the others. So all of them return an error from
//! the same call, and none waits for a message that will not come.

use crate::error::{Error, Result};
use mpi::collective::SystemOperation;
use mpi::environment::{self, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::{Rc, Weak};
use usm_ndarray::{Backend, Device, DeviceType, Queue, UsmKind};

/// The ranks of an MPI job, each with a device. Clones are the same cluster, and stay on one thread.
///
/// Dropping the last clone, with all its arrays, is collective. If the cluster started MPI, that
/// also finalises it.
#[derive(Clone)]
pub struct Cluster(Rc<State>);

struct State {
    ranks: Ranks,
    queue: Queue,
    message_kind: UsmKind,
}

/// Its fields are dropped in this order.
struct Ranks {
    communicator: SimpleCommunicator,
    rank: usize,
    size: usize,
    /// Whether the current call's error is known to all.
    has_failed: Cell<bool>,
    /// A rank that has left.
    left: Cell<Option<usize>>,
    _universe: Option<Rc<Universe>>,
}

pub(crate) fn signature(what: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    hasher.finish()
}

impl Ranks {
    /// Returns an error on every rank if any has a failure, is leaving, or has another signature.
    fn agree(
        &self,
        op: &'static str,
        signature: u64,
        failure: Option<String>,
        is_leaving: bool,
    ) -> Result<()> {
        if let Some(rank) = self.left.get() {
            return Err(Error::Left { rank });
        }
        // The greatest mark is that of the lowest rank.
        let mark = |is: bool| if is { (self.size - self.rank) as i64 } else { 0 };
        let own = [mark(is_leaving), mark(failure.is_some()), signature as i64, !signature as i64];
        let mut all = own;
        if self.size > 1 {
            self.communicator.all_reduce_into(&own[..], &mut all[..], SystemOperation::max());
        }
        let [left, failed] =
            [all[0], all[1]].map(|mark| (mark > 0).then(|| self.size - mark as usize));
        self.left.set(left);
        let error = match (left, failed) {
            (Some(rank), _) => Error::Left { rank },
            (_, Some(rank)) => {
                let message = self.broadcast(rank, failure.unwrap_or_default().into_bytes());
                Error::Remote { rank, message: String::from_utf8_lossy(&message).into() }
            }
            _ if all[2] != !all[3] => Error::Mismatch { op },
            _ => return Ok(()),
        };
        self.has_failed.set(true);
        Err(error)
    }

    fn broadcast(&self, root: usize, mut bytes: Vec<u8>) -> Vec<u8> {
        let (root, mut len) = (self.communicator.process_at_rank(root as i32), bytes.len() as u64);
        root.broadcast_into(&mut len);
        bytes.resize(len as usize, 0);
        root.broadcast_into(&mut bytes[..]);
        bytes
    }

    fn collectively<R>(
        &self,
        op: &'static str,
        what: u64,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.has_failed.set(false);
        match work() {
            Ok(result) => self.agree(op, signature((op, what)), None, false).map(|()| result),
            Err(error) => {
                if !self.has_failed.get() {
                    _ = self.agree(op, 0, Some(error.to_string()), false);
                }
                Err(error)
            }
        }
    }
}

impl Drop for Ranks {
    fn drop(&mut self) {
        _ = self.agree("drop", 0, None, true);
    }
}

/// The default device, or one of its like for this rank among those of its node.
fn device_for(rank_on_node: usize) -> usm_ndarray::Result<Device> {
    let filter = std::env::var("USM_DEVICE").unwrap_or_default();
    let first = match filter.as_str() {
        "" => {
            let is_gpu =
                |device: &Device| device.device_type() == DeviceType::Gpu && device.has_f64();
            Device::all()
                .into_iter()
                .find(is_gpu)
                .map_or_else(|| Device::from_filter("native"), Ok)?
        }
        _ => Device::from_filter(&filter)?,
    };
    let names_one = filter.split([':', ',']).any(|part| part.trim().parse::<usize>().is_ok());
    let of_its_like = |index| {
        Device::from_filter(&format!("{}:{}:{index}", first.backend(), first.device_type())).ok()
    };
    let alike =
        Vec::from_iter((0..).map_while(of_its_like).filter(|device| device.name() == first.name()));
    Ok(if names_one || alike.is_empty() {
        first
    } else {
        alike[rank_on_node % alike.len()].clone()
    })
}

/// Whether this MPI takes pointers to CUDA's device memory. Open MPI and MPICH both say so by one name.
fn is_cuda_aware() -> bool {
    #[cfg(unix)]
    // SAFETY: that function takes nothing and gives an `int`, once MPI is initialised.
    unsafe {
        let query = libc::dlsym(libc::RTLD_DEFAULT, c"MPIX_Query_cuda_support".as_ptr());
        !query.is_null()
            && std::mem::transmute::<*mut libc::c_void, extern "C" fn() -> i32>(query)() == 1
    }
    #[cfg(not(unix))]
    false
}

impl Cluster {
    /// All the ranks of the job. It starts MPI if nothing has. Without `mpirun` there is one rank.
    ///
    /// The ranks of a node take its GPUs in turn, or the devices that `USM_DEVICE` matches.
    ///
    /// # Errors
    /// Those of [`Queue::new`] on any rank, and [`Error::InvalidArgument`] once MPI has been finalised.
    pub fn new() -> Result<Self> {
        thread_local!(static UNIVERSE: RefCell<Weak<Universe>> = const { RefCell::new(Weak::new()) });
        if environment::is_finalized() {
            return Err(Error::invalid(
                "Cluster::new",
                "MPI has been finalised, and cannot start again: keep one cluster alive",
            ));
        }
        let started =
            mpi::initialize_with_threading(mpi::Threading::Funneled).map(|it| Rc::new(it.0));
        started.iter().for_each(|universe| UNIVERSE.set(Rc::downgrade(universe)));
        Self::open(&SimpleCommunicator::world(), UNIVERSE.with_borrow(Weak::upgrade), None)
    }

    /// The ranks of a communicator, each with a queue of its own choice. The cluster's messages go
    /// through a duplicate, so they never meet the program's. Drop it before MPI is finalised.
    ///
    /// # Errors
    /// [`Error::Remote`] if another rank called [`new`](Self::new), and that failed.
    pub fn with_queue(communicator: &impl Communicator, queue: &Queue) -> Result<Self> {
        Self::open(communicator, None, Some(queue.clone()))
    }

    fn open(
        communicator: &impl Communicator,
        universe: Option<Rc<Universe>>,
        queue: Option<Queue>,
    ) -> Result<Self> {
        let communicator = communicator.duplicate();
        let (rank, size, on_node) = (
            communicator.rank() as usize,
            communicator.size() as usize,
            communicator.split_shared(0).rank(),
        );
        let ranks = Ranks {
            communicator,
            rank,
            size,
            has_failed: false.into(),
            left: None.into(),
            _universe: universe,
        };
        let own = || Queue::from_filter(&device_for(on_node as usize)?.filter_string());
        let queue = ranks.collectively("Cluster::new", 0, || Ok(queue.map_or_else(own, Ok)?))?;
        let is_direct = match queue.device().backend() {
            Backend::Native => true,
            Backend::Cuda => is_cuda_aware(),
            _ => false,
        };
        let message_kind = if is_direct { UsmKind::Device } else { UsmKind::Host };
        Ok(Self(Rc::new(State { ranks, queue, message_kind })))
    }

    /// This rank, from 0.
    pub fn rank(&self) -> usize {
        self.0.ranks.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.ranks.size
    }

    /// This rank's queue, which all its local arrays are on.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// The memory that MPI is given: the device's if MPI accepts that, and else pinned memory of the host.
    pub fn message_kind(&self) -> UsmKind {
        self.0.message_kind
    }

    /// Makes the outcome of this rank's own work, such as a kernel on its block, that of all ranks.
    ///
    /// # Errors
    /// The error that is given, or else [`Error::Remote`] with the message of another rank's.
    pub fn agree<T, E: From<Error> + std::fmt::Display>(
        &self,
        outcome: Result<T, E>,
    ) -> Result<T, E> {
        let agreed = self.0.ranks.agree(
            "agree",
            signature("agree"),
            outcome.as_ref().err().map(E::to_string),
            false,
        );
        outcome.and_then(|value| Ok(agreed.map(|()| value)?))
    }

    /// Waits until every rank's queued work is done.
    ///
    /// # Errors
    /// Those of [`Queue::wait`] on any rank.
    pub fn barrier(&self) -> Result<()> {
        self.collectively("barrier", 0, || Ok(self.queue().wait()?))
    }

    /// Runs one call of the public API, so that it fails on all ranks or on none. They must agree on `what`.
    pub(crate) fn collectively<R>(
        &self,
        op: &'static str,
        what: u64,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.0.ranks.collectively(op, what, work)
    }

    /// Gives the communicator once every rank is ready for the exchange that `what` describes. Nothing
    /// may fail from then until this rank's part of that is done.
    pub(crate) fn ready(&self, op: &'static str, what: impl Hash) -> Result<&SimpleCommunicator> {
        self.0
            .ranks
            .agree(op, signature((op, what)), None, false)
            .map(|()| &self.0.ranks.communicator)
    }

    pub(crate) fn expect_rank(&self, op: &'static str, rank: usize) -> Result<()> {
        let reason = || format!("there is no rank {rank} among {}", self.size());
        if rank < self.size() { Ok(()) } else { Err(Error::invalid(op, reason())) }
    }

    /// The bytes that one rank has.
    pub(crate) fn broadcast(
        &self,
        op: &'static str,
        root: usize,
        bytes: Vec<u8>,
    ) -> Result<Vec<u8>> {
        self.ready(op, root).map(|_| self.0.ranks.broadcast(root, bytes))
    }

    /// The number that each rank has. The ranks must agree on `what`.
    pub(crate) fn all_gather(
        &self,
        op: &'static str,
        what: impl Hash,
        own: usize,
    ) -> Result<Vec<usize>> {
        let mut all = vec![0; self.size()];
        self.ready(op, what)?.all_gather_into(&own, &mut all[..]);
        Ok(all)
    }

    /// From a number for each rank, the one that each rank has for this one.
    pub(crate) fn all_to_all(&self, op: &'static str, own: &[usize]) -> Result<Vec<usize>> {
        let mut all = vec![0; self.size()];
        self.ready(op, "all to all")?.all_to_all_into(own, &mut all[..]);
        Ok(all)
    }
}

impl PartialEq for Cluster {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Cluster(rank {} of {} on {})", self.rank(), self.size(), self.queue().device())
    }
}
