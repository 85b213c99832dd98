//! Turns a graph into launches. Imports `runtime` and `layout`.
//!
//! A [`Graph`] is put in a line, which also gives its key. If the queue has no plan for that key,
//! `fuse` cuts the graph into drafts of kernels, and `schedule` simplifies the axes of each draft
//! and picks a kernel shape for the device. Those steps are pure. `run` then only fills in
//! addresses and scalars.

mod axes;
mod cache;
mod draft;
mod evaluate;
mod explain;
mod fuse;
mod graph;
mod group;
mod indexing;
mod linear;
mod node;
mod outline;
mod reductions;
mod routines;
mod run;
mod schedule;
mod split;
mod views;

pub(crate) use evaluate::{Output, assign, evaluate, evaluate_one, place_of, settled, unwritten};
pub(crate) use explain::explain;
pub use graph::Graph;
pub(crate) use indexing::scatter;
pub(crate) use routines::Direction;
