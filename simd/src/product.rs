//! Products of integer matrices, blocked as in Goto's GEMM: a panel of the right operand is packed
//! to stay in the L1 cache, and a tile of the result is accumulated in registers.

use super::Isa;
use super::arithmetic::Number;
use super::lanes::{CHUNK, for_chunks};
use usm_kernels::ir::Ty;

/// The rows of a tile, which has a chunk of columns.
const ROWS: usize = 4;
/// The rows of a packed panel.
const DEPTH: usize = 96;

/// A product. Each operand is its first element, and the strides between its rows and its columns.
pub struct Panels {
    /// `m`, `n` and `k`, none of which is zero.
    pub sizes: [usize; 3],
    pub left: (*const u8, [isize; 2]),
    pub right: (*const u8, [isize; 2]),
    /// Row-major with no gaps.
    pub result: *mut u8,
}

/// The function that computes a wrapping product, whose matrices must be valid.
pub fn multiply_integers(isa: Isa, ty: Ty) -> unsafe fn(&Panels) {
    with_type!(bits ty, T => multiply::<T>(isa))
}

/// Adds the product of some rows, whose elements are `stride` apart, and a panel.
///
/// # Safety
/// Each row has an element for each row of the panel, which is not empty.
#[inline(always)]
unsafe fn accumulate<T: Number>(
    sums: &mut [[T; CHUNK]; ROWS],
    panel: &[[T; CHUNK]],
    rows: [*const T; ROWS],
    stride: isize,
) {
    for_chunks!(at in 0, panel.len() * CHUNK => {
        let (step, right) = ((at / CHUNK) as isize * stride, &panel[at / CHUNK]);
        macro_rules! each_row {
            ($($i:literal)*) => {$(
                // SAFETY: the caller's promise.
                let left = unsafe { rows[$i].offset(step).read() };
                for j in 0..CHUNK {
                    sums[$i][j] = sums[$i][j].add(left.mul(right[j]));
                }
            )*};
        }
        each_row!(0 1 2 3);
    });
}

versions! {
    unsafe fn multiply<T: Number>(job: &Panels) {
        let ([m, n, k], zeros) = (job.sizes, [T::from_scalar(0); CHUNK]);
        let element = |(first, [rows, columns]): (*const u8, [isize; 2]), i: usize, j: usize| {
            first.cast::<T>().wrapping_offset(i as isize * rows + j as isize * columns)
        };
        let mut panel = [zeros; DEPTH];
        for (first, done) in (0..n).step_by(CHUNK).flat_map(|j| (0..k).step_by(DEPTH).map(move |at| (j, at))) {
            let (width, panel) = (CHUNK.min(n - first), &mut panel[..DEPTH.min(k - done)]);
            // SAFETY: every index is within its matrix. Rows past the last repeat it, and are not
            // written.
            unsafe {
                for (step, row) in panel.iter_mut().enumerate() {
                    if job.right.1[1] == 1 {
                        row.as_mut_ptr().copy_from_nonoverlapping(element(job.right, done + step, first), width);
                    } else {
                        (0..width).for_each(|j| row[j] = element(job.right, done + step, first + j).read());
                    }
                }
                for top in (0..m).step_by(ROWS) {
                    let rows: [_; ROWS] = std::array::from_fn(|i| element(job.left, (top + i).min(m - 1), done));
                    let mut sums = [zeros; ROWS];
                    accumulate(&mut sums, panel, rows, job.left.1[1]);
                    for (i, sums) in std::hint::black_box(&sums).iter().enumerate().take(m - top) {
                        let to = job.result.cast::<T>().add((top + i) * n + first);
                        for (j, &sum) in sums[..width].iter().enumerate() {
                            to.add(j).write(if done == 0 { sum } else { to.add(j).read().add(sum) });
                        }
                    }
                }
            }
        }
    }
}
