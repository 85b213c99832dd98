//! The owner of a managed tensor, whoever made it.

use super::abi::{self, Legacy, Tensor, Versioned};
use crate::error::{Error, Result};
use crate::runtime::gil;
use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A DLPack tensor on its way between two libraries. Dropping it calls its deleter.
///
/// ```
/// # use usm_ndarray::{DlpackOptions, DlpackTensor, prelude::*};
/// # let queue = Queue::new()?;
/// let a = UsmArray::from_slice(&[1f32, 2.0], &queue)?;
/// let address = a.as_ptr();
/// let raw = a.into_dlpack(DlpackOptions::new())?.into_raw(); // a `DLManagedTensorVersioned*`
///
/// // SAFETY: the tensor is valid, and nobody else has it.
/// let tensor = unsafe { DlpackTensor::from_raw(raw) }?;
/// let b = UsmArray::<f32, Ix1>::from_dlpack(tensor, &queue)?;
/// assert_eq!(b.as_ptr(), address);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub struct DlpackTensor(Managed);

enum Managed {
    Versioned(*mut Versioned),
    Legacy(*mut Legacy),
}

// SAFETY: the structure is only read, and `from_raw` asks for a deleter that any thread may call.
unsafe impl Send for DlpackTensor {}
// SAFETY: a shared reference only reads the structure.
unsafe impl Sync for DlpackTensor {}

/// The C structure `M`, and then what keeps its pointers valid.
#[repr(C)]
struct ManagedBox<M, K> {
    managed: M,
    owner: K,
}

impl<M, K: Send + 'static> ManagedBox<M, K> {
    fn leak(managed: M, owner: K) -> *mut M {
        Box::into_raw(Box::new(Self { managed, owner })).cast()
    }

    /// # Safety
    /// `managed` is null, or came from `leak` and is not used again.
    unsafe extern "C-unwind" fn delete(managed: *mut M) {
        if !managed.is_null() {
            // SAFETY: the structure is the first field of a boxed `ManagedBox`.
            let boxed = unsafe { Box::from_raw(managed.cast::<Self>()) };
            _ = catch_unwind(AssertUnwindSafe(|| drop(boxed)));
        }
    }
}

impl DlpackTensor {
    /// `owner` keeps all that `tensor` points to valid.
    pub(super) fn new<K: Send + 'static>(tensor: Tensor, flags: u64, owner: K) -> Self {
        let (manager, deleter) =
            (std::ptr::null_mut(), Some(ManagedBox::<Versioned, K>::delete as _));
        let managed = Versioned { version: abi::VERSION, manager, deleter, flags, tensor };
        Self(Managed::Versioned(ManagedBox::leak(managed, owner)))
    }

    /// Takes ownership of a `DLManagedTensorVersioned`, as found in a `dltensor_versioned` capsule.
    /// One of another major version is deleted.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, DlpackTensor, prelude::*};
    /// # let queue = Queue::new()?;
    /// # let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// # let theirs = a.into_dlpack(DlpackOptions::new())?.into_raw();
    /// // SAFETY: `theirs` is a valid `DLManagedTensorVersioned*`, and nobody else has it.
    /// let tensor = unsafe { DlpackTensor::from_raw(theirs) }?;
    /// assert_eq!(UsmArray::<i32, Ix1>::from_dlpack(tensor, &queue)?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the pointer is null, and [`Error::Malformed`] if the major
    /// version is not 1.
    ///
    /// # Safety
    /// - `managed` is null, or a valid tensor whose deleter nobody else calls, and any thread may.
    /// - Its elements are initialised. Work that writes them is complete, or is ordered before the
    ///   queue that imports them.
    /// - While this crate reads the elements or lends them to the program, nobody else writes them,
    ///   and while it writes them, nobody else reads them. Nobody puts any byte but 0 or 1 in a
    ///   `bool`.
    pub unsafe fn from_raw(managed: *mut c_void) -> Result<Self> {
        let (op, managed) = ("DlpackTensor::from_raw", managed.cast::<Versioned>());
        if managed.is_null() {
            return Err(Error::invalid(op, "the pointer is null"));
        }
        let tensor = Self(Managed::Versioned(managed));
        // SAFETY: every version has this field.
        let [major, minor] = unsafe { (*managed).version };
        if major != abi::VERSION[0] {
            let reason = format!("it is {major}.{minor}, and only 1.x is known");
            return Err(Error::malformed(op, "version", reason));
        }
        Ok(tensor)
    }

    /// Takes ownership of a `DLManagedTensor`, as found in a `dltensor` capsule. That has no flags,
    /// and so counts as writable.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, DlpackTensor, prelude::*};
    /// # let queue = Queue::new()?;
    /// # let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// # let theirs = a.into_dlpack(DlpackOptions::new())?.into_raw_legacy()?;
    /// // SAFETY: `theirs` is a valid `DLManagedTensor*`, and nobody else has it.
    /// let tensor = unsafe { DlpackTensor::from_raw_legacy(theirs) }?;
    /// assert_eq!(UsmArray::<i32, Ix1>::from_dlpack(tensor, &queue)?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the pointer is null.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw). If the memory must not be written, it is imported only
    /// as a [`UsmCow`](crate::UsmCow).
    pub unsafe fn from_raw_legacy(managed: *mut c_void) -> Result<Self> {
        if managed.is_null() {
            return Err(Error::invalid("DlpackTensor::from_raw_legacy", "the pointer is null"));
        }
        Ok(Self(Managed::Legacy(managed.cast())))
    }

    /// Releases it as a `DLManagedTensorVersioned`. The consumer calls the deleter once, from any
    /// thread.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, DlpackTensor, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// let raw = a.into_dlpack(DlpackOptions::new())?.into_raw();
    /// // SAFETY: the tensor is valid, and nobody else has it.
    /// assert!(unsafe { DlpackTensor::from_raw(raw) }?.holds::<i32>());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[must_use = "the memory leaks unless the deleter is called"]
    pub fn into_raw(self) -> *mut c_void {
        match self.0 {
            Managed::Versioned(managed) => {
                _ = ManuallyDrop::new(self);
                managed.cast()
            }
            Managed::Legacy(_) => Self::new(self.tensor(), 0, self).into_raw(),
        }
    }

    /// Releases it as a `DLManagedTensor`. The consumer calls the deleter once, from any thread.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, DlpackTensor, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// let raw = a.into_dlpack(DlpackOptions::new())?.into_raw_legacy()?;
    /// // SAFETY: the tensor is valid, and nobody else has it.
    /// assert!(unsafe { DlpackTensor::from_raw_legacy(raw) }?.holds::<i32>());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Malformed`] if it is read-only, which the legacy form has no flag for.
    pub fn into_raw_legacy(self) -> Result<*mut c_void> {
        if self.is_read_only() {
            let reason = "a legacy tensor cannot be read-only: use `into_raw`, or export a copy";
            return Err(Error::malformed("into_raw_legacy", "flags", reason));
        }
        let (manager, deleter) =
            (std::ptr::null_mut(), Some(ManagedBox::<Legacy, Self>::delete as _));
        Ok(ManagedBox::leak(Legacy { tensor: self.tensor(), manager, deleter }, self).cast())
    }

    /// Whether its consumer may only read.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = std::sync::Arc::new(UsmArray::from_slice(&[1i32, 2, 3], &queue)?);
    /// assert!(a.share_dlpack(DlpackOptions::new())?.is_read_only());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn is_read_only(&self) -> bool {
        match self.0 {
            // SAFETY: the structure is valid while it is owned, and of version 1.
            Managed::Versioned(managed) => unsafe { (*managed).flags & abi::READ_ONLY != 0 },
            Managed::Legacy(_) => false,
        }
    }

    /// Its `DLDeviceType` and device number.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// let a = UsmArray::from_slice(&[1i32, 2, 3], &Queue::from_filter("native")?)?;
    /// assert_eq!(a.into_dlpack(DlpackOptions::new())?.device(), (1, 0)); // kDLCPU
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn device(&self) -> (i32, i32) {
        let device = self.tensor().device;
        (device.device_type, device.device_id)
    }

    /// Whether its elements are of type `T`.
    ///
    /// ```
    /// # use usm_ndarray::{DlpackOptions, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
    /// let tensor = a.into_dlpack(DlpackOptions::new())?;
    /// assert!(tensor.holds::<i32>() && !tensor.holds::<f32>());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn holds<T: crate::Element>(&self) -> bool {
        self.tensor().dtype == abi::DataType::of(crate::element::dtype::<T>())
    }

    pub(super) fn tensor(&self) -> Tensor {
        // SAFETY: the structure is valid while it is owned, and of version 1 if it has one.
        unsafe {
            match self.0 {
                Managed::Versioned(managed) => (*managed).tensor,
                Managed::Legacy(managed) => (*managed).tensor,
            }
        }
    }
}

impl Drop for DlpackTensor {
    fn drop(&mut self) {
        // SAFETY: the structure is valid until its deleter is called, which happens only here.
        gil::park_on_shutdown(|| unsafe {
            match self.0 {
                Managed::Versioned(managed) => _ = (*managed).deleter.map(|delete| delete(managed)),
                Managed::Legacy(managed) => _ = (*managed).deleter.map(|delete| delete(managed)),
            }
        });
    }
}

impl fmt::Debug for DlpackTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("DlpackTensor").field("data", &self.tensor().data))
            .field("device", &self.device())
            .field("is_read_only", &self.is_read_only())
            .finish_non_exhaustive()
    }
}
