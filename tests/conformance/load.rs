//! Many threads, many calls and large graphs.

use crate::support::*;
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use usm_ndarray::{Result, prelude::*};

/// Gives `spread` a task to run for many numbers at once, on one array and a cold cache.
fn share_a_queue(spread: impl Fn(&(dyn Fn(i64) -> Result<()> + Sync)) -> Result<()>) {
    on_own_queues(|queue| {
        let n = 400_000;
        let a = UsmArray::range(0, n, 1i64, queue)?;
        spread(&|k| {
            let mut own = (&a + k).eval()?;
            own.update(|own| own.slice(s![..;-1]) + &own)?;
            assert_eq!(own.sum().item()?, n * (n - 1 + 2 * k));
            Ok(())
        })?;
        // The range, then a task's two maps, its copy and the two passes of its sum.
        let stats = queue.stats();
        assert!(stats.compiles + stats.disk_loads <= 6, "some were built twice: {stats:?}");
        assert_eq!(stats.bytes_in_use, a.len() * size_of::<i64>());
        Ok(())
    });
}

#[test]
fn sixteen_threads_share_a_queue_and_a_cold_cache() {
    share_a_queue(|task| {
        let gate = &Barrier::new(16);
        std::thread::scope(|scope| {
            let threads = [(); 16].map(|()| {
                scope.spawn(move || {
                    gate.wait();
                    (0..2).try_for_each(task)
                })
            });
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn sixteen_threads_of_rayon_share_a_queue_and_a_cold_cache() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap();
    share_a_queue(|task| pool.install(|| (0..64).into_par_iter().try_for_each(task)));
}

fn resident_bytes() -> u64 {
    let (mut system, pid) = (sysinfo::System::new(), sysinfo::get_current_pid().unwrap());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), false);
    system.process(pid).unwrap().memory()
}

/// Nearly every operation needs a new plan, and on `native` many need a new kernel.
#[test]
fn the_process_stops_growing_once_its_caches_are_full() {
    fn churn(queue: &Queue) -> Result<()> {
        let is_thorough = std::env::var_os("USM_TEST_THOROUGH").is_some();
        let (warm_up, kernels) = (rounds(queue, 12_000, 1000), rounds(queue, 1 << 14, 1) as i32);
        let more = if is_thorough { 1_000_000 } else { 2 * warm_up };
        let (a, mut rng) = (UsmArray::<i32, _>::ones(8000, queue)?, fastrand::Rng::with_seed(4));
        let mut operate = |round: usize| {
            let (start, len) = (4 * rng.usize(..500), rng.usize(2000..6000));
            let part = a.slice(s![start..start + len]);
            match round % 4 {
                0 => assert_eq!(part.sum().item()?, len as i64),
                1 => drop(UsmArray::from_slice(&vec![0u8; len], (queue, random_kind(&mut rng)))?),
                2 => drop((&part + len as i32).eval()?),
                _ => {
                    let bits = 2 + rng.i32(0..kernels);
                    let is_product = (0..bits.ilog2()).map(|bit| bits >> bit & 1 == 1);
                    drop(
                        is_product
                            .fold(part.expr(), |x, is| if is { x * &part } else { x + &part })
                            .eval()?,
                    )
                }
            }
            Result::<_>::Ok(())
        };
        (0..warm_up).try_for_each(&mut operate)?;
        let before = resident_bytes();
        (0..more).try_for_each(&mut operate)?;
        let after = resident_bytes();
        assert!(after < before + (8 << 20), "from {before} to {after} bytes: {:?}", queue.stats());
        Ok(())
    }
    if is_rerun_with(&[]) {
        on_own_queues(churn);
    }
}

#[test]
fn the_pool_stays_under_its_cap_while_sizes_keep_changing() {
    on_own_queues(|queue| {
        let (a, rng) = (UsmArray::<u8, _>::ones(8 << 20, queue)?, &mut fastrand::Rng::with_seed(9));
        for _ in 0..2000 {
            let len = 1 + (rng.usize(..a.len()) >> rng.usize(..20));
            let _copy = a.slice(s![..len]).to_owned()?;
            let stats = queue.stats();
            assert!(stats.bytes_cached <= (64 << 20) + a.len(), "{stats:?}");
        }
        Ok(())
    });
}

#[test]
fn a_graph_a_thousand_wide_is_split() {
    on_every_device(|queue| {
        let a = UsmArray::range(0, 1007, 1, queue)?;
        let mut level: Vec<_> = (0..1000).map(|i| a.slice(s![i..i + 8]).expr()).collect();
        while level.len() > 1 {
            level = level.chunks(2).map(|pair| pair.iter().cloned().sum()).collect();
        }
        assert_eq!(level[0].to_vec()?, Vec::from_iter((0..8).map(|i| 499_500 + 1000 * i)));
        Ok(())
    });
}

#[test]
fn a_panic_in_an_update_harms_nothing() {
    on_own_queues(|queue| {
        let mut a = UsmArray::from_slice(&[1, 2], queue)?;
        let before = queue.stats().bytes_in_use;
        let fail = |a: Expr<'_, i32, Ix1>| -> i32 {
            let _queued = (a * 2).eval().unwrap();
            panic!("with work queued")
        };
        assert!(catch_unwind(AssertUnwindSafe(|| a.update(fail))).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| a.update_slice(s![1..], fail))).is_err());
        assert_eq!(queue.stats().bytes_in_use, before);
        assert_eq!((&a * 2).to_vec()?, [2, 4]);
        Ok(())
    });
}

#[test]
fn a_process_may_leave_with_work_queued() {
    fn leave_busy(queue: &Queue) -> Result<()> {
        let mut a = UsmArray::<f32, _>::ones(1 << 20, queue)?;
        (0..20).try_for_each(|_| a.update(|a| a.sin()))?;
        std::mem::forget(a);
        Ok(())
    }
    if is_rerun_with(&[]) {
        on_every_device(leave_busy);
    }
}

#[test]
#[ignore = "needs 13 GiB on the device"]
fn maps_reductions_and_scans_are_right_past_32_bits() {
    on_own_queues(|queue| {
        let n = (1 << 32) + 1001;
        let mut a = (usm_ndarray::indices(n, Axis(0), queue) % 251).cast::<u8>().eval()?;
        a.set(n - 7, 255)?;
        assert_eq!(
            ((&a + 1).eval()?.get(n - 1)?, a.argmax().item()?),
            (((n - 1) % 251 + 1) as u8, n as i64 - 7)
        );
        let before = |end: usize| (end / 251 * 31_375 + (0..end % 251).sum::<usize>()) as i64;
        assert_eq!(a.slice(s![..-7]).sum().item()?, before(n - 7) as u64);
        assert_eq!(a.cumsum(Axis(0)).cast::<u8>().eval()?.get(n - 8)?, before(n - 7) as u8);
        assert_eq!(a.equal(255).nonzero()?[0].to_vec()?, [n as i64 - 7]);
        Ok(())
    });
}
