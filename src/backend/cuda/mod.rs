//! NVIDIA GPUs, through the CUDA driver and NVRTC, which are loaded at run time. Imports the traits
//! above it, `usm_kernels` and `cudarc`.
//!
//! `device` reads what a GPU offers, `context` makes calls in its primary context, `memory`
//! allocates, `nvrtc` compiles, `program` loads, `stream` launches and `staging` speeds up copies.
//! `driver` declares the functions that they call.

mod blas;
mod context;
mod device;
mod driver;
mod memory;
mod nvrtc;
mod program;
mod session;
mod staging;
mod stream;

use super::Platform;
use context::{check, describe};
use driver::cu;
use std::sync::Arc;

pub(super) fn platforms() -> Result<Vec<Arc<dyn Platform>>, String> {
    // SAFETY: this runs the initialisers of NVIDIA's library, which ask nothing of us.
    if !unsafe { cu::is_culib_present() } {
        return Err("the CUDA driver was not found: install NVIDIA's driver for the GPU".into());
    }
    let (mut version, mut count) = (0, 0);
    // SAFETY: the library is present, and each pointer is to a live integer.
    let started = unsafe {
        check(cu::cuInit(0))
            .and_then(|()| check(cu::cuDriverGetVersion(&mut version)))
            .and_then(|()| check(cu::cuDeviceGetCount(&mut count)))
    };
    started.map_err(|code| format!("the CUDA driver did not start: {}", describe(code)))?;
    if count == 0 {
        return Err("the CUDA driver has no GPU".into());
    }
    let (driver, compiler) = ((version / 1000, version % 1000 / 10), nvrtc::Nvrtc::load());
    Ok((0..count)
        .map(|ordinal| Arc::new(device::Gpu::new(ordinal, driver, &compiler)) as _)
        .collect())
}
