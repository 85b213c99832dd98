//! Loop fusion: collects consecutive simple vector operations, and has `jit` compile them together.
//!
//! A statement that cannot join the pending ones is moved ahead of them if it does not depend on
//! them. Otherwise they are emitted first.

use super::assembler::width;
use super::lowering::{Location, Lowering};
use super::uniformity::Class;
use crate::backend::native::jit::{self, Body, Code, FIRST_SLOT, Leaf, MAX_TABLE, Step};
use crate::backend::native::program::{Address, FusedLoop, Inst, LoopOperand, RegClass};
use foldhash::{HashMap, HashSet};
use usm_kernels::ir::{Binary, Kernel, Memory, Rvalue, Stmt, Unary, Value, visit};

/// The interpreter's own loop does one operation from memory to memory as well as compiled code
/// would.
const MIN_OPERATIONS: usize = 2;

/// The most statements in one loop. It bounds the time to search them, and the size of the code.
const MAX_STATEMENTS: usize = 256;

/// Whether a kernel calls an elementary function. Those prefetch for the interpreter's loads.
pub fn has_elementary_functions(kernel: &Kernel) -> bool {
    let mut found = false;
    visit(&kernel.body, &mut |stmt| match *stmt {
        Stmt::Let(_, Rvalue::Binary(Binary::Pow | Binary::Atan2, ..)) => found = true,
        Stmt::Let(value, rvalue @ Rvalue::Unary(op, _)) if op != Unary::CountOnes => {
            let ty = kernel.ty(value);
            found |= ty.is_float() && !jit::supports(&rvalue, ty, &kernel.values);
        }
        _ => {}
    });
    found
}

/// Whether all lanes must be done with one statement before any starts a later one. No load follows
/// a store in a loop, so that any load can be moved ahead of it.
pub fn must_finish_before(earlier: &Stmt, later: &Stmt) -> bool {
    match (earlier, later) {
        (Stmt::Store { .. }, Stmt::Load { .. }) => true,
        (
            Stmt::Load { memory, index, into: values } | Stmt::Store { memory, index, values },
            Stmt::Store { memory: written, index: at, values: stored },
        ) => memory == written && (index, values.len()) != (at, stored.len()),
        _ => false,
    }
}

impl Lowering<'_> {
    /// Adds a statement to the pending ones, or else emits it. `emit` is the interpreter's way.
    pub fn fuse_or_emit<'s>(
        &mut self,
        stmt: &'s Stmt,
        pending: &mut Vec<&'s Stmt>,
        emit: fn(&mut Self, &Stmt),
    ) {
        if !self.isa.has_jit() {
            return emit(self, stmt);
        }
        if pending.len() == MAX_STATEMENTS || pending.iter().any(|it| must_finish_before(it, stmt))
        {
            self.flush(pending, emit);
        }
        if self.can_fuse(stmt) {
            return pending.push(stmt);
        }
        let operands = stmt.operands();
        let is_needed = |other: &&Stmt| other.results().iter().any(|v| operands.contains(v));
        let can_move =
            matches!(stmt, Stmt::Let(..) | Stmt::Load { .. } | Stmt::Declare(..) | Stmt::Set(..));
        // A pending load can move ahead too, since no store comes before it.
        if can_move && pending.iter().all(|it| !is_needed(it) || matches!(it, Stmt::Load { .. })) {
            pending.extract_if(.., |it| is_needed(it)).for_each(|load| emit(self, load));
        } else {
            self.flush(pending, emit);
        }
        emit(self, stmt);
    }

    /// Emits the pending statements.
    pub fn flush(&mut self, pending: &mut Vec<&Stmt>, emit: fn(&mut Self, &Stmt)) {
        self.emit_all(&std::mem::take(pending), emit);
    }

    /// Emits statements as one loop, or as several if registers run out.
    fn emit_all(&mut self, stmts: &[&Stmt], emit: fn(&mut Self, &Stmt)) {
        let weight = |stmt: &&Stmt| match stmt {
            Stmt::Let(..) => 1,
            Stmt::Load { into: values, .. } | Stmt::Store { values, .. } => 2 * (values.len() - 1),
            _ => 0,
        };
        // With no store to overlap them with, loads gain from being prefetched.
        let only_loads = stmts.iter().any(|it| matches!(it, Stmt::Load { .. }))
            && !stmts.iter().any(|it| matches!(it, Stmt::Store { .. }));
        if stmts.iter().map(weight).sum::<usize>() + usize::from(only_loads) < MIN_OPERATIONS {
            return stmts.iter().for_each(|stmt| emit(self, stmt));
        }
        let mut uses = HashMap::<Value, u32>::default();
        stmts.iter().flat_map(|it| it.operands()).for_each(|v| *uses.entry(v).or_default() += 1);
        let escapes = |value: &Value| self.uses.total(*value) > uses.get(value).map_or(0, |n| *n);
        let escaping: HashSet<_> =
            stmts.iter().flat_map(|stmt| stmt.results()).copied().filter(escapes).collect();
        // The interpreter's load of a value that is needed later usually copies nothing.
        let (loads, stmts): (Vec<&Stmt>, Vec<&Stmt>) = stmts.iter().partition(
            |it| matches!(it, Stmt::Load { into, .. } if into.len() == 1 && escaping.contains(&into[0])),
        );
        loads.into_iter().for_each(|load| emit(self, load));
        if self.compile_loop(&stmts, &escaping).map(|it| self.push_loop(it)).is_none() {
            match stmts.split_at(stmts.len() / 2) {
                ([], only) => only.iter().for_each(|stmt| emit(self, stmt)),
                halves => <[_; 2]>::from(halves).iter().for_each(|half| self.emit_all(half, emit)),
            }
        }
    }

    pub fn can_fuse(&self, stmt: &Stmt) -> bool {
        let kernel = self.kernel;
        match stmt {
            Stmt::Let(value, rvalue) => {
                self.uniformity.value(*value) == Class::Varying
                    && jit::supports(rvalue, kernel.ty(*value), &kernel.values)
            }
            Stmt::Load { into, .. } if into.len() == 1 && self.has_elementary_functions => false,
            Stmt::Load { memory, index, into: values } | Stmt::Store { memory, index, values } => {
                let Some(Location::Affine(_, stride)) = self.values[index.0 as usize] else {
                    return false;
                };
                // Only a divergent branch or loop leaves gaps among the active lanes.
                self.branch_depth == 0
                    && kernel.ty(*index).size() == 8
                    && self.asm.bits(stride) == Some(values.len() as u64)
                    && (values.len() == 1
                        || values.len() == 2 && kernel.element(*memory).size() >= 4)
            }
            _ => false,
        }
    }

    fn first_address(&mut self, memory: Memory, index: Value) -> Address {
        let (index, _) = self.affine_parts(self.location(index));
        let (usage, width) = (self.usages[&memory], width(self.kernel.element(memory)));
        Address { memory: self.asm.base(memory), index, width, usage }
    }

    pub fn push_loop(&mut self, (fused, cost): (FusedLoop, u32)) {
        self.asm.push(Inst::Loop(fused.into()), cost);
    }

    /// One loop and its cost, if it can be compiled. Only its operands are emitted.
    pub fn compile_loop(
        &mut self,
        stmts: &[&Stmt],
        escaping: &HashSet<Value>,
    ) -> Option<(FusedLoop, u32)> {
        let kernel = self.kernel;
        let mut body =
            Body { types: &kernel.values, leaves: HashMap::default(), steps: Vec::new() };
        let (mut operands, mut next, mut cost) = (Vec::new(), FIRST_SLOT, 0);
        let mut add = |operand: LoopOperand| {
            let slot = next;
            next += if matches!(operand, LoopOperand::Input(_)) { 2 } else { 1 };
            operands.push(operand);
            slot
        };
        let (mut defined, mut outputs) = (HashSet::default(), Vec::new());
        for &stmt in stmts {
            let step = match *stmt {
                Stmt::Let(value, rvalue) => Some(Step::Compute(value, rvalue)),
                Stmt::Store { memory, index, ref values } => {
                    let address = self.first_address(memory, index);
                    let slot = add(match values.len() {
                        1 => LoopOperand::Store(
                            address,
                            self.asm.register(RegClass::Vector(address.width)),
                        ),
                        _ => LoopOperand::StorePairs(address),
                    });
                    Some(Step::Store(slot, values.clone()))
                }
                Stmt::Load { memory, index, ref into } => {
                    let slot = add(LoopOperand::Load(self.first_address(memory, index)));
                    let leaf = match into[..] {
                        [first, second] => Leaf::Pairs(slot, [first, second]),
                        _ if self.uniformity.value(index) == Class::Uniform => Leaf::Element(slot),
                        _ => Leaf::Memory(slot),
                    };
                    body.leaves.extend(into.iter().map(|&value| (value, leaf)));
                    None
                }
                _ => unreachable!("no other statement fuses"),
            };
            for value in step.iter().flat_map(Step::operands).filter(|&v| defined.insert(v)) {
                let leaf = match self.location(value) {
                    Location::Uniform(scalar) => Leaf::Uniform(scalar.0),
                    _ => Leaf::Register(add(LoopOperand::Input(self.vector(value)))),
                };
                body.leaves.insert(value, leaf);
            }
            // An access counts as it does in the interpreter, and arithmetic as much less.
            let size = stmt.results().first().map_or(4, |&value| kernel.ty(value).size().max(4));
            cost += size * if matches!(stmt, Stmt::Let(..)) { 1 } else { 4 };
            body.steps.extend(step);
            defined.extend(stmt.results());
            for &value in stmt.results().iter().filter(|value| escaping.contains(value)) {
                let to = self.asm.register(RegClass::Vector(width(kernel.ty(value))));
                body.steps.push(Step::Output(add(LoopOperand::Output(to)), value));
                outputs.push((value, to));
            }
        }
        let code = Code::new(&body).filter(|_| next <= MAX_TABLE)?;
        for (value, register) in outputs {
            self.values[value.0 as usize] = Some(Location::Varying(register));
        }
        Some((FusedLoop { code, operands, repeat: None }, cost as u32 / 8))
    }
}
