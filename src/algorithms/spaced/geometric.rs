//! Geometric progressions, from two tables that the host computes.
//!
//! The elements are cut into runs. One table has the first element of each run, and the other the
//! powers of the ratio within a run. Each entry is the sum of two floats, so the product of two is
//! rounded just once, whatever the accuracy of the device's `exp`.

use super::double_double::DoubleDouble;
use super::sequence::Sequence;
use crate::backend::UsmKind;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::Graph;
use crate::plan;
use crate::runtime::MemorySpace;
use ndarray::Order;
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// The greatest logarithm of an end, which bounds the tables. Every float's is below 745.
const MAX_LN: f64 = 10_000.0;

/// A shift that takes a normal float at either end of its range to 0 or to infinity.
const MAX_SHIFT: i32 = 64;

/// The logarithm of a float's magnitude, or of the power of ten that a normal one is nearest to.
pub(super) fn ln_of_end(end: Scalar) -> DoubleDouble {
    let end = Scalar::nearest(end.dtype, end.as_f64().abs());
    let least_normal = match end.dtype {
        DType::F16 => half::f16::MIN_POSITIVE.into(),
        DType::F64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    };
    let (decade, is_normal) = (end.as_f64().log10().round(), end.as_f64() >= least_normal);
    let is_nearest = |power| Scalar::nearest(end.dtype, power) == end;
    // Parsing rounds correctly, which `powf` does not promise.
    if is_normal && format!("1e{decade}").parse().is_ok_and(is_nearest) {
        DoubleDouble::ln(10.0) * decade.into()
    } else {
        DoubleDouble::ln(end.as_f64())
    }
}

impl Sequence<'_> {
    /// `sign` times the values whose logarithms go evenly from `first` to `last`, unless one of
    /// those is NaN or far out of range.
    pub(super) fn geometric(
        &self,
        [first, last]: [DoubleDouble; 2],
        sign: f64,
    ) -> Option<Result<Graph>> {
        let is_in_range = first.high.abs() < MAX_LN && last.high.abs() < MAX_LN;
        is_in_range.then(|| self.tabulated(first, (last - first) / self.steps() as f64, sign))
    }

    fn tabulated(&self, first: DoubleDouble, step: DoubleDouble, sign: f64) -> Result<Graph> {
        // A run grows by a factor of `e` at most, so one power of two can scale all of it.
        let run_bits = self.len.isqrt().min(step.high.abs().recip() as usize).max(1).ilog2();
        let (run_len, mut table) = (1 << run_bits, Vec::new());
        for at in 0..run_len {
            let (mantissa, exponent) = (step * (at as f64).into()).exp();
            table.extend(self.split(mantissa.scaled(exponent)));
        }
        for at in (0..self.len.max(1)).step_by(run_len) {
            let (mantissa, exponent) = (first + step * (at as f64).into()).exp();
            let normal = self.normal_exponent(exponent);
            let shift = (exponent - normal).clamp(-MAX_SHIFT, MAX_SHIFT);
            table.extend(self.split(mantissa.scaled(shift)));
            table.push(libm::ldexp(sign, normal));
        }
        let (table, index) = (self.upload(table)?, &self.index);
        let column = |row: &Graph, width: usize, offset: usize| {
            let at =
                row.binary(Op::Mul, &index.integer(width)).binary(Op::Add, &index.integer(offset));
            // SAFETY: the table has a row for each position in a run, and for each run.
            unsafe { table.gather(self.op, &[self.len], &[(0, at)], None) }
        };
        let within = index.binary(Op::BitAnd, &index.integer(run_len - 1));
        let run = index.binary(Op::Shr, &index.integer(run_bits as usize));
        let [power, power_low] = [0, 1].map(|part| column(&within, 2, part));
        let [head, head_low, scale] = [0, 1, 2].map(|part| column(&run, 3, 2 * run_len + part));
        let low = head_low.binary(Op::Mul, &power);
        let low = Graph::op(Op::MulAdd, None, [head.clone(), power_low, low]);
        Ok(Graph::op(Op::MulAdd, None, [head, power, low]).binary(Op::Mul, &scale))
    }

    fn upload(&self, table: Vec<f64>) -> Result<Graph> {
        let bytes: Vec<u8> = match self.dtype {
            DType::F64 => table.iter().flat_map(|x| x.to_ne_bytes()).collect(),
            _ => table.iter().flat_map(|&x| (x as f32).to_ne_bytes()).collect(),
        };
        let space = MemorySpace { queue: self.space.queue.clone(), kind: UsmKind::Device };
        // SAFETY: the copy fills the new array, and is done with `bytes` on return.
        unsafe {
            let output =
                plan::uninitialized(self.op, &[table.len()], Order::RowMajor, self.dtype, &space)?;
            space.queue.upload(output.array.address(), bytes.as_ptr(), bytes.len())?;
            Ok(output.into())
        }
    }
}
