//! Arrays and expressions whose element type and rank are known only at run time.
//!
//! A [`DynExpr`] has the methods of [`Expr`](crate::Expr), and runs through the same algorithms.
//! Unlike there, operands of two types are [promoted](DType::promote) by NumPy's rules, and a method
//! that needs floats converts integers to `f64`. `/` of integers still truncates.
//!
//! A [`DynArray`] shares its elements with its clones and views, as a NumPy array does.
//!
//! ```
//! use usm_ndarray::{dynamic::*, prelude::*};
//! # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
//! # let path = folder.path().join("a.npy");
//! # UsmArray::from_slice(&[1u8, 2, 6], &queue)?.write_npy(&path)?;
//!
//! let x = DynArray::read_npy(&path, &queue)?; // of any type and rank
//! let centred = (&x - x.expr().mean()).eval()?;
//! assert_eq!((x.dtype(), centred.dtype()), (DType::U8, DType::F64));
//! let typed: UsmArray1<f64> = centred.into_typed()?; // no copy
//! assert_eq!(typed.to_vec()?, [-2.0, -1.0, 3.0]);
//! # Ok::<(), usm_ndarray::Error>(())
//! ```

mod array;
mod batch;
mod chunking;
mod convert;
mod dtype;
mod exchange;
mod expr;
mod factors;
mod files;
mod hooks;
mod host;
mod methods;
mod operators;
mod storage;
mod types;
mod value;
mod views;
mod writes;

pub use batch::{compute_deferred, exclusively, synchronize};
pub use dtype::DType;
pub use exchange::{Loan, RawParts};
pub use factors::DynFactorized;
pub use hooks::Hooks;
pub use types::{DynArray, DynExpr};
pub use value::Value;
