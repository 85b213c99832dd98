//! The two types, and how an expression is made from the operands of a method.

use super::batch::{self, Part};
use super::dtype::{Family, Kind, promote};
use super::storage::Storage;
use super::value::Value;
use crate::error::{Error, Result};
use crate::expr::Typed;
use crate::graph::Graph;
use crate::layout::Layout;
use crate::plan::Output;
use crate::runtime::Strided;
use std::sync::Arc;
use usm_kernels::DType;

/// An array of any element type and rank. Its clones and views share its elements, so a write
/// through one shows in all.
///
/// [`expr`](Self::expr) gives the methods that compute.
#[derive(Clone)]
pub struct DynArray {
    pub(super) storage: Arc<Storage>,
    /// It counts elements of `dtype`, which need not be the type of the storage.
    pub(super) layout: Layout,
    pub(super) dtype: DType,
    /// If it is, the layout reaches no element twice.
    pub(super) is_writable: bool,
}

/// A computation of any element type and rank that has not run yet. It keeps alive what it reads.
///
/// Once an array that it reads has been written, evaluating it is an error. To keep its value
/// across a write, [`defer`](Self::defer) it.
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct DynExpr(pub(super) Source);

#[derive(Clone)]
pub(super) enum Source {
    Graph(Graph),
    /// A scalar that takes its type from the other operands.
    Weak(Value),
}

impl DynArray {
    pub(super) fn part(&self) -> Part<'_> {
        Part { storage: &self.storage, layout: &self.layout, dtype: self.dtype }
    }

    /// Calls `f` with its elements in memory.
    pub(super) fn read<R>(&self, f: impl FnOnce(&Strided) -> Result<R>) -> Result<R> {
        batch::lock().read(self.part(), f)
    }
}

impl Typed<DynExpr> for Graph {
    fn typed(self) -> DynExpr {
        DynExpr(Source::Graph(self))
    }
}

impl Typed<DynArray> for Output {
    fn typed(self) -> DynArray {
        DynArray {
            storage: Storage::stored(&self.array, self.block, None),
            dtype: self.array.dtype,
            layout: self.array.layout,
            is_writable: true,
        }
    }
}

impl Typed<[DynArray; 4]> for [Output; 4] {
    fn typed(self) -> [DynArray; 4] {
        self.map(Typed::typed)
    }
}

/// The type that some operands are promoted to, and then converted to for a method's families.
pub(super) fn common_type(
    op: &'static str,
    families: &[Family],
    operands: &[&DynExpr],
) -> Result<DType> {
    let (mut strong, mut weak, mut float) = (None, Kind::Bool, DType::F64);
    for operand in operands {
        match &operand.0 {
            Source::Weak(value) => weak = weak.max(value.kind()),
            Source::Graph(graph) => {
                let own = graph.dtype()?;
                strong = Some(
                    strong.filter(|&other| other != own).map_or(own, |other| promote(other, own)),
                );
                float = if graph.widest_float() == DType::F32 { DType::F32 } else { float };
            }
        }
    }
    let strong = strong.unwrap_or(DType::Bool);
    let promoted = match weak {
        _ if weak <= Kind::of(strong) => strong,
        Kind::Complex => if strong.is_float() { strong } else { float }.complex(),
        Kind::Float => float,
        _ => DType::I64,
    };
    let admit = |dtype, family: &Family| {
        family.admit(dtype, float).ok_or_else(|| Error::wrong_type(op, dtype))
    };
    let dtype = families.iter().try_fold(promoted, admit)?;
    operands.iter().try_for_each(|it| {
        if let Source::Weak(value) = it.0 { value.to_scalar(op, dtype).map(drop) } else { Ok(()) }
    })?;
    Ok(dtype)
}

impl DynExpr {
    /// Its graph, converted to a type.
    pub(super) fn converted(&self, op: &'static str, dtype: &Result<DType>) -> Graph {
        match (&self.0, dtype) {
            (Source::Graph(graph), Ok(dtype)) => graph.cast(*dtype),
            (Source::Weak(value), Ok(dtype)) => {
                value.to_scalar(op, *dtype).map(Graph::scalar).into()
            }
            (_, Err(error)) => Err(error.clone()).into(),
        }
    }

    /// Its graph, in its own type or else in the default one of its kind.
    pub(super) fn graph(&self) -> Graph {
        match &self.0 {
            Source::Graph(graph) => graph.clone(),
            Source::Weak(_) => self.converted("scalar", &common_type("scalar", &[], &[self])),
        }
    }

    /// Its graph, which must be of `bool`.
    pub(super) fn mask(&self, op: &'static str) -> Graph {
        let graph = self.graph();
        graph.and_then(|node| {
            if node.dtype == DType::Bool {
                Ok(graph.clone())
            } else {
                Err(Error::wrong_type(op, node.dtype))
            }
        })
    }
}

/// The graphs of some operands, in their common type.
pub(super) fn promoted(
    op: &'static str,
    families: &[Family],
    operands: impl IntoIterator<Item: Into<DynExpr>>,
) -> Vec<Graph> {
    let operands: Vec<DynExpr> = operands.into_iter().map(Into::into).collect();
    let dtype = common_type(op, families, &Vec::from_iter(&operands));
    operands.iter().map(|operand| operand.converted(op, &dtype)).collect()
}
