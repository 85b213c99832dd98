//! LAPACK's routines on column-major slices, with LAPACK's conventions.

mod factors;
mod inverse_iteration;
mod spectra;

use faer::complex::Complex;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::traits::ComplexField;
use faer::{MatMut, MatRef, Par};

/// What to do to a matrix, with the other arrays that it takes.
#[allow(missing_docs)]
pub enum Task<'a, T, R> {
    /// `getrf`
    Lu { pivots: &'a mut [i32] },
    /// `potrf` of the lower triangle.
    Cholesky,
    /// `geqrf`
    Qr { taus: &'a mut [T] },
    /// `ungqr`
    Reflect { taus: &'a [T] },
    /// `trsm`, in which the matrix has the right sides.
    Substitute { triangle: &'a [T], is_upper: bool, is_unit: bool },
    /// `gbsv`
    Banded { below: usize, right: &'a mut [T] },
    /// `heevd` of the lower triangle.
    Eigh { values: &'a mut [R], has_vectors: bool },
    /// `gesdd` of a square matrix. The vectors are `U` and `V^H`.
    Svd { values: &'a mut [R], vectors: Option<[&'a mut [T]; 2]> },
    /// `geev`, except that the vectors are not normalised.
    Eig { values: &'a mut [Complex<R>], vectors: Option<&'a mut [Complex<R>]> },
}

/// `f32`, `f64` and their complex numbers.
pub trait Lapack: Sized {
    /// The type of a magnitude.
    type Real;

    /// Says whether the task succeeded. With more than one thread it uses the current rayon pool.
    fn run(
        matrix: &mut [Self],
        rows: usize,
        task: Task<'_, Self, Self::Real>,
        threads: usize,
    ) -> bool;
}

macro_rules! types {
    ($($type:ty, $real:ty, $eig:ident;)*) => { $(
        impl Lapack for $type {
            type Real = $real;

            fn run(matrix: &mut [Self], rows: usize, task: Task<'_, Self, $real>, threads: usize) -> bool {
                let columns = matrix.len() / rows;
let (a, par) = (MatMut::from_column_major_slice_mut(matrix, rows, columns), if threads > 1 { Par::rayon(threads) } else { Par::Seq });
                match task {
                    Task::Eig { values, vectors } => spectra::eig(a.as_ref(), (values, vectors), par, spectra::$eig),
                    _ => run(a, task, par),
                }
            }
        }
    )* };
}
types! {
    f32, f32, eig_of_real;
    f64, f64, eig_of_real;
    Complex<f32>, f32, eig_of_complex;
    Complex<f64>, f64, eig_of_complex;
}

fn run<T: ComplexField + Copy>(a: MatMut<'_, T>, task: Task<'_, T, T::Real>, par: Par) -> bool {
    let rows = a.nrows();
    match task {
        Task::Lu { pivots } => factors::lu(a, pivots, 1, par),
        Task::Qr { taus } => factors::qr(a, taus, par),
        Task::Reflect { taus } => factors::form_q(a, taus, par),
        Task::Banded { below, right } => factors::banded(a, below, right),
        Task::Substitute { triangle, is_upper, is_unit } => {
            factors::substitute(
                MatRef::from_column_major_slice(triangle, rows, rows),
                a,
                [is_upper, is_unit],
                par,
            );
        }
        Task::Cholesky => {
            let mut scratch =
                MemBuffer::new(cholesky_in_place_scratch::<T>(rows, par, Default::default()));
            return cholesky_in_place(
                a,
                Default::default(),
                par,
                MemStack::new(&mut scratch),
                Default::default(),
            )
            .is_ok();
        }
        Task::Eigh { values, has_vectors } => return spectra::eigh(a, values, has_vectors, par),
        Task::Svd { values, vectors } => return spectra::svd(a.as_ref(), values, vectors, par),
        Task::Eig { .. } => unreachable!("it differs for real and complex numbers"),
    }
    true
}
