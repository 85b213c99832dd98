//! Arrays of any field as `Complex<f64>` on the host, where residuals are computed.

use crate::support::{on_every_device, scattered};
use fastrand::Rng;
use std::cell::RefCell;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr};
use usm_ndarray::ndarray::{Array, ArrayD, ArrayRef, Dimension, ShapeBuilder};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Backend, Result, prelude::*};

pub type Z = Complex<f64>;

/// A queue and an element type.
pub struct Field<'q> {
    pub queue: &'q Queue,
    pub dtype: DType,
    /// Whether kernels are quick to compile, so that every case is tried.
    pub is_thorough: bool,
    rng: RefCell<Rng>,
}

/// Runs a test in each of the four types, or on a device with a compiler in those given.
pub fn in_each_field(sample: &[DType], test: impl Fn(&Field<'_>) -> Result<()>) {
    on_every_device(|queue| {
        let is_thorough = queue.device().backend() == Backend::Native
            || std::env::var_os("USM_TEST_THOROUGH").is_some();
        let all = [DType::F32, DType::F64, DType::ComplexF32, DType::ComplexF64];
        let usable = (if is_thorough { &all } else { sample })
            .iter()
            .filter(|it| it.real() == DType::F32 || queue.device().has_f64());
        usable.copied().try_for_each(|dtype| {
            println!("in {dtype}");
            test(&Field { queue, dtype, is_thorough, rng: Rng::with_seed(1).into() })
        })
    });
}

pub fn norm<D: Dimension>(x: &ArrayRef<Z, D>) -> f64 {
    x.iter().fold(0.0, |norm, z| z.norm().hypot(norm))
}

#[track_caller]
pub fn download(x: impl Into<DynExpr>) -> ArrayD<Z> {
    let copy = x.into().eval().unwrap().copy_to(&Queue::from_filter("native").unwrap()).unwrap();
    copy.expr().cast(DType::ComplexF64).typed().to_ndarray().unwrap()
}

impl Field<'_> {
    pub fn epsilon(&self) -> f64 {
        if self.dtype.real() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
    }

    /// All the cases, or else the first few.
    pub fn cases<'c, C>(&self, few: usize, all: &'c [C]) -> &'c [C] {
        if self.is_thorough { all } else { &all[..few] }
    }

    /// Numbers that the type holds exactly, with parts from -1 to 1.
    pub fn random<S: ShapeBuilder>(&self, shape: S) -> Array<Z, S::Dim> {
        let part = || f64::from(self.rng.borrow_mut().i16(..)) / 32768.0;
        Array::from_shape_simple_fn(shape, || {
            Z::new(part(), if self.dtype.is_complex() { part() } else { 0.0 })
        })
    }

    /// The nearest numbers of the type, in an awkward layout.
    pub fn upload<D: Dimension>(&self, host: &ArrayRef<Z, D>) -> DynExpr {
        let (host, rng) = (host.to_owned().into_dyn(), &mut *self.rng.borrow_mut());
        let narrow = |z: Z| Complex::new(z.re as f32, z.im as f32);
        let array = match self.dtype {
            DType::F32 => {
                scattered(rng, &host.mapv(|z| z.re as f32), self.queue).map(DynArray::from)
            }
            DType::F64 => scattered(rng, &host.mapv(|z| z.re), self.queue).map(DynArray::from),
            DType::ComplexF32 => scattered(rng, &host.mapv(narrow), self.queue).map(DynArray::from),
            _ => scattered(rng, &host, self.queue).map(DynArray::from),
        };
        array.unwrap().expr()
    }

    /// A residual is at most so many epsilons of a scale.
    #[track_caller]
    pub fn assert_small<D: Dimension>(
        &self,
        residual: Array<Z, D>,
        epsilons: f64,
        scale: f64,
        what: impl std::fmt::Debug,
    ) {
        let found = norm(&residual) / self.epsilon();
        assert!(
            found <= epsilons * scale,
            "{what:?} in {}: {:.1} epsilons, over {epsilons}",
            self.dtype,
            found / scale
        );
    }
}
