//! The heat equation on a square whose rows are shared among the ranks. A sine mode decays at a known rate.
//!
//! Usage: mpirun -n RANKS heat_mpi [SIDE] [STEPS]
use std::{error::Error, f64::consts::PI, time::Instant};
use usm_mpi::prelude::*;

fn main() -> Result<(), Box<dyn Error>> {
    let argument =
        |at: usize, default: usize| std::env::args().nth(at).map_or(Ok(default), |it| it.parse());
    let (side, steps, cluster) = (argument(1, 2048)?.max(3), argument(2, 200)?, Cluster::new()?);
    let angle = PI / (side - 1) as f64;
    let wave = |along| (cluster.indices((side, side), along, Axis(0)).cast::<f64>() * angle).sin();
    let mode = wave(Axis(0)) * wave(Axis(1));
    let (mut u, mut next) = (mode.eval()?, mode.eval()?);

    cluster.barrier()?;
    let start = Instant::now();
    for _ in 0..steps {
        // One fused kernel for the interior, while a row travels to and from each neighbour.
        let around = u.slice(s![..-2, 1..-1])
            + u.slice(s![2.., 1..-1])
            + u.slice(s![1..-1, ..-2])
            + u.slice(s![1..-1, 2..]);
        next.assign_slice(s![1..-1, 1..-1], 0.2 * (around + u.slice(s![1..-1, 1..-1])))?;
        std::mem::swap(&mut u, &mut next);
    }
    cluster.barrier()?;
    let seconds = start.elapsed().as_secs_f64();

    let decay = (0.2 + 0.8 * angle.cos()).powf(steps as f64);
    let error = (&u - decay * mode).abs().max().item()?;
    if cluster.rank() == 0 {
        println!(
            "{steps} steps on {side} x {side} with {} ranks: {seconds:.3} s, error {error:.1e}",
            cluster.size()
        );
    }
    assert!(error < 1e-10);
    Ok(())
}
