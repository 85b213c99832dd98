//! Principal component analysis of an npy file with a row for each sample, and a picture of the
//! samples along the first two components. With no file, it makes some samples up.
//!
//! Usage: pca [PICTURE.png] [SAMPLES.npy]
#[path = "common/picture.rs"]
mod picture;

use std::{error::Error, process::ExitCode};
use usm_ndarray::dynamic::{DType, DynArray};
use usm_ndarray::{Result, prelude::*};

const PIXELS: usize = 400;

/// Five noisy clusters in a plane among twelve dimensions.
fn made_up(queue: &Queue) -> Result<UsmArray2<f64>> {
    let mut rng = Rng::new(3);
    let middles = 4.0 * rng.normal::<f64, _>((5, 1, 2), queue);
    let plane = (middles + rng.normal::<f64, _>((5, 8000, 2), queue)).to_shape((40_000, 2));
    let noise = 0.3 * rng.normal::<f64, _>((40_000, 12), queue);
    (plane.dot(rng.normal::<f64, _>((2, 12), queue)) + noise).eval()
}

/// Reads a matrix of any real type as `f64`.
fn load(path: &str, queue: &Queue) -> Result<UsmArray2<f64>> {
    let samples = DynArray::read_npy(path, queue)?;
    samples.expr().cast(samples.dtype().promote(DType::F64)).eval()?.into_typed()
}

fn run() -> Result<(), Box<dyn Error>> {
    let queue = Queue::new()?;
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("pca.png".into());
    let samples = arguments.next().map_or_else(|| made_up(&queue), |path| load(&path, &queue))?;
    if samples.nrows() < 2 || samples.ncols() < 2 {
        return Err("there must be at least two samples and two columns".into());
    } else if !samples.is_finite().all().item()? {
        return Err("the samples hold NaN or infinity".into());
    }

    let centred = (&samples - samples.mean_axis(Axis(0))).eval()?;
    let (_, singular, components) = centred.thin_svd();
    let (variances, components) = (singular.pow2() / samples.nrows() as f64, components).eval()?;
    println!("each component's share of the variance:\n{:.4}", &variances / variances.sum());

    let scores = centred.dot(components.slice(s![..2, ..]).t()).eval()?;
    let error = (scores.t().cov(0.0) - UsmArray::from_diag(variances.slice(s![..2]))?).abs().max();
    assert!(error.item()? <= 1e-9 * variances.max().item()?, "the scores are uncorrelated");

    let (counts, ..) = scores.column(1).histogram2d(scores.column(0), PIXELS, PIXELS)?;
    let ink = counts.cast::<f32>().ln_1p().eval()?;
    let navy = UsmArray::from_slice(&[1.6f32, 1.2, 0.6], &queue)?;
    picture::write(&path, 1.0 - (&ink / ink.max()).insert_axis(Axis(2)) * navy)
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
