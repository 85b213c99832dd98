//! Dynamic arrays that share their memory with another library, which may read or write it at any time.
//!
//! Nothing that reads or writes such an array is deferred, and the work is over when the call returns.

use super::storage::{IsShared, Storage};
use super::{DType, DynArray, batch};
use crate::array::usm_interface::check_bools;
use crate::error::Result;
use crate::interop::{
    DlpackOptions, DlpackTensor, Footprint, ImportSpec, UsmInterface, locate_foreign, may_overlap,
};
use crate::runtime::{Allocation, Queue, Strided};
#[cfg(doc)]
use crate::{array::UsmArray, error::Error};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A description of memory that has no protocol of its own here, such as a Python buffer.
#[derive(Clone, Debug)]
pub struct RawParts {
    /// The pointer to the first element.
    pub first: usize,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// In elements. `None` is row-major.
    pub strides: Option<Vec<isize>>,
    /// The element type.
    pub dtype: DType,
    /// Whether it may be written.
    pub is_writable: bool,
    /// DLPack's type and number of its device. Ordinary memory is `(1, 0)`.
    pub device: (i32, i32),
}

/// Keeps an array's memory alive and up to date for another library.
pub struct Loan {
    storage: Arc<Storage>,
    array: Strided,
    is_writable: bool,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.storage.loans.fetch_sub(1, Relaxed);
    }
}

impl Loan {
    /// Describes the elements. See [`DynArray::lend`] for an example.
    pub fn interface(&self) -> UsmInterface {
        self.array.region.mark_exported();
        UsmInterface::of(&self.array, self.is_writable)
    }

    /// A tensor that ends the loan when it is deleted. It is never a copy. See
    /// [`DynArray::from_dlpack`] for an example.
    ///
    /// # Errors
    /// Those of [`UsmArray::into_dlpack`].
    pub fn into_dlpack(self, options: DlpackOptions) -> Result<DlpackTensor> {
        let (array, is_read_only) = (self.array.clone(), !self.is_writable);
        DlpackTensor::export(&array, Box::new(self), options, is_read_only, false)
    }
}

impl DynArray {
    /// Lets another library use its elements for as long as the result lives. It does not wait for
    /// queued work.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.lend()?.interface().shape, [2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors).
    pub fn lend(&self) -> Result<Loan> {
        let (batch, storage) = (batch::lock(), self.storage.clone());
        batch.prepare_write(&storage, None)?;
        // SAFETY: the write has been prepared, and nothing is written through the target.
        let array =
            unsafe { batch::write(self.part(), false, |target| Ok(target.array().clone())) }?;
        storage.loans.fetch_add(1, Relaxed);
        Ok(Loan { storage, array, is_writable: self.is_writable })
    }

    /// The `DLDeviceType` and device number that an export would have.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynExpr::full(&[2], 0, DType::U8, &Queue::from_filter("native")?).defer()?;
    /// assert_eq!(a.dlpack_device(), (1, 0));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn dlpack_device(&self) -> (i32, i32) {
        DlpackTensor::device_in(&self.storage.space)
    }

    fn imported(
        op: &'static str,
        (array, block): (Strided, Allocation),
        is_writable: bool,
        is_shared: IsShared,
    ) -> Result<Self> {
        check_bools(op, &array)?;
        let is_writable = is_writable && (array.layout.is_empty() || !may_overlap(&array.layout));
        let storage = Storage::stored(&array, block, Some(is_shared));
        Ok(Self { storage, layout: array.layout, dtype: array.dtype, is_writable })
    }

    /// A tensor's elements, with no copy. It is writable if the tensor is and reaches no element twice.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let b = DynArray::from_dlpack(a.lend()?.into_dlpack(Default::default())?, &queue)?;
    /// b.assign(5)?;
    /// assert_eq!(a.to_string(), "[5, 5]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmArray::from_dlpack`].
    pub fn from_dlpack(tensor: DlpackTensor, queue: &Queue) -> Result<Self> {
        let (op, is_writable) = ("from_dlpack", !tensor.is_read_only());
        let spec = ImportSpec { op, dtype: tensor.dtype(op)?, rank: None, is_writable: false };
        Self::imported(op, tensor.import(spec, queue)?, is_writable, Arc::new(|| true))
    }

    /// The elements that an interface describes, with no copy.
    ///
    /// `is_shared` is kept as [`UsmArray::from_interface`] keeps its owner. It says whether anything
    /// else can still reach the memory. Once nothing can, work on the array may be deferred.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let loan = a.lend()?;
    /// let b = unsafe { DynArray::from_interface(&loan.interface(), || true) }?;
    /// assert_eq!(b.to_string(), "[1, 2]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmArray::from_interface`].
    ///
    /// # Safety
    /// The elements are initialised and live as long as `is_shared`, which never turns true again.
    /// Nothing else writes them during a call that uses them, nor reads them during one that writes.
    pub unsafe fn from_interface(
        interface: &UsmInterface,
        is_shared: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Self> {
        let (op, is_shared): (_, IsShared) = ("from_interface", Arc::new(is_shared));
        let (footprint, region) =
            interface.check(ImportSpec { is_writable: false, ..interface.writable_spec(op)? })?;
        let adopted = footprint.adopt(
            region.queue,
            region.start,
            region.kind,
            Box::new(is_shared.clone()),
        )?;
        Self::imported(op, adopted, interface.writable, is_shared)
    }

    /// As [`from_interface`](Self::from_interface), for any memory that DLPack could bring to a queue.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut data = vec![1u8, 2];
    /// let first = data.as_mut_ptr() as usize;
    /// let parts = RawParts { first, shape: vec![2], strides: None, dtype: DType::U8, is_writable: true, device: (1, 0) };
    /// let a = unsafe { DynArray::from_raw_parts(&parts, &Queue::from_filter("native")?, move || data.is_empty()) }?;
    /// assert_eq!(a.to_string(), "[1, 2]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmArray::from_dlpack`].
    ///
    /// # Safety
    /// As for that method.
    pub unsafe fn from_raw_parts(
        parts: &RawParts,
        queue: &Queue,
        is_shared: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Self> {
        let (op, is_shared): (_, IsShared) = ("from_raw_parts", Arc::new(is_shared));
        let spec = ImportSpec { op, dtype: parts.dtype.raw(), rank: None, is_writable: false };
        let footprint =
            Footprint::new(spec, (parts.first, 0), &parts.shape, parts.strides.as_deref())?;
        let (base, kind) = locate_foreign(op, parts.device, &footprint, queue)?;
        let adopted = footprint.adopt(queue.clone(), base, kind, Box::new(is_shared.clone()))?;
        Self::imported(op, adopted, parts.is_writable, is_shared)
    }
}
