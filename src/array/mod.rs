//! Arrays and views: the typed, public face of memory. Imports every other folder but `backend`'s
//! drivers.
//!
//! Each holder is one untyped `Strided` description and dereferences to [`UsmRef`], where the
//! methods live. Generics end here: whatever does real work takes the description.

pub(crate) mod aliases;
mod assign;
mod compare;
mod convert;
mod create;
mod dependent;
mod dlpack;
mod evaluate;
mod exchange;
mod facts;
mod format;
mod holders;
mod host;
mod iterators;
mod math;
mod memory;
mod npy;
#[cfg(feature = "npz")]
mod npz;
mod parts;
mod reorient;
mod scatter;
mod spaced;
mod views;

pub use dependent::Unique;
pub use evaluate::Eval;
pub use holders::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
pub use memory::UsmMemory;
#[cfg(feature = "npz")]
pub use npz::{NpzReader, NpzWriter};
pub use parts::MultiSliceArg;

use ndarray::Dimension;

/// A shape, or strides, as a value of a rank that has that many axes.
fn dimension<D: Dimension>(values: impl ExactSizeIterator<Item = usize>) -> D {
    let mut dim = D::zeros(values.len());
    dim.slice_mut().iter_mut().zip(values).for_each(|(place, value)| *place = value);
    dim
}
