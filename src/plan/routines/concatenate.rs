//! Joins arrays along an axis.

use crate::error::{Error, Result};
use crate::layout::{Reindex, Shape, shape};
use crate::plan::node::Routine;
use crate::plan::{Graph, assign};
use crate::runtime::Strided;
use ndarray::Order;

struct Concatenate {
    axis: usize,
}

impl Routine for Concatenate {
    fn run(&self, inputs: &[Strided], output: &Strided) -> Result<()> {
        let mut start = 0;
        for input in inputs.iter().filter(|input| !input.layout.is_empty()) {
            let end = start + input.shape()[self.axis];
            let part =
                output.layout.reindex(&Reindex::range(output.shape(), self.axis, start..end));
            assign("concatenate", &output.with_layout(part), &Graph::array(input.clone(), None))?;
            start = end;
        }
        Ok(())
    }
}

impl Graph {
    /// Graphs of one type, whose shapes differ only along `axis`.
    pub(crate) fn concatenate(op: &'static str, axis: usize, parts: Vec<Self>) -> Result<Self> {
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
        let order = Self::common_order(&parts);
        let joined = Self::call(op, Concatenate { axis }, dtype, &whole, parts);
        Ok(if order == Order::RowMajor { joined } else { joined.stored_as(order) })
    }
}
