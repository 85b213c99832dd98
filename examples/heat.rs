//! Spreads heat through a square plate with cold edges, and draws it. Each step is one kernel.
//!
//! Usage: heat [SIDE] [PICTURE.png]
#[path = "common/picture.rs"]
mod picture;

use indicatif::ProgressIterator;
use std::{error::Error, f32::consts::PI};
use usm_ndarray::prelude::*;

/// Diffusivity times the time step, in cells. Past 0.25 the scheme is unstable.
const RATE: f32 = 0.2;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let side: usize = arguments.next().map_or(Ok(512), |text| text.parse())?;
    let picture = arguments.next().unwrap_or("heat.png".into());
    if side < 16 {
        return Err("the side must be at least 16".into());
    }
    let queue = Queue::new()?;

    // A hot ring, and a hot disc within it.
    let x = UsmArray::linspace(0f32, 1.0, side, &queue)?;
    let y = x.slice(s![.., NewAxis]);
    let ring = ((&x - 0.5).hypot(&y - 0.5) - 0.33).abs().less(0.05);
    let disc = (&x - 0.43).hypot(&y - 0.45).less(0.1);
    let mut plate = (ring | disc).cast::<f32>().eval()?;
    let mut next = plate.to_owned()?;

    // Each step shrinks the plate's slowest sine mode by a known factor, which checks the run.
    let mode = (PI * &x).sin() * (PI * &y).sin();
    let before = (&plate * &mode).sum().item()?;

    let steps = side * side / 150;
    for _ in (0..steps).progress() {
        let centre = plate.slice(s![1..-1, 1..-1]);
        let around = plate.slice(s![..-2, 1..-1])
            + plate.slice(s![2.., 1..-1])
            + plate.slice(s![1..-1, ..-2])
            + plate.slice(s![1..-1, 2..]);
        next.slice_mut(s![1..-1, 1..-1]).assign(&centre + RATE * (around - 4.0 * &centre))?;
        std::mem::swap(&mut plate, &mut next);
    }

    let decay = (&plate * &mode).sum().item()? / before;
    let loss = 8.0 * RATE * (PI / (2 * (side - 1)) as f32).sin().powi(2);
    let expected = ((-loss).ln_1p() * steps as f32).exp();
    println!("after {steps} steps the slowest mode is {decay:.5} of what it was");
    println!("theory gives {expected:.5}");
    assert!((decay - expected).abs() < 1e-4);

    // From black through red and yellow to white.
    let onsets = UsmArray::from_slice(&[0f32, 1.0, 2.0], &queue)?;
    let warmth = (&plate / plate.max()).insert_axis(Axis(2));
    picture::write(&picture, 3.0 * warmth - &onsets)
}
