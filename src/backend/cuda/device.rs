//! One GPU: what it offers, and whether that is enough.

use super::context::{Context, check};
use super::driver::*;
use super::libraries::Libraries;
use super::nvrtc::Compiler;
use super::session::GpuSession;
use crate::backend::library::Job;
use crate::backend::{
    Adopted, Capabilities, DeviceInfo, DeviceType, Fault, ForeignHandle, Outcome,
};
use crate::backend::{Platform, Session};
use parking_lot::Mutex;
use std::ffi::CStr;
use std::sync::Arc;
use usm_kernels::Profile;
use usm_kernels::emit::{Dialect, c_source};
use usm_kernels::ir::Kernel;

/// A platform of one device.
pub(super) struct Gpu {
    ordinal: i32,
    device: CUdevice,
    info: [DeviceInfo; 1],
    compiler: Result<Compiler, String>,
    libraries: Arc<Libraries>,
    /// Made on first use, because a context takes time and memory on the GPU. Every session on the
    /// GPU is this one.
    session: Mutex<Option<Arc<GpuSession>>>,
}

impl Gpu {
    /// `driver` is the version of CUDA that the started driver supports.
    pub fn new(ordinal: i32, driver: (i32, i32)) -> Self {
        let (mut device, mut name, mut memory_bytes) = (0, [0u8; 256], 0);
        // SAFETY: each pointer is valid for the size that its call writes.
        let answered = unsafe {
            check(cu().cuDeviceGet(&mut device, ordinal))
                .and_then(|()| check(cu().cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)))
                .and_then(|()| check(cu().cuDeviceTotalMem_v2(&mut memory_bytes, device)))
        };
        let ask = |attribute| attribute_of(device, attribute);
        let architecture = 10 * ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            + ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        let compiler = answered
            .map_err(|code| format!("its driver answers {}", super::describe(code)))
            .and_then(|()| check_suitable(device, architecture, driver))
            .and_then(|()| Compiler::find(driver, architecture));

        let compute_units = ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT).max(1) as usize;
        let (major, minor) = compiler.as_ref().map_or((0, 0), Compiler::version);
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let info = DeviceInfo {
            device_type: DeviceType::Gpu,
            name: name.to_string_lossy().into(),
            vendor: "NVIDIA".into(),
            driver: format!(
                "CUDA {}.{}, NVRTC {major}.{minor}, sm_{architecture}",
                driver.0, driver.1
            ),
            pci_address: Some(
                [
                    CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
                    CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
                    CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
                ]
                .map(|it| ask(it) as u32),
            ),
            memory_bytes,
            max_allocation_bytes: memory_bytes,
            compute_units,
            f16: true,
            f32_subnormals: true,
            shares_host_memory: ask(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0,
            uses_libraries: true,
            profile: Profile::cuda(compute_units),
            capabilities: Capabilities {
                concurrent_managed_access: ask(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0,
                single_context: true,
                flat_addresses: true,
                prefers_pinned_copies: true,
                asynchronous_consumers: true,
                ..Capabilities::default()
            },
            unusable: compiler.as_ref().err().cloned(),
        };
        Self {
            ordinal,
            device,
            info: [info],
            compiler,
            libraries: Arc::new(Libraries::new(driver.0, architecture)),
            session: Mutex::new(None),
        }
    }

    fn session(&self) -> Outcome<Arc<GpuSession>> {
        let mut session = self.session.lock();
        if let Some(session) = &*session {
            return Ok(session.clone());
        }
        let compiler = self.compiler.clone().map_err(Fault::Driver)?;
        let is_concurrent = self.info[0].capabilities.concurrent_managed_access;
        let context = Context::primary(self.ordinal, self.device, is_concurrent)?;
        crate::backend::exit::register_handler();
        Ok(session
            .insert(Arc::new(GpuSession::new(context, compiler, self.libraries.clone())))
            .clone())
    }
}

/// It is 0 if the driver does not know.
fn attribute_of(device: CUdevice, attribute: u32) -> i32 {
    let mut value = 0;
    // SAFETY: `value` is valid for writes.
    unsafe { cu().cuDeviceGetAttribute(&mut value, attribute, device) };
    value
}

/// Refuses a GPU that cannot run our kernels.
fn check_suitable(
    device: CUdevice,
    architecture: i32,
    (major, minor): (i32, i32),
) -> Result<(), String> {
    let ask = |attribute| attribute_of(device, attribute);
    // Volta brought independent thread scheduling, without which a spin-wait can block its warp.
    if architecture < 70 {
        return Err(format!("it is sm_{architecture}, and the kernels need sm_70 or later"));
    }
    if major < 12 {
        return Err(format!("its driver is for CUDA {major}.{minor}: install one for 12 or later"));
    }
    if ask(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING) == 0 {
        return Err("it shares no address space with the host".into());
    }
    if ask(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED {
        return Err("its compute mode is set to prohibited".into());
    }
    Ok(())
}

impl Platform for Gpu {
    fn devices(&self) -> &[DeviceInfo] {
        &self.info
    }

    fn missing_libraries(&self) -> Vec<(&'static str, String)> {
        self.libraries.missing()
    }

    fn offers(&self, _: usize, job: &Job<usize>) -> bool {
        self.libraries.offers(job)
    }

    fn source(&self, _: usize, kernel: &Kernel) -> Option<Vec<u8>> {
        c_source(kernel, Dialect::Cuda).ok().map(String::into_bytes)
    }

    fn create_session(&self, _: &[usize]) -> Outcome<Arc<dyn Session>> {
        Ok(self.session()?)
    }

    unsafe fn adopt(&self, handle: ForeignHandle) -> Outcome<Option<Adopted>> {
        let ForeignHandle::Stream(raw) = handle else { return Ok(None) };
        let session = self.session()?;
        // SAFETY: the caller's promise.
        let stream = unsafe { session.adopt(raw) }?;
        Ok(stream.map(|stream| Adopted { session, devices: vec![0], stream: Some((0, stream)) }))
    }
}
