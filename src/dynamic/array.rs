//! The properties and the views of a dynamic array.

use super::{DType, DynArray, DynExpr, Value};
use crate::array::host;
use crate::backend::UsmKind;
use crate::error::{Error, Result};
use crate::expr::Typed;
use crate::layout::Reindex;
use crate::runtime::{MemorySpace, Placement, Queue};
use ndarray::Axis;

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
    pub fn dtype(&self) -> DType {
        DType::from_raw(self.storage.dtype)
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
    pub fn is_writable(&self) -> bool {
        self.is_writable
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
        self.storage.graph(&self.layout).typed()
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
        self.storage.read(&self.layout, |array| array.scalar().map(Value::of))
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
        self.storage.read(&self.layout, |array| host::copy(array, &MemorySpace::of(at))).typed()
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

    /// Each run of `len` consecutive positions along an axis, as a view that cannot be written. See
    /// [`Expr::sliding_windows`](crate::Expr::sliding_windows) for an example.
    ///
    /// # Errors
    /// Those that evaluating that method's result gives.
    pub fn sliding_windows(&self, axis: Axis, len: usize) -> Result<Self> {
        self.storage.force()?;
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
        Ok(Self { storage: self.storage.clone(), layout, is_writable })
    }
}
