//! Living in an interpreter: its global lock, Ctrl-C, its exceptions, and calls to the package.

use pyo3::exceptions::*;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use std::panic::{AssertUnwindSafe, catch_unwind};
use usm_ndarray::Error;
use usm_ndarray::dynamic::{Hooks, exclusively};

pub type Object<'py> = Bound<'py, PyAny>;

/// An exception, which an error of the engine converts to.
pub struct Raised(pub PyErr);

pub type Outcome<T> = Result<T, Raised>;

/// An object of one of the package's modules, which is looked up once.
macro_rules! package {
    ($py:expr, $module:literal, $name:literal) => {{
        static OBJECT: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        OBJECT.import($py, concat!("usm_ndarray.", $module), $name)?
    }};
}
pub(crate) use package;

/// Returns an exception with a formatted message.
macro_rules! raise {
    ($class:ident, $($message:tt)*) => {
        return Err(pyo3::exceptions::$class::new_err(format!($($message)*)).into())
    };
}
pub(crate) use raise;

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<pyo3::CastError<'_, '_>> for Raised {
    fn from(error: pyo3::CastError<'_, '_>) -> Self {
        Self(error.into())
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}

/// The exception that NumPy raises for the same cause.
impl From<Error> for Raised {
    #[cold]
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let own = |class: &str| {
            let make = |py: Python<'_>| {
                Ok(PyErr::from_value(package!(py, "_errors", "make").call1((class, &message))?))
            };
            Python::attach(make).unwrap_or_else(|error| error)
        };
        Self(match error {
            Error::Axis { .. } => own("AxisError"),
            Error::Singular { .. }
            | Error::NotPositiveDefinite { .. }
            | Error::NoConvergence { .. } => own("LinAlgError"),
            Error::Index { .. } => PyIndexError::new_err(message),
            Error::ElementType { .. } => PyTypeError::new_err(message),
            Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
            Error::Io { kind, .. } => std::io::Error::new(kind, message).into(),
            Error::HostAccess { .. } | Error::NotUsm { .. } | Error::Malformed { .. } => {
                PyBufferError::new_err(message)
            }
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            Error::Unsupported { .. } => PyNotImplementedError::new_err(message),
            Error::UnusableDevice { .. } | Error::Compile { .. } | Error::Driver { .. } => {
                PyRuntimeError::new_err(message)
            }
            _ => PyValueError::new_err(message),
        })
    }
}

/// Runs one operation on arrays, with no other thread's in between. A panic becomes an exception
/// that `except Exception` catches.
pub fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    exclusively(|| catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|payload| {
        let text = payload
            .downcast_ref::<String>()
            .map(|text| &**text)
            .or(payload.downcast_ref().copied());
        raise!(PyRuntimeError, "a fault in usm_ndarray: {}", text.unwrap_or("unknown"))
    })
}

/// `_signal.getsignal`, which runs no Python code, and the handler that raises `KeyboardInterrupt`.
static SIGNALS: PyOnceLock<[Py<PyAny>; 2]> = PyOnceLock::new();

const SIGINT: i32 = 2;

pub fn install_hooks(py: Python<'_>) -> PyResult<()> {
    let signal = py.import("_signal")?;
    _ = SIGNALS.set(
        py,
        [signal.getattr("getsignal")?.unbind(), signal.getattr("default_int_handler")?.unbind()],
    );
    Hooks { blocking: without_lock, is_interrupted }.install();
    Ok(())
}

fn without_lock(work: &mut dyn FnMut()) {
    struct OnThisThread<'a>(&'a mut dyn FnMut());
    // SAFETY: it never leaves the thread. The engine holds no object that is bound to the lock.
    unsafe impl Send for OnThisThread<'_> {}
    let work = OnThisThread(work);
    Python::attach(|py| py.detach(move || { work }.0()));
}

/// A program's own handler must not run in the middle of a batch, so it waits for the end of that.
fn is_interrupted() -> bool {
    Python::attach(|py| {
        let Some([handler_of, default]) = SIGNALS.get(py) else { return false };
        // SAFETY: this thread is attached.
        handler_of.call1(py, (SIGINT,)).is_ok_and(|handler| handler.is(default))
            && unsafe { pyo3::ffi::PyOS_InterruptOccurred() } != 0
    })
}
