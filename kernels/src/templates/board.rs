//! Passes the totals of a row's pieces from group to group, through global memory.
//!
//! The totals of a row form a tree. Each node has as many children as a sub-group has work-items,
//! and is written by the group that takes its last piece. What comes before a piece is the earlier
//! siblings of it and of its ancestors. So the order of additions does not depend on timing, and no
//! chain of waits is longer than the tree is deep.
//!
//! Each 32 bits of a total must share a word with their flag: the atomics are relaxed, so a flag in
//! another word could be seen first.

use super::accumulator::Total;
use super::args::Frame;
use super::scan::Carry;
use super::shelf::Shelf;
use super::team::{Team, choose};
use super::{Body, Role, Size};
use crate::ir::{Atomic, Buffer, Ty, Val, Variable};
use crate::ops::{Elem, State, StateVar};

/// A tree has at most this many nodes for each leaf.
const NODES: usize = 3;

/// The most levels that the tree of a scan has below its root.
pub const MAX_LEVELS: usize = 4;

/// Marks a word as written.
const FLAG: i128 = 1 << 32;

impl Body {
    /// The length of the board for so many pieces of rows. Its first word counts the tickets.
    pub fn board_len(&self, pieces: usize) -> usize {
        1 + NODES * pieces * self.words_before(self.terms.len())
    }

    /// The words of a node that hold the totals of the terms before this one.
    fn words_before(&self, term: usize) -> usize {
        (0..term).flat_map(|at| self.state_types(at)).map(|dtype| dtype.size().div_ceil(4)).sum()
    }
}

fn memory<'b>(f: &Frame<'b>) -> Buffer<'b> {
    let access = f.spec.body.accesses.iter().position(|access| access.role == Role::Board);
    f.buffer(access.expect("a relay has a board"))
}

/// The group's number, in the order in which groups started. It may wait for those before it.
pub(super) fn ticket<'b>(f: &Frame<'b>) -> Val<'b> {
    let drawn = f.b.local(f.index, 1);
    f.b.when(f.lane().eq(0), || {
        let ticket = memory(f).atomic(Atomic::Add, f.int(0), f.b.literal(Ty::U64, 1));
        drawn.store(f.int(0), ticket.convert(f.index));
    });
    f.b.barrier();
    drawn.load(f.int(0))
}

/// A group's view of the tree of its row. The whole group must make each call.
pub(super) struct Board<'f, 'b> {
    f: &'f Frame<'b>,
    /// A sub-group. The group has no more of them than one has members.
    team: &'f Team<'f, 'b>,
    /// The first node of the row. The other levels follow, from the leaves up.
    root: Val<'b>,
    piece: Val<'b>,
}

/// A way up from a leaf.
struct Path<'b> {
    /// The first node of the present level, how many it has, and which of them is on the way.
    start: Variable<'b>,
    len: Variable<'b>,
    at: Variable<'b>,
    radix: Val<'b>,
}

impl<'b> Path<'b> {
    fn climb(&self) {
        self.start.set(self.start.get() + self.len.get());
        self.len.set((self.len.get() + self.radix - 1) / self.radix);
        self.at.set(self.at.get() / self.radix);
    }

    /// How many earlier siblings the node has.
    fn rank(&self) -> Val<'b> {
        self.at.get() & (self.radix - 1)
    }

    fn sibling(&self, rank: Val<'b>) -> Val<'b> {
        self.start.get() + self.at.get() - self.rank() + rank
    }
}

impl<'f, 'b> Board<'f, 'b> {
    pub fn new(f: &'f Frame<'b>, team: &'f Team<'f, 'b>, row: Val<'b>, piece: Val<'b>) -> Self {
        Self { f, team, root: row * pieces(f) * NODES, piece }
    }

    fn path(&self) -> Path<'b> {
        let [start, len, at] = [self.root + 1, pieces(self.f), self.piece].map(|x| self.f.b.var(x));
        Path { start, len, at, radix: self.team.size }
    }

    /// Gives each member what the team with its number has put on a shelf, if that is below
    /// `count`.
    fn collect(&self, total: &Total<'b>, shelf: &Shelf<'b>, count: Val<'b>) -> State<'b> {
        let is_there = self.team.member.lt(count);
        let state = shelf.get(&total.identity, is_there.select(self.team.member, 0));
        choose(is_there, state, &total.identity)
    }

    fn shelve(&self, state: &[Elem<'b>]) -> Shelf<'b> {
        let shelf = Shelf::new(self.f.b, self.team.in_group());
        self.f.b.when(self.team.member.eq(0), || shelf.put(state, self.team.number));
        shelf
    }

    /// Posts the combination of each team's `own` total, and each node that this piece ends.
    pub fn publish(&self, total: &Total<'b>, own: &State<'b>) {
        let (b, team, reducer) = (self.f.b, self.team, total.reducer);
        let teams = self.shelve(own);
        b.barrier();
        b.when(team.number.eq(0), || {
            let own = self.collect(total, &teams, self.f.int(team.in_group()));
            let (sum, path) = (StateVar::new(&team.combine(reducer, own)), self.path());
            let post = || {
                let node = path.len.get().eq(1).select(self.root, path.sibling(path.rank()));
                b.when(team.member.eq(0), || self.post(total, node, &sum.get()));
            };
            let ends_parent = || {
                let (len, at) = (path.len.get(), path.at.get());
                len.gt(1) & (path.rank().eq(team.size - 1) | at.eq(len - 1))
            };
            post();
            b.repeat(ends_parent, || {
                let is_earlier = team.member.lt(path.rank());
                let sibling = self.wait_for(total, path.sibling(team.member), is_earlier);
                let own = choose(team.member.eq(path.rank()), sum.get(), &total.identity);
                sum.set(&team.combine(reducer, choose(is_earlier, sibling, &own)));
                path.climb();
                post();
            });
        });
    }

    /// The total of the row.
    pub fn whole(&self, total: &Total<'b>) -> State<'b> {
        self.wait_for(total, self.root, self.f.b.literal(Ty::Bool, 1))
    }

    /// Starts to find what comes before the piece, with a team for each level of the tree. The
    /// result, given each team's own total, gives the carry of that team.
    pub fn look_back<'a>(&'a self, total: &'a Total<'b>) -> impl Fn(State<'b>) -> Carry<'b> + 'a {
        let (f, b, team, reducer) = (self.f, self.f.b, self.team, total.reducer);
        let (identity, per_level) = (&total.identity, team.distances().count());
        let blocks = Shelf::new(b, MAX_LEVELS * per_level);
        b.when(team.number.lt(MAX_LEVELS), || {
            let (path, level) = (self.path(), b.var(f.int(0)));
            b.advance(level, team.number, f.int(1), |_| path.climb());
            // The piece's own leaf says that its input has been read, and may be overwritten.
            let is_on_path = team.member.eq(path.rank());
            let is_earlier = team.member.lt(path.rank());
            let is_wanted = is_earlier | is_on_path & team.number.eq(0);
            let sibling = self.wait_for(total, path.sibling(team.member), is_wanted);
            let (earlier, _) = team.scan(reducer, &choose(is_earlier, sibling, identity), identity);
            b.when(is_on_path, || {
                for (at, block) in earlier.iter().enumerate() {
                    blocks.put(block, team.number * per_level + at);
                }
            });
        });
        move |own| {
            // The scan's value before each team, and after the last.
            let (teams, ends) = (self.shelve(&own), Shelf::new(b, team.in_group() + 1));
            b.barrier();
            b.when(team.number.eq(0), || {
                let in_row = (0..MAX_LEVELS * per_level).map(|at| blocks.get(identity, f.int(at)));
                let in_row: Vec<_> = in_row.collect();
                let own = self.collect(total, &teams, f.int(team.in_group()));
                let in_piece = reducer.prepend(&team.scan(reducer, &own, identity).0, &own);
                let [start, end] = [identity, &in_piece].map(|x| reducer.prepend(&in_row, x));
                b.when(team.member.lt(team.in_group()), || ends.put(&end, team.member + 1));
                b.when(team.member.eq(0), || ends.put(&start, f.int(0)));
            });
            b.barrier();
            let [before, after] = [0, 1].map(|next| ends.get(identity, team.number + next));
            Carry::between(reducer, [before, own, after])
        }
    }

    /// The first word of a total in a node.
    fn word(&self, total: &Total<'b>, node: Val<'b>) -> Val<'b> {
        let body = &self.f.spec.body;
        node * body.words_before(body.terms.len()) + (1 + body.words_before(total.term))
    }

    fn post(&self, total: &Total<'b>, node: Val<'b>, state: &[Elem<'b>]) {
        for (i, word) in words(state).into_iter().enumerate() {
            memory(self.f).atomic_store(self.word(total, node) + i, word.convert(Ty::U64) | FLAG);
        }
    }

    /// What is posted in a node if it `is_wanted`, and otherwise anything.
    fn wait_for(&self, total: &Total<'b>, node: Val<'b>, is_wanted: Val<'b>) -> State<'b> {
        let (b, first) = (self.f.b, self.word(total, node));
        let blank = || b.literal(Ty::U64, 0);
        let seen: Vec<_> = words(&total.identity).iter().map(|_| b.var(blank())).collect();
        let is_missing = || {
            let flag = seen.iter().fold(b.literal(Ty::U64, FLAG), |all, word| all & word.get());
            is_wanted & flag.eq(0)
        };
        b.repeat(is_missing, || {
            for (i, word) in seen.iter().enumerate() {
                word.set(memory(self.f).atomic_load(first + i));
            }
        });
        let mut words = seen.iter().map(|word| word.get() & (FLAG - 1));
        let mut part = |ty: Ty| {
            let halves = words.by_ref().take(ty.size().div_ceil(4)).enumerate();
            let bits = halves.fold(blank(), |bits, (i, half)| bits | half << (32 * i));
            bits.convert(ty.unsigned()).bitcast(ty)
        };
        let elem = |like: &Elem<'b>| {
            let parts: Vec<_> = like.stored().iter().map(|old| part(old.ty())).collect();
            Elem::from_stored(like.dtype, &parts)
        };
        total.identity.iter().map(elem).collect()
    }
}

fn pieces<'b>(f: &Frame<'b>) -> Val<'b> {
    f.size(Size::Extent(f.spec.body.outer - 1))
}

/// The bits of a state, 32 at a time.
fn words<'b>(state: &[Elem<'b>]) -> Vec<Val<'b>> {
    let halves = |part: Val<'b>| {
        let bits = part.bitcast(part.ty().unsigned());
        (0..part.ty().size().div_ceil(4)).map(move |i| (bits >> (32 * i)).convert(Ty::U32))
    };
    state.iter().flat_map(|elem| elem.stored()).flat_map(halves).collect()
}
