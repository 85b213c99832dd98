//! Tests of the compiler and the interpreter, on every instruction set that this CPU has.
//! `reference` is a naive interpreter of the IR, which gives the expected values.

mod control;
mod interleaved;
mod primitives;
mod random;
mod reference;
mod system;

use super::compile::compile;
use super::engine;
use std::io::Write;
use usm_kernels::ir::{Builder, Builtin, Kernel, Ty, Val, validate};
use usm_simd::Isa;

/// The other tests cover only the instruction sets that this CPU has, so this names the rest.
#[test]
fn the_engine_uses_the_best_instruction_set_that_is_tested() {
    let tested: Vec<_> = Isa::all().map(|isa| isa.to_string()).collect();
    assert_eq!(tested.first().map(String::as_str), Some("baseline"));
    assert_eq!(tested.last(), Some(&Isa::best().to_string()));
    let compiled: &[&str] = if cfg!(target_arch = "x86_64") { &["avx2", "avx512"] } else { &[] };
    for isa in compiled.iter().filter(|isa| !tested.contains(&isa.to_string())) {
        // The test harness would swallow `eprintln!`.
        _ = writeln!(
            std::io::stderr(),
            "SKIPPED the native engine's {isa} loops: this CPU lacks them"
        );
    }
}

fn kernel(build: impl FnOnce(&Builder)) -> Kernel {
    let b = Builder::new("test", None, true);
    build(&b);
    let kernel = b.finish();
    validate(&kernel).unwrap();
    kernel
}

fn lane(b: &Builder) -> Val<'_> {
    b.builtin(Builtin::LocalId, Ty::I64)
}

/// The work-item's position in the launch.
fn item(b: &Builder) -> Val<'_> {
    b.builtin(Builtin::GroupId, Ty::I64) * b.builtin(Builtin::GroupSize, Ty::I64) + lane(b)
}

fn address<T>(buffer: &mut [T]) -> u64 {
    buffer.as_mut_ptr() as u64
}

/// Every test sizes its buffers for what its kernel touches.
fn launch(isa: Isa, kernel: &Kernel, args: &[u64], groups: usize, group_size: usize) {
    // SAFETY: as above.
    unsafe { engine::launch(&compile(kernel, isa), args, groups, group_size) }.unwrap();
}

/// Elements of any type, as their bits.
struct Elements {
    words: Vec<u64>,
    size: usize,
}

impl Elements {
    fn new(ty: Ty, values: &[u64]) -> Self {
        let mut column = Self { words: vec![0; values.len()], size: ty.size() };
        for (i, value) in values.iter().enumerate() {
            let bit = i * column.size * 8;
            column.words[bit / 64] |= (value & column.ones()) << (bit % 64);
        }
        column
    }

    fn ones(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.size)
    }

    fn get(&self, i: usize) -> u64 {
        let bit = i * self.size * 8;
        (self.words[bit / 64] >> (bit % 64)) & self.ones()
    }
}
