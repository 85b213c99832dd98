//! The array class, and the conversion of Python's objects to operands. `methods` has its methods.

use crate::data::{Data, locked};
use crate::dtype;
use crate::interpreter::{Object, Outcome, guarded, package};
use crate::queue::PyQueue;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use pyo3::{IntoPyObjectExt, intern};
use smallvec::SmallVec;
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
    pub data: Mutex<Data>,
    /// Whether NumPy would have given a scalar, which `+=` replaces and does not change.
    pub is_scalar: bool,
    /// For the interfaces whose consumers never say when they are done, but keep this object.
    pub loan: OnceLock<Box<Loan>>,
}

impl From<Data> for Array {
    fn from(data: Data) -> Self {
        Self { is_scalar: data.ndim() == 0, data: Mutex::new(data), loan: OnceLock::new() }
    }
}

/// An array that stays one even if it has no axes.
impl From<DynArray> for Array {
    fn from(array: DynArray) -> Self {
        Self { is_scalar: false, ..Data::Array(array).into() }
    }
}

impl Array {
    pub fn deferred(expr: &DynExpr) -> Outcome<Self> {
        Ok(Data::Array(expr.defer()?).into())
    }

    pub fn data(&self) -> Data {
        locked(&self.data).clone()
    }

    pub fn replace(&self, data: Data) {
        let _old = std::mem::replace(&mut *locked(&self.data), data);
    }

    /// Its elements as an array, which from now on is what it holds.
    pub fn array(&self) -> Outcome<DynArray> {
        match self.data() {
            Data::Array(array) => Ok(array),
            _ => guarded(|| {
                self.data().array().inspect(|array| self.replace(Data::Array(array.clone())))
            }),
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

/// One of our arrays, or a number. NumPy's `float64` and `complex128` are Python numbers too, but not weak.
pub fn plain_operand(object: &Object<'_>) -> PyResult<Option<Data>> {
    if let Ok(array) = object.cast_exact::<Array>() {
        return Ok(Some(array.get().data()));
    }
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

/// Anything that `asarray` takes. What is on no device goes to `queue`.
pub fn operand(object: &Object<'_>, queue: impl FnOnce() -> Option<Queue>) -> PyResult<Data> {
    if let Some(data) = plain_operand(object)? {
        return Ok(data);
    }
    let converted =
        package!(object.py(), "_conversion", "operand").call1((object, queue().map(PyQueue)))?;
    if let Ok(array) = converted.cast_exact::<Array>() {
        return Ok(array.get().data());
    }
    let (value, dtype): (Object<'_>, Object<'_>) = converted.extract()?;
    Ok(Data::Scalar(
        number(&value)?.expect("it is a NumPy scalar's item"),
        dtype::parse(&dtype)?,
        None,
    ))
}

pub type Operands = SmallVec<[Data; 3]>;

/// The operands of one function.
pub fn operands(objects: &[&Object<'_>]) -> PyResult<Operands> {
    let mut all = Operands::new();
    for object in objects {
        let ours = || {
            objects
                .iter()
                .filter_map(|it| Some(it.cast_exact::<Array>().ok()?.get().data()))
                .collect::<Operands>()
        };
        all.push(operand(object, || Data::queue_among(&ours()))?);
    }
    Ok(all)
}
