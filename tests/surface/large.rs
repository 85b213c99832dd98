//! Shapes that are large enough to reach each kernel, against ndarray and plain Rust.

use crate::fixture::is_thorough;
use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use usm_ndarray::ndarray::{Array, Array1, ArrayD, Dimension, Zip};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Numeric, Ordered, Result, half::f16, prelude::*};

/// One long row, a few long ones, many short ones, and columns of each sort.
const ROWS: [(&[usize], usize); 10] = [
    (&[150_001], 0),
    (&[3000, 7], 1),
    (&[3, 20_000], 1),
    (&[9000, 5], 0),
    (&[70, 600], 1),
    (&[40, 1100], 0),
    (&[65_536], 0),
    (&[5, 2049, 3], 1),
    (&[300, 128], 1),
    (&[2, 2, 4097], 2),
];

/// Calls `check` with a shape and an axis: first those of `ROWS`, and then random ones.
fn for_rows(
    queue: &Queue,
    sample: usize,
    check: impl Fn(&mut Rng, &[usize], Axis) -> Result<()>,
) -> Result<()> {
    for seed in 0..if is_thorough(queue) { ROWS.len() + 12 } else { sample } {
        let rng = &mut Rng::with_seed(seed as u64);
        let (shape, axis) =
            ROWS.get(seed).map(|row| (row.0.to_vec(), row.1)).unwrap_or_else(|| {
                let mut shape = random_shape(rng, 3, 30_000);
                shape.extend(shape.is_empty().then_some(33));
                let axis = rng.usize(..shape.len());
                (shape, axis)
            });
        println!("shape {shape:?}, axis {axis}");
        check(rng, &shape, Axis(axis))?;
    }
    Ok(())
}

/// Applies `f` to each lane along an axis.
fn by_lanes<T: Copy, U: Sample>(
    x: &ArrayD<T>,
    axis: Axis,
    f: impl Fn(Vec<T>) -> Vec<U>,
) -> ArrayD<U> {
    let mut result = ArrayD::from_elem(x.shape(), U::small(0));
    Zip::from(result.lanes_mut(axis))
        .and(x.lanes(axis))
        .for_each(|mut to, from| to.assign(&Array1::from(f(from.to_vec()))));
    result
}

fn running<T: Copy>(x: &ArrayD<T>, axis: Axis, f: impl Fn(T, T) -> T) -> ArrayD<T> {
    let mut result = x.clone();
    result.accumulate_axis_inplace(axis, |&before, x| *x = f(before, *x));
    result
}

#[test]
fn integer_scans_are_exact() {
    on_every_device(|queue| {
        for_rows(queue, 5, |rng, shape, axis| {
            let host = random_array(rng, shape, |rng| rng.i64(..) | 1);
            let (sums, products) =
                (running(&host, axis, i64::wrapping_add), running(&host, axis, i64::wrapping_mul));
            let (plain, mut x) =
                (UsmArray::from_ndarray(&host, queue)?, scattered(rng, &host, queue)?);
            assert_same(&plain.cumsum(axis).to_ndarray()?, &sums, "cumsum");
            let (bytes, both) =
                (x.cast::<u8>().cumsum(axis).cast::<u8>(), x.cumprod(axis) - &plain);
            let (bytes, both) = (bytes, both).eval()?;
            assert_same(&bytes.to_ndarray()?, &sums.mapv(|n| n as u8), "bytes");
            let expected = Zip::from(&products).and(&host).map_collect(|p, &x| p.wrapping_sub(x));
            assert_same(&both.to_ndarray()?, &expected, "cumprod");
            x.update(|x| x.cumsum(axis))?;
            assert_same(&x.to_ndarray()?, &sums, "in place");
            Ok(())
        })
    });
}

#[test]
fn float_scans_and_statistics_are_accurate() {
    on_every_device(|queue| {
        for_rows(queue, 2, |rng, shape, axis| {
            let host = random_array(rng, shape, |rng| 1.0 + rng.f32());
            let (x, wide) = (scattered(rng, &host, queue)?, host.mapv(f64::from));
            let logs = running(&wide.exp(), axis, |a, b| a + b).ln();
            let checks = [
                ("cumsum", x.cumsum(axis), running(&wide, axis, |a, b| a + b)),
                ("cumulative_logsumexp", x.cumulative_logsumexp(axis), logs),
                ("logsumexp", x.logsumexp_axis(axis), wide.exp().sum_axis(axis).ln()),
                ("norm", x.norm_axis(axis), wide.pow2().sum_axis(axis).sqrt()),
                ("var", x.var_axis(axis, 0.0), wide.var_axis(axis, 0.0)),
            ];
            for (name, got, expected) in checks {
                Zip::from(&got.to_ndarray()?).and(&expected).for_each(|&got, &expected| {
                    let error = (f64::from(got) - expected).abs();
                    assert!(error <= 2e-6 * expected, "{name} is {got}, not {expected}");
                });
            }
            Ok(())
        })
    });
}

#[test]
fn small_terms_are_not_lost_beside_a_large_total() {
    on_every_device(|queue| {
        // Many rows, so that none is split into chunks. Each term is under half a ULP of the total.
        let (rows, len, large) = (64, 4001, 2f32.powi(26));
        let host = Array::from_shape_fn((rows, len), |(_, at)| if at == 0 { large } else { 0.25 });
        let x = UsmArray::from_ndarray(&host, queue)?;
        let logs = x.ln().cumulative_logsumexp(Axis(1)).to_ndarray()?;
        assert!((f64::from(logs[[1, len - 1]]) - f64::from(large + 1000.0).ln()).abs() < 6e-6);
        let mut sums = UsmArray::zeros((rows, 1), queue)?;
        sums.scatter_add(Axis(1), UsmArray::<i64, _>::zeros(len, queue)?, &x)?;
        for sum in [sums.get((1, 0))?, x.cumsum(Axis(1)).to_ndarray()?[[1, len - 1]]] {
            assert!((sum - large - 1000.0).abs() <= 64.0, "{sum}");
        }
        Ok(())
    });
}

#[test]
fn an_infinity_stays_in_a_scan_until_the_other_one_comes() {
    on_every_device(|queue| {
        for_rows(queue, 2, |rng, shape, axis| {
            let rarity = shape[axis.index()];
            let rare = [f32::INFINITY, f32::NEG_INFINITY];
            let value = |rng: &mut Rng| rare.get(rng.usize(..rarity)).copied().unwrap_or(1.0);
            let host = random_array(rng, shape, value);
            let x = UsmArray::from_ndarray(&host, queue)?;
            let (sums, products) = (x.cumsum(axis), x.cumprod(axis)).eval()?;
            assert_same(&sums.to_ndarray()?, &running(&host, axis, |a, b| a + b), "cumsum");
            assert_same(&products.to_ndarray()?, &running(&host, axis, |a, b| a * b), "cumprod");
            Ok(())
        })
    });
}

/// The stable order, with NaN last.
fn order<T: PartialOrd>(lane: &[T], is_descending: bool) -> Vec<usize> {
    let is_nan = |x: &T| x.partial_cmp(x).is_none();
    let directed = |order: Ordering| if is_descending { order.reverse() } else { order };
    let mut order: Vec<_> = (0..lane.len()).collect();
    order.sort_by(|&i, &j| {
        let (x, y) = (&lane[i], &lane[j]);
        x.partial_cmp(y).map_or_else(|| is_nan(x).cmp(&is_nan(y)), directed)
    });
    order
}

fn sorts<T: Sample + Ordered>(queue: &Queue, sample: usize) -> Result<()> {
    for_rows(queue, sample, |rng, shape, axis| {
        let host = random_array(rng, shape, T::any);
        let (x, is_descending) = (scattered(rng, &host, queue)?, rng.bool());
        let (values, positions) = match is_descending {
            true => (x.sort_descending(axis), x.argsort_descending(axis)),
            false => (x.sort(axis), x.argsort(axis)),
        };
        let expected = by_lanes(&host, axis, |lane| {
            order(&lane, is_descending).into_iter().map(|at| at as i64).collect()
        });
        assert_same(&positions.to_ndarray()?, &expected, ("argsort", is_descending));
        let expected = by_lanes(&host, axis, |lane| {
            order(&lane, is_descending).into_iter().map(|at| lane[at]).collect()
        });
        assert_same(&values.to_ndarray()?, &expected, ("sort", is_descending));
        Ok(())
    })
}

#[test]
fn sorts_of_floats_are_stable_with_nan_last() {
    on_every_device(|queue| {
        sorts::<f32>(queue, 5)?;
        for_types!(queue, T in [f16, f64] { sorts::<T>(queue, 1)? });
        Ok(())
    });
}

#[test]
fn sorts_of_integers_are_stable() {
    on_every_device(|queue| sorts::<u8>(queue, 1).and_then(|()| sorts::<i64>(queue, 1)));
}

#[test]
fn gathers_and_scatters_take_repeats_in_order() {
    on_every_device(|queue| {
        for_rows(queue, 2, |rng, shape, axis| {
            let (host, len) = (random_array(rng, shape, |rng| rng.i32(..)), shape[axis.index()]);
            let span = [len, len.min(3)][rng.usize(..2)];
            let at: Vec<_> = (0..len + 3).map(|_| rng.usize(..span)).collect();
            let signed = at.iter().map(|&at| at as i64 - if rng.bool() { len as i64 } else { 0 });
            let indices = UsmArray::from_slice(&signed.collect::<Vec<_>>(), queue)?;
            let [mut x, mut y] = [(); 2].map(|()| scattered(rng, &host, queue).unwrap());
            let picked = host.select(axis, &at);
            assert_same(&x.select(axis, &indices).to_ndarray()?, &picked, "select");

            let values = random_array(rng, picked.shape(), |rng| rng.i32(..));
            let (mut put, mut added) = (host.clone(), host);
            for (&at, values) in at.iter().zip(values.axis_iter(axis)) {
                put.index_axis_mut(axis, at).assign(&values);
                added
                    .index_axis_mut(axis, at)
                    .zip_mut_with(&values, |x, &y| *x = x.wrapping_add(y));
            }
            let values = scattered(rng, &values, queue)?;
            x.put(axis, &indices, &values)?;
            assert_same(&x.to_ndarray()?, &put, "put");
            y.scatter_add(axis, &indices, &values)?;
            assert_same(&y.to_ndarray()?, &added, "scatter_add");

            let order = values.argsort(axis).eval()?;
            let mut back = UsmArray::zeros_like(&values)?;
            back.put_along_axis(axis, &order, values.take_along_axis(axis, &order))?;
            assert_same(&back.to_ndarray()?, &values.to_ndarray()?, "there and back");
            Ok(())
        })
    });
}

#[test]
fn compaction_keeps_row_major_order() {
    on_every_device(|queue| {
        for_rows(queue, 2, |rng, shape, _| {
            let (host, bound) = (random_array(rng, shape, |rng| rng.i16(0..900)), rng.i16(1..900));
            let mut x = scattered(rng, &host, queue)?;
            let (positions, kept): (Vec<_>, Vec<i16>) =
                host.indexed_iter().filter(|pair| *pair.1 < bound).unzip();
            let mask = x.less(bound).eval()?;
            let extracted = x.extract(x.less(bound))?;
            assert_eq!(extracted.to_vec()?, kept);
            let coordinates = mask.nonzero()?;
            assert_eq!(coordinates.len(), shape.len());
            for (axis, found) in coordinates.iter().enumerate() {
                assert!(found.to_vec()?.into_iter().eq(positions.iter().map(|at| at[axis] as i64)));
            }
            x.place(&mask, -&extracted)?;
            assert_same(&x.to_ndarray()?, &host.mapv(|x| if x < bound { -x } else { x }), "place");
            Ok(())
        })
    });
}

#[test]
fn sets_and_counts_agree_with_a_map() {
    on_every_device(|queue| {
        for_rows(queue, 1, |rng, shape, _| {
            let top = [3, 500, 60_000][rng.usize(..3)];
            let host = random_array(rng, shape, |rng| rng.i32(0..top));
            let (x, mut seen) = (scattered(rng, &host, queue)?, BTreeMap::new());
            for (at, &value) in host.iter().enumerate() {
                seen.entry(value).or_insert((at as i64, 0)).1 += 1;
            }
            let (all, values) = (x.unique_all()?, seen.keys().copied().collect::<Vec<_>>());
            assert_eq!(all.values.to_vec()?, values);
            let (firsts, counts): (Vec<_>, Vec<i64>) = seen.values().copied().unzip();
            assert_eq!((all.indices.to_vec()?, all.counts.to_vec()?), (firsts, counts));
            let ranks = host.mapv(|x| values.binary_search(&x).unwrap() as i64);
            assert_same(&all.inverse_indices.to_ndarray()?, &ranks, "inverse");
            assert_same(&all.values.searchsorted(&x).to_ndarray()?, &ranks, "searchsorted");
            let is_in = host.mapv(|x| seen.contains_key(&(x + 1)));
            assert_same(&(&x + 1).isin(&x).to_ndarray()?, &is_in, "isin");
            let again = all.values.repeat_each(Axis(0), &all.counts)?;
            assert_eq!(again.to_vec()?, x.expr().flatten().sort(Axis(0)).to_vec()?);

            let bins = (0..=values[values.len() - 1]).map(|x| seen.get(&x).map_or(0, |x| x.1));
            assert!(x.bincount(0)?.to_vec()?.into_iter().eq(bins.clone()));
            let halves = x.bincount_weighted(0.5f32, 0)?.to_vec()?;
            assert!(halves.into_iter().eq(bins.map(|count| count as f32 / 2.0)));
            Ok(())
        })
    });
}

/// The two stacks, and `m`, `k` and `n`: past a tile each way, thin, short and batched.
const PRODUCTS: [(&[usize], &[usize], [usize; 3]); 9] = [
    (&[], &[], [67, 35, 130]),
    (&[2, 1], &[3], [33, 17, 70]),
    (&[], &[], [5, 3000, 4]),
    (&[], &[], [300, 300, 1]),
    (&[], &[], [1, 500, 270]),
    (&[200], &[200], [9, 10, 11]),
    (&[], &[], [128, 128, 256]),
    (&[3], &[], [64, 3, 64]),
    (&[], &[2, 2], [3, 40, 700]),
];

/// Small whole numbers, whose sums are exact in any order.
fn products<T: Sample + Numeric>(queue: &Queue, sample: usize) -> Result<()> {
    let rng = &mut Rng::with_seed(5);
    for (left, right, [m, k, n]) in
        PRODUCTS.into_iter().take(if is_thorough(queue) { PRODUCTS.len() } else { sample })
    {
        let mut operand = |stack: &[usize], matrix: [usize; 2]| {
            let value = |rng: &mut Rng| T::small(rng.i32(-1..2));
            random_array(rng, &[stack, &matrix].concat(), value)
        };
        let (a, b) = (operand(left, [m, k]), operand(right, [k, n]));
        let stack = ArrayD::<u8>::zeros(left) + ArrayD::<u8>::zeros(right);
        let full = |matrix: [usize; 2]| [stack.shape(), &matrix].concat();
        let stacked = |x: &ArrayD<T>, [rows, columns]: [usize; 2]| {
            let all = x.broadcast(full([rows, columns])).unwrap().iter().copied().collect();
            Array::from_shape_vec((stack.len(), rows, columns), all).unwrap()
        };
        let (rows, columns) = (stacked(&a, [m, k]), stacked(&b, [k, n]));
        let expected = Array::from_shape_fn((stack.len(), m, n), |(at, i, j)| {
            (0..k).fold(T::zero(), |sum, l| sum + rows[[at, i, l]] * columns[[at, l, j]])
        });
        for _ in 0..if is_thorough(queue) { 3 } else { 1 } {
            let (a, b) = (scattered(rng, &a, queue)?, scattered(rng, &b, queue)?);
            let got = a.dot(&b).to_ndarray()?;
            assert_eq!(got.raw_dim().slice(), full([m, n]));
            assert!(
                got.iter().eq(&expected),
                "{} by {:?} and {:?}",
                T::name(),
                a.strides(),
                b.strides()
            );
        }
    }
    Ok(())
}

#[test]
fn matrix_products_are_exact_on_whole_numbers() {
    on_every_device(|queue| {
        products::<f32>(queue, 5)?;
        products::<Complex<f32>>(queue, 1)?;
        for_types!(queue, T in [i32, i16, f16, f64] { products::<T>(queue, 2)? });
        Ok(())
    });
}
