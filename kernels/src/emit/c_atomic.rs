//! IR as C: atomic accesses.

use super::c::{Writer, base, v};
use crate::ir::{Atomic, Memory, Ty, Value};

impl Writer<'_> {
    pub fn atomic(
        &mut self,
        op: Atomic,
        memory: Memory,
        index: Value,
        values: &[Value],
        old: Option<Value>,
    ) {
        let ty = self.kernel.element(memory);
        // Atomic loads and stores are volatile accesses, since neither dialect has atomics for
        // small types. PTX defines a volatile access as a relaxed one. OpenCL's compilers may not
        // repeat, drop or split an aligned one.
        let Some(old) = old else {
            let pointer = self.pointer(memory, index, ty, true);
            return self.line(format!("*{pointer} = {};", v(values[0])));
        };
        if op == Atomic::Load {
            return self.define(old, &format!("*{}", self.pointer(memory, index, ty, true)));
        }
        let is_sum = self.cuda && op == Atomic::Add;
        let may_flush = is_sum && ty == Ty::F32 && matches!(memory, Memory::Param(_));
        if ty.is_float() && op.function().is_some() && (!is_sum || may_flush) {
            return self.cas_loop(op, memory, index, values[0], old);
        }
        // All other operations work on the bits alone, and CUDA has more of them for unsigned
        // types.
        let needs_type = matches!(op, Atomic::Min | Atomic::Max) || (is_sum && ty.is_float());
        let carrier = if needs_type { ty } else { ty.unsigned() };
        let pointer = self.pointer(memory, index, carrier, !self.cuda);
        let operands: Vec<_> = values.iter().map(|x| self.recast(ty, carrier, &v(*x))).collect();
        let call = format!("{}({pointer}, {})", self.function(op, ty), operands.join(", "));
        self.define(old, &self.recast(carrier, ty, &call));
    }

    /// Updates a float with a compare-and-swap loop.
    fn cas_loop(&mut self, op: Atomic, memory: Memory, index: Value, value: Value, old: Value) {
        let (ty, seen) = (self.kernel.ty(old), format!("seen{}", old.0));
        let bits = ty.unsigned();
        let (name, float) = (self.name(bits), self.bitcast(ty, &seen));
        let function = op.function().expect("the operation is a function");
        let new = self.bitcast(bits, &self.infix(function, ty, old, value));
        let swap = self.function(Atomic::CompareExchange, ty);
        let pointer = self.pointer(memory, index, bits, !self.cuda);
        self.line(format!("{name} {seen};"));
        if self.cuda && op == Atomic::Add {
            // CUDA's own sum of `f32` in global memory flushes subnormal numbers to zero. Beside a
            // term this large they round away anyway, and no sum is subnormal.
            let (to, term) = (self.pointer(memory, index, ty, false), v(value));
            let found = self.bitcast(bits, &format!("atomicAdd({to}, {term})"));
            self.line(format!("if (fabsf({term}) >= 0x1p-100f) {seen} = {found}; else"));
        }
        self.line(format!("for ({seen} = *{};;) {{", self.pointer(memory, index, bits, true)));
        self.line(format!("    const {} {} = {float};", self.name(ty), v(old)));
        self.line(format!("    const {name} wanted = {new};"));
        self.line(format!("    if (wanted == {seen}) break;"));
        self.line(format!("    const {name} found = {swap}({pointer}, {seen}, wanted);"));
        self.line(format!("    if (found == {seen}) break;"));
        self.line(format!("    {seen} = found;"));
        self.line("}");
        self.define(old, &float);
    }

    fn recast(&self, from: Ty, to: Ty, operand: &str) -> String {
        if from == to { operand.into() } else { self.bitcast(to, operand) }
    }

    fn pointer(&self, memory: Memory, index: Value, ty: Ty, is_volatile: bool) -> String {
        let (space, volatile) = (self.space(memory), if is_volatile { "volatile " } else { "" });
        format!("({volatile}{space}{} *)({} + {})", self.name(ty), base(memory), v(index))
    }

    fn function(&self, op: Atomic, ty: Ty) -> String {
        let name = match op {
            Atomic::CompensatedAdd => unreachable!("only a lockstep device has it"),
            Atomic::Add => self.pick("add", "Add"),
            Atomic::Min => self.pick("min", "Min"),
            Atomic::Max => self.pick("max", "Max"),
            Atomic::And => self.pick("and", "And"),
            Atomic::Or => self.pick("or", "Or"),
            Atomic::Xor => self.pick("xor", "Xor"),
            Atomic::Exchange => self.pick("xchg", "Exch"),
            Atomic::CompareExchange => self.pick("cmpxchg", "CAS"),
            Atomic::Load | Atomic::Store => unreachable!("{op:?} needs no function"),
        };
        format!("{}{name}", self.pick(if ty.size() == 8 { "atom_" } else { "atomic_" }, "atomic"))
    }
}
