//! Loops, lowered to the IR's `While`. A jump out of a loop makes its test fail.

use super::branches::is_speculatable;
use super::data::Data;
use super::error::{Traced, reject};
use super::jumps::Target;
use super::syntax::Range;
use super::tracer::Tracer;
use crate::ir::{Block, Stmt, Ty, Val};
use crate::ops::Elem;

#[derive(Clone, Copy, PartialEq)]
enum LoopKind {
    For,
    While,
    Loop,
}

impl<'b> Tracer<'b> {
    pub fn while_loop(
        &mut self,
        test: impl FnOnce(&mut Self) -> Traced<Val<'b>>,
        body: impl FnOnce(&mut Self) -> Traced<Data<'b>>,
    ) -> Traced<Data<'b>> {
        self.repeat(test, body, || {}, LoopKind::While)
    }

    pub fn endless_loop(
        &mut self,
        body: impl FnOnce(&mut Self) -> Traced<Data<'b>>,
    ) -> Traced<Data<'b>> {
        self.repeat(|this| Ok(this.b.literal(Ty::Bool, true)), body, || {}, LoopKind::Loop)
    }

    /// `first`, `end` and `step` are the values of the range's expressions. `body` gets the loop
    /// variable.
    pub fn for_loop(
        &mut self,
        range: &Range,
        (first, end, step): (Elem<'b>, Val<'b>, Option<Elem<'b>>),
        body: impl FnOnce(&mut Self, Elem<'b>) -> Traced<Data<'b>>,
    ) -> Traced<Data<'b>> {
        let (dtype, start) = (first.dtype, first.re);
        if !start.ty().is_int() || dtype.is_half() {
            return reject("a `for` loop takes a range of integers");
        }
        // Only `a..b` can count in its own type without overflow. Any other range counts
        // iterations.
        let is_simple =
            !(range.is_inclusive || range.steps_down || range.is_reversed) && step.is_none();
        let induction =
            (!is_simple).then(|| Induction::new(range, start, end, step.map(|step| step.re)));
        let (from, to) = induction
            .map_or((start, end), |induction| (induction.trip_count.like(0), induction.trip_count));
        let counter = self.b.var(from);
        let iteration = |this: &mut Self| {
            let at =
                induction.map_or_else(|| counter.get(), |induction| induction.at(counter.get()));
            this.ranges.assume(if range.is_inclusive { at.le(end) } else { at.lt(end) }, true);
            body(this, Elem::new(dtype, at))
        };
        let advance = || counter.set(counter.get() + 1);
        self.repeat(|_| Ok(counter.get().lt(to)), iteration, advance, LoopKind::For)
    }

    /// `advance` ends every iteration, even one that a jump cut short.
    fn repeat(
        &mut self,
        test: impl FnOnce(&mut Self) -> Traced<Val<'b>>,
        body: impl FnOnce(&mut Self) -> Traced<Data<'b>>,
        advance: impl FnOnce(),
        kind: LoopKind,
    ) -> Traced<Data<'b>> {
        let (b, exit) = (self.b, self.jumps.next_target());
        self.jumps.targets.extend([Target::default(), Target::default()]);
        self.jumps.loops += 1;
        let (test, body) = (self.region(test)?, self.region(body)?);
        self.jumps.loops -= 1;
        let Some(cond) = test.value else {
            return reject("the condition of a `while` loop never terminates");
        };

        let mut leaving = body.taken;
        leaving.retain(|&target| target <= exit);
        b.open();
        let cond = self.guard_test(&leaving, test.block, cond).value();
        let test = b.close();

        let (next, own) = (self.jumps.targets.remove(exit + 1), self.jumps.targets.remove(exit));
        b.open();
        next.declare(b);
        self.splice(body.block);
        advance();
        let body = b.close();

        own.declare(b);
        b.push(Stmt::While { test, cond, body, is_bounded: kind == LoopKind::For });
        leaving.retain(|&target| target < exit);
        self.guard_rest(leaving);
        if kind == LoopKind::Loop { own.value.take() } else { Ok(Data::UNIT) }
    }

    /// The loop's condition, which is false after a jump to one of `targets`. A test with side
    /// effects does not run then.
    fn guard_test(&mut self, targets: &[usize], test: Block, cond: Val<'b>) -> Val<'b> {
        let is_in_loop = self.jumps.no_jump_pending(targets);
        if let Some(is_in_loop) = is_in_loop.filter(|_| !test.iter().all(is_speculatable)) {
            let result = self.b.var(cond.like(false));
            self.b.when(is_in_loop, || {
                self.splice(test);
                result.set(cond);
            });
            return result.get();
        }
        self.splice(test);
        is_in_loop.map_or(cond, |is_in_loop| is_in_loop & cond)
    }
}

/// A range as an induction variable, `first + iteration * step`, and a trip count. All are `u64`,
/// and wrap.
#[derive(Clone, Copy)]
struct Induction<'b> {
    trip_count: Val<'b>,
    first: Val<'b>,
    step: Val<'b>,
    ty: Ty,
}

impl<'b> Induction<'b> {
    /// A step of zero, at which Rust panics, gives no iterations.
    fn new(range: &Range, start: Val<'b>, end: Val<'b>, step: Option<Val<'b>>) -> Self {
        let wide = |value: Val<'b>| value.convert(Ty::U64);
        let (low, high) = (wide(start), wide(end) - u32::from(!range.is_inclusive));
        let step = step.unwrap_or(low.like(1));
        let mut is_empty = if range.is_inclusive { start.gt(end) } else { start.ge(end) };
        let mut divisor = step;
        if step.constant().is_none_or(|step| step == 0) {
            (is_empty, divisor) = (is_empty | step.eq(0), step.max(1));
        }
        let last = (high - low) / divisor;
        let trip_count = (last.min(i128::from(u64::MAX - 1)) + 1).unless(is_empty, 0);
        let (first, step) = if range.steps_down { (high, -step) } else { (low, step) };
        let (first, step) =
            if range.is_reversed { (first + last * step, -step) } else { (first, step) };
        Self { trip_count, first, step, ty: start.ty() }
    }

    fn at(self, iteration: Val<'b>) -> Val<'b> {
        (self.first + iteration * self.step).convert(self.ty)
    }
}
