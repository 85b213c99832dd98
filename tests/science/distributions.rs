//! Each distribution of `Rng` against its density, by Pearson's test at five standard deviations.

use crate::support::*;
use libm::lgamma;
use usm_ndarray::{Result, prelude::*};

const N: usize = 1 << 16;

/// `cells` has each count with its probability. Neighbours are merged until 100 are expected.
#[track_caller]
fn assert_fit(cells: impl Iterator<Item = (usize, f64)>, what: impl std::fmt::Debug) {
    let (mut merged, mut open) = (Vec::new(), (0.0, 0.0));
    for (count, p) in cells {
        open = (open.0 + count as f64, open.1 + p * N as f64);
        if open.1 >= 100.0 {
            merged.push(std::mem::take(&mut open));
        }
    }
    let seen = merged.iter().fold((0.0, 0.0), |sum, cell| (sum.0 + cell.0, sum.1 + cell.1));
    merged.push((N as f64 - seen.0, (N as f64 - seen.1).max(1.0)));
    let chi: f64 = merged.iter().map(|(count, mean)| (count - mean).powi(2) / mean).sum();
    let freedom = merged.len() as f64;
    assert!(
        freedom > 2.0 && chi < freedom + 5.0 * (2.0 * freedom).sqrt(),
        "{what:?}: {chi} for {freedom}"
    );
}

/// Takes the logarithm of each number's probability.
#[track_caller]
fn assert_mass(draws: Vec<i64>, ln_mass: impl Fn(f64) -> f64, what: impl std::fmt::Debug) {
    let (least, greatest) = (*draws.iter().min().unwrap(), *draws.iter().max().unwrap());
    let mut counts = vec![0; (greatest - least + 1) as usize];
    draws.iter().for_each(|n| counts[(n - least) as usize] += 1);
    assert_fit(counts.into_iter().zip((least..).map(|n| ln_mass(n as f64).exp())), what);
}

/// Integrates the density between the sample's 1st and 99th percentiles, in 4,000 geometric steps.
#[track_caller]
fn assert_density(
    mut draws: Vec<f32>,
    ln_density: impl Fn(f64) -> f64,
    what: impl std::fmt::Debug,
) {
    draws.sort_by(f32::total_cmp);
    let [low, high] = [N / 100, N - N / 100].map(|at| f64::from(draws[at]));
    let edge = |at: f64| low * (high / low).powf(at / 4000.0);
    let below = |x: f64| draws.partition_point(|&draw| f64::from(draw) < x);
    let cell = |at: f64| {
        let (a, b) = (edge(at), edge(at + 1.0));
        (below(b) - below(a), ln_density(edge(at + 0.5)).exp() * (b - a))
    };
    assert_fit((0..4000).map(|at| cell(at.into())), what);
}

#[test]
fn continuous_draws_follow_their_densities() {
    on_every_device(|queue| {
        let mut rng = Rng::new(1);
        assert_density(rng.exponential(N, queue).to_vec()?, |x| -x, "exponential");
        for k in [0.2, 1.0, 2.5, 1e4] {
            let density = |x: f64| (k - 1.0) * x.ln() - x - lgamma(k);
            assert_density(rng.gamma(k as f32, N, queue).to_vec()?, density, k);
        }
        for (a, b) in [(0.3, 2.0), (1.0, 1.0), (5.0, 300.0)] {
            let scale = lgamma(a + b) - lgamma(a) - lgamma(b);
            let density = |x: f64| (a - 1.0) * x.ln() + (b - 1.0) * (-x).ln_1p() + scale;
            assert_density(rng.beta(a as f32, b as f32, N, queue).to_vec()?, density, (a, b));
        }
        // Both gamma variates underflow, and the draws are at the ends.
        let ends = rng.beta(1e-6f32, 3e-6, N, queue);
        assert!((ends.mean().item()? - 0.25).abs() < 0.01);
        Ok(())
    });
}

#[test]
fn counts_follow_their_probabilities() {
    on_every_device(|queue| {
        let mut rng = Rng::new(2);
        for mean in [0.125, 4.0, 10.5, 300.0, 16_777_216.0] {
            let mass = |k: f64| k * f64::ln(mean) - mean - lgamma(k + 1.0);
            assert_mass(rng.poisson(mean as f32, N, queue).to_vec()?, mass, mean);
        }
        for (n, p) in
            [(5.0, 0.5), (40.0, 0.875), (1000.0, 0.25), (1e7, 0.75), (1e6, 2f64.powi(-18))]
        {
            let ways = |k: f64| lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0);
            let mass = |k: f64| ways(k) + k * f64::ln(p) + (n - k) * f64::ln_1p(-p);
            assert_mass(rng.binomial(n as i64, p as f32, N, queue).to_vec()?, mass, (n, p));
        }
        let p = UsmArray::from_slice(&[0f32, 1.0], queue)?;
        assert_eq!(rng.binomial(7, &p, 2, queue).to_vec()?, [0, 7]);
        assert_eq!(rng.poisson(0f32, 2, queue).to_vec()?, [0, 0]);
        Ok(())
    });
}

#[test]
fn choices_follow_their_weights() {
    on_every_device(|queue| {
        let (mut rng, host) = (Rng::new(3), [0f32, 1.0, 0.0, 2.0, 5.0, 8.0, 0.0]);
        let weights = UsmArray::from_slice(&host, queue)?;
        let draws = rng.choice(&weights, N).to_vec()?;
        assert!(draws.iter().all(|&at| host[at as usize] > 0.0));
        assert_mass(draws, |at| f64::from(host[at as usize] / 16.0).ln(), "choice");

        let mut all = rng.choice_distinct(&weights, 4).to_vec()?;
        all.sort_unstable();
        assert_eq!(all, [1, 3, 4, 5]);
        // Every other weight is 3, so three quarters of a few draws from many are odd.
        let many = (usm_ndarray::indices(400_000, Axis(0), queue) % 2 * 2 + 1).eval()?;
        let odd = (rng.choice_distinct(&many, 2000) % 2).sum().item()?;
        assert!((1400..1600).contains(&odd), "{odd}");

        let rows = usm_ndarray::indices((50, 2), Axis(0), queue);
        let shuffled = rng.shuffled(Axis(0), &rows).eval()?;
        assert_ne!(shuffled, rows.eval()?);
        assert_eq!(shuffled.sort(Axis(0)).eval()?, rows.eval()?);
        assert_eq!(shuffled.column(0), shuffled.column(1));
        Ok(())
    });
}

#[test]
fn a_parameter_out_of_range_is_an_error() {
    on_every_device(|queue| -> Result<()> {
        let (mut rng, bad) = (Rng::new(4), UsmArray::from_slice(&[0.5f32, f32::NAN], queue)?);
        assert!(message(rng.gamma(-1f32, 2, queue).eval()).contains("gamma"));
        assert!(message(rng.beta(&bad, 1.0, 2, queue).eval()).contains("beta"));
        assert!(message(rng.poisson(&bad, 2, queue).eval()).contains("poisson"));
        assert!(message(rng.binomial(3, 1.5f32, 2, queue).eval()).contains("probability"));
        assert!(message(rng.choice(&bad, 2).eval()).contains("weight"));
        assert!(
            message(rng.choice_distinct(bad.slice(s![..1]), 2).eval()).contains("choice_distinct")
        );
        Ok(())
    });
}
