//! The array, the expression, and what can stand in one.

use crate::cluster::Cluster;
use crate::graph::{Block, Graph};
use crate::partition::Split;
use std::marker::PhantomData;
use usm_ndarray::dynamic::DynExpr;
use usm_ndarray::ndarray::{Dimension, Ix0};
use usm_ndarray::{Element, Expr, UsmArray, UsmRef, UsmView, scalar};

/// An array of which each rank holds one block along one axis, in the order of the ranks.
///
/// One that is not split, such as the sum along the split axis, is whole on every rank.
pub struct DistArray<T: Element, D: Dimension> {
    pub(crate) cluster: Cluster,
    pub(crate) local: UsmArray<T, D>,
    pub(crate) shape: Vec<usize>,
    pub(crate) split: Option<Split>,
}

/// A computation on distributed arrays that has not run yet. It borrows the arrays that it reads.
///
/// Building one sends nothing and never fails: it keeps the first error. Each method is that of
/// [`Expr`] with the same name.
#[must_use = "an expression does nothing until it is evaluated"]
pub struct DistExpr<'a, T, D> {
    pub(crate) graph: Graph,
    marker: PhantomData<(&'a T, D)>,
}

impl<T, D> DistExpr<'_, T, D> {
    /// `graph` has this element type and rank, and the lifetime covers all that it borrows.
    pub(crate) fn new(graph: Graph) -> Self {
        Self { graph, marker: PhantomData }
    }
}

impl<T, D> Clone for DistExpr<'_, T, D> {
    fn clone(&self) -> Self {
        Self::new(self.graph.clone())
    }
}

/// An expression without its types and its lifetime. Whatever holds the result must have that lifetime.
pub(crate) fn erased<T: Element, D: Dimension>(expr: Expr<'_, T, D>) -> DynExpr {
    // SAFETY: only the lifetime changes, and each caller gives it to the `DistExpr` that holds the result.
    unsafe { std::mem::transmute::<Expr<'_, T, D>, Expr<'static, T, D>>(expr) }.into()
}

/// What can stand in a [`DistExpr`]: another, a [`DistArray`], or a scalar, an array or an expression that
/// is the same on every rank. It is sealed.
#[expect(private_bounds, reason = "it is sealed")]
pub trait DistOperand<'a, T>: Sealed<T> {
    /// Its rank.
    type Dim: Dimension;
}

pub(crate) trait Sealed<T>: Sized {
    fn into_graph(self) -> Graph;
}

impl<T: Element> DistOperand<'_, T> for T {
    type Dim = Ix0;
}

impl<T: Element> Sealed<T> for T {
    fn into_graph(self) -> Graph {
        scalar(self).into_graph()
    }
}

macro_rules! operands {
    ($($type:ty, |$this:ident| $graph:expr;)*) => { $(
        impl<'b, 'a: 'b, T: Element, D: Dimension> DistOperand<'b, T> for $type {
            type Dim = D;
        }

        impl<'a, T: Element, D: Dimension> Sealed<T> for $type {
            fn into_graph(self) -> Graph {
                let $this = self;
                $graph
            }
        }
    )* };
}

operands! {
    DistExpr<'a, T, D>, |expr| expr.graph;
    &DistExpr<'a, T, D>, |expr| expr.graph.clone();
    &'a DistArray<T, D>, |array| Graph::block(Some(&array.cluster), Block { local: erased(array.local.expr()), split: array.split.clone() });
    Expr<'a, T, D>, |expr| Graph::replicated(None, erased(expr));
    &Expr<'a, T, D>, |expr| expr.clone().into_graph();
    &'a UsmRef<T, D>, |array| array.expr().into_graph();
    &'a UsmArray<T, D>, |array| array.expr().into_graph();
    UsmView<'a, T, D>, |view| view.expr().into_graph();
}
