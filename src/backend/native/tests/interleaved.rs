//! Accesses to consecutive elements, which are coalesced into interleaved ones.

use super::{Elements, Isa, address, kernel, lane, launch};
use usm_kernels::ir::Ty;

/// Each lane reads a row of `count` elements, and writes it backwards to the same row of another
/// buffer, but for one column that gets a scalar.
fn check(isa: Isa, ty: Ty, count: usize, constant: Option<usize>) {
    let kernel = kernel(|b| {
        let [from, to] = [false, true].map(|is_writable| b.buffer_param(ty, is_writable));
        let row = b.scalar_param(Ty::I64) + lane(b) * b.scalar_param(Ty::I64);
        let values: Vec<_> = (0..count).map(|column| from.load(row + column)).collect();
        for (column, &value) in values.iter().rev().enumerate() {
            to.store(row + column, if constant == Some(column) { value.like(9) } else { value });
        }
    });
    let mut rng = fastrand::Rng::with_seed(count as u64);
    let (packed, padded) = (count as isize, count as isize + 3);
    for (lanes, step) in [(5, packed), (32, packed), (177, packed), (77, padded), (45, -padded)] {
        let len = lanes * step.unsigned_abs() + 2;
        let first = 1 + if step < 0 { (lanes - 1) * step.unsigned_abs() } else { 0 };
        let values: Vec<u64> = (0..len).map(|_| rng.u64(..)).collect();
        let (mut from, mut to) = (Elements::new(ty, &values), Elements::new(ty, &vec![7; len]));
        let args = [address(&mut from.words), address(&mut to.words), first as u64, step as u64];
        launch(isa, &kernel, &args, 1, lanes);

        let mut expected = vec![7; len];
        for row in (0..lanes).map(|lane| first.wrapping_add_signed(lane as isize * step)) {
            (0..count).for_each(|i| expected[row + i] = from.get(row + count - 1 - i));
            constant.iter().for_each(|column| expected[row + column] = 9);
        }
        let is_right = (0..len).all(|at| to.get(at) == expected[at]);
        assert!(is_right, "{isa}: {lanes} rows of {count} {ty}, {step} apart");
    }
}

#[test]
fn interleaved_accesses_move_every_column_and_skip_the_gaps() {
    for isa in Isa::all() {
        for ty in [Ty::U8, Ty::U16, Ty::U32, Ty::U64] {
            (2..=19).for_each(|count| check(isa, ty, count, None));
            [3, 16].into_iter().for_each(|count| check(isa, ty, count, Some(1)));
        }
    }
}
