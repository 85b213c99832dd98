//! Compiles a sequence of simple vector operations to one loop of AVX-512 machine code. Imports the
//! IR's types.
//!
//! The interpreter passes every intermediate value through memory, one loop for each operation.
//! Here they stay in registers, and loads, arithmetic and stores overlap. Each operation gives the
//! bits that the interpreter's would. Where there is no AVX-512, or the system refuses executable
//! memory, the interpreter does the work.
//!
//! - `body`: what a loop computes.
//! - `encode`: x86-64 instructions as bytes.
//! - `select`: the instruction for each operation.
//! - `generate`: register allocation, and the loop around the body.
//! - This file: the finished code, and how to call it.

mod body;
mod encode;
mod generate;
mod select;

pub use body::{Body, Leaf, Step};
pub use select::supports;

use memmap2::{Mmap, MmapMut};

/// The most words in a loop's table of operands.
pub const MAX_TABLE: usize = 128;

/// The first word of the table that a [`Body`] may name. Those before it hold the tail's masks.
pub const FIRST_SLOT: usize = 3;

/// A loop in executable memory.
pub struct Code {
    memory: Mmap,
    /// The lanes in one iteration.
    lanes: usize,
}

impl Code {
    /// `None` if the body needs more registers than there are, or the system refuses the memory.
    pub fn new(body: &Body<'_>) -> Option<Self> {
        let (bytes, lanes) = generate::generate(body)?;
        let mut memory = MmapMut::map_anon(bytes.len()).ok()?;
        memory.copy_from_slice(&bytes);
        Some(Self { memory: memory.make_exec().ok()?, lanes })
    }

    /// Runs the body for the lanes `start..end`, and touches no others.
    ///
    /// # Safety
    /// The CPU has AVX-512. `scalars` and `table`, from [`FIRST_SLOT`] on, hold what the body
    /// names, and each pointer there is valid for these lanes.
    #[inline(always)]
    pub unsafe fn run(&self, scalars: &[u64], table: *mut usize, start: usize, end: usize) {
        let rest = (end - start) & (self.lanes - 1);
        let pairs = (1 << (2 * rest)) - 1;
        // SAFETY: the table has these words. The code is a function of this type, and the caller
        // vouches for its operands.
        unsafe {
            table.cast::<[usize; FIRST_SLOT]>().write([
                (1 << rest) - 1,
                pairs,
                pairs >> self.lanes,
            ]);
            let entry = std::mem::transmute::<*const u8, Entry>(self.memory.as_ptr());
            entry(scalars.as_ptr(), table, start, end - rest);
        }
    }
}

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*const u64, *const usize, usize, usize);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*const u64, *const usize, usize, usize);
