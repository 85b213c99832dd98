//! Turns IR into a program. Imports `program` and `loops`.
//!
//! `classes` finds the values that need no lanes. `lower`, with `values`, `accesses` and `fusion`,
//! writes instructions into a `draft` that has a register for every value. `registers` makes those
//! few enough to stay in the cache.

mod accesses;
mod atomics;
mod classes;
mod columns;
mod draft;
mod fusion;
mod lower;
mod prepare;
mod registers;
mod values;

use super::loops::Isa;
use super::program::Program;
use usm_kernels::ir::Kernel;

/// `kernel` must be valid.
pub(super) fn compile(kernel: &Kernel, isa: Isa) -> Program {
    let (privates, kernel) = (kernel.privates.len(), &prepare::prepare(kernel));
    let mut draft = lower::lower(kernel, isa);
    registers::allocate(&mut draft, kernel);
    Program { privates, ..draft.finish(isa) }
}
