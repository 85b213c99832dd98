//! Computes this rank's block of an expression.
//!
//! The positions that are wanted are pushed down the graph, through its slices, to the arrays that it
//! reads. Whatever of those lies on another rank is a halo, and all halos travel in one exchange. The
//! block is cut into pieces where an operand changes its rank, and each piece is one fused local
//! expression. Those that need no halo are computed while the messages are under way.

use crate::error::Result;
use crate::graph::{Block, Graph, Kind, Node};
use crate::messages::Exchange;
use crate::partition::{Affine, Partition, Split, with_len};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::rc::Rc;
use usm_ndarray::UsmKind;
use usm_ndarray::dynamic::{DynArray, DynExpr};
use usm_ndarray::ndarray::Axis;

/// A node, as the root reads it: its number, the map from the root's positions to its own, and the
/// range of the root's positions for which that is read. One that is not split is read whole.
type Use = (u64, Affine, [usize; 2]);

fn whole(node: &Node) -> Use {
    (node.number, Affine::IDENTITY, [0, usize::MAX])
}

/// The uses of a node's inputs.
fn inputs(node: &Node, (_, map, ends): Use) -> impl Iterator<Item = Result<(&Rc<Node>, Use)>> {
    let (mut next, is_read) = (0, !matches!(node.kind, Kind::Collective(..)));
    node.inputs.iter().filter(move |_| is_read).map(move |input| {
        let input = input.node()?;
        let (map, ends) = match (&node.kind, input.axis()) {
            (_, None) => return Ok((input, whole(input))),
            (Kind::Slice(own), _) => (map.then(*own), ends),
            (Kind::Concatenate, Some(axis)) => {
                let own = next..next + input.shape[axis];
                let range = map.preimage(&own, &(ends[0]..ends[1]));
                next = own.end;
                (map.then(Affine::shift(-(own.start as isize))), [range.start, range.end])
            }
            _ => (map, ends),
        };
        Ok((input, (input.number, map, ends)))
    })
}

/// Where a range of the root's positions finds the elements of an array, and whether that is a halo.
type Segment = (Range<usize>, DynExpr, bool);

fn slice(x: &DynExpr, axis: usize, map: Affine, range: &Range<usize>) -> DynExpr {
    x.slice_axis(Axis(axis), map.image(range))
}

/// Adds the halos of one use of an array to an exchange, and gives this rank's segments in any order.
fn segments(
    exchange: &mut Exchange<'_>,
    rank: usize,
    block: &Block,
    (_, map, ends): Use,
    wanted: &Partition,
) -> Result<Vec<Segment>> {
    let Some(Split { axis, partition }) = &block.split else { return Ok(Vec::new()) };
    let moved = |from: usize, to: usize| {
        map.preimage(
            &partition.range(from),
            &Affine::IDENTITY.preimage(&wanted.range(to), &(ends[0]..ends[1])),
        )
    };
    let own = |range: &Range<usize>| {
        slice(
            &block.local,
            *axis,
            map.then(Affine::shift(-(partition.range(rank).start as isize))),
            range,
        )
    };
    let mut segments = Vec::new();
    for other in 0..partition.ranges().count() {
        let (sent, received) = (moved(rank, other), moved(other, rank));
        if other != rank && !sent.is_empty() {
            exchange.send(other, &own(&sent))?;
        }
        if !received.is_empty() {
            let shape = with_len(block.local.shape()?, *axis, received.len());
            let source = if other == rank {
                own(&received)
            } else {
                exchange.receive(other, &shape, block.local.dtype()?)?
            };
            segments.push((received, source, other != rank));
        }
    }
    Ok(segments)
}

/// Every use in an expression, inputs first, with the segments of each that is an array.
struct Uses<'g>(BTreeMap<Use, (&'g Node, Option<Block>, Vec<Segment>)>);

impl<'g> Uses<'g> {
    /// Computes the collectives that it meets.
    fn new(root: &'g Graph, first: Use) -> Result<Self> {
        let (mut all, mut stack) = (BTreeMap::new(), vec![(&**root.node()?, first)]);
        while let Some((node, key @ (_, _, [start, end]))) = stack.pop() {
            if start < end && !all.contains_key(&key) {
                inputs(node, key)
                    .try_for_each(|input| input.map(|(input, key)| stack.push((input, key))))?;
                let block = match &node.kind {
                    Kind::Block(block) => Some(block.clone()),
                    Kind::Collective(compute, kept) => {
                        let known = kept.borrow().clone();
                        let block =
                            known.map_or_else(|| compute(root.cluster(), &node.inputs), Ok)?;
                        kept.replace(Some(block.clone()));
                        Some(block)
                    }
                    _ => None,
                };
                all.insert(key, (node, block, Vec::new()));
            }
        }
        Ok(Self(all))
    }

    /// The local expression for a range of the root's positions that no segment ends within, and
    /// whether it reads a halo.
    fn piece(&self, range: &Range<usize>) -> Result<(DynExpr, bool)> {
        let (mut values, mut reads_halo) = (BTreeMap::<Use, DynExpr>::new(), false);
        for (&key, (node, block, segments)) in
            self.0.iter().filter(|((.., ends), _)| ends[0] <= range.start && range.end <= ends[1])
        {
            let operands =
                inputs(node, key).map(|input| input.map(|(input, key)| (input, values.get(&key))));
            let mut operands = operands
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .filter_map(|(input, x)| Some((input, x?)));
            let value = match (&node.kind, block, node.axis()) {
                (_, Some(block), None) => block.local.clone(),
                (_, Some(_), Some(axis)) => {
                    let (own, source, is_halo) = segments
                        .iter()
                        .find(|it| it.0.contains(&range.start))
                        .expect("the segments cover the use");
                    reads_halo |= is_halo;
                    if own == range {
                        source.clone()
                    } else {
                        slice(source, axis, Affine::shift(-(own.start as isize)), range)
                    }
                }
                (Kind::Map(f, axes), ..) => {
                    let cut =
                        |((input, x), axis): ((&Rc<Node>, &DynExpr), &Option<usize>)| match axis
                            .filter(|_| input.split.is_none())
                        {
                            Some(axis) => slice(x, axis, key.1, range),
                            None => x.clone(),
                        };
                    f(&Vec::from_iter(operands.zip(axes).map(cut)))
                }
                _ => operands.next().expect("one input has the range").1.clone(),
            };
            values.insert(key, value);
        }
        Ok((values.pop_last().expect("the root is the last").1, reads_halo))
    }
}

impl Graph {
    /// Runs one call of the public API on it. What its collectives gave is forgotten after that, since
    /// their operands may change.
    pub fn collectively<R>(&self, op: &'static str, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let result = self.cluster().collectively(
            op,
            self.node().map(|node| node.signature).unwrap_or(0),
            work,
        );
        let (mut seen, mut stack) = (HashSet::new(), vec![self]);
        while let Some(graph) = stack.pop() {
            if let Some(node) = graph.node().ok().filter(|node| seen.insert(node.number)) {
                stack.extend(&node.inputs);
                if let Kind::Collective(_, kept) = &node.kind {
                    kept.take();
                }
            }
        }
        result
    }

    /// The local expression of a graph that is not split.
    pub fn whole(&self) -> Result<DynExpr> {
        Ok(Uses::new(self, whole(self.node()?))?.piece(&(0..1))?.0)
    }

    /// Calls `f` with each piece of this rank's block under a partition, its range within that block,
    /// and whether it is all of the block and reads no halo.
    pub fn for_each_piece(
        &self,
        wanted: &Partition,
        mut f: impl FnMut(DynExpr, Range<usize>, bool) -> Result<()>,
    ) -> Result<()> {
        let (cluster, node) = (self.cluster(), self.node()?);
        let (own, mut exchange) = (wanted.range(cluster.rank()), Exchange::new(cluster));
        let mut uses = Uses::new(self, (node.number, Affine::IDENTITY, [0, wanted.len()]))?;
        let (mut cuts, mut plan) = (BTreeSet::from([own.start, own.end]), Vec::new());
        for (&key, (_, block, found)) in &mut uses.0 {
            cuts.extend(key.2.into_iter().filter(|end| own.contains(end)));
            let Some(block @ Block { split: Some(split), .. }) = block.as_ref() else { continue };
            *found = segments(&mut exchange, cluster.rank(), block, key, wanted)?;
            cuts.extend(found.iter().map(|segment| segment.0.start));
            plan.push((key.1, key.2, split.partition.clone()));
        }
        let ranges = cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| start..end);
        let pieces = ranges
            .map(|range| Ok((uses.piece(&range)?, range.start - own.start..range.end - own.start)));
        let (outer, inner): (Vec<_>, Vec<_>) =
            pieces.collect::<Result<Vec<_>>>()?.into_iter().partition(|piece| piece.0.1);
        let is_local = |(map, ends, partition): &(Affine, [usize; 2], Partition)| {
            let read =
                wanted.ranges().map(|range| Affine::IDENTITY.preimage(&range, &(ends[0]..ends[1])));
            read.zip(partition.ranges())
                .all(|(read, held)| map.preimage(&held, &read).len() == read.len())
        };
        let under_way = (!plan.iter().all(is_local))
            .then(|| exchange.start("a halo exchange", (node.signature, wanted, &plan)))
            .transpose()?;
        let is_all = outer.is_empty() && inner.len() == 1;
        inner.into_iter().try_for_each(|((piece, _), range)| f(piece, range, is_all))?;
        drop(under_way);
        outer.into_iter().try_for_each(|((piece, _), range)| f(piece, range, false))
    }

    /// This rank's block under a partition, as one local expression.
    pub fn local(&self, wanted: &Partition) -> Result<DynExpr> {
        let (node, mut pieces) = (self.node()?, Vec::new());
        let axis = node.axis().expect("it is split");
        self.for_each_piece(wanted, |piece, range, _| {
            pieces.push((range.start, piece));
            Ok(())
        })?;
        pieces.sort_by_key(|piece| piece.0);
        Ok(match &pieces[..] {
            [] => DynExpr::full(
                &with_len(&node.shape, axis, 0),
                false,
                node.dtype,
                self.cluster().queue(),
            ),
            [(_, only)] => only.clone(),
            _ => DynExpr::concatenate(Axis(axis), pieces.into_iter().map(|piece| piece.1)),
        })
    }

    /// [`Self::local`] for a block that is read several times, which is computed only once.
    pub fn local_in_memory(&self, wanted: &Partition) -> Result<DynExpr> {
        match &self.node()?.kind {
            Kind::Block(_) | Kind::Collective(..) => self.local(wanted),
            _ => Ok(self.stored(wanted)?.expr()),
        }
    }

    /// This rank's block under a partition, in device memory.
    pub fn stored(&self, wanted: &Partition) -> Result<DynArray> {
        let (node, cluster, mut block) = (self.node()?, self.cluster(), None);
        let axis = node.axis().expect("it is split");
        let shape = with_len(&node.shape, axis, wanted.range(cluster.rank()).len());
        // SAFETY: the pieces cover the block, or else it is dropped.
        let new = || unsafe { DynArray::uninitialized(&shape, node.dtype, cluster.queue()) };
        self.for_each_piece(wanted, |piece, range, is_all| {
            let whole =
                block.take().map_or_else(|| if is_all { piece.eval() } else { new() }, Ok)?;
            let whole = block.insert(whole);
            if !is_all {
                whole.slice_axis(Axis(axis), range.into())?.assign(piece)?;
            }
            Ok(())
        })?;
        let block = block.map_or_else(new, Ok)?;
        Ok(if block.kind() == UsmKind::Device { block } else { block.copy_to(cluster.queue())? })
    }
}
