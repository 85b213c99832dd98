//! Builds every operator and every template for every kind of device, and validates the code with
//! external tools, because drivers accept a broken kernel silently.
//!
//! A missing tool is reported as skipped, or fails the test if `USM_TEST_REQUIRE` names it:
//! `spirv-val` or `nvrtc`.

mod checks;
#[allow(dead_code, reason = "there is no driver to suit")]
#[path = "../../../src/backend/cuda/nvrtc.rs"]
mod nvrtc;
mod operators;
mod templates;

use usm_kernels::emit::{Dialect, Vulkan, c_source};
use usm_kernels::ir::{Builder, Kernel, Stmt, Ty};
use usm_kernels::{Profile, Style};

/// A kernel, and what it was built from.
struct Case {
    label: String,
    kernel: Kernel,
    has_f64_operand: bool,
}

fn opencl(style: Style) -> Profile {
    Profile { style, subgroup: None, half_conversions: false, ..Profile::cuda(1) }
}

#[test]
fn operators_are_valid_for_opencl() {
    // An operator's code depends on no part of the profile in which the two styles differ.
    checks::opencl(&operators::cases(&opencl(Style::Cpu)));
}

#[test]
fn operators_are_valid_for_cuda() {
    checks::cuda(&operators::cases(&Profile::cuda(132)));
}

#[test]
fn templates_are_valid_for_an_opencl_cpu() {
    checks::opencl(&templates::cases(&opencl(Style::Cpu)));
}

#[test]
fn templates_are_valid_for_an_opencl_gpu() {
    checks::opencl(&templates::cases(&opencl(Style::Gpu)));
}

#[test]
fn templates_are_valid_with_volatile_loads() {
    let mut cases = templates::cases(&opencl(Style::Cpu));
    cases.retain(|case| !case.kernel.locals.is_empty());
    cases.iter_mut().for_each(|case| case.kernel.volatile_loads = true);
    checks::opencl(&cases);
}

#[test]
fn templates_are_valid_for_cuda() {
    checks::cuda(&templates::cases(&Profile::cuda(132)));
}

#[test]
fn operators_are_valid_for_vulkan() {
    let target = Vulkan {
        push_words: 64,
        keeps_subnormals: [true; 2],
        sets_rounding: true,
        is_llvmpipe: true,
        is_nvidia: false,
    };
    checks::vulkan(&operators::cases(&opencl(Style::Gpu)), target);
}

#[test]
fn templates_are_valid_for_vulkan() {
    let target = Vulkan {
        push_words: 32,
        keeps_subnormals: [false; 2],
        sets_rounding: false,
        is_llvmpipe: false,
        is_nvidia: true,
    };
    let profile = Profile { half_conversions: false, ..Profile::cuda(132) };
    checks::vulkan(&templates::cases(&profile), target);
}

#[test]
fn templates_are_valid_for_a_lockstep_device() {
    checks::ir(&templates::cases(&opencl(Style::Lockstep)));
}

#[test]
fn nvrtc_makes_ptx_for_a_gpu_newer_than_it_knows() {
    let Some(nvrtc) = checks::tool("nvrtc", nvrtc::Nvrtc::load()) else { return };
    let image = nvrtc.compiler(9999).unwrap().compile("__global__ void empty() {}").unwrap();
    assert!(String::from_utf8_lossy(&image).contains(".target sm_") && image.ends_with(&[0]));
    assert!(nvrtc.compiler(20).is_err_and(|why| why.contains("sm_20")));
}

#[test]
fn nvrtc_gives_its_log_for_a_broken_kernel() {
    let Some(nvrtc) = checks::tool("nvrtc", nvrtc::Nvrtc::load()) else { return };
    let log = nvrtc.compiler(90).unwrap().compile("__global__ void f() { absent(); }").unwrap_err();
    assert!(log.contains("absent"), "{log}");
}

#[test]
fn a_negation_that_the_optimiser_finds_is_not_left_to_the_assembler() {
    let Some(nvrtc) = checks::tool("nvrtc", nvrtc::Nvrtc::load()) else { return };
    let source = r#"extern "C" __global__ void k(int *p) {
        p[0] = max(max(p[0], p[1] - (p[1] + p[2])), p[3]);
    }"#;
    let (ampere, hopper) = (nvrtc.compiler(80).unwrap(), nvrtc.compiler(90).unwrap());
    assert!(ampere.optimised(source).unwrap().is_some());
    assert_eq!(hopper.optimised(source), Ok(None));
    assert!(hopper.compile(source).unwrap().starts_with(b"\x7fELF"));

    let future = nvrtc.compiler(9999).unwrap();
    let may_optimise = |source| future.driver_may_optimise(&future.compile(source).unwrap());
    assert!(!may_optimise(source) && may_optimise("__global__ void empty() {}"));
}

#[test]
fn nvrtc_keeps_a_loop_that_may_not_end() {
    let Some(nvrtc) = checks::tool("nvrtc", nvrtc::Nvrtc::load()) else { return };
    for local_words in [0, Profile::cuda(1).local_bytes / 4] {
        let b = Builder::new("spin", None, true);
        let x = b.scalar_param(Ty::U32);
        b.repeat(|| x.ne(0), || {});
        let mut kernel = b.finish();
        kernel.locals.extend((local_words > 0).then_some((Ty::U32, local_words)));
        for stmt in &mut kernel.body {
            if let Stmt::While { is_bounded, .. } = stmt {
                *is_bounded = false;
            }
        }
        let source = c_source(&kernel, Dialect::Cuda).unwrap();
        let ptx = nvrtc.compiler(9999).unwrap().compile(&source).unwrap();
        let ptx = String::from_utf8_lossy(&ptx);
        assert!(ptx.contains("ld.volatile.shared") && ptx.contains("bra"), "{ptx}");
        nvrtc.compiler(90).unwrap().compile(&source).unwrap();
    }
}
