//! Between arrays and the host, and from one queue to another.

use super::slicing::element;
use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut, dimension};
use crate::backend::UsmKind;
use crate::element::{Element, Scalar, dtype};
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{Layout, shape};
use crate::plan::{self, Output, Target, uninitialized};
use crate::runtime::{MemorySpace, Placement, Strided};
use ndarray::IntoDimension;
use ndarray::{Array, ArrayRef, ArrayView, ArrayViewMut, Axis, Dimension, Ix0, Ix1, Order};
use ndarray::{ArrayBase, RawData, ShapeBuilder, StrideShape};
use usm_kernels::DType;

/// How many bytes of a file, or of a strided host array, are moved at a time.
pub(super) const CHUNK: usize = 4 << 20;

/// Calls `f` with the array, or with a copy on the device if it is not contiguous in this order.
pub(crate) fn with_contiguous<R>(
    raw: &Strided,
    order: Order,
    f: impl FnOnce(&Strided) -> Result<R>,
) -> Result<R> {
    if raw.layout.is_contiguous(order) {
        return f(raw);
    }
    let copy = Graph::array(raw.clone()).copy("copy", Some(order));
    f(&plan::evaluate_one(&copy, Some(UsmKind::Device))?.array)
}

/// Column-major if the array is, else row-major.
pub(super) fn own_order(raw: &Strided) -> Order {
    raw.layout.memory_order().unwrap_or(Order::RowMajor)
}

/// An empty `Vec` with room for so many elements, whose size has been checked.
fn on_host<T>(len: usize) -> Result<Vec<T>> {
    let (mut data, bytes) = (Vec::new(), len * size_of::<T>());
    let out_of_memory = |_| Error::OutOfMemory {
        device: "the host".into(),
        bytes,
        kind: UsmKind::Host,
        limit: None,
    };
    data.try_reserve_exact(len).map_err(out_of_memory).map(|()| data)
}

/// The elements of an array of `T`, in this order.
pub(super) fn download<T: Element>(raw: &Strided, order: Order) -> Result<Vec<T>> {
    shape::check("to_vec", raw.shape(), size_of::<T>())?;
    let len = raw.layout.len();
    let (mut data, bytes) = (on_host::<T>(len)?, len * size_of::<T>());
    let to = data.as_mut_ptr().cast();
    // SAFETY: the source is `bytes` long, and so is the spare capacity of `data`.
    with_contiguous(raw, order, |from| unsafe { raw.queue().download(to, from.address(), bytes) })?;
    // SAFETY: the copy wrote every element. Any bits are a value of any type but `bool`, whose
    // bytes are made 0 or 1 before they are seen as such.
    unsafe {
        if raw.dtype == DType::Bool {
            let bytes = std::slice::from_raw_parts_mut(data.as_mut_ptr().cast::<u8>(), len);
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        data.set_len(len);
    }
    Ok(data)
}

pub(super) fn to_ndarray<T: Element, D: Dimension>(raw: &Strided) -> Result<Array<T, D>> {
    let (order, shape) = (own_order(raw), dimension::<D>(raw.shape().iter().copied()));
    let array = Array::from_shape_vec(shape.set_f(order.is_column_major()), download(raw, order)?);
    Ok(array.expect("the shape was checked, and has that many elements"))
}

/// Writes `data` to a new, contiguous array of `T`, from the element `at` on.
fn upload<T: Element>(raw: &Strided, at: usize, data: &[T]) -> Result<()> {
    assert!(at + data.len() <= raw.layout.len());
    let (to, from) = (raw.address() + at * size_of::<T>(), data.as_ptr().cast());
    // SAFETY: the range lies in the array, and a copy from the host is done with `data` on return.
    unsafe { raw.queue().upload(to, from, size_of_val(data)) }
}

/// Waits until the host may touch an array of `T`, and gives it as an ndarray view. `view` makes
/// one from strides that are not negative and the lowest element, which reach just the array's
/// elements. An empty array has an aligned address that is not null.
pub(super) fn host_view<T: Element, D: Dimension, S: RawData<Elem = T>>(
    op: &'static str,
    raw: &Strided,
    view: impl FnOnce(StrideShape<D>, *mut T) -> ArrayBase<S, D>,
) -> Result<ArrayBase<S, D>> {
    raw.region.wait_for_host(op)?;
    let Layout { shape, strides, .. } = &raw.layout;
    let (shape, lowest) = (dimension::<D>(shape.iter().copied()), raw.lowest().as_ptr().cast());
    if raw.layout.is_empty() {
        return Ok(view(shape.into(), lowest));
    }
    let sizes = dimension(strides.iter().map(|stride| stride.unsigned_abs()));
    let mut view = view(shape.strides(sizes), lowest);
    for axis in (0..strides.len()).filter(|&axis| strides[axis] < 0) {
        view.invert_axis(Axis(axis));
    }
    Ok(view)
}

pub(crate) fn copy(raw: &Strided, space: &MemorySpace) -> Result<Output> {
    let order = own_order(raw);
    if space.queue == *raw.queue() && !raw.layout.is_contiguous(order) {
        return plan::evaluate_one(&Graph::array(raw.clone()), Some(space.kind));
    }
    // SAFETY: the copy below fills it.
    let output = unsafe { uninitialized("copy_to", raw.shape(), order, raw.dtype, space) }?;
    let to = &output.array.region;
    // SAFETY: the new block is as long as the contiguous source, and nothing else has it.
    with_contiguous(raw, order, |from| unsafe {
        to.copy_from(&from.region, from.first(), to.bytes)
    })?;
    Ok(output)
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// A copy of a host array of any layout. It is column-major if that is, else row-major.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!(a.t().to_ndarray()?, array![[1, 3], [2, 4]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`zeros`](Self::zeros).
    #[doc(alias = "asarray", alias = "from_numpy")]
    pub fn from_ndarray(host: &ArrayRef<T, D>, at: impl Placement) -> Result<Self> {
        let layout =
            Layout { shape: host.shape().into(), strides: host.strides().into(), offset: 0 };
        let order = layout.memory_order().unwrap_or(Order::RowMajor);
        let space = MemorySpace::of(at);
        // SAFETY: every element is uploaded below, or else the array is dropped.
        let output =
            unsafe { uninitialized("from_ndarray", host.shape(), order, dtype::<T>(), &space) }?;
        let source = if order.is_row_major() { host.view() } else { host.t() };
        if let Some(data) = source.as_slice() {
            upload(&output.array, 0, data)?;
        } else {
            let (mut elements, step) = (source.iter(), CHUNK / size_of::<T>());
            for at in (0..source.len()).step_by(step) {
                upload(
                    &output.array,
                    at,
                    &elements.by_ref().take(step).copied().collect::<Vec<_>>(),
                )?;
            }
        }
        Ok(Self::from_output(output))
    }

    /// A copy of `data`, which has this shape, as in ndarray.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_shape_vec((2, 2), vec![1, 2, 3, 4], &queue)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2], [3, 4]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Reshape`] if `data` has another number of elements, and [`Error::InvalidArgument`]
    /// if custom strides do not suit it. Otherwise those of [`zeros`](Self::zeros).
    pub fn from_shape_vec(
        shape: impl Into<StrideShape<D>>,
        data: Vec<T>,
        at: impl Placement,
    ) -> Result<Self> {
        let (op, shape, len) = ("from_shape_vec", shape.into(), data.len());
        let to = shape.raw_dim().slice().to_vec();
        shape::check(op, &to, size_of::<T>())?;
        let host =
            Array::from_shape_vec(shape, data).map_err(|error| match shape::count(&to) == len {
                true => {
                    Error::invalid(op, format!("the strides do not suit shape {to:?}: {error}"))
                }
                false => Error::Reshape { op, from: vec![len], to },
            })?;
        Self::from_ndarray(&host, at)
    }
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// An array whose elements `f` gives from their indices. It runs on the host.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_shape_fn((2, 2), |(i, j)| (10 * i + j) as i32, &queue)?;
    /// assert_eq!(a.to_vec()?, [0, 1, 10, 11]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`zeros`](Self::zeros).
    #[doc(alias = "fromfunction")]
    pub fn from_shape_fn(
        shape: impl ShapeBuilder<Dim = D>,
        f: impl FnMut(D::Pattern) -> T,
        at: impl Placement,
    ) -> Result<Self> {
        let shape = shape.into_shape_with_order();
        shape::check("from_shape_fn", shape.raw_dim().slice(), size_of::<T>())?;
        let mut data = on_host(shape.size())?;
        data.resize(shape.size(), T::default());
        let (mut host, mut f) =
            (Array::from_shape_vec(shape, data).expect("it has that many elements"), f);
        host.indexed_iter_mut().for_each(|(index, element)| *element = f(index));
        Self::from_ndarray(&host, at)
    }
}

impl<T: Element> UsmArray<T, Ix1> {
    /// A copy of a `Vec`.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmArray::from_vec(vec![1, 2], &queue)?.to_vec()?, [1, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn from_vec(data: Vec<T>, at: impl Placement) -> Result<Self> {
        Self::from_slice(&data, at)
    }

    /// A copy of a slice.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert_eq!(a.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn from_slice(data: &[T], at: impl Placement) -> Result<Self> {
        Self::from_ndarray(&ndarray::aview1(data), at)
    }
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// A copy on the host. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.t().to_ndarray()?, array![[1, 4], [2, 5], [3, 6]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    #[doc(alias = "asnumpy", alias = "to_numpy")]
    pub fn to_ndarray(&self) -> Result<Array<T, D>> {
        to_ndarray(&self.raw)
    }

    /// A copy on the host, in row-major order. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.t().to_vec()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        download(&self.raw, Order::RowMajor)
    }

    /// One element, copied to the host. It waits for queued work, so it is slow in a loop.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.get((1, 2))?, 6);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Index`] if a coordinate is out of range, and [`Error::Rank`] unless there is one
    /// for each axis. Otherwise a [device error](Error#device-errors).
    pub fn get(&self, index: impl IntoDimension<Dim = D>) -> Result<T> {
        Ok(download(&element("get", &self.raw, index.into_dimension().slice())?, Order::RowMajor)?
            [0])
    }

    /// Sets one element.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// a.set((1, 0), 9)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2], [9, 4]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`get`](Self::get).
    pub fn set(&mut self, index: impl IntoDimension<Dim = D>, value: T) -> Result<()> {
        let element = element("set", &self.raw, index.into_dimension().slice())?;
        // SAFETY: it is one element of a unique borrow.
        plan::assign("set", unsafe { Target::new(&element) }, &Graph::scalar(Scalar::new(value)))
    }

    /// The elements as a mutable ndarray view, with no copy. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2], (&queue, UsmKind::Shared))?;
    /// a.as_ndarray_mut()?[0] = 7;
    /// assert_eq!(a.to_vec()?, [7, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::HostAccess`] for device memory, on every back end, and [`Error::Driver`] if queued
    /// work failed.
    pub fn as_ndarray_mut(&mut self) -> Result<ArrayViewMut<'_, T, D>> {
        // SAFETY: the elements are valid and distinct, and nothing else can reach them.
        host_view("as_ndarray_mut", &self.raw, |shape, at| unsafe {
            ArrayViewMut::from_shape_ptr(shape, at)
        })
    }

    /// A copy on any queue, in any kind of memory. It comes after the work queued on both.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let b = a.copy_to((&Queue::from_filter("native")?, UsmKind::Host))?;
    /// assert_eq!(b.as_ndarray()?.to_vec(), [1, 2, 3, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors) of either queue, such as [`Error::OutOfMemory`].
    #[doc(alias = "to_device")]
    pub fn copy_to(&self, at: impl Placement) -> Result<UsmArray<T, D>> {
        copy(&self.raw, &MemorySpace::of(at)).map(UsmArray::from_output)
    }
}

/// On `UsmRef` the result borrows `self`. On a view it keeps the view's lifetime.
macro_rules! as_ndarray {
    ($a:lifetime) => {
        /// The elements as an ndarray view, with no copy. It waits for queued work.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2], (&queue, UsmKind::Shared))?;
        /// assert_eq!(a.as_ndarray()?, array![1, 2]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::HostAccess`] for device memory, on every back end, and [`Error::Driver`] if
        /// queued work failed.
        pub fn as_ndarray(&self) -> Result<ArrayView<$a, T, D>> {
            // SAFETY: the elements are valid, and nothing can write them during this borrow.
            let view = |shape, at: *mut T| unsafe { ArrayView::from_shape_ptr(shape, at) };
            host_view("as_ndarray", &self.raw, view)
        }
    };
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    as_ndarray!('_);
}

#[cfg(not(doctest))]
impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    as_ndarray!('a);
}

// On every array and view type too, or the blanket `ToOwned` would be found first
// and give back a view.
macro_rules! to_owned {
    ($($array:ty),*) => { $(
        impl<T: Element, D: Dimension> $array {
            /// A contiguous copy, on the same queue and in the same kind of memory.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// let b = a.slice(s![..;2]).to_owned()?;
            /// assert_eq!(b.to_vec()?, [1, 3]);
            /// assert_eq!(b.strides(), [1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
            #[doc(alias = "copy")]
            pub fn to_owned(&self) -> Result<UsmArray<T, D>> {
                copy(&self.raw, &self.raw.region.space()).map(UsmArray::from_output)
            }
        }
    )* };
}
to_owned!(UsmRef<T, D>);
#[cfg(not(doctest))]
to_owned!(UsmArray<T, D>, UsmView<'_, T, D>, UsmViewMut<'_, T, D>, UsmCow<'_, T, D>);

impl<T: Element> UsmRef<T, Ix0> {
    /// Its one element. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmArray::from_elem((), 7i32, &queue)?.item()?, 7);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors).
    pub fn item(&self) -> Result<T> {
        Ok(self.to_vec()?[0])
    }
}
