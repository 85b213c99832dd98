//! The array and view types, and [`UsmRef`], to which they all dereference.

use crate::element::Element;
use crate::error::or_panic;
use crate::plan::Output;
use crate::runtime::{Allocation, Strided};
use ndarray::Dimension;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// What every array and view dereferences to, and so the type to take in a function's arguments:
/// `&UsmRef<T, D>` to read, and `&mut UsmRef<T, D>` to write.
///
/// It is unsized, so that `mem::swap` cannot exchange the layouts of two arrays through it.
#[repr(C)]
pub struct UsmRef<T, D> {
    pub(crate) raw: Strided,
    marker: PhantomData<(T, D)>,
    tail: [()],
}

/// An array that owns its elements, in device, shared or host memory.
///
/// `T` is the element type and `D` the rank, as in ndarray. Most methods are those of [`UsmRef`].
/// Dropping an array never waits, even if queued work still uses it.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// let queue = Queue::new()?;
/// let mut a = UsmArray::<f32, _>::zeros((2, 3), &queue)?;
/// a.slice_mut(s![.., 1]).assign(5.0)?;
/// a += 1.0;
/// assert_eq!(a.to_vec()?, [1.0, 6.0, 1.0, 1.0, 6.0, 1.0]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub struct UsmArray<T, D> {
    pub(crate) raw: Strided,
    pub(crate) block: Allocation,
    marker: PhantomData<(T, D)>,
}

/// A view that reads some of an array's elements. It cannot outlive the array:
///
/// ```compile_fail,E0505
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new().unwrap();
/// let a = UsmArray::from_slice(&[1, 2], &queue).unwrap();
/// let view = a.view();
/// drop(a);
/// view.to_vec();
/// ```
///
/// Nor can the host keep a view across a write:
///
/// ```compile_fail,E0502
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new().unwrap();
/// let mut a = UsmArray::from_slice(&[1, 2], (&queue, UsmKind::Shared)).unwrap();
/// let host = a.as_ndarray().unwrap();
/// a += 1;
/// println!("{host}");
/// ```
pub struct UsmView<'a, T, D> {
    pub(crate) raw: Strided,
    marker: PhantomData<(&'a T, D)>,
}

/// A view that reads and writes some of an array's elements.
pub struct UsmViewMut<'a, T, D> {
    pub(crate) raw: Strided,
    marker: PhantomData<(&'a mut T, D)>,
}

/// A view where that was possible, else a copy.
pub struct UsmCow<'a, T, D> {
    pub(crate) raw: Strided,
    /// If it is adopted, it may be read-only, and the layout may reach an element twice.
    pub(crate) block: Option<Allocation>,
    marker: PhantomData<(&'a T, D)>,
}

// In each of these, `raw` has the element type and the rank, holds valid values, and stays alive
// for the lifetime. A writable layout has no internal overlap: it reaches no element twice.

impl<T, D> UsmArray<T, D> {
    pub(crate) fn new(raw: Strided, block: Allocation) -> Self {
        Self { raw, block, marker: PhantomData }
    }

    pub(crate) fn from_output(Output { array, block }: Output) -> Self {
        Self::new(array, block)
    }
}

impl<T, D> UsmView<'_, T, D> {
    pub(crate) fn new(raw: Strided) -> Self {
        Self { raw, marker: PhantomData }
    }
}

impl<T, D> UsmViewMut<'_, T, D> {
    pub(crate) fn new(raw: Strided) -> Self {
        Self { raw, marker: PhantomData }
    }
}

impl<T, D> UsmCow<'_, T, D> {
    pub(crate) fn new(raw: Strided, block: Option<Allocation>) -> Self {
        Self { raw, block, marker: PhantomData }
    }

    /// Whether no copy was made.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert!(a.flatten()?.is_view());
    /// assert!(!a.t().flatten()?.is_view());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn is_view(&self) -> bool {
        self.block.as_ref().is_none_or(Allocation::is_adopted)
    }
}

impl<T, D> UsmRef<T, D> {
    fn pointer(raw: *const Strided) -> *mut Self {
        std::ptr::slice_from_raw_parts(raw, 0) as *mut Self
    }
}

macro_rules! dereference {
    (shared $($array:ty),*) => { $(
        impl<T, D> Deref for $array {
            type Target = UsmRef<T, D>;
            fn deref(&self) -> &UsmRef<T, D> {
                // SAFETY: a `UsmRef` is laid out as a `Strided` followed by nothing.
                unsafe { &*UsmRef::pointer(&self.raw) }
            }
        }

        impl<T, D> AsRef<UsmRef<T, D>> for $array {
            fn as_ref(&self) -> &UsmRef<T, D> {
                self
            }
        }
    )* };
    (mut $($array:ty),*) => { $(
        impl<T, D> DerefMut for $array {
            fn deref_mut(&mut self) -> &mut UsmRef<T, D> {
                // SAFETY: a `UsmRef` is laid out as a `Strided`, and this one is borrowed uniquely.
                unsafe { &mut *UsmRef::pointer(&raw mut self.raw) }
            }
        }

        impl<T, D> AsMut<UsmRef<T, D>> for $array {
            fn as_mut(&mut self) -> &mut UsmRef<T, D> {
                self
            }
        }
    )* };
}
dereference!(shared UsmArray<T, D>, UsmView<'_, T, D>, UsmViewMut<'_, T, D>, UsmCow<'_, T, D>);
dereference!(mut UsmArray<T, D>, UsmViewMut<'_, T, D>);

/// Copies the elements.
///
/// # Panics
/// Where [`UsmRef::to_owned`] would return an error.
impl<T: Element, D: Dimension> Clone for UsmArray<T, D> {
    fn clone(&self) -> Self {
        or_panic(self.to_owned())
    }
}

impl<T, D> Clone for UsmView<'_, T, D> {
    fn clone(&self) -> Self {
        Self::new(self.raw.clone())
    }
}
