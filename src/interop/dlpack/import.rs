//! From a tensor to an array.

use super::DlpackTensor;
use super::abi::{self, DataType, MemorySpace, Tensor};
use crate::backend::{Backend, UsmKind};
use crate::error::{Error, Result};
use crate::interop::extent::{Extent, Wanted};
use crate::layout::shape;
use crate::runtime::{Allocation, Device, Location, Queue, Region, Strided};
use usm_kernels::DType;

impl DlpackTensor {
    /// Its elements as an array on `queue`, which owns the tensor.
    pub(crate) fn import(self, wanted: Wanted, queue: &Queue) -> Result<(Strided, Allocation)> {
        let (op, tensor) = (wanted.op, self.tensor());
        if wanted.is_writable && self.is_read_only() {
            let reason = "the tensor is read-only: import it with `UsmCow::from_dlpack`";
            return Err(Error::malformed(op, "flags", reason));
        }
        check_dtype(wanted, tensor.dtype)?;
        // SAFETY: `self` owns the tensor, which is valid.
        let extent = unsafe { extent(wanted, &tensor) }?;
        let kind = kind(op, tensor.device, &extent, queue)?;
        // Only the pointer of such a tensor shows which device its number stands for.
        if kind == UsmKind::Device && !extent.is_empty() {
            tensor.device.learn(queue.device());
        }
        extent.adopt(queue.clone(), kind, Box::new(self))
    }
}

fn check_dtype(wanted: Wanted, found: DataType) -> Result<()> {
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
unsafe fn extent(wanted: Wanted, tensor: &Tensor) -> Result<Extent> {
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

/// The kind of a tensor's memory, if the queue can use it in place.
fn kind(op: &'static str, place: MemorySpace, extent: &Extent, queue: &Queue) -> Result<UsmKind> {
    let (device, MemorySpace { device_type, device_id }) = (queue.device(), place);
    let claimed = match (device_type, device.backend()) {
        (abi::CPU | abi::CUDA_HOST, _) => UsmKind::Host,
        (abi::CUDA_MANAGED, Backend::Cuda | Backend::Native) => UsmKind::Shared,
        (abi::CUDA, _) if place == MemorySpace::of(queue, UsmKind::Device) => UsmKind::Device,
        // Each library numbers these devices in its own way, so the pointer decides.
        (abi::ONE_API, Backend::OpenCl) => UsmKind::Device,
        (abi::EXTENSION, _) if place == MemorySpace::of(queue, UsmKind::Device) => UsmKind::Device,
        (abi::OPENCL, _) => {
            let reason = "a kDLOpenCL tensor holds a cl_mem, which has no address: export USM";
            return Err(Error::malformed(op, "device", reason));
        }
        _ => {
            let reason =
                format!("memory of device ({device_type}, {device_id}) is not on {device}");
            return Err(Error::malformed(op, "device", reason));
        }
    };
    if extent.is_empty() {
        return Ok(claimed);
    }
    let (first, context) = (extent.first(), queue.context());
    let location = context.reach(first, &extent.span);
    if let Some(reason) = location.refusal(device) {
        return Err(Error::malformed(op, "device", reason));
    }
    let is_native = device.backend() == Backend::Native;
    // Our own shared memory has this type too, but is pinned.
    if is_native
        && device_type == abi::CUDA_MANAGED
        && Region::open_around(extent.span.clone()).next().is_none()
        && !Device::host_shares_managed_memory()
    {
        let reason = "the host may touch managed memory only if CUDA reports concurrent managed \
            access: import it on a `cuda` queue, and move it with `copy_to`";
        return Err(Error::malformed(op, "device", reason));
    }
    match (location.allocation(), location) {
        // The built-in engine can use any memory, and knows only the parts that it has met.
        (Some((_, kind)), Location::Held(block)) if is_native => {
            Ok(if block.covers(&extent.span) { kind } else { claimed })
        }
        _ if is_native => Ok(claimed),
        (Some((range, kind)), _) => {
            // Pinned memory that came as a GPU's must go out as one's, or its producer refuses it.
            let is_of_gpu = matches!(device_type, abi::CUDA | abi::CUDA_MANAGED);
            extent.check_within(&range)?;
            Ok(if kind == UsmKind::Host && is_of_gpu { UsmKind::Shared } else { kind })
        }
        (None, Location::Unknowable) if claimed == UsmKind::Device => Ok(claimed),
        (None, _) => Err(Error::NotUsm {
            op,
            reason: format!(
                "{first:#x} is in no allocation that {context:?} knows: import ordinary memory on \
                 a native queue, and move it with `copy_to`"
            ),
        }),
    }
}
