//! Branches and jumps, lowered to structured control flow with the flags and guards of `jumps`.

use super::data::Data;
use super::error::{Stop, Traced};
use super::jumps::{Jumps, ResultVars, Target};
use super::tracer::Tracer;
use crate::ir::{Block, Rvalue, Stmt, Ty, Val};

/// The most statements in both arms of an `if` for if-conversion, which runs both and selects.
const MAX_SPECULATED: usize = 24;

/// Traced code that has not been attached to its parent block yet.
pub struct Region<T> {
    pub block: Block,
    /// Its result, or `None` if it always jumps.
    pub value: Option<T>,
    /// The targets that it may jump to.
    pub taken: Vec<usize>,
}

/// Whether a statement can be run speculatively, because it has no side effect and cannot trap.
pub fn is_speculatable(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Let(..))
}

fn is_cheap(stmt: &Stmt) -> bool {
    use crate::ir::{Binary::*, Unary::*};
    match stmt {
        Stmt::Let(_, Rvalue::Unary(op, _)) => matches!(op, Neg | Not | Abs),
        Stmt::Let(_, Rvalue::Binary(op, ..)) => !matches!(op, Div | Rem | Pow | Atan2 | Hypot),
        _ => is_speculatable(stmt),
    }
}

impl<'b> Tracer<'b> {
    /// Traces an arm, a loop's test or body, or a function, and closes the guards that it opens.
    pub fn region<T>(&mut self, inside: impl FnOnce(&mut Self) -> Traced<T>) -> Traced<Region<T>> {
        let Jumps { taken, guards, .. } = &mut self.jumps;
        let (taken, guards, mark) =
            (std::mem::take(taken), std::mem::take(guards), self.ranges.mark());
        self.b.open();
        let outcome = inside(self);
        for cond in std::mem::replace(&mut self.jumps.guards, guards).into_iter().rev() {
            let then = self.b.close();
            if !then.is_empty() {
                self.b.push(Stmt::If { cond: cond.value(), then, otherwise: Block::new() });
            }
        }
        let (block, mut taken) = (self.b.close(), std::mem::replace(&mut self.jumps.taken, taken));
        self.ranges.forget(mark);
        taken.sort_unstable();
        taken.dedup();
        match outcome {
            Err(Stop::Rejected(why)) => Err(Stop::Rejected(why)),
            _ => Ok(Region { block, value: outcome.ok(), taken }),
        }
    }

    pub fn splice(&self, block: impl IntoIterator<Item = Stmt>) {
        block.into_iter().for_each(|stmt| self.b.push(stmt));
    }

    /// Opens a guard for whatever follows a statement that may have jumped to these targets.
    pub fn guard_rest(&mut self, taken: Vec<usize>) {
        if let Some(cond) = self.jumps.no_jump_pending(&taken) {
            self.b.open();
            self.jumps.guards.push(cond);
            self.jumps.taken.extend(taken);
        }
    }

    pub fn jump(&mut self, to: usize, value: &Data<'b>) -> Traced<Data<'b>> {
        let (b, target) = (self.b, &mut self.jumps.targets[to]);
        target.value.put(b, value)?;
        target.flag.get_or_insert_with(|| b.undeclared(Ty::Bool)).set(b.literal(Ty::Bool, true));
        self.jumps.taken.push(to);
        Err(Stop::Unreachable)
    }

    /// Traces a function's body, with a target for its `return`.
    pub fn function_body(
        &mut self,
        body: impl FnOnce(&mut Self) -> Traced<Data<'b>>,
    ) -> Traced<Data<'b>> {
        let own = self.jumps.next_target();
        self.jumps.targets.push(Target::default());
        let body = self.region(|this| {
            let value = body(this)?;
            let target = &mut this.jumps.targets[own];
            if target.flag.is_some() {
                target.value.put(this.b, &value)?;
            }
            Ok(value)
        })?;
        let target = self.jumps.targets.swap_remove(own);
        target.declare(self.b);
        self.splice(body.block);
        if target.flag.is_some() {
            target.value.take()
        } else {
            body.value.ok_or(Stop::Unreachable)
        }
    }

    /// `trace_arm` traces the arm for one value of the condition.
    pub fn if_else(
        &mut self,
        cond: Val<'b>,
        trace_arm: impl Fn(&mut Self, bool) -> Traced<Data<'b>>,
    ) -> Traced<Data<'b>> {
        if let Some(bit) = cond.constant() {
            return trace_arm(self, bit != 0);
        }
        let mut result = ResultVars::default();
        let mut arm = |holds: bool| {
            self.region(|this| {
                this.ranges.assume(cond, holds);
                let value = trace_arm(this, holds)?;
                result.put(this.b, &value).map(|()| value)
            })
        };
        let (yes, no) = (arm(true)?, arm(false)?);

        let work = || yes.block.iter().chain(&no.block).filter(|stmt| !result.is_set_by(stmt));
        if let (Some(first), Some(second)) = (&yes.value, &no.value)
            && work().count() <= MAX_SPECULATED
            && work().all(is_cheap)
        {
            self.splice(work().cloned());
            return first.select(cond, second);
        }
        result.declare(self.b);
        self.b.push(Stmt::If { cond: cond.value(), then: yes.block, otherwise: no.block });
        self.guard_rest([yes.taken, no.taken].concat());
        if yes.value.is_some() != no.value.is_some() {
            self.ranges.assume(cond, yes.value.is_some());
        }
        result.take()
    }
}
