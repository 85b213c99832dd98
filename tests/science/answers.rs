//! NumPy's and SciPy's answers, which `scripts/answers/science.py` wrote to `answers.npz`.

use crate::support::{on_every_device, scattered};
use fastrand::Rng;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr};
use usm_ndarray::ndarray::ArrayD;
use usm_ndarray::{Backend, NpzReader, Result, prelude::*};

/// The stored arrays, for a test in one type of float.
pub struct Answers<'q> {
    pub queue: &'q Queue,
    pub float: DType,
}

/// Runs a test in `f32`. On `native`, which compiles quickly, it runs in `f64` too.
pub fn in_each_width(test: impl Fn(&Answers<'_>) -> Result<()>) {
    on_every_device(|queue| {
        let is_wide = queue.device().has_f64()
            && (queue.device().backend() == Backend::Native
                || std::env::var_os("USM_TEST_THOROUGH").is_some());
        let floats = &[DType::F32, DType::F64][..1 + usize::from(is_wide)];
        floats.iter().try_for_each(|&float| test(&Answers { queue, float }))
    });
}

pub fn stored(name: &str) -> DynArray {
    let path = "tests/science/answers.npz";
    NpzReader::open(path).unwrap().dynamic(name, &Queue::from_filter("native").unwrap()).unwrap()
}

fn on_host(array: &DynArray) -> Result<ArrayD<f64>> {
    let copy = array.copy_to(&Queue::from_filter("native")?)?;
    copy.expr().cast(DType::F64).typed().to_ndarray()
}

impl Answers<'_> {
    /// An operand, in an awkward layout.
    pub fn get(&self, name: &str) -> DynExpr {
        let (array, rng) = (stored(name), &mut Rng::with_seed(name.len() as u64));
        let host = on_host(&array).unwrap();
        let array = match self.float {
            _ if array.dtype().is_integer() => array.copy_to(self.queue),
            DType::F32 => scattered(rng, &host.mapv(|x| x as f32), self.queue).map(DynArray::from),
            _ => scattered(rng, &host, self.queue).map(DynArray::from),
        };
        array.unwrap().expr()
    }

    /// Each element may be off by `ulps` of itself, or of `floor` if that is larger.
    #[track_caller]
    pub fn check_within(&self, name: &str, found: impl Into<DynExpr>, ulps: f64, floor: f64) {
        let (found, expected) = (found.into().eval().unwrap(), stored(name));
        let dtype = if expected.dtype().is_float() { self.float } else { expected.dtype() };
        assert_eq!((found.dtype(), found.shape()), (dtype, expected.shape()), "{name}");
        let (epsilon, round): (f64, fn(f64) -> f64) = match dtype {
            DType::F32 => (f32::EPSILON.into(), |x| f64::from(x as f32)),
            DType::F64 => (f64::EPSILON, |x| x),
            _ => (0.0, |x| x),
        };
        let (found, expected) = (on_host(&found).unwrap(), on_host(&expected).unwrap());
        for (at, (&x, &y)) in found.iter().zip(&expected).enumerate() {
            let is_near = y.is_finite() && (x - y).abs() <= ulps * epsilon * y.abs().max(floor);
            let is_right = is_near || x == round(y) || x.is_nan() && y.is_nan();
            assert!(is_right, "{name} in {dtype}: element {at} is {x:e}, not {y:e}");
        }
    }

    /// For results of sums, whose terms are about 1.
    #[track_caller]
    pub fn check(&self, name: &str, found: impl Into<DynExpr>) {
        self.check_within(name, found, 32.0, 1.0);
    }
}
