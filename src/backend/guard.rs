//! Wraps a driver's objects, so that nothing calls the driver when that would hang or crash: in a
//! child that inherited it through `fork`, or after the process has begun to exit. A call is then
//! an error, and a drop frees nothing. Calls that run a compiler get a large stack of their own.
#![cfg_attr(not(any(feature = "cuda", feature = "opencl", feature = "vulkan")), allow(dead_code))]
// A method that is not forwarded would hide the driver's own.
#![deny(clippy::missing_trait_methods)]

use super::exit::Call;
use super::fork::Generation;
use super::library::Job;
use super::threads::on_large_stack;
use super::{
    Adopted, Block, DeviceInfo, Fault, ForeignHandle, Outcome, Platform, Program, Session,
};
use super::{DeviceAddress, Stream, Transfer, UsmKind, UsmPointer};
use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use usm_kernels::ir::Kernel;

const FORKED: &str = "it was loaded before this process was forked, and cannot be used in the \
    child: use the `native` device, fork before the first use, or start a new process";

struct Guarded<T> {
    inner: ManuallyDrop<T>,
    generation: Generation,
}

/// The platforms that `list` gives, wrapped so that every object that comes from them is guarded
/// too.
pub(super) fn platforms(
    list: impl FnOnce() -> Result<Vec<Arc<dyn Platform>>, String> + Send,
) -> Result<Vec<Arc<dyn Platform>>, String> {
    let _call = Call::begin().map_err(|_| "the process is exiting")?;
    Ok(on_large_stack(list)?
        .into_iter()
        .map(|platform| Arc::new(Guarded::new(platform)) as _)
        .collect())
}

impl<T> Guarded<T> {
    fn new(inner: T) -> Self {
        Self { inner: ManuallyDrop::new(inner), generation: Generation::current() }
    }

    #[inline]
    fn check_process(&self) -> Outcome {
        if self.generation.is_current() { Ok(()) } else { Err(Fault::Driver(FORKED.into())) }
    }

    #[inline]
    fn with<R>(&self, call: impl FnOnce(&T) -> R) -> Outcome<R> {
        self.check_process()?;
        let _call = Call::begin()?;
        Ok(call(&self.inner))
    }

    fn with_stack<R: Send>(&self, call: impl FnOnce(&T) -> R + Send) -> Outcome<R>
    where
        T: Sync,
    {
        self.with(|inner| on_large_stack(|| call(inner)))
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if let Ok(_call) = self.check_process().and_then(|()| Call::begin()) {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.inner) }
        }
    }
}

impl Platform for Guarded<Arc<dyn Platform>> {
    fn devices(&self) -> &[DeviceInfo] {
        self.inner.devices()
    }

    fn refusal(&self, device: usize) -> Option<String> {
        self.with(|platform| platform.refusal(device)).ok()?
    }

    fn missing_libraries(&self) -> Vec<(&'static str, String)> {
        self.with(|platform| platform.missing_libraries()).unwrap_or_default()
    }

    fn offers(&self, device: usize, job: &Job<usize>) -> bool {
        self.with(|platform| platform.offers(device, job)).unwrap_or(false)
    }

    fn source(&self, device: usize, kernel: &Kernel) -> Option<Vec<u8>> {
        self.inner.source(device, kernel)
    }

    fn create_session(&self, devices: &[usize]) -> Outcome<Arc<dyn Session>> {
        Ok(Arc::new(Guarded::new(self.with_stack(|platform| platform.create_session(devices))??)))
    }

    unsafe fn adopt(&self, handle: ForeignHandle) -> Outcome<Option<Adopted>> {
        // SAFETY: the caller's promise.
        let adopted = self.with(|platform| unsafe { platform.adopt(handle) })??;
        Ok(adopted.map(|Adopted { session, devices, stream }| Adopted {
            session: Arc::new(Guarded::new(session)),
            devices,
            stream: stream.map(|(device, stream)| (device, Box::new(Guarded::new(stream)) as _)),
        }))
    }
}

impl Session for Guarded<Arc<dyn Session>> {
    fn allocate(&self, device: usize, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer> {
        self.with(|session| session.allocate(device, bytes, kind))?
    }

    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller's promise.
        _ = self.with(|session| unsafe { session.free(block) });
    }

    fn locate(&self, pointer: *const u8) -> Option<Block> {
        self.with(|session| session.locate(pointer)).ok()?
    }

    fn locate_unchecked(&self, pointer: *const u8) -> Option<UsmPointer> {
        self.inner.locate_unchecked(pointer)
    }

    fn dlpack_type(&self, kind: UsmKind) -> i32 {
        self.inner.dlpack_type(kind)
    }

    fn handle(&self) -> Option<usize> {
        self.inner.handle()
    }

    fn build(&self, device: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        Ok(Box::new(Guarded::new(self.with_stack(|session| session.build(device, kernel))??)))
    }

    unsafe fn load(&self, at: usize, kernel: &Kernel, binary: &[u8]) -> Option<Box<dyn Program>> {
        // SAFETY: the caller's promise.
        let program =
            self.with_stack(|session| unsafe { session.load(at, kernel, binary) }).ok()??;
        Some(Box::new(Guarded::new(program)))
    }

    fn stream(&self, device: usize) -> Outcome<Box<dyn Stream>> {
        Ok(Box::new(Guarded::new(self.with(|session| session.stream(device))??)))
    }
}

impl Program for Guarded<Box<dyn Program>> {
    fn binary(&self) -> Option<Vec<u8>> {
        self.with_stack(|program| program.binary()).ok()?
    }
}

/// The driver's own program.
fn inner(program: &dyn Program) -> &dyn Program {
    let program = (program as &dyn Any).downcast_ref::<Guarded<Box<dyn Program>>>();
    &**program.expect("the session built this program").inner
}

impl Stream for Guarded<Box<dyn Stream>> {
    #[inline]
    fn check(&self) -> Outcome {
        self.check_process()
    }

    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        // SAFETY: the caller's promise.
        self.with(|stream| unsafe { stream.copy(transfer, bytes) })?
    }

    unsafe fn launch(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        self.with(|stream| unsafe { stream.launch(inner(program), args, groups, group_size) })?
    }

    unsafe fn launch_batched(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        self.with(|stream| unsafe {
            stream.launch_batched(inner(program), args, groups, group_size)
        })?
    }

    fn stop_batching(&self) -> Outcome {
        self.with(|stream| stream.stop_batching())?
    }

    fn workspace(&self, job: &Job) -> Outcome<usize> {
        self.with(|stream| stream.workspace(job))?
    }

    unsafe fn run_library(&self, job: &Job, workspace: DeviceAddress) -> Outcome {
        // SAFETY: the caller's promise.
        self.with(|stream| unsafe { stream.run_library(job, workspace) })?
    }

    fn wait(&self) -> Outcome {
        self.with(|stream| stream.wait())?
    }

    fn is_idle(&self) -> bool {
        self.with(|stream| stream.is_idle()).unwrap_or(true)
    }

    fn handle(&self) -> Option<usize> {
        self.inner.handle()
    }

    unsafe fn order_before(&self, other: usize) -> Outcome {
        // SAFETY: the caller's promise.
        self.with(|stream| unsafe { stream.order_before(other) })?
    }
}
