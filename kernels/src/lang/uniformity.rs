//! Uniformity (divergence) analysis, to reject a barrier that some work-items of a group may miss.

use crate::ir::{Block, Builtin, Kernel, Memory, Rvalue, Stmt};

/// Which values, variables and private arrays may vary within a group. Flags only ever become true,
/// so the iteration reaches a fixed point.
struct Divergence<'k> {
    kernel: &'k Kernel,
    values: Vec<bool>,
    vars: Vec<bool>,
    privates: Vec<bool>,
    has_changed: bool,
    has_divergent_barrier: bool,
}

/// Whether a barrier is control-dependent on a value that may vary within a group. A load from
/// writable memory counts as varying, since it may race.
pub fn has_divergent_barrier(kernel: &Kernel) -> bool {
    let [values, vars, privates] = [kernel.values.len(), kernel.vars.len(), kernel.privates.len()]
        .map(|count| vec![false; count]);
    let mut found = Divergence {
        kernel,
        values,
        vars,
        privates,
        has_changed: true,
        has_divergent_barrier: false,
    };
    while std::mem::take(&mut found.has_changed) {
        found.block(&kernel.body, false);
    }
    found.has_divergent_barrier
}

impl Divergence<'_> {
    fn block(&mut self, block: &Block, is_divergent: bool) {
        for stmt in block {
            let inherits = stmt.operands().iter().any(|value| self.values[value.0 as usize]);
            let varies = inherits
                || match *stmt {
                    Stmt::Let(_, Rvalue::Get(var)) => self.vars[var.0 as usize],
                    Stmt::Let(_, rvalue) => rvalue == Rvalue::Builtin(Builtin::LocalId),
                    Stmt::Load { memory: Memory::Private(i), .. } => self.privates[i as usize],
                    Stmt::Load { memory, .. } => !self.kernel.is_constant(memory),
                    Stmt::Atomic { .. } | Stmt::Lanes { .. } => true,
                    _ => false,
                };
            let mut raise = |flag: &mut bool, by: bool| {
                self.has_changed |= by && !*flag;
                *flag |= by;
            };
            stmt.results().iter().for_each(|v| raise(&mut self.values[v.0 as usize], varies));
            match *stmt {
                Stmt::Declare(var, _) | Stmt::Set(var, _) => {
                    raise(&mut self.vars[var.0 as usize], varies || is_divergent)
                }
                Stmt::Store { memory: Memory::Private(i), .. } => {
                    raise(&mut self.privates[i as usize], varies || is_divergent)
                }
                Stmt::Barrier => self.has_divergent_barrier |= is_divergent,
                _ => {}
            }
            stmt.blocks().into_iter().for_each(|inner| self.block(inner, is_divergent || varies));
        }
    }
}
