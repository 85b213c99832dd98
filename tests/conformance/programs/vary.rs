//! A program's sibling, which differs only in its numbers. It needs few new kernels, and would be
//! given the wrong plan if a key left one of those numbers out.

use super::program::{Op, Program};
use fastrand::Rng;
use usm_ndarray::ndarray::SliceInfoElem;

/// The sibling may be invalid, which the reference detects.
pub fn sibling(program: &Program, seed: u64) -> Program {
    let (rng, mut new) = (&mut Rng::with_seed(!seed), program.clone());
    if rng.bool() {
        let longest = program.lengths().last().copied().unwrap_or(0);
        return program.resized(longest, longest + [1, 2, 16][rng.usize(..3)]);
    }
    for step in new.steps.iter_mut() {
        match &mut step.op {
            _ if rng.bool() => {}
            Op::Input(input) => input.seed = rng.u16(..),
            Op::ScalarLeft(_, n) | Op::ScalarRight(_, n) => *n += 1,
            Op::Roll(_, shift) => *shift += 1,
            Op::Sort { is_descending, .. } => *is_descending ^= true,
            Op::Slice(cuts) => cuts.iter_mut().for_each(mirror),
            _ => {}
        }
    }
    new
}

/// Makes a slice take as many elements, but from the other end.
fn mirror(cut: &mut SliceInfoElem) {
    match cut {
        SliceInfoElem::Slice { start, end, .. } => {
            (*start, *end) = (-end.unwrap_or(0), (*start > 0).then_some(-*start));
        }
        SliceInfoElem::Index(at) => *at = !*at,
        SliceInfoElem::NewAxis => {}
    }
}
