//! Programs and streams, with kernels written directly in IR.

use super::*;
use std::sync::atomic::{AtomicU32, Ordering};

/// `counts[i] += step`
fn add_step() -> Kernel {
    kernel("add_step", |b, i| {
        let (counts, step) = (b.buffer_param(Ty::U32, true), b.scalar_param(Ty::U32));
        counts.store(i, counts.load(i) + step);
    })
}

/// `counts[i] += 1`, so many times that it takes a while.
fn spin() -> Kernel {
    kernel("spin", |b, i| {
        let (counts, iterations) = (b.buffer_param(Ty::U32, true), b.scalar_param(Ty::I32));
        b.advance(b.var(i.like(0)), iterations, i.like(1), |_| {
            counts.atomic_store(i, counts.atomic_load(i) + 1);
        });
    })
}

/// Runs `add_step` on all of `counts`, which holds a multiple of 32 numbers.
fn add(stream: &dyn Stream, program: &dyn Program, counts: &Memory<'_>, step: u64) {
    // SAFETY: there is one work-item for each number, and every caller waits before the free.
    unsafe { stream.launch(program, &[counts.address(), step], counts.block.bytes / 128, 32) }
        .unwrap();
}

#[test]
fn a_kernel_works_on_every_kind_of_memory() {
    on_every_device(|rig| {
        let program = rig.build(&add_step());
        for counts in KINDS.into_iter().filter_map(|kind| rig.allocate(4 * 96, kind)) {
            counts.write(&(0..96).collect::<Vec<u32>>());
            add(&*rig.stream, &*program, &counts, 5);
            if counts.block.kind != UsmKind::Device {
                rig.stream.wait().unwrap();
                // SAFETY: the host can access this kind, and the stream is idle.
                assert_eq!(unsafe { *counts.block.start.as_ptr().cast::<u32>().add(95) }, 100);
            }
            assert_eq!(counts.read::<u32>(), (5..101).collect::<Vec<_>>());
        }
    });
}

#[test]
fn a_copy_comes_after_queued_kernels_even_between_host_blocks() {
    on_every_device(|rig| {
        let program = rig.build(&add_step());
        for kind in KINDS {
            let [Some(from), Some(to)] = [(); 2].map(|()| rig.allocate(4 << 16, kind)) else {
                continue;
            };
            from.write(&vec![0u32; 1 << 16]);
            (0..50).for_each(|_| add(&*rig.stream, &*program, &from, 1));
            to.copy_from(&from);
            add(&*rig.stream, &*program, &from, 1);
            assert!(to.read::<u32>().iter().all(|&count| count == 50), "{kind} memory");
        }
    });
}

#[test]
fn scalars_of_every_size_and_inner_pointers_arrive_whole() {
    const TYPES: [Ty; 6] = [Ty::U8, Ty::U64, Ty::I16, Ty::F32, Ty::I8, Ty::U32];
    let echo = kernel("echo", |b, i| {
        let scalars = TYPES.map(|ty| b.scalar_param(ty).bitcast(ty.unsigned()));
        let out = b.buffer_param(Ty::U64, true);
        (0..TYPES.len()).for_each(|at| out.store(i + at, scalars[at].convert(Ty::U64)));
    });
    on_every_device(|rig| {
        let (program, out) = (rig.build(&echo), rig.upload(&[0u64; 7]));
        let bits = 0x8877_6655_4433_a291_u64;
        let args: Vec<u64> = TYPES.iter().map(|_| bits).chain([out.address() + 8]).collect();
        // SAFETY: one work-item writes the last six of seven numbers.
        unsafe { rig.stream.launch(&*program, &args, 1, 1) }.unwrap();
        assert_eq!(out.read::<u64>()[1..], TYPES.map(|ty| bits & (u64::MAX >> (64 - ty.bits()))));
    });
}

#[test]
fn floats_round_once_for_each_operation() {
    let arithmetic = kernel("arithmetic", |b, i| {
        let (input, out) = (b.buffer_param(Ty::F32, false), b.buffer_param(Ty::F32, true));
        let (x, y) = (input.load(i * 2), input.load(i * 2 + 1));
        for (at, result) in [x * x - y * y, x / y, x.sqrt()].into_iter().enumerate() {
            out.store(i * 3 + at, result);
        }
    });
    let mut rng = fastrand::Rng::with_seed(1);
    let mut input: Vec<f32> = (0..8192).map(|_| rng.f32() + 0.5).collect();
    input[..2].copy_from_slice(&[1e-40, 3.0]);
    let expected: Vec<f32> = (input.chunks(2).map(|pair| (pair[0], pair[1])))
        .flat_map(|(x, y)| [x * x - y * y, x / y, x.sqrt()])
        .collect();
    on_every_device(|rig| {
        let (program, input) = (rig.build(&arithmetic), rig.upload(&input));
        let out = rig.upload(&vec![0f32; expected.len()]);
        // SAFETY: each of 4,096 work-items reads two numbers and writes three.
        unsafe { rig.stream.launch(&*program, &[input.address(), out.address()], 64, 64) }.unwrap();
        let first = if rig.info.f32_subnormals { 0 } else { 3 };
        let wrong = out
            .read::<f32>()
            .into_iter()
            .zip(&expected)
            .skip(first)
            .position(|(got, want)| got != *want);
        assert_eq!(wrong, None);
    });
}

#[test]
fn a_value_keeps_across_a_barrier_though_its_memory_changes() {
    // The name is that of a built-in function of OpenCL C, which must do no harm either.
    let rotate = kernel("rotate", |b, i| {
        let (values, scratch) = (b.buffer_param(Ty::U32, true), b.local(Ty::U32, 64));
        let next = values.load((i + 1) & 63);
        b.barrier();
        values.store(i, next.like(0));
        scratch.store(i, next);
        b.barrier();
        let after_next = scratch.load((i + 1) & 63);
        b.barrier();
        scratch.store(i, next.like(0));
        b.barrier();
        values.store(i, next * 100 + after_next + scratch.load(i ^ 1));
    });
    on_every_device(|rig| {
        let (program, values) = (rig.build(&rotate), rig.upload(&(0..64).collect::<Vec<u32>>()));
        // SAFETY: one group, with a work-item for each number.
        unsafe { rig.stream.launch(&*program, &[values.address()], 1, 64) }.unwrap();
        let expected = (0..64).map(|i| (i + 1) % 64 * 100 + (i + 2) % 64);
        assert_eq!(values.read::<u32>(), expected.collect::<Vec<_>>());
    });
}

#[test]
fn a_saved_binary_runs_in_another_session() {
    for (platform, device) in DEVICES.iter() {
        let build = |binary: Option<&[u8]>| {
            let rig = Rig::new(platform, *device);
            // Only the binary can make a kernel that stores nothing add.
            let hollow = Kernel { body: Vec::new(), ..add_step() };
            // SAFETY: the binary is whole, and the two kernels have one name and one signature.
            let load = |binary| unsafe { rig.session.load(rig.device, &hollow, binary) }.unwrap();
            let program = binary.map_or_else(|| rig.build(&add_step()), load);
            let counts = rig.upload(&[1u32; 32]);
            add(&*rig.stream, &*program, &counts, 2);
            assert_eq!(counts.read::<u32>(), [3; 32]);
            program.binary()
        };
        match build(None) {
            Some(binary) => drop(build(Some(&binary))),
            None => skip(&format!("{} has no binaries", platform.devices()[*device].name)),
        }
    }
}

#[test]
fn a_binary_from_elsewhere_is_refused_and_harms_nothing() {
    on_every_device(|rig| {
        // SAFETY: no driver takes this for the start of one of its own.
        assert!(unsafe { rig.session.load(rig.device, &add_step(), &[b'?'; 256]) }.is_none());
        let program = rig.build(&add_step());
        let counts = rig.upload(&[1u32; 32]);
        add(&*rig.stream, &*program, &counts, 2);
        assert_eq!(counts.read::<u32>(), [3; 32]);
    });
}

#[test]
fn many_threads_launch_one_program_on_shared_and_own_streams() {
    on_every_device(|rig| {
        let program = &*rig.build(&add_step());
        std::thread::scope(|scope| {
            for step in 1..=6 {
                scope.spawn(move || {
                    let own = (step % 2 == 0).then(|| rig.session.stream(rig.device).unwrap());
                    let counts = rig.upload(&[0u32; 64]);
                    rig.stream.wait().unwrap();
                    // More launches than a stream lets the host get ahead by.
                    let stream = &**own.as_ref().unwrap_or(&rig.stream);
                    (0..1200).for_each(|_| add(stream, program, &counts, step));
                    // Dropping a stream waits for it.
                    drop(own);
                    assert_eq!(counts.read::<u32>(), [1200 * step as u32; 64]);
                });
            }
        });
    });
}

#[test]
fn sessions_may_run_one_kernel_over_different_ranges_at_once() {
    for (platform, device) in DEVICES.iter() {
        let rigs = [(); 2].map(|()| Rig::new(platform, *device));
        let programs = rigs.each_ref().map(|rig| rig.build(&spin()));
        let counts = rigs.each_ref().map(|rig| rig.upload(&vec![0u32; 1 << 17]));
        // A long launch of one group is under way when the first of many groups comes.
        for (side, groups, iterations) in [(0, 1, 1), (1, 1, 1), (0, 1, 200_000), (1, 1 << 12, 1)] {
            let args = [counts[side].address(), iterations];
            // SAFETY: no work-item lacks a number, and the reads wait.
            unsafe { rigs[side].stream.launch(&*programs[side], &args, groups, 32) }.unwrap();
        }
        assert_eq!(counts.each_ref().map(|counts| counts.read::<u32>()[31]), [200_001, 2]);
    }
}

#[test]
fn the_host_cannot_run_far_ahead_of_the_device() {
    const LAUNCHES: u32 = 6000;
    on_every_device(|rig| {
        let Some(counts) = rig.allocate(4, UsmKind::Host) else { return };
        counts.write(&[0u32]);
        let program = rig.build(&spin());
        // Enough that the device is the slower side.
        let iterations =
            if rig.info.profile.style == usm_kernels::Style::Cpu { 10_000 } else { 20 };
        for _ in 0..LAUNCHES {
            // SAFETY: there is one work-item and one number, which waits before it is freed.
            unsafe { rig.stream.launch(&*program, &[counts.address(), iterations.into()], 1, 1) }
                .unwrap();
        }
        // SAFETY: the host can access the number, and a kernel's accesses to it are atomic.
        let count = unsafe { AtomicU32::from_ptr(counts.block.start.as_ptr().cast()) }
            .load(Ordering::Relaxed);
        assert!(
            LAUNCHES - count / iterations <= 4096,
            "only {} launches have run",
            count / iterations
        );
    });
}

#[test]
fn a_kernel_takes_the_address_of_an_empty_array() {
    let guarded = kernel("guarded", |b, i| {
        let (absent, len) = (b.buffer_param(Ty::U32, false), b.scalar_param(Ty::I32));
        let out = b.buffer_param(Ty::U32, true);
        b.branch(i.lt(len), || out.store(i, absent.load(i)), || out.store(i, out.load(i) + 1));
    });
    on_every_device(|rig| {
        let (program, out) = (rig.build(&guarded), rig.upload(&[6u32]));
        let args = [UsmPointer::DANGLING.address().bits(), 0, out.address()];
        // SAFETY: the one work-item reads nothing of the empty array.
        unsafe { rig.stream.launch(&*program, &args, 1, 1) }.unwrap();
        assert_eq!(out.read::<u32>(), [7]);
    });
}

#[test]
fn a_program_may_be_dropped_while_it_is_queued() {
    on_every_device(|rig| {
        let (program, counts) = (rig.build(&add_step()), rig.upload(&vec![0u32; 1 << 18]));
        (0..50).for_each(|_| add(&*rig.stream, &*program, &counts, 1));
        drop(program);
        assert!(counts.read::<u32>().iter().all(|&count| count == 50));
    });
}

#[test]
fn too_large_a_group_is_refused_and_harms_nothing() {
    on_every_device(|rig| {
        if rig.info.profile.style == usm_kernels::Style::Lockstep {
            return skip("the interpreter runs a work-group of any size");
        }
        let size = rig.info.profile.max_group * 2;
        let (program, counts) = (rig.build(&add_step()), rig.upload(&vec![0u32; size]));
        // SAFETY: there is one number for each work-item.
        let refusal = unsafe { rig.stream.launch(&*program, &[counts.address(), 1], 1, size) };
        assert!(matches!(refusal, Err(Fault::Unsupported(why)) if why.contains("add_step")));
        add(&*rig.stream, &*program, &counts, 2);
        assert!(counts.read::<u32>().iter().all(|&count| count == 2));
    });
}

#[test]
fn a_build_error_carries_the_log() {
    on_every_device(|rig| {
        // SPIR-V takes any name, but no C compiler takes this one.
        let misnamed = Kernel { name: "not.a.name".into(), ..add_step() };
        match rig.session.build(rig.device, &misnamed) {
            Ok(_) => skip(&format!("{} is not compiled from C", rig.info.name)),
            Err(Fault::Driver(log)) => assert!(log.contains("error"), "{log}"),
            Err(other) => panic!("{other:?}"),
        }
    });
}
