//! Where a new array goes.

use super::Queue;
use crate::backend::UsmKind;
use crate::error::{Error, Result};
use std::str::FromStr;

/// Where to allocate: `&queue` for device memory, or `(&queue, kind)`. It is sealed.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Placement: Sealed {}

pub(crate) trait Sealed: Sized {
    fn into_space(self) -> MemorySpace;
}

/// A queue and a kind of memory.
#[derive(Clone)]
pub(crate) struct MemorySpace {
    pub(crate) queue: Queue,
    pub(crate) kind: UsmKind,
}

impl MemorySpace {
    pub(crate) fn of(at: impl Placement) -> Self {
        at.into_space()
    }
}

impl Placement for &Queue {}
impl Sealed for &Queue {
    fn into_space(self) -> MemorySpace {
        (self, UsmKind::Device).into_space()
    }
}

impl Placement for (&Queue, UsmKind) {}
impl Sealed for (&Queue, UsmKind) {
    fn into_space(self) -> MemorySpace {
        MemorySpace { queue: self.0.clone(), kind: self.1 }
    }
}

/// Reads `device`, `shared` or `host`, in any letter case.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// assert_eq!("Shared".parse::<UsmKind>()?, UsmKind::Shared);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::UnknownKind`] for any other word.
impl FromStr for UsmKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut kinds = [Self::Device, Self::Shared, Self::Host].into_iter();
        let named = kinds.find(|kind| kind.to_string().eq_ignore_ascii_case(name));
        named.ok_or_else(|| Error::UnknownKind { name: name.into() })
    }
}
