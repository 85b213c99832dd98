//! Programs on grids.

use crate::harness::{Bench, Program, program};
use usm_ndarray::{Result, prelude::*, stack};

pub fn jacobi_2d(bench: &Bench) -> Result<Program<'_>> {
    let (n, steps) = bench.size((700, 40), (4096, 25));
    let start = bench.noise((n, n), 1).eval()?;
    fn smooth(a: &UsmRef2<f64>) -> Expr<'_, f64, Ix2> {
        0.2 * (a.slice(s![1..-1, 1..-1])
            + a.slice(s![1..-1, ..-2])
            + a.slice(s![1..-1, 2..])
            + a.slice(s![..-2, 1..-1])
            + a.slice(s![2.., 1..-1]))
    }
    program(move || {
        let (mut a, mut b) = (start.to_owned()?, start.to_owned()?);
        for _ in 0..steps {
            b.slice_mut(s![1..-1, 1..-1]).assign(smooth(&a))?;
            a.slice_mut(s![1..-1, 1..-1]).assign(smooth(&b))?;
        }
        Ok(a)
    })
}

pub fn heat_3d(bench: &Bench) -> Result<Program<'_>> {
    fn diffuse(a: &UsmRef3<f64>) -> Expr<'_, f64, Ix3> {
        let c = a.slice(s![1..-1, 1..-1, 1..-1]);
        &c + 0.125 * (a.slice(s![2.., 1..-1, 1..-1]) - 2.0 * &c + a.slice(s![..-2, 1..-1, 1..-1]))
            + 0.125 * (a.slice(s![1..-1, 2.., 1..-1]) - 2.0 * &c + a.slice(s![1..-1, ..-2, 1..-1]))
            + 0.125 * (a.slice(s![1..-1, 1..-1, 2..]) - 2.0 * &c + a.slice(s![1..-1, 1..-1, ..-2]))
    }
    let (n, steps) = bench.size((80, 15), (256, 10));
    let start = bench.noise((n, n, n), 1).eval()?;
    program(move || {
        let (mut a, mut b) = (start.to_owned()?, start.to_owned()?);
        for _ in 0..steps {
            b.slice_mut(s![1..-1, 1..-1, 1..-1]).assign(diffuse(&a))?;
            a.slice_mut(s![1..-1, 1..-1, 1..-1]).assign(diffuse(&b))?;
        }
        Ok(a)
    })
}

pub fn hdiff(bench: &Bench) -> Result<Program<'_>> {
    let (ni, nj, nk) = bench.size((256, 256, 80), (1024, 1024, 128));
    let u = bench.noise((ni + 4, nj + 4, nk), 1).eval()?;
    let coeff = bench.noise((ni, nj, nk), 2).eval()?;
    program(move || {
        let lap = 4.0 * u.slice(s![1..-1, 1..-1, ..])
            - (u.slice(s![2.., 1..-1, ..])
                + u.slice(s![..-2, 1..-1, ..])
                + u.slice(s![1..-1, 2.., ..])
                + u.slice(s![1..-1, ..-2, ..]));
        let fx = lap.slice(s![.., 1..-1, ..]).diff(1, Axis(0));
        let fx =
            (&fx * u.slice(s![1..-1, 2..-2, ..]).diff(1, Axis(0))).greater(0.0).if_else(0.0, &fx);
        let fy = lap.slice(s![1..-1, .., ..]).diff(1, Axis(1));
        let fy =
            (&fy * u.slice(s![2..-2, 1..-1, ..]).diff(1, Axis(1))).greater(0.0).if_else(0.0, &fy);
        (u.slice(s![2..-2, 2..-2, ..]) - &coeff * (fx.diff(1, Axis(0)) + fy.diff(1, Axis(1))))
            .eval()
    })
}

pub fn cavity_flow(bench: &Bench) -> Result<Program<'_>> {
    type Field<'a> = Expr<'a, f64, Ix2>;
    const DT: f64 = 0.0005;
    const NU: f64 = 0.1;
    fn ddx(a: &UsmRef2<f64>, h: f64) -> Field<'_> {
        (a.slice(s![1..-1, 2..]) - a.slice(s![1..-1, ..-2])) / (2.0 * h)
    }
    fn ddy(a: &UsmRef2<f64>, h: f64) -> Field<'_> {
        (a.slice(s![2.., 1..-1]) - a.slice(s![..-2, 1..-1])) / (2.0 * h)
    }
    fn around(a: Field<'_>) -> Field<'_> {
        a.slice(s![1..-1, 2..])
            + a.slice(s![1..-1, ..-2])
            + a.slice(s![2.., 1..-1])
            + a.slice(s![..-2, 1..-1])
    }
    fn carried<'a>(
        a: &'a UsmRef2<f64>,
        u: &'a UsmRef2<f64>,
        v: &'a UsmRef2<f64>,
        h: f64,
    ) -> Field<'a> {
        let c = a.slice(s![1..-1, 1..-1]);
        let upwind = u.slice(s![1..-1, 1..-1]) * (&c - a.slice(s![1..-1, ..-2]))
            + v.slice(s![1..-1, 1..-1]) * (&c - a.slice(s![..-2, 1..-1]));
        &c - DT / h * upwind + NU * DT / (h * h) * (around(a.expr()) - 4.0 * &c)
    }
    let (n, steps, sweeps) = bench.size((61, 100, 50), (101, 40, 50));
    let (h, inner) = (2.0 / (n - 1) as f64, s![1..-1, 1..-1]);
    let still = UsmArray2::<f64>::zeros((n, n), &bench.queue)?;
    program(move || {
        let (mut u, mut v, mut p) = (still.to_owned()?, still.to_owned()?, still.to_owned()?);
        u.slice_mut(s![-1, ..]).fill(1.0)?;
        for _ in 0..steps {
            let (ux, uy, vx, vy) = (ddx(&u, h), ddy(&u, h), ddx(&v, h), ddy(&v, h));
            let b = ((&ux + &vy) / DT - &ux * &ux - 2.0 * uy * vx - &vy * &vy).eval()?;
            for _ in 0..sweeps {
                p.update_slice(inner, |p| 0.25 * (around(p) - h * h * &b))?;
                p.update_slice(s![.., -1], |p| p.slice(s![.., -2]))?;
                p.update_slice(s![0, ..], |p| p.slice(s![1, ..]))?;
                p.update_slice(s![.., 0], |p| p.slice(s![.., 1]))?;
                p.slice_mut(s![-1, ..]).fill(0.0)?;
            }
            let (un, vn) = (
                carried(&u, &u, &v, h) - DT * ddx(&p, h),
                carried(&v, &u, &v, h) - DT * ddy(&p, h),
            )
                .eval()?;
            u.slice_mut(inner).assign(&un)?;
            v.slice_mut(inner).assign(&vn)?;
        }
        Ok((u, v, p))
    })
}

pub fn lbm(bench: &Bench) -> Result<Program<'_>> {
    let (n, steps) = bench.size((256, 30), (2048, 20));
    let omega = 1.2;
    let shifts = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
    let each =
        |values: [f64; 9]| UsmArray::from_shape_vec((9, 1, 1), values.to_vec(), &bench.queue);
    let w = each([16.0, 4.0, 4.0, 4.0, 4.0, 1.0, 1.0, 1.0, 1.0].map(|w| w / 36.0))?;
    let (cx, cy) = (each(shifts.map(|c| c.0 as f64))?, each(shifts.map(|c| c.1 as f64))?);
    let start = (&w * (0.9 + 0.2 * bench.noise((9, n, n), 1))).eval()?;
    program(move || {
        let mut f = start.to_owned()?;
        for _ in 0..steps {
            let rho = f.sum_axis(Axis(0));
            let (ux, uy) =
                ((&f * &cx).sum_axis(Axis(0)) / &rho, (&f * &cy).sum_axis(Axis(0)) / &rho);
            let cu = 3.0 * (&cx * &ux + &cy * &uy);
            let settled = &w * rho * (1.0 + &cu + 0.5 * &cu * &cu - 1.5 * (&ux * &ux + &uy * &uy));
            let hit = &f + omega * (settled - &f);
            let moved = (0..9).map(|i| {
                hit.index_axis(Axis(0), i).roll(Axis(0), shifts[i].0).roll(Axis(1), shifts[i].1)
            });
            f = stack(Axis(0), moved).eval()?;
        }
        (&f - &w).eval()
    })
}
