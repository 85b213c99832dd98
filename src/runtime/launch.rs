//! The one way in which kernels and library calls are queued, for operators and user kernels alike.

use super::{Compiled, Queue};
use crate::backend::DeviceAddress;
use crate::backend::library::Job;
use crate::error::Result;
use smallvec::SmallVec;
use usm_kernels::ir::Param;

/// An argument of a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument<A = DeviceAddress> {
    Address(A),
    /// A number, in the low bits.
    Scalar(u64),
}

impl Argument {
    /// Its encoding for a stream.
    pub fn bits(self) -> u64 {
        match self {
            Self::Address(address) => address.bits(),
            Self::Scalar(bits) => bits,
        }
    }
}

/// How many work-groups a launch has, and how many work-items each. Neither is zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchSize {
    pub groups: usize,
    pub group_size: usize,
}

/// Queues the work of one call.
pub(crate) struct Submission<'q> {
    queue: &'q Queue,
    is_borrowed: bool,
}

impl Queue {
    /// Lets `work` queue launches. If some of their memory `is_borrowed`, they are all complete
    /// when this returns, even if `work` fails or panics.
    #[inline]
    pub(crate) fn submission<R>(
        &self,
        is_borrowed: bool,
        work: impl FnOnce(&Submission<'_>) -> Result<R>,
    ) -> Result<R> {
        let submission = Submission { queue: self, is_borrowed };
        let queued = work(&submission);
        let finished = if is_borrowed { self.wait() } else { self.check() };
        queued.and_then(|result| finished.map(|()| result))
    }

    /// Whether the device has a library routine for a job, given its addresses modulo 16.
    pub(crate) fn offers(&self, job: &Job<usize>) -> bool {
        let device = &self.device().0;
        device.info.uses_libraries && device.platform.offers(device.position, job)
    }
}

impl Drop for Submission<'_> {
    fn drop(&mut self) {
        if self.is_borrowed && std::thread::panicking() {
            _ = self.queue.wait();
        }
    }
}

impl Submission<'_> {
    /// Queues a kernel.
    ///
    /// # Panics
    /// If the arguments are not those that the kernel declares.
    ///
    /// # Safety
    /// `kernel` was compiled for this queue's context and device. All that it accesses is a block
    /// of the queue's pool, which may be dropped meanwhile, or memory that the submission borrows.
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Compiled,
        arguments: impl ExactSizeIterator<Item = Argument>,
        LaunchSize { groups, group_size }: LaunchSize,
    ) -> Result<()> {
        let (queue, name, mut words) = (self.queue, &kernel.name, SmallVec::<[u64; 32]>::new());
        assert_eq!(arguments.len(), kernel.params.len(), "the number of arguments of {name}");
        for pair in arguments.zip(&kernel.params) {
            words.push(match pair {
                (Argument::Address(address), Param::Buffer { .. }) => address.bits(),
                (Argument::Scalar(bits), Param::Scalar(_)) => bits,
                (argument, param) => panic!("{name} takes {param:?}, not {argument:?}"),
            });
        }
        #[cfg(feature = "tracing")]
        tracing::trace!(%queue, kernel = name, groups, group_size, "launch");
        // SAFETY: the arguments were just checked, and the caller promises the rest.
        queue.submit(|stream| unsafe {
            stream.launch(&*kernel.program, &words, groups, group_size)
        })?;
        queue.count_launch();
        Ok(())
    }

    /// Queues a job that the queue [offers](Queue::offers).
    ///
    /// # Safety
    /// As for [`Self::launch`], of the memory that the job describes.
    pub unsafe fn run_library(&self, job: &Job) -> Result<()> {
        // SAFETY: the caller's promise.
        self.queue.submit(|stream| unsafe { stream.run_library(job) })?;
        self.queue.count_launch();
        Ok(())
    }
}
