//! Contexts and queues that wrap the handles of other libraries. A handle that is given twice, or
//! that is ours, gives the same context or queue again, so that its arrays can be used in one
//! expression.

use super::state::WeakQueue;
use super::{Context, Device, Owner, Queue};
use crate::backend::{Adopted, ForeignHandle};
use crate::error::{Error, Result};
use parking_lot::ReentrantMutex;
use std::sync::Arc;

/// Keeps two threads from making two queues of one handle.
static ADOPTING: ReentrantMutex<()> = ReentrantMutex::new(());

/// What is behind a handle of one of these devices, and the devices of its context.
///
/// # Safety
/// As for `Platform::adopt`.
unsafe fn find(
    op: &'static str,
    candidates: &[Device],
    handle: ForeignHandle,
) -> Result<(Adopted, Vec<Device>)> {
    if let ForeignHandle::Session(0) | ForeignHandle::Stream(0) = handle {
        return Err(Error::invalid(op, "the handle is null"));
    }
    for platform in candidates.chunk_by(|a, b| Arc::ptr_eq(&a.0.platform, &b.0.platform)) {
        let first = &platform[0];
        // SAFETY: the caller's promise.
        let adopted = unsafe { first.0.platform.adopt(handle) };
        let Some(adopted) = adopted.map_err(|fault| first.error(fault))? else { continue };
        let devices: Vec<_> = adopted.devices.iter().map(|&at| platform[at].clone()).collect();
        for device in &devices {
            if let Some(reason) = device.0.info.unusable.clone() {
                return Err(Error::UnusableDevice { device: device.to_string(), reason });
            }
        }
        return Ok((adopted, devices));
    }
    let reason = format!(
        "the handle is of none of {candidates:?}; a sub-device or a CUDA context other than the \
         primary one cannot be used"
    );
    Err(Error::invalid(op, reason))
}

impl Context {
    /// # Safety
    /// The handle is null, or a live context of the back end of `candidates`, which are whole
    /// platforms in order.
    pub(crate) unsafe fn adopt(
        op: &'static str,
        candidates: &[Device],
        handle: usize,
    ) -> Result<Self> {
        let _alone = ADOPTING.lock();
        // SAFETY: the caller's promise.
        let (adopted, devices) = unsafe { find(op, candidates, ForeignHandle::Session(handle)) }?;
        Ok(Self::adopted(adopted.session, devices))
    }
}

impl Queue {
    /// # Safety
    /// As for `Context::adopt`, with a stream. If its driver counts no references, it lives as long
    /// as `stream_owner`.
    pub(crate) unsafe fn adopt(
        op: &'static str,
        candidates: &[Device],
        handle: usize,
        stream_owner: Owner,
    ) -> Result<Self> {
        let _alone = ADOPTING.lock();
        let queues = candidates.iter().flat_map(|device| device.0.queues.lock().clone());
        let mut queues = queues.filter_map(|queue| WeakQueue::upgrade(&queue));
        if let Some(known) = queues.find(|queue| queue.0.stream.handle() == Some(handle)) {
            return Ok(known);
        }
        // SAFETY: the caller's promise.
        let (adopted, devices) = unsafe { find(op, candidates, ForeignHandle::Stream(handle)) }?;
        let (position, stream) = adopted.stream.expect("a stream's handle gives a stream");
        let device = devices.iter().find(|device| device.0.position == position).cloned();
        let device = device.expect("a stream's device is in its context");
        let context = match device.capabilities().single_context {
            // The handle cannot tell our contexts on this device apart.
            true => device.default_queue()?.context().clone(),
            false => Context::adopted(adopted.session, devices),
        };
        let queue = Self::from_stream(stream, &context, &device);
        _ = queue.0.stream_owner.set(stream_owner);
        Ok(queue)
    }

    /// The driver's handle, for another library.
    pub(crate) fn export_handle(&self) -> Option<usize> {
        self.context().export_handle();
        if let Err(fault) = self.0.stream.stop_batching() {
            self.0.fail(fault);
        }
        self.0.stream.handle()
    }

    /// Makes all that is queued on another library's stream from now on wait for the work queued so
    /// far.
    ///
    /// # Safety
    /// `stream` is a live stream of this queue's driver and device.
    pub(crate) unsafe fn order_before(&self, stream: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.submit(|own| unsafe { own.order_before(stream) })
    }
}
