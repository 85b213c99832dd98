//! A device function in an expression.

use super::dispatch::Dispatcher;
use super::instance::Instance;
use super::signature::Call;
use crate::element::{Element, dtype};
use crate::error::{Error, Result};
use crate::expr::operand::graph;
use crate::expr::{Expr, Max, Operand};
use crate::graph::Graph;
use ndarray::{DimMax, Dimension};
use smallvec::SmallVec;
use std::marker::PhantomData;
use usm_kernels::DType;
use usm_kernels::lang::syntax::{Input, Type};
use usm_kernels::ops::Custom;

/// Operands of any element types, which last for `'a` and broadcast to rank `D`.
pub struct Operands<'a, D> {
    graphs: SmallVec<[Graph; 4]>,
    dtypes: SmallVec<[DType; 8]>,
    marker: PhantomData<(&'a (), D)>,
}

#[doc(hidden)]
impl<'a, D: Dimension> Operands<'a, D> {
    pub fn new<T: Element, X: Operand<'a, T, Dim = D>>(first: X) -> Self {
        let (graphs, dtypes) = (SmallVec::new(), SmallVec::new());
        Self { graphs, dtypes, marker: PhantomData }.push::<T, D>(graph(first))
    }

    pub fn and<T: Element, X: Operand<'a, T>>(self, next: X) -> Operands<'a, Max<D, X::Dim>>
    where
        D: DimMax<X::Dim>,
    {
        self.push::<T, _>(graph(next))
    }

    fn push<T: Element, E>(self, operand: Graph) -> Operands<'a, E> {
        let Self { mut graphs, mut dtypes, .. } = self;
        graphs.push(operand);
        dtypes.push(dtype::<T>());
        Operands { graphs, dtypes, marker: PhantomData }
    }

    pub fn map<R: Element>(self, through: &Dispatcher, f: &'static Instance) -> Expr<'a, R, D> {
        Expr::new(apply(through, f, self.graphs, &self.dtypes, dtype::<R>()).into())
    }
}

fn apply(
    dispatcher: &Dispatcher,
    instance: &'static Instance,
    graphs: SmallVec<[Graph; 4]>,
    dtypes: &[DType],
    result: DType,
) -> Result<Graph> {
    if !dispatcher.has(instance) {
        let inputs = dtypes.iter().map(|&dtype| Input::Value(Type::Scalar(dtype)));
        return Err(dispatcher.no_signature(&Call::of_function(instance, inputs)));
    }
    let mapped = instance.operator(dtypes)?;
    if mapped.result() != result {
        let reason = format!("on a device it gives {}, not {result}", mapped.result());
        return Err(Error::invalid(instance.function.name, reason));
    }
    Ok(Graph::custom(Custom(mapped), result, graphs))
}
