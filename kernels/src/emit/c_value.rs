//! IR as C: the expressions that compute a value.

use super::c::{Writer, v};
use super::common::unsupported;
use super::library;
use crate::ir::{Binary, Builtin, Compare, Rvalue, Ty, Unary, Value};

impl Writer<'_> {
    pub fn builtin(&self, builtin: Builtin) -> &'static str {
        match builtin {
            Builtin::LocalId => self.pick("get_local_id(0)", "threadIdx.x"),
            Builtin::GroupId => self.pick("get_group_id(0)", "blockIdx.x"),
            Builtin::GroupSize => self.pick("get_local_size(0)", "blockDim.x"),
        }
    }

    pub fn bitcast(&self, ty: Ty, operand: &str) -> String {
        let name = self.name(ty);
        if self.cuda {
            format!("bitcast<{name}>({operand})")
        } else {
            format!("as_{name}({operand})")
        }
    }

    fn call(&self, (function, _): library::Function, ty: Ty, rvalue: &Rvalue) -> String {
        let suffix = if ty == Ty::F32 { self.pick("", "f") } else { "" };
        let operands = rvalue.operands().into_iter().map(v).collect::<Vec<_>>();
        format!("{function}{suffix}({})", operands.join(", "))
    }

    /// Signed overflow is undefined in C, and small types are promoted to `int`, so arithmetic
    /// that can wrap is done in an unsigned type of at least 32 bits.
    fn wrapping(&self, ty: Ty, value: Value) -> String {
        match ty {
            Ty::F32 | Ty::F64 => v(value),
            _ => format!(
                "({}){}",
                self.name(if ty.size() == 8 { Ty::U64 } else { Ty::U32 }),
                v(value)
            ),
        }
    }

    pub fn rvalue(&self, ty: Ty, rvalue: &Rvalue) -> Result<String, String> {
        let name = self.name(ty);
        Ok(match *rvalue {
            Rvalue::Const(bits) => {
                let literal = format!(
                    "{bits:#x}{}",
                    if ty.size() == 8 { self.pick("ul", "ull") } else { "u" }
                );
                if ty.is_float() {
                    self.bitcast(ty, &literal)
                } else {
                    format!("({name}){literal}")
                }
            }
            Rvalue::Param(i) => format!("p{i}"),
            Rvalue::Builtin(builtin) => format!("({name}){}", self.builtin(builtin)),
            Rvalue::Get(var) => format!("x{}", var.0),
            Rvalue::Unary(Unary::Erf, a) if self.cuda && ty == Ty::F64 => {
                format!("rational_erf({})", v(a))
            }
            Rvalue::Unary(op, a) => match library::unary(op) {
                Some(function) => self.call(function, ty, rvalue),
                None if op == Unary::CountOnes => {
                    format!("{}({})", self.pick("popcount", "__popc"), v(a))
                }
                // NVIDIA's assembler can drop a negation that feeds a `min` or `max`. Subtracting
                // from a zero that it cannot see hides the negation.
                None if op == Unary::Neg && self.cuda && ty.is_int() && ty.size() < 8 => {
                    format!("({name})(opaque_zero - {})", self.wrapping(ty, a))
                }
                None if op == Unary::Neg => format!("({name})-{}", self.wrapping(ty, a)),
                None if ty == Ty::Bool => format!("!{}", v(a)),
                None => format!("({name})~{}", v(a)),
            },
            Rvalue::Binary(op, a, b) => match library::binary(op) {
                // CUDA's `pow` may be off by one ULP, even where the result is a small integer.
                Some(function) if self.cuda && op == Binary::Pow => {
                    format!("whole_power({}, {}, {})", v(a), v(b), self.call(function, ty, rvalue))
                }
                Some(function) if ty.is_float() => self.call(function, ty, rvalue),
                _ => format!("({name})({})", self.infix(op, ty, a, b)),
            },
            Rvalue::Compare(op, a, b) => {
                let sign = match op {
                    Compare::Eq => "==",
                    Compare::Ne => "!=",
                    Compare::Lt => "<",
                    Compare::Le => "<=",
                };
                format!("{} {sign} {}", v(a), v(b))
            }
            Rvalue::Fma(..) => self.call(library::FMA, ty, rvalue),
            Rvalue::Select(cond, a, b) => format!("{} ? {} : {}", v(cond), v(a), v(b)),
            Rvalue::Convert(a) => format!("({name}){}", v(a)),
            Rvalue::Bitcast(a) => self.bitcast(ty, &v(a)),
            Rvalue::FromHalf(a) if self.cuda => format!("from_half({})", v(a)),
            Rvalue::ToHalf(a) if self.cuda => format!("to_half({})", v(a)),
            Rvalue::Ballot(a) if self.cuda => {
                format!("(__syncwarp(), __ballot_sync(0xffffffffu, {}))", v(a))
            }
            Rvalue::ShuffleXor(a, mask) if self.cuda => {
                let widen = if ty.size() < 4 { "(int)" } else { "" };
                format!("({name})__shfl_xor_sync(0xffffffffu, {widen}{}, {mask})", v(a))
            }
            _ => return Err(unsupported(self.pick("OpenCL C", "CUDA C"), rvalue)),
        })
    }

    pub fn infix(&self, op: Binary, ty: Ty, a: Value, b: Value) -> String {
        let (x, y) = (v(a), v(b));
        let wrapping = |sign| format!("{} {sign} {}", self.wrapping(ty, a), self.wrapping(ty, b));
        let or_nan = if ty.is_float() { format!(" | ({x} != {x})") } else { String::new() };
        match op {
            Binary::Add => wrapping("+"),
            Binary::Sub => wrapping("-"),
            Binary::Mul => wrapping("*"),
            Binary::MulHigh => format!("({}){x} * {y} >> 32", self.name(Ty::U64)),
            Binary::Shl => wrapping("<<"),
            Binary::Div => format!("{x} / {y}"),
            Binary::Rem => format!("{x} % {y}"),
            Binary::And => format!("{x} & {y}"),
            Binary::Or => format!("{x} | {y}"),
            Binary::Xor => format!("{x} ^ {y}"),
            Binary::Shr => format!("{x} >> {y}"),
            Binary::Min => format!("(({x} < {y}){or_nan}) ? {x} : {y}"),
            Binary::Max => format!("(({x} > {y}){or_nan}) ? {x} : {y}"),
            _ => unreachable!("{op:?} is a library function"),
        }
    }
}
