//! The one way in which kernels and library calls are queued, for operators and user kernels alike.

use super::recorder::{self, Argument, Command, LaunchSize, Verdict};
use super::{Allocation, Compiled, Queue, Region};
use crate::backend::library::{Job, Posed};
use crate::backend::{DeviceAddress, Transfer, UsmKind};
use crate::error::Result;
use smallvec::SmallVec;
use std::sync::Arc;
use usm_kernels::ir::Param;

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
        queued
            .and_then(|result| finished.map(|()| result))
            .inspect_err(|_| recorder::note_failure())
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
        kernel: &Arc<Compiled>,
        arguments: impl ExactSizeIterator<Item = Argument> + Clone,
        size: LaunchSize,
    ) -> Result<()> {
        recorder::note(self.queue, |recorder| {
            let arguments = recorder.arguments(arguments.clone())?;
            Ok(Command::Launch { kernel: kernel.clone(), arguments, size })
        })?;
        let LaunchSize { groups, group_size, is_short } = size;
        let (queue, name, mut words) = (self.queue, &kernel.name, SmallVec::<[u64; 32]>::new());
        assert_eq!(arguments.len(), kernel.params.len(), "the number of arguments of {name}");
        for pair in arguments.zip(&kernel.params) {
            words.push(match pair {
                (Argument::Address(address), Param::Buffer { .. }) => address.bits(),
                (Argument::Scalar(bits) | Argument::Parameter { bits, .. }, Param::Scalar(_)) => {
                    bits
                }
                (argument, param) => panic!("{name} takes {param:?}, not {argument:?}"),
            });
        }
        #[cfg(feature = "tracing")]
        tracing::trace!(%queue, kernel = name, groups, group_size, "launch");
        // SAFETY: the arguments were just checked, and the caller promises the rest.
        queue.submit(|stream| unsafe {
            match is_short {
                true => stream.launch_batched(&*kernel.program, &words, groups, group_size),
                false => stream.launch(&*kernel.program, &words, groups, group_size),
            }
        })?;
        queue.count_launch();
        Ok(())
    }

    /// Queues a job that the queue [offers](Queue::offers).
    ///
    /// # Safety
    /// As for [`Self::launch`], of the memory that the job describes.
    pub unsafe fn run_library(&self, job: &Job) -> Result<()> {
        recorder::note(self.queue, |recorder| {
            let mut known = Ok(());
            _ = job.map(|address| known = known.clone().and(recorder.place(address).map(drop)));
            known.map(|()| {
                Command::Library(job.map(|it| recorder.place(it).expect("it is known")).into())
            })
        })?;
        if let Job::OnHost(posed) = job {
            // SAFETY: the caller's promise.
            unsafe { self.solve_on_host(posed) }?;
        } else {
            let bytes = self.queue.submit(|stream| stream.workspace(job))?;
            let block =
                (bytes > 0).then(|| self.queue.allocate(bytes, UsmKind::Device)).transpose()?;
            let workspace = block.as_ref().map_or(DeviceAddress::NULL, |it| it.region().address());
            // SAFETY: the caller's promise. Only later work on this queue can get the workspace.
            self.queue.submit(|stream| unsafe { stream.run_library(job, workspace) })?;
        }
        self.queue.count_launch();
        Ok(())
    }

    /// # Safety
    /// As for [`Self::run_library`].
    unsafe fn solve_on_host(&self, (problem, addresses): &Posed) -> Result<()> {
        let (host, sizes) = (Queue::from_filter("native")?, problem.bytes());
        let sizes = sizes.iter().map(|bytes| bytes * problem.batches);
        let blocks =
            sizes.map(|bytes| host.allocate(bytes, UsmKind::Host)).collect::<Result<Vec<_>>>()?;
        let copies = std::array::from_fn(|at| blocks.get(at).unwrap_or(&blocks[0]).region());
        let [first, ..]: [&Region; 5] = copies;
        let job = Job::Dense((*problem, copies.map(Region::address)));
        // SAFETY: each block is as long as its array. The host's work is done when it is queued, and
        // a copy is done with the host's side on return.
        unsafe {
            self.queue.transfer(
                Transfer::DeviceToHost { to: first.start.as_ptr(), from: addresses[0] },
                first.bytes,
            )?;
            host.submit(|stream| stream.run_library(&job, DeviceAddress::NULL))?;
            blocks.iter().map(Allocation::region).zip(*addresses).try_for_each(|(copy, to)| {
                self.queue
                    .transfer(Transfer::HostToDevice { to, from: copy.start.as_ptr() }, copy.bytes)
            })
        }
    }

    /// Writes the bits of some arguments to device memory, eight bytes each.
    ///
    /// # Safety
    /// A block of the queue's pool has room for them there.
    pub unsafe fn write(
        &self,
        to: DeviceAddress,
        words: impl Iterator<Item = Argument> + Clone,
    ) -> Result<()> {
        recorder::note(self.queue, |recorder| {
            Ok(Command::Write {
                to: recorder.place(to)?,
                words: recorder.arguments(words.clone())?,
            })
        })?;
        let words: SmallVec<[u64; 2]> = words.map(Argument::bits).collect();
        let transfer = Transfer::HostToDevice { to, from: words.as_ptr().cast() };
        // SAFETY: the caller's promise, and the copy is done with the host's side on return.
        unsafe { self.queue.transfer(transfer, size_of_val(&words[..])) }
    }

    /// Waits for up to two words, and fails if `verdict` does on them.
    ///
    /// # Safety
    /// The bytes lie in a block of the queue's pool.
    pub unsafe fn check(&self, from: DeviceAddress, bytes: usize, verdict: &Verdict) -> Result<()> {
        recorder::note(self.queue, |recorder| {
            Ok(Command::Check { from: recorder.place(from)?, bytes, verdict: verdict.clone() })
        })?;
        let mut words = [0; 2];
        assert!(bytes <= size_of_val(&words));
        let transfer = Transfer::DeviceToHost { to: words.as_mut_ptr().cast(), from };
        // SAFETY: the caller's promise, and the words are long enough.
        unsafe { self.queue.transfer(transfer, bytes) }?;
        verdict(words)
    }
}
