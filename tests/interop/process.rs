//! What the process does around us: `fork`, exit, and variables that are meant for other libraries.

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
    // SAFETY: `status` is a place for the answer.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0, "the child's wait status");
}

/// Forks with work queued. The child uses and drops all that it can of a driver's.
pub fn a_forked_child_gets_errors(default: &Queue) -> Result<()> {
    let queue = own_queue(default.device())?;
    let mut a = UsmArray::<i32, _>::zeros(1 << 20, (&queue, UsmKind::Shared))?;
    let tensor = a.to_owned()?.into_dlpack(DlpackOptions::new())?;
    (0..10).try_for_each(|_| a.update(|a| a + 1))?;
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
    if is_rerun_with(&[]) {
        on_every_device(|queue| match queue.device().backend() {
            Backend::Native => {
                let a = UsmArray::from_slice(&[1, 2], queue)?;
                in_forked_child(|| (&a + 1).to_vec().map(|sum| assert_eq!(sum, [2, 3])));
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
