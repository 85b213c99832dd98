//! IR as SPIR-V: values that are hidden from the faulty optimisations of Vulkan drivers.

use super::spirv::Module;
use crate::ir::Ty;
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass, Word};

impl Module<'_> {
    /// The top bit of the first work-group's id, which is never set.
    fn opaque_zero(&mut self) -> Word {
        let (first, top) = (self.first_group, self.constant(Ty::U32, 31));
        self.op(Op::ShiftRightLogical, Ty::U32, &[first, top])
    }

    /// The same integer, whose origin [NVIDIA's driver](super::Vulkan::is_nvidia) cannot see.
    pub fn opaque(&mut self, value: Word, ty: Ty) -> Word {
        if !(ty.is_int() && ty.size() >= 4 && self.vulkan.is_some_and(|target| target.is_nvidia)) {
            return value;
        }
        let zero = self.opaque_zero();
        let zero = self.convert(zero, Ty::I32, ty);
        self.op(Op::BitwiseXor, ty, &[value, zero])
    }

    /// The same value, which [llvmpipe](super::Vulkan::is_llvmpipe) takes as neither constant nor uniform.
    pub fn varying(&mut self, value: Word, ty: Ty) -> Word {
        if !self.vulkan.is_some_and(|target| target.is_llvmpipe) {
            return value;
        }
        // Unlike the local id, the lane is not known to be 0 in a work-group of one.
        let lane = self.lane.unwrap_or_else(|| {
            let (word, name) = (self.ty(Ty::U32), BuiltIn::SubgroupLocalInvocationId);
            let lane = self.global(word, StorageClass::Input);
            self.require(Capability::GroupNonUniform);
            self.b.emit(Op::Decorate, &[&lane, &Decoration::BuiltIn, &name]);
            *self.lane.insert(lane)
        });
        let both = [self.opaque_zero(), self.op(Op::Load, Ty::U32, &[lane])];
        let (zero, bits) = (self.op(Op::BitwiseAnd, Ty::U32, &both), ty.unsigned());
        let operands = [self.op(Op::Bitcast, bits, &[value]), self.convert(zero, Ty::U32, bits)];
        let same = self.op(Op::BitwiseOr, bits, &operands);
        self.op(Op::Bitcast, ty, &[same])
    }
}
