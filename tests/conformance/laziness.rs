//! A lazy expression takes no more kernels, compilations or memory than it needs.

use crate::support::*;
use usm_ndarray::half::f16;
use usm_ndarray::ndarray::{self, Array, Array2, Dimension, IntoDimension};
use usm_ndarray::{Backend, Pad, Result, concatenate, prelude::*, stack};

/// The same elements on the host and on a device.
type Twins<D> = (Array<f32, D>, UsmArray<f32, D>);

/// Small whole numbers, whose sums are exact in any order.
fn random<E: IntoDimension>(queue: &Queue, shape: E) -> Result<Twins<E::Dim>> {
    let shape = shape.into_dimension();
    let rng = &mut fastrand::Rng::with_seed(shape.size() as u64);
    let host = Array::from_shape_simple_fn(shape, || rng.i32(-9..10) as f32);
    Ok((host.clone(), UsmArray::from_ndarray(&host, queue)?))
}

/// The value of an expression, which must need fewer bytes than `most` on a queue that is new.
#[track_caller]
fn within<D: Dimension>(queue: &Queue, most: usize, x: Expr<'_, f32, D>) -> Array<f32, D> {
    let before = queue.stats().bytes_in_use;
    let result = x.to_ndarray().unwrap();
    let used = queue.stats().peak_bytes_in_use - before;
    assert!(used < most, "{used} bytes for\n{}", x.explain().unwrap());
    result
}

#[test]
fn rolls_pads_and_stacks_of_lazy_operands_are_one_kernel() {
    on_own_queues(|queue| {
        let (h, x) = random(queue, (2, 70, 90))?;
        let lazy = &x * 2.0 + 1.0;
        let moved = |i| {
            lazy.index_axis(Axis(0), i)
                .roll(Axis(0), 3)
                .roll(Axis(1), -1)
                .pad(&[(1, 2); 2], Pad::Edge)
        };
        let (count, ours) = launches(queue, || stack(Axis(2), [moved(1), moved(0)]).eval())?;
        let expected = Array::from_shape_fn((73, 93, 2), |(i, j, k)| {
            let (i, j) = (i.clamp(1, 70) - 1, j.clamp(1, 90) - 1);
            h[[1 - k, (i + 67) % 70, (j + 1) % 90]] * 2.0 + 1.0
        });
        assert_eq!((count, ours.to_ndarray()?), (1, expected));
        Ok(())
    });
}

#[test]
fn a_stencil_of_a_stencil_is_one_kernel() {
    on_own_queues(|queue| {
        let (h, x) = random(queue, (300, 300))?;
        macro_rules! laplacian {
            ($x:expr, $($by:tt)?) => {
                $($by)? $x.slice(s![2.., 1..-1]) + $($by)? $x.slice(s![..-2, 1..-1]) + $($by)? $x.slice(s![1..-1, 2..])
                    + $($by)? $x.slice(s![1..-1, ..-2]) - $($by)? $x.slice(s![1..-1, 1..-1]) * 4.0
            };
        }
        let (inner, exact) = (laplacian!(x,), laplacian!(h, &));
        let (count, ours) = launches(queue, || laplacian!(inner,).eval())?;
        assert_eq!((count, ours.to_ndarray()?), (1, laplacian!(exact, &)));
        Ok(())
    });
}

#[test]
fn rows_of_a_lazy_grid_do_not_store_it() {
    on_own_queues(|queue| {
        let ((h, x), rows) = (random(queue, 1000)?, UsmArray::from_slice(&[7i64, -1], queue)?);
        let ours = within(queue, 1 << 16, (x.outer(&x) + 1.0).select(Axis(0), &rows));
        assert_eq!(ours, Array2::from_shape_fn((2, 1000), |(i, j)| h[[7, 999][i]] * h[j] + 1.0));
        Ok(())
    });
}

#[test]
fn distances_of_all_pairs_are_not_stored() {
    on_own_queues(|queue| {
        let (h, x) = random(queue, (400, 16))?;
        let squares = (x.slice(s![.., NewAxis, ..]) - x.slice(s![NewAxis, .., ..])).pow2();
        let ours = within(queue, 1 << 16, squares.sum_axis(Axis(2)).max_axis(Axis(1)));
        let exact = (&h.slice(s![.., NewAxis, ..]) - &h.slice(s![NewAxis, .., ..])).pow2();
        assert_eq!(ours, exact.sum_axis(Axis(2)).fold_axis(Axis(1), 0f32, |a, &b| a.max(b)));
        Ok(())
    });
}

#[test]
fn a_consumer_frees_its_operand_before_the_next_is_made() {
    on_own_queues(|queue| {
        let ((ha, a), (hb, b)) = (random(queue, (1280, 16))?, random(queue, (16, 1024))?);
        let (piece, exact) = (64 * 1024 * 4, ha.dot(&hb));
        let products = || a.axis_chunks_iter(Axis(0), 64).map(|rows| rows.dot(&b));
        let maxima = concatenate(Axis(0), products().map(|product| product.max_axis(Axis(1))));
        assert_eq!(
            within(queue, 3 * piece, maxima),
            exact.fold_axis(Axis(1), f32::MIN, |a, &b| a.max(b))
        );
        let total = exact.to_shape((20, 64, 1024)).unwrap().sum_axis(Axis(0));
        assert_eq!(within(queue, 5 * piece, products().reduce(|sum, x| sum + x).unwrap()), total);
        assert_eq!(within(queue, 5 * piece, products().reduce(|sum, x| x + sum).unwrap()), total);
        Ok(())
    });
}

#[test]
fn a_statistic_of_each_lazy_step_keeps_few_steps() {
    on_own_queues(|queue| {
        let (h, x) = random(queue, 50_000)?;
        let steps = std::iter::successors(Some(x.expr()), |x| Some(x + 1.0)).take(60);
        let ours = within(queue, 5 * 200_000, stack(Axis(0), steps.map(|x| x.var(0.0))));
        let exact = h.mapv(f64::from).var(0.0);
        assert!(ours.iter().all(|&var| (f64::from(var) / exact - 1.0).abs() < 1e-5));
        Ok(())
    });
}

#[test]
fn a_costly_operand_is_not_recomputed_along_a_broadcast() {
    on_own_queues(|queue| {
        let (m, v) = (UsmArray2::<f32>::ones((2000, 2000), queue)?, random(queue, 2000)?.1);
        let plan = m.dot(v.abs().pow(1.5).erf()).explain()?;
        assert!(
            plan.lines().any(|line| line.contains("erf") && line.contains("over 2000 elements")),
            "{plan}"
        );
        Ok(())
    });
}

#[test]
fn many_arrays_are_joined_whatever_their_lengths_and_strides() {
    on_every_device(|queue| {
        let (h, x) = random(queue, (700, 5))?;
        let other = x.to_owned()?;
        for cut in [|_| 7, |i: usize| i % 12, |i: usize| if i == 3 { 300 } else { 1 }] {
            let ranges = || (0..80).map(|i| i * 3..i * 3 + cut(i));
            let ours = ranges().enumerate().map(|(i, at)| [&x, &other][i % 2].slice(s![at, ..;2]));
            let theirs = Vec::from_iter(ranges().map(|at| h.slice(s![at, ..;2])));
            assert_eq!(
                concatenate(Axis(0), ours).to_ndarray()?,
                ndarray::concatenate(Axis(0), &theirs).unwrap()
            );
        }
        assert_eq!(stack(Axis(1), x.outer_iter()).to_ndarray()?, h.t());
        let mixed = (0..70).map(|i| x.slice(s![..5, ..]).index_axis(Axis(i % 2), 0));
        let exact =
            Array2::from_shape_fn((70, 5), |(i, j)| if i % 2 == 0 { h[[0, j]] } else { h[[j, 0]] });
        assert_eq!(stack(Axis(0), mixed).to_ndarray()?, exact);
        Ok(())
    });
}

#[test]
fn one_column_is_copied_to_another_with_no_temporary() {
    on_own_queues(|queue| {
        let (mut h, mut x) = random(queue, (50, 50))?;
        let (count, ()) = launches(queue, || x.update_slice(s![.., -1], |x| x.slice(s![.., -2])))?;
        // A row meets a column, so this one must read before it writes.
        x.update_slice(s![.., 3], |x| x.slice(s![7, ..]))?;
        for (to, from) in [(s![.., 49], s![.., 48]), (s![.., 3], s![7, ..])] {
            let line = h.slice(from).to_owned();
            h.slice_mut(to).assign(&line);
        }
        assert_eq!((count, x.to_ndarray()?), (1, h));
        Ok(())
    });
}

#[test]
fn growing_expressions_and_many_powers_compile_few_kernels() {
    on_own_queues(|queue| {
        let (h, x) = random(queue, 100)?;
        let mut b = x.expr();
        for step in 1..=200 {
            b += 0.5;
            assert_eq!(b.to_ndarray()?, &h + 0.5 * step as f32);
        }
        let compiles = queue.stats().compiles;
        // Pieces of 1 to 8 iterations, and of each multiple of 8 up to 64.
        assert!(compiles <= 15, "{compiles}");
        let three = UsmArray::from_slice(&[3u64], queue)?;
        for n in 0..300 {
            assert_eq!(three.powi(n).to_vec()?, [3u64.wrapping_pow(n as u32)]);
        }
        assert!(queue.stats().compiles - compiles <= 12);
        Ok(())
    });
}

#[test]
fn products_of_every_arrangement_agree_with_ndarray() {
    on_every_device(|queue| {
        let cases: [[&[usize]; 2]; 8] = [
            [&[5, 2, 16, 16], &[5, 1, 16, 16]],
            [&[3, 1, 9, 12], &[1, 4, 12, 10]],
            [&[40, 1, 20], &[20, 30]],
            [&[30, 20], &[40, 20, 1]],
            [&[20, 3001], &[3001, 20]],
            [&[300, 70], &[70, 2]],
            [&[3, 70], &[70, 300]],
            [&[6, 7, 11, 33], &[33, 35]],
        ];
        for [left, right] in cases {
            let ((ha, a), (hb, b)) = (random(queue, left)?, random(queue, right)?);
            // Without its first row, a stack has gaps.
            for skipped in [0, usize::from(left[left.len() - 2] > 1)] {
                let (rows, last) = (Axis(left.len() - 2), Axis(left.len()));
                let (ha, a) = (
                    ha.slice_axis(rows, (skipped..).into()),
                    a.slice_axis(rows, (skipped..).into()),
                );
                let terms = &ha.insert_axis(last) * &hb.view().insert_axis(Axis(right.len() - 2));
                let exact = terms.sum_axis(Axis(terms.ndim() - 2));
                assert_eq!(a.dot(&b).to_ndarray()?, exact);
                assert_eq!(
                    a.cast::<i32>().dot(b.cast::<i32>()).to_ndarray()?,
                    exact.mapv(|x| x as i32)
                );
                assert_eq!(
                    a.cast::<f16>().dot(b.cast::<f16>()).to_ndarray()?,
                    exact.mapv(f16::from_f32)
                );
            }
        }
        let (h, x) =
            random(queue, (9, if queue.device().backend() == Backend::Cuda { 2050 } else { 400 }))?;
        assert_eq!(x.t().dot(&x).to_ndarray()?, h.t().dot(&h));
        Ok(())
    });
}

#[test]
fn positions_in_a_broadcast_need_not_be_computed() {
    on_every_device(|queue| {
        let ((mut h, mut x), one) = (random(queue, 70_000)?, UsmArray::from_slice(&[5f32], queue)?);
        let mask = x.greater(0.0).eval()?;
        x.place(&mask, &one * 2.0)?;
        h.mapv_inplace(|x| if x > 0.0 { 10.0 } else { x });
        assert_eq!(x.to_ndarray()?, h);
        let rows = x.expr().to_shape((2, 35_000)).argmax_axis(Axis(1));
        assert_eq!((&one * 2.0).broadcast(35_000).select(Axis(0), rows).to_vec()?, [10.0; 2]);
        Ok(())
    });
}
