//! Builds a kernel from SPIR-V, OpenCL C or a saved binary, and queues it with its arguments.

use super::device::Device;
use super::handle::{Owned, describe, failed, not_queued, number, status, text, words};
use super::launch_lock::LaunchLock;
use super::loader::{call, create, loader, query};
use super::memory::Memory;
use super::split;
use crate::backend::{DeviceAddress, Fault, Outcome, Program, UsmKind, exit};
use opencl_sys::{
    CL_KERNEL_WORK_GROUP_SIZE, CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG,
    CL_PROGRAM_DEVICES, cl_event, cl_program,
};
use parking_lot::Mutex;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use usm_kernels::emit::{self, Dialect};
use usm_kernels::ir::{self, Kernel, Param, Stmt, visit};

pub(super) struct Compiled {
    /// It holds the arguments, so setting them and queueing it must not be interleaved.
    kernel: Mutex<Owned>,
    program: Owned,
    context: Arc<Owned>,
    memory: Memory,
    device: Device,
    source: Kernel,
    /// The variant for the parts of a split launch, once one has needed it.
    with_offset: Mutex<Option<Arc<Self>>>,
    /// It can be less than the device's limit, for a kernel that needs many registers.
    max_group: usize,
    /// The buffers that it updates atomically, if the device cannot do that in all memory.
    updated: Vec<usize>,
    launch_lock: Option<&'static LaunchLock>,
}

impl Compiled {
    /// `memory` is that of `context`.
    pub fn compile(
        context: &Arc<Owned>,
        memory: Memory,
        device: &Device,
        kernel: &Kernel,
    ) -> Outcome<Self> {
        let guarded = (device.rematerialises_loads && has_barrier(kernel))
            .then(|| Kernel { volatile_loads: true, ..kernel.clone() });
        let guarded = guarded.or_else(|| {
            (device.loses_negations && has_barrier(kernel))
                .then(|| usm_kernels::legalize::hide_negations(kernel))
        });
        let kernel = guarded.as_ref().unwrap_or(kernel);
        let owner = context.raw();
        let raw = if device.takes_spirv {
            let words = emit::spirv(kernel).map_err(Fault::Unsupported)?;
            let (module, bytes) = (words.as_ptr().cast(), size_of_val(&words[..]));
            // SAFETY: the context is live, and the module has this size.
            unsafe { create!(clCreateProgramWithIL(owner, module, bytes)) }
                .map_err(failed("clCreateProgramWithIL"))?
        } else {
            let source = emit::c_source(kernel, Dialect::OpenCl).map_err(Fault::Unsupported)?;
            let (mut start, bytes) = (source.as_ptr().cast(), source.len());
            // SAFETY: the context is live, and the one string has this size.
            unsafe { create!(clCreateProgramWithSource(owner, 1, &mut start, &bytes)) }
                .map_err(failed("clCreateProgramWithSource"))?
        };
        // SAFETY: the program is new.
        unsafe { Self::build(context, memory, device, kernel, raw) }
    }

    /// # Safety
    /// As for `Session::load`.
    pub unsafe fn load(
        context: &Arc<Owned>,
        memory: Memory,
        device: &Device,
        kernel: &Kernel,
        binary: &[u8],
    ) -> Outcome<Self> {
        let (owner, id) = (context.raw(), device.id.0);
        let (mut start, bytes) = (binary.as_ptr(), binary.len());
        // SAFETY: the device is the context's and has one binary, and the program is new.
        unsafe {
            let raw =
                create!(clCreateProgramWithBinary(owner, 1, &id, &bytes, &mut start, null_mut()));
            Self::build(
                context,
                memory,
                device,
                kernel,
                raw.map_err(failed("clCreateProgramWithBinary"))?,
            )
        }
    }

    /// # Safety
    /// The caller gives up its reference to `raw`, a program of the context.
    unsafe fn build(
        context: &Arc<Owned>,
        memory: Memory,
        device: &Device,
        kernel: &Kernel,
        raw: cl_program,
    ) -> Outcome<Self> {
        // SAFETY: the caller's promise.
        let program = unsafe { Owned::new(raw, loader().clReleaseProgram) };
        let (id, name) = (device.id.0, &kernel.name);
        let options = build_options(device);
        // SAFETY: the program is live, the list is one of its devices, and the options end in NUL.
        let built =
            unsafe { call!(clBuildProgram(raw, 1, &id, options.as_ptr(), None, null_mut())) };
        // A compiler registers the clean-up of each of its parts when it first uses that part.
        exit::register_handler();
        status(built).map_err(|code| {
            // SAFETY: the program is live.
            let log = text(unsafe { query!(clGetProgramBuildInfo(raw, id, CL_PROGRAM_BUILD_LOG)) });
            match failed("clBuildProgram")(code) {
                Fault::OutOfMemory if log.is_empty() => Fault::OutOfMemory,
                _ => {
                    Fault::Driver(format!("building {name} failed with {}:\n{log}", describe(code)))
                }
            }
        })?;
        let entry =
            CString::new(emit::entry_point(kernel)).expect("a kernel's name is an identifier");
        // SAFETY: the program is built for the device, and a new kernel comes with one reference.
        let (entry, limit) = unsafe {
            let entry = create!(clCreateKernel(raw, entry.as_ptr()));
            let entry = entry.map_err(failed("clCreateKernel"))?;
            let limit = query!(clGetKernelWorkGroupInfo(entry, id, CL_KERNEL_WORK_GROUP_SIZE));
            (Owned::new(entry, loader().clReleaseKernel), limit)
        };
        let has_all_atomics = (device.usm)
            .is_none_or(|usm| usm.has_atomics(UsmKind::Shared) && usm.has_atomics(UsmKind::Host));
        Ok(Self {
            kernel: Mutex::new(entry),
            program,
            context: context.clone(),
            memory,
            device: *device,
            source: kernel.clone(),
            with_offset: Mutex::default(),
            max_group: number(limit) as usize,
            updated: if has_all_atomics { Vec::new() } else { updated_buffers(kernel) },
            launch_lock: device.needs_launch_lock.then(|| LaunchLock::of(kernel)),
        })
    }

    /// The variant whose last argument is the id of its first work-group.
    pub fn with_group_offset(&self) -> Outcome<Arc<Self>> {
        let mut variant = self.with_offset.lock();
        if let Some(variant) = &*variant {
            return Ok(variant.clone());
        }
        let kernel = split::with_group_offset(&self.source);
        let built = Self::compile(&self.context, self.memory, &self.device, &kernel);
        let built = built.map_err(|fault| match fault {
            Fault::Driver(log) => Fault::Refused(log),
            other => other,
        })?;
        Ok(variant.insert(Arc::new(built)).clone())
    }

    /// Refuses atomic updates of memory where they would not be atomic.
    fn check_atomics(&self, args: &[u64]) -> Outcome {
        let (Memory::Usm(usm), Some(allocators)) = (self.memory, self.device.usm) else {
            return Ok(());
        };
        for &param in &self.updated {
            // SAFETY: the context is live.
            let found =
                unsafe { usm.locate(self.context.raw(), DeviceAddress(args[param]).as_unified()) };
            if found.is_some_and(|(_, _, kind, _)| !allocators.has_atomics(kind)) {
                let what =
                    format!("atomics outside device memory, which {} needs", self.source.name);
                return Err(Fault::Unsupported(what));
            }
        }
        Ok(())
    }

    /// Queues a launch that needs no splitting, and gives a reference to its event.
    ///
    /// # Safety
    /// As for `Stream::launch`, on this queue.
    pub unsafe fn enqueue(
        &self,
        queue: &Owned,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome<cl_event> {
        debug_assert_eq!(args.len(), self.source.params.len());
        if group_size > self.max_group {
            return Err(Fault::Unsupported(format!(
                "work-groups of {group_size} for the kernel {}, whose limit is {}",
                self.source.name, self.max_group
            )));
        }
        let items = groups * group_size;
        self.check_atomics(args)?;
        let guard = self.launch_lock.map(|lock| lock.acquire(queue.raw()));
        let kernel = self.kernel.lock();
        for ((index, param), arg) in (0..).zip(&self.source.params).zip(args) {
            match param {
                // SAFETY: the lock is held.
                Param::Buffer { .. } => unsafe {
                    self.memory.set_argument(&kernel, index, DeviceAddress(*arg))?;
                },
                // SAFETY: the lock is held. The host is little-endian, so the low bytes are first.
                Param::Scalar(ty) => unsafe {
                    let value = std::ptr::from_ref(arg).cast();
                    status(call!(clSetKernelArg(kernel.raw(), index, ty.size(), value)))
                        .map_err(not_queued("clSetKernelArg"))?;
                },
            }
        }
        let (queue, entry, mut event) = (queue.raw(), kernel.raw(), null_mut());
        let (all, group) = (&items, &group_size);
        // SAFETY: the lock is held, every argument is set, and the caller vouches for the memory.
        unsafe {
            let code = call!(clEnqueueNDRangeKernel(
                queue,
                entry,
                1,
                null(),
                all,
                group,
                0,
                null(),
                &mut event
            ));
            status(code).map_err(not_queued("clEnqueueNDRangeKernel"))?;
            guard.into_iter().for_each(|guard| guard.release_after(event));
        }
        Ok(event)
    }
}

/// The options for `clBuildProgram`. A change to them needs a new `REVISION` in the disk cache.
fn build_options(device: &Device) -> CString {
    // Some drivers print their warnings, which users can do nothing about.
    let mut options = String::from("-w");
    if device.rounds_correctly {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    // Any kernel may be given a block of over 4 GiB, which may be another library's.
    if device.is_intel_gpu {
        options += " -cl-intel-greater-than-4GB-buffer-required";
    }
    CString::new(options).expect("the options hold no NUL")
}

fn updated_buffers(kernel: &Kernel) -> Vec<usize> {
    let mut found = Vec::new();
    visit(&kernel.body, &mut |stmt| {
        if let &Stmt::Atomic { op, memory: ir::Memory::Param(param), .. } = stmt
            && op.is_update()
            && !found.contains(&(param as usize))
        {
            found.push(param as usize);
        }
    });
    found
}

fn has_barrier(kernel: &Kernel) -> bool {
    let mut found = false;
    visit(&kernel.body, &mut |stmt| found |= matches!(stmt, Stmt::Barrier));
    found
}

impl Program for Compiled {
    fn binary(&self) -> Option<Vec<u8>> {
        let _guard = self.launch_lock.map(|lock| lock.acquire(null_mut()));
        let program = self.program.raw();
        // SAFETY: the program is live.
        let ask = |name| unsafe { query!(clGetProgramInfo(program, name)) }.ok();
        // A program has a binary for each device of its context, most of them empty.
        let own =
            words(&ask(CL_PROGRAM_DEVICES)?).position(|id| id == self.device.id.0 as usize)?;
        let mut binaries: Vec<_> =
            words(&ask(CL_PROGRAM_BINARY_SIZES)?).map(|size| vec![0; size]).collect();
        let target =
            |binary: &mut Vec<u8>| if binary.is_empty() { null_mut() } else { binary.as_mut_ptr() };
        let mut targets: Vec<_> = binaries.iter_mut().map(target).collect();
        let (capacity, into) = (size_of_val(&targets[..]), targets.as_mut_ptr().cast());
        // SAFETY: each target is null, or is large enough for the binary of its device.
        let code = unsafe {
            call!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, capacity, into, null_mut()))
        };
        status(code).ok()?;
        binaries.into_iter().nth(own).filter(|binary| !binary.is_empty())
    }
}
