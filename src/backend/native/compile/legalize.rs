//! Legalisation: rewrites what the bytecode has no instruction for.
//!
//! - A private array becomes a local array indexed by `element * group_size + lane`, so a uniform
//!   index gives a unit-stride access.
//! - Atomic loads and stores of local memory become plain ones, since one thread runs the group.
//! - Other atomics get 64-bit indices.
//! - For `jit`, `hypot` becomes the simple operations that it is made of.

use super::coalesce::coalesce;
use usm_kernels::ir::{Atomic, Binary, Block, Builtin, Compare, Kernel, Memory, Rvalue, Stmt};
use usm_kernels::ir::{Ty, Unary, Value};
use usm_simd::{HYPOT_RANGES, Isa};

/// The private arrays come last among the result's local arrays, with their length for one lane.
pub fn legalize(kernel: &Kernel, isa: Isa) -> Kernel {
    let mut kernel = kernel.clone();
    Rewriter { values: &mut kernel.values, first_private: kernel.locals.len() as u32, isa }
        .block(&mut kernel.body);
    kernel.locals.append(&mut kernel.privates);
    coalesce(&mut kernel);
    kernel
}

struct Rewriter<'k> {
    values: &'k mut Vec<Ty>,
    /// The index that the first private array gets among the local arrays.
    first_private: u32,
    isa: Isa,
}

impl Rewriter<'_> {
    fn define_as(&mut self, block: &mut Block, ty: Ty, rvalue: Rvalue) -> Value {
        let value = Value(self.values.len() as u32);
        self.values.push(ty);
        block.push(Stmt::Let(value, rvalue));
        value
    }

    fn define(&mut self, block: &mut Block, rvalue: Rvalue) -> Value {
        self.define_as(block, Ty::I64, rvalue)
    }

    /// The operations of `math`'s `hypot`, of which the last is returned.
    fn hypot(&mut self, block: &mut Block, operands: [Value; 2]) -> Rvalue {
        let ty = self.values[operands[0].0 as usize];
        let (tiny, huge, exponent) = HYPOT_RANGES[ty.size() / 8];
        let mut new = |rvalue| match rvalue {
            Rvalue::Compare(..) | Rvalue::Binary(Binary::Or, ..) => {
                self.define_as(block, Ty::Bool, rvalue)
            }
            _ => self.define_as(block, ty, rvalue),
        };
        let [tiny, huge, up, down, one, infinity] =
            [tiny, huge, 2f64.powi(exponent), 2f64.powi(-exponent), 1.0, f64::INFINITY]
                .map(|x| new(Rvalue::Const(ty.encode_float(x))));
        let sizes = operands.map(|x| new(Rvalue::Unary(Unary::Abs, x)));
        let sum = new(Rvalue::Binary(Binary::Add, sizes[0], sizes[1]));
        let [is_huge, is_tiny] =
            [(huge, sum), (sum, tiny)].map(|(a, b)| new(Rvalue::Compare(Compare::Lt, a, b)));
        let [scale, inverse] = [(down, up), (up, down)].map(|(if_huge, if_tiny)| {
            let otherwise = new(Rvalue::Select(is_tiny, if_tiny, one));
            new(Rvalue::Select(is_huge, if_huge, otherwise))
        });
        let [x, y] = sizes.map(|x| new(Rvalue::Binary(Binary::Mul, x, scale)));
        let square = new(Rvalue::Binary(Binary::Mul, y, y));
        let squares = new(Rvalue::Fma(x, x, square));
        let root = new(Rvalue::Unary(Unary::Sqrt, squares));
        let root = new(Rvalue::Binary(Binary::Mul, root, inverse));
        let [a, b] = sizes.map(|x| new(Rvalue::Compare(Compare::Eq, x, infinity)));
        Rvalue::Select(new(Rvalue::Binary(Binary::Or, a, b)), infinity, root)
    }

    fn widen(&mut self, block: &mut Block, index: Value) -> Value {
        match self.values[index.0 as usize] {
            Ty::I64 => index,
            _ => self.define(block, Rvalue::Convert(index)),
        }
    }

    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            match &mut stmt {
                Stmt::Load { memory, index, .. } | Stmt::Store { memory, index, .. } => {
                    if let Memory::Private(i) = *memory {
                        let element = self.widen(block, *index);
                        let [lanes, lane] = [Builtin::GroupSize, Builtin::LocalId]
                            .map(|builtin| self.define(block, Rvalue::Builtin(builtin)));
                        let row = self.define(block, Rvalue::Binary(Binary::Mul, element, lanes));
                        *index = self.define(block, Rvalue::Binary(Binary::Add, row, lane));
                        *memory = Memory::Local(self.first_private + i);
                    }
                }
                Stmt::Atomic { op, memory: memory @ Memory::Local(_), index, values, old }
                    if !op.is_update() =>
                {
                    let (memory, index) = (*memory, *index);
                    stmt = match op {
                        Atomic::Load => Stmt::Load { memory, index, into: old.as_slice().into() },
                        _ => Stmt::Store { memory, index, values: values.clone() },
                    };
                }
                &mut Stmt::Let(value, Rvalue::Binary(Binary::Hypot, x, y))
                    if self.isa.has_jit() =>
                {
                    stmt = Stmt::Let(value, self.hypot(block, [x, y]));
                }
                Stmt::Atomic { index, .. } => *index = self.widen(block, *index),
                _ => {}
            }
            block.push(stmt);
        }
    }
}
