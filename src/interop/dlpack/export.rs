//! From an array to a tensor.

use super::DlpackTensor;
use super::abi::{self, DataType, DlDevice, Tensor};
use crate::backend::UsmKind;
use crate::backend::dlpack::{CUDA, CUDA_HOST, CUDA_MANAGED, ONE_API};
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::runtime::{MemorySpace, Owner, Queue, Region, Strided};
use ndarray::Order;
use std::ptr::null_mut;

/// What a consumer asks of a DLPack export. By default the export waits for queued work, and
/// copies only what the consumer must not write.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct DlpackOptions {
    stream: Option<isize>,
    device: Option<(i32, i32)>,
    copies_reversed: bool,
    trusts_read_only: bool,
}

impl DlpackOptions {
    /// The defaults.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// assert!(!a.into_dlpack(DlpackOptions::new())?.is_read_only());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Exports a copy if any stride is negative, which PyTorch cannot take.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// let tensor = a.slice_move(s![..;-1]).into_dlpack(DlpackOptions::new().copy_if_reversed())?;
    /// let b = UsmArray::<i32, Ix1>::from_dlpack(tensor, &queue)?;
    /// assert_eq!((b.strides(), b.to_vec()?), (&[1][..], vec![3, 2, 1]));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn copy_if_reversed(self) -> Self {
        Self { copies_reversed: true, ..self }
    }

    /// The `dl_device` argument of `__dlpack__`: the `DLDeviceType` and number to export as. It
    /// never moves the elements, so the export fails unless they can be used there in place.
    ///
    /// | memory | can also be exported as |
    /// |---|---|
    /// | shared and host memory | `kDLCPU`, which is `(1, 0)` |
    /// | those of CUDA | `kDLCUDA` and `kDLCUDAManaged` of its GPU, and `kDLCUDAHost` |
    /// | OpenCL's USM | `kDLOneAPI`, with the number that SYCL gives its device |
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// let a = UsmArray::from_slice(&[1, 2, 3], (&Queue::new()?, UsmKind::Shared))?;
    /// assert_eq!(a.into_dlpack(DlpackOptions::new().device((1, 0)))?.device(), (1, 0));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "dl_device")]
    pub fn device(self, device: (i32, i32)) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Exports a read-only tensor in place. By default it is a copy, because PyTorch and CuPy
    /// ignore the read-only flag.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = std::sync::Arc::new(UsmArray::from_slice(&[1, 2, 3], &queue)?);
    /// // SAFETY: the consumer is a `UsmCow`, which cannot write.
    /// let tensor = a.share_dlpack(unsafe { DlpackOptions::new().trust_read_only() })?;
    /// assert_eq!(UsmCow::<i32, Ix1>::from_dlpack(tensor, &queue)?.as_ptr(), a.as_ptr());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Safety
    /// Nothing writes the elements through the tensor.
    pub unsafe fn trust_read_only(self) -> Self {
        Self { trusts_read_only: true, ..self }
    }

    /// The `stream` argument of `__dlpack__`. For a `kDLCUDA` tensor, that stream waits for queued
    /// work and the host does not: 1 is the legacy default stream, 2 the per-thread one, a larger
    /// number a `CUstream`, and -1 asks for no ordering at all. For other memory the host waits.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// // SAFETY: the consumer is the array's own queue.
    /// let tensor = a.into_dlpack(unsafe { DlpackOptions::new().stream(-1) })?;
    /// assert_eq!(UsmArray::<i32, Ix1>::from_dlpack(tensor, &queue)?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Safety
    /// A stream is live at the export, and is on the array's GPU. The consumer accesses the
    /// elements only in order with that stream, or for -1, with the array's queue.
    pub unsafe fn stream(self, stream: isize) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// `is_shared` says that others rely on the elements staying as they are.
    pub(crate) fn needs_copy(&self, layout: &Layout, is_shared: bool) -> bool {
        is_shared && !self.trusts_read_only
            || self.copies_reversed && strides(layout).any(|stride| stride < 0)
    }

    fn dl_device(&self, Region { queue, kind, .. }: &Region) -> Result<DlDevice> {
        let own = DlDevice::of(queue, *kind);
        let Some((device_type, device_id)) = self.device else { return Ok(own) };
        let (asked, on_device) =
            (DlDevice { device_type, device_id }, DlDevice::of(queue, UsmKind::Device));
        let is_mapped = *kind != UsmKind::Device;
        let is_possible = match (device_type, on_device.device_type) {
            (CUDA | CUDA_MANAGED, CUDA) => is_mapped && device_id == on_device.device_id,
            (CUDA_HOST, CUDA) => is_mapped && device_id == 0,
            (ONE_API, ONE_API) => device_id >= 0,
            _ => is_mapped && asked == DlDevice::HOST,
        };
        if asked == own || is_possible {
            return Ok(asked);
        }
        let reason = format!(
            "{kind} memory of {} is not on device ({device_type}, {device_id}): move it \
             with `copy_to`",
            queue.device()
        );
        Err(Error::invalid("into_dlpack", reason))
    }

    fn order(&self, queue: &Queue, dl_device: DlDevice) -> Result<()> {
        match self.stream.filter(|_| dl_device.device_type == CUDA) {
            None => queue.wait(),
            Some(-1) => queue.check(),
            // SAFETY: the promise made to `stream`. DLPack's 1 and 2 are CUDA's own handles.
            Some(stream @ 1..) => unsafe { queue.order_before(stream as usize) },
            Some(stream) => Err(Error::invalid(
                "into_dlpack",
                format!("stream {stream} has no meaning: CUDA's default stream is 1"),
            )),
        }
    }
}

/// The strides to export. A negative stride that has no effect is made positive, for consumers that
/// refuse it.
fn strides(layout: &Layout) -> impl Iterator<Item = i64> {
    let has_no_direction = |len| len == 1 || layout.is_empty();
    let row_major = layout
        .is_contiguous(Order::RowMajor)
        .then(|| Layout::contiguous(&layout.shape, Order::RowMajor));
    let strides = row_major.map_or_else(|| layout.strides.clone(), |row_major| row_major.strides);
    let axes = layout.shape.iter().zip(strides);
    axes.map(move |(&len, stride)| if has_no_direction(len) { stride.abs() } else { stride } as i64)
}

impl DlpackTensor {
    /// What `__dlpack_device__` says of memory in a space.
    pub(crate) fn device_in(space: &MemorySpace) -> (i32, i32) {
        let dl_device = DlDevice::of(&space.queue, space.kind);
        (dl_device.device_type, dl_device.device_id)
    }

    /// `owner` keeps the array alive, and unless it is read-only, is its only user. The offset is
    /// folded into the pointer, since some consumers ignore `byte_offset`. Only dpnp needs a pointer
    /// to the lowest element, which is another where a stride is negative.
    pub(crate) fn export(
        array: &Strided,
        owner: Owner,
        options: DlpackOptions,
        is_read_only: bool,
        is_copied: bool,
    ) -> Result<Self> {
        let (queue, layout, rank) = (array.queue(), &array.layout, array.shape().len());
        let device = options.dl_device(&array.region)?;
        options.order(queue, device)?;
        array.region.mark_exported();
        // One more than is needed, so that even a scalar's pointers lead somewhere.
        let mut numbers: Vec<_> =
            layout.shape.iter().map(|&len| len as i64).chain(strides(layout)).chain([0]).collect();
        let shape = numbers.as_mut_ptr();
        let below = match device.device_type == ONE_API && !layout.is_empty() {
            true => (layout.offset - layout.span().start) * array.dtype.size(),
            false => 0,
        };
        let lowest = || array.first().as_ptr().wrapping_sub(below).cast();
        let tensor = Tensor {
            data: if layout.is_empty() { null_mut() } else { lowest() },
            device,
            ndim: rank as i32,
            dtype: DataType::of(array.dtype),
            shape,
            strides: shape.wrapping_add(rank),
            byte_offset: below as u64,
        };
        let flags =
            (u64::from(is_read_only) * abi::READ_ONLY) | (u64::from(is_copied) * abi::IS_COPIED);
        Ok(Self::new(tensor, flags, (numbers, owner)))
    }
}
