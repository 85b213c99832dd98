//! Discrete Fourier transforms, with NumPy's conventions.
//!
//! Here are their lengths, norms and real forms. `complex` has the transform along one axis, and
//! `library` hands one to a back end. The normalisation comes first, where it fuses with the copy
//! that a library needs anyway.

mod axes;
mod complex;
mod library;
mod options;

pub use options::{FftAxes, Norm};

use super::joining::stack;
use super::rearrangement::roll;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{Reindex, Shape, shape};
use crate::runtime::MemorySpace;
use axes::{counting, resized};
use complex::roots;
use ndarray::{Axis, Slice};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// Which side of a transform is real, and so has half a spectrum on the other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Real {
    Neither,
    Input,
    Output,
}

pub(crate) fn transform(
    op: &'static str,
    x: &Graph,
    along: FftAxes,
    real: Real,
    is_inverse: bool,
) -> Result<Graph> {
    let (axes, dtype) = (&along.axes[..], x.dtype()?.complex());
    shape::axis_set(op, x.shape()?, axes.iter().copied())?;
    let (lens, mut needed) = along.lengths_for(op, x.shape()?, real == Real::Output)?;
    let Some(last) = axes.len().checked_sub(1) else {
        return if real == Real::Neither {
            Ok(x.cast(dtype))
        } else {
            Err(Error::invalid(op, "it has no axis"))
        };
    };
    if real == Real::Output {
        needed[axes[last]] = lens[last] / 2 + 1;
    }
    let x = resized(&x.cast(if real == Real::Input { dtype.real() } else { dtype }), &needed)?;
    let count = lens.iter().map(|&len| len as f64).product::<f64>();
    let x = match (along.norm, is_inverse) {
        (Norm::Ortho, _) => x.over(&x.constant(count.sqrt())),
        (Norm::Backward, true) | (Norm::Forward, false) => x.over(&x.constant(count)),
        _ => x,
    };
    let each = |x: Graph, axes: &[usize], is_inverse| {
        library::transform(op, &x, axes, None, is_inverse).map_or_else(
            || {
                axes.iter()
                    .rev()
                    .try_fold(x.clone(), |x, &axis| complex::along(op, &x, axis, is_inverse))
            },
            Ok,
        )
    };
    // The transform of a real signal in the other direction is the conjugate.
    let turned = |x: Graph| if is_inverse == (real == Real::Input) { x.conj() } else { x };
    match real {
        Real::Neither => each(x, axes, is_inverse),
        Real::Input => library::transform(op, &x, axes, Some(lens[last]), false)
            .map_or_else(|| each(of_real(op, &x, axes[last])?, &axes[..last], false), Ok)
            .map(turned),
        Real::Output => library::transform(op, &turned(x.clone()), axes, Some(lens[last]), true)
            .map_or_else(
                || to_real(op, &each(turned(x), &axes[..last], true)?, axes[last], lens[last]),
                Ok,
            ),
    }
}

fn times_i(z: &Graph) -> Graph {
    Graph::apply(Op::WithIm, [z.im().unary(Op::Neg), z.re()])
}

/// An even length takes a complex transform of half of it, with the odd elements as imaginary parts.
fn of_real(op: &'static str, x: &Graph, axis: usize) -> Result<Graph> {
    let (len, dtype) = (x.shape()?[axis], x.dtype()?.complex());
    if let Some(spectrum) = library::transform(op, x, &[axis], Some(len), false) {
        return Ok(spectrum);
    } else if len % 2 == 1 {
        let half = complex::along(op, &x.cast(dtype), axis, false)?.part(axis, 0..len / 2 + 1);
        return Ok(half.unless(&counting(op, x, axis, len / 2 + 1).eq(0), half.re().cast(dtype)));
    }
    let parts = [0, 1].map(|first| {
        x.view(|shape| Reindex::slice_axis(op, shape, axis, Slice::new(first, None, 2).into()))
    });
    let z = complex::along(op, &Graph::apply(Op::WithIm, parts), axis, false)?;
    let (half, k) = (len / 2, counting(op, x, axis, len / 2 + 1));
    // SAFETY: each position is from 0 to `half`, and that is taken as 0.
    let at = |k: Graph| unsafe { z.gather_along(op, axis, &k.unless(&k.eq(half), 0), None) };
    let (own, mirrored) = (at(k.clone()), at(k.integer(half) - &k).conj());
    let twice = &own + &mirrored - times_i(&roots(&k, len, dtype)) * (own - mirrored);
    Ok(twice.over(&twice.constant(2.0)))
}

/// The reverse of [`of_real`], for a signal of this length.
fn to_real(op: &'static str, spectrum: &Graph, axis: usize, len: usize) -> Result<Graph> {
    if let Some(signal) = library::transform(op, spectrum, &[axis], Some(len), true) {
        return Ok(signal);
    }
    let (dtype, half) = (spectrum.dtype()?, len / 2);
    if len % 2 == 1 {
        let k = counting(op, spectrum, axis, len);
        // SAFETY: the lesser of a position and its mirror image is at most `half`.
        let own = unsafe { spectrum.gather_along(op, axis, &k.min(k.integer(len) - &k), None) };
        return Ok(complex::along(op, &own.unless(&k.gt(half), own.conj()), axis, true)?.re());
    }
    let k = counting(op, spectrum, axis, half);
    let backwards =
        spectrum.view(|shape| Reindex::slice_axis(op, shape, axis, Slice::new(1, None, -1).into()));
    // A real signal cannot have the imaginary parts of the first and the last term.
    let [own, mirrored] = [spectrum.part(axis, 0..half), backwards.conj()]
        .map(|z| z.unless(&k.eq(0), z.re().cast(dtype)));
    let packed = &own + &mirrored + times_i(&roots(&k, len, dtype).conj()) * (own - mirrored);
    let (z, mut shape) =
        (complex::along(op, &packed, axis, true)?, Shape::from_slice(spectrum.shape()?));
    shape[axis] = len;
    Ok(stack(axis + 1, vec![z.re(), z.im()])?.reshape(op, &shape))
}

/// Rolls the zero frequency to the middle of each axis, or else back.
pub(crate) fn shift(op: &'static str, x: &Graph, axes: &[Axis], sign: isize) -> Result<Graph> {
    shape::axis_set(op, x.shape()?, axes.iter().map(|axis| axis.index()))?;
    axes.iter().try_fold(x.clone(), |x, &Axis(axis)| {
        roll(&x, axis, sign * (x.shape()?[axis] / 2) as isize)
    })
}

/// The frequency of each term, for `len` samples that are `spacing` apart.
pub(crate) fn frequencies(
    op: &'static str,
    (len, spacing): (usize, f64),
    is_half: bool,
    dtype: DType,
    space: MemorySpace,
) -> Result<Graph> {
    if len == 0 {
        return Err(Error::invalid(op, "there are no samples"));
    }
    let k = Graph::located(space)
        .coordinate(op, &[if is_half { len / 2 + 1 } else { len }], 0)
        .cast(DType::I64);
    let k = if is_half { k } else { k.unless(&k.ge(len.div_ceil(2)), &k - len) };
    Ok((k.cast(dtype.accumulator()) / (len as f64 * spacing)).cast(dtype))
}
