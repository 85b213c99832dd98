//! What a Vulkan device offers, and whether that is enough.

use crate::backend::{Capabilities, DeviceInfo, DeviceType};
use ash::vk;
use usm_kernels::emit::Vulkan;
use usm_kernels::{Profile, Style};

/// For a driver that does not say. It only decides how far work is split.
const USUAL_COMPUTE_UNITS: usize = 48;
/// The most bytes of arguments. Those that push constants have no room for go through memory.
const ARGUMENT_BYTES: usize = 2048;

pub(super) struct Physical {
    pub instance: &'static ash::Instance,
    pub handle: vk::PhysicalDevice,
    pub info: DeviceInfo,
    pub target: Vulkan,
    /// The family of a queue that computes.
    pub family: u32,
    /// The most work-groups in one dispatch.
    pub max_groups: usize,
    pub memory: vk::PhysicalDeviceMemoryProperties,
}

impl Physical {
    pub fn new(instance: &'static ash::Instance, handle: vk::PhysicalDevice) -> Self {
        // SAFETY: the instance listed the device.
        let (core, memory, families, extensions) = unsafe {
            (
                instance.get_physical_device_properties(handle),
                instance.get_physical_device_memory_properties(handle),
                instance.get_physical_device_queue_family_properties(handle),
                instance.enumerate_device_extension_properties(handle).unwrap_or_default(),
            )
        };
        let has = |name| extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let (mut v11, mut v12) = (
            vk::PhysicalDeviceVulkan11Properties::default(),
            vk::PhysicalDeviceVulkan12Properties::default(),
        );
        let (mut sizes, mut bus) = (
            vk::PhysicalDeviceSubgroupSizeControlProperties::default(),
            vk::PhysicalDevicePCIBusInfoPropertiesEXT::default(),
        );
        let (mut nvidia, mut amd) = (
            vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default(),
            vk::PhysicalDeviceShaderCoreProperties2AMD::default(),
        );
        let (mut f11, mut f12) = (
            vk::PhysicalDeviceVulkan11Features::default(),
            vk::PhysicalDeviceVulkan12Features::default(),
        );
        let mut features =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut f11).push_next(&mut f12);
        let mut all =
            vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12);
        macro_rules! ask {
            ($($structure:ident if $extension:expr),*) => { $(if has($extension) { all = all.push_next(&mut $structure); })* };
        }
        ask!(sizes if c"VK_EXT_subgroup_size_control", bus if c"VK_EXT_pci_bus_info", nvidia if c"VK_NV_shader_sm_builtins", amd if c"VK_AMD_shader_core_properties2");
        if core.api_version >= vk::API_VERSION_1_2 {
            // SAFETY: the device knows each structure in the chains.
            unsafe {
                instance.get_physical_device_properties2(handle, &mut all);
                instance.get_physical_device_features2(handle, &mut features);
            }
        }
        let (f10, is) = (features.features, |flag: vk::Bool32| flag != vk::FALSE);

        let can = |at: usize, what| families[at].queue_flags.contains(what);
        // A family that does not draw leaves the display to the one that does.
        let family = (0..families.len())
            .filter(|&at| can(at, vk::QueueFlags::COMPUTE))
            .min_by_key(|&at| can(at, vk::QueueFlags::GRAPHICS));
        let needs = [
            (
                "Vulkan 1.2",
                core.api_version >= vk::API_VERSION_1_2 && cfg!(target_pointer_width = "64"),
            ),
            ("a compute queue", family.is_some()),
            ("buffer device addresses", is(f12.buffer_device_address)),
            ("the Vulkan memory model", is(f12.vulkan_memory_model)),
            (
                "integers of 8, 16 and 64 bits",
                is(f12.shader_int8
                    & f10.shader_int16
                    & f10.shader_int64
                    & f12.storage_buffer8_bit_access
                    & f11.storage_buffer16_bit_access),
            ),
            ("IEEE infinities and NaN", is(v12.shader_signed_zero_inf_nan_preserve_float32)),
        ];
        let unusable = needs
            .iter()
            .find(|it| !it.1)
            .map(|(what, _)| format!("its driver lacks {what}: a newer one may have that"));

        let heaps = memory
            .memory_heaps_as_slice()
            .iter()
            .filter(|it| it.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let (memory_bytes, limits) =
            (heaps.map(|it| it.size as usize).max().unwrap_or(0), core.limits);
        let device_type = match core.device_type {
            vk::PhysicalDeviceType::CPU => DeviceType::Cpu,
            vk::PhysicalDeviceType::OTHER => DeviceType::Accelerator,
            _ => DeviceType::Gpu,
        };
        let compute_units = match nvidia.shader_sm_count.max(amd.active_compute_unit_count) {
            0 if device_type == DeviceType::Cpu => crate::backend::threads::available(),
            0 => USUAL_COMPUTE_UNITS,
            count => count as usize,
        };
        let operations = vk::SubgroupFeatureFlags::SHUFFLE | vk::SubgroupFeatureFlags::BALLOT;
        let has_subgroups = [sizes.min_subgroup_size, sizes.max_subgroup_size]
            == [v11.subgroup_size; 2]
            && v11.subgroup_supported_operations.contains(operations)
            && is(f12.shader_subgroup_extended_types);
        let wide_atomics = is(f12.shader_buffer_int64_atomics & f12.shader_shared_int64_atomics);
        let max_group = limits
            .max_compute_work_group_invocations
            .min(limits.max_compute_work_group_size[0])
            .clamp(1, 1024);
        let profile = Profile {
            style: Style::Gpu,
            max_group: 1 << max_group.ilog2(),
            local_bytes: limits.max_compute_shared_memory_size as usize,
            subgroup: has_subgroups.then_some(v11.subgroup_size as usize),
            // NVIDIA's GPUs keep a work-group running once it has started, as CUDA relies on.
            forward_progress: v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY && wide_atomics,
            argument_bytes: ARGUMENT_BYTES,
            compute_units,
            items_per_unit: Profile::USUAL_ITEMS_PER_UNIT,
            f64: is(f10.shader_float64 & v12.shader_signed_zero_inf_nan_preserve_float64),
            wide_atomics,
            half_conversions: false,
        };
        let target = Vulkan {
            is_nvidia: v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY,
            is_llvmpipe: v12.driver_id == vk::DriverId::MESA_LLVMPIPE,
            push_words: limits.max_push_constants_size.min(256) as usize / 4,
            keeps_subnormals: [
                v12.shader_denorm_preserve_float32,
                v12.shader_denorm_preserve_float64,
            ]
            .map(is),
            sets_rounding: is(v12.shader_rounding_mode_rte_float32)
                && (!profile.f64 || is(v12.shader_rounding_mode_rte_float64)),
        };
        let text = |text: Result<&std::ffi::CStr, _>| {
            text.unwrap_or_default().to_string_lossy().into_owned()
        };
        let (major, minor) =
            (vk::api_version_major(core.api_version), vk::api_version_minor(core.api_version));
        let info = DeviceInfo {
            device_type,
            name: text(core.device_name_as_c_str()),
            vendor: text(v12.driver_name_as_c_str()),
            driver: format!("Vulkan {major}.{minor}, {}", text(v12.driver_info_as_c_str())),
            pci_address: has(c"VK_EXT_pci_bus_info").then_some([
                bus.pci_domain,
                bus.pci_bus,
                bus.pci_device,
            ]),
            memory_bytes,
            max_allocation_bytes: memory_bytes.min(v11.max_memory_allocation_size as usize),
            compute_units,
            f16: false,
            f32_subnormals: target.keeps_subnormals[0],
            shares_host_memory: core.device_type != vk::PhysicalDeviceType::DISCRETE_GPU,
            uses_libraries: true,
            profile,
            capabilities: Capabilities { flat_addresses: true, ..Capabilities::default() },
            unusable,
        };
        let (family, max_groups) =
            (family.unwrap_or(0) as u32, limits.max_compute_work_group_count[0] as usize);
        Self { instance, handle, info, target, family, max_groups, memory }
    }
}
