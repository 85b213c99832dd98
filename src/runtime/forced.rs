//! `USM_PROFILE`, which makes a device emulate another.
//!
//! It is a comma list of `gpu`, `cpu`, `cuda`, `no-f64`, `no-f16`, `group=N`, `local=BYTES`,
//! `arguments=BYTES` and `subgroup=N`. A limit can only be lowered, and no further than OpenCL lets
//! a device go. Only a device that emulates GPUs, such as `native`, can have sub-groups that its
//! hardware lacks, so elsewhere `cuda` means `gpu`.

use crate::backend::DeviceInfo;
use usm_kernels::{Profile, Style};

/// Enough multiprocessors that the planner splits rows as it would on a real GPU.
const EMULATED_UNITS: usize = 4;

/// The least that OpenCL allows, in its embedded profile.
const MIN_LOCAL_BYTES: usize = 1024;
const MIN_ARGUMENT_BYTES: usize = 256;

/// The widest that any GPU has.
const MAX_SUBGROUP: usize = 128;

/// Changes a device's properties as the variable says. An unknown word makes it unusable.
pub(super) fn apply(text: &str, info: &mut DeviceInfo) {
    let style = info.profile.style;
    for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        if change(info, word).is_none() {
            info.unusable = Some(format!("USM_PROFILE holds {word:?}, which is not understood"));
        }
    }
    // A device that emulates another must run that one's kernels.
    info.uses_libraries &= info.profile.style == style;
}

fn change(info: &mut DeviceInfo, word: &str) -> Option<()> {
    let (name, number) = match word.split_once('=') {
        Some((name, number)) => (name, Some(number.parse::<usize>().ok()?)),
        None => (word, None),
    };
    let (profile, emulates) = (&mut info.profile, info.capabilities.emulates_gpus);
    match (name, number) {
        ("cuda", None) if emulates => {
            let cuda = Profile::cuda(EMULATED_UNITS);
            *profile = Profile {
                max_group: profile.max_group.min(cuda.max_group),
                local_bytes: profile.local_bytes.min(cuda.local_bytes),
                argument_bytes: profile.argument_bytes.min(cuda.argument_bytes),
                f64: profile.f64,
                half_conversions: profile.half_conversions,
                ..cuda
            };
        }
        ("gpu" | "cuda", None) => {
            profile.style = Style::Gpu;
            profile.compute_units = profile.compute_units.max(EMULATED_UNITS);
        }
        ("cpu", None) => profile.style = Style::Cpu,
        ("no-f64", None) => profile.f64 = false,
        ("no-f16", None) => (info.f16, profile.half_conversions) = (false, false),
        ("group", Some(n)) if n.is_power_of_two() => profile.max_group = profile.max_group.min(n),
        ("local", Some(n @ MIN_LOCAL_BYTES..)) => profile.local_bytes = profile.local_bytes.min(n),
        ("arguments", Some(n @ MIN_ARGUMENT_BYTES..)) => {
            profile.argument_bytes = profile.argument_bytes.min(n)
        }
        ("subgroup", Some(0)) => profile.subgroup = None,
        ("subgroup", Some(n @ ..=MAX_SUBGROUP)) if n.is_power_of_two() => {
            profile.subgroup = if emulates { Some(n) } else { profile.subgroup.min(Some(n)) };
        }
        _ => return None,
    }
    Some(())
}
