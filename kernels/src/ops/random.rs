//! The Philox4x32-10 generator of Salmon, Moraes, Dror and Shaw.

use crate::ir::{Binary, Ty, Val};

const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The low and the high word of a `u64`.
fn words(x: Val<'_>) -> [Val<'_>; 2] {
    [x.convert(Ty::U32), (x >> 32).convert(Ty::U32)]
}

fn wide(x: Val<'_>) -> Val<'_> {
    x.convert(Ty::U64)
}

/// The 128 random bits for a 128-bit counter and a 64-bit key. The counter and the result are each
/// two `u64`s, the low one first.
pub fn philox<'b>(low: Val<'b>, high: Val<'b>, key: Val<'b>) -> [Val<'b>; 2] {
    let ([mut a, mut b], [mut c, mut d], mut key) = (words(low), words(high), words(key));
    for _ in 0..10 {
        let product = |x: Val<'b>, by: u32| [x * by, x.binary(Binary::MulHigh, x.like(by))];
        let (first, second) = (product(a, MULTIPLIERS[0]), product(c, MULTIPLIERS[1]));
        (a, b, c, d) = (second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]);
        key = [key[0] + KEY_STEPS[0], key[1] + KEY_STEPS[1]];
    }
    [wide(a) | wide(b) << 32, wide(c) | wide(d) << 32]
}
