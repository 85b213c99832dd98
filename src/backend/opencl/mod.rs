//! Any device with an OpenCL driver, through the ICD loader, which is loaded at run time. Imports
//! the traits above it, `usm_kernels`, `opencl_sys` and `libloading`.
//!
//! `device` reads what a device offers, `session` owns a context, `memory` hides the difference
//! between Intel's USM (`usm`) and SVM, `program` builds kernels and `stream` runs them.
//! `adopt` takes in the contexts and queues of other libraries. Every call goes through `loader`.

mod adopt;
mod device;
mod handle;
mod loader;
mod memory;
mod program;
mod session;
mod stream;
mod turn;
mod usm;

use super::{Adopted, DeviceInfo, Foreign, Outcome, Platform, Session};
use device::Device;
use handle::{Id, list, text};
use loader::{call, query};
use opencl_sys::{CL_DEVICE_TYPE_ALL, CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_PLATFORM_VERSION};
use parking_lot::Mutex;
use std::sync::Arc;

const INSTALL: &str = "install the device's OpenCL driver, such as intel-opencl-icd for an Intel \
    GPU or pocl-opencl-icd for a CPU";

pub(super) fn platforms() -> Result<Vec<Arc<dyn Platform>>, String> {
    // PoCL gives some threads no devices if several ask first at once.
    static LISTING: Mutex<()> = Mutex::new(());
    let _alone = LISTING.lock();

    loader::load().map_err(|why| {
        format!("the OpenCL loader {why}: install it (ocl-icd-libopencl1), and {INSTALL}")
    })?;
    // SAFETY: `list` gives the room that it says.
    let ids = list(|room, into, count| unsafe { call!(clGetPlatformIDs(room, into, count)) });
    let found: Vec<_> = ids.into_iter().filter_map(Driver::new).map(|d| Arc::new(d) as _).collect();
    if found.is_empty() {
        return Err(format!("no OpenCL driver other than NVIDIA's has a device: {INSTALL}"));
    }
    Ok(found)
}

/// An OpenCL platform.
struct Driver {
    id: Id,
    usm: Option<usm::Usm>,
    devices: Vec<Device>,
    infos: Vec<DeviceInfo>,
}

impl Driver {
    fn new(id: Id) -> Option<Self> {
        // SAFETY: the loader listed the platform.
        let ask = |name| text(unsafe { query!(clGetPlatformInfo(id.0, name)) });
        // It has neither SPIR-V nor USM, and the `cuda` back end lists the same GPUs.
        if ask(CL_PLATFORM_VENDOR).contains("NVIDIA") {
            return None;
        }
        let version = format!("{} {}", ask(CL_PLATFORM_NAME), ask(CL_PLATFORM_VERSION));
        // SAFETY: as above, and `list` gives the room that it says.
        let ids = list(|room, into, count| unsafe {
            call!(clGetDeviceIDs(id.0, CL_DEVICE_TYPE_ALL, room, into, count))
        });
        let offered = ids.iter().any(|&device| device::offers(device, usm::EXTENSION));
        let usm = offered.then(|| usm::Usm::load(id)).flatten();
        let (devices, infos): (Vec<_>, _) =
            ids.into_iter().map(|device| device::describe(device, &version, usm.is_some())).unzip();
        (!devices.is_empty()).then_some(Self { id, usm, devices, infos })
    }
}

impl Platform for Driver {
    fn devices(&self) -> &[DeviceInfo] {
        &self.infos
    }

    fn open(&self, devices: &[usize]) -> Outcome<Arc<dyn Session>> {
        let devices = devices.iter().map(|&position| (position, self.devices[position])).collect();
        Ok(Arc::new(session::Context::create(self.id, self.usm, devices)?))
    }

    unsafe fn adopt(&self, handle: Foreign) -> Outcome<Option<Adopted>> {
        // SAFETY: the caller's promise.
        unsafe { adopt::adopt(self, handle) }
    }
}
