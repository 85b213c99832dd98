//! The CPU as a platform with one device. Work is done by the time that it is queued.

use super::{compile, engine, memory, program};
use crate::backend::library::Job;
use crate::backend::{Block, Capabilities, DeviceInfo, DeviceType, Outcome, Platform, Program};
use crate::backend::{DeviceAddress, Session, Stream, Transfer, UsmKind, UsmPointer, dlpack, host};
use std::any::Any;
use std::sync::Arc;
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use usm_kernels::ir::Kernel;
use usm_kernels::{Profile, Style};
use usm_simd::Isa;

pub(super) const PROFILE: Profile = Profile {
    style: Style::Lockstep,
    max_group: 16384,
    local_bytes: 1 << 20,
    subgroup: None,
    forward_progress: true,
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
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let (name, vendor) = system.cpus().first().map_or(("", ""), |c| (c.brand(), c.vendor_id()));
    let or = |text: &str, fallback: &str| {
        if text.trim().is_empty() { fallback } else { text.trim() }.to_owned()
    };
    let memory_bytes = host::memory_bytes();
    DeviceInfo {
        device_type: DeviceType::Cpu,
        name: or(name, std::env::consts::ARCH),
        vendor: or(vendor, "unknown"),
        driver: format!("{} {}", env!("CARGO_PKG_VERSION"), Isa::best()),
        pci_address: None,
        memory_bytes,
        max_allocation_bytes: memory_bytes,
        compute_units: crate::backend::threads::available(),
        f16: false,
        f32_subnormals: true,
        shares_host_memory: true,
        uses_libraries: true,
        profile: PROFILE,
        capabilities: Capabilities {
            system_usm: true,
            maps_device_memory: true,
            flat_addresses: true,
            emulates_gpus: true,
            ..Capabilities::default()
        },
        unusable: None,
    }
}

struct Host([DeviceInfo; 1]);

impl Platform for Host {
    fn devices(&self) -> &[DeviceInfo] {
        &self.0
    }

    fn offers(&self, _: usize, job: &Job<usize>) -> bool {
        match job {
            Job::Product(product) => super::product::offers(product),
            Job::Sort(_) | Job::Select(_) => true,
            Job::Fourier(transform, _) => {
                cfg!(feature = "fft") && transform.rank == 1 && !transform.is_real
            }
            Job::Dense(_) => cfg!(feature = "linalg"),
            Job::OnHost(_) => false,
        }
    }

    fn create_session(&self, _devices: &[usize]) -> Outcome<Arc<dyn Session>> {
        Ok(Arc::new(Cpu))
    }
}

/// Serves as session and as stream, since neither has any state.
struct Cpu;

impl Session for Cpu {
    fn allocate(&self, _device: usize, bytes: usize, _kind: UsmKind) -> Outcome<UsmPointer> {
        memory::allocate(bytes).map(UsmPointer::unified)
    }

    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller frees what `allocate` gave, and is done with it.
        unsafe { memory::free(block.start.as_ptr(), block.bytes) }
    }

    fn locate(&self, _pointer: *const u8) -> Option<Block> {
        None
    }

    fn locate_unchecked(&self, pointer: *const u8) -> Option<UsmPointer> {
        Some(UsmPointer::unified(pointer.cast_mut()))
    }

    fn dlpack_type(&self, _kind: UsmKind) -> i32 {
        dlpack::CPU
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
    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        let (to, from) = transfer.as_unified();
        // SAFETY: the caller says that the ranges are valid and disjoint.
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

    unsafe fn run_library(&self, job: &Job, _: DeviceAddress) -> Outcome {
        // SAFETY: the caller says that the memory is valid.
        unsafe {
            match job {
                Job::Product(product) => super::product::run(product),
                Job::Sort(sorting) => super::sort::run(sorting),
                Job::Select(selection) => super::select::run(selection),
                #[cfg(feature = "fft")]
                Job::Fourier(transform, sides) => super::fourier::run(transform, *sides),
                #[cfg(feature = "linalg")]
                Job::Dense(posed) => super::dense::run(posed),
                _ => unreachable!("the {} was not offered", job.name()),
            }
        }
        Ok(())
    }

    fn wait(&self) -> Outcome {
        Ok(())
    }
}
