//! The one loop behind every elementwise instruction.

use super::Isa;
use super::cache::Ahead;
use super::lanes::{CHUNK, Lane, Source, for_chunks};
use std::mem::MaybeUninit;

/// A function of up to three lanes, defined for all their bit patterns.
pub trait Op {
    type A: Lane;
    type B: Lane;
    type C: Lane;
    type Out: Lane;

    /// Whether it takes many instructions.
    const IS_LONG: bool = false;

    /// The lines to prefetch in each chunk: about what memory delivers in that time. Short loops
    /// ask for none, because in `a += b` that was slower than leaving it to the hardware.
    const LINES: u8 = if Self::IS_LONG { size_of::<Self::Out>() as u8 / 2 } else { 0 };

    /// The result, or anything where [`Self::is_hard`] holds.
    fn apply<const FMA: bool>(a: Self::A, b: Self::B, c: Self::C) -> Self::Out;

    #[inline(always)]
    fn is_hard(_a: Self::A, _b: Self::B) -> bool {
        false
    }

    /// The result where [`Self::is_hard`] holds.
    fn slow(_a: Self::A, _b: Self::B) -> Self::Out {
        unreachable!("no operands are hard")
    }
}

/// The input of a [`MapFn`].
pub struct Job {
    pub operands: [Source; 3],
    /// The first lane, which leaves at least a chunk.
    pub start: usize,
    pub ahead: Ahead,
}

/// Fills `out`, which is aligned for the result. The operands have as many lanes as it has.
pub type MapFn = unsafe fn(out: &mut [MaybeUninit<u8>], job: &Job);

/// The same function of scalars, with the same bits as its result.
pub type ScalarFn = unsafe fn(u64, u64, u64) -> u64;

/// An elementwise function in both its forms.
#[derive(Clone, Copy)]
pub struct Routine {
    pub lanes: MapFn,
    pub scalar: ScalarFn,
    /// The time for one lane, where adding two `f32` takes 1.
    pub cost: u32,
    /// [`Op::LINES`]
    pub lines: u8,
}

impl Routine {
    pub(super) fn of<O: Op>(isa: Isa) -> Self {
        let widest = size_of::<O::A>().max(size_of::<O::Out>());
        Self {
            lanes: map::<O>(isa),
            scalar: scalar::<O>(isa),
            cost: widest.div_ceil(4) as u32,
            lines: O::LINES,
        }
    }

    /// For a function that is so many times slower than an addition of its type.
    pub(super) fn slower(self, times: u32) -> Self {
        Self { cost: self.cost * times, ..self }
    }
}

versions! {
    unsafe fn map<O: Op>(out: &mut [MaybeUninit<u8>], job: &Job) {
        let end = out.len() / size_of::<O::Out>();
        let out = out.as_mut_ptr().cast::<MaybeUninit<O::Out>>();
        let Job { operands: [a, b, c], start, ahead } = *job;
        let mut is_hard = false;
        for_chunks!(at in start, end => {
            // SAFETY: the chunk ends at or before `end`, which all four reach.
            let (out, a, b, c) = unsafe {
                let out = &mut *out.add(at).cast::<[MaybeUninit<O::Out>; CHUNK]>();
                (out, a.chunk::<O::A>(at), b.chunk::<O::B>(at), c.chunk::<O::C>(at))
            };
            ahead.fetch(at, O::LINES as usize);
            // A short body is unrolled, and vectorises reliably only with all its loads before its
            // stores. A long one stays a loop, for which `out` being a reference is enough.
            let mut staged = [MaybeUninit::uninit(); CHUNK];
            let results = if O::IS_LONG { &mut *out } else { &mut staged };
            for i in 0..CHUNK {
                results[i] = MaybeUninit::new(O::apply::<FMA>(a[i], b[i], c[i]));
                is_hard |= O::is_hard(a[i], b[i]);
            }
            if !O::IS_LONG {
                *out = staged;
            }
        });
        if is_hard {
            for lane in start..end {
                // SAFETY: all three reach `end`.
                unsafe {
                    let (a, b) = (a.lane(lane), b.lane(lane));
                    if O::is_hard(a, b) {
                        out.add(lane).write(MaybeUninit::new(O::slow(a, b)));
                    }
                }
            }
        }
    }

    unsafe fn scalar<O: Op>(a: u64, b: u64, c: u64) -> u64 {
        let (a, b, c) = (O::A::from_scalar(a), O::B::from_scalar(b), O::C::from_scalar(c));
        if O::is_hard(a, b) { O::slow(a, b) } else { O::apply::<FMA>(a, b, c) }.to_scalar()
    }
}
