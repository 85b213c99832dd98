//! Operators and casts against Rust's own, bit for bit.

use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use usm_ndarray::half::{bf16, f16};
use usm_ndarray::ndarray::{Array1, Zip};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Ordered, Result, prelude::*};

/// Two operands, on the host and on a device.
struct Pair<T> {
    host: [Array1<T>; 2],
    x: UsmArray<T, Ix1>,
    y: UsmArray<T, Ix1>,
}

impl<T: Sample> Pair<T> {
    fn new(queue: &Queue) -> Result<Self> {
        let rng = &mut Rng::with_seed(3);
        let host = [(); 2].map(|()| Array1::from_shape_simple_fn(4099, || T::any(rng)));
        let (x, y) =
            (UsmArray::from_ndarray(&host[0], queue)?, UsmArray::from_ndarray(&host[1], queue)?);
        Ok(Self { host, x, y })
    }

    #[track_caller]
    fn check<U: Sample>(&self, name: &str, result: &UsmRef<U, Ix1>, expected: fn(T, T) -> U) {
        let (result, [xs, ys]) = (result.to_vec().unwrap(), &self.host);
        for ((&x, &y), got) in xs.iter().zip(ys).zip(result) {
            let (want, types) = (expected(x, y), (T::name(), U::name()));
            assert!(
                got.is_same(want),
                "{name} of {x:?}, {y:?} is {got:?}, not {want:?}: {types:?}"
            );
        }
    }
}

/// Evaluates some expressions as one kernel, and checks each against its function of two elements.
macro_rules! check {
    ($pair:expr; $($name:ident: $value:expr, $expected:expr;)*) => {{
        let ($($name,)*) = ($($value,)*).eval()?;
        $($pair.check(stringify!($name), &$name, $expected);)*
    }};
}

#[test]
#[allow(clippy::unnecessary_cast, reason = "one body serves every type")]
fn integers_wrap_and_never_trap() {
    on_every_device(|queue| {
        for_types!(queue, T in [ints] {
            let pair = Pair::<T>::new(queue)?;
            let (x, y) = (&pair.x, &pair.y);
            check! { pair;
                add: x + y, T::wrapping_add;
                sub: 7 - x - y, |x, y| T::wrapping_sub(7, x).wrapping_sub(y);
                mul: -x * y, |x, y| x.wrapping_neg().wrapping_mul(y);
                div: x / y, |x, y| if y == 0 { 0 } else { x.wrapping_div(y) };
                rem: x % y, |x, y| if y == 0 { 0 } else { x.wrapping_rem(y) };
                floor: x.floor_divide(y), |x, y| {
                    let (x, y) = (i128::from(x), i128::from(y));
                    if y == 0 { 0 } else { (x * y.signum()).div_euclid(y.abs()) as T }
                };
                abs: x.abs(), |x, _| i128::from(x).unsigned_abs() as T;
            }
            check! { pair;
                bits: (x & y) ^ (3 | !x), |x, y| (x & y) ^ (3 | !x);
                shl: x << y, |x, y| (y as u64).try_into().ok().and_then(|y| x.checked_shl(y)).unwrap_or(0);
                shr: x >> y, |x, y| (i128::from(x) >> (y as u64).min(100)) as T;
            }
        });
        Ok(())
    });
}

/// NVIDIA's assembler can drop a negation when it joins two of these into one instruction.
#[test]
fn negated_integers_keep_their_sign_in_chains_of_extremes() {
    on_every_device(|queue| {
        for_types!(queue, T in [i8, i16, i32, i64] {
            let pair = Pair::<T>::new(queue)?;
            let (x, y) = (&pair.x, &pair.y);
            check! { pair;
                max: x.maximum(-y).maximum(x ^ y), |x, y| x.max(y.wrapping_neg()).max(x ^ y);
                min: (-x).minimum(-y).minimum(3), |x, y| x.wrapping_neg().min(y.wrapping_neg()).min(3);
                abs: x.abs().maximum(y), |x, y| x.wrapping_abs().max(y);
            }
            let rows = pair.host[0].slice(s![..3 * 1366]).into_shape_with_order((3, 1366)).unwrap();
            let greatest = rows.fold_axis(Axis(0), T::MIN, |&most, x| most.max(x.wrapping_neg()));
            let rows = UsmArray::from_ndarray(&rows, queue)?;
            assert_same(&(-&rows).max_axis(Axis(0)).to_ndarray()?, &greatest, T::name());
        });
        Ok(())
    });
}

#[test]
fn floats_round_as_ieee_says() {
    on_every_device(|queue| {
        for_types!(queue, T in [floats] {
            let pair = Pair::<T>::new(queue)?;
            let (x, y) = (&pair.x, &pair.y);
            check! { pair;
                chain: x * y + x - y, |x, y| x * y + x - y;
                div: -x / y, |x, y| -x / y;
                rem: x % y, |x, y| x % y;
                sqrt: x.sqrt(), |x, _| num_traits::Float::sqrt(x);
                abs: x.abs(), |x, _| num_traits::Float::abs(x);
                nan: x.is_nan(), |x, _| x.is_nan();
                infinite: x.is_infinite(), |x, _| x.is_infinite();
                finite: x.is_finite(), |x, _| x.is_finite();
            }
        });
        Ok(())
    });
}

#[test]
fn the_sign_of_a_nan_is_kept() {
    on_every_device(|queue| {
        for_types!(queue, T in [floats] {
            let nan = num_traits::Float::abs(T::NAN);
            let x = UsmArray::from_slice(&[nan, -nan], queue)?;
            let moved = x.copysign(x.slice(s![..;-1])).is_sign_negative();
            let (own, moved) = (x.is_sign_negative(), moved).eval()?;
            assert_eq!((own.to_vec()?, moved.to_vec()?), (vec![false, true], vec![true, false]));
        });
        Ok(())
    });
}

fn compare<T: Sample + Ordered>(queue: &Queue) -> Result<()> {
    let pair = Pair::<T>::new(queue)?;
    let (x, y) = (&pair.x, &pair.y);
    check! { pair;
        equal: x.equal(y), |x, y| x == y;
        not_equal: x.not_equal(y), |x, y| x != y;
        less: x.less(y), |x, y| x < y;
        less_equal: x.less_equal(y), |x, y| x <= y;
        greater_equal: x.greater_equal(y), |x, y| x >= y;
        choice: x.greater(y).if_else(x, T::small(1)), |x, y| if x > y { x } else { T::small(1) };
        maximum: x.maximum(y), |x, y| if x > y || x.partial_cmp(&x).is_none() { x } else { y };
        minimum: x.minimum(y), |x, y| if x < y || x.partial_cmp(&x).is_none() { x } else { y };
    }
    Ok(())
}

#[test]
fn comparisons_are_rusts_and_extremes_spread_nan() {
    on_every_device(|queue| {
        for_types!(queue, T in [bool, ints, floats] { compare::<T>(queue)? });
        let pair = Pair::<bool>::new(queue)?;
        let (x, y) = (&pair.x, &pair.y);
        check! { pair; and: x & !y, |x, y| x & !y; or: (true ^ x) | y, |x, y| !x | y; }
        Ok(())
    });
}

#[test]
fn complex_sums_and_products_are_num_complexs() {
    on_every_device(|queue| {
        for_types!(queue, T in [complex] {
            let pair = Pair::<T>::new(queue)?;
            let (x, y) = (&pair.x, &pair.y);
            check! { pair;
                chain: x * y - x + T::i(), |x, y| x * y - x + T::i();
                neg: -x, |x, _| -x;
                equal: x.equal(y), |x, y| x == y;
                nan: x.is_nan(), |x, _| x.is_nan();
                real: x.cast::<f32>(), |x, _| num_traits::AsPrimitive::<f32>::as_(x.re);
                truth: x.cast::<bool>(), |x, _| x != T::default();
            }
        });
        Ok(())
    });
}

#[test]
fn casts_are_rusts_as() {
    use num_traits::AsPrimitive as As;
    on_every_device(|queue| {
        for_types!(queue, T in [ints, floats] {
            let pair = Pair::<T>::new(queue)?;
            let x = &pair.x;
            check! { pair;
                a: x.cast::<i8>(), |x, _| x.as_();
                b: x.cast::<i16>(), |x, _| x.as_();
                c: x.cast::<i32>(), |x, _| x.as_();
                d: x.cast::<i64>(), |x, _| x.as_();
                e: x.cast::<u8>(), |x, _| x.as_();
                f: x.cast::<u16>(), |x, _| x.as_();
                g: x.cast::<u32>(), |x, _| x.as_();
                h: x.cast::<u64>(), |x, _| x.as_();
            }
            check! { pair;
                truth: x.cast::<bool>(), |x, _| x != T::default();
                back: x.cast::<bool>().cast::<T>(), |x, _| T::small((x != T::default()).into());
                single: x.cast::<f32>(), |x, _| x.as_();
                half: x.cast::<f32>().cast::<f16>(), |x, _| f16::from_f32(x.as_());
                brain: x.cast::<f32>().cast::<bf16>(), |x, _| bf16::from_f32(x.as_());
                complex: x.cast::<Complex<f32>>(), |x, _| Complex::new(x.as_(), 0.0);
            }
            if f64::is_on(queue) {
                pair.check("double", &x.cast::<f64>().eval()?, |x, _| As::<f64>::as_(x));
            }
        });
        Ok(())
    });
}

#[test]
fn a_cast_to_a_16_bit_float_rounds_once() {
    on_every_device(|queue| {
        // Each is just past a tie, by less than an `f32` can hold.
        let big = UsmArray::from_slice(&[(1i64 << 40) + (1 << 32) + 1], queue)?;
        assert_eq!(big.cast::<bf16>().to_vec()?, [bf16::from_f32(2f32.powi(40) + 2f32.powi(33))]);
        if f64::is_on(queue) {
            let near = UsmArray::from_slice(&[1.0 + 2f64.powi(-11) + 2f64.powi(-40)], queue)?;
            assert_eq!(near.cast::<f16>().to_vec()?, [f16::ONE + f16::EPSILON]);
        }
        Ok(())
    });
}

fn broadcast<T: Sample + Ordered>(rng: &mut Rng, queue: &Queue) -> Result<()> {
    let shape = random_shape(rng, 4, 40_000);
    let [x, y] = [(); 2].map(|()| {
        let own = shape[rng.usize(..=shape.len()) / 2..].iter();
        let own: Vec<_> = own.map(|&len| if rng.u8(..5) == 0 { 1 } else { len }).collect();
        random_array(rng, &own, T::any)
    });
    let old = random_array(rng, &shape, T::any);
    let (a, b) = (scattered(rng, &x, queue)?, scattered(rng, &y, queue)?);
    let mut out = scattered(rng, &old, queue)?;
    out.update(|out| a.less(&b).if_else(&a, out))?;
    let zip = Zip::from(&old).and_broadcast(&x).and_broadcast(&y);
    let expected = zip.map_collect(|&old, &x, &y| if x < y { x } else { old });
    assert_same(&out.to_ndarray()?, &expected, (&a, &b, &out));
    Ok(())
}

#[test]
fn operands_of_any_layout_broadcast_into_any_other() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(4);
        for _ in 0..rounds(queue, 150, 10) {
            for_types!(queue, T in [u8, f16, f32, i64] { broadcast::<T>(rng, queue)? });
        }
        Ok(())
    });
}
