//! Products of vectors and matrices.

use crate::error::{Error, Result};
use crate::graph::{Block, Graph};
use crate::partition::Split;
use usm_ndarray::dynamic::DynExpr;
use usm_ndarray::ndarray::Axis;

fn dot(x: &[DynExpr]) -> DynExpr {
    x[0].dot(&x[1])
}

/// Each rank multiplies its part of the summed axis, and the products are added. Every rank has the result.
fn summed(x: &Graph, y: &Graph, model: &DynExpr) -> Result<Graph> {
    let (inner, dtype) = (x.node()?.shape.len() - 1, model.dtype()?);
    let blocks = x
        .node()?
        .split
        .as_ref()
        .or(y.node()?.split.as_ref())
        .expect("one is split")
        .partition
        .clone();
    let split = Split { axis: 0, partition: blocks.map(|_| 1) };
    let description =
        ([&[split.partition.len()], model.shape()?].concat(), dtype, Some(split.clone()));
    let partials = Graph::collective(
        "dot",
        vec![x.split_along(inner), y.split_along(0)],
        description,
        move |_, x| {
            let product = x[0].local(&blocks)?.dot(x[1].local(&blocks)?).eval()?;
            Ok(Block { local: product.expr().insert_axis(Axis(0)), split: Some(split.clone()) })
        },
    );
    Ok(partials.sum(&[Axis(0)]).without(&[Axis(0)]).cast(dtype))
}

/// The left matrix is split by rows, and so is the result. Each rank's rows of the right matrix are
/// broadcast in turn, as in SUMMA, so that no rank has them all at once.
fn by_rows(x: &Graph, y: &Graph, model: &DynExpr) -> Result<Graph> {
    let (x, y) = (x.split_along(0), y.split_along(0));
    let [rows, inner] = [x.node()?, y.node()?].map(|node| node.split.clone().expect("it is split"));
    let description = (model.shape()?.to_vec(), model.dtype()?, Some(rows.clone()));
    Ok(Graph::collective("dot", vec![x, y], description, move |cluster, x| {
        let left = x[0].local_in_memory(&rows.partition)?;
        let right =
            Block { local: x[1].local_in_memory(&inner.partition)?, split: Some(inner.clone()) };
        let total = left
            .slice_axis(Axis(1), (..0).into())
            .dot(right.local.slice_axis(Axis(0), (..0).into()))
            .eval()?;
        for range in inner.partition.ranges().filter(|range| !range.is_empty()) {
            let panel = Graph::block(Some(cluster), right.clone())
                .slice_axis(0, range.clone().into())
                .gathered()
                .whole()?;
            total.assign(&total + left.slice_axis(Axis(1), range.into()).dot(panel))?;
        }
        Ok(Block { local: total.expr(), split: Some(rows.clone()) })
    }))
}

impl Graph {
    pub fn dot(&self, other: &Self) -> Self {
        self.and_then(|x| {
            let (y, model) = (other.node()?, self.model()?.dot(other.model()?));
            let (shape, [left, right]) = (model.shape()?, [x, y].map(|node| node.shape.len()));
            let split = |axis, of: &Option<Split>| of.clone().map(|split| Split { axis, ..split });
            let is_small = shape.iter().product::<usize>() <= (x.len() + y.len()) / self.cluster().size();
            let keeps_left = x.axis().is_none_or(|axis| axis + 1 < left);
            match (x.axis(), y.axis()) {
                (axis, None) if keeps_left && (axis.is_none() || right <= 2) => {
                    Ok(Self::map("dot", vec![(self.clone(), axis), (other.clone(), None)], x.split.clone(), dot))
                }
                _ if left.max(right) > 2 => Err(Error::invalid("dot", "a stack of matrices takes only one matrix or vector that every rank has, on its right")),
                (None, Some(1)) => Ok(Self::map("dot", vec![(self.clone(), None), (other.clone(), Some(1))], split(left - 1, &y.split), dot)),
                (Some(_), Some(_)) if keeps_left && right == 1 => Ok(self.dot(&other.gathered())),
                (Some(_), Some(1)) if left == 1 => Ok(self.gathered().dot(other)),
                (Some(0), _) if left == 2 => by_rows(self, other, &model),
                (_, Some(1)) => by_rows(self, other, &model),
                _ if left == 2 && right == 2 && !is_small => by_rows(self, &other.beside(self), &model),
                _ => summed(self, &other.beside(self), &model),
            }
        })
    }
}
