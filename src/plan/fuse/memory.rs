//! Nodes that are stored: their layouts, and the operands through which kernels access them.

use super::costs::as_argument;
use super::index_map::{Computed, IndexMap};
use super::state::{Fuser, Use};
use crate::element::Scalar;
use crate::graph::Kind;
use crate::layout::{AxisMap, Layout, Reindex};
use crate::plan::nest::{Operand, Source};
use usm_kernels::DType;
use usm_kernels::ops::Op;
use usm_kernels::templates::{Role, Term};

impl Fuser<'_, '_> {
    /// Requires a node to be in memory before `step` runs, and returns its slot and layout. A view
    /// is resolved to the node that it views.
    pub(super) fn request_memory(&mut self, at: usize, step: usize) -> (usize, Layout) {
        let node = self.order.nodes[at];
        if let Kind::View(map) = &node.kind {
            let (slot, layout) = self.request_memory(self.order.inputs(at)[0], step);
            return (
                slot,
                layout.reindex(&Reindex { shape: node.shape.clone(), map: AxisMap::clone(map) }),
            );
        }
        let state = &mut self.states[at];
        state.reader = state.reader.max(Some(step));
        (at, self.layout(at))
    }

    /// A node's layout, from the address of its slot.
    pub(super) fn layout(&self, at: usize) -> Layout {
        match self.order.memory(at) {
            Some(memory) => Layout { offset: 0, ..memory.layout().clone() },
            None => self.order.nodes[at].layout(),
        }
    }

    /// Makes a kernel store a term as the value of a node.
    pub(super) fn store(&mut self, at: usize, step: usize, map: &IndexMap, term: usize) {
        let (node, layout) = (self.order.nodes[at], self.layout(at));
        let operand = match &node.kind {
            Kind::Scatter(scatter) => {
                let (axis, map) = (scatter.indexing.axes[0], map.then(&scatter.indexing.map));
                let max_offset =
                    layout.shape[axis].saturating_sub(1) * layout.strides[axis].unsigned_abs();
                self.group(step).nest.copies = scatter.copies;
                Operand {
                    max_offset,
                    ..self.operand(at, step, &map, &layout.strides, Role::Scatter)
                }
            }
            _ => self.operand(at, step, map, &layout.strides, Role::Write),
        };
        let group = self.group(step);
        group.used.bytes += as_argument(node, map).bytes;
        let operand = group.nest.push_operand(operand);
        group.nest.stores.push((operand, term));
    }

    /// Makes a use load a node that is in memory.
    pub(super) fn load(&mut self, at: usize, Use { step, map, term, .. }: &Use) {
        let strides = self.layout(at).strides;
        let offset = self.offset(*step, &map.computed, &strides, DType::I64);
        let role = if offset.is_some() { Role::Gather } else { Role::Read };
        let operand = self.operand(at, *step, map, &strides, role);
        let bytes = if self.order.is_temporary(at) { self.order.nodes[at].bytes() } else { 0 };
        let group = self.group(*step);
        group.used.cost += group.copies(map.moves()) * (1 + map.computed.len());
        group.live_bytes = group.live_bytes.saturating_add(bytes);
        let operand = group.nest.push_operand(operand);
        group.fill(
            *term,
            offset.map_or(Term::Load(operand), |at| Term::Gather(operand, [at][..].into())),
        );
    }

    /// The operand for a node's memory or for an iota, given its strides.
    pub(super) fn operand(
        &mut self,
        at: usize,
        step: usize,
        map: &IndexMap,
        strides: &[isize],
        role: Role,
    ) -> Operand {
        let reach = |part: &Computed| part.limit * (part.step * strides[part.axis]).unsigned_abs();
        let (max_offset, dtype) =
            (map.computed.iter().map(reach).sum(), self.order.nodes[at].dtype);
        let (origin, strides) = map.affine.apply(strides, self.group(step).nest.axes.len());
        Operand { origin, max_offset, ..Operand::new(at, strides, dtype, role) }
    }

    /// The term for the sum of computed coordinates times their strides, unless all those are zero.
    pub(super) fn offset(
        &mut self,
        step: usize,
        computed: &[Computed],
        strides: &[isize],
        dtype: DType,
    ) -> Option<usize> {
        let (group, mut total) = (self.group(step), None);
        for part in computed.iter().filter(|part| strides[part.axis] != 0) {
            let mut term = group.push(Op::Cast, &[part.term], dtype);
            let factor = Scalar::integer(dtype, (part.step * strides[part.axis]) as i128);
            if factor.parts[0] != 1 {
                group.nest.scalars.push(Source::Constant(factor.parts));
                let factor =
                    group.nest.push_term(Term::Scalar(group.nest.scalars.len() - 1), dtype);
                term = group.push(Op::Mul, &[term, factor], dtype);
            }
            total = Some(total.map_or(term, |total| group.push(Op::Add, &[total, term], dtype)));
        }
        total
    }
}
