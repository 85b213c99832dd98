//! Writing into an array that exists.

use super::{UsmArray, UsmRef, UsmViewMut};
use crate::element::{Element, Numeric};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, or_panic};
use crate::expr::operand::graph;
use crate::expr::operators::for_each_operator;
use crate::expr::{Expr, Operand, RightOperand};
use crate::graph::{Graph, Holder, Lease};
use crate::layout::Reindex;
use crate::plan::{self, Target};
use crate::runtime::Strided;
use ndarray::{Dimension, SliceArg};
use std::sync::Arc;
use usm_kernels::ops::Op;

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// Computes `value`, broadcast to this shape, into this array.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::<i32, _>::zeros((2, 2), &queue)?;
    /// let row = UsmArray::from_slice(&[1, 2], &queue)?;
    /// a.assign(&row * 10)?;
    /// assert_eq!(a.to_ndarray()?, array![[10, 20], [10, 20]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::BroadcastTo`] if `value` does not broadcast to this shape, and
    /// [`Error::MixedQueues`] if it is on another queue. Otherwise those of [`Expr::eval`].
    pub fn assign<'a>(&mut self, value: impl RightOperand<'a, T>) -> Result<()> {
        plan::assign("assign", self.target(), &graph(value))
    }

    /// Sets every element to `value`.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// a.slice_mut(s![2..]).fill(0)?;
    /// assert_eq!(a.to_vec()?, [1, 2, 0, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors).
    pub fn fill(&mut self, value: T) -> Result<()> {
        plan::assign("fill", self.target(), &graph(value))
    }

    /// [`assign`](Self::assign) of an expression that reads this array, as if every read came
    /// first. It needs a temporary only if an element depends on others of the array.
    ///
    /// Once `f` has returned, it is an error for another thread to evaluate its argument.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 4], &queue)?;
    /// a.update(|a| a.slice(s![..;-1]) - &a)?;
    /// assert_eq!(a.to_vec()?, [3, 0, -3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`assign`](Self::assign).
    pub fn update<'a, R: RightOperand<'a, T>>(
        &'a mut self,
        f: impl FnOnce(Expr<'a, T, D>) -> R,
    ) -> Result<()> {
        let value = lend(&self.raw, f);
        plan::assign("update", self.target(), &value)
    }

    /// [`update`](Self::update) of the part that `s![..]` picks. `f` is given the whole array.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 4, 8], &queue)?;
    /// a.update_slice(s![1..], |a| a.slice(s![1..]) + a.slice(s![..-1]))?;
    /// assert_eq!(a.to_vec()?, [1, 3, 6, 12]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`try_slice`](Self::try_slice) and of [`assign`](Self::assign).
    pub fn update_slice<'a, R: RightOperand<'a, T>>(
        &'a mut self,
        info: impl SliceArg<D>,
        f: impl FnOnce(Expr<'a, T, D>) -> R,
    ) -> Result<()> {
        let (op, raw) = ("update_slice", &self.raw);
        let part =
            raw.with_layout(raw.layout.reindex(&Reindex::slice(op, raw.shape(), info.as_ref())?));
        let value = lend(raw, f);
        // SAFETY: it is a slice of a unique borrow, and the lease has ended.
        plan::assign(op, unsafe { Target::new(&part) }, &value)
    }

    /// Adds `alpha` times an operand that broadcasts to this shape.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2], &queue)?;
    /// let b = UsmArray::from_slice(&[10, 20], &queue)?;
    /// a.scaled_add(2, &b)?;
    /// assert_eq!(a.to_vec()?, [21, 42]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`assign`](Self::assign).
    #[doc(alias = "axpy")]
    pub fn scaled_add<'a>(&mut self, alpha: T, other: impl Operand<'a, T>) -> Result<()>
    where
        T: Numeric,
    {
        compound_assign("scaled_add", Op::Add, self.target(), graph::<T>(alpha) * graph(other))
    }

    pub(super) fn target(&mut self) -> Target<'_> {
        // SAFETY: the borrow is unique, and no writable type has a layout that overlaps itself.
        unsafe { Target::new(&self.raw) }
    }
}

/// The graph that `f` makes from an array which is about to be written. From then on no other
/// thread can read the array through what `f` was given.
fn lend<'a, T: 'a, D, R: RightOperand<'a, T>>(
    raw: &Strided,
    f: impl FnOnce(Expr<'a, T, D>) -> R,
) -> Graph {
    let lease = Arc::new(Lease::default());
    let value = graph(f(Expr::new(Graph::held_array(raw.clone(), Holder::Lease(lease.clone())))));
    lease.end();
    value
}

fn compound_assign(name: &'static str, op: Op, target: Target<'_>, other: Graph) -> Result<()> {
    let other = if other.shape()?.is_empty() {
        other
    } else {
        other.broadcast(name, target.array().shape())
    };
    plan::assign(name, target, &Graph::op(op, None, [target.graph(), other]))
}

macro_rules! in_place {
    ($array:ty; $op:ident $method:ident $assign:ident $assign_method:ident $family:ident) => {
        /// Runs at once.
        ///
        /// # Panics
        /// Where [`UsmRef::update`] would return an error.
        impl<'a, T: crate::$family, D: Dimension, R: RightOperand<'a, T>> std::ops::$assign<R>
            for $array
        {
            #[track_caller]
            fn $assign_method(&mut self, other: R) {
                or_panic(compound_assign(
                    stringify!($assign_method),
                    Op::$op,
                    self.target(),
                    graph(other),
                ));
            }
        }
    };
}
for_each_operator!(in_place!(UsmRef<T, D>;));
for_each_operator!(in_place!(UsmArray<T, D>;));
for_each_operator!(in_place!(UsmViewMut<'_, T, D>;));
