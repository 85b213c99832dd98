//! Carries out instructions.
//!
//! All of it rests on what the compiler guarantees: a register is written before it is read, and
//! under a mask that holds the reader's; a result shares no buffer with its operands; and the
//! function in an instruction is for the types of its operands and for this CPU.

use super::DISPATCH;
use super::machine::{Machine, Register};
use super::traffic::Traffic;
use crate::backend::native::loops::cache::{self, Ahead};
use crate::backend::native::loops::{CHUNK, Job, MAX_COLUMNS, Mask, Moves, Panel, Source};
use crate::backend::native::program::{Inst, Map, Place, Program, Reg, Scalar, Usage, Width};
use std::ops::{Index, IndexMut};
use std::slice;

/// The parts of a machine that instructions name.
struct State<'a> {
    scalars: &'a mut [u64],
    registers: &'a mut [Register],
    moves: &'a [Moves; 4],
    traffic: &'a mut Traffic,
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
    /// Runs from `position` to the next end. If loops use up `fuel` first, it stops and gives the
    /// position to go on from.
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
        let Self { scalars, registers, levels, mask, traffic, .. } = self;
        let mut s = State { scalars, registers, moves: &program.moves, traffic, mask: *mask };
        let is_limited = fuel != usize::MAX;
        loop {
            let inst = &program.code[position];
            position += 1;
            // SAFETY: by the compiler's guarantees at the top of this file, and the caller's.
            unsafe {
                match *inst {
                    Inst::Copy { to, from } => s[to] = s[from],
                    Inst::MulAdd { to, operands: [a, b, c] } => {
                        s[to] = s[a].wrapping_mul(s[b]).wrapping_add(s[c]);
                    }
                    Inst::Min { to, a, b } => s[to] = (s[a] as i64).min(s[b] as i64) as u64,
                    Inst::Apply { f, to, operands: [a, b, c] } => s[to] = f(s[a], s[b], s[c]),
                    Inst::LoadScalar { to, place } => s[to] = read(s.address(place), place.width),
                    Inst::StoreScalar { place, from } => {
                        write(s.address(place), place.width, s[from]);
                    }
                    Inst::Reduce { f, to, from, identity } => {
                        let ahead = if program.has_long_maps {
                            Ahead::NOTHING
                        } else {
                            s.traffic.take_all()
                        };
                        s[to] = f(s[from].source, &s.mask, s[identity], ahead);
                    }

                    Inst::Splat { to, from, width } => {
                        (s.moves(width).splat)(s[to].own_repeated(), s[from]);
                    }
                    Inst::Ramp { to, base, step, width } => {
                        (s.moves(width).ramp)(s[to].own(), s[base], s[step], &s.mask);
                    }
                    Inst::Map(ref map) => s.map_to_register(map),
                    Inst::Find { f, to, from, wanted, line, spare } => {
                        let [first, step] = line.map(|x| (s[x] << spare) as i64 >> spare);
                        s[to] = f(s[from].source, &s.mask, s[wanted], first, step) as u64;
                    }
                    Inst::Ballot { to, from } => crate::backend::native::loops::ballot(
                        s[to].own().cast(),
                        s[from].source,
                        &s.mask,
                    ),
                    Inst::SumBefore { f, to, from } => f(s[to].own(), s[from].source, &s.mask),
                    Inst::Shuffle { to, from, distance, width } => {
                        let shuffle = s.moves(width).shuffle;
                        shuffle(s[to].own(), s[from].source, distance as usize, &s.mask);
                    }
                    Inst::Assign { to, from, width, depth, home, is_spent } => {
                        let mask = &levels[depth as usize].mask;
                        let is_whole = depth == home
                            || (mask.is_dense() && mask.end == levels[home as usize].mask.end);
                        if is_spent && is_whole && s[from].fills_its_buffer() {
                            s.registers.swap(to.0 as usize, from.0 as usize);
                        } else {
                            (s.moves(width).assign)(s[to].own(), s[from].source, mask);
                        }
                    }

                    Inst::Load { to, place, step, is_stable, number } => {
                        s.load(to, s.address(place), place, step, is_stable, number)
                    }
                    Inst::Store { place, step, from } => {
                        let streams = s.streams(place, step);
                        s.store(place, step, from, streams);
                    }
                    Inst::LoadColumns { ref to, place, step, is_stable, number } => {
                        s.load_columns(to.registers(), place, step, is_stable, number)
                    }
                    Inst::StoreColumns { place, step, ref from } => {
                        s.store_columns(place, step, from.registers())
                    }
                    Inst::MapStore { ref map, place, step } => {
                        let streams = s.streams(place, step);
                        if s.is_contiguous(step) && !streams {
                            s.map(map, s.address(place));
                        } else {
                            s.map_to_register(map);
                            s.store(place, step, map.to, streams);
                        }
                    }
                    Inst::Gather { to, place, index } => {
                        let gather = s.moves(place.width).gather;
                        gather(s[to].own(), s.address(place), s[index].source, &s.mask);
                    }
                    Inst::Scatter { place, index, from } => {
                        let scatter = s.moves(place.width).scatter;
                        scatter(s.address(place), s[index].source, s[from].source, &s.mask);
                    }
                    Inst::Atomic { f, to, memory, step, operands } => {
                        let operands = operands.map(|operand| s[operand].source);
                        f(s[to].own(), s[memory] as *mut u8, s[step] as isize, &operands, &s.mask);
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
                    Inst::Repeat { to, cost } => {
                        position = to as usize;
                        if is_limited {
                            let work = (cost as usize).saturating_mul(s.mask.end + DISPATCH);
                            let Some(left) = fuel.checked_sub(work) else {
                                *mask = s.mask;
                                return Some(position);
                            };
                            fuel = left;
                        }
                    }
                    Inst::Limit { count, depth, otherwise } => {
                        let count = (s[count] as i64).max(0) as usize;
                        match levels[depth as usize].limit(&s.mask, count) {
                            Some(mask) => s.mask = mask,
                            None => position = otherwise as usize,
                        }
                    }
                    Inst::Narrow { f, cond, depth, otherwise } => {
                        match levels[depth as usize].narrow(&s.mask, f, s[cond].source) {
                            Some(mask) => s.mask = mask,
                            None => position = otherwise as usize,
                        }
                    }
                    Inst::Widen { depth } => s.mask = levels[depth as usize].mask,
                    Inst::End => return None,
                }
            }
        }
    }
}

/// Each unsafe method is one instruction, and needs what [`Machine::run`] needs.
impl<'a> State<'a> {
    #[inline(always)]
    fn moves(&self, width: Width) -> &'a Moves {
        &self.moves[usize::from(width.0 & 3)]
    }

    /// It may be outside the buffer if lane 0 is not running.
    #[inline(always)]
    fn address(&self, place: Place) -> *mut u8 {
        self[place.memory].wrapping_add(self[place.index] << place.width.0) as usize as *mut u8
    }

    /// Whether memory with this step can stand in for a register: loops touch all lanes up to the
    /// padded end.
    #[inline(always)]
    fn is_contiguous(&self, step: Scalar) -> bool {
        self[step] == 1 && self.mask.is_dense() && self.mask.end >= CHUNK
    }

    #[inline(always)]
    unsafe fn map(&mut self, map: &Map, out: *mut u8) {
        let [a, b, c] = map.operands;
        let operands = [self[a].source, self[b].source, self[c].source];
        let ahead = match map.lines {
            0 => Ahead::NOTHING,
            lines => self.traffic.take(self.mask.end, lines),
        };
        let job = Job { operands, start: self.mask.start, ahead };
        let bytes = self.mask.padded_end() << map.width.0;
        // SAFETY: `out` is the result's buffer, or memory that every lane writes and to which no
        // register points.
        unsafe { (map.f)(slice::from_raw_parts_mut(out.cast(), bytes), &job) }
    }

    #[inline(always)]
    unsafe fn map_to_register(&mut self, map: &Map) {
        let out = self[map.to].own();
        // SAFETY: a buffer has room for the whole group.
        unsafe { self.map(map, out) }
    }

    #[inline(always)]
    unsafe fn load(
        &mut self,
        to: Reg,
        first: *mut u8,
        place: Place,
        step: Scalar,
        is_stable: bool,
        number: u32,
    ) {
        let moves = self.moves(place.width);
        if place.usage != Usage::Local && self.is_contiguous(step) {
            self.traffic.load(number as usize, first as usize, self.mask.end << place.width.0);
        }
        if is_stable && self.is_contiguous(step) {
            self[to].source = Source::varying(first);
        } else if self[step] == 0 {
            // SAFETY: some lane is running, and it reads this element.
            unsafe { (moves.splat)(self[to].own_repeated(), read(first, place.width)) }
        } else {
            let (out, bytes) = (self[to].own().cast(), self.mask.end << place.width.0);
            // SAFETY: only the running lanes read, and a buffer has room for the whole group.
            unsafe {
                (moves.load)(
                    slice::from_raw_parts_mut(out, bytes),
                    first,
                    self[step] as isize,
                    &self.mask,
                )
            }
        }
    }

    /// Where so many columns lie, if they can move together.
    fn panel(&mut self, place: Place, step: Scalar, count: usize) -> Option<Panel> {
        let (first, step, lanes) = (self.address(place), self[step] as isize, self.mask.end);
        (self.mask.is_dense() && lanes >= CHUNK && step.unsigned_abs() >= count).then(|| {
            let [pitch, bytes] = [step as usize, count].map(|n| n << place.width.0);
            let ahead = match place.usage {
                Usage::Local => Ahead::NOTHING,
                _ => self.traffic.columns(
                    place.memory.0 as usize,
                    first as usize,
                    lanes,
                    pitch,
                    bytes,
                ),
            };
            Panel { first, step, lanes, ahead }
        })
    }

    unsafe fn load_columns(
        &mut self,
        to: &[Reg],
        place: Place,
        step: Scalar,
        is_stable: bool,
        number: u32,
    ) {
        let Some(panel) = self.panel(place, step, to.len()) else {
            for (column, &to) in to.iter().enumerate() {
                let first = self.address(place).wrapping_add(column << place.width.0);
                // SAFETY: the instruction is these loads.
                unsafe { self.load(to, first, place, step, is_stable, number) };
            }
            return;
        };
        let mut buffers = [std::ptr::null_mut(); MAX_COLUMNS];
        buffers.iter_mut().zip(to).for_each(|(buffer, &to)| *buffer = self[to].own());
        // SAFETY: every lane reads its elements, and a buffer has room for the whole group.
        unsafe { (self.moves(place.width).load_columns)(&buffers[..to.len()], &panel) }
    }

    unsafe fn store_columns(&mut self, place: Place, step: Scalar, from: &[Reg]) {
        let (mut sources, moves) = ([self[from[0]].source; MAX_COLUMNS], self.moves(place.width));
        sources.iter_mut().zip(from).for_each(|(source, &from)| *source = self[from].source);
        let sources = &sources[..from.len()];
        // SAFETY: only the running lanes write, and no register points to what they write.
        unsafe {
            if let Some(panel) = self.panel(place, step, from.len()) {
                return (moves.store_columns)(&panel, sources);
            }
            for (column, &source) in sources.iter().enumerate() {
                let first = self.address(place).wrapping_add(column << place.width.0);
                (moves.store)(first, self[step] as isize, source, &self.mask);
            }
        }
    }

    #[inline(always)]
    fn streams(&mut self, place: Place, step: Scalar) -> bool {
        place.usage == Usage::Output
            && self.is_contiguous(step)
            && self.traffic.store(self.mask.end << place.width.0)
    }

    #[inline(always)]
    unsafe fn store(&mut self, place: Place, step: Scalar, from: Reg, streams: bool) {
        let (to, source) = (self.address(place), self[from].source);
        if streams && source.moves != 0 {
            let bytes = self.mask.end << place.width.0;
            // SAFETY: every lane writes, the kernel reads none of it, and `release` fences.
            return self
                .traffic
                .take_for_store(|ahead| unsafe { cache::stream(to, source.data, bytes, ahead) });
        }
        let store = self.moves(place.width).store;
        // SAFETY: only the running lanes write, and no register points to what they write.
        unsafe { store(to, self[step] as isize, source, &self.mask) }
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
