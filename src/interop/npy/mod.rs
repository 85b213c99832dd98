//! NumPy's npy format. It uses no device, and imports only `layout` and `typestr`.
//!
//! `literal` parses the Python in a header, `header` reads and writes a whole one, and `descr` says
//! what its dtype means. `replace` writes a file under another name and renames it. `context` gives
//! every error the name of its file. `archive` is the zip layer of npz files.

#[cfg(feature = "npz")]
pub(crate) mod archive;
mod context;
mod descr;
mod header;
mod literal;
mod replace;

pub use header::NpyHeader;

pub(crate) use context::{ErrorContext, ReadError};
pub(crate) use replace::Replacement;
