//! Wraps a context or a queue that another library made.

use super::device::Device;
use super::handle::{Id, Owned, failed, number, status, words};
use super::loader::{call, loader, query};
use super::session::Context;
use super::stream::Queue;
use super::usm::Usm;
use crate::backend::{Adopted, Fault, ForeignHandle, Outcome};
use opencl_sys::*;
use std::sync::Arc;

/// `listed` and `usm` are the devices and the USM functions of one platform.
///
/// # Safety
/// The handle is a live `cl_context` or `cl_command_queue`, as it says.
pub(super) unsafe fn adopt(
    listed: &[Device],
    usm: Option<Usm>,
    handle: ForeignHandle,
) -> Outcome<Option<Adopted>> {
    let ask = |queue: usize, name| {
        // SAFETY: the queue is live.
        let answer = unsafe { query!(clGetCommandQueueInfo(queue as _, name)) };
        Ok(number(Ok(answer.map_err(failed("clGetCommandQueueInfo"))?)))
    };
    let position = |id| listed.iter().position(|device| device.id == Id(id));

    let raw = match handle {
        ForeignHandle::Session(context) => context as cl_context,
        ForeignHandle::Stream(queue) => ask(queue, CL_QUEUE_CONTEXT)? as cl_context,
    };
    // SAFETY: the context is live.
    let ids = unsafe { query!(clGetContextInfo(raw, CL_CONTEXT_DEVICES)) };
    let ids = ids.map_err(failed("clGetContextInfo"))?;
    let positions = words(&ids).map(|id| position(id as cl_device_id));
    let Some(devices) = positions.collect::<Option<Vec<_>>>() else { return Ok(None) };
    // SAFETY: the context is live, and the reference that is given up is the one taken here.
    let owned = unsafe {
        status(call!(clRetainContext(raw))).map_err(failed("clRetainContext"))?;
        Owned::new(raw, loader().clReleaseContext)
    };
    let described = devices.iter().map(|&at| (at, listed[at])).collect();
    let context = Context::from_handle(owned, usm, described)?;

    let mut stream = None;
    if let ForeignHandle::Stream(queue) = handle {
        if ask(queue, CL_QUEUE_PROPERTIES)? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(Fault::Unsupported("an out-of-order queue: give an in-order one".into()));
        }
        let Some(device) = position(ask(queue, CL_QUEUE_DEVICE)? as cl_device_id) else {
            return Ok(None);
        };
        // SAFETY: the queue is live, and the reference that is given up is the one taken here.
        let owned = unsafe {
            status(call!(clRetainCommandQueue(queue as _)))
                .map_err(failed("clRetainCommandQueue"))?;
            Owned::new(queue as _, loader().clReleaseCommandQueue)
        };
        stream = Some((device, Box::new(Queue::new(&context.handle, context.memory, owned)) as _));
    }
    Ok(Some(Adopted { session: Arc::new(context), devices, stream }))
}
