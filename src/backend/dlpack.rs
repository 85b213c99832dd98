//! The values of `DLDeviceType` in `dlpack.h`, by which a back end names its memory to other
//! libraries.

pub(crate) const CPU: i32 = 1;
pub(crate) const CUDA: i32 = 2;
pub(crate) const CUDA_HOST: i32 = 3;
/// Its `data` is a `cl_mem`, not a pointer.
pub(crate) const OPENCL: i32 = 4;
/// `kDLExtDev`, whose meaning is each library's own. Ours holds a pointer to device memory for
/// which DLPack has no type, such as coarse-grained SVM.
pub(crate) const EXTENSION: i32 = 12;
pub(crate) const CUDA_MANAGED: i32 = 13;
/// Its `data` is a USM pointer.
pub(crate) const ONE_API: i32 = 14;
