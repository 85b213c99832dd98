//! What makes `launch` safe: checked indices, defined races and barriers that all reach.

use crate::launches::tens;
use crate::support::*;
use usm_ndarray::kernel::{Form, Item, NdRange, device_fn, kernel, local};
use usm_ndarray::{Error, prelude::*};

#[test]
fn a_store_out_of_range_is_skipped_and_named() {
    on_every_device(|queue| {
        let mut a = UsmArray::zeros(5, queue)?;
        let error = message(tens::launch(4, &mut a.slice_mut(s![..3])));
        assert_eq!(error, "index 3 is out of range for length 3 on axis 0 of `out` in kernel tens");
        assert_eq!(a.to_vec()?, [10, 20, 30, 0, 0]);
        assert!(tens::launch(1, &mut UsmArray::zeros(0, queue)?).is_err());
        tens::launch(5, &mut a)
    });
}

#[kernel]
fn probe(what: u8, at: usize, grid: &UsmRef<u32, Ix2>, out: &mut UsmRef<u32, Ix1>) {
    let (mut own, tile, few) = ([1; 9], local::<[u32; 3], 2>(), [1, 2]);
    own[0] = 2;
    out[0] = 100
        + match what {
            0 => grid[[0, at]],
            1 => own[at],
            2 => tile[1][at],
            3 => few[at],
            _ => out.atomic_add(at, 1),
        };
}

#[test]
fn every_kind_of_index_is_checked_on_its_own_axis() {
    on_every_device(|queue| {
        let (grid, mut out) = (UsmArray::ones((9, 4), queue)?, UsmArray::zeros(2, queue)?);
        let arrays =
            [("grid", 4, 1), ("own", 9, 0), ("tile[1]", 3, 0), ("few", 2, 0), ("out", 2, 0)];
        for (what, (name, length, number)) in (0..).zip(arrays) {
            probe::launch(NdRange::new(1, 1), what, length - 1, &grid, &mut out)?;
            for at in [length, 1 << 32, usize::MAX] {
                let result = probe::launch(NdRange::new(1, 1), what, at, &grid, &mut out);
                let Err(Error::KernelIndex { kernel, array, index, len, axis, .. }) = result else {
                    panic!("{name}[{at}] gave {result:?}")
                };
                assert_eq!((kernel, &*array, index), ("probe", name, at as u64));
                assert_eq!((len, axis, out.to_vec()?[0]), (length, number, 100));
            }
        }
        Ok(())
    });
}

#[kernel]
fn near_misses(item: Item, what: u8, n: usize, x: &mut UsmRef<u32, Ix1>) {
    let i = item.global_id(0);
    match what {
        0 if i <= n => x[i] = 1,
        1 if i < n || what == 1 => x[i] = 1,
        2 if i < n => x[i + 1] = 1,
        3 if i < n => x[i - 1] = 1,
        4 if (i as i32 - 1) < 0 => x[(i as i32 - 1) as usize] = 1,
        _ => {}
    }
}

#[kernel]
fn shifted(item: Item, n: usize, by: usize, x: &mut UsmRef<u32, Ix1>) {
    let i = item.global_id(0);
    if i > n {
        return;
    }
    x[i / 2 * 2 + by] = 1;
}

#[test]
fn a_proof_of_the_bounds_lets_no_error_through() {
    on_every_device(|queue| {
        let mut x = UsmArray::zeros(4, queue)?;
        for what in 0..5 {
            assert!(near_misses::launch(9, what, 4, &mut x).is_err(), "{what}");
        }
        for (range, n, by) in [(9, 3, 1), (9, 4, 0), (4, 9, 1), (5, 9, 0), (3, 3, 2), (3, 3, !0)] {
            let fits = (0..range.min(n + 1)).all(|i: usize| (i / 2 * 2).wrapping_add(by) < 4);
            assert_eq!(shifted::launch(range, n, by, &mut x).is_ok(), fits, "{range} {n} {by}");
        }
        Ok(())
    });
}

#[kernel]
fn race(item: Item, out: &mut UsmRef<u64, Ix1>) {
    out[0] = (item.global_id(0) as u64 % 255 + 1) * 0x0101_0101_0101_0101;
}

#[test]
fn a_race_gives_one_of_the_values_written() {
    on_every_device(|queue| {
        let mut out = UsmArray::zeros(1, queue)?;
        race::launch(300_000, &mut out)?;
        let bytes = out.to_vec()?[0].to_le_bytes();
        assert!(bytes[0] != 0 && bytes == [bytes[0]; 8]);
        assert!(race::signature(queue).code(Form::Ir)?.contains("AtomicStore Param(4)"));
        assert!(!tens::signature(queue).code(Form::Ir)?.contains("AtomicStore Param(2)"));
        Ok(())
    });
}

#[device_fn]
fn wait(item: Item) {
    item.barrier();
}

#[kernel]
fn waits<const WHEN: u8>(item: Item, counts: &UsmRef<u32, Ix1>, out: &mut UsmRef<u32, Ix1>) {
    let mut iterations = counts[item.group_id(0)];
    match WHEN {
        0 if item.local_id(0) == 3 => return,
        1 => iterations = out[0],
        2 if item.local_id(0) > 1 => iterations += 1,
        _ => {}
    }
    for _ in 0..iterations {
        let mut tile = local::<u32, 1>();
        tile.atomic_add(0, 1);
        wait(item);
        out[item.global_id(0)] += tile[0];
    }
}

#[test]
fn a_divergent_barrier_does_not_compile() {
    on_every_device(|queue| {
        let (counts, mut out) = (UsmArray::from_slice(&[3, 1], queue)?, UsmArray::zeros(8, queue)?);
        let range = || NdRange::new(8, 4);
        for result in [
            waits::launch::<0>(range(), &counts, &mut out),
            waits::launch::<1>(range(), &counts, &mut out),
            waits::launch::<2>(range(), &counts, &mut out),
        ] {
            assert!(message(result).contains("may differ between the work-items"));
        }
        waits::launch::<3>(range(), &counts, &mut out)?;
        assert_eq!(out.to_vec()?, [12, 12, 12, 12, 4, 4, 4, 4]);
        Ok(())
    });
}

#[device_fn]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[kernel]
fn either(first: bool, a: &mut UsmRef<u32, Ix1>, b: &mut UsmRef<u32, Ix1>) {
    let chosen = if first { a } else { b };
    chosen[0] = 1;
}

#[test]
fn what_only_tracing_can_see_is_an_error_with_advice() {
    on_every_device(|queue| {
        let (mut a, mut b) = (UsmArray::zeros(1, queue)?, UsmArray::zeros(1, queue)?);
        assert!(
            message(factorial::map(&a).to_vec()).contains("`factorial` is recursive: use a loop")
        );
        assert!(message(either::launch(1, true, &mut a, &mut b)).contains("in each branch"));
        Ok(())
    });
}

#[kernel]
fn third(x: &mut UsmRef<f32, Ix1>) {
    x[0] = (x[0] as f64 / 3.0) as f32;
}

#[device_fn]
fn thirds(x: f32) -> f32 {
    (x as f64 / 3.0) as f32
}

#[test]
fn f64_within_a_kernel_is_an_error_on_a_device_without_it() {
    if is_rerun_with(&[("USM_PROFILE", "no-f64")]) {
        on_every_device(|queue| {
            let mut x = UsmArray::ones(1, queue)?;
            assert!(message(third::launch(1, &mut x)).contains("does not support f64"));
            assert!(message(thirds::map(&x).to_vec()).contains("does not support f64"));
            Ok(())
        });
    }
}
