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
static EXPOSED: Mutex<Vec<Weak<ContextState>>> = Mutex::new(Vec::new());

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
    pub fn new(device: &Device) -> Result<Self> {
        Self::from_devices(std::slice::from_ref(device))
    }

    /// A context on several devices, which must be distinct and of one platform.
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
        let session = first.0.platform.open(&positions).map_err(|fault| first.error(fault))?;
        Ok(Self::over(session, devices.to_vec()))
    }

    pub(super) fn over(session: Arc<dyn Session>, devices: Vec<Device>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(ContextState {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            session,
            queues: devices.iter().map(|_| Mutex::default()).collect(),
            devices,
            cache: ContextCache::default(),
            is_exposed: AtomicBool::new(false),
        }))
    }

    /// The one context for the handle of a session that came from another library.
    pub(super) fn adopted(session: Arc<dyn Session>, devices: Vec<Device>) -> Self {
        let exposed: Vec<_> = EXPOSED.lock().iter().filter_map(Weak::upgrade).map(Self).collect();
        let known = exposed.into_iter().find(|known| known.session().handle() == session.handle());
        let context = known.unwrap_or_else(|| Self::over(session, devices));
        context.expose();
        context
    }

    /// The driver's handle, for another library.
    pub(crate) fn expose(&self) -> Option<usize> {
        let mut exposed = EXPOSED.lock();
        if !self.0.is_exposed.swap(true, Ordering::Relaxed) {
            exposed.retain(|context| context.strong_count() > 0);
            exposed.push(Arc::downgrade(&self.0));
        }
        self.session().handle()
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.0.is_exposed.load(Ordering::Relaxed)
    }

    /// Its devices.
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
        let stream = device.with_room(UsmKind::Device, || self.session().stream(device.0.position));
        let stream = stream.map_err(|fault| device.error(fault))?;
        let queue = Queue::over(stream, self, device);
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
