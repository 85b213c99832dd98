//! IR as a SPIR-V module, of version 1.0 for OpenCL or 1.5 for Vulkan: declarations, memory accesses and control flow.

use super::spirv_builder::{Builder, Literal, NO_FLAGS, Name, Shown};
use super::vulkan::Vulkan;
use crate::ir::{Block, Builtin, Compare, Kernel, Memory, Param, Stmt, Ty, Value, visit};
use crate::legalize::legalize;
use foldhash::HashMap;
use spirv::{Capability, Decoration, MemoryAccess, Op, StorageClass, Word};

/// The operand of `VecTypeHint`: the number of components, and then the code of `float`.
const FLOAT4_HINT: u32 = 4 << 16 | 5;

/// The binary module of a kernel. It declares only the capabilities that the kernel needs.
pub fn spirv(kernel: &Kernel) -> Result<Vec<u32>, String> {
    Ok(Module::new(kernel, None, Builder::default()).write()?.into_words(0))
}

/// The module of a kernel for a Vulkan device. Its entry point is `main`.
pub fn vulkan_spirv(kernel: &Kernel, target: Vulkan) -> Result<Vec<u32>, String> {
    let (mut kernel, mut may_not_end) = (legalize(kernel), false);
    visit(&kernel.body, &mut |stmt| {
        may_not_end |= matches!(stmt, Stmt::While { is_bounded: false, .. })
    });
    if may_not_end && kernel.locals.is_empty() {
        kernel.locals.push((Ty::U32, 1));
    }
    Ok(Module::new(&kernel, Some(target), Builder::default()).write()?.into_words(5))
}

/// The module of [`spirv()`] as text.
pub fn spirv_assembly(kernel: &Kernel) -> Result<String, String> {
    Ok(Module::new(kernel, None, Builder::with_text()).write()?.into_text())
}

pub(super) fn storage_class(memory: Memory) -> StorageClass {
    match memory {
        Memory::Param(_) => StorageClass::CrossWorkgroup,
        Memory::Local(_) => StorageClass::Workgroup,
        Memory::Private(_) => StorageClass::Function,
    }
}

fn aligned(is_volatile: bool) -> Shown<'static> {
    const ALIGNED: Word = MemoryAccess::ALIGNED.bits();
    const BOTH: Word = ALIGNED | MemoryAccess::VOLATILE.bits();
    if is_volatile {
        Shown(&[BOTH], &Name("Volatile|Aligned"))
    } else {
        Shown(&[ALIGNED], &Name("Aligned"))
    }
}

pub(super) struct Module<'k> {
    pub kernel: &'k Kernel,
    pub b: Builder,
    /// It is `None` for OpenCL.
    pub vulkan: Option<Vulkan>,
    /// The `OpenCL.std` or `GLSL.std.450` instruction set.
    pub library: Word,
    pub params: Vec<Word>,
    pub vars: Vec<Word>,
    pub values: Vec<Word>,
    pub locals: Vec<Word>,
    pub privates: Vec<Word>,
    /// The variables at module scope.
    pub globals: Vec<Word>,
    builtins: Vec<(Builtin, Word)>,
    /// For Vulkan, the id of the dispatch's first work-group.
    pub first_group: Word,
    /// The variable of the id within a sub-group, once it is declared.
    pub lane: Option<Word>,
    /// Whether the value that is being written decides if a loop goes on.
    pub is_loop_condition: bool,
    /// The first instruction that the target lacks.
    pub failure: Option<String>,
    types: HashMap<Ty, Word>,
    constants: HashMap<(Word, u64), Word>,
    capabilities: Vec<Capability>,
}

impl<'k> Module<'k> {
    fn new(kernel: &'k Kernel, vulkan: Option<Vulkan>, mut b: Builder) -> Self {
        use {Capability::*, spirv::AddressingModel, spirv::MemoryModel};
        let (addressing, model, set, capabilities) = match vulkan {
            None => (
                AddressingModel::Physical64,
                MemoryModel::OpenCL,
                "OpenCL.std",
                vec![Addresses, Kernel],
            ),
            Some(_) => (
                AddressingModel::PhysicalStorageBuffer64,
                MemoryModel::Vulkan,
                "GLSL.std.450",
                vec![Shader, PhysicalStorageBufferAddresses, VulkanMemoryModel],
            ),
        };
        let library = b.id();
        b.define(library, Op::ExtInstImport, None, &[&set]);
        b.emit(Op::MemoryModel, &[&addressing, &model]);
        Self {
            kernel,
            vulkan,
            globals: Vec::new(),
            library,
            b,
            params: Vec::new(),
            vars: Vec::new(),
            values: vec![0; kernel.values.len()],
            locals: Vec::new(),
            privates: Vec::new(),
            builtins: Vec::new(),
            first_group: 0,
            lane: None,
            is_loop_condition: false,
            failure: None,
            types: HashMap::default(),
            constants: HashMap::default(),
            capabilities,
        }
    }

    fn write(mut self) -> Result<Builder, String> {
        let kernel = self.kernel;
        for &(ty, len) in &kernel.locals {
            let ty = if self.vulkan.is_some() { ty.unsigned() } else { ty };
            let (element, len) = (self.ty(ty), self.constant(Ty::U32, len as u64));
            let array = self.b.ty(Op::TypeArray, &[&element, &len]);
            let local = self.global(array, StorageClass::Workgroup);
            if self.vulkan.is_none() {
                self.b.emit(Op::Decorate, &[&local, &Decoration::Alignment, &Literal(16)]);
            }
            self.locals.push(local);
        }
        let function = self.begin_function();
        let entry = self.b.id();
        self.b.label(entry);
        for &ty in &kernel.vars {
            let ty = self.ty(ty);
            let pointer = self.b.pointer(StorageClass::Function, ty);
            self.vars.push(self.b.value(Op::Variable, pointer, &[&StorageClass::Function]));
        }
        for &(ty, len) in &kernel.privates {
            let (element, len) = (self.ty(ty), self.constant(Ty::U32, len as u64));
            let array = self.b.ty(Op::TypeArray, &[&element, &len]);
            let pointer = self.b.pointer(StorageClass::Function, array);
            self.privates.push(self.b.value(Op::Variable, pointer, &[&StorageClass::Function]));
        }
        if let Some(target) = self.vulkan {
            self.read_arguments(target);
            let size = self.declare_group_size();
            self.builtins.push((Builtin::GroupSize, size));
        }
        self.block(&kernel.body);
        self.b.emit(Op::Return, &[]);
        self.b.emit(Op::FunctionEnd, &[]);

        match self.vulkan {
            Some(target) => self.declare_vulkan_entry(function, target),
            None => self.declare_entry(function),
        }
        self.capabilities
            .iter()
            .for_each(|&capability| self.b.emit(Op::Capability, &[&capability]));
        self.failure.map_or(Ok(self.b), Err)
    }

    fn declare_entry(&mut self, function: Word) {
        let kernel = self.kernel;
        let interface: Vec<Word> = self.builtins.iter().map(|&(_, id)| id).collect();
        let name = super::common::entry_point(kernel);
        self.b.emit(
            Op::EntryPoint,
            &[&spirv::ExecutionModel::Kernel, &function, &name.as_str(), &&interface[..]],
        );
        self.b.emit(Op::ExecutionMode, &[&function, &spirv::ExecutionMode::ContractionOff]);
        if let Some(size) = kernel.group_size {
            self.b.emit(
                Op::ExecutionMode,
                &[
                    &function,
                    &spirv::ExecutionMode::LocalSize,
                    &Literal(size as u32),
                    &Literal(1),
                    &Literal(1),
                ],
            );
        }
        if super::vectorizer::needs_type_hint(kernel) {
            self.b.emit(
                Op::ExecutionMode,
                &[&function, &spirv::ExecutionMode::VecTypeHint, &Literal(FLOAT4_HINT)],
            );
        }
    }

    fn begin_function(&mut self) -> Word {
        let kernel = self.kernel;
        let params = if self.vulkan.is_some() { &[] } else { &kernel.params[..] };
        let types: Vec<Word> = (params.iter())
            .map(|param| match *param {
                Param::Scalar(ty) => self.ty(ty),
                Param::Buffer { ty, .. } => {
                    let ty = self.ty(ty);
                    self.b.pointer(StorageClass::CrossWorkgroup, ty)
                }
            })
            .collect();
        let void = self.b.ty(Op::TypeVoid, &[]);
        let signature = self.b.ty(Op::TypeFunction, &[&void, &&types[..]]);
        let function = self.b.value(Op::Function, void, &[&NO_FLAGS, &signature]);
        for (i, ty) in types.into_iter().enumerate() {
            let param = self.b.value(Op::FunctionParameter, ty, &[]);
            if kernel.is_constant(Memory::Param(i as u32)) {
                let no_alias = spirv::FunctionParameterAttribute::NoAlias;
                self.b.emit(Op::Decorate, &[&param, &Decoration::FuncParamAttr, &no_alias]);
            }
            self.params.push(param);
        }
        function
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// The id of a type. Integer types are signless: the instructions carry the signedness.
    pub fn ty(&mut self, ty: Ty) -> Word {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        match ty {
            Ty::I8 | Ty::U8 => self.require(Capability::Int8),
            Ty::I16 | Ty::U16 => self.require(Capability::Int16),
            Ty::I64 | Ty::U64 => self.require(Capability::Int64),
            Ty::F64 => self.require(Capability::Float64),
            _ => {}
        }
        *self.types.entry(ty).or_insert(match ty {
            Ty::Bool => self.b.ty(Op::TypeBool, &[]),
            Ty::F32 | Ty::F64 => self.b.ty(Op::TypeFloat, &[&Literal(ty.bits())]),
            _ => self.b.ty(Op::TypeInt, &[&Literal(ty.bits()), &Literal(0)]),
        })
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Word {
        let id = self.ty(ty);
        *self.constants.entry((id, bits)).or_insert_with(|| match ty {
            Ty::Bool if bits == 0 => self.b.declare(Op::ConstantFalse, id, &[]),
            Ty::Bool => self.b.declare(Op::ConstantTrue, id, &[]),
            _ => {
                let words = &[bits as u32, (bits >> 32) as u32][..ty.size().div_ceil(4)];
                let shown: &dyn std::fmt::Debug = match ty {
                    Ty::F32 => &f32::from_bits(bits as u32),
                    Ty::F64 => &f64::from_bits(bits),
                    _ => &bits,
                };
                self.b.declare(Op::Constant, id, &[&Shown(words, shown)])
            }
        })
    }

    pub fn id(&self, value: Value) -> Word {
        self.values[value.0 as usize]
    }

    /// Declares a module-scope variable.
    pub fn global(&mut self, ty: Word, class: StorageClass) -> Word {
        let pointer = self.b.pointer(class, ty);
        let id = self.b.declare(Op::Variable, pointer, &[&class]);
        self.globals.push(id);
        id
    }

    pub fn builtin(&mut self, builtin: Builtin, ty: Ty) -> Word {
        let own = if self.vulkan.is_some() { Ty::U32 } else { Ty::U64 };
        let size = self.ty(own);
        let triple = self.b.vector(size, 3);
        let known = self.builtins.iter().find(|(which, _)| *which == builtin).map(|&(_, id)| id);
        if let Some(size) = known.filter(|_| self.vulkan.is_some() && builtin == Builtin::GroupSize)
        {
            return self.convert(size, own, ty);
        }
        let variable = known.unwrap_or_else(|| {
            let variable = self.global(triple, StorageClass::Input);
            let name = match builtin {
                Builtin::LocalId => spirv::BuiltIn::LocalInvocationId,
                Builtin::GroupId => spirv::BuiltIn::WorkgroupId,
                Builtin::GroupSize => spirv::BuiltIn::WorkgroupSize,
            };
            self.b.emit(Op::Decorate, &[&variable, &Decoration::BuiltIn, &name]);
            if self.vulkan.is_none() {
                self.b.emit(Op::Decorate, &[&variable, &Decoration::Constant]);
            }
            self.builtins.push((builtin, variable));
            variable
        });
        let all = self.b.value(Op::Load, triple, &[&variable]);
        let mut first = self.b.value(Op::CompositeExtract, size, &[&all, &Literal(0)]);
        if self.vulkan.is_some() && builtin == Builtin::GroupId {
            first = self.b.value(Op::IAdd, size, &[&first, &self.first_group]);
        }
        self.convert(first, own, ty)
    }

    /// The type of so many elements, which for one is no vector.
    pub fn vector(&mut self, ty: Ty, count: usize) -> Word {
        let element = self.ty(ty);
        if count == 1 { element } else { self.b.vector(element, count) }
    }

    pub fn joined(&mut self, ty: Ty, parts: &[Word]) -> Word {
        let vector = self.vector(ty, parts.len());
        if let [only] = *parts {
            only
        } else {
            self.b.value(Op::CompositeConstruct, vector, &[&parts])
        }
    }

    pub fn split(&mut self, ty: Ty, whole: Word, count: usize) -> Vec<Word> {
        let element = self.ty(ty);
        (0..count as u32)
            .map(|at| {
                if count == 1 {
                    whole
                } else {
                    self.b.value(Op::CompositeExtract, element, &[&whole, &Literal(at)])
                }
            })
            .collect()
    }

    pub fn load(
        &mut self,
        memory: Memory,
        index: Value,
        count: usize,
        is_volatile: bool,
    ) -> Vec<Word> {
        if self.vulkan.is_some() {
            return self.vulkan_load(memory, index, count, is_volatile);
        }
        let (pointer, ty, alignment) = self.address(memory, index, count);
        let whole = self.b.value(Op::Load, ty, &[&pointer, &aligned(is_volatile), &alignment]);
        self.split(self.kernel.element(memory), whole, count)
    }

    pub fn store(&mut self, memory: Memory, index: Value, values: &[Word], is_volatile: bool) {
        if self.vulkan.is_some() {
            return self.vulkan_store(memory, index, values, is_volatile);
        }
        let (pointer, _, alignment) = self.address(memory, index, values.len());
        let whole = self.joined(self.kernel.element(memory), values);
        self.b.emit(Op::Store, &[&pointer, &whole, &aligned(is_volatile), &alignment])
    }

    /// Ends a loop's header, with the declaration that Vulkan needs, and starts the block of its test.
    pub fn declare_loop(&mut self, [test, again, after]: [Word; 3]) {
        if self.vulkan.is_some() {
            self.b.emit(Op::LoopMerge, &[&after, &again, &NO_FLAGS]);
            self.b.branch(test);
            self.b.label(test);
        }
    }

    /// A pointer to a vector of `count` elements, the vector's type, and its alignment.
    pub fn address(&mut self, memory: Memory, index: Value, count: usize) -> (Word, Word, Literal) {
        let element = self.kernel.element(memory);
        let (ty, index) =
            (self.ty(element), self.convert(self.id(index), self.kernel.ty(index), Ty::I64));
        let class = storage_class(memory);
        let pointer = self.b.pointer(class, ty);
        let first = match memory {
            Memory::Param(i) => self.b.value(
                Op::InBoundsPtrAccessChain,
                pointer,
                &[&self.params[i as usize], &index],
            ),
            Memory::Local(i) | Memory::Private(i) => {
                let zero = self.constant(Ty::I64, 0);
                let arrays = if memory == Memory::Local(i) { &self.locals } else { &self.privates };
                self.b.value(
                    Op::InBoundsPtrAccessChain,
                    pointer,
                    &[&arrays[i as usize], &zero, &index],
                )
            }
        };
        let alignment = Literal((count * element.size()) as u32);
        if count == 1 {
            return (first, ty, alignment);
        }
        if count > 4 {
            self.require(Capability::Vector16);
        }
        let vector = self.b.vector(ty, count);
        let pointer = self.b.pointer(class, vector);
        (self.b.value(Op::Bitcast, pointer, &[&first]), vector, alignment)
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|stmt| self.stmt(stmt))
    }

    /// Writes `block` under the label `start`, and then branches to `next`.
    fn arm(&mut self, start: Word, block: &Block, next: Word) {
        self.b.label(start);
        self.block(block);
        self.b.branch(next)
    }

    fn branch(&mut self, cond: Word, then: &Block, otherwise: &Block) {
        let (yes, no, after) = (self.b.id(), self.b.id(), self.b.id());
        if self.vulkan.is_some() {
            self.b.emit(Op::SelectionMerge, &[&after, &NO_FLAGS]);
        }
        self.b.emit(Op::BranchConditional, &[&cond, &yes, &no]);
        self.arm(yes, then, after);
        self.arm(no, otherwise, after);
        self.b.label(after);
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(value, rvalue) => {
                self.values[value.0 as usize] = self.rvalue(self.kernel.ty(*value), rvalue)
            }
            Stmt::Declare(var, value) | Stmt::Set(var, value) => {
                self.b.emit(Op::Store, &[&self.vars[var.0 as usize], &self.id(*value)]);
            }
            Stmt::Load { memory, index, into } => {
                let loaded =
                    self.load(*memory, *index, into.len(), self.kernel.is_volatile(*memory));
                into.iter().zip(loaded).for_each(|(value, id)| self.values[value.0 as usize] = id);
            }
            Stmt::Store { memory, index, values } => self.store(
                *memory,
                *index,
                &Vec::from_iter(values.iter().map(|value| self.id(*value))),
                false,
            ),
            Stmt::Atomic { op, memory, index, values, old } => {
                self.atomic(*op, *memory, *index, values, *old)
            }
            Stmt::If { cond, then, otherwise } => self.branch(self.id(*cond), then, otherwise),
            Stmt::While { test, cond, body, is_bounded } => {
                let [head, start, inside, again, after] = [(); 5].map(|()| self.b.id());
                self.b.branch(head);
                self.b.label(head);
                self.declare_loop([start, again, after]);
                if self.vulkan.is_some() && !is_bounded {
                    // A loop with a volatile access is not taken to end.
                    let (ty, first) =
                        (self.ty(self.kernel.locals[0].0.unsigned()), self.constant(Ty::U32, 0));
                    let pointer = self.b.pointer(StorageClass::Workgroup, ty);
                    let pointer =
                        self.b.value(Op::AccessChain, pointer, &[&self.locals[0], &first]);
                    self.b.value(
                        Op::Load,
                        ty,
                        &[&pointer, &Literal(MemoryAccess::VOLATILE.bits())],
                    );
                }
                for stmt in test {
                    self.is_loop_condition = matches!(stmt, Stmt::Let(value, _) if value == cond);
                    self.stmt(stmt);
                }
                self.is_loop_condition = false;
                self.b.emit(Op::BranchConditional, &[&self.id(*cond), &inside, &after]);
                if self.vulkan.is_some() {
                    self.arm(inside, body, again);
                    self.arm(again, &Block::new(), head);
                } else {
                    self.arm(inside, body, head);
                }
                self.b.label(after);
            }
            Stmt::Lanes { count, body } => {
                let ty = self.kernel.ty(*count);
                let lane = self.builtin(Builtin::LocalId, ty);
                let is_running = self.compare(Compare::Lt, ty, lane, self.id(*count));
                self.branch(is_running, body, &Block::new());
            }
            Stmt::Barrier if self.vulkan.is_some() => self.vulkan_barrier(spirv::Scope::Workgroup),
            Stmt::Barrier => {
                use spirv::MemorySemantics as Order;
                // Acquire-release is the strongest order that every device must support in a fence.
                let order = Order::ACQUIRE_RELEASE
                    | Order::WORKGROUP_MEMORY
                    | Order::CROSS_WORKGROUP_MEMORY;
                let group = self.constant(Ty::U32, spirv::Scope::Workgroup as u64);
                let order = self.constant(Ty::U32, order.bits().into());
                self.b.emit(Op::ControlBarrier, &[&group, &group, &order]);
            }
        }
    }
}
