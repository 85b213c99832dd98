//! The functions of the system's ICD loader, and the three ways in which they are called.

use libloading::Library;
use opencl_sys::cl_function_types as types;
use std::sync::OnceLock;

const FILE: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

static LOADER: OnceLock<Result<Loader, String>> = OnceLock::new();

/// Takes the `Option` off the type of a function.
pub(super) trait Nullable {
    type Function;
}

impl<F> Nullable for Option<F> {
    type Function = F;
}

macro_rules! functions {
    ($($name:ident: $ty:ident,)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Loader {
            $(pub $name: <types::$ty as Nullable>::Function,)*
            _library: Library,
        }

        impl Loader {
            pub fn open() -> Result<Self, String> {
                // SAFETY: this runs the loader's initialisers, which ask nothing of us.
                let library = unsafe { Library::new(FILE) }.map_err(|_| "was not found")?;
                let lacking = |name| format!("is older than OpenCL 2.1, and has no {name}");
                Ok(Self {
                    // SAFETY: the type is the one that Khronos's headers give to this name.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| lacking(stringify!($name)))?,)*
                    _library: library,
                })
            }
        }
    };
}

functions! {
    clBuildProgram: clBuildProgram_t,
    clCreateCommandQueueWithProperties: clCreateCommandQueueWithProperties_t,
    clCreateContext: clCreateContext_t,
    clCreateKernel: clCreateKernel_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clCreateProgramWithIL: clCreateProgramWithIL_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
    clFinish: clFinish_t,
    clFlush: clFlush_t,
    clGetCommandQueueInfo: clGetCommandQueueInfo_t,
    clGetContextInfo: clGetContextInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clReleaseContext: clReleaseContext_t,
    clReleaseEvent: clReleaseEvent_t,
    clReleaseKernel: clReleaseKernel_t,
    clReleaseProgram: clReleaseProgram_t,
    clRetainCommandQueue: clRetainCommandQueue_t,
    clRetainContext: clRetainContext_t,
    clRetainEvent: clRetainEvent_t,
    clSVMAlloc: clSVMAlloc_t,
    clSVMFree: clSVMFree_t,
    clSetKernelArg: clSetKernelArg_t,
    clSetKernelArgSVMPointer: clSetKernelArgSVMPointer_t,
    clWaitForEvents: clWaitForEvents_t,
}

/// Loads the library, or says what is wrong with it.
pub(super) fn load() -> Result<(), &'static String> {
    LOADER.get_or_init(Loader::open).as_ref().map(drop)
}

/// Loads the library with some of its functions replaced, as a fake driver. Nothing in the process
/// may have loaded it yet.
#[cfg(test)]
pub(super) fn load_with(replace: impl FnOnce(&mut Loader)) {
    let mut loader = Loader::open().unwrap();
    replace(&mut loader);
    assert!(LOADER.set(Ok(loader)).is_ok(), "the loader is already in use");
}

pub(super) fn loader() -> &'static Loader {
    LOADER.get().and_then(|loader| loader.as_ref().ok()).expect("a handle comes from the loader")
}

/// Calls a function of the loader by its name, or any other that is given in parentheses.
macro_rules! call {
    ($name:ident($($arg:expr),*)) => {
        $crate::backend::opencl::loader::call!(
            ($crate::backend::opencl::loader::loader().$name)($($arg),*)
        )
    };
    (($function:expr)($($arg:expr),*)) => {
        ($function)($($arg),*)
    };
}

/// Calls a function that gives a pointer, and whose last parameter receives its error code.
macro_rules! create {
    ($function:tt($($arg:expr),*)) => {{
        let mut code = opencl_sys::CL_SUCCESS;
        let made = $crate::backend::opencl::loader::call!($function($($arg,)* &mut code));
        $crate::backend::opencl::handle::status(code).map(|()| made)
    }};
}

/// Calls a `clGet…Info` function without its last three arguments, and gives the answer's bytes.
macro_rules! query {
    ($name:ident($($arg:expr),*)) => {
        $crate::backend::opencl::handle::answer(|capacity, into, size| {
            $crate::backend::opencl::loader::call!($name($($arg,)* capacity, into, size))
        })
    };
}

pub(super) use {call, create, query};
