//! Turns a graph into launches, and runs them. Imports `graph`, `runtime` and `layout`.
//!
//! Steps 2 to 4 are pure, and are skipped if the context's cache has a plan for the graph.
//!
//! 1. `order` sorts the nodes topologically, which also gives the key of the plan.
//! 2. `fuse` partitions them into fusion groups, each of which becomes a loop `nest`, and calls of
//!    routines.
//! 3. `schedule` simplifies the `axes` of each nest and maps it to work-items, which may `split` a
//!    reduction into several kernels. A `routine` lowers itself to kernels and library calls.
//! 4. `steps` collects all those, with the temporaries between them.
//! 5. `compile` builds their kernels. `run` holds the plan, and binds addresses and scalars to it
//!    at each run.
//!
//! `evaluate` and `explain` are the entry points.
//!
//! A **slot** is a plan's name for a piece of memory whose address is bound at each run: an
//! operand, a result or a temporary. The terms for kernels, such as row, pass, chunk and vector,
//! are defined in [`usm_kernels::templates`].

mod axes;
mod compile;
mod evaluate;
mod explain;
mod fuse;
mod nest;
mod order;
mod routine;
mod run;
mod schedule;
mod split;
mod steps;
#[cfg(test)]
mod tests;

pub(crate) use axes::MAX_UNROLLED_LEN;
pub(crate) use evaluate::{Output, Target, assign, check, evaluate, evaluate_as, evaluate_one};
pub(crate) use evaluate::{materialize, read_index, reads, scatter, uninitialized};
pub(crate) use explain::explain;
pub(crate) use routine::{Lowering, Routine, SlotAddress, call};
pub(crate) use schedule::fits_local_bins;
