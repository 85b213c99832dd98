//! What the IR means, written for clarity alone: one lane at a time, and no analysis.

use half::f16;
use libm::Libm;
use usm_kernels::ir::{
    Binary, Block, Builtin, Compare, Kernel, Memory, Rvalue, Stmt, Ty, Unary, Value,
};

pub fn int(ty: Ty, bits: u64) -> i128 {
    let unused = 64 - ty.bits();
    if ty.is_signed() { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
}

pub fn float(ty: Ty, bits: u64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// `f64` has enough digits that rounding its basic operations again gives the right `f32`.
fn unary(op: Unary, ty: Ty, a: u64) -> u64 {
    use Unary::*;
    let x = float(ty, a);
    let result = match op {
        Not if ty == Ty::Bool => return a ^ 1,
        Not => return ty.encode_int(!int(ty, a)),
        Neg if ty.is_int() => return ty.encode_int(-int(ty, a)),
        CountOnes => return (a as u32).count_ones().into(),
        Neg => -x,
        Abs => x.abs(),
        Sqrt => x.sqrt(),
        Cbrt => x.cbrt(),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Trunc => x.trunc(),
        Rint => x.round_ties_even(),
        Exp => x.exp(),
        Exp2 => x.exp2(),
        ExpM1 => x.exp_m1(),
        Ln => x.ln(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Ln1p => x.ln_1p(),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Sinh => x.sinh(),
        Cosh => x.cosh(),
        Tanh => x.tanh(),
        Asinh => Libm::<f64>::asinh(x),
        Acosh if x < 1.0 => f64::NAN,
        Acosh => Libm::<f64>::acosh(x),
        Atanh => Libm::<f64>::atanh(x),
        Erf => Libm::<f64>::erf(x),
        Erfc => Libm::<f64>::erfc(x),
    };
    ty.encode_float(result)
}

pub fn binary(op: Binary, ty: Ty, a: u64, b: u64) -> Option<u64> {
    use Binary::*;
    if ty.is_float() {
        let (x, y) = (float(ty, a), float(ty, b));
        return Some(ty.encode_float(match op {
            Add => x + y,
            Sub => x - y,
            Mul => x * y,
            Div => x / y,
            Rem => x % y,
            Min if x < y || x.is_nan() => x,
            Max if x > y || x.is_nan() => x,
            Min | Max => y,
            Pow => x.powf(y),
            Atan2 => x.atan2(y),
            Hypot => x.hypot(y),
            MulHigh => unreachable!(),
            CopySign => x.copysign(y),
            And | Or | Xor | Shl | Shr => unreachable!(),
        }));
    }
    let (x, y) = (int(ty, a), int(ty, b));
    Some(ty.encode_int(match op {
        Div | Rem if y == 0 || (x, y) == (ty.range().0, -1) => return None,
        Shl | Shr if !(0..ty.bits().into()).contains(&y) => return None,
        Add => x + y,
        Sub => x - y,
        Mul => x.wrapping_mul(y),
        Div => x / y,
        Rem => x % y,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << y,
        Shr => x >> y,
        Min => x.min(y),
        Max => x.max(y),
        MulHigh => (x * y) >> 32,
        Pow | Atan2 | Hypot | CopySign => unreachable!(),
    }))
}

fn convert(from: Ty, to: Ty, a: u64) -> Option<u64> {
    Some(match (from.is_float(), to) {
        (false, Ty::F32) => (int(from, a) as f32).to_bits().into(),
        (false, _) => to.encode_int(int(from, a)),
        (true, Ty::F32 | Ty::F64) => to.encode_float(float(from, a)),
        (true, _) => {
            let (x, (least, greatest)) = (float(from, a), to.range());
            let fits = x.is_finite() && (least..=greatest).contains(&(x as i128));
            fits.then(|| to.encode_int(x as i128))?
        }
    })
}

/// A function of values in one lane, where it is defined. `from` is the type of the first.
pub fn apply(rvalue: &Rvalue, from: Ty, ty: Ty, x: &[u64]) -> Option<u64> {
    Some(match *rvalue {
        Rvalue::Unary(op, _) => unary(op, ty, x[0]),
        Rvalue::Binary(op, ..) => binary(op, ty, x[0], x[1])?,
        Rvalue::Compare(op, ..) => {
            let order = match from.is_float() {
                true => float(from, x[0]).partial_cmp(&float(from, x[1])),
                false => int(from, x[0]).partial_cmp(&int(from, x[1])),
            };
            u64::from(order.map_or(op == Compare::Ne, |order| match op {
                Compare::Eq => order.is_eq(),
                Compare::Ne => order.is_ne(),
                Compare::Lt => order.is_lt(),
                Compare::Le => order.is_le(),
            }))
        }
        Rvalue::Fma(..) => match (ty, [0, 1, 2].map(|i| float(ty, x[i]))) {
            (Ty::F32, [a, b, c]) => (a as f32).mul_add(b as f32, c as f32).to_bits().into(),
            (_, [a, b, c]) => a.mul_add(b, c).to_bits(),
        },
        Rvalue::Select(..) => x[if x[0] != 0 { 1 } else { 2 }],
        Rvalue::Convert(_) => convert(from, ty, x[0])?,
        Rvalue::Bitcast(_) => x[0],
        Rvalue::FromHalf(_) => f16::from_bits(x[0] as u16).to_f32_const().to_bits().into(),
        Rvalue::ToHalf(_) => f16::from_f32_const(f32::from_bits(x[0] as u32)).to_bits().into(),
        _ => unreachable!("{rvalue:?} is not a function of values in one lane"),
    })
}

/// One work-group. It does not model uniform assignments that leave a `Lanes`.
pub struct Group<'a> {
    kernel: &'a Kernel,
    id: usize,
    size: usize,
    /// The elements of each argument. A scalar has one.
    params: &'a mut [Vec<u64>],
    locals: Vec<Vec<u64>>,
    values: Vec<Vec<u64>>,
    vars: Vec<Vec<u64>>,
}

impl<'a> Group<'a> {
    pub fn run(kernel: &'a Kernel, params: &'a mut [Vec<u64>], id: usize, size: usize) {
        let locals = kernel.locals.iter().map(|&(_, len)| vec![0; len]).collect();
        let [values, vars] =
            [&kernel.values, &kernel.vars].map(|all| vec![vec![0; size]; all.len()]);
        Self { kernel, id, size, params, locals, values, vars }
            .block(&kernel.body, &Vec::from_iter(0..size));
    }

    fn at(&self, value: Value, lane: usize) -> u64 {
        self.values[value.0 as usize][lane]
    }

    fn element(&mut self, memory: Memory, index: Value, lane: usize, offset: usize) -> &mut u64 {
        let index = int(self.kernel.ty(index), self.at(index, lane)) as usize + offset;
        match memory {
            Memory::Param(i) => &mut self.params[i as usize][index],
            Memory::Local(i) => &mut self.locals[i as usize][index],
            Memory::Private(_) => unreachable!("the random kernels have no private arrays"),
        }
    }

    fn rvalue(&self, rvalue: &Rvalue, ty: Ty, lane: usize, active: &[usize]) -> u64 {
        match *rvalue {
            Rvalue::Const(bits) => bits,
            Rvalue::Param(i) => self.params[i as usize][0],
            Rvalue::Builtin(Builtin::LocalId) => ty.encode_int(lane as i128),
            Rvalue::Builtin(Builtin::GroupId) => ty.encode_int(self.id as i128),
            Rvalue::Builtin(Builtin::GroupSize) => ty.encode_int(self.size as i128),
            Rvalue::Get(var) => self.vars[var.0 as usize][lane],
            Rvalue::ShuffleXor(a, distance) => self.at(a, lane ^ distance as usize),
            Rvalue::GroupReduce(op, a) => {
                let all = active.iter().map(|&lane| self.at(a, lane));
                all.reduce(|x, y| binary(op, ty, x, y).unwrap()).unwrap()
            }
            _ => {
                let operands = rvalue.operands();
                let x: Vec<_> = operands.iter().map(|&v| self.at(v, lane)).collect();
                apply(rvalue, self.kernel.ty(operands[0]), ty, &x).expect("a defined result")
            }
        }
    }

    fn block(&mut self, block: &Block, active: &[usize]) {
        for stmt in block {
            let those = |this: &Self, cond: Value, wanted: u64| -> Vec<usize> {
                active.iter().copied().filter(|&lane| this.at(cond, lane) == wanted).collect()
            };
            match stmt {
                Stmt::If { cond, then, otherwise } => {
                    self.block(then, &those(self, *cond, 1));
                    self.block(otherwise, &those(self, *cond, 0));
                }
                Stmt::While { test, cond, body, .. } => {
                    let mut left = active.to_vec();
                    while !left.is_empty() {
                        self.block(test, &left);
                        left.retain(|&lane| self.at(*cond, lane) == 1);
                        self.block(body, &left);
                    }
                }
                Stmt::Lanes { count, body } => {
                    let mut first = active.to_vec();
                    first.retain(|&lane| (lane as u64) < self.at(*count, lane));
                    self.block(body, &first);
                }
                _ => active.iter().for_each(|&lane| self.simple(stmt, lane, active)),
            }
        }
    }

    fn simple(&mut self, stmt: &Stmt, lane: usize, active: &[usize]) {
        match stmt {
            Stmt::Let(value, rvalue) => {
                let ty = self.kernel.ty(*value);
                self.values[value.0 as usize][lane] = self.rvalue(rvalue, ty, lane, active);
            }
            Stmt::Declare(var, value) | Stmt::Set(var, value) => {
                self.vars[var.0 as usize][lane] = self.at(*value, lane);
            }
            Stmt::Load { memory, index, into } => {
                for (i, value) in into.iter().enumerate() {
                    self.values[value.0 as usize][lane] = *self.element(*memory, *index, lane, i);
                }
            }
            Stmt::Store { memory, index, values } => {
                for (i, value) in values.iter().enumerate() {
                    *self.element(*memory, *index, lane, i) = self.at(*value, lane);
                }
            }
            _ => {}
        }
    }
}
