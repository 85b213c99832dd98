//! Device addresses, and the host pointers that correspond to them.
//!
//! CUDA, OpenCL and `native` have unified virtual addressing, in which the two are the same number.
//! Vulkan does not. So only a back end can make a [`DeviceAddress`] or pair one with a pointer.

use std::ops::Add;

/// Every block starts at a multiple of this many bytes, as an address and as a pointer.
pub(crate) const ALIGNMENT: usize = 64;

/// An address as kernels and streams take it. The host cannot dereference it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DeviceAddress(pub(super) u64);

impl DeviceAddress {
    /// For a buffer parameter that the kernel does not access.
    pub const NULL: Self = Self(0);

    /// Its encoding as a kernel argument.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// The address `bytes` further on, with wrapping arithmetic.
    pub fn offset(self, bytes: isize) -> Self {
        Self(self.0.wrapping_add_signed(bytes as i64))
    }

    /// The distance from `origin`, in bytes.
    pub fn offset_from(self, origin: Self) -> isize {
        self.0.wrapping_sub(origin.0) as isize
    }

    /// The address modulo `alignment`.
    pub fn misalignment(self, alignment: usize) -> usize {
        (self.0 % alignment as u64) as usize
    }

    /// The same number as a pointer, for a back end with unified addressing.
    pub(super) fn as_unified<T>(self) -> *mut T {
        self.0 as usize as *mut T
    }
}

impl Add<usize> for DeviceAddress {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u64)
    }
}

/// A position in a block: its device address, and the pointer that users see.
///
/// If the block is mapped on the host, as shared and host memory always are, the pointer is into
/// that mapping. Otherwise it only identifies the position, and must not be dereferenced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct UsmPointer {
    address: DeviceAddress,
    pointer: *mut u8,
}

// SAFETY: it owns nothing, and whoever dereferences the pointer must justify that access.
unsafe impl Send for UsmPointer {}
// SAFETY: it owns nothing, and has no interior mutability.
unsafe impl Sync for UsmPointer {}

impl UsmPointer {
    /// The start of zero bytes. It is aligned and not null, as Rust asks, and is in no allocation.
    pub const DANGLING: Self =
        Self::new(DeviceAddress(ALIGNMENT as u64), std::ptr::without_provenance_mut(ALIGNMENT));

    pub(super) const fn new(address: DeviceAddress, pointer: *mut u8) -> Self {
        Self { address, pointer }
    }

    /// For a back end with unified addressing.
    pub(super) fn unified(pointer: *mut u8) -> Self {
        Self::new(DeviceAddress(pointer as usize as u64), pointer)
    }

    pub fn address(self) -> DeviceAddress {
        self.address
    }

    pub fn as_ptr(self) -> *mut u8 {
        self.pointer
    }

    /// The pointer as an integer, which is how the registry and other libraries identify memory.
    pub fn as_usize(self) -> usize {
        self.pointer as usize
    }

    /// The position in the same block whose [`as_usize`](Self::as_usize) is `pointer`.
    pub fn with_pointer(self, pointer: usize) -> Self {
        let bytes = pointer.wrapping_sub(self.as_usize()) as isize;
        Self::new(self.address.offset(bytes), pointer as *mut u8)
    }
}

impl Add<usize> for UsmPointer {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        Self::new(self.address + bytes, self.pointer.wrapping_add(bytes))
    }
}

/// The target and the source of a copy. An address may be in any kind of the session's memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    /// It is queued, like a launch.
    DeviceToDevice { to: DeviceAddress, from: DeviceAddress },
    /// The source may be reused when the call returns.
    HostToDevice { to: DeviceAddress, from: *const u8 },
    /// The target is filled when the call returns. It fails if any earlier work did.
    DeviceToHost { to: *mut u8, from: DeviceAddress },
}

impl Transfer {
    /// The target and the source as pointers, for a back end with unified addressing.
    pub(super) fn as_unified(self) -> (*mut u8, *const u8) {
        match self {
            Self::DeviceToDevice { to, from } => (to.as_unified(), from.as_unified()),
            Self::HostToDevice { to, from } => (to.as_unified(), from),
            Self::DeviceToHost { to, from } => (to, from.as_unified()),
        }
    }
}
