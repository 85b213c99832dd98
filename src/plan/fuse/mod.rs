//! Cuts a graph into kernels.
//!
//! Nodes are visited from the results back, so all uses of a node are known when its turn comes. A
//! use is a kernel and a map from that kernel's axes to the node's. The node is then computed
//! within each of its uses, or else written to memory once and loaded by them. Steps are made in
//! the reverse of the order in which they run.

mod costs;
mod memory;
mod terms;

use super::draft::Draft;
use super::group::{Budget, Group, Row};
use super::linear::{Line, position};
use super::node::{Kind, Node};
use crate::layout::{AxisMap, AxisSet, Layout, members};
use costs::{Estimate, as_argument, own_cost, state_of, survey, totals_bytes};
use foldhash::HashMap;
use ndarray::Order;
use usm_kernels::Profile;
use usm_kernels::templates::{Role, Term};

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
}

struct Fuser<'a, 'g> {
    line: &'a Line<'g>,
    profile: &'a Profile,
    estimates: Vec<Estimate>,
    notes: Vec<Notes>,
    /// For a node that awaits its turn, a step and a map: which of the node's uses that is.
    requests: HashMap<(usize, usize, AxisMap), usize>,
    steps: Vec<Step<Group>>,
}

/// The steps that compute a line's results, in the order in which they run.
pub(super) fn fuse(line: &Line<'_>, profile: &Profile) -> Vec<Step<Draft>> {
    let (estimates, notes) = (survey(line), vec![Notes::default(); line.nodes.len()]);
    let mut fuser =
        Fuser { line, profile, estimates, notes, requests: HashMap::default(), steps: Vec::new() };
    // Deeper nodes go first, so that those of one depth meet each other's kernels.
    let mut order: Vec<usize> = (0..line.nodes.len()).collect();
    order.sort_by_key(|&at| fuser.estimates[at].depth);
    order.into_iter().rev().for_each(|at| fuser.visit(at));
    let finish = |step| match step {
        Step::Kernel(group) => Step::Kernel(Group::finish(group)),
        Step::Call(at, inputs) => Step::Call(at, inputs),
    };
    fuser.steps.into_iter().rev().map(finish).collect()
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
        let index = *self.requests.entry((position(node), step, map.clone())).or_insert(uses.len());
        if let Some(old) = uses.get_mut(index) {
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

    fn visit(&mut self, at: usize) {
        let node = self.line.nodes[at];
        let reader = self.notes[at].reader;
        let is_leaf = matches!(node.kind, Kind::Scalar(_) | Kind::Count(_));
        let is_check = matches!(&node.kind, Kind::Call(routine) if routine.is_check());
        let is_kept = is_check || reader.is_some() || self.line.outputs.contains(&at);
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
        let (uses, Estimate { cost, reads_memory, .. }) =
            (&self.notes[at].uses, &self.estimates[at]);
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
        if state_of(node).is_some_and(|state| !group.has_room_for(&state)) {
            return false;
        }
        let cost = own_cost(node) * group.copies(map);
        let mut more = Budget { cost, reads: 0, bytes: totals_bytes(node, map) };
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
}
