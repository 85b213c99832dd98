//! IR as C, in the dialects of OpenCL and CUDA. The code includes no header.

use super::{entry_point, library, unsupported, vectorizer};
use crate::Profile;
use crate::ir::{
    Binary, Block, Builtin, Compare, Kernel, Memory, Param, Rvalue, Stmt, Ty, Unary, Value, visit,
};

/// A kind of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenCL C 1.2.
    OpenCl,
    /// CUDA C++, to be compiled with `--fmad=false`.
    Cuda,
}

/// Gives CUDA the names that OpenCL C has built in.
const CUDA_PRELUDE: &str = r#"typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
__constant__ uint opaque_zero;
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T s[N]; };
template <class To, class From> __device__ __forceinline__ To bitcast(From x) {
    union { From from; To to; } both;
    both.from = x;
    return both.to;
}
__device__ __forceinline__ float from_half(ushort h) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));
    return x;
}
__device__ __forceinline__ ushort to_half(float x) {
    ushort h;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x));
    return h;
}
template <class T> __device__ __forceinline__ T whole_power(T x, T y, T power) {
    return (x == trunc(x)) & (y == trunc(y)) & (y > 0) ? rint(power) : power;
}
"#;

/// The error function of an `f64`, for the CUDA kernels that need it.
const CUDA_ERF: &str = concat!(include_str!("erf_tables.cuh"), include_str!("erf.cuh"));

/// The source of a kernel.
pub fn c_source(kernel: &Kernel, dialect: Dialect) -> Result<String, String> {
    let mut writer =
        Writer { kernel, cuda: dialect == Dialect::Cuda, text: String::new(), depth: 0 };
    writer.signature();
    writer.block(&kernel.body)?;
    writer.line("}");
    Ok(writer.text)
}

pub(super) struct Writer<'k> {
    pub kernel: &'k Kernel,
    pub cuda: bool,
    text: String,
    depth: usize,
}

pub(super) fn v(value: Value) -> String {
    format!("v{}", value.0)
}

pub(super) fn base(memory: Memory) -> String {
    match memory {
        Memory::Param(i) => format!("p{i}"),
        Memory::Local(i) => format!("local{i}"),
        Memory::Private(i) => format!("private{i}"),
    }
}

impl Writer<'_> {
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([&"    ".repeat(self.depth), line.as_ref(), "\n"]);
    }

    pub fn pick(&self, opencl: &'static str, cuda: &'static str) -> &'static str {
        if self.cuda { cuda } else { opencl }
    }

    pub fn name(&self, ty: Ty) -> &'static str {
        match ty {
            Ty::Bool => "bool",
            Ty::I8 => self.pick("char", "signed char"),
            Ty::I16 => "short",
            Ty::I32 => "int",
            Ty::I64 => self.pick("long", "long long"),
            Ty::U8 => "uchar",
            Ty::U16 => "ushort",
            Ty::U32 => "uint",
            Ty::U64 => self.pick("ulong", "unsigned long long"),
            Ty::F32 => "float",
            Ty::F64 => "double",
        }
    }

    fn signature(&mut self) {
        let kernel = self.kernel;
        let params = kernel.params.iter().enumerate().map(|(i, param)| match *param {
            Param::Scalar(ty) => format!("{} p{i}", self.name(ty)),
            Param::Buffer { ty, writable: true } => {
                format!("{}{} *p{i}", self.pick("global ", ""), self.name(ty))
            }
            Param::Buffer { ty, writable: false } => {
                let restrict = self.pick("restrict", "__restrict__");
                format!("{}const {} *{restrict} p{i}", self.pick("global ", ""), self.name(ty))
            }
        });
        let params = params.collect::<Vec<_>>().join(", ");
        let head = if self.cuda {
            self.text += CUDA_PRELUDE;
            let mut has_erf = false;
            visit(&kernel.body, &mut |stmt| {
                has_erf |= matches!(*stmt, Stmt::Let(x, Rvalue::Unary(Unary::Erf, _)) if kernel.ty(x) == Ty::F64);
            });
            self.text += if has_erf { CUDA_ERF } else { "" };
            let bounds = kernel.group_size.map(|size| format!("__launch_bounds__({size}) "));
            format!("extern \"C\" __global__ void {}", bounds.unwrap_or_default())
        } else {
            self.line("#pragma OPENCL FP_CONTRACT OFF");
            if kernel.values.contains(&Ty::F64) {
                self.line("#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
            }
            if kernel.has_wide_atomics() {
                self.line("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
                self.line("#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable");
            }
            let size = kernel
                .group_size
                .map(|size| format!("__attribute__((reqd_work_group_size({size}, 1, 1))) "));
            let hint = vectorizer::needs_type_hint(kernel)
                .then_some("__attribute__((vec_type_hint(float4))) ");
            format!("kernel {}{}void ", size.unwrap_or_default(), hint.unwrap_or_default())
        };
        self.line(format!("{head}{}({params}) {{", entry_point(kernel)));
        for (i, &(ty, len)) in kernel.locals.iter().enumerate() {
            // A pack of up to 16 bytes is aligned as a whole.
            self.line(format!(
                "    {} {} local{i}[{len}];",
                self.pick("local __attribute__((aligned(16)))", "__shared__ __align__(16)"),
                self.name(ty)
            ));
        }
        for (i, &(ty, len)) in kernel.privates.iter().enumerate() {
            self.line(format!("    {} private{i}[{len}];", self.name(ty)));
        }
        let mut may_not_end = false;
        visit(&kernel.body, &mut |stmt| {
            may_not_end |= matches!(stmt, Stmt::While { is_bounded: false, .. });
        });
        if self.cuda && may_not_end && self.has_spare_word() {
            self.line("    __shared__ uint alive;");
        }
    }

    fn has_spare_word(&self) -> bool {
        self.kernel.local_bytes() < Profile::cuda(1).local_bytes
    }

    fn block(&mut self, block: &Block) -> Result<(), String> {
        self.depth += 1;
        block.iter().try_for_each(|stmt| self.stmt(stmt))?;
        self.depth -= 1;
        Ok(())
    }

    /// What a pointer into some memory is qualified with.
    pub fn space(&self, memory: Memory) -> &'static str {
        match memory {
            Memory::Param(_) => self.pick("global ", ""),
            Memory::Local(_) => self.pick("local ", ""),
            Memory::Private(_) => "",
        }
    }

    /// The type of several elements that move together, and the place where they lie.
    fn pack(&self, memory: Memory, index: Value, count: usize) -> (String, String) {
        let element = self.name(self.kernel.element(memory));
        let ty = if count == 1 {
            element.into()
        } else if self.cuda {
            format!("Pack<{element}, {count}>")
        } else {
            format!("{element}{count}")
        };
        let space = self.space(memory);
        let constant = if self.kernel.is_constant(memory) { "const " } else { "" };
        let volatile =
            if self.kernel.is_volatile(memory) { self.pick("volatile ", "") } else { "" };
        let place =
            format!("*({space}{constant}{volatile}{ty} *)({} + {})", base(memory), v(index));
        (ty, place)
    }

    pub fn define(&mut self, value: Value, right: &str) {
        self.line(format!("const {} {} = {right};", self.name(self.kernel.ty(value)), v(value)));
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), String> {
        match stmt {
            Stmt::Let(value, rvalue) => {
                self.define(*value, &self.rvalue(self.kernel.ty(*value), rvalue)?)
            }
            Stmt::Declare(var, value) => {
                self.line(format!(
                    "{} x{} = {};",
                    self.name(self.kernel.ty(*value)),
                    var.0,
                    v(*value)
                ));
            }
            Stmt::Set(var, value) => self.line(format!("x{} = {};", var.0, v(*value))),
            Stmt::Load { memory, index, into } if into.len() == 1 => {
                let place = if self.kernel.is_volatile(*memory) {
                    self.pack(*memory, *index, 1).1
                } else {
                    format!("{}[{}]", base(*memory), v(*index))
                };
                self.define(into[0], &place);
            }
            Stmt::Load { memory, index, into } => {
                let ((ty, place), id) = (self.pack(*memory, *index, into.len()), into[0].0);
                self.line(format!("const {ty} pack{id} = {place};"));
                for (i, value) in into.iter().enumerate() {
                    let part = if self.cuda {
                        format!("pack{id}.s[{i}]")
                    } else {
                        format!("pack{id}.s{i:x}")
                    };
                    self.define(*value, &part);
                }
            }
            Stmt::Store { memory, index, values } if values.len() == 1 => {
                self.line(format!("{}[{}] = {};", base(*memory), v(*index), v(values[0])));
            }
            Stmt::Store { memory, index, values } => {
                let (ty, place) = self.pack(*memory, *index, values.len());
                let parts = values.iter().map(|value| v(*value)).collect::<Vec<_>>().join(", ");
                let pack = if self.cuda {
                    format!("{ty}{{{{{parts}}}}}")
                } else {
                    format!("({ty})({parts})")
                };
                self.line(format!("{place} = {pack};"));
            }
            Stmt::Atomic { op, memory, index, values, old } => {
                self.atomic(*op, *memory, *index, values, *old)
            }
            Stmt::If { cond, then, otherwise } => {
                self.line(format!("if ({}) {{", v(*cond)));
                self.block(then)?;
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.block(otherwise)?;
                }
                self.line("}");
            }
            Stmt::While { test, cond, body, is_bounded } => {
                self.line("for (;;) {");
                if self.cuda && !is_bounded {
                    // C++ takes a loop with no side effect to end. NVRTC would remove it, and the
                    // bounds checks that its condition implies. It keeps one that reads this.
                    let word = if self.has_spare_word() { "&alive" } else { "local0" };
                    self.line(format!("    (void)*(volatile uint *){word};"));
                }
                self.block(test)?;
                self.line(format!("    if (!{}) break;", v(*cond)));
                self.block(body)?;
                self.line("}");
            }
            Stmt::Lanes { count, body } => {
                let ty = self.name(self.kernel.ty(*count));
                self.line(format!(
                    "if (({ty}){} < {}) {{",
                    self.builtin(Builtin::LocalId),
                    v(*count)
                ));
                self.block(body)?;
                self.line("}");
            }
            Stmt::Barrier => {
                self.line(self.pick(
                    "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
                    "__syncthreads();",
                ));
            }
        }
        Ok(())
    }

    fn builtin(&self, builtin: Builtin) -> &'static str {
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

    fn rvalue(&self, ty: Ty, rvalue: &Rvalue) -> Result<String, String> {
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
                // NVIDIA's assembler can lose a negation that it knows of, in a `min` or `max`.
                None if op == Unary::Neg && self.cuda && ty.is_int() && ty.size() < 8 => {
                    format!("({name})(opaque_zero - {})", self.wrapping(ty, a))
                }
                None if op == Unary::Neg => format!("({name})-{}", self.wrapping(ty, a)),
                None if ty == Ty::Bool => format!("!{}", v(a)),
                None => format!("({name})~{}", v(a)),
            },
            Rvalue::Binary(op, a, b) => match library::binary(op) {
                // CUDA's `pow` may be a last place out, even where the power is a small integer.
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
