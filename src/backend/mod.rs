//! The drivers, behind one small set of traits that name no operator. Imports `usm_kernels` only.
//!
//! A [`Platform`] has devices and creates a [`Session`] on some of them. A session owns memory and
//! programs, and creates a [`Stream`], which runs copies and launches in order. Those take a
//! [`DeviceAddress`], which need not equal the host's pointer to the same byte.
//!
//! Each back end is a folder and a row of `table`. The layers above never ask which one a device
//! has, only for its [`Capabilities`]. `guard` keeps every call out of a driver after a `fork`, and
//! once the process exits.

mod address;
mod cgroup;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod dlpack;
pub(crate) mod exit;
mod fault;
pub(crate) mod fork;
mod guard;
pub(crate) mod host;
mod info;
pub(crate) mod interrupt;
mod kind;
pub(crate) mod library;
mod native;
#[cfg(feature = "opencl")]
mod opencl;
pub(crate) mod symbol;
mod table;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod threads;
mod traits;
#[cfg(feature = "vulkan")]
mod vulkan;

pub use info::DeviceType;
pub use kind::UsmKind;
pub use table::Backend;

pub(crate) use address::{ALIGNMENT, DeviceAddress, Transfer, UsmPointer};
pub(crate) use fault::{Fault, Outcome};
pub(crate) use info::{Capabilities, DeviceInfo};
pub(crate) use table::{host_may_access_managed_memory, platforms};
pub(crate) use traits::{Adopted, Block, ForeignHandle, Platform, Program, Session, Stream};
