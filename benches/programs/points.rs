//! Programs on points: elementwise, or with gathers and scatters.

use crate::harness::{Bench, Program, program};
use usm_ndarray::{Result, prelude::*};

pub fn mandelbrot(bench: &Bench) -> Result<Program<'_>> {
    let (nx, ny, steps) = bench.size((640, 512, 60), (4096, 2048, 60));
    let x = (bench.arange(nx).cast::<f64>() * (3.0 / nx as f64) - 2.2).eval()?;
    let y = (bench.arange(ny).cast::<f64>() * (2.5 / ny as f64) - 1.25).eval()?;
    program(move || {
        let c = x.with_im(y.slice(s![.., NewAxis])).eval()?;
        let mut z = UsmArray::zeros_like(&c)?;
        let mut count = UsmArray2::<i64>::zeros((ny, nx), &bench.queue)?;
        for _ in 0..steps {
            let alive = z.magnitude().less(2.0);
            (z, count) = (alive.if_else(&z * &z + &c, &z), &count + alive.cast::<i64>()).eval()?;
        }
        Ok((z, count))
    })
}

pub fn arc_distance(bench: &Bench) -> Result<Program<'_>> {
    let n = bench.size(3_000_000, 150_000_000);
    let angle = |seed| bench.noise(n, seed);
    let (lat1, lon1, lat2, lon2) = (angle(1), angle(2), angle(3), angle(4)).eval()?;
    program(move || {
        let a = ((&lat2 - &lat1) / 2.0).sin().pow2()
            + lat1.cos() * lat2.cos() * ((&lon2 - &lon1) / 2.0).sin().pow2();
        (2.0 * a.sqrt().atan2((1.0 - &a).sqrt())).eval()
    })
}

/// Rows of 8, 16 and 24 entries, in order.
pub fn spmv(bench: &Bench) -> Result<Program<'_>> {
    let (n, steps) = bench.size((150_000, 10), (3_000_000, 10));
    let i = bench.arange(16 * n);
    let rows =
        (&i / 48 * 3 + (&i % 48).greater_equal(8).cast() + (&i % 48).greater_equal(24).cast())
            .eval()?;
    let cols = (bench.noise(16 * n, 2) * n as f64).cast::<i64>().eval()?;
    let values = (bench.noise(16 * n, 3) / 8.0).eval()?;
    let start = bench.noise(n, 1).eval()?;
    program(move || {
        let mut x = start.to_owned()?;
        for _ in 0..steps {
            x = rows.bincount_weighted(&values * x.select(Axis(0), &cols), n)?;
        }
        Ok(x)
    })
}

pub fn kmeans(bench: &Bench) -> Result<Program<'_>> {
    let (n, features, k, steps) = bench.size((100_000, 16, 32, 8), (2_000_000, 16, 32, 10));
    let points = bench.noise((n, features), 1).eval()?;
    program(move || {
        let mut centres = points.slice(s![..k, ..]).to_owned()?;
        for _ in 0..steps {
            let labels = (centres.pow2().sum_axis(Axis(1)) - 2.0 * points.dot(centres.t()))
                .argmin_axis(Axis(1))
                .eval()?;
            let mut sums = UsmArray::zeros_like(&centres)?;
            sums.scatter_add(Axis(0), &labels, &points)?;
            let counts = labels.bincount(k)?.into_expr().maximum(1).cast::<f64>();
            centres = (&sums / counts.insert_axis(Axis(1))).eval()?;
        }
        Ok(centres)
    })
}

/// Electrostatic, periodic, in one dimension, with linear weights. Lengths are in cells.
pub fn pic(bench: &Bench) -> Result<Program<'_>> {
    let (n, cells, steps) = bench.size((1_000_000, 1024, 8), (20_000_000, 4096, 10));
    let dt = 0.1;
    let (x, v) = (bench.noise(n, 1) * cells as f64, (bench.noise(n, 2) - 0.5) * 512.0).eval()?;
    program(move || {
        let (mut x, mut v) = (x.to_owned()?, v.to_owned()?);
        for _ in 0..steps {
            let part = &x - x.floor();
            let left = x.floor().cast::<i64>() % cells as i64;
            let right = (&left + 1) % cells as i64;
            let mut rho = UsmArray::zeros(cells, &bench.queue)?;
            rho.scatter_add(Axis(0), &left, 1.0 - &part)?;
            rho.scatter_add(Axis(0), &right, &part)?;
            let field = (&rho * (cells as f64 / n as f64) - 1.0).cumsum(Axis(0));
            let field = &field - field.mean();
            v += dt
                * (field.select(Axis(0), &left) * (1.0 - &part)
                    + field.select(Axis(0), &right) * &part);
            x.update(|x| (x + dt * &v).remainder(cells as f64))?;
        }
        Ok((x, v))
    })
}

pub fn knn(bench: &Bench) -> Result<Program<'_>> {
    let (n, queries, features) = bench.size((30_000, 512, 32), (65_536, 1024, 32));
    let (points, target) = (bench.centred32((n, features), 1, 2.0)?, bench.centred32(n, 2, 2.0)?);
    let asked = bench.centred32((queries, features), 3, 2.0)?;
    program(move || {
        let square = asked.pow2().sum_keep(Axis(1)) + points.pow2().sum_axis(Axis(1))
            - 2.0 * asked.dot(points.t());
        let (nearest, at) = square.bottom_k(10, Axis(1));
        let theirs = target.select(Axis(0), at.flatten()).to_shape((queries, 10));
        (nearest.sqrt(), theirs.mean_axis(Axis(1))).eval()
    })
}
