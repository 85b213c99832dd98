//! The interpreter's dispatch loop.
//!
//! Its safety rests on three guarantees of `compile`:
//!
//! - A register is written before it is read, under a mask that includes the reader's.
//! - A result shares no buffer with its operands.
//! - An instruction's function pointer suits its operands' types and this CPU.

use super::machine::{Machine, Register};
use super::prefetch::Prefetcher;
use crate::backend::native::jit::{FIRST_SLOT, MAX_TABLE};
use crate::backend::native::program::{Address, FusedLoop, Inst, LoopOperand, Map, Program, Reg};
use crate::backend::native::program::{Scalar, Usage, Width};
use std::mem::MaybeUninit;
use std::ops::{Index, IndexMut};
use std::slice;
use usm_simd::cache::{self, Ahead};
use usm_simd::{CHUNK, MAX_COLUMNS, MapArgs, Mask, Moves, Panel, Source, ballot};

/// The fixed cost of dispatching an instruction, as a number of lanes.
pub const DISPATCH_COST: usize = 64;

/// The fewest bytes for a non-temporal store. Fewer have too few whole cache lines.
const MIN_NON_TEMPORAL: usize = 512;

/// The parts of a machine that instructions use, borrowed for the dispatch loop.
struct State<'a> {
    scalars: &'a mut [u64],
    registers: &'a mut [Register],
    moves: &'a [Moves; 4],
    prefetcher: &'a mut Prefetcher,
    mask: Mask,
}

macro_rules! index {
    ($($name:ty => $field:ident: $output:ty),*) => {$(
        impl Index<$name> for State<'_> {
            type Output = $output;

            #[inline(always)]
            fn index(&self, name: $name) -> &$output {
                &self.$field[name.0 as usize]
            }
        }

        impl IndexMut<$name> for State<'_> {
            #[inline(always)]
            fn index_mut(&mut self, name: $name) -> &mut $output {
                &mut self.$field[name.0 as usize]
            }
        }
    )*};
}
index!(Scalar => scalars: u64, Reg => registers: Register);

impl Machine {
    /// Runs from `position` to the next `End`, and returns `None`. Each loop iteration consumes
    /// `fuel`, unless that is `usize::MAX`. If it runs out, this returns the position to resume
    /// from.
    ///
    /// # Safety
    /// The machine was set up for this program and has got as far as `position`. All that the
    /// kernel reads and writes is valid.
    pub unsafe fn run(
        &mut self,
        program: &Program,
        mut position: usize,
        mut fuel: usize,
    ) -> Option<usize> {
        let Self { scalars, registers, levels, mask, prefetcher, .. } = self;
        let mut s = State { scalars, registers, moves: &program.moves, prefetcher, mask: *mask };
        let is_limited = fuel != usize::MAX;
        loop {
            let inst = &program.code[position];
            position += 1;
            // SAFETY: by the compiler's guarantees at the top of this file, and the caller's.
            unsafe {
                match *inst {
                    Inst::Copy { to, from } => s[to] = s[from],
                    Inst::MulAdds(ref list) => {
                        for &[to, a, b, c] in list {
                            s[to] = s[a].wrapping_mul(s[b]).wrapping_add(s[c]);
                        }
                    }
                    Inst::Min { to, a, b } => s[to] = (s[a] as i64).min(s[b] as i64) as u64,
                    Inst::Apply { f, to, operands: [a, b, c] } => s[to] = f(s[a], s[b], s[c]),
                    Inst::LoadScalar { to, address } => {
                        s[to] = read(s.pointer(address), address.width)
                    }
                    Inst::StoreScalar { address, from } => {
                        write(s.pointer(address), address.width, s[from]);
                    }
                    Inst::Reduce { f, to, from, identity } => {
                        let ahead = if program.has_long_maps {
                            Ahead::NOTHING
                        } else {
                            s.prefetcher.next_for_reduction()
                        };
                        s[to] = f(s[from].source, &s.mask, s[identity], ahead);
                    }

                    Inst::Splat { to, from, width } => {
                        (s.moves(width).splat)(s[to].write_splat(), s[from]);
                    }
                    Inst::Ramp { to, base, stride, width } => {
                        (s.moves(width).ramp)(s[to].write_vector(), s[base], s[stride], &s.mask);
                    }
                    Inst::Map(ref map) => s.map_to_register(map),
                    Inst::Loop(ref fused) => {
                        let work = s.run_loop(fused);
                        if is_limited {
                            let Some(left) = fuel.checked_sub(work) else {
                                *mask = s.mask;
                                return Some(position);
                            };
                            fuel = left;
                        }
                    }
                    Inst::Find { f, to, from, wanted, index, unused_bits } => {
                        let [first, stride] =
                            index.map(|x| (s[x] << unused_bits) as i64 >> unused_bits);
                        s[to] = f(s[from].source, &s.mask, s[wanted], first, stride) as u64;
                    }
                    Inst::Ballot { to, from } => {
                        ballot(s[to].write_vector().cast(), s[from].source, &s.mask)
                    }
                    Inst::Scan { f, to, from } => f(s[to].write_vector(), s[from].source, &s.mask),
                    Inst::Shuffle { to, from, xor_mask, width } => {
                        let shuffle = s.moves(width).shuffle;
                        shuffle(s[to].write_vector(), s[from].source, xor_mask as usize, &s.mask);
                    }
                    Inst::Assign { to, from, width, depth, declared_at, is_last_use } => {
                        let mask = &levels[depth as usize].mask;
                        let overwrites_all = depth == declared_at
                            || (mask.is_dense()
                                && mask.end == levels[declared_at as usize].mask.end);
                        if is_last_use && overwrites_all && s[from].is_vector_in_buffer() {
                            s.registers.swap(to.0 as usize, from.0 as usize);
                        } else {
                            (s.moves(width).assign)(s[to].write_vector(), s[from].source, mask);
                        }
                    }

                    Inst::Load { to, address, stride, can_alias, load_id } => {
                        s.load(to, s.pointer(address), address, stride, can_alias, load_id)
                    }
                    Inst::Store { address, stride, from } => {
                        let is_non_temporal = s.is_non_temporal(address, stride);
                        s.store(address, stride, from, is_non_temporal);
                    }
                    Inst::LoadInterleaved { ref to, address, stride, can_alias, load_id } => {
                        s.load_interleaved(to.registers(), address, stride, can_alias, load_id)
                    }
                    Inst::StoreInterleaved { address, stride, ref from } => {
                        s.store_interleaved(address, stride, from.registers())
                    }
                    Inst::MapStore { ref map, address, stride } => {
                        let is_non_temporal = s.is_non_temporal(address, stride);
                        if s.is_contiguous(stride) && !is_non_temporal {
                            s.map(map, s.pointer(address));
                        } else {
                            s.map_to_register(map);
                            s.store(address, stride, map.to, is_non_temporal);
                        }
                    }
                    Inst::Gather { to, address, index } => {
                        let gather = s.moves(address.width).gather;
                        gather(s[to].write_vector(), s.pointer(address), s[index].source, &s.mask);
                    }
                    Inst::Scatter { address, index, from } => {
                        let scatter = s.moves(address.width).scatter;
                        scatter(s.pointer(address), s[index].source, s[from].source, &s.mask);
                    }
                    Inst::Atomic { f, to, memory, stride, operands } => {
                        let operands = operands.map(|operand| s[operand].source);
                        f(
                            s[to].write_vector(),
                            s[memory] as *mut u8,
                            s[stride] as isize,
                            &operands,
                            &s.mask,
                        );
                    }

                    Inst::Jump { to } => position = to as usize,
                    Inst::JumpUnless { cond, to } => {
                        if s[cond] as u8 == 0 {
                            position = to as usize;
                        }
                    }
                    Inst::JumpUnlessLess { a, b, to } => {
                        if s[a] as i64 >= s[b] as i64 {
                            position = to as usize;
                        }
                    }
                    Inst::Backedge { to, cost } => {
                        position = to as usize;
                        if is_limited {
                            let work = (cost as usize).saturating_mul(s.mask.end + DISPATCH_COST);
                            let Some(left) = fuel.checked_sub(work) else {
                                *mask = s.mask;
                                return Some(position);
                            };
                            fuel = left;
                        }
                    }
                    Inst::MaskPrefix { count, depth, otherwise } => {
                        let count = (s[count] as i64).max(0) as usize;
                        match levels[depth as usize].keep_prefix(&s.mask, count) {
                            Some(mask) => s.mask = mask,
                            None => position = otherwise as usize,
                        }
                    }
                    Inst::MaskWhere { f, cond, depth, otherwise } => {
                        match levels[depth as usize].keep_where(&s.mask, f, s[cond].source) {
                            Some(mask) => s.mask = mask,
                            None => position = otherwise as usize,
                        }
                    }
                    Inst::RestoreMask { depth } => s.mask = levels[depth as usize].mask,
                    Inst::End => return None,
                }
            }
        }
    }
}

/// Each unsafe method runs one instruction, under the safety conditions of [`Machine::run`].
impl<'a> State<'a> {
    #[inline(always)]
    fn moves(&self, width: Width) -> &'a Moves {
        &self.moves[usize::from(width.0 & 3)]
    }

    /// Lane 0's address. It may be out of bounds if lane 0 is inactive.
    #[inline(always)]
    fn pointer(&self, address: Address) -> *mut u8 {
        self[address.memory].wrapping_add(self[address.index] << address.width.0) as usize
            as *mut u8
    }

    /// Whether memory with this stride can stand in for a register's buffer. Loops touch every lane
    /// up to the mask's padded end, so all of those must be active.
    #[inline(always)]
    fn is_contiguous(&self, stride: Scalar) -> bool {
        self[stride] == 1 && self.mask.is_dense() && self.mask.end >= CHUNK
    }

    #[inline(always)]
    unsafe fn map(&mut self, map: &Map, out: *mut u8) {
        let [a, b, c] = map.operands;
        let operands = [self[a].source, self[b].source, self[c].source];
        let ahead = match map.prefetch_lines {
            0 => Ahead::NOTHING,
            lines => self.prefetcher.next_for_map(self.mask.end, lines),
        };
        let args = MapArgs { operands, start: self.mask.start, ahead };
        let bytes = self.mask.padded_end() << map.width.0;
        // SAFETY: `out` is the result's buffer, or memory that every lane writes and to which no
        // register points.
        unsafe { (map.f)(slice::from_raw_parts_mut(out.cast(), bytes), &args) }
    }

    #[inline(always)]
    unsafe fn map_to_register(&mut self, map: &Map) {
        let out = self[map.to].write_vector();
        // SAFETY: a buffer has room for the whole group.
        unsafe { self.map(map, out) }
    }

    /// Returns the fuel that its repeats consume.
    unsafe fn run_loop(&mut self, FusedLoop { code, operands, repeat }: &FusedLoop) -> usize {
        let count = repeat.as_ref().map_or(1, |repeat| self[repeat.count] as usize);
        let mut table = [MaybeUninit::<usize>::uninit(); MAX_TABLE];
        let mut slots = table[FIRST_SLOT..].iter_mut();
        let mut push =
            |word: usize| _ = slots.next().expect("the table is long enough").write(word);
        let mut non_temporal = 0u128;
        for (at, operand) in operands.iter().enumerate() {
            match *operand {
                LoopOperand::Input(from) => {
                    push(self[from].source.data as usize);
                    push(self[from].source.lane_mask);
                }
                LoopOperand::Output(to) => push(self[to].write_vector() as usize),
                LoopOperand::Store(address, spare)
                    if address.usage == Usage::Output
                        && self.prefetcher.on_store((count * self.mask.end) << address.width.0)
                        && self.mask.end << address.width.0 >= MIN_NON_TEMPORAL =>
                {
                    non_temporal |= 1 << at;
                    push(self[spare].write_vector() as usize);
                }
                LoopOperand::Load(address)
                | LoopOperand::Store(address, _)
                | LoopOperand::StorePairs(address) => push(self.pointer(address) as usize),
            }
        }
        let mut steps = [MaybeUninit::<usize>::uninit(); MAX_TABLE];
        let each = repeat.iter().flat_map(|repeat| operands.iter().zip(&repeat.steps));
        for (at, (operand, &step)) in each.enumerate() {
            let width = operand.address().map_or(0, |address| address.width.0);
            steps[at].write(if non_temporal >> at & 1 == 1 {
                0
            } else {
                (self[step] << width) as usize
            });
        }
        let (table, steps) = (table.as_mut_ptr().cast::<usize>(), steps.as_ptr().cast::<usize>());
        for run in 0..count {
            // SAFETY: the table is as the code was compiled for. Every lane accesses the memory,
            // and a register is valid under the mask. In a repeat, each operand has one word of the
            // table and a step.
            unsafe {
                for at in (0..operands.len()).take_while(|_| run > 0) {
                    let word = table.add(FIRST_SLOT + at);
                    word.write_volatile(word.read().wrapping_add(steps.add(at).read()));
                }
                code.run(self.scalars, table, self.mask.start, self.mask.end);
            }
            let mut left = non_temporal;
            while left != 0 {
                let at = left.trailing_zeros() as usize;
                if let LoopOperand::Store(address, spare) = operands[at] {
                    let step =
                        repeat.as_ref().map_or(0, |it| self[it.steps[at]] << address.width.0);
                    let to = self.pointer(address).wrapping_add(run.wrapping_mul(step as usize));
                    let bytes = self.mask.end << address.width.0;
                    // SAFETY: every lane writes, the kernel reads none of it, and `release` fences.
                    unsafe { cache::stream(to, self[spare].buffer, bytes, &[]) };
                }
                left &= left - 1;
            }
        }
        repeat
            .as_ref()
            .map_or(0, |repeat| (repeat.cost as usize * self.mask.end).saturating_mul(count))
    }

    #[inline(always)]
    unsafe fn load(
        &mut self,
        to: Reg,
        first: *mut u8,
        address: Address,
        stride: Scalar,
        can_alias: bool,
        load_id: u32,
    ) {
        let moves = self.moves(address.width);
        if address.usage != Usage::Local && self.is_contiguous(stride) {
            self.prefetcher.on_load(
                load_id as usize,
                first as usize,
                self.mask.end << address.width.0,
            );
        }
        if can_alias && self.is_contiguous(stride) {
            self[to].source = Source::varying(first);
        } else if self[stride] == 0 {
            // SAFETY: some lane is active, and it reads this element.
            unsafe { (moves.splat)(self[to].write_splat(), read(first, address.width)) }
        } else {
            let (out, bytes) = (self[to].write_vector().cast(), self.mask.end << address.width.0);
            // SAFETY: only the active lanes read, and a buffer has room for the whole group.
            unsafe {
                (moves.load)(
                    slice::from_raw_parts_mut(out, bytes),
                    first,
                    self[stride] as isize,
                    &self.mask,
                )
            }
        }
    }

    /// The matrix that an interleaved access of `count` elements covers, if one transposition can
    /// move it: the mask is dense, and the lanes' rows do not overlap.
    fn panel(&mut self, address: Address, stride: Scalar, count: usize) -> Option<Panel> {
        let (first, stride, lanes) = (self.pointer(address), self[stride] as isize, self.mask.end);
        (self.mask.is_dense() && lanes >= CHUNK && stride.unsigned_abs() >= count).then(|| {
            let [pitch, bytes] = [stride as usize, count].map(|n| n << address.width.0);
            let ahead = match address.usage {
                Usage::Local => Ahead::NOTHING,
                _ => self.prefetcher.on_interleaved(
                    address.memory.0 as usize,
                    first as usize,
                    lanes,
                    pitch,
                    bytes,
                ),
            };
            Panel { first, stride, lanes, ahead }
        })
    }

    unsafe fn load_interleaved(
        &mut self,
        to: &[Reg],
        address: Address,
        stride: Scalar,
        can_alias: bool,
        load_id: u32,
    ) {
        let Some(panel) = self.panel(address, stride, to.len()) else {
            for (column, &to) in to.iter().enumerate() {
                let first = self.pointer(address).wrapping_add(column << address.width.0);
                // SAFETY: the instruction is these loads.
                unsafe { self.load(to, first, address, stride, can_alias, load_id) };
            }
            return;
        };
        let mut buffers = [std::ptr::null_mut(); MAX_COLUMNS];
        buffers.iter_mut().zip(to).for_each(|(buffer, &to)| *buffer = self[to].write_vector());
        // SAFETY: every lane reads its elements, and a buffer has room for the whole group.
        unsafe { (self.moves(address.width).load_interleaved)(&buffers[..to.len()], &panel) }
    }

    unsafe fn store_interleaved(&mut self, address: Address, stride: Scalar, from: &[Reg]) {
        let (mut sources, moves) = ([self[from[0]].source; MAX_COLUMNS], self.moves(address.width));
        sources.iter_mut().zip(from).for_each(|(source, &from)| *source = self[from].source);
        let sources = &sources[..from.len()];
        // SAFETY: only the active lanes write, and no register points to what they write.
        unsafe {
            if let Some(panel) = self.panel(address, stride, from.len()) {
                return (moves.store_interleaved)(&panel, sources);
            }
            for (column, &source) in sources.iter().enumerate() {
                let first = self.pointer(address).wrapping_add(column << address.width.0);
                (moves.store)(first, self[stride] as isize, source, &self.mask);
            }
        }
    }

    /// Reports a store to the prefetcher, and returns whether it should bypass the cache.
    #[inline(always)]
    fn is_non_temporal(&mut self, address: Address, stride: Scalar) -> bool {
        address.usage == Usage::Output
            && self.is_contiguous(stride)
            && self.prefetcher.on_store(self.mask.end << address.width.0)
    }

    #[inline(always)]
    unsafe fn store(&mut self, address: Address, stride: Scalar, from: Reg, is_non_temporal: bool) {
        let (to, source) = (self.pointer(address), self[from].source);
        if is_non_temporal && source.lane_mask != 0 {
            let bytes = self.mask.end << address.width.0;
            // SAFETY: every lane writes, the kernel reads none of it, and `release` fences.
            return self.prefetcher.with_next_for_store(|ahead| unsafe {
                cache::stream(to, source.data, bytes, ahead)
            });
        }
        let store = self.moves(address.width).store;
        // SAFETY: only the active lanes write, and no register points to what they write.
        unsafe { store(to, self[stride] as isize, source, &self.mask) }
    }
}

/// # Safety
/// An element of this width can be read there.
#[inline(always)]
unsafe fn read(address: *const u8, width: Width) -> u64 {
    // SAFETY: as the caller says.
    unsafe {
        match width.0 {
            0 => address.read().into(),
            1 => address.cast::<u16>().read().into(),
            2 => address.cast::<u32>().read().into(),
            _ => address.cast::<u64>().read(),
        }
    }
}

/// # Safety
/// An element of this width can be written there.
#[inline(always)]
unsafe fn write(address: *mut u8, width: Width, bits: u64) {
    // SAFETY: as the caller says.
    unsafe {
        match width.0 {
            0 => address.write(bits as u8),
            1 => address.cast::<u16>().write(bits as u16),
            2 => address.cast::<u32>().write(bits as u32),
            _ => address.cast::<u64>().write(bits),
        }
    }
}
