//! Between dynamic arrays and the host.

use super::hooks::is_synchronous;
use super::storage::State;
use super::{DType, DynArray, DynExpr, Value, batch};
use crate::algorithms::selection::as_indices;
use crate::array::host::with_contiguous;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::expr::Typed;
use crate::graph::Graph;
use crate::layout::{Layout, Shape, Strides, shape};
use crate::plan;
use crate::runtime::{MemorySpace, Placement, is_recording};
use ndarray::{Axis, Order};
use std::sync::Arc;
use usm_kernels::ops::Reducer;

impl DynArray {
    /// A copy of elements in row-major order and this machine's byte order.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert_eq!(DynArray::from_bytes(&[3, 4], &[2], DType::U8, &queue)?.to_string(), "[3, 4]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Reshape`] if the shape holds another number of bytes, or else a [device
    /// error](Error#device-errors).
    pub fn from_bytes(
        bytes: &[u8],
        shape: &[usize],
        dtype: DType,
        at: impl Placement,
    ) -> Result<Self> {
        let (op, space) = ("from_bytes", MemorySpace::of(at));
        shape::check(op, shape, dtype.size())?;
        if shape::count(shape) * dtype.size() != bytes.len() {
            return Err(Error::Reshape {
                op,
                from: vec![bytes.len() / dtype.size()],
                to: shape.to_vec(),
            });
        }
        let flags = (dtype == DType::Bool)
            .then(|| Vec::from_iter(bytes.iter().map(|&byte| u8::from(byte != 0))));
        // SAFETY: the copy fills the new array, and is done with the bytes on return.
        unsafe {
            let output = plan::uninitialized(op, shape, Order::RowMajor, dtype.raw(), &space)?;
            space.queue.upload(
                output.array.address(),
                flags.as_deref().unwrap_or(bytes).as_ptr(),
                bytes.len(),
            )?;
            Ok(output.typed())
        }
    }

    /// A row-major array whose elements hold anything.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// let a = unsafe { DynArray::uninitialized(&[2], DType::U8, &Queue::new()?) }?;
    /// a.assign(3)?;
    /// assert_eq!(a.to_string(), "[3, 3]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors).
    ///
    /// # Safety
    /// No element is read before it is written.
    #[doc(alias = "empty")]
    pub unsafe fn uninitialized(shape: &[usize], dtype: DType, at: impl Placement) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            plan::uninitialized(
                "uninitialized",
                shape,
                Order::RowMajor,
                dtype.raw(),
                &MemorySpace::of(at),
            )
        }
        .typed()
    }

    /// The pointer to its first element, as [`UsmRef::as_ptr`](crate::UsmRef::as_ptr) gives it. It
    /// does not wait for queued work.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// let a = DynArray::from(UsmArray::from_slice(&[1u8, 2], &Queue::new()?)?);
    /// assert_eq!(a.slice(s![1..])?.as_ptr()?, a.as_ptr()?.wrapping_add(1));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of computing it, if it is deferred.
    pub fn as_ptr(&self) -> Result<*mut u8> {
        let batch = batch::lock();
        batch.force(&self.storage)?;
        self.storage.with_stored(|stored| {
            (stored.region.start + self.layout.offset * self.dtype.size()).as_ptr()
        })
    }

    /// Copies its elements to the host, as [`from_bytes`](Self::from_bytes) takes them.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let mut bytes = [0; 8];
    /// a.copy_to_bytes(&mut bytes)?;
    /// assert_eq!(bytes[4..], 2i32.to_ne_bytes());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if `bytes` has another size, or else a [device error](Error#device-errors).
    pub fn copy_to_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        if self.layout.len().checked_mul(self.dtype.size()) != Some(bytes.len()) {
            let reason =
                format!("shape {:?} of {} is not {} bytes", self.shape(), self.dtype, bytes.len());
            return Err(Error::invalid("copy_to_bytes", reason));
        }
        self.read(|array| {
            // SAFETY: the source is as long as the bytes.
            with_contiguous(array, Order::RowMajor, |from| unsafe {
                array.queue().download(bytes.as_mut_ptr(), from.address(), bytes.len())
            })
        })
    }

    /// The pointer to its first element, if the host can read it now with no wait: it is on `native`,
    /// and is not deferred. With `is_write` it must also be writable, and read by no expression.
    ///
    /// That holds within [`exclusively`](super::exclusively), until an array is written or an
    /// expression made.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// let a = DynArray::from(UsmArray::from_slice(&[7u8], &Queue::from_filter("native")?)?);
    /// assert_eq!(exclusively(|| a.host_pointer(false).map(|first| unsafe { *first })), Some(7));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn host_pointer(&self, is_write: bool) -> Option<*mut u8> {
        if !is_synchronous(self.queue()) || is_write && !self.is_writable || is_recording() {
            return None;
        }
        let batch = batch::lock();
        batch.make_write().ok()?;
        let State::Stored(stored) = &mut *self.storage.state.lock() else { return None };
        if stored.failure.is_some() || is_write && Arc::strong_count(&stored.lease) > 1 {
            return None;
        } else if is_write {
            stored.extremes = None;
        }
        Some((stored.region.start + self.layout.offset * self.dtype.size()).as_ptr())
    }

    /// The view of one element. A negative index counts from the end.
    fn element(&self, op: &'static str, index: &[isize]) -> Result<Self> {
        shape::expect_rank(op, self.shape(), index.len())?;
        let mut offset = self.layout.offset;
        for (axis, (&index, &len)) in index.iter().zip(self.shape()).enumerate() {
            let at = if index < 0 { index + len as isize } else { index };
            if at as usize >= len {
                return Err(Error::Index { op, index: index as i128, len, axis });
            }
            offset = offset.wrapping_add_signed(at * self.layout.strides[axis]);
        }
        let layout = Layout { shape: Shape::new(), strides: Strides::new(), offset };
        Ok(Self { storage: self.storage.clone(), layout, ..*self })
    }

    /// One element. A negative index counts from the end. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.get(&[-1])?, Value::Integer(2));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Rank`] or [`Error::Index`] for a bad index, or else a [device error](Error#device-errors).
    pub fn get(&self, index: &[isize]) -> Result<Value> {
        self.element("get", index)?.item()
    }

    /// Sets one element.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// a.set(&[0], 7)?;
    /// assert_eq!(a.to_string(), "[7, 2]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`get`](Self::get) and of [`assign`](Self::assign).
    pub fn set(&self, index: &[isize], value: impl Into<Value>) -> Result<()> {
        let (element, scalar) =
            (self.element("set", index)?, value.into().to_scalar("set", self.dtype)?);
        element.write("set", |target| match is_synchronous(self.queue()) {
            // SAFETY: the target is one element, and the bytes are at least as long.
            true => unsafe {
                self.queue().upload(
                    target.array().address(),
                    scalar.to_bytes().as_ptr(),
                    self.dtype.size(),
                )
            },
            false => plan::assign("set", target, &Graph::scalar(scalar)),
        })
    }

    /// Checks now that its integers are indices for an axis of length `len`, and gives them counted
    /// from the start. Indexing by the result needs no further check, and so can be deferred.
    ///
    /// It computes nothing if the expression that defines them bounds them, or if they have been
    /// checked since they were last written.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!((-&a).defer()?.positions(Axis(0), 5)?.to_string(), "[4, 3]");
    /// assert!(a.positions(Axis(0), 2).is_err());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ElementType`] unless they are integers, [`Error::Index`] for one that is out of
    /// range, or else a [device error](Error#device-errors).
    pub fn positions(&self, axis: Axis, len: usize) -> Result<DynExpr> {
        let batch = batch::lock();
        let graph = as_indices(&batch.graph(self.part()));
        if graph.node()?.len() == 0 {
            return Ok(graph.typed());
        }
        let inside = -(len as i128)..len as i128;
        let known = graph
            .range()
            .map(<[i128; 2]>::from)
            .filter(|ends| ends.iter().all(|end| inside.contains(end)));
        let ends = known.map_or_else(|| self.extremes(), Ok)?;
        if let Some(index) = ends.into_iter().rfind(|end| !inside.contains(end)) {
            return Err(Error::Index { op: "an index", index, len, axis: axis.index() });
        }
        let graph = as_indices(&batch.graph(self.part()));
        let graph = if ends[0] < 0 { graph.unless(&graph.lt(0), &graph + len) } else { graph };
        Ok(if known.is_some_and(|ends| ends[0] >= 0) { graph } else { graph.min(len - 1).max(0) }
            .typed())
    }

    /// The least and the greatest of its integers, of which there are some.
    fn extremes(&self) -> Result<[i128; 2]> {
        self.read(|array| {
            let is_own = |it: &&(Layout, _, _)| (&it.0, it.1) == (&self.layout, self.dtype);
            if let Some(ends) = self
                .storage
                .with_stored(|it| it.extremes.as_deref().filter(is_own).map(|it| it.2))?
            {
                return Ok(ends);
            }
            let (all, distinct) = (
                (1 << self.shape().len()) - 1,
                Graph::array(array.with_layout(array.layout.distinct())),
            );
            let ends = [Reducer::Min, Reducer::Max]
                .map(|reducer| Graph::reduce(reducer, [distinct.clone()], all, false));
            let outputs = plan::evaluate(&ends.each_ref())?;
            let end = |at: usize| {
                Ok::<_, Error>(
                    Scalar::as_integer(outputs[at].array.scalar()?).expect("it is an integer"),
                )
            };
            let ends = [end(0)?, end(1)?];
            let kept = (!array.region.is_borrowed)
                .then(|| Box::new((self.layout.clone(), self.dtype, ends)));
            self.storage.with_stored(|stored| stored.extremes = kept).map(|()| ends)
        })
    }
}
