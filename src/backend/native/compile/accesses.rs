//! Selects instructions for loads and stores by the uniformity of the index: a scalar access if it
//! is uniform, a strided one if it is affine, and a gather or a scatter otherwise.

use super::assembler::width;
use super::lowering::{Location, Lowering};
use crate::backend::native::program::{Address, Inst, Reg, RegClass, RegList, Scalar};
use usm_kernels::ir::{Memory, Ty, Value};

/// The cost of accessing a lane of up to four bytes in the L2 cache, next to its neighbour's
/// element and at a random address. The unit is an addition of `f32`.
const STRIDED_COST: u32 = 2;
const SCATTER_COST: u32 = 12;

/// How the lanes' addresses differ from the base address.
#[derive(Clone, Copy)]
enum Pattern {
    Uniform,
    Strided(Scalar),
    Indexed(Reg),
}

impl Lowering<'_> {
    /// The base address of each of `count` consecutive elements, and their common access pattern.
    fn addresses(&mut self, memory: Memory, index: Value, count: usize) -> (Vec<Address>, Pattern) {
        let (first, pattern) = match self.sign_extended(index) {
            Location::Uniform(index) => (index, Pattern::Uniform),
            Location::Affine(base, stride) => (base, Pattern::Strided(stride)),
            location => {
                (self.asm.constant(0), Pattern::Indexed(self.materialise(location, Ty::I64)))
            }
        };
        let usage = self.usages[&memory];
        let (width, memory) = (width(self.kernel.element(memory)), self.asm.base(memory));
        let address = |offset| {
            let (one, offset) = (self.asm.constant(1), self.asm.constant(offset));
            Address { memory, index: self.asm.mul_add(first, one, offset), width, usage }
        };
        ((0..count as u64).map(address).collect(), pattern)
    }

    /// The base address and the stride, if an access of `count` elements can be an interleaved one.
    fn as_interleaved(
        &mut self,
        memory: Memory,
        index: Value,
        count: usize,
    ) -> Option<(Address, Scalar)> {
        let (Location::Affine(_, stride), Ty::I64, 2..) =
            (self.location(index), self.kernel.ty(index), count)
        else {
            return None;
        };
        let overlaps = self
            .asm
            .bits(stride)
            .is_some_and(|stride| (stride as i64).unsigned_abs() < count as u64);
        (!overlaps).then(|| (self.addresses(memory, index, 1).0[0], stride))
    }

    pub fn load(&mut self, memory: Memory, index: Value, into: &[Value]) {
        if let Some((address, stride)) = self.as_interleaved(memory, index, into.len()) {
            let to: Vec<_> =
                into.iter().map(|_| self.asm.register(RegClass::Vector(address.width))).collect();
            for (value, &to) in into.iter().zip(&to) {
                self.values[value.0 as usize] = Some(Location::Varying(to));
            }
            let (can_alias, load_id) = (self.kernel.is_constant(memory), self.asm.loads);
            self.asm.loads += 1;
            let load = Inst::LoadInterleaved {
                to: RegList::new(&to),
                address,
                stride,
                can_alias,
                load_id,
            };
            return self.asm.push(load, strided_cost(address) * into.len() as u32);
        }
        let (addresses, pattern) = self.addresses(memory, index, into.len());
        for (address, value) in addresses.into_iter().zip(into) {
            let location = match pattern {
                Pattern::Uniform => {
                    let to = self.asm.scalar();
                    self.asm.push(Inst::LoadScalar { to, address }, 0);
                    Location::Uniform(to)
                }
                Pattern::Strided(stride) => {
                    let to = self.asm.register(RegClass::Vector(address.width));
                    let can_alias = self.kernel.is_constant(memory);
                    let load_id = self.asm.loads;
                    self.asm.loads += 1;
                    self.asm.push(
                        Inst::Load { to, address, stride, can_alias, load_id },
                        strided_cost(address),
                    );
                    Location::Varying(to)
                }
                Pattern::Indexed(index) => {
                    let to = self.asm.register(RegClass::Vector(address.width));
                    self.asm.push(Inst::Gather { to, address, index }, SCATTER_COST);
                    Location::Varying(to)
                }
            };
            self.values[value.0 as usize] = Some(location);
        }
    }

    pub fn store(&mut self, memory: Memory, index: Value, values: &[Value]) {
        if let Some((address, stride)) = self.as_interleaved(memory, index, values.len()) {
            let from: Vec<_> = values.iter().map(|&value| self.vector(value)).collect();
            let store = Inst::StoreInterleaved { address, stride, from: RegList::new(&from) };
            return self.asm.push(store, strided_cost(address) * values.len() as u32);
        }
        let (addresses, pattern) = self.addresses(memory, index, values.len());
        for (address, &value) in addresses.into_iter().zip(values) {
            let (inst, cost) = match (pattern, self.location(value)) {
                (Pattern::Uniform, Location::Uniform(from)) => {
                    (Inst::StoreScalar { address, from }, 0)
                }
                (Pattern::Uniform, _) => {
                    let (stride, from) = (self.asm.constant(0), self.vector(value));
                    (Inst::Store { address, stride, from }, SCATTER_COST)
                }
                (Pattern::Strided(stride), Location::Deferred(deferred)) => {
                    let cost = deferred.cost + strided_cost(address);
                    (Inst::MapStore { map: deferred.map, address, stride }, cost)
                }
                (Pattern::Strided(stride), _) => (
                    Inst::Store { address, stride, from: self.vector(value) },
                    strided_cost(address),
                ),
                (Pattern::Indexed(index), _) => {
                    (Inst::Scatter { address, index, from: self.vector(value) }, SCATTER_COST)
                }
            };
            self.asm.push(inst, cost);
        }
    }
}

fn strided_cost(address: Address) -> u32 {
    STRIDED_COST << address.width.0.saturating_sub(2)
}
