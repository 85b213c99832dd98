//! Generates a loop: linear-scan register allocation with no spilling, a main loop of whole
//! vectors, and one masked iteration for the tail.
//!
//! An iteration takes 16 lanes, or 8 if some value has 8 bytes. A `bool` is a mask register. A leaf
//! is loaded where it is first used, and uniform ones are hoisted into the registers that are
//! spare.

use super::body::{Body, Leaf, Step};
use super::encode::Prefix::{P66, PF2, PF3};
use super::encode::{Encoder, Masking, Opcode, Operand, Register};
use super::select::{Form, float, select, sized};
use foldhash::HashMap;
use smallvec::SmallVec;
use usm_kernels::ir::{Rvalue, Ty, Value};

/// The vector registers below this are allocated. It and the next two hold a step's uniform
/// operands.
const SCRATCH: Register = 27;
/// The vector registers for the two halves of interleaved pairs.
const PAIRS: [Register; 2] = [30, 31];
/// The mask register with the lanes of the iteration.
const ACTIVE: Register = 1;
const SCRATCH_MASK: Register = 7;
const FREE_MASKS: u32 = 0b111_1100;

/// How far ahead of a load its memory is prefetched, in bytes.
const PREFETCH_DISTANCE: usize = 2048;

/// For vectors of 8 and of 16 lanes, the permutations of two that give the even lanes, the odd
/// lanes, and the low and the high halves interleaved.
static PERMUTATIONS: [[[u8; 16]; 4]; 2] = [permutations(8), permutations(16)];

const fn permutations(lanes: u8) -> [[u8; 16]; 4] {
    let (mut all, mut lane) = ([[0; 16]; 4], 0);
    while lane < lanes {
        let (at, interleaved) = (lane as usize, lane / 2 + lane % 2 * lanes);
        (all[0][at], all[1][at]) = (2 * lane, 2 * lane + 1);
        (all[2][at], all[3][at]) = (interleaved, interleaved + lanes / 2);
        lane += 1;
    }
    all
}

/// A uniform leaf, and the bytes in each of its lanes.
type Broadcast = (Leaf, usize);

/// The code and its lanes in one iteration, unless registers run out.
pub fn generate(body: &Body<'_>) -> Option<(Vec<u8>, usize)> {
    let results = body.steps.iter().filter_map(|step| match step {
        Step::Compute(value, _) => Some(value),
        _ => None,
    });
    let is_wide = results.chain(body.leaves.keys()).any(|&value| body.ty(value).size() == 8);
    let lanes = if is_wide { 8 } else { 16 };
    let trial = Iteration::generate(body, lanes, false, &[])?;
    let spare = (trial.registers_used..SCRATCH).rev();
    let hoisted: Vec<_> = trial.broadcasts.into_iter().zip(spare).collect();

    let mut code = Encoder::default();
    hoisted.iter().for_each(|&(leaf, to)| broadcast(&mut code, leaf, to, Masking::All));
    code.set_rax((1 << lanes) - 1);
    code.mask_from_rax(ACTIVE);
    code.repeat(&Iteration::generate(body, lanes, false, &hoisted)?.code.bytes, lanes as u8);
    code.load_rax(0);
    code.mask_from_rax(ACTIVE);
    code.unless_rax_is_zero(&Iteration::generate(body, lanes, true, &hoisted)?.code.bytes);
    code.leave();
    Some((code.bytes, lanes))
}

fn broadcast(code: &mut Encoder, (leaf, size): Broadcast, to: Register, masking: Masking) {
    let (bytes, from) = match leaf {
        Leaf::Uniform(number) => ([0x78, 0x79, 0x58, 0x59], Operand::Scalar(number)),
        Leaf::Element(slot) => {
            code.load_rax(slot);
            ([0x78, 0x79, 0x58, 0x59], Operand::AtRax)
        }
        Leaf::Constant(bits) => {
            code.set_rax(bits);
            ([0x7a, 0x7b, 0x7c, 0x7c], Operand::Register(0))
        }
        _ => unreachable!("the leaf is uniform"),
    };
    code.evex(Opcode(2, P66, bytes[size.ilog2() as usize], size == 8), 64, (to, 0, from), masking);
}

/// `vmovdqu` for lanes of this size. The byte says whether it loads or stores.
fn transfer(byte: u8, size: usize) -> Opcode {
    Opcode(1, if size < 4 { PF2 } else { PF3 }, byte, size == 2 || size == 8)
}
const LOAD: u8 = 0x6f;
const STORE: u8 = 0x7f;

/// The code of one iteration, as it is generated.
struct Iteration<'a> {
    body: &'a Body<'a>,
    lanes: usize,
    is_tail: bool,
    hoisted: &'a [(Broadcast, Register)],
    code: Encoder,
    /// The last step that reads each value.
    last_use: HashMap<Value, usize>,
    /// The register of each live value.
    live: HashMap<Value, Register>,
    /// The free vector registers and the free mask registers, as sets.
    free: [u32; 2],
    registers_used: Register,
    /// The uniform leaves that it needed.
    broadcasts: Vec<Broadcast>,
}

impl<'a> Iteration<'a> {
    fn generate(
        body: &'a Body<'a>,
        lanes: usize,
        is_tail: bool,
        hoisted: &'a [(Broadcast, Register)],
    ) -> Option<Self> {
        let uses = body.steps.iter().enumerate();
        let uses = uses.flat_map(|(at, step)| step.operands().into_iter().map(move |v| (v, at)));
        let mut this = Self {
            body,
            lanes,
            is_tail,
            hoisted,
            code: Encoder::default(),
            last_use: uses.collect(),
            live: HashMap::default(),
            free: [(1 << (SCRATCH as usize - hoisted.len())) - 1, FREE_MASKS],
            registers_used: 0,
            broadcasts: Vec::new(),
        };
        for (at, step) in body.steps.iter().enumerate() {
            this.step(at, step)?;
        }
        Some(this)
    }

    fn step(&mut self, at: usize, step: &Step) -> Option<()> {
        let body = self.body;
        // A store may overwrite what a later step reads.
        if matches!(step, Step::Store(..)) {
            for value in body.steps[at..].iter().flat_map(Step::operands) {
                if matches!(body.leaves.get(&value), Some(Leaf::Memory(_) | Leaf::Pairs(..))) {
                    self.operand(value, SCRATCH)?;
                }
            }
        }
        let values = step.operands();
        let operands =
            values.iter().zip(SCRATCH..).map(|(&value, spare)| self.operand(value, spare));
        let operands: SmallVec<[Register; 3]> = operands.collect::<Option<_>>()?;
        match *step {
            Step::Compute(value, ref rvalue) => {
                let to = self.allocate(value)?;
                self.compute(rvalue, body.ty(value), to, &operands);
            }
            Step::Output(slot, _) | Step::Store(slot, _) => {
                self.store(slot, body.ty(values[0]), &operands)
            }
        }
        let Self { live, last_use, free, .. } = self;
        live.retain(|&value, &mut register| {
            let is_needed = last_use.get(&value).is_some_and(|&last| last > at);
            free[usize::from(body.ty(value) == Ty::Bool)] |= u32::from(!is_needed) << register;
            is_needed
        });
        Some(())
    }

    fn allocate(&mut self, value: Value) -> Option<Register> {
        let is_mask = self.body.ty(value) == Ty::Bool;
        let free = &mut self.free[usize::from(is_mask)];
        let register = (*free != 0).then(|| free.trailing_zeros() as Register)?;
        *free &= *free - 1;
        if !is_mask {
            self.registers_used = self.registers_used.max(register + 1);
        }
        self.live.insert(value, register);
        Some(register)
    }

    /// The register with a uniform leaf: its own if it was hoisted, and otherwise `spare`.
    fn uniform(&mut self, leaf: Broadcast, spare: Register) -> Register {
        if let Some(&(_, register)) = self.hoisted.iter().find(|(hoisted, _)| *hoisted == leaf) {
            return register;
        }
        if !self.broadcasts.contains(&leaf) {
            self.broadcasts.push(leaf);
        }
        broadcast(&mut self.code, leaf, spare, Masking::All);
        spare
    }

    /// The register that holds a value for this step. It may use `spare`.
    fn operand(&mut self, value: Value, spare: Register) -> Option<Register> {
        if let Some(&register) = self.live.get(&value) {
            return Some(register);
        }
        let (leaf, ty) = (self.body.leaves[&value], self.body.ty(value));
        let (size, is_mask) = (ty.size(), ty == Ty::Bool);
        let vector = match leaf {
            Leaf::Uniform(_) | Leaf::Element(_) | Leaf::Constant(_) => {
                self.uniform((leaf, size), spare)
            }
            Leaf::Pairs(slot, values) => {
                let to = [self.allocate(values[0])?, self.allocate(values[1])?];
                (0..2).for_each(|half| self.access_pairs(LOAD, slot, ty, half, PAIRS[half]));
                (0..2).for_each(|part| self.permute(part, ty, to[part], PAIRS));
                to[usize::from(value == values[1])]
            }
            Leaf::Register(slot) | Leaf::Memory(slot) => {
                let is_in_r8 = matches!(leaf, Leaf::Register(_));
                let to = if is_mask { spare } else { self.allocate(value)? };
                let element = |bytes| Operand::Element { is_in_r8, size, bytes };
                self.code.load_rax(slot);
                if is_in_r8 {
                    self.code.mask_lane(slot + 1);
                } else if !self.is_tail {
                    self.code.prefetch(element(PREFETCH_DISTANCE));
                }
                let masking = self.masking(size, Masking::Zero);
                self.emit(transfer(LOAD, size), size, (to, 0, element(0)), masking);
                to
            }
        };
        if !is_mask {
            return Some(vector);
        }
        let (to, test) = (self.allocate(value)?, Opcode(2, P66, 0x26, false));
        self.emit(test, 1, (to, vector, Operand::Register(vector)), Masking::All);
        Some(to)
    }

    /// An access needs a mask in the tail, and where its lanes do not fill the shortest vector.
    fn masking(&self, size: usize, kind: fn(Register) -> Masking) -> Masking {
        if self.is_tail || size * self.lanes < 16 { kind(ACTIVE) } else { Masking::All }
    }

    /// An instruction whose widest lanes have `size` bytes.
    fn emit(
        &mut self,
        opcode: Opcode,
        size: usize,
        operands: (Register, Register, Operand),
        masking: Masking,
    ) {
        self.code.evex(opcode, size * self.lanes, operands, masking);
    }

    /// Loads or stores the first or the second of the two vectors that an iteration's pairs fill.
    fn access_pairs(&mut self, byte: u8, slot: usize, ty: Ty, half: usize, register: Register) {
        let (size, bytes) = (ty.size(), half * ty.size() * self.lanes);
        let element = |bytes| Operand::Element { is_in_r8: true, size, bytes };
        self.code.load_rax(slot);
        self.code.double_lane();
        let masking = if self.is_tail {
            self.code.load_mask(SCRATCH_MASK, 1 + half);
            if byte == LOAD { Masking::Zero(SCRATCH_MASK) } else { Masking::Merge(SCRATCH_MASK) }
        } else {
            self.code.prefetch(element(bytes + PREFETCH_DISTANCE));
            Masking::All
        };
        self.emit(transfer(byte, size), size, (register, 0, element(bytes)), masking);
    }

    /// Applies one of the [`PERMUTATIONS`] to two vectors, neither of which is `to`.
    fn permute(&mut self, which: usize, ty: Ty, to: Register, [a, b]: [Register; 2]) {
        let (indices, size) = (&PERMUTATIONS[self.lanes / 16][which], ty.size());
        self.code.set_rax(indices.as_ptr() as u64);
        let extend = Opcode(2, P66, if size == 8 { 0x32 } else { 0x31 }, false);
        self.emit(extend, size, (to, 0, Operand::AtRax), Masking::All);
        self.emit(sized(2, 0x76, ty), size, (to, a, Operand::Register(b)), Masking::All);
    }

    fn store(&mut self, slot: usize, ty: Ty, from: &[Register]) {
        let (size, spare) = (ty.size(), PAIRS[0]);
        if let &[first, second] = from {
            for half in 0..2 {
                self.permute(2 + half, ty, spare, [first, second]);
                self.access_pairs(STORE, slot, ty, half, spare);
            }
            return;
        }
        if ty == Ty::Bool {
            broadcast(&mut self.code, (Leaf::Constant(1), 1), spare, Masking::Zero(from[0]));
        }
        let from = if ty == Ty::Bool { spare } else { from[0] };
        self.code.load_rax(slot);
        let element = Operand::Element { is_in_r8: false, size, bytes: 0 };
        let masking = self.masking(size, Masking::Merge);
        self.emit(transfer(STORE, size), size, (from, 0, element), masking);
    }

    /// `to` is none of the operands.
    fn compute(&mut self, rvalue: &Rvalue, ty: Ty, to: Register, operands: &[Register]) {
        let sizes = rvalue.operands().into_iter().map(|value| self.body.ty(value).size());
        let (size, all) = (sizes.fold(ty.size(), usize::max), Masking::All);
        let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(0));
        let (from, copy) = (Operand::Register, transfer(LOAD, ty.size()));
        let mut immediate = None;
        match select(rvalue, ty, self.body.types).expect("the operation is supported") {
            Form::Move => self.emit(copy, size, (to, 0, from(a)), all),
            Form::Unary(opcode, byte) => {
                self.emit(opcode, size, (to, 0, from(a)), all);
                immediate = byte;
            }
            Form::Narrowing(opcode, byte) => {
                self.emit(opcode, size, (a, 0, from(to)), all);
                immediate = byte;
            }
            Form::Binary(opcode, byte) => {
                self.emit(opcode, size, (to, a, from(b)), all);
                immediate = byte;
            }
            Form::WithConstant(opcode, bits) => {
                let constant = self.uniform((Leaf::Constant(bits), size), to);
                self.emit(opcode, size, (to, constant, from(a)), all);
            }
            Form::Extreme(opcode) => {
                const UNORDERED: u8 = 3;
                self.emit(opcode, size, (to, a, from(b)), all);
                self.emit(float(0xc2, ty), size, (SCRATCH_MASK, a, from(a)), all);
                self.code.raw(&[UNORDERED]);
                self.emit(copy, size, (to, 0, from(a)), Masking::Merge(SCRATCH_MASK));
            }
            Form::CopySign => {
                // `vpternlog`, with the truth table of `if sign { b } else { a }` for each bit.
                broadcast(&mut self.code, (Leaf::Constant(1 << (ty.bits() - 1)), size), to, all);
                self.emit(sized(3, 0x25, ty), size, (to, b, from(a)), all);
                immediate = Some(0xca);
            }
            Form::Fma => {
                self.emit(copy, size, (to, 0, from(a)), all);
                self.emit(sized(2, 0xa8, ty), size, (to, b, from(c)), all);
            }
            Form::Select => {
                let blend = Opcode(2, P66, if size < 4 { 0x66 } else { 0x64 }, copy.3);
                self.emit(blend, size, (to, c, from(b)), Masking::Merge(a));
            }
            Form::FromBool(bits) => {
                let one = self.uniform((Leaf::Constant(bits), size), to);
                self.emit(copy, size, (to, 0, from(one)), Masking::Zero(a));
            }
            Form::Logic(byte) => match *operands {
                [first, second] => self.code.logic(byte, to, Some(first), second),
                _ => self.code.logic(byte, to, None, a),
            },
        }
        self.code.raw(immediate.as_slice());
    }
}
