//! The built-in engine, a SIMD interpreter that needs no driver. Imports `usm_kernels`, the
//! loops of `usm_simd` and the back-end traits.
//!
//! A work-group runs in lockstep on one thread, with a *lane* for each work-item. Each instruction
//! is a SIMD loop over all of the group's lanes, as in a vectorised query engine, so the cost of
//! dispatch is shared by the whole group. Imports point down this list.
//!
//! - `device`: the back-end traits, with `memory` for allocation and copies.
//! - `engine`: interprets a program's work-groups, on as many threads as the work is worth.
//! - `compile`: from IR to a program.
//! - `program`: the bytecode. Start reading here.
//! - `jit`: machine code for sequences of simple instructions, on AVX-512.
//! - `dense`, `fourier`, `product`, `select`, `sort`, `quicksort`: the library routines.

mod compile;
#[cfg(feature = "linalg")]
mod dense;
mod device;
mod engine;
#[cfg(feature = "fft")]
mod fourier;
mod gemm;
mod jit;
mod memory;
mod product;
mod program;
#[cfg(target_arch = "x86_64")]
mod quicksort;
mod select;
mod sort;
#[cfg(test)]
mod tests;

pub(super) use device::platform;
