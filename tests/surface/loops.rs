//! Integer reductions and scans whose loops divide, or call a built-in function. A driver may
//! vectorize just those loops, since their order does not matter, and Intel's crashes if it tries.

use crate::support::*;
use usm_ndarray::kernel::{Item, NdRange, kernel};
use usm_ndarray::ndarray::{Array, Array2};
use usm_ndarray::{Rng, prelude::*};

#[test]
fn integer_divisions_are_reduced_and_scanned() {
    on_every_device(|queue| {
        assert_eq!((&UsmArray::range(0i32, 100, 1, queue)? / 7).sum().item()?, 665);
        let host = Array2::from_shape_fn((3, 101), |(i, j)| (j * 37 + i) as i32 % 200 - 90);
        let (x, rows) = (UsmArray::from_ndarray(&host, queue)?, Axis(1));
        let greatest = |a: Array2<i32>| a.fold_axis(rows, i32::MIN, |&a, &b| a.max(b));
        let floors = host.mapv(|x| x.div_euclid(7));
        assert_eq!(x.floor_divide(7).max_axis(rows).to_ndarray()?, greatest(floors));
        let rests = host.mapv(|x| 1000i32.checked_rem(x).unwrap_or(0));
        assert_eq!((1000 % &x).max_axis(rows).to_ndarray()?, greatest(rests));
        let unsigned = host.fold(0, |most, &x| most.max(x as u32 / 9));
        assert_eq!((x.cast::<u32>() / 9).max().item()?, unsigned);
        let mut running = host.mapv(|x| x.rem_euclid(5));
        running.accumulate_axis_inplace(rows, |&before, sum| *sum += before);
        assert_eq!(x.remainder(5).cumsum(rows).cast::<i32>().to_ndarray()?, running);
        Ok(())
    });
}

#[test]
fn float_functions_and_random_numbers_are_counted() {
    on_every_device(|queue| {
        let host = Array::range(-50f32, 51.0, 1.0);
        let x = UsmArray::from_ndarray(&host, queue)?;
        assert_eq!(x.abs().greater(10.0).count_nonzero().item()?, 80);
        assert_eq!(x.abs().sqrt().cast::<i32>().max().item()?, 7);
        assert_eq!((&x * 0.5).floor().cast::<i32>().min().item()?, -25);
        assert!(x.slice(s![..;2]).exp().is_finite().all().item()?);
        let dice = Rng::new(1).integers(1..=6, 101, queue);
        assert_eq!(dice.sum().cast::<i32>().item()?, dice.to_vec()?.iter().sum::<i32>());
        Ok(())
    });
}

#[kernel]
fn sum_quotients(item: Item, x: &UsmRef<i32, Ix2>, by: i32, sums: &mut UsmRef<i32, Ix1>) {
    let (row, mut sum) = (item.group_id(0), 0);
    for i in 0..x.ncols() / 4 {
        sum += x[[row, 4 * i]] / by + x[[row, 4 * i + 1]] % 7;
    }
    sums[row] = sum;
}

#[test]
fn a_kernel_divides_in_a_loop() {
    on_every_device(|queue| {
        let host = Array2::from_shape_fn((2, 100), |(i, j)| (i * 100 + j) as i32);
        let sum = |row| (0..25).map(|i| host[[row, 4 * i]] / 3 + host[[row, 4 * i + 1]] % 7).sum();
        let x = UsmArray::from_ndarray(&host, queue)?;
        let mut sums = UsmArray::zeros(2, queue)?;
        // SAFETY: each work-item has a row of `x` and an element of `sums` to itself. With bounds
        // checks the loop would not be vectorized.
        unsafe { sum_quotients::launch_unchecked(NdRange::new(2, 1), &x, 3, &mut sums)? };
        assert_eq!(sums.to_vec()?, [0, 1].map(sum) as [i32; 2]);
        Ok(())
    });
}
