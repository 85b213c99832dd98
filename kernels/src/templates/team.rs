//! Combines the partial results of a team of work-items.

use super::Size;
use super::args::Frame;
use super::shelf::Shelf;
use crate::Style;
use crate::ir::Val;
use crate::ops::{Elem, Reducer, State, StateVar};

pub(super) struct Team<'f, 'b> {
    f: &'f Frame<'b>,
    group_size: usize,
    /// A power of two, at most the size of the group.
    pub size: Val<'b>,
    /// The work-item's position in its team.
    pub member: Val<'b>,
    /// The team's position in the launch.
    pub number: Val<'b>,
    /// The bits of the local id in which members differ.
    bits: Val<'b>,
    /// It serves all of the kernel's reductions.
    shelf: Shelf<'b>,
}

impl<'f, 'b> Team<'f, 'b> {
    fn with(f: &'f Frame<'b>, [size, member, number, bits]: [Val<'b>; 4]) -> Self {
        let group_size = f.spec.group_size.expect("teams have a fixed group size");
        Self { f, group_size, size, member, number, bits, shelf: Shelf::new(f.b, group_size) }
    }

    /// Neighbouring work-items. On a CPU they are the whole group, so that the compiler sees one
    /// row and can vectorise.
    pub fn new(f: &'f Frame<'b>) -> Self {
        if f.profile.style != Style::Gpu {
            return Self::with(f, [f.group_size(), f.lane(), f.group(), f.group_size() - 1]);
        }
        let bits = f.size(Size::TeamBits);
        let (size, number) =
            (f.int(1) << bits, f.group() * (f.group_size() >> bits) + (f.lane() >> bits));
        Self::with(f, [size, f.lane() & (size - 1), number, size - 1])
    }

    /// Work-items spread evenly over the group, so that neighbours belong to neighbouring teams.
    pub fn spaced(f: &'f Frame<'b>) -> Self {
        let bits = f.size(Size::TeamBits);
        let (teams, shift) = (f.group_size() >> bits, f.size(Size::SpacingBits));
        let number = f.group() * teams + (f.lane() & (teams - 1));
        Self::with(f, [f.int(1) << bits, f.lane() >> shift, number, f.group_size() - teams])
    }

    /// A sub-group, numbered within its group.
    pub fn subgroup(f: &'f Frame<'b>) -> Self {
        let size = f.profile.subgroup.expect("the device has sub-groups");
        let (member, number) = (f.lane() & (size - 1), f.lane() >> size.ilog2());
        Self::with(f, [f.int(size), member, number, f.int(size - 1)])
    }

    /// How many teams a group has, if their size is fixed.
    pub fn in_group(&self) -> usize {
        self.group_size / self.size.constant().expect("the size is fixed") as usize
    }

    /// Whether work-items whose local ids differ by these bits are in one team.
    fn spans(&self, bits: usize) -> Val<'b> {
        (self.bits & bits).eq(bits)
    }

    /// A Sklansky scan. It gives the totals of the blocks of members before this one, from the
    /// nearest block to the farthest, and the total of all. The team is within a sub-group, all of
    /// which must get here.
    pub fn scan(
        &self,
        reducer: Reducer,
        own: &State<'b>,
        identity: &[Elem<'b>],
    ) -> (Vec<State<'b>>, State<'b>) {
        let (mut earlier, mut all) = (Vec::new(), own.clone());
        for distance in self.distances() {
            let theirs = exchange(&all, distance);
            all = self.join(reducer, &all, &theirs, distance);
            earlier.push(choose((self.member & distance).ne(0), theirs, identity));
        }
        (earlier, all)
    }

    /// The sum of a value over the whole sub-group, which must get here.
    pub fn subgroup_sum(&self, value: Val<'b>) -> Val<'b> {
        self.distances().fold(value, |sum, distance| sum + sum.shuffle_xor(distance))
    }

    /// The powers of two within a sub-group.
    pub fn distances(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.f.profile.subgroup.unwrap_or(1).min(self.group_size).ilog2()).map(|bit| 1 << bit)
    }

    /// The combination of the states of the members in this sub-group, all of which must get here.
    pub fn combine(&self, reducer: Reducer, own: State<'b>) -> State<'b> {
        let step = |own: State<'b>, far| self.join(reducer, &own, &exchange(&own, far), far);
        self.distances().fold(own, step)
    }

    /// Gives two work-items at some distance the same combination, if they are in one team.
    fn join(
        &self,
        reducer: Reducer,
        own: &State<'b>,
        theirs: &State<'b>,
        distance: usize,
    ) -> State<'b> {
        // Of two zeros, the extreme is the second, so both must put them in one order.
        let both = if matches!(reducer, Reducer::Min | Reducer::Max) && own[0].re.ty().is_float() {
            let is_first = (self.f.lane() & distance).eq(0);
            let first = choose(is_first, own.clone(), theirs);
            reducer.combine(&first, &choose(is_first, theirs.clone(), own))
        } else {
            reducer.combine(own, theirs)
        };
        choose(self.spans(distance), both, own)
    }

    /// Gives every member the same bits: the combination of all their states. The whole group must
    /// get here.
    pub fn share(&self, reducer: Reducer, state: State<'b>) -> State<'b> {
        if self.group_size == 1 {
            return state;
        }
        let (f, lane) = (self.f, self.f.lane());
        let own = StateVar::new(&self.combine(reducer, state.clone()));

        // What is left is one state for each sub-group. Local memory takes up to eight at a time,
        // which trades barriers for reads.
        let mut stride = 1 << self.distances().count();
        while stride < self.group_size {
            let ways = (self.group_size / stride).min(8);
            f.b.when((self.bits & (stride * (ways - 1))).ne(0), || {
                f.b.barrier();
                self.shelf.put(&own.get(), lane);
                f.b.barrier();
                let first = lane - (lane & self.bits & (stride * ways - 1));
                let mut all = self.shelf.get(&state, first);
                for offset in (1..ways).map(|way| way * stride) {
                    let is_mate = self.spans(offset);
                    let more = reducer.combine(
                        &all,
                        &self.shelf.get(&state, is_mate.select(first + offset, first)),
                    );
                    all = choose(is_mate, more, &all);
                }
                own.set(&all);
            });
            stride *= ways;
        }
        own.get()
    }
}

fn exchange<'b>(state: &[Elem<'b>], distance: usize) -> State<'b> {
    state.iter().map(|elem| elem.map(|part| part.shuffle_xor(distance))).collect()
}

pub(super) fn choose<'b>(cond: Val<'b>, yes: State<'b>, no: &[Elem<'b>]) -> State<'b> {
    yes.iter().zip(no).map(|(yes, &no)| yes.or_else(cond, no)).collect()
}
