//! The drivers, behind one small set of traits that name no operator. Imports `usm_kernels` only.
//!
//! A [`Platform`] has devices and opens a [`Session`] on some of them. A session owns memory and
//! programs, and opens a [`Stream`], which runs copies and launches in order. Addresses are plain
//! integers, since the host may not follow a device's pointers. `guard` keeps every call out of a
//! driver after a `fork`, and once the process exits.

#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod exit;
mod foreign;
pub(crate) mod fork;
mod guard;
mod info;
mod kind;
pub(crate) mod library;
mod native;
#[cfg(feature = "opencl")]
mod opencl;
pub(crate) mod symbol;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod threads;

pub(crate) use foreign::{Adopted, Foreign};
pub(crate) use info::DeviceInfo;
pub use info::{Backend, DeviceType};
pub use kind::UsmKind;

use std::any::Any;
use std::sync::Arc;
use usm_kernels::ir::Kernel;

/// Every block starts at a multiple of this many bytes.
pub(crate) const ALIGNMENT: usize = 64;

/// Where zero bytes are. It is aligned and not null, as Rust asks, and is in no allocation.
pub(crate) const NOWHERE: usize = ALIGNMENT;

/// Why a driver did not do as asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// There was no room. Nothing else was harmed.
    OutOfMemory,
    /// The device lacks this, such as "shared memory". Nothing else was harmed.
    Unsupported(String),
    /// The driver rejected a command before queueing it, in these words. Nothing else was harmed.
    #[cfg_attr(not(feature = "opencl"), allow(dead_code))]
    Refused(String),
    /// Anything else, with the call that failed and the driver's words.
    #[cfg_attr(not(any(feature = "cuda", feature = "opencl")), allow(dead_code))]
    Driver(String),
}

pub(crate) type Outcome<T = ()> = Result<T, Fault>;

/// The platforms of a back end, or why there are none and what to install. Never panics. It is
/// called once in a process for each back end, and never from two threads at once.
pub(crate) fn platforms(backend: Backend) -> Result<Vec<Arc<dyn Platform>>, String> {
    match backend {
        Backend::Native => Ok(vec![native::platform()]),
        #[cfg(feature = "opencl")]
        Backend::OpenCl => guard::platforms(opencl::platforms),
        #[cfg(feature = "cuda")]
        Backend::Cuda => guard::platforms(cuda::platforms),
        #[allow(unreachable_patterns)]
        _ => Err(format!("usm-ndarray was built without its `{backend}` feature")),
    }
}

/// Devices that can share a session. Everywhere below, a device is its position in
/// [`Platform::devices`].
pub(crate) trait Platform: Send + Sync {
    /// The devices, usable or not.
    fn devices(&self) -> &[DeviceInfo];

    /// The optional libraries that its devices lack, each with what that costs and what to install.
    fn missing_libraries(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Whether a device has a library routine for a job, given its addresses modulo 16. The answer
    /// never changes, since a library rounds otherwise than our kernels.
    fn offers(&self, _device: usize, _: &library::Job) -> bool {
        false
    }

    /// Whether the host may touch CUDA's managed memory while its devices run kernels.
    fn shares_managed_memory(&self) -> bool {
        true
    }

    /// A new session on one or more distinct, usable devices.
    fn open(&self, devices: &[usize]) -> Outcome<Arc<dyn Session>>;

    /// Works through another library's handle, or gives none if it is another platform's.
    ///
    /// # Safety
    /// The handle is live and of this back end. If the driver counts no references to it, it
    /// outlives the result.
    unsafe fn adopt(&self, _handle: Foreign) -> Outcome<Option<Adopted>> {
        Ok(None)
    }
}

/// An allocation, as a driver knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub start: usize,
    pub bytes: usize,
    pub kind: UsmKind,
    /// Host memory may belong to no one device.
    pub device: Option<usize>,
}

/// A driver's context. Its programs and streams keep alive whatever they need of it.
pub(crate) trait Session: Send + Sync {
    /// The address of `bytes` new bytes, which is more than zero. They hold anything.
    fn allocate(&self, device: usize, bytes: usize, kind: UsmKind) -> Outcome<usize>;

    /// Gives a block back to the driver.
    ///
    /// # Safety
    /// `block` is exactly what `allocate` gave and was given, and no queued work uses it.
    unsafe fn free(&self, block: Block);

    /// The allocation that holds an address, whoever made it, if the driver can tell.
    fn locate(&self, address: usize) -> Option<Block>;

    /// Whether `locate` knows every allocation.
    fn can_locate(&self) -> bool {
        false
    }

    /// The driver's handle, if there is one.
    fn handle(&self) -> Option<usize> {
        None
    }

    /// Compiles a valid kernel.
    fn build(&self, device: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>>;

    /// Loads a kernel without compiling it, unless the driver refuses.
    ///
    /// # Safety
    /// `binary` is all that [`Program::binary`] gave for this kernel. Drivers refuse what is not
    /// theirs, but crash on what is damaged.
    unsafe fn load(&self, _device: usize, _: &Kernel, _binary: &[u8]) -> Option<Box<dyn Program>> {
        None
    }

    /// A new in-order stream.
    fn stream(&self, device: usize) -> Outcome<Box<dyn Stream>>;
}

/// A compiled kernel. Many threads may launch it at once, and it may be dropped while queued.
pub(crate) trait Program: Any + Send + Sync {
    /// The compiled form, if it is worth keeping on disk.
    fn binary(&self) -> Option<Vec<u8>>;
}

/// Which sides of a copy are ordinary host memory rather than memory of the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Neither. The copy is queued, like a launch.
    Within,
    /// The source, which is free again when the call returns.
    FromHost,
    /// The target, which is filled when the call returns. It fails if any earlier work did.
    ToHost,
}

/// Runs work in the order given, for any number of threads. It holds back a host that gets far
/// ahead of the device, and waits for its work when it is dropped or the process ends.
pub(crate) trait Stream: Send + Sync {
    /// Fails if this process cannot use the stream at all. It calls no driver.
    fn check(&self) -> Outcome {
        Ok(())
    }

    /// Copies `bytes` bytes, which is more than zero.
    ///
    /// # Safety
    /// Both ranges are valid until the copy is done, and do not overlap.
    unsafe fn copy(&self, to: usize, from: usize, bytes: usize, route: Route) -> Outcome;

    /// Queues `groups` work-groups of `group_size` work-items, both more than zero. Each argument
    /// is an address, or a scalar in its low bits.
    ///
    /// # Safety
    /// `program` was built by this session for this device, `args` fit its parameters, and all
    /// that it reads and writes is valid until it is done.
    unsafe fn launch(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome;

    /// Queues a job that its platform [offers](Platform::offers).
    ///
    /// # Safety
    /// Its addresses are valid, as it describes them, until it is done.
    unsafe fn run_library(&self, job: &library::Job) -> Outcome {
        Err(Fault::Unsupported(format!("a library's {}", job.name())))
    }

    /// Returns when all queued work is done, with an error if any of it failed.
    fn wait(&self) -> Outcome;

    /// Whether all queued work is known to be over. It never waits.
    fn is_idle(&self) -> bool {
        true
    }

    /// The driver's handle, if there is one.
    fn handle(&self) -> Option<usize> {
        None
    }

    /// Puts the work queued so far before all that another library queues on `other` from now on.
    ///
    /// # Safety
    /// `other` is a live stream of this driver and device.
    unsafe fn precede(&self, _other: usize) -> Outcome {
        self.wait()
    }
}
