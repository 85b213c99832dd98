//! What a device offers, and whether that is enough.

use super::handle::{Id, Status, number, text};
use super::loader::query;
use super::usm::{self, Allocator};
use crate::backend::{Capabilities, DeviceInfo, DeviceType, UsmKind};
use opencl_sys::*;
use usm_kernels::{Profile, Style};

/// The work-items in a hardware thread of an Intel GPU. Its compiler chooses 8, 16 or 32 for each
/// kernel, and every model has 16.
const INTEL_SIMD_WIDTH: usize = 16;

/// What the back end itself needs to know about a device.
#[derive(Clone, Copy)]
pub(super) struct Device {
    pub id: Id,
    pub takes_spirv: bool,
    /// Whether `f32` division and square root can be asked to round correctly.
    pub rounds_correctly: bool,
    /// PoCL from 7 on saves registers by repeating a load after a barrier, when the memory may
    /// hold something else. It leaves volatile loads alone.
    pub rematerialises_loads: bool,
    /// Intel's runtime for CPUs takes a negated float as the same in all work-items, and so keeps only
    /// the last one's across a barrier.
    pub loses_negations: bool,
    /// Whether a kernel must run on one queue at a time: see `launch_lock`.
    pub needs_launch_lock: bool,
    /// Whether it is a GPU under Intel's own driver. That allocates past `max_allocation_bytes` on
    /// request, but may address a block with 32-bit offsets unless the build options forbid it.
    pub is_intel_gpu: bool,
    /// `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
    pub max_allocation_bytes: usize,
    pub usm: Option<UsmAllocators>,
    pub svm: bool,
    pub fine_grained_svm: bool,
}

/// The allocator for shared and for host memory, if the device has that kind.
#[derive(Clone, Copy)]
pub(super) struct UsmAllocators {
    pub shared: Option<Allocator>,
    pub host: Option<Allocator>,
    /// Whether kernels can update shared and host allocations atomically.
    shared_atomics: bool,
    host_atomics: bool,
}

impl UsmAllocators {
    /// Whether kernels can update this kind of the driver's allocations atomically.
    pub fn has_atomics(&self, kind: UsmKind) -> bool {
        match kind {
            UsmKind::Device => true,
            UsmKind::Shared => self.shared_atomics,
            UsmKind::Host => self.host_atomics,
        }
    }
}

struct Query(Id);

impl Query {
    fn bytes(&self, name: cl_device_info) -> Status<Vec<u8>> {
        // SAFETY: a platform listed the device.
        unsafe { query!(clGetDeviceInfo(self.0.0, name)) }
    }

    fn text(&self, name: cl_device_info) -> String {
        text(self.bytes(name))
    }

    fn size(&self, name: cl_device_info) -> usize {
        number(self.bytes(name)).try_into().unwrap_or(usize::MAX)
    }

    fn is(&self, name: cl_device_info) -> bool {
        self.size(name) != 0
    }

    fn has(&self, name: cl_device_info, bits: cl_bitfield) -> bool {
        number(self.bytes(name)) & bits != 0
    }

    fn device_type(&self) -> DeviceType {
        if self.has(CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU) {
            DeviceType::Cpu
        } else if self.has(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU) {
            DeviceType::Gpu
        } else {
            DeviceType::Accelerator
        }
    }

    /// The domain, bus and device with which a `cl_device_pci_bus_info_khr` begins.
    fn pci_address(&self) -> Option<[u32; 3]> {
        if !has_extension(self.0, "cl_khr_pci_bus_info") {
            return None;
        }
        let info = self.bytes(CL_DEVICE_PCI_BUS_INFO_KHR).ok()?;
        Some(info.as_chunks().0.first_chunk()?.map(u32::from_ne_bytes))
    }

    /// `clCreateProgramWithIL` came with OpenCL 2.1.
    fn takes_spirv(&self) -> bool {
        let version = self.text(CL_DEVICE_VERSION);
        let is_old = version.starts_with("OpenCL 1.") || version.starts_with("OpenCL 2.0");
        !is_old && self.text(CL_DEVICE_IL_VERSION).contains("SPIR-V")
    }

    /// Whether the driver is PoCL, in a version that passes the test or cannot be read.
    fn is_pocl(&self, test: fn(u32) -> bool) -> bool {
        let driver = self.text(CL_DRIVER_VERSION);
        let major = driver.split('.').next().and_then(|major| major.parse().ok());
        self.text(CL_DEVICE_VERSION).to_lowercase().contains("pocl") && major.is_none_or(test)
    }

    fn usm(&self) -> Option<UsmAllocators> {
        let can_access = |name| self.has(name, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
        if !has_extension(self.0, usm::EXTENSION)
            || !can_access(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)
        {
            return None;
        }
        let (on_host, shared) = (
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
        );
        // All of a CPU's memory is the host's, whatever it advertises.
        let allows = |name, access| self.device_type() == DeviceType::Cpu || self.has(name, access);
        // The host may read while kernels do. That is unsafe in memory which a driver migrates,
        // unless it promises otherwise.
        let has_concurrent_access =
            allows(shared, CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL);
        let host = can_access(on_host).then_some(Allocator::Host);
        Some(UsmAllocators {
            shared: if can_access(shared) && has_concurrent_access {
                Some(Allocator::Shared)
            } else {
                host
            },
            host,
            shared_atomics: allows(shared, CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL),
            host_atomics: allows(on_host, CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL),
        })
    }

    /// The number of multiprocessors, and the work-items that each holds at once.
    fn multiprocessors(&self, device: &Device) -> (usize, usize) {
        let units = self.size(CL_DEVICE_MAX_COMPUTE_UNITS).max(1);
        if self.device_type() == DeviceType::Cpu {
            return (1, Profile::USUAL_ITEMS_PER_UNIT);
        } else if !device.is_intel_gpu {
            return (units, Profile::USUAL_ITEMS_PER_UNIT);
        }
        // Intel counts execution units. What runs a work-group is a sub-slice, or Xe-core, of
        // several. A driver too old to say how many is taken to have a Gen9 GPU.
        let or = |name, gen9| Some(self.size(name)).filter(|&n| n > 0).unwrap_or(gen9);
        let per_core = or(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, 8);
        let threads = or(CL_DEVICE_NUM_THREADS_PER_EU_INTEL, 7);
        (units.div_ceil(per_core), per_core * threads * INTEL_SIMD_WIDTH)
    }

    fn profile(&self, device: &Device) -> Profile {
        let is_cpu = self.device_type() == DeviceType::Cpu;
        let (compute_units, items_per_unit) = self.multiprocessors(device);
        let max_group =
            self.size(CL_DEVICE_MAX_WORK_GROUP_SIZE).min(self.size(CL_DEVICE_MAX_WORK_ITEM_SIZES));
        Profile {
            style: if is_cpu { Style::Cpu } else { Style::Gpu },
            max_group: 1 << max_group.max(1).ilog2(),
            local_bytes: self.size(CL_DEVICE_LOCAL_MEM_SIZE),
            subgroup: None,
            forward_progress: false,
            // A function in SPIR-V has at most 255 parameters, and the fuser counts 8 bytes for each.
            argument_bytes: self.size(CL_DEVICE_MAX_PARAMETER_SIZE).min(255 * 8),
            compute_units,
            items_per_unit,
            f64: has_extension(self.0, "cl_khr_fp64"),
            wide_atomics: has_extension(self.0, "cl_khr_int64_base_atomics")
                && has_extension(self.0, "cl_khr_int64_extended_atomics"),
            half_conversions: false,
        }
    }

    fn unusable(&self, device: &Device) -> Option<&'static str> {
        let has_int64 = self.text(CL_DEVICE_PROFILE) == "FULL_PROFILE"
            || has_extension(self.0, "cles_khr_int64");
        let needs = [
            (self.is(CL_DEVICE_AVAILABLE), "its driver says that it is not available"),
            (
                device.usm.is_some() || device.svm,
                "its driver has neither unified shared memory nor shared virtual memory: install \
                 one for OpenCL 2.0 or later that has either",
            ),
            (
                self.size(CL_DEVICE_ADDRESS_BITS) == 64 && usize::BITS == 64,
                "it or this program has 32-bit addresses",
            ),
            (
                self.is(CL_DEVICE_ENDIAN_LITTLE) && cfg!(target_endian = "little"),
                "it or the host is big-endian",
            ),
            (self.is(CL_DEVICE_COMPILER_AVAILABLE), "its driver has no compiler"),
            (has_int64, "it has no 64-bit integers"),
            (
                [CL_FP_INF_NAN, CL_FP_ROUND_TO_NEAREST]
                    .iter()
                    .all(|&ability| self.has(CL_DEVICE_SINGLE_FP_CONFIG, ability)),
                "its floats lack NaN and infinities, or rounding to nearest",
            ),
        ];
        needs.into_iter().find(|(is_met, _)| !is_met).map(|(_, why)| why)
    }
}

/// Whether a device has an extension.
pub(super) fn has_extension(id: Id, extension: &str) -> bool {
    Query(id).text(CL_DEVICE_EXTENSIONS).split_whitespace().any(|name| name == extension)
}

/// `platform` is the platform's name and version, and `has_usm` says that it has USM's functions.
pub(super) fn describe(id: Id, platform: &str, has_usm: bool) -> (Device, DeviceInfo) {
    let ask = Query(id);
    let device_type = ask.device_type();
    let device = Device {
        id,
        takes_spirv: ask.takes_spirv(),
        rounds_correctly: ask.has(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        rematerialises_loads: ask.is_pocl(|major| major >= 7),
        loses_negations: device_type == DeviceType::Cpu && platform.starts_with("Intel"),
        needs_launch_lock: ask.is_pocl(|major| major < 7),
        is_intel_gpu: device_type == DeviceType::Gpu && platform.starts_with("Intel"),
        max_allocation_bytes: ask.size(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        usm: ask.usm().filter(|_| has_usm),
        svm: ask.is(CL_DEVICE_SVM_CAPABILITIES),
        fine_grained_svm: ask.has(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
    };
    let memory_bytes = ask.size(CL_DEVICE_GLOBAL_MEM_SIZE);
    let (version, driver) = (ask.text(CL_DEVICE_VERSION), ask.text(CL_DRIVER_VERSION));
    let info = DeviceInfo {
        device_type,
        name: ask.text(CL_DEVICE_NAME),
        vendor: ask.text(CL_DEVICE_VENDOR),
        driver: format!("{platform}, {version}, driver {driver}"),
        pci_address: ask.pci_address(),
        memory_bytes,
        max_allocation_bytes: if device.is_intel_gpu {
            memory_bytes
        } else {
            device.max_allocation_bytes
        },
        compute_units: ask.size(CL_DEVICE_MAX_COMPUTE_UNITS),
        f16: has_extension(id, "cl_khr_fp16"),
        f32_subnormals: ask.has(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_DENORM),
        shares_host_memory: device_type == DeviceType::Cpu || ask.is(CL_DEVICE_HOST_UNIFIED_MEMORY),
        uses_libraries: true,
        profile: ask.profile(&device),
        capabilities: Capabilities { isolates_contexts: true, ..Capabilities::default() },
        unusable: ask.unusable(&device).map(Into::into),
    };
    (device, info)
}
