//! A bootstrap confidence interval for the median of skewed data. The resamples take no memory
//! until their medians are selected.

use usm_ndarray::prelude::*;

fn main() -> usm_ndarray::Result<()> {
    let (queue, mut rng) = (Queue::new()?, Rng::new(7));
    let (n, resamples) = (2001, 1000);
    let waits = rng.exponential::<f32, _>(n, &queue).eval()?;

    let picks = rng.integers(0..n as i32, (resamples, n), &queue);
    let medians = waits.select(Axis(0), picks).median_axis(Axis(1)).eval()?;
    let interval = medians.quantiles(&[0.005, 0.995]).to_vec()?;
    println!("median {:.3}, with a 99% interval of {interval:.3?}", waits.median());

    let (counts, edges) = medians.histogram(12)?;
    for (count, edge) in counts.to_vec()?.into_iter().zip(edges.to_vec()?) {
        println!("{edge:.3} {}", "#".repeat(count as usize / 5));
    }
    assert!((interval[0]..interval[1]).contains(&std::f32::consts::LN_2));
    Ok(())
}
