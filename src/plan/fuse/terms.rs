//! Inlines a node into a kernel, as terms of its body.

use super::costs::{aggregate_bytes, as_argument, broadcast_map, own_cost, state_of};
use super::group::{Fusion, Row, row_of};
use super::index_map::Computed;
use super::state::{Fuser, Use};
use crate::graph::Kind;
use crate::layout::{AxisMap, members};
use crate::plan::nest::Source;
use smallvec::SmallVec;
use std::ops::Range;
use usm_kernels::DType;
use usm_kernels::ops::Op;
use usm_kernels::templates::{Role, ScanKind, Term};

impl Fuser<'_, '_> {
    /// Requests a range of a node's inputs, which broadcast to it, and returns their terms.
    fn inputs(&mut self, at: usize, which: Range<usize>, usage: &Use) -> SmallVec<[usize; 3]> {
        let order = self.order;
        let request = |&input: &usize| {
            let map = usage.map.then(&broadcast_map(order.nodes[at], order.nodes[input]));
            self.request(input, usage.step, map, usage.nesting)
        };
        order.inputs(at)[which].iter().map(request).collect()
    }

    /// Requests the coordinates of a gather or a scatter, along these axes of an array's shape.
    fn coordinates(
        &mut self,
        at: usize,
        axes: &[usize],
        shape: &[usize],
        usage: &Use,
    ) -> Vec<Computed> {
        let terms = self.inputs(at, 0..axes.len(), usage);
        let part =
            |(&axis, term)| Computed { axis, term, step: 1, limit: shape[axis].saturating_sub(1) };
        axes.iter().zip(terms).map(part).collect()
    }

    /// Gives a kernel the row of a scan or a transform, and requests that node's inputs.
    fn along_row(&mut self, at: usize, usage: &Use) -> SmallVec<[usize; 3]> {
        let (node, map, group) = (self.order.nodes[at], &usage.map.affine, self.group(usage.step));
        let row = Row::along(node).expect("it has a row");
        let fusion = group.scan_fusion(&row, map, usage.nesting > 0).expect("it was found to fit");
        group.admit(fusion, &row.1, map);
        self.inputs(at, 0..node.inputs.len(), &Use { nesting: usage.nesting + 1, ..usage.clone() })
    }

    /// Inlines a node into one of its uses, which records uses of its inputs.
    pub(super) fn inline(&mut self, at: usize, usage: &Use) {
        let (node, Use { step, map, nesting, .. }) = (self.order.nodes[at], usage);
        let (order, inputs) = (self.order, self.order.inputs(at));
        let term = match node.kind {
            Kind::Scalar(..) => {
                let group = self.group(*step);
                group.nest.scalars.push(Source::Node(at));
                return group.fill(usage.term, Term::Scalar(group.nest.scalars.len() - 1));
            }
            Kind::Iota(ref strides) => {
                let offset = self.offset(*step, &map.computed, strides, node.dtype);
                let operand = self.operand(at, *step, map, strides, Role::Iota);
                let group = self.group(*step);
                let iota = group.nest.push_load(operand);
                let term = match offset {
                    Some(offset) => Term::Op(Op::Add, [iota, offset][..].into()),
                    None => Term::Op(Op::Cast, [iota][..].into()),
                };
                return group.fill(usage.term, term);
            }
            Kind::Op(op) => Term::Op(op, self.inputs(at, 0..node.inputs.len(), usage)),
            Kind::Gather(ref indexing) => {
                // The gather's index check is visited later, so it runs before this kernel.
                let (indices, source) =
                    (&inputs[..indexing.axes.len()], inputs[indexing.axes.len()]);
                let mut inner = map.then(&indexing.map);
                inner.computed.extend(self.coordinates(
                    at,
                    &indexing.axes,
                    &order.nodes[source].shape,
                    usage,
                ));
                for &index in indices {
                    let own = map.then(&broadcast_map(node, order.nodes[index]));
                    inner.varies |= own.moves();
                    inner.is_irregular |= own.is_irregular || self.estimates[index].reads_memory;
                }
                Term::Op(Op::Cast, [self.request(source, *step, inner, *nesting)][..].into())
            }
            Kind::Scatter(ref scatter) => {
                self.group(*step).scatter = Some(scatter.combiner);
                let (mut operands, layout) = (self.inputs(at, 1..3, usage), self.layout(at));
                let coordinates =
                    self.coordinates(at, &scatter.indexing.axes, &layout.shape, usage);
                // The stride is zero only along an axis of length 1, whose one coordinate is zero.
                let offset = self.offset(*step, &coordinates, &layout.strides, DType::I64);
                operands.insert(0, offset.unwrap_or(coordinates[0].term));
                Term::Scatter(scatter.combiner, operands)
            }
            Kind::Fourier { is_inverse, .. } => {
                Term::Fourier { operand: [self.along_row(at, usage)[0]], is_inverse }
            }
            Kind::Scan { reducer, is_exclusive, .. } => {
                let kind = if is_exclusive { ScanKind::Exclusive } else { ScanKind::Inclusive };
                Term::Scan(reducer, self.along_row(at, usage), kind)
            }
            Kind::Custom(f) => Term::Custom(f, self.inputs(at, 0..node.inputs.len(), usage)),
            Kind::Reduce { reducer, axes, keep } => {
                let ((long, row), map) = (row_of(node, axes), &map.affine);
                let (profile, context) = (self.profile, (*nesting, self.broadcast_cost(at)));
                let group = self.group(*step);
                let fusion =
                    group.fusion(&row, map, context, profile).expect("it was found to fit");
                let own = group.admit(fusion, &row, map);
                let rank = node.inputs[0].shape.len();
                let left = (0..rank).filter(|axis| keep || axes >> axis & 1 == 0).enumerate();
                let left = left.filter(|(_, axis)| axes >> axis & 1 == 0);
                let mut inner = map.then(&AxisMap::pairing(rank, left));
                let reduced = AxisMap::pairing(rank, own.iter().copied().zip(members(long)));
                reduced.links.into_iter().for_each(|link| inner.add(link));
                let is_unrolled = matches!(fusion, Fusion::Unrolled);
                let request = |&input: &usize| {
                    self.request(
                        input,
                        *step,
                        inner.clone().into(),
                        nesting + usize::from(!is_unrolled),
                    )
                };
                let operands: SmallVec<_> = inputs.iter().map(request).collect();
                match is_unrolled {
                    true => Term::UnrolledReduce(
                        reducer,
                        operands,
                        own.iter().map(|axis| 1 << axis).sum(),
                    ),
                    false => Term::Reduce(reducer, operands),
                }
            }
            _ => unreachable!("{} is never fused", node.name),
        };
        // The use was budgeted as an argument, and is now computed.
        let (argument, group) = (as_argument(node, map), self.group(*step));
        group.used.reads -= argument.reads;
        group.used.bytes -= argument.bytes;
        group.used.bytes += aggregate_bytes(node, map);
        group.used.cost += own_cost(node) * group.copies(map.moves());
        state_of(node).into_iter().for_each(|state| group.add_state(state));
        group.fill(usage.term, term);
    }
}
