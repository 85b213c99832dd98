//! The workloads, as `peers.py` has them.

use crate::harness::{Bench, Inputs, Workload, spot_check, workload};
use usm_ndarray::ndarray::{ArrayView1, ArrayView2};
use usm_ndarray::{Float, Result, prelude::*};

pub fn all(bench: &mut Bench<'_>) {
    let (n, m) = bench.size((1 << 25, 4096), (1 << 28, 16384));
    maps(bench, n, m);
    reductions(bench, n, m);
    rows(bench, m);
    orders(bench, n);
    bench.row("small_add", |inputs| add(inputs, 1000));
    // With no library, the right operand is packed.
    bench.row_with("matmul", 0.34, |inputs| {
        let ((ha, a), (hb, b)) = (inputs.next((4096, 4096))?, inputs.next((4096, 4096))?);
        // Each product is added in turn, which is less exact than a sum.
        let exact = move |i: &[usize]| total((&ha.row(i[0]) * &hb.column(i[1])).view()) * 1e-5;
        workload(move || a.dot(&b).eval(), move |r| spot_check(&(r * 1e-5).eval()?, exact))
    });
}

fn orders(bench: &mut Bench<'_>, n: usize) {
    bench.row("cumsum", |inputs| {
        let (h, a) = inputs.next(n)?;
        let check = move |r: &UsmArray<f32, Ix1>| {
            let blocks: Vec<f64> = h.exact_chunks(4096).into_iter().map(total).collect();
            let sum = |i: usize| {
                blocks[..i / 4096].iter().sum::<f64>() + total(h.slice(s![i / 4096 * 4096..=i]))
            };
            spot_check(r, |i| sum(i[0]))
        };
        workload(move || a.cumsum(Axis(0)).eval(), check)
    });
    bench.row_with("sort", 0.51, |inputs| {
        let (h, a) = inputs.next(n / 4)?;
        let check = move |r: &UsmArray<f32, Ix1>| {
            let sorted = r.to_vec()?;
            let digest = |all: &[f32]| {
                all.iter().fold(0u64, |sum, x| sum.wrapping_add(u64::from(x.to_bits()).pow(2)))
            };
            assert!(sorted.is_sorted() && digest(&sorted) == digest(h.as_slice().unwrap()));
            Ok(())
        };
        workload(move || a.sort(Axis(0)).eval(), check)
    });
    bench.row("mask", |inputs| {
        let (h, a) = inputs.next(n)?;
        let check = move |r: &UsmArray<f32, Ix1>| {
            assert!(r.to_vec()?.iter().eq(h.iter().filter(|&&x| x > 1.0)));
            Ok(())
        };
        workload(move || a.extract(a.greater(1.0)), check)
    });
}

fn wide(x: f32) -> f64 {
    x.into()
}

fn total(values: ArrayView1<'_, f32>) -> f64 {
    values.iter().copied().map(wide).sum()
}

fn add(inputs: &mut Inputs, n: usize) -> Result<Workload<UsmArray<f32, Ix1>>> {
    let ((ha, a), (hb, b)) = (inputs.next(n)?, inputs.next(n)?);
    workload(move || (&a + &b).eval(), move |r| spot_check(r, |i| wide(ha[i[0]] + hb[i[0]])))
}

fn maps(bench: &mut Bench<'_>, n: usize, m: usize) {
    bench.row("copy", |inputs| {
        let (h, a) = inputs.next(n)?;
        workload(move || (&a * 1.0).eval(), move |r| spot_check(r, |i| wide(h[i[0]])))
    });
    bench.row("add", |inputs| add(inputs, n));
    bench.row("chain", |inputs| {
        let [(ha, a), (hb, b), (hc, c), (hd, d), (he, e)] =
            [(); 5].map(|()| inputs.next(n).unwrap());
        let exact = move |i: usize| wide(ha[i] * hb[i] + hc[i] * hd[i] - he[i]);
        workload(move || (&a * &b + &c * &d - &e).eval(), move |r| spot_check(r, |i| exact(i[0])))
    });
    bench.row("black_scholes_f32", |inputs| black_scholes::<f32>(inputs, n / 2));
    bench.row("black_scholes_f64", |inputs| black_scholes::<f64>(inputs, n / 4));
    bench.row("add_transposed", |inputs| {
        let ((ha, a), (hb, b)) = (inputs.next((m, m))?, inputs.next((m, m))?);
        let exact = move |i: &[usize]| wide(ha[[i[0], i[1]]] + hb[[i[1], i[0]]]);
        workload(move || (&a + b.t()).eval(), move |r| spot_check(r, exact))
    });
    bench.row("jacobi", |inputs| {
        let (h, u) = inputs.next((m, m))?;
        let run = move || {
            let (up, down) = (u.slice(s![..-2, 1..-1]), u.slice(s![2.., 1..-1]));
            (0.25 * (up + down + u.slice(s![1..-1, ..-2]) + u.slice(s![1..-1, 2..]))).eval()
        };
        let exact =
            move |y, x| h[[y, x + 1]] + h[[y + 2, x + 1]] + h[[y + 1, x]] + h[[y + 1, x + 2]];
        workload(run, move |r| spot_check(r, |i| 0.25 * wide(exact(i[0], i[1]))))
    });
}

type Prices<T> = (UsmArray<T, Ix1>, UsmArray<T, Ix1>);

fn black_scholes<T: Float + num_traits::AsPrimitive<f64>>(
    inputs: &mut Inputs,
    n: usize,
) -> Result<Workload<Prices<T>>> {
    let [(hs, s), (hk, k), (ht, t)] = [(); 3].map(|()| {
        let (host, narrow) = inputs.next(n).unwrap();
        (host, narrow.cast::<T>().eval().unwrap())
    });
    let (r, v, root_half) = (0.02, 0.3, std::f64::consts::FRAC_1_SQRT_2);
    let run = move || {
        let c = |x: f64| T::from(x).unwrap();
        let vt = t.sqrt() * c(v);
        let d1 = ((&s / &k).ln() + &t * c(r + 0.5 * v * v)) / &vt;
        let [n1, n2] = [d1.clone(), d1 - vt].map(|d| (d * c(root_half)).erf() * c(0.5) + c(0.5));
        let kd = &k * (&t * c(-r)).exp();
        let call = &s * n1 - &kd * n2;
        (call.clone(), call - &s + kd).eval()
    };
    let exact = move |i: usize| {
        let (s, k, t) = (wide(hs[i]), wide(hk[i]), wide(ht[i]));
        let cdf = |x: f64| 0.5 + 0.5 * libm::erf(x * root_half);
        let (vt, kd) = (v * t.sqrt(), k * (-r * t).exp());
        let d1 = ((s / k).ln() + (r + 0.5 * v * v) * t) / vt;
        (s * cdf(d1) - kd * cdf(d1 - vt), kd * cdf(vt - d1) - s * cdf(-d1))
    };
    workload(run, move |(call, put)| {
        spot_check(call, |i| exact(i[0]).0)?;
        spot_check(put, |i| exact(i[0]).1)
    })
}

fn reductions(bench: &mut Bench<'_>, n: usize, m: usize) {
    bench.row("sum", |inputs| {
        let (h, a) = inputs.next(n)?;
        workload(move || a.sum().eval(), move |r| spot_check(r, |_| total(h)))
    });
    for (name, shape, axis) in
        [("sum_axis0", (m, m), 0), ("sum_axis1", (m, m), 1), ("sum_narrow", (n / 4, 4), 0)]
    {
        bench.row(name, |inputs| {
            let (h, a) = inputs.next(shape)?;
            let exact = move |i: &[usize]| total(h.index_axis(Axis(1 - axis), i[0]));
            workload(move || a.sum_axis(Axis(axis)).eval(), move |r| spot_check(r, exact))
        });
    }
    bench.row("argmax_axis1", |inputs| {
        let (h, a) = inputs.next((m, m))?;
        let exact = move |i: &[usize]| first_least(m, |j| -h[[i[0], j]]);
        workload(move || a.argmax_axis(Axis(1)).eval(), move |r| spot_check(r, exact))
    });
    bench.row("distance", |inputs| {
        let ((ha, a), (hb, b)) = (inputs.next(n)?, inputs.next(n)?);
        let exact = move |_: &[usize]| {
            ha.iter().zip(hb).map(|(a, b)| wide(a - b).powi(2)).sum::<f64>().sqrt()
        };
        workload(move || ((&a - &b) * (&a - &b)).sum().sqrt().eval(), move |r| spot_check(r, exact))
    });
}

fn first_least(len: usize, value: impl Fn(usize) -> f32) -> f64 {
    (0..len).min_by(|&a, &b| value(a).total_cmp(&value(b))).unwrap() as f64
}

fn pairwise<'a>(p: &'a UsmRef<f32, Ix2>, q: &'a UsmRef<f32, Ix2>) -> Expr<'a, f32, Ix2> {
    let d = p.slice(s![.., NewAxis, ..]) - q.slice(s![NewAxis, .., ..]);
    (&d * &d).sum_axis(Axis(2))
}

fn apart(p: ArrayView2<'_, f32>, i: usize, q: ArrayView2<'_, f32>, j: usize) -> f32 {
    (&p.row(i) - &q.row(j)).pow2().sum()
}

fn rows(bench: &mut Bench<'_>, m: usize) {
    let (shape, points) = bench.size(((8192, 2048), 1 << 19), ((65536, 4096), 1 << 22));
    bench.row("softmax", |inputs| {
        let (h, x) = inputs.next(shape)?;
        let run = move || {
            let e = (&x - x.max_keep(Axis(1))).exp();
            (&e / e.sum_keep(Axis(1))).eval()
        };
        let exact =
            move |i: &[usize]| wide(h[[i[0], i[1]]]).exp() / total(h.row(i[0]).exp().view());
        let scale = shape.1 as f32;
        workload(run, move |r| spot_check(&(r * scale).eval()?, |i| exact(i) * wide(scale)))
    });
    bench.row("zscore", |inputs| {
        let (h, x) = inputs.next(shape)?;
        let run = move || {
            let d = &x - x.mean_keep(Axis(1));
            (&d / ((&d * &d).mean_keep(Axis(1)) + 1e-5).sqrt()).eval()
        };
        let exact = move |i: &[usize]| {
            let row = h.row(i[0]).mapv(wide);
            (row[i[1]] - row.mean().unwrap()) / (row.var(0.0) + 1e-5).sqrt()
        };
        workload(run, move |r| spot_check(r, exact))
    });
    bench.row("pairwise", |inputs| {
        let ((hp, p), (hq, q)) = (inputs.next((m, 3))?, inputs.next((m, 3))?);
        let exact = move |i: &[usize]| wide(apart(hp, i[0], hq, i[1]));
        workload(move || pairwise(&p, &q).eval(), move |r| spot_check(r, exact))
    });
    bench.row("nearest", |inputs| {
        let ((hp, p), (hc, c)) = (inputs.next((points, 8))?, inputs.next((32, 8))?);
        let exact = move |i: &[usize]| first_least(32, |j| apart(hp, i[0], hc, j));
        workload(
            move || pairwise(&p, &c).argmin_axis(Axis(1)).eval(),
            move |r| spot_check(r, exact),
        )
    });
}
