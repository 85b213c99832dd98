//! Views of an array that has not been computed: from strides back to a map of indices.

use crate::graph::Graph;
use crate::layout::{AxisMap, Layout, Link, Reindex, Shape};
use ndarray::Order;

/// [`view`] for a layout that reaches only real parts of complex numbers, or only imaginary parts.
pub(super) fn component(graph: &Graph, layout: &Layout) -> Graph {
    let strides = layout.strides.iter().map(|stride| stride / 2).collect();
    let whole =
        view(graph, &Layout { shape: layout.shape.clone(), strides, offset: layout.offset / 2 });
    if layout.offset.is_multiple_of(2) { whole.re() } else { whole.im() }
}

/// The elements of a graph that a layout would reach if the graph were stored.
pub(super) fn view(graph: &Graph, layout: &Layout) -> Graph {
    graph.and_then(|node| {
        let whole = node.layout();
        if whole == *layout {
            return Ok(graph.clone());
        } else if let Some(map) = decompose(&whole, layout) {
            return Ok(graph.view(|_| Ok(Reindex { shape: layout.shape.clone(), map })));
        }
        let in_rows = if whole.is_contiguous(Order::RowMajor) {
            graph.clone()
        } else {
            graph.view(|shape| Ok(Reindex::transpose(shape)))
        };
        let flat = in_rows.flatten("view");
        let map = decompose(&Layout::contiguous(flat.shape()?, Order::RowMajor), layout);
        Ok(flat.view(|_| {
            Ok(Reindex { shape: layout.shape.clone(), map: map.expect("a view lies in its array") })
        }))
    })
}

/// The map from a view's indices to those of a contiguous layout, unless the view merges its axes.
fn decompose(whole: &Layout, view: &Layout) -> Option<AxisMap> {
    let mut map = AxisMap::new(whole.shape.len(), []);
    if view.is_empty() {
        return Some(map);
    }
    let axes = (0..whole.shape.len()).filter(|&axis| whole.shape[axis] > 1);
    axes.clone().for_each(|axis| {
        map.starts[axis] = view.offset / whole.strides[axis] as usize % whole.shape[axis]
    });
    let (mut least, mut greatest): (Shape, Shape) = (map.starts.clone(), map.starts.clone());
    for (from, (&len, &stride)) in view.shape.iter().zip(&view.strides).enumerate() {
        if len > 1 && stride != 0 {
            let to = axes
                .clone()
                .filter(|&to| stride % whole.strides[to] == 0)
                .max_by_key(|&to| whole.strides[to])?;
            let step = stride / whole.strides[to];
            let end = if step < 0 { &mut least[to] } else { &mut greatest[to] };
            *end = end
                .checked_add_signed(step * (len as isize - 1))
                .filter(|&end| end < whole.shape[to])?;
            map.add(Link { from, to, step });
        }
    }
    Some(map)
}
