//! From ordinary arrays and expressions to distributed ones.

use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::graph::{Block, Graph};
use crate::partition::{Partition, Split, with_len};
use crate::types::{DistArray, DistExpr, DistOperand, erased};
use usm_ndarray::dynamic::{DType, DynExpr};
use usm_ndarray::ndarray::{Axis, Dimension, IntoDimension};
use usm_ndarray::{Element, UsmArray, UsmRef, indices, scalar};

impl Cluster {
    /// An operand that is the same on every rank, as a distributed expression that is not split.
    pub fn replicated<'a, T: Element, R: DistOperand<'a, T>>(
        &self,
        value: R,
    ) -> DistExpr<'a, T, R::Dim> {
        let here =
            Graph::replicated(Some(self), DynExpr::full(&[], true, DType::Bool, self.queue()));
        let value = value.into_graph().beside(&here).gathered();
        // A scalar has no queue.
        DistExpr::new(match value.node().is_ok_and(|node| node.shape.is_empty()) {
            true => {
                Graph::elementwise("replicated", vec![here, value], |x| x[0].if_else(&x[1], &x[1]))
            }
            false => value,
        })
    }

    /// An operand that is the same on every rank, split along an axis into even blocks.
    ///
    /// Each rank computes only its own block of an expression. So with a draw of [`Rng`](usm_ndarray::Rng),
    /// any number of ranks get the numbers that one device would.
    pub fn split<'a, T: Element, R: DistOperand<'a, T>>(
        &self,
        value: R,
        axis: Axis,
    ) -> DistExpr<'a, T, R::Dim> {
        self.replicated(value).resplit(axis)
    }

    /// Each element's coordinate along one axis of a shape, split along another or the same.
    pub fn indices<E: IntoDimension>(
        &self,
        shape: E,
        along: Axis,
        split: Axis,
    ) -> DistExpr<'static, i64, E::Dim> {
        self.split(indices(shape, along, self.queue()), split)
    }
}

impl<T: Element, D: Dimension> DistArray<T, D> {
    /// One value everywhere, split along an axis into even blocks.
    ///
    /// # Errors
    /// Those of [`DistExpr::eval`].
    pub fn from_elem(
        shape: impl IntoDimension<Dim = D>,
        value: T,
        axis: Axis,
        cluster: &Cluster,
    ) -> Result<Self> {
        let shape = shape.into_dimension();
        let everywhere = DynExpr::full(shape.slice(), true, DType::Bool, cluster.queue());
        let value = erased(scalar(value));
        cluster.split(everywhere.if_else(&value, &value).typed::<T, D>(), axis).eval()
    }

    /// Zeros, split along an axis into even blocks.
    ///
    /// # Errors
    /// Those of [`DistExpr::eval`].
    pub fn zeros(
        shape: impl IntoDimension<Dim = D>,
        axis: Axis,
        cluster: &Cluster,
    ) -> Result<Self> {
        Self::from_elem(shape, T::default(), axis, cluster)
    }

    /// The array whose blocks along an axis are those that the ranks give. They may have any lengths.
    ///
    /// # Errors
    /// [`Error::Mismatch`] if they differ along another axis, and [`Error::InvalidArgument`] if there is no such
    /// axis, or a block is not on its rank's queue.
    pub fn from_local(local: UsmArray<T, D>, axis: Axis, cluster: &Cluster) -> Result<Self> {
        let (op, axis) = ("from_local", axis.index());
        cluster.collectively(op, 0, || {
            if local.queue() != cluster.queue() {
                return Err(Error::invalid(
                    op,
                    format!("the block is on {}, not on {}", local.queue(), cluster.queue()),
                ));
            }
            let len = Graph::replicated(None, erased(local.expr())).node()?.len_of(op, axis)?;
            let partition = Partition::of_lens(cluster.all_gather(
                op,
                (with_len(local.shape(), axis, 0), axis, DType::of::<T>()),
                len,
            )?);
            let shape = with_len(local.shape(), axis, partition.len());
            Ok(Self {
                cluster: cluster.clone(),
                local,
                shape,
                split: Some(Split { axis, partition }),
            })
        })
    }

    /// Shares out the array that one rank has, in even blocks along an axis. The others give `None`.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] unless exactly one rank gives an array, and that has the axis. Otherwise
    /// those of [`DistExpr::eval`].
    pub fn scatter(whole: Option<&UsmRef<T, D>>, axis: Axis, cluster: &Cluster) -> Result<Self> {
        let (op, axis) = ("scatter", axis.index());
        let blocks = cluster.collectively(op, 0, || {
            let givers = cluster.all_gather(op, axis, whole.is_some().into())?;
            let root = givers
                .iter()
                .position(|&gives| gives == 1)
                .filter(|_| givers.iter().sum::<usize>() == 1);
            let root =
                root.ok_or_else(|| Error::invalid(op, "exactly one rank must give an array"))?;
            let shape = whole
                .iter()
                .flat_map(|whole| whole.shape())
                .flat_map(|len| len.to_ne_bytes())
                .collect();
            let shape = Vec::from_iter(
                cluster
                    .broadcast(op, root, shape)?
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&len| usize::from_ne_bytes(len)),
            );
            let none = DynExpr::full(&shape, false, DType::of::<T>(), cluster.queue())
                .slice_axis(Axis(axis), (..0).into());
            none.shape()?;
            let split =
                Split { axis, partition: Partition::all_on(root, shape[axis], cluster.size()) };
            Ok(Block {
                local: whole.map_or(none, |whole| erased(whole.expr())),
                split: Some(split),
            })
        })?;
        DistExpr::new(Graph::block(Some(cluster), blocks).balanced()).eval()
    }
}
