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
mod vary;

use crate::support::*;
use device::Mode;
use program::{Binary, Op, Program};
use search::{Failure, Search};
use std::io::Write;
use std::time::Duration;
use usm_ndarray::{Backend, Queue};

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

fn expect_clean(search: &Search<'_>) -> u64 {
    let tried = search.run().unwrap_or_else(|Failure { seed, program, mode, complaint }| {
        panic!(
            "seed {seed} fails on {}, and shrinks to\n{program}{mode:?}: {complaint}",
            search.queue
        )
    });
    assert!(tried > 0, "the search tried no program");
    tried
}

#[test]
fn random_programs_agree_with_ndarray() {
    let first = setting("USM_TEST_SEED").unwrap_or(0);
    let (count, seconds) = (setting("USM_TEST_PROGRAMS"), setting("USM_TEST_SECONDS"));
    on_every_device(|queue| {
        if count.or(seconds).is_none() {
            // A driver's time is better spent on fused kernels.
            let modes = &[Mode::Fused, Mode::Unfused][..rounds(queue, 2, 1)];
            expect_clean(&Search {
                modes,
                ..Search::new(queue, first..first + rounds(queue, 200, 16) as u64)
            });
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

/// Runs a test on `native` if it is among the devices, and emulates no other profile.
fn on_plain_native(body: impl Fn(&Queue)) {
    on_own_queues(|queue| {
        if queue.device().backend() == Backend::Native && std::env::var("USM_PROFILE").is_err() {
            body(queue);
        } else {
            crate::skip(queue, "it needs `native` with no `USM_PROFILE`");
        }
        Ok(())
    });
}

#[test]
fn random_programs_agree_on_devices_that_we_lack() {
    const PROFILES: [&str; 8] = [
        "gpu,no-f64,no-f16",
        "cuda,subgroup=0,group=256,local=16384",
        "cuda,subgroup=8,arguments=640",
        "cuda,subgroup=64,group=128",
        "cuda,subgroup=16,group=16",
        "cuda,local=1024",
        "cpu,group=1,local=1024",
        "group=8,arguments=640",
    ];
    if let Some(first) = setting("USM_TEST_PROFILE_SEED") {
        let queue = Queue::from_filter("native").unwrap();
        expect_clean(&Search::new(&queue, first..first + 40));
        return;
    }
    on_plain_native(|_| {
        for (number, profile) in (1..).zip(PROFILES) {
            println!("as {profile}");
            let first = (number * 10_000).to_string();
            is_rerun_with(&[("USM_PROFILE", profile), ("USM_TEST_PROFILE_SEED", &first)]);
        }
    });
}

#[test]
fn sixteen_threads_run_random_programs_on_one_queue() {
    on_plain_native(|queue| {
        expect_clean(&Search { threads: 16, ..Search::new(queue, 5000..5100) });
        assert_eq!(queue.stats().bytes_in_use, 0);
    });
}

#[test]
fn a_planted_fault_is_found_and_shrunk() {
    fn add_for_subtract(program: &mut Program) {
        let wrong = program.steps.iter_mut().filter(|step| step.op == Op::Binary(Binary::Sub));
        wrong.for_each(|step| step.op = Op::Binary(Binary::Add));
    }
    let queue = &Queue::from_filter("native").unwrap();
    let search = Search { sabotage: add_for_subtract, ..Search::new(queue, 0..200) };
    let Failure { program, complaint, .. } = search.run().unwrap_err();
    let is_tiny = |step: &program::Step| match &step.op {
        Op::Input(input) => input.shape.iter().product::<usize>() <= 2,
        op => *op == Op::Binary(Binary::Sub),
    };
    assert!(program.steps.len() <= 3 && program.steps.iter().all(is_tiny), "{program}");
    assert!(complaint.starts_with("in result 0 of action 0, element"), "{complaint}");
}
