//! Where nodes lie in memory, and the operands through which a kernel reaches them.

use super::costs::as_argument;
use super::state::Fuser;
use crate::graph::{Indexing, Kind};
use crate::layout::{AxisMap, Layout, Reindex};
use crate::plan::nest::Operand;
use usm_kernels::templates::Role;

impl Fuser<'_, '_> {
    /// The slot and layout of a node in memory, where it must be before `step` runs.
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

    /// How a node lies in memory, from the address of its slot.
    pub(super) fn layout(&self, at: usize) -> Layout {
        match self.order.memory(at) {
            Some(memory) => Layout { offset: 0, ..memory.layout().clone() },
            None => self.order.nodes[at].layout(),
        }
    }

    pub(super) fn store(&mut self, at: usize, step: usize, map: &AxisMap, term: usize) {
        let node = self.order.nodes[at];
        let operand = match &node.kind {
            Kind::Scatter(indexing) => {
                self.indexed((at, self.layout(at)), indexing, step, map, Role::Scatter)
            }
            _ => self.operand(at, step, map, Role::Write),
        };
        let group = self.group(step);
        group.used.bytes += as_argument(node, map).bytes;
        group.nest.stores.push((operand, term));
    }

    /// Adds a node's memory, or its counter, to a kernel.
    pub(super) fn operand(&mut self, at: usize, step: usize, map: &AxisMap, role: Role) -> usize {
        let node = self.order.nodes[at];
        let strides = match &node.kind {
            Kind::Iota(strides) if role == Role::Count => strides.clone(),
            _ => self.layout(at).strides,
        };
        let nest = &mut self.group(step).nest;
        let (origin, strides) = map.apply(&strides, nest.axes.len());
        nest.push_operand(Operand { origin, ..Operand::new(at, strides, node.dtype, role) })
    }

    /// Adds memory that a kernel reaches at computed positions.
    pub(super) fn indexed(
        &mut self,
        (slot, layout): (usize, Layout),
        indexing: &Indexing,
        step: usize,
        map: &AxisMap,
        role: Role,
    ) -> usize {
        let reach = |&axis: &usize| {
            layout.shape[axis].saturating_sub(1) * layout.strides[axis].unsigned_abs()
        };
        let (reach, dtype) = (indexing.axes.iter().map(reach).sum(), self.order.nodes[slot].dtype);
        let group = self.group(step);
        group.used.reads += 1;
        group.used.bytes += 8 * (1 + layout.shape.len());
        let (origin, strides) =
            map.then(&indexing.map).apply(&layout.strides, group.nest.axes.len());
        let origin = origin + layout.offset as isize;
        group.nest.push_operand(Operand {
            origin,
            reach,
            ..Operand::new(slot, strides, dtype, role)
        })
    }
}
