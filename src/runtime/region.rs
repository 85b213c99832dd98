//! Descriptions of memory that own nothing. Whoever makes one keeps the memory alive.

use super::{MemorySpace, Queue, recorder};
use crate::backend::{DeviceAddress, UsmKind, UsmPointer};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::layout::Layout;
use std::ops::Range;
use usm_kernels::DType;

/// A range of bytes that a queue can use.
#[derive(Clone)]
pub(crate) struct Region {
    pub queue: Queue,
    pub start: UsmPointer,
    pub bytes: usize,
    pub kind: UsmKind,
    /// Whether it may be freed or changed, with no regard to the queue, once a borrow ends. Work
    /// on it must then finish before the call that queued it returns.
    pub is_borrowed: bool,
}

impl Region {
    pub fn space(&self) -> MemorySpace {
        MemorySpace { queue: self.queue.clone(), kind: self.kind }
    }

    /// The device address of its first byte.
    pub fn address(&self) -> DeviceAddress {
        self.start.address()
    }

    /// The pointers to its bytes, as integers.
    pub fn pointers(&self) -> Range<usize> {
        self.start.as_usize()..self.start.as_usize() + self.bytes
    }

    /// Waits until the host may access it. Device memory is an error.
    pub fn wait_for_host(&self, op: &'static str) -> Result<()> {
        if self.kind == UsmKind::Device {
            return Err(Error::HostAccess { op, device: self.queue.device().to_string() });
        }
        recorder::refuse_host_access(&self.queue)?;
        self.queue.wait()
    }
}

/// An array of any element type and rank. Every element lies within the region.
#[derive(Clone)]
pub(crate) struct Strided {
    pub region: Region,
    pub layout: Layout,
    pub dtype: DType,
}

impl Strided {
    pub fn queue(&self) -> &Queue {
        &self.region.queue
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The position of the first element.
    pub fn first(&self) -> UsmPointer {
        self.region.start + self.layout.offset * self.dtype.size()
    }

    /// The position of the element with the lowest address.
    pub fn lowest(&self) -> UsmPointer {
        self.region.start + self.layout.span().start * self.dtype.size()
    }

    /// The device address of the first element.
    pub fn address(&self) -> DeviceAddress {
        self.first().address()
    }

    /// The device addresses from its lowest byte to its highest.
    pub fn span(&self) -> Range<DeviceAddress> {
        let (start, span, size) = (self.region.address(), self.layout.span(), self.dtype.size());
        start + span.start * size..start + span.end * size
    }

    /// Its first element, of which there must be one. It waits for queued work.
    pub fn scalar(&self) -> Result<Scalar> {
        assert!(!self.layout.is_empty());
        let mut bytes = [0; 16];
        // SAFETY: the element lies in the region, and is no longer than the bytes.
        unsafe { self.queue().download(bytes.as_mut_ptr(), self.address(), self.dtype.size()) }?;
        Ok(Scalar::from_bytes(self.dtype, &bytes[..self.dtype.size()]))
    }

    /// The same memory under another layout.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { region: self.region.clone(), layout, dtype: self.dtype }
    }
}
