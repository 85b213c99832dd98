//! The three kinds of Unified Shared Memory.

use std::fmt;

/// Where memory lives, and whether the host may access it. Kernels can use all three kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UsmKind {
    /// On the device, and the fastest for kernels. The host accesses it only by copying.
    Device,
    /// Accessible to the host too. A driver may migrate it to whichever side uses it.
    Shared,
    /// On the host, where the device reads and writes it across the bus.
    Host,
}

impl UsmKind {
    /// The kind of a result whose operands have these two: device memory if either is that, else
    /// shared, else host.
    ///
    /// ```
    /// # use usm_ndarray::UsmKind;
    /// assert_eq!(UsmKind::Host.coerce(UsmKind::Shared), UsmKind::Shared);
    /// ```
    #[doc(alias = "get_coerced_usm_type")]
    #[must_use]
    #[inline]
    pub fn coerce(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |kind| *kind as u8)
    }
}

impl fmt::Display for UsmKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Device => "device",
            Self::Shared => "shared",
            Self::Host => "host",
        })
    }
}
