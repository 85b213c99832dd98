//! The tile-status buffer of decoupled look-back, through which work-groups pass the aggregates of
//! a row's chunks in global memory.
//!
//! The aggregates of a row form a tree whose leaves are the chunks. A node has as many children as
//! a sub-group has lanes, and is published by the work-group that has its last chunk. The exclusive
//! prefix of a chunk is then the earlier siblings of its leaf and of each ancestor. So the order of
//! additions does not depend on timing, and no chain of waits is longer than the tree is deep.
//!
//! The buffer is of 64-bit words. The first is the counter of dynamic tile ids. Then each row has
//! its root, its leaves, and the levels between from the bottom up. A word of a node holds 32 bits
//! of an aggregate and a flag that they are valid. They must share the word: the atomics are
//! relaxed, so a flag in another word could be seen first.

use super::accumulator::Accumulator;
use super::context::KernelContext;
use super::cooperative::{CooperativeGroup, select};
use super::scan::Carry;
use super::scratch::Scratch;
use super::{Body, Role, Size};
use crate::ir::{Atomic, Buffer, Ty, Val, Variable};
use crate::ops::{Elem, State, StateVar};

/// The nodes reserved for each leaf, which is enough for a tree of any size.
const NODES_PER_LEAF: usize = 3;

/// The most levels that the tree of a scan has below its root.
pub const MAX_LEVELS: usize = 4;

/// The bit that marks a word as published.
const VALID: i128 = 1 << 32;

impl Body {
    /// The words in the tile-status buffer, given the number of chunks in all rows together.
    pub fn tile_status_len(&self, chunks: usize) -> usize {
        1 + NODES_PER_LEAF * chunks * self.words_before(self.terms.len())
    }

    /// The words of a node that hold the aggregates of the terms before this one.
    fn words_before(&self, term: usize) -> usize {
        (0..term).flat_map(|at| self.state_types(at)).map(|dtype| dtype.size().div_ceil(4)).sum()
    }
}

fn status_buffer<'b>(cx: &KernelContext<'b>) -> Buffer<'b> {
    let access = cx.spec.body.accesses.iter().position(|access| access.role == Role::TileStatus);
    cx.buffer(access.expect("look-back has a tile-status buffer"))
}

/// The work-group's number in the order in which work-groups started, from an atomic counter.
/// Unlike the group id, it guarantees that all lower numbers are running or done.
pub(super) fn dynamic_tile_id<'b>(cx: &KernelContext<'b>) -> Val<'b> {
    let broadcast = cx.b.local(cx.index, 1);
    cx.b.when(cx.local_id().eq(0), || {
        let id = status_buffer(cx).atomic(Atomic::Add, cx.int(0), cx.b.literal(Ty::U64, 1));
        broadcast.store(cx.int(0), id.convert(cx.index));
    });
    cx.b.barrier();
    broadcast.load(cx.int(0))
}

/// A work-group's view of the tree of its row. The whole work-group must make each call.
pub(super) struct TileStatus<'c, 'b> {
    cx: &'c KernelContext<'b>,
    /// The work-group has no more sub-groups than a sub-group has lanes.
    subgroup: &'c CooperativeGroup<'c, 'b>,
    /// The index of the row's root, which is its first node.
    root: Val<'b>,
    chunk: Val<'b>,
}

/// A cursor on the path from a leaf to the root.
struct Path<'b> {
    /// The first node of the current level.
    start: Variable<'b>,
    /// The number of nodes in that level.
    len: Variable<'b>,
    /// The cursor's index within the level.
    at: Variable<'b>,
    /// The most children of a node.
    radix: Val<'b>,
}

impl<'b> Path<'b> {
    /// Moves to the parent.
    fn move_to_parent(&self) {
        self.start.set(self.start.get() + self.len.get());
        self.len.set((self.len.get() + self.radix - 1) / self.radix);
        self.at.set(self.at.get() / self.radix);
    }

    /// How many earlier siblings the node has.
    fn rank(&self) -> Val<'b> {
        self.at.get() & (self.radix - 1)
    }

    /// The node with this rank under the same parent.
    fn sibling(&self, rank: Val<'b>) -> Val<'b> {
        self.start.get() + self.at.get() - self.rank() + rank
    }
}

impl<'c, 'b> TileStatus<'c, 'b> {
    pub fn new(
        cx: &'c KernelContext<'b>,
        subgroup: &'c CooperativeGroup<'c, 'b>,
        row: Val<'b>,
        chunk: Val<'b>,
    ) -> Self {
        Self { cx, subgroup, root: row * chunks(cx) * NODES_PER_LEAF, chunk }
    }

    fn path(&self) -> Path<'b> {
        let [start, len, at] =
            [self.root + 1, chunks(self.cx), self.chunk].map(|x| self.cx.b.var(x));
        Path { start, len, at, radix: self.subgroup.size }
    }

    /// Gives lane `i` the state that sub-group `i` stored in `scratch`, or the identity if `i` is
    /// not below `count`.
    fn load_per_lane(
        &self,
        acc: &Accumulator<'b>,
        scratch: &Scratch<'b>,
        count: Val<'b>,
    ) -> State<'b> {
        let is_there = self.subgroup.lane.lt(count);
        let state = scratch.load(&acc.identity, is_there.select(self.subgroup.lane, 0));
        select(is_there, state, &acc.identity)
    }

    /// Stores each sub-group's state in new scratch space.
    fn store_per_subgroup(&self, state: &[Elem<'b>]) -> Scratch<'b> {
        let scratch = Scratch::new(self.cx.b, self.subgroup.count());
        self.cx.b.when(self.subgroup.lane.eq(0), || scratch.store(state, self.subgroup.id));
        scratch
    }

    /// Combines the sub-groups' `own` aggregates and publishes the chunk's leaf, and then each
    /// ancestor whose last chunk this is.
    pub fn publish(&self, acc: &Accumulator<'b>, own: &State<'b>) {
        let (b, subgroup, reducer) = (self.cx.b, self.subgroup, acc.reducer);
        let aggregates = self.store_per_subgroup(own);
        b.barrier();
        b.when(subgroup.id.eq(0), || {
            let own = self.load_per_lane(acc, &aggregates, self.cx.int(subgroup.count()));
            let (sum, path) =
                (StateVar::new(&subgroup.reduce_in_subgroup(reducer, own)), self.path());
            let publish_node = || {
                let node = path.len.get().eq(1).select(self.root, path.sibling(path.rank()));
                b.when(subgroup.lane.eq(0), || self.store_node(acc, node, &sum.get()));
            };
            let ends_parent = || {
                let (len, at) = (path.len.get(), path.at.get());
                len.gt(1) & (path.rank().eq(subgroup.size - 1) | at.eq(len - 1))
            };
            publish_node();
            b.repeat(ends_parent, || {
                let is_earlier = subgroup.lane.lt(path.rank());
                let sibling = self.wait_for(acc, path.sibling(subgroup.lane), is_earlier);
                let own = select(subgroup.lane.eq(path.rank()), sum.get(), &acc.identity);
                sum.set(&subgroup.reduce_in_subgroup(reducer, select(is_earlier, sibling, &own)));
                path.move_to_parent();
                publish_node();
            });
        });
    }

    /// Waits for the aggregate of the whole row.
    pub fn row_aggregate(&self, acc: &Accumulator<'b>) -> State<'b> {
        self.wait_for(acc, self.root, self.cx.b.literal(Ty::Bool, 1))
    }

    /// Starts the look-back, in which sub-group `i` waits for the earlier siblings at level `i` of
    /// the tree. The returned function finishes it: given each sub-group's own aggregate, it gives
    /// that sub-group's carry.
    pub fn look_back<'a>(
        &'a self,
        acc: &'a Accumulator<'b>,
    ) -> impl Fn(State<'b>) -> Carry<'b> + 'a {
        let (cx, b, subgroup, reducer) = (self.cx, self.cx.b, self.subgroup, acc.reducer);
        let (identity, per_level) = (&acc.identity, subgroup.shuffle_distances().count());
        let preceding = Scratch::new(b, MAX_LEVELS * per_level);
        b.when(subgroup.id.lt(MAX_LEVELS), || {
            let (path, level) = (self.path(), b.var(cx.int(0)));
            b.advance(level, subgroup.id, cx.int(1), |_| path.move_to_parent());
            // Wait for the chunk's own leaf too. It shows that the first phase has read the input,
            // which this phase may overwrite.
            let is_on_path = subgroup.lane.eq(path.rank());
            let is_earlier = subgroup.lane.lt(path.rank());
            let is_wanted = is_earlier | is_on_path & subgroup.id.eq(0);
            let sibling = self.wait_for(acc, path.sibling(subgroup.lane), is_wanted);
            let (earlier, _) =
                subgroup.scan(reducer, &select(is_earlier, sibling, identity), identity);
            b.when(is_on_path, || {
                for (at, aggregate) in earlier.iter().enumerate() {
                    preceding.store(aggregate, subgroup.id * per_level + at);
                }
            });
        });
        move |own| {
            // `ends` gets the scan's value before each sub-group, and after the last.
            let (aggregates, ends) =
                (self.store_per_subgroup(&own), Scratch::new(b, subgroup.count() + 1));
            b.barrier();
            b.when(subgroup.id.eq(0), || {
                let in_row =
                    (0..MAX_LEVELS * per_level).map(|at| preceding.load(identity, cx.int(at)));
                let in_row: Vec<_> = in_row.collect();
                let own = self.load_per_lane(acc, &aggregates, cx.int(subgroup.count()));
                let in_chunk = reducer.prepend(&subgroup.scan(reducer, &own, identity).0, &own);
                let [start, end] = [identity, &in_chunk].map(|x| reducer.prepend(&in_row, x));
                b.when(subgroup.lane.lt(subgroup.count()), || ends.store(&end, subgroup.lane + 1));
                b.when(subgroup.lane.eq(0), || ends.store(&start, cx.int(0)));
            });
            b.barrier();
            let [before, after] = [0, 1].map(|next| ends.load(identity, subgroup.id + next));
            Carry::between(reducer, [before, own, after])
        }
    }

    /// The index of the first word of an accumulator's aggregate in a node.
    fn word(&self, acc: &Accumulator<'b>, node: Val<'b>) -> Val<'b> {
        let body = &self.cx.spec.body;
        node * body.words_before(body.terms.len()) + (1 + body.words_before(acc.term))
    }

    /// Publishes a state in one node.
    fn store_node(&self, acc: &Accumulator<'b>, node: Val<'b>, state: &[Elem<'b>]) {
        for (i, word) in words(state).into_iter().enumerate() {
            status_buffer(self.cx)
                .atomic_store(self.word(acc, node) + i, word.convert(Ty::U64) | VALID);
        }
    }

    /// Spins until a node is published, and returns its state. Where `is_wanted` is false it does
    /// not wait, and the result is unspecified.
    fn wait_for(&self, acc: &Accumulator<'b>, node: Val<'b>, is_wanted: Val<'b>) -> State<'b> {
        let (b, first) = (self.cx.b, self.word(acc, node));
        let blank = || b.literal(Ty::U64, 0);
        let seen: Vec<_> = words(&acc.identity).iter().map(|_| b.var(blank())).collect();
        let is_missing = || {
            let flag = seen.iter().fold(b.literal(Ty::U64, VALID), |all, word| all & word.get());
            is_wanted & flag.eq(0)
        };
        b.repeat(is_missing, || {
            for (i, word) in seen.iter().enumerate() {
                word.set(status_buffer(self.cx).atomic_load(first + i));
            }
        });
        let mut words = seen.iter().map(|word| word.get() & (VALID - 1));
        let mut part = |ty: Ty| {
            let halves = words.by_ref().take(ty.size().div_ceil(4)).enumerate();
            let bits = halves.fold(blank(), |bits, (i, half)| bits | half << (32 * i));
            bits.convert(ty.unsigned()).bitcast(ty)
        };
        let elem = |like: &Elem<'b>| {
            let parts: Vec<_> = like.stored().iter().map(|old| part(old.ty())).collect();
            Elem::from_stored(like.dtype, &parts)
        };
        acc.identity.iter().map(elem).collect()
    }
}

/// The number of chunks in a row.
fn chunks<'b>(cx: &KernelContext<'b>) -> Val<'b> {
    cx.size(Size::Extent(cx.spec.body.outer - 1))
}

/// The bits of a state, 32 at a time.
fn words<'b>(state: &[Elem<'b>]) -> Vec<Val<'b>> {
    let halves = |part: Val<'b>| {
        let bits = part.bitcast(part.ty().unsigned());
        (0..part.ty().size().div_ceil(4)).map(move |i| (bits >> (32 * i)).convert(Ty::U32))
    };
    state.iter().flat_map(|elem| elem.stored()).flat_map(halves).collect()
}
