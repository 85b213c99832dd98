//! The driver's calls on a stream, which may be another library's.

use super::context::{Context, Handle};
use super::driver::{self, CUstream, cu};
use crate::backend::{Fault, Outcome, Transfer};

/// A live stream.
#[derive(Clone, Copy)]
pub(super) struct RawStream {
    pub context: Context,
    pub handle: Handle<CUstream>,
    /// Whether it is ours to destroy, rather than another library's.
    pub is_owned: bool,
}

impl RawStream {
    /// Whether using it would add to a CUDA graph, or invalidate one. The legacy default stream
    /// would while any blocking stream is captured. Our own streams are not asked.
    #[inline]
    pub fn is_captured(&self) -> bool {
        if self.is_owned {
            return false;
        }
        let mut status = driver::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is live, and `status` is valid for writes.
        let ask = || unsafe { cu().cuStreamIsCapturing(self.handle.0, &mut status) };
        self.context.enter_to_launch(ask) == Err(driver::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
            || status != driver::CU_STREAM_CAPTURE_STATUS_NONE
    }

    /// Refuses a captured stream, whose work would not run when it is queued.
    #[inline]
    pub fn check(&self) -> Outcome {
        match self.is_captured() {
            true => Err(Fault::Unsupported("work on a stream during its graph capture".into())),
            false => Ok(()),
        }
    }

    pub fn synchronize(&self) -> Outcome {
        self.check()?;
        // SAFETY: the stream is live.
        self.context.call("queued work", || unsafe { cu().cuStreamSynchronize(self.handle.0) })
    }

    /// Queues a copy. The driver tells each side's kind of memory from its address.
    ///
    /// # Safety
    /// Both ranges are valid and disjoint until the copy is done.
    pub unsafe fn enqueue_copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        let (to, from) = transfer.as_unified();
        // SAFETY: the caller's promise.
        self.context.call("cuMemcpyAsync", || unsafe {
            cu().cuMemcpyAsync(to as u64, from as u64, bytes, self.handle.0)
        })
    }
}
