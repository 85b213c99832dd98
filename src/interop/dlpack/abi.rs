//! The structures and numbers of `dlpack.h`, version 1.

use crate::backend::UsmKind;
use crate::backend::dlpack::{CPU, ONE_API};
use crate::runtime::{Device, Queue};
use parking_lot::Mutex;
use std::ffi::c_void;
use usm_kernels::DType;

/// Nothing here needs a later minor version.
pub(super) const VERSION: [u32; 2] = [1, 0];

pub(super) const READ_ONLY: u64 = 1;
pub(super) const IS_COPIED: u64 = 2;

/// `DLDevice`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct DlDevice {
    pub device_type: i32,
    pub device_id: i32,
}

/// The numbers that SYCL libraries have given to our devices. They count all SYCL devices, those of
/// Level Zero too, which OpenCL cannot list.
static SYCL_NUMBERS: Mutex<Vec<(Device, i32)>> = Mutex::new(Vec::new());

impl DlDevice {
    pub const HOST: Self = Self { device_type: CPU, device_id: 0 };

    /// Where this kind of a queue's memory is.
    pub fn of(queue: &Queue, kind: UsmKind) -> Self {
        let (device, device_type) = (queue.device(), queue.context().dlpack_type(kind));
        let remembered =
            || SYCL_NUMBERS.lock().iter().find(|(of, _)| of == device).map(|&(_, id)| id);
        let device_id = match device_type {
            CPU => 0,
            ONE_API => remembered().unwrap_or(device.ordinal() as i32),
            _ => device.ordinal() as i32,
        };
        Self { device_type, device_id }
    }

    /// Keeps the number of a `kDLOneAPI` tensor whose memory was found to be on `device`.
    pub fn remember_sycl_number(self, device: &Device) {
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
    pub device: DlDevice,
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
