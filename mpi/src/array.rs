//! From expressions to arrays, into arrays that exist, and back to ordinary ones.

use crate::cluster::Cluster;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graph::{Block, Graph};
use crate::partition::{Affine, Partition};
use crate::types::{DistArray, DistExpr, DistOperand, Sealed};
use crate::views::locate;
use std::ops::Range;
use usm_ndarray::dynamic::{DynArray, DynExpr};
use usm_ndarray::ndarray::{Array, Axis, Dimension, IxDyn, Slice, SliceArg, SliceInfoElem};
use usm_ndarray::{Element, UsmArray, UsmRef, UsmViewMut};

/// This rank's block of a graph, under its own split.
fn evaluated(graph: &Graph) -> Result<DynArray> {
    match &graph.node()?.split {
        Some(split) => graph.stored(&split.partition),
        None => Ok(graph.whole()?.eval()?),
    }
}

impl<T: Element, D: Dimension> DistExpr<'_, T, D> {
    /// The shape of the whole result. Nothing runs.
    ///
    /// # Errors
    /// The first error in building it.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(&self.graph.node()?.shape)
    }

    /// Computes it into a new array.
    ///
    /// # Errors
    /// Those of [`usm_ndarray::Expr::eval`] on any rank.
    pub fn eval(&self) -> Result<DistArray<T, D>> {
        self.graph.collectively("eval", || {
            let (node, local) = (self.graph.node()?, evaluated(&self.graph)?.into_typed()?);
            Ok(DistArray {
                cluster: self.graph.cluster().clone(),
                local,
                shape: node.shape.clone(),
                split: node.split.clone(),
            })
        })
    }

    /// Computes it, and gives every rank the whole result.
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval).
    pub fn gather(&self) -> Result<UsmArray<T, D>> {
        self.graph.collectively("gather", || Ok(evaluated(&self.graph.gathered())?.into_typed()?))
    }

    /// Computes it, and gives one rank the whole result.
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval), and [`Error::InvalidArgument`] if there is no such rank.
    pub fn gather_to(&self, root: usize) -> Result<Option<UsmArray<T, D>>> {
        let cluster = self.graph.cluster();
        self.graph.collectively("gather_to", || {
            cluster.expect_rank("gather_to", root)?;
            let whole = match &self.graph.node()?.split {
                Some(split) => {
                    // The blocks are computed where they are, and not all by the root.
                    let blocks = Block {
                        local: self.graph.local_in_memory(&split.partition)?,
                        split: Some(split.clone()),
                    };
                    Graph::block(Some(cluster), blocks).stored(&Partition::all_on(
                        root,
                        split.partition.len(),
                        cluster.size(),
                    ))?
                }
                None => evaluated(&self.graph)?,
            };
            Ok((cluster.rank() == root).then(|| whole.into_typed()).transpose()?)
        })
    }

    /// Computes it, and copies the whole result to every rank's host.
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval).
    pub fn to_ndarray(&self) -> Result<Array<T, D>> {
        self.graph.collectively("to_ndarray", || {
            Ok(self.graph.gathered().whole()?.typed().to_ndarray()?)
        })
    }

    /// Computes its one element, which every rank gets.
    ///
    /// # Errors
    /// Those of [`usm_ndarray::Expr::item`] on any rank.
    pub fn item(&self) -> Result<T> {
        self.graph
            .collectively("item", || Ok(self.graph.gathered().whole()?.typed::<T, D>().item()?))
    }
}

impl<T: Element, D: Dimension> DistArray<T, D> {
    /// The ranks that hold it.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The axis that it is split along, unless every rank has it all.
    pub fn split_axis(&self) -> Option<Axis> {
        self.split.as_ref().map(|split| Axis(split.axis))
    }

    /// The positions along the split axis that this rank holds.
    pub fn local_range(&self) -> Option<Range<usize>> {
        self.split.as_ref().map(|split| split.partition.range(self.cluster.rank()))
    }

    /// This rank's block.
    pub fn local(&self) -> &UsmArray<T, D> {
        &self.local
    }

    /// This rank's block, for a kernel or any other write.
    pub fn local_mut(&mut self) -> UsmViewMut<'_, T, D> {
        self.local.view_mut()
    }

    /// Gives up all but this rank's block.
    pub fn into_local(self) -> UsmArray<T, D> {
        self.local
    }

    /// The array as an expression.
    pub fn expr(&self) -> DistExpr<'_, T, D> {
        DistExpr::new(Sealed::<T>::into_graph(self))
    }

    /// As [`DistExpr::gather`].
    ///
    /// # Errors
    /// The same as that method's.
    pub fn gather(&self) -> Result<UsmArray<T, D>> {
        self.expr().gather()
    }

    /// As [`DistExpr::gather_to`].
    ///
    /// # Errors
    /// The same as that method's.
    pub fn gather_to(&self, root: usize) -> Result<Option<UsmArray<T, D>>> {
        self.expr().gather_to(root)
    }

    /// As [`DistExpr::to_ndarray`].
    ///
    /// # Errors
    /// The same as that method's.
    pub fn to_ndarray(&self) -> Result<Array<T, D>> {
        self.expr().to_ndarray()
    }

    /// Computes `value`, broadcast to this shape, into this array, which keeps its split.
    ///
    /// # Errors
    /// Those of [`UsmRef::assign`] on any rank. Other ranks may have written their blocks.
    pub fn assign<'a>(&mut self, value: impl DistOperand<'a, T>) -> Result<()> {
        self.write(&vec![(..).into(); self.shape.len()], value.into_graph(), false)
    }

    /// [`assign`](Self::assign) to the part that `s![..]` picks.
    ///
    /// # Errors
    /// The same as that method's.
    pub fn assign_slice<'a>(
        &mut self,
        info: impl SliceArg<D>,
        value: impl DistOperand<'a, T>,
    ) -> Result<()> {
        self.write(info.as_ref(), value.into_graph(), false)
    }

    /// [`assign`](Self::assign) of an expression that reads this array, as if every read came first.
    ///
    /// # Errors
    /// The same as that method's.
    pub fn update<'a, R: DistOperand<'a, T>>(
        &'a mut self,
        f: impl FnOnce(DistExpr<'a, T, D>) -> R,
    ) -> Result<()> {
        let value = f(DistExpr::new(self.expr().graph)).into_graph();
        self.write(&vec![(..).into(); self.shape.len()], value, true)
    }

    /// [`update`](Self::update) of the part that `s![..]` picks. `f` is given the whole array.
    ///
    /// # Errors
    /// The same as that method's.
    pub fn update_slice<'a, R: DistOperand<'a, T>>(
        &'a mut self,
        info: impl SliceArg<D>,
        f: impl FnOnce(DistExpr<'a, T, D>) -> R,
    ) -> Result<()> {
        let value = f(DistExpr::new(self.expr().graph)).into_graph();
        self.write(info.as_ref(), value, true)
    }

    fn write(&mut self, info: &[SliceInfoElem], value: Graph, reads_target: bool) -> Result<()> {
        let (own, cluster) = (self.expr().graph, self.cluster.clone());
        let (value, mut local) = (value.beside(&own), self.local.view_mut().into_dyn());
        value.collectively("assign", || {
            let mut shape = own.model()?.slice(info).shape()?.to_vec();
            let Some(split) = &self.split else {
                return Ok(local
                    .slice_mut(info)
                    .assign(value.aligned(&cluster, &shape, None).whole()?.typed::<T, IxDyn>())?);
            };
            // The part becomes a slice with a positive step along the split axis, and the value follows it.
            let ((at, axis, picked), mut value) = (locate(info, split.axis), value.clone());
            if info[at].is_index() {
                value = value.aligned(&cluster, &shape, None).insert_axis(axis);
                shape.insert(axis, 1);
            }
            let (len, mut value) = (shape[axis], value.aligned(&cluster, &shape, Some(axis)));
            let mut map = Affine::of(picked, split.partition.len(), len);
            if map.step < 0 {
                (map, value) = (
                    Affine { start: len as isize - 1, step: -1 }.then(map),
                    value.slice_axis(axis, Slice::new(0, None, -1)),
                );
            }
            let (partition, held) =
                (split.partition.slice(map, len), split.partition.range(cluster.rank()));
            let (mut info, range) = (info.to_vec(), partition.range(cluster.rank()));
            info[at] = if range.is_empty() {
                (..0).into()
            } else {
                map.then(Affine::shift(-(held.start as isize))).image(&range).into()
            };
            let (mut part, mut waiting) = (local.slice_mut(&info[..]), Vec::new());
            let mut assign = |piece: DynExpr, range: Range<usize>| {
                UsmRef::assign(
                    &mut part.slice_axis_mut(Axis(axis), range.into()),
                    piece.typed::<T, IxDyn>(),
                )
            };
            value.for_each_piece(&partition, |piece, range, is_all| {
                match reads_target && !is_all {
                    true => waiting.push((piece.eval()?, range)),
                    false => assign(piece, range)?,
                }
                Ok(())
            })?;
            Ok(waiting.into_iter().try_for_each(|(piece, range)| assign(piece.expr(), range))?)
        })
    }
}

impl<T: Element, D: Dimension> std::fmt::Debug for DistArray<T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { cluster, local, shape, .. } = self;
        write!(
            f,
            "DistArray(shape={shape:?}, {:?} of {:?} on {cluster:?}: {local})",
            self.local_range(),
            self.split_axis()
        )
    }
}
