//! Runs a program with ndarray. It gives `None` for one that is invalid, or whose shapes,
//! indices or order depend on what is not known.

use super::dtype::{DType, Family};
use super::number::Number::{self, *};
use super::program::{Action, Binary, Fill, Input, Op, Over, Program, Reducer, Verb, resolve};
use super::totals;
use super::typed::any_value;
use fastrand::Rng;
use usm_ndarray::ndarray::{self, ArrayD, ArrayViewD, Axis, SliceInfoElem, Zip, arr0, aview1};

/// The most elements in a value, and the most terms in a matrix product.
const MAX_LEN: usize = 700_000;

#[derive(Clone)]
pub struct Value {
    pub dtype: DType,
    pub data: ArrayD<Number>,
}

impl Value {
    pub fn shape(&self) -> &[usize] {
        self.data.shape()
    }

    fn scalar(dtype: DType, n: i32) -> Self {
        Self { dtype, data: arr0(Int(n.into()).cast(dtype)).into_dyn() }
    }

    /// Its elements, if they have this type.
    fn of(&self, dtype: DType) -> Option<&ArrayD<Number>> {
        (self.dtype == dtype).then_some(&self.data)
    }

    fn len_of(&self, axis: usize) -> Option<usize> {
        self.shape().get(axis).copied()
    }
}

/// What each action gives: its results, or all of the input that it writes.
pub fn outcomes(program: &Program) -> Option<Vec<Vec<Value>>> {
    let mut values: Vec<Option<Value>> = vec![None; program.steps.len()];
    let is_input = |at: usize| matches!(program.steps[at].op, Op::Input(_));
    let run = |Action { verb, operands }: &Action| {
        for (at, is_needed) in program.needed_by(operands).into_iter().enumerate() {
            if is_needed && values[at].is_none() {
                let step = &program.steps[at];
                values[at] = Some(apply(&step.op, &pick(&values, &step.operands))?);
            }
        }
        let outcome = act(verb, &pick(&values, operands))?;
        if *verb != Verb::Eval {
            (0..values.len()).filter(|&at| !is_input(at)).for_each(|at| values[at] = None);
            values[Some(operands[0]).filter(|&at| is_input(at))?] = Some(outcome[0].clone());
        }
        Some(outcome)
    };
    program.actions.iter().map(run).collect()
}

fn pick<'v>(values: &'v [Option<Value>], steps: &[usize]) -> Vec<&'v Value> {
    steps.iter().map(|&at| values[at].as_ref().unwrap()).collect()
}

pub fn contents(&Input { dtype, ref shape, fill, seed, .. }: &Input) -> ArrayD<Number> {
    let (rng, len) = (&mut Rng::with_seed(seed.into()), shape.iter().product::<usize>());
    let is_bool = dtype == DType::Bool;
    let (mut last, is_for_sums) = (None, seed % 2 == 0);
    let element = || {
        let (re, im) = match fill {
            Fill::Powers if !dtype.is(Family::Bits) => {
                let most = dtype.limits()[2].log2() as i32 - 1;
                let power = if is_for_sums { most } else { rng.i32(-most / 2..=most / 2) };
                let new = 2f64.powi(power) * if rng.bool() { 1.0 } else { -1.0 };
                let undo = |old: f64| if is_for_sums { -old } else { old.recip() };
                let x = last.take().map_or_else(|| *last.insert(new), undo);
                return if dtype.is_complex() { Complex(0.0, x) } else { x.into() };
            }
            Fill::Any => return any_value(dtype, rng),
            Fill::Rare if rng.usize(..len) < 2 => return any_value(dtype, rng),
            Fill::Signs | Fill::Rare if is_bool => (i32::from(fill == Fill::Signs), 0),
            _ if is_bool => (rng.i32(0..2), 0),
            Fill::Signs => (2 * rng.i32(0..2) - 1, 0),
            Fill::Wide => (rng.i32(-30_000..30_000), 1),
            Fill::Small | Fill::Rare | Fill::Powers => (rng.i32(-4..9), rng.i32(-4..5)),
        };
        if dtype.is_complex() { Complex(im.into(), re.into()) } else { Int(re.into()).cast(dtype) }
    };
    ArrayD::from_shape_simple_fn(&shape[..], element)
}

/// The elements in row-major order.
pub fn flat<T: Copy>(array: ArrayViewD<'_, T>) -> Vec<T> {
    let mut elements = Vec::with_capacity(array.len());
    array.iter().for_each(|&x| elements.push(x));
    elements
}

fn within_limit(shape: &[usize]) -> Option<&[usize]> {
    let len = shape.iter().try_fold(1usize, |product, &len| product.checked_mul(len.max(1)))?;
    (len <= MAX_LEN).then_some(shape)
}

fn broadcast_shape(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let len = |shape: &[usize], i: usize| shape.iter().rev().nth(i).copied().unwrap_or(1);
    let common = |i| match (len(a, i), len(b, i)) {
        (1, n) | (n, 1) => Some(n),
        (m, n) => (m == n).then_some(n),
    };
    let shape: Option<Vec<_>> = (0..a.len().max(b.len())).rev().map(common).collect();
    shape.filter(|shape| within_limit(shape).is_some())
}

fn zip(
    [x, y]: [ArrayViewD<'_, Number>; 2],
    f: &dyn Fn(Number, Number) -> Number,
) -> Option<ArrayD<Number>> {
    let shape = broadcast_shape(x.shape(), y.shape())?;
    Some(Zip::from(x.broadcast(shape)?).and_broadcast(y).map_collect(|&x, &y| f(x, y)))
}

/// The cuts, if ndarray would take them for this shape.
fn checked<'c>(cuts: &'c [SliceInfoElem], shape: &[usize]) -> Option<&'c [SliceInfoElem]> {
    let old = cuts.iter().filter(|cut| !cut.is_new_axis());
    let fits = |(cut, &len): (&SliceInfoElem, &usize)| match *cut {
        SliceInfoElem::Slice { start, end, .. } => {
            start.unsigned_abs().max(end.unwrap_or(0).unsigned_abs()) <= len
        }
        SliceInfoElem::Index(at) => (-(len as isize)..len as isize).contains(&at),
        SliceInfoElem::NewAxis => true,
    };
    (old.clone().count() == shape.len() && old.zip(shape).all(fits)).then_some(cuts)
}

/// Indices as positions along an axis of this length.
fn positions(indices: &Value, len: usize) -> Option<ArrayD<usize>> {
    let position = |n: &Number| Some(n.int()?.checked_rem_euclid(len as i128)? as usize);
    let positions = indices.of(DType::I64)?.iter().map(position).collect::<Option<_>>()?;
    ArrayD::from_shape_vec(indices.shape(), positions).ok()
}

fn truths(mask: &Value, shape: &[usize]) -> Option<Vec<bool>> {
    flat(mask.of(DType::Bool)?.broadcast(shape)?).iter().map(|x| Some(x.int()? == 1)).collect()
}

fn by_lanes(
    x: &Value,
    axis: usize,
    f: &dyn Fn(&[Number]) -> Vec<Number>,
) -> Option<ArrayD<Number>> {
    let mut result = x.len_of(axis).map(|_| x.data.clone())?;
    for mut lane in result.lanes_mut(Axis(axis)) {
        let new = f(&lane.to_vec());
        lane.assign(&aview1(&new));
    }
    Some(result)
}

fn binary(op: Binary, x: &Value, y: &Value) -> Option<Value> {
    let data = zip([x.data.view(), y.of(x.dtype)?.view()], &|a, b| a.binary(op, b, x.dtype))?;
    let is_test = matches!(op, Binary::Less | Binary::Equal);
    Some(Value { dtype: if is_test { DType::Bool } else { x.dtype }, data })
}

fn reduce(reducer: Reducer, over: &Over, x: &Value) -> Option<Value> {
    use Reducer::*;
    let axes: Vec<_> = match over {
        Over::All => (0..x.data.ndim()).map(Axis).collect(),
        Over::Axis(axis) => vec![Axis(*axis)],
        Over::Keep(axes) => axes.iter().copied().map(Axis).collect(),
    };
    let len: usize = axes.iter().map(|axis| x.len_of(axis.0)).product::<Option<_>>()?;
    if len == 0 && matches!(reducer, Min | Max | ArgMin | ArgMax) {
        return None;
    }
    let mut data =
        crate::reductions::reference(&x.data, &axes, |row| totals::reduce(reducer, x.dtype, row));
    if !matches!(over, Over::Keep(_)) {
        data = axes.iter().rev().fold(data, |data, &axis| data.remove_axis(axis));
    }
    let dtype = match reducer {
        ArgMin | ArgMax | CountNonzero => DType::I64,
        Any | All => DType::Bool,
        _ => x.dtype,
    };
    Some(Value { dtype, data })
}

fn sort(x: &Value, axis: usize, is_descending: bool, gives_indices: bool) -> Option<Value> {
    let sorted = |lane: &[Number]| {
        let mut order: Vec<_> = lane.iter().copied().zip(0..).collect();
        order.sort_by(|(a, _), (b, _)| {
            let by_value = if is_descending { b.order(*a) } else { a.order(*b) };
            a.is_nan().cmp(&b.is_nan()).then(by_value)
        });
        order.into_iter().map(|(x, at)| if gives_indices { Int(at) } else { x }).collect()
    };
    let data = x.data.iter().all(|x| x.has_place()).then(|| by_lanes(x, axis, &sorted))??;
    Some(Value { dtype: if gives_indices { DType::I64 } else { x.dtype }, data })
}

fn take_along(x: &Value, axis: usize, indices: &Value) -> Option<ArrayD<Number>> {
    let (positions, mut across) = (positions(indices, x.len_of(axis)?)?, x.shape().to_vec());
    across[axis] = 1;
    let shape =
        broadcast_shape(&across, indices.shape()).filter(|_| across.len() == positions.ndim())?;
    let mut whole = shape.clone();
    whole[axis] = x.shape()[axis];
    let (source, positions) = (x.data.broadcast(whole)?, positions.broadcast(&shape[..])?);
    Some(ArrayD::from_shape_fn(shape, |mut at| {
        at[axis] = positions[&at];
        source[at]
    }))
}

fn dot(x: &Value, y: &Value) -> Option<Value> {
    let (last, inner) = (x.data.ndim().checked_sub(2)? + 1, y.data.ndim().checked_sub(2)?);
    let left = x.data.view().insert_axis(Axis(last + 1));
    let right = y.of(x.dtype).filter(|y| y.shape()[inner] == x.shape()[last])?.view();
    let data = zip([left, right.insert_axis(Axis(inner))], &|a, b| totals::term(x.dtype, a, b))?;
    reduce(Reducer::Sum, &Over::Axis(data.ndim() - 2), &Value { dtype: x.dtype, data })
}

pub fn apply(op: &Op, operands: &[&Value]) -> Option<Value> {
    let (x, rest) = match op {
        Op::Input(input) => {
            return within_limit(&input.shape)
                .map(|_| Value { dtype: input.dtype, data: contents(input) });
        }
        Op::Indices(shape, axis) => {
            let data = ArrayD::from_shape_fn(within_limit(shape)?, |at| Int(at[*axis] as i128));
            return Some(Value { dtype: DType::I64, data });
        }
        _ => (Some(operands[0]).filter(|x| x.dtype.is(op.family()))?, &operands[1..]),
    };
    let dtype = x.dtype;
    let data = match *op {
        Op::Input(_) | Op::Indices(..) | Op::Eval => x.data.clone(),
        Op::Cast(to) => return Some(Value { dtype: to, data: x.data.mapv(|x| x.cast(to)) }),
        Op::Unary(op) => x.data.mapv(|x| x.unary(op, dtype)),
        Op::Binary(op) => return binary(op, x, rest[0]),
        Op::ScalarLeft(op, n) => return binary(op, &Value::scalar(dtype, n), x),
        Op::ScalarRight(op, n) => return binary(op, x, &Value::scalar(dtype, n)),
        Op::IfElse => {
            let (no, condition) = (rest[0].of(dtype)?, rest[1].of(DType::Bool)?);
            let shape =
                broadcast_shape(&broadcast_shape(x.shape(), no.shape())?, condition.shape())?;
            let all =
                Zip::from(condition.broadcast(shape)?).and_broadcast(&x.data).and_broadcast(no);
            all.map_collect(|is, &yes, &no| is.int().map_or(Unknown, |is| [no, yes][is as usize]))
        }
        Op::Slice(ref cuts) => x.data.slice(checked(cuts, x.shape())?).to_owned(),
        Op::Permute(ref axes) if axes.len() == x.data.ndim() => {
            x.data.clone().permuted_axes(&axes[..])
        }
        Op::Reshape(ref lengths, order) => {
            let shape = resolve(lengths, x.data.len())?;
            x.data.to_shape((within_limit(&shape)?, order)).ok()?.into_owned()
        }
        Op::Broadcast(ref shape) => x.data.broadcast(within_limit(shape)?)?.to_owned(),
        Op::Diag => x.data.diag().into_dyn().to_owned(),
        Op::Reduce(Reducer::Sum | Reducer::Product, _) | Op::Cumsum(_) | Op::Cumprod(_)
            if dtype != dtype.total() =>
        {
            return apply(op, &[&Value { dtype: dtype.total(), data: x.data.clone() }]);
        }
        Op::Reduce(reducer, ref over) => return reduce(reducer, over, x),
        Op::Cumsum(axis) => by_lanes(x, axis, &|lane| totals::sums(dtype, lane).collect())?,
        Op::Cumprod(axis) => by_lanes(x, axis, &|lane| totals::products(dtype, lane).collect())?,
        Op::Sort { axis, is_descending, gives_indices } => {
            return sort(x, axis, is_descending, gives_indices);
        }
        Op::Roll(axis, shift) => by_lanes(x, axis, &|lane| {
            let (front, back) = lane.split_at((-shift).rem_euclid(lane.len().max(1) as isize) as _);
            [back, front].concat()
        })?,
        Op::Select(axis) => {
            let mut shape = vec![1; x.data.ndim()];
            *shape.get_mut(axis)? = rest[0].data.len();
            let data = rest[0].data.to_shape(shape).ok()?.into_owned();
            take_along(x, axis, &Value { dtype: rest[0].dtype, data })?
        }
        Op::TakeAlong(axis) => take_along(x, axis, rest[0])?,
        Op::Extract => {
            let pairs = flat(x.data.view()).into_iter().zip(truths(rest[0], x.shape())?);
            ndarray::Array::from_iter(pairs.filter_map(|(x, is)| is.then_some(x))).into_dyn()
        }
        Op::Concatenate(axis) => {
            let parts = operands.iter().map(|part| {
                Some(part.of(dtype).filter(|part| part.ndim() == x.data.ndim())?.view())
            });
            ndarray::concatenate(Axis(axis), &parts.collect::<Option<Vec<_>>>()?).ok()?
        }
        Op::Dot => return dot(x, rest[0]),
        Op::Permute(_) => return None,
    };
    within_limit(data.shape())?;
    Some(Value { dtype, data })
}

pub fn act(verb: &Verb, operands: &[&Value]) -> Option<Vec<Value>> {
    let Value { dtype, mut data } = operands[0].clone();
    match *verb {
        Verb::Eval => {
            let suits = |(at, x): (usize, &&Value)| {
                x.dtype == dtype
                    || at == 2 && matches!(x.dtype, DType::Bool | DType::I64 | DType::F32)
            };
            let results = || operands.iter().map(|&x| x.clone()).collect();
            return operands.iter().enumerate().all(suits).then(results);
        }
        Verb::Update(ref cuts) => {
            let mut part = data.slice_mut(checked(cuts, operands[0].shape())?);
            let value = operands[1].of(dtype)?.broadcast(part.shape())?;
            part.assign(&value);
        }
        Verb::Put(axis) | Verb::ScatterAdd(axis) => {
            let adds = matches!(verb, Verb::ScatterAdd(_));
            let positions = positions(operands[1], operands[0].len_of(axis)?)?;
            let mut shape = data.shape().to_vec();
            shape[axis] = positions.len();
            let values = operands[2].of(dtype).filter(|_| !adds || dtype.is(Family::Numeric))?;
            let values = values.broadcast(within_limit(&shape)?)?;
            let lanes = data.lanes_mut(Axis(axis)).into_iter().zip(values.lanes(Axis(axis)));
            for (mut lane, values) in lanes {
                let mut terms: Vec<_> = lane.iter().map(|&old| vec![old]).collect();
                positions.iter().zip(values).for_each(|(&at, &value)| terms[at].push(value));
                for (x, terms) in lane.iter_mut().zip(terms).filter(|(_, terms)| terms.len() > 1) {
                    let last = terms[terms.len() - 1];
                    *x = if adds { totals::reduce(Reducer::Sum, dtype, &terms) } else { last };
                }
            }
        }
        Verb::Place => {
            let (mask, values) = (truths(operands[1], data.shape())?, operands[2].of(dtype)?);
            let mut values = values.iter().cycle();
            for (x, _) in data.iter_mut().zip(mask).filter(|(_, is)| *is) {
                *x = *values.next()?;
            }
        }
    }
    Some(vec![Value { dtype, data }])
}
