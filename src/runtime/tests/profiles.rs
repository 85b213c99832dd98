//! `USM_PROFILE`, and the devices that it describes.

use super::mutation::{scaled, texts};
use crate::Result;
use crate::backend::{self, Backend, DeviceInfo, Platform};
use crate::prelude::*;
use crate::runtime::forced;
use ndarray::Array;
use std::sync::Arc;

fn native() -> Arc<dyn Platform> {
    backend::platforms(Backend::Native).as_ref().unwrap()[0].clone()
}

/// The description of `native` under a profile, whatever the variable holds now.
fn forced(profile: &str) -> DeviceInfo {
    let mut info = native().devices()[0].clone();
    forced::apply(profile, &mut info);
    info
}

fn queue_with(profile: &str) -> Result<Queue> {
    super::queue_on(native(), forced(profile))
}

#[test]
fn no_mangled_profile_raises_a_limit_or_makes_an_impossible_device() {
    let seeds = ["gpu,group=64,local=2048", "cuda,no-f64,subgroup=16", "cpu,no-f16,arguments=256"];
    let words = [",", "=", " ", "-", "+", "0", "2", "cuda", "group", "local", "subgroup=", "é"];
    let (plain, mut accepted) = (forced("").profile, 0);
    for text in texts(&seeds, &words, 10_000) {
        let DeviceInfo { profile, unusable, .. } = forced(&text);
        accepted += usize::from(unusable.is_none());
        let is_possible = profile.max_group.is_power_of_two()
            && profile.max_group <= plain.max_group
            && (1024..=plain.local_bytes).contains(&profile.local_bytes)
            && (256..=plain.argument_bytes).contains(&profile.argument_bytes)
            && profile.subgroup.is_none_or(|width| width.is_power_of_two() && width <= 128);
        assert!(is_possible, "{text:?} gives {profile:?}");
    }
    assert!(accepted > 100, "only {accepted} profiles were understood");
    assert_eq!(forced("no-f64,group=8,cuda").profile, forced("cuda,group=8,no-f64").profile);
}

/// Runs each sort of kernel, and compares with ndarray.
fn work(queue: &Queue, rng: &mut fastrand::Rng) -> Result<()> {
    let shape = [(3, 700), (70, 33), (300, 5), (1, 5000)][rng.usize(..4)];
    let host = Array::from_shape_simple_fn(shape, || rng.i32(-9..9));
    let a = UsmArray::from_ndarray(&host, queue)?;
    let across = UsmArray::from_ndarray(&host.t().as_standard_layout(), queue)?;
    assert_eq!((&a * 2 - across.t()).to_ndarray()?, host);
    let wide = host.mapv(i64::from);
    assert_eq!(a.sum().item()?, wide.sum());
    for axis in [Axis(0), Axis(1)] {
        assert_eq!(a.sum_axis(axis).to_ndarray()?, wide.sum_axis(axis));
        let (mut sums, mut sorted) = (wide.clone(), host.clone());
        sums.accumulate_axis_inplace(axis, |before, sum| *sum += before);
        assert_eq!(a.cumsum(axis).to_ndarray()?, sums);
        for mut lane in sorted.lanes_mut(axis) {
            let mut values = lane.to_vec();
            values.sort();
            lane.assign(&ndarray::aview1(&values));
        }
        assert_eq!(a.sort(axis).to_ndarray()?, sorted);
    }
    assert_eq!(a.dot(&across).to_ndarray()?, host.dot(&host.t()));
    Ok(())
}

#[test]
fn devices_with_low_limits_give_the_same_answers() -> Result<()> {
    let rng = &mut fastrand::Rng::with_seed(5);
    for _ in 0..scaled(8) {
        let profile = format!(
            "{},group={},local={},arguments={},subgroup={},{}",
            ["gpu", "cuda", "cpu", ""][rng.usize(..4)],
            1 << rng.u8(..11),
            1024 << rng.u8(..6),
            256 << rng.u8(..3),
            [0, 1, 4, 8, 16, 32, 64, 128][rng.usize(..8)],
            ["no-f64", "no-f16", ""][rng.usize(..3)],
        );
        println!("USM_PROFILE={profile}");
        work(&queue_with(&profile)?, rng)?;
    }
    Ok(())
}

#[test]
fn the_partial_results_of_many_sums_count_as_arguments() -> Result<()> {
    let host = Array::from_shape_fn((400_000, 3), |(i, j)| (i % 7 + j) as i64);
    for profile in ["arguments=1024", "gpu,arguments=1024", "cuda,arguments=512"] {
        let a = UsmArray::from_ndarray(&host, &queue_with(profile)?)?;
        let part = |i: usize| s![i..i + 300_000, i % 3];
        let total = (1..60).fold(a.slice(part(0)).sum(), |all, i| all + a.slice(part(i)).sum());
        assert_eq!(total.item()?, (0..60).map(|i| host.slice(part(i)).sum()).sum::<i64>());
    }
    Ok(())
}
