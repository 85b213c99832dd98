//! IR as SPIR-V: what differs for Vulkan. Arguments are push constants, global memory is reached by
//! buffer device addresses, and local memory holds unsigned integers, since its pointers have no casts.

use super::spirv::Module;
use super::spirv_builder::Literal;
use super::vulkan::Vulkan;
use crate::ir::{Binary, Memory, Param, Ty, Value};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op as Glsl};
use spirv::{MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word};

impl Module<'_> {
    /// Declares the push constants, and reads each argument.
    pub fn read_arguments(&mut self, target: Vulkan) {
        let (kernel, total) = (self.kernel, 1 + Vulkan::argument_words(self.kernel).sum::<usize>());
        let (pushed, word) = (target.pushed(total), self.ty(Ty::U32));
        let count = total.min(target.push_words);
        let block = self.b.ty(Op::TypeStruct, &[&&vec![word; count][..]]);
        self.b.emit(Op::Decorate, &[&block, &Decoration::Block]);
        (0..count as u32).for_each(|at| {
            self.b.emit(
                Op::MemberDecorate,
                &[&block, &Literal(at), &Decoration::Offset, &Literal(4 * at)],
            )
        });
        let (constants, pointer) = (
            self.global(block, StorageClass::PushConstant),
            self.b.pointer(StorageClass::PushConstant, word),
        );
        let mut words = Vec::new();
        for at in 0..count {
            let at = self.constant(Ty::U32, at as u64);
            let member = self.b.value(Op::AccessChain, pointer, &[&constants, &at]);
            words.push(self.op(Op::Load, Ty::U32, &[member]));
        }
        if pushed < total {
            let rest = self.packed(Ty::U64, Ty::U32, &words.split_off(pushed));
            for at in 0..total - pushed {
                let offset = self.constant(Ty::U64, 4 * at as u64);
                let pointer = self.physical(rest, offset, word);
                words.push(self.b.value(
                    Op::Load,
                    word,
                    &[&pointer, &Literal(MemoryAccess::ALIGNED.bits()), &Literal(4)],
                ));
            }
        }
        self.first_group = words[0];
        let mut next = 1;
        for (param, len) in kernel.params.iter().zip(Vulkan::argument_words(kernel)) {
            let ty = if let Param::Scalar(ty) = *param { ty } else { Ty::U64 };
            let value = match ty {
                _ if len == 2 || ty.is_float() => {
                    self.packed(ty, Ty::U32, &words[next..next + len])
                }
                _ => self.convert(words[next], Ty::U32, ty),
            };
            self.params.push(value);
            next += len;
        }
    }

    /// The value of type `ty` that has the bits of some parts, lowest first.
    fn packed(&mut self, ty: Ty, part: Ty, parts: &[Word]) -> Word {
        let whole = self.joined(part, parts);
        self.op(Op::Bitcast, ty, &[whole])
    }

    /// The specialisation constant for the size of a work-group, and the built-in that it sets.
    pub fn declare_group_size(&mut self) -> Word {
        let (word, one) = (self.ty(Ty::U32), self.constant(Ty::U32, 1));
        let size = self.b.declare(
            Op::SpecConstant,
            word,
            &[&Literal(self.kernel.group_size.unwrap_or(1) as u32)],
        );
        self.b.emit(Op::Decorate, &[&size, &Decoration::SpecId, &Literal(Vulkan::GROUP_SIZE_ID)]);
        let triple = self.b.vector(word, 3);
        let sizes = self.b.declare(Op::SpecConstantComposite, triple, &[&size, &one, &one]);
        self.b.emit(Op::Decorate, &[&sizes, &Decoration::BuiltIn, &BuiltIn::WorkgroupSize]);
        size
    }

    pub fn declare_vulkan_entry(&mut self, function: Word, target: Vulkan) {
        self.b.emit(
            Op::EntryPoint,
            &[&ExecutionModel::GLCompute, &function, &"main", &&self.globals[..]],
        );
        let has_f64 = self.kernel.values.contains(&Ty::F64);
        for (width, keeps_subnormals) in
            [32, 64].into_iter().zip(target.keeps_subnormals).take(1 + usize::from(has_f64))
        {
            let modes = [
                (
                    true,
                    Capability::SignedZeroInfNanPreserve,
                    ExecutionMode::SignedZeroInfNanPreserve,
                ),
                (keeps_subnormals, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
                (target.sets_rounding, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
            ];
            for (_, capability, mode) in modes.into_iter().filter(|it| it.0) {
                self.require(capability);
                self.b.emit(Op::ExecutionMode, &[&function, &mode, &Literal(width)]);
            }
        }
    }

    fn physical(&mut self, base: Word, bytes: Word, pointee: Word) -> Word {
        let (address, pointer) = (
            self.op(Op::IAdd, Ty::U64, &[base, bytes]),
            self.b.pointer(StorageClass::PhysicalStorageBuffer, pointee),
        );
        self.b.value(Op::ConvertUToPtr, pointer, &[&address])
    }

    /// A pointer to the element `offset` past an index. In global memory it points to `pointee`.
    pub fn vulkan_pointer(
        &mut self,
        memory: Memory,
        (index, offset): (Value, usize),
        pointee: Word,
    ) -> Word {
        let (element, own) = (self.kernel.element(memory), self.kernel.ty(index));
        let (array, class) = match memory {
            Memory::Local(at) => (self.locals[at as usize], StorageClass::Workgroup),
            Memory::Private(at) => (self.privates[at as usize], StorageClass::Function),
            Memory::Param(at) => {
                match element.size() {
                    1 => self.require(Capability::StorageBuffer8BitAccess),
                    2 => self.require(Capability::StorageBuffer16BitAccess),
                    _ => {}
                }
                let (index, size) = (
                    self.convert(self.id(index), own, Ty::I64),
                    self.constant(Ty::I64, element.size() as u64),
                );
                let bytes = self.binary(Binary::Mul, Ty::I64, index, size);
                let bytes = self.varying(bytes, Ty::I64);
                return self.physical(self.params[at as usize], bytes, pointee);
            }
        };
        let (index, offset) =
            (self.convert(self.id(index), own, Ty::I32), self.constant(Ty::I32, offset as u64));
        let (index, pointer) =
            (self.binary(Binary::Add, Ty::I32, index, offset), self.b.pointer(class, pointee));
        self.b.value(Op::AccessChain, pointer, &[&array, &index])
    }

    /// The flags of an access of so many bytes, with their operands. Barriers order only the accesses
    /// that are not private.
    pub fn vulkan_access(&self, memory: Memory, bytes: usize, is_volatile: bool) -> Vec<Literal> {
        let (mut access, is_global) = (MemoryAccess::empty(), matches!(memory, Memory::Param(_)));
        access.set(MemoryAccess::ALIGNED, is_global);
        access.set(MemoryAccess::VOLATILE, is_volatile);
        access.set(
            MemoryAccess::NON_PRIVATE_POINTER,
            !self.kernel.is_constant(memory) && !matches!(memory, Memory::Private(_)),
        );
        [Literal(access.bits()), Literal(bytes as u32)][..1 + usize::from(is_global)].to_vec()
    }

    /// How `count` elements are accessed: the accesses, the type of their components, and the number
    /// of those in each. A vector has at most four.
    fn accesses(&self, memory: Memory, count: usize) -> (usize, Ty, usize) {
        match (memory, self.kernel.element(memory)) {
            (Memory::Param(_), element) if count > 4 => (1, Ty::U32, count * element.size() / 4),
            (Memory::Param(_), element) => (1, element, count),
            (Memory::Local(_), element) => (count, element.unsigned(), 1),
            (Memory::Private(_), element) => (count, element, 1),
        }
    }

    pub fn vulkan_load(
        &mut self,
        memory: Memory,
        index: Value,
        count: usize,
        is_volatile: bool,
    ) -> Vec<Word> {
        let (element, (accesses, unit, width), mut values) =
            (self.kernel.element(memory), self.accesses(memory, count), Vec::new());
        let (ty, access) = (
            self.vector(unit, width),
            self.vulkan_access(memory, width * unit.size(), is_volatile),
        );
        for offset in 0..accesses {
            let pointer = self.vulkan_pointer(memory, (index, offset), ty);
            let whole = self.b.value(Op::Load, ty, &[&pointer, &&access[..]]);
            for part in self.split(unit, whole, width) {
                let each = unit.size() / element.size();
                let ty = self.vector(element, each);
                let part =
                    if unit == element { part } else { self.b.value(Op::Bitcast, ty, &[&part]) };
                values.extend(self.split(element, part, each));
            }
        }
        values
    }

    pub fn vulkan_store(
        &mut self,
        memory: Memory,
        index: Value,
        values: &[Word],
        is_volatile: bool,
    ) {
        let (element, (_, unit, width)) =
            (self.kernel.element(memory), self.accesses(memory, values.len()));
        let (ty, access) = (
            self.vector(unit, width),
            self.vulkan_access(memory, width * unit.size(), is_volatile),
        );
        let pack = |parts: &[Word]| {
            if unit == element { parts[0] } else { self.packed(unit, element, parts) }
        };
        let units = values.chunks(unit.size() / element.size()).map(pack).collect::<Vec<_>>();
        for (offset, parts) in units.chunks(width).enumerate() {
            let (pointer, whole) =
                (self.vulkan_pointer(memory, (index, offset), ty), self.joined(unit, parts));
            self.b.emit(Op::Store, &[&pointer, &whole, &&access[..]]);
        }
    }

    pub fn vulkan_barrier(&mut self, scope: Scope) {
        use MemorySemantics as Order;
        let order = Order::ACQUIRE_RELEASE
            | Order::WORKGROUP_MEMORY
            | Order::UNIFORM_MEMORY
            | Order::MAKE_AVAILABLE
            | Order::MAKE_VISIBLE;
        let (scope, order) =
            (self.constant(Ty::U32, scope as u64), self.constant(Ty::U32, order.bits().into()));
        self.b.emit(Op::ControlBarrier, &[&scope, &scope, &order])
    }

    pub fn shuffle_xor(&mut self, ty: Ty, value: Word, mask: u32) -> Word {
        self.require(Capability::GroupNonUniformShuffle);
        let (ty, scope, mask) = (
            self.ty(ty),
            self.constant(Ty::U32, Scope::Subgroup as u64),
            self.constant(Ty::U32, mask.into()),
        );
        self.b.value(Op::GroupNonUniformShuffleXor, ty, &[&scope, &value, &mask])
    }

    pub fn ballot(&mut self, is_set: Word) -> Word {
        self.require(Capability::GroupNonUniformBallot);
        self.vulkan_barrier(Scope::Subgroup);
        let (words, scope) =
            (self.vector(Ty::U32, 4), self.constant(Ty::U32, Scope::Subgroup as u64));
        let all = self.b.value(Op::GroupNonUniformBallot, words, &[&scope, &is_set]);
        self.split(Ty::U32, all, 4)[0]
    }
}

/// The instruction of `GLSL.std.450` for a library function that legalisation leaves.
pub(super) fn glsl(name: &str) -> Option<u32> {
    let known = [
        ("fabs", Glsl::FAbs),
        ("sqrt", Glsl::Sqrt),
        ("floor", Glsl::Floor),
        ("ceil", Glsl::Ceil),
        ("trunc", Glsl::Trunc),
        ("rint", Glsl::RoundEven),
        ("fma", Glsl::Fma),
    ];
    known.into_iter().find(|it| it.0 == name).map(|it| it.1 as u32)
}
