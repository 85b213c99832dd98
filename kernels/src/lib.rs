//! The kernel compiler of `usm-ndarray`. It knows no driver and no array.
//!
//! A kernel goes one way: [`templates`] turn a description into [`ir`], using the operator table
//! in [`ops`], and [`emit`] turns the IR into SPIR-V or C. [`lang`] makes IR from the
//! kernels that users write. This crate is an implementation detail
//! and its interface may change in any release.
#![forbid(unsafe_code)]

pub mod coefficients;
mod dtype;
pub mod emit;
pub mod ir;
pub mod lang;
pub mod legalize;
pub mod ops;
mod profile;
pub mod templates;

pub use dtype::DType;
pub use profile::{Profile, Style};
