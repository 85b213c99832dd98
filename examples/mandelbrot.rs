//! Draws the Mandelbrot set with a loop of our own, which broadcasts and fuses like an operator.
//!
//! Usage: mandelbrot [SIDE] [PICTURE.png]
#[path = "common/picture.rs"]
mod picture;

use std::error::Error;
use usm_ndarray::{kernel::device_fn, prelude::*};

const LIMIT: u32 = 500;

/// The steps that the orbit of a point takes to escape. It is still a function on the host.
#[device_fn]
fn escape_time(re: f32, im: f32) -> u32 {
    let (mut x, mut y, mut n) = (0.0f32, 0.0f32, 0u32);
    while n < LIMIT && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        n += 1;
    }
    n
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let side: usize = arguments.next().map_or(Ok(1500), |text| text.parse())?;
    let picture = arguments.next().unwrap_or("mandelbrot.png".into());
    let queue = Queue::new()?;

    let re = UsmArray::linspace(-2.05f32, 0.55, side, &queue)?;
    let im = UsmArray::linspace(1.3f32, -1.3, side, &queue)?;
    let times = escape_time::map(&re, im.slice(s![.., NewAxis])).eval()?;

    // Every operation rounds as it does on the host, so even a chaotic orbit is the same.
    let (xs, ys) = (re.to_vec()?, im.to_vec()?);
    for (index, &time) in times.to_vec()?.iter().enumerate().step_by(101) {
        assert_eq!(time, escape_time(xs[index % side], ys[index / side]));
    }
    let area = times.equal(LIMIT).cast::<f32>().mean().item()? * 2.6 * 2.6;
    println!("{}: the set's area is about {area:.3}", queue.device().name());

    // The set is black, and around it each colour is a wave of its own phase.
    let phases = UsmArray::from_slice(&[3.0f32, 3.5, 4.0], &queue)?;
    let times = times.slice(s![.., .., NewAxis]);
    let colour = 0.5 + 0.5 * (0.6 * times.cast::<f32>().sqrt() - 0.8 + &phases).cos();
    picture::write(&picture, times.less(LIMIT).if_else(colour, 0.0))
}
