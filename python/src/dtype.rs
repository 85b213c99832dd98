//! Element types. Python's objects for them are in `_dtypes.ALL`, in the order of [`DType::ALL`].

use crate::interpreter::{Object, package};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use usm_ndarray::Queue;
use usm_ndarray::dynamic::{DType, Value};

/// The kinds of type, in the order in which they promote.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
}

impl Kind {
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self::Bool,
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => Self::Unsigned,
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => Self::Signed,
            DType::ComplexF32 | DType::ComplexF64 => Self::Complex,
            _ => Self::Float,
        }
    }

    /// That of a Python number. An `int` suits either kind of integer.
    pub fn of_value(value: Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Integer(_) => Self::Unsigned,
            Value::Float(_) => Self::Float,
            Value::Complex(_) => Self::Complex,
        }
    }

    /// The type that Python numbers of this kind have by themselves.
    pub fn default(self, queue: Option<&Queue>) -> DType {
        let float = || {
            if queue.is_none_or(|queue| queue.device().has_f64()) { DType::F64 } else { DType::F32 }
        };
        match self {
            Self::Bool => DType::Bool,
            Self::Unsigned | Self::Signed => DType::I64,
            Self::Float => float(),
            Self::Complex => float().promote(DType::ComplexF32),
        }
    }
}

pub fn to_python(py: Python<'_>, dtype: DType) -> PyResult<Object<'_>> {
    let at = DType::ALL.iter().position(|&other| other == dtype).expect("the list is whole");
    package!(py, "_dtypes", "ALL").cast::<PyTuple>()?.get_item(at)
}

/// Its name in NumPy.
pub fn name(dtype: DType) -> String {
    Python::attach(|py| {
        to_python(py, dtype).map_or_else(|_| dtype.to_string(), |it| it.to_string())
    })
}

/// The type that any of NumPy's spellings names.
pub fn parse(object: &Object<'_>) -> PyResult<DType> {
    let all = package!(object.py(), "_dtypes", "ALL").cast::<PyTuple>()?;
    match all.iter_borrowed().position(|other| other.is(object)) {
        Some(at) => Ok(DType::ALL[at]),
        None => parse(&package!(object.py(), "_dtypes", "dtype").call1((object,))?),
    }
}

/// The type that arrays of two types are converted to.
#[pyfunction]
pub fn promote<'py>(
    #[pyo3(from_py_with = parse)] a: DType,
    b: &Object<'py>,
) -> PyResult<Object<'py>> {
    to_python(b.py(), a.promote(parse(b)?))
}
