//! Contexts, queues and memory that were made with plain opencl3.

use crate::support::{is_rerun_with, message, on_every_device};
use crate::{KINDS, bad_field, eventually, skip};
use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue};
use opencl3::context::Context as RawContext;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device as RawDevice, get_all_devices};
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::{CL_BLOCKING, cl_context, cl_int};
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use usm_ndarray::{prelude::*, *};

const LEN: usize = 1000;

/// Another library's context, with a block that holds 0, 1, 2 and so on.
struct Library {
    context: RawContext,
    queue: CommandQueue,
    device: RawDevice,
    has_usm: bool,
    data: usize,
}

fn raw_device(ours: &Device) -> RawDevice {
    let mut devices = get_all_devices(CL_DEVICE_TYPE_ALL).unwrap().into_iter().map(RawDevice::new);
    devices.find(|device| device.name().unwrap().trim() == ours.name()).unwrap()
}

pub fn has_usm(ours: &Device) -> bool {
    raw_device(ours).extensions().unwrap().contains("cl_intel_unified_shared_memory")
}

impl Library {
    fn on(ours: &Device) -> Option<Arc<Self>> {
        if ours.backend() != Backend::OpenCl {
            skip(&format!("{ours} is not an OpenCL device"));
            return None;
        }
        let (device, has_usm) = (raw_device(ours), has_usm(ours));
        let context = RawContext::from_device(&device).unwrap();
        let queue = CommandQueue::create_default_with_properties(&context, 0, 0).unwrap();
        let mut library = Self { context, queue, device, has_usm, data: 0 };
        type Allocate = unsafe extern "system" fn(
            cl_context,
            *const u64,
            usize,
            u32,
            *mut cl_int,
        ) -> *mut c_void;
        let (values, bytes, raw) = (Vec::from_iter(0..LEN as i32), 4 * LEN, library.context.get());
        // SAFETY: the handles are live, the signature is the extension's, and the block is large
        // enough.
        unsafe {
            if has_usm {
                let allocate = library.function::<Allocate>(c"clHostMemAllocINTEL");
                library.data = allocate(raw, null(), bytes, 0, null_mut()) as usize;
                (library.data as *mut i32).copy_from(values.as_ptr(), LEN);
            } else {
                library.data =
                    cl3::memory::svm_alloc(raw, CL_MEM_READ_WRITE, bytes, 0).unwrap() as usize;
                let (to, from) = (library.data as _, values.as_ptr().cast());
                library.queue.enqueue_svm_mem_cpy(CL_BLOCKING, to, from, bytes, &[]).unwrap();
            }
        }
        Some(Arc::new(library))
    }

    /// opencl3's own wrappers of the USM extension reach no driver.
    ///
    /// # Safety
    /// `F` is the type of the function with this name.
    unsafe fn function<F>(&self, name: &CStr) -> F {
        let (loader, platform) =
            (cl3::load_library().as_ref().unwrap(), self.device.platform().unwrap());
        let address = loader.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr());
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&address.unwrap()) }
    }

    /// The block, read in order with the library's own queue.
    fn read(&self) -> Vec<i32> {
        let mut values = vec![0; LEN];
        // SAFETY: the block holds this many values, and no other queue is working on it.
        unsafe {
            if self.has_usm {
                self.queue.finish().unwrap();
                (self.data as *const i32).copy_to(values.as_mut_ptr(), LEN);
            } else {
                let (to, from) = (values.as_mut_ptr().cast(), self.data as _);
                self.queue.enqueue_svm_mem_cpy(CL_BLOCKING, to, from, 4 * LEN, &[]).unwrap();
            }
        }
        values
    }

    fn adopt(self: &Arc<Self>, capsule: &Capsule, len: usize) -> Result<UsmArray<i32, Ix1>> {
        let interface = UsmInterface {
            version: 1,
            data: self.data,
            writable: true,
            shape: vec![len],
            strides: None,
            offset: 0,
            typestr: "<i4".into(),
            syclobj: SyclObj::Capsule(capsule.clone()),
        };
        // SAFETY: the library owns the block, and reads it only after our work.
        unsafe { UsmArray::from_interface(&interface, self.clone()) }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        type Free = unsafe extern "system" fn(cl_context, usize) -> cl_int;
        // SAFETY: the block came from the matching allocator, and nothing uses it.
        unsafe {
            match self.has_usm {
                true => {
                    _ = self.function::<Free>(c"clMemBlockingFreeINTEL")(
                        self.context.get(),
                        self.data,
                    )
                }
                false => cl3::memory::svm_free(self.context.get(), self.data as _).unwrap(),
            }
        }
    }
}

#[test]
fn foreign_memory_is_computed_on_in_place_through_a_queue_capsule() {
    on_every_device(|ours| {
        let Some(library) = Library::on(ours.device()) else { return Ok(()) };
        // SAFETY: the handle is live.
        let [capsule, again] =
            [(); 2].map(|()| unsafe { Capsule::from_opencl_queue(library.queue.get()).unwrap() });
        let queue = capsule.queue().unwrap();
        assert_eq!((again.queue(), queue.device()), (Some(queue), ours.device()));
        assert_ne!(queue.context(), ours.context());
        assert_eq!(capsule.opencl_context(), Some(library.context.get()));

        let inside = (library.data + 9) as *const u8;
        assert_eq!(
            UsmKind::of_pointer(inside, queue.context()),
            library.has_usm.then_some(UsmKind::Host)
        );
        if library.has_usm {
            assert_eq!(Device::of_pointer(inside, queue.context()).as_ref(), Some(ours.device()));
            assert_eq!(bad_field(library.adopt(&capsule, 2 * LEN)), "shape");
        }

        let mut a = library.adopt(&capsule, LEN)?;
        a *= 2;
        assert_eq!((a.as_ptr() as usize, queue.stats().driver_allocations), (library.data, 0));
        assert_eq!(library.read(), Vec::from_iter((0..LEN as i32).map(|i| 2 * i)));
        assert_eq!(a.sum().item()?, 999_000);
        assert_eq!(a.copy_to(ours)?.to_vec()?, library.read());
        drop(a);
        eventually(|| Arc::strong_count(&library) == 1);
        Ok(())
    });
}

#[test]
fn a_context_capsule_finds_the_device_and_outlives_the_library() {
    on_every_device(|ours| {
        let Some(library) = Library::on(ours.device()) else { return Ok(()) };
        // SAFETY: the handles are live.
        let (capsule, of_queue) = unsafe {
            let context = Capsule::from_opencl_context(library.context.get())?;
            (context, Capsule::from_opencl_queue(library.queue.get())?)
        };
        assert_eq!((capsule.queue(), capsule.context()), (None, of_queue.context()));
        let a = library.adopt(&capsule, LEN)?;
        assert_eq!(*a.queue(), Queue::in_context(capsule.context(), ours.device())?);

        // Two queues of one context.
        let doubled = (&a * 2).eval()?.copy_to(of_queue.queue().unwrap())?;
        drop((a, library, capsule, of_queue));
        assert_eq!(doubled.sum().item()?, 999_000);
        Ok(())
    });
}

#[test]
fn a_null_handle_and_an_out_of_order_queue_are_refused() {
    on_every_device(|ours| {
        let Some(library) = Library::on(ours.device()) else { return Ok(()) };
        let unordered = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        // SAFETY: each handle is null or live.
        unsafe {
            assert!(message(Capsule::from_opencl_queue(null_mut())).contains("null"));
            if let Ok(queue) =
                CommandQueue::create_default_with_properties(&library.context, unordered, 0)
            {
                assert!(message(Capsule::from_opencl_queue(queue.get())).contains("out-of-order"));
            } else {
                skip("the driver has no out-of-order queues");
            }
        }
        Ok(())
    });
}

#[test]
fn a_device_takes_only_the_host_memory_of_another_in_its_context() -> Result<()> {
    // PoCL then has two devices.
    if !is_rerun_with(&[("POCL_DEVICES", "pthread pthread")]) {
        return Ok(());
    }
    let is_opencl = |device: &Device| device.backend() == Backend::OpenCl;
    let devices: Vec<_> = Device::all().into_iter().filter(is_opencl).collect();
    let contexts: Vec<_> =
        devices.windows(2).filter_map(|pair| Context::from_devices(pair).ok()).collect();
    if contexts.is_empty() {
        skip("no OpenCL platform has two devices");
    }
    for context in contexts {
        let [here, there] = [0, 1].map(|i| Queue::in_context(&context, &context.devices()[i]));
        let (here, there) = (here?, there?);
        for kind in KINDS {
            let mut a = UsmArray::from_slice(&[1, 2], (&here, kind))?;
            assert_eq!(a.copy_to(&there)?.to_vec()?, [1, 2]);
            let tensor = a.to_owned()?.into_dlpack(DlpackOptions::new())?;
            let imported = UsmArray::<i32, Ix1>::from_dlpack(tensor, &there);
            let syclobj = SyclObj::Queue(there.clone());
            let interface = UsmInterface { syclobj, ..a.usm_interface_mut() };
            // SAFETY: the owner is handed over.
            let adopted = unsafe { UsmArray::<i32, Ix1>::from_interface(&interface, a) };
            if kind == UsmKind::Host {
                assert_eq!([imported?.to_vec()?, adopted?.to_vec()?], [[1, 2]; 2]);
            } else {
                assert_eq!([bad_field(imported), bad_field(adopted)], ["device", "syclobj"]);
            }
        }
    }
    Ok(())
}
