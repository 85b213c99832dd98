//! The intermediate representation (IR): typed scalar values in structured control flow, run by
//! every work-item of a one-dimensional range of work-groups. Imports nothing else from this crate.
//!
//! A [`Value`] is defined once and is visible to the end of its block. A [`Var`] can be assigned
//! again. Integers wrap, and floats round once per operation.
//!
//! Read in this order. A file imports only from those before it.
//!
//! - `types`, `primitives`: the scalar types, and the operations that every back end implements.
//! - `kernel`: values, statements and kernels.
//! - `builder`, `val`, `statements`: the builder's core, its expressions and its statements.
//! - `rewrite`: builds a kernel again, with other code for some of its values.
//! - `validate`, `print`: the verifier and the text form.

mod builder;
mod kernel;
mod primitives;
mod print;
mod rewrite;
mod statements;
mod types;
mod val;
mod validate;

pub use builder::Builder;
pub use kernel::{Block, Builtin, Kernel, Memory, Param, Rvalue, Stmt, Value, Values, Var, visit};
pub use primitives::{Atomic, Binary, Compare, Unary};
pub use rewrite::rewrite;
pub use statements::{Buffer, Variable};
pub use types::Ty;
pub use val::{Operand, Val};
pub use validate::validate;
