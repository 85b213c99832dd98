//! Writing and counting by index, the first `k`, and membership, against plain Rust.

use crate::support::*;
use fastrand::Rng;
use std::collections::HashSet;
use usm_ndarray::ndarray::{Array1, Array2, array};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::prelude::*;

/// Values and bins for each strategy: one copy or many, local or global bins, and a sparse target.
const SIZES: [(usize, usize); 6] =
    [(1, 1), (100, 7), (70_001, 33), (70_001, 4096), (70_001, 30_000), (3000, 100_000)];

/// Indices from both ends. Half of them fall on a few bins.
fn indices(rng: &mut Rng, len: usize, bins: usize) -> Vec<i64> {
    let bins = bins as i64;
    (0..len)
        .map(|_| if rng.bool() { rng.i64(-bins..bins) } else { rng.i64(0..bins.min(9)) })
        .collect()
}

fn position(index: i64, bins: usize) -> usize {
    index.rem_euclid(bins as i64) as usize
}

#[test]
fn sums_and_last_values_are_right_for_any_number_of_bins() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(1);
        for (len, bins) in SIZES {
            let (at, values) = (
                indices(rng, len, bins),
                Array2::from_shape_simple_fn((len, 2), || rng.i64(-99..99)),
            );
            let (mut sums, mut lasts) =
                (Array2::from_elem((bins, 2), 5), Array2::from_elem((bins, 2), 5));
            for (&index, row) in at.iter().zip(values.rows()) {
                sums.row_mut(position(index, bins)).scaled_add(1, &row);
                lasts.row_mut(position(index, bins)).assign(&row);
            }
            let (at, values) =
                (UsmArray::from_slice(&at, queue)?, UsmArray::from_ndarray(&values, queue)?);
            let start = UsmArray::from_ndarray(&Array2::from_elem((bins, 2), 5i64), queue)?;

            let mut wide = start.to_owned()?;
            wide.scatter_add(Axis(0), &at, &values << 33)?;
            assert_eq!(wide.to_ndarray()?, (&sums - 5) * (1 << 33) + 5);
            let mut bytes = start.cast::<i8>().eval()?;
            bytes.scatter_add(Axis(0), &at, values.cast::<i8>())?;
            assert_eq!(bytes.to_ndarray()?, sums.mapv(|sum| sum as i8));
            let mut floats = start.cast::<f32>().t().eval()?;
            floats.scatter_add(Axis(1), &at, values.cast::<f32>().t())?;
            assert_eq!(floats.to_ndarray()?, sums.t().mapv(|sum| sum as f32));
            let mut put = start.to_owned()?;
            put.put(Axis(0), at.slice(s![..;-1]).to_owned()?.slice(s![..;-1]), &values)?;
            assert_eq!(put.to_ndarray()?, lasts);
        }
        Ok(())
    });
}

#[test]
fn the_last_value_wins_along_an_axis_of_a_sparse_target() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(2);
        let at = Array2::from_shape_simple_fn((200, 3), || rng.i64(0..40) * 500);
        let mut expected = Array2::zeros((20_000, 3));
        at.indexed_iter().for_each(|((i, j), &to)| expected[[to as usize, j]] = i as i64);
        let mut ours = UsmArray::zeros((20_000, 3), queue)?;
        let rows = usm_ndarray::indices((200, 3), Axis(0), queue);
        ours.put_along_axis(Axis(0), UsmArray::from_ndarray(&at, queue)?, rows)?;
        assert_eq!(ours.to_ndarray()?, expected);
        Ok(())
    });
}

#[test]
fn each_bin_keeps_its_own_accuracy_and_its_own_special_values() {
    on_every_device(|queue| {
        let (inf, max, tiny) = (f32::INFINITY, f32::MAX, f32::MIN_POSITIVE);
        let bins: [(&[f32], f32); 9] = [
            (&[1e30, 1e30], 2e30),
            (&[tiny, 2.0 * tiny], 3.0 * tiny),
            (&[1.0, inf], inf),
            (&[-inf, 1.0, -inf], -inf),
            (&[inf, -inf], f32::NAN),
            (&[f32::NAN, 1.0], f32::NAN),
            (&[max, -max, max, -max, max], max),
            (&[], -0.0),
            (&[-1.5, 0.25, 0.0], -1.25),
        ];
        let terms = bins
            .iter()
            .zip(0i64..)
            .flat_map(|((terms, _), bin)| terms.iter().map(move |&x| (bin, x)));
        let (at, values): (Vec<_>, Vec<_>) = terms.unzip();
        let mut sums = UsmArray::from_slice(&[-0f32; 9], queue)?;
        sums.scatter_add(
            Axis(0),
            UsmArray::from_slice(&at, queue)?,
            UsmArray::from_slice(&values, queue)?,
        )?;
        assert_eq!(format!("{:?}", sums.to_vec()?), format!("{:?}", bins.map(|bin| bin.1)));
        Ok(())
    });
}

#[test]
fn weighted_counts_are_accurate_and_repeat_their_bits() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(3);
        let many = (1 << 20) + 77;
        for (len, bins, step, is_sorted) in
            [(200_000, 50, 2, false), (many, 20_000, 2, true), (many, 20_000, 8, true)]
        {
            let mut at: Vec<i32> = (0..len).map(|_| rng.i32(0..bins) / step * step).collect();
            if is_sorted {
                at.sort_unstable();
            }
            let weights: Vec<f32> =
                at.iter().map(|&bin| rng.f32() * 2f32.powi(bin % 100 - 50)).collect();
            let (mut exact, mut counts) = (vec![0.0; bins as usize], vec![0; bins as usize]);
            for (&bin, &weight) in at.iter().zip(&weights) {
                exact[bin as usize] += f64::from(weight);
                counts[bin as usize] += 1;
            }
            let (at, weights) =
                (UsmArray::from_slice(&at, queue)?, UsmArray::from_slice(&weights, queue)?);
            let sums = || at.bincount_weighted(&weights, bins as usize)?.to_vec();
            let first = sums()?;
            assert!(
                first
                    .iter()
                    .zip(&exact)
                    .all(|(&ours, exact)| (f64::from(ours) - exact).abs() <= 5e-7 * exact)
            );
            assert_eq!(sums()?, first);
            assert_eq!(at.bincount(bins as usize)?.to_vec()?, counts);
        }
        Ok(())
    });
}

#[test]
fn sorted_positions_add_whole_slices_and_leave_other_bins_alone() {
    on_every_device(|queue| {
        let (len, bins) = (200_000, 9000);
        let at = Vec::from_iter(
            (0..len).map(|i| i * bins / len / 5 * 5 + 1 + i * bins / len % 5 * 4 / 5),
        );
        let values = usm_ndarray::ndarray::Array3::from_shape_fn((2, len, 3), |(i, j, k)| {
            ((i + j * k) % 7) as f32 - 2.0
        });
        let mut expected = usm_ndarray::ndarray::Array3::from_elem((2, bins, 3), -0f32);
        let mut ours = UsmArray::from_ndarray(&expected, queue)?;
        values.indexed_iter().for_each(|((i, j, k), x)| expected[(i, at[j], k)] += x);
        ours.scatter_add(Axis(1), &at[..], UsmArray::from_ndarray(&values, queue)?)?;
        assert_same(&ours.to_ndarray()?, &expected, "the sums");
        Ok(())
    });
}

#[test]
fn complex_values_are_added_part_by_part() {
    on_every_device(|queue| {
        let z = |re: f32, im: f32| Complex::new(re, im);
        let mut sums = UsmArray::from_slice(&[z(1.0, 1.0); 2], queue)?;
        let values = UsmArray::from_slice(&[z(1e20, 2.0), z(3.0, 4.0), z(1e20, 5.0)], queue)?;
        sums.scatter_add(Axis(0), UsmArray::from_slice(&[0i64, 1, 0], queue)?, values)?;
        assert_eq!(sums.to_vec()?, [z(2e20, 8.0), z(4.0, 5.0)]);
        Ok(())
    });
}

#[test]
fn an_index_whose_range_is_known_takes_no_check() {
    on_every_device(|queue| {
        let (x, at) = (
            UsmArray::from_slice(&[10, 11, 12], queue)?,
            UsmArray::from_slice(&[-7i64, 5, 9], queue)?,
        );
        let wrapped = x.select(Axis(0), &at % 3);
        assert!(!wrapped.explain()?.contains("check"));
        assert_eq!(wrapped.to_vec()?, [12, 12, 10]);
        for unsure in [&at % 6, &at % 3 + 1, (&at % 3 + i64::MAX).maximum(-9), at.minimum(2)] {
            assert!(message(x.select(Axis(0), unsure).to_vec()).contains("select"));
        }
        Ok(())
    });
}

#[test]
fn the_first_k_are_those_of_a_stable_sort() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(4);
        let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0];
        for (len, k, rarity) in
            [(1000, 1, 2000), (1000, 3, 1), (4099, 10, 3000), (100_003, 200, 9000)]
        {
            let value = |rng: &mut Rng| match rng.usize(..rarity) {
                0 => special[rng.usize(..2 + 3 * usize::from(rarity > 1))],
                _ => rng.i32(-300..300) as f32,
            };
            let host = Array2::from_shape_simple_fn((len, 2), || value(rng));
            let x = UsmArray::from_ndarray(&host, queue)?;
            let found =
                [x.bottom_k(k, Axis(0)).1.to_ndarray()?, x.top_k(k, Axis(0)).1.to_ndarray()?];
            for (column, values) in host.columns().into_iter().enumerate() {
                let order =
                    |a: &usize, b: &usize| (values[*a] + 0.0).total_cmp(&(values[*b] + 0.0));
                let mut sorted = [(); 2].map(|()| Vec::from_iter(0..len));
                sorted[0].sort_by(order);
                sorted[1].sort_by(|a, b| order(b, a));
                for (ours, sorted) in found.iter().zip(sorted) {
                    assert_eq!(ours.column(column).mapv(|at| at as usize).to_vec(), sorted[..k]);
                }
            }
        }
        Ok(())
    });
}

#[test]
fn membership_is_equality_of_numbers() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(5);
        for count in [0, 3, 9, 50_000] {
            let mut random =
                |len| Array1::from_shape_simple_fn(len, || rng.i64(-40_000..40_000) << 32);
            let (x, among) = (random(20_000), random(count));
            let set: HashSet<_> = among.iter().collect();
            let ours = UsmArray::from_ndarray(&x, queue)?
                .isin(UsmArray::from_ndarray(&among, queue)?)
                .to_ndarray()?;
            assert_eq!(ours, x.map(|x| set.contains(x)));
        }
        let x = UsmArray::from_slice(&[0.0, f32::NAN, 1.5, 2.0], queue)?;
        let among = UsmArray::from_slice(&[-0.0, f32::NAN, 1.5].repeat(5), queue)?;
        assert_eq!(x.isin(&among).to_ndarray()?, array![true, false, true, false]);
        Ok(())
    });
}

#[test]
fn a_long_sum_in_one_bin_does_not_drift() {
    on_every_device(|queue| {
        if !queue.device().has_f64() {
            crate::skip(queue, "it has no f64");
            return Ok(());
        }
        let sum =
            UsmArray1::<u8>::zeros(1_000_000, queue)?.bincount_weighted(0.1f64, 1)?.to_vec()?[0];
        assert!((sum - 1e5).abs() <= 4e5 * f64::EPSILON, "{sum}");
        Ok(())
    });
}

#[test]
fn a_short_reduction_is_added_once() {
    on_every_device(|queue| {
        let (pairs, mut sums) =
            (UsmArray2::<f32>::ones((5, 2), queue)?, UsmArray1::zeros(2, queue)?);
        sums.scatter_add(Axis(0), [0, 1, 1, 0, 1], pairs.sum_axis(Axis(1)))?;
        assert_eq!(sums.to_vec()?, [4.0, 6.0]);
        let counts = UsmArray::from_slice(&[1u8, 0, 1, 1, 1], queue)?;
        assert_eq!(
            counts.bincount_weighted(pairs.cast::<i32>().max_axis(Axis(1)), 0)?.to_vec()?,
            [1, 4]
        );
        Ok(())
    });
}
