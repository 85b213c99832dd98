//! Between arrays and Python's own lists, numbers and bytes.

use crate::array::{Array, operand, plain_number, to_number};
use crate::data::{Data, convert};
use crate::dtype::{self, Kind};
use crate::interpreter::{Object, Outcome, guarded, raise};
use crate::queue::{Place, PyQueue, lasting};
use crate::scalars;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};
use usm_ndarray::dynamic::{DType, DynArray, Value};

/// The engine's limit.
const MAX_RANK: usize = 32;

fn is_nested(object: &Object<'_>) -> bool {
    object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>()
}

/// The numbers in nested lists, each with whether it is a Python number, and their common type.
struct Numbers<'a> {
    place: &'a Place,
    values: Vec<(Value, bool)>,
    common: Option<DType>,
}

impl Numbers<'_> {
    /// `false` if it meets an array, whose elements the host does not know.
    fn collect(&mut self, object: &Object<'_>, shape: &[usize]) -> Outcome<bool> {
        if is_nested(object) {
            if shape.first() != Some(&object.len()?) {
                raise!(PyValueError, "the nested sequences have an inhomogeneous shape");
            }
            for item in object.try_iter()? {
                if !self.collect(&item?, &shape[1..])? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        if !object.is_exact_instance_of::<Array>()
            && plain_number(object)?.is_none()
            && object.hasattr(intern!(object.py(), "__len__"))?
        {
            return Ok(false);
        }
        let data = operand(object, &[])?.into_owned();
        let own = match data {
            Data::Weak(Value::Integer(n)) if n > i64::MAX.into() => DType::U64,
            Data::Weak(value) => Kind::of_value(value).default(Some(&self.place.0)),
            _ => data.dtype(),
        };
        let Some(value) = data.value() else { return Ok(false) };
        if !shape.is_empty() {
            raise!(PyValueError, "the nested sequences have an inhomogeneous shape");
        }
        self.common = Some(self.common.map_or(own, |common| common.promote(own)));
        self.values.push((value, matches!(data, Data::Weak(_))));
        Ok(true)
    }
}

/// The array of a number, or of nested lists and tuples of them. It is `None` if they hold an array.
#[pyfunction]
pub fn from_nested(
    object: &Object<'_>,
    dtype: Option<&Object<'_>>,
    place: Place,
) -> Outcome<Option<Array>> {
    let (mut shape, mut first) = (Vec::new(), object.clone());
    while is_nested(&first) && shape.last() != Some(&0) {
        if shape.len() == MAX_RANK {
            raise!(PyValueError, "the sequences are nested more than {MAX_RANK} deep");
        }
        shape.push(first.len()?);
        first = first.get_item(0).unwrap_or(first);
    }
    let mut numbers = Numbers { place: &place, values: Vec::new(), common: None };
    if !numbers.collect(object, &shape)? {
        return Ok(None);
    }
    let dtype = dtype
        .map(dtype::parse)
        .transpose()?
        .or(numbers.common)
        .unwrap_or(Kind::Float.default(Some(&place.0)));
    let mut bytes = Vec::with_capacity(numbers.values.len() * dtype.size());
    for (value, is_weak) in numbers.values {
        let element = if is_weak {
            convert(value, dtype)?
        } else {
            scalars::cast(value, dtype).unwrap_or(value)
        };
        element.write_bytes(dtype, &mut bytes)?;
    }
    guarded(|| Ok(Some(DynArray::from_bytes(&bytes, &shape, dtype, place.at())?.into())))
}

/// A Python number as a scalar of a type.
#[pyfunction]
pub fn scalar(
    number: &Object<'_>,
    #[pyo3(from_py_with = dtype::parse)] dtype: DType,
    queue: PyQueue,
) -> Outcome<Array> {
    let Some(value) = plain_number(number)?.and_then(|data| data.value()) else {
        raise!(PyTypeError, "{number} is not a number")
    };
    Ok(Data::Scalar(convert(value, dtype)?, dtype, Some(lasting(&queue.0))).into())
}

/// A copy of elements in row-major order.
#[pyfunction]
pub fn from_bytes(
    bytes: &Bound<'_, PyBytes>,
    shape: Vec<usize>,
    #[pyo3(from_py_with = dtype::parse)] dtype: DType,
    place: Place,
) -> Outcome<Array> {
    let (py, bytes) = (bytes.py(), bytes.as_bytes());
    Ok(py.detach(|| DynArray::from_bytes(bytes, &shape, dtype, place.at()))?.into())
}

pub fn to_bytes<'py>(py: Python<'py>, array: &DynArray) -> Outcome<Bound<'py, PyBytes>> {
    let len =
        array.shape().iter().fold(array.dtype().size(), |bytes, &len| bytes.saturating_mul(len));
    Ok(PyBytes::new_with(py, len.min(isize::MAX as usize), |bytes| {
        Ok(guarded(|| Ok(array.copy_to_bytes(bytes)?))?)
    })?)
}

pub fn to_list<'py>(py: Python<'py>, array: &DynArray) -> Outcome<Object<'py>> {
    fn nested<'py>(
        py: Python<'py>,
        bytes: &[u8],
        shape: &[usize],
        dtype: DType,
    ) -> PyResult<Object<'py>> {
        let [len, inner @ ..] = shape else {
            return to_number(py, Value::from_bytes(bytes, dtype));
        };
        let (step, list) = (bytes.len() / (*len).max(1), PyList::empty(py));
        (0..*len).try_for_each(|at| {
            list.append(nested(py, &bytes[at * step..][..step], inner, dtype)?)
        })?;
        Ok(list.into_any())
    }
    Ok(nested(py, to_bytes(py, array)?.as_bytes(), array.shape(), array.dtype())?)
}
