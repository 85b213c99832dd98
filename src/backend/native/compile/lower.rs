//! Writes the instructions for statements: variables and control flow.

use super::accesses::usages;
use super::classes::{Class, Classes};
use super::draft::{Draft, width};
use super::fusion::Readers;
use super::values::Form;
use crate::backend::native::loops::{self, Isa};
use crate::backend::native::program::{Depth, Inst, Reg, Room, Target, Usage};
use foldhash::{HashMap, HashSet};
use usm_kernels::ir::{
    Binary, Block, Compare, Kernel, Memory, Rvalue, Stmt, Ty, Value, Var, visit,
};

pub struct Lowering<'k> {
    pub kernel: &'k Kernel,
    pub isa: Isa,
    pub classes: Classes<'k>,
    pub readers: Readers,
    pub draft: Draft,
    pub values: Vec<Option<Form>>,
    /// For each enclosing block, the uniform and affine values that it has put into registers.
    pub spread: Vec<HashMap<Value, Reg>>,
    /// Each variable, and the depth at which it was declared.
    vars: Vec<Option<(Form, Depth)>>,
    pub usages: HashMap<Memory, Usage>,
    depth: Depth,
    /// The depth of the innermost mask that is not that of a `Lanes`.
    branch_depth: Depth,
}

pub fn lower(kernel: &Kernel, isa: Isa) -> Draft {
    let mut lowering = Lowering {
        kernel,
        isa,
        classes: Classes::of(kernel),
        readers: Readers::of(kernel),
        draft: Draft::new(kernel),
        values: vec![None; kernel.values.len()],
        spread: Vec::new(),
        vars: vec![None; kernel.vars.len()],
        usages: usages(kernel),
        depth: 0,
        branch_depth: 0,
    };
    lowering.block(&kernel.body);
    lowering.draft
}

impl Lowering<'_> {
    fn block(&mut self, block: &[Stmt]) {
        self.spread.push(HashMap::default());
        for (position, stmt) in block.iter().enumerate() {
            if matches!(stmt, Stmt::While { cond, .. } if self.classes.value(*cond) != Class::Uniform)
            {
                self.move_into_loop(&block[..position], &block[position + 1..]);
            }
            self.statement(stmt);
        }
        self.spread.pop();
    }

    /// A variable that nothing uses after a loop need not keep the lanes that have left it, so it
    /// counts as declared under the loop's mask, and is assigned with no blend.
    fn move_into_loop(&mut self, before: &[Stmt], after: &[Stmt]) {
        let mut used_later = HashSet::default();
        visit(after, &mut |stmt| {
            if let Stmt::Let(_, Rvalue::Get(var)) | Stmt::Set(var, _) = stmt {
                used_later.insert(*var);
            }
        });
        for stmt in before {
            if let Stmt::Declare(var, _) = stmt
                && !used_later.contains(var)
                && let Some((Form::Varying(_), home)) = &mut self.vars[var.0 as usize]
            {
                *home = self.depth + 1;
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(value, rvalue) => {
                self.values[value.0 as usize] = Some(self.rvalue(*value, rvalue));
            }
            Stmt::Declare(var, value) => {
                self.vars[var.0 as usize] = Some((self.storage(*var), self.depth));
                self.set(*var, *value);
            }
            Stmt::Set(var, value) => self.set(*var, *value),
            Stmt::Load { memory, index, into } => self.load(*memory, *index, into),
            Stmt::Store { memory, index, values } => self.store(*memory, *index, values),
            Stmt::Atomic { op, memory, index, values, old } => {
                self.atomic(*op, *memory, *index, values, *old)
            }
            Stmt::If { cond, then, otherwise } => self.branch(*cond, then, otherwise),
            Stmt::While { test, cond, body, .. } => self.repeat(test, *cond, body),
            Stmt::Lanes { count, body } => self.limit(*count, body),
            // All lanes have finished each instruction before any starts the next.
            Stmt::Barrier => {}
        }
    }

    /// New room for what a variable holds.
    fn storage(&mut self, var: Var) -> Form {
        let room = Room::Group(width(self.kernel.vars[var.0 as usize]));
        match self.classes.var(var) {
            Class::Uniform => Form::Uniform(self.draft.scalar()),
            Class::Affine => Form::Affine(self.draft.scalar(), self.draft.scalar()),
            Class::Varying => Form::Varying(self.draft.register(room)),
        }
    }

    fn copy(&mut self, var: Var, to: Form, from: Form, depth: Depth, home: Depth) {
        match (to, from) {
            (Form::Varying(to), Form::Varying(from)) => {
                let width = width(self.kernel.vars[var.0 as usize]);
                self.draft.push(Inst::Assign { to, from, width, depth, home, is_spent: false }, 1);
            }
            _ => {
                let ((base, step), from) = (self.line(to), self.line(from));
                self.draft.push(Inst::Copy { to: base, from: from.0 }, 0);
                if matches!(to, Form::Affine(..)) {
                    self.draft.push(Inst::Copy { to: step, from: from.1 }, 0);
                }
            }
        }
    }

    pub fn get(&mut self, var: Var) -> Form {
        let (from, _) = self.vars[var.0 as usize].expect("the variable is in scope");
        let to = self.storage(var);
        if matches!(to, Form::Varying(_)) {
            self.draft.reads.push(self.draft.body.len());
        }
        self.copy(var, to, from, self.depth, self.depth);
        to
    }

    fn set(&mut self, var: Var, value: Value) {
        let (to, home) = self.vars[var.0 as usize].expect("the variable is in scope");
        let from = match to {
            Form::Varying(_) => Form::Varying(self.lanes(value)),
            _ => self.form(value),
        };
        let is_agreed = self.classes.value(value) == Class::Uniform;
        let depth = if is_agreed { self.branch_depth.max(home) } else { self.depth };
        self.copy(var, to, from, depth, home);
    }

    /// Runs `inside` one mask deeper, with a label to jump to when no lane is left.
    fn masked(&mut self, is_branch: bool, inside: impl FnOnce(&mut Self, Target)) {
        let (outer, end) = ((self.depth, self.branch_depth), self.draft.label());
        self.depth += 1;
        self.draft.depth = self.draft.depth.max(self.depth);
        if is_branch {
            self.branch_depth = self.depth;
        }
        inside(self, end);
        (self.depth, self.branch_depth) = outer;
        self.draft.place(end);
        self.draft.push(Inst::Widen { depth: self.depth }, 0);
    }

    fn narrow(&mut self, cond: Reg, wanted: bool, otherwise: Target) {
        let f = loops::narrow(self.isa, wanted).lanes;
        self.draft.push(Inst::Narrow { f, cond, depth: self.depth, otherwise }, 1);
    }

    fn branch(&mut self, cond: Value, then: &Block, otherwise: &Block) {
        if let Form::Uniform(cond) = self.form(cond) {
            let (second, end) = (self.draft.label(), self.draft.label());
            self.draft.push(Inst::JumpUnless { cond, to: second }, 0);
            self.block(then);
            if !otherwise.is_empty() {
                self.draft.push(Inst::Jump { to: end }, 0);
            }
            self.draft.place(second);
            self.block(otherwise);
            return self.draft.place(end);
        }
        let cond = self.lanes(cond);
        for (block, wanted) in [(then, true), (otherwise, false)] {
            if !block.is_empty() {
                self.masked(true, |this, end| {
                    this.narrow(cond, wanted, end);
                    this.block(block);
                });
            }
        }
    }

    /// Writes a loop's test, which jumps to `end` when it fails in all lanes.
    fn test(&mut self, test: &Block, cond: Value, end: Target) {
        let is_uniform = self.classes.value(cond) == Class::Uniform;
        if let [rest @ .., Stmt::Let(last, Rvalue::Compare(Compare::Lt, a, b))] = &test[..]
            && (*last, self.kernel.ty(*a), is_uniform) == (cond, Ty::I64, true)
        {
            self.block(rest);
            let (a, b) = (self.scalar(*a), self.scalar(*b));
            return self.draft.push(Inst::JumpUnlessLess { a, b, to: end }, 0);
        }
        self.block(test);
        if is_uniform {
            self.draft.push(Inst::JumpUnless { cond: self.scalar(cond), to: end }, 0);
        } else {
            let cond = self.register(self.form(cond), Ty::Bool);
            self.narrow(cond, true, end);
        }
    }

    fn repeat(&mut self, test: &Block, cond: Value, body: &Block) {
        let turns = |this: &mut Self, end: Target| {
            let (start, cost_before) = (this.draft.label(), this.draft.cost);
            this.draft.place(start);
            this.test(test, cond, end);
            this.block(body);
            let cost = (this.draft.cost - cost_before).max(1) as u32;
            this.draft.push(Inst::Repeat { to: start, cost }, 0);
        };
        if self.classes.value(cond) == Class::Uniform {
            let end = self.draft.label();
            turns(self, end);
            return self.draft.place(end);
        }
        self.masked(true, |this, end| {
            // The first test runs in all the lanes that reach the loop.
            let (count, depth) = (this.draft.group_size, this.depth);
            this.draft.push(Inst::Limit { count, depth, otherwise: end }, 0);
            turns(this, end);
        });
    }

    fn limit(&mut self, count: Value, body: &Block) {
        let count = match self.widened(count) {
            Form::Uniform(count) => count,
            // The lanes agree, though it cannot be seen here.
            form => {
                let from = self.register(form, Ty::I64);
                self.reduce(Binary::Max, Ty::I64, from)
            }
        };
        self.masked(false, |this, end| {
            this.draft.push(Inst::Limit { count, depth: this.depth, otherwise: end }, 0);
            this.block(body);
        });
    }
}
