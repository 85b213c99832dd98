//! Devices, contexts, queues and their memory. Imports `backend` and `layout`.
//!
//! A [`Queue`] runs work in order and owns a pool of blocks. Its [`Context`] has one `cache` of
//! plans and compiled kernels, and `disk` keeps the kernels between runs. `state` defines these
//! types. Launches go through `launch`, and copies through `transfer`. `recorder` notes both
//! for `replay`. `budget` limits the memory that is asked of a driver. Nothing here knows an
//! operator, or which back end a device has.
//!
//! For interop, `registry` finds a block by pointer, `adopt` wraps another library's queues, and
//! `reaper` releases its memory once queued work is done with it.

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
mod recorder;
mod region;
mod registry;
mod replay;
mod state;
#[cfg(test)]
mod tests;
mod transfer;

pub use placement::Placement;
pub use queue::Stats;
pub use state::{Context, Device, Queue};

pub(crate) use block::Allocation;
pub(crate) use cache::{CacheKey, Cached};
pub(crate) use launch::Submission;
pub(crate) use locate::Location;
pub(crate) use placement::MemorySpace;
pub(crate) use recorder::{Argument, LaunchSize, Parameter, Verdict, is_recording};
pub(crate) use region::{Region, Strided};
pub(crate) use replay::{Bindings, Effects};
pub(crate) use state::{Compiled, Owner};
