//! Exchange with other libraries. Imports `runtime`, `backend` and `layout`.
//!
//! `interface` is dpctl's description of an array, and `capsule` says which queue it is on. `base`
//! follows wrappers to such a description. `dlpack` is the protocol of everyone else. `footprint`
//! validates the layout of every import. `npy` is the format of NumPy's files. Element types are
//! run-time values here.

mod base;
mod capsule;
mod checkers;
mod dlpack;
mod footprint;
mod interface;
pub(crate) mod npy;
mod typestr;

pub use base::{Link, UsmSource, get_usm_base};
pub use capsule::{Capsule, CapsuleProvider, SyclObj, queue_from_ptr_and_syclobj};
pub use checkers::{CheckerId, add_external_usm_checker};
pub use dlpack::{DlpackOptions, DlpackTensor};
pub use interface::UsmInterface;
pub use npy::NpyHeader;

pub(crate) use base::find_on_host;
pub(crate) use dlpack::locate_foreign;
pub(crate) use footprint::{Footprint, ImportSpec, may_overlap};
