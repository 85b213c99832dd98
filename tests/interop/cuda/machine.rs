//! A fake machine with NVIDIA's libraries, which are built from `fake.c`.

use crate::support::is_rerun_with;
use libloading::Library;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

/// A library's file, below the machine's root, and the definitions that it is built with. `path` is
/// the library path, `venv` the active virtual environment, and `conda` conda's.
pub type File = (&'static str, &'static [&'static str]);

/// A driver for CUDA 12.4, with an H100.
pub const DRIVER: File = ("path/libcuda.so.1", &["DRIVER=12040", "ARCHITECTURE=90"]);
pub const NVRTC: File = ("path/libnvrtc.so.12", &["NVRTC=1204"]);
pub const CUBLAS: File = ("path/libcublas.so.12", &["CUBLAS=12"]);

/// Runs the calling test again on a machine with these files, of which the first is the driver, and
/// says whether this is that run.
pub fn is_on_machine(files: &[File], variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("USM_TEST_RERUN").is_some() {
        return true;
    }
    // SAFETY: this runs the initialisers of NVIDIA's libraries, which ask nothing of us.
    let is_installed = |name| unsafe { Library::new(name) }.map(std::mem::forget).is_ok();
    if ["libcuda.so.1", "libnvrtc.so.12", "libcublas.so.12"].into_iter().any(is_installed)
        || ["/usr/local/cuda", "/opt/cuda"].iter().any(|folder| Path::new(folder).exists())
    {
        crate::skip("the real CUDA would be found beside the fake one");
        return false;
    }
    let root = tempfile::tempdir().unwrap();
    let at = |path| root.path().join(path).into_os_string().into_string().unwrap();
    std::fs::write(at("fake.c"), include_str!("fake.c")).unwrap();
    for (number, &(file, definitions)) in files.iter().enumerate() {
        std::fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-pthread", "-o", &at(file), &at("fake.c")]);
        cc.args(definitions.iter().map(|definition| format!("-D{definition}")));
        let uses_driver = number > 0 && definitions != ["STUB"];
        assert!(cc.args(uses_driver.then(|| at(files[0].0))).status().unwrap().success());
    }
    let (path, venv, conda) = (at("path"), at("venv"), at("conda"));
    let own = [("LD_LIBRARY_PATH", &*path), ("VIRTUAL_ENV", &venv), ("CONDA_PREFIX", &conda)];
    let fixed = [("USM_DEVICE", "cuda"), ("USM_CACHE_DIR", "off"), ("NVIDIA_TF32_OVERRIDE", "0")];
    let cleared = ["CUDA_HOME", "CUDA_PATH", "HOME", "PATH", "PYTHONPATH", "USM_PROFILE"];
    is_rerun_with(&[&own[..], &fixed, &cleared.map(|name| (name, "")), variables].concat())
}

fn variable(name: &str) -> &'static AtomicI64 {
    // SAFETY: it is the fake driver, which is never unloaded, and whose variables are atomic.
    unsafe {
        let driver = Box::leak(Box::new(Library::new("libcuda.so.1").unwrap()));
        &**driver.get::<*const AtomicI64>(format!("fake_{name}")).unwrap()
    }
}

/// Reads one of the fake driver's variables.
pub fn get(name: &str) -> i64 {
    variable(name).load(SeqCst)
}

/// Writes one of the fake driver's variables.
pub fn set(name: &str, value: i64) {
    variable(name).store(value, SeqCst);
}
