//! The SIMD loops that the built-in engine of `usm-ndarray` calls, compiled once for each
//! instruction set.
//!
//! Only the optimiser makes them SIMD, so they are a crate that a profile can optimise on its own.
//!
//! A loop is strip-mined into chunks of [`CHUNK`] lanes and has no scalar tail: its last chunk
//! overlaps the previous one, and a group shorter than a chunk is padded. A uniform operand is a
//! *splat*, one chunk that is read repeatedly, so one loop serves every mix of vectors and scalars.
//! Arithmetic also runs in inactive lanes, on stale values, so none of it may trap.
//!
//! Read in this order. A file imports only from those before it.
//!
//! - `math`: elementary functions that vectorise.
//! - `isa`, `lanes`, `cache`: instruction sets, operands and masks, and cache hints.
//! - `map`: the generic elementwise loop.
//! - `arithmetic`, `convert`, `division`, `primitives`, `pairs`: the functions that it is
//!   instantiated with.
//! - `interleaved`, `moves`, `atomics`: memory accesses.
//! - `reduce`, `scan`, `search`: operations across lanes.
//! - `product`: products of integer matrices.
#![allow(missing_docs, reason = "it has no public interface")]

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

/// The `Handler` for a function of one to three lanes, written like a closure.
macro_rules! handler {
    ($isa:expr, |$a:ident: $A:ty| -> $Out:ty $body:block) => {
        handler!($isa, |$a: $A, _b: (), _c: ()| -> $Out $body)
    };
    ($isa:expr, |$a:ident: $A:ty, $b:ident: $B:ty| -> $Out:ty $body:block) => {
        handler!($isa, |$a: $A, $b: $B, _c: ()| -> $Out $body)
    };
    ($isa:expr, |$a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty| -> $Out:ty $body:block) => {{
        struct This;
        impl $crate::map::Op for This {
            type A = $A;
            type B = $B;
            type C = $C;
            type Out = $Out;

            #[inline(always)]
            fn apply<const FMA: bool>($a: $A, $b: $B, $c: $C) -> $Out $body
        }
        $crate::Handler::of::<This>($isa)
    }};
}

#[macro_use]
mod isa;
mod arithmetic;
mod atomics;
pub mod cache;
mod convert;
mod division;
mod interleaved;
mod lanes;
mod map;
mod math;
mod moves;
mod pairs;
mod primitives;
mod product;
mod reduce;
mod scan;
mod search;

pub use atomics::{AtomicFn, atomic};
pub use convert::{convert, from_half, to_half};
pub use interleaved::{MAX_COLUMNS, Panel};
pub use isa::Isa;
pub use lanes::{CHUNK, Mask, Source};
pub use map::{Handler, MapArgs, MapFn, ScalarFn};
pub use math::HYPOT_RANGES;
pub use moves::Moves;
pub use pairs::{PairHead, pair, squared_difference};
pub use primitives::{binary, compare, fma, mask_where, select, unary};
pub use product::{Panels, multiply_integers};
pub use reduce::{ReduceFn, reduction};
pub use scan::{ScanFn, last, prefix_sum};
pub use search::{FindFn, ballot, find};
