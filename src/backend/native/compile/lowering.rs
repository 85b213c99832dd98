//! The state of instruction selection, and the conversions between a value's locations.

use super::assembler::{Assembler, padded, width};
use super::fusion::{Deferred, UseCounts};
use super::uniformity::Uniformity;
use crate::backend::native::program::{Depth, Inst, Map, Reg, RegClass, Scalar, Usage};
use foldhash::HashMap;
use smallvec::SmallVec;
use usm_kernels::ir::{Binary, Kernel, Memory, Ty, Value};
use usm_simd::{Handler, Isa};

/// Where an IR value or variable is held. It follows from its uniformity class.
#[derive(Clone, Copy)]
pub enum Location {
    Uniform(Scalar),
    /// `base + stride * lane`, as the two scalars.
    Affine(Scalar, Scalar),
    Varying(Reg),
    /// Not yet computed, because its only user may fuse with it.
    Deferred(Deferred),
}

pub struct Lowering<'k> {
    pub kernel: &'k Kernel,
    pub isa: Isa,
    pub uniformity: Uniformity<'k>,
    pub uses: UseCounts,
    pub asm: Assembler,
    /// The location of each value that has been defined.
    pub values: Vec<Option<Location>>,
    /// For each enclosing block, the values that it has put into vector registers.
    pub materialised: Vec<HashMap<Value, Reg>>,
    /// The location of each variable, and the mask depth at which it was declared.
    pub vars: Vec<Option<(Location, Depth)>>,
    pub usages: HashMap<Memory, Usage>,
    pub has_elementary_functions: bool,
    /// The current mask depth.
    pub depth: Depth,
    /// The depth of the innermost mask from a divergent branch or loop, as opposed to a `Lanes`.
    pub branch_depth: Depth,
}

impl Lowering<'_> {
    pub fn location(&self, value: Value) -> Location {
        self.values[value.0 as usize].expect("a value is defined before it is used")
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        match self.location(value) {
            Location::Uniform(scalar) => scalar,
            _ => unreachable!("the value is uniform"),
        }
    }

    /// The base and the stride of a uniform or an affine value.
    pub fn affine_parts(&mut self, location: Location) -> (Scalar, Scalar) {
        match location {
            Location::Uniform(base) => (base, self.asm.constant(0)),
            Location::Affine(base, stride) => (base, stride),
            _ => unreachable!("only a varying value has a varying operand"),
        }
    }

    /// Emits whatever is needed to put a value into a vector register.
    pub fn materialise(&mut self, location: Location, ty: Ty) -> Reg {
        let width = width(ty);
        match location {
            Location::Uniform(scalar) => self.asm.splat(scalar, width),
            Location::Affine(base, stride) => {
                let to = self.asm.register(RegClass::Vector(width));
                self.asm.push(Inst::Ramp { to, base, stride, width }, 1);
                to
            }
            Location::Varying(register) => register,
            Location::Deferred(deferred) => self.emit(deferred),
        }
    }

    /// A vector register that holds a value. It is reused for the rest of the block.
    pub fn vector(&mut self, value: Value) -> Reg {
        if let Some(&known) = self.materialised.iter().find_map(|known| known.get(&value)) {
            return known;
        }
        let register = self.materialise(self.location(value), self.kernel.ty(value));
        self.materialised.last_mut().expect("a statement is in a block").insert(value, register);
        register
    }

    /// Prepares an elementwise instruction, for [`Self::emit`] or a fusing user to emit.
    pub fn map(&mut self, handler: Handler, operands: &[Value], ty: Ty) -> Deferred {
        let operands: SmallVec<[Reg; 3]> = operands.iter().map(|&v| self.vector(v)).collect();
        let (width, operands) = (width(ty), padded(&operands));
        let to = self.asm.register(RegClass::Vector(width));
        Deferred {
            map: Map {
                f: handler.vector,
                operands,
                to,
                width,
                prefetch_lines: handler.prefetch_lines,
            },
            cost: handler.cost,
            head: None,
        }
    }

    pub fn emit(&mut self, deferred: Deferred) -> Reg {
        self.asm.push(Inst::Map(deferred.map), deferred.cost);
        deferred.map.to
    }

    pub fn reduce(&mut self, op: Binary, ty: Ty, from: Reg) -> Scalar {
        let (f, identity) = usm_simd::reduction(self.isa, op, ty);
        let (to, identity) = (self.asm.scalar(), self.asm.constant(identity));
        self.asm.push(Inst::Reduce { f, to, from, identity }, 1);
        to
    }

    /// An `i32` or `i64` as an `i64`.
    pub fn sign_extended(&mut self, value: Value) -> Location {
        let (ty, location) = (self.kernel.ty(value), self.location(value));
        if ty == Ty::I64 {
            return location;
        }
        let convert = usm_simd::convert(self.isa, ty, Ty::I64);
        match location {
            Location::Uniform(scalar) => Location::Uniform(self.asm.apply(convert, &[scalar])),
            _ => {
                let map = self.map(convert, &[value], Ty::I64);
                Location::Varying(self.emit(map))
            }
        }
    }
}
