//! Turns IR into what a driver takes: SPIR-V, OpenCL C or CUDA C. Imports `ir`.
//!
//! Each function returns an error if the kernel uses an instruction that its target lacks, which
//! happens only when the kernel was built for another device's profile.

mod c;
mod c_atomic;
mod library;
mod spirv;
mod spirv_atomic;
mod spirv_value;
mod vectorizer;

pub use c::{Dialect, c_source};
pub use spirv::{spirv, spirv_assembly};

/// The name under which a driver finds a kernel. The prefix keeps a name such as `dot` or `float`
/// from meaning something else in C.
pub fn entry_point(kernel: &crate::ir::Kernel) -> String {
    format!("usm_{}", kernel.name)
}

fn unsupported(target: &str, what: &crate::ir::Rvalue) -> String {
    format!("{target} has no instruction for {what:?}")
}
