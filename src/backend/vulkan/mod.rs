//! Any device with a Vulkan 1.2 driver, through the loader, which is opened at run time. Imports the
//! traits above it, `usm_kernels`, `ash` and `libloading`.
//!
//! Buffer device addresses give kernels pointers. `physical` reads what a device offers, and `logical`
//! opens it, once for all its sessions. `memory` allocates, `pipeline` builds kernels, `batch` records
//! commands and `stream` submits them. `probe` refuses a driver that gives wrong results.

mod batch;
mod logical;
mod memory;
mod physical;
mod pipeline;
mod probe;
mod session;
mod stream;

use super::{DeviceInfo, DeviceType, Fault, Outcome, Platform, Session};
use ash::vk;
use physical::Physical;
use session::Shared;
use std::sync::{Arc, OnceLock};
use usm_kernels::emit::vulkan_spirv;
use usm_kernels::ir::Kernel;

const LOADER: &str = if cfg!(windows) {
    "vulkan-1.dll"
} else if cfg!(target_vendor = "apple") {
    "libvulkan.1.dylib"
} else {
    "libvulkan.so.1"
};
const ADVICE: &str = "install the GPU's graphics driver and the Vulkan loader, which on Debian and Ubuntu are \
    mesa-vulkan-drivers or NVIDIA's driver, and libvulkan1";

/// Neither the loader nor the instance is ever destroyed, since a driver's threads outlive them.
pub(super) fn platforms() -> Result<Vec<Arc<dyn Platform>>, String> {
    // SAFETY: the loader's initialisers ask nothing of us, and its one symbol has this type. The
    // structures outlive the call that they are for.
    let (instance, handles) = unsafe {
        let library = libloading::Library::new(LOADER)
            .map_err(|_| format!("{LOADER} was not found: {ADVICE}"))?;
        let symbol = Box::leak(Box::new(library))
            .get("vkGetInstanceProcAddr")
            .map_err(|error| error.to_string())?;
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: *symbol });
        let application = vk::ApplicationInfo::default()
            .engine_name(c"usm-ndarray")
            .api_version(vk::API_VERSION_1_3);
        let instance = entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        );
        let instance =
            instance.map_err(|code| format!("no Vulkan driver started ({code}): {ADVICE}"))?;
        let handles = instance.enumerate_physical_devices().unwrap_or_default();
        (&*Box::leak(Box::new(instance)), handles)
    };
    let mut devices: Vec<_> =
        handles.into_iter().map(|handle| Physical::new(instance, handle)).collect();
    devices.sort_by_key(|it| (it.info.device_type != DeviceType::Gpu, it.info.shares_host_memory));
    if devices.iter().any(|it| it.target.is_nvidia) {
        super::exit::skip_handlers_in_child();
    }
    if devices.is_empty() {
        return Err(format!("no Vulkan driver has a device: {ADVICE}"));
    }
    Ok(devices
        .into_iter()
        .map(|physical| Arc::new(Gpu { physical, opened: OnceLock::new() }) as _)
        .collect())
}

/// A platform of one device.
struct Gpu {
    physical: Physical,
    /// Made on first use, because that takes time and memory.
    opened: OnceLock<Result<Arc<Shared>, String>>,
}

impl Gpu {
    fn opened(&self) -> Result<&Arc<Shared>, &String> {
        let open = || {
            let shared = Shared::open(&self.physical)
                .map_err(|fault| format!("its driver did not start: {fault:?}"))?;
            probe::check(&shared, self.physical.info.profile.f64).map(|()| shared)
        };
        self.opened.get_or_init(open).as_ref()
    }
}

impl Platform for Gpu {
    fn devices(&self) -> &[DeviceInfo] {
        std::slice::from_ref(&self.physical.info)
    }

    fn refusal(&self, _: usize) -> Option<String> {
        self.opened().err().cloned()
    }

    fn source(&self, _: usize, kernel: &Kernel) -> Option<Vec<u8>> {
        Some(
            vulkan_spirv(kernel, self.physical.target)
                .ok()?
                .into_iter()
                .flat_map(u32::to_le_bytes)
                .collect(),
        )
    }

    fn create_session(&self, _: &[usize]) -> Outcome<Arc<dyn Session>> {
        Ok(Arc::new(self.opened().map_err(|why| Fault::Driver(why.clone()))?.clone()))
    }
}
