//! Programs of products and reductions.

use crate::harness::{Bench, Program, program};
use usm_ndarray::ndarray::Dimension;
use usm_ndarray::{Result, prelude::*};

fn softmax<D: Dimension>(x: Expr<'_, f32, D>) -> Result<Expr<'_, f32, D>> {
    let last = Axis(x.shape()?.len() - 1);
    let e = (&x - x.max_keep(last)).exp();
    Ok(&e / e.sum_keep(last))
}

pub fn gemver(bench: &Bench) -> Result<Program<'_>> {
    let n = bench.size(4000, 20000);
    let a = bench.noise((n, n), 1).eval()?;
    let line = |seed| bench.noise(n, seed) - 0.5;
    let (u1, v1, u2, v2, y, z) = (line(2), line(3), line(4), line(5), line(6), line(7)).eval()?;
    program(move || {
        let a = &a + u1.outer(&v1) + u2.outer(&v2);
        let x = 1.2 * y.dot(&a) + &z;
        (1.5 * a.dot(&x), x).eval()
    })
}

pub fn atax(bench: &Bench) -> Result<Program<'_>> {
    let (m, n, steps) = bench.size((4000, 5000, 10), (18000, 20000, 10));
    let a = (bench.noise((m, n), 1) - 0.5).eval()?;
    let start = bench.noise(n, 2).eval()?;
    program(move || {
        let mut x = start.to_owned()?;
        for _ in 0..steps {
            let y = a.dot(&x).dot(&a);
            x = (&y / y.norm()).eval()?;
        }
        Ok(x)
    })
}

pub fn correlation(bench: &Bench) -> Result<Program<'_>> {
    let (n, m) = bench.size((5000, 1200), (32768, 4096));
    let data = bench.noise((n, m), 1).eval()?;
    program(move || {
        let centred = &data - data.mean_axis(Axis(0));
        let cov = centred.t().dot(&centred) / (n - 1) as f64;
        let spread = cov.diag().sqrt();
        (cov.clone(), &cov / spread.outer(&spread)).eval()
    })
}

pub fn gramschmidt(bench: &Bench) -> Result<Program<'_>> {
    let (m, n) = bench.size((700, 500), (4096, 1024));
    let start = (bench.noise((m, n), 1) - 0.5).eval()?;
    program(move || {
        let mut a = start.to_owned()?;
        let mut q = UsmArray::zeros((m, n), &bench.queue)?;
        let mut r = UsmArray::zeros((n, n), &bench.queue)?;
        for k in 0..n {
            r.slice_mut(s![k, k]).assign(a.column(k).norm())?;
            q.column_mut(k).assign(a.column(k) / r.slice(s![k, k]))?;
            let mut rest = a.slice_mut(s![.., k + 1..]);
            r.slice_mut(s![k, k + 1..]).assign(q.column(k).dot(&rest))?;
            rest -= q.column(k).outer(r.slice(s![k, k + 1..]));
        }
        Ok((q, r))
    })
}

pub fn mlp(bench: &Bench) -> Result<Program<'_>> {
    let (batch, inputs, hidden, classes) =
        bench.size((1024, 1024, 2048, 1000), (16384, 4096, 4096, 1000));
    let x = bench.centred32((batch, inputs), 1, 2.0)?;
    let (w1, b1) = (bench.centred32((inputs, hidden), 2, 0.125)?, bench.centred32(hidden, 3, 1.0)?);
    let (w2, b2) = (bench.centred32((hidden, hidden), 4, 0.125)?, bench.centred32(hidden, 5, 1.0)?);
    let (w3, b3) =
        (bench.centred32((hidden, classes), 6, 0.125)?, bench.centred32(classes, 7, 1.0)?);
    program(move || {
        let x = (x.dot(&w1) + &b1).maximum(0.0);
        let x = (x.dot(&w2) + &b2).maximum(0.0);
        softmax(x.dot(&w3) + &b3)?.eval()
    })
}

pub fn conv2d(bench: &Bench) -> Result<Program<'_>> {
    let (batch, side, cin, cout) = bench.size((32, 64, 32, 64), (128, 128, 64, 64));
    let x = bench.centred32((batch, side + 2, side + 2, cin), 1, 2.0)?;
    let (w, bias) = (bench.centred32((3, 3, cin, cout), 2, 0.25)?, bench.centred32(cout, 3, 1.0)?);
    program(move || {
        let mut out = UsmArray::zeros((batch, side, side, cout), &bench.queue)?;
        for i in 0..3 {
            for j in 0..3 {
                out += x.slice(s![.., i..i + side, j..j + side, ..]).dot(w.slice(s![i, j, .., ..]));
            }
        }
        (&out + &bias).eval()
    })
}
