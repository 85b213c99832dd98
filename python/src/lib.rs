//! `usm_ndarray._core`: what the Python package needs to be quick or cannot say in Python. It uses
//! only the public API of `usm-ndarray`. The package's modules build the namespace on it.
//!
//! A file imports only from those before it.
//!
//! - `interpreter`: the global lock, Ctrl-C, errors and calls to the package.
//! - `dtype`, `queue`: element types and devices.
//! - `scalars`: arithmetic on single elements.
//! - `data`, `array`: what an operand is, and the class that holds one.
//! - `operations`, `small`, `ufunc`: NumPy's elementwise functions.
//! - `index`: subscripts.
//! - `lists`, `exchange`: Python's own containers, and memory shared with other libraries.
//! - `functions`, `random`, `files`: the rest of the engine, by name.
//! - `methods`: the class's methods.
// `cargo test --workspace --lib` ignores the manifest's `test = false`.
#![cfg(not(test))]

mod array;
mod data;
mod dtype;
mod exchange;
mod files;
mod functions;
mod index;
mod interpreter;
mod lists;
mod methods;
mod operations;
mod queue;
mod random;
mod scalars;
mod small;
mod ufunc;

/// The compiled part of usm_ndarray.
#[pyo3::pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    use super::exchange::{address_of, from_capsule, from_pointer, from_usm};
    #[pymodule_export]
    use super::files::{load_npy, load_npz, save_npy, save_npz};
    #[pymodule_export]
    use super::functions::{
        compute, compute_now, create, matmul, reduce, scatter, synchronize, view,
    };
    #[pymodule_export]
    use super::lists::{from_bytes, from_nested, scalar};
    #[pymodule_export]
    use super::{array::Array, queue::PyQueue, random::Philox, ufunc::Ufunc};
    #[pymodule_export]
    use super::{dtype::promote, queue::devices};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::interpreter::install_hooks(module.py())
    }
}
