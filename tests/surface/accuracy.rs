//! Sweeps the rounded functions of the narrower floats against `f64`, and prints the tables of
//! `docs/accuracy.md`.

use crate::compare::{Format, assert_none, judge};
use crate::elementwise::{Function, complex, evaluate, float};
use crate::fixture::{Case, Host, cases, dtype};
use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use std::collections::BTreeMap;
use usm_ndarray::{Float, Result, prelude::*};

fn exact(name: &str) -> fn(f64, f64) -> f64 {
    macro_rules! from_libm {
        ($($f:ident $(as $own:ident)?),*) => { $(
            if name == [stringify!($f) $(, stringify!($own))?].last().copied().unwrap() {
                return |x, _| libm::$f(x);
            }
        )* };
    }
    from_libm!(acos, asin, asinh, atan, atanh, cbrt, cos, cosh, erf, erfc, exp, exp2);
    from_libm!(expm1 as exp_m1, log as ln, log1p as ln_1p, log10, log2, sin, sinh, tan, tanh);
    match name {
        "acosh" => |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        "rsqrt" => |x, _| 1.0 / x.sqrt(),
        "atan2" => libm::atan2,
        "hypot" => libm::hypot,
        "pow" => libm::pow,
        "logaddexp" => |x, y| match x == y {
            true => x + std::f64::consts::LN_2,
            false => x.max(y) + libm::log1p(libm::exp(-(x - y).abs())),
        },
        _ => panic!("no reference for {name}"),
    }
}

/// Every value of a 16-bit type, or else `count` that are half of any magnitude and half modest.
fn samples<T: Sample + Float>(seed: u64, count: usize) -> &'static Host {
    let rng = &mut Rng::with_seed(seed);
    let host = if size_of::<T>() == 2 {
        let mut all: Vec<_> = (0..=u16::MAX).collect();
        rng.shuffle(&mut all);
        Host::new(&[all.len()], &all)
    } else {
        let sample = |i| match i % 2 {
            0 => f32::from_bits(rng.u32(..)),
            _ => (rng.f32() - 0.5) * 2f32.powi(rng.i32(-2..9)),
        };
        Host::new(&[count], &(0..count).map(sample).collect::<Vec<_>>())
    };
    Box::leak(Box::new(Host { dtype: dtype::<T>(), ..host }))
}

/// For each rounded function: its case, the worst error, and the operands that gave it.
fn sweep<T: Sample + Float>(count: usize, queue: &Queue) -> Result<Vec<(Case, f64, [f64; 2])>> {
    let inputs = [1, 2].map(|seed| samples::<T>(seed, count));
    let swept = |case: &&Case| Case {
        family: case.family.clone(),
        name: case.name.clone(),
        inputs: inputs[..case.inputs.len()].to_vec(),
        outputs: Vec::new(),
        numbers: Vec::new(),
        residuals: Vec::new(),
        ..**case
    };
    let cases: Vec<_> = cases::<T>("rounded").iter().map(swept).collect();
    let results = evaluate::<T, T>(&cases.iter().collect::<Vec<_>>(), float, 0, queue)?;
    let ([xs, ys], format) = (inputs.map(Host::parts), Format::of(dtype::<T>()).unwrap());
    let worst = |(case, result): (Case, Host)| {
        let (exact, mut worst) = (exact(&case.name), (0.0, [0.0; 2]));
        assert_eq!(result.shape, [xs.len()], "{case}");
        for ((&x, &y), got) in xs.iter().zip(&ys).zip(result.parts()) {
            let error = format.error(got, exact(x, y), 0.0, case.floor);
            let is_flushed = [exact(x, y), x, y][..=case.inputs.len()]
                .iter()
                .any(|&it| subnormals::is_flushed(dtype::<T>(), it));
            if error > worst.0 && !is_flushed {
                worst = (error, [x, y]);
            }
        }
        (case, worst.0, worst.1)
    };
    Ok(cases.into_iter().zip(results).map(worst).collect())
}

fn sweeps(count: usize, queue: &Queue) -> Result<Vec<(Case, f64, [f64; 2])>> {
    use usm_ndarray::half::{bf16, f16};
    let mut all = sweep::<f16>(count, queue)?;
    all.extend(sweep::<bf16>(count, queue)?);
    all.extend(sweep::<f32>(count, queue)?);
    Ok(all)
}

#[test]
fn sweeps_meet_opencls_bounds() {
    on_every_device(|queue| {
        let wrong = sweeps(1 << 16, queue)?.into_iter().filter(|row| row.1 > row.0.ulps);
        let describe = |(case, error, at)| format!("{case} is {error} ULPs out at {at:?}");
        assert_none(&wrong.map(describe).collect::<Vec<_>>());
        Ok(())
    });
}

/// The worst error, by function and then by type.
type Table = BTreeMap<String, BTreeMap<&'static str, f64>>;

fn note(table: &mut Table, case: &Case, error: f64) {
    let worst = table.entry(case.name.clone()).or_default().entry(case.inputs[0].dtype);
    let worst = worst.or_default();
    *worst = worst.max(error);
}

fn measure<T: Sample>(
    table: &mut Table,
    family: &str,
    f: Function<T, T>,
    queue: &Queue,
) -> Result<()> {
    let cases = cases::<T>(family);
    for (case, result) in cases.iter().zip(evaluate(&cases, f, 0, queue)?) {
        if case.ulps > 0.0 {
            note(table, case, judge(case, &[result]).unwrap_or(f64::INFINITY));
        }
    }
    Ok(())
}

fn print(table: &Table, dtypes: &[&str]) {
    println!("| function | {} |\n|---|---|", dtypes.join(" / "));
    for (name, errors) in table {
        let cell = |dtype| errors.get(dtype).map_or("-".into(), |error| format!("{error:.2}"));
        println!("| `{name}` | {} |", dtypes.iter().map(cell).collect::<Vec<_>>().join(" / "));
    }
}

#[test]
#[ignore = "it only prints"]
fn print_worst_errors() {
    on_every_device(|queue| {
        let (mut reals, mut complexes) = (Table::new(), Table::new());
        for (case, error, _) in sweeps(1 << 20, queue)? {
            note(&mut reals, &case, error);
        }
        for_types!(queue, T in [floats] { measure::<T>(&mut reals, "rounded", float, queue)? });
        for_types!(queue, T in [complex] {
            measure::<T>(&mut complexes, "complex", complex, queue)?;
        });
        print(&reals, &["f32", "f64"]);
        let halves = reals.values().flat_map(|errors| [errors["f16"], errors["bf16"]]);
        println!("| any, in `f16` or `bf16` | {:.2} |", halves.fold(0.0, f64::max));
        print(&complexes, &["Complex<f32>", "Complex<f64>"]);
        Ok(())
    });
}
