//! Atomic accesses, one active lane after another.

use super::arithmetic::{Add, Max, Min, Number, Operator};
use super::lanes::{Lane, Mask, Source};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};
use usm_kernels::ir::{Atomic, Ty};

/// Each active lane accesses the element at `stride * lane` plus its index, and puts what it held
/// into `out`. The operands are the `i64` index and the operation's values.
pub type AtomicFn =
    unsafe fn(out: *mut u8, base: *mut u8, stride: isize, operands: &[Source; 3], mask: &Mask);

/// An unsigned integer that has an atomic counterpart.
trait Bits: Lane {
    type Cell;
    fn update(cell: &Self::Cell, f: impl Fn(Self) -> Option<Self>) -> Self;
    fn add(cell: &Self::Cell, value: Self) -> Self;
    fn load(cell: &Self::Cell) -> Self;
    fn store(cell: &Self::Cell, value: Self);
}

macro_rules! bits {
    ($($t:ty: $cell:ty),*) => {$(
        impl Bits for $t {
            type Cell = $cell;

            #[inline(always)]
            fn update(cell: &$cell, f: impl Fn(Self) -> Option<Self>) -> Self {
                cell.fetch_update(Relaxed, Relaxed, f).unwrap_or_else(|old| old)
            }

            #[inline(always)]
            fn add(cell: &$cell, value: Self) -> Self {
                cell.fetch_add(value, Relaxed)
            }

            #[inline(always)]
            fn load(cell: &$cell) -> Self {
                cell.load(Relaxed)
            }

            #[inline(always)]
            fn store(cell: &$cell, value: Self) {
                cell.store(value, Relaxed)
            }
        }
    )*};
}
bits!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

/// The loop for a function of an element and so many values of type `$B`.
macro_rules! access {
    ($B:ty, |$cell:ident $(, $value:ident = $operand:literal)*| $body:expr) => {
        |out, base, stride, operands, mask| {
            // Stores through `out` could change these, for all that the compiler knows.
            let (operands, mask) = (*operands, *mask);
            // SAFETY: the kernel accesses the element of each active lane, which is aligned. The
            // operands and `out` have that lane.
            unsafe {
                mask.for_each(|lane| {
                    let index = operands[0].lane::<i64>(lane) as isize;
                    let index = index.wrapping_add(stride.wrapping_mul(lane as isize));
                    let $cell = &*base.cast::<<$B as Bits>::Cell>().wrapping_offset(index);
                    $(let $value = operands[$operand].lane::<$B>(lane);)*
                    put(out, lane, $body);
                })
            }
        }
    };
}

/// # Safety
/// `out` has this lane, of this type.
#[inline(always)]
unsafe fn put<T: Lane>(out: *mut u8, lane: usize, value: T) {
    // SAFETY: as the caller says.
    unsafe { out.cast::<T>().add(lane).write(value) }
}

/// A read-modify-write, which leaves the element alone if `f` returns `None`. In global memory it
/// is a compare-and-swap loop. Local memory belongs to one thread, and needs none.
#[inline(always)]
fn update<B: Bits, const GLOBAL: bool>(cell: &B::Cell, f: impl Fn(B) -> Option<B>) -> B {
    if GLOBAL {
        return B::update(cell, f);
    }
    let old = B::load(cell);
    B::store(cell, f(old).unwrap_or(old));
    old
}

fn arithmetic<B: Bits + Eq, O: Operator, const GLOBAL: bool>() -> AtomicFn {
    access!(B, |cell, value = 1| update::<B, GLOBAL>(cell, |old| {
        let [a, b] = [old, value].map(|bits| O::T::from_scalar(bits.to_scalar()));
        Some(B::from_scalar(O::of(a, b).to_scalar())).filter(|&new| new != old)
    }))
}

/// An [`AtomicFn`] for memory that belongs to one thread, with Knuth's TwoSum. An element stays in
/// registers for as long as consecutive lanes add to it.
unsafe fn compensated_add<T: Number>(
    out: *mut u8,
    base: *mut u8,
    stride: isize,
    operands: &[Source; 3],
    mask: &Mask,
) {
    let ([indices, values, _], mask) = (*operands, *mask);
    let mut unused = [T::from_scalar(0); 2];
    let (mut current, [mut sum, mut error]) = (&raw mut unused, unused);
    // SAFETY: the kernel accesses each active lane's element and the next. The operands and `out`
    // have that lane.
    unsafe {
        mask.for_each(|lane| {
            let index = (indices.lane::<i64>(lane) as isize)
                .wrapping_add(stride.wrapping_mul(lane as isize));
            let (element, x) =
                (base.cast::<T>().wrapping_offset(index).cast(), values.lane::<T>(lane));
            if element != current {
                current.write([sum, error]);
                (current, [sum, error]) = (element, element.read());
            }
            put(out, lane, sum);
            let (new, added) = (sum.add(x), sum.add(x).sub(sum));
            (sum, error) = (new, error.add(sum.sub(new.sub(added)).add(x.sub(added))));
        });
        current.write([sum, error]);
    }
}

macro_rules! updates {
    ($name:ident, $B:ty, $types:tt) => {
        fn $name<const GLOBAL: bool>(op: Atomic, ty: Ty) -> AtomicFn {
            macro_rules! becomes {
                (|$old:pat_param, $value:ident| $new:expr) => {
                    access!($B, |cell, $value = 1| update::<$B, GLOBAL>(cell, |$old| Some($new)))
                };
            }
            match op {
                Atomic::Add if GLOBAL && ty.is_int() => {
                    access!($B, |cell, value = 1| <$B as Bits>::add(cell, value))
                }
                Atomic::Add => with_type!($types ty, T => arithmetic::<$B, Add<T>, GLOBAL>()),
                Atomic::Min => with_type!($types ty, T => arithmetic::<$B, Min<T>, GLOBAL>()),
                Atomic::Max => with_type!($types ty, T => arithmetic::<$B, Max<T>, GLOBAL>()),
                Atomic::And => becomes!(|old, value| old & value),
                Atomic::Or => becomes!(|old, value| old | value),
                Atomic::Xor => becomes!(|old, value| old ^ value),
                Atomic::Exchange => becomes!(|_, value| value),
                Atomic::CompareExchange => access!($B, |cell, expected = 1, new = 2| {
                    update::<$B, GLOBAL>(cell, |old| (old == expected).then_some(new))
                }),
                Atomic::Load | Atomic::Store | Atomic::CompensatedAdd => unreachable!("{op:?} has its own loop"),
            }
        }
    };
}
updates!(update_32, u32, [I32 i32, U32 u32, F32 f32]);
updates!(update_64, u64, [I64 i64, U64 u64, F64 f64]);

/// The loop for an access to global memory, which other threads may share, or to local memory.
pub fn atomic(op: Atomic, ty: Ty, is_global: bool) -> AtomicFn {
    match (op, ty.size(), is_global) {
        (Atomic::Load, ..) => with_type!(bits ty, B => access!(B, |cell| B::load(cell))),
        (Atomic::Store, ..) => {
            with_type!(bits ty, B => access!(B, |cell, value = 1| B::store(cell, value)))
        }
        (Atomic::CompensatedAdd, ..) => with_type!(float ty, T => compensated_add::<T>),
        (_, 4, true) => update_32::<true>(op, ty),
        (_, 4, false) => update_32::<false>(op, ty),
        (_, _, true) => update_64::<true>(op, ty),
        (_, _, false) => update_64::<false>(op, ty),
    }
}
