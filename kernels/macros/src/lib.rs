//! The `#[kernel]` and `#[device_fn]` attributes of `usm-ndarray`. Use them through that crate.
//!
//! A macro knows no types, so it leaves them to rustc. It writes the body twice: as a constant tree
//! for `usm_kernels::lang`, and as Rust in a closure that is never called. In the closure, each
//! constant, cast and call passes through a *slot*, whose type rustc then infers for each instance
//! of a generic function. The slots become the leaves of the tree.
//!
//! Read `body` first, then `calls`, `expressions` and `control`. These four are one recursive
//! descent over the function's code, split by kind of syntax. Then `function` reads the signature,
//! and `interface` generates what users call. A file imports only from those before it.
#![forbid(unsafe_code)]

mod body;
mod calls;
mod control;
mod expressions;
mod function;
mod interface;

use function::{Function, Role};
use proc_macro::TokenStream;
use syn::{ItemFn, parse::Nothing, parse_macro_input};

/// Makes a kernel of a function: code that runs once for each work-item of a range.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    interface::kernel(&Function::new(parse_macro_input!(item as ItemFn), Role::Kernel)).into()
}

/// Makes a function callable from kernels, and from expressions through `map`.
#[proc_macro_attribute]
pub fn device_fn(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    interface::device_fn(&Function::new(parse_macro_input!(item as ItemFn), Role::Callee)).into()
}
