//! A back end whose device addresses and host pointers are disjoint, as Vulkan's may be.
//!
//! It is `native` with an offset added to every address. The host crashes if it dereferences an
//! address, and a stream panics if it is given a pointer in place of one.

use super::*;
use crate::backend::library::Job;
use std::any::Any;
use usm_kernels::ir::Param;

/// No pointer is this large on any 64-bit host.
const OFFSET: u64 = 1 << 54;

/// Wraps one of `native`'s objects.
struct Disjoint<T>(T);

/// The platform, which has one device.
pub(crate) fn platform() -> Arc<dyn Platform> {
    let native = native::platform();
    let info = DeviceInfo { capabilities: Capabilities::default(), ..native.devices()[0].clone() };
    Arc::new(Disjoint((native, [info])))
}

fn translate(address: DeviceAddress) -> DeviceAddress {
    let is_absent = [DeviceAddress::NULL, UsmPointer::DANGLING.address()].contains(&address);
    assert!(is_absent || address.0 >= OFFSET, "{address:?} is a host pointer");
    DeviceAddress(address.0 % OFFSET)
}

impl Platform for Disjoint<(Arc<dyn Platform>, [DeviceInfo; 1])> {
    fn devices(&self) -> &[DeviceInfo] {
        &self.0.1
    }

    fn offers(&self, device: usize, job: &Job<usize>) -> bool {
        self.0.0.offers(device, job)
    }

    fn create_session(&self, devices: &[usize]) -> Outcome<Arc<dyn Session>> {
        Ok(Arc::new(Disjoint(self.0.0.create_session(devices)?)))
    }
}

impl Session for Disjoint<Arc<dyn Session>> {
    fn allocate(&self, device: usize, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer> {
        let mapping = self.0.allocate(device, bytes, kind)?;
        let address = DeviceAddress(mapping.address().0 + OFFSET);
        let pointer = if kind == UsmKind::Device { address.as_unified() } else { mapping.as_ptr() };
        Ok(UsmPointer::new(address, pointer))
    }

    unsafe fn free(&self, block: Block) {
        let start = UsmPointer::unified(translate(block.start.address()).as_unified());
        // SAFETY: the caller's promise, and this is the block that `native` gave.
        unsafe { self.0.free(Block { start, ..block }) }
    }

    fn locate(&self, _pointer: *const u8) -> Option<Block> {
        None
    }

    fn build(&self, device: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        Ok(Box::new(Disjoint((self.0.build(device, kernel)?, kernel.params.clone()))))
    }

    fn stream(&self, device: usize) -> Outcome<Box<dyn Stream>> {
        Ok(Box::new(Disjoint(self.0.stream(device)?)))
    }
}

type DisjointProgram = Disjoint<(Box<dyn Program>, Vec<Param>)>;

impl Program for DisjointProgram {
    fn binary(&self) -> Option<Vec<u8>> {
        None
    }
}

impl Stream for Disjoint<Box<dyn Stream>> {
    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        use Transfer::*;
        let transfer = match transfer {
            DeviceToDevice { to, from } => {
                DeviceToDevice { to: translate(to), from: translate(from) }
            }
            HostToDevice { to, from } => HostToDevice { to: translate(to), from },
            DeviceToHost { to, from } => DeviceToHost { to, from: translate(from) },
        };
        // SAFETY: the caller's promise, of the same bytes.
        unsafe { self.0.copy(transfer, bytes) }
    }

    unsafe fn launch(&self, code: &dyn Program, args: &[u64], n: usize, size: usize) -> Outcome {
        let Disjoint((code, params)) =
            (code as &dyn Any).downcast_ref::<DisjointProgram>().unwrap();
        let argument = |(&bits, param): (&u64, &Param)| match param {
            Param::Buffer { .. } => translate(DeviceAddress(bits)).0,
            Param::Scalar(_) => bits,
        };
        let args: Vec<_> = args.iter().zip(params).map(argument).collect();
        // SAFETY: the caller's promise, of the same bytes.
        unsafe { self.0.launch(&**code, &args, n, size) }
    }

    unsafe fn run_library(&self, job: &Job, workspace: DeviceAddress) -> Outcome {
        // SAFETY: the caller's promise, of the same bytes.
        unsafe { self.0.run_library(&job.map(translate), workspace) }
    }

    fn wait(&self) -> Outcome {
        self.0.wait()
    }
}
