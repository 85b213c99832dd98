//! Writing into an array that exists.

use super::{UsmArray, UsmRef, UsmViewMut};
use crate::element::Element;
use crate::error::{Result, or_panic};
use crate::expr::operand::graph;
use crate::expr::operators::for_each_operator;
use crate::expr::{Expr, Operand};
use crate::layout::Reindex;
use crate::plan::{self, Graph};
use crate::runtime::Strided;
use ndarray::{Dimension, SliceArg};
use usm_kernels::ops::Op;

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// Computes `value`, broadcast to this shape, into this array.
    pub fn assign<'a>(&mut self, value: impl Operand<'a, T>) -> Result<()> {
        plan::assign("assign", &self.raw, &graph(value))
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        plan::assign("fill", &self.raw, &graph(value))
    }

    /// [`assign`](Self::assign) of an expression that reads this array, as if every read came
    /// first. It needs a temporary only if an element depends on others of the array.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 4], &queue)?;
    /// a.update(|a| a.slice(s![..;-1]) - &a)?;
    /// assert_eq!(a.to_vec()?, [3, 0, -3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn update<'a, R: Operand<'a, T>>(
        &'a mut self,
        f: impl FnOnce(Expr<'a, T, D>) -> R,
    ) -> Result<()> {
        let value = f(Expr::new(Graph::array(self.raw.clone(), None)));
        plan::assign("update", &self.raw, &graph(value))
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
    pub fn update_slice<'a, R: Operand<'a, T>>(
        &'a mut self,
        info: impl SliceArg<D>,
        f: impl FnOnce(Expr<'a, T, D>) -> R,
    ) -> Result<()> {
        let (op, raw) = ("update_slice", &self.raw);
        let part = raw.layout.reindex(&Reindex::slice(op, raw.shape(), info.as_ref())?);
        let value = f(Expr::new(Graph::array(raw.clone(), None)));
        plan::assign(op, &raw.with_layout(part), &graph(value))
    }
}

fn combine(name: &'static str, op: Op, target: &Strided, other: Graph) -> Result<()> {
    let other =
        if other.shape()?.is_empty() { other } else { other.broadcast(name, target.shape()) };
    plan::assign(name, target, &Graph::binary(op, Graph::array(target.clone(), None), other))
}

macro_rules! in_place {
    ($holder:ty; $op:ident $method:ident $assign:ident $assign_method:ident $family:ident) => {
        /// Runs at once, and panics where [`UsmRef::update`] would return an error.
        impl<'a, T: crate::$family, D: Dimension, R: Operand<'a, T>> std::ops::$assign<R>
            for $holder
        {
            #[track_caller]
            fn $assign_method(&mut self, other: R) {
                or_panic(combine(stringify!($assign_method), Op::$op, &self.raw, graph(other)));
            }
        }
    };
}
for_each_operator!(in_place!(UsmRef<T, D>;));
for_each_operator!(in_place!(UsmArray<T, D>;));
for_each_operator!(in_place!(UsmViewMut<'_, T, D>;));
