//! Lloyd's k-means, on points that are shared among the ranks. It must find the centres that made them.
//!
//! Usage: mpirun -n RANKS kmeans_mpi [POINTS] [local]
//!
//! With `local` it runs the same steps on an ordinary array, to compare the time.
use std::{error::Error, time::Instant};
use usm_mpi::prelude::*;

const K: usize = 32;
const FEATURES: usize = 32;
const STEPS: usize = 10;

/// For each centre, the sum of the points that are nearest to it, and in a last column their number.
fn totals(
    points: &UsmArray2<f32>,
    centres: &UsmArray2<f32>,
) -> usm_ndarray::Result<UsmArray2<f32>> {
    let labels = (centres.pow2().sum_axis(Axis(1)) - 2.0 * points.dot(centres.t()))
        .argmin_axis(Axis(1))
        .eval()?;
    let mut totals = UsmArray::zeros((K, FEATURES + 1), points.queue())?;
    totals.slice_mut(s![.., ..FEATURES]).scatter_add(Axis(0), &labels, points)?;
    totals.column_mut(FEATURES).assign(labels.bincount(K)?.cast::<f32>())?;
    Ok(totals)
}

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = std::env::args().nth(1).map_or(Ok(2_000_000), |it| it.parse())?;
    let (is_local, cluster, mut rng) =
        (std::env::args().nth(2).is_some(), Cluster::new()?, Rng::new(1));
    let queue = cluster.queue();

    // Every rank describes all the points, and computes only its own. They are the same for any number of ranks.
    let truth = (rng.normal::<f32, _>((K, FEATURES), queue) * 4.0).eval()?;
    let origins = truth.select(Axis(0), usm_ndarray::indices(count, Axis(0), queue) % K as i64);
    let points =
        cluster.split(origins + rng.normal::<f32, _>((count, FEATURES), queue), Axis(0)).eval()?;
    let mut centres = points.slice(s![..K, ..]).gather()?;

    let start = Instant::now();
    for _ in 0..STEPS {
        let mut all =
            cluster.agree(totals(points.local(), &centres).map_err(usm_mpi::Error::from))?;
        if !is_local {
            all = DistArray::from_local(
                all.into_shape_with_order((1, K, FEATURES + 1))?,
                Axis(0),
                &cluster,
            )?
            .sum_axis(Axis(0))
            .gather()?;
        }
        centres = (all.slice(s![.., ..FEATURES]) / all.slice(s![.., FEATURES..])).eval()?;
    }
    cluster.barrier()?;
    let seconds = start.elapsed().as_secs_f64();

    // The mean of n normal points has a standard deviation of 1 / sqrt(n).
    let error = (&centres - &truth).abs().max().item()?;
    if cluster.rank() == 0 {
        println!(
            "{STEPS} steps on {count} points with {} ranks: {seconds:.3} s, error {error:.1e}",
            cluster.size()
        );
    }
    assert!(error < 6.0 / ((count / K) as f32).sqrt());
    Ok(())
}
