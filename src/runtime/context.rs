//! Contexts: the devices that share memory and compiled kernels.

use super::cache::ContextCache;
use super::state::ContextState;
use super::{Context, Device, Queue};
use crate::backend::{Session, UsmKind};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

/// The contexts whose handles other libraries have.
static EXPORTED: Mutex<Vec<Weak<ContextState>>> = Mutex::new(Vec::new());

impl Context {
    /// A context of its own, which shares no memory and no ordering with the default one.
    ///
    /// ```
    /// # use usm_ndarray::{Context, Device, Queue};
    /// let device = Device::from_filter("native")?;
    /// let own = Queue::in_context(&Context::new(&device)?, &device)?;
    /// assert_ne!(own, Queue::from_filter("native")?);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Driver`] if the driver cannot create it.
    pub fn new(device: &Device) -> Result<Self> {
        Self::from_devices(std::slice::from_ref(device))
    }

    /// A context on several devices, which must be distinct and of one platform.
    ///
    /// ```
    /// # use usm_ndarray::{Context, Device};
    /// let device = Device::from_filter("native")?;
    /// assert!(Context::from_devices(&[device.clone()]).is_ok());
    /// assert!(Context::from_devices(&[device.clone(), device]).is_err());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if there is no device, one is given twice, or two are on
    /// different platforms. [`Error::Unsupported`] if they have no kind of USM in common, and
    /// [`Error::Driver`] if the driver cannot create it.
    pub fn from_devices(devices: &[Device]) -> Result<Self> {
        let invalid = |reason: String| Err(Error::invalid("Context::from_devices", reason));
        let Some(first) = devices.first() else { return invalid("there is no device".into()) };
        for (i, device) in devices.iter().enumerate() {
            if devices[..i].contains(device) {
                return invalid(format!("{device} is given twice"));
            } else if !Arc::ptr_eq(&device.0.platform, &first.0.platform) {
                return invalid(format!("{first} and {device} are on different platforms"));
            }
        }
        let positions: Vec<_> = devices.iter().map(|device| device.0.position).collect();
        let session =
            first.0.platform.create_session(&positions).map_err(|fault| first.error(fault))?;
        Ok(Self::from_session(session, devices.to_vec()))
    }

    pub(super) fn from_session(session: Arc<dyn Session>, devices: Vec<Device>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(ContextState {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            session,
            queues: devices.iter().map(|_| Mutex::default()).collect(),
            devices,
            cache: ContextCache::default(),
            is_exported: AtomicBool::new(false),
        }))
    }

    /// The one context for the handle of a session that came from another library.
    pub(super) fn adopted(session: Arc<dyn Session>, devices: Vec<Device>) -> Self {
        let exported: Vec<_> = EXPORTED.lock().iter().filter_map(Weak::upgrade).map(Self).collect();
        let known = exported.into_iter().find(|known| known.session().handle() == session.handle());
        let context = known.unwrap_or_else(|| Self::from_session(session, devices));
        context.export_handle();
        context
    }

    /// The driver's handle, for another library.
    pub(crate) fn export_handle(&self) -> Option<usize> {
        let mut exported = EXPORTED.lock();
        if !self.0.is_exported.swap(true, Ordering::Relaxed) {
            exported.retain(|context| context.strong_count() > 0);
            exported.push(Arc::downgrade(&self.0));
        }
        self.session().handle()
    }

    pub(super) fn is_exported(&self) -> bool {
        self.0.is_exported.load(Ordering::Relaxed)
    }

    /// Its devices.
    ///
    /// ```
    /// # use usm_ndarray::{Context, Device};
    /// let device = Device::from_filter("native")?;
    /// assert_eq!(Context::new(&device)?.devices(), [device]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    pub(super) fn session(&self) -> &dyn Session {
        &*self.0.session
    }

    pub(super) fn cache(&self) -> &ContextCache {
        &self.0.cache
    }

    pub(super) fn default_queue(&self, device: &Device) -> Result<Queue> {
        let Some(i) = self.devices().iter().position(|own| own == device) else {
            return Err(Error::invalid(
                "Queue::in_context",
                format!("{device} is not in {self:?}"),
            ));
        };
        let mut default = self.0.queues[i].lock();
        if let Some(queue) = default.upgrade() {
            return Ok(queue);
        }
        let stream = device
            .retry_if_out_of_memory(UsmKind::Device, || self.session().stream(device.0.position));
        let stream = stream.map_err(|fault| device.error(fault))?;
        let queue = Queue::from_stream(stream, self, device);
        *default = queue.downgrade();
        Ok(queue)
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl Hash for Context {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id.hash(state);
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> = self.devices().iter().map(Device::filter_string).collect();
        write!(f, "Context({} on {})", self.0.id, devices.join(", "))
    }
}
