//! An open device with its one queue, and the errors of its calls. It is never destroyed.

use super::physical::Physical;
use crate::backend::{DeviceType, Fault, Outcome, exit};
use ash::vk;
use parking_lot::Mutex;
use usm_kernels::emit::Vulkan;

pub(super) struct Logical {
    pub api: ash::Device,
    pub queue: Mutex<vk::Queue>,
    /// That of every pipeline: push constants alone.
    pub layout: vk::PipelineLayout,
    pub target: Vulkan,
    pub family: u32,
    pub is_cpu: bool,
    pub max_groups: usize,
    pub max_group_size: usize,
    pub max_allocation_bytes: usize,
    pub memory: vk::PhysicalDeviceMemoryProperties,
}

/// Turns a call's code into a fault. After a lost device, every later call fails alike.
pub(super) fn failed(call: &'static str) -> impl Fn(vk::Result) -> Fault {
    move |code| match code {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY
        | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
        | vk::Result::ERROR_TOO_MANY_OBJECTS => Fault::OutOfMemory,
        _ => Fault::Driver(format!("{call} failed: {code}")),
    }
}

impl Logical {
    pub fn open(physical: &Physical) -> Outcome<&'static Self> {
        let (&Physical { instance, handle, target, family, max_groups, memory, .. }, profile) =
            (physical, &physical.info.profile);
        let core = vk::PhysicalDeviceFeatures::default()
            .shader_int16(true)
            .shader_int64(true)
            .shader_float64(profile.f64);
        let mut v11 =
            vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(true);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .vulkan_memory_model(true)
            .shader_int8(true)
            .storage_buffer8_bit_access(true)
            .shader_subgroup_extended_types(profile.subgroup.is_some())
            .shader_buffer_int64_atomics(profile.wide_atomics)
            .shader_shared_int64_atomics(profile.wide_atomics);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&core)
            .push_next(&mut v11)
            .push_next(&mut v12);
        let pushed = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size: 4 * target.push_words as u32,
        }];
        // SAFETY: the device has these features and this queue, and the structures outlive their calls.
        let (api, queue, layout) = unsafe {
            let api =
                instance.create_device(handle, &info, None).map_err(failed("vkCreateDevice"))?;
            let layout = api.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&pushed),
                None,
            );
            let queue = api.get_device_queue(family, 0).into();
            (api, queue, layout.map_err(failed("vkCreatePipelineLayout"))?)
        };
        exit::register_handler();
        let (max_group_size, max_allocation_bytes) =
            (profile.max_group, physical.info.max_allocation_bytes);
        Ok(Box::leak(Box::new(Self {
            api,
            queue,
            layout,
            target,
            family,
            max_groups,
            is_cpu: physical.info.device_type == DeviceType::Cpu,
            max_group_size,
            max_allocation_bytes,
            memory,
        })))
    }
}

#[test]
fn a_lost_device_is_a_fault_that_ends_the_queue() {
    assert!(
        matches!(failed("vkQueueSubmit")(vk::Result::ERROR_DEVICE_LOST), Fault::Driver(why) if why.contains("lost"))
    );
}
