//! The `usm-info` program.

use serde_json::Value;
use std::process::Command;
use usm_ndarray::{Device, Queue};

/// The exit status, and all that it printed.
fn run(arguments: &[&str], variables: &[(&str, &str)]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_usm-info"));
    let output = command.args(arguments).envs(variables.iter().copied()).output().unwrap();
    assert!(output.stdout.is_empty() || output.stderr.is_empty(), "printed unasked: {output:?}");
    let said = if output.stdout.is_empty() { output.stderr } else { output.stdout };
    (output.status.code().unwrap(), String::from_utf8(said).unwrap())
}

#[test]
fn it_lists_and_checks_every_device_and_marks_the_default() {
    let default = Queue::new().unwrap().device().filter_string();
    let (status, text) = run(&[], &[]);
    assert!(status == 0 && text.contains(&format!("{default} (default)\n")), "{text}");

    let (status, json) = run(&["--json", "--check"], &[]);
    let report: Value = serde_json::from_str(&json).unwrap();
    assert!(status == 0 && report["default"] == default, "{json}");
    assert_eq!(report["devices"].as_array().unwrap().len(), Device::all().len());
    for (at, device) in Device::all().iter().enumerate() {
        let entry = &report["devices"][at];
        assert_eq!(entry["filter"], device.filter_string());
        assert_eq!(entry["has_f32_subnormals"], device.has_f32_subnormals());
        assert_eq!(entry["check"]["passed"], true);
        assert!(text.contains(device.name()));
    }
}

#[test]
fn it_says_why_a_device_or_the_default_is_missing() {
    let (status, json) = run(&["--json"], &[("USM_PROFILE", "a\"b"), ("USM_DEVICE", "native")]);
    let report: Value = serde_json::from_str(&json).unwrap();
    assert!(status == 1 && report["default"].is_null(), "{json}");
    let mut problems = report["problems"].as_array().unwrap().iter();
    let native =
        problems.find(|it| it["what"].as_str().unwrap().starts_with("native:cpu:0")).unwrap();
    assert!(native["reason"].as_str().unwrap().contains(r#"USM_PROFILE holds "a\"b""#));

    let (status, text) = run(&[], &[("USM_DEVICE", "quantum")]);
    assert!(status == 1 && text.contains("native:cpu:0\n") && text.contains("quantum"), "{text}");
}

#[cfg(all(feature = "opencl", target_os = "linux"))]
#[test]
fn it_says_what_to_install() {
    let no_drivers = crate::Folder::new();
    let vendors = no_drivers.path("").into_os_string().into_string().unwrap();
    let hidden = [("OCL_ICD_VENDORS", &*vendors), ("OCL_ICD_FILENAMES", ""), ("USM_DEVICE", "")];
    let (status, text) = run(&[], &hidden);
    assert!(status == 0 && text.contains("opencl: not available"), "{text}");
    assert!(text.to_lowercase().contains("pocl"), "{text}");
}

#[test]
fn it_has_help_and_refuses_other_options() {
    let (status, help) = run(&["--help"], &[]);
    assert!(status == 0 && help.contains("--check") && help.contains("--json"));
    let (status, complaint) = run(&["--jsno"], &[]);
    assert!(status == 2 && complaint.contains("--jsno"));
}
