//! Compares a device with the reference, seed after seed.

use super::device::{self, Mode};
use super::generate::generate;
use super::program::Program;
use super::reference::{self, Value, flat};
use super::shrink::shrink;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use usm_ndarray::Queue;

pub struct Search<'a> {
    pub queue: &'a Queue,
    pub seeds: Range<u64>,
    pub time: Duration,
    pub threads: usize,
    /// Changes a program before the device sees it, to stand in for a fault.
    pub sabotage: fn(&mut Program),
}

pub struct Failure {
    pub seed: u64,
    /// Shrunk.
    pub program: Program,
    pub complaint: String,
}

impl<'a> Search<'a> {
    pub fn new(queue: &'a Queue, seeds: Range<u64>) -> Self {
        Self { queue, seeds, time: Duration::MAX, threads: 1, sabotage: |_| {} }
    }

    /// The number of programs that ran, unless one failed.
    pub fn run(&self) -> Result<u64, Failure> {
        let (start, next, done) =
            (Instant::now(), AtomicU64::new(self.seeds.start), AtomicU64::new(0));
        let found = Mutex::new(None);
        // A crash leaves no report, but the last seed shown is then the one to try.
        let shows_seeds = std::env::args().any(|arg| arg.replace('-', "") == "nocapture");
        let work = || {
            while start.elapsed() < self.time && found.lock().unwrap().is_none() {
                let seed = next.fetch_add(1, Relaxed);
                if seed >= self.seeds.end {
                    return;
                } else if shows_seeds {
                    println!("seed {seed}");
                }
                let program = generate(seed, self.queue.device().has_f64());
                let expected = reference::outcomes(&program).expect("it was written to make sense");
                for mode in [Mode::Fused, Mode::Unfused] {
                    if let Some(complaint) = self.complaint(&program, &expected, mode) {
                        found.lock().unwrap().get_or_insert((seed, program, mode, complaint));
                        return;
                    }
                }
                done.fetch_add(1, Relaxed);
            }
        };
        std::thread::scope(|scope| (0..self.threads).for_each(|_| _ = scope.spawn(work)));
        let Some((seed, program, mode, first)) = found.into_inner().unwrap() else {
            return Ok(done.into_inner());
        };
        let complaint = |new: &Program| self.complaint(new, &reference::outcomes(new)?, mode);
        let program = shrink(program, &|new| complaint(new).is_some());
        let complaint = complaint(&program).unwrap_or(format!("not every time, but once: {first}"));
        Err(Failure { seed, program, complaint })
    }

    fn complaint(&self, program: &Program, expected: &[Vec<Value>], mode: Mode) -> Option<String> {
        let mut program = program.clone();
        (self.sabotage)(&mut program);
        let words =
            match catch_unwind(AssertUnwindSafe(|| device::outcomes(&program, mode, self.queue))) {
                Ok(Ok(actual)) => expected.iter().zip(actual).enumerate().find_map(
                    |(at, (expected, actual))| {
                        let mut pairs = expected.iter().zip(&actual).enumerate();
                        let (result, words) =
                            pairs.find_map(|(i, (x, y))| Some((i, difference(x, y)?)))?;
                        Some(format!("in result {result} of action {at}, {words}"))
                    },
                )?,
                Ok(Err(error)) => error.to_string(),
                Err(_) => "it panicked".to_string(),
            };
        Some(format!("{mode:?}: {words}"))
    }
}

fn difference(expected: &Value, actual: &Value) -> Option<String> {
    let [want, got] = [expected, actual].map(|x| (x.dtype, x.shape()));
    if want != got {
        return Some(format!("the type and shape are {got:?}, not {want:?}"));
    }
    let [want, got] = [expected, actual].map(|x| flat(x.data.view()));
    let mut wrong = (0..want.len()).filter(|&at| !want[at].allows(got[at]));
    let (at, more) = (wrong.next()?, wrong.count());
    let shape = expected.shape();
    Some(format!(
        "element {at} of {shape:?} is {:?}, not {:?}; {more} more differ",
        got[at], want[at]
    ))
}
