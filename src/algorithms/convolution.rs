//! Direct correlation and convolution in any rank, with SciPy's rules at the edges.

use super::rearrangement::{Pad, pad};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{Reindex, shape};
use ndarray::{Dimension, Slice, SliceInfoElem};

/// Up to so many weights each get a term of their own, as in a stencil. More are a reduction.
const MAX_UNROLLED: usize = 32;

/// How [`Expr::convolve`](crate::Expr::convolve) treats the edges, under SciPy's names.
///
/// The first five are those of `scipy.ndimage`, whose result has the operand's shape. They extend
/// `1 2 3` as shown. The last three are those of `scipy.signal`, which extend it with zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Boundary<T> {
    /// `2 1 1 2 3 3 2`, which NumPy's `pad` calls symmetric.
    Reflect,
    /// `3 2 1 2 3 2 1`, which NumPy's `pad` calls reflect.
    Mirror,
    /// `1 1 1 2 3 3 3`
    Nearest,
    /// `2 3 1 2 3 1 2`
    Wrap,
    /// With this value.
    Constant(T),
    /// Every position where the weights overlap the operand.
    Full,
    /// The middle of `Full`, with the operand's shape.
    Same,
    /// Only the positions where one lies wholly inside the other.
    Valid,
}

impl<T> Boundary<T> {
    pub(crate) fn map<U>(self, f: impl FnOnce(T) -> U) -> Boundary<U> {
        match self {
            Self::Reflect => Boundary::Reflect,
            Self::Mirror => Boundary::Mirror,
            Self::Nearest => Boundary::Nearest,
            Self::Wrap => Boundary::Wrap,
            Self::Constant(value) => Boundary::Constant(f(value)),
            Self::Full => Boundary::Full,
            Self::Same => Boundary::Same,
            Self::Valid => Boundary::Valid,
        }
    }
}

/// Each run of `len` consecutive positions along an axis, along a new last axis. An operand that is
/// computed is stored first, since each of its elements is in many.
pub(crate) fn sliding_windows(x: &Graph, axis: usize, len: usize) -> Graph {
    let op = "sliding_windows";
    x.stored(op).view(|shape| Reindex::windows(op, shape, axis, len))
}

fn reversed(op: &'static str, x: &Graph) -> Graph {
    let backwards = SliceInfoElem::from(Slice::new(0, None, -1));
    x.view(|shape| Reindex::slice(op, shape, &vec![backwards; shape.len()]))
}

pub(crate) fn convolve(x: &Graph, weights: &Graph, boundary: Boundary<Scalar>) -> Result<Graph> {
    slide("convolve", x, &reversed("convolve", weights), boundary, |len| (len - 1) / 2)
}

pub(crate) fn correlate(x: &Graph, weights: &Graph, boundary: Boundary<Scalar>) -> Result<Graph> {
    slide("correlate", x, &weights.conj(), boundary, |len| len / 2)
}

/// The sums of products of the weights with each window. `centre` gives the position of the weight
/// that meets an element itself, among so many.
fn slide(
    op: &'static str,
    x: &Graph,
    weights: &Graph,
    boundary: Boundary<Scalar>,
    centre: fn(usize) -> usize,
) -> Result<Graph> {
    let (own, window, dtype) = (x.shape()?, weights.shape()?, x.dtype()?);
    let covers = |a: &[usize], b: &[usize]| a.iter().zip(b).all(|(a, b)| a >= b);
    let is_valid = boundary == Boundary::Valid;
    if own.len() != window.len() || window.contains(&0) {
        return Err(Error::mismatch(op, own, window, "have one rank, and some weights"));
    } else if is_valid && !covers(own, window) && !covers(window, own) {
        return Err(Error::mismatch(op, own, window, "fit one inside the other"));
    } else if own.contains(&0) {
        return Ok(x.after(op, weights.clone()));
    } else if (is_valid || boundary == Boundary::Full) && shape::count(window) > shape::count(own) {
        // Convolution commutes, and the smaller operand makes fewer terms.
        return slide(op, &reversed(op, weights), &reversed(op, x), boundary, centre);
    }
    let widths = window.iter().map(|&len| match boundary {
        Boundary::Full => (len - 1, len - 1),
        Boundary::Same => (len / 2, (len - 1) / 2),
        Boundary::Valid => (0, 0),
        _ => (centre(len), len - 1 - centre(len)),
    });
    let mode = match boundary {
        Boundary::Reflect => Pad::Symmetric,
        Boundary::Mirror => Pad::Reflect,
        Boundary::Nearest => Pad::Edge,
        Boundary::Wrap => Pad::Wrap,
        Boundary::Constant(value) => Pad::Constant(value),
        _ => Pad::Constant(Scalar::nearest(dtype, 0.0)),
    };
    let (padded, weights) =
        (pad(x, &widths.collect::<Vec<_>>(), mode)?.stored(op), weights.stored(op));
    let (rank, sizes) = (own.len(), padded.shape()?);
    let product = |a: Graph, b: Graph| a.cast(dtype.accumulator()) * b.cast(dtype.accumulator());
    if shape::count(window) > MAX_UNROLLED {
        let windows = (0..rank).fold(padded.clone(), |all, axis| {
            all.view(|shape| Reindex::windows(op, shape, axis, window[axis]))
        });
        let terms = product(windows, weights);
        return Ok(
            Graph::reduce(terms.summation(), [terms], ((1 << rank) - 1) << rank, false).cast(dtype)
        );
    }
    let terms = ndarray::indices(window).into_iter().map(|at| {
        let shifted = |all: Graph, axis: usize| {
            all.part(axis, at[axis]..at[axis] + sizes[axis] - window[axis] + 1)
        };
        let weight = at.slice().iter().fold(weights.clone(), |all, &index| all.at(op, 0, index));
        product((0..rank).fold(padded.clone(), shifted), weight)
    });
    Ok(terms.reduce(|sum, term| sum + term).expect("there is a weight").cast(dtype))
}
