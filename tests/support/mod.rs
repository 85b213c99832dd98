//! What every test program shares: devices to run on, and arrays in awkward layouts.
#![allow(dead_code, unused_imports, unused_macros, reason = "each program uses only a part")]

pub mod samples;
pub mod subnormals;

use fastrand::Rng;
use samples::Sample;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::Write;
use std::sync::{LazyLock, Mutex};
use usm_ndarray::ndarray::{ArrayD, ArrayRef, Dimension, SliceInfoElem};
use usm_ndarray::{Backend, Context, Result, prelude::*};

/// Prints a notice, unless it has been printed before.
pub fn say_once(notice: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap().insert(notice.clone()) {
        // Straight to the stream, since the harness hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "{notice}");
    }
}

static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
    if let Ok(filter) = std::env::var("USM_DEVICE") {
        return vec![Device::from_filter(&filter).unwrap()];
    }
    let devices = Device::all();
    for backend in Backend::ALL.iter().filter(|&&b| devices.iter().all(|d| d.backend() != b)) {
        say_once(format!("skipping {backend}: this machine has no such device"));
    }
    devices
});

fn on_each(open: fn(&Device) -> Result<Queue>, body: &dyn Fn(&Queue) -> Result<()>) {
    for device in &*DEVICES {
        println!("on {device}");
        subnormals::note(device);
        open(device).and_then(|queue| body(&queue)).unwrap_or_else(|error| panic!("{error}"));
    }
}

/// Runs a test on each device's default queue, where tests share their kernels.
pub fn on_every_device(body: impl Fn(&Queue) -> Result<()>) {
    on_each(|device| Queue::from_filter(&device.filter_string()), &body);
}

/// Runs a test on a new queue for each device, whose counters it has to itself.
pub fn on_own_queues(body: impl Fn(&Queue) -> Result<()>) {
    on_each(own_queue, &body);
}

pub fn own_queue(device: &Device) -> Result<Queue> {
    Queue::in_context(&Context::new(device)?, device)
}

/// Runs a test again in a new process, with these variables, and says whether this is that process.
pub fn is_rerun_with(variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("USM_TEST_RERUN").is_some() {
        return true;
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env("USM_TEST_RERUN", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    let complaints = String::from_utf8_lossy(&output.stderr);
    for line in complaints.lines().filter(|line| line.starts_with("SKIPPED")) {
        _ = writeln!(std::io::stderr(), "{line}");
    }
    false
}

/// How many random cases to try. A driver's compiler takes far longer over each than `native` does.
pub fn rounds(queue: &Queue, on_native: usize, elsewhere: usize) -> usize {
    if queue.device().backend() == Backend::Native { on_native } else { elsewhere }
}

/// The launches that `work` makes.
pub fn launches<R>(queue: &Queue, work: impl FnOnce() -> Result<R>) -> Result<(u64, R)> {
    let before = queue.stats().launches;
    let result = work()?;
    Ok((queue.stats().launches - before, result))
}

pub fn message<T: Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

pub fn random_kind(rng: &mut Rng) -> UsmKind {
    [UsmKind::Device, UsmKind::Shared, UsmKind::Host][rng.usize(..3)]
}

/// A shape of up to `rank` axes and about `size` elements at most, rich in edge lengths.
pub fn random_shape(rng: &mut Rng, rank: usize, size: usize) -> Vec<usize> {
    let lengths = [1, 1, 2, 3, 4, 5, 8, 9, 16, 31, 32, 33, 64, 100, 257, 1024, 1500, 5000, 70_001];
    let mut shape = Vec::new();
    for _ in 0..rng.usize(..=rank) {
        let room = size / shape.iter().product::<usize>();
        shape.push(lengths[rng.usize(..lengths.partition_point(|&len| len <= room))]);
    }
    rng.shuffle(&mut shape);
    shape
}

pub fn random_array<T>(rng: &mut Rng, shape: &[usize], value: impl Fn(&mut Rng) -> T) -> ArrayD<T> {
    ArrayD::from_shape_simple_fn(shape, || value(rng))
}

/// A copy of `host` that may be permuted, reversed, strided and offset within its block.
pub fn scattered<T: Sample>(
    rng: &mut Rng,
    host: &ArrayD<T>,
    queue: &Queue,
) -> Result<UsmArray<T, IxDyn>> {
    let mut axes: Vec<usize> = (0..host.ndim()).collect();
    if rng.bool() {
        rng.shuffle(&mut axes);
    }
    let (host, is_plain) = (host.view().permuted_axes(&axes[..]), rng.bool());
    let cut = |&len: &usize| {
        let step = if is_plain { 1 } else { [1isize, 1, -1, 2, -2][rng.usize(..5)] };
        let start = if is_plain { 0 } else { rng.isize(0..3) };
        let end = start + len as isize * step.abs();
        (end as usize, SliceInfoElem::Slice { start, end: Some(end), step })
    };
    let (shape, info): (Vec<_>, Vec<_>) = host.shape().iter().map(cut).unzip();
    let mut whole = ArrayD::from_elem(shape, T::any(rng));
    whole.slice_mut(&info[..]).assign(&host);
    let inverse: Vec<_> =
        (0..axes.len()).map(|i| axes.iter().position(|&a| a == i).unwrap()).collect();
    let whole = UsmArray::from_ndarray(&whole, (queue, random_kind(rng)))?;
    Ok(whole.slice_move(&info[..]).permuted_axes(&inverse[..]))
}

/// Asserts the same shape and the same bits, with every NaN alike.
#[track_caller]
pub fn assert_same<T: Sample, D: Dimension>(
    actual: &ArrayRef<T, D>,
    expected: &ArrayRef<T, D>,
    what: impl Debug,
) {
    /// It is compiled once for each type and rank, and not for each `what`.
    #[track_caller]
    fn compare<T: Sample, D: Dimension>(
        xs: &ArrayRef<T, D>,
        ys: &ArrayRef<T, D>,
        what: &dyn Debug,
    ) {
        assert_eq!(xs.shape(), ys.shape(), "{what:?}");
        for (at, (&x, &y)) in xs.iter().zip(ys).enumerate() {
            assert!(x.is_same(y), "{what:?} in {}: element {at} is {x:?}, not {y:?}", T::name());
        }
    }
    compare(actual, expected, &what);
}
