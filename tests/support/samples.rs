//! Values of each element type to test with.

use fastrand::Rng;
use usm_ndarray::half::{bf16, f16};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Element, Queue};

pub trait Sample: Element {
    /// Any value, and often an extreme one.
    fn any(rng: &mut Rng) -> Self;

    /// The value for a small integer.
    fn small(n: i32) -> Self;

    /// The same for any integer, which wraps.
    fn whole(n: i128) -> Self {
        Self::small(n as i32)
    }

    /// Whether the bits are equal, or both are NaN.
    fn is_same(self, other: Self) -> bool {
        self == other
    }

    fn name() -> &'static str {
        std::any::type_name::<Self>()
    }

    /// Whether the device has this type. The first time that one does not, it says so.
    fn is_on(queue: &Queue) -> bool {
        let is_on = queue.device().has_f64() || !Self::name().contains("f64");
        if !is_on {
            super::say_once(format!("skipping the f64 cases: {} has no f64", queue.device()));
        }
        is_on
    }
}

impl Sample for bool {
    fn any(rng: &mut Rng) -> Self {
        rng.bool()
    }

    fn small(n: i32) -> Self {
        n != 0
    }
}

macro_rules! integers {
    ($($t:ty)*) => { $(
        impl Sample for $t {
            fn any(rng: &mut Rng) -> Self {
                match rng.u8(..4) {
                    0 => [0, 1, !0, Self::MIN, Self::MAX, Self::BITS as Self][rng.usize(..6)],
                    1 => rng.i8(-9..70) as Self,
                    _ => (rng.i64(..) >> rng.u32(..64)) as Self,
                }
            }

            fn small(n: i32) -> Self {
                n as Self
            }

            fn whole(n: i128) -> Self {
                n as Self
            }
        }
    )* };
}
integers!(i8 i16 i32 i64 u8 u16 u32 u64);

macro_rules! floats {
    ($($t:ty: $bits:ident, $from:expr;)*) => { $(
        impl Sample for $t {
            fn any(rng: &mut Rng) -> Self {
                let edges = [Self::NAN, Self::INFINITY, Self::MAX, Self::MIN_POSITIVE, Self::from_bits(1)];
                let size = match rng.u8(..8) {
                    0 => edges[rng.usize(..edges.len())],
                    1 => Self::small(rng.i32(0..3)),
                    2 => Self::from_bits(rng.$bits(..)),
                    _ => $from(rng.f64() * 2f64.powi(rng.i32(-4..8))),
                };
                // A few products and quotients of these stay normal, even in `f32`.
                let is_modest = (1e-9..1e9).contains(&f64::from(size).abs()) || f64::from(size) == 0.0 || !size.is_finite();
                if !is_modest && super::subnormals::are_flushed("f32") {
                    return Self::any(rng);
                }
                if rng.bool() { size } else { -size }
            }

            fn small(n: i32) -> Self {
                $from(f64::from(n))
            }

            fn is_same(self, other: Self) -> bool {
                self.to_bits() == other.to_bits() || self.is_nan() && other.is_nan()
            }
        }
    )* };
}
floats! {
    f16: u16, f16::from_f64;
    bf16: u16, bf16::from_f64;
    f32: u32, |x| x as f32;
    f64: u64, f64::from;
}

impl<T: Sample> Sample for Complex<T>
where
    Self: Element,
{
    fn any(rng: &mut Rng) -> Self {
        Self::new(T::any(rng), T::any(rng))
    }

    fn small(n: i32) -> Self {
        Self::new(T::small(n), T::small(-n))
    }

    fn is_same(self, other: Self) -> bool {
        self.re.is_same(other.re) && self.im.is_same(other.im)
    }
}

/// Runs a block with `$t` standing for each type of some families that a queue's device has.
macro_rules! for_types {
    ($queue:expr, $t:ident in [$($family:ident),*] $body:block) => { $(for_types!(@$family $queue, $t $body);)* };
    (@all $queue:expr, $t:ident $body:block) => { for_types!($queue, $t in [bool, ints, floats, complex] $body) };
    (@ints $($rest:tt)*) => { for_types!(@each [i8, i16, i32, i64, u8, u16, u32, u64] $($rest)*) };
    (@floats $($rest:tt)*) => {
        for_types!(@each [usm_ndarray::half::f16, usm_ndarray::half::bf16, f32, f64] $($rest)*)
    };
    (@complex $($rest:tt)*) => {
        for_types!(@each [usm_ndarray::num_complex::Complex<f32>, usm_ndarray::num_complex::Complex<f64>] $($rest)*)
    };
    (@each [$($type:ty),*] $queue:expr, $t:ident $body:block) => {{ $({
        type $t = $type;
        if <$t as $crate::support::samples::Sample>::is_on($queue) $body
    })* }};
    (@$type:ident $($rest:tt)*) => { for_types!(@each [$type] $($rest)*) };
}
pub(crate) use for_types;
