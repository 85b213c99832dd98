//! A kernel's SPIR-V, and its pipeline for each size of work-group.
//!
//! Its binary is the number of words in the SPIR-V, those words, and the driver's pipeline cache.

use super::logical::{Logical, failed};
use crate::backend::{Fault, Outcome, Program, exit};
use ash::vk;
use parking_lot::Mutex;
use std::sync::Arc;
use usm_kernels::emit::{Vulkan, vulkan_spirv};
use usm_kernels::ir::Kernel;

const SPIRV_MAGIC: u32 = 0x0723_0203;
/// The size that a kernel with none of its own is built for first.
const USUAL_GROUP_SIZE: usize = 256;

pub(super) struct Shader {
    device: &'static Logical,
    name: String,
    /// The words that each argument takes.
    pub argument_words: Vec<usize>,
    code: Vec<u32>,
    module: vk::ShaderModule,
    cache: vk::PipelineCache,
    pipelines: Mutex<Vec<(usize, vk::Pipeline)>>,
}

impl Shader {
    pub fn build(device: &'static Logical, kernel: &Kernel) -> Outcome<Self> {
        // SAFETY: the emitter gives valid SPIR-V.
        unsafe {
            Self::new(
                device,
                kernel,
                vulkan_spirv(kernel, device.target).map_err(Fault::Unsupported)?,
                &[],
            )
        }
    }

    /// # Safety
    /// As for `Session::load`.
    pub unsafe fn load(device: &'static Logical, kernel: &Kernel, binary: &[u8]) -> Option<Self> {
        let (len, rest) = binary.split_first_chunk()?;
        let (code, cached) =
            rest.split_at_checked((u32::from_le_bytes(*len) as usize).checked_mul(4)?)?;
        let code: Vec<_> = code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        if code.first() != Some(&SPIRV_MAGIC) {
            return None;
        }
        // SAFETY: the caller's promise. A driver ignores the cache of another.
        unsafe { Self::new(device, kernel, code, cached) }.ok()
    }

    unsafe fn new(
        device: &'static Logical,
        kernel: &Kernel,
        code: Vec<u32>,
        cached: &[u8],
    ) -> Outcome<Self> {
        let (name, argument_words, (module, cache, pipelines)) =
            (kernel.name.clone(), Vulkan::argument_words(kernel).collect(), Default::default());
        let (mut shader, api) =
            (Self { device, name, argument_words, code, module, cache, pipelines }, &device.api);
        // SAFETY: the caller vouches for both. On an error, the drop frees what there is.
        unsafe {
            shader.module = api
                .create_shader_module(
                    &vk::ShaderModuleCreateInfo::default().code(&shader.code),
                    None,
                )
                .map_err(failed("vkCreateShaderModule"))?;
            shader.cache = api
                .create_pipeline_cache(
                    &vk::PipelineCacheCreateInfo::default().initial_data(cached),
                    None,
                )
                .map_err(failed("vkCreatePipelineCache"))?;
        }
        shader
            .pipeline(kernel.group_size.unwrap_or(USUAL_GROUP_SIZE.min(device.max_group_size)))?;
        Ok(shader)
    }

    pub fn pipeline(&self, group_size: usize) -> Outcome<vk::Pipeline> {
        let mut pipelines = self.pipelines.lock();
        if let Some(&(_, pipeline)) = pipelines.iter().find(|it| it.0 == group_size) {
            return Ok(pipeline);
        } else if group_size > self.device.max_group_size {
            return Err(Fault::Unsupported(format!(
                "work-groups of {group_size} in {}",
                self.name
            )));
        }
        let create = || {
            let (size, entries) = (
                (group_size as u32).to_ne_bytes(),
                [vk::SpecializationMapEntry {
                    constant_id: Vulkan::GROUP_SIZE_ID,
                    offset: 0,
                    size: 4,
                }],
            );
            let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&size);
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(self.module)
                .name(c"main")
                .specialization_info(&constants);
            // SAFETY: the handles are live, and the structures outlive the call.
            unsafe {
                self.device.api.create_compute_pipelines(
                    self.cache,
                    &[vk::ComputePipelineCreateInfo::default()
                        .stage(stage)
                        .layout(self.device.layout)],
                    None,
                )
            }
        };
        let pipeline = crate::backend::threads::on_large_stack(create)
            .map_err(|(_, code)| failed("vkCreateComputePipelines")(code))?[0];
        // A driver's compiler registers the clean-up of its parts as it first uses them.
        exit::register_handler();
        pipelines.push((group_size, pipeline));
        Ok(pipeline)
    }
}

impl Program for Arc<Shader> {
    fn binary(&self) -> Option<Vec<u8>> {
        // SAFETY: the cache is live.
        let cached = unsafe { self.device.api.get_pipeline_cache_data(self.cache) }.ok()?;
        let words = [self.code.len() as u32].into_iter().chain(self.code.iter().copied());
        Some(words.flat_map(u32::to_le_bytes).chain(cached).collect())
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        let api = &self.device.api;
        // SAFETY: the handles are ours or null, and each batch that uses one keeps the shader alive.
        unsafe {
            self.pipelines.get_mut().iter().for_each(|it| api.destroy_pipeline(it.1, None));
            api.destroy_pipeline_cache(self.cache, None);
            api.destroy_shader_module(self.module, None);
        }
    }
}
