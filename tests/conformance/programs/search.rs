//! Compares a device with the reference, seed after seed.

use super::device::{self, Mode};
use super::generate::generate;
use super::program::Program;
use super::reference::{self, Value, flat};
use super::shrink::shrink;
use super::vary::sibling;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use usm_ndarray::Queue;

pub struct Search<'a> {
    pub queue: &'a Queue,
    pub seeds: Range<u64>,
    pub time: Duration,
    pub threads: usize,
    pub modes: &'a [Mode],
    /// Changes a program before the device sees it, to stand in for a fault.
    pub sabotage: fn(&mut Program),
}

pub struct Failure {
    pub seed: u64,
    pub program: Program,
    pub mode: Mode,
    pub complaint: String,
}

impl<'a> Search<'a> {
    pub fn new(queue: &'a Queue, seeds: Range<u64>) -> Self {
        let modes = &[Mode::Fused, Mode::Unfused];
        Self { queue, seeds, time: Duration::MAX, threads: 1, modes, sabotage: |_| {} }
    }

    /// The number of seeds that were tried, or else a failure, shrunk.
    pub fn run(&self) -> Result<u64, Failure> {
        let (start, next) = (Instant::now(), AtomicU64::new(self.seeds.start));
        let found = OnceLock::new();
        let work = || {
            crate::support::subnormals::note(self.queue.device());
            while start.elapsed() < self.time && found.get().is_none() {
                let seed = next.fetch_add(1, Relaxed);
                if seed >= self.seeds.end {
                    break;
                } else if let Err(failure) = self.check(seed) {
                    _ = found.set(failure);
                }
            }
        };
        std::thread::scope(|scope| (0..self.threads).for_each(|_| _ = scope.spawn(work)));
        match found.into_inner() {
            Some(failure) => Err(self.shrunk(failure)),
            None => Ok(next.into_inner().min(self.seeds.end) - self.seeds.start),
        }
    }

    fn check(&self, seed: u64) -> Result<(), Failure> {
        // A crash leaves no report, but the last seeds shown are then the ones to try.
        if std::env::args().any(|arg| arg.replace('-', "") == "nocapture") {
            println!("seed {seed}");
        }
        let compare = |program: &Program, expected: &[Vec<Value>], mode| {
            let Some(complaint) = self.complaint(program, expected, mode) else { return Ok(()) };
            Err(Failure { seed, program: program.clone(), mode, complaint })
        };
        let program = generate(seed, self.queue.device().has_f64());
        let expected =
            reference::outcomes(&program).expect("the generator makes only valid programs");
        self.modes.iter().try_for_each(|&mode| compare(&program, &expected, mode))?;
        let sibling = sibling(&program, seed);
        reference::outcomes(&sibling)
            .map_or(Ok(()), |expected| compare(&sibling, &expected, Mode::Fused))
    }

    fn shrunk(&self, Failure { seed, program, mode, complaint: first }: Failure) -> Failure {
        let complaint = |new: &Program| self.complaint(new, &reference::outcomes(new)?, mode);
        let program = shrink(program, &|new| complaint(new).is_some());
        let complaint = complaint(&program).unwrap_or(format!("not every time, but once: {first}"));
        Failure { seed, program, mode, complaint }
    }

    fn complaint(&self, program: &Program, expected: &[Vec<Value>], mode: Mode) -> Option<String> {
        let mut program = program.clone();
        (self.sabotage)(&mut program);
        let run = AssertUnwindSafe(|| device::outcomes(&program, mode, self.queue));
        match catch_unwind(run) {
            Ok(Ok(actual)) => (0..expected.len()).find_map(|at| {
                let mut pairs = expected[at].iter().zip(&actual[at]).enumerate();
                let (result, words) = pairs.find_map(|(i, (x, y))| Some((i, difference(x, y)?)))?;
                Some(format!("in result {result} of action {at}, {words}"))
            }),
            Ok(Err(error)) => Some(error.to_string()),
            Err(panic) => {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let words = formatted.or(panic.downcast_ref().copied());
                Some(format!("a panic: {}", words.unwrap_or("?")))
            }
        }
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
