//! Shapes and layouts that each take a kernel of their own on some device. The values are whole
//! numbers, so ndarray's answer is the only right one in any order.

use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use usm_ndarray::ndarray::{Array1, Array2, ArrayD, ArrayView1, Zip};
use usm_ndarray::{Numeric, Ordered, Result, half::f16, num_complex::Complex, prelude::*};

fn matrix(rng: &mut Rng, shape: (usize, usize)) -> Array2<i32> {
    Array2::from_shape_simple_fn(shape, || rng.i32(-9..10))
}

fn first_greatest<T: PartialOrd>(row: ArrayView1<'_, T>) -> i64 {
    (0..row.len()).fold(0, |best, at| if row[at] > row[best] { at } else { best }) as i64
}

#[test]
fn three_passes_over_a_row_are_right_at_any_length_and_stride() {
    let cases = [
        ((3, 30_001), 1),
        ((3000, 40), 0),
        ((1100, 3), 1),
        ((1100, 23), 1),
        ((70, 20_000), 1),
        ((2, 300_000), 1),
        ((4096, 34), 0),
        ((4001, 301), 0),
        ((100, 700), 0),
        ((9, 9000), 0),
        ((1500, 5), 0),
        ((1030, 191), 1),
    ];
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(1);
        for &(shape, axis) in &cases[..rounds(queue, cases.len(), 4)] {
            let (host, axis) = (matrix(rng, shape), Axis(axis));
            let greatest = host.map_axis(axis, |row| *row.iter().max().unwrap());
            let below = &host - &greatest.insert_axis(axis);
            let expected = &below * 3 - &below.sum_axis(axis).insert_axis(axis);

            let mut x = UsmArray::from_ndarray(&host, queue)?;
            let d = x.cast::<i64>() - x.max_keep(axis).cast::<i64>();
            let (spread, at) = ((&d * &d).sum_keep(axis), d.argmax_keep(axis)).eval()?;
            let squares = below.mapv(|d| i64::from(d * d)).sum_axis(axis).insert_axis(axis);
            assert_same(&spread.to_ndarray()?, &squares, (shape, axis));
            let positions = host.map_axis(axis, first_greatest).insert_axis(axis);
            assert_same(&at.to_ndarray()?, &positions, (shape, axis));
            x.update(|x| {
                let d = &x - x.max_keep(axis);
                &d * 3 - d.sum_keep(axis).cast::<i32>()
            })?;
            assert_same(&x.to_ndarray()?, &expected, (shape, axis));
        }
        Ok(())
    });
}

fn scans<T: Sample + Numeric>(shape: (usize, usize), queue: &Queue) -> Result<()> {
    let mut sums = matrix(&mut Rng::with_seed(2), shape);
    let mut x = UsmArray::from_ndarray(&sums.mapv(T::small), queue)?;
    sums.accumulate_axis_inplace(Axis(1), |&before, x| *x += before);
    x.update(|x| x.cumsum(Axis(1)).cast::<T>())?;
    assert_same(&x.to_ndarray()?, &sums.mapv(T::small), shape);
    Ok(())
}

#[test]
fn a_scan_carries_its_aggregates_over_thousands_of_chunks() {
    on_every_device(|queue| {
        scans::<f32>((1, if rounds(queue, 1, 0) == 1 { 8_500_000 } else { 300_000 }), queue)?;
        for _ in 0..rounds(queue, 1, 0) {
            scans::<i64>((3, 270_003), queue)?;
            scans::<u8>((2, 32 * 8192), queue)?;
            scans::<Complex<f32>>((5, 140_000), queue)?;
            scans::<i32>((1200, 5), queue)?;
            scans::<i32>((1200, 37), queue)?;
        }
        Ok(())
    });
}

#[test]
fn a_long_scan_has_the_same_bits_in_every_run() {
    on_every_device(|queue| {
        let host = random_array(&mut Rng::with_seed(3), &[700_001], |rng| rng.f32() - 0.5);
        let x = UsmArray::from_ndarray(&host, queue)?;
        let first = x.cumsum(Axis(0)).to_ndarray()?;
        for run in 0..3 {
            assert_same(&x.cumsum(Axis(0)).to_ndarray()?, &first, run);
        }
        Ok(())
    });
}

#[test]
fn operands_that_disagree_on_order_are_reduced_along_any_axes() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(4);
        let shapes: [&[usize]; 4] = [&[301, 530], &[1024, 256], &[130, 3, 140], &[40, 2000]];
        for shape in &shapes[..rounds(queue, shapes.len(), 1)] {
            let [a, b] = [(); 2].map(|()| random_array(rng, shape, |rng| rng.i32(-999..1000)));
            let x = UsmArray::from_ndarray(&a, queue)?;
            let y = UsmArray::from_ndarray(&b.t().as_standard_layout(), queue)?.reversed_axes();
            let both: ArrayD<i32> = &a - &b;
            let (sum, at) = ((&x - &y).sum().item()?, (&x - &y).argmax().item()?);
            let row: Array1<i32> = both.iter().copied().collect();
            assert_eq!((sum, at), (both.sum().into(), first_greatest(row.view())), "{shape:?}");
            for axis in [Axis(0), Axis(shape.len() - 1)] {
                let d = &x - &y;
                let (sums, all) = (d.sum_axis(axis).cast::<i32>(), d).eval()?;
                assert_same(&sums.to_ndarray()?, &both.sum_axis(axis), (shape, axis));
                assert_same(&all.to_ndarray()?, &both, (shape, axis));
            }
        }
        Ok(())
    });
}

fn narrow<T: Sample + Numeric>(rng: &mut Rng, width: usize, queue: &Queue) -> Result<()> {
    let (whole, shift) = (matrix(rng, (6000, width + 1)), matrix(rng, (1, width)));
    let (host, by) =
        (whole.slice(s![.., 1..]), UsmArray::from_ndarray(&shift.mapv(T::small), queue)?);
    let mut padded = UsmArray::from_ndarray(&whole.mapv(T::small), queue)?;
    let contiguous = (padded.slice(s![.., 1..]) + &by).eval()?;
    assert_same(&contiguous.to_ndarray()?, &(&host + &shift).mapv(T::small), width);
    for axis in [Axis(0), Axis(1)] {
        let sums = (&contiguous - &by).sum_axis(axis).cast::<T>().to_ndarray()?;
        assert_same(&sums, &host.sum_axis(axis).mapv(T::small), (width, axis));
    }
    padded.slice_mut(s![.., ..width]).assign(&contiguous)?;
    let mut expected = whole.clone();
    Zip::from(expected.slice_mut(s![.., ..width]))
        .and(&(&host + &shift))
        .for_each(|to, &x| *to = x);
    assert_same(&padded.to_ndarray()?, &expected.mapv(T::small), width);
    Ok(())
}

#[test]
fn a_tall_matrix_is_right_at_every_narrow_width() {
    on_every_device(|queue| {
        let (rng, widths) = (&mut Rng::with_seed(5), [3, 2, 4, 7, 9, 16, 17, 48, 100]);
        for &width in &widths[..rounds(queue, widths.len(), 1)] {
            narrow::<f32>(rng, width, queue)?;
            for _ in 0..rounds(queue, 1, 0) {
                narrow::<u8>(rng, width, queue)?;
                narrow::<f16>(rng, width, queue)?;
                narrow::<i64>(rng, width, queue)?;
                narrow::<Complex<f32>>(rng, width, queue)?;
            }
        }
        Ok(())
    });
}

fn extremes<T: Sample + Ordered + PartialOrd>(rng: &mut Rng, queue: &Queue) -> Result<()> {
    let host = Array2::from_shape_simple_fn((40, 160), || T::any(rng));
    let x = UsmArray::from_ndarray(&host, queue)?;
    let (greatest, least) = (x.argmax_axis(Axis(1)), x.argmin_axis(Axis(1))).eval()?;
    assert_same(&greatest.to_ndarray()?, &host.map_axis(Axis(1), first_greatest), T::name());
    let reversed = host.mapv(std::cmp::Reverse);
    assert_same(&least.to_ndarray()?, &reversed.map_axis(Axis(1), first_greatest), T::name());
    Ok(())
}

#[test]
fn the_first_extreme_of_small_integers_is_found_within_a_vector() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(6);
        extremes::<i8>(rng, queue)?;
        for _ in 0..rounds(queue, 1, 0) {
            for_types!(queue, T in [bool, ints] { extremes::<T>(rng, queue)?; });
        }
        Ok(())
    });
}

#[test]
fn a_whole_row_sees_the_same_zero_as_its_greatest() {
    on_every_device(|queue| {
        let (rng, lengths) = (&mut Rng::with_seed(7), [64, 24, 1000, 40_000]);
        for &len in &lengths[..rounds(queue, lengths.len(), 1)] {
            let zeros = random_array(rng, &[20, len], |rng| if rng.bool() { 0f32 } else { -0.0 });
            let x = UsmArray::from_ndarray(&zeros, queue)?;
            let signs = (x.abs() + 1.0 / x.max_keep(Axis(1))).to_ndarray()?;
            for row in signs.rows() {
                assert!(row[0].is_infinite() && row.iter().all(|&sign| sign == row[0]), "{len}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_long_running_sum_of_equal_steps_stays_close() {
    on_every_device(|queue| {
        let sums = UsmArray::from_slice(&vec![0.1f32; 600_000], queue)?.cumsum(Axis(0)).to_vec()?;
        for (count, sum) in (1..).zip(sums) {
            let exact = f64::from(count) * f64::from(0.1f32);
            let error = (f64::from(sum) - exact).abs() / exact / f64::from(f32::EPSILON);
            assert!(error < 16.0, "{error} epsilons after {count} steps");
        }
        Ok(())
    });
}
