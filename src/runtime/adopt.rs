//! Contexts and queues over the handles of other libraries. A handle that is met twice, or that is
//! ours, gives the same context or queue again, so that its arrays can meet in one expression.

use super::state::WeakQueue;
use super::{Context, Device, Owner, Queue};
use crate::backend::{Adopted, Foreign};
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
    handle: Foreign,
) -> Result<(Adopted, Vec<Device>)> {
    if let Foreign::Session(0) | Foreign::Stream(0) = handle {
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
        let (adopted, devices) = unsafe { find(op, candidates, Foreign::Session(handle)) }?;
        Ok(Self::adopted(adopted.session, devices))
    }
}

impl Queue {
    /// # Safety
    /// As for `Context::adopt`, with a stream. If its driver counts no references, it lives as long
    /// as `lender`.
    pub(crate) unsafe fn adopt(
        op: &'static str,
        candidates: &[Device],
        handle: usize,
        lender: Owner,
    ) -> Result<Self> {
        let _alone = ADOPTING.lock();
        let queues = candidates.iter().flat_map(|device| device.0.queues.lock().clone());
        let mut queues = queues.filter_map(|queue| WeakQueue::upgrade(&queue));
        if let Some(known) = queues.find(|queue| queue.0.stream.handle() == Some(handle)) {
            return Ok(known);
        }
        // SAFETY: the caller's promise.
        let (adopted, devices) = unsafe { find(op, candidates, Foreign::Stream(handle)) }?;
        let (position, stream) = adopted.stream.expect("a stream's handle gives a stream");
        let device = devices.iter().find(|device| device.0.position == position).cloned();
        let device = device.expect("a stream's device is in its context");
        let context = match device.capabilities().single_context {
            // The handle cannot tell our contexts on this device apart.
            true => device.default_queue()?.context().clone(),
            false => Context::adopted(adopted.session, devices),
        };
        let queue = Self::over(stream, &context, &device);
        _ = queue.0.lender.set(lender);
        Ok(queue)
    }

    /// The driver's handle, for another library.
    pub(crate) fn expose(&self) -> Option<usize> {
        self.context().expose();
        self.0.stream.handle()
    }

    /// Puts the work queued so far before all that is queued on another library's stream from now.
    ///
    /// # Safety
    /// `stream` is a live stream of this queue's driver and device.
    pub(crate) unsafe fn precede(&self, stream: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.submit(|own| unsafe { own.precede(stream) })
    }
}
