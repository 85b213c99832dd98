//! The recursive descent over a function's tree, which emits the IR for each expression.

use super::arithmetic::{apply, cast};
use super::data::{Data, Place};
use super::error::{Stop, Traced, check_size, mistyped, reject};
use super::methods::method;
use super::syntax::{Expr, Function, Leaf, Type};
use super::tracer::{Frame, Tracer};
use crate::ir::Ty;
use crate::ops::Elem;
use std::rc::Rc;

impl<'b> Tracer<'b> {
    fn leaf(&mut self, number: usize) -> &'static Leaf {
        &self.frame().function.leaves[number]
    }

    fn leaf_type(&mut self, number: usize) -> &'static Type {
        match self.leaf(number) {
            Leaf::Type(ty) => ty,
            _ => unreachable!("the macros put a type here"),
        }
    }

    fn all(&mut self, exprs: &[Expr]) -> Traced<Vec<Data<'b>>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// A number, or the number behind a reference.
    fn elem(&mut self, expr: &Expr) -> Traced<Elem<'b>> {
        let place = self.place(expr)?.auto_deref();
        self.read(&place)?.elem()
    }

    /// The place that an expression names, or one that holds its value.
    fn place(&mut self, expr: &Expr) -> Traced<Place<'b>> {
        Ok(match *expr {
            Expr::Binding(number) => self.frame().bindings[number].clone(),
            Expr::Field(base, number) => self.place(base)?.auto_deref().field(number)?,
            Expr::Index(base, index, text) => {
                let (base, index) = (self.place(base)?.auto_deref(), self.expr(index)?);
                self.index(base, &index, text)?
            }
            Expr::Deref(reference) => match self.expr(reference)? {
                Data::Ref(place) => Place::clone(&place),
                view => Place::Value(view),
            },
            _ => Place::Value(self.expr(expr)?),
        })
    }

    /// The place that `&expr` refers to. A temporary gets a variable, since it may be written.
    fn borrow(&mut self, expr: &Expr) -> Traced<Place<'b>> {
        let is_named =
            matches!(expr, Expr::Binding(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(_));
        match self.place(expr)? {
            Place::Value(data) if !is_named => self.allocate(data, true),
            place => Ok(place),
        }
    }

    fn expr(&mut self, expr: &Expr) -> Traced<Data<'b>> {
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
                let operands = operands.iter().map(|x| self.elem(x)).collect::<Traced<Vec<_>>>()?;
                Data::Elem(apply(op, &operands)?)
            }
            Expr::Cast(value, leaf) | Expr::FromBits(value, leaf) => {
                let (value, ty) = (self.elem(value)?, self.leaf_type(leaf));
                let &Type::Scalar(dtype) = ty else {
                    return reject(format!("a number cannot be converted to {ty}"));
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
                self.if_else(cond, |this, holds| this.expr(if holds { then } else { otherwise }))?
            }
            Expr::While(cond, body) => {
                self.while_loop(|this| Ok(this.elem(cond)?.re), |this| this.expr(body))?
            }
            Expr::Loop(body) => self.endless_loop(|this| this.expr(body))?,
            Expr::For(ref pattern, range, body) => {
                let (first, end) = (self.elem(&range.start)?, self.elem(&range.end)?.re);
                let step = range.step.as_ref().map(|step| self.elem(step)).transpose()?;
                self.for_loop(range, (first, end, step), |this, index| {
                    this.bind(pattern, Data::Elem(index))?;
                    this.expr(body)
                })?
            }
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

    fn method(&mut self, name: &str, operands: &[Expr]) -> Traced<Data<'b>> {
        let receiver = self.place(&operands[0])?.auto_deref();
        let is_number = receiver.is_number();
        let first = is_number.then(|| self.read(&receiver)?.elem()).transpose()?;
        if let Some(first) = first {
            let rest = operands[1..].iter().map(|operand| self.elem(operand));
            return method(name, &[Ok(first)].into_iter().chain(rest).collect::<Traced<Vec<_>>>()?);
        }
        let args = self.all(&operands[1..])?;
        match receiver {
            Place::Value(Data::Item) => self.ids.method(self.b, name, &args),
            _ => self.array_method(name, receiver, &args),
        }
    }

    fn assign(&mut self, target: &Expr, value: &Data<'b>) -> Traced {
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
    pub fn call(&mut self, function: &'static Function, args: Vec<Data<'b>>) -> Traced<Data<'b>> {
        if self.frames.iter().any(|frame| std::ptr::eq(frame.function, function)) {
            return reject(format!("`{}` is recursive: use a loop", function.name));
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
            Stop::Rejected(why) if !self.frames.is_empty() => {
                Stop::Rejected(format!("in `{}`: {why}", function.name))
            }
            _ => stop,
        })
    }
}
