//! Joins arrays along an axis.

use crate::error::{Error, Result};
use crate::graph::{Buffer, Graph, Signature};
use crate::layout::{Reindex, Shape, shape};
use crate::plan::{self, Lowering, Routine};

/// Graphs of one type, whose shapes differ only along `axis`.
pub(crate) fn concatenate(op: &'static str, axis: usize, parts: Vec<Graph>) -> Result<Graph> {
    let first =
        parts.first().ok_or_else(|| Error::invalid(op, "there is nothing to join"))?.node()?;
    shape::len_of(op, &first.shape, axis)?;
    let (mut whole, dtype) = (Shape::from_slice(&first.shape), first.dtype);
    whole[axis] = 0;
    for part in &parts {
        let own = part.shape()?;
        let agrees = |at: usize| at == axis || own[at] == whole[at];
        if own.len() != whole.len() || !(0..own.len()).all(agrees) {
            return Err(Error::mismatch(op, &first.shape, own, "agree on all other axes"));
        }
        whole[axis] = whole[axis].saturating_add(own[axis]);
    }
    let is_column_major = Graph::common_order(&parts).is_column_major();
    let result = Signature { dtype, shape: whole, is_column_major };
    Ok(plan::call(op, Concatenate { axis }, [result], parts).result(0))
}

/// Graphs of one type and shape, along a new axis.
pub(crate) fn stack(axis: usize, parts: Vec<Graph>) -> Result<Graph> {
    let op = "stack";
    for pair in parts.windows(2) {
        let (left, right) = (pair[0].shape()?, pair[1].shape()?);
        if left != right {
            return Err(Error::mismatch(op, left, right, "be equal"));
        }
    }
    if let Some(shape) = parts.first().map(Graph::shape).transpose()? {
        shape::check_rank(op, shape.len() + 1)?;
        if axis > shape.len() {
            return Err(Error::Axis { op, axis, shape: shape.to_vec() });
        }
    }
    let lifted = parts.iter().map(|part| part.view(|shape| Reindex::insert_axis(shape, axis)));
    concatenate(op, axis, lifted.collect())
}

/// Copies each input into its slice of the result.
#[derive(Hash)]
struct Concatenate {
    axis: usize,
}

impl Routine for Concatenate {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (whole, mut start) = (results[0].as_ref().expect("the only result is wanted"), 0);
        for input in inputs.iter().filter(|input| !input.layout.is_empty()) {
            let end = start + input.layout.shape[self.axis];
            let layout =
                whole.layout.reindex(&Reindex::range(&whole.layout.shape, self.axis, start..end));
            to.assign(&Buffer { layout, ..whole.clone() }, Graph::buffer(input));
            start = end;
        }
        Ok(())
    }
}
