//! Random programs, run fused and unfused and compared with ndarray. One that fails is shrunk.
//!
//! `USM_TEST_SEED` gives the first seed. `USM_TEST_PROGRAMS`, a count, or `USM_TEST_SECONDS`, a
//! time for each device, makes it a long search on every core.

mod device;
mod dtype;
mod generate;
mod lower;
mod number;
mod program;
mod reference;
mod search;
mod shrink;
mod totals;
mod typed;

use crate::support::*;
use program::{Binary, Op, Program};
use search::{Failure, Search};
use std::io::Write;
use std::time::Duration;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

fn expect_clean(search: &Search<'_>) -> u64 {
    search.run().unwrap_or_else(|Failure { seed, program, complaint }| {
        panic!("seed {seed} fails on {}, and shrinks to\n{program}{complaint}", search.queue)
    })
}

#[test]
fn random_programs_agree_with_ndarray() {
    let first = setting("USM_TEST_SEED").unwrap_or(0);
    let (count, seconds) = (setting("USM_TEST_PROGRAMS"), setting("USM_TEST_SECONDS"));
    on_every_device(|queue| {
        if count.or(seconds).is_none() {
            expect_clean(&Search::new(queue, first..first + rounds(queue, 1000, 12) as u64));
            return Ok(());
        }
        let done = expect_clean(&Search {
            time: seconds.map_or(Duration::MAX, Duration::from_secs),
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            ..Search::new(queue, first..count.map_or(u64::MAX, |count| first + count))
        });
        // Straight to the stream, since the harness hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "{done} programs from seed {first} agree on {queue}");
        Ok(())
    });
}

#[test]
fn a_planted_fault_is_found_and_shrunk() {
    fn add_for_subtract(program: &mut Program) {
        let wrong = program.steps.iter_mut().filter(|step| step.op == Op::Binary(Binary::Sub));
        wrong.for_each(|step| step.op = Op::Binary(Binary::Add));
    }
    let queue = &usm_ndarray::Queue::from_filter("native").unwrap();
    let search = Search { sabotage: add_for_subtract, ..Search::new(queue, 0..200) };
    let Failure { program, complaint, .. } = search.run().unwrap_err();
    let is_tiny = |step: &program::Step| match &step.op {
        Op::Input(input) => input.shape.iter().product::<usize>() <= 2,
        op => *op == Op::Binary(Binary::Sub),
    };
    assert!(program.steps.len() <= 3 && program.steps.iter().all(is_tiny), "{program}");
    assert!(complaint.starts_with("Fused: in result 0 of action 0, element"), "{complaint}");
}
