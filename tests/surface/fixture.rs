//! Reads NumPy's answers. `scripts/answers/fixture.py` describes the file.

use crate::support::samples::Sample;
use crate::support::{say_once, scattered};
use fastrand::Rng;
use std::fmt;
use std::sync::LazyLock;
use usm_ndarray::ndarray::{ArrayD, Dimension};
use usm_ndarray::{Backend, Result, prelude::*};

/// The end of each type's name, and its size.
#[rustfmt::skip]
const DTYPES: [(&str, usize); 15] = [
    ("bool", 1), ("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8), ("u8", 1), ("u16", 2), ("u32", 4),
    ("u64", 8), ("f16", 2), ("bf16", 2), ("f32", 4), ("f64", 8), ("Complex<f32>", 8),
    ("Complex<f64>", 16),
];

pub fn dtype<T: Sample>() -> &'static str {
    T::name().rsplit("::").next().unwrap()
}

/// A row-major array of any type.
#[derive(Clone)]
pub struct Host {
    pub dtype: &'static str,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Host {
    pub fn new<T: Sample>(shape: &[usize], values: &[T]) -> Self {
        // SAFETY: no element type has padding.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        Self { dtype: dtype::<T>(), shape: shape.to_vec(), bytes: bytes.to_vec() }
    }

    pub fn of<T: Sample, D: Dimension>(array: &UsmRef<T, D>) -> Result<Self> {
        Ok(Self::new(array.shape(), &array.to_vec()?))
    }

    pub fn values<T: Sample>(&self) -> Vec<T> {
        assert_eq!(self.dtype, dtype::<T>());
        // SAFETY: the bytes are those of a `T`.
        let read = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() };
        self.bytes.chunks(size_of::<T>()).map(read).collect()
    }

    /// Row-major for seed 0, and else in a random layout and kind of memory.
    pub fn upload<T: Sample>(&self, seed: u64, queue: &Queue) -> Result<UsmArray<T, IxDyn>> {
        let host = ArrayD::from_shape_vec(&self.shape[..], self.values()).unwrap();
        match seed {
            0 => UsmArray::from_ndarray(&host, queue),
            _ => scattered(&mut Rng::with_seed(seed), &host, queue),
        }
    }
}

/// A call, and what it must give.
pub struct Case {
    pub family: String,
    pub name: String,
    pub inputs: Vec<&'static Host>,
    /// None at all if it must fail.
    pub outputs: Vec<&'static Host>,
    pub numbers: Vec<i64>,
    pub ulps: f64,
    pub floor: f64,
    pub residuals: Vec<i8>,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shapes: Vec<_> = self.inputs.iter().map(|input| &input.shape).collect();
        write!(f, "{} of {} {shapes:?} with {:?}", self.name, self.inputs[0].dtype, self.numbers)
    }
}

static ARRAYS: LazyLock<Vec<Host>> = LazyLock::new(|| {
    let (mut rest, mut arrays) = (&include_bytes!("answers.bin")[..], Vec::new());
    while let [dtype, rank, tail @ ..] = rest {
        let ((dtype, size), (shape, tail)) =
            (DTYPES[*dtype as usize], tail.split_at(2 * *rank as usize));
        let shape: Vec<usize> =
            shape.chunks(2).map(|len| u16::from_le_bytes([len[0], len[1]]).into()).collect();
        let bytes;
        (bytes, rest) = tail.split_at(size * shape.iter().product::<usize>());
        arrays.push(Host { dtype, shape, bytes: bytes.to_vec() });
    }
    arrays
});

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let listed = |list: &Host| -> Vec<&'static Host> {
        list.values::<u16>().into_iter().map(|at| &ARRAYS[at as usize]).collect()
    };
    let text = |text: &Host| String::from_utf8(text.values()).unwrap();
    let case = |fields: &[&Host]| Case {
        family: text(fields[0]),
        name: text(fields[1]),
        inputs: listed(fields[2]),
        outputs: listed(fields[3]),
        numbers: fields[4].values(),
        ulps: fields[5].values()[0],
        floor: fields[5].values()[1],
        residuals: fields[6].values(),
    };
    listed(ARRAYS.last().unwrap()).chunks(7).map(case).collect()
});

/// The cases of a family, of every type.
pub fn family(name: &str) -> impl Iterator<Item = &'static Case> {
    CASES.iter().filter(move |case| case.family == name)
}

/// The cases of a family for one type, of which there must be some.
pub fn cases<T: Sample>(name: &str) -> Vec<&'static Case> {
    let cases: Vec<_> = family(name).filter(|case| case.inputs[0].dtype == dtype::<T>()).collect();
    assert!(!cases.is_empty(), "no {name} for {}", T::name());
    cases
}

/// Whether to run all cases rather than a sample. A driver's compiler takes long over each, so
/// there that needs `USM_TEST_THOROUGH`.
pub fn is_thorough(queue: &Queue) -> bool {
    let device = queue.device();
    let is_thorough =
        device.backend() == Backend::Native || std::env::var_os("USM_TEST_THOROUGH").is_some();
    if !is_thorough {
        say_once(format!("running a sample of the cases on {device}: USM_TEST_THOROUGH runs all"));
    }
    is_thorough
}
