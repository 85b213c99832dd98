//! The properties and the views of a dynamic array.

use super::{DType, DynArray, DynExpr, Value, batch};
use crate::array::host;
use crate::backend::UsmKind;
use crate::error::{Error, Result};
use crate::expr::Typed;
use crate::layout::{Layout, Reindex};
use crate::runtime::{MemorySpace, Placement, Queue};
use ndarray::{Axis, Order};
use std::sync::Arc;

impl DynArray {
    /// Its element type.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.dtype(), DType::I32);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[inline]
    pub fn dtype(&self) -> DType {
        DType::from_raw(self.dtype)
    }

    /// The length of each axis.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.shape(), [2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The stride of each axis, in elements.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.strides(), [1]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.layout.strides
    }

    /// The queue that computes on it.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.queue(), &queue);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.storage.space.queue
    }

    /// The kind of memory that it is in.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.kind(), UsmKind::Device);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[inline]
    pub fn kind(&self) -> UsmKind {
        self.storage.space.kind
    }

    /// Whether it can be written. A view that reaches an element twice cannot.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert!(!a.broadcast(&[3, 2])?.is_writable());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Whether its elements are still to be computed.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert!((&a + 1).defer()?.is_deferred());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn is_deferred(&self) -> bool {
        let _batch = batch::lock();
        self.storage.definition().is_some()
    }

    /// Whether its elements lie in this order with no gaps.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert!(!a.flip(Axis(0))?.is_contiguous(usm_ndarray::ndarray::Order::RowMajor));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn is_contiguous(&self, order: Order) -> bool {
        self.layout.is_contiguous(order)
    }

    /// Whether both are views of one array.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert!(a.shares_storage(&a.slice(s![1..])?));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// Whether both are the same elements of one array, in the same places.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert!(a.is_same_view(&a.slice(s![..])?));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn is_same_view(&self, other: &Self) -> bool {
        self.shares_storage(other) && self.dtype == other.dtype && self.layout == other.layout
    }

    /// The array as an expression, which has the methods that compute.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.expr().max().item()?, Value::Integer(2));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn expr(&self) -> DynExpr {
        batch::lock().graph(self.part()).typed()
    }

    /// Its one element. It waits for queued work.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.slice(s![1])?.item()?, Value::Integer(2));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if it has more than one element, or none. Otherwise a [device
    /// error](Error#device-errors).
    pub fn item(&self) -> Result<Value> {
        if self.layout.len() != 1 {
            return Err(Error::invalid(
                "item",
                format!("shape {:?} is not one element", self.shape()),
            ));
        }
        self.read(|array| array.scalar().map(Value::of))
    }

    /// A contiguous copy on any queue, in any kind of memory.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.copy_to((&queue, UsmKind::Host))?.kind(), UsmKind::Host);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors) of either queue.
    #[doc(alias = "to_device")]
    pub fn copy_to(&self, at: impl Placement) -> Result<Self> {
        self.read(|array| host::copy(array, &MemorySpace::of(at))).typed()
    }

    /// The same elements in row-major order under another shape. It copies only if it must.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.to_shape(&[1, 2])?.shape(), [1, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmRef::to_shape`](crate::UsmRef::to_shape).
    #[doc(alias = "reshape")]
    pub fn to_shape(&self, shape: &[usize]) -> Result<Self> {
        match self.layout.reshape("to_shape", shape)? {
            Some(layout) => Ok(Self { layout, ..self.clone() }),
            None => self.expr().to_shape(shape).defer(),
        }
    }

    /// A view of the real parts of complex numbers, and one of their imaginary parts.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let z = a.expr().cast(DType::ComplexF32).eval()?;
    /// z.split_complex()?[1].assign(3)?;
    /// assert_eq!(z.to_string(), "[1+3i, 2+3i]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ElementType`] unless it is complex.
    pub fn split_complex(&self) -> Result<[Self; 2]> {
        if !self.dtype.is_complex() {
            return Err(Error::wrong_type("split_complex", self.dtype));
        }
        let (Layout { shape, strides, offset }, dtype) = (&self.layout, self.dtype.real());
        Ok([0, 1].map(|part| {
            let strides = strides.iter().map(|stride| 2 * stride).collect();
            let offset = 2 * offset + if self.layout.is_empty() { 0 } else { part };
            Self { layout: Layout { shape: shape.clone(), strides, offset }, dtype, ..self.clone() }
        }))
    }

    /// A view of its bytes as elements of another type. If that has another size, the last axis
    /// must have no gaps, and its length changes.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.reinterpret(DType::U8)?.shape(), [8]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the bytes do not make whole, aligned elements, or only one of the
    /// two types is `bool`. Otherwise a [device error](Error#device-errors).
    pub fn reinterpret(&self, dtype: DType) -> Result<Self> {
        let (op, dtype, mut layout) = ("reinterpret", dtype.raw(), self.layout.clone());
        let refuse = |reason: &str| {
            Err(Error::invalid(op, format!("{} is not {dtype}: {reason}", self.dtype)))
        };
        let (old, new, last) =
            (self.dtype.size(), dtype.size(), layout.shape.len().wrapping_sub(1));
        self.queue().device().check_dtype(op, dtype)?;
        if (dtype == usm_kernels::DType::Bool) != (self.dtype == usm_kernels::DType::Bool) {
            return refuse("a bool is only 0 or 1, so use `cast`");
        } else if self
            .read(|array| Ok(array.region.address().misalignment(dtype.storage().size())))?
            != 0
        {
            return refuse("its memory is not aligned for that");
        } else if old != new {
            if layout
                .shape
                .get(last)
                .is_none_or(|&len| len > 1 && layout.strides[last] != 1 && !layout.is_empty())
            {
                return refuse("it needs a last axis with no gaps");
            }
            let others = (0..last)
                .filter(|&axis| layout.shape[axis] > 1)
                .map(|axis| layout.strides[axis].unsigned_abs());
            if others
                .chain([layout.shape[last], layout.offset])
                .any(|count| !(count * old).is_multiple_of(new))
            {
                return refuse("its rows are not whole numbers of those");
            }
            layout
                .strides
                .iter_mut()
                .for_each(|stride| *stride = *stride * old as isize / new as isize);
            (layout.shape[last], layout.strides[last]) = (layout.shape[last] * old / new, 1);
            layout.offset = layout.offset * old / new;
        }
        Ok(Self { layout, dtype, ..self.clone() })
    }

    /// Each run of `len` consecutive positions along an axis, as a view that cannot be written. See
    /// [`Expr::sliding_windows`](crate::Expr::sliding_windows) for an example.
    ///
    /// # Errors
    /// Those that evaluating that method's result gives.
    pub fn sliding_windows(&self, axis: Axis, len: usize) -> Result<Self> {
        batch::lock().force(&self.storage)?;
        let windows =
            self.view(|shape| Reindex::windows("sliding_windows", shape, axis.index(), len))?;
        Ok(Self { is_writable: false, ..windows })
    }

    /// The view that `select` picks, given the shape. It must reach no element twice, except by
    /// broadcasting.
    pub(super) fn view(&self, select: impl FnOnce(&[usize]) -> Result<Reindex>) -> Result<Self> {
        let layout = self.layout.reindex(&select(self.shape())?);
        let is_writable =
            self.is_writable && (layout.is_empty() || layout.distinct().shape == layout.shape);
        Ok(Self { storage: self.storage.clone(), layout, dtype: self.dtype, is_writable })
    }
}
