//! The commands of one submit, with all that they need until they are done.

use super::logical::{Logical, failed};
use super::memory::Buffer;
use super::pipeline::Shader;
use crate::backend::{Outcome, UsmKind, UsmPointer};
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The host memory that a batch has for copies, and for arguments that are no push constants.
pub(super) const STAGING_BYTES: usize = 4 << 20;
/// A wait polls for so long before it sleeps, since waking takes tens of microseconds.
const MAX_SPIN: Duration = Duration::from_millis(5);

pub(super) struct Batch {
    device: &'static Logical,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    /// How many commands it has.
    pub len: usize,
    shaders: Vec<Arc<Shader>>,
    staging: Option<Buffer>,
    staged: usize,
}

impl Batch {
    pub fn new(device: &'static Logical) -> Outcome<Self> {
        let ((pool, commands, fence, shaders), api) = (Default::default(), &device.api);
        let mut batch =
            Self { device, pool, commands, fence, len: 0, shaders, staging: None, staged: 0 };
        // SAFETY: the structures outlive their calls. On an error, the drop frees what there is.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::TRANSIENT)
                .queue_family_index(device.family);
            batch.pool =
                api.create_command_pool(&info, None).map_err(failed("vkCreateCommandPool"))?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(batch.pool)
                .command_buffer_count(1);
            batch.commands =
                api.allocate_command_buffers(&info).map_err(failed("vkAllocateCommandBuffers"))?[0];
            batch.fence = api
                .create_fence(&vk::FenceCreateInfo::default(), None)
                .map_err(failed("vkCreateFence"))?;
        }
        Ok(batch)
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.staged + bytes <= STAGING_BYTES
    }

    /// Takes host memory that it [has room](Self::has_room) for: its start, buffer and offset.
    pub fn stage(&mut self, bytes: usize) -> Outcome<(UsmPointer, (vk::Buffer, u64))> {
        let buffer = match &mut self.staging {
            Some(buffer) => buffer,
            none => none.insert(Buffer::new(self.device, STAGING_BYTES, UsmKind::Host)?),
        };
        let offset = self.staged;
        self.staged = (offset + bytes).next_multiple_of(16);
        Ok((buffer.start + offset, (buffer.handle, offset as u64)))
    }

    /// Makes all earlier writes on the queue visible to what follows in these stages.
    unsafe fn barrier(&self, stages: Stage, access: Access) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::SHADER_WRITE | Access::TRANSFER_WRITE)
            .dst_access_mask(access);
        let earlier = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        // SAFETY: the caller says that the buffer is recording.
        unsafe {
            self.device.api.cmd_pipeline_barrier(
                self.commands,
                earlier,
                stages,
                vk::DependencyFlags::empty(),
                &[barrier],
                &[],
                &[],
            )
        };
    }

    /// Prepares for one more command, which comes after all earlier ones.
    fn next(&mut self) -> Outcome {
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let access = Access::SHADER_READ
            | Access::SHADER_WRITE
            | Access::TRANSFER_READ
            | Access::TRANSFER_WRITE;
        // SAFETY: a batch with no commands is new or has been reset, and any other is recording.
        unsafe {
            if self.len == 0 {
                self.device
                    .api
                    .begin_command_buffer(self.commands, &info)
                    .map_err(failed("vkBeginCommandBuffer"))?;
            }
            self.barrier(Stage::COMPUTE_SHADER | Stage::TRANSFER, access);
        }
        self.len += 1;
        Ok(())
    }

    /// # Safety
    /// Both ranges are valid until the batch is done, and do not overlap.
    pub unsafe fn copy(
        &mut self,
        to: (vk::Buffer, u64),
        from: (vk::Buffer, u64),
        bytes: usize,
    ) -> Outcome {
        self.next()?;
        let range = vk::BufferCopy { src_offset: from.1, dst_offset: to.1, size: bytes as u64 };
        // SAFETY: the caller's promise.
        unsafe { self.device.api.cmd_copy_buffer(self.commands, from.0, to.0, &[range]) };
        Ok(())
    }

    /// A launch that is larger than a dispatch may be takes several. The first word is spare, and
    /// gets the first work-group of each.
    ///
    /// # Safety
    /// As for `Stream::launch`. The pipeline is the shader's, and the batch has room for the words.
    pub unsafe fn launch(
        &mut self,
        (shader, pipeline): (&Arc<Shader>, vk::Pipeline),
        words: &mut [u32],
        groups: usize,
    ) -> Outcome {
        let (device, pushed) = (self.device, self.device.target.pushed(words.len()));
        // SAFETY: the caller's promise, and the staging memory is as long as the rest of the words.
        unsafe {
            if pushed < words.len() {
                let (rest, _) = self.stage(size_of_val(&words[pushed..]))?;
                rest.as_ptr()
                    .cast::<u32>()
                    .copy_from_nonoverlapping(words[pushed..].as_ptr(), words.len() - pushed);
                words[pushed..pushed + 2]
                    .copy_from_slice(&[0, 32].map(|shift| (rest.address().bits() >> shift) as u32));
            }
            self.next()?;
            self.shaders.push(shader.clone());
            device.api.cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            for first in (0..groups).step_by(device.max_groups) {
                words[0] = first as u32;
                let bytes = std::slice::from_raw_parts(
                    words.as_ptr().cast(),
                    4 * words.len().min(device.target.push_words),
                );
                device.api.cmd_push_constants(
                    self.commands,
                    device.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    bytes,
                );
                device.api.cmd_dispatch(
                    self.commands,
                    device.max_groups.min(groups - first) as u32,
                    1,
                    1,
                );
            }
        }
        Ok(())
    }

    /// # Safety
    /// It has commands, and has not been submitted since it was reset.
    pub unsafe fn submit(&self) -> Outcome {
        let (api, commands) = (&self.device.api, [self.commands]);
        // SAFETY: the caller's promise, and the queue is locked.
        unsafe {
            self.barrier(Stage::HOST, Access::HOST_READ | Access::HOST_WRITE);
            api.end_command_buffer(self.commands).map_err(failed("vkEndCommandBuffer"))?;
            api.queue_submit(
                *self.device.queue.lock(),
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                self.fence,
            )
            .map_err(failed("vkQueueSubmit"))
        }
    }

    /// Whether a batch that was submitted is done, after a wait if that is asked for.
    pub fn is_done(&mut self, waits: bool) -> Outcome<bool> {
        let (api, start) = (&self.device.api, Instant::now());
        // SAFETY: the fence is live.
        unsafe {
            while !api.get_fence_status(self.fence).map_err(failed("vkGetFenceStatus"))? {
                if !waits {
                    return Ok(false);
                } else if self.device.is_cpu || start.elapsed() > MAX_SPIN {
                    api.wait_for_fences(&[self.fence], true, u64::MAX)
                        .map_err(failed("vkWaitForFences"))?;
                }
                std::hint::spin_loop();
            }
        }
        self.shaders.clear();
        Ok(true)
    }

    /// # Safety
    /// It was submitted, and is done.
    pub unsafe fn reset(&mut self) -> Outcome {
        let api = &self.device.api;
        (self.len, self.staged) = (0, 0);
        // SAFETY: the caller's promise.
        unsafe {
            api.reset_fences(&[self.fence]).map_err(failed("vkResetFences"))?;
            api.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())
                .map_err(failed("vkResetCommandPool"))
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // SAFETY: the handles are ours or null, and its stream has waited for it or lost the device.
        unsafe {
            self.device.api.destroy_fence(self.fence, None);
            self.device.api.destroy_command_pool(self.pool, None);
        }
    }
}
