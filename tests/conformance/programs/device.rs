//! Runs a program on a queue.

use super::dtype::DType;
use super::lower::{lower, within};
use super::number::Number;
use super::program::{Action, Input, Layout, Op, Program, Verb};
use super::reference::{Value, contents, flat};
use super::typed::{Typed, Untyped, with_type};
use crate::support::scattered;
use std::any::Any;
use usm_ndarray::ndarray::ArrayD;
use usm_ndarray::{Result, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Fused,
    /// Each step is evaluated at once.
    Unfused,
}

/// An input on the device: a `UsmArrayD` of this type.
struct Array(DType, Box<dyn Any>);

impl Array {
    fn new<T: Typed>(input: &Input, queue: &Queue) -> Result<Self> {
        let elements = flat(contents(input).view()).into_iter().map(T::from_number).collect();
        let host = ArrayD::from_shape_vec(&input.shape[..], elements).unwrap();
        let array = match input.layout {
            Layout::RowMajor(kind) => UsmArray::from_ndarray(&host, (queue, kind))?,
            Layout::ColumnMajor(kind) => {
                let transposed = ArrayD::from_shape_vec(host.t().shape(), flat(host.t())).unwrap();
                UsmArray::from_ndarray(&transposed, (queue, kind))?.reversed_axes()
            }
            Layout::Scattered => {
                scattered(&mut fastrand::Rng::with_seed(input.seed.into()), &host, queue)?
            }
        };
        Ok(Self(input.dtype, Box::new(array)))
    }

    fn expr(&self) -> Untyped<'_> {
        with_type!(T: Any = self.0, T::erase(self.1.downcast_ref::<UsmArrayD<T>>().unwrap().expr()))
    }

    fn typed<T: Typed>(&mut self) -> &mut UsmArrayD<T> {
        self.1.downcast_mut().unwrap()
    }
}

/// What each action gives: its results, or all of the input that it writes.
pub fn outcomes(program: &Program, mode: Mode, queue: &Queue) -> Result<Vec<Vec<Value>>> {
    let mut arrays = Vec::new();
    for step in &program.steps {
        arrays.push(match &step.op {
            Op::Input(input) => {
                Some(with_type!(T: Any = input.dtype, Array::new::<T>(input, queue))?)
            }
            _ => None,
        });
    }
    let run = |action: &Action| {
        let at = action.operands[0];
        let mut target = arrays[at].take_if(|_| action.verb != Verb::Eval);
        let known = arrays.iter().map(|array| array.as_ref().map(Array::expr)).collect();
        let builder = Builder { program, action, mode, queue, known };
        let results = match &mut target {
            None => together(&builder.operands(None)?)?,
            Some(array) => write(array, builder).map(|()| vec![array.expr()])?,
        };
        let outcome = results.iter().map(download).collect();
        if target.is_some() {
            arrays[at] = target;
        }
        outcome
    };
    program.actions.iter().map(run).collect()
}

/// Builds the expressions that an action takes.
struct Builder<'a> {
    program: &'a Program,
    action: &'a Action,
    mode: Mode,
    queue: &'a Queue,
    /// At first, the inputs other than the one that the action writes.
    known: Vec<Option<Untyped<'a>>>,
}

impl<'a> Builder<'a> {
    fn operands(mut self, target: Option<Untyped<'a>>) -> Result<Vec<Untyped<'a>>> {
        let pick = |known: &[Option<Untyped<'a>>], steps: &[usize]| {
            steps.iter().map(|&at| known[at].clone().unwrap()).collect::<Vec<_>>()
        };
        let (operands, queue) = (&self.action.operands, self.queue);
        if target.is_some() {
            self.known[operands[0]] = target;
        }
        let needed = self.program.needed_by(operands);
        for (at, step) in self.program.steps.iter().enumerate() {
            if needed[at] && self.known[at].is_none() {
                let value = lower(&step.op, &pick(&self.known, &step.operands), queue)?;
                self.known[at] = Some(match self.mode {
                    Mode::Fused => value,
                    Mode::Unfused => lower(&Op::Eval, &[value], queue)?,
                });
            }
        }
        Ok(pick(&self.known, operands))
    }
}

fn together<'a>(values: &[Untyped<'a>]) -> Result<Vec<Untyped<'static>>> {
    fn kept<T: Typed>(array: UsmArrayD<T>) -> Untyped<'static> {
        T::erase(array.into_expr())
    }
    fn three<T: Typed, U: Typed>(values: &[Untyped<'_>]) -> Result<Vec<Untyped<'static>>> {
        let [x, y] = [0, 1].map(|at| T::restore(&values[at]));
        (x, y, U::restore(&values[2])).eval().map(|(x, y, z)| vec![kept(x), kept(y), kept(z)])
    }
    with_type!(T: Any = values[0].dtype(), match values {
        [x] => T::restore(x).eval().map(|x| vec![kept(x)]),
        [x, y] => (T::restore(x), T::restore(y)).eval().map(|(x, y)| vec![kept(x), kept(y)]),
        [.., Untyped::Bool(_)] => three::<T, bool>(values),
        [.., Untyped::I64(_)] => three::<T, i64>(values),
        [.., Untyped::F32(_)] => three::<T, f32>(values),
        _ => three::<T, T>(values),
    })
}

fn write<'a>(array: &'a mut Array, builder: Builder<'a>) -> Result<()> {
    let (dtype, verb) = (array.0, &builder.action.verb);
    if let Verb::Update(cuts) = verb {
        let value = |old| builder.operands(Some(old)).unwrap().remove(1);
        return with_type!(T: Any = dtype, {
            array.typed::<T>().update_slice(&cuts[..], |old| T::restore(&value(T::erase(old))))
        });
    }
    // The others cannot read what they write, so their operands read a copy.
    let copy = together(&[array.expr()])?.pop();
    let operands = builder.operands(copy)?;
    let indices = |len| within(&operands[1], len).flatten();
    match *verb {
        Verb::Put(axis) => with_type!(T: Any = dtype, {
            let (array, values) = (array.typed::<T>(), T::restore(&operands[2]));
            let len = array.shape()[axis];
            array.put(Axis(axis), indices(len), values)
        }),
        Verb::ScatterAdd(axis) => with_type!(T: Numeric = dtype, {
            let (array, values) = (array.typed::<T>(), T::restore(&operands[2]));
            let len = array.shape()[axis];
            array.scatter_add(Axis(axis), indices(len), values)
        }),
        _ => with_type!(T: Any = dtype, {
            array.typed::<T>().place(bool::restore(&operands[1]), T::restore(&operands[2]).flatten())
        }),
    }
}

fn download(x: &Untyped<'_>) -> Result<Value> {
    fn numbers<T: Typed>(x: &Untyped<'_>) -> Result<(Vec<usize>, Vec<Number>)> {
        let host = T::restore(x).to_ndarray()?;
        Ok((host.shape().to_vec(), flat(host.view()).into_iter().map(T::to_number).collect()))
    }
    let (shape, elements) = with_type!(T: Any = x.dtype(), numbers::<T>(x))?;
    Ok(Value { dtype: x.dtype(), data: ArrayD::from_shape_vec(shape, elements).unwrap() })
}
