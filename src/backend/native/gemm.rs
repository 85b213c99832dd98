//! Products of real and complex matrices, both on the real micro-kernels of the gemm crates.

use gemm_common::Parallelism;
use num_traits::Float;

/// The rows and columns of the right operand that a complex product expands at a time: a few
/// megabytes, and enough work for each call to share among threads.
const PANEL: [usize; 2] = [256, 512];

/// The gemm crates' function for one type.
#[rustfmt::skip]
type Routine<T> = unsafe fn(
    usize, usize, usize, *mut T, isize, isize, bool, *const T, isize, isize, *const T, isize, isize,
    T, T, bool, bool, bool, Parallelism,
);

pub trait Real: Float {
    fn routine() -> Routine<Self>;
}

impl Real for f32 {
    fn routine() -> Routine<Self> {
        gemm_f32::gemm::f32::get_gemm_fn()
    }
}

impl Real for f64 {
    fn routine() -> Routine<Self> {
        gemm_f64::gemm::f64::get_gemm_fn()
    }
}

/// Its strides count real numbers, and are not negative.
#[derive(Clone, Copy)]
pub struct Matrix<T> {
    pub first: *const T,
    pub rows: isize,
    pub columns: isize,
}

impl<T> Matrix<T> {
    fn at(&self, row: usize, column: usize) -> *const T {
        self.first.wrapping_offset(row as isize * self.rows + column as isize * self.columns)
    }
}

/// One product, whose result has rows with no gaps.
#[derive(Clone, Copy)]
pub struct Gemm<T> {
    /// `m`, `n` and `k`.
    pub sizes: [usize; 3],
    pub left: Matrix<T>,
    pub right: Matrix<T>,
    pub result: *mut T,
    /// The real numbers from one row of the result to the next.
    pub pitch: usize,
    pub threads: usize,
}

impl<T: Real> Gemm<T> {
    /// # Safety
    /// All three matrices are valid, and the result is initialised if the product `adds` to it.
    pub unsafe fn real(self, adds: bool) {
        let Self { sizes: [m, n, k], left, right, result, pitch, threads } = self;
        let threads = if threads > 1 { Parallelism::Rayon(threads) } else { Parallelism::None };
        // SAFETY: the caller's promise. The micro-kernels write columns, so this is the transpose.
        #[rustfmt::skip]
        unsafe {
            T::routine()(
                n, m, k, result, pitch as isize, 1, adds,
                right.first, right.rows, right.columns, left.first, left.rows, left.columns,
                T::one(), T::one(), false, false, false, threads,
            );
        };
    }

    /// Van Zee's 1m method. With each row of the right operand followed by `i` times that row, the
    /// product of the real parts and imaginary parts side by side is the complex product.
    ///
    /// # Safety
    /// All three matrices are valid, and their elements are complex.
    pub unsafe fn complex(self) {
        let (Self { sizes: [m, n, k], left, right, .. }, mut panel) = (self, Vec::new());
        let starts = |len: usize, step: usize| {
            (0..len).step_by(step).map(move |at| (at, step.min(len - at)))
        };
        for (column, width) in starts(n, PANEL[1]) {
            for (row, depth) in starts(k, PANEL[0]) {
                panel.resize(2 * depth * width, [T::zero(); 2]);
                for (at, both) in (row..).zip(panel.chunks_exact_mut(2 * width)) {
                    let (own, turned) = both.split_at_mut(width);
                    for (across, (own, turned)) in (column..).zip(own.iter_mut().zip(turned)) {
                        // SAFETY: it is an element of the right operand.
                        *own = unsafe { right.at(at, across).cast::<[T; 2]>().read() };
                        *turned = [-own[1], own[0]];
                    }
                }
                // If the left rows have gaps, their real and imaginary parts are two operands.
                let passes = if left.columns == 2 { 1 } else { 2 };
                for part in 0..passes {
                    let columns = if passes == 1 { 1 } else { left.columns };
                    let real = Self {
                        sizes: [m, 2 * width, 2 * depth / passes],
                        left: Matrix { first: left.at(0, row).wrapping_add(part), columns, ..left },
                        right: Matrix {
                            first: panel[part * width..].as_ptr().cast(),
                            rows: (passes * 2 * width) as isize,
                            columns: 1,
                        },
                        result: self.result.wrapping_add(2 * column),
                        ..self
                    };
                    // SAFETY: these are parts of the matrices, and the first pass wrote the result.
                    unsafe { real.real(row + part > 0) };
                }
            }
        }
    }
}
