//! Allocations and copies.

use super::*;

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(bytes as u64).fill(&mut noise);
    noise
}

#[test]
fn blocks_of_every_kind_are_aligned() {
    on_every_device(|rig| {
        for kind in KINDS {
            let blocks = [1, 1, 3, 65, 4097].map(|bytes| rig.allocate(bytes, kind));
            for start in blocks.iter().flatten().map(|memory| memory.block.start) {
                assert_eq!(
                    (start.address().misalignment(ALIGNMENT), start.as_usize() % ALIGNMENT),
                    (0, 0)
                );
            }
        }
    });
}

#[test]
fn too_large_a_block_is_refused_and_harms_nothing() {
    on_every_device(|rig| {
        let refusal = rig.session.allocate(rig.device, 1 << 60, UsmKind::Device);
        assert_eq!(refusal, Err(Fault::OutOfMemory));
        assert_eq!(rig.upload(&[7u8]).read::<u8>(), [7]);
    });
}

#[test]
fn bytes_survive_every_copy_between_every_two_kinds() {
    on_every_device(|rig| {
        // The last two are staged in chunks on a GPU, and end in a short one.
        for bytes in [1, 1000, (2 << 20) + 1, (9 << 20) + 13] {
            let data = noise(bytes);
            for (first, second) in KINDS.into_iter().flat_map(|a| KINDS.map(|b| (a, b))) {
                let (Some(from), Some(to)) =
                    (rig.allocate(bytes, first), rig.allocate(bytes, second))
                else {
                    continue;
                };
                to.write(&vec![0u8; bytes]);
                from.write(&data);
                to.copy_from(&from);
                assert!(to.read::<u8>() == data, "{bytes} bytes from {first} to {second}");
            }
        }
    });
}

#[test]
fn a_copy_touches_only_its_range() {
    on_every_device(|rig| {
        for bytes in [5, (3 << 20) + 5] {
            let (memory, data) = (rig.upload(&vec![9u8; bytes + 6]), noise(bytes));
            let (inside, mut back) = (memory.block.start.address() + 3, vec![9u8; bytes + 6]);
            // SAFETY: each range ends three bytes before its memory does.
            unsafe {
                rig.stream
                    .copy(Transfer::HostToDevice { to: inside, from: data.as_ptr() }, bytes)
                    .unwrap();
                let to = back.as_mut_ptr().add(3);
                rig.stream.copy(Transfer::DeviceToHost { to, from: inside }, bytes).unwrap();
            }
            let expected = [&[9; 3], &data[..], &[9; 3]].concat();
            assert!(back == expected && memory.read::<u8>() == expected);
        }
    });
}

#[test]
fn the_host_side_of_a_copy_may_be_memory_of_the_session() {
    on_every_device(|rig| {
        let data = noise(3 << 20);
        let Some(host) = rig.allocate(data.len(), UsmKind::Host) else { return };
        let (source, target) = (rig.upload(&data), rig.upload(&vec![0u8; data.len()]));
        // SAFETY: three blocks of this size, and the host can access the one in the middle.
        unsafe {
            let (middle, bytes) = (host.block.start.as_ptr(), data.len());
            let (to, from) = (target.block.start.address(), source.block.start.address());
            rig.stream.copy(Transfer::DeviceToHost { to: middle, from }, bytes).unwrap();
            assert!(std::slice::from_raw_parts(middle, bytes) == data);
            rig.stream.copy(Transfer::HostToDevice { to, from: middle }, bytes).unwrap();
            std::ptr::write_bytes(middle, 0, bytes);
        }
        assert!(target.read::<u8>() == data);
    });
}

#[test]
fn rayon_jobs_can_copy_at_once() {
    use rayon::prelude::*;
    on_every_device(|rig| {
        (0..8).into_par_iter().for_each(|job| {
            let data = noise((4 << 20) + job);
            assert!(rig.upload(&data).read::<u8>() == data);
        });
    });
}

#[test]
fn a_driver_that_can_tell_finds_the_block_around_an_address() {
    on_every_device(|rig| {
        let on_heap = Box::new(0u64);
        assert_eq!(rig.session.locate((&raw const *on_heap).cast()), None);
        for memory in KINDS.into_iter().filter_map(|kind| rig.allocate(4096, kind)) {
            let Block { start, kind, .. } = memory.block;
            let Some(found) = rig.session.locate((start + 4095).as_ptr()) else {
                assert!(!rig.info.driver.starts_with("CUDA"), "CUDA can tell {kind} memory");
                skip(&format!("{} cannot locate {kind} memory", rig.info.name));
                continue;
            };
            assert_eq!((found.start, found.bytes), (start, 4096));
            assert!(found.kind == kind || (kind, found.kind) == (UsmKind::Shared, UsmKind::Host));
            assert!(found.device == Some(rig.device) || found.kind == UsmKind::Host);
        }
    });
}
