//! The engine's random numbers.

use crate::array::Array;
use crate::data::{Data, locked};
use crate::dtype;
use crate::interpreter::{Outcome, guarded, raise};
use crate::queue::Place;
use pyo3::prelude::*;
use std::sync::Mutex;
use usm_ndarray::dynamic::{DType, DynExpr};
use usm_ndarray::ndarray::{Ix1, IxDyn};
use usm_ndarray::{Float, Rng};

/// A counter-based generator.
#[pyclass(frozen, module = "usm_ndarray._core")]
pub struct Philox(Mutex<Rng>);

/// Takes the parameters as arrays of the type `T`.
fn draw<T: Float>(
    rng: &mut Rng,
    name: &str,
    shape: &[usize],
    with: &[DynExpr],
    place: &Place,
) -> Option<DynExpr> {
    let (at, typed) = (place.at(), DynExpr::typed::<T, IxDyn>);
    Some(match (name, with) {
        ("uniform", []) => rng.uniform::<T, _>(shape, at).into(),
        ("normal", []) => rng.normal::<T, _>(shape, at).into(),
        ("exponential", []) => rng.exponential::<T, _>(shape, at).into(),
        ("gamma", [k]) => rng.gamma(typed(k), shape, at).into(),
        ("beta", [a, b]) => rng.beta(typed(a), typed(b), shape, at).into(),
        ("poisson", [mean]) => rng.poisson(typed(mean), shape, at).into(),
        ("binomial", [trials, p]) => {
            rng.binomial(trials.typed::<i64, IxDyn>(), typed(p), shape, at).into()
        }
        ("choice", [weights]) => rng.choice(weights.typed::<T, Ix1>(), shape).into(),
        ("choice_distinct", [weights]) => {
            rng.choice_distinct(weights.typed::<T, Ix1>(), shape.iter().product()).into()
        }
        ("permutation", []) => rng.permutation(shape.iter().product(), at).into(),
        _ => return None,
    })
}

#[pymethods]
impl Philox {
    #[new]
    fn new(seed: u64, draws: u64) -> Self {
        Self(Mutex::new(Rng::from_state([seed, draws])))
    }

    fn __getnewargs__(&self) -> (u64, u64) {
        locked(&self.0).state().into()
    }

    /// A sample of a distribution, whose parameters have the type that is given.
    fn draw(
        &self,
        name: &str,
        shape: Vec<usize>,
        parameters: Vec<Bound<'_, Array>>,
        #[pyo3(from_py_with = dtype::parse)] dtype: DType,
        place: Place,
    ) -> Outcome<Array> {
        guarded(|| {
            let with = parameters
                .iter()
                .map(|it| Data::expr(&it.get().data()))
                .collect::<Outcome<Vec<_>>>()?;
            let draw = if dtype == DType::F32 { draw::<f32> } else { draw::<f64> };
            let Some(sample) = draw(&mut locked(&self.0), name, &shape, &with, &place) else {
                raise!(
                    PyValueError,
                    "there is no distribution {name} with {} parameters",
                    with.len()
                )
            };
            Array::deferred(&sample)
        })
    }

    /// Integers from 0 to `greatest`, as `uint64`.
    fn integers(&self, greatest: u64, shape: Vec<usize>, place: Place) -> Outcome<Array> {
        let sample = locked(&self.0).integers(0..=greatest, &shape[..], place.at());
        guarded(|| Array::deferred(&sample.into()))
    }
}
