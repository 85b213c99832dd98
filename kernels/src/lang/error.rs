//! Why tracing stops: unreachable code, and compile errors.

use super::syntax::Type;
use std::fmt::Display;

/// Why tracing does not go on to the next expression.
pub enum Stop {
    /// Every path has met `break`, `continue` or `return`. This is no error.
    Unreachable,
    /// The function cannot be compiled, for this reason.
    Rejected(String),
}

pub type Traced<T = ()> = Result<T, Stop>;

pub fn reject<T>(why: impl Into<String>) -> Traced<T> {
    Err(Stop::Rejected(why.into()))
}

/// The error for something that exists only at compile time, where a run-time value is needed.
pub fn not_plain<T>() -> Traced<T> {
    reject(
        "a reference, a view, an `Item` or local memory cannot be chosen or stored while the \
         kernel runs: put the code that uses it in each branch",
    )
}

/// The error for a type that rustc should have ruled out. A user's trait can define a method with a
/// built-in's name and another type. rustc then checks different code from what is traced, so every
/// value that reaches memory has its type checked again.
pub fn mistyped<T>(what: impl Display) -> Traced<T> {
    reject(format!(
        "{what}: a method means the built-in one of its name, even where a trait of yours has it"
    ))
}

/// Rejects a value that is too large to trace element by element. No device could hold it.
pub fn check_size(ty: &Type) -> Traced {
    const MAX_ELEMENTS: usize = 1 << 20;
    if ty.elements() > MAX_ELEMENTS {
        return reject(format!("a work-item cannot hold a {ty}: put it in an array argument"));
    }
    Ok(())
}
