//! Kernels and device functions, written in Rust.
//!
//! ```
//! use usm_ndarray::kernel::{Item, kernel};
//! use usm_ndarray::{Float, prelude::*};
//!
//! #[kernel]
//! fn saxpy<T: Float>(item: Item, a: T, x: &UsmRef<T, Ix1>, y: &mut UsmRef<T, Ix1>) {
//!     let i = item.global_id(0);
//!     y[i] = a * x[i] + y[i];
//! }
//!
//! let queue = Queue::new()?;
//! let x = UsmArray::from_slice(&[1f32, 2.0, 3.0], &queue)?;
//! let mut y = UsmArray::ones(3, &queue)?;
//! saxpy::launch(3, 2.0, &x, &mut y)?;
//! assert_eq!(y.to_vec()?, [3.0, 5.0, 7.0]);
//! # Ok::<(), usm_ndarray::Error>(())
//! ```
//!
#![doc = include_str!("language.md")]

// Imports `array`, `expr`, `plan` and `runtime`. Read in this order. A file imports only from those
// before it.
//
// - `examples`, `device_types`, `plain`: the types that a kernel's code sees, and their docs.
// - `range`, `arguments`: a launch's work-groups, and its arguments with their types erased.
// - `compiled`: one compiled variant of a kernel, and its launch.
// - `instance`, `intrinsics`: monomorphised functions, from the macros and built in.
// - `signature`, `dispatch`: choosing or compiling the variant for some arguments.
// - `map`: a device function in an expression.

mod arguments;
mod compiled;
mod device_types;
mod dispatch;
mod examples;
mod instance;
mod intrinsics;
mod map;
mod plain;
mod range;
mod signature;

pub use device_types::{Atomic, Item, Local, View};
pub use dispatch::Specialized;
pub use intrinsics::{erf, erfc, local};
pub use range::NdRange;
pub use signature::{Form, Signature};

/// The function becomes a type of the same name, with these associated functions. Each takes the
/// function's generic parameters, and `args` are its parameters apart from the [`Item`].
///
/// | | |
/// |---|---|
/// | `launch(range, args..)` | Runs it over an [`NdRange`], on the queue of its arrays. |
/// | `unsafe launch_unchecked(range, args..)` | The same, but neither checks indices nor waits. |
/// | `signature(place)` | The [`Signature`] for arrays at a [`Placement`](crate::Placement). |
/// | `specialize(signatures)` | Compiles it now, and gives a [`Specialized`]. |
///
/// `launch` is safe. An access out of range is skipped, reads zero, and makes the call return
/// [`Error::KernelIndex`](crate::Error::KernelIndex). The call waits for the kernel to find that
/// out, unless the range and the shapes prove every index in range. A read that races with writes
/// gives one of the values written, or for a complex number, one of those written to each part.
///
/// The caller of `launch_unchecked` promises that every index is in range, and that an element
/// which one work-item writes is used by no other, unless both use atomic methods or a barrier of
/// their group comes between.
///
/// # Errors
/// A launch gives:
///
/// - [`Error::KernelIndex`](crate::Error::KernelIndex) for an index out of range, if it is checked.
/// - [`Error::MixedQueues`](crate::Error::MixedQueues) if the arrays are on two queues.
/// - [`Error::InvalidArgument`](crate::Error::InvalidArgument) if the range does not suit the
///   kernel or the device.
/// - [`Error::Compile`](crate::Error::Compile) for code that cannot be compiled, such as recursion
///   or a barrier that some work-items may miss.
/// - [`Error::Unsupported`](crate::Error::Unsupported) if the device lacks a type, or has too
///   little local memory.
///
/// `specialize` gives the last two, and `Error::InvalidArgument` for an `IxDyn` array with no rank.
///
/// A host array as an argument is a type error:
///
/// ```compile_fail,E0308
/// # use usm_ndarray::{kernel::{Item, kernel}, ndarray::array, prelude::*};
/// #[kernel]
/// fn clear(item: Item, x: &mut UsmRef<f32, Ix1>) {
///     x[item.global_id(0)] = 0.0;
/// }
///
/// clear::launch(2, &mut array![1f32, 2.0]);
/// ```
pub use usm_macros::kernel;

/// The function stays as it is for the host. Kernels and other device functions call it by its
/// name, from any module or crate, and it is inlined there.
///
/// If it takes elements and gives one, a type of the same name has these associated functions:
///
/// | | |
/// |---|---|
/// | `map(operands..)` | An [`Expr`](crate::Expr) that broadcasts and fuses like an operator. |
/// | `signature()` | The [`Signature`] of one instance. |
/// | `specialize(signatures)` | A [`Specialized`] whose `map` takes those and no others. |
///
/// ```
/// use usm_ndarray::{kernel::device_fn, prelude::*};
///
/// #[device_fn]
/// fn gcd(mut a: u32, mut b: u32) -> u32 {
///     while b != 0 {
///         (a, b) = (b, a % b);
///     }
///     a
/// }
///
/// let a = UsmArray::from_slice(&[12u32, 35, 9], &Queue::new()?)?;
/// assert_eq!((gcd::map(&a, 30) + 1).to_vec()?, [7, 6, 4]);
/// assert_eq!(gcd(12, 30), 6);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// Evaluating a `map` gives [`Error::Broadcast`](crate::Error::Broadcast) if the operands do not
/// broadcast. It and `specialize` give [`Error::InvalidArgument`](crate::Error::InvalidArgument) if
/// the function is recursive, uses local memory, has an index that may be out of range, or has more
/// than 512 bytes of arrays.
pub use usm_macros::device_fn;

/// What the output of the macros needs. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use super::arguments::Parameter;
    pub use super::dispatch::{Dispatcher, Entry, Specialized, specialize};
    pub use super::instance::{HostFunction, Slot, Source, instance, name};
    pub use super::map::Operands;
    pub use super::range::NdRange;
    pub use super::signature::{Signature, function_signature, kernel_signature};
    pub use crate::{Element, Expr as Expression, Max, Operand, Placement, Result};
    pub use ndarray::DimMax;
    pub use usm_kernels::lang::syntax::{Expr, Function, Input, Pattern, Range};
    pub use usm_kernels::ops::Op;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/kernels.md")]
struct Guide;
