//! The front end for user kernels and device functions: from their syntax trees to IR. Imports `ir`
//! and `ops`.
//!
//! The macros give each function as a tree that rustc has checked. A *tracer* evaluates that tree
//! symbolically: it inlines every call, resolves tuples and references at compile time, and emits
//! IR for the numbers.
//!
//! Read in this order. A file imports, and calls, only what comes before it.
//!
//! - [`syntax`], `args`, `error`: the input, the compiled kernel's arguments, and why tracing
//!   stops.
//! - `bounds`, `uniformity`: range analysis of indices, and the check for divergent barriers.
//! - `arithmetic`, `pointer`, `data`, `methods`, `ids`, `jumps`: what the tracer computes with.
//! - `tracer`: its state. The files up to `expressions` add its methods.
//! - `checks`, `memory`, `places`, `array_methods`: bounds checks, arrays and variables.
//! - `branches`, `loops`: control flow.
//! - `expressions`: the recursive descent over the tree.
//! - `entry`, `mapped`: a whole kernel, and a device function as an elementwise operator.

mod args;
mod arithmetic;
mod array_methods;
mod bounds;
mod branches;
mod checks;
mod data;
mod entry;
mod error;
mod expressions;
mod ids;
mod jumps;
mod loops;
mod mapped;
mod memory;
mod methods;
mod places;
mod pointer;
pub mod syntax;
mod tracer;
mod uniformity;

pub use args::Arg;
pub use bounds::{Bound, CheckSite, Indexed};
pub use entry::{Lowered, Variant, lower};
pub use mapped::Mapped;
