//! Any device with an OpenCL driver, through the ICD loader, which is loaded at run time. Imports
//! the traits above it, `usm_kernels`, `opencl_sys`, `libloading` and `sysinfo`.
//!
//! `device` reads what a device offers, `session` owns a context, `memory` hides the difference
//! between Intel's USM (`usm`) and SVM, `program` builds kernels and `stream` runs them.
//! `adopt` wraps the contexts and queues of other libraries. Every call goes through `loader`.
//! `split` and `launch_lock` work around drivers' limits and faults, and `advice` says what to
//! install.

mod adopt;
mod advice;
mod device;
mod handle;
mod launch_lock;
mod loader;
mod memory;
mod program;
mod session;
mod split;
mod stream;
#[cfg(test)]
mod tests;
mod usm;

use super::{Adopted, DeviceInfo, ForeignHandle, Outcome, Platform, Session};
use device::Device;
use handle::{Id, list, text};
use loader::{call, query};
use opencl_sys::{CL_DEVICE_TYPE_ALL, CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_PLATFORM_VERSION};
use parking_lot::Mutex;
use std::sync::Arc;
use usm_kernels::emit::{self, Dialect};
use usm_kernels::ir::Kernel;

pub(super) fn platforms() -> Result<Vec<Arc<dyn Platform>>, String> {
    // PoCL gives some threads no devices if several ask first at once.
    static LISTING: Mutex<()> = Mutex::new(());
    let _alone = LISTING.lock();

    loader::load().map_err(|why| format!("the OpenCL loader {why}: {}", advice::install(true)))?;
    // SAFETY: `list` passes a buffer of the capacity that it states.
    let ids =
        list(|capacity, into, count| unsafe { call!(clGetPlatformIDs(capacity, into, count)) });
    let found: Vec<_> =
        ids.into_iter().filter_map(ClPlatform::new).map(|d| Arc::new(d) as _).collect();
    if found.is_empty() {
        let advice = advice::install(false);
        return Err(format!("no OpenCL driver other than NVIDIA's has a device: {advice}"));
    }
    super::exit::skip_handlers_in_child();
    Ok(found)
}

/// An OpenCL platform.
struct ClPlatform {
    id: Id,
    usm: Option<usm::Usm>,
    devices: Vec<Device>,
    infos: Vec<DeviceInfo>,
}

impl ClPlatform {
    fn new(id: Id) -> Option<Self> {
        // SAFETY: the loader listed the platform.
        let ask = |name| text(unsafe { query!(clGetPlatformInfo(id.0, name)) });
        // It has neither SPIR-V nor USM, and the `cuda` back end lists the same GPUs.
        if ask(CL_PLATFORM_VENDOR).contains("NVIDIA") {
            return None;
        }
        let version = format!("{} {}", ask(CL_PLATFORM_NAME), ask(CL_PLATFORM_VERSION));
        // SAFETY: the loader listed the platform, and `list` passes a buffer of the capacity that
        // it states.
        let ids = list(|capacity, into, count| unsafe {
            call!(clGetDeviceIDs(id.0, CL_DEVICE_TYPE_ALL, capacity, into, count))
        });
        let offered = ids.iter().any(|&device| device::has_extension(device, usm::EXTENSION));
        let usm = offered.then(|| usm::Usm::load(id)).flatten();
        let (devices, infos): (Vec<_>, _) =
            ids.into_iter().map(|device| device::describe(device, &version, usm.is_some())).unzip();
        (!devices.is_empty()).then_some(Self { id, usm, devices, infos })
    }
}

impl Platform for ClPlatform {
    fn devices(&self) -> &[DeviceInfo] {
        &self.infos
    }

    fn source(&self, device: usize, kernel: &Kernel) -> Option<Vec<u8>> {
        if self.devices[device].takes_spirv {
            Some(emit::spirv(kernel).ok()?.into_iter().flat_map(u32::to_le_bytes).collect())
        } else {
            emit::c_source(kernel, Dialect::OpenCl).ok().map(String::into_bytes)
        }
    }

    fn create_session(&self, devices: &[usize]) -> Outcome<Arc<dyn Session>> {
        let devices = devices.iter().map(|&position| (position, self.devices[position])).collect();
        Ok(Arc::new(session::Context::create(self.id, self.usm, devices)?))
    }

    unsafe fn adopt(&self, handle: ForeignHandle) -> Outcome<Option<Adopted>> {
        // SAFETY: the caller's promise.
        unsafe { adopt::adopt(&self.devices, self.usm, handle) }
    }
}
