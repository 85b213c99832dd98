//! The methods of the array class that loops call. The package adds the others.
#![allow(unsafe_op_in_unsafe_fn, reason = "in what PyO3 generates inside a macro of ours")]

use crate::array::{Array, pair, to_number};
use crate::data::{Data, Operand, locked};
use crate::interpreter::{Object, Outcome, guarded, package, raise};
use crate::operations::*;
use crate::queue::{Place, PyQueue};
use crate::ufunc::{apply, apply_into, on_like_scalars};
use crate::{dtype, exchange, functions, index, lists, scalars};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyBytes, PyComplex, PyDict, PyInt, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};
use usm_ndarray::dynamic::{DType, Value};
use usm_ndarray::ndarray::{Axis, Order};

/// The result of an operator, or `NotImplemented` if the other operand is nothing like an array.
#[inline(always)]
fn operator<'py>(
    both: [&Object<'py>; 2],
    f: impl FnOnce(&[Operand<'_>]) -> Outcome<Data>,
) -> Outcome<Object<'py>> {
    let py = both[0].py();
    match pair(both) {
        Ok(all) => Ok(Array::from(f(&all)?).into_bound_py_any(py)?),
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            Ok(py.NotImplemented().into_bound(py))
        }
        Err(error) => Err(error.into()),
    }
}

fn binary<'py>(operation: &Operation, pair: [&Object<'py>; 2]) -> Outcome<Object<'py>> {
    match on_like_scalars(operation, pair) {
        Some(scalar) => Ok(Array::new(true, scalar).into_bound_py_any(pair[0].py())?),
        None => operator(pair, |all| apply(operation, all)),
    }
}

fn in_place<'py>(
    operation: &Operation,
    this: &Bound<'py, Array>,
    other: &Object<'py>,
) -> Outcome<Object<'py>> {
    if this.get().is_scalar {
        return binary(operation, [this, other]);
    }
    let all = pair([this, other])?;
    // `x[mask] += y` needs no compaction, since nothing else has the selection.
    if let Data::Selection(own) = &*all[0]
        && all[0].as_selection().is_some()
        && let Data::Selection(result) = apply(operation, &all)?
        && locked(&result).values.dtype() == all[0].dtype()
    {
        let result = locked(&result).clone();
        let _old = std::mem::replace(&mut *locked(own), result);
        return Ok(this.clone().into_any());
    }
    apply_into(operation, &all, this.get()).map(|()| this.clone().into_any())
}

fn power<'py>(pair: [&Object<'py>; 2], modulus: &Object<'py>) -> Outcome<Object<'py>> {
    if modulus.is_none() {
        binary(&POWER, pair)
    } else {
        Ok(modulus.py().NotImplemented().into_bound(modulus.py()))
    }
}

impl Array {
    fn unary(&self, operation: &Operation) -> Outcome<Self> {
        apply(operation, &[self.data()]).map(Self::from)
    }

    /// Its element, for a conversion that takes only an array with no axes.
    fn number(&self) -> Outcome<Value> {
        match *self.data() {
            Data::Scalar(value, ..) => Ok(value),
            ref data if data.ndim() == 0 => self.item(),
            _ => raise!(PyTypeError, "only an array with no axes converts to a Python number"),
        }
    }

    fn with_shape<R>(&self, f: impl FnOnce(&[usize]) -> R) -> Outcome<R> {
        Ok(if self.data().value().is_some() { f(&[]) } else { f(self.array()?.shape()) })
    }
}

macro_rules! methods {
    ($($forward:ident $reflected:ident $in_place:ident $operation:ident,)* { $($rest:tt)* }) => {
        #[pymethods]
        impl Array {
            $(
                fn $forward<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<Object<'py>> {
                    binary(&$operation, [this, other])
                }

                fn $reflected<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<Object<'py>> {
                    binary(&$operation, [other, this])
                }

                // PyO3's own slot always gives `self` back, so the package installs this.
                fn $in_place<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<Object<'py>> {
                    in_place(&$operation, this, other)
                }
            )*
            $($rest)*
        }
    };
}

methods! {
    __add__ __radd__ _iadd ADD,
    __sub__ __rsub__ _isub SUBTRACT,
    __mul__ __rmul__ _imul MULTIPLY,
    __truediv__ __rtruediv__ _itruediv DIVIDE,
    __floordiv__ __rfloordiv__ _ifloordiv FLOOR_DIVIDE,
    __mod__ __rmod__ _imod REMAINDER,
    __and__ __rand__ _iand BITWISE_AND,
    __or__ __ror__ _ior BITWISE_OR,
    __xor__ __rxor__ _ixor BITWISE_XOR,
    __lshift__ __rlshift__ _ilshift LEFT_SHIFT,
    __rshift__ __rrshift__ _irshift RIGHT_SHIFT,
    {
        #[new]
        #[pyo3(signature = (*arguments, **options), text_signature = "(shape, dtype=float)")]
        fn empty(arguments: &Bound<'_, PyTuple>, options: Option<&Bound<'_, PyDict>>) -> Outcome<Self> {
            let empty = package!(arguments.py(), "_creation", "empty").call(arguments, options)?;
            Ok(empty.cast::<Self>()?.get().array()?.into_owned().into())
        }

        fn __pow__<'py>(this: &Bound<'py, Self>, other: &Object<'py>, modulus: &Object<'py>) -> Outcome<Object<'py>> {
            power([this, other], modulus)
        }

        fn __rpow__<'py>(this: &Bound<'py, Self>, other: &Object<'py>, modulus: &Object<'py>) -> Outcome<Object<'py>> {
            power([other, this], modulus)
        }

        fn _ipow<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<Object<'py>> {
            in_place(&POWER, this, other)
        }

        fn __matmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<Object<'py>> {
            operator([this, other], functions::product)
        }

        fn __rmatmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<Object<'py>> {
            operator([other, this], functions::product)
        }

        fn __richcmp__<'py>(this: &Bound<'py, Self>, other: &Object<'py>, op: CompareOp) -> Outcome<Object<'py>> {
            let operation = match op {
                CompareOp::Lt => &LESS,
                CompareOp::Le => &LESS_EQUAL,
                CompareOp::Eq => &EQUAL,
                CompareOp::Ne => &NOT_EQUAL,
                CompareOp::Gt => &GREATER,
                CompareOp::Ge => &GREATER_EQUAL,
            };
            binary(operation, [this, other])
        }

        fn __neg__(&self) -> Outcome<Self> {
            self.unary(&NEGATIVE)
        }

        fn __pos__(&self) -> Outcome<Self> {
            self.unary(&POSITIVE)
        }

        fn __abs__(&self) -> Outcome<Self> {
            self.unary(&ABSOLUTE)
        }

        fn __invert__(&self) -> Outcome<Self> {
            self.unary(&INVERT)
        }

        fn __getitem__<'py>(this: &Bound<'py, Self>, key: &Object<'py>) -> Outcome<Object<'py>> {
            index::get(this, key)
        }

        fn __setitem__(this: &Bound<'_, Self>, key: &Object<'_>, value: &Object<'_>) -> Outcome<()> {
            index::set(this, key, value)
        }

        fn __delitem__(&self, _key: &Object<'_>) -> Outcome<()> {
            raise!(PyValueError, "cannot delete array elements")
        }

        fn __len__(&self) -> Outcome<usize> {
            match self.with_shape(|shape| shape.first().copied())? {
                Some(len) => Ok(len),
                None => raise!(PyTypeError, "an array with no axes has no len()"),
            }
        }

        fn __bool__(&self) -> Outcome<bool> {
            if !self.is_scalar && self.size()? != 1 {
                raise!(PyValueError, "only an array of one element has a truth value: use any() or all()");
            }
            Ok(match self.item()? {
                Value::Bool(is) => is,
                Value::Integer(n) => n != 0,
                Value::Float(x) => x != 0.0,
                Value::Complex(z) => z.re != 0.0 || z.im != 0.0,
            })
        }

        fn __int__<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
            Ok(py.get_type::<PyInt>().call1((to_number(py, self.number()?)?,))?)
        }

        fn __float__(&self, py: Python<'_>) -> Outcome<f64> {
            Ok(to_number(py, self.number()?)?.extract()?)
        }

        fn __complex__<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
            Ok(py.get_type::<PyComplex>().call1((to_number(py, self.number()?)?,))?)
        }

        fn __index__<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
            if !self.data().dtype().is_integer() {
                raise!(PyTypeError, "only an array of one integer converts to an index");
            }
            Ok(to_number(py, self.number()?)?)
        }

        fn __hash__(&self, py: Python<'_>) -> Outcome<isize> {
            if !self.is_scalar {
                raise!(PyTypeError, "unhashable type: 'usm_ndarray.ndarray'");
            }
            Ok(to_number(py, self.item()?)?.hash()?)
        }

        unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: std::ffi::c_int) -> Outcome<()> {
            // SAFETY: it is the protocol's view.
            unsafe { exchange::get_buffer(this, view, flags) }
        }

        unsafe fn __releasebuffer__(&self, view: *mut ffi::Py_buffer) {
            // SAFETY: it is the protocol's view.
            unsafe { exchange::release_buffer(view) }
        }

        /// The length of each axis. Setting it reshapes this object in place.
        #[getter]
        fn shape<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyTuple>> {
            Ok(self.with_shape(|shape| PyTuple::new(py, shape))??)
        }

        #[setter]
        fn set_shape(this: &Bound<'_, Self>, shape: &Object<'_>) -> Outcome<()> {
            let reshaped = this.call_method1("reshape", (shape,))?.cast::<Self>()?.get().array()?.into_owned();
            if !reshaped.shares_storage(&*this.get().array()?) {
                raise!(PyAttributeError, "that shape needs a copy: use `reshape`");
            }
            this.get().replace(Data::Array(reshaped));
            Ok(())
        }

        /// The number of axes.
        #[getter]
        fn ndim(&self) -> usize {
            self.data().ndim()
        }

        /// The number of elements.
        #[getter]
        fn size(&self) -> Outcome<usize> {
            self.with_shape(|shape| shape.iter().product())
        }

        /// The element type.
        #[getter]
        fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
            dtype::to_python(py, self.data().dtype())
        }

        /// The bytes from one position to the next along each axis.
        #[getter]
        fn strides<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyTuple>> {
            let array = self.array()?;
            Ok(PyTuple::new(py, array.strides().iter().map(|stride| stride * array.dtype().size() as isize))?)
        }

        /// The kind of memory that it is in: "device", "shared" or "host".
        #[getter]
        fn usm_type(&self) -> String {
            let array = match self.data().into_owned() {
                Data::Array(array) => array,
                Data::Selection(selection) => locked(&selection).values.clone(),
                _ => return "device".into(),
            };
            array.kind().to_string()
        }

        /// A view with the axes in reverse order.
        #[getter(T)]
        fn transposed(&self) -> Outcome<Self> {
            Ok(Self::new(self.is_scalar, Data::Array(self.array()?.t()?)))
        }

        /// The elements as nested lists of Python numbers.
        fn tolist<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
            self.data().value().map_or_else(|| lists::to_list(py, &*self.array()?), |value| Ok(to_number(py, value)?))
        }

        /// The bytes of the elements, in row-major order.
        fn tobytes<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyBytes>> {
            lists::to_bytes(py, &*self.array()?)
        }

        #[getter]
        fn _queue(&self) -> Outcome<PyQueue> {
            Data::queue_for(&[self.data()]).cloned().map(PyQueue)
        }

        #[getter]
        fn _is_scalar(&self) -> bool {
            self.is_scalar
        }

        /// Whether it is row-major, column-major, and writable.
        fn _flags(&self) -> Outcome<(bool, bool, bool)> {
            let array = self.array()?;
            Ok((array.is_contiguous(Order::RowMajor), array.is_contiguous(Order::ColumnMajor), array.is_writable()))
        }

        fn _shares_storage(&self, other: &Self) -> Outcome<bool> {
            Ok(self.array()?.shares_storage(&*other.array()?))
        }

        /// A deferred copy, in any type. It keeps the order of the axes in memory.
        fn _cast(&self, #[pyo3(from_py_with = dtype::parse)] dtype: DType) -> Outcome<Self> {
            let data = guarded(|| {
                let data = self.data();
                if let Some((values, mask, operations)) = data.as_selection() {
                    return Data::selection(values.expr().cast(dtype).defer()?, mask, operations + 1);
                }
                Ok(match data.value().and_then(|value| scalars::cast(value, dtype)) {
                    Some(value) => Data::Scalar(value, dtype, data.queue()),
                    None => Data::Array(data.array()?.expr().cast(dtype).defer()?),
                })
            })?;
            Ok(Self::new(self.is_scalar, data))
        }

        fn _copy_to(&self, place: Place) -> Outcome<Self> {
            guarded(|| Ok(self.array()?.copy_to(place.at())?.into()))
        }

        /// What it selects from and the mask, if it is `x[mask]` and has not been compacted.
        fn _selection(&self) -> Option<(Self, Self)> {
            self.data().as_selection().map(|(values, mask, _)| (values.into(), mask.into()))
        }

        /// Its integers as indices that count from the start of an axis, which are checked now.
        fn _positions(&self, axis: usize, len: usize) -> Outcome<Self> {
            guarded(|| Ok(self.array()?.positions(Axis(axis), len)?.defer()?.into()))
        }

        fn _dlpack_device(&self) -> Outcome<(i32, i32)> {
            Ok(self.array()?.dlpack_device())
        }

        fn _capsule<'py>(&self, py: Python<'py>, device: (i32, i32), is_versioned: bool) -> Outcome<Object<'py>> {
            exchange::to_capsule(py, &*self.array()?, device, is_versioned)
        }

        /// Lends it for as long as this object lives, and gives its allocation and its offset in that.
        fn _lend(&self, py: Python<'_>) -> Outcome<(usize, isize)> {
            let loan = exchange::lend(py, &*self.array()?)?;
            let interface = self.loan.get_or_init(|| loan.into()).interface();
            Ok((interface.data, interface.offset))
        }
    }
}
