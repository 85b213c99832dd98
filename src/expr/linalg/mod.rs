//! Linear algebra. The matrices are the last two axes, and any others make a stack.

pub(crate) mod factors;
pub(crate) mod kept;
pub(crate) mod matrices;
pub(crate) mod solves;
