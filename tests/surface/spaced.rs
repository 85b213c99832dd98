//! Evenly spaced values are exact where the type can hold them, and in order.

use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use usm_ndarray::prelude::*;

#[test]
fn linspace_is_correctly_rounded() {
    on_every_device(|queue| {
        assert_eq!(UsmArray::linspace(-1f32, 1.0, 83, queue)?.get(41)?, 0.0);
        for_types!(queue, T in [f32, f64] {
            let rng = &mut Rng::with_seed(1);
            for _ in 0..200 {
                // The weighted sums are exact, so that one division rounds them.
                let (start, end, steps) = (rng.i32(-20..20), rng.i32(-20..20), rng.i32(1..300));
                let right = |i| (start * (steps - i) + end * i) as T / steps as T;
                let found = UsmArray::linspace(start as T, end as T, steps as usize + 1, queue)?;
                assert_eq!(found.to_vec()?, (0..=steps).map(right).collect::<Vec<_>>());
            }
        });
        Ok(())
    });
}

#[test]
fn any_ends_are_met_and_the_values_between_are_in_order() {
    on_every_device(|queue| {
        for_types!(queue, T in [floats] {
            let (rng, zero) = (&mut Rng::with_seed(2), T::small(0));
            let mut checked = [0; 2];
            for _ in 0..150 {
                let (start, other, n) = (T::any(rng), T::any(rng), rng.usize(2..200));
                let end = if rng.bool() { other } else { T::from_bits(start.to_bits() ^ 3) };
                if !(start.is_finite() && end.is_finite()) {
                    continue;
                }
                let mut sequences = vec![UsmArray::linspace(start, end, n, queue)?];
                if start.min(end) > zero || start.max(end) < zero {
                    sequences.push(UsmArray::geomspace(start, end, n, queue)?);
                }
                for (values, count) in sequences.iter().zip(&mut checked) {
                    *count += 1;
                    let values = values.to_vec()?;
                    assert!(values[0].is_same(start) && values[n - 1].is_same(end), "{values:?}");
                    let is_next = |a: &T, b: &T| if start < end { a <= b } else { a >= b };
                    assert!(values.is_sorted_by(is_next), "{values:?}");
                }
            }
            assert!(!checked.contains(&0), "linspace and geomspace had {checked:?} cases");
        });
        Ok(())
    });
}

#[test]
fn infinite_and_extreme_ends_give_no_nan() {
    on_every_device(|queue| {
        for_types!(queue, T in [floats] {
            let ([zero, one, two], inf) = ([0, 1, 2].map(T::small), T::INFINITY);
            let linspace = |start, end, n| UsmArray::linspace(start, end, n, queue)?.to_vec();
            assert_eq!(linspace(inf, inf, 3)?, [inf; 3]);
            assert_eq!(linspace(zero, inf, 3)?, [zero, inf, inf]);
            assert_eq!(linspace(-inf, one, 3)?, [-inf, -inf, one]);
            assert_eq!(linspace(one, inf, 1)?, [one]);
            let half = T::MAX / two;
            assert_eq!(linspace(T::MIN, T::MAX, 5)?, [T::MIN, -half, zero, half, T::MAX]);
            let range = |start, end, step| UsmArray::range(start, end, step, queue)?.to_vec();
            assert_eq!(range(T::MIN, T::MAX, half)?, [T::MIN, -half, zero, half]);
            assert_eq!(range(zero, one, inf)?, [zero]);
            assert_eq!(range(zero, T::MIN_POSITIVE, T::MAX)?, [zero]);
            assert_eq!(UsmArray::geomspace(one, inf, 3, queue)?.to_vec()?, [one, inf, inf]);
            let powers =
                |base, start, end| UsmArray::logspace(base, start, end, 3, queue)?.to_vec();
            assert_eq!(powers(two, T::small(-2048), T::small(2048))?, [zero, one, inf]);
            assert_eq!(powers(two, T::MIN, T::MAX)?, [zero, one, inf]);
            assert_eq!(powers(zero, -one, one)?, [inf, one, zero]);
        });
        Ok(())
    });
}

#[test]
fn exact_powers_are_hit() {
    on_every_device(|queue| {
        for_types!(queue, T in [floats] {
            for (base, last) in [(2, 8), (3, 5), (10, 4)] {
                let n = last as usize + 1;
                let powers: Vec<_> = (0..=last).map(|n| T::small(i32::pow(base, n))).collect();
                let found = UsmArray::geomspace(powers[0], powers[n - 1], n, queue)?;
                assert_eq!(found.to_vec()?, powers);
                let [base, first, last] = [base, 0, last as i32].map(T::small);
                let found = UsmArray::logspace(base, first, last, 70 * (n - 1) + 1, queue)?;
                assert_eq!(found.slice(s![..;70]).to_vec()?, powers);
            }
        });
        for_types!(queue, T in [f32, f64] {
            let tens: Vec<T> = (-30..=22).map(|n| format!("1e{n}").parse().unwrap()).collect();
            assert_eq!(UsmArray::geomspace(1e-30, 1e22, 53, queue)?.to_vec()?, tens);
            assert_eq!(UsmArray::logspace(10.0, -30.0, 22.0, 53, queue)?.to_vec()?, tens);
            let found = UsmArray::<T, _>::geomspace(-1e6, -1.0, 7, queue)?;
            let expected = [6, 5, 4, 3, 2, 1, 0].map(|n| -i64::pow(10, n));
            assert_eq!(found.cast::<i64>().to_vec()?, expected);
        });
        let found = UsmArray::geomspace(3f32, 7.0, 1000, queue)?.to_vec()?;
        let right = |i| (3.0 * (7f64 / 3.0).powf(f64::from(i) / 999.0)) as f32;
        assert_eq!(found, (0..1000).map(right).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn an_index_past_the_precision_of_f32_is_not_rounded() {
    on_every_device(|queue| {
        let (n, last) = ((1 << 24) + 5, [1.0, 2.0, 3.0, 4.0]);
        let range = UsmArray::range(-16_777_216f32, 5.0, 1.0, queue)?;
        assert_eq!((range.len(), range.slice(s![-4..]).to_vec()?), (n, last.to_vec()));
        let even = UsmArray::linspace(-16_777_216f32, 4.0, n, queue)?;
        assert_eq!(even.slice(s![-4..]).to_vec()?, last);
        Ok(())
    });
}
