//! The CPU as a platform with one device. Work is done by the time that it is queued.

use super::loops::Isa;
use super::{compile, engine, memory, program};
use crate::backend::library::Job;
use crate::backend::{
    Block, DeviceInfo, DeviceType, Outcome, Platform, Program, Route, Session, Stream, UsmKind,
};
use std::any::Any;
use std::sync::Arc;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};
use usm_kernels::ir::Kernel;
use usm_kernels::{Profile, Style};

pub(super) const PROFILE: Profile = Profile {
    style: Style::Lockstep,
    max_group: 16384,
    local_bytes: 1 << 20,
    subgroup: None,
    groups_can_wait: true,
    argument_bytes: 16 << 10,
    compute_units: 1,
    items_per_unit: Profile::USUAL_ITEMS_PER_UNIT,
    f64: true,
    wide_atomics: true,
    half_conversions: true,
};

pub(in crate::backend) fn platform() -> Arc<dyn Platform> {
    Arc::new(Host([describe()]))
}

fn describe() -> DeviceInfo {
    let system = System::new_with_specifics(
        RefreshKind::nothing()
            .with_cpu(CpuRefreshKind::nothing())
            .with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    let (name, vendor) = system.cpus().first().map_or(("", ""), |c| (c.brand(), c.vendor_id()));
    let or = |text: &str, fallback: &str| {
        if text.trim().is_empty() { fallback } else { text.trim() }.to_owned()
    };
    // A size of zero means that the system does not say.
    let limits =
        [Some(system.total_memory()).filter(|&bytes| bytes > 0), super::cgroup::memory_limit()];
    let memory_bytes = limits.into_iter().flatten().fold(isize::MAX as u64, u64::min) as usize;
    DeviceInfo {
        device_type: DeviceType::Cpu,
        name: or(name, std::env::consts::ARCH),
        vendor: or(vendor, "unknown"),
        driver: format!("{} {}", env!("CARGO_PKG_VERSION"), Isa::best()),
        memory_bytes,
        max_allocation_bytes: memory_bytes,
        compute_units: crate::backend::threads::available(),
        f16: false,
        f32_subnormals: true,
        shares_host_memory: true,
        uses_libraries: true,
        profile: PROFILE,
        unusable: None,
    }
}

struct Host([DeviceInfo; 1]);

impl Platform for Host {
    fn devices(&self) -> &[DeviceInfo] {
        &self.0
    }

    fn offers(&self, _: usize, job: &Job) -> bool {
        match job {
            Job::Product(product) => super::product::routine(product.dtype).is_some(),
            Job::Sort(_) => true,
        }
    }

    fn open(&self, _devices: &[usize]) -> Outcome<Arc<dyn Session>> {
        Ok(Arc::new(Cpu))
    }
}

/// Serves as session and as stream, since neither has any state.
struct Cpu;

impl Session for Cpu {
    fn allocate(&self, _device: usize, bytes: usize, _kind: UsmKind) -> Outcome<usize> {
        memory::allocate(bytes)
    }

    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller gives back what `allocate` gave, and is done with it.
        unsafe { memory::free(block.start, block.bytes) }
    }

    fn locate(&self, _address: usize) -> Option<Block> {
        None
    }

    fn build(&self, _: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        Ok(Box::new(compile::compile(kernel, Isa::best())))
    }

    fn stream(&self, _device: usize) -> Outcome<Box<dyn Stream>> {
        Ok(Box::new(Cpu))
    }
}

impl Program for program::Program {
    fn binary(&self) -> Option<Vec<u8>> {
        None
    }
}

impl Stream for Cpu {
    unsafe fn copy(&self, to: usize, from: usize, bytes: usize, _route: Route) -> Outcome {
        // SAFETY: the caller says that the ranges are valid and apart.
        unsafe { memory::copy(to, from, bytes) };
        Ok(())
    }

    unsafe fn launch(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        let program = (program as &dyn Any).downcast_ref().expect("a program of this back end");
        // SAFETY: the caller says that the arguments fit and that the memory is valid.
        unsafe { engine::launch(program, args, groups, group_size) }
    }

    unsafe fn run_library(&self, job: &Job) -> Outcome {
        // SAFETY: the caller says that the memory is valid.
        unsafe {
            match job {
                Job::Product(product) => super::product::run(product),
                Job::Sort(sorting) => super::sort::run(sorting),
            }
        }
        Ok(())
    }

    fn wait(&self) -> Outcome {
        Ok(())
    }
}
