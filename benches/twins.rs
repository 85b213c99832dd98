//! Times expressions beside twins that do the same work in the plainest way, on the default device.
//! It prints a table of the ratios in time and in peak memory.
//!
//! Usage: cargo bench --bench twins [-- PART OF A NAME]

use std::time::Instant;
use usm_ndarray::half::f16;
use usm_ndarray::ndarray::{IntoDimension, IxDyn};
use usm_ndarray::{Context, DeviceType, Element, Pad, Result, concatenate, prelude::*, stack};

/// Does some work, and drops its result.
type Work<'a> = &'a dyn Fn() -> Result<()>;

fn done<T>(result: Result<T>) -> Result<()> {
    result.map(drop)
}

/// A queue with no other memory in use, and the number of elements that cases have.
struct Case {
    queue: Queue,
    len: usize,
}

impl Case {
    fn random<T: Element, E: IntoDimension>(&self, shape: E) -> Result<UsmArray<T, E::Dim>> {
        (Rng::new(1).uniform::<f32, _>(shape, &self.queue) * 100.0).cast().eval()
    }

    /// The edge of a square of `len` elements.
    fn edge(&self) -> usize {
        self.len.isqrt()
    }

    /// The least time of a few warm runs in ms, and the peak memory so far.
    fn measure(&self, work: Work<'_>) -> Result<(f64, f64)> {
        let mut least = f64::INFINITY;
        for _ in 0..4 {
            let start = Instant::now();
            work().and_then(|()| self.queue.wait())?;
            least = least.min(start.elapsed().as_secs_f64() * 1e3);
        }
        Ok((least, self.queue.stats().peak_bytes_in_use as f64))
    }

    /// The twin goes first, so that the peak after it is its own.
    fn compare(&self, work: Work<'_>, twin: Work<'_>) -> Result<String> {
        let ((twin_ms, twin_peak), (ms, peak)) = (self.measure(twin)?, self.measure(work)?);
        Ok(format!("{ms:.3} | {twin_ms:.3} | {:.1} | {:.1}", ms / twin_ms, peak / twin_peak))
    }

    fn product<T: usm_ndarray::Numeric>(
        &self,
        shapes: [&[usize]; 2],
        twins: [&[usize]; 2],
    ) -> Result<String> {
        let [a, b] = shapes.map(|shape| self.random::<T, _>(shape));
        let [c, d] = twins.map(|shape| self.random::<f32, _>(shape));
        let (a, b, c, d) = (a?, b?, c?, d?);
        self.compare(&|| done(a.dot(&b).eval()), &|| done(c.dot(&d).eval()))
    }

    fn reversed_axes(&self, rank: usize) -> Result<String> {
        let edge = (self.len as f64).powf(1.0 / rank as f64).round() as usize;
        let x = self.random::<f32, IxDyn>(IxDyn(&vec![edge; rank]))?;
        self.compare(&|| done((&x + x.t()).eval()), &|| done((&x + &x).eval()))
    }
}

type Row = (&'static str, &'static str, fn(&Case) -> Result<String>);

const MEMORY: &[Row] = &[
    ("joined maxima of products", "each evaluated", |c| {
        let (a, b) = (c.random::<f32, _>((c.len / 1000, 64))?, c.random::<f32, _>((64, 4096))?);
        let pieces = || a.axis_chunks_iter(Axis(0), 128).map(|rows| rows.dot(&b).max_axis(Axis(1)));
        c.compare(&|| done(concatenate(Axis(0), pieces()).eval()), &|| {
            let pieces = pieces().map(|piece| piece.eval()).collect::<Result<Vec<_>>>()?;
            done(concatenate(Axis(0), &pieces).eval())
        })
    }),
    ("variances of 300 lazy steps", "each evaluated", |c| {
        let x = c.random::<f32, _>(c.len / 100)?;
        let steps = || std::iter::successors(Some(x.expr()), |x| Some(x * 0.99 + 0.1)).take(300);
        c.compare(&|| done(stack(Axis(0), steps().map(|x| x.var(0.0))).eval()), &|| {
            let mut x = x.to_owned()?;
            (0..300).try_for_each(|_| {
                done(x.var(0.0).eval())?;
                x = (&x * 0.99 + 0.1).eval()?;
                Ok(())
            })
        })
    }),
    ("nearest of 4,000 points of 16", "points of 3", |c| {
        let x = c.random::<f32, _>((4000, 16))?;
        let nearest = |x: UsmView2<'_, f32>| {
            let differences = x.slice(s![.., NewAxis, ..]) - x.slice(s![NewAxis, .., ..]);
            done(differences.pow2().sum_axis(Axis(2)).argmin_axis(Axis(1)).eval())
        };
        c.compare(&|| nearest(x.view()), &|| nearest(x.slice(s![.., ..3])))
    }),
    ("2 rows of a lazy grid", "the 2 rows", |c| {
        let (x, rows) = (c.random::<f32, _>(4000)?, UsmArray::from_slice(&[7i64, 9], &c.queue)?);
        let grid = x.outer(&x).sin();
        c.compare(&|| done(grid.select(Axis(0), &rows).eval()), &|| {
            done(grid.slice(s![7..10;2, ..]).eval())
        })
    }),
];

const PRODUCTS: &[Row] = &[
    ("matrix times lazy vector", "the vector evaluated", |c| {
        let m = c.random::<f32, _>((c.edge(), c.edge()))?;
        let v = Rng::new(2).normal::<f32, _>(c.edge(), &c.queue);
        c.compare(&|| done(m.dot(&v).eval()), &|| done(m.dot(v.eval()?).eval()))
    }),
    ("[b,2,16,16] [b,1,16,16]", "the right side whole", |c| {
        let full = [c.len / 512, 2, 16, 16];
        c.product::<f32>([&full, &[full[0], 1, 16, 16]], [&full, &full])
    }),
    ("[b,1,256] [256,256]", "merged rows", |c| {
        let b = c.len / 256;
        c.product::<f32>([&[b, 1, 256], &[256, 256]], [&[b, 256], &[256, 256]])
    }),
    ("[b,2,16] [16,2]", "merged rows", |c| {
        let b = c.len / 32;
        c.product::<f32>([&[b, 2, 16], &[16, 2]], [&[2 * b, 16], &[16, 2]])
    }),
    ("i32 [48,k] [k,48]", "f32", |c| {
        let shapes: [&[usize]; 2] = [&[48, c.len / 48], &[c.len / 48, 48]];
        c.product::<i32>(shapes, shapes)
    }),
    ("i32 [r,r] [r,2]", "two vectors", |c| {
        let (m, v) =
            (c.random::<i32, _>((c.edge(), c.edge()))?, c.random::<i32, _>((c.edge(), 2))?);
        let twin = || (0..2).try_for_each(|at| done(m.dot(v.column(at).to_owned()?).eval()));
        c.compare(&|| done(m.dot(&v).eval()), &twin)
    }),
    ("f16 square product", "f32", |c| {
        let shape = [c.edge() / 3; 2];
        c.product::<f16>([&shape; 2], [&shape; 2])
    }),
];

const INDEXING: &[Row] = &[
    ("top_k(10) of a vector", "argmax", |c| {
        let x = c.random::<f32, _>(c.len)?;
        c.compare(&|| done(x.top_k(10, Axis(0)).eval()), &|| done(x.argmax().eval()))
    }),
    ("top_k(1) of rows of 1,000", "argmax", |c| {
        let x = c.random::<f32, _>((c.len / 1000, 1000))?;
        c.compare(&|| done(x.top_k(1, Axis(1)).eval()), &|| done(x.argmax_axis(Axis(1)).eval()))
    }),
    ("scatter_add into 256 bins", "a sum of the operands", |c| {
        let (at, x) = (c.random::<i64, _>(c.len)?, c.random::<f32, _>(c.len)?);
        let add = || UsmArray1::<f32>::zeros(256, &c.queue)?.scatter_add(Axis(0), &at, &x);
        c.compare(&add, &|| done((at.sum(), x.sum()).eval()))
    }),
    ("bincount of bytes", "their sum", |c| {
        let x = c.random::<u8, _>(c.len)?;
        c.compare(&|| done(x.bincount(256)), &|| done(x.sum().eval()))
    }),
    ("put at random positions", "select", |c| {
        let at = Rng::new(2).integers(0..c.len as i64, c.len, &c.queue).eval()?;
        let x = c.random::<f32, _>(c.len)?;
        c.compare(&|| x.to_owned()?.put(Axis(0), &at, &x), &|| done(x.select(Axis(0), &at).eval()))
    }),
    ("isin 1,000 candidates", "select", |c| {
        let (x, among) = (c.random::<i64, _>(c.len)?, (&c.random::<i64, _>(1000)? * 3).eval()?);
        c.compare(&|| done(x.isin(&among).eval()), &|| done(among.select(Axis(0), &x).eval()))
    }),
];

const MOVEMENT: &[Row] = &[
    ("concatenate pieces of 100", "an add", |c| {
        let x = c.random::<f32, _>(c.len)?;
        let join = || done(concatenate(Axis(0), x.axis_chunks_iter(Axis(0), 100)).eval());
        c.compare(&join, &|| done((&x + &x).eval()))
    }),
    ("stack 1,000 vectors last", "a transposed copy", |c| {
        let x = c.random::<f32, _>((1000, c.len / 1000))?;
        let twin = || UsmArray2::<f32>::zeros((c.len / 1000, 1000), &c.queue)?.assign(x.t());
        c.compare(&|| done(stack(Axis(1), x.outer_iter()).eval()), &twin)
    }),
    ("pad by 1, reflected", "an add", |c| {
        let x = c.random::<f32, _>((c.edge(), c.edge()))?;
        c.compare(&|| done(x.pad(&[(1, 1); 2], Pad::Reflect).eval()), &|| done((&x + &x).eval()))
    }),
    ("axes reversed at rank 5", "an add", |c| c.reversed_axes(5)),
    ("axes reversed at rank 8", "an add", |c| c.reversed_axes(8)),
    ("sum of [b,100,3] over 1", "the whole sum", |c| {
        let x = c.random::<f32, _>((c.len / 300, 100, 3))?;
        c.compare(&|| done(x.sum_axis(Axis(1)).eval()), &|| done(x.sum().eval()))
    }),
    ("var of [b,64,7,7] over 0, 2, 3", "the whole var", |c| {
        let x = c.random::<f32, _>((c.len / 3136, 64, 7, 7))?;
        let each = || done(x.var_keep([Axis(0), Axis(2), Axis(3)], 0.0).eval());
        c.compare(&each, &|| done(x.var(0.0).eval()))
    }),
    ("cumsum of an odd length", "an even one", |c| {
        let x = c.random::<f32, _>(c.len.next_power_of_two())?;
        let odd = x.slice(s![..-12_345]);
        c.compare(&|| done(odd.cumsum(Axis(0)).eval()), &|| done(x.cumsum(Axis(0)).eval()))
    }),
    ("f64 pow(2.0)", "pow2", |c| {
        let x = c.random::<f64, _>(c.len)?;
        c.compare(&|| done(x.pow(2.0).eval()), &|| done(x.pow2().eval()))
    }),
];

/// Ten small updates, which are ten kernels.
fn small_steps(
    (x, y, by): (&mut UsmRef1<f32>, &UsmRef1<f32>, &Expr<'static, f32, Ix0>),
) -> Result<()> {
    (0..9).try_for_each(|_| x.update(|x| x * 0.5 + y))?;
    x.update(|x| x + by)
}

/// The steps of an iteration that most inputs skip.
#[usm_ndarray::kernel::device_fn]
fn settle(start: f32) -> f32 {
    let (mut x, mut left) = (start, if start < 0.1 { 2000u32 } else { 0 });
    while left > 0 {
        (x, left) = (x * 0.999 + 0.5, left - 1);
    }
    x
}

const LOOPS: &[Row] = &[
    ("1 lane in 1,000 loops long", "a scalar host loop", |c| {
        let x = c.random::<f32, _>(c.len / 10)?;
        let host = x.to_vec()?;
        let twin =
            || done(Ok(std::hint::black_box(Vec::from_iter(host.iter().map(|&x| settle(x))))));
        c.compare(&|| done(settle::map(&x).eval()), &twin)
    }),
    ("10,000 small updates, replayed", "the plain loop", |c| {
        let y = c.random::<f32, _>(1000)?;
        let run = |step: &dyn Fn(&mut UsmRef1<f32>, f32) -> Result<()>| {
            let mut x = y.to_owned()?;
            (0..1000).try_for_each(|at| step(&mut x, at as f32))
        };
        c.compare(&|| run(&|x, by| c.queue.replay((x, &y, by), small_steps)), &|| {
            run(&|x, by| small_steps((x, &y, &usm_ndarray::scalar(by))))
        })
    }),
    ("100 operators on 4,096", "each evaluated", |c| {
        let x = c.random::<f64, _>(4096)?;
        c.compare(&|| done((0..50).fold(x.expr(), |y, _| y * 0.5 + &x).eval()), &|| {
            done((0..50).try_fold(x.to_owned()?, |y, _| (&(&y * 0.5).eval()? + &x).eval()))
        })
    }),
];

fn main() -> Result<()> {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with("--")).unwrap_or_default();
    let device = Queue::new()?.device().clone();
    let len = if device.device_type() == DeviceType::Gpu { 80_000_000 } else { 10_000_000 };
    println!("{device}\n\n| case | twin | ms | the twin's | times as long | times the memory |");
    println!("|---|---|---|---|---|---|");
    for (name, twin, run) in [MEMORY, PRODUCTS, INDEXING, MOVEMENT, LOOPS].concat() {
        if name.contains(&wanted) {
            let queue = Queue::in_context(&Context::new(&device)?, &device)?;
            println!("| {name} | {twin} | {} |", run(&Case { queue, len })?);
        }
    }
    Ok(())
}
