//! N-dimensional arrays for accelerators.
//!
//! A [`UsmArray`] holds strided data in device, shared or host memory. Ordinary operators build an
//! [`Expr`], which is fused into kernels and run where the data lives: through CUDA, as SPIR-V on
//! OpenCL and Vulkan, or on a built-in SIMD engine that needs no driver.
//!
//! ```
//! use usm_ndarray::{ndarray::array, prelude::*};
//!
//! let queue = Queue::new()?;
//! let a = UsmArray::from_ndarray(&array![[1f32, 2.0], [3.0, 4.0]], &queue)?;
//! let total = (2.0 * &a + a.t()).sum().item()?; // one kernel, no temporary
//! assert_eq!(total, 30.0);
//! # Ok::<(), usm_ndarray::Error>(())
//! ```

#![warn(clippy::missing_errors_doc)]

mod algorithms;
mod array;
mod backend;
pub mod dynamic;
mod element;
mod error;
mod expr;
mod graph;
mod interop;
pub mod kernel;
mod layout;
mod plan;
mod runtime;

pub use algorithms::convolution::Boundary;
pub use algorithms::fourier::{FftAxes, Norm};
pub use algorithms::linalg::functions::{LeastSquares, NormType};
pub use algorithms::linalg::stacks::{Diag, UPLO};
pub use algorithms::rearrangement::Pad;
pub use array::aliases::*;
pub use array::{Bins, NpyDraft, ReplayArguments, UsmMemory};
pub use array::{Eval, MultiSliceArg, Unique, UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
#[cfg(feature = "npz")]
pub use array::{NpzReader, NpzWriter};
pub use backend::{Backend, DeviceType, UsmKind};
pub use element::{Bits, Element, Field, Float, Inexact, Integer, Numeric, Ordered};
pub use error::{Error, Result};
pub use expr::{Axes, Constant, DotDim, Expr, Indices, Max, Operand, Operands, RemoveAxes};
pub use expr::{Factorized, RightOperand, Rng, SelectDim, Stack, fftfreq, rfftfreq};
pub use expr::{concatenate, einsum, indices, literal, meshgrid, scalar, stack};
pub use interop::{Capsule, CapsuleProvider, SyclObj, UsmInterface, queue_from_ptr_and_syclobj};
pub use interop::{CheckerId, Link, UsmSource, add_external_usm_checker, get_usm_base};
pub use interop::{DlpackOptions, DlpackTensor, NpyHeader};
pub use runtime::{Context, Device, Placement, Queue, Stats};
pub use {half, ndarray, num_complex, num_traits};

/// The names that most programs use.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::array::aliases::*;
    pub use crate::{Constant, concatenate, einsum, literal, meshgrid, stack};
    pub use crate::{Device, Eval, Expr, Queue, Rng, UPLO, UsmKind};
    pub use crate::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
    #[doc(no_inline)]
    pub use ndarray::{Axis, Ix0, Ix1, Ix2, Ix3, Ix4, IxDyn, NewAxis, ShapeBuilder, s};
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/science.md")]
#[doc = include_str!("../docs/memory.md")]
#[doc = include_str!("../docs/interop.md")]
#[doc = include_str!("../docs/architecture.md")]
struct Manual;

#[cfg(all(doctest, feature = "npz"))]
#[doc = include_str!("../docs/guide.md")]
struct Guide;
