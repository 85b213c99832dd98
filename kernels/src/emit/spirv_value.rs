//! IR as SPIR-V: the instructions that compute a value.

use super::common::unsupported;
use super::library;
use super::spirv::Module;
use super::spirv_builder::Literal;
use super::spirv_vulkan::glsl;
use crate::ir::{Binary, Compare, Rvalue, Ty, Unary};
use spirv::{Decoration, Op, Word};

/// The instruction for operands of this type, out of those for `bool`, signed, unsigned and float.
fn by_type(ty: Ty, [logical, signed, unsigned, float]: [Op; 4]) -> Op {
    match ty {
        Ty::Bool => logical,
        Ty::F32 | Ty::F64 => float,
        _ if ty.is_signed() => signed,
        _ => unsigned,
    }
}

/// A placeholder for operand types that the IR's validator rules out.
const NONE: Op = Op::Nop;

impl Module<'_> {
    pub fn op(&mut self, op: Op, ty: Ty, operands: &[Word]) -> Word {
        let ty = self.ty(ty);
        let id = self.b.value(op, ty, &[&operands]);
        let rounds = matches!(
            op,
            Op::FAdd
                | Op::FSub
                | Op::FMul
                | Op::FDiv
                | Op::FConvert
                | Op::ConvertSToF
                | Op::ConvertUToF
                | Op::ConvertFToS
                | Op::ConvertFToU
        );
        if self.vulkan.is_some() && rounds {
            self.b.emit(Op::Decorate, &[&id, &Decoration::NoContraction]);
        }
        id
    }

    fn call(&mut self, (name, function): library::Function, ty: Ty, operands: &[Word]) -> Word {
        let ty = self.ty(ty);
        if self.vulkan.is_none() {
            return self.b.value(Op::ExtInst, ty, &[&self.library, &function, &operands]);
        }
        let function = Literal(glsl(name).expect("the kernel is legalised"));
        let id = self.b.value(Op::ExtInst, ty, &[&self.library, &function, &operands]);
        self.b.emit(Op::Decorate, &[&id, &Decoration::NoContraction]);
        id
    }

    pub fn rvalue(&mut self, ty: Ty, rvalue: &Rvalue) -> Word {
        let ids: Vec<Word> = rvalue.operands().iter().map(|value| self.id(*value)).collect();
        match *rvalue {
            Rvalue::Const(bits) => self.constant(ty, bits),
            Rvalue::Param(i) => self.params[i as usize],
            Rvalue::Builtin(builtin) => self.builtin(builtin, ty),
            Rvalue::Get(var) => self.op(Op::Load, ty, &[self.vars[var.0 as usize]]),
            Rvalue::Unary(op, _) => match library::unary(op) {
                Some(function) => self.call(function, ty, &ids),
                None if op == Unary::CountOnes => self.op(Op::BitCount, ty, &ids),
                None if op == Unary::Neg => {
                    self.op(by_type(ty, [NONE, Op::SNegate, Op::SNegate, Op::FNegate]), ty, &ids)
                }
                None => self.op(by_type(ty, [Op::LogicalNot, Op::Not, Op::Not, NONE]), ty, &ids),
            },
            Rvalue::Binary(op, ..) => match library::binary(op) {
                Some(function) if ty.is_float() => self.call(function, ty, &ids),
                _ => self.binary(op, ty, ids[0], ids[1]),
            },
            Rvalue::Compare(op @ (Compare::Lt | Compare::Le), a, _)
                if !self.is_loop_condition && self.kernel.ty(a).size() == 4 =>
            {
                let first = self.opaque(ids[0], self.kernel.ty(a));
                self.compare(op, self.kernel.ty(a), first, ids[1])
            }
            Rvalue::Compare(op, a, _) => self.compare(op, self.kernel.ty(a), ids[0], ids[1]),
            Rvalue::Fma(..) => self.call(library::FMA, ty, &ids),
            Rvalue::Select(..) => self.op(Op::Select, ty, &ids),
            Rvalue::Convert(a) => self.convert(ids[0], self.kernel.ty(a), ty),
            Rvalue::Bitcast(a) if self.kernel.ty(a).is_int() && ty.is_int() => ids[0],
            Rvalue::Bitcast(_) => self.op(Op::Bitcast, ty, &ids),
            Rvalue::ShuffleXor(_, mask) if self.vulkan.is_some() => {
                self.shuffle_xor(ty, ids[0], mask)
            }
            Rvalue::Ballot(_) if self.vulkan.is_some() => self.ballot(ids[0]),
            _ => {
                self.failure.get_or_insert(unsupported("SPIR-V", rvalue));
                0
            }
        }
    }

    pub fn binary(&mut self, op: Binary, ty: Ty, a: Word, b: Word) -> Word {
        let choices = match op {
            Binary::Add => [NONE, Op::IAdd, Op::IAdd, Op::FAdd],
            Binary::Sub => [NONE, Op::ISub, Op::ISub, Op::FSub],
            Binary::Mul => [NONE, Op::IMul, Op::IMul, Op::FMul],
            Binary::Div if ty.is_float() => {
                let a = self.varying(a, ty);
                return self.op(Op::FDiv, ty, &[a, b]);
            }
            Binary::Div => [NONE, Op::SDiv, Op::UDiv, NONE],
            Binary::Rem => [NONE, Op::SRem, Op::UMod, NONE],
            Binary::And => [Op::LogicalAnd, Op::BitwiseAnd, Op::BitwiseAnd, NONE],
            Binary::Or => [Op::LogicalOr, Op::BitwiseOr, Op::BitwiseOr, NONE],
            Binary::Xor => [Op::LogicalNotEqual, Op::BitwiseXor, Op::BitwiseXor, NONE],
            Binary::Shl => [NONE, Op::ShiftLeftLogical, Op::ShiftLeftLogical, NONE],
            Binary::Shr => [NONE, Op::ShiftRightArithmetic, Op::ShiftRightLogical, NONE],
            Binary::MulHigh => return self.call(library::MUL_HIGH, ty, &[a, b]),
            Binary::Min | Binary::Max => {
                let (a, b) = (self.opaque(a, ty), self.opaque(b, ty));
                let (low, high) = if op == Binary::Min { (a, b) } else { (b, a) };
                let mut keep = self.compare(Compare::Lt, ty, low, high);
                if ty.is_float() {
                    let is_nan = self.compare(Compare::Ne, ty, a, a);
                    keep = self.op(Op::LogicalOr, Ty::Bool, &[keep, is_nan]);
                }
                return self.op(Op::Select, ty, &[keep, a, b]);
            }
            _ => unreachable!("{op:?} is a library function"),
        };
        self.op(by_type(ty, choices), ty, &[a, b])
    }

    pub fn compare(&mut self, op: Compare, ty: Ty, a: Word, b: Word) -> Word {
        let choices = match op {
            Compare::Eq => [Op::LogicalEqual, Op::IEqual, Op::IEqual, Op::FOrdEqual],
            Compare::Ne => [Op::LogicalNotEqual, Op::INotEqual, Op::INotEqual, Op::FUnordNotEqual],
            Compare::Lt => [NONE, Op::SLessThan, Op::ULessThan, Op::FOrdLessThan],
            Compare::Le => [NONE, Op::SLessThanEqual, Op::ULessThanEqual, Op::FOrdLessThanEqual],
        };
        self.op(by_type(ty, choices), Ty::Bool, &[a, b])
    }

    pub fn convert(&mut self, value: Word, from: Ty, to: Ty) -> Word {
        let op = if from == Ty::Bool {
            let (one, zero) = (self.constant(to, to.encode_int(1)), self.constant(to, 0));
            return self.op(Op::Select, to, &[value, one, zero]);
        } else if from.is_float() {
            by_type(to, [NONE, Op::ConvertFToS, Op::ConvertFToU, Op::FConvert])
        } else if to.is_float() {
            by_type(from, [NONE, Op::ConvertSToF, Op::ConvertUToF, NONE])
        } else if from.size() == to.size() {
            return value;
        } else if to.size() < from.size().min(4) {
            let value = self.opaque(value, from);
            return self.op(Op::UConvert, to, &[value]);
        } else {
            by_type(from, [NONE, Op::SConvert, Op::UConvert, NONE])
        };
        self.op(op, to, &[value])
    }
}
