//! From a tensor to an array.

use super::DlpackTensor;
use super::abi::{DataType, DlDevice, Tensor};
use crate::backend::dlpack::{CPU, CUDA, CUDA_HOST, CUDA_MANAGED, EXTENSION, ONE_API, OPENCL};
use crate::backend::{UsmKind, UsmPointer, host_may_access_managed_memory};
use crate::error::{Error, Result};
use crate::interop::footprint::{Footprint, ImportSpec};
use crate::layout::shape;
use crate::runtime::{Allocation, Location, Queue, Region, Strided};
use usm_kernels::DType;

impl DlpackTensor {
    /// Its elements as an array on `queue`, which owns the tensor.
    pub(crate) fn import(self, spec: ImportSpec, queue: &Queue) -> Result<(Strided, Allocation)> {
        let (op, tensor) = (spec.op, self.tensor());
        if spec.is_writable && self.is_read_only() {
            let reason = "the tensor is read-only: import it with `UsmCow::from_dlpack`";
            return Err(Error::malformed(op, "flags", reason));
        }
        let dtype = self.dtype(op)?;
        if dtype != spec.dtype {
            return Err(Error::malformed(
                op,
                "dtype",
                format!("it is {dtype}, not {}", spec.dtype),
            ));
        }
        // SAFETY: `self` owns the tensor, which is valid.
        let footprint = unsafe { footprint(spec, &tensor) }?;
        let (base, kind) = locate_foreign(op, self.device(), &footprint, queue)?;
        // Only the pointer of such a tensor shows which device its number stands for.
        if kind == UsmKind::Device && !footprint.is_empty() {
            tensor.device.remember_sycl_number(queue.device());
        }
        footprint.adopt(queue.clone(), base, kind, Box::new(self))
    }

    pub(crate) fn dtype(&self, op: &'static str) -> Result<DType> {
        let found @ DataType { code, bits, lanes } = self.tensor().dtype;
        DType::ALL.into_iter().find(|&dtype| DataType::of(dtype) == found).ok_or_else(|| {
            Error::malformed(
                op,
                "dtype",
                format!("no array holds code {code} with {bits} bits and {lanes} lanes"),
            )
        })
    }
}

/// # Safety
/// The tensor's shape and strides are null, or have `ndim` numbers each.
unsafe fn footprint(spec: ImportSpec, tensor: &Tensor) -> Result<Footprint> {
    let bad = |field, reason: String| Error::malformed(spec.op, field, reason);
    let rank = match usize::try_from(tensor.ndim) {
        Ok(rank) => shape::check_rank(spec.op, rank).map(|()| rank)?,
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
    let mut strides = strides.map_err(|reason| bad("strides", reason))?;
    // CuPy divides a negative stride in bytes by the element's size as if it were unsigned.
    let size = spec.dtype.size();
    for stride in strides.iter_mut().flatten() {
        if let Some(bytes) = stride.cast_unsigned().checked_mul(size) {
            *stride = bytes.cast_signed() / size as isize;
        }
    }
    let first = match tensor.data as usize {
        0 => Some(0),
        data => {
            usize::try_from(tensor.byte_offset).ok().and_then(|offset| data.checked_add(offset))
        }
    };
    let first =
        first.ok_or_else(|| bad("byte_offset", format!("{} overflows", tensor.byte_offset)))?;
    Footprint::new(spec, (first, 0), &shape, strides.as_deref())
}

/// The kind of memory that a tensor's device type stands for, unless the queue cannot use it.
fn claimed_kind(op: &'static str, dl_device: DlDevice, queue: &Queue) -> Result<UsmKind> {
    let (device, own) = (queue.device(), DlDevice::of(queue, UsmKind::Device));
    let DlDevice { device_type, device_id } = dl_device;
    let reason = match device_type {
        CPU | CUDA_HOST => return Ok(UsmKind::Host),
        CUDA_MANAGED if own.device_type == CUDA || device.capabilities().system_usm => {
            return Ok(UsmKind::Shared);
        }
        CUDA | EXTENSION if dl_device == own => return Ok(UsmKind::Device),
        // Each library numbers these devices in its own way, so the pointer decides.
        ONE_API if matches!(own.device_type, ONE_API | EXTENSION) => return Ok(UsmKind::Device),
        OPENCL => "a kDLOpenCL tensor holds a cl_mem, which has no address: export USM".into(),
        _ => format!("memory of device ({device_type}, {device_id}) is not on {device}"),
    };
    Err(Error::malformed(op, "device", reason))
}

/// A position in a tensor's allocation, and its kind of memory, if the queue can use it in place.
pub(crate) fn locate_foreign(
    op: &'static str,
    (device_type, device_id): (i32, i32),
    footprint: &Footprint,
    queue: &Queue,
) -> Result<(UsmPointer, UsmKind)> {
    let dl_device = DlDevice { device_type, device_id };
    let claimed = claimed_kind(op, dl_device, queue)?;
    if footprint.is_empty() {
        return Ok((UsmPointer::DANGLING, claimed));
    }
    let (first, device, context) = (footprint.first(), queue.device(), queue.context());
    let location = context.locate_accessible(first, &footprint.span);
    if let Some(reason) = location.access_error(device) {
        return Err(Error::malformed(op, "device", reason));
    }
    if device.capabilities().system_usm
        && let Some(base) = context.locate_unchecked(first)
    {
        // Our own shared memory has this type too, but is pinned.
        if dl_device.device_type == CUDA_MANAGED
            && Region::host_accessible_around(footprint.span.clone()).next().is_none()
            && !host_may_access_managed_memory()
        {
            let reason = "the host may access managed memory only if CUDA reports concurrent \
                managed access: import it on a `cuda` queue, and move it with `copy_to`";
            return Err(Error::malformed(op, "device", reason));
        }
        // The registry may know only a part of the allocation, from an earlier import.
        return Ok(match location {
            Location::Registered(block) if block.covers(&footprint.span) => (base, block.kind),
            _ => (base, claimed),
        });
    }
    match (location.allocation(), location) {
        (Some(block), _) => {
            footprint.check_within(&block.pointers())?;
            // Pinned memory that came as a GPU's must go out as one's, or its producer refuses it.
            let is_shared =
                block.kind == UsmKind::Host && matches!(dl_device.device_type, CUDA | CUDA_MANAGED);
            Ok((block.start, if is_shared { UsmKind::Shared } else { block.kind }))
        }
        (None, Location::Unverifiable(base)) if claimed == UsmKind::Device => Ok((base, claimed)),
        (None, _) => Err(Error::NotUsm {
            op,
            reason: format!(
                "{first:#x} is in no allocation that {context:?} knows: import ordinary memory on \
                 a native queue, and move it with `copy_to`"
            ),
        }),
    }
}
