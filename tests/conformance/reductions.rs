//! Reductions over every sort of shape, since each sort has its own kernel.

use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use usm_ndarray::ndarray::{Array, ArrayD, arr0};
use usm_ndarray::{Numeric, Ordered, Result, half::f16, prelude::*};

/// Applies `f` to the elements of each result in row-major order, keeping the axes with length 1.
pub fn reference<T: Copy, U>(x: &ArrayD<T>, axes: &[Axis], f: impl Fn(&[T]) -> U) -> ArrayD<U> {
    let is_reduced = |&axis: &usize| axes.contains(&Axis(axis));
    let (reduced, kept): (Vec<_>, Vec<_>) = (0..x.ndim()).partition(is_reduced);
    let len: usize = reduced.iter().map(|&axis| x.shape()[axis]).product();
    let values: Vec<T> = x.view().permuted_axes([kept, reduced].concat()).iter().copied().collect();
    let shape: Vec<_> =
        (0..x.ndim()).map(|i| if is_reduced(&i) { 1 } else { x.shape()[i] }).collect();
    let rows = (0..shape.iter().product()).map(|row: usize| f(&values[row * len..][..len]));
    Array::from_shape_vec(shape, rows.collect()).unwrap()
}

/// The position of the first NaN, else of the first element that nothing beats.
fn best<T: PartialOrd>(row: &[T], beats: fn(&T, &T) -> bool) -> usize {
    let nan = row.iter().position(|x| x.partial_cmp(x).is_none());
    nan.unwrap_or_else(|| {
        (0..row.len()).fold(0, |at, i| if beats(&row[i], &row[at]) { i } else { at })
    })
}

pub fn random_axes(rng: &mut Rng, rank: usize) -> Vec<Axis> {
    let mut axes: Vec<_> = (0..rank).filter(|_| rng.u8(..5) < 3).map(Axis).collect();
    rng.shuffle(&mut axes);
    axes
}

fn extremes<T: Sample + Ordered>(
    rng: &mut Rng,
    shape: &[usize],
    axes: &[Axis],
    queue: &Queue,
) -> Result<()> {
    let rarity = rng.u32(1..100_000);
    // The extreme of two zeros may have either sign, so no rare value is a zero.
    let rare =
        |rng: &mut Rng| Some(T::any(rng)).filter(|&x| rng.u32(..rarity) == 0 && x != T::small(0));
    let host =
        random_array(rng, shape, |rng| rare(rng).unwrap_or_else(|| T::small(rng.i32(0..100))));
    let x = scattered(rng, &host, queue)?;
    let results =
        (x.min_keep(axes), x.argmax_keep(axes), x.argmin_keep(axes), x.count_nonzero_keep(axes));
    let (least, at_greatest, at_least, count) = results.eval()?;
    let what = (&x, axes);
    assert_same(&least.to_ndarray()?, &reference(&host, axes, |row| row[best(row, T::lt)]), what);
    assert_same(
        &at_greatest.to_ndarray()?,
        &reference(&host, axes, |row| best(row, T::gt) as i64),
        what,
    );
    assert_same(
        &at_least.to_ndarray()?,
        &reference(&host, axes, |row| best(row, T::lt) as i64),
        what,
    );
    let nonzero = |row: &[T]| row.iter().filter(|&&x| x != T::small(0)).count() as i64;
    assert_same(&count.to_ndarray()?, &reference(&host, axes, nonzero), what);
    Ok(())
}

#[test]
fn extremes_and_their_positions_are_found_in_every_type_and_layout() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(5);
        for _ in 0..rounds(queue, 20, 2) {
            for_types!(queue, T in [bool, ints, floats] {
                let shape = random_shape(rng, 4, 100_000);
                let axes = random_axes(rng, shape.len());
                extremes::<T>(rng, &shape, &axes, queue)?;
            });
        }
        Ok(())
    });
}

#[test]
fn sums_of_whole_numbers_are_exact_in_every_type_and_layout() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(6);
        for _ in 0..rounds(queue, 20, 2) {
            for_types!(queue, T in [ints, floats, complex] {
                let shape = random_shape(rng, 4, 100_000);
                let axes = random_axes(rng, shape.len());
                let whole = random_array(rng, &shape, |rng| rng.i32(-3..4));
                let x = scattered(rng, &whole.mapv(T::small), queue)?;
                // An unsigned type holds a negative number as a large one, and its sum widens.
                let widened = |&n: &i32| match T::name().starts_with('u') {
                    true => i128::from(n).rem_euclid(256i128.pow(size_of::<T>() as u32)),
                    false => n.into(),
                };
                let expected = reference(&whole, &axes, |row| {
                    <T as Numeric>::Total::whole(row.iter().map(widened).sum())
                });
                assert_same(&x.sum_keep(&axes[..]).to_ndarray()?, &expected, (&x, &axes));
            });
        }
        Ok(())
    });
}

#[test]
fn long_wide_narrow_and_short_rows_are_all_right() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(7);
        for shape in
            [[1, 1_000_003], [300_000, 4], [3, 200_001], [1024, 1024], [4001, 257], [40_000, 24]]
        {
            let host = random_array(rng, &shape, |rng| rng.i32(-99..100));
            let x = UsmArray::from_ndarray(&host, queue)?;
            for axis in [Axis(0), Axis(1)] {
                let (sum, at) = (x.sum_axis(axis), x.argmax_keep(axis)).eval()?;
                assert_same(
                    &sum.to_ndarray()?,
                    &host.sum_axis(axis).mapv(i64::from),
                    (shape, axis),
                );
                let expected = reference(&host, &[axis], |row| best(row, i32::gt) as i64);
                assert_same(&at.to_ndarray()?, &expected, (shape, axis));
                let centred = &host - &reference(&host, &[axis], |row| row[best(row, i32::gt)]);
                assert_same(&(&x - x.max_keep(axis)).to_ndarray()?, &centred, (shape, axis));
            }
            assert_same(&x.sum().to_ndarray()?, &arr0(host.sum().into()), shape);
        }
        Ok(())
    });
}

#[test]
fn the_error_of_a_float_sum_grows_like_a_trees() {
    on_every_device(|queue| {
        let (n, tenth) = (1 << 23, 0.1f32);
        let x = UsmArray::from_elem(n, tenth, queue)?;
        for columns in [1, 4, 64] {
            let exact = f64::from(tenth) * (n / columns) as f64;
            for sum in x.to_shape((n / columns, columns))?.sum_axis(Axis(0)).to_vec()? {
                assert!((f64::from(sum) / exact - 1.0).abs() < 1e-6, "{sum} for {exact}");
            }
        }
        let large = UsmArray::from_elem(100_000, f16::from_f32(60_000.0), queue)?;
        assert_eq!(large.mean().item()?, f16::from_f32(60_000.0));
        let mut spoilt = x;
        spoilt.slice_mut(s![12_345]).assign(f32::INFINITY)?;
        assert_eq!(spoilt.sum().item()?, f32::INFINITY);
        Ok(())
    });
}

#[test]
fn a_sum_has_the_same_bits_on_any_number_of_threads() {
    on_every_device(|queue| {
        let host = random_array(&mut Rng::with_seed(8), &[700, 3001], |rng| rng.f32() - 0.5);
        let x = UsmArray::from_ndarray(&host, queue)?;
        let sums = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| Result::<_>::Ok((x.sum().item()?, x.sum_axis(Axis(0)).to_vec()?)))
        };
        assert_eq!(sums(1)?, sums(5)?);
        Ok(())
    });
}

#[test]
fn reductions_of_nothing_give_their_identity() {
    on_every_device(|queue| {
        let x = UsmArray::<f32, _>::zeros((0, 3), queue)?;
        assert_eq!((x.sum_axis(Axis(0)).to_vec()?, x.count_nonzero().item()?), (vec![0.0; 3], 0));
        assert!(x.mean().item()?.is_nan());
        assert_eq!(x.sum_keep(Axis(1)).eval()?.shape(), [0, 1]);
        assert!(message(x.argmin().item()).contains("argmin of no elements"));
        Ok(())
    });
}
