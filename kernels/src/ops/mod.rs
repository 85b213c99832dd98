//! What each array operator means, written once in IR for all back ends. Imports `ir`.
//!
//! [`Op`] is the table of elementwise operators and [`Reducer`] that of reductions. Both work on
//! [`Elem`]s, which hide how `bool`, 16-bit floats and complex numbers map to IR values.

mod arithmetic;
mod bits;
mod cast;
mod complex;
mod custom;
mod elem;
mod exponent;
pub mod fixed_point;
pub mod fourier;
mod half;
mod inverse;
mod prefix;
pub(crate) mod random;
mod real;
mod reducer;
pub mod samplers;
mod series;
mod special;
mod table;

pub use bits::{FROM_SORT_KEY, SORT_KEY, sort_key};
pub use custom::{Custom, Elementwise};
pub use elem::{Elem, ElemVar};
pub use reducer::{Reducer, SUM_SCALE, State, StateTypes, StateVar};
pub use table::Op;
