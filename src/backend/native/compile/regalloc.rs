//! Register allocation: live intervals, copy elimination, then linear-scan allocation. Buffers are
//! unlimited, so nothing spills. The aim is a working set that stays in the cache.

use super::assembler::Assembler;
use crate::backend::native::program::{Inst, Reg, RegClass, Scalar};
use foldhash::HashMap;
use usm_kernels::ir::Kernel;

/// A register's live interval: the positions in the body of its first and last use, inclusive.
#[derive(Clone, Copy)]
struct Interval {
    first: usize,
    last: usize,
}

impl Interval {
    /// Whether any of the sorted `positions` is in `first + 1..=last`.
    fn contains_any(self, positions: &[usize]) -> bool {
        let next = positions.partition_point(|&position| position <= self.first);
        positions.get(next).is_some_and(|&position| position <= self.last)
    }
}

pub fn allocate(asm: &mut Assembler, kernel: &Kernel) {
    propagate_copies(asm);
    let intervals = live_intervals(asm);
    mark_elidable_copies(asm, kernel, &intervals);
    linear_scan(asm, &intervals);
}

/// A register that is live into a loop stays live to the loop's end. One that the prologue writes
/// is always live.
fn live_intervals(asm: &mut Assembler) -> Vec<Interval> {
    let mut intervals = vec![Interval { first: usize::MAX, last: 0 }; asm.registers.len()];
    for inst in &mut asm.prologue {
        inst.registers(|reg| intervals[reg.0 as usize] = Interval { first: 0, last: usize::MAX });
    }
    for (position, inst) in asm.body.iter_mut().enumerate() {
        inst.registers(|reg| {
            let interval = &mut intervals[reg.0 as usize];
            *interval =
                Interval { first: interval.first.min(position), last: interval.last.max(position) };
        });
    }
    // Inner loops end first, so an interval is extended from the innermost loop outwards.
    for (end, inst) in asm.body.iter().enumerate() {
        if let Inst::Backedge { to, .. } = inst {
            let start = asm.labels[*to as usize];
            let entering = intervals
                .iter_mut()
                .filter(|interval| interval.first < start && interval.last >= start);
            entering.for_each(|interval| interval.last = interval.last.max(end));
        }
    }
    intervals
}

/// Copy propagation: a value read from a variable uses the variable's own register, unless the
/// variable is assigned while the value is live.
fn propagate_copies(asm: &mut Assembler) {
    let intervals = live_intervals(asm);
    let mut assignments = vec![Vec::new(); intervals.len()];
    for (position, inst) in asm.body.iter().enumerate() {
        if let Inst::Assign { to, .. } = inst {
            assignments[to.0 as usize].push(position);
        }
    }
    let mut renamed: Vec<Reg> = (0..intervals.len() as u32).map(Reg).collect();
    for &position in &asm.var_reads {
        if let Inst::Assign { to, from, .. } = asm.body[position]
            && !intervals[to.0 as usize].contains_any(&assignments[from.0 as usize])
        {
            renamed[to.0 as usize] = from;
        }
    }
    asm.body.iter_mut().for_each(|inst| inst.registers(|reg| *reg = renamed[reg.0 as usize]));
}

/// Sets `can_alias` on loads whose memory is not written while their register is live, and
/// `is_last_use` on moves whose source dies there.
fn mark_elidable_copies(asm: &mut Assembler, kernel: &Kernel, intervals: &[Interval]) {
    // Any two writable buffers may alias, so they form one set. Each local array has its own.
    let alias_set = |memory: Scalar| (memory.0 as usize >= kernel.params.len()).then_some(memory);
    let mut writes: HashMap<Option<Scalar>, Vec<usize>> = HashMap::default();
    for (position, inst) in asm.body.iter().enumerate() {
        inst.written(|memory| writes.entry(alias_set(memory)).or_default().push(position));
    }
    for (position, inst) in asm.body.iter_mut().enumerate() {
        match inst {
            Inst::Load { to, address, can_alias, .. } => {
                let writes = writes.get(&alias_set(address.memory)).map_or(&[][..], Vec::as_slice);
                *can_alias |= !intervals[to.0 as usize].contains_any(writes);
            }
            Inst::Assign { from, is_last_use, .. } => {
                *is_last_use = intervals[from.0 as usize].last == position
            }
            _ => {}
        }
    }
}

/// Maps virtual registers to physical ones. A result never shares a buffer with its operands. Free
/// lists are last in, first out, because the buffer freed last is the likeliest to be cached.
fn linear_scan(asm: &mut Assembler, intervals: &[Interval]) {
    let mut ends = vec![Vec::new(); asm.body.len()];
    for (reg, interval) in
        intervals.iter().enumerate().filter(|(_, interval)| interval.first != usize::MAX)
    {
        if let Some(ending) = ends.get_mut(interval.last) {
            ending.push(reg);
        }
    }
    let reg_classes = std::mem::take(&mut asm.registers);
    let mut renamed: Vec<Option<Reg>> = vec![None; reg_classes.len()];
    let mut free: HashMap<RegClass, Vec<Reg>> = HashMap::default();
    let prologue = asm.prologue.iter_mut().map(|inst| (inst, Vec::new()));
    for (inst, ending) in prologue.chain(asm.body.iter_mut().zip(ends)) {
        inst.registers(|reg| {
            let reg_class = reg_classes[reg.0 as usize];
            *reg = *renamed[reg.0 as usize].get_or_insert_with(|| {
                free.get_mut(&reg_class).and_then(Vec::pop).unwrap_or_else(|| {
                    asm.registers.push(reg_class);
                    Reg(asm.registers.len() as u32 - 1)
                })
            });
        });
        ending
            .into_iter()
            .for_each(|reg| free.entry(reg_classes[reg]).or_default().extend(renamed[reg]));
    }
}
