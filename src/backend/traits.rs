//! What a back end implements.

use super::library::Job;
use super::{DeviceAddress, DeviceInfo, Fault, Outcome, Transfer, UsmKind, UsmPointer, dlpack};
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use usm_kernels::ir::Kernel;

/// Devices that can share a session. Everywhere below, a device is its position in
/// [`Platform::devices`].
pub(crate) trait Platform: Send + Sync {
    /// The devices, usable or not.
    fn devices(&self) -> &[DeviceInfo];

    /// Why a device that seems usable is not, if finding that out takes opening it.
    fn refusal(&self, _device: usize) -> Option<String> {
        None
    }

    /// The optional libraries that its devices lack, each with what that costs and what to install.
    fn missing_libraries(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Whether a device has a library routine for a job, given its addresses modulo 16. The answer
    /// never changes, since a library rounds differently from our kernels.
    fn offers(&self, _device: usize, _: &Job<usize>) -> bool {
        false
    }

    /// What the emitter makes of a kernel for a device, which is part of the disk cache's key.
    /// `None` if the back end has no binaries to cache.
    fn source(&self, _device: usize, _: &Kernel) -> Option<Vec<u8>> {
        None
    }

    /// A new session on one or more distinct, usable devices.
    fn create_session(&self, devices: &[usize]) -> Outcome<Arc<dyn Session>>;

    /// Wraps another library's handle. It is `None` if that belongs to another platform.
    ///
    /// # Safety
    /// The handle is live and of this back end. If the driver counts no references to it, it
    /// outlives the result.
    unsafe fn adopt(&self, _handle: ForeignHandle) -> Outcome<Option<Adopted>> {
        Ok(None)
    }
}

/// A driver's handle that another library made.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "opencl"), allow(dead_code))]
pub(crate) enum ForeignHandle {
    Session(usize),
    Stream(usize),
}

/// The objects that wrap a [`ForeignHandle`].
pub(crate) struct Adopted {
    pub session: Arc<dyn Session>,
    pub devices: Vec<usize>,
    /// The stream and its device, if the handle is a stream's.
    pub stream: Option<(usize, Box<dyn Stream>)>,
}

/// An allocation, as a driver knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub start: UsmPointer,
    pub bytes: usize,
    pub kind: UsmKind,
    /// Host memory may belong to no one device.
    pub device: Option<usize>,
}

impl Block {
    /// The pointers to its bytes, as integers.
    pub fn pointers(&self) -> Range<usize> {
        self.start.as_usize()..self.start.as_usize() + self.bytes
    }
}

/// A driver's context. Its programs and streams keep alive whatever they need of it.
pub(crate) trait Session: Send + Sync {
    /// Allocates `bytes` uninitialised bytes, which is more than zero.
    fn allocate(&self, device: usize, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer>;

    /// Frees a block.
    ///
    /// # Safety
    /// `block` is exactly what `allocate` gave and was given, and no queued work uses it.
    unsafe fn free(&self, block: Block);

    /// The allocation that holds a pointer, whoever made it, if the driver can tell.
    fn locate(&self, pointer: *const u8) -> Option<Block>;

    /// Takes a pointer on trust, if kernels can use memory that `locate` does not know, such as
    /// another library's SVM. It calls no driver.
    fn locate_unchecked(&self, _pointer: *const u8) -> Option<UsmPointer> {
        None
    }

    /// The `DLDeviceType` of this kind of its memory. It calls no driver.
    fn dlpack_type(&self, kind: UsmKind) -> i32 {
        if kind == UsmKind::Device { dlpack::EXTENSION } else { dlpack::CPU }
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

/// Runs work in the order given, for any number of threads. It blocks a host that gets far ahead of
/// the device, and waits for its work when it is dropped or the process ends.
pub(crate) trait Stream: Send + Sync {
    /// Fails if this process cannot use the stream at all. It calls no driver.
    fn check(&self) -> Outcome {
        Ok(())
    }

    /// Copies `bytes` bytes, which is more than zero.
    ///
    /// # Safety
    /// Both ranges are valid until the copy is done, and do not overlap.
    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome;

    /// Queues `groups` work-groups of `group_size` work-items, both more than zero. Each argument
    /// is the bits of a device address, or a scalar in its low bits.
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

    /// [`Self::launch`] for a kernel that takes less time than its launch. The driver may not see
    /// it until a batch is full or another method is called.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    unsafe fn launch_batched(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { self.launch(program, args, groups, group_size) }
    }

    /// Gives the driver each launch at once from now on, since another library has the handle.
    fn stop_batching(&self) -> Outcome {
        Ok(())
    }

    /// The bytes of device memory that a job needs besides its own.
    fn workspace(&self, _: &Job) -> Outcome<usize> {
        Ok(0)
    }

    /// Queues a job that its platform [offers](Platform::offers).
    ///
    /// # Safety
    /// Its addresses are valid as it describes them, and so is its workspace, until it is done.
    unsafe fn run_library(&self, job: &Job, _workspace: DeviceAddress) -> Outcome {
        Err(Fault::Unsupported(format!("a library's {}", job.name())))
    }

    /// Returns when all queued work is done, with an error if any of it failed.
    fn wait(&self) -> Outcome;

    /// Whether all queued work is known to be complete. It never waits.
    fn is_idle(&self) -> bool {
        true
    }

    /// The driver's handle, if there is one.
    fn handle(&self) -> Option<usize> {
        None
    }

    /// Makes all that another library queues on `other` from now on wait for the work queued so
    /// far.
    ///
    /// # Safety
    /// `other` is a live stream of this driver and device.
    unsafe fn order_before(&self, _other: usize) -> Outcome {
        self.wait()
    }
}
