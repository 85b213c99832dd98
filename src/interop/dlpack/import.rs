//! From a tensor to an array.

use super::DlpackTensor;
use super::abi::{DataType, MemorySpace, Tensor};
use crate::backend::dlpack::{CPU, CUDA, CUDA_HOST, CUDA_MANAGED, EXTENSION, ONE_API, OPENCL};
use crate::backend::{UsmKind, UsmPointer, host_may_access_managed_memory};
use crate::error::{Error, Result};
use crate::interop::extent::{Extent, ImportSpec};
use crate::layout::shape;
use crate::runtime::{Allocation, Location, Queue, Region, Strided};
use usm_kernels::DType;

impl DlpackTensor {
    /// Its elements as an array on `queue`, which owns the tensor.
    pub(crate) fn import(self, wanted: ImportSpec, queue: &Queue) -> Result<(Strided, Allocation)> {
        let (op, tensor) = (wanted.op, self.tensor());
        if wanted.is_writable && self.is_read_only() {
            let reason = "the tensor is read-only: import it with `UsmCow::from_dlpack`";
            return Err(Error::malformed(op, "flags", reason));
        }
        check_dtype(wanted, tensor.dtype)?;
        // SAFETY: `self` owns the tensor, which is valid.
        let extent = unsafe { extent(wanted, &tensor) }?;
        let (base, kind) = locate(op, tensor.device, &extent, queue)?;
        // Only the pointer of such a tensor shows which device its number stands for.
        if kind == UsmKind::Device && !extent.is_empty() {
            tensor.device.learn(queue.device());
        }
        extent.adopt(queue.clone(), base, kind, Box::new(self))
    }
}

fn check_dtype(wanted: ImportSpec, found: DataType) -> Result<()> {
    let DataType { code, bits, lanes } = found;
    let name = match DType::ALL.into_iter().find(|&dtype| DataType::of(dtype) == found) {
        Some(dtype) if dtype == wanted.dtype => return Ok(()),
        Some(dtype) => dtype.to_string(),
        None => format!("code {code} with {bits} bits and {lanes} lanes"),
    };
    Err(Error::malformed(wanted.op, "dtype", format!("it is {name}, not {}", wanted.dtype)))
}

/// # Safety
/// The tensor's shape and strides are null, or have `ndim` numbers each.
unsafe fn extent(wanted: ImportSpec, tensor: &Tensor) -> Result<Extent> {
    let bad = |field, reason: String| Error::malformed(wanted.op, field, reason);
    let rank = match usize::try_from(tensor.ndim) {
        Ok(rank) => shape::check_rank(wanted.op, rank).map(|()| rank)?,
        Err(_) => return Err(bad("ndim", format!("it is {}", tensor.ndim))),
    };
    let read = |numbers: *mut i64| match rank {
        0 => Some(&[][..]),
        // SAFETY: the caller's promise.
        _ => (!numbers.is_null()).then(|| unsafe { std::slice::from_raw_parts(numbers, rank) }),
    };
    fn convert<N: TryFrom<i64>>(numbers: &[i64]) -> Result<Vec<N>, String> {
        let converted = numbers.iter().map(|&n| n.try_into().ok()).collect::<Option<_>>();
        converted.ok_or_else(|| format!("{numbers:?} is out of range"))
    }
    let shape = read(tensor.shape).map_or(Err("the pointer is null".into()), convert::<usize>);
    let shape = shape.map_err(|reason| bad("shape", reason))?;
    let strides = read(tensor.strides).map(convert::<isize>).transpose();
    let strides = strides.map_err(|reason| bad("strides", reason))?;
    let first = match tensor.data as usize {
        0 => Some(0),
        data => {
            usize::try_from(tensor.byte_offset).ok().and_then(|offset| data.checked_add(offset))
        }
    };
    let first =
        first.ok_or_else(|| bad("byte_offset", format!("{} overflows", tensor.byte_offset)))?;
    Extent::new(wanted, (first, 0), &shape, strides.as_deref())
}

/// The kind of memory that a tensor's device type stands for, unless the queue cannot use it.
fn claimed_kind(op: &'static str, place: MemorySpace, queue: &Queue) -> Result<UsmKind> {
    let (device, own) = (queue.device(), MemorySpace::of(queue, UsmKind::Device));
    let MemorySpace { device_type, device_id } = place;
    let reason = match device_type {
        CPU | CUDA_HOST => return Ok(UsmKind::Host),
        CUDA_MANAGED if own.device_type == CUDA || device.capabilities().system_usm => {
            return Ok(UsmKind::Shared);
        }
        CUDA | EXTENSION if place == own => return Ok(UsmKind::Device),
        // Each library numbers these devices in its own way, so the pointer decides.
        ONE_API if matches!(own.device_type, ONE_API | EXTENSION) => return Ok(UsmKind::Device),
        OPENCL => "a kDLOpenCL tensor holds a cl_mem, which has no address: export USM".into(),
        _ => format!("memory of device ({device_type}, {device_id}) is not on {device}"),
    };
    Err(Error::malformed(op, "device", reason))
}

/// A position in a tensor's allocation and the kind of that, if the queue can use it in place.
fn locate(
    op: &'static str,
    place: MemorySpace,
    extent: &Extent,
    queue: &Queue,
) -> Result<(UsmPointer, UsmKind)> {
    let claimed = claimed_kind(op, place, queue)?;
    if extent.is_empty() {
        return Ok((UsmPointer::DANGLING, claimed));
    }
    let (first, device, context) = (extent.first(), queue.device(), queue.context());
    let location = context.reach(first, &extent.span);
    if let Some(reason) = location.refusal(device) {
        return Err(Error::malformed(op, "device", reason));
    }
    if device.capabilities().system_usm
        && let Some(base) = context.locate_unchecked(first)
    {
        // Our own shared memory has this type too, but is pinned.
        if place.device_type == CUDA_MANAGED
            && Region::open_around(extent.span.clone()).next().is_none()
            && !host_may_access_managed_memory()
        {
            let reason = "the host may touch managed memory only if CUDA reports concurrent \
                managed access: import it on a `cuda` queue, and move it with `copy_to`";
            return Err(Error::malformed(op, "device", reason));
        }
        // The registry may know only a part of the allocation, from an earlier import.
        return Ok(match location {
            Location::Held(block) if block.covers(&extent.span) => (base, block.kind),
            _ => (base, claimed),
        });
    }
    match (location.allocation(), location) {
        (Some(block), _) => {
            extent.check_within(&block.pointers())?;
            // Pinned memory that came as a GPU's must go out as one's, or its producer refuses it.
            let is_shared =
                block.kind == UsmKind::Host && matches!(place.device_type, CUDA | CUDA_MANAGED);
            Ok((block.start, if is_shared { UsmKind::Shared } else { block.kind }))
        }
        (None, Location::Unknowable(base)) if claimed == UsmKind::Device => Ok((base, claimed)),
        (None, _) => Err(Error::NotUsm {
            op,
            reason: format!(
                "{first:#x} is in no allocation that {context:?} knows: import ordinary memory on \
                 a native queue, and move it with `copy_to`"
            ),
        }),
    }
}
