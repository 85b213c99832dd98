//! Blocks, pointer queries, and arrays over blocks.

use crate::support::{is_rerun_with, message, on_every_device, on_own_queues, own_queue};
use crate::{KINDS, bad_field};
use usm_ndarray::ndarray::array;
use usm_ndarray::{Error, UsmMemory, prelude::*};

fn contents(memory: &UsmMemory) -> Vec<u8> {
    let mut bytes = vec![0xee; memory.nbytes()];
    memory.copy_to_host(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_block_is_zeroed_even_when_it_is_recycled() {
    on_own_queues(|queue| {
        for kind in KINDS {
            let mut first = UsmMemory::new(1001, (queue, kind))?;
            first.fill(7)?;
            assert_eq!(contents(&first), [7; 1001]);
            let address = first.as_ptr();
            drop(first);
            let second = UsmMemory::new(1001, (queue, kind))?;
            assert_eq!((second.as_ptr(), second.kind(), second.queue()), (address, kind, queue));
            assert_eq!((contents(&second), second.context()), (vec![0; 1001], queue.context()));
            assert_eq!(second.to_string(), format!("{kind} memory of 1001 bytes at {address:p}"));
        }
        queue.trim()?;
        assert_eq!((queue.stats().bytes_in_use, queue.stats().bytes_cached), (0, 0));
        Ok(())
    });
    let default = UsmMemory::on_default_queue(1, UsmKind::Host).unwrap();
    assert_eq!(*default.queue(), Queue::new().unwrap());
}

#[test]
fn zero_bytes_no_memory_and_an_unknown_kind_are_three_errors() {
    on_own_queues(|queue| {
        assert!(matches!(UsmMemory::new(0, queue), Err(Error::ZeroBytes { .. })));
        for bytes in [1 << 60, usize::MAX] {
            assert!(matches!(UsmMemory::new(bytes, queue), Err(Error::OutOfMemory { .. })));
        }
        UsmMemory::new(1, queue).map(drop)
    });
    assert!(matches!("managed".parse::<UsmKind>(), Err(Error::UnknownKind { .. })));
    assert_eq!(["device", "Shared", "HOST"].map(|name| name.parse::<UsmKind>().unwrap()), KINDS);
}

#[test]
fn the_host_accesses_shared_and_host_bytes_only() {
    on_every_device(|queue| {
        let mut device = UsmMemory::new(4, queue)?;
        assert!(matches!(device.as_bytes(), Err(Error::HostAccess { .. })));
        assert!(matches!(device.as_bytes_mut(), Err(Error::HostAccess { .. })));
        for kind in [UsmKind::Shared, UsmKind::Host] {
            let mut memory = UsmMemory::new(4, (queue, kind))?;
            memory.fill(1)?;
            memory.as_bytes_mut()?[3] = 9;
            memory.copy_from_host(&[5, 6])?;
            assert_eq!(memory.as_bytes()?, [5, 6, 1, 9]);
        }
        assert!(message(device.copy_from_host(&[0; 5])).contains("5 bytes do not fit in 4"));
        assert!(device.copy_to_host(&mut [0; 3]).is_err());
        assert!(device.copy_from(&UsmMemory::new(5, queue)?).is_err());
        Ok(())
    });
}

#[test]
fn blocks_copy_between_all_kinds_contexts_and_back_ends() {
    // Three chunks and a part, with a period that divides none.
    let pattern: Vec<u8> = (0..251).cycle().take((25 << 20) + 3).collect();
    on_every_device(|queue| {
        let others = [queue.clone(), own_queue(queue.device())?, Queue::from_filter("native")?];
        for (other, here, there) in others.iter().flat_map(|other| {
            KINDS.into_iter().flat_map(move |here| KINDS.map(|there| (other, here, there)))
        }) {
            let is_chunked = here == UsmKind::Device && there != UsmKind::Shared;
            let data = &pattern[..if is_chunked { pattern.len() } else { 1000 }];
            let mut source = UsmMemory::new(data.len(), (queue, here))?;
            let mut target = UsmMemory::new(data.len(), (other, there))?;
            source.copy_from_host(data)?;
            target.copy_from(&source)?;
            source.fill(0)?;
            source.copy_from(&target)?;
            target.fill(0)?;
            assert!(contents(&source) == data, "{here} and {there} on {other}");
        }
        Ok(())
    });
}

#[test]
fn a_pointer_has_a_kind_and_a_device_only_in_a_live_block_of_its_context() {
    // Another test could be given the address that this one frees.
    if !is_rerun_with(&[]) {
        return;
    }
    on_own_queues(|queue| {
        let (context, stranger) = (queue.context(), own_queue(queue.device())?);
        for kind in KINDS {
            let memory = UsmMemory::new(1000, (queue, kind))?;
            let at = |offset| memory.as_ptr().wrapping_add(offset);
            for offset in [0, 1, 999] {
                assert_eq!(UsmKind::of_pointer(at(offset), context), Some(kind));
                assert_eq!(Device::of_pointer(at(offset), context).as_ref(), Some(queue.device()));
            }
            assert_eq!(UsmKind::of_pointer(at(1000), context), None);
            assert_eq!(UsmKind::of_pointer(at(0), stranger.context()), None);
            let start = at(0);
            drop(memory);
            assert_eq!(UsmKind::of_pointer(start, context), None, "it is in the pool");
        }
        for plain in [std::ptr::null(), &raw const *Box::new(0), usize::MAX as *const u8] {
            assert_eq!(UsmKind::of_pointer(plain, context), None);
        }
        Ok(())
    });
}

#[test]
fn an_array_lies_over_a_block_and_gives_all_of_it_back() {
    on_every_device(|queue| {
        let block = || UsmArray::range(0i32, 12, 1, queue)?.into_memory();
        let memory = block()?;
        let start = memory.as_ptr();
        let a = UsmArray::<i32, _>::from_memory(memory, (2, 2), &[8, -3], 3)?;
        assert_eq!((a.to_ndarray()?, a.offset()), (array![[3, 0], [11, 8]], 3));
        let memory = a.into_memory()?;
        assert_eq!((memory.as_ptr(), memory.nbytes()), (start, 48));

        let lay = |shape: &[usize], strides: &[isize], offset| {
            UsmArray::<i32, IxDyn>::from_memory(block()?, shape, strides, offset)
        };
        assert_eq!(bad_field(lay(&[13], &[1], 0)), "shape");
        assert_eq!(bad_field(lay(&[2], &[-1], 0)), "shape");
        assert_eq!(bad_field(lay(&[], &[], 12)), "offset");
        assert_eq!(bad_field(lay(&[1], &[1], usize::MAX)), "offset");
        for strides in [&[0, 1][..], &[1, 1], &[1], &[isize::MAX, 1], &[isize::MIN, 1]] {
            assert_eq!(bad_field(lay(&[2, 2], strides, 0)), "strides");
        }
        assert_eq!(lay(&[1, 2], &[isize::MIN, 1], 4)?.slice(s![..;-1, ..]).to_vec()?, [4, 5]);
        assert_eq!(lay(&[0, 9], &[9, 9], 0)?.into_memory()?.nbytes(), 48);
        let empty = UsmArray::<i32, _>::zeros(0, queue)?;
        assert!(matches!(empty.into_memory(), Err(Error::ZeroBytes { .. })));
        Ok(())
    });
}

#[test]
fn bytes_that_become_bools_are_normalised() {
    on_every_device(|queue| {
        let memory = UsmArray::from_slice(&[0u8, 9, 2, 9, 255], (queue, UsmKind::Shared))?;
        let flags = UsmArray::<bool, _>::from_memory(memory.into_memory()?, 3, &[2], 0)?;
        assert_eq!(flags.as_ndarray()?, array![false, true, true]);
        assert_eq!(flags.into_memory()?.as_bytes()?, [0, 9, 1, 9, 1]);
        Ok(())
    });
}
