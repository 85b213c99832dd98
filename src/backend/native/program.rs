//! The bytecode of the SIMD interpreter: a flat list of instructions for a register machine.
//!
//! The machine runs one work-group, with a lane for each work-item. It has three kinds of state:
//!
//! - [`Scalar`] registers hold values that are uniform, that is, equal in all active lanes.
//! - Vector registers ([`Reg`]) hold a value for each lane.
//! - A stack of execution masks says which lanes are active under divergent control flow.
//!
//! For example, `if i < n { y[i] = a * x[i] }`, where `i` is the global id, is roughly:
//!
//! ```text
//! prologue   Splat        r0 = a, and likewise n
//! body       MulAdds      s0 = group_id * group_size
//!            Ramp         r1 = s0 + lane
//!            Map          r2 = r1 < n
//!            MaskWhere    r2, or jump to L if no lane is left
//!            Load         r3 = x[s0 + lane]
//!            MapStore     y[s0 + lane] = r0 * r3
//!         L: RestoreMask
//! ```

use super::jit::Code;
use usm_simd::{AtomicFn, FindFn, MAX_COLUMNS, MapFn, Moves, ReduceFn, ScalarFn, ScanFn};

/// A scalar register. It holds a uniform value in the low bits of a `u64`. The first scalar
/// registers are the kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar(pub u32);

/// A vector register, with a value for each lane. It owns a buffer, but after a load it may point
/// to the loaded memory instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u32);

/// The index of an instruction. Until the assembler resolves labels, it is a label.
pub type Target = u32;

/// A position in the stack of execution masks. Depth 0 is the whole group.
pub type Depth = u32;

/// The base-2 logarithm of a lane's size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width(pub u8);

/// The address of the element `memory[index]`.
#[derive(Clone, Copy)]
pub struct Address {
    /// Holds the base address of a buffer or a local array.
    pub memory: Scalar,
    pub index: Scalar,
    pub width: Width,
    pub usage: Usage,
}

/// How a kernel uses an array, which decides on prefetching and non-temporal stores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// Local memory, which is already in the cache.
    Local,
    /// A buffer that is written once and not read back, so it may take non-temporal stores.
    Output,
    /// Any other buffer.
    Global,
}

/// An elementwise function of up to three vector registers. Unused operands repeat the first.
#[derive(Clone, Copy)]
pub struct Map {
    pub f: MapFn,
    pub operands: [Reg; 3],
    pub to: Reg,
    pub width: Width,
    /// How many cache lines `f` prefetches for every 32 lanes.
    pub prefetch_lines: u8,
}

/// The registers of an interleaved access, one for each consecutive element.
#[derive(Clone, Copy)]
pub struct RegList {
    all: [Reg; MAX_COLUMNS],
    count: u8,
}

impl RegList {
    pub fn new(registers: &[Reg]) -> Self {
        let mut all = [Reg(0); MAX_COLUMNS];
        all[..registers.len()].copy_from_slice(registers);
        Self { all, count: registers.len() as u8 }
    }

    #[inline(always)]
    pub fn registers(&self) -> &[Reg] {
        &self.all[..self.count.into()]
    }
}

/// Several loads, maps and stores as one loop of machine code.
pub struct FusedLoop {
    pub code: Code,
    /// What goes into the code's table, in order.
    pub operands: Vec<LoopOperand>,
    pub repeat: Option<Repeat>,
}

/// Runs a [`FusedLoop`] whose operands are all memory several times, with its addresses advanced.
pub struct Repeat {
    /// It is at least 1.
    pub count: Scalar,
    /// For each operand, the elements from one of its addresses to the next.
    pub steps: Vec<Scalar>,
    /// That of one run for one lane.
    pub cost: u32,
}

/// An operand of a [`FusedLoop`]. If the loop accesses memory, that is contiguous and the active
/// lanes have no gaps.
pub enum LoopOperand {
    Input(Reg),
    Output(Reg),
    Load(Address),
    /// The register is a staging buffer, used only if the store is non-temporal.
    Store(Address, Reg),
    StorePairs(Address),
}

impl LoopOperand {
    pub fn address(&self) -> Option<Address> {
        match *self {
            Self::Input(_) | Self::Output(_) => None,
            Self::Load(address) | Self::Store(address, _) | Self::StorePairs(address) => {
                Some(address)
            }
        }
    }
}

/// An instruction. They are in four sets: scalar, vector, memory and control flow.
#[rustfmt::skip]
pub enum Inst {
    Copy { to: Scalar, from: Scalar },
    /// For each `[to, a, b, c]` in turn, `to = a * b + c`, wrapping. Most index arithmetic is this.
    MulAdds(Vec<[Scalar; 4]>),
    /// The lesser of two `i64`, as in clamping a block's length to what is left of its row.
    Min { to: Scalar, a: Scalar, b: Scalar },
    /// Any other function of scalars.
    Apply { f: ScalarFn, to: Scalar, operands: [Scalar; 3] },
    LoadScalar { to: Scalar, address: Address },
    StoreScalar { address: Address, from: Scalar },
    /// Reduces the active lanes.
    Reduce { f: ReduceFn, to: Scalar, from: Reg, identity: Scalar },

    /// Broadcasts a scalar to all lanes.
    Splat { to: Reg, from: Scalar, width: Width },
    /// `base + stride * lane`
    Ramp { to: Reg, base: Scalar, stride: Scalar, width: Width },
    Map(Map),
    Loop(Box<FusedLoop>),
    /// The least index among the active lanes where `from` is `wanted` or NaN. `index` is an affine
    /// value's base and stride, which are sign-extended over their top `unused_bits`.
    Find { f: FindFn, to: Scalar, from: Reg, wanted: Scalar, index: [Scalar; 2], unused_bits: u8 },
    /// For each sub-group of 32 lanes, a bit mask of the lanes where `from` is true.
    Ballot { to: Reg, from: Reg },
    /// The inclusive prefix sum over the active lanes.
    Scan { f: ScanFn, to: Reg, from: Reg },
    /// Each lane reads lane `lane ^ xor_mask`.
    Shuffle { to: Reg, from: Reg, xor_mask: u32, width: Width },
    /// A masked move: copies the lanes of the mask at `depth` to a variable, whose other lanes
    /// under the mask at `declared_at` are kept. If there are no such others, and this
    /// `is_last_use` of `from`, the two registers swap buffers instead.
    Assign { to: Reg, from: Reg, width: Width, depth: Depth, declared_at: Depth, is_last_use: bool },

    /// A strided load: each lane reads `stride * lane` elements past `address`. If `can_alias`, the
    /// memory does not change while the register is live, so a unit-stride load only points the
    /// register at it. `load_id` identifies the instruction to the prefetcher.
    Load { to: Reg, address: Address, stride: Scalar, can_alias: bool, load_id: u32 },
    /// A strided store.
    Store { address: Address, stride: Scalar, from: Reg },
    /// A strided load of several consecutive elements for each lane, into a register each.
    LoadInterleaved { to: RegList, address: Address, stride: Scalar, can_alias: bool, load_id: u32 },
    /// A strided store of several consecutive elements for each lane, from a register each.
    StoreInterleaved { address: Address, stride: Scalar, from: RegList },
    /// A map fused with the store of its result. At unit stride it writes straight to memory.
    MapStore { map: Map, address: Address, stride: Scalar },
    /// Each lane reads the element that is its `index` past `address`.
    Gather { to: Reg, address: Address, index: Reg },
    Scatter { address: Address, index: Reg, from: Reg },
    /// Each lane accesses `memory[index + stride * lane]`. The operands are `index` and up to two
    /// values.
    Atomic { f: AtomicFn, to: Reg, memory: Scalar, stride: Scalar, operands: [Reg; 3] },

    Jump { to: Target },
    JumpUnless { cond: Scalar, to: Target },
    /// A fused compare and branch on two `i64`, for counted loops.
    JumpUnlessLess { a: Scalar, b: Scalar, to: Target },
    /// Jumps back to the start of a loop. `cost` is that of one iteration for one lane.
    Backedge { to: Target, cost: u32 },
    /// Deactivates the lanes from `count` on, and saves the result as the mask at `depth`. Jumps to
    /// `otherwise` if no lane is left.
    MaskPrefix { count: Scalar, depth: Depth, otherwise: Target },
    /// As `MaskPrefix`, but keeps the lanes where `f(active, cond)` is true.
    MaskWhere { f: MapFn, cond: Reg, depth: Depth, otherwise: Target },
    /// Makes the mask at `depth` current again, where control flow reconverges.
    RestoreMask { depth: Depth },
    End,
}

impl Inst {
    /// Calls `f` on each register that the instruction names.
    pub fn registers(&mut self, mut f: impl FnMut(&mut Reg)) {
        match self {
            Self::Map(map) | Self::MapStore { map, .. } => {
                map.operands.iter_mut().chain([&mut map.to]).for_each(f)
            }
            Self::Loop(fused) => fused.operands.iter_mut().for_each(|operand| match operand {
                LoopOperand::Input(reg) | LoopOperand::Output(reg) | LoopOperand::Store(_, reg) => {
                    f(reg)
                }
                LoopOperand::Load(_) | LoopOperand::StorePairs(_) => {}
            }),
            Self::Atomic { to, operands, .. } => operands.iter_mut().chain([to]).for_each(f),
            Self::LoadInterleaved { to: columns, .. }
            | Self::StoreInterleaved { from: columns, .. } => {
                columns.all[..columns.count.into()].iter_mut().for_each(f)
            }
            Self::Shuffle { to: a, from: b, .. }
            | Self::Ballot { to: a, from: b }
            | Self::Scan { to: a, from: b, .. }
            | Self::Assign { to: a, from: b, .. }
            | Self::Gather { to: a, index: b, .. }
            | Self::Scatter { index: a, from: b, .. } => [a, b].into_iter().for_each(f),
            Self::Reduce { from: a, .. }
            | Self::Find { from: a, .. }
            | Self::Splat { to: a, .. }
            | Self::Ramp { to: a, .. }
            | Self::Load { to: a, .. }
            | Self::Store { from: a, .. }
            | Self::MaskWhere { cond: a, .. } => f(a),
            _ => {}
        }
    }

    /// Where the instruction may jump to.
    pub fn target(&mut self) -> Option<&mut Target> {
        match self {
            Self::Jump { to }
            | Self::JumpUnless { to, .. }
            | Self::JumpUnlessLess { to, .. }
            | Self::Backedge { to, .. } => Some(to),
            Self::MaskPrefix { otherwise, .. } | Self::MaskWhere { otherwise, .. } => {
                Some(otherwise)
            }
            _ => None,
        }
    }

    /// Calls `f` on the memory that the instruction writes.
    pub fn written(&self, mut f: impl FnMut(Scalar)) {
        match self {
            Self::StoreScalar { address, .. }
            | Self::Store { address, .. }
            | Self::StoreInterleaved { address, .. }
            | Self::MapStore { address, .. }
            | Self::Scatter { address, .. } => f(address.memory),
            Self::Atomic { memory, .. } => f(*memory),
            Self::Loop(fused) => {
                for operand in &fused.operands {
                    if let LoopOperand::Store(to, _) | LoopOperand::StorePairs(to) = operand {
                        f(to.memory);
                    }
                }
            }
            _ => {}
        }
    }
}

/// A register class, which gives the size of a vector register's buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegClass {
    /// 32 equal lanes, for a uniform operand of a vector instruction.
    Splat(Width),
    /// A lane for each work-item.
    Vector(Width),
}

/// A compiled kernel.
pub struct Program {
    /// The prologue, then from `entry` on the body. Both finish with `End`. A thread runs the
    /// prologue once in a launch, and the body once for each work-group.
    pub code: Vec<Inst>,
    pub entry: usize,
    /// The initial value of each scalar register.
    pub scalars: Vec<u64>,
    pub group_id: Scalar,
    pub group_size: Scalar,
    /// The scalar that holds the address of each local array, and the array's bytes.
    pub locals: Vec<(Scalar, usize)>,
    /// How many of the last `locals` are private arrays, whose size is given for one lane.
    pub privates: usize,
    pub registers: Vec<RegClass>,
    /// The greatest depth of a mask.
    pub depth: Depth,
    /// By [`Width`].
    pub moves: [Moves; 4],
    /// The estimated time for one lane if each loop runs once, in additions of `f32`.
    pub cost: usize,
    pub has_loops: bool,
    /// Whether some map prefetches. Reductions then do not, because a map hides latency better.
    pub has_long_maps: bool,
    /// The number of strided loads. Every `load_id` is less.
    pub loads: u32,
}

impl Program {
    /// The scalar that holds the address of each array, and its bytes in a group of this size.
    pub fn arrays(&self, group_size: usize) -> impl Iterator<Item = (Scalar, usize)> {
        let shared = self.locals.len() - self.privates;
        let copies = move |i| if i < shared { 1 } else { group_size };
        self.locals.iter().enumerate().map(move |(i, &(at, bytes))| (at, bytes * copies(i)))
    }
}
