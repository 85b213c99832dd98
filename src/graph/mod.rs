//! Expression graphs: immutable nodes, and the builders that check their shapes and queues.
//!
//! It is pure: nothing here allocates device memory, compiles or launches. It imports `layout`, and
//! from `runtime` only descriptions of memory.
//!
//! - `lease`: keeps other threads from reading an array that `update` is writing.
//! - `node`: the nodes.
//! - `build`: [`Graph`], with its leaves and elementwise nodes.
//! - `views`, `reductions`, `indexing`, `calls`: the other nodes.
//! - `operators`: shorthand for arithmetic.
//! - `ranges`: bounds on the values of integers.
//! - `rewrite`: what graphs have in common, and substitution.

mod build;
mod calls;
mod indexing;
mod lease;
mod node;
mod operators;
mod ranges;
mod reductions;
mod rewrite;
mod views;

pub use build::Graph;
pub(crate) use lease::Lease;
pub(crate) use node::{Buffer, Call, Holder, Kind, Node, Signature};

use usm_kernels::DType;

/// The type of an index below `len`. GPUs are much quicker with 32 bits.
pub(crate) fn index_dtype(len: usize) -> DType {
    if i32::try_from(len).is_ok() { DType::I32 } else { DType::I64 }
}
