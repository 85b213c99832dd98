//! The driver's functions. A missing one is a panic, so each of these is one that drivers have
//! exported since before CUDA 12.

super::nvrtc::bind::bind! {
    pub mod cu = driver with CUresult;
    cuCtxGetCurrent(context: *mut CUcontext) -> Code;
    cuCtxPopCurrent_v2(context: *mut CUcontext) -> Code;
    cuCtxPushCurrent_v2(context: CUcontext) -> Code;
    cuCtxSetCurrent(context: CUcontext) -> Code;
    cuCtxSynchronize() -> Code;
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int) -> Code;
    cuDeviceGetAttribute(value: *mut c_int, name: CUdevice_attribute, device: CUdevice) -> Code;
    cuDeviceGetCount(count: *mut c_int) -> Code;
    cuDeviceGetName(name: *mut c_char, room: c_int, device: CUdevice) -> Code;
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> Code;
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) -> Code;
    cuDriverGetVersion(version: *mut c_int) -> Code;
    cuEventCreate(event: *mut CUevent, flags: c_uint) -> Code;
    cuEventDestroy_v2(event: CUevent) -> Code;
    cuEventRecord(event: CUevent, stream: CUstream) -> Code;
    cuEventSynchronize(event: CUevent) -> Code;
    cuFuncGetAttribute(value: *mut c_int, name: CUfunction_attribute, kernel: CUfunction) -> Code;
    cuGetErrorName(code: Code, text: *mut *const c_char) -> Code;
    cuGetErrorString(code: Code, text: *mut *const c_char) -> Code;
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
    cuModuleLoadData(module: *mut CUmodule, image: *const c_void) -> Code;
    cuModuleUnload(module: CUmodule) -> Code;
    cuPointerGetAttributes(
        count: c_uint, names: *mut CUpointer_attribute, places: *mut *mut c_void, of: CUdeviceptr
    ) -> Code;
    cuStreamCreate(stream: *mut CUstream, flags: c_uint) -> Code;
    cuStreamDestroy_v2(stream: CUstream) -> Code;
    cuStreamGetCtx(stream: CUstream, context: *mut CUcontext) -> Code;
    cuStreamQuery(stream: CUstream) -> Code;
    cuStreamSynchronize(stream: CUstream) -> Code;
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint) -> Code;
}

pub const SUCCESS: cu::Code = cu::CUresult::CUDA_SUCCESS as _;
pub const INVALID_VALUE: cu::Code = cu::CUresult::CUDA_ERROR_INVALID_VALUE as _;
pub const OUT_OF_MEMORY: cu::Code = cu::CUresult::CUDA_ERROR_OUT_OF_MEMORY as _;
pub const NOT_SUPPORTED: cu::Code = cu::CUresult::CUDA_ERROR_NOT_SUPPORTED as _;
