//! What the reference knows of a reduction, whatever order a device takes its terms in.

use super::dtype::{DType, Family};
use super::number::Number::{self, *};
use super::program::{Binary, Reducer};
use usm_ndarray::num_complex::Complex64;

/// The result for one row. Only a reducer with an identity may be given an empty one.
pub fn reduce(reducer: Reducer, dtype: DType, row: &[Number]) -> Number {
    let fold = |op| row[1..].iter().fold(row[0], |x, &y| x.binary(op, y, dtype));
    let count = || row.iter().map(|x| x.cast(DType::Bool).int()).sum::<Option<i128>>();
    match reducer {
        Reducer::Sum => sums(dtype, row).last().unwrap_or(Int(0).cast(dtype)),
        Reducer::Product => products(dtype, row).last().unwrap_or(Int(1).cast(dtype)),
        Reducer::Min => fold(Binary::Minimum),
        Reducer::Max => fold(Binary::Maximum),
        Reducer::ArgMin => first_extreme(row, |x, y| x.order(y)),
        Reducer::ArgMax => first_extreme(row, |x, y| y.order(x)),
        Reducer::Any => count().map_or(Unknown, |n| (n > 0).into()),
        Reducer::All => count().map_or(Unknown, |n| (n == row.len() as i128).into()),
        Reducer::CountNonzero => count().map_or(Unknown, Int),
        Reducer::Mean => {
            let (wide, len) = (dtype.accumulator(), Number::from(row.len() as f64));
            reduce(Reducer::Sum, wide, row).binary(Binary::Div, len, wide).cast(dtype)
        }
        Reducer::Var => variance(dtype, row).unwrap_or(Unknown),
    }
}

fn first_extreme(row: &[Number], order: fn(Number, Number) -> std::cmp::Ordering) -> Number {
    let extreme = || (0..row.len()).min_by(|&i, &j| order(row[i], row[j]));
    let at = row.iter().position(|x| x.is_nan()).or_else(extreme);
    at.filter(|_| row.iter().all(|x| x.has_place())).map_or(Unknown, |at| Int(at as i128))
}

/// A sum of floats.
#[derive(Default)]
struct Sum {
    count: f64,
    /// The sums of the finite terms' lower ends, upper ends and magnitudes.
    low: f64,
    high: f64,
    size: f64,
    /// The greatest magnitude of a sum so far.
    peak: f64,
    /// The sum of the other terms.
    special: f64,
    /// One over the greatest power of two that divides every term.
    fineness: f64,
    has_positive_sign: bool,
}

impl Sum {
    fn push(&mut self, term: Number, dtype: DType) -> Number {
        match term {
            Real(low, high) if low.is_finite() && high.is_finite() => {
                (self.low, self.high) = (self.low + low, self.high + high);
                self.size += low.abs().max(high.abs());
                self.has_positive_sign |= low.is_sign_positive();
                let step = if low < high { 0.0 } else { lowest_bit(low) };
                self.fineness = self.fineness.max(step.recip());
            }
            _ => match term.real() {
                Some(x) => self.special += x,
                None => self.size = f64::INFINITY,
            },
        }
        self.count += 1.0;
        let [epsilon, _, greatest] = dtype.accumulator().limits();
        self.peak = self.peak.max(self.low.abs()).max(self.high.abs());
        // Only the sequential order of addition may overflow where the result does not.
        let may_overflow = self.peak * 1.01 + self.count * epsilon * self.size > greatest
            || self.special != 0.0 && self.size > greatest / 2.0;
        if (may_overflow || self.size.is_infinite()) && !self.special.is_nan() {
            Unknown
        } else if self.special != 0.0 {
            self.special.into()
        } else if self.size * self.fineness * epsilon < 1.0 {
            // No partial sum rounds. Whether a sum of -0s starts from 0 is left open.
            let sum = dtype.round(self.low);
            if self.has_positive_sign { sum.into() } else { Number::between(sum, sum) }
        } else {
            let error = 2.0 * self.count * epsilon * self.size;
            Number::between(dtype.round(self.low - error), dtype.round(self.high + error))
        }
    }
}

/// The greatest power of two that divides `x`.
fn lowest_bit(x: f64) -> f64 {
    let bits = x.abs().to_bits();
    match bits {
        0 => f64::INFINITY,
        _ if bits.trailing_zeros() >= 52 => x.abs(),
        _ => x.abs() - f64::from_bits(bits & (bits - 1)),
    }
}

/// The sum up to each term.
pub fn sums(dtype: DType, terms: &[Number]) -> impl Iterator<Item = Number> {
    let (mut whole, mut parts) = (Int(0), [Sum::default(), Sum::default()]);
    terms.iter().map(move |&term| {
        if dtype.is(Family::Integer) {
            whole = whole.binary(Binary::Add, term, dtype);
            return whole;
        } else if !dtype.is_complex() {
            return parts[0].push(term, dtype);
        }
        let term = if let Complex(re, im) = term { [re.into(), im.into()] } else { [Unknown; 2] };
        let [re, im] = [0, 1].map(|part| parts[part].push(term[part], dtype).real());
        re.zip(im).map_or(Unknown, |(re, im)| Complex(re, im))
    })
}

/// The product up to each factor. No order of multiplication may overflow or underflow.
pub fn products(dtype: DType, factors: &[Number]) -> impl Iterator<Item = Number> {
    let [epsilon, least, _] = dtype.accumulator().limits();
    // The product is `value * 2^exponent`, and so many of its factors can make it round.
    let (mut value, mut exponent, mut roundings) = (Complex64::ONE, 0, 0.0);
    let (mut whole, mut is_known) = (Int(1), true);
    factors.iter().map(move |&factor| {
        let factor = match factor {
            _ if dtype.is(Family::Integer) => {
                whole = whole.binary(Binary::Mul, factor, dtype);
                return whole;
            }
            Real(x, high) if x.to_bits() == high.to_bits() => Complex64::from(x),
            // Only along an axis is a complex factor sure to round nothing.
            Complex(re, im) if re * im == 0.0 && lowest_bit(re + im) >= (re + im).abs() => {
                Complex64::new(re, im)
            }
            _ => {
                is_known = false;
                Complex64::ONE
            }
        };
        let (significand, more) = libm::frexp(factor.re.abs().max(factor.im.abs()));
        let scale = |z: Complex64, by| Complex64::new(libm::ldexp(z.re, by), libm::ldexp(z.im, by));
        value = match dtype.is_complex() {
            true => value * scale(factor, -more),
            false => (value.re * scale(factor, -more).re).into(),
        };
        let shift = libm::frexp(value.re.abs().max(value.im.abs())).1;
        (value, exponent) = (scale(value, -shift), exponent + more + shift);
        roundings += f64::from(significand.is_normal() && significand != 0.5);

        let product = scale(value, exponent);
        let rounded = |x: f64| dtype.round(dtype.accumulator().round(x));
        if !is_known {
            Unknown
        } else if dtype.is_complex() {
            Complex(rounded(product.re), rounded(product.im))
        } else if roundings == 0.0 || !value.re.is_normal() {
            rounded(product.re).into()
        } else {
            let end = |side: f64| {
                let error = 2.0 * side * roundings * epsilon * value.re.abs();
                rounded(libm::ldexp(value.re + error, exponent) + side * least * epsilon)
            };
            Number::between(end(-1.0), end(1.0))
        }
    })
}

/// A term of a matrix product, which is kept in the accumulator and may or may not be rounded.
pub fn term(dtype: DType, x: Number, y: Number) -> Number {
    if !dtype.is(Family::Float) {
        return x.binary(Binary::Mul, y, dtype);
    }
    let wide = dtype.accumulator();
    let (Some(a), Some(b)) = (x.real(), y.real()) else { return Unknown };
    let ([epsilon, least, greatest], product) = (wide.limits(), wide.round(a * b));
    // A library adds them in an order of its own, in which large ones may overflow.
    if a.is_finite() && b.is_finite() && product.abs() > greatest * epsilon {
        return Unknown;
    }
    let is_exact = a.mul_add(b, -product) == 0.0 && product.abs() > least / epsilon;
    if is_exact || [a, b].iter().any(|x| *x == 0.0 || !x.is_finite()) {
        return Number::between(product, product);
    }
    let error = epsilon * product.abs() + least;
    if error.is_finite() { Number::between(product - error, product + error) } else { Unknown }
}

/// The variance of a population, within the error of two passes.
fn variance(dtype: DType, row: &[Number]) -> Option<Number> {
    let row =
        row.iter().map(|x| x.real().filter(|x| x.abs() < 1e15)).collect::<Option<Vec<_>>>()?;
    let (n, [epsilon, least, _]) = (row.len() as f64, dtype.accumulator().limits());
    let mean = row.iter().sum::<f64>() / n;
    let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / n;
    let drift = 2.0 * epsilon * row.iter().map(|x| x.abs()).sum::<f64>();
    let error = 4.0 * (n + 4.0) * epsilon * variance + 2.0 * drift * drift + least;
    Some(Number::between(dtype.round(variance - error), dtype.round(variance + error)))
}
