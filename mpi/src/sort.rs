//! Parallel sorting by regular sampling (Shi and Schaeffer). Equal elements are told apart by their
//! rank and position, so the sort is stable, and no rank gets much more than its share however many there are.

use crate::cluster::Cluster;
use crate::error::Result;
use crate::graph::{Block, Graph};
use crate::messages::Exchange;
use crate::partition::{Partition, Split};
use usm_ndarray::UsmArray;
use usm_ndarray::dynamic::DynExpr;
use usm_ndarray::ndarray::{Axis, Ix1};

fn to_positions(x: &DynExpr) -> Result<Vec<usize>> {
    Ok(x.typed::<i64, Ix1>().to_vec()?.into_iter().map(|at| at as usize).collect())
}

fn select(
    cluster: &Cluster,
    x: &DynExpr,
    positions: impl Iterator<Item = usize>,
) -> Result<DynExpr> {
    let positions = UsmArray::from_vec(positions.map(|at| at as i64).collect(), cluster.queue())?;
    Ok(x.select(Axis(0), positions.into_expr()))
}

/// Where this rank's sorted block is cut into a part for each rank.
fn cuts(cluster: &Cluster, sorted: &DynExpr, blocks: &Partition) -> Result<Vec<usize>> {
    let (rank, ranks) = (cluster.rank(), cluster.size());
    let samples = blocks.map(|len| len.min(ranks));
    let position = |owner: usize, sample: usize| {
        sample * blocks.range(owner).len() / samples.range(owner).len()
    };
    let own = select(
        cluster,
        sorted,
        (0..samples.range(rank).len()).map(|sample| position(rank, sample)),
    )?;
    let own = Block { local: own, split: Some(Split { axis: 0, partition: samples.clone() }) };
    let all = Graph::block(Some(cluster), own).gathered().whole()?;
    let order = to_positions(&all.argsort(Axis(0)))?;
    let chosen = Vec::from_iter((1..ranks).map(|part| order[part * order.len() / ranks]));
    let splitters = select(cluster, &all, chosen.iter().copied())?;
    let (before, after) = (
        to_positions(&sorted.searchsorted(&splitters))?,
        to_positions(&sorted.searchsorted_right(&splitters))?,
    );
    let cut = |(part, &sample): (usize, &usize)| match samples.range(rank) {
        own if sample < own.start => before[part],
        own if sample < own.end => position(rank, sample - own.start),
        _ => after[part],
    };
    Ok([0]
        .into_iter()
        .chain(chosen.iter().enumerate().map(cut))
        .chain([blocks.range(rank).len()])
        .collect())
}

fn sample_sort(cluster: &Cluster, x: &Graph) -> Result<Block> {
    let (node, rank) = (x.node()?, cluster.rank());
    let blocks = Partition::even(node.len(), cluster.size());
    let sorted = x.local(&blocks)?.sort(Axis(0)).eval()?.expr();
    let cuts = cuts(cluster, &sorted, &blocks)?;
    let counts = cluster
        .all_to_all("sort", &Vec::from_iter(cuts.windows(2).map(|ends| ends[1] - ends[0])))?;
    let (mut exchange, mut parts) = (Exchange::new(cluster), Vec::new());
    for (other, (ends, &count)) in cuts.windows(2).zip(&counts).enumerate() {
        let sent = sorted.slice_axis(Axis(0), (ends[0]..ends[1]).into());
        parts.push(if other == rank {
            sent
        } else {
            exchange
                .send(other, &sent)
                .and_then(|()| exchange.receive(other, &[count], node.dtype))?
        });
    }
    drop(exchange.start("sort", node.signature)?);
    let local = DynExpr::concatenate(Axis(0), parts).sort(Axis(0)).eval()?.expr();
    let partition = Partition::of_lens(cluster.all_gather("sort", (), counts.iter().sum())?);
    Ok(Block { local, split: Some(Split { axis: 0, partition }) })
}

impl Graph {
    pub fn sort(&self, axis: usize) -> Self {
        let vector = |x: &Self| {
            x.and_then(|node| {
                let description = (node.shape.clone(), node.dtype, node.split.clone());
                Ok(Self::collective("sort", vec![x.clone()], description, |cluster, x| {
                    sample_sort(cluster, &x[0])
                }))
            })
        };
        self.lanes(
            "sort",
            axis,
            &|x, axis| x.unary(("sort", axis), move |x| x.sort(Axis(axis))),
            &vector,
        )
    }
}
