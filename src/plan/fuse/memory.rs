//! Where nodes lie in memory, and the operands through which a kernel reaches them.

use super::Fuser;
use super::costs::as_argument;
use crate::layout::{AxisMap, Layout, Reindex};
use crate::plan::draft::Operand;
use crate::plan::linear::{PACK_BYTES, position};
use crate::plan::node::{Indexing, Kind, Node};
use usm_kernels::templates::Role;

impl Fuser<'_, '_> {
    /// The slot and layout of a node in memory, where it must be before `step` runs.
    pub(super) fn request_memory(&mut self, node: &Node, step: usize) -> (usize, Layout) {
        if let Kind::View(map) = &node.kind {
            let (slot, layout) = self.request_memory(&node.inputs[0], step);
            return (
                slot,
                layout.reindex(&Reindex { shape: node.shape.clone(), map: AxisMap::clone(map) }),
            );
        }
        let notes = &mut self.notes[position(node)];
        notes.reader = notes.reader.max(Some(step));
        (position(node), self.layout(position(node)))
    }

    /// How a node lies in memory, from the address of its slot.
    pub(super) fn layout(&self, at: usize) -> Layout {
        match self.line.array(at) {
            Some(array) => Layout { offset: 0, ..array.layout.clone() },
            None => self.line.nodes[at].layout(),
        }
    }

    pub(super) fn store(&mut self, at: usize, step: usize, map: &AxisMap, term: usize) {
        let node = self.line.nodes[at];
        let operand = match &node.kind {
            Kind::Scatter(indexing) => {
                self.indexed((at, self.layout(at)), indexing, step, map, Role::Scatter)
            }
            _ => self.operand(at, step, map, Role::Write),
        };
        let group = self.group(step);
        group.used.bytes += as_argument(node, map).bytes;
        group.draft.stores.push((operand, term));
    }

    /// Adds a node's memory, or its counter, to a kernel.
    pub(super) fn operand(&mut self, at: usize, step: usize, map: &AxisMap, role: Role) -> usize {
        let node = self.line.nodes[at];
        let strides = match &node.kind {
            Kind::Count(strides) if role == Role::Count => strides.clone(),
            _ => self.layout(at).strides,
        };
        let misalignment = self.line.array(at).map_or(0, |array| array.address() % PACK_BYTES);
        let draft = &mut self.group(step).draft;
        let (origin, strides) = map.apply(&strides, draft.axes.len());
        draft.push_operand(Operand {
            misalignment,
            origin,
            ..Operand::new(at, strides, node.dtype, role)
        })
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
        let (reach, dtype) = (indexing.axes.iter().map(reach).sum(), self.line.nodes[slot].dtype);
        let group = self.group(step);
        group.used.reads += 1;
        group.used.bytes += 8 * (1 + layout.shape.len());
        let (origin, strides) =
            map.then(&indexing.map).apply(&layout.strides, group.draft.axes.len());
        let origin = origin + layout.offset as isize;
        group.draft.push_operand(Operand {
            origin,
            reach,
            ..Operand::new(slot, strides, dtype, role)
        })
    }
}
