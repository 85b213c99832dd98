//! Makes a workload's inputs, checks it and times it.

use criterion::{Criterion, SamplingMode};
use std::cell::OnceCell;
use std::time::{Duration, Instant};
use usm_ndarray::ndarray::{ArrayView, Dimension, IntoDimension};
use usm_ndarray::{Context, DeviceType, Element, Result, prelude::*};

/// Random numbers from 0.5 to 1.5. Inputs are windows on one long run of them.
pub struct Inputs {
    pub queue: Queue,
    values: &'static [f32],
    taken: usize,
}

/// One input, on the host and on the device.
type Input<D> = (ArrayView<'static, f32, D>, UsmArray<f32, D>);

/// How far apart the windows start.
const GAP: usize = 1009;

impl Inputs {
    pub fn next<E: IntoDimension>(&mut self, shape: E) -> Result<Input<E::Dim>> {
        let shape = shape.into_dimension();
        self.taken += GAP;
        let host = ArrayView::from_shape(shape.clone(), &self.values[self.taken..][..shape.size()])
            .unwrap();
        Ok((host.clone(), UsmArray::from_ndarray(&host, &self.queue)?))
    }
}

/// Computes a workload once, and gives whatever keeps its results alive.
pub struct Workload<R> {
    pub run: Box<dyn Fn() -> Result<R>>,
    pub check: Check<R>,
}

type Check<R> = Box<dyn Fn(&R) -> Result<()>>;

pub fn workload<R>(
    run: impl Fn() -> Result<R> + 'static,
    check: impl Fn(&R) -> Result<()> + 'static,
) -> Result<Workload<R>> {
    Ok(Workload { run: Box::new(run), check: Box::new(check) })
}

/// Compares the first, the last and some other elements of a result with their exact values.
pub fn spot_check<T, D>(result: &UsmRef<T, D>, exact: impl Fn(&[usize]) -> f64) -> Result<()>
where
    T: Element + num_traits::AsPrimitive<f64>,
    D: Dimension,
{
    let (result, mut rng) = (result.view().into_dyn(), fastrand::Rng::with_seed(1));
    for spot in 0..if result.ndim() == 0 { 1 } else { 24 } {
        let pick =
            |&len: &usize| [0, len - 1].get(spot).copied().unwrap_or_else(|| rng.usize(..len));
        let index: Vec<usize> = result.shape().iter().map(pick).collect();
        let info: Vec<_> = index.iter().map(|&i| i.into()).collect();
        let (got, exact) = (result.slice(&info[..]).to_vec()?[0].as_(), exact(&index));
        assert!(
            (got - exact).abs() <= 2e-6 * exact.abs().max(1.0),
            "{got} at {index:?}, not {exact}"
        );
    }
    Ok(())
}

pub struct Bench<'c> {
    criterion: &'c mut Criterion,
    device: Device,
    values: OnceCell<&'static [f32]>,
}

impl<'c> Bench<'c> {
    pub fn new(criterion: &'c mut Criterion, device: Device) -> Self {
        Self { criterion, device, values: OnceCell::new() }
    }

    /// One size for a CPU and another for a GPU.
    pub fn size<T>(&self, on_cpu: T, on_gpu: T) -> T {
        if self.device.device_type() == DeviceType::Gpu { on_gpu } else { on_cpu }
    }

    /// Times one case of a family, and prints the bytes of its inputs and outputs.
    pub fn cliff<I, R>(
        &mut self,
        family: &str,
        case: &str,
        make: impl Fn(&Queue) -> Result<I>,
        run: impl Fn(&I) -> Result<R>,
    ) {
        let (queue, ready) =
            (Queue::from_filter(&self.device.filter_string()).unwrap(), OnceCell::new());
        let mut group = self.criterion.benchmark_group("cliffs");
        group.warm_up_time(Duration::from_millis(10)).measurement_time(Duration::from_millis(60));
        group.sampling_mode(SamplingMode::Flat).bench_function(
            format!("{family}.{case}"),
            |bencher| {
                let inputs = ready.get_or_init(|| {
                    let inputs = make(&queue).unwrap();
                    let _result = run(&inputs).unwrap();
                    println!("\nbytes {family}.{case} {}", queue.stats().bytes_in_use);
                    queue.wait().map(|()| inputs).unwrap()
                });
                bencher.iter(|| run(inputs).and_then(|_result| queue.wait()).unwrap());
            },
        );
    }

    /// Times a workload, whose temporaries must be under a hundredth of its inputs and outputs.
    pub fn row<R>(&mut self, name: &str, make: impl Fn(&mut Inputs) -> Result<Workload<R>>) {
        self.row_with(name, 0.01, make);
    }

    /// Times a workload whose temporaries may be this share of its inputs and outputs.
    pub fn row_with<R>(
        &mut self,
        name: &str,
        share: f64,
        make: impl Fn(&mut Inputs) -> Result<Workload<R>>,
    ) {
        let len = self.size(1 << 25, 1 << 28) + 8 * GAP;
        let (device, values) = (&self.device, &self.values);
        let prepare = || -> Result<_> {
            let mut rng = fastrand::Rng::with_seed(0);
            let values =
                values.get_or_init(|| Vec::from_iter((0..len).map(|_| rng.f32() + 0.5)).leak());
            let queue = Queue::in_context(&Context::new(device)?, device)?;
            let Workload { run, check } =
                make(&mut Inputs { queue: queue.clone(), values, taken: 0 })?;
            queue.wait()?;
            let start = Instant::now();
            let (result, stats) = (run()?, queue.stats());
            queue.wait()?;
            println!("\nfirst {name} {}", start.elapsed().as_secs_f64() * 1e3);
            assert!(
                stats.peak_bytes_in_use as f64 <= (1.0 + share) * stats.bytes_in_use as f64,
                "{stats:?}"
            );
            check(&result)?;
            Ok((queue, run, stats.bytes_in_use))
        };
        let ready = OnceCell::new();
        let mut group = self.criterion.benchmark_group("yardstick");
        group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
            let (queue, run, bytes) = ready.get_or_init(|| prepare().unwrap());
            // Tiny calls are timed back to back, as the peers' are.
            let waits_each_time = *bytes > 1 << 20;
            let before = queue.stats().driver_allocations;
            bencher.iter_custom(|calls| {
                let start = Instant::now();
                for call in 1..=calls {
                    let _result = run().unwrap();
                    if waits_each_time || call == calls {
                        queue.wait().unwrap();
                    }
                }
                start.elapsed()
            });
            assert_eq!(
                queue.stats().driver_allocations,
                before,
                "a steady loop asks for no memory"
            );
        });
    }
}
