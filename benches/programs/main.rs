//! Whole programs, written as a user would write them, on the default device. Most are of the kinds
//! in NPBench. `scripts/yardstick.py --programs` runs them beside other libraries, and `--science`
//! the transforms and factorisations.
//!
//! Each first has its result checked against NumPy's at the sizes for a CPU.

mod algebra;
mod harness;
mod points;
mod science;
mod stencils;

use criterion::{Criterion, SamplingMode};
use harness::{Bench, Program};
use std::cell::OnceCell;
use std::time::{Duration, Instant};
use usm_ndarray::{DeviceType, Queue, Result};

type Make = fn(&Bench) -> Result<Program<'_>>;

/// Each program, and the checksum that `programs.py numpy` prints for it.
const PROGRAMS: &[(&str, Make, f64)] = &[
    ("jacobi_2d", stencils::jacobi_2d, 9.800996223e5),
    ("heat_3d", stencils::heat_3d, 1.024015878e6),
    ("hdiff", stencils::hdiff, 1.096562111e7),
    ("cavity_flow", stencils::cavity_flow, 3.907043597e3),
    ("lbm", stencils::lbm, 8.809716031e2),
    ("gemver", algebra::gemver, 3.817426091e7),
    ("atax", algebra::atax, 2.263020750e2),
    ("correlation", algebra::correlation, 7.543648771e4),
    ("gramschmidt", algebra::gramschmidt, 1.709566502e5),
    ("mlp", algebra::mlp, 4.096694856e3),
    ("conv2d", algebra::conv2d, 2.048605632e7),
    ("mandelbrot", points::mandelbrot, 2.452630401e7),
    ("arc_distance", points::arc_distance, 5.783471986e6),
    ("spmv", points::spmv, 2.993534556e5),
    ("kmeans", points::kmeans, 1.019045776e3),
    ("pic", points::pic, 2.561167383e9),
    ("knn", points::knn, 5.917999301e4),
];

/// Likewise, with the checksums of `science.py scipy`.
const SCIENCE: &[(&str, Make, f64)] = &[
    ("fft_1d", science::fft_1d, 1.242972336e10),
    ("fft_prime", science::fft_prime, 1.945977458e8),
    ("fft_batched", science::fft_batched, 1.942531249e8),
    ("fft_2d", science::fft_2d, 1.242794523e10),
    ("fft_3d", science::fft_3d, 4.394615380e9),
    ("rfft_2d", science::rfft_2d, 4.397410147e9),
    ("spectral_filter", science::spectral_filter, 2.458126687e6),
    ("solve", science::solve, 4.038994672e2),
    ("cholesky", science::cholesky, 4.985159385e5),
    ("qr", science::qr, 6.155754757e5),
    ("eigh", science::eigh, 4.579774364e5),
    ("svd", science::svd, 2.413576483e5),
    ("small_solves", science::small_solves, 1.784797650e5),
];

/// Prints the time of the first run and its checksum, and then checks the small size.
fn prepare<'a>((name, make, expected): (&str, Make, f64), bench: &'a Bench) -> Result<Program<'a>> {
    let run = make(bench)?;
    bench.queue.wait()?;
    let start = Instant::now();
    let result = run()?;
    bench.queue.wait()?;
    println!("\nfirst {name} {}", start.elapsed().as_secs_f64() * 1e3);
    println!("checksum {name} {}", result.checksum()?);
    let small = make(&Bench { queue: bench.queue.clone(), is_large: false })?()?.checksum()?;
    assert!((small / expected - 1.0).abs() < 1e-5, "{name} gives {small}, not {expected}");
    Ok(run)
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(200))
        .configure_from_args();
    let queue = Queue::new()?;
    println!("on {}", queue.device());
    let bench = Bench { is_large: queue.device().device_type() == DeviceType::Gpu, queue };
    for (name, programs) in [("programs", PROGRAMS), ("science", SCIENCE)] {
        let mut group = criterion.benchmark_group(name);
        for &program in programs {
            let ready = OnceCell::new();
            group.sampling_mode(SamplingMode::Flat).bench_function(program.0, |bencher| {
                let run = ready.get_or_init(|| prepare(program, &bench).unwrap());
                bencher.iter(|| run().and_then(|_result| bench.queue.wait()).unwrap());
            });
            drop(ready);
            bench.queue.trim()?;
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
