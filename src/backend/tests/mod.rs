//! What every back end must do, with one body for all the devices that are present.
//!
//! A back end with no usable device is skipped aloud, unless `USM_TEST_REQUIRE` names it.

mod atomics;
#[cfg(target_pointer_width = "64")]
pub(crate) mod disjoint;
mod exit;
mod launches;
mod memory;
mod templates;

use super::*;
use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Output};
use std::sync::{Arc, LazyLock};
use usm_kernels::ir::{Builder, Builtin, Kernel, Ty, Val, validate};

const KINDS: [UsmKind; 3] = [UsmKind::Device, UsmKind::Shared, UsmKind::Host];

/// Every usable device, or those of the back end that `USM_DEVICE` names, as a platform and a
/// position in it.
static DEVICES: LazyLock<Vec<(Arc<dyn Platform>, usize)>> = LazyLock::new(|| {
    let required = std::env::var("USM_TEST_REQUIRE").unwrap_or_default();
    let mut all = Vec::new();
    let filter = std::env::var("USM_DEVICE").unwrap_or_default().to_lowercase();
    let named = Backend::ALL.iter().find(|backend| filter.contains(&backend.to_string()));
    for &backend in Backend::ALL.iter().filter(|&backend| named.is_none_or(|it| it == backend)) {
        let (before, mut why) = (all.len(), String::new());
        for platform in platforms(backend).clone().map_err(|error| why = error).unwrap_or_default()
        {
            for (position, info) in platform.devices().iter().enumerate() {
                match &info.unusable {
                    Some(reason) => why = format!("{}: {reason}", info.name),
                    None => all.push((platform.clone(), position)),
                }
            }
        }
        if all.len() == before {
            assert!(!required.split(',').any(|word| word == backend.to_string()), "{why}");
            // The test harness would swallow `eprintln!`.
            _ = writeln!(std::io::stderr(), "SKIPPED the {backend} back end: {why}");
        }
    }
    all
});

/// A new session and stream on one device.
struct Rig {
    info: &'static DeviceInfo,
    device: usize,
    stream: Box<dyn Stream>,
    session: Arc<dyn Session>,
}

fn on_every_device(test: impl Fn(&Rig)) {
    for (platform, device) in DEVICES.iter() {
        test(&Rig::new(platform, *device));
    }
}

/// Says that the calling test checked nothing of something, and why.
pub(crate) fn skip(why: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_string();
    // The test harness would swallow `eprintln!`.
    _ = writeln!(std::io::stderr(), "SKIPPED {test}: {why}");
}

const RERUN: &str = "USM_TEST_RERUN";

/// Runs the calling test again in a process of its own, with these variables.
pub(crate) fn rerun(variables: &[(&str, &OsStr)]) -> Output {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]).env(RERUN, "1");
    child.envs(variables.iter().copied()).output().unwrap()
}

/// Whether this is such a process.
pub(crate) fn is_rerun() -> bool {
    std::env::var_os(RERUN).is_some()
}

/// Whether the calling test is alone in its process. If not, it has passed in one where it was.
pub(crate) fn is_alone() -> bool {
    if is_rerun() {
        return true;
    }
    let output = rerun(&[]);
    let ran = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(output.status.success() && ran, "{output:?}");
    _ = std::io::stderr().write_all(&output.stderr);
    false
}

/// A number that any bits are valid for.
trait Plain: Copy + Default {}
impl Plain for u8 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for f32 {}

/// A block that is freed when it is dropped.
struct Memory<'r> {
    rig: &'r Rig,
    block: Block,
}

impl Rig {
    fn new(platform: &'static Arc<dyn Platform>, device: usize) -> Self {
        let (info, session) =
            (&platform.devices()[device], platform.create_session(&[device]).unwrap());
        println!("on {} ({})", info.name, info.driver);
        Self { info, device, stream: session.stream(device).unwrap(), session }
    }

    /// Returns `None`, and says so, if the device lacks the kind.
    fn allocate(&self, bytes: usize, kind: UsmKind) -> Option<Memory<'_>> {
        match self.session.allocate(self.device, bytes, kind) {
            Err(Fault::Unsupported(_)) if kind != UsmKind::Device => {
                skip(&format!("{} has no {kind} memory", self.info.name));
                None
            }
            start => {
                let block = Block { start: start.unwrap(), bytes, kind, device: Some(self.device) };
                Some(Memory { rig: self, block })
            }
        }
    }

    fn upload<T: Plain>(&self, values: &[T]) -> Memory<'_> {
        let memory = self.allocate(size_of_val(values), UsmKind::Device).unwrap();
        memory.write(values);
        memory
    }

    fn build(&self, kernel: &Kernel) -> Box<dyn Program> {
        validate(kernel).unwrap();
        self.session.build(self.device, kernel).unwrap()
    }
}

impl Memory<'_> {
    fn address(&self) -> u64 {
        self.block.start.address().bits()
    }

    /// Queues a copy of all of `source`.
    fn copy_from(&self, source: &Self) {
        let (to, from) = (self.block.start.address(), source.block.start.address());
        assert_eq!(self.block.bytes, source.block.bytes);
        // SAFETY: two blocks of one size, which wait for the stream before they are freed.
        unsafe { self.rig.stream.copy(Transfer::DeviceToDevice { to, from }, self.block.bytes) }
            .unwrap();
    }

    fn write<T: Plain>(&self, values: &[T]) {
        let Block { start, bytes, .. } = self.block;
        assert_eq!(size_of_val(values), bytes);
        let (to, from) = (start.address(), values.as_ptr().cast());
        // SAFETY: both sides have this size.
        unsafe { self.rig.stream.copy(Transfer::HostToDevice { to, from }, bytes) }.unwrap();
    }

    fn read<T: Plain>(&self) -> Vec<T> {
        let Block { start, bytes, .. } = self.block;
        let mut values = vec![T::default(); bytes.div_ceil(size_of::<T>())];
        let (to, from) = (values.as_mut_ptr().cast(), start.address());
        // SAFETY: both sides have this size, and any bits are valid.
        unsafe { self.rig.stream.copy(Transfer::DeviceToHost { to, from }, bytes) }.unwrap();
        values
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        _ = self.rig.stream.wait();
        // SAFETY: the session gave this block, and the stream is idle.
        unsafe { self.rig.session.free(self.block) };
    }
}

/// A kernel whose body is given the work-item's position in the launch.
fn kernel(name: &str, body: impl for<'b> FnOnce(&'b Builder, Val<'b>)) -> Kernel {
    let b = Builder::new(name, None, false);
    let [group, size, lane] = [Builtin::GroupId, Builtin::GroupSize, Builtin::LocalId]
        .map(|builtin| b.builtin(builtin, Ty::I32));
    body(&b, group * size + lane);
    b.finish()
}

#[test]
fn a_device_describes_itself() {
    on_every_device(|Rig { info, .. }| {
        println!("{info:#?}");
        assert!(!info.name.is_empty() && !info.driver.is_empty());
        assert!(info.max_allocation_bytes > 0 && info.max_allocation_bytes <= info.memory_bytes);
        assert!(info.profile.max_group.is_power_of_two() && info.profile.max_group >= 64);
        assert!(info.profile.local_bytes >= 16 << 10 && info.profile.argument_bytes >= 256);
    });
}
