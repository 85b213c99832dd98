//! Error bounds, special values and exact results, with and without FMA.

use std::any::type_name;
use std::fmt::Debug;

use super::real::Real;
use super::*;

const SAMPLES: usize = if cfg!(debug_assertions) { 3_000 } else { 40_000 };

fn apply<F: Function<T>, T: Real>(x: T) -> [T; 2] {
    if F::needs_fallback(x) {
        return [F::fallback(x); 2];
    }
    [F::fast::<true>(x), F::fast::<false>(x)]
}

fn apply2<F: Function2<T>, T: Real>(x: T, y: T) -> [T; 2] {
    if F::needs_fallback(x, y) {
        return [F::fallback(x, y); 2];
    }
    [F::fast::<true>(x, y), F::fast::<false>(x, y)]
}

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        low + (high - low) * (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Values of every magnitude, with more of them where functions change most.
    fn argument<T: Real>(&mut self) -> T {
        let top = f64::from(T::BIAS + 1);
        let bottom = -top - f64::from(T::FRACTION_BITS);
        let sign = self.between(-1.0, 1.0).signum();
        let magnitude = match self.between(0.0, 7.0) as u32 {
            0 => self.between(bottom, top).exp2(),
            1 => self.between(-30.0, 22.0).exp2(),
            2 => self.between(0.0, 1.0),
            3 => self.between(0.0, 7.0),
            4 => self.between(0.0, -bottom),
            5 => self.between(0.0, 30.0),
            _ => 1.0 + self.between(-1.0, 1.0) * self.between(-50.0, 0.0).exp2(),
        };
        T::of(sign * magnitude)
    }
}

fn edge_cases<T: Real>() -> Vec<T> {
    let (normal, whole) = (T::min_positive_value(), T::integers_from());
    let mut values = vec![T::nan(), T::infinity(), T::max_value(), normal];
    values.extend([normal * T::epsilon(), normal - normal * T::epsilon()]);
    values.extend([T::one() + T::epsilon(), T::one() - T::epsilon() / T::of(2.0)]);
    values.extend([whole - T::of(0.5), whole + T::one(), (whole + T::one()) * T::of(2.0)]);
    values.extend([0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 88.7, 89.4, 709.7, 710.4].map(T::of));
    values.into_iter().flat_map(|x| [x, -x]).collect()
}

fn assert_close<T: Real + Debug>(got: [T; 2], want: f64, ulps: f64, case: impl Debug) {
    // In f64 the reference has an error of its own.
    let ulps = ulps + T::pick(0.0, 1.0).widen();
    let nearest = T::of(want);
    let binade = T::with_bits(nearest.bits() & T::infinity().bits());
    let ulp = (binade.max(T::min_positive_value()) * T::epsilon()).widen();
    for value in got {
        let close = if want.is_nan() {
            value.is_nan()
        } else if nearest.is_infinite() {
            value == nearest
        } else {
            value.sign_bit() == nearest.sign_bit() && (value.widen() - want).abs() <= ulps * ulp
        };
        assert!(close, "{case:?}: {got:?}, expected {want:?}");
    }
}

fn check<F: Function<T>, T: Real + Debug>(reference: fn(f64) -> f64, ulps: f64) {
    let mut random = Random(1);
    let samples = (0..SAMPLES).map(|_| random.argument::<T>());
    for x in samples.chain(edge_cases()) {
        let (got, want) = (apply::<F, T>(x), reference(x.widen()));
        assert_close(got, want, ulps, (type_name::<F>(), x));
        let exact = x == T::zero() || x.is_infinite() || (x == T::one() && want == 0.0);
        if exact && !want.is_nan() {
            assert_eq!(got, [T::of(want); 2], "{} at {x:?}", type_name::<F>());
        }
    }
}

fn check2<F: Function2<T>, T: Real + Debug>(reference: fn(f64, f64) -> f64, ulps: f64) {
    let mut random = Random(2);
    let edges = edge_cases::<T>();
    let pairs = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y)));
    let samples = (0..SAMPLES).map(|_| (random.argument(), random.argument()));
    for (x, y) in samples.chain(pairs) {
        let want = reference(x.widen(), y.widen());
        assert_close(apply2::<F, T>(x, y), want, ulps, (type_name::<F>(), x, y));
    }
}

macro_rules! within_ulps {
    ($($test:ident: $check:ident, $function:ty, $reference:path, $ulps:literal;)*) => {$(
        #[test]
        fn $test() {
            $check::<$function, f32>($reference, $ulps);
            $check::<$function, f64>($reference, $ulps);
        }
    )*};
}

within_ulps! {
    exp: check, Exp, f64::exp, 1.5;
    exp2: check, Exp2, f64::exp2, 1.5;
    exp_m1: check, ExpM1, f64::exp_m1, 3.0;
    ln: check, Ln, f64::ln, 2.0;
    log2: check, Log2, f64::log2, 3.0;
    log10: check, Log10, f64::log10, 3.0;
    ln_1p: check, Ln1p, f64::ln_1p, 2.0;
    sin: check, Sin, f64::sin, 3.0;
    cos: check, Cos, f64::cos, 3.0;
    tan: check, Tan, f64::tan, 5.0;
    asin: check, Asin, f64::asin, 3.0;
    acos: check, Acos, f64::acos, 2.0;
    atan: check, Atan, f64::atan, 3.0;
    sinh: check, Sinh, f64::sinh, 3.0;
    cosh: check, Cosh, f64::cosh, 2.0;
    tanh: check, Tanh, f64::tanh, 3.0;
    asinh: check, Asinh, libm::asinh, 3.0;
    acosh: check, Acosh, acosh_in_domain, 3.0;
    atanh: check, Atanh, libm::atanh, 3.0;
    erf: check, Erf, libm::erf, 6.0;
    erfc: check, Erfc, libm::erfc, 10.0;
    cbrt: check, Cbrt, f64::cbrt, 1.0;
    pow: check2, Pow, f64::powf, 1.0;
    atan2: check2, Atan2, f64::atan2, 3.0;
    hypot: check2, Hypot, f64::hypot, 2.0;
}

fn acosh_in_domain(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

macro_rules! in_both_types {
    ($(fn $test:ident() $body:block)*) => {$(
        #[test]
        fn $test() {
            {
                type T = f32;
                $body
            }
            {
                type T = f64;
                $body
            }
        }
    )*};
}

in_both_types! {
    fn powers_of_two_are_exact() {
        for n in T::MIN_EXP - T::MANTISSA_DIGITS as i32..T::MAX_EXP {
            let (power, n) = (T::of(libm::scalbn(1.0, n)), T::of(n.into()));
            assert_eq!(apply::<Exp2, T>(n), [power; 2]);
            assert_eq!(apply::<Log2, T>(power), [n; 2]);
            assert_eq!(apply2::<Pow, T>(2.0, n), [power; 2]);
            assert_eq!(apply2::<Pow, T>(power, 1.0), [power; 2]);
        }
    }

    fn log10_of_powers_of_ten_is_exact() {
        for n in T::MIN_10_EXP..=T::MAX_10_EXP {
            let power = format!("1e{n}").parse().unwrap();
            assert_eq!(apply::<Log10, T>(power), [T::of(n.into()); 2]);
        }
    }

    fn integer_powers_and_roots_are_exact() {
        for base in (2..4096).map(|n| T::of(n.into())) {
            assert_eq!(apply2::<Pow, T>(base * base, 0.5), [base; 2]);
            let (mut power, mut n) = (-base, 1.0);
            while power.abs() < 2.0 * T::integers_from() {
                assert_eq!(apply2::<Pow, T>(-base, n), [power; 2]);
                if n == 3.0 {
                    assert_eq!(apply::<Cbrt, T>(power), [-base; 2]);
                }
                (power, n) = (power * -base, n + 1.0);
            }
        }
    }

    fn pow_is_accurate_up_to_overflow_and_underflow() {
        let mut random = Random(3);
        for _ in 0..SAMPLES {
            let x = random.argument::<T>().abs();
            let y = T::of(random.between(-1.05, 1.0) * T::MAX.widen().ln() / x.widen().ln());
            assert_close(apply2::<Pow, T>(x, y), x.widen().powf(y.widen()), 1.5, (x, y));
        }
    }

    fn reduction_survives_multiples_of_half_pi() {
        for k in (1..700_000).step_by(700_000 / SAMPLES).chain([29, 58, 29 << 14]) {
            let x = T::of(f64::from(k) * std::f64::consts::FRAC_PI_2);
            assert_close(apply::<Sin, T>(x), x.widen().sin(), 3.0, x);
            assert_close(apply::<Cos, T>(x), x.widen().cos(), 3.0, x);
        }
    }

    fn saturating_functions_never_pass_one() {
        let mut random = Random(4);
        for _ in 0..SAMPLES {
            let x = T::of(random.between(2.0, 21.0));
            for values in [apply::<Erf, T>(x), apply::<Tanh, T>(x)] {
                assert!(values.iter().all(|&value| value <= 1.0), "{x}: {values:?}");
            }
        }
    }

    fn common_special_arguments_stay_on_the_fast_path() {
        for x in [T::NEG_INFINITY, -200.0, 0.0, T::NAN] {
            assert!(!Exp::needs_fallback(x) && !Ln::needs_fallback(x) && !Erf::needs_fallback(x));
        }
        for x in [0.0, T::NAN] {
            assert!(!Sin::needs_fallback(x) && !Pow::needs_fallback(x, x));
        }
    }
}
