//! The distributions of `Rng`. Each bound is five standard deviations or so from the mean.

use crate::support::samples::Sample;
use crate::support::*;
use usm_ndarray::half::{bf16, f16};
use usm_ndarray::{Result, prelude::*};

const N: usize = 1 << 17;

/// Pearson's test that samples in `[0, 1)`, and pairs of neighbours among them, are spread evenly.
#[track_caller]
fn assert_even(samples: &[f64], bins: usize) {
    assert!(samples.iter().all(|x| (0.0..1.0).contains(x)));
    let bin = |x: f64| (x * bins as f64) as usize;
    for width in [1, 2] {
        let mut counts = vec![0.0; bins.pow(width)];
        for run in samples.chunks_exact(width as usize) {
            counts[run.iter().fold(0, |at, &x| at * bins + bin(x))] += 1.0;
        }
        let (mean, freedom) =
            (counts.iter().sum::<f64>() / counts.len() as f64, counts.len() as f64 - 1.0);
        let chi: f64 = counts.iter().map(|count| (count - mean).powi(2) / mean).sum();
        assert!((chi - freedom).abs() < 5.0 * (2.0 * freedom).sqrt(), "{chi} for {freedom}");
    }
}

fn wide<T: Into<f64>>(values: Result<Vec<T>>) -> Vec<f64> {
    values.unwrap().into_iter().map(T::into).collect()
}

#[test]
fn uniform_draws_are_even_and_below_one() {
    on_every_device(|queue| {
        let mut rng = Rng::new(1);
        assert_even(&wide(rng.uniform::<f16, _>(N, queue).to_vec()), 32);
        assert_even(&wide(rng.uniform::<bf16, _>(N, queue).to_vec()), 32);
        assert_even(&wide(rng.uniform::<f32, _>(N, queue).to_vec()), 32);
        if f64::is_on(queue) {
            let doubles = wide(rng.uniform::<f64, _>(N, queue).to_vec());
            assert_even(&doubles, 32);
            let last_bits = doubles.iter().map(|x| (x * 2f64.powi(48)).fract());
            assert_even(&last_bits.collect::<Vec<_>>(), 32);
        }
        Ok(())
    });
}

#[test]
fn normal_draws_follow_the_bell_curve() {
    on_every_device(|queue| {
        let (mut rng, mut draws) = (Rng::new(2), Vec::new());
        draws.push(wide(rng.normal::<f32, _>(N, queue).to_vec()));
        if f64::is_on(queue) {
            draws.push(wide(rng.normal::<f64, _>(N, queue).to_vec()));
        }
        for draw in draws {
            let levels = draw.iter().map(|x| libm::erfc(x / 2f64.sqrt()) / 2.0);
            assert_even(&levels.collect::<Vec<_>>(), 32);
            // 0.27% of the distribution is past three standard deviations.
            assert!((260..450).contains(&draw.iter().filter(|x| x.abs() > 3.0).count()));
        }
        assert!(rng.normal::<f16, _>(N, queue).is_finite().all().item()?);
        Ok(())
    });
}

#[test]
fn integers_cover_their_range_evenly() {
    on_every_device(|queue| {
        let mut rng = Rng::new(3);
        let spread = |values: Vec<f64>, first: f64, count: f64| -> Vec<f64> {
            values.iter().map(|x| (x - first + 0.5) / count).collect()
        };
        assert_even(&spread(wide(rng.integers(-3..=3i8, N, queue).to_vec()), -3.0, 7.0), 7);
        assert_even(&spread(wide(rng.integers::<i8, _>(.., N, queue).to_vec()), -128.0, 256.0), 16);
        // A remainder would favour the first third of this range.
        for (draw, count) in [
            (rng.integers(0..3u64 << 62, N, queue), 3.0 * 2f64.powi(62)),
            (rng.integers(.., N, queue), 2f64.powi(64)),
        ] {
            let draw = draw.to_vec()?;
            assert_even(&spread(draw.iter().map(|&n| n as f64).collect(), 0.0, count), 24);
            assert_even(&draw.iter().map(|n| (n % 16) as f64 / 16.0).collect::<Vec<_>>(), 16);
        }
        assert_eq!(rng.integers(i8::MAX.., 3, queue).to_vec()?, [127; 3]);
        assert!(message(rng.integers(5..5, 3, queue).eval()).contains("integers"));
        Ok(())
    });
}

#[test]
fn a_permutation_has_each_number_once() {
    on_every_device(|queue| {
        let mut order = Rng::new(4).permutation(N, queue).to_vec()?;
        assert_even(
            &order.iter().map(|&n| n as f64 / N as f64).skip(N / 8 * 7).collect::<Vec<_>>(),
            8,
        );
        order.sort_unstable();
        assert!(order.into_iter().eq(0..N as i64));
        assert_eq!(Rng::new(4).permutation(0, queue).to_vec()?, []);
        Ok(())
    });
}

#[test]
fn a_draw_depends_only_on_its_seed_number_and_position() {
    on_every_device(|queue| {
        let mut rng = Rng::new(0);
        let [first, second] = [(); 2].map(|()| rng.uniform::<f32, _>((40, 50), queue));
        let host = first.to_ndarray()?;
        // The first word of Philox's published block for a counter and a key of zero.
        assert_eq!(host[[0, 0]], (0x6627_e8d5 >> 8) as f32 / (1 << 24) as f32);
        assert_ne!(second.to_ndarray()?, host);
        assert_ne!(Rng::new(1 << 40).uniform::<f32, _>((40, 50), queue).to_ndarray()?, host);
        assert_eq!(first.t().slice(s![3..;-2, ..]).to_ndarray()?, host.t().slice(s![3..;-2, ..]));
        let vector =
            Rng::new(0).uniform::<f32, _>(2000, &Queue::from_filter("native")?).to_vec()?;
        assert!(host.iter().eq(&vector));
        Ok(())
    });
}
