//! NVIDIA GPUs, through the CUDA driver and NVRTC, which are loaded at run time. Imports the traits
//! above it, `usm_kernels` and `libloading`.
//!
//! `device` reads what a GPU offers, `context` makes calls in its primary context, `memory`
//! allocates, `nvrtc` compiles, `program` loads, `stream` launches through `batch` and
//! `raw_stream`, and `staging` speeds up copies. `libraries` hands jobs to `blas`, `fft` and
//! `solver`. `driver` declares the functions that they call, and `nvrtc::toolkit` finds the toolkit.
//! Nothing here waits for a
//! whole context or uses the default stream unasked, since either would invalidate a graph that
//! another library is capturing.

mod batch;
mod blas;
mod context;
mod device;
mod driver;
mod fft;
mod libraries;
mod memory;
mod nvrtc;
mod program;
mod raw_stream;
mod resources;
mod session;
mod solver;
mod staging;
mod stream;

use super::Platform;
use context::{check, describe};
use driver::cu;
use std::sync::Arc;

pub(super) fn platforms() -> Result<Vec<Arc<dyn Platform>>, String> {
    driver::load()?;
    let (mut version, mut count) = (0, 0);
    // SAFETY: the library is present, and each pointer is to a live integer.
    let started = unsafe {
        check(cu().cuInit(0))
            .and_then(|()| check(cu().cuDriverGetVersion(&mut version)))
            .and_then(|()| check(cu().cuDeviceGetCount(&mut count)))
    };
    started.map_err(|code| format!("the CUDA driver did not start: {}", describe(code)))?;
    if count == 0 {
        return Err("the CUDA driver has no GPU".into());
    }
    let version = (version / 1000, version % 1000 / 10);
    Ok((0..count).map(|ordinal| Arc::new(device::Gpu::new(ordinal, version)) as _).collect())
}
