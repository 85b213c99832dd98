//! An in-order stream. Short launches gather in a batch, and any other command submits it.

use super::batch::{Batch, STAGING_BYTES};
use super::logical::Logical;
use super::memory::Heap;
use super::pipeline::Shader;
use crate::backend::exit::{self, Finish};
use crate::backend::{Fault, Outcome, Program, Stream, Transfer};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

/// The most commands in a batch, and the most batches that the host gets ahead by.
const MAX_COMMANDS: usize = 128;
const MAX_SUBMITTED: usize = 16;

pub(super) struct VulkanStream {
    heap: Arc<Mutex<Heap>>,
    batches: Mutex<Batches>,
}

struct Batches {
    device: &'static Logical,
    /// The last of them takes the next command.
    idle: Vec<Batch>,
    submitted: VecDeque<Batch>,
    /// Those that are done. They are reset after the next submit, while the device has work.
    done: Vec<Batch>,
    /// The first failure of work that was queued, which every later call repeats.
    failure: Option<Fault>,
}

impl Batches {
    fn queued<T>(&mut self, outcome: Outcome<T>) -> Outcome<T> {
        let lasting = |fault| {
            if let Fault::Driver(_) = fault {
                fault
            } else {
                Fault::Driver("queued work ran out of memory".into())
            }
        };
        outcome.map_err(|fault| self.failure.get_or_insert(lasting(fault)).clone())
    }

    /// The batch for the next command, with room for so many staged bytes.
    fn open(&mut self, bytes: usize) -> Outcome<&mut Batch> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if self.idle.last().is_some_and(|batch| !batch.has_room(bytes)) {
            self.submit()?;
        }
        if self.idle.is_empty() {
            self.retire(MAX_SUBMITTED - 1)?;
            if self.done.len() + self.submitted.len() > 1 {
                self.recycle()?;
            }
        }
        if self.idle.is_empty() {
            self.idle.push(Batch::new(self.device)?);
        }
        Ok(self.idle.last_mut().expect("there is one"))
    }

    fn submit(&mut self) -> Outcome {
        self.failure.clone().map_or(Ok(()), Err)?;
        let Some(batch) = self.idle.pop_if(|batch| batch.len > 0) else { return Ok(()) };
        // SAFETY: it has commands, and was idle.
        self.queued(unsafe { batch.submit() })?;
        self.submitted.push_back(batch);
        self.recycle()
    }

    /// No batch is open.
    fn recycle(&mut self) -> Outcome {
        while let Some(mut batch) = self.done.pop() {
            // SAFETY: it is done.
            self.queued(unsafe { batch.reset() })?;
            self.idle.push(batch);
        }
        Ok(())
    }

    /// Takes back the batches that are done, and waits until at most `left` are not.
    fn retire(&mut self, left: usize) -> Outcome {
        while let waits = self.submitted.len() > left
            && let Some(oldest) = self.submitted.front_mut()
        {
            let is_done = oldest.is_done(waits);
            if !self.queued(is_done)? {
                break;
            }
            self.done.extend(self.submitted.pop_front());
        }
        Ok(())
    }

    fn wait(&mut self) -> Outcome {
        self.submit().and(self.retire(0))
    }
}

impl VulkanStream {
    pub fn new(device: &'static Logical, heap: Arc<Mutex<Heap>>) -> Arc<Self> {
        let batches = Batches {
            device,
            idle: Vec::new(),
            submitted: VecDeque::new(),
            done: Vec::new(),
            failure: None,
        }
        .into();
        let stream = Arc::new(Self { heap, batches });
        exit::finish_at_exit(Arc::<Self>::downgrade(&stream));
        stream
    }

    /// # Safety
    /// As for `Stream::launch`.
    unsafe fn record(
        &self,
        program: &dyn Program,
        args: &[u64],
        [groups, group_size]: [usize; 2],
        most: usize,
    ) -> Outcome {
        let shader: &Arc<Shader> =
            (program as &dyn Any).downcast_ref().expect("the session built this program");
        i32::try_from(groups)
            .map_err(|_| Fault::Unsupported(format!("a launch of {groups} work-groups")))?;
        let (pipeline, mut words) =
            (shader.pipeline(group_size)?, SmallVec::<[u32; 64]>::from_elem(0, 1));
        for (&arg, &len) in args.iter().zip(&shader.argument_words) {
            words.extend_from_slice(&[arg as u32, (arg >> 32) as u32][..len]);
        }
        let mut batches = self.batches.lock();
        let batch = batches.open(size_of_val(&words[..]))?;
        // SAFETY: the caller's promise.
        unsafe { batch.launch((shader, pipeline), &mut words, groups) }?;
        if batch.len >= most { batches.submit() } else { Ok(()) }
    }
}

impl Stream for Arc<VulkanStream> {
    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        let (mut batches, find) = (self.batches.lock(), |address| self.heap.lock().find(address));
        let mut chunks =
            (0..bytes).step_by(STAGING_BYTES).map(|at| (at, STAGING_BYTES.min(bytes - at)));
        // SAFETY: the caller's promise. Staging memory is read only before its batch is used again.
        unsafe {
            match transfer {
                Transfer::DeviceToDevice { to, from } => {
                    batches.open(0)?.copy(find(to), find(from), bytes)?
                }
                Transfer::HostToDevice { to, from } => chunks.try_for_each(|(at, len)| {
                    let batch = batches.open(len)?;
                    let (staged, source) = batch.stage(len)?;
                    staged.as_ptr().copy_from_nonoverlapping(from.add(at), len);
                    batch.copy(find(to + at), source, len)
                })?,
                Transfer::DeviceToHost { to, from } => chunks.try_for_each(|(at, len)| {
                    let batch = batches.open(len)?;
                    let (staged, target) = batch.stage(len)?;
                    batch.copy(target, find(from + at), len)?;
                    batches
                        .wait()
                        .map(|()| to.add(at).copy_from_nonoverlapping(staged.as_ptr(), len))
                })?,
            }
        }
        batches.submit()
    }

    unsafe fn launch(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { self.record(program, args, [groups, group_size], 1) }
    }

    unsafe fn launch_batched(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { self.record(program, args, [groups, group_size], MAX_COMMANDS) }
    }

    fn wait(&self) -> Outcome {
        self.batches.lock().wait()
    }

    fn is_idle(&self) -> bool {
        self.batches.try_lock().is_some_and(|mut it| {
            it.submit().and(it.retire(usize::MAX)).is_ok() && it.submitted.is_empty()
        })
    }
}

impl Finish for VulkanStream {
    fn finish(&self) {
        _ = self.batches.lock().wait();
    }
}

impl Drop for VulkanStream {
    fn drop(&mut self) {
        self.finish();
    }
}
