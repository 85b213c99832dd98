//! Loops, with the flags of the jumps that leave them.

use super::data::{Data, Flow, refuse};
use super::flow::{Target, is_harmless};
use super::syntax::{Expr, Pattern, Range};
use super::tracer::Tracer;
use crate::ir::{Block, Stmt, Ty, Val};
use crate::ops::Elem;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    For,
    While,
    Loop,
}

impl<'b> Tracer<'b> {
    pub fn while_loop(&mut self, cond: &Expr, body: &Expr) -> Flow<Data<'b>> {
        let test = |this: &mut Self| Ok(this.elem(cond)?.re);
        self.repeat(test, |this| this.expr(body), || {}, Form::While)
    }

    pub fn endless_loop(&mut self, body: &Expr) -> Flow<Data<'b>> {
        let test = |this: &mut Self| Ok(this.b.literal(Ty::Bool, true));
        self.repeat(test, |this| this.expr(body), || {}, Form::Loop)
    }

    pub fn for_loop(&mut self, pattern: &Pattern, range: &Range, body: &Expr) -> Flow<Data<'b>> {
        let (first, end) = (self.elem(&range.start)?, self.elem(&range.end)?.re);
        let step = range.step.as_ref().map(|step| self.elem(step)).transpose()?;
        let (dtype, start) = (first.dtype, first.re);
        if !start.ty().is_int() || dtype.is_half() {
            return refuse("a `for` loop takes a range of integers");
        }
        // Only a plain range can count in its own type without passing the type's end.
        let is_plain =
            !(range.is_inclusive || range.steps_down || range.is_reversed) && step.is_none();
        let walk = (!is_plain).then(|| Walk::new(range, start, end, step.map(|step| step.re)));
        let (from, to) = walk.map_or((start, end), |walk| (walk.turns.like(0), walk.turns));
        let counter = self.b.var(from);
        let turn = |this: &mut Self| {
            let at = walk.map_or_else(|| counter.get(), |walk| walk.at(counter.get()));
            this.facts.assume(if range.is_inclusive { at.le(end) } else { at.lt(end) }, true);
            this.bind(pattern, Data::Elem(Elem::new(dtype, at)))?;
            this.expr(body)
        };
        let advance = || counter.set(counter.get() + 1);
        self.repeat(|_| Ok(counter.get().lt(to)), turn, advance, Form::For)
    }

    /// `advance` ends each turn, even one that a jump cut short.
    fn repeat(
        &mut self,
        test: impl FnOnce(&mut Self) -> Flow<Val<'b>>,
        body: impl FnOnce(&mut Self) -> Flow<Data<'b>>,
        advance: impl FnOnce(),
        form: Form,
    ) -> Flow<Data<'b>> {
        let (b, exit) = (self.b, self.jumps.next_target());
        self.jumps.targets.extend([Target::default(), Target::default()]);
        self.jumps.loops += 1;
        let (test, body) = (self.enclose(test)?, self.enclose(body)?);
        self.jumps.loops -= 1;
        let Some(cond) = test.value else { return refuse("a loop's condition never ends") };

        let mut leaving = body.taken;
        leaving.retain(|&target| target <= exit);
        b.open();
        let cond = self.unless_gone(&leaving, test.block, cond).value();
        let test = b.close();

        let (next, own) = (self.jumps.targets.remove(exit + 1), self.jumps.targets.remove(exit));
        b.open();
        next.declare(b);
        self.splice(body.block);
        advance();
        let body = b.close();

        own.declare(b);
        b.push(Stmt::While { test, cond, body, is_bounded: form == Form::For });
        leaving.retain(|&target| target < exit);
        self.resume(leaving);
        if form == Form::Loop { own.value.take() } else { Ok(Data::UNIT) }
    }

    /// The condition that `test` computes, which is false once a jump has left the loop.
    fn unless_gone(&mut self, targets: &[usize], test: Block, cond: Val<'b>) -> Val<'b> {
        let stays = self.jumps.stays(targets);
        if let Some(stays) = stays.filter(|_| !test.iter().all(is_harmless)) {
            let goes_on = self.b.var(cond.like(false));
            self.b.when(stays, || {
                self.splice(test);
                goes_on.set(cond);
            });
            return goes_on.get();
        }
        self.splice(test);
        stays.map_or(cond, |stays| stays & cond)
    }
}

/// A range as a number of turns, a first value and a step, all of which are `u64` and may wrap.
#[derive(Clone, Copy)]
struct Walk<'b> {
    turns: Val<'b>,
    first: Val<'b>,
    step: Val<'b>,
    ty: Ty,
}

impl<'b> Walk<'b> {
    /// A step of zero, at which Rust panics, gives no turns.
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
        let turns = (last.min(i128::from(u64::MAX - 1)) + 1).unless(is_empty, 0);
        let (first, step) = if range.steps_down { (high, -step) } else { (low, step) };
        let (first, step) =
            if range.is_reversed { (first + last * step, -step) } else { (first, step) };
        Self { turns, first, step, ty: start.ty() }
    }

    fn at(self, turn: Val<'b>) -> Val<'b> {
        (self.first + turn * self.step).convert(self.ty)
    }
}
