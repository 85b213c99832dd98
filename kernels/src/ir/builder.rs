//! The core of the IR builder: a stack of open blocks, with common-subexpression elimination (CSE)
//! by scoped value numbering as values are defined, and dead-code elimination at the end.

use super::kernel::{Block, Kernel, Memory, Param, Rvalue, Stmt, Value, Values};
use super::primitives::Atomic;
use super::types::Ty;
use foldhash::HashMap;
use std::cell::{Ref, RefCell, RefMut};

/// A pure computation: its result depends only on its operands.
#[derive(PartialEq, Eq, Hash)]
enum CseKey {
    Rvalue(Ty, Rvalue),
    Load(Memory, Value, usize),
}

#[derive(Default)]
struct Scope {
    block: Block,
    /// The computations that this block has made, which it and its inner blocks can reuse.
    available: HashMap<CseKey, Values>,
}

struct State {
    kernel: Kernel,
    scopes: Vec<Scope>,
    /// The definition of each value, or `None` for the result of a memory access.
    definitions: Vec<Option<Rvalue>>,
}

/// A kernel under construction.
pub struct Builder {
    state: RefCell<State>,
    half_conversions: bool,
}

impl Builder {
    /// Starts a kernel for a target that has, or lacks, the `f16` conversion instructions.
    pub fn new(name: &str, group_size: Option<usize>, half_conversions: bool) -> Self {
        let kernel = Kernel { name: name.into(), group_size, ..Kernel::default() };
        let state = State { kernel, scopes: vec![Scope::default()], definitions: Vec::new() };
        Self { state: RefCell::new(state), half_conversions }
    }

    /// Whether [`Rvalue::FromHalf`] and [`Rvalue::ToHalf`] may be used.
    pub fn has_half_conversions(&self) -> bool {
        self.half_conversions
    }

    /// Eliminates dead code and returns the kernel. Nothing can be built afterwards.
    pub fn finish(&self) -> Kernel {
        let state = &mut *self.state.borrow_mut();
        let mut kernel = std::mem::take(&mut state.kernel);
        kernel.body = state.scopes.swap_remove(0).block;
        eliminate_dead_code(&mut kernel.body, &mut vec![false; kernel.values.len()]);
        kernel
    }

    /// Adds a statement to the innermost open block.
    pub fn push(&self, stmt: Stmt) {
        let scopes = &mut self.state.borrow_mut().scopes;
        let innermost = scopes.len() - 1;
        scopes[innermost].block.push(stmt);
    }

    pub(super) fn kernel(&self) -> Ref<'_, Kernel> {
        Ref::map(self.state.borrow(), |state| &state.kernel)
    }

    /// Sets [`Kernel::resident_groups`].
    pub fn keep_resident(&self, groups: usize) {
        self.kernel_mut().resident_groups = Some(groups);
    }

    pub(super) fn kernel_mut(&self) -> RefMut<'_, Kernel> {
        RefMut::map(self.state.borrow_mut(), |state| &mut state.kernel)
    }

    pub(super) fn fresh(&self, ty: Ty) -> Value {
        let state = &mut *self.state.borrow_mut();
        state.kernel.values.push(ty);
        state.definitions.push(None);
        Value(state.definitions.len() as u32 - 1)
    }

    fn lookup(&self, key: &CseKey) -> Option<Values> {
        self.state.borrow().scopes.iter().rev().find_map(|scope| scope.available.get(key).cloned())
    }

    fn depth(&self) -> usize {
        self.state.borrow().scopes.len() - 1
    }

    /// Defines a value, or reuses an identical one that is in scope. Constants, arguments and
    /// built-in ids are hoisted to the outermost block.
    pub(super) fn intern(&self, ty: Ty, rvalue: Rvalue) -> Value {
        let key = CseKey::Rvalue(ty, rvalue);
        if let Some(available) = self.lookup(&key) {
            return available[0];
        }
        let value = self.fresh(ty);
        let is_hoisted = matches!(rvalue, Rvalue::Const(_) | Rvalue::Param(_) | Rvalue::Builtin(_));
        let depth = if is_hoisted { 0 } else { self.depth() };
        let state = &mut *self.state.borrow_mut();
        state.scopes[depth].block.push(Stmt::Let(value, rvalue));
        if !matches!(
            rvalue,
            Rvalue::Get(_)
                | Rvalue::ShuffleXor(..)
                | Rvalue::GroupReduce(..)
                | Rvalue::GroupScan(_)
                | Rvalue::GroupLast(_)
                | Rvalue::GroupFind(..)
                | Rvalue::Ballot(_)
        ) {
            state.scopes[depth].available.insert(key, [value][..].into());
        }
        state.definitions[value.0 as usize] = Some(rvalue);
        value
    }

    /// Loads `count` consecutive elements. Loads from read-only memory are reused like values.
    pub(super) fn load(&self, memory: Memory, ty: Ty, index: Value, count: usize) -> Values {
        let key = CseKey::Load(memory, index, count);
        self.lookup(&key).unwrap_or_else(|| {
            let into: Values = (0..count).map(|_| self.fresh(ty)).collect();
            self.push(Stmt::Load { memory, index, into: into.clone() });
            let depth = self.depth();
            let state = &mut *self.state.borrow_mut();
            if state.kernel.is_constant(memory) {
                state.scopes[depth].available.insert(key, into.clone());
            }
            into
        })
    }

    /// How a value was computed, unless it was read from memory.
    pub fn definition(&self, value: Value) -> Option<Rvalue> {
        self.state.borrow().definitions[value.0 as usize]
    }

    pub(super) fn constant_bits(&self, value: Value) -> Option<u64> {
        match self.definition(value)? {
            Rvalue::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub(super) fn param(&self, param: Param) -> u32 {
        let params = &mut self.state.borrow_mut().kernel.params;
        params.push(param);
        params.len() as u32 - 1
    }

    /// Starts a block, which gets all statements until it is closed.
    pub fn open(&self) {
        self.state.borrow_mut().scopes.push(Scope::default());
    }

    /// Ends the innermost open block, and returns it for the caller to attach to a statement.
    pub fn close(&self) -> Block {
        self.state.borrow_mut().scopes.pop().expect("a block is open").block
    }
}

/// Removes definitions that nothing reads. One backward pass suffices, because it meets every use
/// of a value before the definition.
fn eliminate_dead_code(block: &mut Block, used: &mut [bool]) {
    let mut kept = Block::with_capacity(block.len());
    while let Some(mut stmt) = block.pop() {
        let writes = matches!(stmt, Stmt::Atomic { op, .. } if op != Atomic::Load);
        if !writes
            && !stmt.results().is_empty()
            && !stmt.results().iter().any(|v| used[v.0 as usize])
        {
            continue;
        }
        stmt.operands().iter().for_each(|v| used[v.0 as usize] = true);
        match &mut stmt {
            Stmt::If { then: first, otherwise: second, .. }
            | Stmt::While { test: first, body: second, .. } => {
                eliminate_dead_code(second, used);
                eliminate_dead_code(first, used);
            }
            Stmt::Lanes { body, .. } => eliminate_dead_code(body, used),
            _ => {}
        }
        kept.push(stmt);
    }
    kept.reverse();
    *block = kept;
}
