//! Turns one step into a call of the library.

use super::dtype::{DType, Family};
use super::number::Number;
use super::program::{Binary, Op, Over, Reducer, Unary, resolve};
use super::typed::{Dyn, Typed, Untyped, with_type};
use usm_ndarray::{Bits, Float, Integer, Numeric, Ordered, Result, prelude::*};

fn erased<T: Typed, D: usm_ndarray::ndarray::Dimension>(x: Expr<'_, T, D>) -> Untyped<'_> {
    T::erase(x.into_dyn())
}

/// Indices that lie within an axis of this length, counted from either end.
pub fn within<'a>(indices: &Untyped<'a>, len: usize) -> Dyn<'a, i64> {
    i64::restore(indices) % len as i64
}

/// The expression for any step but an input.
pub fn lower<'a>(op: &Op, operands: &[Untyped<'a>], queue: &Queue) -> Result<Untyped<'a>> {
    if let Op::Indices(shape, axis) = op {
        return Ok(erased(usm_ndarray::indices(&shape[..], Axis(*axis), queue)));
    }
    let (x, dtype) = (operands[0].clone(), operands[0].dtype());
    let scalar = |n: i32| {
        let n = Number::Int(n.into()).cast(dtype);
        with_type!(T: Any = dtype, erased(usm_ndarray::scalar(T::from_number(n))))
    };
    Ok(match (op, op.family()) {
        (&Op::ScalarLeft(op, n), _) => lower(&Op::Binary(op), &[scalar(n), x], queue)?,
        (&Op::ScalarRight(op, n), _) => lower(&Op::Binary(op), &[x, scalar(n)], queue)?,
        (_, Family::Any) => with_type!(T: Any = dtype, any::<T>(op, operands)?),
        (_, Family::Numeric) => with_type!(T: Numeric = dtype, numeric::<T>(op, operands)),
        (_, Family::Ordered) => with_type!(T: Ordered = dtype, ordered::<T>(op, operands)),
        (_, Family::Real) => with_type!(T: Real = dtype, real::<T>(op, operands)),
        (_, Family::Float) => with_type!(T: Float = dtype, float::<T>(op, operands)),
        (_, Family::Bits) => with_type!(T: Bits = dtype, bits::<T>(op, operands)),
        (_, Family::Integer) => with_type!(T: Integer = dtype, integer::<T>(op, operands)),
    })
}

/// The form of a reduction that an [`Over`] asks for.
macro_rules! reduce {
    ($x:ident, $over:ident, $all:ident $one:ident $keep:ident $(, $arg:expr)?) => {
        match $over {
            Over::All => erased($x.$all($($arg)?)),
            Over::Axis(axis) => erased($x.$one(Axis(*axis) $(, $arg)?)),
            Over::Keep(axes) => erased($x.$keep(&as_axes(axes)[..] $(, $arg)?)),
        }
    };
}

fn as_axes(axes: &[usize]) -> Vec<Axis> {
    axes.iter().copied().map(Axis).collect()
}

fn any<'a, T: Typed>(op: &Op, operands: &[Untyped<'a>]) -> Result<Untyped<'a>> {
    let (x, y) = (T::restore(&operands[0]), || T::restore(&operands[1]));
    let shape = x.shape()?;
    Ok(match op {
        Op::Eval => erased(x.eval()?.into_expr()),
        Op::Cast(to) => with_type!(U: Any = to, erased(x.cast::<U>())),
        Op::Binary(Binary::Equal) => erased(x.equal(y())),
        Op::IfElse => erased(bool::restore(&operands[2]).if_else(&x, y())),
        Op::Slice(cuts) => erased(x.slice(&cuts[..])),
        Op::Permute(axes) => erased(x.permuted_axes(&axes[..])),
        Op::Reshape(lengths, order) => {
            erased(x.to_shape((resolve(lengths, shape.iter().product()).unwrap(), *order)))
        }
        Op::Broadcast(shape) => erased(x.broadcast(&shape[..])),
        Op::Diag => erased(x.diag()),
        Op::Reduce(Reducer::Any, over) => reduce!(x, over, any any_axis any_keep),
        Op::Reduce(Reducer::All, over) => reduce!(x, over, all all_axis all_keep),
        Op::Reduce(Reducer::CountNonzero, over) => {
            reduce!(x, over, count_nonzero count_nonzero_axis count_nonzero_keep)
        }
        &Op::Roll(axis, shift) => erased(x.roll(Axis(axis), shift)),
        &Op::Select(axis) => {
            erased(x.select(Axis(axis), within(&operands[1], shape[axis]).flatten()))
        }
        &Op::TakeAlong(axis) => {
            erased(x.take_along_axis(Axis(axis), within(&operands[1], shape[axis])))
        }
        Op::Extract => erased(x.extract(bool::restore(&operands[1]))?.into_expr()),
        &Op::Concatenate(axis) => {
            erased(usm_ndarray::concatenate(Axis(axis), operands.iter().map(T::restore)))
        }
        _ => unreachable!(),
    })
}

fn numeric<'a, T: Typed + Numeric<Total: Typed>>(op: &Op, operands: &[Untyped<'a>]) -> Untyped<'a> {
    let (x, y) = (T::restore(&operands[0]), || T::restore(&operands[1]));
    match op {
        Op::Unary(Unary::Neg) => erased(-x),
        Op::Binary(Binary::Add) => erased(x + y()),
        Op::Binary(Binary::Sub) => erased(x - y()),
        Op::Binary(Binary::Mul) => erased(x * y()),
        Op::Binary(Binary::Div) => erased(x / y()),
        Op::Reduce(Reducer::Sum, over) => reduce!(x, over, sum sum_axis sum_keep),
        Op::Reduce(Reducer::Product, over) => reduce!(x, over, product product_axis product_keep),
        &Op::Cumsum(axis) => erased(x.cumsum(Axis(axis))),
        &Op::Cumprod(axis) => erased(x.cumprod(Axis(axis))),
        Op::Dot => erased(x.dot(y())),
        _ => unreachable!(),
    }
}

fn ordered<'a, T: Typed + Ordered>(op: &Op, operands: &[Untyped<'a>]) -> Untyped<'a> {
    let (x, y) = (T::restore(&operands[0]), || T::restore(&operands[1]));
    match op {
        Op::Binary(Binary::Minimum) => erased(x.minimum(y())),
        Op::Binary(Binary::Maximum) => erased(x.maximum(y())),
        Op::Binary(Binary::Less) => erased(x.less(y())),
        Op::Reduce(Reducer::Min, over) => reduce!(x, over, min min_axis min_keep),
        Op::Reduce(Reducer::Max, over) => reduce!(x, over, max max_axis max_keep),
        Op::Reduce(Reducer::ArgMin, over) => reduce!(x, over, argmin argmin_axis argmin_keep),
        Op::Reduce(Reducer::ArgMax, over) => reduce!(x, over, argmax argmax_axis argmax_keep),
        &Op::Sort { axis, is_descending, gives_indices } => match (is_descending, gives_indices) {
            (false, false) => erased(x.sort(Axis(axis))),
            (true, false) => erased(x.sort_descending(Axis(axis))),
            (false, true) => erased(x.argsort(Axis(axis))),
            (true, true) => erased(x.argsort_descending(Axis(axis))),
        },
        _ => unreachable!(),
    }
}

fn real<'a, T: Typed + Numeric + Ordered>(op: &Op, operands: &[Untyped<'a>]) -> Untyped<'a> {
    let (x, y) = (T::restore(&operands[0]), || T::restore(&operands[1]));
    erased(match op {
        Op::Unary(Unary::Abs) => x.abs(),
        Op::Unary(Unary::Floor) => x.floor(),
        Op::Binary(Binary::Rem) => x % y(),
        _ => unreachable!(),
    })
}

fn float<'a, T: Typed + Float>(op: &Op, operands: &[Untyped<'a>]) -> Untyped<'a> {
    let x = T::restore(&operands[0]);
    match op {
        Op::Unary(Unary::Sqrt) => erased(x.sqrt()),
        Op::Unary(Unary::Exp) => erased(x.exp()),
        Op::Reduce(Reducer::Mean, over) => reduce!(x, over, mean mean_axis mean_keep),
        Op::Reduce(Reducer::Var, over) => reduce!(x, over, var var_axis var_keep, T::small(0)),
        _ => unreachable!(),
    }
}

fn bits<'a, T: Typed + Bits>(op: &Op, operands: &[Untyped<'a>]) -> Untyped<'a> {
    let (x, y) = (T::restore(&operands[0]), || T::restore(&operands[1]));
    erased(match op {
        Op::Unary(Unary::Not) => !x,
        Op::Binary(Binary::And) => x & y(),
        Op::Binary(Binary::Xor) => x ^ y(),
        _ => unreachable!(),
    })
}

fn integer<'a, T: Typed + Integer>(op: &Op, operands: &[Untyped<'a>]) -> Untyped<'a> {
    let (x, y) = (T::restore(&operands[0]), T::restore(&operands[1]));
    erased(match op {
        Op::Binary(Binary::Shl) => x << y,
        Op::Binary(Binary::Shr) => x >> y,
        _ => unreachable!(),
    })
}
