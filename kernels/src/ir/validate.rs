//! The IR verifier. It checks types and scopes, because drivers accept invalid kernels silently.

use super::{Atomic, Block, Compare, Kernel, Memory, Param, Rvalue, Stmt, Ty, Value, Var};

/// Returns the first statement that breaks a rule of the IR.
pub fn validate(kernel: &Kernel) -> Result<(), String> {
    let (values, vars) = (vec![false; kernel.values.len()], vec![false; kernel.vars.len()]);
    let mut checker = Checker { kernel, values, vars };
    checker.block(&kernel.body, None)
}

struct Checker<'k> {
    kernel: &'k Kernel,
    /// Which values and variables are in scope.
    values: Vec<bool>,
    vars: Vec<bool>,
}

impl Checker<'_> {
    /// `last` must be in scope at the end of the block.
    fn block(&mut self, block: &Block, last: Option<Value>) -> Result<(), String> {
        for stmt in block {
            let is_loop = matches!(stmt, Stmt::While { .. });
            if !is_loop && !stmt.operands().iter().all(|v| self.values[v.0 as usize]) {
                return Err(format!("an operand is out of scope in {stmt:?}"));
            }
            if !self.is_typed(stmt) {
                return Err(format!("the types do not fit in {stmt:?}"));
            }
            match stmt {
                Stmt::While { test, cond, body, .. } => {
                    self.block(test, Some(*cond))?;
                    self.block(body, None)?;
                }
                _ => stmt.blocks().into_iter().try_for_each(|inner| self.block(inner, None))?,
            }
            self.set_in_scope(stmt, true);
        }
        if last.is_some_and(|value| !self.values[value.0 as usize]) {
            return Err("a loop's condition is out of scope".into());
        }
        block.iter().for_each(|stmt| self.set_in_scope(stmt, false));
        Ok(())
    }

    fn set_in_scope(&mut self, stmt: &Stmt, visible: bool) {
        stmt.results().iter().for_each(|v| self.values[v.0 as usize] = visible);
        if let Stmt::Declare(var, _) = stmt {
            self.vars[var.0 as usize] = visible;
        }
    }

    fn is_var_of_type(&self, var: Var, ty: Ty) -> bool {
        self.vars[var.0 as usize] && self.kernel.vars[var.0 as usize] == ty
    }

    fn is_typed(&self, stmt: &Stmt) -> bool {
        let ty = |value: &Value| self.kernel.ty(*value);
        match stmt {
            Stmt::Let(value, rvalue) => self.has_type(rvalue, ty(value)),
            Stmt::Declare(var, value) => self.kernel.vars[var.0 as usize] == ty(value),
            Stmt::Set(var, value) => self.is_var_of_type(*var, ty(value)),
            Stmt::Load { memory, index, into } => self.is_valid_access(*memory, *index, into),
            Stmt::Store { memory, index, values } => {
                !self.kernel.is_constant(*memory) && self.is_valid_access(*memory, *index, values)
            }
            Stmt::Atomic { op, memory, index, values, old } => {
                op.accepts(self.kernel.element(*memory))
                    && !matches!(memory, Memory::Private(_))
                    && !self.kernel.is_constant(*memory)
                    && (values.len(), old.is_none()) == (op.arity(), *op == Atomic::Store)
                    && values
                        .iter()
                        .chain(old)
                        .all(|v| self.is_valid_access(*memory, *index, &[*v]))
            }
            Stmt::If { cond, .. } | Stmt::While { cond, .. } => ty(cond) == Ty::Bool,
            Stmt::Lanes { count, .. } => matches!(ty(count), Ty::I32 | Ty::I64),
            Stmt::Barrier => true,
        }
    }

    fn is_valid_access(&self, memory: Memory, index: Value, values: &[Value]) -> bool {
        let element = self.kernel.element(memory);
        element != Ty::Bool
            && matches!(self.kernel.ty(index), Ty::I32 | Ty::I64)
            && values.len().is_power_of_two()
            && (values.len() == 1 || !matches!(memory, Memory::Private(_)))
            && values.len() * element.size() <= 16
            && values.iter().all(|v| self.kernel.ty(*v) == element)
    }

    fn has_type(&self, rvalue: &Rvalue, result: Ty) -> bool {
        let ty = |value: Value| self.kernel.ty(value);
        let all_alike = rvalue.operands().iter().all(|v| ty(*v) == result);
        match *rvalue {
            Rvalue::Const(_) => true,
            Rvalue::Param(i) => {
                result != Ty::Bool && self.kernel.params[i as usize] == Param::Scalar(result)
            }
            Rvalue::Builtin(_) => result.is_int(),
            Rvalue::Get(var) => self.is_var_of_type(var, result),
            Rvalue::Unary(op, _) => all_alike && op.accepts(result),
            Rvalue::Binary(op, ..) | Rvalue::GroupReduce(op, _) => all_alike && op.accepts(result),
            Rvalue::Compare(op, a, b) => {
                let is_defined = ty(a) != Ty::Bool || matches!(op, Compare::Eq | Compare::Ne);
                result == Ty::Bool && ty(a) == ty(b) && is_defined
            }
            Rvalue::Fma(..) => all_alike && result.is_float(),
            Rvalue::Select(c, a, b) => ty(c) == Ty::Bool && ty(a) == result && ty(b) == result,
            Rvalue::Convert(_) => result != Ty::Bool,
            Rvalue::Bitcast(a) => {
                ty(a).size() == result.size() && ![ty(a), result].contains(&Ty::Bool)
            }
            Rvalue::FromHalf(a) => (ty(a), result) == (Ty::U16, Ty::F32),
            Rvalue::ToHalf(a) => (ty(a), result) == (Ty::F32, Ty::U16),
            Rvalue::ShuffleXor(..) => all_alike,
            Rvalue::Ballot(a) => (ty(a), result) == (Ty::Bool, Ty::U32),
            Rvalue::GroupFind(a, b, index) => {
                ty(a) == ty(b) && ty(index) == result && result.is_signed()
            }
            Rvalue::GroupScan(_) | Rvalue::GroupLast(_) => all_alike && result != Ty::Bool,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Builtin};

    fn check(build: impl FnOnce(&Builder)) -> Result<(), String> {
        let b = Builder::new("test", None, false);
        build(&b);
        validate(&b.finish())
    }

    #[test]
    fn a_value_cannot_leave_its_block() {
        let result = check(|b| {
            let (out, id) = (b.buffer_param(Ty::I32, true), b.builtin(Builtin::LocalId, Ty::I32));
            let mut inner = id;
            b.when(id.lt(3), || {
                inner = id * 2;
                out.store(id, inner);
            });
            out.store(id, inner);
        });
        assert!(result.unwrap_err().contains("out of scope"));
    }

    #[test]
    fn a_store_needs_a_writable_buffer_of_its_type() {
        let store = |ty, writable| {
            check(|b| {
                let id = b.builtin(Builtin::LocalId, Ty::I32);
                b.buffer_param(ty, writable).store(id, id);
            })
        };
        assert!(store(Ty::I32, true).is_ok());
        assert!(store(Ty::I32, false).is_err());
        assert!(store(Ty::F32, true).is_err());
    }
}
