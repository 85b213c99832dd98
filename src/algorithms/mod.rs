//! The algorithms, each written once for any element type and rank. Imports `plan` and `graph`.
//!
//! Most build a graph and so are lazy. Those whose result has a shape that depends on the data, or
//! that write an array, run at once. One that needs kernels of its own is a `plan::Routine`.
//!
//! | file | algorithms |
//! |---|---|
//! | `creation`, `spaced` | coordinates, grids, diagonals and progressions |
//! | `random`, `distributions` | random numbers |
//! | `elementwise`, `checks` | functions that are several operators; conditions on data |
//! | `reductions`, `statistics`, `skipping`, `scans` | totals, extremes, moments and norms; those without NaN; running totals |
//! | `sorting`, `top_k`, `quantiles`, `searching`, `hashing` | sorts, the greatest `k`, order statistics, bisection and hash tables |
//! | `selection`, `rearrangement`, `joining` | reading by index; rolls, repeats and pads; concatenation |
//! | `compaction`, `sets`, `histograms`, `binning` | picking by mask, distinct values, and counts of integers and of floats |
//! | `bins`, `scatter` | sums by index, and writing by index |
//! | `calculus`, `convolution` | interpolation, derivatives and integrals; sliding windows |
//! | `products` | vector, matrix and tensor products |
//! | `fourier`, `linalg` | Fourier transforms; factorisations, and all that follows from them |

pub(crate) mod binning;
mod bins;
pub(crate) mod calculus;
mod checks;
pub(crate) mod compaction;
pub(crate) mod convolution;
pub(crate) mod creation;
pub(crate) mod distributions;
pub(crate) mod elementwise;
pub(crate) mod fourier;
mod hashing;
pub(crate) mod histograms;
pub(crate) mod joining;
pub(crate) mod linalg;
pub(crate) mod products;
mod quantiles;
pub(crate) mod random;
pub(crate) mod rearrangement;
pub(crate) mod reductions;
pub(crate) mod scans;
pub(crate) mod scatter;
pub(crate) mod searching;
pub(crate) mod selection;
pub(crate) mod sets;
mod skipping;
pub(crate) mod sorting;
pub(crate) mod spaced;
pub(crate) mod statistics;
pub(crate) mod top_k;
