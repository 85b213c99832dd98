//! The bookkeeping for `break`, `continue` and `return`.
//!
//! The IR has only structured control flow, so a jump sets a flag that belongs to its target.
//! Whatever follows a statement that may have jumped is predicated on those flags, by a *guard*: an
//! `if` that stays open to the end of the enclosing arm, loop body or function.

use super::data::Data;
use super::error::{Stop, Traced, not_plain};
use super::syntax::Type;
use crate::ir::{Builder, Stmt, Ty, Val, Variable};

/// The variables that take a value out of nested blocks, in place of phi nodes. They are created by
/// the first assignment, which gives their type, and declared afterwards, ahead of those blocks.
#[derive(Default)]
pub struct ResultVars<'b>(Option<(Type, Vec<Variable<'b>>)>);

impl<'b> ResultVars<'b> {
    pub fn put(&mut self, b: &'b Builder, data: &Data<'b>) -> Traced {
        let (Some(ty), values) = (data.ty(), data.values()) else { return not_plain() };
        let fresh = || (ty, values.iter().map(|value| b.undeclared(value.ty())).collect());
        self.0.get_or_insert_with(fresh).1.iter().zip(&values).for_each(|(var, &x)| var.set(x));
        Ok(())
    }

    pub fn declare(&self, b: &'b Builder) {
        if let Some((ty, vars)) = &self.0 {
            let zeros = Data::constant(b, ty, &[]).values();
            vars.iter().zip(zeros).for_each(|(var, zero)| var.declare(zero));
        }
    }

    pub fn is_set_by(&self, stmt: &Stmt) -> bool {
        let mut vars = self.0.iter().flat_map(|(_, vars)| vars);
        matches!(*stmt, Stmt::Set(set, _) if vars.any(|var| var.var() == set))
    }

    /// Reads the value. If no path assigned one, the code here is unreachable.
    pub fn take(&self) -> Traced<Data<'b>> {
        let (ty, vars) = self.0.as_ref().ok_or(Stop::Unreachable)?;
        Ok(Data::from_values(ty, vars.iter().map(|var| var.get())))
    }
}

/// The target of a jump.
#[derive(Default)]
pub struct Target<'b> {
    /// Whether the work-item has jumped to it. The first jump creates the variable.
    pub flag: Option<Variable<'b>>,
    pub value: ResultVars<'b>,
}

impl<'b> Target<'b> {
    pub fn declare(&self, b: &'b Builder) {
        self.flag.inspect(|flag| flag.declare(b.literal(Ty::Bool, false)));
        self.value.declare(b);
    }
}

#[derive(Default)]
pub struct Jumps<'b> {
    /// The targets in scope, outermost first. A function has one for `return`. A loop has one for
    /// `break`, then one for `continue`.
    pub targets: Vec<Target<'b>>,
    /// The targets that the innermost region may have jumped to so far.
    pub taken: Vec<usize>,
    /// The conditions of that region's open guards.
    pub guards: Vec<Val<'b>>,
    /// How many loops enclose the expression, through all calls.
    pub loops: usize,
}

impl<'b> Jumps<'b> {
    pub fn next_target(&self) -> usize {
        self.targets.len()
    }

    pub fn exit_of_loop(&self, outward: usize) -> usize {
        self.targets.len() - 2 * (outward + 1)
    }

    /// The condition that the work-item has jumped to none of `targets`, if it can have.
    pub fn no_jump_pending(&self, targets: &[usize]) -> Option<Val<'b>> {
        let flags = targets.iter().filter_map(|&target| self.targets[target].flag);
        flags.map(|flag| !flag.get()).reduce(|a, b| a & b)
    }
}
