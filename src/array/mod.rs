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
mod compare;
mod convert;
mod create;
mod data_dependent;
mod dlpack;
mod evaluate;
mod format;
mod forwarding;
mod host;
mod iterators;
mod memory;
mod npy;
#[cfg(feature = "npz")]
mod npz;
mod properties;
mod replay;
mod restride;
mod scatter;
mod slicing;
mod spaced;
mod types;
mod usm_interface;
mod views;

pub use data_dependent::Unique;
pub use evaluate::Eval;
pub use memory::UsmMemory;
#[cfg(feature = "npz")]
pub use npz::{NpzReader, NpzWriter};
pub use replay::ReplayArguments;
pub use slicing::MultiSliceArg;
pub use types::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};

use ndarray::Dimension;

/// A shape, or strides, as a value of a rank that has that many axes.
fn dimension<D: Dimension>(values: impl ExactSizeIterator<Item = usize>) -> D {
    let mut dim = D::zeros(values.len());
    dim.slice_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    dim
}
