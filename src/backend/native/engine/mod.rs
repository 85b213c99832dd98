//! Runs compiled programs. Imports `program` and `loops`.
//!
//! Read in this order. A file imports only from those before it.
//!
//! - `masks`: execution masks, for divergent control flow.
//! - `prefetch`: decides on software prefetching and non-temporal stores.
//! - `machine`: the registers, masks and local memory of one work-group.
//! - `interpret`: the dispatch loop, which runs a work-group on a machine.
//! - This file: distributes the work-groups of a launch over threads, each with its own machine.

mod interpret;
mod machine;
mod masks;
mod prefetch;

use super::program::Program;
use crate::backend::{Fault, Outcome, interrupt, threads};
use interpret::DISPATCH_COST;
use machine::Machine;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The work that justifies waking one more thread, in additions of `f32`. In the sum of two arrays
/// it is 150,000 elements, or about 30 µs.
const WORK_PER_THREAD: usize = 1 << 20;

/// The work between two looks at whether a launch is interrupted: a few milliseconds.
const WORK_PER_POLL: usize = 1 << 26;

/// Runs all the groups of a launch, and returns when they are done.
///
/// # Safety
/// `args` fit the kernel's parameters, and all that it reads and writes is valid.
pub(super) unsafe fn launch(
    program: &Program,
    args: &[u64],
    groups: usize,
    group_size: usize,
) -> Outcome {
    let launch = Launch { program, args, groups, group_size };
    let mut machine = launch.machine()?;
    let least_work = (program.cost * (group_size + DISPATCH_COST)).saturating_mul(groups);
    if groups > 1 && least_work >= 2 * WORK_PER_THREAD {
        let threads = if program.has_loops { usize::MAX } else { least_work / WORK_PER_THREAD };
        return launch.share(machine, 0, program.entry, threads);
    }
    // Trip counts are unknown, so the launch starts on this thread with a budget of fuel: the work
    // that would justify a second thread, split evenly among the groups. If a group runs out, it
    // pauses and the rest of the launch goes parallel.
    let allowance = (2 * WORK_PER_THREAD).saturating_sub(least_work);
    let allowance = if program.has_loops { allowance / groups } else { 0 };
    for group in 0..groups {
        machine.enter(program, group);
        let fuel = if group + 1 < groups { allowance } else { WORK_PER_POLL };
        // SAFETY: the machine was set up for this launch, which the caller vouches for.
        if let Some(paused) = unsafe { machine.run(program, program.entry, fuel) } {
            return launch.share(machine, group, paused, usize::MAX);
        }
    }
    machine.release();
    Ok(())
}

/// A launch that is safe to run.
struct Launch<'a> {
    program: &'a Program,
    args: &'a [u64],
    groups: usize,
    group_size: usize,
}

impl Launch<'_> {
    /// A machine that has run the prologue.
    fn machine(&self) -> Outcome<Box<Machine>> {
        let mut machine = Machine::acquire(self.program, self.args, self.groups, self.group_size)?;
        // SAFETY: the machine was set up for this program, whose prologue touches no memory.
        unsafe { machine.run(self.program, 0, usize::MAX) };
        machine.enter(self.program, 0);
        Ok(machine)
    }

    /// Finishes `group`, which `machine` has run up to `position`, and the groups after it.
    fn share(
        &self,
        machine: Box<Machine>,
        group: usize,
        position: usize,
        threads: usize,
    ) -> Outcome {
        let threads = threads.min(threads::count()).min(self.groups - group);
        let queue = Queue {
            next: AtomicUsize::new(group + 1),
            end: self.groups,
            threads,
            is_interrupted: false.into(),
        };
        // A worker that finds no memory leaves its share to the others.
        let work = || _ = self.machine().map(|machine| self.drain(machine, &queue));
        threads::fork_join(threads - 1, &work, || {
            let mut machine = machine;
            self.finish_group(&mut machine, position, &queue);
            self.drain(machine, &queue);
        });
        if queue.is_interrupted.into_inner() { Err(Fault::Interrupted) } else { Ok(()) }
    }

    fn drain(&self, mut machine: Box<Machine>, queue: &Queue) {
        for group in std::iter::from_fn(|| queue.take()).flatten() {
            if queue.is_interrupted.load(Ordering::Relaxed) {
                break;
            }
            machine.enter(self.program, group);
            self.finish_group(&mut machine, self.program.entry, queue);
        }
        machine.release();
    }

    /// Runs the machine's group on from `position`, until it ends or the launch is interrupted. A
    /// group that waits for an abandoned one does so in a loop, and so ends too.
    fn finish_group(&self, machine: &mut Machine, mut position: usize, queue: &Queue) {
        loop {
            if queue.is_interrupted.load(Ordering::Relaxed) || interrupt::is_requested() {
                return queue.is_interrupted.store(true, Ordering::Relaxed);
            }
            // SAFETY: the machine has got to `position` in this launch, and no other runs its group.
            match unsafe { machine.run(self.program, position, WORK_PER_POLL) } {
                Some(paused) => position = paused,
                None => return,
            }
        }
    }
}

/// The groups that no thread has taken yet.
struct Queue {
    next: AtomicUsize,
    end: usize,
    threads: usize,
    is_interrupted: AtomicBool,
}

impl Queue {
    /// Guided self-scheduling: long ranges at first keep each thread in its own pages, and short
    /// ones at the end balance the load.
    fn take(&self) -> Option<Range<usize>> {
        let after = |next: usize| next + (self.end - next).div_ceil(4 * self.threads);
        let advance = |next| (next < self.end).then(|| after(next));
        let start = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(start..after(start))
    }
}
