//! Reductions and scans. Along the split axis each rank gives a partial result, and those are combined in
//! the order of the ranks, so that every rank and every run gets the same bits.

use crate::graph::{Block, Graph};
use crate::partition::{Split, with_len};
use usm_ndarray::dynamic::{DType, DynExpr};
use usm_ndarray::ndarray::Axis;

/// Up to so many elements in all, every rank gathers the partial results and combines them itself.
const MAX_GATHERED: usize = 1 << 17;

/// A reduction that keeps its axes.
pub type Reducer = fn(&DynExpr, &[Axis]) -> DynExpr;

impl Graph {
    pub fn cast(&self, dtype: DType) -> Self {
        self.unary("cast", move |x| x.cast(dtype))
    }

    /// The result of `first` on each rank's block, side by side along the split axis. A rank with no
    /// elements has none. `then` combines those of a block's pieces.
    fn partials(&self, what: &'static str, axes: Vec<Axis>, [first, then]: [Reducer; 2]) -> Self {
        self.and_then(|node| {
            let Split { axis, partition } = node.split.clone().expect("it is split");
            let (model, split) = (
                first(&self.model()?, &axes),
                Split { axis, partition: partition.map(|len| len.min(1)) },
            );
            let (shape, dtype) =
                (with_len(model.shape()?, axis, split.partition.len()), model.dtype()?);
            let description = (shape.clone(), dtype, Some(split.clone()));
            Ok(Self::collective(
                (what, axes.clone()),
                vec![self.clone()],
                description,
                move |cluster, x| {
                    let mut parts = Vec::new();
                    x[0].for_each_piece(&partition, |piece, range, _| {
                        parts.push((range.start, first(&piece, &axes).eval()?.expr()));
                        Ok(())
                    })?;
                    parts.sort_by_key(|part| part.0);
                    let local = match &parts[..] {
                        [] => {
                            DynExpr::full(&with_len(&shape, axis, 0), false, dtype, cluster.queue())
                        }
                        [(_, only)] => only.clone(),
                        _ => then(
                            &DynExpr::concatenate(Axis(axis), parts.into_iter().map(|part| part.1)),
                            &[Axis(axis)],
                        ),
                    };
                    Ok(Block { local, split: Some(split.clone()) })
                },
            ))
        })
    }

    /// A reduction that keeps its axes. `then` combines partial results of `first`. Large ones are
    /// shared out along another axis, as in a reduce-scatter, and gathered afterwards.
    pub fn reduce(
        &self,
        what: &'static str,
        axes: &[Axis],
        reducers @ [first, then]: [Reducer; 2],
    ) -> Self {
        self.and_then(|node| {
            let own = axes.to_vec();
            let dtype = first(&self.model()?, axes).dtype()?;
            let Some(axis) = node.axis().filter(|&axis| axes.contains(&Axis(axis))) else {
                return Ok(self.unary((what, axes), move |x| first(x, &own)));
            };
            if node.len() == 0 {
                return Ok(Self::replicated(Some(self.cluster()), first(&self.model()?, axes)));
            }
            let partials = self.cast(node.dtype.accumulator()).partials(what, own, reducers);
            let (len, shape) = (partials.node()?.len(), &partials.node()?.shape);
            let longest =
                (0..shape.len()).filter(|&other| other != axis).max_by_key(|&other| shape[other]);
            let moved = longest
                .filter(|_| len > MAX_GATHERED)
                .map_or_else(|| partials.gathered(), |other| partials.split_along(other));
            Ok(moved.unary(what, move |x| then(x, &[Axis(axis)]).cast(dtype)).gathered())
        })
    }

    /// The result of a reduction, without the axes that it kept.
    pub fn without(&self, axes: &[Axis]) -> Self {
        self.and_then(|node| {
            let each = |at| if axes.contains(&Axis(at)) { 0.into() } else { (..).into() };
            Ok(self.slice(&Vec::from_iter((0..node.shape.len()).map(each))))
        })
    }

    /// `local` of each rank's block, unless the split axis is reduced: then `global` builds the result
    /// in the type that `local` accumulates in, given the number of elements in each.
    pub fn composed(
        &self,
        what: &'static str,
        axes: &[Axis],
        local: impl Fn(&DynExpr, &[Axis]) -> DynExpr + 'static,
        global: impl FnOnce(&Self, usize) -> Self,
    ) -> Self {
        self.and_then(|node| {
            let (own, model) = (axes.to_vec(), local(&self.model()?, axes));
            let dtype = model.dtype()?;
            Ok(match node.axis().filter(|&axis| axes.contains(&Axis(axis))) {
                None => self.unary((what, axes), move |x| local(x, &own)),
                Some(_) if node.len() == 0 => Self::replicated(Some(self.cluster()), model),
                Some(_) => global(
                    &self.cast(node.dtype.accumulator()),
                    axes.iter().map(|axis| node.shape[axis.index()]).product(),
                )
                .cast(dtype),
            })
        })
    }

    pub fn sum(&self, axes: &[Axis]) -> Self {
        self.reduce("sum", axes, [|x, axes| x.sum_keep(axes); 2])
    }

    pub fn extreme(&self, axes: &[Axis], is_least: bool) -> Self {
        match is_least {
            true => self.reduce("min", axes, [|x, axes| x.min_keep(axes); 2]),
            false => self.reduce("max", axes, [|x, axes| x.max_keep(axes); 2]),
        }
    }

    pub fn mean(&self, axes: &[Axis]) -> Self {
        self.composed(
            "mean",
            axes,
            |x, axes| x.mean_keep(axes),
            |x, count| x.sum(axes).unary("mean", move |sum| sum / count as f64),
        )
    }

    /// In two passes, so that a large mean costs no accuracy.
    pub fn var(&self, axes: &[Axis], ddof: f64) -> Self {
        self.composed(
            "var",
            axes,
            move |x, axes| x.var_keep(axes, ddof),
            |x, count| {
                let squares = Self::elementwise("deviation", vec![x.clone(), x.mean(axes)], |x| {
                    (&x[0] - &x[1]).pow2()
                });
                squares.sum(axes).unary("var", move |sum| sum / (count as f64 - ddof).max(0.0))
            },
        )
    }

    /// Each element's coordinate along one axis of a shape, which every rank has.
    pub fn coordinates(&self, shape: &[usize], axis: usize) -> Self {
        Self::replicated(
            Some(self.cluster()),
            usm_ndarray::indices(shape, Axis(axis), self.cluster().queue()).into(),
        )
    }

    /// The row-major position of the first NaN, else of the first extreme: one pass finds the value,
    /// and a second its position.
    pub fn position(&self, axes: &[Axis], is_least: bool) -> Self {
        let local = move |x: &DynExpr, axes: &[Axis]| {
            if is_least { x.argmin_keep(axes) } else { x.argmax_keep(axes) }
        };
        self.composed(if is_least { "argmin" } else { "argmax" }, axes, local, |x, _| {
            x.and_then(|node| {
                let mut position = DynExpr::from(0);
                for axis in (0..node.shape.len()).filter(|&axis| axes.contains(&Axis(axis))) {
                    position =
                        position * node.shape[axis] + x.coordinates(&node.shape, axis).model()?;
                }
                let operands =
                    vec![x.clone(), x.extreme(axes, is_least), Self::replicated(None, position)];
                let first = |x: &[DynExpr]| {
                    (x[0].equal(&x[1]) | x[0].not_equal(&x[0])).if_else(&x[2], i64::MAX)
                };
                Ok(Self::elementwise("position", operands, first).extreme(axes, true))
            })
        })
    }

    /// Along the split axis, each rank scans its block and then joins the totals of the ranks before it.
    pub fn scan(
        &self,
        op: &'static str,
        axis: usize,
        scan: fn(&DynExpr, Axis) -> DynExpr,
        join: fn(&DynExpr, &DynExpr) -> DynExpr,
    ) -> Self {
        self.and_then(|node| {
            let (dtype, ranks) = (scan(&self.model()?, Axis(axis)).dtype()?, self.cluster().size());
            let local = |x: &Self, axis: usize| x.unary((op, axis), move |x| scan(x, Axis(axis)));
            let across = |x: &Self| {
                x.and_then(|node| {
                    let split = node.split.clone().expect("it is split");
                    let description = (node.shape.clone(), dtype, Some(split.clone()));
                    Ok(Self::collective(
                        op,
                        vec![x.cast(node.dtype.accumulator())],
                        description,
                        move |cluster, x| {
                            let axis = Axis(split.axis);
                            let own = scan(&x[0].local(&split.partition)?, axis).eval()?.expr();
                            let (partition, len) =
                                (split.partition.map(|len| len.min(1)), own.shape()?[split.axis]);
                            let before = partition.range(cluster.rank()).start;
                            let last = Block {
                                local: own.slice_axis(axis, (len.saturating_sub(1)..).into()),
                                split: Some(Split { partition, ..split.clone() }),
                            };
                            let totals = Self::block(Some(cluster), last).gathered().whole()?;
                            // One after another, as each rank's last element is, so that a running sum never falls.
                            let carry = (0..before)
                                .map(|at| totals.slice_axis(axis, (at..=at).into()))
                                .reduce(|carry, total| join(&carry, &total));
                            let local = carry
                                .map(|carry| carry.eval())
                                .transpose()?
                                .map_or(own.clone(), |carry| join(&carry.expr(), &own));
                            Ok(Block { local: local.cast(dtype), split: Some(split.clone()) })
                        },
                    ))
                })
            };
            // With few positions on each rank, the totals of all would take more memory than a block.
            let is_long =
                node.axis() == Some(axis) && ranks > 1 && node.shape[axis] >= ranks * ranks;
            Ok(if is_long { across(self) } else { self.lanes(op, axis, &local, &across) })
        })
    }
}
