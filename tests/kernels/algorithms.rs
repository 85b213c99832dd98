//! The classic kernels, against ndarray.

use crate::support::*;
use fastrand::Rng;
use usm_ndarray::kernel::{Atomic, Item, Local, NdRange, device_fn, kernel, local};
use usm_ndarray::ndarray::{Array1, Array2, ArrayRef, Dimension};
use usm_ndarray::{Float, Numeric, prelude::*};

/// Small integers, whose sums are exact in any order.
fn matrix(rng: &mut Rng, shape: (usize, usize)) -> Array2<f32> {
    Array2::from_shape_simple_fn(shape, || rng.i32(-8..8) as f32)
}

#[track_caller]
fn assert_close<D: Dimension>(actual: &ArrayRef<f32, D>, expected: &ArrayRef<f32, D>) {
    assert_eq!(actual.shape(), expected.shape());
    for (x, y) in actual.iter().zip(expected) {
        assert!((x - y).abs() <= 1e-4 * (1.0 + y.abs()), "{x} is not {y}");
    }
}

#[kernel]
pub fn matmul<T: Float, const N: usize>(
    item: Item,
    a: &UsmRef<T, Ix2>,
    b: &UsmRef<T, Ix2>,
    c: &mut UsmRef<T, Ix2>,
) {
    let (mut left, mut right) = (local::<[T; N], N>(), local::<[T; N], N>());
    let (row, col) = (item.global_id(0), item.global_id(1));
    let (y, x) = (item.local_id(0), item.local_id(1));
    let mut sum = T::zero();
    for k in (0..a.ncols()).step_by(N) {
        left[y][x] = if row < a.nrows() && k + x < a.ncols() { a[[row, k + x]] } else { T::zero() };
        right[y][x] =
            if k + y < b.nrows() && col < b.ncols() { b[[k + y, col]] } else { T::zero() };
        item.barrier();
        for i in 0..N {
            sum = left[y][i].mul_add(right[i][x], sum);
        }
        item.barrier();
    }
    if row < c.nrows() && col < c.ncols() {
        c[[row, col]] = sum;
    }
}

#[test]
fn a_tiled_matrix_product_takes_any_sizes_and_strides() {
    on_every_device(|queue| {
        let mut rng = Rng::with_seed(1);
        for (m, k, n) in [(37, 50, 21), (8, 8, 8), (5, 0, 3)] {
            let (a, b) = (matrix(&mut rng, (m, k)), matrix(&mut rng, (n, k)));
            let left = UsmArray::from_ndarray(&a, queue)?;
            let right = UsmArray::from_ndarray(&b, queue)?;
            let mut c = UsmArray::ones((m, n), queue)?;
            let range = NdRange::covering((m, n), (8, 8));
            matmul::launch::<f32, 8>(range.clone(), &left, &right.t(), &mut c)?;
            assert_eq!(c.to_ndarray()?, a.dot(&b.t()));

            let right = UsmArray::from_ndarray(&b.t().as_standard_layout(), queue)?;
            c.fill(1.0)?;
            // SAFETY: the shapes fit, each element has one writer, and barriers guard the tiles.
            unsafe { matmul::launch_unchecked::<f32, 8>(range, &left, &right, &mut c)? };
            assert_eq!(c.to_ndarray()?, a.dot(&b.t()));
        }
        Ok(())
    });
}

#[kernel]
pub fn laplace(item: Item, u: &UsmRef<f32, Ix2>, out: &mut UsmRef<f32, Ix2>) {
    let (i, j) = (item.global_id(0), item.global_id(1));
    let (rows, cols) = u.dim();
    if i == 0 || j == 0 || i == rows - 1 || j == cols - 1 {
        return;
    }
    out[[i, j]] = u[[i - 1, j]] + u[[i + 1, j]] + u[(i, j - 1)] + u[(i, j + 1)] - 4.0 * u[[i, j]];
}

#[test]
fn a_stencil_leaves_its_border_alone() {
    on_every_device(|queue| {
        let u = matrix(&mut Rng::with_seed(2), (45, 301));
        let mut expected = Array2::from_elem(u.dim(), 9.0);
        let around = &u.slice(s![..-2, 1..-1])
            + &u.slice(s![2.., 1..-1])
            + u.slice(s![1..-1, ..-2])
            + u.slice(s![1..-1, 2..]);
        expected.slice_mut(s![1..-1, 1..-1]).assign(&(around - 4.0 * &u.slice(s![1..-1, 1..-1])));
        let mut out = UsmArray::from_elem(u.dim(), 9.0, queue)?;
        laplace::launch(u.dim(), &UsmArray::from_ndarray(&u, queue)?, &mut out)?;
        assert_eq!(out.to_ndarray()?, expected);
        Ok(())
    });
}

const SOFTENING: f32 = 0.25;

#[device_fn]
fn pull(on: [f32; 3], by: [f32; 4], total: &mut [f32; 3]) {
    let gap = [by[0] - on[0], by[1] - on[1], by[2] - on[2]];
    let square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + SOFTENING;
    for axis in 0..3 {
        total[axis] += gap[axis] * by[3] / (square * square.sqrt());
    }
}

#[kernel]
pub fn nbody(item: Item, bodies: &UsmRef<f32, Ix2>, accelerations: &mut UsmRef<f32, Ix2>) {
    let i = item.global_id(0);
    let own = [bodies[[i, 0]], bodies[[i, 1]], bodies[[i, 2]]];
    let mut total = [0.0; 3];
    for j in 0..bodies.nrows() {
        pull(own, [bodies[[j, 0]], bodies[[j, 1]], bodies[[j, 2]], bodies[[j, 3]]], &mut total);
    }
    [accelerations[[i, 0]], accelerations[[i, 1]], accelerations[[i, 2]]] = total;
}

#[test]
fn n_bodies_pull_on_each_other() {
    on_every_device(|queue| {
        let mut rng = Rng::with_seed(3);
        let bodies = Array2::from_shape_simple_fn((150, 4), || rng.f32());
        let (at, mass) = (bodies.slice(s![.., ..3]), bodies.slice(s![NewAxis, .., 3..]));
        let gaps = &at.slice(s![NewAxis, .., ..]) - &at.slice(s![.., NewAxis, ..]);
        let squares = gaps.pow2().sum_axis(Axis(2)).insert_axis(Axis(2)) + SOFTENING;
        let expected = (gaps * mass / squares.powf(1.5)).sum_axis(Axis(1));

        let mut accelerations = UsmArray::zeros((150, 3), queue)?;
        nbody::launch(150, &UsmArray::from_ndarray(&bodies, queue)?, &mut accelerations)?;
        assert_close(&accelerations.to_ndarray()?, &expected);
        Ok(())
    });
}

/// The sum over a group of at most 64, in its first work-item.
#[device_fn]
fn group_sum<T: Numeric>(item: Item, tile: &mut Local<T, 64>, own: T) -> T {
    let lane = item.local_id(0);
    tile[lane] = own;
    let mut half = item.local_size(0) / 2;
    while half > 0 {
        item.barrier();
        if lane < half {
            tile[lane] = tile[lane] + tile[lane + half];
        }
        half /= 2;
    }
    tile[lane]
}

#[kernel]
pub fn total<T: Numeric + Atomic>(item: Item, x: &UsmRef<T, Ix1>, out: &mut UsmRef<T, Ix0>) {
    let mut own = T::zero();
    for i in (item.global_id(0)..x.len()).step_by(item.global_size(0)) {
        own += x[i];
    }
    let sum = group_sum(item, &mut local(), own);
    if item.local_id(0) == 0 {
        out.atomic_add((), sum);
    }
}

#[kernel]
#[allow(clippy::neg_multiply, reason = "an optimiser finds the negation")]
fn negate_across_a_barrier(item: Item, x: &mut UsmRef<f32, Ix1>, by: f32) {
    let i = item.global_id(0);
    let (first, second) = (-x[i] / by, (x[i] * -1.0).exp2());
    item.barrier();
    x[i] = first + second;
}

#[test]
fn a_negated_value_stays_its_work_items_own_across_a_barrier() {
    on_every_device(|queue| {
        let mut x = UsmArray::range(-8f32, 8.0, 1.0, queue)?;
        negate_across_a_barrier::launch(NdRange::new(16, 16), &mut x, 4.0)?;
        let expected = (-8..8).map(|n| -n as f32 / 4.0 + 2f32.powi(-n));
        assert!(x.to_vec()?.into_iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-3), "{x}");
        Ok(())
    });
}

#[test]
fn work_groups_reduce_through_local_memory() {
    on_every_device(|queue| {
        let mut rng = Rng::with_seed(4);
        let x = Array1::from_shape_simple_fn(5003, || rng.i64(-99..99));
        let (whole, real) = (UsmArray::from_ndarray(&x, queue)?, x.mapv(|x| x as f32));
        for group in [64, 16] {
            let mut out = UsmArray::zeros((), queue)?;
            total::launch(NdRange::new(512, group), &whole, &mut out)?;
            assert_eq!(out.to_vec()?, [x.sum()]);
        }
        let mut out = UsmArray::zeros((), queue)?;
        total::launch(NdRange::new(512, 64), &UsmArray::from_ndarray(&real, queue)?, &mut out)?;
        assert_eq!(out.to_vec()?, [real.sum()]);
        Ok(())
    });
}

#[kernel]
pub fn histogram(item: Item, bytes: &UsmRef<u8, Ix1>, counts: &mut UsmRef<u32, Ix1>) {
    let mut tile = local::<u32, 256>();
    if item.global_id(0) < bytes.len() {
        tile.atomic_add(bytes[item.global_id(0)] as usize, 1);
    }
    item.barrier();
    for bin in (item.local_id(0)..tile.len()).step_by(item.local_size(0)) {
        counts.atomic_add(bin, tile[bin]);
    }
}

#[test]
fn a_histogram_starts_from_zeroed_local_memory() {
    on_every_device(|queue| {
        let mut rng = Rng::with_seed(5);
        let bytes: Vec<u8> = (0..10_000).map(|_| rng.u8(..) & rng.u8(..)).collect();
        let mut expected = [0; 256];
        bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
        let mut counts = UsmArray::zeros(256, queue)?;
        let range = NdRange::covering(bytes.len(), 48);
        histogram::launch(range, &UsmArray::from_slice(&bytes, queue)?, &mut counts)?;
        assert_eq!(counts.to_vec()?, expected);
        Ok(())
    });
}
