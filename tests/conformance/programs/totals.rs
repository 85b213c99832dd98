//! What the reference knows of a reduction, whatever order a device takes its terms in.

use super::dtype::{DType, Family};
use super::number::Number::{self, *};
use super::program::{Binary, Reducer};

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
        if self.size > greatest / 2.0 && !self.special.is_nan() {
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

/// The product up to each factor.
pub fn products(dtype: DType, factors: &[Number]) -> impl Iterator<Item = Number> {
    let [epsilon, least, greatest] = dtype.accumulator().limits();
    // The extremes of a partial product, and the number of factors that can make one round.
    let (mut small, mut large, mut roundings) = (1.0, 1.0, 0.0);
    let (mut whole, mut real) = (Int(1).cast(dtype), 1.0);
    factors.iter().map(move |&factor| {
        if !dtype.is(Family::Float) {
            // A zero would hide that the factors after it overflow.
            let factor = if matches!(factor, Complex(0.0, 0.0)) { Unknown } else { factor };
            whole = whole.binary(Binary::Mul, factor, dtype);
            return whole;
        }
        match factor {
            Real(x, high) if x.to_bits() == high.to_bits() => {
                real *= x;
                if x != 0.0 && !x.is_nan() {
                    (small, large) = (small * x.abs().min(1.0), large * x.abs().max(1.0));
                    roundings += f64::from(lowest_bit(x) != x.abs());
                }
            }
            _ => large = f64::INFINITY,
        }
        let error = 2.0 * roundings * epsilon * real.abs();
        if small < 2.0 * least || large > greatest / 2.0 {
            Unknown
        } else if error > 0.0 {
            Number::between(dtype.round(real - error), dtype.round(real + error))
        } else {
            dtype.round(real).into()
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
    let ([epsilon, least, _], product) = (wide.limits(), wide.round(a * b));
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
