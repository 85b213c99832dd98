//! What holds of an expression as a value: its threads, its queue and what it keeps alive.

use crate::support::*;
use std::sync::{Barrier, mpsc};
use std::thread;
use usm_ndarray::{Error, prelude::*};

#[test]
fn threads_share_an_expression_and_evaluate_it_at_once() {
    on_every_device(|queue| {
        let a = UsmArray::range(0i64, 1000, 1, queue)?;
        // More nodes than a traversal searches through, and each used twice.
        let shared = (0..40).fold(a.expr(), |x, _| (&x + &x) / 2);
        thread::scope(|scope| {
            for n in 0..4 {
                let (shared, own) = (&shared, &shared + n);
                scope.spawn(move || {
                    for _ in 0..50 {
                        assert_eq!((&own - shared).sum().item().unwrap(), 1000 * n);
                    }
                });
            }
        });
        Ok(())
    });
}

#[test]
fn what_update_lends_cannot_be_read_by_another_thread_during_the_write() {
    on_every_device(|queue| {
        let mut a = UsmArray::<i32, _>::zeros(1 << 18, queue)?;
        for round in 0..20 {
            let ((sender, receiver), start) = (mpsc::channel::<Expr<i32, Ix1>>(), Barrier::new(2));
            thread::scope(|scope| {
                let start = &start;
                let reader = scope.spawn(move || {
                    let old = receiver.recv().unwrap();
                    assert_eq!(old.max().item().unwrap(), round, "the closure is still running");
                    start.wait();
                    loop {
                        match old.to_vec() {
                            Ok(seen) => assert!(seen.iter().all(|&x| x == round)),
                            Err(error) => return error,
                        }
                    }
                });
                let updated = a.update(|old| {
                    sender.send(old.clone()).unwrap();
                    start.wait();
                    old + 1
                });
                assert!(reader.join().unwrap().to_string().contains("another thread"));
                updated
            })?;
        }
        assert_eq!(a.min().item()?, 20);
        Ok(())
    });
}

#[test]
fn operands_on_two_queues_are_an_error_as_soon_as_they_meet() {
    on_every_device(|queue| {
        let a = UsmArray::<f32, _>::ones(3, queue)?;
        let b = a.copy_to(&own_queue(queue.device())?)?;
        let error = (a.exp() * &b).shape().map(drop).unwrap_err();
        assert!(matches!(error, Error::MixedQueues { op: "mul", .. }), "{error}");
        Ok(())
    });
}

#[test]
fn an_operand_that_only_gave_its_queue_is_freed() {
    on_own_queues(|queue| {
        let ones = UsmArray::<f32, _>::zeros(1000, queue)?.into_expr().powi(0);
        assert_eq!(queue.stats().bytes_in_use, 0);
        assert_eq!(ones.sum().item()?, 1000.0);
        Ok(())
    });
}

#[test]
fn a_loop_over_shrinking_slices_keeps_its_kernels() {
    on_own_queues(|queue| {
        let mut a = UsmArray::<f32, _>::zeros(6000, queue)?;
        let mut sweep =
            || (0..5000).try_for_each(|i| a.update_slice(s![i..], |a| a.slice(s![i..]) + 1.0));
        sweep()?;
        let compiles = queue.stats().compiles;
        sweep()?;
        assert!(compiles < 10 && queue.stats().compiles == compiles, "{:?}", queue.stats());
        assert_eq!([a.get(0)?, a.get(5999)?], [2.0, 10_000.0]);
        Ok(())
    });
}
