//! Queues. The package's `Device` wraps one.

use crate::interpreter::{Outcome, Raised, package, raise};
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use usm_ndarray::{Capsule, Device, Queue, UsmKind};

#[pyclass(frozen, eq, hash, from_py_object, name = "Queue", module = "usm_ndarray._core")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PyQueue(pub Queue);

/// Where a new array goes. Python gives a queue and the name of a kind of memory.
pub struct Place(pub Queue, pub UsmKind);

impl FromPyObject<'_, '_> for Place {
    type Error = Raised;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Outcome<Self> {
        let (queue, kind): (PyQueue, String) = object.extract()?;
        Ok(Self(queue.0, kind.parse()?))
    }
}

impl Place {
    pub fn at(&self) -> (&Queue, UsmKind) {
        (&self.0, self.1)
    }
}

/// The same queue with no count of references, which would show in the cost of a scalar. The package
/// keeps every device for ever anyway.
pub fn lasting(queue: &Queue) -> &'static Queue {
    #[derive(Default)]
    struct Link(OnceLock<(Queue, Box<Link>)>);
    static FIRST: Link = Link(OnceLock::new());
    let mut link = &FIRST;
    loop {
        let (known, next) = link.0.get_or_init(|| (queue.clone(), Box::default()));
        if known == queue {
            return known;
        }
        link = next;
    }
}

/// The queue of the package's default device.
pub fn default_queue(py: Python<'_>) -> PyResult<&'static Queue> {
    Ok(lasting(&package!(py, "_devices", "default_queue").call0()?.extract::<PyQueue>()?.0))
}

#[pymethods]
impl PyQueue {
    /// The default queue of the device that a filter names, or else of the default device.
    #[new]
    fn new(py: Python<'_>, filter: Option<&str>) -> Outcome<Self> {
        Ok(Self(py.detach(|| filter.map_or_else(Queue::new, Queue::from_filter))?))
    }

    /// The default queue of a `cl_context` on one of its devices.
    #[staticmethod]
    fn in_opencl_context(handle: usize, position: usize) -> Outcome<Self> {
        // SAFETY: the package takes the handle from a live context of dpctl's.
        let capsule = unsafe { Capsule::from_opencl_context(handle as _) }?;
        let context = capsule.context();
        let Some(device) = context.devices().get(position) else {
            raise!(PyValueError, "{context:?} has no device {position}")
        };
        Ok(Self(Queue::in_context(context, device)?))
    }

    #[getter]
    fn filter_string(&self) -> String {
        self.0.device().filter_string()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.device().name()
    }

    #[getter]
    fn has_float64(&self) -> bool {
        self.0.device().has_f64()
    }

    /// The `CUstream`, if it has one.
    fn cuda_stream(&self) -> Option<usize> {
        self.0.to_capsule().cuda_stream().map(|stream| stream as usize)
    }

    /// Waits for another library's `CUstream` on this device.
    fn wait_for_cuda_stream(&self, py: Python<'_>, stream: usize) -> Outcome<()> {
        // SAFETY: the CUDA array interface promises a stream that lives as long as its array.
        let capsule = unsafe { Capsule::from_cuda_stream(self.0.device(), stream as _, ()) }?;
        Ok(py.detach(|| capsule.queue().map_or(Ok(()), Queue::wait))?)
    }

    fn trim(&self, py: Python<'_>) -> Outcome<()> {
        Ok(py.detach(|| self.0.trim())?)
    }

    fn stats(&self) -> BTreeMap<&'static str, u64> {
        let stats = self.0.stats();
        BTreeMap::from([
            ("launches", stats.launches),
            ("compiles", stats.compiles),
            ("bytes_in_use", stats.bytes_in_use as u64),
            ("peak_bytes_in_use", stats.peak_bytes_in_use as u64),
            ("bytes_cached", stats.bytes_cached as u64),
        ])
    }
}

/// The filter of each usable device, and why there are no more.
#[pyfunction]
pub fn devices(py: Python<'_>) -> (Vec<String>, Vec<String>) {
    py.detach(|| {
        let problems = Device::problems().iter().map(ToString::to_string).collect();
        (Device::all().iter().map(Device::filter_string).collect(), problems)
    })
}
