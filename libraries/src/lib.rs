//! RustFFT and faer, instantiated once for the types that `usm-ndarray` uses.
//!
//! Their generic code is slow to compile. In a crate of its own it builds beside the rest, and is
//! not built again when that changes.
#![forbid(unsafe_code)]

#[cfg(feature = "linalg")]
pub mod dense;

/// Plans for Fourier transforms.
#[cfg(feature = "fft")]
pub mod fourier {
    pub use rustfft::Fft;
    use rustfft::{FftDirection, FftNum, FftPlanner};
    use std::sync::Arc;

    /// `f32` and `f64`.
    pub trait Planned: FftNum {
        /// The transform of this length, with no normalisation.
        fn plan(len: usize, is_inverse: bool) -> Arc<dyn Fft<Self>>;
    }

    macro_rules! types {
        ($($type:ty),*) => { $(
            impl Planned for $type {
                fn plan(len: usize, is_inverse: bool) -> Arc<dyn Fft<Self>> {
                    let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
                    FftPlanner::new().plan_fft(len, direction)
                }
            }
        )* };
    }
    types!(f32, f64);
}
