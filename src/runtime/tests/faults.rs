//! A back end that fails on demand, and what the layers above make of that.

use crate::backend::DeviceAddress;
use crate::backend::library::Job;
use crate::backend::{Block, Fault, Outcome, Program, Session, Stream, Transfer, UsmPointer};
use crate::prelude::*;
use crate::{Context, Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use usm_kernels::ir::Kernel;

/// What fresh memory holds, so that a read of uninitialised memory changes a result.
const POISON: u8 = 0xa5;

/// How a call fails.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Failure {
    /// It finds no memory, but would when it is tried again.
    Shortage,
    /// It finds none the second time either.
    Exhaustion,
    /// The driver refuses it.
    Refusal,
    /// It is queued and never runs, nor does any later work. Only a wait shows that.
    Loss,
}

struct Script {
    failure: Failure,
    /// The number of the call that fails.
    failing_call: usize,
    calls: AtomicUsize,
    /// The thread whose next call fails too. Others may be compiling meanwhile.
    retrying: std::sync::Mutex<Option<ThreadId>>,
    is_lost: AtomicBool,
    blocks: AtomicIsize,
}

impl Script {
    /// A call that is complete when it returns.
    fn call(&self) -> Outcome {
        let (is_failing, own) =
            (self.calls.fetch_add(1, Relaxed) == self.failing_call, thread::current().id());
        let mut retrying = self.retrying.lock().unwrap();
        match self.failure {
            _ if retrying.take_if(|thread| *thread == own).is_some() => Err(Fault::OutOfMemory),
            _ if !is_failing => Ok(()),
            Failure::Shortage => Err(Fault::OutOfMemory),
            Failure::Exhaustion => {
                *retrying = Some(own);
                Err(Fault::OutOfMemory)
            }
            Failure::Refusal | Failure::Loss => Err(Fault::Driver("as scripted".into())),
        }
    }

    /// A call that queues work, and whether that work is to run.
    fn queue(&self) -> Outcome<bool> {
        match self.call() {
            Err(_) if self.failure == Failure::Loss => self.is_lost.store(true, Relaxed),
            outcome => outcome?,
        }
        Ok(!self.is_lost.load(Relaxed))
    }
}

struct Faulty<T>(T, Arc<Script>);

impl Session for Faulty<Arc<dyn Session>> {
    fn allocate(&self, device: usize, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer> {
        self.1.call()?;
        let start = self.0.allocate(device, bytes, kind)?;
        // SAFETY: `native` has just made the block, in the host's memory.
        unsafe { start.as_ptr().write_bytes(POISON, bytes) };
        self.1.blocks.fetch_add(1, Relaxed);
        Ok(start)
    }

    unsafe fn free(&self, block: Block) {
        self.1.blocks.fetch_sub(1, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { self.0.free(block) }
    }

    fn locate(&self, pointer: *const u8) -> Option<Block> {
        self.0.locate(pointer)
    }

    fn build(&self, device: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        self.1.call().and_then(|()| self.0.build(device, kernel))
    }

    fn stream(&self, device: usize) -> Outcome<Box<dyn Stream>> {
        self.1.call()?;
        Ok(Box::new(Faulty(self.0.stream(device)?, self.1.clone())))
    }
}

impl Stream for Faulty<Box<dyn Stream>> {
    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        if self.1.queue()? {
            // SAFETY: the caller's promise.
            unsafe { self.0.copy(transfer, bytes) }?;
        }
        if matches!(transfer, Transfer::DeviceToHost { .. }) { self.wait() } else { Ok(()) }
    }

    unsafe fn launch(&self, code: &dyn Program, args: &[u64], n: usize, size: usize) -> Outcome {
        // SAFETY: the caller's promise.
        if self.1.queue()? { unsafe { self.0.launch(code, args, n, size) } } else { Ok(()) }
    }

    fn workspace(&self, job: &Job) -> Outcome<usize> {
        self.0.workspace(job)
    }

    unsafe fn run_library(&self, job: &Job, workspace: DeviceAddress) -> Outcome {
        // SAFETY: the caller's promise.
        if self.1.queue()? { unsafe { self.0.run_library(job, workspace) } } else { Ok(()) }
    }

    fn wait(&self) -> Outcome {
        if self.1.is_lost.load(Relaxed) { Err(Fault::Driver("lost".into())) } else { Ok(()) }
    }
}

/// Goes through most sorts of step, and checks what comes out.
fn work(queue: &Queue) -> Result<()> {
    let mut a = UsmArray::from_slice(&[3i64, 1, 2, 0], queue)?;
    a.update(|a| a.slice(s![..;-1]).cumsum(Axis(0)))?;
    let order = a.argsort_descending(Axis(0)).eval()?;
    assert_eq!(a.select(Axis(0), &order).to_vec()?, [6, 3, 2, 0]);
    a.scatter_add(Axis(0), &order, UsmArray::range(0, 4, 1, queue)?)?;
    let shared = a.extract(a.greater(3))?.copy_to((queue, UsmKind::Shared))?;
    assert_eq!(shared.as_ndarray()?, ndarray::array![4, 4, 6]);
    let elsewhere = a.copy_to(&Queue::from_filter("native")?)?;
    assert_eq!(elsewhere.to_vec()?, [3, 4, 4, 6]);
    assert_eq!(elsewhere.copy_to(queue)?.get(3)?, 6);
    let ones = UsmArray::<f32, _>::ones((150, 150), queue)?;
    assert_eq!((ones.dot(&ones) - ones.mean()).max().item()?, 149.0);
    Ok(())
}

/// Fails each call, one in each run, until there are no more.
fn fail_each_call(failure: Failure) -> Result<()> {
    let device = Device::from_filter("native")?;
    for failing_call in 0.. {
        let (calls, retrying, is_lost, blocks) = Default::default();
        let script = Arc::new(Script { failure, failing_call, calls, retrying, is_lost, blocks });
        let session = Faulty(device.0.platform.create_session(&[0]).unwrap(), script.clone());
        let context = Context::from_session(Arc::new(session), vec![device.clone()]);
        let create = || Queue::in_context(&context, &device);
        let queue = create().or_else(|_| create())?;
        let outcome = work(&queue);
        assert_eq!(queue.stats().bytes_in_use, 0);
        let has_failed = script.calls.load(Relaxed) > failing_call;
        match (outcome, queue.wait()) {
            (Ok(()), state) => {
                let is_harmless = !has_failed || failing_call == 0 || failure == Failure::Shortage;
                assert!(is_harmless && state.is_ok(), "call {failing_call} failed unseen");
            }
            (Err(error), Ok(())) => {
                assert!(
                    failure != Failure::Shortage,
                    "call {failing_call} was not tried again: {error}"
                );
                work(&queue)?;
            }
            (Err(error), Err(_)) => {
                assert!(
                    matches!(failure, Failure::Refusal | Failure::Loss),
                    "call {failing_call}: {error}"
                );
                assert!(matches!(error, Error::Driver { .. }), "call {failing_call}: {error}");
                assert_eq!(work(&queue).unwrap_err().to_string(), error.to_string());
            }
        }
        drop(queue);
        assert_eq!(script.blocks.load(Relaxed), 0);
        if !has_failed {
            assert!(failing_call > 40);
            break;
        }
    }
    Ok(())
}

#[test]
fn each_call_that_fails_gives_an_error_and_leaks_nothing() -> Result<()> {
    [Failure::Refusal, Failure::Loss].into_iter().try_for_each(fail_each_call)
}

#[test]
fn each_call_that_finds_no_memory_harms_nothing() -> Result<()> {
    // It empties the pools of all other tests.
    if !crate::backend::tests::is_alone() {
        return Ok(());
    }
    [Failure::Shortage, Failure::Exhaustion].into_iter().try_for_each(fail_each_call)
}
