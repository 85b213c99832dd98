//! The code of each [`Combiner`]: how a scatter's value joins an element of its target.

use super::context::KernelContext;
use super::{Combiner, Size};
use crate::Style;
use crate::ir::{Atomic, Buffer, Ty, Val};
use crate::ops::Elem;

/// Combines a value into `target` at a position. A target `is_local` if it is in local memory.
pub(super) fn combine<'b>(
    cx: &KernelContext<'b>,
    combiner: Combiner,
    (target, is_local): (Buffer<'b>, bool),
    position: Val<'b>,
    value: Elem<'b>,
) {
    match combiner {
        Combiner::Unique | Combiner::Last => value.store(target, position),
        Combiner::Sum | Combiner::CompensatedSum => {
            let (position, x) = (position + cx.group_id() * cx.size(Size::BinsLen), value.re);
            let is_plain = combiner == Combiner::Sum;
            // Lockstep lanes may share an element, and an atomic takes them one after another.
            if cx.profile.style == Style::Lockstep {
                target.atomic(
                    if is_plain { Atomic::Add } else { Atomic::CompensatedAdd },
                    position,
                    x,
                );
                return;
            }
            let old = target.load(position);
            target.store(position, old + x);
            if !is_plain {
                // Knuth's TwoSum.
                let added = (old + x) - old;
                let error = (old - ((old + x) - added)) + (x - added);
                target.store(position + 1, target.load(position + 1) + error);
            }
        }
        Combiner::AtomicMax if is_local => _ = target.atomic(Atomic::Max, position, value.re),
        Combiner::AtomicMax => raise(target, position, value.re),
        Combiner::AtomicSum(words) => {
            let word = |at: usize| match at {
                0 => value.re.convert(Ty::U32),
                _ => (value.re.convert(Ty::I64) >> (32 * at).min(63)).convert(Ty::U32),
            };
            add_words(target, position, &(0..words).map(word).collect::<Vec<_>>());
        }
    }
}

/// An atomic maximum. Most leave the element as it is, which a load finds out more cheaply.
pub(super) fn raise<'b>(target: Buffer<'b>, position: Val<'b>, value: Val<'b>) {
    let is_greater = target.atomic_load(position).lt(value);
    value.builder().when(is_greater, || _ = target.atomic(Atomic::Max, position, value));
}

/// Adds an integer of several words to another. Each addition passes on the carry that it caused,
/// so the total is exact however those of several work-items interleave.
pub(super) fn add_words<'b>(target: Buffer<'b>, position: Val<'b>, words: &[Val<'b>]) {
    let (b, mut carry) = (position.builder(), words[0].like(0));
    for (at, &word) in words.iter().enumerate() {
        let addend = word + carry;
        let overflow = b.var(addend.lt(word).convert(Ty::U32));
        b.when(addend.ne(0), || {
            let old = target.atomic(Atomic::Add, position + at, addend);
            if at + 1 < words.len() {
                overflow.set((old + addend).lt(old).convert(Ty::U32));
            }
        });
        carry = overflow.get();
    }
}
