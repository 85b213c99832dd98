//! IR as a SPIR-V 1.0 module for OpenCL: declarations, memory accesses and control flow.

use crate::ir::{Block, Builtin, Compare, Kernel, Memory, Param, Stmt, Ty, Value};
use foldhash::HashMap;
use rspirv::binary::{Assemble, Disassemble};
use rspirv::dr::{Builder, Operand};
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
    Module::new(kernel).write().map_err(|failure| failure.0)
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

pub(super) struct Module<'k> {
    pub kernel: &'k Kernel,
    pub b: Builder,
    /// The `OpenCL.std` instruction set.
    pub library: Word,
    pub params: Vec<Word>,
    pub vars: Vec<Word>,
    pub values: Vec<Word>,
    locals: Vec<Word>,
    privates: Vec<Word>,
    builtins: Vec<(Builtin, Word)>,
    constants: HashMap<(Word, u64), Word>,
    capabilities: Vec<Capability>,
}

impl<'k> Module<'k> {
    fn new(kernel: &'k Kernel) -> Self {
        let mut b = Builder::new();
        b.set_version(1, 0);
        b.memory_model(spirv::AddressingModel::Physical64, spirv::MemoryModel::OpenCL);
        Self {
            kernel,
            library: b.ext_inst_import("OpenCL.std"),
            b,
            params: Vec::new(),
            vars: Vec::new(),
            values: vec![0; kernel.values.len()],
            locals: Vec::new(),
            privates: Vec::new(),
            builtins: Vec::new(),
            constants: HashMap::default(),
            capabilities: vec![Capability::Addresses, Capability::Kernel],
        }
    }

    fn write(mut self) -> Emitted<Vec<u32>> {
        let kernel = self.kernel;
        for &(ty, len) in &kernel.locals {
            let (element, len) = (self.ty(ty), self.constant(Ty::U32, len as u64));
            let array = self.b.type_array(element, len);
            let local = self.global(array, StorageClass::Workgroup);
            self.b.decorate(local, Decoration::Alignment, [Operand::LiteralBit32(16)]);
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
        self.block(&kernel.body)?;
        self.b.ret()?;
        self.b.end_function()?;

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
        self.capabilities.iter().for_each(|&capability| self.b.capability(capability));
        Ok(self.b.module().assemble())
    }

    fn begin_function(&mut self) -> Emitted {
        let kernel = self.kernel;
        let types: Vec<Word> = (kernel.params.iter())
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
        match ty {
            Ty::I8 | Ty::U8 => self.require(Capability::Int8),
            Ty::I16 | Ty::U16 => self.require(Capability::Int16),
            Ty::I64 | Ty::U64 => self.require(Capability::Int64),
            Ty::F64 => self.require(Capability::Float64),
            _ => {}
        }
        match ty {
            Ty::Bool => self.b.type_bool(),
            Ty::F32 | Ty::F64 => self.b.type_float(ty.bits(), None),
            _ => self.b.type_int(ty.bits(), 0),
        }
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
    fn global(&mut self, ty: Word, class: StorageClass) -> Word {
        let (pointer, id) = (self.b.type_pointer(None, class, ty), self.b.id());
        let operands = vec![Operand::StorageClass(class)];
        let variable =
            rspirv::dr::Instruction::new(spirv::Op::Variable, Some(pointer), Some(id), operands);
        self.b.module_mut().types_global_values.push(variable);
        id
    }

    pub fn builtin(&mut self, builtin: Builtin, ty: Ty) -> Emitted {
        let size = self.ty(Ty::U64);
        let triple = self.b.type_vector(size, 3);
        let known = self.builtins.iter().find(|(which, _)| *which == builtin).map(|&(_, id)| id);
        let variable = known.unwrap_or_else(|| {
            let variable = self.global(triple, StorageClass::Input);
            let name = match builtin {
                Builtin::LocalId => spirv::BuiltIn::LocalInvocationId,
                Builtin::GroupId => spirv::BuiltIn::WorkgroupId,
                Builtin::GroupSize => spirv::BuiltIn::WorkgroupSize,
            };
            self.b.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(name)]);
            self.b.decorate(variable, Decoration::Constant, []);
            self.builtins.push((builtin, variable));
            variable
        });
        let all = self.b.load(triple, None, variable, None, [])?;
        let first = self.b.composite_extract(size, None, all, [0])?;
        self.convert(first, Ty::U64, ty)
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
                let (pointer, ty, alignment) = self.address(*memory, *index, into.len())?;
                let mut access = MemoryAccess::ALIGNED;
                access.set(MemoryAccess::VOLATILE, self.kernel.is_volatile(*memory));
                let whole = self.b.load(ty, None, pointer, Some(access), alignment)?;
                let element = self.ty(self.kernel.element(*memory));
                for (i, value) in into.iter().enumerate() {
                    self.values[value.0 as usize] = if into.len() == 1 {
                        whole
                    } else {
                        self.b.composite_extract(element, None, whole, [i as u32])?
                    };
                }
            }
            Stmt::Store { memory, index, values } => {
                let (pointer, ty, alignment) = self.address(*memory, *index, values.len())?;
                let parts: Vec<Word> = values.iter().map(|value| self.id(*value)).collect();
                let whole = if parts.len() == 1 {
                    parts[0]
                } else {
                    self.b.composite_construct(ty, None, parts)?
                };
                self.b.store(pointer, whole, Some(MemoryAccess::ALIGNED), alignment)?;
            }
            Stmt::Atomic { op, memory, index, values, old } => {
                self.atomic(*op, *memory, *index, values, *old)?
            }
            Stmt::If { cond, then, otherwise } => self.branch(self.id(*cond), then, otherwise)?,
            Stmt::While { test, cond, body, .. } => {
                let (head, inside, after) = (self.b.id(), self.b.id(), self.b.id());
                self.b.branch(head)?;
                self.b.begin_block(Some(head))?;
                self.block(test)?;
                self.b.branch_conditional(self.id(*cond), inside, after, [])?;
                self.arm(inside, body, head)?;
                self.b.begin_block(Some(after))?;
            }
            Stmt::Lanes { count, body } => {
                let ty = self.kernel.ty(*count);
                let lane = self.builtin(Builtin::LocalId, ty)?;
                let is_running = self.compare(Compare::Lt, ty, lane, self.id(*count))?;
                self.branch(is_running, body, &Block::new())?;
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
