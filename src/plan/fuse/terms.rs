//! Inlines a node into a kernel, as terms of its body.

use super::costs::{aggregate_bytes, as_argument, own_cost, state_of};
use super::group::{Fusion, Row, row_of};
use super::state::{Fuser, Use};
use crate::graph::{Indexing, Kind, Node};
use crate::layout::{AxisMap, Layout, members};
use crate::plan::nest::Source;
use smallvec::SmallVec;
use std::ops::Range;
use usm_kernels::DType;
use usm_kernels::ops::Op;
use usm_kernels::templates::{Role, ScanKind, Term};

/// The map from a node to an input that broadcasts to it.
fn broadcast_map(node: &Node, input: &Node) -> AxisMap {
    let extra = node.shape.len() - input.shape.len();
    let long = (0..input.shape.len()).filter(|&axis| input.shape[axis] != 1);
    AxisMap::pairing(input.shape.len(), long.map(|axis| (axis + extra, axis)))
}

impl Fuser<'_, '_> {
    /// Requests a range of a node's inputs, which broadcast to it, and returns their terms.
    fn inputs(&mut self, at: usize, which: Range<usize>, usage: &Use) -> SmallVec<[usize; 3]> {
        let order = self.order;
        let request = |&input: &usize| {
            let map = usage.map.then(&broadcast_map(order.nodes[at], order.nodes[input]));
            self.request(input, usage.step, map, usage.is_in_row)
        };
        order.inputs(at)[which].iter().map(request).collect()
    }

    /// The term for the offset of a gather or a scatter: its computed coordinates times the strides
    /// of `layout`. The new terms are added to `later`, because they must be filled in after their
    /// user.
    fn offset(
        &mut self,
        at: usize,
        indexing: &Indexing,
        layout: &Layout,
        usage: &Use,
        later: &mut Vec<(usize, Term)>,
    ) -> usize {
        let coordinates = self.inputs(at, 0..indexing.axes.len(), usage);
        let group = self.group(usage.step);
        let first = group.nest.scalars.len();
        let strides =
            indexing.axes.iter().map(|&axis| Source::Constant([layout.strides[axis] as u64, 0]));
        group.nest.scalars.extend(strides);
        let mut add = |term| {
            later.push((group.reserve(DType::I64), term));
            later[later.len() - 1].0
        };
        let mut total = None;
        for (i, &coordinate) in coordinates.iter().enumerate() {
            let factors =
                [add(Term::Op(Op::Cast, [coordinate][..].into())), add(Term::Scalar(first + i))];
            let part = add(Term::Op(Op::Mul, factors[..].into()));
            total =
                Some(total.map_or(part, |total| add(Term::Op(Op::Add, [total, part][..].into()))));
        }
        total.expect("some coordinate is computed")
    }

    /// Inlines a node into one of its uses, which records uses of its inputs.
    pub(super) fn inline(&mut self, at: usize, usage: &Use) {
        let (node, Use { step, map, is_in_row, .. }) = (self.order.nodes[at], usage);
        let (inputs, mut later) = (self.order.inputs(at), Vec::new());
        let term = match node.kind {
            Kind::Scalar(_) => {
                let group = self.group(*step);
                group.nest.scalars.push(Source::Node(at));
                return group.fill(usage.term, Term::Scalar(group.nest.scalars.len() - 1));
            }
            Kind::Iota(_) => {
                let operand = self.operand(at, *step, map, Role::Iota);
                return self.group(*step).fill(usage.term, Term::Load(operand));
            }
            Kind::Op(op) => Term::Op(op, self.inputs(at, 0..node.inputs.len(), usage)),
            Kind::Gather(ref indexing) => {
                let count = indexing.axes.len();
                // The gather's index check is visited later, so it runs before this kernel.
                let source = self.request_memory(inputs[count], *step);
                let offset = self.offset(at, indexing, &source.1, usage, &mut later);
                Term::Gather(
                    self.indexed(source, indexing, *step, map, Role::Gather),
                    [offset][..].into(),
                )
            }
            Kind::Scatter(ref indexing) => {
                self.group(*step).scatters = true;
                let mut operands = self.inputs(at, indexing.axes.len()..node.inputs.len(), usage);
                operands.insert(0, self.offset(at, indexing, &self.layout(at), usage, &mut later));
                Term::Scatter(operands)
            }
            Kind::Scan { reducer, axis, is_exclusive } => {
                let (len, group) = (node.shape[axis], self.group(*step));
                let fusion =
                    group.scan_fusion(len, axis, map, *is_in_row).expect("it was found to fit");
                group.admit(
                    fusion,
                    &Row { extents: [len][..].into(), is_contiguous: true, is_scanned: true },
                    map,
                );
                let inner = Use { is_in_row: true, ..usage.clone() };
                let kind = if is_exclusive { ScanKind::Exclusive } else { ScanKind::Inclusive };
                Term::Scan(reducer, self.inputs(at, 0..node.inputs.len(), &inner), kind)
            }
            Kind::Custom(f) => Term::Custom(f, self.inputs(at, 0..node.inputs.len(), usage)),
            Kind::Reduce { reducer, axes, keep } => {
                let ((long, row), profile, group) =
                    (row_of(node, axes), self.profile, self.group(*step));
                let fusion =
                    group.fusion(&row, map, *is_in_row, profile).expect("it was found to fit");
                let own = group.admit(fusion, &row, map);
                let rank = node.inputs[0].shape.len();
                let left = (0..rank).filter(|axis| keep || axes >> axis & 1 == 0).enumerate();
                let left = left.filter(|(_, axis)| axes >> axis & 1 == 0);
                let mut inner = map.then(&AxisMap::pairing(rank, left));
                let reduced = AxisMap::pairing(rank, own.iter().copied().zip(members(long)));
                reduced.links.into_iter().for_each(|link| inner.add(link));
                let is_unrolled = matches!(fusion, Fusion::Unrolled);
                let request = |&input: &usize| {
                    self.request(input, *step, inner.clone(), *is_in_row || !is_unrolled)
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
        group.used.cost += own_cost(node) * group.copies(map);
        state_of(node).into_iter().for_each(|state| group.add_state(state));
        group.fill(usage.term, term);
        later.into_iter().rev().for_each(|(at, term)| group.fill(at, term));
    }
}
