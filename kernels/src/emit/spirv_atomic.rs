//! IR as SPIR-V: atomic accesses.

use super::spirv::{Emitted, Module, storage_class};
use crate::ir::{Atomic, Binary, Compare, Memory, Ty, Value};
use rspirv::dr::{InsertPoint, Instruction, Operand};
use rspirv::spirv::{Capability, MemoryAccess, Op, Scope, Word};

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
    ) -> Emitted<()> {
        let (pointer, element, alignment) = self.address(memory, index, 1)?;
        let mut ids: Vec<Word> = values.iter().map(|value| self.id(*value)).collect();
        // OpenCL has no atomics for small types. Its compilers may neither repeat, drop nor split
        // an aligned volatile access, nor assume its value, so a race gives what the memory held.
        let access = Some(MemoryAccess::ALIGNED | MemoryAccess::VOLATILE);
        let Some(old) = old else { return Ok(self.b.store(pointer, ids[0], access, alignment)?) };
        let ty = self.kernel.ty(old);
        self.values[old.0 as usize] = if op == Atomic::Load {
            self.b.load(element, None, pointer, access, alignment)?
        } else if !ty.is_float() {
            let target = self.target(memory, pointer, ty)?;
            self.update(op, target, ty.is_signed(), &ids)?
        } else {
            let target = self.target(memory, pointer, ty)?;
            let before = if let Some(function) = op.function() {
                let bits = self.ty(target.bits);
                let first = self.b.load(bits, None, target.pointer, access, alignment)?;
                self.cas_loop(function, target, ty, first, ids[0])?
            } else {
                for id in &mut ids {
                    *id = self.op(Op::Bitcast, target.bits, &[*id])?;
                }
                self.update(op, target, false, &ids)?
            };
            self.op(Op::Bitcast, ty, &[before])?
        };
        Ok(())
    }

    fn target(&mut self, memory: Memory, mut pointer: Word, ty: Ty) -> Emitted<AtomicTarget> {
        let bits = ty.unsigned();
        if ty.size() == 8 {
            self.require(Capability::Int64Atomics);
        }
        if ty.is_float() {
            let element = self.ty(bits);
            let to_bits = self.b.type_pointer(None, storage_class(memory), element);
            pointer = self.b.bitcast(to_bits, None, pointer)?;
        }
        let scope =
            if matches!(memory, Memory::Local(_)) { Scope::Workgroup } else { Scope::Device };
        Ok(AtomicTarget { pointer, bits, scope: self.constant(Ty::U32, scope as u64) })
    }

    fn update(
        &mut self,
        op: Atomic,
        target: AtomicTarget,
        is_signed: bool,
        values: &[Word],
    ) -> Emitted {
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
            (Atomic::Load | Atomic::Store, _) => unreachable!("{op:?} is no update"),
        };
        let mut operands = vec![Operand::IdRef(target.pointer), Operand::IdScope(target.scope)];
        // A compare-exchange has a memory order for each outcome, and takes the new value first.
        operands.extend(values.iter().map(|_| Operand::IdMemorySemantics(relaxed)));
        operands.extend(values.iter().rev().map(|&value| Operand::IdRef(value)));
        let (ty, id) = (self.ty(target.bits), self.b.id());
        let instruction = Instruction::new(instruction, Some(ty), Some(id), operands);
        self.b.insert_into_block(InsertPoint::End, instruction)?;
        Ok(id)
    }

    /// Updates a float with a compare-and-swap loop.
    fn cas_loop(
        &mut self,
        function: Binary,
        target: AtomicTarget,
        ty: Ty,
        first: Word,
        value: Word,
    ) -> Emitted {
        let [entry, head, again, after, next] = [(); 5].map(|()| self.b.id());
        let bits = self.ty(target.bits);
        self.b.branch(entry)?;
        self.b.begin_block(Some(entry))?;
        self.b.branch(head)?;
        self.b.begin_block(Some(head))?;
        let seen = self.b.phi(bits, None, [(first, entry), (next, again)])?;
        let float = self.op(Op::Bitcast, ty, &[seen])?;
        let new = self.binary(function, ty, float, value)?;
        let new = self.op(Op::Bitcast, target.bits, &[new])?;
        let found = self.update(Atomic::CompareExchange, target, false, &[seen, new])?;
        let is_done = self.compare(Compare::Eq, target.bits, found, seen)?;
        self.b.branch_conditional(is_done, after, again, [])?;
        self.b.begin_block(Some(again))?;
        self.b.copy_object(bits, Some(next), found)?;
        self.b.branch(head)?;
        self.b.begin_block(Some(after))?;
        Ok(found)
    }
}
