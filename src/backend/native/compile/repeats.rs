//! Strength reduction of a counted loop whose body is one fused loop, such as that over the short
//! rows of a stencil. Each address is linear in the counter, so the interpreter only adds a step to
//! it between runs of the machine code.

use super::loop_fusion::must_finish_before;
use super::lowering::{Location, Lowering};
use super::uniformity::Class;
use crate::backend::native::program::{Inst, Repeat, Scalar};
use foldhash::{HashMap, HashSet};
use usm_kernels::ir::{Binary, Compare, Rvalue, Stmt, Ty, Value};

/// For each value that depends on the counter, by how much it grows in an iteration.
type Steps = HashMap<Value, Scalar>;

impl Lowering<'_> {
    /// Emits `while counter < end { body; counter += 1 }` as one instruction, if it can. Otherwise
    /// it has emitted nothing with an effect.
    pub fn repeat(
        &mut self,
        (test, cond): (&[Stmt], Value),
        body: &[Stmt],
        emit: fn(&mut Self, &Stmt),
    ) -> Option<()> {
        let (
            &[
                Stmt::Let(seen, Rvalue::Get(counter)),
                Stmt::Let(is_less, Rvalue::Compare(Compare::Lt, a, end)),
            ],
            &[
                Stmt::Let(at, Rvalue::Get(read)),
                ref body @ ..,
                Stmt::Let(next, Rvalue::Binary(Binary::Add, b, one)),
                Stmt::Set(set, value),
            ],
        ) = (test, body)
        else {
            return None;
        };
        let is_counted = (a, is_less, b, value, read, set)
            == (seen, cond, at, next, counter, counter)
            && self.kernel.ty(at) == Ty::I64
            && self.uniformity.value(cond) == Class::Uniform
            && matches!(self.values[one.0 as usize], Some(Location::Uniform(it)) if self.asm.bits(it) == Some(1));
        let is_simple =
            |stmt: &Stmt| matches!(stmt, Stmt::Let(..) | Stmt::Load { .. } | Stmt::Store { .. });
        if !self.isa.has_jit() || !is_counted || end == seen || !body.iter().all(is_simple) {
            return None;
        }
        let length = self.asm.body.len();
        let emitted = self.emit_repeat((Stmt::Let(at, Rvalue::Get(counter)), end), body, emit);
        match emitted {
            Some(done) => {
                self.set(counter, end);
                self.asm.bind(done);
            }
            None => self.asm.body.truncate(length),
        }
        emitted.map(drop)
    }

    /// `first` reads the counter. Returns the label that is jumped to if there is no iteration.
    fn emit_repeat(
        &mut self,
        (first, end): (Stmt, Value),
        body: &[Stmt],
        emit: fn(&mut Self, &Stmt),
    ) -> Option<u32> {
        let ([zero, one, minus_one], at) =
            ([0, 1, u64::MAX].map(|bits| self.asm.constant(bits)), first.results()[0]);
        emit(self, &first);
        let (mut steps, mut fused) = (Steps::from_iter([(at, one)]), Vec::<&Stmt>::new());
        for stmt in body {
            let data = match stmt {
                &Stmt::Let(value, rvalue) if self.uniformity.value(value) != Class::Varying => {
                    let is_loaded = |v: &Value| fused.iter().any(|it| it.results().contains(v));
                    (!rvalue.operands().iter().any(is_loaded)).then_some(())?;
                    let step = self.step(rvalue, &steps)?;
                    emit(self, stmt);
                    steps.extend(step.map(|step| (value, step)));
                    continue;
                }
                Stmt::Load { memory, index, into }
                    if self.uniformity.value(*index) == Class::Uniform =>
                {
                    let is_known = fused.iter().all(|it| !it.results().contains(index));
                    let is_element = self.kernel.is_constant(*memory) && into.len() == 1;
                    (is_known && is_element && self.kernel.ty(*index) == Ty::I64)
                        .then(Default::default)?
                }
                _ if !self.can_fuse(stmt)
                    || fused.iter().any(|it| must_finish_before(it, stmt)) =>
                {
                    return None;
                }
                Stmt::Store { values, .. } => values.clone(),
                Stmt::Load { .. } => Default::default(),
                _ => stmt.operands(),
            };
            let is_available = |value: &Value| {
                fused.iter().any(|it| it.results().contains(value))
                    || self.uniformity.value(*value) == Class::Uniform && !steps.contains_key(value)
            };
            data.iter().all(is_available).then_some(())?;
            fused.push(stmt);
        }
        let (mut compiled, cost) = self.compile_loop(&fused, &HashSet::default())?;
        let steps = fused.iter().filter_map(|stmt| match stmt {
            Stmt::Load { index, .. } | Stmt::Store { index, .. } => {
                Some(steps.get(index).copied().unwrap_or(zero))
            }
            _ => None,
        });
        let (start, end, done) = (self.scalar(at), self.scalar(end), self.asm.label());
        let count = self.asm.mul_add(start, minus_one, end);
        compiled.repeat = Some(Repeat { count, steps: steps.collect(), cost });
        self.asm.push(Inst::JumpUnlessLess { a: start, b: end, to: done }, 0);
        self.push_loop((compiled, cost));
        Some(done)
    }

    /// The step of a value that is linear in the counter, or `Some(None)` if it is invariant.
    fn step(&mut self, rvalue: Rvalue, steps: &Steps) -> Option<Option<Scalar>> {
        let [zero, one, minus_one] = [0, 1, u64::MAX].map(|bits| self.asm.constant(bits));
        let step = |value: Value| steps.get(&value).copied();
        Some(Some(match rvalue {
            Rvalue::Get(_)
            | Rvalue::GroupReduce(..)
            | Rvalue::GroupLast(_)
            | Rvalue::GroupFind(..) => return None,
            _ if rvalue.operands().into_iter().all(|value| step(value).is_none()) => {
                return Some(None);
            }
            Rvalue::Binary(op @ (Binary::Add | Binary::Sub), a, b) => {
                let sign = if op == Binary::Add { one } else { minus_one };
                self.asm.mul_add(step(b).unwrap_or(zero), sign, step(a).unwrap_or(zero))
            }
            Rvalue::Binary(Binary::Mul, a, b) => {
                let (linear, factor) = if step(a).is_some() { (a, b) } else { (b, a) };
                let (Location::Uniform(by), None) = (self.location(factor), step(factor)) else {
                    return None;
                };
                self.asm.mul_add(step(linear)?, by, zero)
            }
            _ => return None,
        }))
    }
}
