//! The array class, and the conversion of Python's objects to operands. `methods` has its methods.

use crate::data::{Data, Operand, locked};
use crate::dtype;
use crate::interpreter::{Object, Outcome, guarded, package};
use crate::queue::PyQueue;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use pyo3::{IntoPyObjectExt, intern};
use std::borrow::Cow;
use std::sync::{Mutex, OnceLock};
use usm_ndarray::Queue;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr, Loan, Value};
use usm_ndarray::num_complex::Complex;

/// ndarray(shape, dtype=float)
///
/// An N-dimensional array on a device. It follows NumPy's rules, but operations on it are fused,
/// and run only when a value is needed.
#[pyclass(frozen, weakref, name = "ndarray", module = "usm_ndarray")]
pub struct Array {
    data: Data,
    /// What it holds if that has changed, which is rare: `data` then needs no lock.
    replacement: OnceLock<Box<Mutex<Data>>>,
    /// Whether NumPy would have given a scalar, which `+=` replaces and does not change.
    pub is_scalar: bool,
    /// For the interfaces whose consumers never say when they are done, but keep this object.
    pub loan: OnceLock<Box<Loan>>,
}

impl From<Data> for Array {
    #[inline]
    fn from(data: Data) -> Self {
        Self::new(data.ndim() == 0, data)
    }
}

/// An array that stays one even if it has no axes.
impl From<DynArray> for Array {
    #[inline]
    fn from(array: DynArray) -> Self {
        Self::new(false, Data::Array(array))
    }
}

impl Array {
    #[inline]
    pub fn new(is_scalar: bool, data: Data) -> Self {
        Self { data, replacement: OnceLock::new(), is_scalar, loan: OnceLock::new() }
    }

    pub fn deferred(expr: &DynExpr) -> Outcome<Self> {
        Ok(Data::Array(expr.defer()?).into())
    }

    #[inline(always)]
    pub fn data(&self) -> Operand<'_> {
        self.replacement
            .get()
            .map_or(Cow::Borrowed(&self.data), |data| Cow::Owned(locked(data).clone()))
    }

    /// Its value, type and queue, if it is one element that the host knows.
    #[inline(always)]
    pub fn scalar(&self) -> Option<(Value, DType, &'static Queue)> {
        match (&self.data, self.replacement.get()) {
            (&Data::Scalar(value, dtype, Some(queue)), None) => Some((value, dtype, queue)),
            _ => None,
        }
    }

    pub fn replace(&self, data: Data) {
        let mut held = locked(self.replacement.get_or_init(|| Mutex::new(data.clone()).into()));
        let _old = std::mem::replace(&mut *held, data);
        drop(held);
    }

    /// Its elements as an array, which from now on is what it holds.
    #[inline(always)]
    pub fn array(&self) -> Outcome<Cow<'_, DynArray>> {
        match self.data() {
            Cow::Borrowed(Data::Array(array)) => Ok(Cow::Borrowed(array)),
            _ => guarded(|| {
                self.data().array().inspect(|array| self.replace(Data::Array(array.clone())))
            })
            .map(Cow::Owned),
        }
    }

    /// Its one element.
    pub fn item(&self) -> Outcome<Value> {
        self.data().value().map_or_else(|| guarded(|| Ok(self.array()?.item()?)), Ok)
    }
}

pub fn to_number(py: Python<'_>, value: Value) -> PyResult<Object<'_>> {
    match value {
        Value::Bool(is) => is.into_bound_py_any(py),
        Value::Integer(n) => i64::try_from(n)
            .map_or_else(|_| (n as u64).into_bound_py_any(py), |n| n.into_bound_py_any(py)),
        Value::Float(x) => x.into_bound_py_any(py),
        Value::Complex(z) => Ok(PyComplex::from_doubles(py, z.re, z.im).into_any()),
    }
}

/// A Python number. An integer past 128 bits suits only floats, and becomes one.
fn number(object: &Object<'_>) -> PyResult<Option<Value>> {
    Ok(Some(if let Ok(x) = object.cast::<PyFloat>() {
        Value::Float(x.value())
    } else if let Ok(is) = object.cast::<PyBool>() {
        Value::Bool(is.is_true())
    } else if object.is_instance_of::<PyInt>() {
        let whole = object.extract::<i64>().map(i128::from).or_else(|_| object.extract());
        whole.map(Value::Integer).or_else(|_| object.extract().map(Value::Float))?
    } else if let Ok(z) = object.cast::<PyComplex>() {
        Value::Complex(Complex::new(z.real(), z.imag()))
    } else {
        return Ok(None);
    }))
}

/// A number. NumPy's `float64` and `complex128` are Python numbers too, but not weak.
pub fn plain_number(object: &Object<'_>) -> PyResult<Option<Data>> {
    let has_dtype = || object.hasattr(intern!(object.py(), "dtype"));
    Ok(match number(object)? {
        Some(x @ Value::Float(_)) if !object.is_exact_instance_of::<PyFloat>() && has_dtype()? => {
            Some(Data::Scalar(x, DType::F64, None))
        }
        Some(z @ Value::Complex(_)) if has_dtype()? => {
            Some(Data::Scalar(z, DType::ComplexF64, None))
        }
        value => value.map(Data::Weak),
    })
}

/// Anything that `asarray` takes. What is on no device goes where the arrays among `others` are.
#[inline(always)]
pub fn operand<'a>(object: &'a Object<'_>, others: &[&Object<'_>]) -> PyResult<Operand<'a>> {
    if let Ok(array) = object.cast_exact::<Array>() {
        Ok(array.get().data())
    } else if let Ok(x) = object.cast_exact::<PyFloat>() {
        Ok(Cow::Owned(Data::Weak(Value::Float(x.value()))))
    } else if object.is_exact_instance_of::<PyInt>()
        && let Ok(n) = object.extract::<i64>()
    {
        Ok(Cow::Owned(Data::Weak(Value::Integer(n.into()))))
    } else {
        converted(object, others).map(Cow::Owned)
    }
}

fn converted(object: &Object<'_>, others: &[&Object<'_>]) -> PyResult<Data> {
    if let Some(data) = plain_number(object)? {
        return Ok(data);
    }
    let ours = Vec::from_iter(
        others.iter().filter_map(|it| Some(it.cast_exact::<Array>().ok()?.get().data())),
    );
    let queue = Data::queue_among(&ours).cloned().map(PyQueue);
    let converted = package!(object.py(), "_conversion", "operand").call1((object, queue))?;
    if let Ok(array) = converted.cast_exact::<Array>() {
        return Ok(array.get().data().into_owned());
    }
    let (value, dtype): (Object<'_>, Object<'_>) = converted.extract()?;
    Ok(Data::Scalar(
        number(&value)?.expect("it is a NumPy scalar's item"),
        dtype::parse(&dtype)?,
        None,
    ))
}

/// The operands of one function.
pub fn operands<'a>(objects: &[&'a Object<'_>]) -> PyResult<Vec<Operand<'a>>> {
    objects.iter().map(|object| operand(object, objects)).collect()
}

#[inline(always)]
pub fn pair<'a>(objects: [&'a Object<'_>; 2]) -> PyResult<[Operand<'a>; 2]> {
    Ok([operand(objects[0], &objects)?, operand(objects[1], &objects)?])
}
