//! A loaded kernel, and its launch.

use super::context::{Handle, fault};
use super::driver::{self, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUstream, cu};
use super::resources::Resources;
use crate::backend::{Fault, Outcome, Program};
use smallvec::SmallVec;
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use usm_kernels::emit::entry_point;
use usm_kernels::ir::Kernel;

/// The length of a grid's first dimension.
const MAX_GROUPS: usize = i32::MAX as usize;

/// The driver takes a pointer to each argument.
#[inline]
pub(super) fn argument_pointers(args: &[u64]) -> SmallVec<[*mut c_void; 64]> {
    args.iter().map(|arg| std::ptr::from_ref(arg).cast_mut().cast()).collect()
}

pub(super) struct Module {
    resources: Arc<Resources>,
    module: Handle<driver::CUmodule>,
    function: Handle<driver::CUfunction>,
    /// It is less than the device's limit for a kernel that needs many registers.
    max_group: usize,
    name: String,
    image: Vec<u8>,
    has_run: AtomicBool,
}

impl Module {
    /// `may_optimise` is for the driver's assembler, which runs if the image is PTX.
    ///
    /// # Safety
    /// If `image` starts as a CUBIN does, it is a whole one.
    pub unsafe fn load(
        resources: Arc<Resources>,
        kernel: &Kernel,
        mut image: Vec<u8>,
        may_optimise: bool,
    ) -> Outcome<Self> {
        // The driver is told no length, and reads anything but a CUBIN as a C string.
        if image.last() != Some(&0) {
            image.push(0);
        }
        let (mut module, mut function, mut max_group) = (null_mut(), null_mut(), 0);
        // An integer option is passed in place of a pointer, so null is level 0.
        let (mut option, mut level) = (driver::CU_JIT_OPTIMIZATION_LEVEL, null_mut());
        let (context, count) = (resources.context, u32::from(!may_optimise));
        // SAFETY: the image says where it ends and outlives the module, and there is one option.
        context.call("cuModuleLoadDataEx", || unsafe {
            let image = image.as_ptr().cast();
            cu().cuModuleLoadDataEx(&mut module, image, count, &mut option, &mut level)
        })?;
        let mut loaded = Self {
            resources,
            module: Handle(module),
            function: Handle(function),
            max_group: 0,
            name: kernel.name.clone(),
            image,
            has_run: AtomicBool::new(false),
        };
        let entry = CString::new(entry_point(kernel)).expect("a kernel's name is an identifier");
        // SAFETY: the module is live, and the name is a C string.
        context.call("cuModuleGetFunction", || unsafe {
            cu().cuModuleGetFunction(&mut function, module, entry.as_ptr())
        })?;
        // SAFETY: the function is live, and `max_group` is valid for writes.
        context.call("cuFuncGetAttribute", || unsafe {
            cu().cuFuncGetAttribute(
                &mut max_group,
                CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                function,
            )
        })?;
        (loaded.function, loaded.max_group) = (Handle(function), max_group as usize);
        Ok(loaded)
    }

    pub fn function(&self) -> driver::CUfunction {
        self.function.0
    }

    /// Whether it has been launched. The first launch may have to allocate, and so may fail.
    pub fn has_run(&self) -> bool {
        self.has_run.load(Ordering::Relaxed)
    }

    /// The size of a launch as the driver takes it, if the kernel allows it.
    #[inline]
    pub fn grid(&self, groups: usize, group_size: usize) -> Outcome<[u32; 2]> {
        if group_size > self.max_group || groups > MAX_GROUPS {
            return Err(self.too_large(groups, group_size));
        }
        Ok([groups as u32, group_size as u32])
    }

    /// Allocates nothing and records no event: the driver's call is the whole cost.
    ///
    /// # Safety
    /// As for `Stream::launch`, on this stream, with a [grid](Self::grid).
    #[inline]
    pub unsafe fn launch(
        &self,
        stream: CUstream,
        args: &[u64],
        [grid, block]: [u32; 2],
    ) -> Outcome {
        let mut params = argument_pointers(args);
        let (function, params) = (self.function.0, params.as_mut_ptr());
        // SAFETY: the driver reads each parameter's own size through its pointer before it returns,
        // and CUDA's hosts are little-endian. The caller vouches for the number and the memory.
        let launched = self.resources.context.enter_to_launch(|| unsafe {
            cu().cuLaunchKernel(function, grid, 1, 1, block, 1, 1, 0, stream, params, null_mut())
        });
        launched.map_err(|code| fault("cuLaunchKernel", code))?;
        self.has_run.store(true, Ordering::Relaxed);
        Ok(())
    }

    #[cold]
    fn too_large(&self, groups: usize, group_size: usize) -> Fault {
        Fault::Unsupported(if groups > MAX_GROUPS {
            format!("launches of {groups} work-groups")
        } else {
            let Self { name, max_group, .. } = self;
            format!("work-groups of {group_size} for the kernel {name}, whose limit is {max_group}")
        })
    }
}

/// A batch shares it, and so keeps it loaded.
impl Program for Arc<Module> {
    fn binary(&self) -> Option<Vec<u8>> {
        Some(self.image.clone())
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is live, and nothing can launch it from now on.
        unsafe { self.resources.unload(self.module) };
    }
}
