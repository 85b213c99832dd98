//! Kernels that apply every operator to every type that it takes.

use crate::Case;
use usm_kernels::ir::{Builder, Builtin, Ty, Val};
use usm_kernels::ops::{Elem, Op};
use usm_kernels::{DType, Profile};

/// For each type of operand, one kernel with all the operators and two with all the casts.
/// Casts that give `f64` are kept apart, so that the others can be seen to need none.
pub fn cases(profile: &Profile) -> Vec<Case> {
    let mut cases = Vec::new();
    for dtype in DType::ALL {
        let rows = Op::ALL.iter().filter_map(|&op| Some((op, op.result(dtype)?)));
        cases.push(case(format!("operators on {dtype}"), profile, dtype, rows.collect()));
        for needs_f64 in [false, true] {
            let casts = DType::ALL.into_iter().filter(|to| to.needs_f64() == needs_f64);
            let casts = casts.map(|to| (Op::Cast, to)).collect();
            cases.push(case(format!("casts from {dtype}"), profile, dtype, casts));
        }
    }
    cases
}

/// Stores each operator's result, of the given type, in a buffer of its own.
fn case(label: String, profile: &Profile, dtype: DType, rows: Vec<(Op, DType)>) -> Case {
    let b = Builder::new("operators", None, profile.half_conversions);
    let at = b.builtin(Builtin::LocalId, Ty::I32);
    let input = b.buffer_param(dtype.storage(), false);
    for &(op, result) in &rows {
        let mut operands: Vec<_> =
            (0..op.arity()).map(|i| Elem::load(dtype, input, at + i)).collect();
        if op == Op::IfElse {
            operands[0] = Elem::load(DType::Bool, b.buffer_param(Ty::U8, false), at);
        }
        let value = op.apply(&operands, result);
        // Storing converts, which would hide a result of the wrong type.
        let expected = Elem::literal(&b, result, 0);
        let form = |elem: Elem<'_>| (elem.dtype, elem.re.ty(), elem.im.map(Val::ty));
        assert_eq!(form(value), form(expected), "{op:?} on {dtype}");
        b.buffer_param(result.storage(), true).store_vector(at * result.parts(), &value.stored());
    }
    let has_f64_operand = dtype.needs_f64() || rows.iter().any(|(_, result)| result.needs_f64());
    Case { label, kernel: b.finish(), has_f64_operand }
}

#[test]
fn every_operator_takes_some_type() {
    for op in Op::ALL {
        assert!(DType::ALL.iter().any(|&dtype| op.result(dtype).is_some()), "{op:?}");
    }
}
