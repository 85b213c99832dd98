//! Selects instructions for values: scalar ones for uniform and affine values, and vector ones for
//! the rest.

use super::assembler::width;
use super::fusion::Deferred;
use super::lowering::{Location, Lowering};
use super::uniformity::Class;
use crate::backend::native::program::{Inst, RegClass, Scalar};
use smallvec::SmallVec;
use usm_kernels::ir::{Binary, Builtin, Rvalue, Ty, Unary, Value};
use usm_simd::PairHead;

impl Lowering<'_> {
    pub fn rvalue(&mut self, value: Value, rvalue: &Rvalue) -> Location {
        let (isa, kernel) = (self.isa, self.kernel);
        let (ty, class) = (kernel.ty(value), self.uniformity.value(value));
        if let Some(location) = self.affine_arithmetic(rvalue, ty, class) {
            return location;
        }
        let handler = match *rvalue {
            Rvalue::Const(bits) => return Location::Uniform(self.asm.constant(bits)),
            Rvalue::Param(i) => return Location::Uniform(Scalar(i)),
            Rvalue::Builtin(Builtin::GroupId) => return Location::Uniform(self.asm.group_id),
            Rvalue::Builtin(Builtin::GroupSize) => return Location::Uniform(self.asm.group_size),
            Rvalue::Builtin(Builtin::LocalId) => {
                return Location::Affine(self.asm.constant(0), self.asm.constant(1));
            }
            Rvalue::Get(var) => return self.get(var),
            Rvalue::Bitcast(a) | Rvalue::ShuffleXor(a, _) if class == Class::Uniform => {
                return self.location(a);
            }
            Rvalue::Bitcast(a) => return Location::Varying(self.vector(a)),
            Rvalue::ShuffleXor(a, xor_mask) => {
                let (from, width) = (self.vector(a), width(ty));
                let to = self.asm.register(RegClass::Vector(width));
                self.asm.push(Inst::Shuffle { to, from, xor_mask, width }, 8);
                return Location::Varying(to);
            }
            Rvalue::GroupFind(keys, wanted, index) => {
                let (f, index) = (
                    usm_simd::find(isa, kernel.ty(keys)),
                    self.affine_parts(self.location(index)).into(),
                );
                let (from, wanted, to) =
                    (self.vector(keys), self.scalar(wanted), self.asm.scalar());
                self.asm.push(
                    Inst::Find { f, to, from, wanted, index, unused_bits: 64 - ty.bits() as u8 },
                    1,
                );
                return Location::Uniform(to);
            }
            Rvalue::Ballot(a) => {
                let (from, to) = (self.vector(a), self.asm.register(RegClass::Vector(width(ty))));
                self.asm.push(Inst::Ballot { to, from }, 8);
                return Location::Varying(to);
            }
            Rvalue::GroupScan(a) => {
                let (from, to) = (self.vector(a), self.asm.register(RegClass::Vector(width(ty))));
                self.asm.push(Inst::Scan { f: usm_simd::prefix_sum(isa, ty), to, from }, 4);
                return Location::Varying(to);
            }
            Rvalue::GroupLast(a) => {
                let (from, to, identity) =
                    (self.vector(a), self.asm.scalar(), self.asm.constant(0));
                self.asm.push(Inst::Reduce { f: usm_simd::last(ty), to, from, identity }, 0);
                return Location::Uniform(to);
            }
            Rvalue::GroupReduce(op, a) => {
                let from = self.vector(a);
                return Location::Uniform(self.reduce(op, ty, from));
            }
            Rvalue::Binary(Binary::Min, a, b) if (ty, class) == (Ty::I64, Class::Uniform) => {
                let [a, b] = [a, b].map(|v| self.scalar(v));
                return Location::Uniform(self.asm.min(a, b));
            }
            Rvalue::Unary(op, _) => usm_simd::unary(isa, op, ty),
            Rvalue::Binary(op, ..) => usm_simd::binary(isa, op, ty),
            Rvalue::Compare(op, a, _) => usm_simd::compare(isa, op, kernel.ty(a)),
            Rvalue::Fma(..) => usm_simd::fma(isa, ty),
            Rvalue::Select(..) => usm_simd::select(isa, ty),
            Rvalue::Convert(a) => usm_simd::convert(isa, kernel.ty(a), ty),
            Rvalue::FromHalf(_) => usm_simd::from_half(isa),
            Rvalue::ToHalf(_) => usm_simd::to_half(isa),
        };
        let operands = rvalue.operands();
        if class == Class::Uniform {
            let scalars: SmallVec<[Scalar; 3]> = operands.iter().map(|&v| self.scalar(v)).collect();
            return Location::Uniform(self.asm.apply(handler, &scalars));
        }
        let head = match *rvalue {
            Rvalue::Binary(op, ..) if ty.is_float() => PairHead::of(op),
            _ => None,
        };
        let deferred = (self.fuse_pair(rvalue, ty))
            .unwrap_or_else(|| Deferred { head, ..self.map(handler, &operands, ty) });
        if self.uses.can_defer(value, &deferred) {
            Location::Deferred(deferred)
        } else {
            Location::Varying(self.emit(deferred))
        }
    }

    /// Integer arithmetic whose result is uniform or affine. It is done on the base and the stride.
    fn affine_arithmetic(&mut self, rvalue: &Rvalue, ty: Ty, class: Class) -> Option<Location> {
        if !ty.is_int() || class == Class::Varying {
            return None;
        }
        let [zero, one, minus_one] = [0, 1, u64::MAX].map(|bits| self.asm.constant(bits));
        // Each is `scaled * factor + added`.
        let (scaled, factor, added) = match *rvalue {
            Rvalue::Unary(Unary::Neg, a) => (a, minus_one, None),
            Rvalue::Binary(Binary::Add, a, b) => (b, one, Some(a)),
            Rvalue::Binary(Binary::Sub, a, b) => (b, minus_one, Some(a)),
            Rvalue::Binary(Binary::Mul, a, b) => match (self.location(a), self.location(b)) {
                (Location::Uniform(factor), _) => (b, factor, None),
                _ => (a, self.scalar(b), None),
            },
            Rvalue::Binary(Binary::Shl, a, amount) if class == Class::Affine => {
                let amount = self.scalar(amount);
                let shift = usm_simd::binary(self.isa, Binary::Shl, ty);
                (a, self.asm.apply(shift, &[one, amount]), None)
            }
            Rvalue::Convert(a) | Rvalue::Bitcast(a) if class == Class::Affine => (a, one, None),
            _ => return None,
        };
        let scaled = self.affine_parts(self.location(scaled));
        let added = added.map_or((zero, zero), |added| self.affine_parts(self.location(added)));
        let base = self.asm.mul_add(scaled.0, factor, added.0);
        Some(match class {
            Class::Uniform => Location::Uniform(base),
            _ => Location::Affine(base, self.asm.mul_add(scaled.1, factor, added.1)),
        })
    }

    /// Fuses a float operation with a deferred operand, if the two form a pair.
    fn fuse_pair(&mut self, rvalue: &Rvalue, ty: Ty) -> Option<Deferred> {
        let Rvalue::Binary(op, a, b) = *rvalue else { return None };
        let outer = PairHead::of(op)?;
        let (first, other, is_flipped) = match (self.location(a), self.location(b)) {
            (Location::Deferred(first), _) => (first, b, false),
            (_, Location::Deferred(first)) => (first, a, true),
            _ => return None,
        };
        let (head, mut map) = (first.head?, first.map);
        if a == b {
            map.f = usm_simd::squared_difference(self.isa, ty).vector;
            let square = Deferred { map, head: Some(PairHead::SquaredDifference), ..first };
            return ((head, outer) == (PairHead::Sub, PairHead::Mul)).then_some(square);
        }
        map.f = usm_simd::pair(self.isa, head, op, is_flipped, ty).vector;
        map.operands[2] = self.vector(other);
        Some(Deferred { map, cost: first.cost * 2, head: None })
    }
}
