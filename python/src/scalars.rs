//! Arithmetic on single elements whose values the host knows, so that a loop over elements launches
//! no kernel. It has only the operations that are exact or correctly rounded, and so gives the bits
//! that a kernel would. Rounding first to `f64` changes none of them. `None` leaves it to a kernel.

use crate::dtype::Kind;
use std::cmp::Ordering;
use usm_ndarray::dynamic::{DType, Value, Value::*};

/// The operands have one type. The result need not be rounded or wrapped.
pub type OnHost = fn(&[Value]) -> Option<Value>;

/// Converted as an array's element is: an integer wraps.
#[inline]
pub fn cast(value: Value, dtype: DType) -> Option<Value> {
    let unused = 128 - 8 * dtype.size().min(8);
    match (value, Kind::of(dtype)) {
        (Integer(n), Kind::Signed) => Some(Integer(n << unused >> unused)),
        (Integer(n), Kind::Unsigned) => Some(Integer(((n as u128) << unused >> unused) as i128)),
        (Float(_), Kind::Float) if dtype == DType::F64 => Some(value),
        // Going through `f64` would round it twice.
        (Integer(n), Kind::Float | Kind::Complex) if n.unsigned_abs() > 1 << 53 => None,
        _ => value.cast(dtype).ok(),
    }
}

pub fn none(_: &[Value]) -> Option<Value> {
    None
}

macro_rules! functions {
    ($($name:ident { $([$($operand:pat),*] $(if $guard:expr)? => $result:expr,)* })*) => { $(
        pub fn $name(operands: &[Value]) -> Option<Value> {
            match *operands {
                $([$($operand),*] $(if $guard)? => Some($result),)*
                _ => None,
            }
        }
    )* };
}

functions! {
    add {
        [Float(x), Float(y)] => Float(x + y),
        [Integer(x), Integer(y)] => Integer(x + y),
        [Complex(x), Complex(y)] => Complex(x + y),
    }
    subtract {
        [Float(x), Float(y)] => Float(x - y),
        [Integer(x), Integer(y)] => Integer(x - y),
        [Complex(x), Complex(y)] => Complex(x - y),
    }
    multiply {
        [Float(x), Float(y)] => Float(x * y),
        [Integer(x), Integer(y)] => Integer(x.wrapping_mul(y)),
    }
    divide { [Float(x), Float(y)] => Float(x / y), }
    floor_divide { [Integer(x), Integer(y)] if y > 0 => Integer(x.div_euclid(y)), }
    remainder { [Integer(x), Integer(y)] if y > 0 => Integer(x.rem_euclid(y)), }
    power {
        [Float(x), Float(2.0)] => Float(x * x),
        [Integer(x), Integer(y @ 0..64)] => Integer(x.wrapping_pow(y as u32)),
    }
    negative {
        [Float(x)] => Float(-x),
        [Integer(x)] => Integer(-x),
        [Complex(x)] => Complex(-x),
    }
    absolute {
        [Float(x)] => Float(x.abs()),
        [Integer(x)] => Integer(x.abs()),
    }
    sqrt { [Float(x)] if x >= 0.0 => Float(x.sqrt()), }
    and {
        [Integer(x), Integer(y)] => Integer(x & y),
        [Bool(x), Bool(y)] => Bool(x & y),
    }
    or {
        [Integer(x), Integer(y)] => Integer(x | y),
        [Bool(x), Bool(y)] => Bool(x | y),
    }
    xor {
        [Integer(x), Integer(y)] => Integer(x ^ y),
        [Bool(x), Bool(y)] => Bool(x ^ y),
    }
    not {
        [Integer(x)] => Integer(!x),
        [Bool(x)] => Bool(!x),
    }
    left_shift { [Integer(x), Integer(y @ 0..64)] => Integer(x << y), }
    right_shift { [Integer(x), Integer(y @ 0..64)] => Integer(x >> y), }
}

fn order(operands: &[Value]) -> Option<Ordering> {
    match *operands {
        [Float(x), Float(y)] => x.partial_cmp(&y),
        [Integer(x), Integer(y)] => Some(x.cmp(&y)),
        [Bool(x), Bool(y)] => Some(x.cmp(&y)),
        _ => None,
    }
}

macro_rules! comparisons {
    ($($name:ident $holds:ident),*) => { $(
        pub fn $name(operands: &[Value]) -> Option<Value> {
            order(operands).map(|order| Bool(order.$holds()))
        }
    )* };
}
comparisons!(equal is_eq, not_equal is_ne, less is_lt, less_equal is_le, greater is_gt, greater_equal is_ge);

pub fn maximum(operands: &[Value]) -> Option<Value> {
    order(operands).filter(|order| order.is_ne()).map(|order| operands[usize::from(order.is_lt())])
}

pub fn minimum(operands: &[Value]) -> Option<Value> {
    order(operands).filter(|order| order.is_ne()).map(|order| operands[usize::from(order.is_gt())])
}
