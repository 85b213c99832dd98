//! Subscripts: integers, slices and whole masks. The package has those with arrays of indices.

use crate::array::{Array, operand};
use crate::data::{Data, convert, is_host};
use crate::dtype::Kind;
use crate::interpreter::{Object, Outcome, guarded, package, raise};
use crate::scalars;
use pyo3::exceptions::{PyIndexError, PyRuntimeWarning};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PyInt, PySlice, PyTuple};
use smallvec::SmallVec;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr, Value};
use usm_ndarray::ndarray::SliceInfoElem;

/// Reading one element of a deferred array computes it all, unless it has more elements than this.
const MAX_COMPUTED_FOR_ONE: usize = 1 << 26;

enum Subscript {
    Element(SmallVec<[isize; 4]>),
    View(SmallVec<[SliceInfoElem; 4]>),
    /// It has the shape of the array.
    Mask(DynArray),
    Advanced,
}

/// The integer that NumPy would take as a basic index, if it is one.
fn integer(object: &Object<'_>) -> Outcome<Option<isize>> {
    let too_large = || PyIndexError::new_err("the index does not fit in an integer of 64 bits");
    if object.is_exact_instance_of::<PyInt>() {
        return Ok(Some(object.extract().map_err(|_| too_large())?));
    }
    let is_integer = match object.cast_exact::<Array>() {
        Ok(array) => array.get().is_scalar && array.get().data().dtype().is_integer(),
        Err(_) => {
            !object.is_instance_of::<PyBool>()
                && !object.hasattr("__len__")?
                && object.hasattr("__index__")?
        }
    };
    Ok(if is_integer { Some(object.extract().map_err(|_| too_large())?) } else { None })
}

fn parse(key: &Object<'_>, shape: &[usize]) -> Outcome<Subscript> {
    let items: SmallVec<[_; 4]> = key
        .cast::<PyTuple>()
        .map_or_else(|_| [key.clone()].into_iter().collect(), |it| it.iter().collect());
    let is_ellipsis = |item: &Object<'_>| item.is(&*PyEllipsis::get(key.py()));
    let mut numbers = SmallVec::<[_; 4]>::new();
    let (mut axes, mut ellipses) = (0, 0);
    for item in &items {
        if item.is_instance_of::<PySlice>() {
            axes += 1;
        } else if is_ellipsis(item) {
            ellipses += 1;
        } else if !item.is_none() {
            let Some(number) = integer(item)? else { return advanced(&items, shape) };
            numbers.push(number);
            axes += 1;
        }
    }
    if axes > shape.len() {
        raise!(
            PyIndexError,
            "too many indices: the array has {} axes, but {axes} were indexed",
            shape.len()
        );
    } else if ellipses > 1 {
        raise!(PyIndexError, "an index can have only one ellipsis");
    } else if numbers.len() == items.len() && axes == shape.len() {
        return Ok(Subscript::Element(numbers));
    }
    let (mut info, mut numbers, mut axis) = (SmallVec::new(), numbers.into_iter(), 0);
    for item in &items {
        if item.is_none() {
            info.push(SliceInfoElem::NewAxis);
        } else if is_ellipsis(item) {
            (axes..shape.len()).for_each(|_| info.push((..).into()));
            axis += shape.len() - axes;
        } else {
            info.push(match item.cast::<PySlice>() {
                Ok(slice) => range(slice, shape[axis])?,
                Err(_) => SliceInfoElem::Index(numbers.next().expect("it was read above")),
            });
            axis += 1;
        }
    }
    (axis..shape.len()).for_each(|_| info.push((..).into()));
    Ok(Subscript::View(info))
}

/// In ndarray's form, where a negative step walks a forward range from its end.
fn range(slice: &Bound<'_, PySlice>, len: usize) -> PyResult<SliceInfoElem> {
    let range = slice.indices(len as isize)?;
    let last = range.start + (range.slicelength as isize - 1).max(0) * range.step;
    Ok(match range.slicelength {
        0 => (0..0).into(),
        _ => SliceInfoElem::Slice {
            start: range.start.min(last),
            end: Some(range.start.max(last) + 1),
            step: range.step,
        },
    })
}

fn advanced(items: &[Object<'_>], shape: &[usize]) -> Outcome<Subscript> {
    if let [only] = items
        && let Ok(mask) = only.cast_exact::<Array>()
        && let Data::Array(mask) = mask.get().data()
        && (mask.dtype(), mask.shape()) == (DType::Bool, shape)
        && !shape.is_empty()
    {
        return Ok(Subscript::Mask(mask));
    }
    Ok(Subscript::Advanced)
}

fn element(array: &DynArray, index: &[isize]) -> Outcome<DynArray> {
    Ok(array
        .slice(SmallVec::<[_; 4]>::from_iter(index.iter().map(|&at| SliceInfoElem::Index(at))))?)
}

pub fn get<'py>(this: &Bound<'py, Array>, key: &Object<'py>) -> Outcome<Object<'py>> {
    let (py, array) = (this.py(), this.get().array()?);
    let (queue, shape) = (array.queue(), array.shape());
    let result = match parse(key, shape)? {
        Subscript::View(info) => Array::from(array.slice(info)?),
        Subscript::Element(index) => guarded(|| {
            let is_large = shape.iter().product::<usize>() > MAX_COMPUTED_FOR_ONE;
            match is_host(queue) && !(is_large && array.is_deferred()) {
                true => {
                    Ok(Data::Scalar(array.get(&index)?, array.dtype(), Some(queue.clone())).into())
                }
                false => Array::deferred(&element(&array, &index)?.expr()),
            }
        })?,
        Subscript::Mask(mask) if mask.queue() == queue => {
            guarded(|| Data::selection(array.expr().defer()?, mask.expr().defer()?, 0))?.into()
        }
        _ => return Ok(package!(py, "_indexing", "get").call1((this, key))?),
    };
    Ok(Bound::new(py, result)?.into_any())
}

/// Writes values into all of a view.
fn assign(target: &DynArray, value: &Data) -> Outcome<()> {
    let value = match value {
        // It ends `x[i] += y`.
        Data::Array(array) if array.is_same_view(target) && target.is_writable() => return Ok(()),
        _ => value.expr_as(target.dtype())?,
    };
    let extra = value.shape()?.len().saturating_sub(target.shape().len());
    let (leading, rest) = value.shape()?.split_at(extra);
    let can_squeeze = extra > 0 && leading.iter().all(|&len| len == 1);
    Ok(target.defer_assign(if can_squeeze { value.to_shape(rest) } else { value })?)
}

/// What `target[mask] = value` leaves in the target, if that takes no compaction.
fn merged(target: &DynArray, mask: &DynArray, value: &Data) -> Outcome<Option<DynExpr>> {
    let new = match value.as_selection() {
        Some((values, own, _)) if own.expr().is_same(&mask.expr()) => {
            values.expr().cast(target.dtype())
        }
        _ if value.ndim() == 0 => value.expr_as(target.dtype())?,
        _ => return Ok(None),
    };
    Ok(Some(mask.expr().if_else(new, target)))
}

pub fn set(this: &Bound<'_, Array>, key: &Object<'_>, object: &Object<'_>) -> Outcome<()> {
    let (py, array) = (this.py(), this.get().array()?);
    let (subscript, value) =
        (parse(key, array.shape())?, operand(object, || Some(array.queue().clone()))?);
    let dtype = array.dtype();
    if !matches!(value, Data::Weak(_))
        && value.dtype().is_complex()
        && !matches!(Kind::of(dtype), Kind::Bool | Kind::Complex)
    {
        PyErr::warn(
            py,
            &py.get_type::<PyRuntimeWarning>(),
            c"casting complex values to real discards the imaginary part",
            1,
        )?;
    }
    let known: Option<Value> = match value {
        Data::Weak(value) => Some(convert(value, dtype)?),
        Data::Scalar(value, ..) => scalars::cast(value, dtype),
        _ => None,
    };
    let is_done = guarded(|| {
        match (subscript, known) {
            (Subscript::Element(index), Some(value)) => array.set(&index, value)?,
            (Subscript::Element(index), None) => assign(&element(&array, &index)?, &value)?,
            (Subscript::View(info), _) => assign(&array.slice(info)?, &value)?,
            (Subscript::Mask(mask), _) if mask.queue() == array.queue() => {
                match merged(&array, &mask, &value)? {
                    Some(merged) => array.defer_assign(merged)?,
                    None => return Ok(false),
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    if !is_done {
        package!(py, "_indexing", "set_").call1((this, key, object))?;
    }
    Ok(())
}
