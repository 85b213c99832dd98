//! What to install for OpenCL, by the names of this operating system's packages.

/// The ICD loader, then the drivers for an Intel GPU, an AMD GPU and a CPU.
type Packages = [&'static str; 4];

/// The packages of the first distribution that is known. `ids` are the `ID` and `ID_LIKE` of
/// `/etc/os-release`.
fn packages(ids: &[String]) -> Packages {
    let known = ids.iter().find_map(|id| match id.as_str() {
        "debian" | "ubuntu" => {
            Some(["ocl-icd-libopencl1", "intel-opencl-icd", "ROCm", "pocl-opencl-icd"])
        }
        "fedora" => Some(["ocl-icd", "intel-opencl", "rocm-opencl", "pocl"]),
        "arch" => Some(["ocl-icd", "intel-compute-runtime", "rocm-opencl-runtime", "pocl"]),
        "suse" => Some(["libOpenCL1", "intel-opencl", "ROCm", "pocl"]),
        _ => None,
    });
    known.unwrap_or(["ocl-icd", "Intel's compute-runtime", "ROCm", "PoCL"])
}

fn for_system(os: &str, ids: &[String], needs_loader: bool) -> String {
    match os {
        "macos" => {
            "macOS has only OpenCL 1.2, which lacks shared virtual memory: use native".into()
        }
        "windows" => "install the GPU's graphics driver from Intel or AMD, which includes OpenCL, \
            or Intel's CPU Runtime for OpenCL Applications"
            .into(),
        _ => {
            let [loader, intel, amd, cpu] = packages(ids);
            let loader = if needs_loader { format!("{loader}, and ") } else { String::new() };
            format!(
                "install {loader}the device's OpenCL driver, such as {intel} for an Intel GPU, \
                 {amd} for an AMD GPU or {cpu} for a CPU"
            )
        }
    }
}

/// How to get a driver, and the ICD loader too if that is missing.
pub(super) fn install(needs_loader: bool) -> String {
    let mut ids = vec![sysinfo::System::distribution_id()];
    ids.extend(sysinfo::System::distribution_id_like());
    for_system(std::env::consts::OS, &ids, needs_loader)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_debians_family_is_told_of_debians_packages() {
        let advice = |os, ids: &str| {
            for_system(os, &ids.split(' ').map(String::from).collect::<Vec<_>>(), true)
        };
        assert!(advice("linux", "linuxmint ubuntu debian").contains("ocl-icd-libopencl1, and"));
        for (os, ids, word) in [
            ("linux", "rocky rhel centos fedora", "rocm-opencl "),
            ("linux", "manjaro arch", "intel-compute-runtime"),
            ("linux", "nixos", "PoCL"),
            ("windows", "windows", "graphics driver"),
            ("macos", "macos", "use native"),
        ] {
            let advice = advice(os, ids);
            assert!(advice.contains(word) && !advice.contains("opencl-icd"), "{advice}");
        }
    }
}
