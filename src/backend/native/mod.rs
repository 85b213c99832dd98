//! The built-in engine, which needs no driver. Imports `usm_kernels` and the back-end traits.
//!
//! A work-group runs in lockstep on one thread: each instruction is a SIMD loop over all of the
//! group's lanes, so dispatch costs nothing per element. Imports point down this list.
//!
//! - `device`: the back-end traits, with `memory` for allocation and copies.
//! - `engine`: runs a program's groups, on as many threads as pay.
//! - `compile`: IR to a program.
//! - `program`: the instructions.
//! - `loops`: what the instructions call, for each instruction set.
//! - `math`: elementary functions that vectorise.

mod cgroup;
mod compile;
mod device;
mod engine;
mod loops;
mod math;
mod memory;
mod product;
mod program;
mod sort;
#[cfg(test)]
mod tests;

pub(super) use device::platform;
