//! Results that a type can hold are exact, and no constant is rounded to 16 bits before its use.

use crate::support::samples::{Sample, for_types};
use crate::support::*;
use usm_ndarray::half::{bf16, f16};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Float, Inexact, Result, prelude::*};

fn narrow<T: Float>(z: Complex<f64>) -> Complex<T> {
    Complex::new(T::from(z.re).unwrap(), T::from(z.im).unwrap())
}

fn upload<T: Float>(values: &[Complex<f64>], queue: &Queue) -> Result<UsmArray<Complex<T>, Ix1>>
where
    Complex<T>: Inexact,
{
    UsmArray::from_slice(&values.iter().map(|&z| narrow(z)).collect::<Vec<_>>(), queue)
}

#[test]
fn whole_powers_of_complex_numbers_are_numpys() {
    let (z, nan, inf) = (Complex::<f64>::new, f64::NAN, f64::INFINITY);
    // Base, exponent and power. NumPy's own is inexact from an exponent of 100 on, and NaN where
    // the power overflows before its reciprocal is taken.
    let mut cases = vec![
        [z(1.0, 1.0), z(-2.0, 0.0), z(0.0, -0.5)],
        [z(1.0, 1.0), z(98.0, 0.0), z(0.0, 2f64.powi(49))],
        [z(-2.0, 0.0), z(-99.0, 0.0), z(-(2f64.powi(-99)), 0.0)],
        [z(-1.0, 0.0), z(1_000_001.0, 0.0), z(-1.0, 0.0)],
        [z(0.0, 1.0), z(-1003.0, 0.0), z(0.0, 1.0)],
        [z(1e30, 1e30), z(-20.0, 0.0), z(0.0, 0.0)],
        [z(0.0, 0.0), z(0.0, 0.0), z(1.0, 0.0)],
        [z(0.0, 0.0), z(2.0, 1.0), z(0.0, 0.0)],
        [z(0.0, 0.0), z(-1.0, 0.0), z(nan, nan)],
        [z(0.0, 0.0), z(0.0, 1.0), z(nan, nan)],
        [z(nan, 0.0), z(0.0, 0.0), z(1.0, 0.0)],
        [z(1.0, 0.0), z(nan, 0.0), z(nan, nan)],
        [z(inf, 0.0), z(1.0, 0.0), z(inf, 0.0)],
    ];
    for (re, im, n) in (0..49 * 9).map(|i| (i % 7 - 3, i / 7 % 7 - 3, i / 49)) {
        let power = Complex::new(re, im).powu(n as u32);
        cases.push([(re, im), (n, 0), (power.re, power.im)].map(|(a, b)| z(a.into(), b.into())));
    }
    let column = |at: usize| cases.iter().map(|case| case[at]).collect::<Vec<_>>();
    on_every_device(|queue| {
        for_types!(queue, T in [f32, f64] {
            let (bases, exponents) = (upload::<T>(&column(0), queue)?, upload(&column(1), queue)?);
            for (found, case) in bases.pow(&exponents).to_vec()?.into_iter().zip(&cases) {
                let right = narrow::<T>(case[2]);
                assert!(found == right || found.is_same(right), "{case:?}: {found}");
            }
            assert_eq!(bases.powi(-20).to_vec()?[5], Complex::new(0.0, 0.0));
        });
        Ok(())
    });
}

#[test]
fn small_whole_powers_of_whole_floats_are_exact() {
    let cases = (-12..=12i32).flat_map(|base| (0..=5).map(move |n| [base, n, base.pow(n as u32)]));
    on_every_device(|queue| {
        for_types!(queue, T in [floats] {
            let column = |at: usize| Vec::from_iter(cases.clone().map(|case| T::small(case[at])));
            let [bases, exponents, powers] = [0, 1, 2].map(column);
            let bases = UsmArray::from_slice(&bases, queue)?;
            assert_eq!(bases.pow(UsmArray::from_slice(&exponents, queue)?).to_vec()?, powers);
        });
        Ok(())
    });
}

#[test]
fn complex_functions_of_base_two_and_ten_do_not_round_its_logarithm() {
    let whole: Vec<_> = (-126..=127).map(|n| Complex::from(f64::from(n))).collect();
    let powers: Vec<_> = (-126..=127).map(|n| Complex::from(2f64.powi(n))).collect();
    let tens: Vec<_> = (1..=30).map(|n| Complex::from(10f64.powi(n))).collect();
    // 2^(1000i), from mpmath.
    let rotation = Complex::new(-0.41323201793194064, 0.9106257734963887);
    on_every_device(|queue| {
        for_types!(queue, T in [f32, f64] {
            let (whole, powers) = (upload::<T>(&whole, queue)?, upload::<T>(&powers, queue)?);
            assert_eq!(whole.exp2().to_vec()?, powers.to_vec()?);
            assert_eq!(powers.log2().re().to_vec()?, powers.re().log2().to_vec()?);
            let tens = upload::<T>(&tens, queue)?;
            assert_eq!(tens.log10().re().to_vec()?, tens.re().log10().to_vec()?);
            let found = upload::<T>(&[Complex::new(0.0, 1000.0)], queue)?.exp2().to_vec()?[0];
            assert!((found - narrow::<T>(rotation)).l1_norm() < 4.0 * T::EPSILON, "{found}");
        });
        Ok(())
    });
}

#[test]
fn angles_of_sixteen_bits_are_converted_as_in_numpy() {
    on_every_device(|queue| {
        let seventeen = UsmArray::from_slice(&[f16::from_f32(17.0)], queue)?;
        assert_eq!(seventeen.to_radians().to_vec()?, [f16::from_f32(0.29663)]);
        macro_rules! check {
            ($($t:ident $f:ident),*) => { $(
                let all: Vec<_> = (0..=u16::MAX).map($t::from_bits).collect();
                let found = UsmArray::from_slice(&all, queue)?.$f().to_vec()?;
                for (x, found) in all.into_iter().zip(found) {
                    let right = x.to_f32().$f();
                    let is_flushed = [x.to_f32(), right].map(|it| subnormals::is_flushed($t::name(), it.into()));
                    assert!(found.is_same($t::from_f32(right)) || is_flushed.contains(&true), "{x} gives {found}");
                }
            )* };
        }
        check!(f16 to_radians, f16 to_degrees, bf16 to_radians, bf16 to_degrees);
        Ok(())
    });
}
