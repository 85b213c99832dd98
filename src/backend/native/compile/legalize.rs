//! Legalisation: rewrites what the bytecode has no instruction for.
//!
//! - A private array becomes a local array indexed by `element * group_size + lane`, so a uniform
//!   index gives a unit-stride access.
//! - Atomic loads and stores of local memory become plain ones, since one thread runs the group.
//! - Other atomics get 64-bit indices.

use super::coalesce::coalesce;
use usm_kernels::ir::{Atomic, Binary, Block, Builtin, Kernel, Memory, Rvalue, Stmt, Ty, Value};

/// The private arrays come last among the result's local arrays, with their length for one lane.
pub fn legalize(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    Rewriter { values: &mut kernel.values, first_private: kernel.locals.len() as u32 }
        .block(&mut kernel.body);
    kernel.locals.append(&mut kernel.privates);
    coalesce(&mut kernel);
    kernel
}

struct Rewriter<'k> {
    values: &'k mut Vec<Ty>,
    /// The index that the first private array gets among the local arrays.
    first_private: u32,
}

impl Rewriter<'_> {
    fn define(&mut self, block: &mut Block, rvalue: Rvalue) -> Value {
        let value = Value(self.values.len() as u32);
        self.values.push(Ty::I64);
        block.push(Stmt::Let(value, rvalue));
        value
    }

    fn widen(&mut self, block: &mut Block, index: Value) -> Value {
        match self.values[index.0 as usize] {
            Ty::I64 => index,
            _ => self.define(block, Rvalue::Convert(index)),
        }
    }

    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            match &mut stmt {
                Stmt::Load { memory, index, .. } | Stmt::Store { memory, index, .. } => {
                    if let Memory::Private(i) = *memory {
                        let element = self.widen(block, *index);
                        let [lanes, lane] = [Builtin::GroupSize, Builtin::LocalId]
                            .map(|builtin| self.define(block, Rvalue::Builtin(builtin)));
                        let row = self.define(block, Rvalue::Binary(Binary::Mul, element, lanes));
                        *index = self.define(block, Rvalue::Binary(Binary::Add, row, lane));
                        *memory = Memory::Local(self.first_private + i);
                    }
                }
                Stmt::Atomic { op, memory: memory @ Memory::Local(_), index, values, old }
                    if !op.is_update() =>
                {
                    let (memory, index) = (*memory, *index);
                    stmt = match op {
                        Atomic::Load => Stmt::Load { memory, index, into: old.as_slice().into() },
                        _ => Stmt::Store { memory, index, values: values.clone() },
                    };
                }
                Stmt::Atomic { index, .. } => *index = self.widen(block, *index),
                _ => {}
            }
            block.push(stmt);
        }
    }
}
