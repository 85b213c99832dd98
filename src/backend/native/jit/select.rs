//! Instruction selection: the AVX-512 instruction for each operation that has one.

use super::encode::Opcode;
use super::encode::Prefix::{self, P66, PF2, PF3};
use usm_kernels::ir::{Binary, Compare, Rvalue, Ty, Unary, Value};

/// How an operation's operands become its instruction's. An `Option<u8>` is an immediate byte.
#[derive(Clone, Copy)]
pub enum Form {
    /// The result has the operand's bits.
    Move,
    Unary(Opcode, Option<u8>),
    /// As `Unary`, but the result is encoded where the operand usually is.
    Narrowing(Opcode, Option<u8>),
    Binary(Opcode, Option<u8>),
    /// A binary instruction on these bits and the operand.
    WithConstant(Opcode, u64),
    /// A float's minimum or maximum. It gives the second operand if either is NaN, so a NaN in the
    /// first must be put back.
    Extreme(Opcode),
    CopySign,
    Fma,
    Select,
    /// A `bool` as a number, which for `true` has these bits.
    FromBool(u64),
    /// An instruction on mask registers, by its opcode byte.
    Logic(u8),
}

/// Whether a loop can compute an operation that gives a value of type `ty`.
pub fn supports(rvalue: &Rvalue, ty: Ty, types: &[Ty]) -> bool {
    select(rvalue, ty, types).is_some()
}

/// An arithmetic instruction on packed floats of this type.
pub fn float(byte: u8, ty: Ty) -> Opcode {
    Opcode(1, if ty == Ty::F64 { P66 } else { Prefix::None }, byte, ty == Ty::F64)
}

/// An instruction whose W bit chooses between lanes of 4 and 8 bytes.
pub fn sized(map: u8, byte: u8, ty: Ty) -> Opcode {
    Opcode(map, P66, byte, ty.size() == 8)
}

pub fn select(rvalue: &Rvalue, ty: Ty, types: &[Ty]) -> Option<Form> {
    let type_of = |value: Value| types[value.0 as usize];
    match *rvalue {
        Rvalue::Unary(op, _) => unary(op, ty),
        Rvalue::Binary(op, ..) => binary(op, ty),
        Rvalue::Compare(op, a, _) => compare(op, type_of(a)),
        Rvalue::Fma(..) => Some(Form::Fma),
        Rvalue::Select(..) if ty != Ty::Bool => Some(Form::Select),
        Rvalue::Bitcast(_) => Some(Form::Move),
        Rvalue::Convert(a) => convert(type_of(a), ty),
        Rvalue::FromHalf(_) => Some(Form::Unary(Opcode(2, P66, 0x13, false), None)),
        Rvalue::ToHalf(_) => Some(Form::Narrowing(Opcode(3, P66, 0x1d, false), Some(0))),
        _ => None,
    }
}

fn unary(op: Unary, ty: Ty) -> Option<Form> {
    let sign = 1 << (ty.bits() - 1);
    let round = |mode| Form::Unary(sized(3, if ty == Ty::F64 { 9 } else { 8 }, ty), Some(mode));
    Some(match op {
        Unary::Not if ty == Ty::Bool => Form::Logic(0x44),
        _ if ty.size() < 4 => return None,
        Unary::Not => Form::WithConstant(sized(1, 0xef, ty), u64::MAX),
        Unary::Neg if ty.is_float() => Form::WithConstant(sized(1, 0xef, ty), sign),
        Unary::Neg => Form::WithConstant(sized(1, if ty.size() == 8 { 0xfb } else { 0xfa }, ty), 0),
        Unary::Abs => Form::WithConstant(sized(1, 0xdb, ty), sign - 1),
        Unary::Sqrt => Form::Unary(float(0x51, ty), None),
        Unary::Rint => round(8),
        Unary::Floor => round(9),
        Unary::Ceil => round(10),
        Unary::Trunc => round(11),
        _ => return None,
    })
}

fn binary(op: Binary, ty: Ty) -> Option<Form> {
    use Binary::*;
    if ty == Ty::Bool {
        return Some(Form::Logic(if op == And {
            0x41
        } else if op == Or {
            0x45
        } else {
            0x47
        }));
    }
    let by_size = |four, eight| sized(1, if ty.size() == 8 { eight } else { four }, ty);
    let by_sign = |signed, unsigned| sized(2, if ty.is_signed() { signed } else { unsigned }, ty);
    let opcode = match (op, ty.is_float()) {
        (And, _) => sized(1, 0xdb, ty),
        (Or, _) => sized(1, 0xeb, ty),
        (Xor, _) => sized(1, 0xef, ty),
        _ if ty.size() < 4 => return None,
        (Add, true) => float(0x58, ty),
        (Mul, true) => float(0x59, ty),
        (Sub, true) => float(0x5c, ty),
        (Div, true) => float(0x5e, ty),
        (Min, true) => return Some(Form::Extreme(float(0x5d, ty))),
        (Max, true) => return Some(Form::Extreme(float(0x5f, ty))),
        (CopySign, _) => return Some(Form::CopySign),
        (Add, false) => by_size(0xfe, 0xd4),
        (Sub, false) => by_size(0xfa, 0xfb),
        (Mul, false) => sized(2, 0x40, ty),
        (Min, false) => by_sign(0x39, 0x3b),
        (Max, false) => by_sign(0x3d, 0x3f),
        (Shl, _) => sized(2, 0x47, ty),
        (Shr, _) => by_sign(0x46, 0x45),
        _ => return None,
    };
    Some(Form::Binary(opcode, None))
}

/// `ty` is that of the operands.
fn compare(op: Compare, ty: Ty) -> Option<Form> {
    let predicate = match op {
        Compare::Eq => 0,
        Compare::Lt => 1,
        Compare::Le => 2,
        Compare::Ne => 4,
    };
    let signed = u8::from(ty.is_signed());
    let opcode = match ty.size() {
        _ if ty == Ty::Bool => return None,
        _ if ty.is_float() => float(0xc2, ty),
        size @ (1 | 2) => Opcode(3, P66, 0x3e + signed, size == 2),
        _ => sized(3, 0x1e + signed, ty),
    };
    Some(Form::Binary(opcode, Some(predicate)))
}

fn convert(from: Ty, to: Ty) -> Option<Form> {
    use Ty::*;
    if from == Bool {
        return Some(Form::FromBool(to.encode_int(1)));
    }
    if from.is_int() && to.is_int() {
        // The opcodes of the extensions and the truncations count through the same pairs of sizes.
        let sizes = (from.size().min(to.size()), from.size().max(to.size()));
        let pairs = [(1, 2), (1, 4), (1, 8), (2, 4), (2, 8), (4, 8)];
        let Some(pair) = pairs.iter().position(|&pair| pair == sizes) else {
            return Some(Form::Move);
        };
        let opcode = |prefix, first: u8| Opcode(2, prefix, first + pair as u8, false);
        return Some(match from.size() < to.size() {
            true => Form::Unary(opcode(P66, if from.is_signed() { 0x20 } else { 0x30 }), None),
            false => Form::Narrowing(opcode(PF3, 0x30), None),
        });
    }
    let (prefix, byte) = match (from, to) {
        (F32, F64) => (Prefix::None, 0x5a),
        (F64, F32) => (P66, 0x5a),
        (I32 | I64, F32) => (Prefix::None, 0x5b),
        (I32 | I64, F64) => (PF3, 0xe6),
        (U32 | U64, F32) => (PF2, 0x7a),
        (U32 | U64, F64) => (PF3, 0x7a),
        (F32, I32) => (PF3, 0x5b),
        (F64, I32) => (P66, 0xe6),
        (F32 | F64, I64) => (P66, 0x7a),
        (F32 | F64, U32) => (Prefix::None, 0x78),
        (F32 | F64, U64) => (P66, 0x78),
        _ => return None,
    };
    Some(Form::Unary(Opcode(1, prefix, byte, from.size() == 8), None))
}
