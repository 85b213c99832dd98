//! Buffers, and the blocks that are cut from them.
//!
//! A driver may allow only 4,096 allocations, so small blocks of one size share a slab. Device memory
//! is not mapped, and its pointers are numbers that no host address has.

use super::logical::{Logical, failed};
use crate::backend::{ALIGNMENT, DeviceAddress, Fault, Outcome, UsmKind, UsmPointer};
use ash::vk::{self, MemoryPropertyFlags as Flags};
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};

/// The largest block that shares a slab, and the size of one.
const MAX_SHARED_BYTES: usize = 256 << 10;
const SLAB_BYTES: usize = 2 << 20;

/// A buffer with memory of its own.
pub(super) struct Buffer {
    device: &'static Logical,
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
    pub start: UsmPointer,
}

/// The properties that a kind of memory may have, from the best down, with those that it should lack.
fn preferences(kind: UsmKind) -> Vec<(Flags, Flags)> {
    let mapped = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    let on_host = [(mapped | Flags::HOST_CACHED, Flags::empty()), (mapped, Flags::empty())];
    match kind {
        UsmKind::Device => {
            vec![(Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE), (Flags::DEVICE_LOCAL, Flags::empty())]
        }
        UsmKind::Shared => [Flags::HOST_CACHED, Flags::empty()]
            .map(|it| (mapped | Flags::DEVICE_LOCAL | it, Flags::empty()))
            .into_iter()
            .chain(on_host)
            .collect(),
        UsmKind::Host => on_host.into(),
    }
}

impl Buffer {
    pub fn new(device: &'static Logical, bytes: usize, kind: UsmKind) -> Outcome<Self> {
        use vk::BufferUsageFlags as Usage;
        static NEXT_UNMAPPED: AtomicU64 = AtomicU64::new(1 << 62);
        if bytes > device.max_allocation_bytes {
            return Err(Fault::OutOfMemory);
        }
        let (api, usage) = (
            &device.api,
            Usage::SHADER_DEVICE_ADDRESS
                | Usage::STORAGE_BUFFER
                | Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST,
        );
        // SAFETY: each handle is live, and the structures outlive their calls. On an error, the drop
        // frees what there is.
        unsafe {
            let handle = api
                .create_buffer(
                    &vk::BufferCreateInfo::default().size(bytes as u64).usage(usage),
                    None,
                )
                .map_err(failed("vkCreateBuffer"))?;
            let (mut buffer, needs) = (
                Self {
                    device,
                    handle,
                    memory: vk::DeviceMemory::null(),
                    start: UsmPointer::DANGLING,
                },
                api.get_buffer_memory_requirements(handle),
            );
            let first_with = |(wanted, unwanted): (Flags, Flags)| {
                let suits = |it: &vk::MemoryType| {
                    it.property_flags.contains(wanted)
                        && !it.property_flags.intersects(unwanted)
                        && device.memory.memory_heaps[it.heap_index as usize].size >= needs.size
                };
                (0..)
                    .zip(device.memory.memory_types_as_slice())
                    .find(|(at, it)| needs.memory_type_bits >> at & 1 == 1 && suits(it))
                    .map(|it| it.0)
            };
            let mut found = Err(Fault::OutOfMemory);
            for index in preferences(kind).into_iter().filter_map(first_with) {
                let mut flags = vk::MemoryAllocateFlagsInfo::default()
                    .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
                let info = vk::MemoryAllocateInfo::default()
                    .allocation_size(needs.size)
                    .memory_type_index(index)
                    .push_next(&mut flags);
                found = found.or_else(|_| {
                    api.allocate_memory(&info, None).map_err(failed("vkAllocateMemory"))
                });
            }
            buffer.memory = found?;
            api.bind_buffer_memory(handle, buffer.memory, 0)
                .map_err(failed("vkBindBufferMemory"))?;
            let pointer = match kind {
                UsmKind::Device => NEXT_UNMAPPED
                    .fetch_add(bytes.next_multiple_of(ALIGNMENT) as u64, Ordering::Relaxed)
                    as *mut u8,
                _ => api
                    .map_memory(buffer.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
                    .map_err(|_| Fault::OutOfMemory)?
                    .cast(),
            };
            let address = api
                .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(handle));
            buffer.start = UsmPointer::new(DeviceAddress(address), pointer);
            Ok(buffer)
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the handles are ours or null, and whoever drops a buffer has waited for its work.
        unsafe {
            self.device.api.destroy_buffer(self.handle, None);
            self.device.api.free_memory(self.memory, None);
        }
    }
}

/// A buffer, and the offsets of its blocks that are free.
struct Slab {
    buffer: Buffer,
    free: Vec<usize>,
}

/// All the blocks of a device.
#[derive(Default)]
pub(super) struct Heap {
    slabs: BTreeMap<DeviceAddress, Slab>,
    /// By kind and size of block, the slabs that have one free.
    open: HashMap<(UsmKind, usize), BTreeSet<DeviceAddress>>,
}

/// The size of the blocks that hold so many bytes, and the number in one buffer.
fn class(bytes: usize) -> (usize, usize) {
    let size =
        if bytes > MAX_SHARED_BYTES { bytes } else { bytes.next_power_of_two().max(ALIGNMENT) };
    (size, if bytes > MAX_SHARED_BYTES { 1 } else { SLAB_BYTES / size })
}

impl Heap {
    pub fn allocate(
        &mut self,
        device: &'static Logical,
        bytes: usize,
        kind: UsmKind,
    ) -> Outcome<UsmPointer> {
        let (size, count) = class(bytes);
        let known = self.open.get_mut(&(kind, size)).and_then(BTreeSet::pop_first);
        let slab = match known {
            Some(address) => self.slabs.get_mut(&address).expect("it is listed"),
            None => {
                let slab = Slab {
                    buffer: Buffer::new(device, size * count, kind)?,
                    free: (0..count).rev().map(|at| at * size).collect(),
                };
                self.slabs.entry(slab.buffer.start.address()).or_insert(slab)
            }
        };
        let block = slab.buffer.start + slab.free.pop().expect("it is open");
        if !slab.free.is_empty() {
            self.open.entry((kind, size)).or_default().insert(slab.buffer.start.address());
        }
        Ok(block)
    }

    /// It takes exactly what [`Self::allocate`] gave and was given.
    pub fn free(&mut self, start: DeviceAddress, bytes: usize, kind: UsmKind) {
        let (size, count) = class(bytes);
        let (&address, slab) =
            self.slabs.range_mut(..=start).next_back().expect("it was allocated");
        slab.free.push(start.offset_from(address) as usize);
        if slab.free.len() < count {
            self.open.entry((kind, size)).or_default().insert(address);
        } else {
            self.open.get_mut(&(kind, size)).map(|open| open.remove(&address));
            self.slabs.remove(&address);
        }
    }

    /// The buffer that holds an address of a block, and the offset in that.
    pub fn find(&self, address: DeviceAddress) -> (vk::Buffer, u64) {
        let (&start, slab) = self.slabs.range(..=address).next_back().expect("it is in a block");
        (slab.buffer.handle, address.offset_from(start) as u64)
    }
}
