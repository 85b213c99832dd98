//! IR as a SPIR-V module, of version 1.0 for OpenCL or 1.5 for Vulkan: declarations, memory accesses and control flow.

use super::vulkan::Vulkan;
use crate::ir::{Block, Builtin, Compare, Kernel, Memory, Param, Stmt, Ty, Value, visit};
use crate::legalize::legalize;
use foldhash::HashMap;
use rspirv::binary::{Assemble, Disassemble};
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{self, Capability, Decoration, MemoryAccess, StorageClass, Word};

/// The operand of `VecTypeHint`: the number of components, and then the code of `float`.
const FLOAT4_HINT: u32 = 4 << 16 | 5;

/// Why a module could not be written.
pub(super) struct Failure(pub String);

impl From<rspirv::dr::Error> for Failure {
    fn from(error: rspirv::dr::Error) -> Self {
        Self(error.to_string())
    }
}

pub(super) type Emitted<T = Word> = Result<T, Failure>;

/// The binary module of a kernel. It declares only the capabilities that the kernel needs.
pub fn spirv(kernel: &Kernel) -> Result<Vec<u32>, String> {
    Module::new(kernel, None).write().map_err(|failure| failure.0)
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
    Module::new(&kernel, Some(target)).write().map_err(|failure| failure.0)
}

/// The same module as text.
pub fn spirv_assembly(kernel: &Kernel) -> Result<String, String> {
    let module = rspirv::dr::load_words(spirv(kernel)?).map_err(|error| error.to_string())?;
    Ok(module.disassemble())
}

pub(super) fn storage_class(memory: Memory) -> StorageClass {
    match memory {
        Memory::Param(_) => StorageClass::CrossWorkgroup,
        Memory::Local(_) => StorageClass::Workgroup,
        Memory::Private(_) => StorageClass::Function,
    }
}

fn aligned(is_volatile: bool) -> MemoryAccess {
    if is_volatile { MemoryAccess::ALIGNED | MemoryAccess::VOLATILE } else { MemoryAccess::ALIGNED }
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
    types: HashMap<Ty, Word>,
    constants: HashMap<(Word, u64), Word>,
    capabilities: Vec<Capability>,
}

impl<'k> Module<'k> {
    fn new(kernel: &'k Kernel, vulkan: Option<Vulkan>) -> Self {
        use {Capability::*, spirv::AddressingModel, spirv::MemoryModel};
        let mut b = Builder::new();
        let (minor, addressing, model, library, capabilities) = match vulkan {
            None => (
                0,
                AddressingModel::Physical64,
                MemoryModel::OpenCL,
                "OpenCL.std",
                vec![Addresses, Kernel],
            ),
            Some(_) => (
                5,
                AddressingModel::PhysicalStorageBuffer64,
                MemoryModel::Vulkan,
                "GLSL.std.450",
                vec![Shader, PhysicalStorageBufferAddresses, VulkanMemoryModel],
            ),
        };
        b.set_version(1, minor);
        b.memory_model(addressing, model);
        Self {
            kernel,
            vulkan,
            globals: Vec::new(),
            library: b.ext_inst_import(library),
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
            types: HashMap::default(),
            constants: HashMap::default(),
            capabilities,
        }
    }

    fn write(mut self) -> Emitted<Vec<u32>> {
        let kernel = self.kernel;
        for &(ty, len) in &kernel.locals {
            let ty = if self.vulkan.is_some() { ty.unsigned() } else { ty };
            let (element, len) = (self.ty(ty), self.constant(Ty::U32, len as u64));
            let array = self.b.type_array(element, len);
            let local = self.global(array, StorageClass::Workgroup);
            if self.vulkan.is_none() {
                self.b.decorate(local, Decoration::Alignment, [Operand::LiteralBit32(16)]);
            }
            self.locals.push(local);
        }
        let function = self.begin_function()?;
        self.b.begin_block(None)?;
        for &ty in &kernel.vars {
            let ty = self.ty(ty);
            let pointer = self.b.type_pointer(None, StorageClass::Function, ty);
            self.vars.push(self.b.variable(pointer, None, StorageClass::Function, None));
        }
        for &(ty, len) in &kernel.privates {
            let (element, len) = (self.ty(ty), self.constant(Ty::U32, len as u64));
            let array = self.b.type_array(element, len);
            let pointer = self.b.type_pointer(None, StorageClass::Function, array);
            self.privates.push(self.b.variable(pointer, None, StorageClass::Function, None));
        }
        if let Some(target) = self.vulkan {
            self.read_arguments(target)?;
            let size = self.declare_group_size();
            self.builtins.push((Builtin::GroupSize, size));
        }
        self.block(&kernel.body)?;
        self.b.ret()?;
        self.b.end_function()?;

        match self.vulkan {
            Some(target) => self.declare_vulkan_entry(function, target),
            None => self.declare_entry(function),
        }
        self.capabilities.iter().for_each(|&capability| self.b.capability(capability));
        Ok(self.b.module().assemble())
    }

    fn declare_entry(&mut self, function: Word) {
        let kernel = self.kernel;
        let interface: Vec<Word> = self.builtins.iter().map(|&(_, id)| id).collect();
        let name = super::common::entry_point(kernel);
        self.b.entry_point(spirv::ExecutionModel::Kernel, function, name, interface);
        self.b.execution_mode(function, spirv::ExecutionMode::ContractionOff, []);
        if let Some(size) = kernel.group_size {
            self.b.execution_mode(function, spirv::ExecutionMode::LocalSize, [size as u32, 1, 1]);
        }
        if super::vectorizer::needs_type_hint(kernel) {
            self.b.execution_mode(function, spirv::ExecutionMode::VecTypeHint, [FLOAT4_HINT]);
        }
    }

    fn begin_function(&mut self) -> Emitted {
        let kernel = self.kernel;
        let params = if self.vulkan.is_some() { &[] } else { &kernel.params[..] };
        let types: Vec<Word> = (params.iter())
            .map(|param| match *param {
                Param::Scalar(ty) => self.ty(ty),
                Param::Buffer { ty, .. } => {
                    let ty = self.ty(ty);
                    self.b.type_pointer(None, StorageClass::CrossWorkgroup, ty)
                }
            })
            .collect();
        let void = self.b.type_void();
        let signature = self.b.type_function(void, types.iter().copied());
        let function =
            self.b.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
        for (i, ty) in types.into_iter().enumerate() {
            let param = self.b.function_parameter(ty)?;
            if kernel.is_constant(Memory::Param(i as u32)) {
                let no_alias =
                    Operand::FunctionParameterAttribute(spirv::FunctionParameterAttribute::NoAlias);
                self.b.decorate(param, Decoration::FuncParamAttr, [no_alias]);
            }
            self.params.push(param);
        }
        Ok(function)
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
            Ty::Bool => self.b.type_bool(),
            Ty::F32 | Ty::F64 => self.b.type_float(ty.bits(), None),
            _ => self.b.type_int(ty.bits(), 0),
        })
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Word {
        let id = self.ty(ty);
        *self.constants.entry((id, bits)).or_insert_with(|| match ty {
            Ty::Bool if bits == 0 => self.b.constant_false(id),
            Ty::Bool => self.b.constant_true(id),
            _ if ty.size() == 8 => self.b.constant_bit64(id, bits),
            _ => self.b.constant_bit32(id, bits as u32),
        })
    }

    pub fn id(&self, value: Value) -> Word {
        self.values[value.0 as usize]
    }

    /// Declares a module-scope variable. rspirv's builder would put it in the open function.
    pub fn global(&mut self, ty: Word, class: StorageClass) -> Word {
        let (pointer, id) = (self.b.type_pointer(None, class, ty), self.b.id());
        let operands = vec![Operand::StorageClass(class)];
        let variable = Instruction::new(spirv::Op::Variable, Some(pointer), Some(id), operands);
        self.b.module_mut().types_global_values.push(variable);
        self.globals.push(id);
        id
    }

    pub fn builtin(&mut self, builtin: Builtin, ty: Ty) -> Emitted {
        let own = if self.vulkan.is_some() { Ty::U32 } else { Ty::U64 };
        let size = self.ty(own);
        let triple = self.b.type_vector(size, 3);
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
            self.b.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(name)]);
            if self.vulkan.is_none() {
                self.b.decorate(variable, Decoration::Constant, []);
            }
            self.builtins.push((builtin, variable));
            variable
        });
        let all = self.b.load(triple, None, variable, None, [])?;
        let mut first = self.b.composite_extract(size, None, all, [0])?;
        if self.vulkan.is_some() && builtin == Builtin::GroupId {
            first = self.b.i_add(size, None, first, self.first_group)?;
        }
        self.convert(first, own, ty)
    }

    /// The type of so many elements, which for one is no vector.
    pub fn vector(&mut self, ty: Ty, count: usize) -> Word {
        let element = self.ty(ty);
        if count == 1 { element } else { self.b.type_vector(element, count as u32) }
    }

    pub fn joined(&mut self, ty: Ty, parts: &[Word]) -> Emitted {
        let vector = self.vector(ty, parts.len());
        Ok(if let [only] = *parts {
            only
        } else {
            self.b.composite_construct(vector, None, parts.to_vec())?
        })
    }

    pub fn split(&mut self, ty: Ty, whole: Word, count: usize) -> Emitted<Vec<Word>> {
        let element = self.ty(ty);
        (0..count as u32)
            .map(|at| {
                Ok(if count == 1 {
                    whole
                } else {
                    self.b.composite_extract(element, None, whole, [at])?
                })
            })
            .collect()
    }

    pub fn load(
        &mut self,
        memory: Memory,
        index: Value,
        count: usize,
        is_volatile: bool,
    ) -> Emitted<Vec<Word>> {
        if self.vulkan.is_some() {
            return self.vulkan_load(memory, index, count, is_volatile);
        }
        let (pointer, ty, alignment) = self.address(memory, index, count)?;
        let whole = self.b.load(ty, None, pointer, Some(aligned(is_volatile)), alignment)?;
        self.split(self.kernel.element(memory), whole, count)
    }

    pub fn store(
        &mut self,
        memory: Memory,
        index: Value,
        values: &[Word],
        is_volatile: bool,
    ) -> Emitted<()> {
        if self.vulkan.is_some() {
            return self.vulkan_store(memory, index, values, is_volatile);
        }
        let (pointer, _, alignment) = self.address(memory, index, values.len())?;
        let whole = self.joined(self.kernel.element(memory), values)?;
        Ok(self.b.store(pointer, whole, Some(aligned(is_volatile)), alignment)?)
    }

    /// Ends a loop's header, with the declaration that Vulkan needs, and starts the block of its test.
    pub fn declare_loop(&mut self, [test, again, after]: [Word; 3]) -> Emitted<()> {
        if self.vulkan.is_some() {
            let operands = vec![
                Operand::IdRef(after),
                Operand::IdRef(again),
                Operand::LoopControl(spirv::LoopControl::NONE),
            ];
            self.instruction(spirv::Op::LoopMerge, operands)?;
            self.b.branch(test)?;
            self.b.begin_block(Some(test))?;
        }
        Ok(())
    }

    fn instruction(&mut self, op: spirv::Op, operands: Vec<Operand>) -> Emitted<()> {
        Ok(self
            .b
            .insert_into_block(InsertPoint::End, Instruction::new(op, None, None, operands))?)
    }

    /// A pointer to a vector of `count` elements, the vector's type, and its alignment.
    pub fn address(
        &mut self,
        memory: Memory,
        index: Value,
        count: usize,
    ) -> Emitted<(Word, Word, [Operand; 1])> {
        let element = self.kernel.element(memory);
        let (ty, index) =
            (self.ty(element), self.convert(self.id(index), self.kernel.ty(index), Ty::I64)?);
        let class = storage_class(memory);
        let pointer = self.b.type_pointer(None, class, ty);
        let first = match memory {
            Memory::Param(i) => self.b.in_bounds_ptr_access_chain(
                pointer,
                None,
                self.params[i as usize],
                index,
                [],
            )?,
            Memory::Local(i) | Memory::Private(i) => {
                let zero = self.constant(Ty::I64, 0);
                let arrays = if memory == Memory::Local(i) { &self.locals } else { &self.privates };
                self.b.in_bounds_ptr_access_chain(
                    pointer,
                    None,
                    arrays[i as usize],
                    zero,
                    [index],
                )?
            }
        };
        let alignment = [Operand::LiteralBit32((count * element.size()) as u32)];
        if count == 1 {
            return Ok((first, ty, alignment));
        }
        if count > 4 {
            self.require(Capability::Vector16);
        }
        let vector = self.b.type_vector(ty, count as u32);
        let pointer = self.b.type_pointer(None, class, vector);
        Ok((self.b.bitcast(pointer, None, first)?, vector, alignment))
    }

    fn block(&mut self, block: &Block) -> Emitted<()> {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    /// Writes `block` under the label `start`, and then branches to `next`.
    fn arm(&mut self, start: Word, block: &Block, next: Word) -> Emitted<()> {
        self.b.begin_block(Some(start))?;
        self.block(block)?;
        Ok(self.b.branch(next)?)
    }

    fn branch(&mut self, cond: Word, then: &Block, otherwise: &Block) -> Emitted<()> {
        let (yes, no, after) = (self.b.id(), self.b.id(), self.b.id());
        if self.vulkan.is_some() {
            self.instruction(
                spirv::Op::SelectionMerge,
                vec![
                    Operand::IdRef(after),
                    Operand::SelectionControl(spirv::SelectionControl::NONE),
                ],
            )?;
        }
        self.b.branch_conditional(cond, yes, no, [])?;
        self.arm(yes, then, after)?;
        self.arm(no, otherwise, after)?;
        self.b.begin_block(Some(after))?;
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Emitted<()> {
        match stmt {
            Stmt::Let(value, rvalue) => {
                self.values[value.0 as usize] = self.rvalue(self.kernel.ty(*value), rvalue)?
            }
            Stmt::Declare(var, value) | Stmt::Set(var, value) => {
                self.b.store(self.vars[var.0 as usize], self.id(*value), None, [])?;
            }
            Stmt::Load { memory, index, into } => {
                let loaded =
                    self.load(*memory, *index, into.len(), self.kernel.is_volatile(*memory))?;
                into.iter().zip(loaded).for_each(|(value, id)| self.values[value.0 as usize] = id);
            }
            Stmt::Store { memory, index, values } => self.store(
                *memory,
                *index,
                &Vec::from_iter(values.iter().map(|value| self.id(*value))),
                false,
            )?,
            Stmt::Atomic { op, memory, index, values, old } => {
                self.atomic(*op, *memory, *index, values, *old)?
            }
            Stmt::If { cond, then, otherwise } => self.branch(self.id(*cond), then, otherwise)?,
            Stmt::While { test, cond, body, is_bounded } => {
                let [head, start, inside, again, after] = [(); 5].map(|()| self.b.id());
                self.b.branch(head)?;
                self.b.begin_block(Some(head))?;
                self.declare_loop([start, again, after])?;
                if self.vulkan.is_some() && !is_bounded {
                    // A loop with a volatile access is not taken to end.
                    let (ty, first) =
                        (self.ty(self.kernel.locals[0].0.unsigned()), self.constant(Ty::U32, 0));
                    let pointer = self.b.type_pointer(None, StorageClass::Workgroup, ty);
                    let pointer = self.b.access_chain(pointer, None, self.locals[0], [first])?;
                    self.b.load(ty, None, pointer, Some(MemoryAccess::VOLATILE), [])?;
                }
                for stmt in test {
                    self.is_loop_condition = matches!(stmt, Stmt::Let(value, _) if value == cond);
                    self.stmt(stmt)?;
                }
                self.is_loop_condition = false;
                self.b.branch_conditional(self.id(*cond), inside, after, [])?;
                if self.vulkan.is_some() {
                    self.arm(inside, body, again)?;
                    self.arm(again, &Block::new(), head)?;
                } else {
                    self.arm(inside, body, head)?;
                }
                self.b.begin_block(Some(after))?;
            }
            Stmt::Lanes { count, body } => {
                let ty = self.kernel.ty(*count);
                let lane = self.builtin(Builtin::LocalId, ty)?;
                let is_running = self.compare(Compare::Lt, ty, lane, self.id(*count))?;
                self.branch(is_running, body, &Block::new())?;
            }
            Stmt::Barrier if self.vulkan.is_some() => {
                self.vulkan_barrier(spirv::Scope::Workgroup)?
            }
            Stmt::Barrier => {
                use spirv::MemorySemantics as Order;
                // Acquire-release is the strongest order that every device must support in a fence.
                let order = Order::ACQUIRE_RELEASE
                    | Order::WORKGROUP_MEMORY
                    | Order::CROSS_WORKGROUP_MEMORY;
                let group = self.constant(Ty::U32, spirv::Scope::Workgroup as u64);
                let order = self.constant(Ty::U32, order.bits().into());
                self.b.control_barrier(group, group, order)?;
            }
        }
        Ok(())
    }
}
