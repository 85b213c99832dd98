//! Selects instructions for mutable variables. Under a mask, assigning to a varying variable is a
//! blend, which keeps its inactive lanes.

use super::assembler::width;
use super::lowering::{Location, Lowering};
use super::uniformity::Class;
use crate::backend::native::program::{Depth, Inst, RegClass};
use foldhash::HashSet;
use usm_kernels::ir::{Rvalue, Stmt, Value, Var, visit};

impl Lowering<'_> {
    pub fn declare(&mut self, var: Var, value: Value) {
        self.vars[var.0 as usize] = Some((self.storage(var), self.depth));
        self.set(var, value);
    }

    /// Copies a variable's current value. Register allocation removes most of these copies.
    pub fn get(&mut self, var: Var) -> Location {
        let (from, _) = self.vars[var.0 as usize].expect("the variable is in scope");
        let to = self.storage(var);
        if matches!(to, Location::Varying(_)) {
            self.asm.var_reads.push(self.asm.body.len());
        }
        self.copy(var, to, from, self.depth, self.depth);
        to
    }

    pub fn set(&mut self, var: Var, value: Value) {
        let (to, declared_at) = self.vars[var.0 as usize].expect("the variable is in scope");
        let from = match to {
            Location::Varying(_) => Location::Varying(self.vector(value)),
            _ => self.location(value),
        };
        let is_uniform = self.uniformity.value(value) == Class::Uniform;
        // A uniform value that is assigned in a `Lanes` also goes to the lanes that it masks off.
        let depth = if is_uniform { self.branch_depth.max(declared_at) } else { self.depth };
        self.copy(var, to, from, depth, declared_at);
    }

    /// Allocates a location of the variable's class.
    fn storage(&mut self, var: Var) -> Location {
        let reg_class = RegClass::Vector(width(self.kernel.vars[var.0 as usize]));
        match self.uniformity.var(var) {
            Class::Uniform => Location::Uniform(self.asm.scalar()),
            Class::Affine => Location::Affine(self.asm.scalar(), self.asm.scalar()),
            Class::Varying => Location::Varying(self.asm.register(reg_class)),
        }
    }

    fn copy(&mut self, var: Var, to: Location, from: Location, depth: Depth, declared_at: Depth) {
        match (to, from) {
            (Location::Varying(to), Location::Varying(from)) => {
                let width = width(self.kernel.vars[var.0 as usize]);
                self.asm.push(
                    Inst::Assign { to, from, width, depth, declared_at, is_last_use: false },
                    1,
                );
            }
            _ => {
                let ((base, stride), from) = (self.affine_parts(to), self.affine_parts(from));
                self.asm.push(Inst::Copy { to: base, from: from.0 }, 0);
                if matches!(to, Location::Affine(..)) {
                    self.asm.push(Inst::Copy { to: stride, from: from.1 }, 0);
                }
            }
        }
    }

    /// Takes the statements around a divergent loop. A variable that is dead after the loop need
    /// not keep the lanes that have left it. So it counts as declared under the loop's mask, and
    /// its assignments need no blend.
    pub fn sink_into_loop(&mut self, before: &[Stmt], after: &[Stmt]) {
        let mut used_later = HashSet::default();
        visit(after, &mut |stmt| {
            if let Stmt::Let(_, Rvalue::Get(var)) | Stmt::Set(var, _) = stmt {
                used_later.insert(*var);
            }
        });
        for stmt in before {
            if let Stmt::Declare(var, _) = stmt
                && !used_later.contains(var)
                && let Some((Location::Varying(_), declared_at)) = &mut self.vars[var.0 as usize]
            {
                *declared_at = self.depth + 1;
            }
        }
    }
}
