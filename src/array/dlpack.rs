//! Arrays through DLPack.

use super::usm_interface::{check_bools, wanted};
use super::{UsmArray, UsmCow, UsmRef};
use crate::element::Element;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graph::Graph;
use crate::interop::{DlpackOptions, DlpackTensor, ImportSpec};
use crate::layout::Reindex;
use crate::plan;
use crate::runtime::{Allocation, Owner, Queue, Strided};
use ndarray::{Dimension, Order};
use std::sync::Arc;

/// Who else may read an exported array's elements.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// Nobody, and the consumer may write.
    Writable,
    /// Nobody, so a consumer that ignores the read-only flag does no harm.
    ReadOnly,
    /// Others, who rely on them staying as they are.
    Shared,
}

fn export(
    raw: &Strided,
    owner: Owner,
    access: Access,
    options: DlpackOptions,
) -> Result<DlpackTensor> {
    let is_read_only = access != Access::Writable;
    if !options.needs_copy(&raw.layout, access == Access::Shared) {
        return DlpackTensor::export(raw, owner, options, is_read_only, false);
    }
    // A copy that was asked for is the consumer's to write.
    let is_read_only = is_read_only && !options.needs_copy(&raw.layout, false);
    // A read-only copy of a broadcast is again a broadcast, so it takes no more memory.
    let source = if is_read_only { raw.layout.distinct() } else { raw.layout.clone() };
    let (op, source) = ("into_dlpack", Graph::array(raw.with_layout(source)));
    let copy = plan::evaluate_one(&source.copy(op, Some(Order::RowMajor)), Some(raw.region.kind))?;
    let repeated = Reindex::broadcast(op, copy.array.shape(), raw.shape())?;
    let array = copy.array.with_layout(copy.array.layout.reindex(&repeated));
    DlpackTensor::export(&array, Box::new(copy.block), options, is_read_only, true)
}

fn import(
    tensor: DlpackTensor,
    wanted: ImportSpec,
    queue: &Queue,
) -> Result<(Strided, Allocation)> {
    let (raw, block) = tensor.import(wanted, queue)?;
    check_bools(wanted.op, &raw)?;
    Ok((raw, block))
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// The `DLDeviceType` and device number that an export would have.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::from_filter("native")?;
    /// let a = UsmArray::from_slice(&[1, 2], (&queue, UsmKind::Host))?;
    /// assert_eq!(a.dlpack_device(), (1, 0)); // kDLCPU
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "__dlpack_device__")]
    pub fn dlpack_device(&self) -> (i32, i32) {
        DlpackTensor::device_in(&self.raw.region.space())
    }
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// Gives the array to another library, as a writable tensor. See [`DlpackTensor`].
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let tensor = a.into_dlpack(DlpackOptions::new())?;
    /// assert!(tensor.holds::<i32>() && !tensor.is_read_only());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if `options` names a stream or a device that does not suit the
    /// array. Otherwise a [device error](Error#device-errors).
    #[doc(alias = "__dlpack__", alias = "to_dlpack")]
    pub fn into_dlpack(self, options: DlpackOptions) -> Result<DlpackTensor> {
        export(&self.raw, Box::new(self.block), Access::Writable, options)
    }

    /// Gives another library a read-only tensor of an array that you go on using. It is a copy,
    /// because PyTorch and CuPy ignore the read-only flag. With [`DlpackOptions::trust_read_only`]
    /// it is the array itself, and keeps the `Arc` alive.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = std::sync::Arc::new(UsmArray::from_slice(&[1, 2, 3], &queue)?);
    /// let tensor = a.share_dlpack(DlpackOptions::new())?;
    /// assert_eq!(UsmCow::<i32, Ix1>::from_dlpack(tensor, &queue)?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`into_dlpack`](Self::into_dlpack), and [`Error::OutOfMemory`] if the copy does not
    /// fit.
    pub fn share_dlpack(self: &Arc<Self>, options: DlpackOptions) -> Result<DlpackTensor>
    where
        D: 'static,
    {
        export(&self.raw, Box::new(self.clone()), Access::Shared, options)
    }

    /// A tensor's elements as an array on `queue`, with no copy. It refuses a tensor that is
    /// read-only or may reach an element twice: [`UsmCow::from_dlpack`] takes those.
    ///
    /// A `native` queue takes any CPU memory, and other queues take USM of their context. The
    /// deleter runs when the array is gone and the queue is done with it, which may be on another
    /// thread, or else when this fails.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let tensor = UsmArray::from_slice(&[1, 2], &queue)?.into_dlpack(DlpackOptions::new())?;
    /// assert_eq!(UsmArray::<i32, Ix1>::from_dlpack(tensor, &queue)?.to_vec()?, [1, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Malformed`], which names the field, if the tensor is read-only, may reach an
    /// element twice, has another dtype, is on another device or is invalid. [`Error::Rank`] for
    /// another rank, [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits,
    /// and [`Error::NotUsm`] if the queue cannot reach the memory. Otherwise
    /// a [device error](Error#device-errors).
    pub fn from_dlpack(tensor: DlpackTensor, queue: &Queue) -> Result<Self> {
        let (raw, block) = import(tensor, wanted::<T, D>("from_dlpack", true), queue)?;
        Ok(Self::new(raw, block))
    }
}

impl<T: Element, D: Dimension> UsmCow<'static, T, D> {
    /// As [`UsmArray::from_dlpack`], for reading only, and so for any tensor. It never copies.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = std::sync::Arc::new(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let read_only = a.share_dlpack(DlpackOptions::new())?;
    /// assert_eq!(UsmCow::<i32, Ix1>::from_dlpack(read_only, &queue)?.to_vec()?, [1, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmArray::from_dlpack`], except that the tensor may be read-only and may reach an
    /// element twice.
    pub fn from_dlpack(tensor: DlpackTensor, queue: &Queue) -> Result<Self> {
        let (raw, block) = import(tensor, wanted::<T, D>("from_dlpack", false), queue)?;
        Ok(Self::new(raw, Some(block)))
    }

    /// Gives it to another library, as a read-only tensor. A view is copied, as by
    /// [`UsmArray::share_dlpack`].
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = Box::leak(Box::new(UsmArray::from_slice(&[1, 2], &queue)?));
    /// let tensor = a.to_shape((2, 1))?.into_dlpack(DlpackOptions::new())?;
    /// assert!(tensor.is_read_only());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmArray::share_dlpack`].
    pub fn into_dlpack(self, options: DlpackOptions) -> Result<DlpackTensor> {
        let access = if self.is_view() { Access::Shared } else { Access::ReadOnly };
        export(&self.raw, Box::new(self.block), access, options)
    }
}
