//! Measures how far results are from the right answers.

use crate::fixture::{Case, Host};
use crate::support::subnormals::is_flushed;
use usm_ndarray::half::{bf16, f16};

/// A residual counts in these fractions of a ULP. The least says that either sign is right.
const STEPS: f64 = 128.0;
const ANY_SIGN: i8 = i8::MIN;

/// The bits in the fraction of a float type, and its greatest exponent.
#[derive(Clone, Copy)]
pub struct Format(i32, i32);

impl Format {
    pub fn of(dtype: &str) -> Option<Self> {
        match dtype {
            "f16" => Some(Self(10, 15)),
            "bf16" => Some(Self(7, 127)),
            "f32" | "Complex<f32>" => Some(Self(23, 127)),
            "f64" | "Complex<f64>" => Some(Self(52, 1023)),
            _ => None,
        }
    }

    /// The distance from `exact` plus `residual` ULPs, in units of the last place of the larger of
    /// it and `floor`. It is infinite unless NaN and infinity are matched.
    pub fn error(self, got: f64, exact: f64, residual: f64, floor: f64) -> f64 {
        if !exact.is_finite() || got.is_nan() {
            let is_same = got == exact || got.is_nan() && exact.is_nan();
            return if is_same { 0.0 } else { f64::INFINITY };
        }
        // An overflow stands for the first value that is out of range.
        let end = libm::ldexp(1.0, self.1 + 1);
        let (got, exact) = (got.clamp(-end, end), exact.clamp(-end, end));
        let ulp = |x: f64| libm::ldexp(1.0, libm::ilogb(x).max(1 - self.1) - self.0);
        let unit = ulp(exact.abs().max(floor));
        ((got - exact) / unit - residual * (ulp(exact) / unit)).abs()
    }
}

impl Host {
    /// Each number, or each part of one. Only a large integer is rounded.
    pub fn parts(&self) -> Vec<f64> {
        let part = self.dtype.trim_start_matches("Complex<").trim_end_matches('>');
        let size = part.trim_start_matches(char::is_alphabetic).parse().unwrap_or(8) / 8;
        let number = |bytes: &[u8]| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match part {
                "f16" => f16::from_bits(bits as u16).to_f64(),
                "bf16" => bf16::from_bits(bits as u16).to_f64(),
                "f32" => f32::from_bits(bits as u32).into(),
                "f64" => f64::from_bits(bits),
                _ if part.starts_with('i') => {
                    ((bits as i64) << (64 - 8 * size) >> (64 - 8 * size)) as f64
                }
                _ => bits as f64,
            }
        };
        self.bytes.chunks(size).map(number).collect()
    }

    fn width(&self) -> usize {
        1 + usize::from(self.dtype.starts_with("Complex"))
    }
}

/// The error of each part of a float result. That of a complex number is measured in the last
/// place of its larger part.
fn errors(case: &Case, format: Format, got: &Host, expected: &Host) -> Vec<f64> {
    let (width, got, expected) = (got.width(), got.parts(), expected.parts());
    let error = |at: usize| {
        let whole = &expected[at - at % width..][..width];
        let sizes = whole.iter().map(|part| part.abs()).filter(|size| size.is_finite());
        let floor = sizes.fold(case.floor, f64::max);
        let (got, expected) = (got[at], expected[at]);
        match case.residuals.get(at).copied().unwrap_or(0) {
            ANY_SIGN => format.error(got.abs(), expected.abs(), 0.0, floor),
            _ if case.floor == 0.0 && got == expected && got.to_bits() != expected.to_bits() => {
                f64::INFINITY
            }
            steps => format.error(got, expected, f64::from(steps) / STEPS, floor),
        }
    };
    (0..got.len()).map(error).collect()
}

/// Whether each element of a result, or an operand of it, is one that the device flushes to zero.
fn flushed(case: &Case, expected: &Host) -> Vec<bool> {
    let mut flushed = vec![false; expected.shape.iter().product()];
    for x in
        case.inputs.iter().copied().filter(|input| input.shape == expected.shape).chain([expected])
    {
        x.parts()
            .into_iter()
            .enumerate()
            .for_each(|(at, part)| flushed[at / x.width()] |= is_flushed(x.dtype, part));
    }
    flushed
}

/// The worst error of a case's results in ULPs, or what is wrong with them.
pub fn judge(case: &Case, results: &[Host]) -> Result<f64, String> {
    let form = |x: &Host| (x.dtype, x.shape.clone());
    let got: Vec<_> = results.iter().map(form).collect();
    let expected: Vec<_> = case.outputs.iter().map(|x| form(x)).collect();
    if got != expected {
        return Err(format!("{case} gives {got:?}, not {expected:?}"));
    }
    let mut worst = 0f64;
    for (got, expected) in results.iter().zip(&case.outputs) {
        let flushed = flushed(case, expected);
        let is_same = |at: usize| {
            let size = got.bytes.len() / flushed.len();
            got.bytes[at * size..][..size] == expected.bytes[at * size..][..size]
        };
        let mut errors = match Format::of(got.dtype) {
            Some(format) => errors(case, format, got, expected),
            None if (0..flushed.len()).all(|at| flushed[at] || is_same(at)) => continue,
            None => {
                return Err(format!("{case} is {:?}, not {:?}", got.parts(), expected.parts()));
            }
        };
        (0..errors.len()).filter(|at| flushed[at / got.width()]).for_each(|at| errors[at] = 0.0);
        let mut wrong: Vec<_> = (0..errors.len()).filter(|&at| errors[at] > case.ulps).collect();
        wrong.dedup_by_key(|at| *at / got.width());
        if !wrong.is_empty() {
            let describe = |&at: &usize| {
                let element =
                    |x: &Host| x.parts()[at / got.width() * x.width()..][..x.width()].to_vec();
                let inputs = case.inputs.iter().filter(|input| input.shape == got.shape);
                let inputs: Vec<_> = inputs.map(|input| element(input)).collect();
                let (got, expected, error) = (element(got), element(expected), errors[at]);
                format!("\n  {inputs:?} gives {got:?}, not {expected:?}: {error:.2e} ULPs")
            };
            let first: String = wrong.iter().take(4).map(describe).collect();
            return Err(format!("{case} is wrong in {} elements:{first}", wrong.len()));
        }
        worst = errors.into_iter().fold(worst, f64::max);
    }
    Ok(worst)
}

/// Fails with every fault at once.
#[track_caller]
pub fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}
