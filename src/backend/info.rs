//! The facts about a device.

use std::fmt;
use usm_kernels::Profile;

/// The way in which a device is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// An NVIDIA GPU, through CUDA and NVRTC.
    Cuda,
    /// Any device with an OpenCL driver and unified or shared virtual memory.
    OpenCl,
    /// The CPU, through the built-in SIMD engine. It needs no driver.
    Native,
}

impl Backend {
    /// Every back end, in the order in which devices are listed.
    pub const ALL: &[Self] = &[Self::Cuda, Self::OpenCl, Self::Native];
}

/// Its word in a filter string.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Native => "native",
        })
    }
}

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceType {
    /// The host's processor.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Anything else, such as an FPGA.
    Accelerator,
}

impl DeviceType {
    pub(crate) const ALL: &[Self] = &[Self::Cpu, Self::Gpu, Self::Accelerator];
}

/// Its word in a filter string.
impl fmt::Display for DeviceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Accelerator => "accelerator",
        })
    }
}

/// What a driver says of a device.
#[derive(Clone, Debug)]
pub(crate) struct DeviceInfo {
    pub device_type: DeviceType,
    pub name: String,
    pub vendor: String,
    /// The versions of all that decides a compiled kernel's code.
    pub driver: String,
    pub memory_bytes: usize,
    pub max_allocation_bytes: usize,
    /// Multiprocessors or threads, for users to read.
    pub compute_units: usize,
    /// Whether the hardware computes in `f16`. Without that, it is computed in `f32`.
    pub f16: bool,
    /// Whether `f32` arithmetic keeps subnormal numbers, rather than flush them to zero.
    pub f32_subnormals: bool,
    /// Whether device memory is the host's own, so that allocations can together pass its size
    /// without an error from the driver.
    pub shares_host_memory: bool,
    /// Whether library routines may replace our kernels.
    pub uses_libraries: bool,
    pub profile: Profile,
    /// Why it cannot be used, and what to install.
    pub unusable: Option<String>,
}
