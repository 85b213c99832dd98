//! Base chasing: from any wrapper, slice or view to the USM behind it.

use super::footprint::{Footprint, ImportSpec};
use super::typestr::{self, typestr};
use super::{UsmInterface, checkers};
use crate::element::{Element, dtype};
use crate::runtime::{Queue, Region, Strided};
use ndarray::{ArrayRef, ArrayView, ArrayViewMut, Dimension};
use std::any::Any;

/// A chain of more links is taken for a cycle. Addresses cannot show one, since a wrapper may lie
/// at the address of what it wraps.
const MAX_LINKS: usize = 1024;

/// One step towards the object that owns the memory.
#[non_exhaustive]
pub enum Link<'a> {
    /// This object is USM.
    Interface(UsmInterface),
    /// Ask the object that this one is a view of.
    Base(&'a dyn UsmSource),
    /// Host data, to be looked up by address among the live allocations. An import takes this
    /// layout, never the allocation's: the gaps in it may be another borrower's.
    Host {
        /// The pointer to the first element.
        first: usize,
        /// The length of each axis.
        shape: Vec<usize>,
        /// In elements.
        strides: Vec<isize>,
        /// As in [`UsmInterface::typestr`].
        typestr: String,
    },
    /// A type from another crate, to be passed to the
    /// [external checkers](crate::add_external_usm_checker).
    Foreign(&'a dyn Any),
}

/// Something that is USM, or may lead to it.
///
/// # Safety
/// What the link describes holds valid values, which stay unwritten while `self` is borrowed. Only
/// work that is already on the queue that an interface names may still write them.
pub unsafe trait UsmSource {
    /// The next step.
    ///
    /// ```
    /// # use usm_ndarray::{Link, UsmSource, get_usm_base, prelude::*};
    /// struct Image(UsmArray<u8, Ix2>);
    ///
    /// // SAFETY: it leads only to an array, which it borrows.
    /// unsafe impl UsmSource for Image {
    ///     fn link(&self) -> Link<'_> {
    ///         Link::Base(&self.0)
    ///     }
    /// }
    ///
    /// let image = Image(UsmArray::zeros((2, 3), &Queue::new()?)?);
    /// assert_eq!(get_usm_base(&image).unwrap().shape, [2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    fn link(&self) -> Link<'_>;
}

/// Follows links to the first thing that is USM, and describes it. Ordinary memory gives `None`,
/// and so does a cycle or a chain of more than 1,024 links.
///
/// ```
/// # use usm_ndarray::{get_usm_base, prelude::*};
/// # let queue = Queue::new()?;
/// let a = UsmArray::range(0, 10, 1, (&queue, UsmKind::Shared))?;
/// let base = get_usm_base(&a.as_ndarray()?.slice(s![3..;2])).unwrap();
/// assert_eq!((base.data, base.offset), (a.as_ptr() as usize, 3));
/// assert!(get_usm_base(&[1, 2, 3].as_slice()).is_none());
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub fn get_usm_base(mut source: &dyn UsmSource) -> Option<UsmInterface> {
    for _ in 0..MAX_LINKS {
        match source.link() {
            Link::Base(base) => source = base,
            Link::Interface(interface) => return Some(interface),
            Link::Foreign(object) => return checkers::recognise(object),
            Link::Host { first, shape, strides, typestr } => {
                let op = "get_usm_base";
                let dtype = typestr::parse(op, &typestr).ok()?;
                let spec = ImportSpec { op, dtype, rank: None, is_writable: false };
                let array = find_on_host(spec, first, &shape, &strides, None)?;
                return Some(UsmInterface::of(&array, false));
            }
        }
    }
    None
}

/// Host data as a borrowed array, if it lies in a live block, which must be on `queue` if given.
pub(crate) fn find_on_host(
    spec: ImportSpec,
    first: usize,
    shape: &[usize],
    strides: &[isize],
    queue: Option<&Queue>,
) -> Option<Strided> {
    let footprint = Footprint::new(spec, (first, 0), shape, Some(strides)).ok()?;
    let span = if footprint.is_empty() { first..first } else { footprint.span.clone() };
    let is_on_queue = |region: &Region| queue.is_none_or(|queue| region.queue == *queue);
    footprint.within(Region::host_accessible_around(span).find(is_on_queue)?).ok()
}

fn host_link<T: Element, D: Dimension>(array: &ArrayRef<T, D>) -> Link<'static> {
    let (shape, strides) = (array.shape().to_vec(), array.strides().to_vec());
    Link::Host { first: array.as_ptr() as usize, shape, strides, typestr: typestr(dtype::<T>()) }
}

// SAFETY: the link describes just the slice's elements, which are borrowed.
unsafe impl<T: Element> UsmSource for &[T] {
    fn link(&self) -> Link<'_> {
        host_link(&ndarray::aview1(self))
    }
}

// SAFETY: the link describes just the view's elements, which are borrowed.
unsafe impl<T: Element, D: Dimension> UsmSource for ArrayView<'_, T, D> {
    fn link(&self) -> Link<'_> {
        host_link(self)
    }
}

// SAFETY: the link describes just the view's elements, and nothing can write through a view that is
// itself borrowed.
unsafe impl<T: Element, D: Dimension> UsmSource for ArrayViewMut<'_, T, D> {
    fn link(&self) -> Link<'_> {
        host_link(self)
    }
}
