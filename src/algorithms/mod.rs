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
//! | `sorting`, `searching` | sorts, the greatest `k`, and bisection |
//! | `selection`, `rearrangement`, `joining` | reading by index; rolls, repeats and pads; concatenation |
//! | `compaction`, `sets`, `histograms` | picking by mask, distinct values and counts |
//! | `scatter` | writing by index |
//! | `products` | vector, matrix and tensor products |

pub(crate) mod compaction;
pub(crate) mod creation;
pub(crate) mod elementwise;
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
