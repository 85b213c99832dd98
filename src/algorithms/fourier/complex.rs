//! The complex transform along one axis, with no normalisation, for any length.

use super::axes::{counting, resized};
use super::library;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{Shape, shape};
use ndarray::Order;
use usm_kernels::DType;
use usm_kernels::ops::fourier::ROOT_OF_UNITY;
use usm_kernels::templates::FourierSchedule;

/// A work-group should take at least so many strided rows, for its accesses to coalesce.
const MIN_STRIDED_ROWS: usize = 4;

/// `exp(-2πi k / n)` for `k` from 0 to `n`.
pub(super) fn roots(k: &Graph, n: usize, dtype: DType) -> Graph {
    let k = k.cast(if n < 1 << 28 { DType::I32 } else { DType::I64 });
    Graph::custom(
        ROOT_OF_UNITY,
        dtype,
        [k.clone(), k.integer(n), Graph::scalar(Scalar::nearest(dtype, 0.0))],
    )
}

pub(super) fn along(op: &'static str, x: &Graph, axis: usize, is_inverse: bool) -> Result<Graph> {
    let (node, queue) = (x.node()?, Graph::space_of(op, &[x])?.queue);
    let (len, capacity) =
        (node.shape[axis], FourierSchedule::capacity(node.dtype, queue.device().profile()));
    let longest_strided = (capacity / MIN_STRIDED_ROWS).max(FourierSchedule::MAX_POINTS);
    let faster = if node.order == Some(Order::ColumnMajor) {
        &node.shape[..axis]
    } else {
        &node.shape[axis + 1..]
    };
    if len == 1 || node.len() == 0 {
        Ok(x.clone())
    } else if let Some(spectrum) = library::transform(op, x, &[axis], None, is_inverse) {
        Ok(spectrum)
    } else if !FourierSchedule::is_smooth(len) {
        bluestein(op, x, axis, is_inverse)
    } else if len <= longest_strided || len <= capacity && shape::count(faster) == 1 {
        Ok(x.fourier(op, axis, is_inverse))
    } else {
        four_step(op, x, axis, longest_strided, is_inverse)
    }
}

/// Bailey's four-step algorithm: the axis is a matrix, whose columns and then rows are transformed.
fn four_step(
    op: &'static str,
    x: &Graph,
    axis: usize,
    longest: usize,
    is_inverse: bool,
) -> Result<Graph> {
    let (whole, len) = (x.shape()?, x.shape()?[axis]);
    // The last factor is as short as the fewest passes allow.
    let passes = (2..).find(|&passes| longest.saturating_pow(passes) >= len).expect("it grows");
    let even = (len as f64).powf(f64::from(passes).recip());
    let factors = (2..=longest).filter(|&factor| len.is_multiple_of(factor));
    let columns = factors
        .clone()
        .find(|&it| it as f64 >= even - 0.5)
        .or(factors.max())
        .expect("it is smooth");
    let matrix =
        x.reshape(op, &[&whole[..axis], &[len / columns, columns], &whole[axis + 1..]].concat());
    let [row, column] = [(axis, len / columns), (axis + 1, columns)]
        .map(|(axis, len)| counting(op, &matrix, axis, len).cast(DType::I64));
    let twiddles = roots(&(row * column), len, x.dtype()?);
    let halfway =
        along(op, &matrix, axis, is_inverse)? * if is_inverse { twiddles.conj() } else { twiddles };
    Ok(halfway.fourier(op, axis + 1, is_inverse).move_axis(op, axis + 1, axis).reshape(op, whole))
}

/// Bluestein's algorithm: a convolution with a chirp, by transforms of a length that has radices.
fn bluestein(op: &'static str, x: &Graph, axis: usize, is_inverse: bool) -> Result<Graph> {
    let (len, dtype, mut padded) = (x.shape()?[axis], x.dtype()?, Shape::from_slice(x.shape()?));
    if u32::try_from(len).is_err() {
        return Err(Error::TooLarge { op, shape: padded.to_vec() });
    }
    let long = (2 * len - 1).next_power_of_two();
    padded[axis] = long;
    let chirp = |k: &Graph| {
        let chirp = roots(&(k.cast(DType::U64) * k.cast(DType::U64) % (2 * len)), 2 * len, dtype);
        if is_inverse { chirp.conj() } else { chirp }
    };
    let at = counting(op, x, axis, long);
    let distance = at.min(at.integer(long) - &at);
    let filter =
        chirp(&distance).conj().over(&x.constant(long as f64)).unless(&distance.ge(len), 0.0);
    let own = chirp(&counting(op, x, axis, len));
    let product =
        along(op, &resized(&(x * &own), &padded)?, axis, false)? * along(op, &filter, axis, false)?;
    Ok(along(op, &product, axis, true)?.part(axis, 0..len) * own)
}
