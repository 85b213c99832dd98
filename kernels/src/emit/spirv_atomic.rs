//! IR as SPIR-V: atomic accesses.

use super::spirv::{Module, storage_class};
use crate::ir::{Atomic, Binary, Compare, Memory, Ty, Value};
use spirv::{Capability, Op, Scope, Word};

/// The target of an atomic operation: an element, addressed as an unsigned integer.
#[derive(Clone, Copy)]
struct AtomicTarget {
    pointer: Word,
    bits: Ty,
    scope: Word,
}

impl Module<'_> {
    pub fn atomic(
        &mut self,
        op: Atomic,
        memory: Memory,
        index: Value,
        values: &[Value],
        old: Option<Value>,
    ) {
        let (ty, mut ids) = (
            self.kernel.element(memory),
            Vec::from_iter(values.iter().map(|value| self.id(*value))),
        );
        // Neither target has atomics for small types. OpenCL's compilers may neither repeat, drop nor
        // split an aligned volatile access, nor assume its value, so a race gives what the memory held.
        // Vulkan's may serve one from a cache, unless it is atomic.
        let is_volatile = self.vulkan.is_none() || ty.size() < 4;
        let Some(old) = old else {
            if is_volatile {
                return self.store(memory, index, &ids, true);
            }
            let (target, value) =
                (self.target(memory, index), self.recast(ids[0], ty, ty.unsigned()));
            let relaxed = self.constant(Ty::U32, 0);
            return self
                .b
                .emit(Op::AtomicStore, &[&target.pointer, &target.scope, &relaxed, &value]);
        };
        if op == Atomic::Load && is_volatile {
            self.values[old.0 as usize] = self.load(memory, index, 1, true)[0];
            return;
        }
        let target = self.target(memory, index);
        let before = match op.function().filter(|_| ty.is_float()) {
            Some(function) => {
                let first = self.load(memory, index, 1, true)[0];
                let first = self.recast(first, ty, target.bits);
                self.cas_loop(function, target, ty, first, ids[0])
            }
            None => {
                for id in &mut ids {
                    *id = self.recast(*id, ty, target.bits);
                }
                self.update(op, target, ty.is_signed(), &ids)
            }
        };
        self.values[old.0 as usize] = self.recast(before, target.bits, ty);
    }

    fn recast(&mut self, value: Word, from: Ty, to: Ty) -> Word {
        if from.is_float() == to.is_float() { value } else { self.op(Op::Bitcast, to, &[value]) }
    }

    fn target(&mut self, memory: Memory, index: Value) -> AtomicTarget {
        let (ty, bits) = (self.kernel.element(memory), self.kernel.element(memory).unsigned());
        if ty.size() == 8 {
            self.require(Capability::Int64Atomics);
        }
        let element = self.ty(bits);
        let (mut pointer, whole) = match self.vulkan {
            Some(_) => (self.vulkan_pointer(memory, (index, 0), element), Scope::QueueFamily),
            None => (self.address(memory, index, 1).0, Scope::Device),
        };
        if ty.is_float() && self.vulkan.is_none() {
            let to_bits = self.b.pointer(storage_class(memory), element);
            pointer = self.b.value(Op::Bitcast, to_bits, &[&pointer]);
        }
        let scope = if matches!(memory, Memory::Local(_)) { Scope::Workgroup } else { whole };
        AtomicTarget { pointer, bits, scope: self.constant(Ty::U32, scope as u64) }
    }

    fn update(
        &mut self,
        op: Atomic,
        target: AtomicTarget,
        is_signed: bool,
        values: &[Word],
    ) -> Word {
        let relaxed = self.constant(Ty::U32, 0);
        let instruction = match (op, is_signed) {
            (Atomic::CompensatedAdd, _) => unreachable!("only a lockstep device has it"),
            (Atomic::Add, _) => Op::AtomicIAdd,
            (Atomic::Min, true) => Op::AtomicSMin,
            (Atomic::Min, false) => Op::AtomicUMin,
            (Atomic::Max, true) => Op::AtomicSMax,
            (Atomic::Max, false) => Op::AtomicUMax,
            (Atomic::And, _) => Op::AtomicAnd,
            (Atomic::Or, _) => Op::AtomicOr,
            (Atomic::Xor, _) => Op::AtomicXor,
            (Atomic::Exchange, _) => Op::AtomicExchange,
            (Atomic::CompareExchange, _) => Op::AtomicCompareExchange,
            (Atomic::Load, _) => Op::AtomicLoad,
            (Atomic::Store, _) => unreachable!("a store gives no value"),
        };
        let mut operands = vec![target.pointer, target.scope];
        // A compare-exchange has a memory order for each outcome, and takes the new value first.
        operands.extend(vec![relaxed; values.len().max(1)]);
        operands.extend(values.iter().rev());
        self.op(instruction, target.bits, &operands)
    }

    /// Updates a float with a compare-and-swap loop.
    fn cas_loop(
        &mut self,
        function: Binary,
        target: AtomicTarget,
        ty: Ty,
        first: Word,
        value: Word,
    ) -> Word {
        let (entry, next, bits) = (self.b.id(), self.b.id(), self.ty(target.bits));
        self.b.branch(entry);
        self.b.label(entry);
        let [head, test, again, after] = [(); 4].map(|()| self.b.id());
        self.b.branch(head);
        self.b.label(head);
        let seen = self.b.value(Op::Phi, bits, &[&first, &entry, &next, &again]);
        self.declare_loop([test, again, after]);
        let float = self.op(Op::Bitcast, ty, &[seen]);
        let new = self.binary(function, ty, float, value);
        let new = self.op(Op::Bitcast, target.bits, &[new]);
        let found = self.update(Atomic::CompareExchange, target, false, &[seen, new]);
        let is_done = self.compare(Compare::Eq, target.bits, found, seen);
        self.b.emit(Op::BranchConditional, &[&is_done, &after, &again]);
        self.b.label(again);
        self.b.define(next, Op::CopyObject, Some(bits), &[&found]);
        self.b.branch(head);
        self.b.label(after);
        found
    }
}
