//! The properties of a device.

use std::fmt;
use usm_kernels::Profile;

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

/// A device's properties, as its driver reports them.
#[derive(Clone, Debug)]
pub(crate) struct DeviceInfo {
    pub device_type: DeviceType,
    pub name: String,
    pub vendor: String,
    /// The versions of all that decides a compiled kernel's code.
    pub driver: String,
    /// Its PCI domain, bus and slot, which are the same in every back end.
    pub pci_address: Option<[u32; 3]>,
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
    pub capabilities: Capabilities,
    /// Why it cannot be used, and what to install.
    pub unusable: Option<String>,
}

/// The ways in which drivers differ that the runtime must know of. The default claims nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Capabilities {
    /// Kernels can use any host pointer, as with SYCL's system allocations.
    pub system_usm: bool,
    /// Device memory is mapped on the host. Users still may not access it, but copies may.
    pub maps_device_memory: bool,
    /// The host may access managed memory while kernels run.
    pub concurrent_managed_access: bool,
    /// All sessions on the device are one context of the driver, and so share their memory.
    pub single_context: bool,
    /// The host's side of a copy must not be shared or host memory of another of the back end's
    /// contexts.
    pub isolates_contexts: bool,
    /// Copies are much faster with the session's own pinned memory than with any other.
    pub prefers_pinned_copies: bool,
    /// Other libraries release imported memory while their work on it is still queued, and only
    /// the driver's `free` waits for that work.
    pub asynchronous_consumers: bool,
    /// A kernel may read any allocation at an offset from another, without having it as an
    /// argument.
    pub flat_addresses: bool,
    /// It can run the kernels of any profile, with sub-groups of any size.
    pub emulates_gpus: bool,
}
