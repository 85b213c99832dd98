//! The checks that a kernel must pass: the IR's validator, `spirv-val` and NVRTC.

use crate::Case;
use crate::nvrtc::Nvrtc;
use rspirv::binary::Disassemble;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, ExecutionMode};
use std::io::Write;
use std::process::{Command, Stdio};
use usm_kernels::emit::{Dialect, Vulkan, c_source, spirv, vulkan_spirv};
use usm_kernels::ir::{Kernel, validate};

/// NVRTC's start-up costs as much as a few kernels, and a log names the line of any error.
const KERNELS_PER_COMPILATION: usize = 32;
/// OpenCL 2.1 is the first version that takes SPIR-V, and takes only 1.0.
const OPENCL: &str = "opencl2.1";

/// The tool, if it was found. Otherwise this reports that its checks are skipped, or fails if
/// `USM_TEST_REQUIRE` names it.
pub fn tool<T>(name: &str, found: Result<T, String>) -> Option<T> {
    let required = std::env::var("USM_TEST_REQUIRE").unwrap_or_default();
    let skip = |why| {
        assert!(!required.split(',').any(|word| word == name), "{name} is required: {why}");
        // The test harness would swallow `eprintln!`.
        _ = writeln!(std::io::stderr(), "SKIPPED the checks with {name}: {why}");
    };
    found.map_err(skip).ok()
}

pub fn ir(cases: &[Case]) {
    assert!(!cases.is_empty());
    for Case { label, kernel, .. } in cases {
        validate(kernel).unwrap_or_else(|why| panic!("{label}: {why}\n{kernel}"));
    }
}

pub fn opencl(cases: &[Case]) {
    ir(cases);
    let has_validator = has_spirv_val();
    for Case { label, kernel, has_f64_operand } in cases {
        let words = spirv(kernel).unwrap_or_else(|why| panic!("{label}: {why}"));
        let module = rspirv::dr::load_words(&words).unwrap();
        let (ours, theirs) =
            (usm_kernels::emit::spirv_assembly(kernel).unwrap(), module.disassemble());
        let theirs = theirs.lines().filter(|line| !line.starts_with(';'));
        assert_eq!(ours.lines().count(), theirs.clone().count(), "{label}");
        for (ours, theirs) in ours.split_whitespace().zip(theirs.flat_map(str::split_whitespace)) {
            let is_same_number = ours.parse::<f64>().is_ok_and(|x| theirs.parse() == Ok(x));
            assert!(ours == theirs || is_same_number, "{label}: {ours} is not {theirs}");
        }
        let declares = |what| module.global_inst_iter().any(|line| line.operands.contains(&what));
        assert!(declares(Operand::ExecutionMode(ExecutionMode::ContractionOff)), "{label}");
        let source =
            c_source(kernel, Dialect::OpenCl).unwrap_or_else(|why| panic!("{label}: {why}"));
        if !has_f64_operand {
            assert!(!declares(Operand::Capability(Capability::Float64)), "{label} needs f64");
            assert!(!source.contains("double") && !source.contains("fp64"), "{label} needs f64");
        }
        if has_validator {
            spirv_val(&words, OPENCL).unwrap_or_else(|why| panic!("{label}: {why}"));
        }
    }
}

pub fn vulkan(cases: &[Case], target: Vulkan) {
    ir(cases);
    let has_validator = has_spirv_val();
    for Case { label, kernel, has_f64_operand } in cases {
        let words = vulkan_spirv(kernel, target).unwrap_or_else(|why| panic!("{label}: {why}"));
        let (module, float64) =
            (rspirv::dr::load_words(&words).unwrap(), Operand::Capability(Capability::Float64));
        assert!(
            *has_f64_operand || module.capabilities.iter().all(|it| it.operands[0] != float64),
            "{label} needs f64"
        );
        if has_validator {
            spirv_val(&words, "vulkan1.2").unwrap_or_else(|why| panic!("{label}: {why}"));
        }
    }
}

fn has_spirv_val() -> bool {
    let version = Command::new("spirv-val").arg("--version").output();
    tool("spirv-val", version.map_err(|error| format!("{error}: install spirv-tools"))).is_some()
}

fn spirv_val(words: &[u32], environment: &str) -> Result<(), String> {
    let mut child = Command::new("spirv-val")
        .args(["--target-env", environment, "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

pub fn cuda(cases: &[Case]) {
    ir(cases);
    // Each kernel brings the same prelude, so each gets a namespace, and a name of its own.
    let source = |(number, Case { label, kernel, .. }): (usize, &Case)| {
        let renamed = Kernel { name: format!("{}_{number}", kernel.name), ..kernel.clone() };
        let source =
            c_source(&renamed, Dialect::Cuda).unwrap_or_else(|why| panic!("{label}: {why}"));
        format!("namespace case_{number} {{\n#line 1 \"{label}\"\n{source}}}\n")
    };
    let sources: Vec<String> = cases.iter().enumerate().map(source).collect();
    let Some(nvrtc) = tool("nvrtc", Nvrtc::load()) else { return };
    let compiler = nvrtc.compiler(90).unwrap();
    // A namespace could hide a clash between the prelude and NVRTC's own names.
    let bare = c_source(&cases[0].kernel, Dialect::Cuda).unwrap();
    for source in sources.chunks(KERNELS_PER_COMPILATION).map(<[_]>::concat).chain([bare]) {
        let image = compiler.optimised(&source).unwrap_or_else(|log| panic!("{log}"));
        assert!(image.expect("none of ours needs the slow way").starts_with(b"\x7fELF"));
    }
}

#[test]
fn spirv_val_refuses_a_damaged_module() {
    if has_spirv_val() {
        let words = spirv(&Kernel { name: "empty".into(), ..Kernel::default() }).unwrap();
        assert_eq!(spirv_val(&words, OPENCL), Ok(()));
        assert!(spirv_val(&words[..words.len() - 1], OPENCL).is_err());
    }
}
