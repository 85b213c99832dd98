//! Subscripts: integers, slices and whole masks. The package has those with arrays of indices.

use crate::array::{Array, operand};
use crate::data::{Data, convert, is_host};
use crate::dtype::Kind;
use crate::interpreter::{Object, Outcome, guarded, package, raise};
use crate::queue::lasting;
use crate::{scalars, small};
use pyo3::exceptions::{PyIndexError, PyRuntimeWarning};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PyInt, PySlice, PyTuple};
use smallvec::SmallVec;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr};
use usm_ndarray::ndarray::{Axis, SliceInfoElem};

/// Reading one element of a deferred array computes it all, unless it has more elements than this.
const MAX_COMPUTED_FOR_ONE: usize = 1 << 26;

type Coordinates = SmallVec<[isize; 4]>;

/// The integers and slices of a subscript, in ndarray's form.
type Slices = SmallVec<[SliceInfoElem; 4]>;

/// The integer that NumPy would take as a basic index, if it is one.
#[inline]
fn integer(object: &Object<'_>) -> Outcome<Option<isize>> {
    let is_integer = match object.cast_exact::<Array>() {
        _ if object.is_exact_instance_of::<PyInt>() => true,
        Ok(array) => array.get().is_scalar && array.get().data().dtype().is_integer(),
        Err(_) if object.is_instance_of::<PySlice>() || object.is_instance_of::<PyBool>() => false,
        Err(_) => !object.hasattr("__len__")? && object.hasattr("__index__")?,
    };
    let too_large = |_| PyIndexError::new_err("the index does not fit in an integer of 64 bits");
    Ok(if is_integer { Some(object.extract().map_err(too_large)?) } else { None })
}

/// Calls `f` with each part of a subscript, until it gives `false`.
#[inline(always)]
fn all_items(key: &Object<'_>, mut f: impl FnMut(&Object<'_>) -> Outcome<bool>) -> Outcome<bool> {
    let Ok(items) = key.cast::<PyTuple>() else { return f(key) };
    for item in items.iter_borrowed() {
        if !f(&item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the subscript has an integer for each axis, which are then in `index`.
#[inline(always)]
fn is_element(key: &Object<'_>, rank: usize, index: &mut Coordinates) -> Outcome<bool> {
    let is_integer = |item: &Object<'_>| {
        Ok(!item.is_none() && integer(item)?.map(|at| index.push(at)).is_some())
    };
    Ok(all_items(key, is_integer)? && index.len() == rank)
}

/// Whether the subscript has no arrays, and so picks a view, which `info` then describes.
#[inline(always)]
fn is_view(key: &Object<'_>, shape: &[usize], info: &mut Slices) -> Outcome<bool> {
    let ellipsis = PyEllipsis::get(key.py());
    let (mut axes, mut ellipses, mut axis) = (0, 0, 0);
    all_items(key, |item| {
        ellipses += usize::from(item.is(&*ellipsis));
        axes += usize::from(!item.is_none() && !item.is(&*ellipsis));
        Ok(true)
    })?;
    if ellipses > 1 {
        raise!(PyIndexError, "an index can have only one ellipsis");
    } else if axes > shape.len() {
        return Ok(false);
    }
    let is_basic = all_items(key, |item| {
        if let Ok(slice) = item.cast::<PySlice>() {
            info.push(range(slice, shape[axis])?);
            axis += 1;
        } else if item.is_none() {
            info.push(SliceInfoElem::NewAxis);
        } else if item.is(&*ellipsis) {
            (axes..shape.len()).for_each(|_| info.push((..).into()));
            axis += shape.len() - axes;
        } else {
            let Some(at) = integer(item)? else { return Ok(false) };
            info.push(SliceInfoElem::Index(at));
            axis += 1;
        }
        Ok(true)
    })?;
    (axis..shape.len()).for_each(|_| info.push((..).into()));
    Ok(is_basic)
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

/// The subscript, if it is one array on the same queue.
fn only_array(key: &Object<'_>, array: &DynArray) -> Outcome<Option<DynArray>> {
    let Some(own) = key.cast_exact::<Array>().ok().filter(|_| !array.shape().is_empty()) else {
        return Ok(None);
    };
    Ok(Some(own.get().array()?.into_owned()).filter(|own| own.queue() == array.queue()))
}

fn is_mask(index: &DynArray, array: &DynArray) -> bool {
    (index.dtype(), index.shape()) == (DType::Bool, array.shape())
}

fn element(array: &DynArray, index: &[isize]) -> Outcome<DynArray> {
    Ok(array
        .slice(SmallVec::<[_; 4]>::from_iter(index.iter().map(|&at| SliceInfoElem::Index(at))))?)
}

pub fn get<'py>(this: &Bound<'py, Array>, key: &Object<'py>) -> Outcome<Object<'py>> {
    let (py, array) = (this.py(), this.get().array()?);
    let (queue, shape, mut index, mut info) =
        (array.queue(), array.shape(), Coordinates::new(), Slices::new());
    let result = if is_element(key, shape.len(), &mut index)? {
        let scalar = |value| Data::Scalar(value, array.dtype(), Some(lasting(queue))).into();
        let is_large = || shape.iter().product::<usize>() > MAX_COMPUTED_FOR_ONE;
        guarded(|| match small::get(&array, &index) {
            Some(value) => Ok(scalar(value)),
            None if is_host(queue) && !is_large() => Ok(scalar(array.get(&index)?)),
            None => Array::deferred(&element(&array, &index)?.expr()),
        })?
    } else if is_view(key, shape, &mut info)? {
        array.slice(&info)?.into()
    } else {
        match only_array(key, &array)? {
            Some(mask) if is_mask(&mask, &array) => {
                guarded(|| Data::selection(array.expr().defer()?, mask.expr().defer()?, 0))?.into()
            }
            Some(indices) if indices.dtype().is_integer() => guarded(|| {
                if let Some(taken) = small::take(&array, &indices) {
                    return Ok(taken.into());
                }
                let positions = indices.positions(Axis(0), shape[0])?;
                Array::deferred(&array.expr().select(Axis(0), positions))
            })?,
            _ => return Ok(package!(py, "_indexing", "get").call1((this, key))?),
        }
    };
    Ok(Bound::new(py, result)?.into_any())
}

/// Writes values into all of a view.
fn assign(target: &DynArray, value: &Data) -> Outcome<()> {
    let value = match value {
        // It ends `x[i] += y`.
        Data::Array(array) if array.is_same_view(target) && target.is_writable() => return Ok(()),
        _ if small::apply_into(None, [value; 2], target).is_some() => return Ok(()),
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
    let value = operand(object, &[this])?;
    let dtype = array.dtype();
    if !matches!(*value, Data::Weak(_))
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
    let known = match *value {
        Data::Weak(value) => Some(convert(value, dtype)?),
        Data::Scalar(value, own, _) => {
            if own == dtype {
                Some(value)
            } else {
                scalars::cast(value, dtype)
            }
        }
        _ => None,
    };
    let (mut index, mut info) = (Coordinates::new(), Slices::new());
    if is_element(key, array.shape().len(), &mut index)? {
        return guarded(|| match known {
            Some(value) => {
                small::set(&array, &index, value).map_or_else(|| Ok(array.set(&index, value)?), Ok)
            }
            None => assign(&element(&array, &index)?, &value),
        });
    } else if is_view(key, array.shape(), &mut info)? {
        return guarded(|| assign(&array.slice(&info)?, &value));
    }
    let is_done = match only_array(key, &array)?.filter(|index| is_mask(index, &array)) {
        Some(mask) => guarded(|| {
            Ok(merged(&array, &mask, &value)?
                .map(|it| array.defer_assign(it))
                .transpose()?
                .is_some())
        })?,
        None => false,
    };
    if !is_done {
        package!(py, "_indexing", "set_").call1((this, key, object))?;
    }
    Ok(())
}
