//! The part of `cuda.h` that is used. Drivers have exported each of these functions since before
//! CUDA 12.

use super::nvrtc::{bind, toolkit};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

/// `CUresult`.
pub type Code = c_uint;
pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
pub type CUcontext = *mut c_void;
pub type CUevent = *mut c_void;
pub type CUfunction = *mut c_void;
pub type CUgraph = *mut c_void;
pub type CUgraphExec = *mut c_void;
pub type CUgraphNode = *mut c_void;
pub type CUmodule = *mut c_void;
pub type CUstream = *mut c_void;

pub const CUDA_SUCCESS: Code = 0;
pub const CUDA_ERROR_INVALID_VALUE: Code = 1;
pub const CUDA_ERROR_OUT_OF_MEMORY: Code = 2;
pub const CUDA_ERROR_NOT_SUPPORTED: Code = 801;
pub const CUDA_ERROR_STREAM_CAPTURE_IMPLICIT: Code = 906;

pub const CU_COMPUTEMODE_PROHIBITED: c_int = 2;
pub const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: c_uint = 16;
pub const CU_DEVICE_ATTRIBUTE_INTEGRATED: c_uint = 18;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: c_uint = 20;
pub const CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: c_uint = 33;
pub const CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID: c_uint = 34;
pub const CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: c_uint = 41;
pub const CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: c_uint = 50;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: c_uint = 75;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: c_uint = 76;
pub const CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: c_uint = 89;
pub const CU_EVENT_DISABLE_TIMING: c_uint = 2;
pub const CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: c_uint = 0;
pub const CU_JIT_OPTIMIZATION_LEVEL: c_uint = 7;
pub const CU_MEMHOSTALLOC_PORTABLE: c_uint = 1;
pub const CU_MEMHOSTALLOC_DEVICEMAP: c_uint = 2;
pub const CU_MEMORYTYPE_HOST: c_uint = 1;
pub const CU_MEMORYTYPE_DEVICE: c_uint = 2;
pub const CU_POINTER_ATTRIBUTE_MEMORY_TYPE: c_uint = 2;
pub const CU_POINTER_ATTRIBUTE_DEVICE_POINTER: c_uint = 3;
pub const CU_POINTER_ATTRIBUTE_IS_MANAGED: c_uint = 8;
pub const CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: c_uint = 9;
pub const CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: c_uint = 11;
pub const CU_POINTER_ATTRIBUTE_RANGE_SIZE: c_uint = 12;
pub const CU_STREAM_CAPTURE_MODE_RELAXED: c_uint = 2;
pub const CU_STREAM_CAPTURE_STATUS_NONE: c_uint = 0;
pub const CU_STREAM_NON_BLOCKING: c_uint = 1;

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub struct KernelNodeParams {
    pub function: CUfunction,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub args: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

bind::functions! {
    pub struct Driver;
    cuCtxGetCurrent(context: *mut CUcontext) -> Code;
    cuCtxPopCurrent_v2(context: *mut CUcontext) -> Code;
    cuCtxPushCurrent_v2(context: CUcontext) -> Code;
    cuCtxSetCurrent(context: CUcontext) -> Code;
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int) -> Code;
    cuDeviceGetAttribute(value: *mut c_int, name: c_uint, device: CUdevice) -> Code;
    cuDeviceGetCount(count: *mut c_int) -> Code;
    cuDeviceGetName(name: *mut c_char, capacity: c_int, device: CUdevice) -> Code;
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> Code;
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) -> Code;
    cuDriverGetVersion(version: *mut c_int) -> Code;
    cuEventCreate(event: *mut CUevent, flags: c_uint) -> Code;
    cuEventDestroy_v2(event: CUevent) -> Code;
    cuEventRecord(event: CUevent, stream: CUstream) -> Code;
    cuEventSynchronize(event: CUevent) -> Code;
    cuFuncGetAttribute(value: *mut c_int, name: c_uint, kernel: CUfunction) -> Code;
    cuGetErrorName(code: Code, text: *mut *const c_char) -> Code;
    cuGetErrorString(code: Code, text: *mut *const c_char) -> Code;
    cuGraphAddKernelNode(
        node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        params: *const KernelNodeParams
    ) -> Code;
    cuGraphCreate(graph: *mut CUgraph, flags: c_uint) -> Code;
    cuGraphDestroy(graph: CUgraph) -> Code;
    cuGraphExecDestroy(executable: CUgraphExec) -> Code;
    cuGraphExecKernelNodeSetParams(
        executable: CUgraphExec, node: CUgraphNode, params: *const KernelNodeParams
    ) -> Code;
    cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64) -> Code;
    cuGraphLaunch(executable: CUgraphExec, stream: CUstream) -> Code;
    cuInit(flags: c_uint) -> Code;
    cuLaunchKernel(
        kernel: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: CUstream,
        args: *mut *mut c_void, extra: *mut *mut c_void
    ) -> Code;
    cuMemAlloc_v2(start: *mut CUdeviceptr, bytes: usize) -> Code;
    cuMemFreeHost(start: *mut c_void) -> Code;
    cuMemFree_v2(start: CUdeviceptr) -> Code;
    cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: c_uint) -> Code;
    cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream) -> Code;
    cuModuleGetFunction(kernel: *mut CUfunction, module: CUmodule, name: *const c_char) -> Code;
    cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void, count: c_uint, names: *mut c_uint,
        values: *mut *mut c_void
    ) -> Code;
    cuModuleUnload(module: CUmodule) -> Code;
    cuPointerGetAttributes(
        count: c_uint, names: *mut c_uint, outputs: *mut *mut c_void, of: CUdeviceptr
    ) -> Code;
    cuStreamCreate(stream: *mut CUstream, flags: c_uint) -> Code;
    cuStreamDestroy_v2(stream: CUstream) -> Code;
    cuStreamGetCtx(stream: CUstream, context: *mut CUcontext) -> Code;
    cuStreamIsCapturing(stream: CUstream, status: *mut c_uint) -> Code;
    cuStreamQuery(stream: CUstream) -> Code;
    cuStreamSynchronize(stream: CUstream) -> Code;
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint) -> Code;
    cuThreadExchangeStreamCaptureMode(mode: *mut c_uint) -> Code;
}

/// The name without a version comes last, because the toolkit has a stub by that name.
const FILES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();

/// Loads the driver, or says what to install.
pub fn load() -> Result<(), String> {
    let open = || {
        let library = FILES.iter().find_map(|file| toolkit::open(file.as_ref()));
        let library = library.ok_or(match cfg!(target_os = "macos") {
            true => "there is no CUDA for macOS",
            false => "the CUDA driver was not found: install NVIDIA's driver for the GPU",
        })?;
        // SAFETY: the declarations are those of `cuda.h`.
        unsafe { Driver::find(library) }
            .map_err(|why| format!("the CUDA driver is too old, as {why}: install a newer one"))
    };
    DRIVER.get_or_init(open).as_ref().map(drop).map_err(String::clone)
}

/// The driver, once [`load`] has succeeded.
#[inline]
pub fn cu() -> &'static Driver {
    DRIVER.get().and_then(|driver| driver.as_ref().ok()).expect("the driver is loaded first")
}
