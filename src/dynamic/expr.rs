//! The methods of a dynamic expression that are in no list: its properties, its evaluation, and the
//! functions that create or join expressions.

use super::dtype::Family;
use super::types::{Source, promoted};
use super::{DType, DynArray, DynExpr, Value, batch};
use crate::algorithms::{convolution, joining, products, selection};
use crate::error::Result;
use crate::expr::Typed;
use crate::graph::Graph;
use crate::plan;
use crate::runtime::{MemorySpace, Placement};
#[cfg(doc)]
use crate::{error::Error, expr::Expr};
use ndarray::Axis;

#[inline]
fn deferred(batch: &batch::Batch, graph: &Graph) -> Result<DynArray> {
    let (layout, dtype) = (graph.node()?.layout(), graph.dtype()?);
    Ok(DynArray { storage: batch.defer(graph.clone())?, layout, dtype, is_writable: true })
}

impl DynExpr {
    /// `value` all over a shape. It takes no memory.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let sevens = DynExpr::full(&[2], 7, DType::I32, &queue);
    /// assert_eq!(sevens.typed::<i32, Ix1>().to_vec()?, [7, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::InvalidArgument`] if an integer is out of the type's range.
    #[doc(alias = "zeros", alias = "ones")]
    pub fn full(
        shape: &[usize],
        value: impl Into<Value>,
        dtype: DType,
        at: impl Placement,
    ) -> Self {
        let (like, value) =
            (Graph::located(MemorySpace::of(at)), value.into().to_scalar("full", dtype.raw()));
        Graph::from(value.map(|value| Graph::fill("full", [like], shape, value))).typed()
    }

    /// The shape of the result.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!((&a * 2).shape()?, [2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// The first error in building the expression.
    pub fn shape(&self) -> Result<&[usize]> {
        match &self.0 {
            Source::Graph(graph) => graph.shape(),
            Source::Weak(_) => Ok(&[]),
        }
    }

    /// The element type of the result.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!((&a * 0.5).dtype()?, DType::F64);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// The first error in building the expression.
    pub fn dtype(&self) -> Result<DType> {
        self.graph().dtype().map(DType::from_raw)
    }

    /// Each element converted as [`Expr::cast`] converts.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[2.5f32], &queue)?);
    /// assert_eq!(a.expr().cast(DType::I32).typed::<i32, Ix1>().to_vec()?, [2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "astype")]
    pub fn cast(&self, dtype: DType) -> Self {
        self.converted("cast", &Ok(dtype.raw())).typed()
    }

    /// `x` where this is true, and `y` elsewhere.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.expr().greater(1).if_else(&a, 0).typed::<i32, Ix1>().to_vec()?, [0, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::ElementType`] unless this is of `bool`.
    #[doc(alias = "where")]
    pub fn if_else(&self, x: impl Into<Self>, y: impl Into<Self>) -> Self {
        let both = promoted("if_else", &[], [x.into(), y.into()]);
        self.mask("if_else").if_else(&both[0], &both[1]).typed()
    }

    /// The same elements in row-major order under another shape.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.expr().to_shape(&[2, 1]).shape()?, [2, 1]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Expr::to_shape`].
    #[doc(alias = "reshape")]
    pub fn to_shape(&self, shape: &[usize]) -> Self {
        self.graph().reshape("to_shape", shape).typed()
    }

    /// All the elements in row-major order, as a vector.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.expr().insert_axis(Axis(0)).flatten().shape()?, [2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn flatten(&self) -> Self {
        self.graph().flatten("flatten").typed()
    }

    /// Each run of `len` consecutive positions along an axis: see [`Expr::sliding_windows`].
    pub fn sliding_windows(&self, axis: Axis, len: usize) -> Self {
        convolution::sliding_windows(&self.graph(), axis.index(), len).typed()
    }

    /// Joins operands end to end along an axis: see [`concatenate`](crate::concatenate).
    pub fn concatenate(axis: Axis, parts: impl IntoIterator<Item: Into<Self>>) -> Self {
        Graph::from(joining::concatenate(
            "concatenate",
            axis.index(),
            promoted("concatenate", &[], parts),
        ))
        .typed()
    }

    /// Joins operands of one shape along a new axis: see [`stack`](crate::stack).
    pub fn stack(axis: Axis, parts: impl IntoIterator<Item: Into<Self>>) -> Self {
        Graph::from(joining::stack(axis.index(), promoted("stack", &[], parts))).typed()
    }

    /// Einstein summation: see [`einsum`](crate::einsum).
    pub fn einsum(subscripts: &str, operands: impl IntoIterator<Item: Into<Self>>) -> Self {
        Graph::from(products::einsum(subscripts, &promoted("einsum", &[Family::Numeric], operands)))
            .typed()
    }

    /// Describes the launches that evaluating it would make: see [`Expr::explain`].
    ///
    /// # Errors
    /// The same as that method's.
    pub fn explain(&self) -> Result<String> {
        plan::explain(&self.graph())
    }

    /// Computes it into a new array, and returns without waiting for the device.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!((&a * 10).eval()?.to_string(), "[10, 20]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Expr::eval`], [`Error::ElementType`] if a method does not take its operand's
    /// type, and [`Error::InvalidArgument`] if an array that it reads has been written since.
    pub fn eval(&self) -> Result<DynArray> {
        plan::evaluate_one(&self.graph(), None).typed()
    }

    /// A new array that is computed only when it must be, and until then fuses with what reads it.
    ///
    /// Nothing but time shows the difference from [`eval`](Self::eval). All deferred arrays that have
    /// not been dropped are computed together, as soon as the elements of one are needed or an array
    /// that an expression reads is written.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let before = (&a * 10).defer()?;
    /// a.assign(0)?;
    /// assert_eq!(before.to_string(), "[10, 20]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval). A [device error](Error#device-errors) may come only when the
    /// array is used.
    pub fn defer(&self) -> Result<DynArray> {
        let (batch, graph) = (batch::lock(), self.graph());
        let array = deferred(&batch, &graph)?;
        batch.settle(&array.storage, &graph).map(|()| array)
    }

    /// Defers expressions that share their work, such as the factors of a matrix. Even those that
    /// must be computed at once are then computed together.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &Queue::new()?)?);
    /// assert_eq!(DynExpr::defer_all(&[&a + 1, &a * 3])?[1].to_string(), "[3, 6]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`defer`](Self::defer).
    pub fn defer_all(all: &[Self]) -> Result<Vec<DynArray>> {
        let (batch, graphs) = (batch::lock(), Vec::from_iter(all.iter().map(Self::graph)));
        let arrays =
            graphs.iter().map(|graph| deferred(&batch, graph)).collect::<Result<Vec<_>>>()?;
        arrays
            .iter()
            .zip(&graphs)
            .try_for_each(|(array, graph)| batch.settle(&array.storage, graph))?;
        Ok(arrays)
    }

    /// Whether two expressions are seen at a glance to have the same value: they apply the same
    /// operators to the same elements. `false` says nothing.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert!((&a + 1).is_same(&(&a + 1)));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn is_same(&self, other: &Self) -> bool {
        self.graph().is_same(&other.graph())
    }

    /// NumPy's `x[i, j]`: the indices broadcast together, and take the place of the first axes.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let matrix = DynExpr::stack(Axis(0), [a.expr(), &a * 10]);
    /// assert_eq!(matrix.select_points([&a - 1, 2 - &a]).to_string(), "[2, 10]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn select_points(&self, indices: impl IntoIterator<Item: Into<Self>>) -> Self {
        let indices: Vec<_> =
            indices.into_iter().map(|it| selection::as_indices(&it.into().graph())).collect();
        Graph::from(selection::select_points(&self.graph(), &indices)).typed()
    }

    /// Computes its one element, and waits for it.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.expr().sum().item()?, Value::Integer(3));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval) and of [`DynArray::item`].
    pub fn item(&self) -> Result<Value> {
        if let Source::Weak(value) = self.0 {
            return Ok(value);
        }
        self.eval()?.item()
    }
}
