//! Histograms of floats, in any number of dimensions, and the bin of each value.

use super::checks::require;
use super::creation::from_host;
use super::histograms::{flat_weights, sums_by_bin};
use super::reductions::reduce;
use super::searching::search;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Graph, index_dtype};
use crate::layout::{Reindex, shape};
use crate::plan::{self, Output};
use ndarray::Slice;
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// How one axis of a histogram is divided.
pub(crate) enum Division {
    /// Into so many equal bins, over a range or else over that of the data.
    Even(usize, Option<[f64; 2]>),
    Edges(Graph),
}

/// Whether a vector never falls.
pub(super) fn ascends(vector: &Graph) -> Graph {
    vector.and_then(|node| {
        Ok(vector
            .part(0, 0..node.len().max(1) - 1)
            .le(vector.part(0, node.len().min(1)..node.len())))
    })
}

/// For each value, the number of edges that it is past. `before` relates an edge to such a value.
pub(crate) fn digitize(op: &'static str, x: &Graph, edges: &Graph, before: Op) -> Result<Graph> {
    shape::expect_rank(op, edges.shape()?, 1)?;
    let len = edges.shape()?[0];
    if len < 2 {
        return Ok(search(op, edges, x, before)?.cast(DType::I64));
    }
    let falls = edges.at(op, 0, len - 1).lt(edges.at(op, 0, 0));
    let reversed =
        edges.view(|shape| Reindex::slice_axis(op, shape, 0, Slice::new(0, None, -1).into()));
    let sorted = edges.unless(&falls, reversed).stored(op);
    let count = search(op, &sorted, x, before)?.cast(DType::I64);
    let check = require(op, &ascends(&sorted), "the edges neither ascend nor descend");
    Ok(count.unless(&falls, count.integer(len) - &count).after(op, check))
}

/// The range of some data, which is from 0 to 1 if there are none.
fn extent(op: &'static str, x: &Graph) -> Result<[f64; 2]> {
    if x.node()?.len() == 0 {
        return Ok([0.0, 1.0]);
    }
    let ends = [
        reduce(op, x, None, false, |all| all.min(x)),
        reduce(op, x, None, false, |all| all.max(x)),
    ];
    let ends = plan::evaluate(&[&ends[0], &ends[1]])?;
    Ok([ends[0].array.scalar()?.as_f64(), ends[1].array.scalar()?.as_f64()])
}

/// NumPy's edges, so that a value on one falls into the same bin as there.
fn even_edges(
    op: &'static str,
    x: &Graph,
    count: usize,
    [mut low, mut high]: [f64; 2],
) -> Result<Graph> {
    shape::check(op, &[count.saturating_add(1)], size_of::<f64>())?;
    if count == 0 || low > high || !(high - low).is_finite() {
        return Err(Error::invalid(
            op,
            format!("{low} to {high} cannot be divided into {count} bins"),
        ));
    } else if low == high {
        (low, high) = (low - 0.5, high + 0.5);
    }
    let (dtype, wide) = (x.dtype()?, x.widest_float());
    let edges = match wide {
        DType::F64 => {
            let at = x.coordinate(op, &[count + 1], 0);
            (at.cast(wide) * ((high - low) / count as f64) + low).unless(&at.eq(count), high)
        }
        _ => {
            let edge = |at: usize| {
                if at == count { high } else { at as f64 * ((high - low) / count as f64) + low }
            };
            from_host(op, &Vec::from_iter((0..=count).map(|at| edge(at) as f32)), x)
        }
    };
    Ok(edges.cast(dtype))
}

/// The edges, and the bin of each value. That is the number of bins for a value in none.
fn bins(op: &'static str, x: &Graph, division: Division) -> Result<(Output, Graph)> {
    let (is_even, edges) = match division {
        Division::Even(count, range) => {
            (true, even_edges(op, x, count, range.map_or_else(|| extent(op, x), Ok)?)?)
        }
        Division::Edges(edges) => (false, edges.cast(x.dtype()?).on_queue_of(op, x)),
    };
    let &[len @ (2..)] = edges.shape()? else {
        return Err(Error::invalid(op, format!("edges of shape {:?} make no bin", edges.shape()?)));
    };
    let (count, index) = (len - 1, index_dtype(len));
    let check = match is_even {
        true => require(
            op,
            &edges.part(0, 0..count).lt(edges.part(0, 1..len)),
            "the bins are too narrow for the element type",
        ),
        false => require(op, &ascends(&edges), "the edges do not ascend"),
    };
    let output = plan::evaluate_one(&edges.after(op, check), None)?;
    let edges = Graph::from(plan::evaluate_one(&Graph::array(output.array.clone()), None)?);
    let (low, high) = (edges.at(op, 0, 0), edges.at(op, 0, count));
    // Arithmetic is off by less than a bin, unless the bins are nearly as fine as the type.
    let bin = if is_even && count < 1 << 20 && !x.dtype()?.is_half() {
        let guess = ((x - &low) / (&high - &low) * count as f64).cast(index).max(0).min(count - 1);
        let edge = |at: Graph| {
            // SAFETY: the guess is clamped to the bins, which have one more edge.
            x.and_then(|node| Ok(unsafe { edges.gather(op, &node.shape, &[(0, at)], None) }))
        };
        &guess - x.lt(edge(guess.clone())).cast(index) + x.ge(edge(&guess + 1)).cast(index)
    } else {
        search(op, &edges, x, Op::LessEqual)?.cast(index) - 1
    };
    Ok((output, (x.ge(low) & x.le(high)).if_else(&bin.max(0).min(count - 1), &bin.integer(count))))
}

/// The sum of the weights in each cell, and the edges along each axis. The last bin of an axis
/// includes its right edge.
pub(crate) fn histogram<const N: usize>(
    op: &'static str,
    axes: [(Graph, Division); N],
    weights: Option<Graph>,
) -> Result<(Output, [Output; N])> {
    let weights = weights.unwrap_or_else(|| Graph::scalar(Scalar::new(1i64)));
    let (points, mut sizes, mut all) = (axes[0].0.shape()?.to_vec(), Vec::new(), Vec::new());
    let mut cell = Graph::scalar(Scalar::new(0i64));
    for (x, division) in axes {
        if x.shape()? != points {
            return Err(Error::mismatch(op, &points, x.shape()?, "be equal"));
        }
        let (edges, bin) = bins(op, &plan::materialize(&x.flatten(op))?, division)?;
        sizes.push(edges.array.layout.len());
        shape::check(op, &sizes, size_of::<[f64; 2]>())?;
        cell = cell * edges.array.layout.len() + bin.cast(DType::I64);
        all.push(edges);
    }
    let weights = flat_weights(op, &weights, &points);
    // SAFETY: each bin is clamped to the cells along its axis, and is elementwise in stored data.
    let sums = unsafe { sums_by_bin(op, &cell, shape::count(&sizes), &weights) }?;
    let inside = sizes
        .iter()
        .enumerate()
        .fold(Graph::from(sums).reshape(op, &sizes), |sums, (axis, len)| {
            sums.part(axis, 0..len - 1)
        });
    Ok((plan::evaluate_one(&inside, None)?, all.try_into().ok().expect("each axis has edges")))
}
