//! Compiles IR to the interpreter's bytecode. Imports `program`, `jit` and `loops`.
//!
//! Read in this order, which is roughly that of the passes. A file imports, and calls, only what
//! comes before it.
//!
//! - `coalesce`, `legalize`: rewrite the IR into what the bytecode can express well.
//! - `uniformity`: finds the values that are uniform or affine across lanes, and so need no vector.
//! - `usage`, `fusion`: find how each array is used, and which operations can fuse into their user.
//! - `assembler`: collects instructions, labels and virtual registers.
//! - `lowering`: the state of instruction selection, which `variables`, `values`, `accesses`,
//!   `atomics`, `loop_fusion`, `repeats` and `statements` carry out.
//! - `regalloc`: maps the virtual registers to few enough buffers to stay in the cache.

mod accesses;
mod assembler;
mod atomics;
mod coalesce;
mod fusion;
mod legalize;
mod loop_fusion;
mod lowering;
mod regalloc;
mod repeats;
mod statements;
mod uniformity;
mod usage;
mod values;
mod variables;

use super::program::Program;
use usm_kernels::ir::Kernel;
use usm_simd::Isa;

/// `kernel` must be valid.
pub(super) fn compile(kernel: &Kernel, isa: Isa) -> Program {
    let (privates, kernel) = (kernel.privates.len(), &legalize::legalize(kernel, isa));
    let mut asm = statements::lower(kernel, isa);
    regalloc::allocate(&mut asm, kernel);
    Program { privates, ..asm.finish(isa) }
}
