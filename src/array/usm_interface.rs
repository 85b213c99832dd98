//! Arrays through the USM array interface, and from ndarray views that lie in USM.

use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
use crate::element::{Element, dtype};
use crate::error::{Error, Result};
use crate::interop::{ImportSpec, Link, UsmInterface, UsmSource, find_on_host, get_usm_base};
use crate::layout::shape;
use crate::runtime::{MemorySpace, Placement, Queue, Strided};
use ndarray::{ArrayView, Dimension, IxDyn};
use std::any::Any;
use usm_kernels::DType;

pub(super) fn wanted<T: Element, D: Dimension>(op: &'static str, is_writable: bool) -> ImportSpec {
    ImportSpec { op, dtype: dtype::<T>(), rank: D::NDIM, is_writable }
}

/// Refuses another library's `bool`s unless all are 0 or 1. Normalising them would change its data.
pub(crate) fn check_bools(op: &'static str, raw: &Strided) -> Result<()> {
    if raw.dtype != DType::Bool || raw.layout.is_empty() {
        return Ok(());
    }
    // A broadcast may have up to `isize::MAX` elements, so read each repeated one once.
    let bytes = Strided { dtype: DType::U8, ..raw.with_layout(raw.layout.distinct()) };
    match UsmView::<u8, IxDyn>::new(bytes).max().item()? {
        0 | 1 => Ok(()),
        byte => Err(Error::malformed(op, "data", format!("a bool holds the byte {byte}"))),
    }
}

fn find<T: Element, D: Dimension>(
    view: &ArrayView<'_, T, D>,
    on: Option<&Queue>,
) -> Option<Strided> {
    let wanted = wanted::<T, D>("from_ndarray", false);
    find_on_host(wanted, view.as_ptr() as usize, view.shape(), view.strides(), on)
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// Describes it as not writable. It does not wait: the consumer uses the queue or waits for it.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// let interface = a.usm_interface();
    /// assert_eq!((interface.shape, interface.writable), (vec![2, 3], false));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "__sycl_usm_array_interface__")]
    pub fn usm_interface(&self) -> UsmInterface {
        UsmInterface::of(&self.raw, false)
    }

    /// As [`usm_interface`](Self::usm_interface), but writable.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert!(a.usm_interface_mut().writable);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn usm_interface_mut(&mut self) -> UsmInterface {
        UsmInterface::of(&self.raw, true)
    }
}

macro_rules! sources {
    ($($array:ty),*) => { $(
        // SAFETY: the elements are valid, and nothing can queue a write during this borrow.
        unsafe impl<T: Element, D: Dimension> UsmSource for $array {
            fn link(&self) -> Link<'_> {
                Link::Interface(self.usm_interface())
            }
        }
    )* };
}
sources!(UsmArray<T, D>, UsmView<'_, T, D>, UsmViewMut<'_, T, D>, UsmCow<'_, T, D>);

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// The writable array that an interface describes, with no copy. Each field is checked, and the
    /// layout against its allocation.
    ///
    /// `owner` is dropped when the array has been and the queue is done with it, which may be on
    /// another thread.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut owner = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let interface = owner.usm_interface_mut();
    /// // SAFETY: `owner` keeps the memory alive, and is moved out of every other user's reach.
    /// let a = unsafe { UsmArray::<i32, Ix1>::from_interface(&interface, owner)? };
    /// assert_eq!(a.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Malformed`], which names the field, if the interface is read-only, has another
    /// dtype, is not USM of its context, or has a layout that leaves the allocation or may reach an
    /// element twice. [`Error::Rank`] for another rank, and [`Error::TooManyAxes`] or
    /// [`Error::TooLarge`] if the shape is past the limits. Otherwise
    /// a [device error](Error#device-errors).
    ///
    /// # Safety
    /// `owner` keeps the memory alive, and nothing else uses its elements until `owner` is dropped.
    /// They are initialised, or will be by work that is already on the interface's queue. In a
    /// context shared with another library on a driver that has only SVM, neither the pointer nor
    /// the layout can be checked, so they must be right.
    pub unsafe fn from_interface(
        interface: &UsmInterface,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        let op = "from_interface";
        let (footprint, region) = interface.check(wanted::<T, D>(op, true))?;
        let (raw, block) =
            footprint.adopt(region.queue, region.start, region.kind, Box::new(owner))?;
        check_bools(op, &raw)?;
        Ok(Self::new(raw, block))
    }
}

impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    /// What [`get_usm_base`] finds behind `source`, with no copy. Work on this view is over before
    /// the call that queued it returns, since the borrow may end there.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3], (&queue, UsmKind::Shared))?;
    /// let host = a.as_ndarray()?.slice_move(s![1..]);
    /// assert_eq!(UsmView::<i32, Ix1>::from_usm(&host)?.to_vec()?, [2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::NotUsm`] if `source` leads to no USM, [`Error::Rank`] for another rank, and
    /// [`Error::Malformed`] for another dtype or an invalid interface. Otherwise
    /// a [device error](Error#device-errors).
    pub fn from_usm(source: &'a dyn UsmSource) -> Result<Self> {
        let op = "from_usm";
        let not_usm = || Error::NotUsm { op, reason: "the source leads to none".into() };
        let interface = get_usm_base(source).ok_or_else(not_usm)?;
        let (footprint, region) = interface.check(wanted::<T, D>(op, false))?;
        footprint.within(region).map(Self::new)
    }

    /// An ndarray view that lies in USM, with no copy. Work on this view is over before the call
    /// that queued it returns.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::range(0i32, 10, 1, (&queue, UsmKind::Shared))?;
    /// let odd = a.as_ndarray()?.slice_move(s![1..;2]);
    /// assert_eq!(UsmView::from_ndarray(odd)?.sum().item()?, 25);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::NotUsm`] if the view is in ordinary memory, and [`Error::TooManyAxes`] or
    /// [`Error::TooLarge`] if the shape is past the limits.
    pub fn from_ndarray(view: ArrayView<'a, T, D>) -> Result<Self> {
        let op = "UsmView::from_ndarray";
        shape::check(op, view.shape(), size_of::<T>())?;
        find(&view, None).map(Self::new).ok_or_else(|| Error::NotUsm {
            op,
            reason: format!(
                "the view at {:p} is in ordinary memory: `UsmCow::from_ndarray` would copy it",
                view.as_ptr()
            ),
        })
    }
}

impl<'a, T: Element, D: Dimension> UsmCow<'a, T, D> {
    /// A view if `view` lies in USM on the queue of `at`, whatever its kind, else a copy at `at`.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let host = array![1, 2, 3];
    /// let a = UsmCow::from_ndarray(host.view(), &queue)?;
    /// assert!(!a.is_view()); // ordinary memory is copied
    /// assert_eq!(a.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmArray::from_ndarray`], if it copies.
    pub fn from_ndarray(view: ArrayView<'a, T, D>, at: impl Placement) -> Result<Self> {
        let MemorySpace { queue, kind } = MemorySpace::of(at);
        if let Some(raw) = find(&view, Some(&queue)) {
            return Ok(Self::new(raw, None));
        }
        let copy = UsmArray::from_ndarray(&view, (&queue, kind))?;
        Ok(Self::new(copy.raw, Some(copy.block)))
    }
}
