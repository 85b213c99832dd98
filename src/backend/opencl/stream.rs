//! An in-order queue, with the events of its unfinished work. Only an event shows that a kernel
//! failed or never ran: `clFinish` reports success.

use super::device::Device;
use super::handle::{Owned, Status, describe, failed, status};
use super::loader::{call, create, loader};
use super::memory::Memory;
use super::program::Compiled;
use super::split;
use crate::backend::exit::{self, Finish};
use crate::backend::{Fault, Outcome, Program, Stream, Transfer};
use opencl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_event};
use parking_lot::Mutex;
use std::any::Any;
use std::collections::VecDeque;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many commands the host may be ahead. At the limit it waits for half of them, so that the
/// device is never starved and the host is woken rarely.
const MAX_PENDING: usize = 512;

pub(super) struct Queue {
    pending: Mutex<Pending>,
    handle: Owned,
    memory: Memory,
    has_launched: AtomicBool,
    _context: Arc<Owned>,
}

#[derive(Default)]
struct Pending {
    /// Those of different threads may not be in the order in which their commands run.
    events: VecDeque<Owned>,
    /// How many events came before the first of `events`.
    retired: u64,
    /// The first failure, which every later call reports.
    failure: Option<Fault>,
}

impl Pending {
    fn issued(&self) -> u64 {
        self.retired + self.events.len() as u64
    }

    /// Waits for the first `count` events that were ever issued, and checks their status.
    fn retire(&mut self, count: u64) -> Outcome {
        let done = count.saturating_sub(self.retired) as usize;
        self.retired += done as u64;
        // Once the newest is complete, the others need no wait.
        for event in self.events.drain(..done).rev() {
            if let Err(code) = wait_for_event(&event) {
                // Drivers use -1 for any failure, not for the error that has that number.
                let code = if code == -1 { "status -1".into() } else { describe(code) };
                let why = format!("queued work failed on the device with {code}");
                self.failure.get_or_insert(Fault::Driver(why));
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}

fn state(event: &Owned) -> Status<i32> {
    let (mut state, name) = (0i32, CL_EVENT_COMMAND_EXECUTION_STATUS);
    let (capacity, into) = (size_of_val(&state), (&raw mut state).cast());
    // SAFETY: the event is live, and `state` is valid for writes.
    status(unsafe { call!(clGetEventInfo(event.raw(), name, capacity, into, null_mut())) })?;
    Ok(state)
}

/// Waits for an event, and gives its error code if it failed.
fn wait_for_event(event: &Owned) -> Status {
    let mut waited = Ok(());
    let mut now = state(event)?;
    if now > CL_COMPLETE {
        // SAFETY: the list is one live event.
        waited = status(unsafe { call!(clWaitForEvents(1, &event.raw())) });
        now = state(event)?;
    }
    if now < CL_COMPLETE { Err(now) } else { waited }
}

impl Queue {
    pub fn create(context: &Arc<Owned>, memory: Memory, device: &Device) -> Outcome<Arc<Self>> {
        // SAFETY: the device is the context's, and no properties means an in-order queue. It comes
        // with one reference.
        let handle = unsafe {
            let raw =
                create!(clCreateCommandQueueWithProperties(context.raw(), device.id.0, null()))
                    .map_err(failed("clCreateCommandQueueWithProperties"))?;
            Owned::new(raw, loader().clReleaseCommandQueue)
        };
        Ok(Self::new(context, memory, handle))
    }

    /// `handle` is an in-order queue of the context.
    pub fn new(context: &Arc<Owned>, memory: Memory, handle: Owned) -> Arc<Self> {
        let queue = Arc::new(Self {
            pending: Mutex::default(),
            handle,
            memory,
            has_launched: AtomicBool::new(false),
            _context: context.clone(),
        });
        exit::finish_at_exit(Arc::<Self>::downgrade(&queue));
        exit::register_handler();
        queue
    }

    fn drain(&self) -> Status {
        // SAFETY: the queue is live.
        status(unsafe { call!(clFinish(self.handle.raw())) })
    }

    /// The fault to report when the driver did not queue a command. Drivers give the same codes
    /// for full memory as for earlier work that failed, so only draining the queue tells which.
    #[cold]
    fn diagnose(&self, fault: Fault) -> Fault {
        self.wait_for_all().err().unwrap_or(fault)
    }

    fn wait_for_all(&self) -> Outcome {
        let count = self.pending.lock().issued();
        // Without the lock, so that other threads can go on queueing.
        let finished = self.drain();
        self.pending.lock().retire(count)?;
        finished.map_err(|code| Fault::Driver(format!("clFinish failed with {}", describe(code))))
    }

    /// # Safety
    /// As for `Stream::launch`.
    unsafe fn launch_whole(
        &self,
        program: &Compiled,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        // SAFETY: the caller's promise, and the event is new.
        unsafe {
            let event = program.enqueue(&self.handle, args, groups, group_size);
            self.submit(event.map_err(|fault| self.diagnose(fault))?)
        }
    }

    /// # Safety
    /// As for `Stream::launch`.
    #[cold]
    unsafe fn launch_split(
        &self,
        program: &Compiled,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        let program = program.with_group_offset()?;
        for part in split::parts(groups, group_size) {
            let args = [args, &[part.start as u64]].concat();
            // SAFETY: the caller's promise. The variant takes this one more argument, and then
            // does what these work-groups of the whole launch would.
            match unsafe { self.launch_whole(&program, &args, part.len(), group_size) } {
                // A recoverable fault would have the caller try again, and run the first parts
                // twice.
                Err(fault) if part.start > 0 && !matches!(fault, Fault::Driver(_)) => {
                    let why = match fault {
                        Fault::Refused(why) => why,
                        _ => "the device is out of resources".into(),
                    };
                    let done = part.start;
                    return Err(Fault::Driver(format!(
                        "a launch stopped after {done} of its {groups} work-groups: {why}"
                    )));
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Starts a command that was just queued, and keeps its event.
    ///
    /// # Safety
    /// The caller gives up its reference to the event.
    unsafe fn submit(&self, event: cl_event) -> Outcome {
        // SAFETY: the caller's promise.
        let event = unsafe { Owned::new(event, loader().clReleaseEvent) };
        // SAFETY: the queue is live.
        let flushed = status(unsafe { call!(clFlush(self.handle.raw())) });
        let mut pending = self.pending.lock();
        pending.events.push_back(event);
        if let Err(code) = flushed {
            let why = format!("clFlush failed with {}", describe(code));
            pending.failure.get_or_insert(Fault::Driver(why));
        }
        let is_full = pending.events.len() >= MAX_PENDING;
        let count = pending.retired + if is_full { MAX_PENDING as u64 / 2 } else { 0 };
        let outcome = pending.retire(count);
        drop(pending);
        // After an error the caller may release the command's memory.
        outcome.inspect_err(|_| self.finish())
    }
}

impl Stream for Arc<Queue> {
    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        let is_blocking = !matches!(transfer, Transfer::DeviceToDevice { .. });
        // SAFETY: the queue is of this memory's context, and the caller vouches for the ranges.
        let event = unsafe { self.memory.copy(&self.handle, is_blocking, transfer, bytes) };
        let event = event.map_err(|fault| self.diagnose(fault))?;
        // SAFETY: the event is new.
        unsafe { self.submit(event) }?;
        if is_blocking {
            let mut pending = self.pending.lock();
            let position = pending.events.iter().rposition(|kept| kept.raw() == event);
            let count = pending.retired + position.map_or(0, |at| at as u64 + 1);
            pending.retire(count)?;
        }
        Ok(())
    }

    unsafe fn launch(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        let program: &Compiled =
            (program as &dyn Any).downcast_ref().expect("the session built this program");
        // SAFETY: the caller's promise.
        unsafe {
            if groups <= split::max_groups(group_size) {
                self.launch_whole(program, args, groups, group_size)?;
            } else {
                self.launch_split(program, args, groups, group_size)?;
            }
        }
        // PoCL ends a kernel's compilation on its own threads, at the launch. The first one sets up
        // parts of LLVM, which must outlive the wait at exit.
        if !self.has_launched.load(Ordering::Relaxed) {
            self.wait()?;
            exit::register_handler();
            self.has_launched.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn wait(&self) -> Outcome {
        self.wait_for_all()
    }

    fn is_idle(&self) -> bool {
        // Whoever holds the lock may be waiting.
        let Some(mut pending) = self.pending.try_lock() else { return false };
        while pending.events.front().is_some_and(|first| state(first) == Ok(CL_COMPLETE)) {
            pending.events.pop_front();
            pending.retired += 1;
        }
        pending.events.is_empty()
    }

    fn handle(&self) -> Option<usize> {
        Some(self.handle.raw() as usize)
    }
}

impl Finish for Queue {
    fn finish(&self) {
        _ = self.drain();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.finish();
    }
}
