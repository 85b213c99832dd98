//! What all the emitters share.

use crate::ir::{Kernel, Rvalue};

/// The name under which a driver finds a kernel. The prefix keeps a name such as `dot` or `float`
/// from meaning something else in C.
pub fn entry_point(kernel: &Kernel) -> String {
    format!("usm_{}", kernel.name)
}

/// The error for an instruction that a target lacks.
pub(super) fn unsupported(target: &str, what: &Rvalue) -> String {
    format!("{target} has no instruction for {what:?}")
}
