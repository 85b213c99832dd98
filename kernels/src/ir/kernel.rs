//! The IR's data structures: values, statements and kernels.

use super::primitives::{Atomic, Binary, Compare, Unary};
use super::types::Ty;
use smallvec::SmallVec;

/// The result of one instruction, in static single assignment (SSA) form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

/// A mutable variable that is private to a work-item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(pub u32);

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// An argument of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    /// A number.
    Scalar(Ty),
    /// A pointer to global memory, which may be indexed in both directions.
    Buffer {
        /// The type pointed to.
        ty: Ty,
        /// If false, nothing that the kernel reads through it is written while the kernel runs.
        writable: bool,
    },
}

/// An array in the global, local or private address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// The buffer that is this argument.
    Param(u32),
    /// This entry of [`Kernel::locals`].
    Local(u32),
    /// This entry of [`Kernel::privates`]. It takes neither vector accesses nor atomics.
    Private(u32),
}

/// A work-item's ids and its group's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Its position in its group.
    LocalId,
    /// Its group's position in the launch.
    GroupId,
    /// The number of work-items in a group.
    GroupSize,
}

/// The right-hand side of a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rvalue {
    /// These bits, zero-extended.
    Const(u64),
    /// A scalar argument.
    Param(u32),
    /// A position or a size, in any integer type.
    Builtin(Builtin),
    /// What a variable holds now.
    Get(Var),
    /// A function of one value.
    Unary(Unary, Value),
    /// A function of two values of one type.
    Binary(Binary, Value, Value),
    /// A comparison of two values of one type.
    Compare(Compare, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    /// The second value if the first is true, else the third.
    Select(Value, Value, Value),
    /// A numeric conversion. Integers wrap, and the result rounds to nearest if it is a float. A
    /// float that becomes an integer is truncated and must be in range. Never gives a `bool`.
    Convert(Value),
    /// The same bits in another type of the same size.
    Bitcast(Value),
    /// The `f32` equal to the `f16` with these bits.
    FromHalf(Value),
    /// The bits of the `f16` nearest to an `f32`.
    ToHalf(Value),
    /// A butterfly shuffle: the operand of the work-item whose local id is this one's XOR the mask.
    /// The whole sub-group must take part.
    ShuffleXor(Value, u32),
    /// `Add`, `Mul`, `Min` or `Max` over all active work-items. Lockstep devices only.
    GroupReduce(Binary, Value),
    /// The inclusive prefix sum over the active work-items. For floats it is monotonic between
    /// terms of one sign, and level at a zero. Lockstep devices only.
    GroupScan(Value),
    /// The value in the last active work-item. Lockstep devices only.
    GroupLast(Value),
    /// `GroupFind(key, wanted, index)` is the least `index` among the active work-items whose `key`
    /// is NaN or equals `wanted`: the second step of an argmin or argmax. `wanted` must be uniform,
    /// `index` affine in the local id, and some work-item must match. Lockstep devices only.
    GroupFind(Value, Value, Value),
    /// A `u32` with a bit for each work-item of a sub-group of 32 in which this is true. The whole
    /// sub-group must take part, and its earlier writes are then visible within it.
    Ballot(Value),
}

impl Rvalue {
    /// The values that this reads.
    pub fn operands(&self) -> Values {
        use Rvalue::*;
        match *self {
            Const(_) | Param(_) | Builtin(_) | Get(_) => Values::new(),
            Unary(_, a) | Convert(a) | Bitcast(a) | FromHalf(a) | ToHalf(a) => [a][..].into(),
            ShuffleXor(a, _) | Ballot(a) => [a][..].into(),
            GroupReduce(_, a) | GroupScan(a) | GroupLast(a) => [a][..].into(),
            Binary(_, a, b) | Compare(_, a, b) => [a, b][..].into(),
            Fma(a, b, c) | Select(a, b, c) | GroupFind(a, b, c) => [a, b, c][..].into(),
        }
    }
}

/// Statements that run in order.
pub type Block = Vec<Stmt>;

/// One step of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Stmt {
    /// Defines a value.
    Let(Value, Rvalue),
    /// Declares a variable, with an initial value.
    Declare(Var, Value),
    /// Assigns to a variable.
    Set(Var, Value),
    /// Reads consecutive elements, starting at a signed index. More than one make a vector load,
    /// which must be aligned to its size and at most 16 bytes.
    Load { memory: Memory, index: Value, into: Values },
    /// Writes consecutive elements, with the alignment and size limits of `Load`.
    Store { memory: Memory, index: Value, values: Values },
    /// Accesses one element of global or local memory atomically. All but a store define `old`, the
    /// previous value.
    Atomic { op: Atomic, memory: Memory, index: Value, values: Values, old: Option<Value> },
    /// Runs one of two blocks.
    If { cond: Value, then: Block, otherwise: Block },
    /// Runs `test`, then `body` if `cond` is true, and repeats until it is false. `is_bounded`
    /// promises that the loop terminates. Without it, an emitter must keep the driver from assuming
    /// so and running the code after an infinite loop.
    While { test: Block, cond: Value, body: Block, is_bounded: bool },
    /// Runs `body` in the first `count` work-items. `count` is uniform, from 1 to the group's size.
    /// On a lockstep device only, the body may assign a uniform value to an outer variable, and the
    /// whole group then sees it.
    Lanes { count: Value, body: Block },
    /// A work-group barrier, which is also a fence on the group's memory accesses.
    Barrier,
}

impl Stmt {
    /// The blocks directly inside this statement.
    pub fn blocks(&self) -> SmallVec<[&Block; 2]> {
        match self {
            Self::If { then, otherwise, .. } => [then, otherwise].into(),
            Self::While { test, body, .. } => [test, body].into(),
            Self::Lanes { body, .. } => [body][..].into(),
            _ => SmallVec::new(),
        }
    }

    /// [`Self::blocks`], mutably.
    pub fn blocks_mut(&mut self) -> SmallVec<[&mut Block; 2]> {
        match self {
            Self::If { then, otherwise, .. } => [then, otherwise].into(),
            Self::While { test, body, .. } => [test, body].into(),
            Self::Lanes { body, .. } => std::iter::once(body).collect(),
            _ => SmallVec::new(),
        }
    }

    /// The values that the statement itself reads, apart from those in its blocks.
    pub fn operands(&self) -> Values {
        match self {
            Self::Let(_, rvalue) => rvalue.operands(),
            Self::Declare(_, v) | Self::Set(_, v) | Self::Load { index: v, .. } => [*v][..].into(),
            Self::If { cond, .. } | Self::While { cond, .. } => [*cond][..].into(),
            Self::Lanes { count, .. } => [*count][..].into(),
            Self::Store { index, values, .. } | Self::Atomic { index, values, .. } => {
                values.iter().chain([index]).copied().collect()
            }
            Self::Barrier => Values::new(),
        }
    }

    /// The values that the statement defines.
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Let(value, _) => std::slice::from_ref(value),
            Self::Load { into, .. } => into,
            Self::Atomic { old, .. } => old.as_slice(),
            _ => &[],
        }
    }
}

/// Calls `f` on every statement of a block and of the blocks within it, outer ones first.
pub fn visit<'a>(block: &'a [Stmt], f: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        f(stmt);
        for inner in stmt.blocks() {
            visit(inner, f);
        }
    }
}

/// A whole kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// An identifier, valid in C.
    pub name: String,
    /// The arguments.
    pub params: Vec<Param>,
    /// The size of every work-group, if the kernel is written for one size.
    pub group_size: Option<usize>,
    /// How many work-groups a multiprocessor should have the registers for, even if some values spill.
    pub resident_groups: Option<usize>,
    /// The type of each [`Value`].
    pub values: Vec<Ty>,
    /// The type of each [`Var`].
    pub vars: Vec<Ty>,
    /// The element type and length of each array in local memory. They are uninitialised.
    pub locals: Vec<(Ty, usize)>,
    /// The element type and length of each array in private memory. They are uninitialised.
    pub privates: Vec<(Ty, usize)>,
    /// Whether to mark loads of writable memory as volatile. It changes no meaning, but stops a
    /// faulty driver from rematerialising a load after the memory has changed.
    pub volatile_loads: bool,
    /// Whether it is known to write no element of a buffer twice.
    pub writes_once: bool,
    /// Whether no two work-groups make atomic accesses to one element.
    pub has_private_atomics: bool,
    /// The code.
    pub body: Block,
}

impl Kernel {
    /// The type of a value.
    pub fn ty(&self, value: Value) -> Ty {
        self.values[value.0 as usize]
    }

    /// The type of the elements of a buffer or an array.
    pub fn element(&self, memory: Memory) -> Ty {
        match memory {
            Memory::Local(i) => self.locals[i as usize].0,
            Memory::Private(i) => self.privates[i as usize].0,
            Memory::Param(i) => match self.params[i as usize] {
                Param::Buffer { ty, .. } | Param::Scalar(ty) => ty,
            },
        }
    }

    /// Whether loads from `memory` are to be marked as volatile.
    pub fn is_volatile(&self, memory: Memory) -> bool {
        self.volatile_loads && !self.is_constant(memory) && !matches!(memory, Memory::Private(_))
    }

    /// The bytes of local memory that a group takes, with each array aligned for vector accesses.
    pub fn local_bytes(&self) -> usize {
        self.locals.iter().map(|&(ty, len)| (ty.size() * len).next_multiple_of(16)).sum()
    }

    /// The bytes that its arguments take, with each aligned.
    pub fn argument_bytes(&self) -> usize {
        self.params.iter().fold(0, |bytes: usize, param| {
            let size = if let Param::Scalar(ty) = param { ty.size() } else { 8 };
            bytes.next_multiple_of(size) + size
        })
    }

    /// The bytes of private arrays that a work-item takes.
    pub fn private_bytes(&self) -> usize {
        self.privates.iter().map(|&(ty, len)| ty.size() * len).sum()
    }

    /// Whether the device must be able to update 64-bit elements atomically.
    pub fn has_wide_atomics(&self) -> bool {
        let mut found = false;
        visit(&self.body, &mut |stmt| {
            found |= matches!(*stmt, Stmt::Atomic { op, memory, .. }
                if op.is_update() && self.element(memory).size() == 8);
        });
        found
    }

    /// Whether what is read from `memory` stays the same while the kernel runs.
    pub fn is_constant(&self, memory: Memory) -> bool {
        matches!(memory, Memory::Param(i)
            if matches!(self.params[i as usize], Param::Buffer { writable: false, .. }))
    }
}
