//! A fusion group: the nodes that share one kernel. It grows from its results back to its operands,
//! and decides which reductions and scans can join it.

use super::index_map::IndexMap;
use crate::graph::{Kind, Node};
use crate::layout::{AxisMap, AxisSet, Shape, members};
use crate::plan::axes::MAX_UNROLLED_LEN;
use crate::plan::nest::{Axis, AxisKind, LoopNest, MAX_COST, MAX_STATE_BYTES, Source};
use crate::plan::order::TopologicalOrder;
use crate::plan::schedule::{MAX_RESIDENT_ROW, longest_resident};
use ndarray::Order;
use usm_kernels::ops::Op;
use usm_kernels::templates::{Combiner, Term};
use usm_kernels::{DType, Profile};

/// The most arrays that one kernel reads. A GPU holds a vector of each in registers.
const MAX_READS: usize = 48;

/// The most reductions in one kernel of which each needs the one before. Unless the row stays in
/// registers, a pass recomputes all earlier ones, so code and work grow with the square of this.
const MAX_NESTING: usize = 4;

/// The axes that a reduction or a scan runs along, apart from those of length 1.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Row {
    pub extents: Shape,
    /// Whether the input's fastest axis is among them.
    pub is_contiguous: bool,
    pub work: RowWork,
}

/// What a kernel does along its row. It does only one of these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RowWork {
    Reduce,
    Scan,
    /// Fourier transforms of this type.
    Transform(DType),
}

impl Row {
    /// The axis and the row of a node that scans or transforms.
    pub fn along(node: &Node) -> Option<(usize, Self)> {
        let (axis, work) = match node.kind {
            Kind::Scan { axis, .. } => (axis, RowWork::Scan),
            Kind::Fourier { axis, .. } => (axis, RowWork::Transform(node.dtype)),
            _ => return None,
        };
        Some((axis, Self { extents: [node.shape[axis]][..].into(), is_contiguous: true, work }))
    }
}

/// The types in the state of a reduction or a scan.
pub(super) type State = smallvec::SmallVec<[DType; 2]>;

/// How a reduction or a scan joins a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fusion {
    /// New axes become the row. The kernel so far is the reduction's epilogue, as in
    /// `a.sum_axis(axis).sqrt()`.
    NewRow,
    /// These outer axes become the row. The kernel scans along them, or broadcasts the reduction
    /// back along them, as in `&a - a.max_keep(axis)`.
    OuterToRow(AxisSet),
    /// The kernel already has this row.
    SameRow,
    /// The reduction is short, and is unrolled.
    Unrolled,
}

/// An amount of each resource that limits a kernel. A term that is reserved but not yet filled in
/// counts as an argument.
#[derive(Clone, Copy, Default)]
pub(super) struct Budget {
    /// Simple instructions for one point.
    pub cost: usize,
    /// Arrays that are read.
    pub reads: usize,
    /// Bytes of kernel arguments.
    pub bytes: usize,
}

pub(super) struct FusionGroup {
    pub nest: LoopNest,
    /// The shape of its first result. The nest's first axes are the axes of this that are longer
    /// than 1.
    pub shape: Shape,
    pub used: Budget,
    /// The combiner of its scatter, which must run once for each outer point.
    pub scatter: Option<Combiner>,
    /// The bytes of the temporaries that it is known to read.
    pub live_bytes: usize,
    row: Option<Row>,
    /// The distinct types of state among its reductions and scans.
    states: Vec<State>,
    /// The terms in the order in which they were filled in: most before their operands.
    filled: Vec<usize>,
}

impl FusionGroup {
    pub fn new(shape: &Shape) -> Self {
        let long = shape.iter().filter(|&&extent| extent != 1);
        let axes = long.map(|&extent| Axis { extent, kind: AxisKind::Outer }).collect();
        let nest = LoopNest { axes, ..LoopNest::default() };
        Self {
            nest,
            shape: shape.clone(),
            used: Budget::default(),
            scatter: None,
            live_bytes: 0,
            row: None,
            states: Vec::new(),
            filled: Vec::new(),
        }
    }

    /// The map from the kernel's axes to those of a node with the group's shape.
    pub fn identity(&self) -> AxisMap {
        let long = (0..self.shape.len()).filter(|&axis| self.shape[axis] != 1);
        AxisMap::pairing(self.shape.len(), long.enumerate())
    }

    /// Whether the kernel can store a node of this shape. `map` must reach each of its elements
    /// once, from the outer axes alone or from those and the whole row.
    pub fn covers(&self, map: &AxisMap, shape: &[usize]) -> bool {
        let (outer, row) = (self.nest.axis_set(AxisKind::Outer), self.nest.axis_set(AxisKind::Row));
        let extents: Shape = self.nest.axes.iter().map(|axis| axis.extent).collect();
        [outer, outer | row].contains(&map.moves()) && map.covers(&extents, shape)
    }

    /// How many copies unrolling makes of a term that varies along these axes.
    pub fn copies(&self, moves: AxisSet) -> usize {
        let unrolled = members(moves & self.nest.axis_set(AxisKind::Unrolled));
        unrolled.map(|axis| self.nest.axes[axis].extent).product()
    }

    /// At how many points it would compute a term. What is constant along the row is hoisted. If
    /// the term `follows_reduction`, the axes along which it is broadcast may yet become the row.
    pub fn evaluations(&self, map: &IndexMap, follows_reduction: bool) -> usize {
        let (outer, row) = (self.nest.axis_set(AxisKind::Outer), self.nest.axis_set(AxisKind::Row));
        let mut axes = map.moves();
        if !(follows_reduction && row == 0 && map.computed.is_empty()) {
            axes |= if axes & row == 0 { outer } else { outer | row };
        }
        members(axes).fold(1, |count, axis| count.saturating_mul(self.nest.axes[axis].extent))
    }

    /// Whether `factor` times what it has used, plus `more`, is within the limits.
    pub fn has_room(&self, factor: usize, more: Budget, profile: &Profile) -> bool {
        // The arguments that no node accounts for: each axis's extent with the magic numbers that
        // divide by it, and a few sizes for the schedule.
        let overhead = 24 * self.nest.axes.len() + 96;
        factor * self.used.cost + more.cost <= MAX_COST
            && factor * self.used.reads + more.reads <= MAX_READS
            && factor * self.used.bytes + more.bytes + overhead <= profile.argument_bytes
    }

    /// How a reduction over `row` can join the kernel, if it can, for a use at `map`. `nesting`
    /// is the use's: above 0, the reduction takes an extra pass. `cost` is that of one element, if its
    /// operands are much smaller than the result.
    pub fn fusion(
        &self,
        row: &Row,
        map: &AxisMap,
        (nesting, cost): (usize, Option<usize>),
        profile: &Profile,
    ) -> Option<Fusion> {
        let nest = &self.nest;
        let (len, moves) = (row.extents.iter().product::<usize>(), map.moves());
        // The outer axes along which the result is broadcast. Unless they become the row, the
        // reduction would be recomputed along them.
        let broadcast_axes = nest.axis_set(AxisKind::Outer) & !moves;
        let is_outer = self.scatter.is_none() && moves & !nest.axis_set(AxisKind::Outer) == 0;
        let is_small = len.saturating_mul(nest.points(AxisKind::Outer)) <= MAX_RESIDENT_ROW;
        let fits = is_small || len <= longest_resident(profile, row.is_contiguous);
        let has_pass = nesting == 0 || fits && nesting < MAX_NESTING;
        let repeated = members(broadcast_axes).map(|axis| nest.axes[axis].extent);
        match &self.row {
            _ if len == 1 => Some(Fusion::Unrolled),
            _ if nest.axes.len() + row.extents.len() >= AxisSet::BITS as usize => None,
            None if is_outer && broadcast_axes == 0 => Some(Fusion::NewRow),
            None if is_outer && fits && repeated.eq(row.extents.iter().copied()) => {
                Some(Fusion::OuterToRow(broadcast_axes))
            }
            _ if broadcast_axes != 0 => None,
            Some(own) if is_outer && own == row && has_pass => Some(Fusion::SameRow),
            _ => {
                // Inside another reduction, a stored result could be far larger than the operands.
                let is_nested = nesting > 0
                    && cost.is_some_and(|cost| {
                        self.used.cost + len.saturating_mul(cost).min(MAX_COST) < MAX_COST * 7 / 8
                    });
                ((len <= MAX_UNROLLED_LEN || is_nested)
                    && len * self.copies(moves) <= MAX_UNROLLED_LEN * MAX_UNROLLED_LEN)
                    .then_some(Fusion::Unrolled)
            }
        }
    }

    /// How a scan or a transform along one axis of a node can join the kernel, if it can. That axis
    /// must map to one of the kernel's, whole and forwards. A scan of a scan needs a kernel of its own.
    pub fn scan_fusion(
        &self,
        (axis, own): &(usize, Row),
        map: &AxisMap,
        is_in_row: bool,
    ) -> Option<Fusion> {
        let (axis, len, is_scan) = (*axis, own.extents[0], own.work == RowWork::Scan);
        let (nest, from) = (&self.nest, map.links.iter().find(|link| link.to == axis)?.from);
        let mut links = map.links.iter().filter(|link| link.to == axis || link.from == from);
        let is_whole = (links.next()?.step, map.starts[axis], nest.axes[from].extent)
            == (1, 0, len)
            && links.next().is_none()
            && self.scatter.is_none_or(|combiner| is_scan && combiner == Combiner::Unique)
            && map.moves() == nest.axis_set(AxisKind::Outer) | nest.axis_set(AxisKind::Row);
        match &self.row {
            None if is_whole => Some(Fusion::OuterToRow(1 << from)),
            Some(row)
                if is_whole
                    && row == own
                    && !(is_scan && is_in_row)
                    && nest.axis_set(AxisKind::Row) == 1 << from =>
            {
                Some(Fusion::SameRow)
            }
            _ => None,
        }
    }

    /// Applies a fusion, and returns the kernel's axes that stand for those of `row`.
    pub fn admit(&mut self, fusion: Fusion, row: &Row, map: &AxisMap) -> Shape {
        let axes = &mut self.nest.axes;
        match fusion {
            Fusion::NewRow => {
                axes.extend(row.extents.iter().map(|&extent| Axis { extent, kind: AxisKind::Row }));
            }
            Fusion::OuterToRow(set) => {
                members(set).for_each(|axis| axes[axis].kind = AxisKind::Row)
            }
            Fusion::SameRow => {}
            Fusion::Unrolled => {
                // Sibling reductions reuse the same unrolled axes, so that they can share operands.
                let mut taken = map.moves();
                let take = |&extent: &usize| {
                    let suits =
                        |axis: &Axis| (axis.extent, axis.kind) == (extent, AxisKind::Unrolled);
                    let unused =
                        (0..axes.len()).find(|&at| taken >> at & 1 == 0 && suits(&axes[at]));
                    let at = unused.unwrap_or_else(|| {
                        axes.push(Axis { extent, kind: AxisKind::Unrolled });
                        axes.len() - 1
                    });
                    taken |= 1 << at;
                    at
                };
                return row.extents.iter().map(take).collect();
            }
        }
        self.row = Some(row.clone());
        self.nest.axes_of(AxisKind::Row).collect()
    }

    /// Whether one more state of these types fits in local memory.
    pub fn has_room_for(&self, state: &State) -> bool {
        let all = self.states.iter().filter(|old| *old != state).chain([state]);
        all.flatten().map(|dtype| dtype.size()).sum::<usize>() <= MAX_STATE_BYTES
    }

    /// Records that the kernel has a state of these types.
    pub fn add_state(&mut self, state: State) {
        if !self.states.contains(&state) {
            self.states.push(state);
        }
    }

    /// Adds a placeholder term, for [`Self::fill`] to define.
    pub fn reserve(&mut self, dtype: DType) -> usize {
        self.nest.push_term(Term::Scalar(usize::MAX), dtype)
    }

    pub fn fill(&mut self, at: usize, term: Term) {
        self.nest.terms[at].0 = term;
        self.filled.push(at);
    }

    pub fn fill_zero(&mut self, at: usize) {
        self.nest.scalars.push(Source::Constant([0; 2]));
        self.fill(at, Term::Scalar(self.nest.scalars.len() - 1));
    }

    /// Adds a term that is complete.
    pub fn push(&mut self, op: Op, operands: &[usize], dtype: DType) -> usize {
        self.nest.push_term(Term::Op(op, operands.into()), dtype)
    }

    /// The loop nest, once every term is filled in.
    pub fn finish(mut self, order: &TopologicalOrder<'_>) -> LoopNest {
        let rank = self.nest.axes.len();
        self.nest.operands.iter_mut().for_each(|operand| operand.strides.resize(rank, 0));
        let mut stack: Vec<_> = self.filled.iter().map(|&term| (term, false)).collect();
        let (mut sorted, mut is_seen) = (Vec::new(), vec![false; self.nest.terms.len()]);
        while let Some((term, has_operands)) = stack.pop() {
            if has_operands {
                sorted.push(term);
            } else if !std::mem::replace(&mut is_seen[term], true) {
                stack.push((term, true));
                stack.extend(self.nest.terms[term].0.operands().iter().map(|&at| (at, false)));
            }
        }
        self.nest.eliminate_common_subexpressions(&sorted, |at| order.sibling(at));
        self.nest.canonicalize(sorted.into_iter());
        self.nest.dissolve_unused_row();
        self.nest
    }
}

/// The row of a reduction over `axes` of its input, and which of those axes are longer than 1.
pub(super) fn row_of(node: &Node, axes: AxisSet) -> (AxisSet, Row) {
    let input = &node.inputs[0];
    let mut long = (0..input.shape.len()).filter(|&axis| input.shape[axis] > 1);
    let axes = axes & long.clone().map(|axis| 1 << axis).sum::<AxisSet>();
    let fastest =
        if input.order == Some(Order::ColumnMajor) { long.next() } else { long.next_back() };
    let is_contiguous = fastest.is_some_and(|axis| axes >> axis & 1 == 1);
    (
        axes,
        Row {
            extents: members(axes).map(|axis| input.shape[axis]).collect(),
            is_contiguous,
            work: RowWork::Reduce,
        },
    )
}
