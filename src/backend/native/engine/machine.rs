//! The interpreter's state for one work-group: registers, masks and local memory. Each thread
//! caches its machine between launches, so a small launch allocates nothing.

use super::masks::MaskLevel;
use super::prefetch::Prefetcher;
use crate::backend::native::program::{Program, RegClass};
use crate::backend::{Fault, Outcome};
use std::cell::Cell;
use usm_simd::cache::{self, LINE};
use usm_simd::{CHUNK, Mask, Source};

/// A machine with more scratch memory than this is freed after a launch, not cached.
const KEPT_BYTES: usize = 4 << 20;

thread_local! {
    static CACHED: Cell<Option<Box<Machine>>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is read through pointers")] [u8; LINE]);

/// A vector register.
#[derive(Clone, Copy)]
pub struct Register {
    /// Where its lanes are now: in `buffer`, or in the memory that a load aliased.
    pub source: Source,
    pub buffer: *mut u8,
}

impl Register {
    /// Points the register at its own buffer, and returns that for the caller to fill.
    #[inline(always)]
    pub fn write_vector(&mut self) -> *mut u8 {
        self.source = Source::varying(self.buffer);
        self.buffer
    }

    /// As [`Self::write_vector`], for one chunk of equal lanes that stands for all.
    #[inline(always)]
    pub fn write_splat(&mut self) -> *mut u8 {
        self.source = Source::splat(self.buffer);
        self.buffer
    }

    /// Whether its own buffer holds every lane, so that it is neither an alias nor a splat.
    pub fn is_vector_in_buffer(&self) -> bool {
        self.source.data == self.buffer && self.source.lane_mask != 0
    }
}

pub struct Machine {
    pub scalars: Vec<u64>,
    pub registers: Vec<Register>,
    /// The stack of execution masks, by depth.
    pub levels: Vec<MaskLevel>,
    /// The current mask when the machine last paused.
    pub mask: Mask,
    pub prefetcher: Prefetcher,
    /// Holds the registers' buffers, the masks and the local arrays. It is all initialised,
    /// because loops read lanes that nothing has written.
    scratch: Vec<CacheLine>,
}

impl Machine {
    /// A machine that is ready for the prologue of a launch.
    pub fn acquire(
        program: &Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome<Box<Self>> {
        let mut machine = CACHED.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
            let (scalars, registers, levels, prefetcher, scratch) = Default::default();
            Box::new(Self { scalars, registers, levels, mask: Mask::first(0), prefetcher, scratch })
        });
        machine.set_up(program, args, group_size)?;
        machine.prefetcher.start_launch(program.loads as usize, groups);
        Ok(machine)
    }

    /// Ends this thread's part in a launch.
    pub fn release(self: Box<Self>) {
        if self.prefetcher.is_streaming() {
            cache::fence();
        }
        if self.scratch.len() * LINE <= KEPT_BYTES {
            // A thread that is ending has nowhere to keep it.
            _ = CACHED.try_with(|spare| spare.set(Some(self)));
        }
    }

    fn set_up(&mut self, program: &Program, args: &[u64], group_size: usize) -> Outcome {
        let lanes = group_size.next_multiple_of(CHUNK);
        let register_bytes = |reg_class: &RegClass| match reg_class {
            RegClass::Splat(width) => CHUNK << width.0,
            RegClass::Vector(width) => lanes << width.0,
        };
        let needed = program.registers.iter().map(register_bytes).map(lines).sum::<usize>()
            + program.arrays(group_size).map(|(_, bytes)| lines(bytes)).sum::<usize>()
            + 2 * lines(lanes) * (program.depth as usize + 1);
        if let Some(more) = needed.checked_sub(self.scratch.len()) {
            self.scratch.try_reserve_exact(more).map_err(|_| Fault::OutOfMemory)?;
            self.scratch.resize(needed, CacheLine([0; LINE]));
        }
        let mut next = self.scratch.as_mut_ptr();
        let mut bump = |bytes: usize| {
            let start = next.cast::<u8>();
            next = next.wrapping_add(lines(bytes));
            start
        };

        self.scalars.clone_from(&program.scalars);
        self.scalars[..args.len()].copy_from_slice(args);
        self.scalars[program.group_size.0 as usize] = group_size as u64;
        for (address, bytes) in program.arrays(group_size) {
            self.scalars[address.0 as usize] = bump(bytes) as u64;
        }
        self.registers.clear();
        self.registers.extend(program.registers.iter().map(|reg_class| {
            let buffer = bump(register_bytes(reg_class));
            Register { source: Source::varying(buffer), buffer }
        }));
        self.mask = Mask::first(group_size);
        self.levels.clear();
        self.levels.extend(
            (0..=program.depth)
                .map(|_| MaskLevel { mask: self.mask, buffers: [bump(lanes), bump(lanes)] }),
        );
        Ok(())
    }

    /// Prepares to run the body for a work-group.
    pub fn enter(&mut self, program: &Program, group: usize) {
        self.scalars[program.group_id.0 as usize] = group as u64;
        self.mask = self.levels[0].mask;
        self.prefetcher.start_group();
    }
}

fn lines(bytes: usize) -> usize {
    bytes.div_ceil(LINE)
}
