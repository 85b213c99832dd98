//! Conditions on data, which the device tests. Evaluation waits for each.

use crate::error::{Error, Result};
use crate::graph::{Buffer, Graph};
use crate::plan::{self, Lowering, Routine};
use usm_kernels::DType;
use usm_kernels::ops::Reducer;

/// The check that a condition holds everywhere. [`Graph::after`] attaches it to a result.
pub(super) fn require(op: &'static str, holds: &Graph, otherwise: &'static str) -> Graph {
    holds.and_then(|node| {
        if node.len() == 0 {
            return Ok(holds.clone());
        }
        let all = Graph::reduce(Reducer::Min, [holds.clone()], (1 << node.shape.len()) - 1, false);
        Ok(plan::call(op, Require { op, otherwise }, [], [all.cast(DType::I64)]))
    })
}

/// `x`, provided that it lies in a closed range. A scalar is checked at once, and so needs no wait.
pub(super) fn within(
    op: &'static str,
    x: &Graph,
    [least, greatest]: [f64; 2],
    otherwise: &'static str,
) -> Graph {
    match x.as_scalar().map(|it| it.as_f64()) {
        Some(value) if (least..=greatest).contains(&value) => x.clone(),
        Some(_) => Err(Error::invalid(op, otherwise)).into(),
        None => x.after(op, require(op, &(x.ge(least) & x.le(greatest)), otherwise)),
    }
}

#[derive(Hash)]
struct Require {
    op: &'static str,
    otherwise: &'static str,
}

impl Routine for Require {
    fn lower(&self, inputs: &[Buffer], _: &[Option<Buffer>], to: &mut Lowering<'_>) -> Result<()> {
        let Self { op, otherwise } = *self;
        to.check(
            &inputs[0],
            move |holds| if holds == 0 { Err(Error::invalid(op, otherwise)) } else { Ok(()) },
        );
        Ok(())
    }
}
