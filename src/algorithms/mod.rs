//! The algorithms, each written once for any element type and rank. Imports `plan` and `graph`.
//!
//! Most build a graph and so are lazy. Those whose result has a shape that depends on the data, or
//! that write an array, run at once. One that needs kernels of its own is a `plan::Routine`.
//!
//! | file | algorithms |
//! |---|---|
//! | `creation`, `spaced`, `random` | coordinates, grids, diagonals, progressions and random numbers |
//! | `elementwise` | functions that are several operators |
//! | `reductions`, `statistics`, `scans` | totals, extremes, moments, norms and running totals |
//! | `sorting`, `top_k`, `searching`, `hashing` | sorts, the greatest `k`, bisection and hash tables |
//! | `selection`, `rearrangement`, `joining` | reading by index; rolls, repeats and pads; concatenation |
//! | `compaction`, `sets`, `histograms` | picking by mask, distinct values and counts |
//! | `bins`, `scatter` | sums by index, and writing by index |
//! | `products` | vector, matrix and tensor products |

mod bins;
pub(crate) mod compaction;
pub(crate) mod creation;
pub(crate) mod elementwise;
mod hashing;
pub(crate) mod histograms;
pub(crate) mod joining;
pub(crate) mod products;
pub(crate) mod random;
pub(crate) mod rearrangement;
pub(crate) mod reductions;
pub(crate) mod scans;
pub(crate) mod scatter;
pub(crate) mod searching;
pub(crate) mod selection;
pub(crate) mod sets;
pub(crate) mod sorting;
pub(crate) mod spaced;
mod statistics;
pub(crate) mod top_k;
