//! Every operator and method, against the same device function on the host.

use crate::support::{samples::Sample, *};
use fastrand::Rng;
use usm_ndarray::half::{bf16, f16};
use usm_ndarray::kernel::{Item, device_fn, erf, erfc, kernel};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Float, Result, prelude::*};

/// Defines `$name`, which checks that a list of expressions gives what it gives on the host.
macro_rules! table {
    ($name:ident[$($generic:tt)*]($x:ident, $y:ident: $t:ty) -> [$out:ty; $n:literal]
        $body:block) => {
        fn $name<$($generic)*>(
            queue: &Queue,
            sample: impl Fn(&mut Rng) -> $t,
            is_same: impl Fn($out, $out) -> bool,
        ) -> Result<()> {
            #[device_fn]
            fn row<$($generic)*>($x: $t, $y: $t) -> [$out; $n] $body

            #[kernel]
            fn rows<$($generic)*>(
                item: Item,
                pairs: &UsmRef<$t, Ix2>,
                out: &mut UsmRef<$out, Ix2>,
            ) {
                let i = item.global_id(0);
                let results = row(pairs[[i, 0]], pairs[[i, 1]]);
                for j in 0..results.len() {
                    out[[i, j]] = results[j];
                }
            }

            let mut rng = Rng::with_seed(1);
            let pairs: Vec<$t> = (0..1000).map(|_| sample(&mut rng)).collect();
            let mut out = UsmArray::from_elem((500, $n), <$out>::small(0), queue)?;
            let on_device = UsmArray::from_shape_vec((500, 2), pairs.clone(), queue)?;
            rows::launch(500, &on_device, &mut out)?;
            for (pair, found) in pairs.chunks(2).zip(out.to_vec()?.chunks($n)) {
                for (at, (&x, y)) in found.iter().zip(row(pair[0], pair[1])).enumerate() {
                    assert!(is_same(x, y), "expression {at} of {pair:?} is {x:?}, not {y:?}");
                }
            }
            Ok(())
        }
    };
}

table!(exact[T: Float + Sample](x, y: T) -> [T; 21] {
    let (half, one) = (T::from(0.5).unwrap(), T::one());
    let flags = x.is_nan() as u8 + 2 * x.is_infinite() as u8 + 4 * x.is_finite() as u8
        + 8 * (x <= y) as u8 + 16 * (x != y) as u8 + 32 * y.is_sign_negative() as u8
        + 64 * x.is_sign_positive() as u8;
    [
        x + y, x - y, x * y, -x, x * x - y * y, x.abs(), x.floor(), x.ceil(), x.trunc(), x.round(),
        (x + half).round(), x.fract(), x.signum(), x.min(half), half.max(y), x.clamp(-one, one),
        T::from(flags).unwrap(), x / y, x % y, T::sqrt(x), x.recip(),
    ]
});

#[test]
fn float_arithmetic_rounds_as_on_the_host() {
    on_every_device(|queue| {
        exact(queue, f32::any, f32::is_same)?;
        exact(queue, f16::any, f16::is_same)?;
        exact(queue, bf16::any, bf16::is_same)?;
        if !f64::is_on(queue) {
            crate::skip(format_args!("f64 arithmetic in kernels: {} lacks it", queue.device()));
            return Ok(());
        }
        exact(queue, f64::any, f64::is_same)
    });
}

table!(functions[](x, y: f32) -> [f32; 35] {
    let (sin, cos) = x.sin_cos();
    [
        x.cbrt(), x.hypot(y), x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log(y + 2.0), x.log2(),
        x.log10(), x.ln_1p(), x.powf(y), x.powi(3), x.powi(-2), x.powi((y * 9.0) as i32 - 4), sin,
        cos, x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y), x.sinh(),
        x.cosh(), x.tanh(), x.asinh(), (x + 1.0).acosh(), x.atanh(), erf(x), erfc(y),
        x.mul_add(y, 2.0),
        (x * 9.0).round_ties_even().copysign(y - 0.5), f32::from_bits(x.to_bits() ^ 1 << 31),
        f16::from_f32(x).to_f32() * std::f32::consts::PI,
    ]
});

#[test]
fn float_functions_are_close_to_the_hosts() {
    let is_close = |x: f32, y: f32| (x - y).abs() <= 1e-5 * (1.0 + y.abs());
    on_every_device(|queue| functions(queue, |rng| 0.05 + 0.9 * rng.f32(), is_close));
}

macro_rules! integers {
    ($name:ident $t:ty, |$x:ident, $y:ident| $($own:expr),*) => {
        table!($name[]($x, $y: $t) -> [$t; 25] {
            let (divisor, amount) = (($y & 63) + 1, $y as u32 % <$t>::BITS);
            let mut changed = $x;
            changed ^= $y;
            changed >>= amount;
            [
                $x.wrapping_add($y), $x.wrapping_sub($y), $x.wrapping_mul($y), $x.wrapping_neg(),
                $x / divisor, $x % divisor, $x / 7, !$x & $y | 1, $x << amount, changed, $x.min($y),
                $x.clamp(3, 90), ($x & 3).pow(amount % 4), $x.abs_diff($y) as $t,
                $x.saturating_add($y), $x.saturating_sub($y), $x.rotate_left($y as u32),
                $x.rotate_right(3), $x.count_ones() as $t, $x.leading_zeros() as $t,
                $x.trailing_zeros() as $t, ($x as f32 * 1.5) as $t, $($own),*
            ]
        });
    };
}
integers!(bytes i8, |x, y| x.div_euclid(-(y & 7) - 2), x.rem_euclid(-5),
    (x | 1).abs() * y.signum());
integers!(words u32, |x, y| x.div_ceil(y | 1), x.rem_euclid(9), x.max(4_000_000_000));
integers!(longs i64, |x, y| x.div_euclid(y & 7 | 1), x.rem_euclid(6), x.max(-1 << 40));

#[test]
fn integer_methods_give_the_hosts_results() {
    on_every_device(|queue| {
        bytes(queue, i8::any, i8::is_same)?;
        words(queue, u32::any, u32::is_same)?;
        longs(queue, i64::any, i64::is_same)
    });
}

table!(complex[](z, w: Complex<f32>) -> [Complex<f32>; 10] {
    let mut changed = [z, w];
    let mut own = z;
    (changed[1].im, own.re) = (z.re, w.im);
    own *= w;
    [
        z * w + z / w, 2.0 * z - 1.0, 1.0 - z / 4.0, 3.0 / z, z.conj(), z.exp(), z.sqrt(),
        Complex::new(z.norm() + w.norm_sqr(), w.arg()), changed[1], own,
    ]
});

#[test]
fn complex_numbers_mix_with_real_ones() {
    let sample = |rng: &mut Rng| Complex::new(rng.f32() + 0.5, rng.f32() - 0.5);
    on_every_device(|queue| complex(queue, sample, |x, y| (x - y).norm() < 1e-5));
}

#[kernel]
fn edges(x: &UsmRef<i32, Ix1>, out: &mut UsmRef<i32, Ix1>) {
    let (five, zero, least) = (x[0], x[1], x[2]);
    let results = [five / zero, least / (zero - 1), least - 1, 3 << (five + 28), -20 >> (five * 8)];
    for i in 0..5 {
        out[i] = results[i];
    }
    for _ in (0..5).step_by(zero as usize) {
        out[0] = -1;
    }
    out[5] = (1.000_000_1 * five.signum() as f32).to_bits() as i32 & 1;
}

#[test]
fn where_rust_panics_a_kernel_does_as_an_expression_does() {
    on_every_device(|queue| {
        let mut out = UsmArray::zeros(6, queue)?;
        edges::launch(1, &UsmArray::from_slice(&[5, 0, i32::MIN], queue)?, &mut out)?;
        assert_eq!(out.to_vec()?, [0, i32::MIN, i32::MAX, 0, -1, 1]);
        Ok(())
    });
}

#[kernel]
fn hidden_negation(x: &UsmRef<i32, Ix1>, out: &mut UsmRef<i32, Ix1>) {
    out[0] = x[0].max(x[1] - (x[1] + x[2])).max(x[3]);
}

/// NVIDIA's optimiser finds the negation, and its assembler can then lose it.
#[test]
fn a_difference_that_is_a_negation_keeps_its_sign() {
    on_every_device(|queue| {
        let mut out = UsmArray::zeros(1, queue)?;
        hidden_negation::launch(1, &UsmArray::from_slice(&[-9, 4, 7, -8], queue)?, &mut out)?;
        assert_eq!(out.to_vec()?, [-7]);
        Ok(())
    });
}
