//! A device function as an elementwise operator.

use super::bounds::Indexed;
use super::data::Data;
use super::error::Stop;
use super::syntax::Function;
use super::tracer::Tracer;
use crate::DType;
use crate::ir::{Block, Builder, Builtin, Stmt, Ty};
use crate::ops::{Elem, Elementwise};

/// The trip count that the cost model assumes for a loop, to weigh recomputing against storing.
const ASSUMED_TRIP_COUNT: usize = 16;

/// A cap on a function's cost, so that its neighbours still fuse with it.
const MAX_COST: usize = 128;

/// On a CPU a work-group has thousands of work-items, whose private arrays share one stack.
const MAX_PRIVATE_BYTES: usize = 512;

/// A device function from elements to an element, which is known to compile.
pub struct Mapped {
    function: &'static Function,
    result: DType,
    cost: usize,
    needs_f64: bool,
}

fn cost(block: &Block) -> usize {
    let each = block.iter().map(|stmt| {
        let inner: usize = stmt.blocks().into_iter().map(cost).sum();
        1 + if matches!(stmt, Stmt::While { .. }) { inner * ASSUMED_TRIP_COUNT } else { inner }
    });
    each.sum::<usize>().min(MAX_COST)
}

impl Mapped {
    /// Checks that the function can be an operator on these types. The error says why not.
    pub fn new(function: &'static Function, operands: &[DType]) -> Result<Self, String> {
        let b = Builder::new("mapped", None, true);
        let operand = |&dtype: &DType| {
            let parts: Vec<_> =
                (0..dtype.parts()).map(|_| b.scalar_param(dtype.storage())).collect();
            Data::Elem(Elem::from_stored(dtype, &parts))
        };
        let mut tracer = Tracer::new(&b);
        let result = tracer.call(function, operands.iter().map(operand).collect());
        let result = result.and_then(|data| data.elem()).map_err(|stop| match stop {
            Stop::Unreachable => "it never returns".into(),
            Stop::Rejected(why) => why,
        })?;
        if tracer.ids.uses_groups {
            return Err("it uses local memory, which only a kernel has".into());
        } else if let Some(Indexed::Array { text, len }) = tracer.sites.first().map(|s| &s.indexed)
        {
            return Err(format!(
                "an index of `{text}` may be out of range, which `map` has no way to report: \
                 limit it with `% {len}`, `.min({})` or `if index < {len}`",
                len.saturating_sub(1)
            ));
        }
        for part in result.stored() {
            b.buffer_param(part.ty(), true).store(b.builtin(Builtin::LocalId, Ty::I32), part);
        }
        let kernel = b.finish();
        match kernel.private_bytes() {
            bytes if bytes > MAX_PRIVATE_BYTES => Err(format!(
                "its arrays take {bytes} bytes, and the limit in `map` is {MAX_PRIVATE_BYTES}: \
                 call it from a kernel"
            )),
            _ => {
                let needs_f64 = kernel.values.contains(&Ty::F64);
                Ok(Self { function, result: result.dtype, cost: cost(&kernel.body), needs_f64 })
            }
        }
    }

    /// The type that it gives.
    pub fn result(&self) -> DType {
        self.result
    }
}

impl Elementwise for Mapped {
    fn name(&self) -> &'static str {
        self.function.name
    }

    fn cost(&self) -> usize {
        self.cost
    }

    fn needs_f64(&self) -> bool {
        self.needs_f64
    }

    fn apply<'b>(&self, operands: &[Elem<'b>]) -> Elem<'b> {
        let args = operands.iter().copied().map(Data::Elem).collect();
        let result = Tracer::new(operands[0].re.builder()).call(self.function, args);
        result.and_then(|data| data.elem()).ok().expect("it was traced once already")
    }
}
