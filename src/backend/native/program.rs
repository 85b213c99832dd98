//! A compiled kernel: a flat list of instructions on scalars, registers and masks.

use super::loops::{AtomicFn, FindFn, MAX_COLUMNS, MapFn, Moves, ReduceFn, ScalarFn, ScanFn};

/// A value that all running lanes share, in the low bits of a `u64`. The first scalars are the
/// kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar(pub u32);

/// A value for each lane. A register has a buffer of its own, but may point to memory instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u32);

/// The position of an instruction. Until the program is laid out, it is the number of a label.
pub type Target = u32;

/// How many masks enclose one. Each depth has one mask at a time, and depth 0 is the whole group.
pub type Depth = u32;

/// The size of a lane, as a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width(pub u8);

/// The element `memory[index]`.
#[derive(Clone, Copy)]
pub struct Place {
    /// Holds the address of a buffer or a local array.
    pub memory: Scalar,
    pub index: Scalar,
    pub width: Width,
    pub usage: Usage,
}

/// What a kernel does with some memory, which says how the cache should treat it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Local,
    /// A buffer that no two stores write at one place, in a kernel that reads no writable buffer.
    Output,
    /// Any other buffer.
    Global,
}

/// An elementwise function of registers. Operands that it does not take repeat the first.
#[derive(Clone, Copy)]
pub struct Map {
    pub f: MapFn,
    pub operands: [Reg; 3],
    pub to: Reg,
    pub width: Width,
    /// How many lines `f` prefetches in each chunk.
    pub lines: u8,
}

/// A register for each of some neighbouring elements.
#[derive(Clone, Copy)]
pub struct Columns {
    all: [Reg; MAX_COLUMNS],
    count: u8,
}

impl Columns {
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

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Inst {
    Copy { to: Scalar, from: Scalar },
    /// `a * b + c`, wrapping, which is most of the arithmetic on indices.
    MulAdd { to: Scalar, operands: [Scalar; 3] },
    /// The lesser of two `i64`, which cuts a block to its row.
    Min { to: Scalar, a: Scalar, b: Scalar },
    Apply { f: ScalarFn, to: Scalar, operands: [Scalar; 3] },
    LoadScalar { to: Scalar, place: Place },
    StoreScalar { place: Place, from: Scalar },
    Reduce { f: ReduceFn, to: Scalar, from: Reg, identity: Scalar },

    Splat { to: Reg, from: Scalar, width: Width },
    Ramp { to: Reg, base: Scalar, step: Scalar, width: Width },
    Map(Map),
    /// The index of lane 0 and the step from lane to lane have `spare` unused high bits.
    Find { f: FindFn, to: Scalar, from: Reg, wanted: Scalar, line: [Scalar; 2], spare: u8 },
    Ballot { to: Reg, from: Reg },
    SumBefore { f: ScanFn, to: Reg, from: Reg },
    Shuffle { to: Reg, from: Reg, distance: u32, width: Width },
    /// Copies the lanes of the mask at `depth` into a variable that was declared at `home`. It may
    /// swap their buffers instead if `from` `is_spent`.
    Assign { to: Reg, from: Reg, width: Width, depth: Depth, home: Depth, is_spent: bool },

    /// Lane 0 reads `place`, and each other lane `step` elements further. The register may point to
    /// the memory itself if that `is_stable` for as long as the register is read. Each load has
    /// its own `number`.
    Load { to: Reg, place: Place, step: Scalar, is_stable: bool, number: u32 },
    Store { place: Place, step: Scalar, from: Reg },
    /// Likewise for the elements from `place` on.
    LoadColumns { to: Columns, place: Place, step: Scalar, is_stable: bool, number: u32 },
    StoreColumns { place: Place, step: Scalar, from: Columns },
    /// A map and the store of its result, which goes straight to memory if it can.
    MapStore { map: Map, place: Place, step: Scalar },
    /// Each lane reads `index` elements beyond `place`.
    Gather { to: Reg, place: Place, index: Reg },
    Scatter { place: Place, index: Reg, from: Reg },
    /// Each lane accesses the element that is `step` further than its neighbour's, plus its own
    /// index. The operands are that index and two values.
    Atomic { f: AtomicFn, to: Reg, memory: Scalar, step: Scalar, operands: [Reg; 3] },

    Jump { to: Target },
    JumpUnless { cond: Scalar, to: Target },
    /// Compares two `i64`, as a counted loop does.
    JumpUnlessLess { a: Scalar, b: Scalar, to: Target },
    /// Goes back to the start of a loop, one turn of which has this cost for each lane.
    Repeat { to: Target, cost: u32 },
    /// Keeps the first `count` running lanes as the mask at `depth`, or jumps if there are none.
    Limit { count: Scalar, depth: Depth, otherwise: Target },
    /// Likewise for the running lanes that `f` keeps, given `cond`.
    Narrow { f: MapFn, cond: Reg, depth: Depth, otherwise: Target },
    /// Goes back to the mask at `depth`.
    Widen { depth: Depth },
    End,
}

impl Inst {
    /// Calls `f` on each register that the instruction names.
    pub fn registers(&mut self, mut f: impl FnMut(&mut Reg)) {
        match self {
            Self::Map(map) | Self::MapStore { map, .. } => {
                map.operands.iter_mut().chain([&mut map.to]).for_each(f)
            }
            Self::Atomic { to, operands, .. } => operands.iter_mut().chain([to]).for_each(f),
            Self::LoadColumns { to: columns, .. } | Self::StoreColumns { from: columns, .. } => {
                columns.all[..columns.count.into()].iter_mut().for_each(f)
            }
            Self::Shuffle { to: a, from: b, .. }
            | Self::Ballot { to: a, from: b }
            | Self::SumBefore { to: a, from: b, .. }
            | Self::Assign { to: a, from: b, .. }
            | Self::Gather { to: a, index: b, .. }
            | Self::Scatter { index: a, from: b, .. } => [a, b].into_iter().for_each(f),
            Self::Reduce { from: a, .. }
            | Self::Find { from: a, .. }
            | Self::Splat { to: a, .. }
            | Self::Ramp { to: a, .. }
            | Self::Load { to: a, .. }
            | Self::Store { from: a, .. }
            | Self::Narrow { cond: a, .. } => f(a),
            _ => {}
        }
    }

    /// Where the instruction may jump to.
    pub fn target(&mut self) -> Option<&mut Target> {
        match self {
            Self::Jump { to }
            | Self::JumpUnless { to, .. }
            | Self::JumpUnlessLess { to, .. }
            | Self::Repeat { to, .. } => Some(to),
            Self::Limit { otherwise, .. } | Self::Narrow { otherwise, .. } => Some(otherwise),
            _ => None,
        }
    }

    /// The memory that the instruction writes.
    pub fn written(&self) -> Option<Scalar> {
        match self {
            Self::StoreScalar { place, .. }
            | Self::Store { place, .. }
            | Self::StoreColumns { place, .. }
            | Self::MapStore { place, .. }
            | Self::Scatter { place, .. } => Some(place.memory),
            Self::Atomic { memory, .. } => Some(*memory),
            _ => None,
        }
    }
}

/// How much a register's buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Room {
    /// One chunk, for a scalar that meets a vector.
    Chunk(Width),
    /// A lane for each work-item.
    Group(Width),
}

impl Program {
    /// The scalar that holds the address of each array, and its bytes in a group of this size.
    pub fn arrays(&self, group_size: usize) -> impl Iterator<Item = (Scalar, usize)> {
        let shared = self.locals.len() - self.privates;
        let copies = move |i| if i < shared { 1 } else { group_size };
        self.locals.iter().enumerate().map(move |(i, &(at, bytes))| (at, bytes * copies(i)))
    }
}

pub struct Program {
    /// From 0 on, what a thread runs once in a launch. From `entry` on, what it runs for a group.
    pub code: Vec<Inst>,
    pub entry: usize,
    /// The first value of every scalar.
    pub scalars: Vec<u64>,
    pub group_id: Scalar,
    pub group_size: Scalar,
    /// The scalar that holds the address of each local array, and the array's bytes.
    pub locals: Vec<(Scalar, usize)>,
    /// How many of the last local arrays have those bytes for each lane.
    pub privates: usize,
    pub registers: Vec<Room>,
    /// The greatest depth of a mask.
    pub depth: Depth,
    /// By [`Width`].
    pub moves: [Moves; 4],
    /// The time for one lane if each loop turns once, where adding two `f32` takes 1.
    pub cost: usize,
    pub has_loops: bool,
    /// Whether some map prefetches. It then hides memory better than a reduction would.
    pub has_long_maps: bool,
    /// How many instructions load along the lanes. Each has a number below this.
    pub loads: u32,
}
