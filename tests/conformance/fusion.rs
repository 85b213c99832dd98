//! What goes into one kernel, and what needs no memory.

use crate::support::samples::for_types;
use crate::support::*;
use fastrand::Rng;
use usm_ndarray::ndarray::{Array, Array2, array};
use usm_ndarray::{Result, prelude::*};

fn matrix(queue: &Queue, rows: usize, columns: usize) -> Result<(Array2<f32>, UsmArray<f32, Ix2>)> {
    let rng = &mut Rng::with_seed((rows * columns) as u64);
    let host = Array::from_shape_simple_fn((rows, columns), || rng.i32(-9..10) as f32);
    Ok((host.clone(), UsmArray::from_ndarray(&host, queue)?))
}

/// The value of an expression that must take one launch and no temporary.
#[track_caller]
fn fused<T: usm_ndarray::Element, D: usm_ndarray::ndarray::Dimension>(
    queue: &Queue,
    x: Expr<'_, T, D>,
) -> Array<T, D> {
    let plan = x.explain().unwrap();
    assert!(plan.starts_with("1 step ") && plan.contains(" 0 bytes of temporaries"), "{plan}");
    let (count, result) = launches(queue, || x.eval()).unwrap();
    assert_eq!(count, 1);
    result.to_ndarray().unwrap()
}

#[test]
fn chains_views_and_a_reductions_prologue_and_epilogue_are_one_kernel() {
    on_own_queues(|queue| {
        let (h, a) = matrix(queue, 60, 60)?;
        assert_eq!(fused(queue, (2.0 * &a + a.t()).sum())[()], 3.0 * h.sum());
        assert_eq!(
            fused(queue, (&a * &a).sum_axis(Axis(0)).sqrt()),
            (&h * &h).sum_axis(Axis(0)).sqrt()
        );
        let (doubled, expected) = (&a * 2.0, &h * 2.0);
        let steps = doubled.slice(s![1.., ..;2]) - doubled.t().slice(s![..-1, ..30]);
        assert_eq!(
            fused(queue, steps),
            &expected.slice(s![1.., ..;2]) - &expected.t().slice(s![..-1, ..30])
        );
        assert_eq!(
            fused(queue, doubled.to_shape((9, 400)).cast::<i8>()),
            expected.to_shape((9, 400)).unwrap().mapv(|x| x as i8)
        );
        Ok(())
    });
}

#[test]
fn a_rows_reductions_fuse_with_the_work_that_uses_them() {
    on_own_queues(|queue| {
        for (rows, columns) in [(70, 3), (33, 1000), (5, 4096), (3, 12_001)] {
            let (h, x) = matrix(queue, rows, columns)?;
            let e = (&x - x.max_keep(Axis(1))).exp();
            let ours = fused(queue, &e / e.sum_keep(Axis(1)));
            let powers = h.mapv(|x| f64::from(x).exp());
            let exact = &powers / &powers.sum_axis(Axis(1)).insert_axis(Axis(1));
            assert!(
                ours.iter()
                    .zip(&exact)
                    .all(|(&ours, exact)| (f64::from(ours) / exact - 1.0).abs() < 2e-6)
            );
        }
        Ok(())
    });
}

#[test]
fn short_inner_reductions_never_store_their_input() {
    on_own_queues(|queue| {
        let ((hp, p), (hq, q)) = (matrix(queue, 500, 3)?, matrix(queue, 40, 3)?);
        let gap = p.slice(s![.., NewAxis, ..]) - &q;
        let distance = (&gap * &gap).sum_axis(Axis(2));
        let expected = (&hp.slice(s![.., NewAxis, ..]) - &hq).pow2().sum_axis(Axis(2));
        assert_eq!(fused(queue, distance.clone()), expected);
        let nearest = expected.fold_axis(Axis(1), f32::INFINITY, |a, b| a.min(*b));
        assert_eq!(fused(queue, distance.min_axis(Axis(1))), nearest);
        Ok(())
    });
}

#[test]
fn reductions_of_many_types_stay_within_local_memory() {
    on_every_device(|queue| {
        let a = UsmArray::<i8, _>::ones((3, 16_000), queue)?;
        let mut all = a.cast::<f32>() + a.argmax_keep(Axis(1)).cast::<f32>();
        for_types!(queue, T in [ints, complex] {
            all += a.cast::<T>().sum_keep(Axis(1)).cast::<f32>();
        });
        let whole_sums = if queue.device().has_f64() { 10.0 } else { 9.0 };
        assert_eq!(all.to_vec()?, [1.0 + whole_sums * 16_000.0; 48_000]);
        Ok(())
    });
}

#[test]
fn results_that_share_work_share_a_kernel() {
    on_own_queues(|queue| {
        let (h, a) = matrix(queue, 30, 50)?;
        let b = &a + 1.0;
        let (count, (x, y, z)) = launches(queue, || (b.clone(), &b * &b, a.less(0.0)).eval())?;
        assert_eq!((count, x.to_ndarray()?, y.to_ndarray()?), (1, &h + 1.0, (&h + 1.0).pow2()));
        assert_eq!(z.to_ndarray()?, h.mapv(|x| x < 0.0));
        let (count, (sum, max, kept)) = launches(queue, || (b.sum(), b.max(), b.clone()).eval())?;
        assert_eq!((count, sum.item()?, max.item()?), (1, h.sum() + 1500.0, 10.0));
        assert_eq!(kept.to_ndarray()?, &h + 1.0);
        let (first, second) = (b.clone(), b).eval()?;
        assert_ne!(first.as_ptr(), second.as_ptr());
        Ok(())
    });
}

#[test]
fn an_update_needs_a_temporary_only_if_elements_cross() {
    on_own_queues(|queue| {
        let mut a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], queue)?;
        assert_eq!(launches(queue, || a.update(|a| &a * &a - a.max_keep(Axis(1))))?.0, 1);
        assert_eq!((a.to_vec()?, queue.stats().peak_bytes_in_use), (vec![-1, 2, 5, 12], 16));
        a.update(|a| &a + a.slice(s![0, ..]))?;
        assert_eq!(a.to_vec()?, [-2, 4, 4, 14]);
        a.update(|a| a.t().slice(s![..;-1, ..]))?;
        assert_eq!(a.to_vec()?, [4, 14, -2, 4]);
        Ok(())
    });
}

#[test]
fn new_scalars_sizes_and_strides_compile_nothing() {
    on_own_queues(|queue| {
        let run = |n: usize, step: usize, k: i32| {
            let a = UsmArray::from_slice(&vec![1; n * step], queue)?;
            let (plain, strided) = (a.slice(s![..n]) * k, a.slice(s![..;step]) + k).eval()?;
            assert_eq!((plain.to_vec()?, strided.to_vec()?), (vec![k; n], vec![k + 1; n]));
            Result::<_>::Ok(queue.stats().compiles + queue.stats().disk_loads)
        };
        assert_eq!([run(10, 2, 3)?, run(1000, 3, 4)?, run(100_003, 7, -5)?], [1; 3]);
        Ok(())
    });
}

#[test]
fn a_long_chain_on_one_array_repeats_its_kernels() {
    on_own_queues(|queue| {
        let a = UsmArray::from_slice(&[1, 2, 3], queue)?;
        let chain = (0..5000).fold(a.expr(), |sum, _| sum + &a);
        assert_eq!(chain.to_vec()?, [5001, 10_002, 15_003]);
        // One for the start, and one for all the rest.
        assert!(queue.stats().compiles <= 2, "{:?}", queue.stats());
        Ok(())
    });
}

#[test]
fn a_chain_of_dependent_reductions_takes_a_few_to_a_kernel() {
    on_own_queues(|queue| {
        let (mut expected, x) = matrix(queue, 3, 200)?;
        let (mut chain, mut compiles) = (x.expr(), Vec::new());
        for steps in 1..=80 {
            chain = chain.max_keep(Axis(1)) - &chain;
            let greatest = expected.fold_axis(Axis(1), f32::MIN, |a, b| a.max(*b));
            expected = greatest.insert_axis(Axis(1)) - expected;
            if steps % 40 == 0 {
                let (count, result) = launches(queue, || chain.clone().eval())?;
                assert_eq!(result.to_ndarray()?, expected);
                assert!(count >= steps / 4, "{count} kernels");
                compiles.push(queue.stats().compiles);
            }
        }
        assert_eq!(compiles[0], compiles[1]);
        Ok(())
    });
}

#[test]
fn a_deep_graph_is_split_and_nothing_recurses() {
    on_every_device(|queue| {
        let a = UsmArray::from_slice(&[1, 2, 3], queue)?;
        let deep = (0..100_000).fold(a.expr(), |sum, _| sum + &a);
        assert_eq!(deep.to_vec()?, [100_001, 200_002, 300_003]);
        let doubling = (0..64).fold(a.cast::<u64>(), |x, _| &x + &x + 1);
        assert_eq!(doubling.to_vec()?, [u64::MAX; 3]);
        let free = (0..20_000).fold(a.cast::<f32>(), |x, _| x.re());
        assert_eq!(free.to_vec()?, [1.0, 2.0, 3.0]);
        Ok(())
    });
}
