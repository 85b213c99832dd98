//! The structures and numbers of `dlpack.h`, version 1.

use crate::backend::{Backend, UsmKind};
use crate::runtime::{Device, Queue};
use parking_lot::Mutex;
use std::ffi::c_void;
use usm_kernels::DType;

/// Nothing here needs a later minor version.
pub(super) const VERSION: [u32; 2] = [1, 0];

pub(super) const READ_ONLY: u64 = 1;
pub(super) const IS_COPIED: u64 = 2;

pub(super) const CPU: i32 = 1;
pub(super) const CUDA: i32 = 2;
pub(super) const CUDA_HOST: i32 = 3;
/// Its `data` is a `cl_mem`, not an address.
pub(super) const OPENCL: i32 = 4;
/// `kDLExtDev`, whose meaning is each library's own. Ours holds a pointer to coarse-grained SVM,
/// for which DLPack has no type.
pub(super) const EXTENSION: i32 = 12;
pub(super) const CUDA_MANAGED: i32 = 13;
/// Its `data` is a USM pointer.
pub(super) const ONE_API: i32 = 14;

/// `DLDevice`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct MemorySpace {
    pub device_type: i32,
    pub device_id: i32,
}

/// The numbers that SYCL libraries have given to our devices. They count all SYCL devices, those of
/// Level Zero too, which OpenCL cannot list.
static SYCL_NUMBERS: Mutex<Vec<(Device, i32)>> = Mutex::new(Vec::new());

impl MemorySpace {
    pub const HOST: Self = Self { device_type: CPU, device_id: 0 };

    /// What the host can reach is CPU memory, except for CUDA's shared memory: `kDLCUDAManaged` is
    /// the one type that both NumPy and CuPy take.
    pub fn of(queue: &Queue, kind: UsmKind) -> Self {
        let device = queue.device();
        let device_type = match (device.backend(), kind) {
            (Backend::Cuda, UsmKind::Device) => CUDA,
            (Backend::Cuda, UsmKind::Shared) => CUDA_MANAGED,
            (Backend::OpenCl, UsmKind::Device) if queue.context().has_usm() => ONE_API,
            (Backend::OpenCl, UsmKind::Device) => EXTENSION,
            _ => return Self::HOST,
        };
        let learnt = || SYCL_NUMBERS.lock().iter().find(|(of, _)| of == device).map(|&(_, id)| id);
        let position = || {
            let position = Device::of_backend(device.backend()).position(|other| other == *device);
            position.expect("every device is listed") as i32
        };
        let device_id = (device_type == ONE_API).then(learnt).flatten().unwrap_or_else(position);
        Self { device_type, device_id }
    }

    /// Keeps the number of a `kDLOneAPI` tensor whose memory was found to be on `device`.
    pub fn learn(self, device: &Device) {
        if self.device_type == ONE_API {
            let mut numbers = SYCL_NUMBERS.lock();
            numbers.retain(|(of, _)| of != device);
            numbers.push((device.clone(), self.device_id));
        }
    }
}

/// `DLDataType`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

impl DataType {
    pub fn of(dtype: DType) -> Self {
        let code = match dtype {
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => 0,
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => 1,
            DType::F16 | DType::F32 | DType::F64 => 2,
            DType::Bf16 => 4,
            DType::Complex32 | DType::Complex64 => 5,
            DType::Bool => 6,
        };
        Self { code, bits: 8 * dtype.size() as u8, lanes: 1 }
    }
}

/// `DLTensor`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Tensor {
    pub data: *mut c_void,
    pub device: MemorySpace,
    pub ndim: i32,
    pub dtype: DataType,
    pub shape: *mut i64,
    pub strides: *mut i64,
    pub byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
pub(super) struct Legacy {
    pub tensor: Tensor,
    pub manager: *mut c_void,
    pub deleter: Option<unsafe extern "C-unwind" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`. Every major version has the fields up to `deleter`.
#[repr(C)]
pub(super) struct Versioned {
    pub version: [u32; 2],
    pub manager: *mut c_void,
    pub deleter: Option<unsafe extern "C-unwind" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: Tensor,
}
