//! Builds a kernel statement by statement, sharing what is computed twice and dropping what is
//! never used.

use super::{
    Atomic, Block, Builtin, Kernel, Memory, Operand, Param, Rvalue, Stmt, Ty, Val, Value, Values,
    Var,
};
use foldhash::HashMap;
use std::cell::RefCell;

/// Something whose result depends on its operands alone.
#[derive(PartialEq, Eq, Hash)]
enum Pure {
    Rvalue(Ty, Rvalue),
    Load(Memory, Value, usize),
}

#[derive(Default)]
struct Scope {
    block: Block,
    known: HashMap<Pure, Values>,
}

struct State {
    kernel: Kernel,
    scopes: Vec<Scope>,
    /// By value, unless it was read from memory.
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

    /// The kernel, without its unused values. Nothing can be built after it.
    pub fn finish(&self) -> Kernel {
        let state = &mut *self.state.borrow_mut();
        let mut kernel = std::mem::take(&mut state.kernel);
        kernel.body = state.scopes.swap_remove(0).block;
        sweep(&mut kernel.body, &mut vec![false; kernel.values.len()]);
        kernel
    }

    /// Adds a statement to the innermost open block.
    pub fn push(&self, stmt: Stmt) {
        let scopes = &mut self.state.borrow_mut().scopes;
        let innermost = scopes.len() - 1;
        scopes[innermost].block.push(stmt);
    }

    fn fresh(&self, ty: Ty) -> Value {
        let state = &mut *self.state.borrow_mut();
        state.kernel.values.push(ty);
        state.definitions.push(None);
        Value(state.definitions.len() as u32 - 1)
    }

    fn recall(&self, key: &Pure) -> Option<Values> {
        self.state.borrow().scopes.iter().rev().find_map(|scope| scope.known.get(key).cloned())
    }

    fn depth(&self) -> usize {
        self.state.borrow().scopes.len() - 1
    }

    /// Defines a value, or finds the same one already in scope.
    pub fn define(&self, ty: Ty, rvalue: Rvalue) -> Val<'_> {
        let key = Pure::Rvalue(ty, rvalue);
        if let Some(known) = self.recall(&key) {
            return Val::new(self, known[0], ty);
        }
        let value = self.fresh(ty);
        let everywhere = matches!(rvalue, Rvalue::Const(_) | Rvalue::Param(_) | Rvalue::Builtin(_));
        let depth = if everywhere { 0 } else { self.depth() };
        let state = &mut *self.state.borrow_mut();
        state.scopes[depth].block.push(Stmt::Let(value, rvalue));
        if !matches!(
            rvalue,
            Rvalue::Get(_)
                | Rvalue::ShuffleXor(..)
                | Rvalue::GroupReduce(..)
                | Rvalue::GroupSumBefore(_)
                | Rvalue::GroupFind(..)
                | Rvalue::Ballot(_)
        ) {
            state.scopes[depth].known.insert(key, [value][..].into());
        }
        state.definitions[value.0 as usize] = Some(rvalue);
        Val::new(self, value, ty)
    }

    /// How a value was computed, unless it was read from memory.
    pub fn definition(&self, value: Value) -> Option<Rvalue> {
        self.state.borrow().definitions[value.0 as usize]
    }

    /// The value with this name.
    pub fn val(&self, value: Value) -> Val<'_> {
        Val::new(self, value, self.state.borrow().kernel.ty(value))
    }

    pub(super) fn constant_bits(&self, value: Value) -> Option<u64> {
        match self.definition(value)? {
            Rvalue::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// A literal of the given type.
    pub fn literal<'b>(&'b self, ty: Ty, literal: impl Operand<'b>) -> Val<'b> {
        literal.into_val(self, ty)
    }

    /// The work-item's position, its group's position or the group's size.
    pub fn builtin(&self, builtin: Builtin, ty: Ty) -> Val<'_> {
        let fixed = self.state.borrow().kernel.group_size;
        match (builtin, fixed) {
            (Builtin::GroupSize, Some(size)) => self.literal(ty, size),
            (Builtin::LocalId, Some(1)) => self.literal(ty, 0),
            _ => self.define(ty, Rvalue::Builtin(builtin)),
        }
    }

    fn param(&self, param: Param) -> u32 {
        let params = &mut self.state.borrow_mut().kernel.params;
        params.push(param);
        params.len() as u32 - 1
    }

    /// Adds a scalar argument.
    pub fn scalar_param(&self, ty: Ty) -> Val<'_> {
        self.define(ty, Rvalue::Param(self.param(Param::Scalar(ty))))
    }

    /// Adds a pointer argument.
    pub fn buffer_param(&self, ty: Ty, writable: bool) -> Buffer<'_> {
        Buffer { b: self, memory: Memory::Param(self.param(Param::Buffer { ty, writable })), ty }
    }

    /// Adds an array that the work-group shares.
    pub fn local(&self, ty: Ty, len: usize) -> Buffer<'_> {
        let locals = &mut self.state.borrow_mut().kernel.locals;
        locals.push((ty, len));
        Buffer { b: self, memory: Memory::Local(locals.len() as u32 - 1), ty }
    }

    /// Adds an array of which each work-item has its own. It starts undefined.
    pub fn private(&self, ty: Ty, len: usize) -> Buffer<'_> {
        let privates = &mut self.state.borrow_mut().kernel.privates;
        privates.push((ty, len));
        Buffer { b: self, memory: Memory::Private(privates.len() as u32 - 1), ty }
    }

    /// Declares a variable.
    pub fn var<'b>(&'b self, first: Val<'b>) -> Variable<'b> {
        let var = self.undeclared(first.ty());
        var.declare(first);
        var
    }

    /// A variable that open blocks can use, if it is declared before they are put in their place.
    pub fn undeclared(&self, ty: Ty) -> Variable<'_> {
        let vars = &mut self.state.borrow_mut().kernel.vars;
        vars.push(ty);
        Variable { b: self, var: Var(vars.len() as u32 - 1), ty }
    }

    /// Starts a block, which gets all statements until it is closed.
    pub fn open(&self) {
        self.state.borrow_mut().scopes.push(Scope::default());
    }

    /// Ends the innermost open block, for the caller to put in its place.
    pub fn close(&self) -> Block {
        self.state.borrow_mut().scopes.pop().expect("a block is open").block
    }

    fn scoped<R>(&self, f: impl FnOnce() -> R) -> (Block, R) {
        self.open();
        let result = f();
        (self.close(), result)
    }

    /// `if cond { then }`
    pub fn when(&self, cond: Val<'_>, then: impl FnOnce()) {
        self.branch(cond, then, || {});
    }

    /// `if cond { then } else { otherwise }`
    pub fn branch(&self, cond: Val<'_>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        match cond.constant() {
            Some(0) => otherwise(),
            Some(_) => then(),
            None => {
                let (then, otherwise) = (self.scoped(then).0, self.scoped(otherwise).0);
                self.push(Stmt::If { cond: cond.value(), then, otherwise });
            }
        }
    }

    /// `while test { body }`, which must end.
    pub fn repeat<'b>(&'b self, test: impl FnOnce() -> Val<'b>, body: impl FnOnce()) {
        let (test, cond) = self.scoped(test);
        let body = self.scoped(body).0;
        self.push(Stmt::While { test, cond: cond.value(), body, is_bounded: true });
    }

    /// `while counter < end { body(counter); counter += step }`
    pub fn advance<'b>(
        &'b self,
        counter: Variable<'b>,
        end: Val<'b>,
        step: Val<'b>,
        body: impl FnOnce(Val<'b>),
    ) {
        self.repeat(
            || counter.get().lt(end),
            || {
                let at = counter.get();
                body(at);
                counter.set(at + step);
            },
        );
    }

    /// Runs `body` in the first `count` work-items: see [`Stmt::Lanes`].
    pub fn lanes(&self, count: Val<'_>, body: impl FnOnce()) {
        let body = self.scoped(body).0;
        self.push(Stmt::Lanes { count: count.value(), body });
    }

    /// Waits for the whole group.
    pub fn barrier(&self) {
        self.push(Stmt::Barrier);
    }
}

/// Removes definitions that nothing reads. Going backwards meets each use before its definition.
fn sweep(block: &mut Block, used: &mut [bool]) {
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
                sweep(second, used);
                sweep(first, used);
            }
            Stmt::Lanes { body, .. } => sweep(body, used),
            _ => {}
        }
        kept.push(stmt);
    }
    kept.reverse();
    *block = kept;
}

/// A variable of a kernel under construction.
#[derive(Clone, Copy)]
pub struct Variable<'b> {
    b: &'b Builder,
    var: Var,
    ty: Ty,
}

impl<'b> Variable<'b> {
    /// Its name in the IR.
    pub fn var(self) -> Var {
        self.var
    }

    /// Starts its life.
    pub fn declare(self, first: Val<'b>) {
        self.b.push(Stmt::Declare(self.var, first.value()));
    }

    /// What it holds now.
    pub fn get(self) -> Val<'b> {
        self.b.define(self.ty, Rvalue::Get(self.var))
    }

    /// Assigns to it.
    pub fn set(self, value: Val<'b>) {
        self.b.push(Stmt::Set(self.var, value.value()));
    }
}

/// Global, local or private memory in a kernel under construction.
#[derive(Clone, Copy)]
pub struct Buffer<'b> {
    b: &'b Builder,
    memory: Memory,
    ty: Ty,
}

impl<'b> Buffer<'b> {
    /// Reads one element.
    pub fn load(self, index: Val<'b>) -> Val<'b> {
        self.load_pack(index, 1)[0]
    }

    /// Writes one element.
    pub fn store(self, index: Val<'b>, value: Val<'b>) {
        self.store_pack(index, &[value]);
    }

    fn access(self, op: Atomic, index: Val<'b>, values: &[Val<'b>], old: Option<Value>) {
        let values = values.iter().map(|v| v.value()).collect();
        self.b.push(Stmt::Atomic { op, memory: self.memory, index: index.value(), values, old });
    }

    fn fetch(self, op: Atomic, index: Val<'b>, values: &[Val<'b>]) -> Val<'b> {
        let old = self.b.fresh(self.ty);
        self.access(op, index, values, Some(old));
        Val::new(self.b, old, self.ty)
    }

    /// Reads an element that others may be writing.
    pub fn atomic_load(self, index: Val<'b>) -> Val<'b> {
        self.fetch(Atomic::Load, index, &[])
    }

    /// Writes an element that others may be reading or writing.
    pub fn atomic_store(self, index: Val<'b>, value: Val<'b>) {
        self.access(Atomic::Store, index, &[value], None);
    }

    /// Updates an element with an operation that takes one value, and gives what it held.
    pub fn atomic(self, op: Atomic, index: Val<'b>, value: Val<'b>) -> Val<'b> {
        self.fetch(op, index, &[value])
    }

    /// Writes `new` if the element has the bits of `expected`, and gives what it held.
    pub fn compare_exchange(self, index: Val<'b>, expected: Val<'b>, new: Val<'b>) -> Val<'b> {
        self.fetch(Atomic::CompareExchange, index, &[expected, new])
    }

    /// Reads `count` elements that are aligned as a whole.
    pub fn load_pack(self, index: Val<'b>, count: usize) -> Vec<Val<'b>> {
        let Self { b, memory, ty } = self;
        let key = Pure::Load(memory, index.value(), count);
        let values = b.recall(&key).unwrap_or_else(|| {
            let into: Values = (0..count).map(|_| b.fresh(ty)).collect();
            b.push(Stmt::Load { memory, index: index.value(), into: into.clone() });
            let depth = b.depth();
            let state = &mut *b.state.borrow_mut();
            if state.kernel.is_constant(memory) {
                state.scopes[depth].known.insert(key, into.clone());
            }
            into
        });
        values.into_iter().map(|value| Val::new(b, value, ty)).collect()
    }

    /// Writes elements that are aligned as a whole.
    pub fn store_pack(self, index: Val<'b>, values: &[Val<'b>]) {
        let values = values.iter().map(|v| v.value()).collect();
        self.b.push(Stmt::Store { memory: self.memory, index: index.value(), values });
    }
}
