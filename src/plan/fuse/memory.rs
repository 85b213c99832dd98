//! Nodes that are stored: their layouts, and the operands through which kernels access them.

use super::costs::as_argument;
use super::state::Fuser;
use crate::graph::{Indexing, Kind};
use crate::layout::{AxisMap, Layout, Reindex};
use crate::plan::nest::Operand;
use usm_kernels::templates::Role;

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

    /// Adds a node's memory, or an iota, to a kernel's operands.
    pub(super) fn operand(&mut self, at: usize, step: usize, map: &AxisMap, role: Role) -> usize {
        let node = self.order.nodes[at];
        let strides = match &node.kind {
            Kind::Iota(strides) if role == Role::Iota => strides.clone(),
            _ => self.layout(at).strides,
        };
        let nest = &mut self.group(step).nest;
        let (origin, strides) = map.apply(&strides, nest.axes.len());
        nest.push_operand(Operand { origin, ..Operand::new(at, strides, node.dtype, role) })
    }

    /// Adds the memory of a gather or a scatter to a kernel's operands.
    pub(super) fn indexed(
        &mut self,
        (slot, layout): (usize, Layout),
        indexing: &Indexing,
        step: usize,
        map: &AxisMap,
        role: Role,
    ) -> usize {
        let max_offset = |&axis: &usize| {
            layout.shape[axis].saturating_sub(1) * layout.strides[axis].unsigned_abs()
        };
        let (max_offset, dtype) =
            (indexing.axes.iter().map(max_offset).sum(), self.order.nodes[slot].dtype);
        let group = self.group(step);
        group.used.reads += 1;
        group.used.bytes += 8 * (1 + layout.shape.len());
        let (origin, strides) =
            map.then(&indexing.map).apply(&layout.strides, group.nest.axes.len());
        let origin = origin + layout.offset as isize;
        group.nest.push_operand(Operand {
            origin,
            max_offset,
            ..Operand::new(slot, strides, dtype, role)
        })
    }
}
