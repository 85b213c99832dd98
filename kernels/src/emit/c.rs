//! IR as C, in the dialects of OpenCL and CUDA: the signature, memory accesses and control flow.
//! The code includes no header.

use super::common::entry_point;
use super::vectorizer;
use crate::Profile;
use crate::ir::{Block, Builtin, Kernel, Memory, Param, Rvalue, Stmt, Ty, Unary, Value, visit};

/// A dialect of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenCL C 1.2.
    OpenCl,
    /// CUDA C++, to be compiled with `--fmad=false`.
    Cuda,
}

/// The types and helpers that every CUDA kernel starts with, most of which OpenCL C has built in.
const CUDA_PRELUDE: &str = r#"typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
__constant__ uint opaque_zero;
template <class T, int N> struct alignas(sizeof(T) * N) Vector { T s[N]; };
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

/// The source of a kernel, as it is written.
pub(super) struct Writer<'k> {
    pub kernel: &'k Kernel,
    pub cuda: bool,
    text: String,
    depth: usize,
}

/// The C name of a value.
pub(super) fn v(value: Value) -> String {
    format!("v{}", value.0)
}

/// The C name of an array.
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

    /// The spelling for this dialect.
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
                if let Stmt::Let(x, Rvalue::Unary(Unary::Erf, _)) = *stmt {
                    has_erf |= kernel.ty(x) == Ty::F64;
                }
            });
            self.text += if has_erf { CUDA_ERF } else { "" };
            let groups =
                kernel.resident_groups.map(|count| format!(", {count}")).unwrap_or_default();
            let bounds =
                kernel.group_size.map(|size| format!("__launch_bounds__({size}{groups}) "));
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
            // The alignment allows vector loads and stores of up to 16 bytes.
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
        if self.cuda && may_not_end && self.has_free_local_word() {
            self.line("    __shared__ uint alive;");
        }
    }

    /// Whether shared memory has room for the word that an unbounded loop reads.
    fn has_free_local_word(&self) -> bool {
        self.kernel.local_bytes() < Profile::cuda(1).local_bytes
    }

    fn block(&mut self, block: &Block) -> Result<(), String> {
        self.depth += 1;
        block.iter().try_for_each(|stmt| self.stmt(stmt))?;
        self.depth -= 1;
        Ok(())
    }

    /// The address space qualifier of a pointer into some memory.
    pub fn space(&self, memory: Memory) -> &'static str {
        match memory {
            Memory::Param(_) => self.pick("global ", ""),
            Memory::Local(_) => self.pick("local ", ""),
            Memory::Private(_) => "",
        }
    }

    /// The type of a vector of `count` elements, and the lvalue of the one at `index`.
    fn vector(&self, memory: Memory, index: Value, count: usize) -> (String, String) {
        let element = self.name(self.kernel.element(memory));
        let ty = if count == 1 {
            element.into()
        } else if self.cuda {
            format!("Vector<{element}, {count}>")
        } else {
            format!("{element}{count}")
        };
        let space = self.space(memory);
        let constant = if self.kernel.is_constant(memory) { "const " } else { "" };
        let volatile =
            if self.kernel.is_volatile(memory) { self.pick("volatile ", "") } else { "" };
        let lvalue =
            format!("*({space}{constant}{volatile}{ty} *)({} + {})", base(memory), v(index));
        (ty, lvalue)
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
                let lvalue = if self.kernel.is_volatile(*memory) {
                    self.vector(*memory, *index, 1).1
                } else {
                    format!("{}[{}]", base(*memory), v(*index))
                };
                self.define(into[0], &lvalue);
            }
            Stmt::Load { memory, index, into } => {
                let ((ty, lvalue), id) = (self.vector(*memory, *index, into.len()), into[0].0);
                self.line(format!("const {ty} vector{id} = {lvalue};"));
                for (i, value) in into.iter().enumerate() {
                    let part = if self.cuda {
                        format!("vector{id}.s[{i}]")
                    } else {
                        format!("vector{id}.s{i:x}")
                    };
                    self.define(*value, &part);
                }
            }
            Stmt::Store { memory, index, values } if values.len() == 1 => {
                self.line(format!("{}[{}] = {};", base(*memory), v(*index), v(values[0])));
            }
            Stmt::Store { memory, index, values } => {
                let (ty, lvalue) = self.vector(*memory, *index, values.len());
                let parts = values.iter().map(|value| v(*value)).collect::<Vec<_>>().join(", ");
                let vector = if self.cuda {
                    format!("{ty}{{{{{parts}}}}}")
                } else {
                    format!("({ty})({parts})")
                };
                self.line(format!("{lvalue} = {vector};"));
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
                    // C++ assumes that a loop with no side effect terminates. NVRTC would remove
                    // it, and the bounds checks that its condition implies. A volatile read is a
                    // side effect.
                    let word = if self.has_free_local_word() { "&alive" } else { "local0" };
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
}
