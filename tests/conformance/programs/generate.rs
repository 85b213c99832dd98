//! Makes a program from a seed. It proposes steps freely, and keeps those that the reference takes.

use super::dtype::DType;
use super::number::Number;
use super::program::*;
use super::reference::{self, Value};
use crate::support::random_kind;
use fastrand::Rng;
use usm_ndarray::ndarray::{Order, SliceInfoElem};

/// Lengths on both sides of each vector width, unrolling limit, and sub-group, tile and work-group
/// size.
const LENGTHS: [usize; 28] = [
    1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 12, 16, 17, 24, 31, 32, 33, 64, 65, 100, 128, 256, 257,
    1000, 1024, 4100,
];

pub fn generate(seed: u64, has_f64: bool) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (size, most_moves) = match rng.u8(..200) {
        0..2 => (600_000, 2),
        2..18 => (140_000, 3),
        18..46 => (30_000, 5),
        46..96 => (3000, 8),
        96..102 => (100, 50),
        _ => (200, 10),
    };
    let mut dtypes = DType::ALL.to_vec();
    dtypes.extend([DType::I32, DType::I32, DType::I64, DType::F32, DType::F32, DType::F32]);
    if rng.u8(..3) == 0 {
        use DType::*;
        dtypes = [[C32, C64, F32], [F16, Bf16, F16], [I32, U32, I16]][rng.usize(..3)].to_vec();
    }
    dtypes.retain(|dtype| has_f64 || dtype.accumulator() != DType::F64);
    let program = Program { steps: Vec::new(), actions: Vec::new() };
    // A program that has only some kinds of move takes each of them further.
    let mut moves = MOVES.to_vec();
    if rng.bool() {
        rng.shuffle(&mut moves);
        moves.truncate(rng.usize(2..7));
    }
    let mut writer = Writer { rng, size, dtypes, program, values: Vec::new() };
    while writer.values.is_empty() {
        let (dtype, shape) = (writer.dtype(), writer.shape());
        writer.input(dtype, shape);
    }
    for _ in 0..writer.rng.usize(1..=most_moves) {
        for _ in 0..5 {
            let (x, make) = (writer.recent(), writer.pick(&moves));
            if make(&mut writer, x).is_some() {
                break;
            }
        }
    }
    let last = writer.values.len() - 1;
    for _ in 0..writer.pick(&[1, 1, 2, 3]) {
        writer.action(last);
    }
    let mut program = writer.program;
    // What an action writes may leave a later one with nothing that can be checked.
    while program.actions.len() > 1 && reference::outcomes(&program).is_none() {
        program.actions.pop();
    }
    if program.actions.is_empty() {
        program.actions.push(Action { verb: Verb::Eval, operands: vec![last] });
    }
    program.pruned()
}

/// Adds steps that use a value, and gives the last of them.
type Move = fn(&mut Writer, usize) -> Option<usize>;

const MOVES: [Move; 33] = [
    Writer::combine,
    Writer::combine,
    Writer::combine,
    Writer::combine,
    Writer::map,
    Writer::map,
    Writer::choose,
    Writer::convert,
    Writer::slice,
    Writer::permute,
    Writer::reshape,
    Writer::spread,
    Writer::stencil,
    Writer::mirror,
    Writer::reduce,
    Writer::reduce,
    Writer::reduce,
    Writer::normalise,
    Writer::normalise,
    Writer::scan,
    Writer::scan,
    Writer::multiply_out,
    Writer::divide_and_reduce,
    Writer::divide_and_reduce,
    Writer::sort,
    Writer::index,
    Writer::concatenate,
    Writer::dot,
    Writer::crowd,
    Writer::summarise,
    Writer::distances,
    Writer::rejoin,
    Writer::mirror,
];

struct Writer {
    rng: Rng,
    /// About how many elements a value should have.
    size: usize,
    dtypes: Vec<DType>,
    program: Program,
    values: Vec<Value>,
}

fn range(start: usize, back: usize, step: isize) -> SliceInfoElem {
    SliceInfoElem::Slice {
        start: start as isize,
        end: (back > 0).then_some(-(back as isize)),
        step,
    }
}

/// The parts of a step.
impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn dtype(&mut self) -> DType {
        self.dtypes[self.rng.usize(..self.dtypes.len())]
    }

    fn length(&mut self, room: usize) -> usize {
        self.pick(&LENGTHS[..LENGTHS.partition_point(|&len| len <= room.max(1))])
    }

    fn shape(&mut self) -> Vec<usize> {
        let (mut shape, mut room) = (Vec::new(), self.size);
        if self.one_in(25) {
            // Many short axes, each of which costs a kernel arguments.
            while room > 2 && shape.len() < 12 {
                shape.push(self.pick(&[1, 2, 2, 2, 2, 3]));
                room /= shape[shape.len() - 1];
            }
            return shape;
        }
        for left in (0..self.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5])).rev() {
            let len = match self.rng.u8(..4) {
                0 if left == 0 && shape.last().is_some_and(|&len| len <= room) => {
                    shape[shape.len() - 1]
                }
                0 if left == 1 => room.isqrt(),
                1 if left == 0 => self.rng.usize(room / 2..=room).next_multiple_of(16),
                2 if left == 0 => self.rng.usize(room.div_ceil(2)..=room),
                _ => self.length(room),
            };
            room = (room / len.max(1)).max(1);
            shape.push(if self.one_in(60) { 0 } else { len });
        }
        self.rng.shuffle(&mut shape);
        shape
    }

    fn shape_of(&self, x: usize) -> Vec<usize> {
        self.values[x].shape().to_vec()
    }

    fn axis(&mut self, x: usize) -> Option<usize> {
        self.rng.choice(0..self.values[x].data.ndim())
    }

    fn axes(&mut self, x: usize) -> Vec<usize> {
        let axes = crate::reductions::random_axes(&mut self.rng, self.values[x].data.ndim());
        axes.iter().map(|axis| axis.0).collect()
    }

    fn cuts(&mut self, shape: &[usize]) -> Vec<SliceInfoElem> {
        let cut = |&len: &usize| match self.rng.u8(..12) {
            0 if len > 0 => SliceInfoElem::Index(self.rng.isize(-(len as isize)..len as isize)),
            1..3 => range(0, 0, -1),
            3..6 => {
                let [start, back] = [(); 2].map(|()| self.pick(&[0, 0, 1, 2, 4]).min(len / 2));
                range(start, back, self.pick(&[1, 1, 1, 2, 3, -1, -2]))
            }
            _ => range(0, 0, 1),
        };
        shape.iter().map(cut).collect()
    }

    fn reducer(&mut self) -> Reducer {
        use Reducer::*;
        self.pick(&[
            Sum,
            Sum,
            Sum,
            Sum,
            Product,
            Min,
            Max,
            ArgMin,
            ArgMax,
            Any,
            All,
            CountNonzero,
            Mean,
            Var,
        ])
    }

    fn operator(&mut self, x: usize) -> Binary {
        use Binary::*;
        let mut all = vec![Add, Add, Add, Sub, Sub, Sub, Mul, Mul, Div, Rem, Xor, Xor];
        all.extend([Minimum, Maximum, And, Shl, Shr, Less, Equal]);
        all.retain(|&op| self.values[x].dtype.is(Op::Binary(op).family()));
        self.pick(&all)
    }
}

/// Operands.
impl Writer {
    /// Adds a step, unless it is invalid, is too large or leaves too little to check.
    fn add(&mut self, op: Op, operands: &[usize]) -> Option<usize> {
        let values: Vec<_> = operands.iter().map(|&at| &self.values[at]).collect();
        let value = reference::apply(&op, &values)?;
        let unknown = value.data.fold(0, |n, x| n + usize::from(matches!(x, Number::Unknown)));
        if value.data.len() > 3 * self.size || 2 * unknown > value.data.len() {
            return None;
        }
        self.values.push(value);
        self.program.steps.push(Step { op, operands: operands.to_vec() });
        Some(self.values.len() - 1)
    }

    fn recent(&mut self) -> usize {
        let back = if self.one_in(5) { self.rng.usize(..self.values.len()) } else { 0 };
        self.values.len() - 1 - back
    }

    fn input(&mut self, dtype: DType, shape: Vec<usize>) -> Option<usize> {
        use {Fill::*, Layout::*};
        let kind = random_kind(&mut self.rng);
        let layout = self.pick(&[RowMajor(kind), RowMajor(kind), ColumnMajor(kind), Scattered]);
        let fill = self.pick(&[Small, Small, Small, Wide, Wide, Signs, Powers, Rare, Any]);
        let seed = self.rng.u16(..);
        self.add(Op::Input(Input { dtype, shape, layout, fill, seed }), &[])
    }

    fn cast(&mut self, x: usize, dtype: DType) -> Option<usize> {
        if self.values[x].dtype == dtype { Some(x) } else { self.add(Op::Cast(dtype), &[x]) }
    }

    /// Cuts or reduces a value until it broadcasts to a shape.
    fn fit(&mut self, mut x: usize, shape: &[usize]) -> Option<usize> {
        while self.values[x].data.ndim() > shape.len() {
            let (reducer, axis) = (self.pick(&[Reducer::Sum, Reducer::Max]), self.axis(x)?);
            x = self.add(Op::Reduce(reducer, Over::Axis(axis)), &[x])?;
        }
        let own = self.shape_of(x);
        let cut = |(&len, &goal): (&usize, &usize)| {
            let step = self.pick(&[1, 1, 1, -1, 2]);
            let span = if len < goal { len.min(1) } else { (goal * step.max(1) as usize).min(len) };
            let start = self.rng.usize(..=len - span);
            range(start, len - span - start, if span == 2 * goal { step } else { step.min(1) })
        };
        let goals = &shape[shape.len() - own.len()..];
        if own.iter().zip(goals).any(|(&len, &goal)| len != goal && len != 1) {
            let cuts = own.iter().zip(goals).map(cut).collect();
            x = self.add(Op::Slice(cuts), &[x])?;
        }
        self.values[x].data.broadcast(shape).map(|_| x)
    }

    /// An old or a new value of this type that broadcasts to a shape.
    fn partner(&mut self, dtype: DType, shape: &[usize]) -> Option<usize> {
        let old = self.rng.usize(..self.values.len());
        let mut shape = shape.to_vec();
        let found = match self.rng.u8(..12) {
            0..7 => self.fit(old, &shape)?,
            7 if !shape.is_empty() => {
                let axis = self.rng.usize(..shape.len());
                self.add(Op::Indices(shape, axis), &[])?
            }
            8 | 9 => {
                shape.iter_mut().for_each(|len| *len = self.pick(&[1, *len]));
                let (first, other) = (self.rng.usize(..=shape.len() / 2), self.dtype());
                self.input(other, shape.split_off(first))?
            }
            _ => self.input(dtype, shape)?,
        };
        self.cast(found, dtype)
    }

    /// An operator on two values, in the type of the first.
    fn join(&mut self, x: usize, y: usize) -> Option<usize> {
        let mut operands = [x, self.cast(y, self.values[x].dtype)?];
        self.rng.shuffle(&mut operands);
        let op = self.operator(x);
        self.add(Op::Binary(op), &operands)
    }

    fn mask(&mut self, shape: &[usize]) -> Option<usize> {
        let (dtype, limit) = (self.pick(&[DType::Bool, DType::I32]), self.rng.i32(1..5));
        let x = self.partner(dtype, shape)?;
        if dtype == DType::Bool {
            Some(x)
        } else {
            self.add(Op::ScalarRight(Binary::Less, limit), &[x])
        }
    }

    /// A 1-D array of indices for an axis of a value.
    fn indices(&mut self, x: usize, axis: usize) -> Option<usize> {
        let len = self.values[x].shape()[axis];
        let other = self.length(2 * len);
        let count = self.pick(&[len, other]);
        self.partner(DType::I64, &[count])
    }
}

/// The moves.
impl Writer {
    fn combine(&mut self, x: usize) -> Option<usize> {
        let y = self.partner(self.values[x].dtype, &self.shape_of(x))?;
        self.join(x, y)
    }

    /// More operands, or more work, than one kernel can take.
    fn crowd(&mut self, x: usize) -> Option<usize> {
        let count = self.rng.usize(..70) * usize::from(self.size < 1000 && self.one_in(3));
        let make = self.pick(&[Self::combine as Move, Self::map]);
        Some((0..count).fold(x, |x, _| make(self, x).unwrap_or(x))).filter(|&last| last != x)
    }

    /// Makes one move twice over, and uses the first result beside the second.
    fn rejoin(&mut self, x: usize) -> Option<usize> {
        let make = self.pick(&[Self::scan as Move, Self::scan, Self::normalise, Self::index]);
        let first = make(self, x)?;
        let second = make(self, first)?;
        self.join(first, second)
    }

    fn map(&mut self, x: usize) -> Option<usize> {
        use Unary::*;
        let (unary, op) = (self.pick(&[Neg, Abs, Floor, Not, Sqrt, Exp]), self.operator(x));
        let n = self.pick(&[-3, -1, 0, 1, 2, 3, 7, 100]);
        let op = self.pick(&[Op::Unary(unary), Op::ScalarLeft(op, n), Op::ScalarRight(op, n)]);
        self.add(op, &[x])
    }

    fn choose(&mut self, x: usize) -> Option<usize> {
        let shape = self.shape_of(x);
        let operands = [x, self.partner(self.values[x].dtype, &shape)?, self.mask(&shape)?];
        self.add(Op::IfElse, &operands)
    }

    fn convert(&mut self, x: usize) -> Option<usize> {
        let op = if self.one_in(4) { Op::Eval } else { Op::Cast(self.dtype()) };
        self.add(op, &[x])
    }

    fn slice(&mut self, x: usize) -> Option<usize> {
        let mut cuts = self.cuts(&self.shape_of(x));
        if self.one_in(5) {
            cuts.insert(self.rng.usize(..=cuts.len()), SliceInfoElem::NewAxis);
        }
        let op = if self.one_in(10) { Op::Diag } else { Op::Slice(cuts) };
        self.add(op, &[x])
    }

    fn permute(&mut self, x: usize) -> Option<usize> {
        let mut axes: Vec<_> = (0..self.values[x].data.ndim()).rev().collect();
        if axes.len() > 2 && self.rng.bool() {
            self.rng.shuffle(&mut axes);
        }
        self.add(Op::Permute(axes), &[x])
    }

    /// Merges a run of axes, and may split the result anew.
    fn reshape(&mut self, x: usize) -> Option<usize> {
        let shape = self.shape_of(x);
        let start = self.axis(x).unwrap_or(0);
        let end = self.rng.usize((start + 1).min(shape.len())..=shape.len());
        let (mut run, mut left) = (vec![None], shape[start..end].iter().product::<usize>());
        for _ in 0..self.rng.usize(..3) {
            let factors: Vec<_> = LENGTHS.into_iter().filter(|&n| left.is_multiple_of(n)).collect();
            let factor = self.pick(&factors[1..]);
            run.push(Some(factor));
            left /= factor;
        }
        self.rng.shuffle(&mut run);
        let mut lengths: Vec<_> = shape.into_iter().map(Some).collect();
        lengths.splice(start..end, run);
        let order = Order::column_major(self.one_in(4));
        self.add(Op::Reshape(lengths, order), &[x])
    }

    /// Gives a value a new axis, by a view or by an operand that has it.
    fn spread(&mut self, x: usize) -> Option<usize> {
        let mut shape = self.shape_of(x);
        let at = self.rng.usize(..=shape.len());
        let mut cuts = vec![range(0, 0, 1); shape.len()];
        cuts.insert(at, SliceInfoElem::NewAxis);
        shape.insert(at, self.length(3 * self.size / self.values[x].data.len().max(1)));
        let x = self.add(Op::Slice(cuts), &[x])?;
        if self.rng.bool() {
            return self.add(Op::Broadcast(shape), &[x]);
        }
        let y = self.partner(self.values[x].dtype, &shape)?;
        self.join(x, y)
    }

    fn stencil(&mut self, x: usize) -> Option<usize> {
        let (axis, gap) = (self.axis(x)?, self.pick(&[1, 1, 2, 4]));
        let [ahead, behind] = [range(gap, 0, 1), range(0, gap, 1)].map(|cut| {
            let mut cuts = vec![range(0, 0, 1); self.values[x].data.ndim()];
            cuts[axis] = cut;
            self.add(Op::Slice(cuts), &[x])
        });
        self.join(ahead?, behind?)
    }

    /// Joins a value with itself in another order.
    fn mirror(&mut self, x: usize) -> Option<usize> {
        let permuted = self.permute(x)?;
        let y = self.fit(permuted, &self.shape_of(x))?;
        self.join(x, y)
    }

    fn reduce(&mut self, x: usize) -> Option<usize> {
        let over = match self.rng.u8(..6) {
            0 => Over::All,
            1..4 => Over::Axis(self.axis(x)?),
            _ => Over::Keep(self.axes(x)),
        };
        let reducer = self.reducer();
        self.add(Op::Reduce(reducer, over), &[x])
    }

    /// Uses a row's reductions at each of its elements, as softmax does.
    fn normalise(&mut self, mut x: usize) -> Option<usize> {
        let axes = if self.one_in(3) { self.axes(x) } else { vec![self.axis(x)?] };
        for _ in 0..self.pick(&[1, 1, 2, 2, 3]) {
            let reducer = self.reducer();
            let total = self.add(Op::Reduce(reducer, Over::Keep(axes.clone())), &[x])?;
            x = self.join(x, total)?;
        }
        if self.one_in(4) {
            self.add(Op::Reduce(Reducer::Sum, Over::Keep(axes)), &[x])
        } else {
            Some(x)
        }
    }

    /// Several reductions or scans of one value, side by side and in several types.
    fn summarise(&mut self, x: usize) -> Option<usize> {
        let (axes, scanned, mut all) =
            (self.axes(x), self.axis(x).filter(|_| self.one_in(4)), None);
        for _ in 0..self.rng.usize(2..7) {
            let (dtype, reducer) = (self.dtype(), self.reducer());
            let op = scanned.map_or(Op::Reduce(reducer, Over::Keep(axes.clone())), Op::Cumsum);
            if let Some(total) = self.cast(x, dtype).and_then(|y| self.add(op, &[y])) {
                all = all.and_then(|all| self.join(all, total)).or(Some(total));
            }
        }
        all
    }

    /// A reduction within a reduction, as when each point finds its nearest neighbour.
    fn distances(&mut self, x: usize) -> Option<usize> {
        let pairs = self.spread(x)?;
        let gaps = self.reduce(pairs)?;
        self.reduce(gaps)
    }

    fn scan(&mut self, x: usize) -> Option<usize> {
        let axis = self.axis(x)?;
        let op = if self.one_in(3) { Op::Cumprod(axis) } else { Op::Cumsum(axis) };
        self.add(op, &[x])
    }

    /// A product or a sum of a new input, in which only some orders stay in range.
    fn multiply_out(&mut self, x: usize) -> Option<usize> {
        let y = self.input(self.values[x].dtype, self.shape_of(x))?;
        let Op::Input(mut input) = self.program.steps[y].op.clone() else { return None };
        input.fill = Fill::Powers;
        let (y, axis) = (self.add(Op::Input(input), &[])?, self.axis(x)?);
        let over = self.pick(&[Over::All, Over::Axis(axis)]);
        let [product, sum] = [Reducer::Product, Reducer::Sum].map(|r| Op::Reduce(r, over.clone()));
        let op = self.pick(&[product, sum, Op::Cumprod(axis), Op::Cumsum(axis)]);
        self.add(op, &[y])
    }

    /// An integer division or remainder in the loop of a reduction or a scan.
    fn divide_and_reduce(&mut self, x: usize) -> Option<usize> {
        use DType::*;
        let dtype = self.pick(&[I8, U16, I32, I32, U32, I64]);
        let (x, op, n) =
            (self.cast(x, dtype)?, self.pick(&[Binary::Div, Binary::Rem]), self.rng.i32(-3..100));
        let quotient = match self.rng.u8(..3) {
            0 => self.add(Op::ScalarLeft(op, n), &[x])?,
            1 => self.add(Op::ScalarRight(op, n), &[x])?,
            _ => {
                let y = self.partner(dtype, &self.shape_of(x))?;
                self.add(Op::Binary(op), &[x, y])?
            }
        };
        self.pick(&[Self::reduce as Move, Self::reduce, Self::scan, Self::normalise])(
            self, quotient,
        )
    }

    fn sort(&mut self, x: usize) -> Option<usize> {
        let (axis, is_descending, gives_indices) = (self.axis(x)?, self.one_in(3), self.rng.bool());
        self.add(Op::Sort { axis, is_descending, gives_indices }, &[x])
    }

    fn index(&mut self, x: usize) -> Option<usize> {
        let (axis, shape) = (self.axis(x)?, self.shape_of(x));
        let (op, y) = match self.rng.u8(..4) {
            0 => {
                let shift = self.rng.isize(-9..10);
                return self.add(Op::Roll(axis, shift), &[x]);
            }
            1 => (Op::Select(axis), self.indices(x, axis)?),
            2 => (Op::TakeAlong(axis), self.partner(DType::I64, &shape)?),
            _ => (Op::Extract, self.mask(&shape)?),
        };
        self.add(op, &[x, y])
    }

    /// A partner that has all of a shape.
    fn full_partner(&mut self, dtype: DType, shape: Vec<usize>) -> Option<usize> {
        let y = self.partner(dtype, &shape)?;
        if self.values[y].shape() == shape { Some(y) } else { self.add(Op::Broadcast(shape), &[y]) }
    }

    fn concatenate(&mut self, x: usize) -> Option<usize> {
        let (axis, mut parts) = (self.axis(x)?, vec![x]);
        for _ in 0..self.rng.usize(1..3) {
            let mut shape = self.shape_of(x);
            shape[axis] = self.rng.usize(..=shape[axis]);
            parts.push(self.full_partner(self.values[x].dtype, shape)?);
        }
        self.rng.shuffle(&mut parts);
        self.add(Op::Concatenate(axis), &parts)
    }

    fn dot(&mut self, x: usize) -> Option<usize> {
        let mut shape = self.shape_of(x);
        let inner = shape.len().checked_sub(2)?;
        shape.remove(inner);
        shape.push(self.length(130));
        let first = self.rng.usize(..=inner);
        let y = self.full_partner(self.values[x].dtype, shape.split_off(first))?;
        self.add(Op::Dot, &[x, y])
    }

    /// Adds an action that uses a value.
    fn action(&mut self, x: usize) -> Option<()> {
        let steps = &self.program.steps;
        let inputs: Vec<_> =
            (0..steps.len()).filter(|&at| matches!(steps[at].op, Op::Input(_))).collect();
        let target = if self.rng.bool() { 0 } else { self.pick(&inputs) };
        let (dtype, mut shape) = (self.values[target].dtype, self.shape_of(target));
        let mut operands = vec![target];
        let verb = match self.rng.u8(..12) {
            0..6 => {
                operands[0] = x;
                for at in 1..self.rng.usize(1..4) {
                    // What the first result is made from may be stored by the same kernel.
                    let old = self.rng.usize(..self.values.len());
                    let near = self.rng.choice(&self.program.steps[x].operands).copied();
                    let y = near.filter(|_| self.rng.bool()).unwrap_or(old);
                    let is_free =
                        matches!(self.values[y].dtype, DType::Bool | DType::I64 | DType::F32);
                    operands.push(if at == 2 && is_free {
                        y
                    } else {
                        self.cast(y, self.values[x].dtype)?
                    });
                }
                Verb::Eval
            }
            6..10 => {
                let cuts = if self.rng.bool() {
                    self.cuts(&shape)
                } else {
                    vec![range(0, 0, 1); shape.len()]
                };
                let part = self.add(Op::Slice(cuts.clone()), &[target])?;
                let mut value = self.fit(x, &self.shape_of(part))?;
                if self.one_in(3) {
                    value = self.join(part, value)?;
                }
                operands.push(self.cast(value, dtype)?);
                Verb::Update(cuts)
            }
            10 => {
                let axis = self.axis(target)?;
                let indices = self.indices(target, axis)?;
                shape[axis] = self.values[indices].data.len();
                let values = self.fit(x, &shape)?;
                operands.extend([indices, self.cast(values, dtype)?]);
                self.pick(&[Verb::Put(axis), Verb::ScatterAdd(axis)])
            }
            _ => {
                operands.extend([self.mask(&shape)?, self.cast(x, dtype)?]);
                Verb::Place
            }
        };
        reference::act(&verb, &operands.iter().map(|&at| &self.values[at]).collect::<Vec<_>>())?;
        self.program.actions.push(Action { verb, operands });
        Some(())
    }
}
