//! A kernel that is being filled, from its results back towards its operands.

use crate::graph::Node;
use crate::layout::{AxisMap, AxisSet, Shape, members};
use crate::plan::axes::MAX_FOLD;
use crate::plan::nest::{Axis, LoopNest, MAX_COST, MAX_STATE_BYTES, Purpose};
use crate::plan::schedule::{RESIDENT_ROW, longest_resident};
use ndarray::Order;
use usm_kernels::templates::Term;
use usm_kernels::{DType, Profile};

/// The most arrays that one kernel reads. A GPU holds a pack of each in registers.
const MAX_READS: usize = 48;

/// The axes that a reduction removes, apart from those of length 1.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Row {
    pub extents: Shape,
    /// Whether the fastest axis of the input is among them.
    pub is_inner: bool,
    /// Whether it is scanned rather than reduced. A kernel does not do both.
    pub is_scanned: bool,
}

/// The types that make up the partial result of a reduction or a scan.
pub(super) type State = smallvec::SmallVec<[DType; 2]>;

/// How a reduction can be done within a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fusion {
    /// New axes become the row, and the kernel so far is arithmetic on the results.
    NewRow,
    /// These outer axes become the row: the result is broadcast back along them.
    OwnRow(AxisSet),
    /// The kernel has that row already.
    SameRow,
    /// It is short, and is unrolled.
    Fold,
}

/// What a kernel has used of its limits. A term that is not filled in yet counts as an argument.
#[derive(Clone, Copy, Default)]
pub(super) struct Budget {
    pub cost: usize,
    pub reads: usize,
    pub bytes: usize,
}

pub(super) struct FusionGroup {
    pub nest: LoopNest,
    /// The shape of its first result, whose axes that are longer than 1 are its first axes.
    pub shape: Shape,
    pub used: Budget,
    /// Whether it writes at computed positions, which it must do once for each of its points.
    pub scatters: bool,
    row: Option<Row>,
    states: Vec<State>,
    /// Terms in the order in which they were filled in, which is each before its operands.
    filled: Vec<usize>,
}

impl FusionGroup {
    pub fn new(shape: &Shape) -> Self {
        let long = shape.iter().filter(|&&extent| extent != 1);
        let axes = long.map(|&extent| Axis { extent, purpose: Purpose::Outer }).collect();
        let nest = LoopNest { axes, ..LoopNest::default() };
        Self {
            nest,
            shape: shape.clone(),
            used: Budget::default(),
            scatters: false,
            row: None,
            states: Vec::new(),
            filled: Vec::new(),
        }
    }

    /// The map from its axes to a node of its own shape.
    pub fn identity(&self) -> AxisMap {
        let long = (0..self.shape.len()).filter(|&axis| self.shape[axis] != 1);
        AxisMap::pairing(self.shape.len(), long.enumerate())
    }

    /// Whether each point of a node of this shape is reached once, at the row's elements or apart
    /// from the row, so that it can be stored from here.
    pub fn covers(&self, map: &AxisMap, shape: &[usize]) -> bool {
        let (outer, row) = (self.nest.set_of(Purpose::Outer), self.nest.set_of(Purpose::Row));
        let extents: Shape = self.nest.axes.iter().map(|axis| axis.extent).collect();
        [outer, outer | row].contains(&map.moves()) && map.covers(&extents, shape)
    }

    /// How many times over a term is written out, because of the folds that it varies in.
    pub fn copies(&self, map: &AxisMap) -> usize {
        let folds = members(map.moves() & self.nest.set_of(Purpose::Fold));
        folds.map(|axis| self.nest.axes[axis].extent).product()
    }

    /// Whether `share` times what it has used, and `more`, is within the limits.
    pub fn has_room(&self, share: usize, more: Budget, profile: &Profile) -> bool {
        // Each axis brings an extent and what divides by it, and a schedule a few more sizes.
        let frame = 24 * self.nest.axes.len() + 96;
        share * self.used.cost + more.cost <= MAX_COST
            && share * self.used.reads + more.reads <= MAX_READS
            && share * self.used.bytes + more.bytes + frame <= profile.argument_bytes
    }

    /// How a reduction over `row` can be done here, if at all, when it is wanted at `map`.
    /// `is_in_row` says that it is needed at each element of the kernel's row.
    pub fn fusion(
        &self,
        row: &Row,
        map: &AxisMap,
        is_in_row: bool,
        profile: &Profile,
    ) -> Option<Fusion> {
        let nest = &self.nest;
        let (len, moves) = (row.extents.iter().product::<usize>(), map.moves());
        let repeats = nest.set_of(Purpose::Outer) & !moves;
        let is_outer = !self.scatters && moves & !nest.set_of(Purpose::Outer) == 0;
        let is_small = len.saturating_mul(nest.points(Purpose::Outer)) <= RESIDENT_ROW;
        let fits = is_small || len <= longest_resident(profile, row.is_inner);
        let repeated = members(repeats).map(|axis| nest.axes[axis].extent);
        match &self.row {
            _ if len == 1 => Some(Fusion::Fold),
            _ if nest.axes.len() + row.extents.len() >= AxisSet::BITS as usize => None,
            None if is_outer && repeats == 0 => Some(Fusion::NewRow),
            None if is_outer && fits && repeated.eq(row.extents.iter().copied()) => {
                Some(Fusion::OwnRow(repeats))
            }
            _ if repeats != 0 => None,
            Some(own) if is_outer && own == row && (fits || !is_in_row) => Some(Fusion::SameRow),
            _ => (len <= MAX_FOLD && len * self.copies(map) <= MAX_FOLD * MAX_FOLD)
                .then_some(Fusion::Fold),
        }
    }

    /// Likewise for a scan along one axis of a node, which must be one of the kernel's from end to
    /// end. A scan of a scan needs a kernel of its own.
    pub fn scan_fusion(
        &self,
        len: usize,
        axis: usize,
        map: &AxisMap,
        is_in_row: bool,
    ) -> Option<Fusion> {
        let (nest, from) = (&self.nest, map.links.iter().find(|link| link.to == axis)?.from);
        let mut links = map.links.iter().filter(|link| link.to == axis || link.from == from);
        let is_whole = (links.next()?.step, map.starts[axis], nest.axes[from].extent)
            == (1, 0, len)
            && links.next().is_none()
            && map.moves() == nest.set_of(Purpose::Outer) | nest.set_of(Purpose::Row);
        match &self.row {
            None if is_whole => Some(Fusion::OwnRow(1 << from)),
            Some(row)
                if is_whole
                    && row.is_scanned
                    && !is_in_row
                    && nest.set_of(Purpose::Row) == 1 << from =>
            {
                Some(Fusion::SameRow)
            }
            _ => None,
        }
    }

    /// The axes of the kernel that stand for those of `row`, made now if need be.
    pub fn admit(&mut self, fusion: Fusion, row: &Row, map: &AxisMap) -> Shape {
        let axes = &mut self.nest.axes;
        match fusion {
            Fusion::NewRow => {
                axes.extend(
                    row.extents.iter().map(|&extent| Axis { extent, purpose: Purpose::Row }),
                );
            }
            Fusion::OwnRow(set) => members(set).for_each(|axis| axes[axis].purpose = Purpose::Row),
            Fusion::SameRow => {}
            Fusion::Fold => {
                // Folds side by side take the same axes, so that they can share their operands.
                let mut taken = map.moves();
                let take = |&extent: &usize| {
                    let suits =
                        |axis: &Axis| (axis.extent, axis.purpose) == (extent, Purpose::Fold);
                    let spare =
                        (0..axes.len()).find(|&at| taken >> at & 1 == 0 && suits(&axes[at]));
                    let at = spare.unwrap_or_else(|| {
                        axes.push(Axis { extent, purpose: Purpose::Fold });
                        axes.len() - 1
                    });
                    taken |= 1 << at;
                    at
                };
                return row.extents.iter().map(take).collect();
            }
        }
        self.row = Some(row.clone());
        self.nest.axes_for(Purpose::Row).collect()
    }

    pub fn has_room_for(&self, state: &State) -> bool {
        let all = self.states.iter().filter(|old| *old != state).chain([state]);
        all.flatten().map(|dtype| dtype.size()).sum::<usize>() <= MAX_STATE_BYTES
    }

    pub fn hold(&mut self, state: State) {
        if !self.states.contains(&state) {
            self.states.push(state);
        }
    }

    /// A term that is to be filled in later.
    pub fn reserve(&mut self, dtype: DType) -> usize {
        self.nest.push_term(Term::Scalar(usize::MAX), dtype)
    }

    pub fn fill(&mut self, at: usize, term: Term) {
        self.nest.terms[at].0 = term;
        self.filled.push(at);
    }

    pub fn finish(mut self) -> LoopNest {
        let rank = self.nest.axes.len();
        self.nest.operands.iter_mut().for_each(|operand| operand.strides.resize(rank, 0));
        self.nest.tidy(self.filled.iter().rev().copied());
        self.nest
    }
}

/// The axes of its input that a reduction removes and that are longer than 1, and their lengths.
pub(super) fn row_of(node: &Node, axes: AxisSet) -> (AxisSet, Row) {
    let input = &node.inputs[0];
    let mut long = (0..input.shape.len()).filter(|&axis| input.shape[axis] > 1);
    let axes = axes & long.clone().map(|axis| 1 << axis).sum::<AxisSet>();
    let fastest =
        if input.order == Some(Order::ColumnMajor) { long.next() } else { long.next_back() };
    let is_inner = fastest.is_some_and(|axis| axes >> axis & 1 == 1);
    (
        axes,
        Row {
            extents: members(axes).map(|axis| input.shape[axis]).collect(),
            is_inner,
            is_scanned: false,
        },
    )
}
