//! The loops over lanes, compiled once for each instruction set. Imports `math` and the IR's types.
//!
//! A loop goes in chunks of [`CHUNK`] lanes and has no scalar tail: its last chunk overlaps the one
//! before, and a group shorter than a chunk is padded. An operand that is the same in all lanes is
//! one chunk that is read again and again, so one loop serves every mix of vectors and scalars.
//! Arithmetic also runs in lanes that are switched off, on stale values, so none of it may trap.

/// Matches on a type, with `T` naming its Rust type in the body. `bits` takes every type as the
/// unsigned integer of its size, which lets types share a loop.
macro_rules! with_type {
    (bits $ty:expr, $T:ident => $body:expr) => {
        with_type!([U8 u8, U16 u16, U32 u32, U64 u64] $ty.unsigned(), $T => $body)
    };
    (int $ty:expr, $T:ident => $body:expr) => {
        with_type!([I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64]
            $ty, $T => $body)
    };
    (float $ty:expr, $T:ident => $body:expr) => {
        with_type!([F32 f32, F64 f64] $ty, $T => $body)
    };
    (number $ty:expr, $T:ident => $body:expr) => {
        match $ty.is_float() {
            true => with_type!(float $ty, $T => $body),
            false => with_type!(int $ty, $T => $body),
        }
    };
    ([$($name:ident $rust:ty),*] $ty:expr, $T:ident => $body:expr) => {
        match $ty {
            $(usm_kernels::ir::Ty::$name => {
                type $T = $rust;
                $body
            })*
            other => unreachable!("a valid kernel has no {other} here"),
        }
    };
}

/// The `Routine` for a function of one to three lanes, written like a closure.
macro_rules! routine {
    ($isa:expr, |$a:ident: $A:ty| -> $Out:ty $body:block) => {
        routine!($isa, |$a: $A, _b: (), _c: ()| -> $Out $body)
    };
    ($isa:expr, |$a:ident: $A:ty, $b:ident: $B:ty| -> $Out:ty $body:block) => {
        routine!($isa, |$a: $A, $b: $B, _c: ()| -> $Out $body)
    };
    ($isa:expr, |$a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty| -> $Out:ty $body:block) => {{
        struct This;
        impl $crate::backend::native::loops::map::Op for This {
            type A = $A;
            type B = $B;
            type C = $C;
            type Out = $Out;

            #[inline(always)]
            fn apply<const FMA: bool>($a: $A, $b: $B, $c: $C) -> $Out $body
        }
        $crate::backend::native::loops::Routine::of::<This>($isa)
    }};
}

#[macro_use]
mod isa;
mod arithmetic;
mod atomics;
pub(super) mod cache;
mod columns;
mod convert;
mod lanes;
mod map;
mod moves;
mod pairs;
mod primitives;
mod reduce;
mod scan;
mod search;

pub(super) use atomics::{AtomicFn, atomic};
pub(super) use columns::{MAX_COLUMNS, Panel};
pub(super) use convert::{convert, from_half, to_half};
pub(super) use isa::Isa;
pub(super) use lanes::{CHUNK, Mask, Source};
pub(super) use map::{Job, MapFn, Routine, ScalarFn};
pub(super) use moves::Moves;
pub(super) use pairs::{Inner, pair, squared_difference};
pub(super) use primitives::{binary, compare, fma, narrow, select, unary};
pub(super) use reduce::{ReduceFn, reduction};
pub(super) use scan::{ScanFn, sum_before};
pub(super) use search::{FindFn, ballot, find};
