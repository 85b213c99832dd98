//! What the process does around us: `fork`, exit, its own threads and limits, and variables that
//! are meant for other libraries.

use crate::support::{is_rerun_with, message, on_every_device, own_queue};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread::JoinHandle;
use usm_ndarray::ndarray::Array2;
use usm_ndarray::{prelude::*, *};

/// Runs `body` in a forked child, which must then pass through its exit handlers.
fn in_forked_child(body: impl FnOnce() -> Result<()>) {
    // SAFETY: the test is alone in its process, and the child never returns to the harness.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it only sets a timer, which ends a child that hangs.
        unsafe { libc::alarm(60) };
        let passed = catch_unwind(AssertUnwindSafe(|| body().unwrap())).is_ok();
        std::process::exit(i32::from(!passed));
    }
    let mut status = -1;
    // SAFETY: `status` is valid for writes.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0, "the child's wait status");
}

/// Does each kind of work that is shared among threads.
fn use_many_threads(queue: &Queue) -> Result<()> {
    let n = 1 << 20;
    let a = UsmArray::from_slice(&(0..n).rev().collect::<Vec<i32>>(), queue)?;
    assert_eq!((&a + 1).sum().item()?, i64::from(n) * i64::from(n + 1) / 2);
    assert!(a.sort(Axis(0)).to_vec()?.into_iter().eq(0..n));
    let ones = UsmArray::<f32, _>::ones((300, 300), queue)?;
    assert_eq!(ones.dot(&ones).min().item()?, 300.0);
    Ok(())
}

#[test]
fn the_programs_own_rayon_workers_may_all_be_blocked() {
    if !is_rerun_with(&[("RAYON_NUM_THREADS", "3")]) {
        return;
    }
    on_every_device(|queue| {
        let (sender, receiver) = std::sync::mpsc::sync_channel(0);
        let arrived = std::sync::Arc::new(std::sync::Barrier::new(4));
        for _ in 0..3 {
            let (sender, arrived) = (sender.clone(), arrived.clone());
            rayon::spawn(move || sender.send(arrived.wait()).unwrap());
        }
        arrived.wait();
        use_many_threads(queue)?;
        assert_eq!(receiver.iter().take(3).count(), 3);
        rayon::join(|| use_many_threads(queue), || use_many_threads(queue)).0
    });
}

#[test]
fn the_global_rayon_pool_is_left_for_the_program_to_build() {
    if is_rerun_with(&[]) {
        on_every_device(use_many_threads);
        rayon::ThreadPoolBuilder::new().build_global().unwrap();
    }
}

#[test]
fn a_long_chain_needs_only_a_small_stack() {
    if !is_rerun_with(&[]) {
        return;
    }
    let work = || {
        on_every_device(|queue| {
            let a = UsmArray::<f32, _>::zeros(100, queue)?;
            assert_eq!((0..5000).fold(a.expr(), |x, _| x + 1.0).max().item()?, 5000.0);
            let nested = (0..300).fold(a.expr(), |x, _| x.roll(Axis(0), 1).slice(s![..;-1]) + 1.0);
            assert_eq!(nested.min().item()?, 300.0);
            use_many_threads(queue)
        })
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn threads_that_the_system_refuses_are_done_without() -> Result<()> {
    if is_rerun_with(&[("RAYON_NUM_THREADS", "64")]) {
        let status = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = status.split(' ').next().unwrap().parse().unwrap();
        let bytes = pages * 4096 + (100 << 20);
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
        // SAFETY: it only lowers a limit of this process, in which the test is alone.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        use_many_threads(&Queue::from_filter("native")?)?;
    }
    Ok(())
}

/// Forks with work queued. The child uses and drops all that it can of a driver's.
pub fn a_forked_child_gets_errors(default: &Queue) -> Result<()> {
    let queue = own_queue(default.device())?;
    let mut a = UsmArray::<i32, _>::zeros(1 << 20, (&queue, UsmKind::Shared))?;
    let tensor = a.to_owned()?.into_dlpack(DlpackOptions::new())?;
    // Enough to be still running at the fork.
    (0..200).try_for_each(|_| a.update(|a| a + 1))?;
    let mut inherited = Some((a, tensor, queue));
    in_forked_child(|| {
        let (mut a, tensor, queue) = inherited.take().unwrap();
        let native = Queue::from_filter("native")?;
        for said in [
            message(a.update(|a| a + 1)),
            message(a.sum().item()),
            message(a.as_ndarray()),
            message(a.copy_to(&native)),
            message(UsmArray::<i32, _>::zeros(4, default)),
            message(Context::new(queue.device())),
            message(queue.trim()),
        ] {
            assert!(said.contains("forked"), "{said}");
        }
        drop((a, tensor, queue));
        assert_eq!((&UsmArray::from_slice(&[1, 2], &native)? + 1).to_vec()?, [2, 3]);
        Ok(())
    });
    inherited.unwrap().0.update(|a| a + 1)
}

#[test]
fn a_forked_child_gets_errors_from_a_driver_and_can_exit() {
    // The exit handler of Vulkan's validation layer hangs in a forked child.
    if is_rerun_with(&[("VK_INSTANCE_LAYERS", "")]) {
        on_every_device(|queue| match queue.device().backend() {
            Backend::Native => {
                use_many_threads(queue)?;
                in_forked_child(|| use_many_threads(queue));
                Ok(())
            }
            _ => a_forked_child_gets_errors(queue),
        });
    }
}

#[test]
fn an_exit_handler_may_join_a_thread_that_uses_a_driver() {
    static WORKERS: Mutex<Vec<JoinHandle<String>>> = Mutex::new(Vec::new());
    extern "C" fn join() {
        for worker in WORKERS.lock().unwrap().drain(..) {
            assert!(worker.join().unwrap().contains("exiting"));
        }
    }
    if !is_rerun_with(&[]) {
        return;
    }
    // SAFETY: the handler is a plain function. Being the first, it runs after ours.
    unsafe { libc::atexit(join) };
    on_every_device(|queue| {
        let queue = queue.clone();
        if queue.device().backend() != Backend::Native {
            WORKERS.lock().unwrap().push(std::thread::spawn(move || {
                std::iter::repeat_with(|| queue.wait()).find_map(Result::err).unwrap().to_string()
            }));
        } else {
            crate::skip("native has no driver");
        }
        Ok(())
    });
}

#[test]
fn dot_keeps_every_bit_of_f32_when_the_environment_asks_for_tf32() {
    if !is_rerun_with(&[("NVIDIA_TF32_OVERRIDE", "1")]) {
        return;
    }
    on_every_device(|queue| {
        // TF32 has 10 bits of fraction, and these need 23.
        let n = if queue.device().backend() == Backend::Cuda { 1024 } else { 64 };
        let host = Array2::from_shape_fn((n, n), |(i, j)| 1.0 + (i * n + j) as f32 * f32::EPSILON);
        let identity = UsmArray::from_ndarray(&Array2::eye(n), queue)?;
        let product = UsmArray::from_ndarray(&host, queue)?.dot(&identity).to_ndarray()?;
        assert!(product == host, "bits were lost");
        Ok(())
    });
}
