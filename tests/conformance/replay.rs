//! Loops of small steps: those that a driver batches by itself, and those that are recorded.

use crate::support::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use usm_ndarray::{Result, prelude::*};

#[test]
fn a_loop_stays_right_as_its_scalars_addresses_and_sizes_change() {
    on_own_queues(|queue| {
        let (mut x, mut host) = (UsmArray1::<i64>::zeros(300, queue)?, vec![0i64; 300]);
        for step in 0..rounds(queue, 3000, 1500) as i64 {
            let (len, by) =
                (300 - step as usize / 7 % 290, if step % 500 < 250 { 3 } else { step });
            x.slice_mut(s![..len]).update(|x| x * 5 + by)?;
            x = (&x % 1009).eval()?;
            host[..len].iter_mut().for_each(|x| *x = (*x * 5 + by) % 1009);
            if step % 611 == 0 {
                assert_eq!(x.to_vec()?, host);
            }
        }
        assert_eq!(x.to_vec()?, host);
        Ok(())
    });
}

#[test]
fn a_body_is_called_once_for_each_layout_and_replayed_with_new_scalars() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    on_own_queues(|queue| {
        let mut pair = [UsmArray1::<i64>::ones(50, queue)?, UsmArray1::<i64>::ones(50, queue)?];
        let (mut host, before) = (vec![1i64; 50], CALLS.load(Ordering::Relaxed));
        for step in 0..300i64 {
            let ([old, new], len) = (&mut pair, if step < 200 { 50 } else { 20 });
            queue.replay((&*old, &mut *new, step, len), |(old, new, by, len)| {
                CALLS.fetch_add(1, Ordering::Relaxed);
                let shifted = (old.roll(Axis(0), 1) + by).eval()?;
                new.assign((&shifted + shifted.slice(s![..len]).cumsum(Axis(0)).max()) % 101)
            })?;
            pair.reverse();
            host.rotate_right(1);
            let total: i64 = host[..len].iter().map(|x| x + step).sum();
            host.iter_mut().for_each(|x| *x = (*x + step + total) % 101);
        }
        assert_eq!((pair[0].to_vec()?, CALLS.load(Ordering::Relaxed) - before), (host, 4));
        Ok(())
    });
}

#[test]
fn thousands_of_different_recordings_stay_right() {
    on_own_queues(|queue| {
        let mut x = UsmArray1::<i32>::zeros(2000, queue)?;
        for (len, by) in (0..2i32).flat_map(|round| (1..=2000).map(move |len| (len, 1 + round))) {
            queue.replay((&mut x.slice_mut(s![..len]), by), |(x, by)| x.update(|x| x + by))?;
        }
        assert_eq!(x.to_vec()?, Vec::from_iter((1..=2000).rev().map(|count| 3 * count)));
        Ok(())
    });
}

#[test]
fn a_replay_draws_the_numbers_that_the_plain_loop_would() {
    fn step((x, rng): (&mut UsmRef1<f32>, &mut Rng)) -> Result<()> {
        let (first, second) =
            (rng.uniform::<f32, _>(9, x.queue()), rng.normal::<f32, _>(9, x.queue()));
        x.update(|x| x + first * second)
    }
    on_every_device(|queue| {
        let mut plain = (UsmArray1::<f32>::zeros(9, queue)?, Rng::new(1));
        let mut replayed = plain.clone();
        for seed in [1, 2] {
            (plain.1, replayed.1) = (Rng::new(seed), Rng::new(seed));
            for _ in 0..5 {
                step((&mut plain.0, &mut plain.1))?;
                queue.replay((&mut replayed.0, &mut replayed.1), step)?;
            }
        }
        assert_eq!((replayed.0.to_vec()?, replayed.1), (plain.0.to_vec()?, plain.1));
        Ok(())
    });
}

#[test]
fn a_replay_checks_its_indices_again() {
    on_every_device(|queue| {
        let (mut sums, at) =
            (UsmArray1::<f32>::zeros(3, queue)?, UsmArray::from_slice(&[0i64, 0, 1], queue)?);
        let mut add = |by: i64| {
            queue.replay((&mut sums, &at, by), |(sums, at, by)| {
                sums.scatter_add(Axis(0), at + by, 1.5)
            })
        };
        add(0)?;
        add(1)?;
        assert!(message(add(2)).contains("scatter_add"));
        assert_eq!(sums.to_vec()?, [3.0, 4.5, 1.5]);
        Ok(())
    });
}

#[test]
fn a_body_that_needs_the_host_or_other_arrays_is_refused() {
    thread_local!(static OUTSIDE: std::cell::RefCell<Option<UsmArray1<f32>>> = Default::default());
    on_every_device(|queue| {
        let mut x = UsmArray1::<f32>::ones(4, (queue, UsmKind::Shared))?;
        macro_rules! refusal {
            ($body:expr) => {
                message(queue.replay(&mut x, $body))
            };
        }
        assert!(refusal!(|x| x.sum().item().and_then(|sum| x.fill(sum))).contains("host"));
        assert!(refusal!(|x| x.extract(x.greater(0.0)).map(drop)).contains("host"));
        assert!(refusal!(|x| x.as_ndarray().map(drop).or(Ok(()))).contains("host"));
        assert!(
            refusal!(|x| x.assign(UsmArray::from_slice(&[2.0], (x.queue(), UsmKind::Shared))?))
                .contains("host")
        );
        assert!(refusal!(|x| x.to_owned().map(|copy| OUTSIDE.set(Some(copy)))).contains("keeps"));
        assert!(
            refusal!(|x| OUTSIDE.with_borrow(|it| x.assign(it.as_ref().unwrap())))
                .contains("arguments")
        );
        OUTSIDE.set(None);
        assert_eq!(x.to_vec()?, [1.0; 4]);
        Ok(())
    });
}

#[test]
fn a_run_that_handled_an_error_or_used_another_thread_is_not_replayed() {
    on_own_queues(|queue| {
        let (mut x, at) =
            (UsmArray1::<i32>::zeros(2, queue)?, UsmArray::from_slice(&[0i64], queue)?);
        for by in [5i64, 1] {
            queue.replay((&mut x, &at, by), |(x, at, by)| x.put(Axis(0), at + by, 7).or(Ok(())))?;
        }
        for _ in 0..3 {
            queue.replay(&mut x, |x| {
                let last =
                    std::thread::scope(|scope| scope.spawn(|| x.to_vec()).join().unwrap())?[1];
                x.fill(last + 1)
            })?;
        }
        assert_eq!(x.to_vec()?, [10, 10]);
        Ok(())
    });
}
