//! Avoids a crash in the loop vectorizer of Intel's OpenCL runtime for CPUs (seen in 2026.2).
//!
//! That runtime vectorizes a kernel across its work-items. If the kernel never reads its local id,
//! it vectorizes the kernel's loops instead, and then dereferences null where a loop's scalar
//! remainder calls a built-in function. Its 32-bit divisions are such calls too. A vector type hint
//! says that a kernel is vectorized already, and turns that pass off. It changes no result.

use super::library;
use crate::ir::{Binary, Builtin, Kernel, Rvalue, Stmt, Ty, Unary, visit};

/// Whether the kernel must have the hint `float4`.
pub fn needs_type_hint(kernel: &Kernel) -> bool {
    let (mut reads_local_id, mut calls_in_loop) = (false, false);
    visit(&kernel.body, &mut |stmt| match stmt {
        Stmt::Let(_, Rvalue::Builtin(Builtin::LocalId)) | Stmt::Lanes { .. } => {
            reads_local_id = true
        }
        Stmt::While { test, body, .. } if !calls_in_loop => {
            for block in [test, body] {
                visit(block, &mut |stmt| {
                    calls_in_loop |= matches!(*stmt, Stmt::Let(x, f) if may_call(kernel.ty(x), f));
                });
            }
        }
        _ => {}
    });
    calls_in_loop && !reads_local_id
}

fn may_call(ty: Ty, rvalue: Rvalue) -> bool {
    match rvalue {
        // The compiler may change the width of a division, so any can become one of 32 bits.
        Rvalue::Binary(Binary::Div | Binary::Rem | Binary::MulHigh, ..) if ty.is_int() => true,
        Rvalue::Binary(op, ..) => library::binary(op).is_some(),
        Rvalue::Unary(op, _) => op == Unary::CountOnes || library::unary(op).is_some(),
        Rvalue::Fma(..) => true,
        _ => false,
    }
}
