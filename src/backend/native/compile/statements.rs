//! Selects instructions for statements. A uniform condition becomes a jump. A divergent one becomes
//! an execution mask: each arm of an `if` runs under its own, and a loop runs until its mask is
//! empty.

use super::assembler::Assembler;
use super::fusion::UseCounts;
use super::loop_fusion::has_elementary_functions;
use super::lowering::{Location, Lowering};
use super::uniformity::{Class, Uniformity};
use super::usage::usages;
use crate::backend::native::program::{Inst, Reg, Target};
use foldhash::HashMap;
use usm_kernels::ir::{Binary, Block, Compare, Kernel, Rvalue, Stmt, Ty, Value};
use usm_simd::Isa;

/// Selects instructions for a legalised kernel, with a virtual register for every vector value.
pub fn lower(kernel: &Kernel, isa: Isa) -> Assembler {
    let mut lowering = Lowering {
        kernel,
        isa,
        uniformity: Uniformity::of(kernel),
        uses: UseCounts::of(kernel),
        asm: Assembler::new(kernel),
        values: vec![None; kernel.values.len()],
        materialised: Vec::new(),
        vars: vec![None; kernel.vars.len()],
        usages: usages(kernel),
        has_elementary_functions: has_elementary_functions(kernel),
        depth: 0,
        branch_depth: 0,
    };
    lowering.block(&kernel.body);
    lowering.asm
}

impl Lowering<'_> {
    fn block(&mut self, block: &[Stmt]) {
        self.materialised.push(HashMap::default());
        let mut pending = Vec::new();
        for (position, stmt) in block.iter().enumerate() {
            if matches!(stmt, Stmt::While { cond, .. } if self.uniformity.value(*cond) != Class::Uniform)
            {
                self.sink_into_loop(&block[..position], &block[position + 1..]);
            }
            self.fuse_or_emit(stmt, &mut pending, Self::statement);
        }
        self.flush(&mut pending, Self::statement);
        self.materialised.pop();
    }

    fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(value, rvalue) => {
                self.values[value.0 as usize] = Some(self.rvalue(*value, rvalue));
            }
            Stmt::Declare(var, value) => self.declare(*var, *value),
            Stmt::Set(var, value) => self.set(*var, *value),
            Stmt::Load { memory, index, into } => self.load(*memory, *index, into),
            Stmt::Store { memory, index, values } => self.store(*memory, *index, values),
            Stmt::Atomic { op, memory, index, values, old } => {
                self.atomic(*op, *memory, *index, values, *old)
            }
            Stmt::If { cond, then, otherwise } => self.branch(*cond, then, otherwise),
            Stmt::While { test, cond, body, .. } => self.while_loop(test, *cond, body),
            Stmt::Lanes { count, body } => self.prefix(*count, body),
            // All lanes have finished each instruction before any starts the next.
            Stmt::Barrier => {}
        }
    }

    /// Emits `inside` one mask deeper. It gets the label of the reconvergence point, to jump to
    /// when no lane is active. `is_branch` is false for the mask of a `Lanes`.
    fn masked(&mut self, is_branch: bool, inside: impl FnOnce(&mut Self, Target)) {
        let (outer, end) = ((self.depth, self.branch_depth), self.asm.label());
        self.depth += 1;
        self.asm.depth = self.asm.depth.max(self.depth);
        if is_branch {
            self.branch_depth = self.depth;
        }
        inside(self, end);
        (self.depth, self.branch_depth) = outer;
        self.asm.bind(end);
        self.asm.push(Inst::RestoreMask { depth: self.depth }, 0);
    }

    fn mask_where(&mut self, cond: Reg, wanted: bool, otherwise: Target) {
        let f = usm_simd::mask_where(self.isa, wanted).vector;
        self.asm.push(Inst::MaskWhere { f, cond, depth: self.depth, otherwise }, 1);
    }

    fn branch(&mut self, cond: Value, then: &Block, otherwise: &Block) {
        if let Location::Uniform(cond) = self.location(cond) {
            let (second, end) = (self.asm.label(), self.asm.label());
            self.asm.push(Inst::JumpUnless { cond, to: second }, 0);
            self.block(then);
            if !otherwise.is_empty() {
                self.asm.push(Inst::Jump { to: end }, 0);
            }
            self.asm.bind(second);
            self.block(otherwise);
            return self.asm.bind(end);
        }
        let cond = self.vector(cond);
        for (block, wanted) in [(then, true), (otherwise, false)] {
            if !block.is_empty() {
                self.masked(true, |this, end| {
                    this.mask_where(cond, wanted, end);
                    this.block(block);
                });
            }
        }
    }

    /// Emits a loop's test, which jumps to `end` when it fails in all lanes.
    fn loop_test(&mut self, test: &Block, cond: Value, end: Target) {
        let is_uniform = self.uniformity.value(cond) == Class::Uniform;
        if let [rest @ .., Stmt::Let(last, Rvalue::Compare(Compare::Lt, a, b))] = &test[..]
            && (*last, self.kernel.ty(*a), is_uniform) == (cond, Ty::I64, true)
        {
            self.block(rest);
            let (a, b) = (self.scalar(*a), self.scalar(*b));
            return self.asm.push(Inst::JumpUnlessLess { a, b, to: end }, 0);
        }
        self.block(test);
        if is_uniform {
            self.asm.push(Inst::JumpUnless { cond: self.scalar(cond), to: end }, 0);
        } else {
            let cond = self.materialise(self.location(cond), Ty::Bool);
            self.mask_where(cond, true, end);
        }
    }

    fn while_loop(&mut self, test: &Block, cond: Value, body: &Block) {
        if self.repeat((test, cond), body, Self::statement).is_some() {
            return;
        }
        let emit_loop = |this: &mut Self, end: Target| {
            let (start, cost_before) = (this.asm.label(), this.asm.cost);
            this.asm.bind(start);
            this.loop_test(test, cond, end);
            this.block(body);
            let cost = (this.asm.cost - cost_before).max(1) as u32;
            this.asm.push(Inst::Backedge { to: start, cost }, 0);
        };
        if self.uniformity.value(cond) == Class::Uniform {
            let end = self.asm.label();
            emit_loop(self, end);
            return self.asm.bind(end);
        }
        self.masked(true, |this, end| {
            // Copies the enclosing mask to the loop's depth, for the first test to run under.
            let (count, depth) = (this.asm.group_size, this.depth);
            this.asm.push(Inst::MaskPrefix { count, depth, otherwise: end }, 0);
            emit_loop(this, end);
        });
    }

    /// Emits a [`Stmt::Lanes`].
    fn prefix(&mut self, count: Value, body: &Block) {
        let count = match self.sign_extended(count) {
            Location::Uniform(count) => count,
            // The IR promises that the count is uniform, but the analysis could not prove it.
            location => {
                let from = self.materialise(location, Ty::I64);
                self.reduce(Binary::Max, Ty::I64, from)
            }
        };
        self.masked(false, |this, end| {
            this.asm.push(Inst::MaskPrefix { count, depth: this.depth, otherwise: end }, 0);
            this.block(body);
        });
    }
}
