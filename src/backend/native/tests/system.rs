//! Memory and threads.

use super::{Isa, address, item, kernel, launch};
use crate::backend::native::memory;
use crate::backend::{ALIGNMENT, Fault};
use rayon::prelude::*;
use usm_kernels::ir::Ty;

#[test]
fn blocks_of_every_size_are_aligned_and_can_be_copied() {
    for bytes in [1, 100, (2 << 20) - 1, 2 << 20, (9 << 20) + 3] {
        let from: Vec<u8> = (0..bytes).map(|i| (i % 251) as u8).collect();
        let block = memory::allocate(bytes).unwrap();
        assert_eq!(block.addr() % ALIGNMENT, 0);
        // SAFETY: the block has this size, and is filled before it is read.
        unsafe {
            memory::copy(block, from.as_ptr(), bytes);
            assert!(std::slice::from_raw_parts(block, bytes) == from);
            memory::free(block, bytes);
        }
    }
}

#[test]
fn a_block_that_is_too_large_is_an_error() {
    for bytes in [usize::MAX, isize::MAX as usize, isize::MAX as usize - 4096] {
        assert_eq!(memory::allocate(bytes), Err(Fault::OutOfMemory));
    }
}

#[test]
fn each_group_runs_once_whoever_launches() {
    let kernel = kernel(|b| {
        let (out, iterations) = (b.buffer_param(Ty::I32, true), b.scalar_param(Ty::I32));
        b.advance(b.var(iterations.like(0)), iterations, iterations.like(1), |_| {
            out.store(item(b), out.load(item(b)) + 1);
        });
    });
    let check = |i: usize| {
        let (groups, iterations) = [(2000, 1), (3, 5000), (2, 2)][i % 3];
        let mut out = vec![0i32; groups * 500];
        launch(Isa::best(), &kernel, &[address(&mut out), iterations as u64], groups, 500);
        assert!(out.iter().all(|&count| count == iterations));
    };
    (0..16).into_par_iter().for_each(check);
    std::thread::scope(|scope| (0..16).for_each(|i| _ = scope.spawn(move || check(i))));
}

/// Large results are written with non-temporal stores.
#[test]
fn a_large_result_is_written_whole_and_no_further() {
    let kernel = kernel(|b| {
        let [sums, counts] = [Ty::U32, Ty::U16].map(|ty| b.buffer_param(ty, true));
        sums.store(item(b) + 1, item(b).convert(Ty::U32) ^ 5);
        counts.store(item(b) + 1, item(b).convert(Ty::U16));
    });
    let (groups, size) = (9000, 1003);
    let len = groups * size;
    for isa in Isa::all() {
        let (mut sums, mut counts) = (vec![7u32; len + 2], vec![7u16; len + 2]);
        launch(isa, &kernel, &[address(&mut sums), address(&mut counts)], groups, size);
        assert!((0..len).all(|i| sums[i + 1] == i as u32 ^ 5 && counts[i + 1] == i as u16));
        assert_eq!((sums[0], sums[len + 1], counts[0], counts[len + 1]), (7, 7, 7, 7));
    }
}
