//! What the back end makes of the answers that GPU drivers give, emulated by `fake` over whatever
//! runtime is present. The answers follow the sources of Intel's compute-runtime, AMD's clr and
//! Mesa's rusticl.

mod fake;

use crate::backend::tests::{is_rerun, rerun, skip};
use crate::prelude::*;
use crate::{Backend, DeviceType, Error, Result};
use fake::{SCRIPT, Script};
use opencl_sys::*;
use std::io::Write;
use usm_kernels::ir::{Builder, Builtin, Ty, validate};

/// Runs `test` in a process of its own, on the first OpenCL device behind the fake driver.
fn with_driver(script: Script, test: impl FnOnce(&Queue) -> Result<()>) {
    if is_rerun() {
        fake::install(script);
        return test(&Queue::from_filter("opencl").unwrap()).unwrap();
    }
    let filter = std::env::var("USM_DEVICE").unwrap_or_default().to_lowercase();
    if !filter.is_empty() && !filter.contains("opencl") {
        return skip("USM_DEVICE names another back end");
    }
    if let Err(error) = Device::from_filter("opencl") {
        let required = std::env::var("USM_TEST_REQUIRE").unwrap_or_default();
        assert!(!required.contains("opencl"), "{error}");
        return skip(&error.to_string());
    }
    let settings = [("USM_DEVICE", ""), ("USM_PROFILE", ""), ("USM_CACHE_DIR", "off")];
    let output = rerun(&settings.map(|(name, value)| (name, value.as_ref())));
    let [said, complaints] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success() && said.contains("1 passed"), "{said}{complaints}");
    _ = std::io::stderr().write_all(&output.stderr);
}

fn answer(name: cl_uint, value: u64) -> (cl_uint, Vec<u8>) {
    (name, value.to_ne_bytes().into())
}

/// A GPU of the platform with this name, which allocates up to 1,000,000 bytes unasked.
fn gpu(platform: &str) -> Script {
    let answers = vec![
        (CL_PLATFORM_NAME, platform.into()),
        answer(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU),
        answer(CL_DEVICE_MAX_COMPUTE_UNITS, 96),
        answer(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, 16),
        answer(CL_DEVICE_NUM_THREADS_PER_EU_INTEL, 7),
        answer(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 1_000_000),
    ];
    Script { answers, allocation_limit: Some(1_000_000), ..Script::default() }
}

fn returning(codes: &[cl_int]) {
    SCRIPT.lock().codes = codes.iter().copied().collect();
}

#[test]
fn a_command_that_is_not_queued_leaves_the_queue_working() {
    with_driver(Script::default(), |queue| {
        let mut a = UsmArray::from_slice(&[1, 2, 3], queue)?;
        // Full memory is tried once more, after the pools are emptied.
        returning(&[CL_OUT_OF_RESOURCES]);
        a.update(|a| a + 1)?;
        returning(&[CL_OUT_OF_RESOURCES]);
        assert_eq!(a.to_vec()?, [2, 3, 4]);
        for (codes, words) in [
            (&[CL_OUT_OF_RESOURCES; 2][..], "out of memory"),
            (&[CL_INVALID_WORK_GROUP_SIZE], "CL_INVALID_WORK_GROUP_SIZE"),
            (&[CL_INVALID_VALUE], "CL_INVALID_VALUE"),
        ] {
            returning(codes);
            assert!(a.update(|a| a + 1).unwrap_err().to_string().contains(words));
            returning(codes);
            assert!(a.to_vec().unwrap_err().to_string().contains(words));
            assert_eq!(a.to_vec()?, [2, 3, 4]);
        }
        Ok(())
    });
}

#[test]
fn out_of_resources_behind_failed_work_ends_the_queue() {
    with_driver(Script::default(), |queue| {
        let mut a = UsmArray::from_slice(&[1, 2, 3], queue)?;
        // The first launch on a queue is waited for, so the second is the one left pending.
        (0..2).try_for_each(|_| a.update(|a| a + 1))?;
        returning(&[CL_OUT_OF_RESOURCES]);
        SCRIPT.lock().has_hung = true;
        let error = a.update(|a| a + 1).unwrap_err().to_string();
        assert!(error.contains("queued work failed"), "{error}");
        SCRIPT.lock().has_hung = false;
        assert_eq!(a.to_vec().unwrap_err().to_string(), error);
        Ok(())
    });
}

#[test]
fn a_launch_of_over_2_to_the_32_work_items_is_split_and_keeps_its_group_ids() {
    const SIZE: usize = 1024;
    const GROUPS: usize = (1 << 32) / SIZE + 3;
    with_driver(Script::default(), |queue| {
        // The last eight groups, which straddle the split, each add their id to an element.
        let b = Builder::new("last_groups", Some(SIZE), false);
        let out = b.buffer_param(Ty::I32, true);
        let at = b.builtin(Builtin::GroupId, Ty::U64).convert(Ty::I64) - (GROUPS - 8);
        b.when(at.ge(0), || {
            b.when(b.builtin(Builtin::LocalId, Ty::I32).eq(0), || {
                out.store(at, out.load(at) + b.builtin(Builtin::GroupId, Ty::I32));
            });
        });
        let kernel = b.finish();
        validate(&super::split::with_group_offset(&kernel)).unwrap();
        let (kernel, ids) = (queue.compile(&kernel)?, UsmArray::from_slice(&[0i32; 8], queue)?);
        let address = crate::backend::DeviceAddress(ids.as_ptr() as u64);
        let args = [crate::runtime::Argument::Address(address)];
        let size = crate::runtime::LaunchSize::new(GROUPS, SIZE);
        // SAFETY: the kernel takes one buffer, and accesses its eight elements.
        let launch =
            || queue.submission(false, |to| unsafe { to.launch(&kernel, args.into_iter(), size) });
        launch()?;
        assert_eq!(ids.to_vec()?, Vec::from_iter((GROUPS - 8..GROUPS).map(|id| id as i32)));
        assert_eq!(SCRIPT.lock().launches, [(1 << 32) - SIZE, 4 * SIZE]);

        // To try again would run the first part twice.
        returning(&[CL_SUCCESS, CL_OUT_OF_RESOURCES]);
        assert!(launch().unwrap_err().to_string().contains("a launch stopped after"));
        assert!(SCRIPT.lock().launches.len() == 3 && ids.to_vec().is_err());
        Ok(())
    });
}

#[test]
fn memory_of_a_device_outside_the_context_is_not_ours() {
    with_driver(Script::default(), |queue| {
        let platform = super::platforms().unwrap().swap_remove(0);
        let session = platform.create_session(&[0]).unwrap();
        if session.dlpack_type(UsmKind::Device) != crate::backend::dlpack::ONE_API {
            skip(&format!("{} has no USM", queue.device()));
            return Ok(());
        }
        let start = session.allocate(0, 64, UsmKind::Device).unwrap().as_ptr();
        assert_eq!(session.locate(start).unwrap().device, Some(0));
        SCRIPT.lock().has_foreign_owner = true;
        assert_eq!(session.locate(start), None);
        Ok(())
    });
}

#[test]
fn an_intel_gpu_takes_blocks_past_its_limit_and_counts_xe_cores() {
    with_driver(gpu("Intel(R) OpenCL Graphics"), |queue| {
        let (device, profile) = (queue.device(), queue.device().profile());
        assert_eq!(device.max_allocation_bytes(), device.memory_bytes());
        assert_eq!((device.compute_units(), profile.compute_units), (96, 6));
        assert_eq!(profile.resident_items(), 96 * 7 * 16);
        assert_eq!(UsmArray::from_elem(3_000_000, 7u8, queue)?.get(2_999_999)?, 7);
        let builds = SCRIPT.lock().builds.clone();
        assert!(!builds.is_empty() && builds.iter().all(|it| it.contains(fake::LARGE_BLOCKS)));
        assert_eq!(Queue::new()?.device().device_type(), DeviceType::Gpu);
        Ok(())
    });
}

#[test]
fn another_gpu_names_its_limit_and_shows_that_it_flushes_subnormals() {
    let mut script = gpu("rusticl");
    script.answers.push(answer(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN));
    with_driver(script, |queue| {
        assert!(!queue.device().has_f32_subnormals());
        assert_eq!(queue.device().profile().resident_items(), 96 * 2048);
        let error = UsmArray1::<u8>::zeros(1_000_001, queue).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { limit: Some(1_000_000), .. }));
        assert!(error.to_string().contains("largest block is 1000000 bytes"), "{error}");
        // The pool would round this up past the limit.
        UsmArray1::<u8>::ones(999_999, (queue, UsmKind::Shared))?;
        assert!(SCRIPT.lock().builds.iter().all(|it| !it.contains("intel")));
        Ok(())
    });
}

#[test]
fn a_gpu_with_no_f64_is_used_only_when_it_is_named() {
    with_driver(Script { hidden_extension: "cl_khr_fp64", ..gpu("Intel(R) OpenCL") }, |queue| {
        assert!(!queue.device().has_f64() && queue.device().has_f32_subnormals());
        assert_eq!(Device::from_filter("opencl:gpu")?, *queue.device());
        let default = Queue::new()?;
        assert!(default.device().backend() != Backend::OpenCl && default.device().has_f64());
        Ok(())
    });
}
