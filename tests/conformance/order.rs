//! The order of evaluation never shows: where a sequential loop's answer is finite so is ours, and
//! running sums and products are monotonic.

use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use usm_ndarray::ndarray::{Array1, Array2, Zip};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::num_traits::{self, NumCast};
use usm_ndarray::{Float, Result, prelude::*};

/// Matrices whose rows and columns lie on both sides of each width of a vector, a sub-group, a
/// work-group, a tile and a chunk. A driver compiles for each, and so gets some of them.
fn for_matrices(
    queue: &Queue,
    seed: u64,
    test: impl Fn(&mut Rng, (usize, usize), Axis) -> Result<()>,
) -> Result<()> {
    let rng = &mut Rng::with_seed(seed);
    let mut shapes = vec![(1, 600_001), (3, 70_003), (300, 1025), (2100, 33), (7, 9)];
    for bits in 1..=rounds(queue, 18, 0) {
        for len in [(1 << bits) - 1, 1 << bits, (1 << bits) + 1] {
            shapes
                .push((rng.usize(1..=(100_000 / len).clamp(1, 1500)).min(1 << rng.u8(..12)), len));
        }
    }
    for (rows, len) in shapes {
        test(rng, (rows, len), Axis(1))?;
        test(rng, (len, rows), Axis(0))?;
    }
    Ok(())
}

fn number<T: NumCast>(x: f64) -> T {
    T::from(x).unwrap()
}

/// Asserts that `holds` for each element, the result before it and its own result.
fn assert_steps<T: Sample>(
    [terms, results]: [&Array2<T>; 2],
    axis: Axis,
    holds: impl Fn(T, T, T) -> bool,
) {
    Zip::from(terms.lanes(axis)).and(results.lanes(axis)).for_each(|x, y| {
        for i in 1..x.len() {
            let (step, shape) = ((x[i], y[i - 1], y[i]), terms.shape());
            assert!(holds(step.0, step.1, step.2), "{step:?} at {i} along {axis:?} of {shape:?}");
        }
    });
}

fn running_sums<T: Sample + Float>(queue: &Queue, has_negatives: bool) -> Result<()> {
    for_matrices(queue, 1, |rng, shape, axis| {
        let zeros = rng.f64();
        let host = Array2::from_shape_simple_fn(shape, || {
            let sign = if has_negatives && rng.bool() { -1.0 } else { 1.0 };
            let size = if rng.f64() < zeros { 0.0 } else { rng.f64().powi(rng.i32(1..40)) };
            number::<T>(sign * size / 16.0)
        });
        let sums = UsmArray::from_ndarray(&host, queue)?.cumsum(axis).to_ndarray()?;
        assert_steps([&host, &sums], axis, |x, before, after| match x.is_zero() {
            true => after == before,
            false => after == before || (after > before) == (x > T::zero()),
        });
        Ok(())
    })
}

#[test]
fn a_running_sum_is_monotonic_and_unchanged_by_a_zero() {
    on_every_device(|queue| {
        let weights = [&[0.3f32][..], &[0.1; 11], &[0.0; 4]].concat();
        let sums = UsmArray::from_slice(&weights, queue)?.cumsum(Axis(0)).to_vec()?;
        assert!(sums.is_sorted() && sums[11..] == [sums[11]; 5], "{sums:?}");
        running_sums::<f32>(queue, true)?;
        for _ in 0..rounds(queue, 1, 0) {
            for_types!(queue, T in [floats] { running_sums::<T>(queue, false)? });
        }
        Ok(())
    });
}

#[test]
fn a_weight_of_zero_is_never_drawn() {
    on_every_device(|queue| {
        let (n, rng) = (1_000_000, &mut Rng::with_seed(2));
        let host = Array1::from_shape_simple_fn(n, || if rng.bool() { 0.0 } else { rng.f32() });
        let weights = UsmArray::from_ndarray(&host, queue)?;
        let ends = weights.cumsum(Axis(0)).eval()?;
        let draws = usm_ndarray::Rng::new(3).uniform::<f32, _>(n, queue) * ends.slice(s![-1]);
        let drawn = ends.searchsorted_right(draws).to_vec()?;
        assert_eq!(drawn.iter().filter(|&&at| host[at as usize] == 0.0).count(), 0);
        Ok(())
    });
}

#[test]
fn running_products_and_logarithms_are_monotonic() {
    on_every_device(|queue| {
        for_matrices(queue, 4, |rng, shape, axis| {
            let factor = || if rng.bool() { 1.0 } else { 1.0 - rng.f32().powi(8) * 1e-4 };
            let host = Array2::from_shape_simple_fn(shape, factor);
            let x = UsmArray::from_ndarray(&host, queue)?;
            assert_steps([&host, &x.cumprod(axis).to_ndarray()?], axis, |x, before, after| {
                if x == 1.0 { after == before } else { after <= before }
            });
            let sums = (1.0 - &x).ln().cumulative_logsumexp(axis).to_ndarray()?;
            assert_steps([&host, &sums], axis, |x, before, after| {
                if x == 1.0 { after == before } else { after >= before }
            });
            Ok(())
        })
    });
}

/// Rows in which `pair` alternates, and the sequential result of `f` at each place.
fn alternating<T: Copy>(
    (shape, axis): ((usize, usize), Axis),
    pair: [T; 2],
    f: fn(T, T) -> T,
) -> [Array2<T>; 2] {
    let terms = Array2::from_shape_fn(shape, |(i, j)| pair[[i, j][axis.0] % 2]);
    let mut running = terms.clone();
    running.accumulate_axis_inplace(axis, |&before, x| *x = f(before, *x));
    [terms, running]
}

fn last<T: Copy>(running: &Array2<T>, axis: Axis) -> Array1<T> {
    running.index_axis(axis, running.len_of(axis) - 1).to_owned()
}

#[test]
fn a_product_overflows_only_if_its_result_does() {
    on_every_device(|queue| {
        assert_eq!(UsmArray::from_slice(&[2f32, 0.5].repeat(150), queue)?.product().item()?, 1.0);
        assert_eq!(UsmArray::range(0f32, 200.0, 1.0, queue)?.product().item()?, 0.0);
        let huge = UsmArray::from_elem(200, -1e30f32, queue)?;
        assert_eq!(huge.slice(s![1..]).product().item()?, f32::NEG_INFINITY);
        assert_eq!(huge.recip().product().item()?, 0.0);
        for_matrices(queue, 5, |_, shape, axis| {
            let pair = [2f32.powi(100), -2f32.powi(-100)];
            let [host, running] = alternating((shape, axis), pair, |a, b| a * b);
            let x = UsmArray::from_ndarray(&host, queue)?;
            assert_same(&x.cumprod(axis).to_ndarray()?, &running, (shape, axis));
            assert_same(&x.product_axis(axis).to_ndarray()?, &last(&running, axis), (shape, axis));
            Ok(())
        })?;
        let pair = [2f32.powi(100), -2f32.powi(-100)].map(|im| Complex::new(0.0, im));
        let z = UsmArray::from_slice(&pair.repeat(40_000), queue)?;
        assert_eq!(z.product().item()?, Complex::new(1.0, 0.0));
        assert_eq!(z.cumprod(Axis(0)).eval()?.get(70_000)?, pair[0]);
        Ok(())
    });
}

fn cancelling_sums<T: Sample + Float>(queue: &Queue) -> Result<()> {
    // The greatest power of two, whose multiples are exact.
    let large: T =
        num_traits::Float::powi(number(2.0), T::max_value().log2().to_i32().unwrap() - 1);
    for_matrices(queue, 6, |_, shape, axis| {
        let [host, running] = alternating((shape, axis), [large, -large], |a, b| a + b);
        let (x, what) = (UsmArray::from_ndarray(&host, queue)?, (shape, axis));
        assert_same(&x.cumsum(axis).to_ndarray()?, &running, what);
        assert_same(&x.sum_axis(axis).to_ndarray()?, &last(&running, axis), what);
        assert!(x.mean_axis(axis).is_finite().all().item()?, "{what:?}");
        Ok(())
    })?;
    let x = UsmArray::from_slice(&[large, -large].repeat(5000), queue)?;
    assert_eq!(x.dot(UsmArray::<T, _>::ones(x.len(), queue)?).item()?, T::zero());
    let mut bins = UsmArray::<T, _>::zeros(2, queue)?;
    bins.scatter_add(Axis(0), UsmArray::<i64, _>::zeros(x.len(), queue)?, &x)?;
    assert_eq!(bins.to_vec()?, [T::zero(); 2]);
    Ok(())
}

#[test]
fn large_terms_that_cancel_in_order_have_a_finite_sum() {
    on_every_device(|queue| {
        cancelling_sums::<f32>(queue)?;
        for _ in 0..rounds(queue, queue.device().has_f64().into(), 0) {
            cancelling_sums::<f64>(queue)?;
        }
        Ok(())
    });
}

#[test]
fn logsumexp_keeps_a_term_far_below_the_greatest() {
    on_every_device(|queue| {
        let of = |x: &[f32]| UsmArray::from_slice(x, queue)?.logsumexp().item();
        approx::assert_relative_eq!(
            of(&[0.0, -20.0])?,
            2.061_153_7e-9,
            epsilon = 0.0,
            max_relative = 5e-7
        );
        let many = [&[0.0][..], &[-30.0; 5000]].concat();
        let expected = (5000.0 * (-30f64).exp()) as f32;
        approx::assert_relative_eq!(of(&many)?, expected, epsilon = 0.0, max_relative = 1e-6);
        Ok(())
    });
}

#[test]
fn sums_and_products_of_integers_widen() {
    on_every_device(|queue| {
        let spins = Array1::from_shape_fn(1_000_000, |i| if i % 64 == 0 { -1i8 } else { 1 });
        let spins = UsmArray::from_ndarray(&spins, queue)?;
        assert_eq!(spins.sum().item()?, 968_750i64);
        assert_eq!(spins.cumsum(Axis(0)).eval()?.get(999_999)?, 968_750i64);
        let image = UsmArray::from_elem((3000, 3000), 255u8, queue)?;
        assert_eq!(image.sum().item()?, 2_295_000_000u64);
        assert_eq!(image.sum_axis(Axis(0)).to_vec()?, [765_000u64; 3000]);
        let factors = UsmArray::range(1i16, 21, 1, queue)?;
        assert_eq!(factors.product().item()?, (1..=20).product::<i64>());
        assert_eq!(factors.cumprod(Axis(0)).to_vec()?[12], (1..=13).product::<i64>());
        assert_eq!(UsmArray::from_elem(3, i32::MIN, queue)?.sum().item()?, -3i64 << 31);
        Ok(())
    });
}

#[test]
fn float_literals_need_no_suffix_to_be_summed() -> Result<()> {
    let queue = Queue::from_filter("native")?;
    assert_eq!(UsmArray::from_slice(&[1.0, 2.0], &queue)?.sum().item()?, 3.0);
    Ok(())
}
