//! Collects a program's instructions, labels and virtual registers. It folds constants in scalar
//! arithmetic, and hoists whatever is invariant over a launch into the prologue.

use crate::backend::native::program::{Depth, Inst, Program, Reg, RegClass, Scalar, Target, Width};
use foldhash::{HashMap, HashSet};
use usm_kernels::ir::{Kernel, Memory, Ty};
use usm_simd::{Handler, Isa, Moves};

pub fn width(ty: Ty) -> Width {
    Width(ty.size().ilog2() as u8)
}

/// When a scalar register's value becomes known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BindingTime {
    Compile,
    Launch,
    Group,
}

pub struct Assembler {
    pub prologue: Vec<Inst>,
    pub body: Vec<Inst>,
    /// The position in the body of each label.
    pub labels: Vec<usize>,
    pub registers: Vec<RegClass>,
    /// The positions of the `Assign`s that copy a variable into a value.
    pub var_reads: Vec<usize>,
    pub group_id: Scalar,
    pub group_size: Scalar,
    pub depth: Depth,
    pub loads: u32,
    /// The total cost of the body so far, for one lane.
    pub cost: usize,
    scalars: Vec<(u64, BindingTime)>,
    locals: Vec<(Scalar, usize)>,
    constants: HashMap<u64, Scalar>,
    splats: HashMap<(Scalar, Width), Reg>,
}

impl Assembler {
    pub fn new(kernel: &Kernel) -> Self {
        let params = kernel.params.len() as u32;
        let locals = (kernel.locals.iter().zip(params + 2..))
            .map(|(&(ty, len), scalar)| (Scalar(scalar), ty.size() * len));
        let mut scalars = vec![(0, BindingTime::Launch); params as usize + 2 + kernel.locals.len()];
        scalars[params as usize].1 = BindingTime::Group;
        Self {
            prologue: Vec::new(),
            body: Vec::new(),
            labels: Vec::new(),
            registers: Vec::new(),
            var_reads: Vec::new(),
            group_id: Scalar(params),
            group_size: Scalar(params + 1),
            depth: 0,
            loads: 0,
            cost: 0,
            scalars,
            locals: locals.collect(),
            constants: HashMap::default(),
            splats: HashMap::default(),
        }
    }

    /// The scalar register that holds an array's base address.
    pub fn base(&self, memory: Memory) -> Scalar {
        match memory {
            Memory::Param(i) => Scalar(i),
            Memory::Local(i) => self.locals[i as usize].0,
            Memory::Private(_) => unreachable!("private arrays have become local ones"),
        }
    }

    pub fn push(&mut self, inst: Inst, cost: u32) {
        self.body.push(inst);
        self.cost += cost as usize;
    }

    pub fn label(&mut self) -> Target {
        self.labels.push(0);
        self.labels.len() as Target - 1
    }

    /// Binds a label to the next instruction.
    pub fn bind(&mut self, label: Target) {
        self.labels[label as usize] = self.body.len();
    }

    pub fn register(&mut self, reg_class: RegClass) -> Reg {
        self.registers.push(reg_class);
        Reg(self.registers.len() as u32 - 1)
    }

    fn new_scalar(&mut self, bits: u64, known: BindingTime) -> Scalar {
        self.scalars.push((bits, known));
        Scalar(self.scalars.len() as u32 - 1)
    }

    /// A scalar for an instruction of the body to write.
    pub fn scalar(&mut self) -> Scalar {
        self.new_scalar(0, BindingTime::Group)
    }

    pub fn constant(&mut self, bits: u64) -> Scalar {
        if let Some(&known) = self.constants.get(&bits) {
            return known;
        }
        let scalar = self.new_scalar(bits, BindingTime::Compile);
        self.constants.insert(bits, scalar);
        scalar
    }

    /// The value of a scalar, if that is known already.
    pub fn bits(&self, scalar: Scalar) -> Option<u64> {
        let (bits, known) = self.scalars[scalar.0 as usize];
        (known == BindingTime::Compile).then_some(bits)
    }

    fn is_invariant(&self, scalar: Scalar) -> bool {
        self.scalars[scalar.0 as usize].1 != BindingTime::Group
    }

    /// Emits a scalar instruction, in the prologue if its operands are invariant. No scalar
    /// function can trap, so hoisting one out of a branch is safe.
    fn compute(&mut self, operands: [Scalar; 3], inst: impl FnOnce(Scalar) -> Inst) -> Scalar {
        let is_invariant = operands.iter().all(|&operand| self.is_invariant(operand));
        let to =
            self.new_scalar(0, if is_invariant { BindingTime::Launch } else { BindingTime::Group });
        if is_invariant { &mut self.prologue } else { &mut self.body }.push(inst(to));
        to
    }

    pub fn apply(&mut self, handler: Handler, operands: &[Scalar]) -> Scalar {
        let operands = padded(operands);
        self.compute(operands, |to| Inst::Apply { f: handler.scalar, to, operands })
    }

    /// The lesser of two `i64`.
    pub fn min(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.compute([a, b, b], |to| Inst::Min { to, a, b })
    }

    /// `a * b + c`. It serves integers of every width, because only a scalar's low bits are read.
    pub fn mul_add(&mut self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        match [a, b, c].map(|scalar| self.bits(scalar)) {
            [Some(a), Some(b), Some(c)] => self.constant(a.wrapping_mul(b).wrapping_add(c)),
            [Some(0), _, _] | [_, Some(0), _] => c,
            [Some(1), _, Some(0)] => b,
            [_, Some(1), Some(0)] => a,
            _ => self.compute([a, b, c], |to| Inst::MulAdds(vec![[to, a, b, c]])),
        }
    }

    /// A register with the scalar in every lane.
    pub fn splat(&mut self, from: Scalar, width: Width) -> Reg {
        if let Some(&known) = self.splats.get(&(from, width)) {
            return known;
        }
        let to = self.register(RegClass::Splat(width));
        if self.is_invariant(from) {
            self.splats.insert((from, width), to);
            self.prologue.push(Inst::Splat { to, from, width });
        } else {
            self.body.push(Inst::Splat { to, from, width });
        }
        to
    }

    /// Joins the prologue and the body, drops moves of a register to itself, merges consecutive
    /// index arithmetic into one instruction, and resolves labels.
    pub fn finish(self, isa: Isa) -> Program {
        let mut code = self.prologue;
        code.push(Inst::End);
        let entry = code.len();
        let mut positions = Vec::with_capacity(self.body.len() + 1);
        let labelled: HashSet<usize> = self.labels.iter().copied().collect();
        let mut may_merge = false;
        for (position, inst) in self.body.into_iter().chain([Inst::End]).enumerate() {
            positions.push(code.len() as Target);
            may_merge &= !labelled.contains(&position);
            match (inst, code.last_mut()) {
                (Inst::Assign { to, from, .. }, _) if to == from => {}
                (Inst::MulAdds(more), Some(Inst::MulAdds(list))) if may_merge => list.extend(more),
                (inst, _) => {
                    code.push(inst);
                    may_merge = true;
                }
            }
        }
        for target in code.iter_mut().filter_map(Inst::target) {
            *target = positions[self.labels[*target as usize]];
        }
        Program {
            has_loops: code.iter().any(|inst| match inst {
                Inst::Loop(fused) => fused.repeat.is_some(),
                _ => matches!(inst, Inst::Backedge { .. }),
            }),
            has_long_maps: code.iter().any(
                |inst| matches!(inst, Inst::Map(map) | Inst::MapStore { map, .. } if map.prefetch_lines > 0),
            ),
            code,
            entry,
            scalars: self.scalars.iter().map(|&(bits, _)| bits).collect(),
            group_id: self.group_id,
            group_size: self.group_size,
            locals: self.locals,
            privates: 0,
            registers: self.registers,
            depth: self.depth,
            loads: self.loads,
            moves: [Ty::U8, Ty::U16, Ty::U32, Ty::U64].map(|ty| Moves::new(isa, ty)),
            cost: self.cost.max(1),
        }
    }
}

/// Three operands, with the first standing in for those that are missing.
pub fn padded<T: Copy>(operands: &[T]) -> [T; 3] {
    std::array::from_fn(|i| *operands.get(i).unwrap_or(&operands[0]))
}
