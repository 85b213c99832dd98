//! Applies an elementwise function to operands by NumPy's rules, and stores its result.

use crate::array::{Array, operand, operands, pair};
use crate::data::{Data, Operand, convert, is_host};
use crate::dtype::{self, Kind};
use crate::interpreter::{Object, Outcome, Raised, guarded, package, raise};
use crate::operations::{self, Operation, Rule};
use crate::{scalars, small};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyTuple};
use smallvec::SmallVec;
use std::borrow::Cow;
use usm_ndarray::Queue;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr, Value};

/// The most operations on a selection before it is compacted. Until then each works on every
/// position, which for so few costs about as much as compaction and its wait.
const MAX_SELECTION_OPERATIONS: usize = 16;

/// The type that the operands are converted to.
fn operand_type(
    operation: &Operation,
    all: &[Operand<'_>],
    queue: Option<&Queue>,
) -> Outcome<DType> {
    let common = Data::common_type(&all[usize::from(operation.rule == Rule::Choose)..], queue);
    Ok(match (operation.rule, Kind::of(common)) {
        (Rule::Logical, _) => DType::Bool,
        (Rule::Number, Kind::Bool) => {
            raise!(PyTypeError, "{} does not take bool: use `^`, `~` or `astype`", operation.name)
        }
        (Rule::Widened, Kind::Bool) => DType::I8,
        (Rule::Float, Kind::Bool | Kind::Unsigned | Kind::Signed) if common.size() < 4 => {
            common.promote(DType::F16)
        }
        (Rule::Float | Rule::Double, Kind::Bool | Kind::Unsigned | Kind::Signed) => {
            Kind::Float.default(queue)
        }
        _ => common,
    })
}

/// The result, if the host knows every operand and can compute it.
fn on_host(operation: &Operation, all: &[Operand<'_>]) -> Option<Data> {
    let mut values = [all[0].value()?, all.last()?.value()?];
    let queue = Data::queue_among(all)?;
    let dtype = operand_type(operation, all, Some(queue)).ok()?;
    if operation.rule != Rule::Compare || !matches!(values, [Value::Integer(_), Value::Integer(_)])
    {
        for (value, data) in values.iter_mut().zip(all) {
            *value = match **data {
                Data::Scalar(_, own, _) if own == dtype => *value,
                Data::Weak(_) => convert(*value, dtype).ok()?,
                _ => scalars::cast(*value, dtype)?,
            };
        }
    }
    as_scalar((operation.on_host)(values.get(..all.len())?)?, dtype, queue)
}

/// [`on_host`] for the common case of a loop over elements: a real scalar, and one of its type or a
/// Python number. Making operands of them would take longer than the rest.
#[inline(always)]
pub fn on_like_scalars(operation: &Operation, both: [&Object<'_>; 2]) -> Option<Data> {
    let scalar = |object: &Object<'_>| object.cast_exact::<Array>().ok()?.get().scalar();
    let (dtype, queue) = scalar(both[0]).or_else(|| scalar(both[1])).map(|it| (it.1, it.2))?;
    match (operation.rule, Kind::of(dtype)) {
        (
            Rule::Same | Rule::Number | Rule::Widened | Rule::Compare,
            Kind::Unsigned | Kind::Signed | Kind::Float,
        )
        | (Rule::Double, Kind::Float) => {}
        _ => return None,
    }
    let value = |object: &Object<'_>| match scalar(object) {
        Some((value, own, _)) => (own == dtype).then_some(value),
        None if object.is_exact_instance_of::<PyInt>() => {
            convert(Value::Integer(object.extract::<i64>().ok()?.into()), dtype).ok()
        }
        None if dtype == DType::F64 => {
            Some(Value::Float(object.cast_exact::<PyFloat>().ok()?.value()))
        }
        None => None,
    };
    as_scalar((operation.on_host)(&[value(both[0])?, value(both[1])?])?, dtype, queue)
}

#[inline(always)]
fn as_scalar(result: Value, dtype: DType, queue: &'static Queue) -> Option<Data> {
    Some(match result {
        Value::Bool(_) => Data::Scalar(result, DType::Bool, Some(queue)),
        _ => Data::Scalar(scalars::cast(result, dtype)?, dtype, Some(queue)),
    })
}

/// A comparison of integers that no integer type holds both of, if it is one.
fn mixed_comparison(
    operation: &Operation,
    all: &[Operand<'_>],
    dtype: DType,
) -> Outcome<Option<DynExpr>> {
    let does_not_fit =
        |data: &Data| matches!(data, Data::Weak(value) if value.cast(dtype).is_err());
    let compare = |each: &dyn Fn(&Data) -> Outcome<DynExpr>| {
        Ok::<_, Raised>((operation.build)(&[each(&all[0])?, each(&all[1])?], Kind::Float))
    };
    if dtype.is_integer() && all.iter().any(|data| does_not_fit(data)) {
        return compare(&|data| match *data {
            Data::Weak(Value::Integer(n)) if does_not_fit(data) => {
                Ok(DynExpr::from(n as f64 * f64::INFINITY))
            }
            _ => data.expr_as(DType::F32),
        })
        .map(Some);
    }
    let is_signed = |data: &&Operand<'_>| Kind::of(data.dtype()) == Kind::Signed;
    let Some(signed) = all
        .iter()
        .find(is_signed)
        .filter(|_| dtype.is_float() && all.iter().all(|it| it.dtype().is_integer()))
    else {
        return Ok(None);
    };
    let [by_sign, by_bits] =
        [DType::F32, DType::U64].map(|dtype| compare(&|data| data.expr_as(dtype)));
    Ok(Some(signed.expr()?.less(0).if_else(by_sign?, by_bits?)))
}

/// The powers that NumPy computes by a simpler operation, if it is one.
fn simple_power(base: &DynExpr, exponent: &Data, kind: Kind) -> Outcome<Option<DynExpr>> {
    let n = match *exponent {
        Data::Weak(Value::Integer(n)) | Data::Scalar(Value::Integer(n), ..)
            if n < 0 && kind < Kind::Float =>
        {
            raise!(PyValueError, "integers to negative integer powers are not allowed")
        }
        Data::Weak(Value::Integer(n)) => n as f64,
        Data::Weak(Value::Float(x)) => x,
        _ => return Ok(None),
    };
    Ok(match n {
        0.5 => Some(base.sqrt()),
        -1.0 | 1.0 | 2.0 => Some(base.powi(n as i32)),
        _ => (kind == Kind::Complex && n.fract() == 0.0 && n.abs() < 100.0)
            .then(|| base.powi(n as i32)),
    })
}

fn expression(operation: &Operation, all: &[Operand<'_>], queue: &Queue) -> Outcome<DynExpr> {
    let dtype = operand_type(operation, all, Some(queue))?;
    if operation.rule == Rule::Compare
        && let Some(mixed) = mixed_comparison(operation, all, dtype)?
    {
        return Ok(mixed);
    }
    let mut converted = SmallVec::<[DynExpr; 3]>::new();
    for (at, data) in all.iter().enumerate() {
        converted.push(data.expr_as(if at == 0 && operation.rule == Rule::Choose {
            DType::Bool
        } else {
            dtype
        })?);
    }
    if std::ptr::eq(operation, &operations::POWER)
        && let Some(power) = simple_power(&converted[0], &all[1], Kind::of(dtype))?
    {
        return Ok(power);
    }
    Ok((operation.build)(&converted, Kind::of(dtype)))
}

/// The same function of what selections select from, if they all have one mask.
fn on_selections(
    operation: &Operation,
    all: &[Operand<'_>],
    queue: &Queue,
) -> Outcome<Option<Data>> {
    let (mut common, mut count, mut whole) = (None::<DynArray>, 1, Vec::new());
    for data in all {
        whole.push(match data.as_selection() {
            Some((values, mask, operations))
                if common.as_ref().is_none_or(|it| it.expr().is_same(&mask.expr())) =>
            {
                (common, count) = (Some(mask), count + operations);
                Cow::Owned(Data::Array(values))
            }
            _ if data.ndim() == 0 => data.clone(),
            _ => return Ok(None),
        });
    }
    let Some(mask) = common.filter(|_| count <= MAX_SELECTION_OPERATIONS) else { return Ok(None) };
    Data::selection(expression(operation, &whole, queue)?.defer()?, mask, count).map(Some)
}

/// Compacts every selection. That computes deferred arrays, so it comes before any is read.
pub fn compact(all: &[Operand<'_>]) -> Outcome<()> {
    all.iter()
        .filter(|data| matches!(***data, Data::Selection(_)))
        .try_for_each(|data| data.array().map(drop))
}

pub fn apply(operation: &Operation, all: &[Operand<'_>]) -> Outcome<Data> {
    if let Some(scalar) = on_host(operation, all) {
        return Ok(scalar);
    }
    let queue = Data::queue_for(all)?;
    guarded(|| {
        if let Some(array) = small::apply(operation, all) {
            return Ok(Data::Array(array));
        } else if all.iter().any(|data| matches!(**data, Data::Selection(_))) {
            if let Some(selection) = on_selections(operation, all, queue)? {
                return Ok(selection);
            }
            compact(all)?;
        }
        let expr = expression(operation, all, queue)?;
        if all.iter().any(|data| data.value().is_none()) {
            return Ok(Data::Array(expr.defer()?));
        }
        let expr = DynExpr::full(&[], true, DType::Bool, queue).if_else(&expr, &expr);
        Ok(if is_host(queue) {
            Data::Scalar(expr.item()?, expr.dtype()?, Some(queue))
        } else {
            Data::Array(expr.defer()?)
        })
    })
}

/// Computes into an existing array, whose type may be narrower but not of a lower kind.
pub fn apply_into(operation: &Operation, all: &[Operand<'_>], out: &Array) -> Outcome<()> {
    let target = out.array()?;
    guarded(|| {
        if let [x, y] = all
            && small::apply_into(Some(operation), [x, y], &target).is_some()
        {
            return Ok(());
        }
        compact(all)?;
        let expr = expression(operation, all, target.queue())?;
        let (from, to) = (expr.dtype()?, target.dtype());
        if Kind::of(from) > Kind::of(to) {
            let [from, to] = [from, to].map(dtype::name);
            raise!(
                PyTypeError,
                "cannot cast the result of {} from {from} to {to} by the rule 'same_kind'",
                operation.name
            )
        }
        Ok(target.defer_assign(expr)?)
    })
}

/// An elementwise function, with NumPy's `out`, `where`, `dtype`, `outer`, `reduce`, `accumulate` and `at`.
#[pyclass(frozen, dict, name = "ufunc", module = "usm_ndarray")]
pub struct Ufunc(&'static Operation);

#[pymethods]
impl Ufunc {
    #[new]
    fn new(name: &str) -> Outcome<Self> {
        let Some(operation) = operations::ALL.iter().find(|it| it.name == name) else {
            raise!(PyValueError, "there is no ufunc {name}")
        };
        Ok(Self(operation))
    }

    /// The number of its operands.
    #[getter]
    fn nin(&self) -> usize {
        self.0.arity
    }

    #[pyo3(signature = (*arguments, **options))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> Outcome<Object<'py>> {
        let (py, operation) = (this.py(), this.get().0);
        let objects: SmallVec<[_; 3]> = arguments.iter().collect();
        if options.is_none() && objects.len() == operation.arity {
            let result = match &objects[..] {
                [x] => apply(operation, &[operand(x, &[])?]),
                [x, y] => apply(operation, &pair([x, y])?),
                _ => apply(operation, &operands(&Vec::from_iter(&objects))?),
            };
            return Ok(Bound::new(py, Array::from(result?))?.into_any());
        }
        if let ([inputs @ .., out], None) = (&objects[..], options)
            && let Ok(array) = out.cast_exact::<Array>()
            && inputs.len() == operation.arity
        {
            apply_into(
                operation,
                &operands(&Vec::from_iter(&objects))?[..inputs.len()],
                array.get(),
            )?;
            return Ok(out.clone());
        }
        Ok(package!(py, "_ufuncs", "call_with_options").call((this, arguments), options)?)
    }
}
