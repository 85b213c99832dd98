//! Pointer queries. The registry is asked before the driver, which may not know a pointer, and
//! cannot tell a pool's free block from a live one.

use super::{Context, Device, Queue, Region, registry};
use crate::backend::{Block, UsmKind, UsmPointer};
use crate::error::Result;
use std::ops::Range;
use std::sync::atomic::Ordering;

/// What a context knows of a pointer.
pub(crate) enum Location {
    /// It is in this live block of ours, or in one that we have adopted.
    Registered(Region),
    /// It is in another library's allocation.
    Foreign { block: Block, device: Device },
    /// Another library may have allocated it, and the driver cannot tell.
    Unverifiable(UsmPointer),
    /// It is not USM of this context.
    NotUsm,
}

impl Location {
    /// Its allocation, or as much of that as is in use.
    pub fn allocation(&self) -> Option<Block> {
        match *self {
            Self::Registered(Region { start, bytes, kind, .. }) => {
                Some(Block { start, bytes, kind, device: None })
            }
            Self::Foreign { block, .. } => Some(block),
            Self::Unverifiable(_) | Self::NotUsm => None,
        }
    }

    fn device(&self) -> Option<&Device> {
        match self {
            Self::Registered(region) => Some(region.queue.device()),
            Self::Foreign { device, .. } => Some(device),
            Self::Unverifiable(_) | Self::NotUsm => None,
        }
    }

    /// Why a device of its context cannot use it. Only host memory is sure to be accessible to them
    /// all.
    pub fn access_error(&self, user: &Device) -> Option<String> {
        let (Block { kind, .. }, owner) = self.allocation().zip(self.device())?;
        (kind != UsmKind::Host && owner != user)
            .then(|| format!("it is {kind} memory of {owner}, which {user} cannot use in place"))
    }
}

impl Region {
    pub fn covers(&self, span: &Range<usize>) -> bool {
        let own = self.pointers();
        own.start <= span.start && span.end <= own.end
    }

    /// Notes that another library has it. If that may release it with work still queued, as CUDA
    /// libraries do, the block is later returned to the driver, and not to its pool.
    pub fn mark_exported(&self) {
        if self.queue.device().capabilities().asynchronous_consumers {
            for record in registry::containing(self.start.as_usize()) {
                record.has_foreign_work.store(true, Ordering::Relaxed);
            }
        }
    }

    /// The live blocks of shared or host memory that hold all of `span`, newest first.
    pub fn host_accessible_around(span: Range<usize>) -> impl Iterator<Item = Self> {
        let start = span.start;
        let live =
            registry::containing(start).into_iter().rev().filter_map(move |r| r.live_region(start));
        live.filter(move |region| region.kind != UsmKind::Device && region.covers(&span))
    }
}

impl Context {
    /// The allocation that holds `pointer`. Of several, it is one that covers `span` if any does.
    pub(crate) fn locate(&self, pointer: usize, span: &Range<usize>) -> Location {
        let records = registry::containing(pointer);
        let (own, others): (Vec<_>, Vec<_>) = (records.iter())
            .filter_map(|record| record.live_region(pointer))
            .partition(|region| region.queue.context() == self);
        let held = own.into_iter().max_by_key(|region| region.covers(span));
        // What we adopted may be only a part of its allocation.
        let is_conclusive = held.as_ref().is_some_and(|region| region.covers(span))
            || records.iter().any(|record| record.is_pooled);
        if !is_conclusive {
            if let Some(foreign) = self.query_driver(pointer) {
                return foreign;
            } else if self.is_exported()
                && others.is_empty()
                && let Some(at) = self.locate_unchecked(pointer)
            {
                return Location::Unverifiable(at);
            }
        }
        held.map_or(Location::NotUsm, Location::Registered)
    }

    /// As `locate`, but it also finds the memory of our other contexts, if the driver has one for
    /// them all.
    pub(crate) fn locate_accessible(&self, pointer: usize, span: &Range<usize>) -> Location {
        match self.locate(pointer, span) {
            Location::NotUsm if self.devices()[0].capabilities().single_context => {
                self.query_driver(pointer).unwrap_or(Location::NotUsm)
            }
            location => location,
        }
    }

    /// Takes a pointer on trust, if kernels can use memory that the driver cannot identify.
    pub(crate) fn locate_unchecked(&self, pointer: usize) -> Option<UsmPointer> {
        self.session().locate_unchecked(pointer as *const u8)
    }

    /// The `DLDeviceType` of this kind of its memory.
    pub(crate) fn dlpack_type(&self, kind: UsmKind) -> i32 {
        self.session().dlpack_type(kind)
    }

    fn query_driver(&self, pointer: usize) -> Option<Location> {
        let block = self.session().locate(pointer as *const u8)?;
        let owner = self.devices().iter().find(|device| Some(device.0.position) == block.device);
        let device = owner.unwrap_or(&self.devices()[0]).clone();
        Some(Location::Foreign { block, device })
    }

    /// The queue for a pointer: that of its block, else the default one of its device.
    pub(crate) fn queue_at(&self, pointer: usize) -> Option<Result<Queue>> {
        match (self.locate(pointer, &(pointer..pointer)), self.devices()) {
            (Location::Registered(region), _) => Some(Ok(region.queue)),
            (Location::Foreign { device, .. }, _) => Some(self.default_queue(&device)),
            (Location::Unverifiable(_), [only]) => Some(self.default_queue(only)),
            _ => None,
        }
    }
}

impl UsmKind {
    /// The kind of memory at any pointer into a live allocation in a context, whoever made it. It
    /// is `None` for ordinary memory, and for another library's where the driver has only SVM.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1u8, 2, 3], (&queue, UsmKind::Shared))?;
    /// let last = a.slice(s![2..]).as_ptr();
    /// assert_eq!(UsmKind::of_pointer(last, queue.context()), Some(UsmKind::Shared));
    /// assert_eq!(UsmKind::of_pointer(&0, queue.context()), None);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "get_usm_type", alias = "get_pointer_type")]
    pub fn of_pointer(ptr: *const u8, context: &Context) -> Option<Self> {
        let pointer = ptr as usize;
        Some(context.locate(pointer, &(pointer..pointer)).allocation()?.kind)
    }
}

impl Device {
    /// The device that a pointer was allocated for, wherever [`UsmKind::of_pointer`] gives a kind.
    /// Another library's host memory belongs to the context's first device.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1u8, 2, 3], &queue)?;
    /// let device = Device::of_pointer(a.as_ptr(), queue.context());
    /// assert_eq!(device.as_ref(), Some(queue.device()));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "get_pointer_device")]
    pub fn of_pointer(ptr: *const u8, context: &Context) -> Option<Self> {
        let pointer = ptr as usize;
        context.locate(pointer, &(pointer..pointer)).device().cloned()
    }
}
