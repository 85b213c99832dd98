//! Turns IR into what a driver takes: SPIR-V, OpenCL C or CUDA C. Imports `ir`.
//!
//! Each function returns an error if the kernel uses an instruction that its target lacks, which
//! happens only when the kernel was built for another device's profile.

mod c;
mod c_atomic;
mod c_value;
mod common;
mod library;
mod spirv;
mod spirv_atomic;
mod spirv_builder;
mod spirv_opaque;
mod spirv_value;
mod spirv_vulkan;
mod vectorizer;
mod vulkan;

pub use self::spirv::{spirv, spirv_assembly, vulkan_spirv};
pub use c::{Dialect, c_source};
pub use common::entry_point;
pub use vulkan::Vulkan;
