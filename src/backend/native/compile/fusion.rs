//! The analysis for superinstructions. An operation with a single use can fuse into its user: into
//! a store, which then needs no intermediate register, or into a second float operation, with which
//! it shares one loop (a *pair*: see `usm_simd::pairs`).

use crate::backend::native::program::Map;
use std::ptr;
use usm_kernels::ir::{Block, Kernel, Rvalue, Stmt, Value};
use usm_simd::PairHead;

/// A map that has not been emitted yet, because its only user may fuse with it.
#[derive(Clone, Copy)]
pub struct Deferred {
    pub map: Map,
    pub cost: u32,
    /// Its operation, if that can be the first of a pair.
    pub head: Option<PairHead>,
}

#[derive(Clone, Copy)]
struct Uses {
    /// Only a user in this block may fuse, or the work would move under another mask or into a
    /// loop.
    defined_in: *const Block,
    /// A pair that takes the value twice counts once here, and twice in `total`.
    count: u32,
    total: u32,
    by_store: bool,
    by_pair: bool,
}

/// The uses of each value.
pub struct UseCounts(Vec<Uses>);

impl UseCounts {
    pub fn of(kernel: &Kernel) -> Self {
        let unused =
            Uses { defined_in: ptr::null(), count: 0, total: 0, by_store: false, by_pair: false };
        let mut uses = Self(vec![unused; kernel.values.len()]);
        uses.block(&kernel.body);
        uses
    }

    fn block(&mut self, block: &Block) {
        for stmt in block {
            let mut operands = stmt.operands();
            operands.iter().for_each(|value| self.0[value.0 as usize].total += 1);
            let ends_pair =
                matches!(stmt, Stmt::Let(_, Rvalue::Binary(op, ..)) if PairHead::of(*op).is_some());
            if ends_pair {
                operands.dedup();
            }
            for value in operands {
                let uses = &mut self.0[value.0 as usize];
                let is_same_block = ptr::eq(uses.defined_in, block);
                uses.count += 1;
                uses.by_pair = is_same_block && ends_pair;
                uses.by_store =
                    is_same_block && matches!(stmt, Stmt::Store { index, .. } if *index != value);
            }
            stmt.results().iter().for_each(|value| self.0[value.0 as usize].defined_in = block);
            stmt.blocks().into_iter().for_each(|inner| self.block(inner));
        }
    }

    /// How often the value is an operand.
    pub fn total(&self, value: Value) -> u32 {
        self.0[value.0 as usize].total
    }

    /// Whether the value has a single use, which can fuse with it.
    pub fn can_defer(&self, value: Value, deferred: &Deferred) -> bool {
        let uses = self.0[value.0 as usize];
        uses.count == 1 && (uses.by_store || (uses.by_pair && deferred.head.is_some()))
    }
}
