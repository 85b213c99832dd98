//! The arguments of a launch: from typed values to the words that a driver takes.

use super::plain::{Bits, Plain};
use super::range::Grid;
use crate::array::UsmRef;
use crate::backend::DeviceAddress;
use crate::element::{Element, dtype};
use crate::error::{Error, Result};
use crate::runtime::{self, Queue, Strided};
use ndarray::Dimension;
use smallvec::SmallVec;
use usm_kernels::lang::syntax::{Function, Input};
use usm_kernels::lang::{Arg, Variant};

/// An argument with its type erased.
pub struct Argument<'a>(Passed<'a>);

enum Passed<'a> {
    Value(Bits),
    Array { raw: &'a Strided, writable: bool },
}

/// The type of a kernel's parameter.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    label = "not a number, a tuple or an array of numbers, or a reference to a `UsmRef`",
    note = "bound a generic type by `Element`, `Numeric` or `Float`"
)]
#[doc(hidden)]
pub trait Parameter {
    fn input() -> Input;

    fn argument<'a>(self) -> Argument<'a>
    where
        Self: 'a;
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Parameter for T {
    fn input() -> Input {
        Input::Value(T::ty())
    }

    fn argument<'a>(self) -> Argument<'a> {
        Argument(Passed::Value(self.bits()))
    }
}

macro_rules! arrays {
    ($($type:ty: $writable:literal),*) => { $(
        #[diagnostic::do_not_recommend]
        impl<T: Element, D: Dimension> Parameter for $type {
            fn input() -> Input {
                Input::View { dtype: dtype::<T>(), rank: D::NDIM, writable: $writable }
            }

            fn argument<'a>(self) -> Argument<'a>
            where
                Self: 'a,
            {
                Argument(Passed::Array { raw: &self.raw, writable: $writable })
            }
        }
    )* };
}
arrays!(&UsmRef<T, D>: false, &mut UsmRef<T, D>: true);

/// Arguments that match a kernel's parameters, and whose arrays are on one queue.
pub(super) struct Arguments<'a> {
    /// By parameter. The work-item has none.
    passed: SmallVec<[Option<&'a Passed<'a>>; 12]>,
    pub queue: &'a Queue,
}

impl<'a> Arguments<'a> {
    pub fn new(function: &Function, arguments: &'a [Argument<'a>]) -> Result<Self> {
        let (op, mut arguments) = (function.name, arguments.iter().map(|argument| &argument.0));
        let (mut passed, mut queue) = (SmallVec::new(), None);
        for input in &function.inputs {
            let argument = if matches!(input, Input::Item) { None } else { arguments.next() };
            match (input, argument) {
                (Input::Item, _) | (Input::Value(_), Some(Passed::Value(_))) => {}
                (
                    &Input::View { dtype, writable: needs, .. },
                    Some(&Passed::Array { raw, writable }),
                ) if (dtype, needs) == (raw.dtype, writable) => {
                    let first = *queue.get_or_insert(raw.queue());
                    if first != raw.queue() {
                        return Err(Error::mixed_queues(op, first, raw.queue()));
                    }
                }
                _ => return Err(Error::invalid(op, "the arguments do not fit the parameters")),
            }
            passed.push(argument);
        }
        let queue = queue
            .ok_or_else(|| Error::invalid(op, "it has no array argument to choose a queue"))?;
        Ok(Self { passed, queue })
    }

    pub fn array(&self, param: usize) -> Option<&'a Strided> {
        match self.passed[param]? {
            Passed::Array { raw, .. } => Some(raw),
            Passed::Value(_) => None,
        }
    }

    pub fn arrays(&self) -> impl Iterator<Item = &'a Strided> {
        (0..self.passed.len()).filter_map(|param| self.array(param))
    }

    /// The variant of the kernel that these arguments need.
    pub fn variant(&self, is_checked: bool) -> Variant {
        let is_dense = self.arrays().all(|array| {
            let last = array.shape().last().zip(array.layout.strides.last());
            last.is_none_or(|(&len, &stride)| stride == 1 || len <= 1 || array.layout.is_empty())
        });
        let ranks = self.arrays().map(|array| array.shape().len() as u8).collect();
        Variant { ranks, is_dense, is_checked }
    }

    /// The value of one argument of the compiled kernel.
    pub fn value(&self, arg: Arg, grid: &Grid, status: DeviceAddress) -> runtime::Argument {
        use runtime::Argument::{Address, Scalar};
        let array = |param| self.array(param).expect("the parameter is an array");
        Scalar(match arg {
            Arg::Scalar(param, part) => match self.passed[param] {
                Some(Passed::Value(bits)) => bits[part],
                _ => unreachable!("the parameter is plain data"),
            },
            Arg::Stride(param, axis) => array(param).layout.strides[axis] as u64,
            Arg::Length(param, axis) => array(param).shape()[axis] as u64,
            Arg::GlobalSize(axis) => grid.global[axis] as u64,
            Arg::LocalSize(axis) => grid.local[axis] as u64,
            Arg::Groups(axis) => grid.groups[axis] as u64,
            // An empty array may have no memory for a driver to recognise.
            Arg::Address(param) if array(param).layout.is_empty() => {
                return Address(DeviceAddress::NULL);
            }
            Arg::Address(param) => return Address(array(param).address()),
            Arg::Status => return Address(status),
        })
    }
}
