//! Blocks of bytes, and the arrays that are laid over them.

use super::usm_interface::wanted;
use super::{UsmArray, UsmViewMut};
use crate::backend::UsmKind;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::interop::{Footprint, Link, UsmInterface, UsmSource};
use crate::layout::Layout;
use crate::runtime::{Allocation, Context, MemorySpace, Placement, Queue, Strided};
use ndarray::{Dimension, IntoDimension, Ix1, IxDyn, Order};
use std::any::Any;
use std::fmt;
use usm_kernels::DType;

/// A block of bytes in device, shared or host memory. It is never empty.
///
/// Dropping it never waits, even if queued work still uses it.
///
/// ```
/// # use usm_ndarray::{UsmMemory, prelude::*};
/// # let queue = Queue::new()?;
/// let mut memory = UsmMemory::new(8, (&queue, UsmKind::Shared))?;
/// memory.as_bytes_mut()?[4..].copy_from_slice(&7i32.to_ne_bytes());
/// let a = UsmArray::<i32, _>::from_memory(memory, 2, &[-1], 1)?;
/// assert_eq!(a.to_vec()?, [7, 0]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[doc(alias = "MemoryUSMShared", alias = "MemoryUSMHost", alias = "MemoryUSMDevice")]
pub struct UsmMemory(UsmArray<u8, Ix1>);

impl UsmMemory {
    /// A block of `nbytes` zeros.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let memory = UsmMemory::new(3, (&queue, UsmKind::Shared))?;
    /// assert_eq!(memory.as_bytes()?, [0, 0, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ZeroBytes`] if `nbytes` is 0. Otherwise a [device error](Error#device-errors), such
    /// as [`Error::OutOfMemory`].
    pub fn new(nbytes: usize, at: impl Placement) -> Result<Self> {
        let MemorySpace { queue, kind } = MemorySpace::of(at);
        if nbytes == 0 {
            return Err(Error::ZeroBytes { op: "UsmMemory::new" });
        } else if isize::try_from(nbytes).is_err() {
            let device = queue.device().to_string();
            return Err(Error::OutOfMemory { device, bytes: nbytes, kind, limit: None });
        }
        UsmArray::zeros(nbytes, (&queue, kind)).map(Self)
    }

    /// [`new`](Self::new) on the queue that [`Queue::new`] gives.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let memory = UsmMemory::on_default_queue(8, UsmKind::Host)?;
    /// assert_eq!(memory.queue(), &Queue::new()?);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Queue::new`] and of [`new`](Self::new).
    pub fn on_default_queue(nbytes: usize, kind: UsmKind) -> Result<Self> {
        Self::new(nbytes, (&Queue::new()?, kind))
    }

    /// The bytes of the elements that an interface describes, with no copy. They must be writable,
    /// and contiguous in row-major or column-major order.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut owner = UsmArray::<f32, _>::zeros(3, &queue)?;
    /// let interface = owner.usm_interface_mut();
    /// // SAFETY: `owner` keeps the memory alive, and is moved out of every other user's reach.
    /// let memory = unsafe { UsmMemory::from_interface(&interface, owner)? };
    /// assert_eq!(memory.nbytes(), 12);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ZeroBytes`] if there are no elements, and [`Error::Malformed`] if they are not
    /// contiguous. Otherwise those of [`UsmArray::from_interface`], for any dtype and rank.
    ///
    /// # Safety
    /// As for [`UsmArray::from_interface`].
    #[doc(alias = "as_usm_memory")]
    pub unsafe fn from_interface(
        interface: &UsmInterface,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        let op = "UsmMemory::from_interface";
        let (footprint, region) = interface.check(interface.writable_spec(op)?)?;
        if footprint.is_empty() {
            return Err(Error::ZeroBytes { op });
        } else if !footprint.is_contiguous(Order::RowMajor)
            && !footprint.is_contiguous(Order::ColumnMajor)
        {
            let (shape, strides) = (&interface.shape, interface.strides.as_deref().unwrap_or(&[]));
            let reason = format!("{strides:?} with shape {shape:?} is not contiguous");
            return Err(Error::malformed(op, "strides", reason));
        }
        let region = footprint.region(region.queue, region.start, region.kind);
        Ok(Self::from_block(Allocation::adopt(region, Box::new(owner), true)))
    }

    /// The block is whole, initialised and not empty.
    fn from_block(block: Allocation) -> Self {
        let region = block.region().clone();
        let layout = Layout::contiguous(&[region.bytes], Order::RowMajor);
        Self(UsmArray::new(Strided { region, layout, dtype: DType::U8 }, block))
    }

    /// Its size in bytes.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmMemory::new(8, &queue)?.nbytes(), 8);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn nbytes(&self) -> usize {
        self.0.len()
    }

    /// The kind of memory that it is.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmMemory::new(8, (&queue, UsmKind::Host))?.kind(), UsmKind::Host);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "get_usm_type")]
    pub fn kind(&self) -> UsmKind {
        self.0.kind()
    }

    /// The queue on which work on it is ordered.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmMemory::new(8, &queue)?.queue(), &queue);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "sycl_queue")]
    pub fn queue(&self) -> &Queue {
        self.0.queue()
    }

    /// The context that it belongs to.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmMemory::new(8, &queue)?.context(), queue.context());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "sycl_context")]
    pub fn context(&self) -> &Context {
        self.queue().context()
    }

    /// Its address. The host may dereference it only in shared or host memory, and only after
    /// [`Queue::wait`].
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let memory = UsmMemory::new(8, (&queue, UsmKind::Shared))?;
    /// assert_eq!(memory.as_ptr(), memory.as_bytes()?.as_ptr());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn as_ptr(&self) -> *const u8 {
        self.0.as_ptr()
    }

    /// Its address, for writing, under the rules of [`as_ptr`](Self::as_ptr).
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut memory = UsmMemory::new(2, (&queue, UsmKind::Shared))?;
    /// queue.wait()?;
    /// // SAFETY: the memory is shared, and the queue is idle.
    /// unsafe { *memory.as_mut_ptr() = 7 };
    /// assert_eq!(memory.as_bytes()?, [7, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    /// Its bytes, with no copy. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmMemory::new(2, (&queue, UsmKind::Host))?.as_bytes()?, [0, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::HostAccess`] for device memory, and [`Error::Driver`] if queued work failed.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        self.0.raw.region.wait_for_host("as_bytes")?;
        // SAFETY: the host can reach the bytes, and nothing can write them during this borrow.
        Ok(unsafe { std::slice::from_raw_parts(self.as_ptr(), self.nbytes()) })
    }

    /// Its bytes for writing, with no copy. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut memory = UsmMemory::new(2, (&queue, UsmKind::Host))?;
    /// memory.as_bytes_mut()?[1] = 7;
    /// assert_eq!(memory.as_bytes()?, [0, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::HostAccess`] for device memory, and [`Error::Driver`] if queued work failed.
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]> {
        self.0.raw.region.wait_for_host("as_bytes_mut")?;
        // SAFETY: the host can reach the bytes, and nothing else can during this borrow.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr(), self.nbytes()) })
    }

    /// Sets every byte to `value`.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut memory = UsmMemory::new(2, (&queue, UsmKind::Shared))?;
    /// memory.fill(7)?;
    /// assert_eq!(memory.as_bytes()?, [7, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors).
    #[doc(alias = "memset")]
    pub fn fill(&mut self, value: u8) -> Result<()> {
        self.0.fill(value)
    }

    /// Copies `bytes` to its start.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut memory = UsmMemory::new(3, (&queue, UsmKind::Shared))?;
    /// memory.copy_from_host(&[1, 2])?;
    /// assert_eq!(memory.as_bytes()?, [1, 2, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if they do not fit. Otherwise
    /// a [device error](Error#device-errors).
    pub fn copy_from_host(&mut self, bytes: &[u8]) -> Result<()> {
        check_fit("copy_from_host", bytes.len(), self.nbytes())?;
        let (to, from) = (self.0.raw.address(), bytes.as_ptr());
        // SAFETY: both ranges are borrowed, and a copy from the host has read `bytes` on return.
        unsafe { self.queue().upload(to, from, bytes.len()) }
    }

    /// Copies all of it to the start of `bytes`, after queued work.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut bytes = [7; 3];
    /// UsmMemory::new(2, &queue)?.copy_to_host(&mut bytes)?;
    /// assert_eq!(bytes, [0, 0, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if `bytes` is too short. Otherwise
    /// a [device error](Error#device-errors).
    pub fn copy_to_host(&self, bytes: &mut [u8]) -> Result<()> {
        check_fit("copy_to_host", self.nbytes(), bytes.len())?;
        let (to, from) = (bytes.as_mut_ptr(), self.0.raw.address());
        // SAFETY: both ranges are borrowed, and a copy to the host is over on return.
        unsafe { self.queue().download(to, from, self.nbytes()) }
    }

    /// Copies all of a block on any queue to its start, after the work queued on both. Between
    /// contexts the bytes go through the host.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let source = UsmArray::from_slice(&[1u8, 2], &queue)?.into_memory()?;
    /// let mut memory = UsmMemory::new(3, (&queue, UsmKind::Shared))?;
    /// memory.copy_from(&source)?;
    /// assert_eq!(memory.as_bytes()?, [1, 2, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if `source` does not fit. Otherwise
    /// a [device error](Error#device-errors) of either queue.
    #[doc(alias = "copy_from_device")]
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        check_fit("copy_from", source.nbytes(), self.nbytes())?;
        let (to, from) = (&self.0.raw.region, &source.0.raw.region);
        // SAFETY: the ranges lie in two blocks, and this one is borrowed uniquely.
        unsafe { to.copy_from(from, from.start, from.bytes) }
    }

    /// Describes it as an array of `u8` that is not writable. It does not wait.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// let interface = UsmMemory::new(8, &queue)?.usm_interface();
    /// assert_eq!((interface.shape, interface.writable), (vec![8], false));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn usm_interface(&self) -> UsmInterface {
        self.0.usm_interface()
    }

    /// Describes it as a writable array of `u8`. It does not wait.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert!(UsmMemory::new(8, &queue)?.usm_interface_mut().writable);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn usm_interface_mut(&mut self) -> UsmInterface {
        self.0.usm_interface_mut()
    }
}

fn check_fit(op: &'static str, source: usize, target: usize) -> Result<()> {
    if source > target {
        return Err(Error::invalid(op, format!("{source} bytes do not fit in {target}")));
    }
    Ok(())
}

// SAFETY: the link is that of the array of its bytes, which is a valid source.
unsafe impl UsmSource for UsmMemory {
    fn link(&self) -> Link<'_> {
        self.0.link()
    }
}

/// Its kind, size and address.
impl fmt::Display for UsmMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} memory of {} bytes at {:p}", self.kind(), self.nbytes(), self.as_ptr())
    }
}

impl fmt::Debug for UsmMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "UsmMemory({self}, {})", self.queue())
    }
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// Lays an array over a block, with no copy. `strides` and `offset` count elements. For `bool`,
    /// each element that is not 0 is set to 1.
    ///
    /// ```
    /// # use usm_ndarray::{UsmMemory, ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut memory = UsmMemory::new(4, &queue)?;
    /// memory.copy_from_host(&[1, 2, 3, 4])?;
    /// let a = UsmArray::<u8, _>::from_memory(memory, (2, 2), &[1, 2], 0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 3], [2, 4]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Malformed`] if the layout leaves the block, may reach an element twice, is
    /// misaligned or lacks one stride for each axis. [`Error::TooManyAxes`] or [`Error::TooLarge`]
    /// if the shape is past the limits. Otherwise a [device error](Error#device-errors).
    pub fn from_memory(
        memory: UsmMemory,
        shape: impl IntoDimension<Dim = D>,
        strides: &[isize],
        offset: usize,
    ) -> Result<Self> {
        let (block, shape) = (memory.0.block, shape.into_dimension());
        let (wanted, region) = (wanted::<T, D>("from_memory", true), block.region().clone());
        let footprint = Footprint::new(
            wanted,
            (region.start.as_usize(), offset as i128),
            shape.slice(),
            Some(strides),
        )?;
        footprint.check_within(&region.pointers())?;
        let raw = footprint.within(region)?;
        if raw.dtype == DType::Bool {
            let bytes = Strided { dtype: DType::U8, ..raw.clone() };
            UsmViewMut::<u8, IxDyn>::new(bytes).update(|byte| byte.minimum(1))?;
        }
        Ok(Self::new(raw, block))
    }

    /// The whole block that it lies in, with no copy.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1u8, 2, 3], (&queue, UsmKind::Shared))?;
    /// assert_eq!(a.slice_move(s![1..]).into_memory()?.as_bytes()?, [1, 2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ZeroBytes`] if the array was created empty, and so has no block.
    /// [`Error::InvalidArgument`] if it was imported with gaps between its elements, which it does
    /// not own.
    #[doc(alias = "usm_data")]
    pub fn into_memory(self) -> Result<UsmMemory> {
        let op = "into_memory";
        if self.block.region().bytes == 0 {
            return Err(Error::ZeroBytes { op });
        } else if !self.block.owns_all_bytes() {
            let reason = "the gaps in this imported array are not its own: copy it with `to_owned`";
            return Err(Error::invalid(op, reason));
        }
        Ok(UsmMemory::from_block(self.block))
    }
}
