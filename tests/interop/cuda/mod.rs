//! The `cuda` back end against fake libraries, so that these tests need no GPU.

mod machine;

use crate::process::a_forked_child_gets_errors;
use crate::support::{message, own_queue};
use crate::{bad_field, eventually};
use machine::{CUBLAS, DRIVER, NVRTC, get, is_on_machine, set};
use std::sync::Arc;
use usm_ndarray::{prelude::*, *};

const CPU: (i32, i32) = (1, 0);
const CUDA: (i32, i32) = (2, 0);
const CUDA_MANAGED: (i32, i32) = (13, 0);

/// A stream of another library.
const THEIR_STREAM: i64 = 77;

fn product(queue: &Queue) -> Result<()> {
    let a = UsmArray::from_ndarray(&ndarray::Array2::<f32>::ones((128, 128)), queue)?;
    a.dot(&a).eval().map(drop)
}

fn increment(queue: &Queue) -> Result<()> {
    UsmArray::from_slice(&[1, 2], queue)?.update(|a| a + 1)
}

fn problem_with(what: &str) -> Option<String> {
    Device::problems().iter().map(Error::to_string).find(|problem| problem.starts_with(what))
}

#[test]
fn libraries_that_do_not_suit_the_driver_hide_none_that_does() -> Result<()> {
    let files = [
        DRIVER,
        ("path/libcuda.so", &["STUB"]),
        ("path/libnvrtc.so", &["NVRTC=1108"]),
        ("path/libnvrtc.so.13", &["NVRTC=1300"]),
        ("venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", &["NVRTC=1208"]),
        ("path/libcublas.so", &["CUBLAS=13"]),
        ("conda/lib/libcublas.so.12", &["CUBLAS=12"]),
    ];
    if is_on_machine(&files, &[]) {
        let queue = Queue::new()?;
        assert_eq!(queue.device().driver_version(), "CUDA 12.4, NVRTC 12.8, sm_90");
        product(&queue)?;
        assert_eq!((get("cublas_version"), problem_with("cuBLAS")), (12, None));
    }
    Ok(())
}

#[test]
fn a_volta_gpu_takes_cuda_12_whatever_its_driver() -> Result<()> {
    let files = [
        (DRIVER.0, &["DRIVER=13000", "ARCHITECTURE=70"][..]),
        ("path/libcublas.so.13", &["CUBLAS=13"]),
        NVRTC,
        CUBLAS,
    ];
    if is_on_machine(&files, &[]) {
        product(&Queue::new()?)?;
        assert_eq!(get("cublas_version"), 12);
    }
    Ok(())
}

#[test]
fn a_missing_nvrtc_is_named_with_the_package_that_suits_the_driver() {
    if is_on_machine(&[DRIVER, ("path/libnvrtc.so", &["NVRTC=1300"])], &[]) {
        let said = message(Queue::new());
        assert!(
            said.contains("13.0 is too new") && said.contains("nvidia-cuda-nvrtc-cu12"),
            "{said}"
        );
    }
}

#[test]
fn a_missing_cublas_is_reported_and_our_kernel_runs() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC], &[]) {
        let problem = problem_with("cuBLAS on cuda:gpu:0").unwrap();
        assert!(problem.contains("`dot`") && problem.contains("nvidia-cublas-cu12"), "{problem}");
        product(&Queue::new()?)?;
        assert_eq!(get("launches"), 1);
    }
    Ok(())
}

#[test]
fn small_launches_become_a_graph_until_another_library_has_the_stream() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC], &[]) {
        let queue = own_queue(&Device::from_filter("cuda")?)?;
        let mut x = UsmArray::from_slice(&[1i32, 2], &queue)?;
        let mut steps =
            |count: i32, by: fn(i32) -> i32| (0..count).try_for_each(|at| x.update(|x| x + by(at)));
        steps(1000, |_| 1)?;
        queue.wait()?;
        assert_eq!((get("launches"), get("graphs"), get("node_updates")), (1000, 1, 0));
        assert!(get("graph_launches") > 20);
        steps(1000, |at| at)?;
        queue.wait()?;
        assert!(get("launches") == 2000 && get("node_updates") > 500);

        steps(3, |_| 1)?;
        assert!(queue.to_capsule().cuda_stream().is_some());
        steps(1, |_| 1)?;
        assert_eq!((get("launches"), get("graphs")), (2004, 0));
    }
    Ok(())
}

#[test]
fn the_drivers_assembler_does_not_optimise_a_negation_that_it_may_lose() -> Result<()> {
    let files = [
        (DRIVER.0, &["DRIVER=12040", "ARCHITECTURE=100"][..]),
        // Its PTX is too new for the driver.
        ("path/libnvrtc.so.12", &["NVRTC=1206"]),
        ("conda/lib/libnvrtc.so.12", &["NVRTC=1204"]),
    ];
    if is_on_machine(&files, &[]) {
        let device = Device::from_filter("cuda")?;
        assert_eq!(device.driver_version(), "CUDA 12.4, NVRTC 12.4, sm_100");
        for negates in [0, 1] {
            set("negates", negates);
            increment(&own_queue(&device)?)?;
            assert_eq!(get("unoptimised_loads"), negates);
        }
    }
    Ok(())
}

#[test]
fn cublas_without_memory_is_an_error_and_never_another_order_of_addition() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC, CUBLAS], &[]) {
        let queue = Queue::new()?;
        // `CUBLAS_STATUS_NOT_INITIALIZED` and `CUBLAS_STATUS_ALLOC_FAILED`.
        for (call, status) in [("create_status", 1), ("create_status", 3), ("gemm_status", 3)] {
            set(call, status);
            assert!(message(product(&queue)).contains("out of memory"));
            set(call, 0);
        }
        product(&queue)?;
        // `CUBLAS_COMPUTE_32F`.
        assert_eq!([get("products"), get("launches"), get("compute_type")], [1, 0, 68]);
    }
    Ok(())
}

#[test]
fn cublas_is_pedantic_when_the_environment_asks_for_tf32() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC, CUBLAS], &[("NVIDIA_TF32_OVERRIDE", "1")]) {
        product(&Queue::new()?)?;
        // `CUBLAS_COMPUTE_32F_PEDANTIC`.
        assert_eq!(get("compute_type"), 69);
    }
    Ok(())
}

#[test]
fn another_librarys_graph_capture_survives_all_that_we_do() -> Result<()> {
    if !is_on_machine(&[DRIVER, NVRTC, CUBLAS], &[]) {
        return Ok(());
    }
    set("captured_stream", THEIR_STREAM);
    set("is_busy", 1);
    let device = Device::from_filter("cuda")?;
    for _ in 0..2 {
        let queue = own_queue(&device)?;
        increment(&queue)?;
        product(&queue)?;
        for kind in crate::KINDS {
            let a = UsmArray::from_slice(&vec![7u8; 3 << 20], (&queue, kind))?;
            // SAFETY: the stream is live, and the consumer is our own queue.
            let tensor =
                a.into_dlpack(unsafe { DlpackOptions::new().stream(THEIR_STREAM as _) })?;
            assert_eq!(UsmArray::<u8, Ix1>::from_dlpack(tensor, &queue)?.to_vec()?[1 << 20], 7);
        }
        queue.trim()?;
    }
    // Only the two pinned chunks of large copies stay.
    eventually(|| (get("modules"), get("blocks")) == (0, 2));
    assert_eq!(get("invalidations"), 0);
    Ok(())
}

#[test]
fn an_adopted_stream_is_left_alone_while_it_is_captured() -> Result<()> {
    if !is_on_machine(&[DRIVER, NVRTC], &[]) {
        return Ok(());
    }
    let device = Device::from_filter("cuda")?;
    for stream in [THEIR_STREAM, 0] {
        // SAFETY: the fake driver's streams live for ever.
        let capsule = unsafe { Capsule::from_cuda_stream(&device, stream as _, ()) }?;
        let (queue, owner) = (capsule.queue().unwrap(), Arc::new(()));
        let mut a = UsmArray::<i32, _>::zeros(4, queue)?;
        // SAFETY: the owner is handed over.
        let mut a: UsmArray<i32, Ix1> =
            unsafe { UsmArray::from_interface(&a.usm_interface_mut(), (a, owner.clone())) }?;

        set("captured_stream", THEIR_STREAM);
        assert!(message(a.update(|a| a + 1)).contains("graph capture"));
        assert!(message(a.to_vec()).contains("graph capture"));
        drop(a);
        let modules = get("modules");
        increment(&own_queue(&device)?)?;
        assert_eq!((get("modules"), Arc::strong_count(&owner)), (modules + 1, 2));

        set("captured_stream", 0);
        eventually(|| Arc::strong_count(&owner) == 1);
        increment(&own_queue(&device)?)?;
        assert_eq!((get("modules"), get("invalidations")), (modules, 0));
        increment(queue)?;
    }
    Ok(())
}

#[test]
fn an_exported_block_goes_back_to_the_driver_and_not_to_the_pool() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC], &[]) {
        let queue = Queue::new()?;
        drop(UsmArray::from_slice(&[1, 2], &queue)?.into_dlpack(DlpackOptions::new())?);
        assert_eq!((queue.stats().bytes_in_use, queue.stats().bytes_cached), (0, 0));
        eventually(|| get("blocks") == 0);
    }
    Ok(())
}

#[test]
fn shared_memory_goes_out_as_managed_unless_another_type_is_asked_for() -> Result<()> {
    if !is_on_machine(&[DRIVER, NVRTC], &[]) {
        return Ok(());
    }
    let (queue, options) = (&Queue::new()?, DlpackOptions::new());
    let export = |kind, options| UsmArray::from_slice(&[1], (queue, kind))?.into_dlpack(options);
    for (kind, device) in crate::KINDS.into_iter().zip([CUDA, CUDA_MANAGED, CPU]) {
        assert_eq!(export(kind, options)?.device(), device);
    }
    for device in [CPU, CUDA, CUDA_MANAGED] {
        assert_eq!(export(UsmKind::Shared, options.device(device))?.device(), device);
        assert_eq!(export(UsmKind::Device, options.device(device)).is_ok(), device == CUDA);
    }
    assert!(message(export(UsmKind::Shared, options.device((2, 1)))).contains("(2, 1)"));

    // CuPy gives pinned memory back as `kDLCUDA`, and must be able to take it again.
    let tensor = export(UsmKind::Shared, options.device(CUDA))?;
    let back = UsmArray::<i32, Ix1>::from_dlpack(tensor, &own_queue(queue.device())?)?;
    assert_eq!(back.dlpack_device(), CUDA_MANAGED);
    Ok(())
}

/// Imports on `native` what claims to be managed memory.
fn import_managed() -> Result<UsmCow<'static, i32, Ix2>> {
    static MANAGED: [i32; 6] = [1; 6];
    let native = Queue::from_filter("native")?;
    UsmCow::from_dlpack(crate::dlpack::claim(&MANAGED, CUDA_MANAGED, &native)?, &native)
}

#[test]
fn native_takes_managed_memory_with_concurrent_access() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC], &[]) {
        assert_eq!(import_managed()?.to_vec()?, [1; 6]);
    }
    Ok(())
}

#[test]
fn native_refuses_managed_memory_without_concurrent_access_but_takes_our_pinned() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC], &[]) {
        set("lacks_concurrent_access", 1);
        assert_eq!(bad_field(import_managed()), "device");
        let ours = UsmArray::from_slice(&[1, 2], (&Queue::new()?, UsmKind::Shared))?;
        let (tensor, native) =
            (ours.into_dlpack(DlpackOptions::new())?, Queue::from_filter("native")?);
        assert_eq!(UsmArray::<i32, Ix1>::from_dlpack(tensor, &native)?.to_vec()?, [1, 2]);
    }
    Ok(())
}

#[test]
fn a_forked_child_never_calls_the_driver() -> Result<()> {
    if is_on_machine(&[DRIVER, NVRTC], &[]) {
        a_forked_child_gets_errors(&Queue::new()?)?;
    }
    Ok(())
}
