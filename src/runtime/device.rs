//! The devices of this machine, and how one is chosen.

use super::filter::{self, Filter};
use super::state::DeviceState;
use super::{Context, Device, Queue, forced};
use crate::backend::{self, Backend, Capabilities, DeviceInfo, DeviceType, Fault, Platform};
use crate::error::{Error, Result};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};
use usm_kernels::{DType, Profile};

impl DeviceState {
    pub fn new(
        backend: Backend,
        (platform, position): (Arc<dyn Platform>, usize),
        (ordinal, index): (usize, usize),
        info: DeviceInfo,
    ) -> Self {
        let (default, queues, reserved_on_host) = Default::default();
        Self {
            backend,
            platform,
            position,
            index,
            ordinal,
            info,
            default,
            queues,
            reserved_on_host,
        }
    }
}

static DEVICES: [OnceLock<Result<Vec<DeviceState>, String>>; Backend::ALL.len()] =
    [const { OnceLock::new() }; Backend::ALL.len()];

/// The devices of a back end, whose driver is loaded when it is first asked for.
fn devices_of(backend: Backend) -> &'static Result<Vec<DeviceState>, String> {
    DEVICES[backend as usize].get_or_init(|| {
        let mut all: Vec<DeviceState> = Vec::new();
        let profile = std::env::var_os("USM_PROFILE").unwrap_or_default();
        for platform in backend::platforms(backend).as_ref()? {
            for (position, mut info) in platform.devices().iter().cloned().enumerate() {
                forced::apply(&profile.to_string_lossy(), &mut info);
                let index = all.iter().filter(|d| d.info.device_type == info.device_type).count();
                all.push(DeviceState::new(
                    backend,
                    (platform.clone(), position),
                    (all.len(), index),
                    info,
                ));
            }
        }
        Ok(all)
    })
}

/// The devices, usable or not, that match all of a filter but its index.
fn matching(filter: Filter) -> impl Iterator<Item = Device> {
    let backends = Backend::ALL.iter().filter(move |&&b| filter.backend.is_none_or(|own| own == b));
    let devices = backends.flat_map(|&backend| devices_of(backend).iter().flatten()).map(Device);
    devices.filter(move |device| filter.device_type.is_none_or(|own| own == device.device_type()))
}

/// The available devices, for an error message.
fn availability() -> String {
    let devices: Vec<_> = Device::all().iter().map(Device::to_string).collect();
    let missing = Backend::ALL.iter().filter_map(|&backend| {
        devices_of(backend).as_ref().err().map(|reason| format!("; no {backend} device: {reason}"))
    });
    format!("the devices are {}{}", devices.join(", "), missing.collect::<String>())
}

impl Device {
    /// Every usable device: those of CUDA, then those of OpenCL, then the built-in engine, which
    /// is always there, then those of Vulkan.
    ///
    /// ```
    /// # use usm_ndarray::Device;
    /// assert_eq!(Device::all().last().unwrap().filter_string(), "native:cpu:0");
    /// ```
    pub fn all() -> Vec<Self> {
        matching(Filter::default()).filter(Self::is_usable).collect()
    }

    /// Why [`all`](Self::all) has no more: an [`Error::UnusableDevice`] for each back end that has
    /// no device and for each device that cannot be used, with what to install. There is also one
    /// for each optional library that a usable device lacks, such as cuBLAS.
    ///
    /// ```
    /// for problem in usm_ndarray::Device::problems() {
    ///     println!("{problem}"); // such as "cuda cannot be used: the CUDA driver…"
    /// }
    /// ```
    pub fn problems() -> Vec<Error> {
        let missing = Backend::ALL.iter().filter_map(|&backend| {
            devices_of(backend).as_ref().err().map(|reason| (backend.to_string(), reason.clone()))
        });
        let unusable = matching(Filter::default())
            .filter_map(|device| Some((device.to_string(), device.refusal()?)));
        let libraries = Self::all().into_iter().flat_map(|device| {
            let missing = device.0.platform.missing_libraries().into_iter();
            missing.map(move |(library, reason)| (format!("{library} on {device}"), reason))
        });
        let error = |(device, reason)| Error::UnusableDevice { device, reason };
        missing.chain(unusable).chain(libraries).map(error).collect()
    }

    /// The device that a filter string names.
    ///
    /// A filter is `backend:type:index`, such as `opencl:cpu:0`. The parts are optional and may
    /// come in any order and letter case. The index counts from 0 among the devices that match the
    /// other parts. In a comma list, the first entry with a usable match wins.
    ///
    /// ```
    /// # use usm_ndarray::Device;
    /// let device = Device::from_filter("cuda:99,native")?;
    /// assert_eq!(device.filter_string(), "native:cpu:0");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::FilterSyntax`] if the string breaks this grammar, [`Error::UnusableDevice`] if it
    /// matches only devices that cannot be used, and [`Error::NoDevice`] if it matches none.
    pub fn from_filter(filter: &str) -> Result<Self> {
        let mut error = None;
        for entry in filter::parse(filter)? {
            if entry.is_level_zero {
                let reason = "there is no such back end: name the same GPU's OpenCL device, such \
                    as opencl:gpu:0, which `usm-info` lists";
                let (device, reason) = ("level_zero".into(), reason.into());
                error.get_or_insert(Error::UnusableDevice { device, reason });
                continue;
            }
            let (skip, take) = entry.index.map_or((0, usize::MAX), |index| (index, 1));
            for device in matching(entry).skip(skip).take(take) {
                let Some(reason) = device.refusal() else { return Ok(device) };
                error.get_or_insert(Error::UnusableDevice { device: device.to_string(), reason });
            }
        }
        let no_device = || Error::NoDevice { filter: filter.into(), available: availability() };
        Err(error.unwrap_or_else(no_device))
    }

    /// `USM_DEVICE`, else a GPU with `f64`, else `native`. A program that chose no device must work
    /// with every element type.
    pub(super) fn preferred() -> Result<Self> {
        if let Some(filter) = std::env::var_os("USM_DEVICE").filter(|filter| !filter.is_empty()) {
            return Self::from_filter(&filter.to_string_lossy());
        }
        let mut gpus = matching(Filter { device_type: Some(DeviceType::Gpu), ..Filter::default() });
        gpus.find(|gpu| gpu.has_f64() && gpu.is_usable())
            .map_or_else(|| Self::from_filter("native"), Ok)
    }

    /// The name that its driver gives it.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert!(device.to_string().contains(device.name()));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// The filter that names this device alone, such as `opencl:cpu:0`.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert_eq!(device.filter_string(), "native:cpu:0");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn filter_string(&self) -> String {
        format!("{}:{}:{}", self.backend(), self.device_type(), self.0.index)
    }

    /// How it is driven.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert_eq!(device.backend(), usm_ndarray::Backend::Native);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// What sort of hardware it is.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert_eq!(device.device_type(), usm_ndarray::DeviceType::Cpu);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn device_type(&self) -> DeviceType {
        self.0.info.device_type
    }

    /// Who made it.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// println!("{}", device.vendor()); // such as GenuineIntel
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn vendor(&self) -> &str {
        &self.0.info.vendor
    }

    /// The version of its driver and compiler.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// println!("{}", device.driver_version()); // the crate's version and the instruction set
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn driver_version(&self) -> &str {
        &self.0.info.driver
    }

    /// Where it is on the PCI bus, if its driver says. One card has the same in every back end.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert_eq!(device.pci_address(), None);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn pci_address(&self) -> Option<String> {
        self.0
            .info
            .pci_address
            .map(|[domain, bus, slot]| format!("{domain:04x}:{bus:02x}:{slot:02x}"))
    }

    /// The size of its memory. For `native`, that is at most the limit of the process's cgroup.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// println!("{} GiB", device.memory_bytes() >> 30); // such as 16 GiB
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn memory_bytes(&self) -> usize {
        self.0.info.memory_bytes
    }

    /// The size of the largest block of device memory that it allows.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert!(device.max_allocation_bytes() <= device.memory_bytes());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn max_allocation_bytes(&self) -> usize {
        self.0.info.max_allocation_bytes
    }

    /// Its number of multiprocessors, of execution units on an Intel GPU, or of threads on a CPU.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert!(device.compute_units() >= 1);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn compute_units(&self) -> usize {
        self.0.info.compute_units
    }

    /// The most work-items that a work-group may have.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert!(device.max_work_group_size().is_power_of_two());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn max_work_group_size(&self) -> usize {
        self.profile().max_group
    }

    /// The most local memory that a work-group may have.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert!(device.local_memory_bytes() >= 1024);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn local_memory_bytes(&self) -> usize {
        self.profile().local_bytes
    }

    /// Whether its hardware has `f16`. Arrays of `f16` work, with the same results, either way.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert!(!device.has_f16());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn has_f16(&self) -> bool {
        self.0.info.f16
    }

    /// Whether it has `f64`. Without that, `f64` and `Complex<f64>` give an error.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// let dtype = if device.has_f64() { "f64" } else { "f32" };
    /// println!("computing in {dtype}"); // computing in f64
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn has_f64(&self) -> bool {
        self.profile().f64
    }

    /// Whether its `f32` arithmetic keeps subnormal numbers, those below 2^-126. A driver may
    /// flush them to zero, as Mesa's rusticl and most for Vulkan do. `bf16` is computed in `f32`,
    /// and follows it.
    ///
    /// ```
    /// let device = usm_ndarray::Device::from_filter("native")?;
    /// assert!(device.has_f32_subnormals());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "denorm")]
    pub fn has_f32_subnormals(&self) -> bool {
        self.0.info.f32_subnormals
    }

    /// The devices of a back end, usable or not, in order.
    pub(crate) fn of_backend(backend: Backend) -> impl Iterator<Item = Self> {
        matching(Filter { backend: Some(backend), ..Filter::default() })
    }

    /// The devices of the back ends that have been asked for so far.
    pub(super) fn loaded() -> impl Iterator<Item = Self> {
        DEVICES.iter().filter_map(OnceLock::get).flatten().flatten().map(Self)
    }

    fn is_usable(&self) -> bool {
        self.refusal().is_none()
    }

    fn refusal(&self) -> Option<String> {
        self.0.info.unusable.clone().or_else(|| self.0.platform.refusal(self.0.position))
    }

    pub(crate) fn profile(&self) -> &Profile {
        &self.0.info.profile
    }

    pub(crate) fn capabilities(&self) -> Capabilities {
        self.0.info.capabilities
    }

    /// Its position among the devices of its back end, usable or not.
    pub(crate) fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// Refuses an element type that the device lacks.
    pub(crate) fn check_dtype(&self, op: &str, dtype: DType) -> Result<()> {
        if dtype.needs_f64() && !self.has_f64() {
            let what = format!("f64, which {op} needs for {dtype}: use f32, or another device");
            return Err(self.error(Fault::Unsupported(what)));
        }
        Ok(())
    }

    pub(super) fn default_queue(&self) -> Result<Queue> {
        let mut default = self.0.default.lock();
        if let Some(queue) = &*default {
            return Ok(queue.clone());
        }
        Ok(default.insert(Queue::in_context(&Context::new(self)?, self)?).clone())
    }

    pub(crate) fn error(&self, fault: Fault) -> Error {
        let device = self.to_string();
        match fault {
            Fault::Unsupported(what) => Error::Unsupported { device, what },
            Fault::Driver(detail) | Fault::Refused(detail) => Error::Driver { device, detail },
            Fault::Interrupted => Error::Interrupted,
            Fault::OutOfMemory => Error::Driver { device, detail: "it is out of memory".into() },
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// Its filter string and its name.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.filter_string(), self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
