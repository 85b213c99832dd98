//! Deferred release of memory that queued work may still use, so that the caller need not wait.
//!
//! One thread does the waiting. It starts when it is first needed. A driver's own callbacks would
//! not do, since an owner's destructor may call the driver. A job stays in the list until the
//! moment when it can run, so that a thread that needs its memory can take it over.

use super::state::Record;
use super::{Owner, Queue, gil};
use crate::backend::exit::{self, FOREIGN_CODE_TIMEOUT};
use crate::backend::fork::ProcessLocal;
use crate::error::Error;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How often a queue is tried again while its stream is being captured in a CUDA graph.
const RETRY: Duration = Duration::from_millis(10);

/// What to do when a queue's work is complete.
enum Task {
    /// Drop another library's object. If its holder had Python's lock, it probably needs that.
    Drop { owner: Owner, needs_gil: bool },
    /// Return one of the queue's blocks to the driver.
    Free(Arc<Record>),
}

struct Job {
    queue: Queue,
    task: Task,
}

#[derive(Default)]
struct Jobs {
    /// By number, which is the order of their arrival.
    waiting: BTreeMap<u64, Job>,
    /// The number of each job that a thread has taken, and whether it is a [`Task::Free`].
    running: BTreeMap<u64, bool>,
    next: u64,
    has_thread: bool,
}

#[derive(Default)]
struct Reaper {
    jobs: Mutex<Jobs>,
    changed: Condvar,
}

/// A forked child starts a thread of its own.
static REAPER: ProcessLocal<Reaper> = ProcessLocal::new();

impl Queue {
    /// Drops `owner` when the work queued so far is complete.
    pub(super) fn drop_after_queued_work(&self, owner: Owner) {
        if !self.0.stream.is_idle() {
            REAPER.get().add(self, Task::Drop { owner, needs_gil: gil::is_held() });
        }
    }

    /// Returns a free block to the driver when the work queued so far is complete.
    pub(super) fn free_after_queued_work(&self, record: Arc<Record>) {
        if self.0.stream.check().is_ok() {
            REAPER.get().add(self, Task::Free(record));
        }
    }
}

/// Releases all the memory that is waiting for queued work.
///
/// An owner's destructor may need a lock that this thread holds. If that is Python's, which is
/// re-entrant, the destructors run here. Otherwise they are left to the background thread, and the
/// wait for them is bounded.
pub(super) fn drain() {
    let reaper = REAPER.get();
    let (end, has_thread) = match reaper.lock() {
        jobs if jobs.waiting.is_empty() && jobs.running.is_empty() => return,
        jobs => (jobs.next, jobs.has_thread),
    };
    let takes_all = gil::is_held() || !has_thread;
    reaper.run(end, |task| takes_all || matches!(task, Task::Free(_)), |_, job| job());
    let is_freeing = |jobs: &mut Jobs| jobs.running.range(..end).any(|(_, &is_free)| is_free);
    let jobs = reaper.changed.wait_while(reaper.lock(), is_freeing);
    if !takes_all {
        let is_behind = |jobs: &mut Jobs| {
            jobs.waiting.range(..end).next().is_some() || jobs.running.range(..end).next().is_some()
        };
        let jobs = jobs.unwrap_or_else(PoisonError::into_inner);
        drop(reaper.changed.wait_timeout_while(jobs, FOREIGN_CODE_TIMEOUT, is_behind));
    }
}

impl Reaper {
    fn lock(&self) -> MutexGuard<'_, Jobs> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&'static self, queue: &Queue, task: Task) {
        let mut jobs = self.lock();
        let number = jobs.next;
        jobs.next += 1;
        jobs.waiting.insert(number, Job { queue: queue.clone(), task });
        let start = || std::thread::Builder::new().name("usm-reaper".into()).spawn(|| self.serve());
        jobs.has_thread = jobs.has_thread || start().is_ok();
        let has_thread = jobs.has_thread;
        drop(jobs);
        self.changed.notify_all();
        if !has_thread {
            self.run(number + 1, |_| true, |_, job| job());
        }
    }

    fn serve(&self) {
        loop {
            let jobs = self.changed.wait_while(self.lock(), |jobs| jobs.waiting.is_empty());
            let end = jobs.unwrap_or_else(PoisonError::into_inner).next;
            // Python's lock comes before the job is taken, since its holder may want the job.
            let enter = |needs_gil, job: &dyn Fn()| {
                let job = || exit::run_foreign_destructors(job);
                if needs_gil { gil::with(job) } else { job() }
            };
            if !self.run(end, |_| true, enter) {
                std::thread::sleep(RETRY);
            }
        }
    }

    /// Runs the wanted jobs whose numbers are below `end`, each within `enter`, which is told
    /// whether it needs Python's lock. Says whether all their queues could be waited for.
    fn run(
        &self,
        end: u64,
        is_wanted: impl Fn(&Task) -> bool,
        enter: impl Fn(bool, &dyn Fn()),
    ) -> bool {
        let (mut from, mut waited) = (0, Vec::new());
        loop {
            let jobs = self.lock();
            let mut wanted = jobs.waiting.range(from..end).filter(|(_, job)| is_wanted(&job.task));
            let Some((&number, Job { queue, task })) = wanted.next() else { break };
            let (queue, needs_gil) =
                (queue.clone(), matches!(task, Task::Drop { needs_gil: true, .. }));
            drop(jobs);
            from = number + 1;
            // One wait serves all of a queue's jobs, so that the thread keeps up with a busy queue.
            let known = waited.iter().find(|(other, _)| *other == queue).map(|&(_, is)| is);
            let is_idle = known.unwrap_or_else(|| wait_until_idle(&queue));
            if known.is_none() {
                waited.push((queue, is_idle));
            }
            if is_idle {
                enter(needs_gil, &|| self.finish(number));
            }
        }
        let are_all_idle = waited.iter().all(|&(_, is_idle)| is_idle);
        // The last reference to a queue drops the owner of its stream.
        let waited = std::cell::Cell::new(waited);
        enter(false, &|| _ = catch_unwind(AssertUnwindSafe(|| drop(waited.take()))));
        are_all_idle
    }

    /// Runs a job whose queue has been waited for, unless another thread has taken it.
    fn finish(&self, number: u64) {
        let mut jobs = self.lock();
        let Some(Job { queue, task }) = jobs.waiting.remove(&number) else { return };
        jobs.running.insert(number, matches!(task, Task::Free(_)));
        drop(jobs);
        _ = catch_unwind(AssertUnwindSafe(|| match task {
            Task::Drop { owner, .. } => drop(owner),
            // SAFETY: the block is this queue's and is free, and the queue's work on it is
            // complete.
            Task::Free(record) => unsafe { queue.0.free(&record) },
        }));
        self.lock().running.remove(&number);
        self.changed.notify_all();
    }
}

/// Waits for a queue, and says whether its work is complete. One that has failed is idle too, and
/// keeps the failure for its users. Only a stream that is being captured cannot be waited for.
fn wait_until_idle(queue: &Queue) -> bool {
    !matches!(queue.wait(), Err(Error::Unsupported { .. }))
}

#[cfg(unix)]
#[test]
fn a_forked_child_starts_a_thread_of_its_own() {
    if !crate::backend::tests::is_alone() {
        return;
    }
    let queue = Queue::from_filter("native").unwrap();
    let is_reaped = || {
        let (owner, witness) = std::sync::mpsc::channel::<()>();
        REAPER.get().add(&queue, Task::Drop { owner: Box::new(owner), needs_gil: false });
        let end = witness.recv_timeout(Duration::from_secs(60));
        end == Err(std::sync::mpsc::RecvTimeoutError::Disconnected)
    };
    assert!(is_reaped());
    let mut status = -1;
    // SAFETY: the test is alone in its process, and the child never returns to the harness.
    unsafe {
        match libc::fork() {
            0 => libc::_exit((!is_reaped()).into()),
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    assert_eq!(status, 0);
}
