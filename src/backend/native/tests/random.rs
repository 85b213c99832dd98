//! Random kernels against the reference. They mix uniform, affine and varying values with every
//! kind of control flow, and with memory that changes under them.

use super::reference::Group;
use super::{Elements, Isa, address, kernel, lane, launch};
use std::cell::RefCell;
use usm_kernels::ir::{Binary, Buffer, Builder, Builtin, Ty, Val, Variable};

/// The elements of each buffer. Every index is below this.
const LEN: usize = 1024;

#[derive(Clone)]
struct Scope<'b> {
    values: Vec<Val<'b>>,
    vars: Vec<Variable<'b>>,
    /// The variables before this one were declared outside a `Lanes`.
    first_inner: usize,
    depth: usize,
}

struct Writer<'b> {
    b: &'b Builder,
    ty: Ty,
    rng: RefCell<fastrand::Rng>,
    /// The first is read-only.
    memories: [Buffer<'b>; 3],
}

impl<'b> Writer<'b> {
    fn below(&self, end: usize) -> usize {
        self.rng.borrow_mut().usize(..end)
    }

    fn value(&self, scope: &Scope<'b>) -> Val<'b> {
        let count = scope.values.len();
        scope.values[count - 1 - self.below(if self.below(2) == 0 { count } else { 3 })]
    }

    fn small(&self, x: Val<'b>, mask: usize) -> Val<'b> {
        let x = if self.ty.is_float() { x.abs().lt(1e6).select(x, 0) } else { x };
        x.convert(Ty::I64) & mask
    }

    fn index(&self, scope: &Scope<'b>) -> Val<'b> {
        let (lane, offset) = (lane(self.b), self.below(40));
        match self.below(8) {
            0 => self.small(self.value(scope), LEN - 1),
            1 => lane.like(offset),
            2 => lane.like(LEN - 1 - offset) - lane,
            3 => lane * self.b.builtin(Builtin::GroupId, Ty::I64) + offset,
            4 => ((lane << 1) + offset).convert(Ty::I32),
            _ => lane + offset,
        }
    }

    fn condition(&self, scope: &Scope<'b>) -> Val<'b> {
        let (lane, bound) = (lane(self.b), self.below(150));
        match self.below(6) {
            0 => lane.lt(bound),
            1 => lane.ge(bound),
            2 => lane.ge(bound) & lane.lt(bound + self.below(40)),
            3 => self.b.builtin(Builtin::GroupId, Ty::I32).ne(1),
            _ => self.value(scope).lt(self.value(scope)),
        }
    }

    fn expression(&self, scope: &Scope<'b>) -> Val<'b> {
        use Binary::*;
        let (x, y) = (self.value(scope), self.value(scope));
        match self.below(10) {
            0 | 1 => self.memories[self.below(3)].load(self.index(scope)),
            2 | 3 => scope.vars[self.below(scope.vars.len())].get(),
            4 => self.condition(scope).select(x, y),
            5 => self.small(x, 255).group_reduce([Add, Min, Max][self.below(3)]).convert(self.ty),
            _ => x.binary([Add, Sub, Mul, Add, Sub, Min][self.below(6)], y),
        }
    }

    fn statement(&self, scope: &mut Scope<'b>) {
        let b = self.b;
        match self.below(if scope.depth < 4 { 20 } else { 16 }) {
            0..9 => scope.values.push(self.expression(scope)),
            9 => scope.vars.push(b.var(self.value(scope))),
            10..13 => {
                let (var, value) = (self.below(scope.vars.len()), self.value(scope));
                // A uniform value would reach the whole group, which the reference does not model.
                let differing = value + lane(b).convert(self.ty);
                scope.vars[var].set(if var < scope.first_inner { differing } else { value });
            }
            13..16 => self.memories[1 + self.below(2)].store(self.index(scope), self.value(scope)),
            16 => b.when(self.condition(scope), || self.block(scope)),
            17 => b.branch(self.condition(scope), || self.block(scope), || self.block(scope)),
            18 => {
                let (end, one) = (self.small(self.value(scope), 3), b.literal(Ty::I64, 1));
                b.advance(b.var(one - 1), end, one, |_| self.block(scope));
            }
            _ => {
                let count = b.builtin(Builtin::GroupSize, Ty::I32).min(1 + self.below(120));
                b.lanes(count, || {
                    self.block(&Scope { first_inner: scope.vars.len(), ..scope.clone() })
                });
            }
        }
    }

    fn block(&self, outer: &Scope<'b>) {
        let mut scope = Scope { depth: outer.depth + 1, ..outer.clone() };
        (0..self.below(40 / scope.depth)).for_each(|_| self.statement(&mut scope));
        let (out, at) = (self.memories[1], lane(self.b) + self.below(LEN / 2));
        let own_vars = &scope.vars[if outer.depth == 0 { 0 } else { outer.vars.len() }..];
        own_vars.iter().for_each(|var| out.store(at, out.load(at) + var.get()));
    }
}

fn write(b: &Builder, ty: Ty, seed: u64) {
    let memories = [b.buffer_param(ty, false), b.buffer_param(ty, true), b.local(ty, LEN)];
    let (lane, size) = (lane(b), b.builtin(Builtin::GroupSize, Ty::I64));
    b.advance(b.var(lane), lane.like(LEN), size, |at| memories[2].store(at, memories[0].load(at)));
    let group = b.builtin(Builtin::GroupId, Ty::I64);
    let values = [b.literal(ty, 3), group.convert(ty), lane.convert(ty), memories[0].load(lane)];
    let scope = Scope {
        values: values.into(),
        vars: values.map(|x| b.var(x)).into(),
        first_inner: 0,
        depth: 0,
    };
    Writer { b, ty, rng: fastrand::Rng::with_seed(seed).into(), memories }.block(&scope);
}

#[test]
fn random_kernels_match_the_reference() {
    for seed in 0..600 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let ty = [Ty::I64, Ty::I32, Ty::F32, Ty::U8, Ty::F64, Ty::I16][seed as usize % 6];
        let (kernel, size) = (kernel(|b| write(b, ty, seed)), rng.usize(1..200));
        let before =
            [(); 2].map(|()| Vec::from_iter((0..LEN).map(|_| ty.encode_int(rng.i128(-9..9)))));
        let mut wanted = before.clone();
        (0..3).for_each(|id| Group::run(&kernel, &mut wanted, id, size));
        // The groups write to the same places, so they must take turns.
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        for isa in Isa::all() {
            let mut columns = before.each_ref().map(|values| Elements::new(ty, values));
            let args = columns.each_mut().map(|column| address(&mut column.words));
            one_thread.install(|| launch(isa, &kernel, &args, 3, size));
            let is_nan = |bits| ty.is_float() && super::reference::float(ty, bits).is_nan();
            for (i, &wanted) in wanted[1].iter().enumerate() {
                let got = columns[1].get(i);
                let is_right = got == wanted || (is_nan(got) && is_nan(wanted));
                assert!(is_right, "{isa}, seed {seed}, {size} lanes, element {i} of {kernel}");
            }
        }
    }
}
