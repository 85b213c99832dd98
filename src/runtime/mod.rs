//! Devices, contexts, queues and their memory. Imports `backend` and `layout`.
//!
//! A [`Queue`] runs work in order and owns a pool of blocks. Its [`Context`] has one `cache` of
//! plans and compiled kernels, and `disk` keeps the latter between runs. All launches go through
//! `launch`. `budget` deals with memory that runs out. Nothing
//! here knows an operator.
//!
//! For other libraries' sake, `registry` finds a block by address, `adopt` takes in their queues,
//! and `reaper` gives their memory back once queued work is done with it.

mod adopt;
mod block;
mod budget;
mod cache;
mod context;
mod device;
mod disk;
mod dump;
mod filter;
mod forced;
pub(crate) mod gil;
mod kernels;
mod launch;
mod locate;
mod placement;
mod pool;
mod queue;
mod reaper;
mod region;
mod registry;
#[cfg(test)]
mod tests;
mod transfer;

pub use context::Context;
pub use device::Device;
pub use placement::Placement;
pub use queue::{Queue, Stats};

pub(crate) use block::{Allocation, Owner};
pub(crate) use cache::{CacheKey, Cached};
pub(crate) use kernels::Compiled;
pub(crate) use launch::{Argument, LaunchSize, Submission};
pub(crate) use locate::Location;
pub(crate) use placement::MemorySpace;
pub(crate) use region::{Region, Strided};
