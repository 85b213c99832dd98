//! DLPack. Imports what `interop` does, and its `footprint`.
//!
//! `abi` has the C structures, `tensor` owns one, `export` makes one and `import` reads one.

mod abi;
mod export;
mod import;
mod tensor;

pub use export::DlpackOptions;
pub use tensor::DlpackTensor;

pub(crate) use import::locate_foreign;
