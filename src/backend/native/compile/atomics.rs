//! Selects instructions for atomic accesses.

use super::assembler::{padded, width};
use super::lowering::{Location, Lowering};
use crate::backend::native::program::{Inst, RegClass};
use usm_kernels::ir::{Atomic, Memory, Ty, Value};

/// The cost for one lane of a plain access and of a locked read-modify-write, in additions of
/// `f32`.
const PLAIN_COST: u32 = 12;
const LOCKED_COST: u32 = 100;

impl Lowering<'_> {
    /// `index` is an `i64`.
    pub fn atomic(
        &mut self,
        op: Atomic,
        memory: Memory,
        index: Value,
        values: &[Value],
        old: Option<Value>,
    ) {
        let is_shared = matches!(memory, Memory::Param(_)) && !self.kernel.has_private_atomics;
        let ty = self.kernel.element(memory);
        let (index, stride) = match self.location(index) {
            Location::Affine(base, stride) => {
                (self.materialise(Location::Uniform(base), Ty::I64), stride)
            }
            _ => (self.vector(index), self.asm.constant(0)),
        };
        let mut operands = vec![index];
        operands.extend(values.iter().map(|&value| self.vector(value)));
        let (f, memory) = (usm_simd::atomic(op, ty, is_shared), self.asm.base(memory));
        let to = self.asm.register(RegClass::Vector(width(ty)));
        let cost = if is_shared && op.is_update() { LOCKED_COST } else { PLAIN_COST };
        self.asm.push(Inst::Atomic { f, to, memory, stride, operands: padded(&operands) }, cost);
        if let Some(old) = old {
            self.values[old.0 as usize] = Some(Location::Varying(to));
        }
    }
}
