//! Walks a function's tree, and writes the IR that computes each expression.

use super::arithmetic::{apply, cast};
use super::bounds::Facts;
use super::data::{Data, Flow, Stop, check_size, mistyped, refuse};
use super::flow::Jumps;
use super::ids::Ids;
use super::memory::{Site, Verdict, View};
use super::methods::method;
use super::places::Place;
use super::syntax::{Expr, Function, Leaf, Pattern, Type};
use crate::ir::{Builder, Ty};
use crate::ops::Elem;
use std::rc::Rc;

/// A call that is being inlined.
pub struct Frame<'b> {
    pub function: &'static Function,
    pub bindings: Vec<Place<'b>>,
    /// Where `return` goes.
    pub target: usize,
}

pub struct Tracer<'b> {
    pub b: &'b Builder,
    pub frames: Vec<Frame<'b>>,
    pub jumps: Jumps<'b>,
    pub facts: Facts<'b>,
    pub ids: Ids<'b>,
    /// For each parameter of the kernel, the array that it is.
    pub views: Vec<Option<View<'b>>>,
    /// Each index that is not known to be in range.
    pub sites: Vec<Site>,
    /// Where a failed check is noted, unless nothing is checked.
    pub verdict: Option<Verdict<'b>>,
}

impl<'b> Tracer<'b> {
    pub fn new(b: &'b Builder) -> Self {
        let (frames, jumps, ids, views, sites) = Default::default();
        Self { b, frames, jumps, facts: Facts::new(b), ids, views, sites, verdict: None }
    }

    pub fn frame(&mut self) -> &mut Frame<'b> {
        self.frames.last_mut().expect("an expression is in a function")
    }

    fn leaf(&mut self, number: usize) -> &'static Leaf {
        &self.frame().function.leaves[number]
    }

    fn leaf_type(&mut self, number: usize) -> &'static Type {
        match self.leaf(number) {
            Leaf::Type(ty) => ty,
            _ => unreachable!("the macros put a type here"),
        }
    }

    fn all(&mut self, exprs: &[Expr]) -> Flow<Vec<Data<'b>>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// A number, or the number behind a reference.
    pub fn elem(&mut self, expr: &Expr) -> Flow<Elem<'b>> {
        let place = self.place(expr)?.settled();
        self.read(&place)?.elem()
    }

    pub fn expr(&mut self, expr: &Expr) -> Flow<Data<'b>> {
        Ok(match *expr {
            Expr::Constant(leaf) => match self.leaf(leaf) {
                Leaf::Constant(ty, bits) => Data::constant(self.b, ty, bits),
                _ => unreachable!("the macros put a constant here"),
            },
            Expr::Bool(value) => Data::bool(self.b.literal(Ty::Bool, value)),
            Expr::Binding(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(_) => {
                let place = self.place(expr)?;
                self.read(&place)?
            }
            Expr::Borrow(place) => Data::Ref(Rc::new(self.borrow(place)?)),
            Expr::Block(exprs) => exprs.iter().try_fold(Data::UNIT, |_, expr| self.expr(expr))?,
            Expr::Let(ref pattern, value) => {
                let value = self.expr(value)?;
                self.bind(pattern, value)?;
                Data::UNIT
            }
            Expr::Assign(target, value) => {
                let value = self.expr(value)?;
                self.assign(target, &value)?;
                Data::UNIT
            }
            Expr::Ignore => Data::UNIT,
            Expr::Update(op, target, value) => {
                let (value, place) = (self.elem(value)?, self.place(target)?);
                let old = self.read(&place)?.elem()?;
                self.write(&place, &Data::Elem(apply(op, &[old, value])?))?;
                Data::UNIT
            }
            Expr::Operator(op, operands) => {
                let operands = operands.iter().map(|x| self.elem(x)).collect::<Flow<Vec<_>>>()?;
                Data::Elem(apply(op, &operands)?)
            }
            Expr::Cast(value, leaf) | Expr::FromBits(value, leaf) => {
                let (value, ty) = (self.elem(value)?, self.leaf_type(leaf));
                let &Type::Scalar(dtype) = ty else {
                    return refuse(format!("a number cannot be converted to {ty}"));
                };
                Data::Elem(match expr {
                    Expr::Cast(..) => cast(value, dtype),
                    _ if dtype.is_float() && !dtype.is_complex() => {
                        Elem::new(dtype, value.re.bitcast(dtype.storage()))
                    }
                    _ => return mistyped(format!("{dtype} has no `from_bits`")),
                })
            }
            Expr::Tuple(parts) => Data::Tuple(self.all(parts)?),
            Expr::Array(parts) => Data::Array(self.all(parts)?),
            Expr::Repeat(value, leaf) => match self.leaf_type(leaf) {
                ty @ &Type::Array(_, len) => {
                    check_size(ty)?;
                    Data::Array(vec![self.expr(value)?; len])
                }
                _ => unreachable!("the macros put an array's type here"),
            },
            Expr::Method(name, operands) => self.method(name, operands)?,
            Expr::Call(leaf, args) => match self.leaf(leaf) {
                Leaf::Callee(callee) => {
                    let args = self.all(args)?;
                    self.call(callee(), args)?
                }
                _ => unreachable!("the macros put a function here"),
            },
            Expr::Local(leaf) => {
                let ty = self.leaf_type(leaf);
                Data::Ref(Rc::new(self.local(ty)?))
            }
            Expr::If(cond, then, otherwise) => {
                let cond = self.elem(cond)?.re;
                self.choose(cond, then, otherwise)?
            }
            Expr::While(cond, body) => self.while_loop(cond, body)?,
            Expr::Loop(body) => self.endless_loop(body)?,
            Expr::For(ref pattern, range, body) => self.for_loop(pattern, range, body)?,
            Expr::Break(outward, value) => {
                let value = self.expr(value)?;
                return self.jump(self.jumps.exit_of_loop(outward), &value);
            }
            Expr::Continue(outward) => {
                return self.jump(self.jumps.exit_of_loop(outward) + 1, &Data::UNIT);
            }
            Expr::Return(value) => {
                let (value, target) = (self.expr(value)?, self.frame().target);
                return self.jump(target, &value);
            }
        })
    }

    fn method(&mut self, name: &str, operands: &[Expr]) -> Flow<Data<'b>> {
        let receiver = self.place(&operands[0])?.settled();
        let is_number = receiver.is_number();
        let first = is_number.then(|| self.read(&receiver)?.elem()).transpose()?;
        if let Some(first) = first {
            let rest = operands[1..].iter().map(|operand| self.elem(operand));
            return method(name, &[Ok(first)].into_iter().chain(rest).collect::<Flow<Vec<_>>>()?);
        }
        let args = self.all(&operands[1..])?;
        match receiver {
            Place::Value(Data::Item) => self.ids.method(self.b, name, &args),
            _ => self.array_method(name, receiver, &args),
        }
    }

    pub fn bind(&mut self, pattern: &Pattern, value: Data<'b>) -> Flow {
        match (pattern, value) {
            (Pattern::Ignore, _) => {}
            (&Pattern::Bind(number, is_mut), value) => {
                self.frame().bindings[number] = self.keep(value, is_mut)?;
            }
            (Pattern::Parts(_), Data::Ref(_)) => {
                return refuse("a pattern cannot look through a reference: put `*` before it");
            }
            (Pattern::Parts(patterns), value) => {
                for (pattern, part) in patterns.iter().zip(value.parts()) {
                    self.bind(pattern, part.clone())?;
                }
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &Expr, value: &Data<'b>) -> Flow {
        match target {
            Expr::Ignore => Ok(()),
            Expr::Tuple(targets) | Expr::Array(targets) => {
                targets.iter().zip(value.parts()).try_for_each(|(to, part)| self.assign(to, part))
            }
            _ => {
                let place = self.place(target)?;
                self.write(&place, value)
            }
        }
    }

    /// Inlines a function.
    pub fn call(&mut self, function: &'static Function, args: Vec<Data<'b>>) -> Flow<Data<'b>> {
        if self.frames.iter().any(|frame| std::ptr::eq(frame.function, function)) {
            return refuse(format!("`{}` is recursive: use a loop", function.name));
        }
        let bindings = vec![Place::Value(Data::UNIT); function.bindings];
        self.frames.push(Frame { function, bindings, target: self.jumps.next_target() });
        let result = self.function_body(|this| {
            for ((_, pattern), arg) in function.params.iter().zip(args) {
                this.bind(pattern, arg)?;
            }
            this.expr(function.body)
        });
        self.frames.pop();
        result.map_err(|stop| match stop {
            Stop::Refused(why) if !self.frames.is_empty() => {
                Stop::Refused(format!("in `{}`: {why}", function.name))
            }
            _ => stop,
        })
    }
}
