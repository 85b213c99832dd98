//! Arrays and views: the typed, public API over memory. Imports every other folder but `backend`'s
//! drivers.
//!
//! Each array or view type wraps one untyped `Strided` and dereferences to [`UsmRef`], which has
//! most of the methods. Generics end here: the functions that do the work take the `Strided`.
//!
//! Where a macro gives several types the same methods, all its uses but one are marked
//! `cfg(not(doctest))`. Every page then shows the examples, and each example runs once.

pub(crate) mod aliases;
mod assign;
mod bins;
mod compare;
mod convert;
mod create;
pub(crate) mod data_dependent;
mod dlpack;
pub(crate) mod evaluate;
mod format;
mod forwarding;
pub(crate) mod host;
mod iterators;
mod memory;
pub(crate) mod npy;
mod npy_parts;
#[cfg(feature = "npz")]
mod npz;
mod operands;
mod properties;
mod replay;
mod restride;
mod scatter;
mod slicing;
mod spaced;
mod types;
pub(crate) mod usm_interface;
mod views;

pub use bins::Bins;
pub use data_dependent::Unique;
pub use evaluate::Eval;
pub use memory::UsmMemory;
#[cfg(feature = "npz")]
pub use npz::{NpzReader, NpzWriter};
pub use replay::ReplayArguments;
pub use slicing::MultiSliceArg;
pub use types::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};

use crate::layout::shape::dimension;
pub use npy_parts::NpyDraft;
