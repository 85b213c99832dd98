//! Finds the PTX that NVIDIA's assembler gets wrong.
//!
//! From sm_90 on it joins two integer `min`s or `max`es into one instruction, and can lose the
//! negation of an operand as it does. NVRTC 12.8 and 13.0 both do. The CUDA emitter writes no
//! integer negation below 64 bits, but the optimiser can find one, as in `a - (a + b)`.

use std::collections::HashSet;

/// The first architecture with a `max` of three integers.
pub const FIRST_ARCHITECTURE: i32 = 90;

/// Whether some function takes the `min` or `max` of a negated integer of up to 32 bits.
pub fn may_be_lost(ptx: &str) -> bool {
    ptx.contains("neg.s") && ptx.split(".entry").any(reaches_extreme)
}

fn reaches_extreme(function: &str) -> bool {
    let instructions: Vec<_> = function.lines().filter_map(Instruction::parse).collect();
    let mut negated = HashSet::new();
    // In a loop, a copy can stand before the negation that it copies.
    loop {
        let known = negated.len();
        for Instruction { name, to, from } in &instructions {
            let reads_one = from.iter().any(|register| negated.contains(register));
            match name.split_once('.').unwrap_or_default() {
                ("min" | "max", "s16" | "s32" | "u16" | "u32" | "s16x2" | "u16x2") if reads_one => {
                    return true;
                }
                ("neg", "s16" | "s32" | "s64") => _ = negated.insert(*to),
                ("mov" | "cvt", _) if reads_one => _ = negated.insert(*to),
                _ => {}
            }
        }
        if negated.len() == known {
            return false;
        }
    }
}

struct Instruction<'p> {
    name: &'p str,
    to: &'p str,
    from: Vec<&'p str>,
}

impl<'p> Instruction<'p> {
    fn parse(line: &'p str) -> Option<Self> {
        let words = line.split(|c: char| c.is_whitespace() || ",;{}".contains(c));
        let mut words = words.filter(|word| !word.is_empty() && !word.starts_with('@'));
        Some(Self { name: words.next()?, to: words.next()?, from: words.collect() })
    }
}

#[test]
fn a_negation_is_followed_through_copies_within_its_function() {
    assert!(may_be_lost("neg.s32 \t%r5, %r3;\n\tmax.s32 \t%r6, %r2, %r5;"));
    assert!(may_be_lost("min.s16 %rs3, %rs1, %rs2;\ncvt.u16.u32 %rs1, %r1;\nneg.s32 %r1, %r2;"));
    assert!(!may_be_lost("neg.s32 %r5, %r3;\nmax.s32 %r6, %r3, %r55;"));
    assert!(!may_be_lost("neg.s64 %rd2, %rd1;\nmax.s64 %rd3, %rd2, %rd1;"));
    assert!(!may_be_lost("neg.s32 %r5, %r3;\n.entry other(\nmax.s32 %r6, %r2, %r5;"));
}
