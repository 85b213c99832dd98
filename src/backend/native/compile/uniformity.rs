//! Uniformity (divergence) analysis: classifies each value and variable as uniform, affine in the
//! lane number, or varying. It is a forward data-flow analysis, iterated to a fixed point.

use usm_kernels::ir::{Binary, Block, Builtin, Kernel, Rvalue, Stmt, Unary, Value, Var};

/// How a value differs between the active lanes. The order is that of the lattice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// The same in all active lanes.
    Uniform,
    /// An integer that is `base + stride * lane`, wrapping.
    Affine,
    /// Anything else.
    Varying,
}

pub struct Uniformity<'k> {
    kernel: &'k Kernel,
    values: Vec<Class>,
    vars: Vec<Class>,
    /// Where each variable was declared.
    declared_at: Vec<Nesting>,
    has_changed: bool,
}

/// How many masking statements enclose a block.
#[derive(Clone, Copy, Default)]
struct Nesting {
    /// `If` and `While` with a condition that is not uniform.
    branches: usize,
    /// `Lanes`.
    prefixes: usize,
}

impl<'k> Uniformity<'k> {
    /// Optimistic: everything starts as uniform, and moves up the lattice until nothing changes.
    pub fn of(kernel: &'k Kernel) -> Self {
        let mut uniformity = Self {
            kernel,
            values: vec![Class::Uniform; kernel.values.len()],
            vars: vec![Class::Uniform; kernel.vars.len()],
            declared_at: vec![Nesting::default(); kernel.vars.len()],
            has_changed: true,
        };
        while std::mem::take(&mut uniformity.has_changed) {
            uniformity.block(&kernel.body, Nesting::default());
        }
        uniformity
    }

    pub fn value(&self, value: Value) -> Class {
        self.values[value.0 as usize]
    }

    pub fn var(&self, var: Var) -> Class {
        self.vars[var.0 as usize]
    }

    fn define(&mut self, value: Value, class: Class) {
        self.has_changed |= class != self.value(value);
        self.values[value.0 as usize] = class;
    }

    fn assign(&mut self, var: Var, value: Value, nesting: Nesting) {
        let (declared, class) = (self.declared_at[var.0 as usize], self.value(value));
        // An assignment that only some of the variable's lanes run makes it varying. The exception
        // is a uniform value assigned in a `Lanes`, which goes to the whole group.
        let is_divergent = nesting.branches > declared.branches
            || (nesting.prefixes > declared.prefixes && class != Class::Uniform);
        let class = if is_divergent { Class::Varying } else { class.max(self.var(var)) };
        self.has_changed |= class != self.var(var);
        self.vars[var.0 as usize] = class;
    }

    fn block(&mut self, block: &Block, nesting: Nesting) {
        for stmt in block {
            let mut inner = nesting;
            match stmt {
                Stmt::Let(value, rvalue) => self.define(*value, self.rvalue(*value, rvalue)),
                Stmt::Declare(var, value) => {
                    self.declared_at[var.0 as usize] = nesting;
                    self.assign(*var, *value, nesting);
                }
                Stmt::Set(var, value) => self.assign(*var, *value, nesting),
                Stmt::Load { index, into, .. } => {
                    let class = uniform_or_varying(self.value(*index));
                    into.iter().for_each(|value| self.define(*value, class));
                }
                Stmt::Atomic { old, .. } => {
                    old.iter().for_each(|value| self.define(*value, Class::Varying));
                }
                Stmt::If { cond, .. } | Stmt::While { cond, .. } => {
                    inner.branches += usize::from(self.value(*cond) != Class::Uniform);
                }
                Stmt::Lanes { .. } => inner.prefixes += 1,
                Stmt::Store { .. } | Stmt::Barrier => {}
            }
            stmt.blocks().into_iter().for_each(|block| self.block(block, inner));
        }
    }

    fn rvalue(&self, value: Value, rvalue: &Rvalue) -> Class {
        let operands = rvalue.operands();
        let join = operands.iter().map(|&v| self.value(v)).max().unwrap_or(Class::Uniform);
        let is_uniform = |value| self.value(value) == Class::Uniform;
        let ty = self.kernel.ty(value);
        match *rvalue {
            Rvalue::Builtin(Builtin::LocalId) => Class::Affine,
            Rvalue::Get(var) => self.var(var),
            Rvalue::GroupReduce(..) | Rvalue::GroupLast(_) | Rvalue::GroupFind(..) => {
                Class::Uniform
            }
            Rvalue::GroupScan(_) | Rvalue::Ballot(_) => Class::Varying,
            Rvalue::Unary(Unary::Neg, _) | Rvalue::Binary(Binary::Add | Binary::Sub, ..) => join,
            Rvalue::Binary(Binary::Mul, a, b) if is_uniform(a) || is_uniform(b) => join,
            Rvalue::Binary(Binary::Shl, _, amount) if is_uniform(amount) => join,
            // A truncation stays affine. An extension does not, as only some lanes may have
            // wrapped.
            Rvalue::Convert(a) | Rvalue::Bitcast(a)
                if ty.is_int() && ty.size() <= self.kernel.ty(a).size() =>
            {
                join
            }
            _ => uniform_or_varying(join),
        }
    }
}

fn uniform_or_varying(class: Class) -> Class {
    if class == Class::Uniform { class } else { Class::Varying }
}
