//! Builds what has an effect: variables, memory accesses and structured control flow.

use super::builder::Builder;
use super::kernel::{Block, Memory, Param, Rvalue, Stmt, Value, Var};
use super::primitives::Atomic;
use super::types::Ty;
use super::val::Val;

impl Builder {
    /// Adds a pointer argument.
    pub fn buffer_param(&self, ty: Ty, writable: bool) -> Buffer<'_> {
        Buffer { b: self, memory: Memory::Param(self.param(Param::Buffer { ty, writable })), ty }
    }

    /// Adds an array in local (CUDA: shared) memory, one for each work-group.
    pub fn local(&self, ty: Ty, len: usize) -> Buffer<'_> {
        let locals = &mut self.kernel_mut().locals;
        locals.push((ty, len));
        Buffer { b: self, memory: Memory::Local(locals.len() as u32 - 1), ty }
    }

    /// Adds an array in private memory, one for each work-item. It is uninitialised.
    pub fn private(&self, ty: Ty, len: usize) -> Buffer<'_> {
        let privates = &mut self.kernel_mut().privates;
        privates.push((ty, len));
        Buffer { b: self, memory: Memory::Private(privates.len() as u32 - 1), ty }
    }

    /// Declares a variable.
    pub fn var<'b>(&'b self, first: Val<'b>) -> Variable<'b> {
        let var = self.undeclared(first.ty());
        var.declare(first);
        var
    }

    /// A variable with no declaration yet. Open blocks may use it, provided that
    /// [`Variable::declare`] is called before they are attached to their parent.
    pub fn undeclared(&self, ty: Ty) -> Variable<'_> {
        let vars = &mut self.kernel_mut().vars;
        vars.push(ty);
        Variable { b: self, var: Var(vars.len() as u32 - 1), ty }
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

    /// `while test { body }`, which must terminate.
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

    /// A work-group barrier: see [`Stmt::Barrier`].
    pub fn barrier(&self) {
        self.push(Stmt::Barrier);
    }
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

    /// Declares it here, with an initial value.
    pub fn declare(self, first: Val<'b>) {
        self.b.push(Stmt::Declare(self.var, first.value()));
    }

    /// Its current value.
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
        self.load_vector(index, 1)[0]
    }

    /// Writes one element.
    pub fn store(self, index: Val<'b>, value: Val<'b>) {
        self.store_vector(index, &[value]);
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

    /// A relaxed atomic load.
    pub fn atomic_load(self, index: Val<'b>) -> Val<'b> {
        self.fetch(Atomic::Load, index, &[])
    }

    /// A relaxed atomic store.
    pub fn atomic_store(self, index: Val<'b>, value: Val<'b>) {
        self.access(Atomic::Store, index, &[value], None);
    }

    /// A relaxed read-modify-write with one operand. Returns the previous value.
    pub fn atomic(self, op: Atomic, index: Val<'b>, value: Val<'b>) -> Val<'b> {
        self.fetch(op, index, &[value])
    }

    /// Writes `new` if the element has the bits of `expected`. Returns the previous value.
    pub fn compare_exchange(self, index: Val<'b>, expected: Val<'b>, new: Val<'b>) -> Val<'b> {
        self.fetch(Atomic::CompareExchange, index, &[expected, new])
    }

    /// A vector load of `count` consecutive elements, which must be aligned to their total size.
    pub fn load_vector(self, index: Val<'b>, count: usize) -> Vec<Val<'b>> {
        let Self { b, memory, ty } = self;
        let values = b.load(memory, ty, index.value(), count);
        values.into_iter().map(|value| Val::new(b, value, ty)).collect()
    }

    /// A vector store of consecutive elements, which must be aligned to their total size.
    pub fn store_vector(self, index: Val<'b>, values: &[Val<'b>]) {
        let values = values.iter().map(|v| v.value()).collect();
        self.b.push(Stmt::Store { memory: self.memory, index: index.value(), values });
    }
}
