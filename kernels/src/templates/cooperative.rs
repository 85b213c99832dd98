//! Reductions and scans across a cooperative group: the work-items that share a row.
//!
//! Within a sub-group, lanes exchange states by butterfly (XOR) shuffles. Between sub-groups they
//! go through local memory. The size of a cooperative group may be a kernel argument, so the code
//! has every step that the largest would need, and predicates each.

use super::Size;
use super::context::KernelContext;
use super::scratch::Scratch;
use crate::Style;
use crate::ir::Val;
use crate::ops::{Elem, Reducer, State, StateVar};

/// One work-item's view of its cooperative group.
pub(super) struct CooperativeGroup<'c, 'b> {
    cx: &'c KernelContext<'b>,
    /// The size of the work-group.
    group_size: usize,
    /// The number of lanes: a power of two, and at most the size of the work-group.
    pub size: Val<'b>,
    /// The work-item's index in its cooperative group.
    pub lane: Val<'b>,
    /// The cooperative group's index in the launch. For [`Self::subgroup`], in its work-group.
    pub id: Val<'b>,
    /// The bits of the local id in which its lanes differ.
    lane_mask: Val<'b>,
    /// One slot for each work-item, which all of the kernel's reductions reuse.
    scratch: Scratch<'b>,
}

impl<'c, 'b> CooperativeGroup<'c, 'b> {
    fn with(cx: &'c KernelContext<'b>, [size, lane, id, lane_mask]: [Val<'b>; 4]) -> Self {
        let group_size = cx.spec.group_size.expect("the work-group size is fixed");
        Self { cx, group_size, size, lane, id, lane_mask, scratch: Scratch::new(cx.b, group_size) }
    }

    /// Groups of consecutive work-items. On a CPU the whole work-group is one, so that the driver's
    /// compiler sees a single row and can vectorise.
    pub fn contiguous(cx: &'c KernelContext<'b>) -> Self {
        if cx.profile.style != Style::Gpu {
            return Self::with(
                cx,
                [cx.group_size(), cx.local_id(), cx.group_id(), cx.group_size() - 1],
            );
        }
        let log2_size = cx.size(Size::Log2ThreadsPerRow);
        let (size, id) = (
            cx.int(1) << log2_size,
            cx.group_id() * (cx.group_size() >> log2_size) + (cx.local_id() >> log2_size),
        );
        Self::with(cx, [size, cx.local_id() & (size - 1), id, size - 1])
    }

    /// Interleaved groups: consecutive work-items belong to consecutive cooperative groups.
    pub fn interleaved(cx: &'c KernelContext<'b>) -> Self {
        let log2_size = cx.size(Size::Log2ThreadsPerRow);
        let (count, shift) = (cx.group_size() >> log2_size, cx.size(Size::Log2RowsPerGroup));
        let id = cx.group_id() * count + (cx.local_id() & (count - 1));
        Self::with(
            cx,
            [cx.int(1) << log2_size, cx.local_id() >> shift, id, cx.group_size() - count],
        )
    }

    /// The sub-groups of a work-group.
    pub fn subgroup(cx: &'c KernelContext<'b>) -> Self {
        let size = cx.profile.subgroup.expect("the device has sub-groups");
        let (lane, id) = (cx.local_id() & (size - 1), cx.local_id() >> size.ilog2());
        Self::with(cx, [cx.int(size), lane, id, cx.int(size - 1)])
    }

    /// How many cooperative groups a work-group has. Their size must be a constant.
    pub fn count(&self) -> usize {
        self.group_size / self.size.constant().expect("the size is fixed") as usize
    }

    /// Whether work-items whose local ids differ in these bits are in one cooperative group.
    fn same_group(&self, bits: usize) -> Val<'b> {
        (self.lane_mask & bits).eq(bits)
    }

    /// A Sklansky scan. Returns the aggregates of the power-of-two ranges of lanes that precede
    /// this lane, the nearest first, and the aggregate of all lanes. The caller combines the
    /// former, and so decides the order of rounding.
    ///
    /// The cooperative group must fit in a sub-group, all of which must make the call.
    pub fn scan(
        &self,
        reducer: Reducer,
        own: &State<'b>,
        identity: &[Elem<'b>],
    ) -> (Vec<State<'b>>, State<'b>) {
        let (mut earlier, mut all) = (Vec::new(), own.clone());
        for distance in self.shuffle_distances() {
            let theirs = shuffle_xor(&all, distance);
            all = self.butterfly_step(reducer, &all, &theirs, distance);
            earlier.push(select((self.lane & distance).ne(0), theirs, identity));
        }
        (earlier, all)
    }

    /// The sum of a value over the whole sub-group, all of which must make the call.
    pub fn subgroup_sum(&self, value: Val<'b>) -> Val<'b> {
        self.shuffle_distances().fold(value, |sum, distance| sum + sum.shuffle_xor(distance))
    }

    /// The distance of each step of a butterfly over a sub-group: 1, 2, 4 and so on.
    pub fn shuffle_distances(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.cx.profile.subgroup.unwrap_or(1).min(self.group_size).ilog2()).map(|bit| 1 << bit)
    }

    /// A butterfly all-reduce over the lanes that are in this sub-group, all of which must make the
    /// call.
    pub fn reduce_in_subgroup(&self, reducer: Reducer, own: State<'b>) -> State<'b> {
        let step = |own: State<'b>, distance| {
            self.butterfly_step(reducer, &own, &shuffle_xor(&own, distance), distance)
        };
        self.shuffle_distances().fold(own, step)
    }

    /// One butterfly step. Both partners get the same bits if they are in one cooperative group,
    /// and otherwise keep their own state.
    fn butterfly_step(
        &self,
        reducer: Reducer,
        own: &State<'b>,
        theirs: &State<'b>,
        distance: usize,
    ) -> State<'b> {
        // Of +0 and -0, a minimum or maximum gives its second operand, so both partners must pass
        // them in the same order.
        let both = if matches!(reducer, Reducer::Min | Reducer::Max) && own[0].re.ty().is_float() {
            let is_first = (self.cx.local_id() & distance).eq(0);
            let first = select(is_first, own.clone(), theirs);
            reducer.combine(&first, &select(is_first, theirs.clone(), own))
        } else {
            reducer.combine(own, theirs)
        };
        select(self.same_group(distance), both, own)
    }

    /// Combines the states of all lanes, and gives each lane the same bits. The whole work-group
    /// must make the call.
    pub fn all_reduce(&self, reducer: Reducer, state: State<'b>) -> State<'b> {
        if self.group_size == 1 {
            return state;
        }
        let (cx, local_id) = (self.cx, self.cx.local_id());
        let own = StateVar::new(&self.reduce_in_subgroup(reducer, state.clone()));

        // One state is left for each sub-group. Each round through local memory combines up to
        // eight, which takes more reads than two at a time but fewer barriers.
        let mut stride = 1 << self.shuffle_distances().count();
        while stride < self.group_size {
            let ways = (self.group_size / stride).min(8);
            cx.b.when((self.lane_mask & (stride * (ways - 1))).ne(0), || {
                cx.b.barrier();
                self.scratch.store(&own.get(), local_id);
                cx.b.barrier();
                let first = local_id - (local_id & self.lane_mask & (stride * ways - 1));
                let mut all = self.scratch.load(&state, first);
                for offset in (1..ways).map(|way| way * stride) {
                    let is_same_group = self.same_group(offset);
                    let more = reducer.combine(
                        &all,
                        &self.scratch.load(&state, is_same_group.select(first + offset, first)),
                    );
                    all = select(is_same_group, more, &all);
                }
                own.set(&all);
            });
            stride *= ways;
        }
        own.get()
    }
}

fn shuffle_xor<'b>(state: &[Elem<'b>], distance: usize) -> State<'b> {
    state.iter().map(|elem| elem.map(|part| part.shuffle_xor(distance))).collect()
}

/// `if cond { yes } else { no }`, for states.
pub(super) fn select<'b>(cond: Val<'b>, yes: State<'b>, no: &[Elem<'b>]) -> State<'b> {
    yes.iter().zip(no).map(|(yes, &no)| yes.or_else(cond, no)).collect()
}
