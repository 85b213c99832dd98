//! Stream compaction: the elements where a mask is true.

use super::reductions::reduce;
use super::selection::select_unchecked;
use crate::error::{Error, Result};
use crate::graph::{Graph, index_dtype};
use crate::layout::shape;
use crate::plan::{self, Output, Target};
use ndarray::Order;
use usm_kernels::DType;
use usm_kernels::ops::Op;
use usm_kernels::templates::Combiner;

/// The true elements of a mask, which an exclusive scan of the mask gives their new positions.
pub(super) struct Compaction {
    pub op: &'static str,
    /// Flattened.
    pub mask: Graph,
    pub count: usize,
}

impl Compaction {
    pub fn new(op: &'static str, mask: &Graph, shape: &[usize]) -> Result<Self> {
        // It is read several times, and must say the same each time.
        let mask = plan::materialize(mask)?.broadcast(op, shape).flatten(op);
        let count = reduce(op, &mask, None, false, |all| all.count_nonzero(&mask));
        Ok(Self { op, count: plan::read_index(&count)? as usize, mask })
    }

    /// Those elements of a graph of the mask's shape.
    pub fn of(&self, values: &Graph) -> Result<Output> {
        let (op, len, values) = (self.op, self.mask.node()?.len(), values.flatten(self.op));
        let (dtype, space) = (values.dtype()?, Graph::space_of(op, &[&values, &self.mask])?);
        assert_eq!(values.node()?.len(), len);
        // SAFETY: the true elements have the positions from 0 up to `count`, each once.
        unsafe {
            let mut output =
                plan::uninitialized(op, &[self.count], Order::RowMajor, dtype, &space)?;
            if self.count > 0 {
                let positions = self.mask.cast(index_dtype(len)).exclusive_sum(op);
                plan::scatter(
                    op,
                    output.target(),
                    (0, Combiner::Unique, 1),
                    &[len],
                    [positions, values, self.mask.clone()],
                )?;
            }
            Ok(output)
        }
    }

    /// Their row-major positions.
    pub fn positions(&self) -> Result<Output> {
        self.of(&self.mask.coordinate(self.op, self.mask.shape()?, 0).cast(DType::I64))
    }
}

/// The elements where a mask is true.
pub(crate) fn extract(x: &Graph, mask: &Graph) -> Result<Output> {
    Compaction::new("extract", &mask.on_queue_of("extract", x), x.shape()?)?.of(x)
}

/// The slices along an axis where a vector is true.
pub(crate) fn compress(x: &Graph, axis: usize, mask: &Graph) -> Result<Output> {
    let (op, len) = ("compress", shape::len_of("compress", x.shape()?, axis)?);
    if mask.shape()? != [len] {
        return Err(Error::mismatch(
            op,
            x.shape()?,
            mask.shape()?,
            "have a flag for each position of the axis",
        ));
    }
    let kind = Graph::space_of(op, &[x, mask])?.kind;
    let positions = Compaction::new(op, mask, &[len])?.positions()?.into();
    // SAFETY: they are positions in a vector as long as the axis.
    plan::evaluate_one(&unsafe { select_unchecked(x, axis, &positions) }, Some(kind))
}

/// The reverse of [`extract`]. If the values run out, they start again.
pub(crate) fn place(target: Target<'_>, mask: &Graph, values: &Graph) -> Result<()> {
    let (op, old, len) = ("place", target.graph(), values.node()?.len());
    let shape = old.shape()?;
    let mask = plan::materialize(&mask.on_queue_of(op, &old))?.broadcast(op, shape);
    if len == 1 {
        return plan::assign(op, target, &mask.if_else(&values.reshape(op, &[]), &old));
    } else if len == 0 {
        return match Compaction::new(op, &mask, shape)?.count {
            0 => Ok(()),
            _ => Err(Error::invalid(op, "there are no values to place")),
        };
    }
    let before = mask.flatten(op).cast(DType::I64).exclusive_sum(op).reshape(op, shape);
    let positions = [(0, before.binary(Op::Rem, &before.integer(len)))];
    // SAFETY: the positions are remainders of counts by the number of values.
    let chosen = unsafe { values.flatten(op).gather(op, shape, &positions, None) };
    plan::assign(op, target, &mask.if_else(&chosen, &old))
}

pub(crate) fn nonzero(x: &Graph) -> Result<Vec<Output>> {
    let (op, shape) = ("nonzero", x.shape()?);
    if shape.is_empty() {
        return Err(Error::invalid(op, "an array of rank 0 has no coordinates"));
    }
    let positions = Compaction::new(op, &x.cast(DType::Bool), shape)?.positions()?;
    if shape.len() == 1 {
        return Ok(vec![positions]);
    }
    let at = Graph::from(positions);
    let coordinate = |axis: usize| {
        at.binary(Op::Div, &at.integer(shape::count(&shape[axis + 1..])))
            .binary(Op::Rem, &at.integer(shape[axis]))
    };
    (0..shape.len()).map(|axis| plan::evaluate_one(&coordinate(axis), None)).collect()
}
