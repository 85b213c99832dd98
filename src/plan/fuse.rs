//! Cuts a graph into kernels.
//!
//! Nodes are visited from the results back, so all uses of a node are known when its turn comes. A
//! use is a kernel and a map from that kernel's axes to the node's. The node is then computed
//! within each of its uses, or else written to memory once and loaded by them. Steps are made in
//! the reverse of the order in which they run.

use super::draft::{Draft, Operand, Source};
use super::group::{Budget, Fusion, Group, Row};
use super::linear::{Line, PACK_BYTES, position};
use super::node::{Indexing, Kind, Node};
use crate::layout::{AxisMap, AxisSet, Layout, Reindex, members};
use ndarray::Order;
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;
use usm_kernels::ops::Op;
use usm_kernels::templates::{Role, Term};
use usm_kernels::{DType, Profile};

/// A node is computed again, rather than stored, for up to so many uses, if that takes no more
/// simple instructions than this. A store and a load take about as long.
const MAX_REPEATS: usize = 4;
const CHEAP: usize = 32;

/// How many of the latest kernels are tried for a result that could share one.
const JOINABLE: usize = 4;

pub(super) enum Step<K> {
    Kernel(K),
    /// The routine of a node, and each input's slot and layout from that slot's address.
    Call(usize, Vec<(usize, Layout)>),
}

#[derive(Clone)]
struct Use {
    step: usize,
    map: AxisMap,
    term: usize,
    /// Whether it is needed at each element of the kernel's row.
    is_in_row: bool,
}

#[derive(Clone, Default)]
struct Notes {
    uses: Vec<Use>,
    /// The first step to run that needs the node in memory.
    reader: Option<usize>,
    /// The most reductions and routines on a path down from it.
    depth: usize,
    /// The cost of computing it from memory, with nothing shared.
    cost: usize,
    reads_memory: bool,
}

struct Fuser<'a, 'g> {
    line: &'a Line<'g>,
    profile: &'a Profile,
    notes: Vec<Notes>,
    steps: Vec<Step<Group>>,
}

/// The steps that compute a line's results, in the order in which they run.
pub(super) fn fuse(line: &Line<'_>, profile: &Profile) -> Vec<Step<Draft>> {
    let mut fuser = Fuser { line, profile, notes: survey(line), steps: Vec::new() };
    // Deeper nodes go first, so that those of one depth meet each other's kernels.
    let mut order: Vec<usize> = (0..line.nodes.len()).collect();
    order.sort_by_key(|&at| fuser.notes[at].depth);
    order.into_iter().rev().for_each(|at| fuser.visit(at));
    let finish = |step| match step {
        Step::Kernel(group) => Step::Kernel(Group::finish(group)),
        Step::Call(at, inputs) => Step::Call(at, inputs),
    };
    fuser.steps.into_iter().rev().map(finish).collect()
}

fn survey(line: &Line<'_>) -> Vec<Notes> {
    let mut notes: Vec<Notes> = Vec::with_capacity(line.nodes.len());
    for node in &line.nodes {
        let inputs = node.inputs.iter().map(|input| &notes[position(input)]);
        let depth = inputs.clone().map(|input| input.depth).max().unwrap_or(0);
        let cost =
            inputs.clone().fold(own_cost(node), |cost, input| cost.saturating_add(input.cost));
        let (depth, cost, reads_memory) = match node.kind {
            Kind::Gather(_) | Kind::Scatter(_) => (depth, cost, true),
            Kind::Op(_) | Kind::Custom(_) | Kind::View(_) => {
                (depth, cost, inputs.clone().any(|x| x.reads_memory))
            }
            Kind::Place(_) | Kind::Scalar(_) | Kind::Count(_) => (depth, 0, false),
            Kind::Array(..) => (depth, 4, true),
            Kind::Copy | Kind::Reduce { .. } | Kind::Scan { .. } | Kind::Call(_) => {
                (depth + 1, 4, true)
            }
        };
        notes.push(Notes { depth, cost, reads_memory, ..Notes::default() });
    }
    notes
}

fn own_cost(node: &Node) -> usize {
    match node.kind {
        Kind::Op(op) => op.cost() * node.inputs[0].dtype.parts().pow(2),
        Kind::Custom(f) => f.0.cost(),
        Kind::Gather(_) | Kind::Scan { .. } => 6,
        _ => 1,
    }
}

/// What a node takes as an argument of a kernel.
fn as_argument(node: &Node, map: &AxisMap) -> Budget {
    match node.kind {
        Kind::Scalar(_) => Budget { cost: 0, reads: 0, bytes: 8 * node.dtype.parts() },
        _ => Budget { cost: 0, reads: 1, bytes: 8 + 8 * map.moves().count_ones() as usize },
    }
}

/// The axes of its input that a reduction removes and that are longer than 1, and their lengths.
fn row_of(node: &Node, axes: AxisSet) -> (AxisSet, Row) {
    let input = &node.inputs[0];
    let mut long = (0..input.shape.len()).filter(|&axis| input.shape[axis] > 1);
    let axes = axes & long.clone().map(|axis| 1 << axis).sum::<AxisSet>();
    let fastest =
        if input.grain == Some(Order::ColumnMajor) { long.next() } else { long.next_back() };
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

/// The map from a node to an input that broadcasts to it.
fn spread(node: &Node, input: &Node) -> AxisMap {
    let extra = node.shape.len() - input.shape.len();
    let long = (0..input.shape.len()).filter(|&axis| input.shape[axis] != 1);
    AxisMap::pairing(input.shape.len(), long.map(|axis| (axis + extra, axis)))
}

impl Fuser<'_, '_> {
    fn group(&mut self, step: usize) -> &mut Group {
        match &mut self.steps[step] {
            Step::Kernel(group) => group,
            Step::Call(..) => unreachable!("only kernels have terms"),
        }
    }

    /// The term of a step that will hold `node` at `map`.
    fn request(&mut self, node: &Node, step: usize, map: AxisMap, is_in_row: bool) -> usize {
        if let Kind::View(view) = &node.kind {
            return self.request(&node.inputs[0], step, map.then(view), is_in_row);
        }
        let uses = &mut self.notes[position(node)].uses;
        if let Some(old) = uses.iter_mut().rev().find(|old| old.step == step && old.map == map) {
            old.is_in_row |= is_in_row;
            return old.term;
        }
        let (argument, group) = (as_argument(node, &map), self.group(step));
        group.used.reads += argument.reads;
        group.used.bytes += argument.bytes;
        let term = group.reserve(node.dtype);
        self.notes[position(node)].uses.push(Use { step, map, term, is_in_row });
        term
    }

    /// The slot and layout of a node in memory, where it must be before `step` runs.
    fn request_memory(&mut self, node: &Node, step: usize) -> (usize, Layout) {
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
    fn layout(&self, at: usize) -> Layout {
        match self.line.array(at) {
            Some(array) => Layout { offset: 0, ..array.layout.clone() },
            None => self.line.nodes[at].layout(),
        }
    }

    fn visit(&mut self, at: usize) {
        let node = self.line.nodes[at];
        let reader = self.notes[at].reader;
        let is_leaf = matches!(node.kind, Kind::Scalar(_) | Kind::Count(_));
        let is_kept = reader.is_some() || self.line.outputs.contains(&at);
        let first_user = self.notes[at].uses.iter().map(|each| each.step).max().max(reader);
        if node.len() == 0 || first_user.is_none() && !is_kept {
            return;
        }
        match node.kind {
            Kind::Array(..) => {}
            Kind::Call(_) => {
                let step = self.steps.len();
                let inputs =
                    node.inputs.iter().map(|input| self.request_memory(input, step)).collect();
                self.steps.push(Step::Call(at, inputs));
            }
            Kind::Copy => self.store_apart(at, first_user),
            _ if !is_kept && (is_leaf || self.is_worth_fusing(at)) => {
                return std::mem::take(&mut self.notes[at].uses)
                    .iter()
                    .for_each(|each| self.expand(at, each));
            }
            _ => match self.host(at, first_user) {
                Some(host) => {
                    let host = self.notes[at].uses.remove(host);
                    self.expand(at, &host);
                    self.store(at, host.step, &host.map, host.term);
                }
                None => self.store_apart(at, first_user),
            },
        }
        for each in std::mem::take(&mut self.notes[at].uses) {
            let operand = self.operand(at, each.step, &each.map, Role::Read);
            let group = self.group(each.step);
            group.used.cost += group.copies(&each.map);
            group.fill(each.term, Term::Load(operand));
        }
    }

    /// Whether a node should be computed within each of its uses.
    fn is_worth_fusing(&self, at: usize) -> bool {
        let Notes { uses, cost, reads_memory, .. } = &self.notes[at];
        let may_repeat =
            !matches!(self.line.nodes[at].kind, Kind::Reduce { .. } | Kind::Scan { .. })
                && uses.len() <= MAX_REPEATS
                && (*cost <= CHEAP || !reads_memory);
        (uses.len() == 1 || may_repeat)
            && uses.iter().all(|each| self.fits(at, each.step, &each.map, each.is_in_row, 1))
    }

    /// Whether a step can compute a node at `map`, even if it had used `share` times what it has.
    fn fits(&self, at: usize, step: usize, map: &AxisMap, is_in_row: bool, share: usize) -> bool {
        let (node, Step::Kernel(group)) = (self.line.nodes[at], &self.steps[step]) else {
            return false;
        };
        let mut more = Budget { cost: own_cost(node) * group.copies(map), reads: 0, bytes: 0 };
        for argument in node.inputs.iter().map(|input| as_argument(input, map)) {
            more.reads += argument.reads;
            more.bytes += argument.bytes;
        }
        group.has_room(share, more, self.profile)
            && match node.kind {
                Kind::Reduce { axes, .. } => {
                    group.fusion(&row_of(node, axes).1, map, is_in_row, self.profile).is_some()
                }
                Kind::Scan { axis, .. } => {
                    group.scan_fusion(node.shape[axis], axis, map, is_in_row).is_some()
                }
                _ => true,
            }
    }

    /// The use whose kernel can store the node for all the others as it computes it, if any can.
    fn host(&self, at: usize, first_user: Option<usize>) -> Option<usize> {
        let (node, notes, step) = (self.line.nodes[at], &self.notes[at], first_user?);
        let mut there = notes.uses.iter().enumerate().filter(|(_, each)| each.step == step);
        let ((index, only), None) = (there.next()?, there.next()) else { return None };
        let Step::Kernel(group) = &self.steps[step] else { return None };
        let can = notes.reader != first_user
            && group.covers(&only.map, &node.shape)
            && self.fits(at, step, &only.map, only.is_in_row, 1);
        can.then_some(index)
    }

    /// Stores a node from a kernel that runs before all its users: a new one, or one of its shape.
    fn store_apart(&mut self, at: usize, first_user: Option<usize>) {
        let node = self.line.nodes[at];
        let earlier =
            (first_user.map_or(0, |step| step + 1)..self.steps.len()).rev().take(JOINABLE);
        let joined = earlier.into_iter().find(|&step| {
            matches!(&self.steps[step], Step::Kernel(group)
                if group.shape == node.shape && self.fits(at, step, &group.identity(), false, 2))
        });
        let step = joined.unwrap_or_else(|| {
            self.steps.push(Step::Kernel(Group::new(&node.shape)));
            self.steps.len() - 1
        });
        let map = self.group(step).identity();
        let term = if let Kind::Copy = node.kind {
            self.request(&node.inputs[0], step, map.clone(), false)
        } else {
            self.request(node, step, map.clone(), false);
            let own = self.notes[at].uses.pop().expect("the use just made");
            self.expand(at, &own);
            own.term
        };
        self.store(at, step, &map, term);
    }

    fn store(&mut self, at: usize, step: usize, map: &AxisMap, term: usize) {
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
    fn operand(&mut self, at: usize, step: usize, map: &AxisMap, role: Role) -> usize {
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
    fn indexed(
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

    /// The terms of some of a node's inputs, which broadcast to it.
    fn inputs(&mut self, node: &Node, which: Range<usize>, place: &Use) -> SmallVec<[usize; 3]> {
        let request = |input: &Rc<Node>| {
            self.request(input, place.step, place.map.then(&spread(node, input)), place.is_in_row)
        };
        node.inputs[which].iter().map(request).collect()
    }

    /// The term for how far computed coordinates lead in memory of this layout. It and the terms
    /// that lead to it are added to `later`, to be filled in after their user.
    fn distance(
        &mut self,
        node: &Node,
        indexing: &Indexing,
        layout: &Layout,
        place: &Use,
        later: &mut Vec<(usize, Term)>,
    ) -> usize {
        let coordinates = self.inputs(node, 0..indexing.axes.len(), place);
        let group = self.group(place.step);
        let first = group.draft.scalars.len();
        let strides =
            indexing.axes.iter().map(|&axis| Source::Constant(layout.strides[axis] as u64));
        group.draft.scalars.extend(strides);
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

    /// Computes a node within one of its uses, which makes uses of its inputs.
    fn expand(&mut self, at: usize, place: &Use) {
        let (node, Use { step, map, is_in_row, .. }) = (self.line.nodes[at], place);
        let mut later = Vec::new();
        let term = match node.kind {
            Kind::Scalar(_) => {
                let group = self.group(*step);
                group.draft.scalars.push(Source::Node(at));
                return group.fill(place.term, Term::Scalar(group.draft.scalars.len() - 1));
            }
            Kind::Count(_) => {
                let operand = self.operand(at, *step, map, Role::Count);
                return self.group(*step).fill(place.term, Term::Load(operand));
            }
            Kind::Op(op) => Term::Op(op, self.inputs(node, 0..node.inputs.len(), place)),
            Kind::Gather(ref indexing) => {
                let count = indexing.axes.len();
                node.inputs[count + 1..]
                    .iter()
                    .for_each(|check| _ = self.request_memory(check, *step));
                let source = self.request_memory(&node.inputs[count], *step);
                let distance = self.distance(node, indexing, &source.1, place, &mut later);
                Term::Gather(
                    self.indexed(source, indexing, *step, map, Role::Gather),
                    [distance][..].into(),
                )
            }
            Kind::Scatter(ref indexing) => {
                self.group(*step).scatters = true;
                let mut operands = self.inputs(node, indexing.axes.len()..node.inputs.len(), place);
                operands
                    .insert(0, self.distance(node, indexing, &self.layout(at), place, &mut later));
                Term::Scatter(operands)
            }
            Kind::Scan { reducer, axis, is_exclusive } => {
                let (len, group) = (node.shape[axis], self.group(*step));
                let fusion =
                    group.scan_fusion(len, axis, map, *is_in_row).expect("it was found to fit");
                group.admit(
                    fusion,
                    &Row { extents: [len][..].into(), is_inner: true, is_scanned: true },
                    map,
                );
                let inner = Use { is_in_row: true, ..place.clone() };
                Term::Scan(reducer, self.inputs(node, 0..node.inputs.len(), &inner), is_exclusive)
            }
            Kind::Custom(f) => Term::Custom(f, self.inputs(node, 0..node.inputs.len(), place)),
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
                let is_fold = matches!(fusion, Fusion::Fold);
                let request = |input: &Rc<Node>| {
                    self.request(input, *step, inner.clone(), *is_in_row || !is_fold)
                };
                let operands: SmallVec<_> = node.inputs.iter().map(request).collect();
                match is_fold {
                    true => Term::Fold(reducer, operands, own.iter().map(|axis| 1 << axis).sum()),
                    false => Term::Reduce(reducer, operands),
                }
            }
            _ => unreachable!("{} is never fused", node.name),
        };
        let (argument, group) = (as_argument(node, map), self.group(*step));
        group.used.reads -= argument.reads;
        group.used.bytes -= argument.bytes;
        group.used.cost += own_cost(node) * group.copies(map);
        group.fill(place.term, term);
        later.into_iter().rev().for_each(|(at, term)| group.fill(at, term));
    }
}
