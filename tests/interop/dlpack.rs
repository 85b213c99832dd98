//! DLPack, against structures written out from `dlpack.h`.

use crate::support::{on_every_device, on_own_queues};
use crate::{KINDS, bad_field, eventually};
use std::sync::Arc;
use usm_ndarray::ndarray::{Array, array};
use usm_ndarray::{prelude::*, *};

#[derive(Clone, Copy)]
#[repr(C)]
struct Tensor {
    data: usize,
    device: [i32; 2],
    ndim: i32,
    code_and_bits: [u8; 2],
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut (),
    deleter: unsafe extern "C" fn(*mut Self),
    flags: u64,
    tensor: Tensor,
}

#[repr(C)]
struct Legacy {
    tensor: Tensor,
    manager: *mut (),
    deleter: unsafe extern "C" fn(*mut Self),
}

const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;

type Iota = Arc<UsmArray<i32, Ix1>>;

fn iota(at: impl Placement) -> Result<Iota> {
    let a = UsmArray::range(0, 12, 1, at)?;
    a.queue().wait().map(|()| Arc::new(a))
}

/// Another library's tensor of shape (2, 3) with null strides. It holds a count of `block`.
fn produce(block: &Iota, change: impl FnOnce(&mut Versioned)) -> Result<DlpackTensor> {
    unsafe extern "C" fn delete(managed: *mut Versioned) {
        // SAFETY: both pointers were leaked below.
        drop(unsafe { Iota::from_raw(Box::from_raw(managed).manager.cast()) });
    }
    let tensor = Tensor {
        data: block.as_ptr() as usize,
        device: block.dlpack_device().into(),
        ndim: 2,
        code_and_bits: [0, 32],
        lanes: 1,
        shape: numbers(&[2, 3]),
        strides: std::ptr::null(),
        byte_offset: 0,
    };
    let manager = Arc::into_raw(block.clone()).cast_mut().cast();
    let mut managed = Versioned { version: [1, 1], manager, deleter: delete, flags: 0, tensor };
    change(&mut managed);
    // SAFETY: the tensor is valid but for what an import checks, and no test writes its elements.
    unsafe { DlpackTensor::from_raw(Box::into_raw(Box::new(managed)).cast()) }
}

/// A read-only tensor of ordinary memory, which says that it is on `device`.
pub fn claim(plain: &'static [i32; 6], device: (i32, i32), queue: &Queue) -> Result<DlpackTensor> {
    produce(&iota(queue)?, |m| {
        (m.tensor.data, m.tensor.device, m.flags) =
            (plain.as_ptr() as usize, device.into(), READ_ONLY);
    })
}

fn numbers(numbers: &'static [i64]) -> *const i64 {
    numbers.as_ptr()
}

/// The flags, the first element's address and the strides of a matrix.
type Seen = (u64, usize, [i64; 2]);

/// What a consumer sees, and the tensor again.
fn inspect(tensor: DlpackTensor) -> Result<(Seen, DlpackTensor)> {
    let raw = tensor.into_raw();
    // SAFETY: the tensor is ours until it is handed back.
    unsafe {
        let Versioned { version, flags, tensor, .. } = *raw.cast();
        let (shape, strides): ([i64; 2], [i64; 2]) = (*tensor.shape.cast(), *tensor.strides.cast());
        // A `kDLOneAPI` tensor points to its lowest element, as dpnp needs, and any other to its first.
        let below: i64 = (0..2).map(|axis| (shape[axis] - 1) * (-strides[axis]).max(0)).sum();
        let offset = if tensor.device[0] == 14 { below as usize * size_of::<i32>() } else { 0 };
        assert_eq!((version[0], tensor.ndim, tensor.byte_offset), (1, 2, offset as u64));
        Ok(((flags, tensor.data + offset, strides), DlpackTensor::from_raw(raw)?))
    }
}

#[test]
fn byte_offset_is_applied_and_null_strides_are_row_major() {
    on_every_device(|queue| {
        for kind in KINDS {
            let block = iota((queue, kind))?;
            let tensor = produce(&block, |m| m.tensor.byte_offset = 20)?;
            assert!(tensor.holds::<i32>() && !tensor.holds::<u32>());
            let a = UsmArray::<i32, Ix2>::from_dlpack(tensor, queue)?;
            assert_eq!((a.as_ptr(), a.kind()), (block.as_ptr().wrapping_add(5), kind));
            assert_eq!((&a + 0).to_ndarray()?, array![[5, 6, 7], [8, 9, 10]]);
            drop(a);
            eventually(|| Arc::strong_count(&block) == 1);
        }
        Ok(())
    });
}

#[test]
fn a_reversed_view_is_exported_in_place_or_as_a_copy() {
    on_every_device(|queue| {
        let host = Array::from_iter(0..12).into_shape_with_order((3, 4)).unwrap();
        for (options, flags, strides) in [
            (DlpackOptions::new(), 0, [8, -3]),
            (DlpackOptions::new().copy_if_reversed(), IS_COPIED, [2, 1]),
        ] {
            let a = UsmArray::from_ndarray(&host, queue)?.slice_move(s![..;2, ..;-3]);
            let first = a.as_ptr() as usize;
            let (seen, tensor) = inspect(a.into_dlpack(options)?)?;
            assert_eq!((seen.0, seen.1 == first, seen.2), (flags, flags == 0, strides));
            let back = UsmArray::<i32, Ix2>::from_dlpack(tensor, queue)?;
            assert_eq!(back.to_ndarray()?, array![[3, 0], [11, 8]]);
        }
        Ok(())
    });
}

#[test]
fn a_read_only_tensor_stays_read_only() {
    on_every_device(|queue| {
        let block = iota(queue)?;
        let read_only = || produce(&block, |m| m.flags = READ_ONLY);
        assert_eq!(bad_field(UsmArray::<i32, Ix2>::from_dlpack(read_only()?, queue)), "flags");
        let cow = UsmCow::<i32, Ix2>::from_dlpack(read_only()?, queue)?;
        assert!(cow.is_view() && !cow.usm_interface().writable);
        // SAFETY: nothing writes through the tensor.
        let in_place = unsafe { DlpackOptions::new().trust_read_only() };
        let (seen, tensor) = inspect(cow.into_dlpack(in_place)?)?;
        assert_eq!(seen, (READ_ONLY, block.as_ptr() as usize, [3, 1]));
        assert_eq!(bad_field(tensor.into_raw_legacy()), "flags");
        assert!(block.share_dlpack(in_place)?.is_read_only());
        eventually(|| Arc::strong_count(&block) == 1);
        Ok(())
    });
}

#[test]
fn a_consumer_that_ignores_the_read_only_flag_changes_nothing_of_ours() {
    on_every_device(|queue| {
        let block = iota((queue, UsmKind::Shared))?;
        let view =
            UsmCow::<i32, Ix2>::from_dlpack(produce(&block, |m| m.flags = READ_ONLY)?, queue)?;
        let options = DlpackOptions::new();
        for tensor in [block.share_dlpack(options)?, view.into_dlpack(options)?] {
            let raw = tensor.into_raw();
            // SAFETY: the tensor is ours, and is a copy in memory that the host can access.
            unsafe {
                let Versioned { flags, tensor, deleter, .. } = *raw.cast();
                assert_eq!(flags, READ_ONLY | IS_COPIED);
                assert_eq!((tensor.data as *mut i32).add(5).replace(-1), 5);
                deleter(raw.cast());
            }
        }
        assert_eq!(block.to_vec()?, Vec::from_iter(0..12));
        let empty = Arc::new(UsmArray::<i32, _>::zeros(0, queue)?);
        assert!(UsmCow::<i32, Ix1>::from_dlpack(empty.share_dlpack(options)?, queue)?.is_empty());
        Ok(())
    });
}

#[test]
fn only_usm_is_exported_for_sycl_and_under_the_number_that_sycl_gave() {
    // The number is kept for the whole process.
    if !crate::support::is_rerun_with(&[]) {
        return;
    }
    on_every_device(|queue| {
        let (block, as_sycl) = (iota(queue)?, DlpackOptions::new().device((14, 3)));
        let exported = block.share_dlpack(as_sycl);
        #[cfg(feature = "opencl")]
        if queue.device().backend() == Backend::OpenCl {
            if crate::opencl::has_usm(queue.device()) {
                assert_eq!(exported?.device(), (14, 3));
                UsmCow::<i32, Ix2>::from_dlpack(
                    produce(&block, |m| m.tensor.device = [14, 5])?,
                    queue,
                )?;
                assert_eq!(block.dlpack_device(), (14, 5));
                return Ok(());
            }
            assert_eq!(block.dlpack_device().0, 12);
        }
        assert!(crate::support::message(exported).contains("(14, 3)"));
        Ok(())
    });
}

#[test]
fn a_broadcast_tensor_can_be_read_but_not_written() {
    on_every_device(|queue| {
        let block = iota(queue)?;
        let repeated = || produce(&block, |m| m.tensor.strides = numbers(&[0, 1]));
        assert_eq!(bad_field(UsmArray::<i32, Ix2>::from_dlpack(repeated()?, queue)), "strides");
        assert_eq!(
            UsmCow::<i32, Ix2>::from_dlpack(repeated()?, queue)?.to_vec()?,
            [0, 1, 2, 0, 1, 2]
        );
        Ok(())
    });
}

#[test]
fn a_negative_stride_may_come_as_cupy_gives_it() {
    on_every_device(|queue| {
        let block = iota(queue)?;
        let reversed = produce(&block, |m| {
            m.tensor.strides = numbers(&[(-12i64 as u64 / 4) as i64, 1]);
            m.tensor.byte_offset = 12;
        })?;
        let imported = UsmCow::<i32, Ix2>::from_dlpack(reversed, queue)?;
        assert_eq!(imported.to_vec()?, [3, 4, 5, 0, 1, 2]);
        Ok(())
    });
}

#[test]
fn a_malformed_tensor_names_its_field_and_is_deleted_once() {
    on_every_device(|queue| {
        let block = iota(queue)?;
        let field = |change: fn(&mut Versioned)| {
            let import = |tensor| UsmArray::<i32, IxDyn>::from_dlpack(tensor, queue);
            let field = bad_field(produce(&block, change).and_then(import));
            assert_eq!(Arc::strong_count(&block), 1, "{field}");
            field
        };
        assert_eq!(field(|m| m.version = [2, 0]), "version");
        assert_eq!(field(|m| m.tensor.code_and_bits = [2, 32]), "dtype");
        assert_eq!(field(|m| m.tensor.lanes = 4), "dtype");
        assert_eq!(field(|m| m.tensor.ndim = -1), "ndim");
        assert_eq!(field(|m| m.tensor.shape = std::ptr::null()), "shape");
        assert_eq!(field(|m| m.tensor.shape = numbers(&[2, -3])), "shape");
        assert_eq!(field(|m| m.tensor.strides = numbers(&[i64::MIN, 1])), "strides");
        assert_eq!(field(|m| m.tensor.data = 0), "data");
        assert_eq!(field(|m| m.tensor.byte_offset = 2), "data");
        assert_eq!(field(|m| m.tensor.byte_offset = u64::MAX), "byte_offset");
        assert_eq!(field(|m| m.tensor.device = [4, 0]), "device");
        assert_eq!(field(|m| m.tensor.device = [2, 99]), "device");
        if queue.device().backend() != Backend::Native {
            assert_eq!(field(|m| m.tensor.shape = numbers(&[2, 7])), "shape");
        }
        let as_bools = produce(&block, |m| {
            (m.tensor.code_and_bits, m.tensor.strides) = ([6, 8], numbers(&[12, 4]));
        })?;
        assert_eq!(bad_field(UsmCow::<bool, Ix2>::from_dlpack(as_bools, queue)), "data");
        Ok(())
    });
}

#[test]
fn ordinary_memory_is_imported_on_native_queues_only() {
    static PLAIN: [i32; 6] = [1, 2, 3, 4, 5, 6];
    on_every_device(|queue| {
        let tensor = claim(&PLAIN, (1, 0), queue)?;
        let imported = UsmCow::<i32, Ix2>::from_dlpack(tensor, queue);
        if queue.device().backend() != Backend::Native {
            assert!(matches!(imported, Err(Error::NotUsm { .. })));
            return Ok(());
        }
        let a = imported?;
        assert_eq!((a.as_ptr(), a.kind(), a.sum().item()?), (PLAIN.as_ptr(), UsmKind::Host, 21));
        assert!(get_usm_base(&&PLAIN[2..]).is_some());
        drop(a);
        assert!(get_usm_base(&&PLAIN[2..]).is_none());
        Ok(())
    });
}

#[test]
fn an_export_waits_for_its_work_and_any_thread_may_delete_it() {
    on_own_queues(|queue| {
        let mut a = UsmArray::<i32, _>::zeros(1 << 22, (queue, UsmKind::Shared))?;
        (0..10).for_each(|_| a += 1);
        let raw = a.into_dlpack(DlpackOptions::new().device((1, 0)))?.into_raw_legacy()? as usize;
        // SAFETY: the tensor is ours, and is in memory that the host can read.
        let consume = move || unsafe {
            let Legacy { tensor, deleter, .. } = *(raw as *mut Legacy);
            assert_eq!((tensor.device, tensor.code_and_bits, tensor.lanes), ([1, 0], [0, 32], 1));
            assert_eq!(*(tensor.data as *const i32).add(*tensor.shape as usize - 1), 10);
            deleter(raw as _);
        };
        assert_eq!(queue.stats().bytes_in_use, 4 << 22);
        std::thread::spawn(consume).join().unwrap();
        eventually(|| queue.stats().bytes_in_use == 0);
        Ok(())
    });
}

#[test]
fn scalars_and_empty_arrays_cross_both_forms() {
    on_own_queues(|queue| {
        for shape in [&[][..], &[0], &[3, 0], &[2, 1]] {
            let host = Array::from_elem(shape, true);
            let tensor = UsmArray::from_ndarray(&host, queue)?.into_dlpack(DlpackOptions::new())?;
            // SAFETY: each pointer is handed on once.
            let tensor = unsafe {
                let legacy = DlpackTensor::from_raw_legacy(tensor.into_raw_legacy()?)?;
                DlpackTensor::from_raw(legacy.into_raw())?
            };
            assert_eq!(UsmArray::<bool, IxDyn>::from_dlpack(tensor, queue)?.to_ndarray()?, host);
        }
        eventually(|| queue.stats().bytes_in_use == 0);
        Ok(())
    });
}
