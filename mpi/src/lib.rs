//! Arrays of [`usm_ndarray`] that are split over the ranks of an MPI job.
//!
//! A [`DistArray`] is split along one axis into a block for each rank. Operators and methods build a
//! [`DistExpr`], which each rank fuses for its own block. Every rank runs the same program, and
//! makes the same calls in the same order.
//!
//! ```
//! use usm_mpi::prelude::*;
//!
//! let cluster = Cluster::new()?;
//! let x = cluster.indices((8, 3), Axis(0), Axis(0)).cast::<f64>().eval()?; // rows are shared out
//! let steps = x.slice(s![1.., ..]) - x.slice(s![..-1, ..]); // needs a row of the next rank
//! assert_eq!(steps.sum().item()?, 21.0);
//! # Ok::<(), usm_mpi::Error>(())
//! ```
#![warn(clippy::missing_errors_doc)]

// A file imports only from those before it: `error`, `partition`, `cluster` (agreement on errors),
// `messages`, `graph` (its nodes), `evaluate` (halos), `views`, `collectives`, the algorithms
// (`reductions`, `sort`, `fourier`, `products`), and the typed API (`types` and the rest).
mod array;
mod cluster;
mod collectives;
mod create;
mod error;
mod evaluate;
mod files;
mod fourier;
mod graph;
mod messages;
mod methods;
mod operators;
mod partition;
mod products;
mod reductions;
mod sort;
mod types;
mod views;

pub use cluster::Cluster;
pub use error::{Error, Result};
pub use types::{DistArray, DistExpr, DistOperand};
pub use {mpi, usm_ndarray};

/// The names that most programs use, with those of [`usm_ndarray::prelude`].
pub mod prelude {
    pub use crate::{Cluster, DistArray, DistExpr};
    #[doc(no_inline)]
    pub use usm_ndarray::prelude::*;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/mpi.md")]
struct Manual;
