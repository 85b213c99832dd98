//! Checks indices, and waits for the verdict.

use crate::backend::Route;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::plan::node::Routine;
use crate::plan::{Graph, evaluate_one};
use crate::runtime::Strided;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// Takes the index that is most suspect. Its result is never written, and never read.
struct Bounds {
    op: &'static str,
    axis: usize,
    len: usize,
}

impl Routine for Bounds {
    fn run(&self, inputs: &[Strided], _: &Strided) -> Result<()> {
        let (mut index, &Self { op, axis, len }) = (0i64, self);
        // SAFETY: the input is one `i64`, and so is the target.
        unsafe {
            inputs[0].queue().copy(
                (&raw mut index) as usize,
                inputs[0].address(),
                8,
                Route::ToHost,
            )?
        };
        let is_inside = (-(len as i64)..len as i64).contains(&index);
        if is_inside { Ok(()) } else { Err(Error::Index { op, index: index.into(), len, axis }) }
    }

    fn is_check(&self) -> bool {
        true
    }
}

/// Indices along an axis, of which the negative ones count from the end.
pub(crate) struct Checked {
    /// From 0 up, and inside the axis whatever the check would say.
    pub positions: Graph,
    /// Fails if any was out of range.
    pub check: Option<Graph>,
}

impl Checked {
    /// Runs the check now.
    pub fn verify(self) -> Result<Graph> {
        self.check.map_or(Ok(()), |check| evaluate_one(&check, None).map(drop))?;
        Ok(self.positions)
    }
}

impl Graph {
    /// These `i64`s as indices along an axis of length `len`.
    pub(crate) fn checked(&self, op: &'static str, axis: usize, len: usize) -> Result<Checked> {
        let int = |n: usize| Self::scalar(Scalar::integer(DType::I64, n as i128));
        let wrapped = self.test(Op::Less, &int(0)).choose(&self.with(Op::Add, &int(len)), self);
        let positions = wrapped.with(Op::Minimum, &int(len.max(1) - 1)).with(Op::Maximum, &int(0));
        let node = self.node()?;
        let check = (node.len() > 0).then(|| {
            let all = (1 << node.shape.len()) - 1;
            let [least, greatest] =
                [Reducer::Min, Reducer::Max].map(|r| Self::reduce(r, [self.clone()], all, false));
            let suspect = greatest.test(Op::Less, &int(len)).choose(&least, &greatest);
            Self::call(op, Bounds { op, axis, len }, DType::Bool, &[], [suspect])
        });
        Ok(Checked { positions, check })
    }
}
