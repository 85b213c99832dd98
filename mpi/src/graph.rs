//! Expressions over the whole array, of any element type and rank. Building one sends nothing.

use crate::cluster::{Cluster, signature};
use crate::error::{Error, Result};
use crate::partition::{Affine, Partition, Split};
use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use usm_ndarray::dynamic::{DType, DynExpr};

/// A value that is at hand: this rank's block of it, or all of it if it is not split.
#[derive(Clone)]
pub struct Block {
    pub local: DynExpr,
    pub split: Option<Split>,
}

type Function = Box<dyn Fn(&[DynExpr]) -> DynExpr>;

pub enum Kind {
    Block(Block),
    /// A function that is independent along the split axis, so that any slice of the result is the
    /// function of that slice of the inputs. For each input, it has the axis to slice, if there is one.
    Map(Function, Vec<Option<usize>>),
    /// Its input, sliced along the split axis.
    Slice(Affine),
    /// Its inputs, end to end along the split axis.
    Concatenate,
    /// What needs messages of its own, and so is computed before the expression that reads it. It is
    /// given its inputs. Its result has the node's split axis, but any partition.
    Collective(Collective, RefCell<Option<Block>>),
}

type Collective = Box<dyn Fn(&Cluster, &[Graph]) -> Result<Block>>;

pub struct Node {
    /// Greater than those of its inputs.
    pub number: u64,
    /// The same on every rank that has built the same expression.
    pub signature: u64,
    pub kind: Kind,
    pub inputs: Vec<Graph>,
    pub shape: Vec<usize>,
    pub dtype: DType,
    /// Where its elements go if nothing else decides that. `None` means that every rank has them all.
    pub split: Option<Split>,
}

/// Takes the graph apart in a loop, since it may be far deeper than the stack.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.inputs);
        while let Some(input) = orphans.pop() {
            orphans.extend(
                input
                    .node
                    .ok()
                    .and_then(Rc::into_inner)
                    .into_iter()
                    .flat_map(|mut it| std::mem::take(&mut it.inputs)),
            );
        }
    }
}

/// An expression, or the first error in building it. Only an ordinary operand has no cluster.
#[derive(Clone)]
pub struct Graph {
    pub cluster: Option<Cluster>,
    node: Result<Rc<Node>, Rc<Error>>,
}

/// The shape, the type and the split of a value.
pub type Description = (Vec<usize>, DType, Option<Split>);

impl Graph {
    /// The node that `build` describes, unless an input has an error. `what` tells it from others of its shape.
    pub fn new(
        what: impl Hash,
        inputs: Vec<Self>,
        build: impl FnOnce(&[Self]) -> Result<(Kind, Description)>,
    ) -> Self {
        thread_local!(static NODES: Cell<u64> = const { Cell::new(0) });
        let cluster = inputs.iter().find_map(|input| input.cluster.clone());
        let node = || {
            let signatures = inputs
                .iter()
                .map(|input| Ok(input.node()?.signature))
                .collect::<Result<Vec<_>>>()?;
            if inputs.iter().any(|input| input.cluster.is_some() && input.cluster != cluster) {
                return Err(Error::invalid("an expression", "its operands belong to two clusters"));
            }
            let (kind, (shape, dtype, split)) = build(&inputs)?;
            let (number, signature) = (
                NODES.replace(NODES.get() + 1),
                signature((what, signatures, &shape, dtype, &split)),
            );
            Ok(Rc::new(Node { number, signature, kind, inputs, shape, dtype, split }))
        };
        Self { node: node().map_err(Rc::new), cluster }
    }

    pub fn block(cluster: Option<&Cluster>, block: Block) -> Self {
        let graph = Self::new("block", Vec::new(), |_| {
            let (mut shape, dtype) = (block.local.shape()?.to_vec(), block.local.dtype()?);
            block.split.iter().for_each(|split| shape[split.axis] = split.partition.len());
            let split = block.split.clone();
            Ok((Kind::Block(block), (shape, dtype, split)))
        });
        Self { cluster: cluster.cloned(), ..graph }
    }

    /// A value that is the same on every rank.
    pub fn replicated(cluster: Option<&Cluster>, local: DynExpr) -> Self {
        Self::block(cluster, Block { local, split: None })
    }

    pub fn node(&self) -> Result<&Rc<Node>> {
        self.node.as_ref().map_err(|error| Error::clone(error))
    }

    pub fn cluster(&self) -> &Cluster {
        self.cluster.as_ref().expect("an expression has a distributed operand")
    }

    /// The same, on the cluster of another if it has none.
    pub fn beside(&self, other: &Self) -> Self {
        Self {
            cluster: self.cluster.clone().or_else(|| other.cluster.clone()),
            node: self.node.clone(),
        }
    }

    pub fn failed(cluster: Option<Cluster>, error: Error) -> Self {
        Self { cluster, node: Err(Rc::new(error)) }
    }

    /// The graph that `build` makes from this one's node, unless there is an error already.
    pub fn and_then(&self, build: impl FnOnce(&Node) -> Result<Self>) -> Self {
        self.node()
            .and_then(|node| build(node))
            .unwrap_or_else(|error| Self::failed(self.cluster.clone(), error))
    }

    /// An expression of its whole shape and its type that takes no memory. A function of it gives the
    /// shape, the type and the errors of that function of the value.
    pub fn model(&self) -> Result<DynExpr> {
        let node = self.node()?;
        Ok(match (&node.kind, &self.cluster) {
            (Kind::Block(Block { local, split: None }), _) => local.clone(),
            _ => DynExpr::full(&node.shape, false, node.dtype, self.cluster().queue()),
        })
    }

    /// See [`Kind::Map`].
    pub fn map(
        what: impl Hash,
        inputs: Vec<(Self, Option<usize>)>,
        split: Option<Split>,
        f: impl Fn(&[DynExpr]) -> DynExpr + 'static,
    ) -> Self {
        let (inputs, axes): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        Self::new((what, axes.clone()), inputs, |inputs| {
            let model = f(&inputs.iter().map(Self::model).collect::<Result<Vec<_>>>()?);
            let description = (model.shape()?.to_vec(), model.dtype()?, split);
            Ok((Kind::Map(Box::new(f), axes), description))
        })
    }

    /// A function of one input that moves the split axis to where `moved` says.
    pub fn moving(
        &self,
        what: impl Hash,
        moved: impl FnOnce(usize) -> usize,
        f: impl Fn(&DynExpr) -> DynExpr + 'static,
    ) -> Self {
        self.and_then(|node| {
            // The axis is only known to be valid once the function is.
            f(&self.model()?).shape()?;
            let split = node.split.clone().map(|split| Split { axis: moved(split.axis), ..split });
            Ok(Self::map(
                what,
                vec![(self.clone(), node.split.as_ref().map(|it| it.axis))],
                split,
                move |x| f(&x[0]),
            ))
        })
    }

    /// A function of one input that leaves the split axis where it is.
    pub fn unary(&self, what: impl Hash, f: impl Fn(&DynExpr) -> DynExpr + 'static) -> Self {
        self.and_then(|node| {
            let input = (self.clone(), node.split.as_ref().map(|split| split.axis));
            Ok(Self::map(what, vec![input], node.split.clone(), move |x| f(&x[0])))
        })
    }

    /// See [`Kind::Collective`].
    pub fn collective(
        what: impl Hash,
        inputs: Vec<Self>,
        description: Description,
        compute: impl Fn(&Cluster, &[Self]) -> Result<Block> + 'static,
    ) -> Self {
        Self::new(what, inputs, |_| {
            Ok((Kind::Collective(Box::new(compute), RefCell::default()), description))
        })
    }

    pub fn even(&self, axis: usize, len: usize) -> Split {
        Split { axis, partition: Partition::even(len, self.cluster().size()) }
    }
}

impl Node {
    pub fn axis(&self) -> Option<usize> {
        self.split.as_ref().map(|split| split.axis)
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn len_of(&self, op: &'static str, axis: usize) -> Result<usize> {
        let reason = || format!("axis {axis} is out of range for shape {:?}", self.shape);
        self.shape.get(axis).copied().ok_or_else(|| Error::invalid(op, reason()))
    }
}
