//! Memory that is shared with other libraries: DLPack's capsules, the buffer protocol, and the raw
//! pointers of the array interfaces, whose dictionaries the package reads and writes.

use crate::array::Array;
use crate::data::is_host;
use crate::dtype;
use crate::interpreter::{Object, Outcome, guarded, raise};
use crate::queue::PyQueue;
use pyo3::ffi;
use pyo3::prelude::*;
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;
use usm_ndarray::dynamic::{DType, DynArray, Loan, RawParts};
use usm_ndarray::ndarray::Order;
use usm_ndarray::{DlpackOptions, DlpackTensor, SyclObj, UsmInterface, UsmKind};

const VERSIONED: &CStr = c"dltensor_versioned";
const LEGACY: &CStr = c"dltensor";

/// The tensor in a capsule that nobody has used, which is then marked as used.
///
/// # Safety
/// This thread is attached, and the object is alive.
unsafe fn take_tensor(capsule: *mut ffi::PyObject) -> Option<usm_ndarray::Result<DlpackTensor>> {
    // SAFETY: the caller's promise. DLPack says what a capsule of each name holds.
    unsafe {
        let take = |name: &CStr, used: &'static CStr| {
            let managed = (ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0)
                .then(|| ffi::PyCapsule_GetPointer(capsule, name.as_ptr()));
            managed.inspect(|_| _ = ffi::PyCapsule_SetName(capsule, used.as_ptr()))
        };
        take(VERSIONED, c"used_dltensor_versioned")
            .map(|managed| DlpackTensor::from_raw(managed))
            .or_else(|| {
                take(LEGACY, c"used_dltensor").map(|managed| DlpackTensor::from_raw_legacy(managed))
            })
    }
}

unsafe extern "C" fn delete_capsule(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls a destructor on an attached thread, before it frees the capsule.
    drop(unsafe { take_tensor(capsule) });
}

/// Lends an array, with no work left on it.
pub fn lend(py: Python<'_>, array: &DynArray) -> Outcome<Loan> {
    let loan = guarded(|| Ok(array.lend()?))?;
    py.detach(|| array.queue().wait())?;
    Ok(loan)
}

pub fn to_capsule<'py>(
    py: Python<'py>,
    array: &DynArray,
    device: (i32, i32),
    is_versioned: bool,
) -> Outcome<Object<'py>> {
    let tensor = lend(py, array)?.into_dlpack(DlpackOptions::new().device(device))?;
    let (managed, name) = if is_versioned {
        (tensor.into_raw(), VERSIONED)
    } else {
        (tensor.into_raw_legacy()?, LEGACY)
    };
    // SAFETY: the name is static, and says what the pointer is.
    Ok(unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(managed, name.as_ptr(), Some(delete_capsule)),
        )
    }?)
}

/// The tensor that `__dlpack__` gave, with no copy.
#[pyfunction]
pub fn from_capsule(capsule: &Object<'_>, queue: PyQueue) -> Outcome<Array> {
    // SAFETY: the object is bound.
    let Some(tensor) = (unsafe { take_tensor(capsule.as_ptr()) }) else {
        raise!(PyValueError, "{capsule} is not an unused DLPack capsule")
    };
    guarded(|| Ok(DynArray::from_dlpack(tensor?, &queue.0)?.into()))
}

/// Its letter in the `struct` module.
fn format(dtype: DType) -> Option<&'static CStr> {
    let is_long = size_of::<std::ffi::c_long>() == 8;
    Some(match dtype {
        DType::Bool => c"?",
        DType::I8 => c"b",
        DType::I16 => c"h",
        DType::I32 => c"i",
        DType::I64 => {
            if is_long {
                c"l"
            } else {
                c"q"
            }
        }
        DType::U8 => c"B",
        DType::U16 => c"H",
        DType::U32 => c"I",
        DType::U64 => {
            if is_long {
                c"L"
            } else {
                c"Q"
            }
        }
        DType::F16 => c"e",
        DType::F32 => c"f",
        DType::F64 => c"d",
        DType::ComplexF32 => c"Zf",
        DType::ComplexF64 => c"Zd",
        _ => return None,
    })
}

/// What a `Py_buffer` points to: the loan, and the shape followed by the strides.
type Export = (Loan, Vec<isize>);

/// # Safety
/// `view` is valid for writes, and is later given to [`release_buffer`].
pub unsafe fn get_buffer(
    this: Bound<'_, Array>,
    view: *mut ffi::Py_buffer,
    flags: c_int,
) -> Outcome<()> {
    let (array, asks) = (this.get().array()?.into_owned(), |flag: c_int| flags & flag == flag);
    let (size, [rows, columns]) = (
        array.dtype().size() as isize,
        [Order::RowMajor, Order::ColumnMajor].map(|it| array.is_contiguous(it)),
    );
    let Some(format) = format(array.dtype()) else {
        raise!(PyBufferError, "a buffer cannot hold {}", dtype::name(array.dtype()))
    };
    let Some(len) =
        array.shape().iter().try_fold(size, |bytes, &len| bytes.checked_mul(len as isize))
    else {
        raise!(PyBufferError, "the array is too large for a buffer")
    };
    if array.kind() == UsmKind::Device && !is_host(array.queue()) {
        raise!(
            PyBufferError,
            "the host cannot reach device memory: copy it with `numpy.asarray` or `to_device`"
        );
    } else if asks(ffi::PyBUF_WRITABLE) && !array.is_writable() {
        raise!(PyBufferError, "the array is read-only");
    } else if !rows && (asks(ffi::PyBUF_C_CONTIGUOUS) || !asks(ffi::PyBUF_STRIDES))
        || !columns && asks(ffi::PyBUF_F_CONTIGUOUS)
        || !rows && !columns && asks(ffi::PyBUF_ANY_CONTIGUOUS)
    {
        raise!(PyBufferError, "the array is not contiguous");
    }
    let (loan, rank) = (lend(this.py(), &array)?, array.shape().len());
    let UsmInterface { data, offset, .. } = loan.interface();
    let numbers = array
        .shape()
        .iter()
        .map(|&len| len as isize)
        .chain(array.strides().iter().map(|stride| stride * size));
    let export: &mut Export = Box::leak(Box::new((loan, numbers.collect())));
    let numbers = export.1.as_mut_ptr();
    let if_asked = |flag, at: usize| {
        if asks(flag) && rank > 0 { numbers.wrapping_add(at) } else { null_mut() }
    };
    let filled = ffi::Py_buffer {
        buf: data.wrapping_add_signed(offset * size) as _,
        obj: this.into_ptr(),
        len,
        itemsize: size,
        readonly: (!array.is_writable()).into(),
        ndim: if asks(ffi::PyBUF_ND) { rank as c_int } else { 1 },
        format: if asks(ffi::PyBUF_FORMAT) { format.as_ptr().cast_mut() } else { null_mut() },
        shape: if_asked(ffi::PyBUF_ND, 0),
        strides: if_asked(ffi::PyBUF_STRIDES, rank),
        suboffsets: null_mut(),
        internal: std::ptr::from_mut(export).cast(),
    };
    // SAFETY: the caller's promise.
    unsafe { view.write(filled) };
    Ok(())
}

/// # Safety
/// [`get_buffer`] filled the view, which is not used again.
pub unsafe fn release_buffer(view: *mut ffi::Py_buffer) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw((*view).internal.cast::<Export>()) });
}

/// The pointer to the first element of a memoryview.
#[pyfunction]
pub fn address_of(view: &Object<'_>) -> PyResult<usize> {
    let mut buffer = ffi::Py_buffer::new();
    // SAFETY: the object is bound, and a buffer that was filled is released once.
    unsafe {
        if ffi::PyObject_GetBuffer(view.as_ptr(), &mut buffer, ffi::PyBUF_RECORDS_RO) != 0 {
            return Err(PyErr::fetch(view.py()));
        }
        let address = buffer.buf as usize;
        ffi::PyBuffer_Release(&mut buffer);
        Ok(address)
    }
}

/// The first element, the shape, the strides in elements, the dtype, and whether it is writable.
type Description<'py> = (usize, Vec<usize>, Option<Vec<isize>>, Object<'py>, bool);

/// Memory on a DLPack device, with no copy, which `owner` keeps alive.
///
/// If `exporter` is given, the memory is its own, and `owner` is a memoryview of it. Once those two
/// references to it are the last, nothing else can reach the memory.
#[pyfunction]
pub fn from_pointer(
    description: Description<'_>,
    device: (i32, i32),
    queue: PyQueue,
    owner: Py<PyAny>,
    exporter: Option<Py<PyAny>>,
) -> Outcome<Array> {
    let (first, shape, strides, dtype, is_writable) = description;
    let parts =
        RawParts { first, shape, strides, dtype: dtype::parse(&dtype)?, is_writable, device };
    let is_shared = move || {
        let _kept = &owner;
        // SAFETY: the thread is attached, and the object is alive.
        exporter
            .as_ref()
            .is_none_or(|it| Python::attach(|_| unsafe { ffi::Py_REFCNT(it.as_ptr()) } > 2))
    };
    // SAFETY: each protocol promises elements that live as long as the object that describes them.
    guarded(|| Ok(unsafe { DynArray::from_raw_parts(&parts, &queue.0, is_shared) }?.into()))
}

/// USM of a queue's context, with no copy, which `owner` keeps alive.
#[pyfunction]
pub fn from_usm(description: Description<'_>, queue: PyQueue, owner: Py<PyAny>) -> Outcome<Array> {
    let (data, shape, strides, dtype, writable) = description;
    let (typestr, syclobj) = (dtype.getattr("str")?.extract()?, SyclObj::Queue(queue.0));
    let interface =
        UsmInterface { version: 1, data, writable, shape, strides, offset: 0, typestr, syclobj };
    let is_shared = move || {
        let _kept = &owner;
        true
    };
    // SAFETY: the interface promises elements that live as long as the object that has it.
    guarded(|| Ok(unsafe { DynArray::from_interface(&interface, is_shared) }?.into()))
}
