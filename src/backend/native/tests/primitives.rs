//! Each primitive against scalar Rust, on all combinations of awkward values.

use super::reference::{self, float};
use super::{Elements, Isa, address, item, kernel, lane, launch};
use usm_kernels::ir::{Binary, Builder, Builtin, Compare, Rvalue, Ty, Unary, Val, Value};

const TYPES: [Ty; 11] = {
    use Ty::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
};

fn samples(ty: Ty) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(1);
    if ty == Ty::Bool {
        return vec![0, 1];
    }
    if ty.is_int() {
        let ((least, greatest), bits) = (ty.range(), i128::from(ty.bits()));
        let edges = [0, 1, 2, 3, 7, -1, -2, -7, bits - 1, least, least + 1, greatest, greatest - 1];
        let random = (0..8).map(|_| rng.i128(..) >> rng.u32(64..128));
        return edges.into_iter().chain(random).map(|n| ty.encode_int(n)).collect();
    }
    let ends = [7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 2f64.powi(bits));
    let sizes =
        [0.0, 0.3, 0.5, 1.0, 1.5, 2.5, 87.5, 128.5, 709.0, 65519.9, 1e-7, 1e-40, 1e-310, 1e30];
    (sizes.into_iter().chain(ends).chain([f64::INFINITY, 2f64.powi(31) - 1.0]))
        .flat_map(|x| [x, -x])
        .chain([f64::NAN, rng.f64(), 100.0 * rng.f64()])
        .map(|x| ty.encode_float(x))
        .collect()
}

fn stored(ty: Ty) -> Ty {
    if ty == Ty::Bool { Ty::U8 } else { ty }
}

fn agree(ty: Ty, got: u64, wanted: u64, ulps: u64) -> bool {
    let is_nan = |bits| ty.is_float() && float(ty, bits).is_nan();
    if is_nan(got) || is_nan(wanted) {
        is_nan(got) && is_nan(wanted)
    } else {
        got.abs_diff(wanted) <= ulps
    }
}

/// Runs a function of loaded operands, in lanes and as scalars, which must give the same bits.
fn check(
    operands: &[Ty],
    ty: Ty,
    ulps: u64,
    build: impl for<'b> Fn(&'b Builder, &[Val<'b>]) -> Val<'b>,
    wanted: impl Fn(&[u64]) -> Option<u64>,
) {
    let mut rows = vec![vec![]];
    for (i, &ty) in operands.iter().enumerate() {
        let some: Vec<_> = samples(ty).into_iter().step_by(1 + 6 * (i / 2)).collect();
        rows =
            rows.iter().flat_map(|row| some.iter().map(|&x| [&row[..], &[x]].concat())).collect();
    }
    let mut columns: Vec<_> = (operands.iter().enumerate())
        .map(|(i, &ty)| Elements::new(ty, &rows.iter().map(|row| row[i]).collect::<Vec<_>>()))
        .collect();
    let kernels = [true, false].map(|in_lanes| {
        kernel(|b| {
            let at = if in_lanes { lane(b) } else { b.builtin(Builtin::GroupId, Ty::I64) };
            let load = |&ty: &Ty| match b.buffer_param(stored(ty), false).load(at) {
                x if ty == Ty::Bool => x.ne(0),
                x => x,
            };
            let result = build(b, &operands.iter().map(load).collect::<Vec<_>>());
            b.buffer_param(stored(ty), true).store(at, result.convert(stored(ty)));
        })
    });
    assert!(rows.iter().any(|row| wanted(row).is_some()), "no sample is defined: {}", kernels[0]);
    for isa in Isa::all() {
        let [lanes, scalars] = [(0, 1, rows.len()), (1, rows.len(), 1)].map(|(i, groups, size)| {
            let mut out = Elements::new(ty, &vec![0; rows.len()]);
            let all = columns.iter_mut().chain([&mut out]);
            let args: Vec<_> = all.map(|column| address(&mut column.words)).collect();
            launch(isa, &kernels[i], &args, groups, size);
            out
        });
        for (i, row) in rows.iter().enumerate() {
            let (got, scalar, Some(wanted)) = (lanes.get(i), scalars.get(i), wanted(row)) else {
                continue;
            };
            assert!(
                agree(ty, got, wanted, ulps) && agree(ty, got, scalar, 0),
                "{isa}: {row:x?} gave {got:x} and {scalar:x}, not {wanted:x}, in {}",
                kernels[0]
            );
        }
    }
}

fn check_primitive(operands: &[Ty], ty: Ty, ulps: u64, rvalue: impl Fn(&[Value]) -> Rvalue) {
    check(
        operands,
        ty,
        ulps,
        |b, x| b.define(ty, rvalue(&x.iter().map(|x| x.value()).collect::<Vec<_>>())),
        |x| reference::apply(&rvalue(&[Value(0); 3]), operands[0], ty, x),
    );
}

#[test]
fn functions_of_one_value_match_scalar_rust() {
    use Unary::*;
    let exact = [Neg, Not, CountOnes, Abs, Sqrt, Floor, Ceil, Trunc, Rint];
    let elementary = [
        Cbrt, Exp, Exp2, ExpM1, Ln, Log2, Log10, Ln1p, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh,
        Tanh, Asinh, Acosh, Atanh, Erf, Erfc,
    ];
    for (op, ulps) in exact.map(|op| (op, 0)).into_iter().chain(elementary.map(|op| (op, 16))) {
        for ty in TYPES.into_iter().filter(|&ty| op.accepts(ty)) {
            check_primitive(&[ty], ty, ulps, |x| Rvalue::Unary(op, x[0]));
        }
    }
}

#[test]
fn functions_of_two_values_match_scalar_rust() {
    use Binary::*;
    for op in [
        Add, Sub, Mul, MulHigh, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max, Pow, Atan2, Hypot,
        CopySign,
    ] {
        let ulps = if matches!(op, Pow | Atan2 | Hypot) { 16 } else { 0 };
        for ty in TYPES.into_iter().filter(|&ty| op.accepts(ty)) {
            check_primitive(&[ty, ty], ty, ulps, |x| Rvalue::Binary(op, x[0], x[1]));
        }
    }
}

#[test]
fn comparisons_selections_and_fused_products_match_scalar_rust() {
    for ty in TYPES {
        let all = [Compare::Eq, Compare::Ne, Compare::Lt, Compare::Le];
        for &op in &all[..if ty == Ty::Bool { 2 } else { 4 }] {
            check_primitive(&[ty, ty], Ty::Bool, 0, |x| Rvalue::Compare(op, x[0], x[1]));
        }
        check_primitive(&[Ty::Bool, ty, ty], ty, 0, |x| Rvalue::Select(x[0], x[1], x[2]));
        if ty.is_float() {
            check_primitive(&[ty; 3], ty, 0, |x| Rvalue::Fma(x[0], x[1], x[2]));
        }
    }
}

#[test]
fn conversions_match_scalar_rust() {
    for (from, &to) in
        TYPES.into_iter().flat_map(|from| TYPES[1..].iter().map(move |to| (from, to)))
    {
        check_primitive(&[from], to, 0, |x| Rvalue::Convert(x[0]));
        if from != Ty::Bool && from.size() == to.size() {
            check_primitive(&[from], to, 0, |x| Rvalue::Bitcast(x[0]));
        }
    }
    check_primitive(&[Ty::U16], Ty::F32, 0, |x| Rvalue::FromHalf(x[0]));
    check_primitive(&[Ty::F32], Ty::U16, 0, |x| Rvalue::ToHalf(x[0]));
}

#[test]
fn each_operation_of_a_pair_rounds_by_itself() {
    use Binary::*;
    let ops = [Add, Sub, Mul, Div];
    for ty in [Ty::F32, Ty::F64] {
        let apply = |op, x, y| reference::binary(op, ty, x, y);
        for (inner, outer) in ops.into_iter().flat_map(|inner| ops.map(|outer| (inner, outer))) {
            check(
                &[ty; 3],
                ty,
                0,
                |_, x| x[0].binary(inner, x[1]).binary(outer, x[2]),
                |x| apply(outer, apply(inner, x[0], x[1])?, x[2]),
            );
            check(
                &[ty; 3],
                ty,
                0,
                |_, x| x[2].binary(outer, x[0].binary(inner, x[1])),
                |x| apply(outer, x[2], apply(inner, x[0], x[1])?),
            );
            check(
                &[ty; 2],
                ty,
                0,
                |_, x| x[0].binary(inner, x[1]).binary(outer, x[0].binary(inner, x[1])),
                |x| apply(outer, apply(inner, x[0], x[1])?, apply(inner, x[0], x[1])?),
            );
        }
    }
}

fn reduce(isa: Isa, op: Binary, ty: Ty, values: &[u64]) -> u64 {
    let kernel = kernel(|b| {
        let total = b.buffer_param(ty, false).load(item(b)).group_reduce(op);
        b.buffer_param(ty, true).store(b.literal(Ty::I64, 0), total);
    });
    let (mut from, mut to) = (Elements::new(ty, values), Elements::new(ty, &[0]));
    launch(isa, &kernel, &[address(&mut from.words), address(&mut to.words)], 1, values.len());
    to.get(0)
}

#[test]
fn a_group_reduces_all_its_lanes() {
    let mut rng = fastrand::Rng::with_seed(2);
    for op in [Binary::Add, Binary::Mul, Binary::Min, Binary::Max] {
        for (&ty, len) in TYPES[1..].iter().flat_map(|ty| [1, 5, 32, 77, 2100].map(|len| (ty, len)))
        {
            let mut draw = |_| match (op, ty.is_float()) {
                (Binary::Mul, true) => ty.encode_int(if rng.bool() { 1 } else { -1 }),
                (_, true) => ty.encode_int(rng.i128(-999..999) | 1),
                (_, false) => ty.encode_int(rng.i128(..) | 1),
            };
            let mut values: Vec<_> = (0..len).map(&mut draw).collect();
            for _ in 0..2 {
                let all = values.iter().copied();
                let wanted = all.reduce(|x, y| reference::binary(op, ty, x, y).unwrap()).unwrap();
                for isa in Isa::all() {
                    let got = reduce(isa, op, ty, &values);
                    assert!(agree(ty, got, wanted, 0), "{isa}: {op:?} of {len} {ty}");
                }
                if ty.is_float() {
                    values[rng.usize(..len)] = ty.encode_float(f64::NAN);
                }
            }
        }
    }
}

#[test]
fn a_float_sum_has_the_same_bits_on_every_instruction_set() {
    let mut rng = fastrand::Rng::with_seed(3);
    let values: Vec<_> = (0..16001).map(|_| Ty::F32.encode_float(rng.f64())).collect();
    let exact: f64 = values.iter().map(|&bits| float(Ty::F32, bits)).sum();
    let sums: Vec<_> = Isa::all().map(|isa| reduce(isa, Binary::Add, Ty::F32, &values)).collect();
    assert!(sums.iter().all(|&sum| sum == sums[0]));
    assert!(agree(Ty::F32, sums[0], Ty::F32.encode_float(exact), 2));
}
