//! Drops the owners of memory that queued work may still use, without making the caller wait.
//!
//! One thread does the waiting. It starts when it is first needed. A driver's own callbacks would
//! not do, since an owner's destructor may call the driver.

use super::{Owner, Queue};
use crate::backend::Backend;
use crate::backend::exit::{self, PATIENCE};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, SendError, Sender};

/// Whose work must be over.
#[derive(PartialEq)]
enum After {
    Nothing,
    Own(Queue),
    Everyones(Queue),
}

type Job = (After, Owner);

/// It holds none if the thread could not start.
static JOBS: OnceLock<Option<Sender<Job>>> = OnceLock::new();

impl Queue {
    /// Drops `owner` when the work queued so far is over.
    pub(super) fn drop_after_own_work(&self, owner: Owner) {
        if !self.0.stream.is_idle() {
            defer((After::Own(self.clone()), owner));
        }
    }

    /// Drops the owner of memory that another library has let go of. A CUDA library does that with
    /// its work still queued, on streams that we know nothing of.
    pub(crate) fn drop_after_foreign_work(&self, owner: Owner) {
        if self.device().backend() == Backend::Cuda {
            defer((After::Everyones(self.clone()), owner));
        }
    }
}

/// Gives the thread a little time to drop all that it has been handed.
pub(super) fn catch_up() {
    if let Some(Some(jobs)) = JOBS.get() {
        let (done, is_done) = mpsc::channel::<()>();
        _ = jobs.send((After::Nothing, Box::new(done)));
        _ = is_done.recv_timeout(PATIENCE);
    }
}

fn defer(job: Job) {
    let unsent = match JOBS.get_or_init(start) {
        Some(jobs) => jobs.send(job),
        None => Err(SendError(job)),
    };
    if let Err(SendError(job)) = unsent {
        reap(vec![job]);
    }
}

fn start() -> Option<Sender<Job>> {
    let (jobs, inbox) = mpsc::channel();
    std::thread::Builder::new().name("usm-reaper".into()).spawn(move || serve(&inbox)).ok()?;
    Some(jobs)
}

fn serve(inbox: &Receiver<Job>) {
    while let Ok(first) = inbox.recv() {
        reap([first].into_iter().chain(inbox.try_iter()).collect());
    }
}

/// One wait serves a whole batch, so that the thread keeps up with a busy queue.
fn reap(batch: Vec<Job>) {
    let mut waits: Vec<(After, bool)> = Vec::new();
    for (after, owner) in batch {
        let known = waits.iter().find(|(other, _)| *other == after).map(|&(_, is_over)| is_over);
        let is_over = known.unwrap_or_else(|| after.wait());
        if known.is_none() {
            waits.push((after, is_over));
        }
        if is_over { destroy(owner) } else { std::mem::forget(owner) }
    }
    // The last hold on a queue drops the owner of its stream.
    waits.into_iter().for_each(destroy);
}

fn destroy<T>(value: T) {
    _ = exit::destroy(|| catch_unwind(AssertUnwindSafe(|| drop(value))));
}

impl After {
    /// Waits for the work, and says whether it is known to be over.
    fn wait(&self) -> bool {
        match self {
            Self::Nothing => true,
            Self::Own(queue) => {
                // A queue that has failed is idle too, and keeps the failure for its users.
                _ = queue.wait();
                true
            }
            // CUDA refuses to wait while any stream is being captured in a graph.
            Self::Everyones(queue) => queue.context().session().wait_for_others().is_ok(),
        }
    }
}
