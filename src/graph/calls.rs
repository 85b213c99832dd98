//! Nodes for the work that does not fuse.

use super::Graph;
use super::node::{Call, Inputs, Kind};
use crate::error::Result;
use crate::layout::{Shape, shape};
use usm_kernels::DType;

impl Graph {
    /// The node that runs a routine on some operands. It has no value, but [`Self::result`] does.
    pub(crate) fn call(
        op: &'static str,
        call: Call,
        operands: impl IntoIterator<Item = Self>,
    ) -> Self {
        Self::join(operands, |inputs| {
            call.results.iter().try_for_each(|result| shape::check(op, &result.shape, 1))?;
            let kind = Kind::Call(call.into());
            Self::build((op, kind), (DType::Bool, Shape::new()), inputs, (None, true))
        })
    }

    /// One of the results of a [`Self::call`].
    pub(crate) fn result(&self, index: usize) -> Self {
        self.and_then(|node| -> Result<_> {
            let Kind::Call(call) = &node.kind else { unreachable!("only a call has results") };
            let (result, inputs) = (&call.results[index], Inputs::from_iter([node.clone()]));
            let contiguity = (Some(result.order()), !result.is_column_major);
            let value = (result.dtype, result.shape.clone());
            Self::build((node.name, Kind::Result(index)), value, inputs, contiguity)
        })
    }
}
