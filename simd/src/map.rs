//! The one loop behind every elementwise instruction.

use super::cache::Ahead;
use super::isa::{BASELINE_FMA, Isa, Level};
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

    /// The cache lines to prefetch for each chunk: about what memory delivers in that time. Short
    /// loops prefetch none, because in `a += b` that was slower than the hardware prefetcher alone.
    const PREFETCH_LINES: u8 = if Self::IS_LONG { size_of::<Self::Out>() as u8 / 2 } else { 0 };

    /// The result, or anything where [`Self::needs_fallback`] holds.
    fn apply<const FMA: bool>(a: Self::A, b: Self::B, c: Self::C) -> Self::Out;

    #[inline(always)]
    fn needs_fallback(_a: Self::A, _b: Self::B) -> bool {
        false
    }

    /// The result where [`Self::needs_fallback`] holds.
    fn fallback(_a: Self::A, _b: Self::B) -> Self::Out {
        unreachable!("no operands need a fallback")
    }
}

/// The input of a [`MapFn`].
pub struct MapArgs {
    pub operands: [Source; 3],
    /// The first lane, which leaves at least a chunk.
    pub start: usize,
    pub ahead: Ahead,
}

/// Fills `out`, which is aligned for the result. The operands have as many lanes as it has.
pub type MapFn = unsafe fn(out: &mut [MaybeUninit<u8>], args: &MapArgs);

/// The same function of scalars, with the same bits as its result.
pub type ScalarFn = unsafe fn(u64, u64, u64) -> u64;

/// The code that the interpreter calls for one elementwise operation, on vectors and on scalars.
#[derive(Clone, Copy)]
pub struct Handler {
    pub vector: MapFn,
    pub scalar: ScalarFn,
    /// The time for one lane, where adding two `f32` takes 1.
    pub cost: u32,
    /// [`Op::PREFETCH_LINES`]
    pub prefetch_lines: u8,
}

impl Handler {
    pub(super) fn of<O: Op>(isa: Isa) -> Self {
        let widest = size_of::<O::A>().max(size_of::<O::Out>());
        Self {
            vector: map::<O>(isa),
            scalar: match isa.level() {
                Level::Baseline => scalar::<O, BASELINE_FMA>,
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 | Level::Avx512 => scalar_avx2::<O>,
            },
            cost: widest.div_ceil(4) as u32,
            prefetch_lines: O::PREFETCH_LINES,
        }
    }

    /// Multiplies the cost, for a function that is `times` slower than an addition of its type.
    pub(super) fn slower(self, times: u32) -> Self {
        Self { cost: self.cost * times, ..self }
    }
}

versions! {
    unsafe fn map<O: Op>(out: &mut [MaybeUninit<u8>], args: &MapArgs) {
        let end = out.len() / size_of::<O::Out>();
        let out = out.as_mut_ptr().cast::<MaybeUninit<O::Out>>();
        let MapArgs { operands: [a, b, c], start, ahead } = *args;
        let mut needs_fallback = false;
        for_chunks!(at in start, end => {
            // SAFETY: the chunk ends at or before `end`, which all four reach.
            let (out, a, b, c) = unsafe {
                let out = &mut *out.add(at).cast::<[MaybeUninit<O::Out>; CHUNK]>();
                (out, a.chunk::<O::A>(at), b.chunk::<O::B>(at), c.chunk::<O::C>(at))
            };
            ahead.fetch(at, O::PREFETCH_LINES as usize);
            // A short body is unrolled, and vectorises reliably only with all its loads before its
            // stores. A long one stays a loop, for which `out` being a reference is enough.
            let mut staged = [MaybeUninit::uninit(); CHUNK];
            let results = if O::IS_LONG { &mut *out } else { &mut staged };
            for i in 0..CHUNK {
                results[i] = MaybeUninit::new(O::apply::<FMA>(a[i], b[i], c[i]));
                needs_fallback |= O::needs_fallback(a[i], b[i]);
            }
            if !O::IS_LONG {
                *out = staged;
            }
        });
        if needs_fallback {
            for lane in start..end {
                // SAFETY: all three reach `end`.
                unsafe {
                    let (a, b) = (a.lane(lane), b.lane(lane));
                    if O::needs_fallback(a, b) {
                        out.add(lane).write(MaybeUninit::new(O::fallback(a, b)));
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn scalar<O: Op, const FMA: bool>(a: u64, b: u64, c: u64) -> u64 {
    let (a, b, c) = (O::A::from_scalar(a), O::B::from_scalar(b), O::C::from_scalar(c));
    if O::needs_fallback(a, b) { O::fallback(a, b) } else { O::apply::<FMA>(a, b, c) }.to_scalar()
}

/// AVX-512 adds nothing for scalars, so this serves it too.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2")]
unsafe fn scalar_avx2<O: Op>(a: u64, b: u64, c: u64) -> u64 {
    scalar::<O, true>(a, b, c)
}
