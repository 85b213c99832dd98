//! A C library over `f32` arrays on the default queue, which `library.py` loads with ctypes.
//!
//! A call that fails gives 0, and `usm_error` then says why. Every pointer must be what its name
//! says, and a call that takes a `Box` uses it up.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use usm_ndarray::{Capsule, Context, DlpackOptions, DlpackTensor, Result, UsmMemory, prelude::*};

enum Array {
    Writable(UsmArray<f32, IxDyn>),
    ReadOnly(UsmCow<'static, f32, IxDyn>),
}

impl Array {
    fn get(&self) -> &UsmRef<f32, IxDyn> {
        match self {
            Self::Writable(array) => array,
            Self::ReadOnly(array) => array,
        }
    }
}

thread_local!(static ERROR: RefCell<CString> = RefCell::default());

fn report<T>(call: impl FnOnce() -> Result<T>) -> Option<T> {
    call().map_err(|error| ERROR.set(CString::new(error.to_string()).unwrap_or_default())).ok()
}

unsafe fn kind_named(name: *const c_char) -> Result<UsmKind> {
    // SAFETY: the client gives a C string.
    unsafe { CStr::from_ptr(name) }.to_string_lossy().parse()
}

#[unsafe(no_mangle)]
extern "C" fn usm_error() -> *const c_char {
    ERROR.with_borrow(|error| error.as_ptr())
}

/// The default queue's `CUstream`, or null.
#[unsafe(no_mangle)]
extern "C" fn usm_stream() -> *mut c_void {
    report(Queue::new).and_then(|queue| queue.to_capsule().cuda_stream()).unwrap_or_default()
}

/// One more than the bytes in use, once all that was waiting to be dropped has been.
#[unsafe(no_mangle)]
extern "C" fn usm_settle() -> usize {
    report(|| Queue::new().and_then(|queue| queue.trim().map(|()| queue.stats().bytes_in_use + 1)))
        .unwrap_or(0)
}

/// 0, 1, 2 and so on as a matrix, of which every `step`th row and column is kept.
#[unsafe(no_mangle)]
unsafe extern "C" fn usm_iota(
    rows: usize,
    columns: usize,
    row_step: isize,
    column_step: isize,
    kind: *const c_char,
) -> Option<Box<Array>> {
    report(|| {
        // SAFETY: the client gives a C string.
        let at = (&Queue::new()?, unsafe { kind_named(kind) }?);
        let memory = UsmArray::range(0.0, (rows * columns) as f32, 1.0, at)?.into_memory()?;
        let matrix = UsmArray::from_memory(memory, (rows, columns), &[columns as isize, 1], 0)?;
        let part = matrix.try_slice_move(s![..;row_step, ..;column_step])?;
        Ok(Box::new(Array::Writable(part.into_dyn())))
    })
}

/// A `stream` other than 0 is a `CUstream` to compute on, which must never be destroyed.
#[unsafe(no_mangle)]
unsafe extern "C" fn usm_import(
    managed: *mut c_void,
    is_legacy: bool,
    stream: *mut c_void,
) -> Option<Box<Array>> {
    report(|| {
        let take = if is_legacy { DlpackTensor::from_raw_legacy } else { DlpackTensor::from_raw };
        // SAFETY: the client gives up a tensor of this form.
        let (tensor, mut queue) = (unsafe { take(managed) }?, Queue::new()?);
        if !stream.is_null() {
            // SAFETY: the client keeps the stream alive.
            let capsule = unsafe { Capsule::from_cuda_stream(queue.device(), stream, ()) }?;
            queue = capsule.queue().expect("a stream gives a queue").clone();
        }
        Ok(Box::new(match tensor.is_read_only() {
            true => Array::ReadOnly(UsmCow::from_dlpack(tensor, &queue)?),
            false => Array::Writable(UsmArray::from_dlpack(tensor, &queue)?),
        }))
    })
}

/// A `stream` of 0 stands for none.
#[unsafe(no_mangle)]
unsafe extern "C" fn usm_export(
    array: Box<Array>,
    is_legacy: bool,
    stream: isize,
    copy_if_reversed: bool,
    trusts_read_only: bool,
    device: &[i32; 2],
) -> *mut c_void {
    let mut options = DlpackOptions::new().device((*device).into());
    if trusts_read_only {
        // SAFETY: the client says that its consumer honours the flag.
        options = unsafe { options.trust_read_only() };
    }
    if stream != 0 {
        // SAFETY: it is the stream that the consumer named.
        options = unsafe { options.stream(stream) };
    }
    if copy_if_reversed {
        options = options.copy_if_reversed();
    }
    let exported = report(|| {
        let tensor = match *array {
            Array::Writable(array) => array.into_dlpack(options)?,
            Array::ReadOnly(array) => array.into_dlpack(options)?,
        };
        if is_legacy { tensor.into_raw_legacy() } else { Ok(tensor.into_raw()) }
    });
    exported.unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn usm_device(array: &Array, device: &mut [i32; 2]) {
    *device = array.get().dlpack_device().into();
}

#[unsafe(no_mangle)]
extern "C" fn usm_address(array: &Array) -> *const f32 {
    array.get().as_ptr()
}

/// Queues `times` kernels that each add 1, and does not wait.
#[unsafe(no_mangle)]
extern "C" fn usm_increment(array: &mut Array, times: usize) -> bool {
    let Array::Writable(array) = array else {
        ERROR.set(c"the array is read-only".into());
        return false;
    };
    report(|| (0..times).try_for_each(|_| array.update(|a| a + 1.0))).is_some()
}

/// Its least element, its greatest and their sum.
#[unsafe(no_mangle)]
extern "C" fn usm_summary(array: &Array, summary: &mut [f32; 3]) -> bool {
    let a = array.get();
    let computed = report(|| Ok([a.min().item()?, a.max().item()?, a.sum().item()?]));
    computed.map(|computed| *summary = computed).is_some()
}

/// Runs `work` in a new context, whose kernels, blocks and stream are all given up at the end.
fn in_new_context(work: impl FnOnce(&Queue) -> Result<bool>) -> bool {
    let is_right = report(|| {
        let device = Queue::new()?.device().clone();
        work(&Queue::in_context(&Context::new(&device)?, &device)?)
    });
    if is_right == Some(false) {
        ERROR.set(c"the result is wrong".into());
    }
    is_right == Some(true)
}

/// Allocates, fills, reads and frees small and large blocks of every kind.
#[unsafe(no_mangle)]
extern "C" fn usm_check_copies() -> bool {
    in_new_context(|queue| {
        let mut is_right = true;
        for kind in [UsmKind::Device, UsmKind::Shared, UsmKind::Host] {
            for len in [10, 1 << 22] {
                let host = Vec::from_iter(0..len);
                is_right &= UsmArray::from_slice(&host, (queue, kind))?.to_vec()? == host;
            }
        }
        Ok(is_right)
    })
}

/// Loads, runs and unloads kernels.
#[unsafe(no_mangle)]
extern "C" fn usm_check_kernels() -> bool {
    in_new_context(|queue| Ok(UsmArray::range(0i64, 100, 1, queue)?.sum().item()? == 4950))
}

/// Multiplies matrices that are large enough for a library.
#[unsafe(no_mangle)]
extern "C" fn usm_check_product() -> bool {
    in_new_context(|queue| {
        let ones = UsmArray::from_ndarray(&ndarray::Array2::<f32>::ones((256, 256)), queue)?;
        Ok(ones.dot(&ones).to_vec()?.iter().all(|&sum| sum == 256.0))
    })
}

#[unsafe(no_mangle)]
extern "C" fn usm_drop(_array: Box<Array>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn usm_memory(nbytes: usize, kind: *const c_char) -> Option<Box<UsmMemory>> {
    // SAFETY: the client gives a C string.
    report(|| UsmMemory::on_default_queue(nbytes, unsafe { kind_named(kind) }?)).map(Box::new)
}

/// `host` has as many bytes as the block.
#[unsafe(no_mangle)]
unsafe extern "C" fn usm_upload(memory: &mut UsmMemory, host: *const u8) -> bool {
    // SAFETY: the client's promise.
    let bytes = unsafe { std::slice::from_raw_parts(host, memory.nbytes()) };
    report(|| memory.copy_from_host(bytes).and_then(|()| memory.queue().wait())).is_some()
}

/// `host` has as many bytes as the block.
#[unsafe(no_mangle)]
unsafe extern "C" fn usm_download(memory: &UsmMemory, host: *mut u8) -> bool {
    // SAFETY: the client's promise.
    let bytes = unsafe { std::slice::from_raw_parts_mut(host, memory.nbytes()) };
    report(|| memory.copy_to_host(bytes)).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn usm_copy(target: &mut UsmMemory, source: &UsmMemory) -> bool {
    report(|| target.copy_from(source).and_then(|()| target.queue().wait())).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn usm_free(_memory: Box<UsmMemory>) {}
