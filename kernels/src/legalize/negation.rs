//! Negations of floats that an optimiser cannot see as such.

use crate::ir::{Binary, Builtin, Kernel, Rvalue, Ty, Unary, Val, rewrite};

/// The same kernel, in which LLVM finds no `fneg`, not even in a product with -1.
pub fn hide_negations(kernel: &Kernel) -> Kernel {
    rewrite(kernel, hidden)
}

fn hidden<'b>(rvalue: Rvalue, x: &[Val<'b>]) -> Option<Val<'b>> {
    x.first().filter(|it| it.ty().is_float())?;
    let is = |at: usize, value: f64| x[at].constant() == x[at].like(value).constant();
    let negated = match rvalue {
        Rvalue::Unary(Unary::Neg, _) => x[0],
        Rvalue::Binary(Binary::Mul | Binary::Div, ..) if is(1, -1.0) => x[0],
        Rvalue::Binary(Binary::Mul, ..) if is(0, -1.0) => x[1],
        Rvalue::Binary(Binary::Sub, ..) if is(0, -0.0) => x[1],
        _ => return None,
    };
    let zero = negated.builder().builtin(Builtin::GroupId, Ty::U64) >> 63;
    Some(negated.flipped(negated.like(-0.0).bits() | zero.convert(negated.ty().unsigned())))
}
