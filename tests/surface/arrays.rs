//! The functions of whole arrays against NumPy's. Each family is named after its bound on `T`.

use crate::compare::{assert_none, judge};
use crate::fixture::{Case, Host, dtype, family, is_thorough};
use crate::support::samples::{Sample, for_types};
use crate::support::*;
use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use usm_ndarray::ndarray::{Dimension, MeshIndex};
use usm_ndarray::{Float, Inexact, Integer, Numeric, Ordered, Pad, Result, prelude::*};
use usm_ndarray::{concatenate, meshgrid, stack};

/// A case, and where and in what layout to put its inputs.
struct Call<'a> {
    case: &'a Case,
    seed: u64,
    queue: &'a Queue,
}

impl Call<'_> {
    fn input<T: Sample>(&self, at: usize) -> UsmArray<T, IxDyn> {
        self.case.inputs[at].upload(self.seed * (1 + at as u64), self.queue).unwrap()
    }

    fn vector<T: Sample>(&self, at: usize) -> UsmArray<T, Ix1> {
        self.input(at).into_dimensionality().unwrap()
    }

    fn signed(&self, at: usize) -> isize {
        self.case.numbers[at] as isize
    }

    fn size(&self, at: usize) -> usize {
        self.case.numbers[at] as usize
    }

    fn sizes(&self) -> Vec<usize> {
        self.case.numbers.iter().map(|&n| n as usize).collect()
    }

    fn axis(&self, at: usize) -> Axis {
        Axis(self.size(at))
    }

    /// The first input after a write to it. One that fails must have left it as it was.
    fn written<T: Sample>(&self, x: &UsmRef<T, IxDyn>, outcome: Result<()>) -> Results {
        let after = Host::of(x)?;
        assert!(outcome.is_ok() || after.bytes == self.case.inputs[0].bytes, "it was written");
        outcome.map(|()| vec![after])
    }
}

type Results = Result<Vec<Host>>;

fn one<T: Sample, D: Dimension>(x: Expr<'_, T, D>) -> Results {
    Ok(vec![Host::of(&x.into_dyn().eval()?)?])
}

fn two<T: Sample, U: Sample>((x, y): (Expr<'_, T, IxDyn>, Expr<'_, U, IxDyn>)) -> Results {
    let (x, y) = (x, y).eval()?;
    Ok(vec![Host::of(&x)?, Host::of(&y)?])
}

macro_rules! arrays {
    ($($array:expr),*) => { Ok(vec![$(Host::of(&$array.into_dyn())?),*]) };
}

/// Returns a reduction over all axes, or both of its forms along one.
macro_rules! reductions {
    ($call:ident, $x:ident, $($all:ident $one:ident $keep:ident ($($arg:expr)?)),*) => {
        match &*$call.case.name {
            $(stringify!($all) => return one($x.$all($($arg)?)),
            stringify!($one) => {
                let axis = $call.axis(0);
                return two(($x.$one(axis $(, $arg)?), $x.$keep(axis $(, $arg)?)));
            })*
            _ => {}
        }
    };
}

fn element<T: Sample>(c: &Call<'_>) -> Results {
    let mut x = c.input::<T>(0);
    reductions!(c, x, all all_axis all_keep (), any any_axis any_keep ());
    reductions!(c, x, count_nonzero count_nonzero_axis count_nonzero_keep ());
    let pad = |mode| {
        let widths: Vec<_> = c.sizes().chunks(2).map(|pair| (pair[0], pair[1])).collect();
        one(x.pad(&widths, mode))
    };
    let outcome = match &*c.case.name {
        "select" => return one(x.select(c.axis(0), c.vector::<i64>(1))),
        "take_along_axis" => return one(x.take_along_axis(c.axis(0), c.input::<i64>(1))),
        "extract" => return arrays![x.extract(c.input(1))?],
        "nonzero" => return x.nonzero()?.iter().map(|coordinates| Host::of(coordinates)).collect(),
        "repeat_each" => return arrays![x.repeat_each(c.axis(0), c.vector::<i64>(1))?],
        "roll" => return one(x.roll(c.axis(1), c.signed(0))),
        "repeat" => return one(x.repeat(c.axis(1), c.size(0))),
        "tile" => return one(x.tile(c.sizes())),
        "tril" => return one(x.tril(c.signed(0))),
        "triu" => return one(x.triu(c.signed(0))),
        "concatenate" => return one(concatenate(c.axis(0), [&x, &c.input(1), &x])),
        "stack" => return one(stack(c.axis(0), [&x, &c.input(1)])),
        "like" => return arrays![UsmArray::zeros_like(&x)?, UsmArray::ones_like(&x)?],
        "pad constant" => return pad(Pad::Constant(UsmArray::ones((), c.queue)?.item()?)),
        "pad edge" => return pad(Pad::Edge),
        "pad reflect" => return pad(Pad::Reflect),
        "pad symmetric" => return pad(Pad::Symmetric),
        "pad wrap" => return pad(Pad::Wrap),
        "from_diag" => return arrays![UsmArray::from_diag(c.vector::<T>(0))?],
        "eye" => {
            let shape = (c.size(0), c.size(1)).set_f(c.seed % 2 == 1);
            return arrays![UsmArray::<T, _>::eye_with_offset(shape, c.signed(2), c.queue)?];
        }
        "meshgrid" => {
            let grid = |indexing| meshgrid([c.vector::<T>(0), c.vector(1)], indexing);
            let grids = [grid(MeshIndex::XY), grid(MeshIndex::IJ)];
            let [xy, ij] = grids.map(|grid| two(grid.map(Expr::into_dyn).into()));
            return Ok([xy?, ij?].concat());
        }
        "put" => x.put(c.axis(0), c.vector::<i64>(1), c.input::<T>(2)),
        "put_along_axis" => x.put_along_axis(c.axis(0), c.input::<i64>(1), c.input::<T>(2)),
        "place" => x.place(c.input(1), c.vector::<T>(2)),
        name => panic!("no function {name}"),
    };
    c.written(&x, outcome)
}

fn numeric<T: Sample + Numeric<Total: Sample>>(c: &Call<'_>) -> Results {
    let mut x = c.input::<T>(0);
    reductions!(c, x, sum sum_axis sum_keep (), product product_axis product_keep ());
    match &*c.case.name {
        "cumsum" => one(x.cumsum(c.axis(0))),
        "cumprod" => one(x.cumprod(c.axis(0))),
        "diff" => one(x.diff(c.size(0), c.axis(1))),
        "dot" => one(x.dot(c.input::<T>(1))),
        "vecdot" => one(x.vecdot(c.input::<T>(1))),
        "outer" => one(x.outer(c.input::<T>(1))),
        "tensordot" => {
            let pairs: Vec<_> = c.sizes().chunks(2).map(|p| (Axis(p[0]), Axis(p[1]))).collect();
            one(x.tensordot(c.input::<T>(1), &pairs))
        }
        "scatter_add" => {
            let outcome = x.scatter_add(c.axis(0), c.vector::<i64>(1), c.input::<T>(2));
            c.written(&x, outcome)
        }
        name => panic!("no function {name}"),
    }
}

fn ordered<T: Sample + Ordered>(c: &Call<'_>) -> Results {
    let x = c.input::<T>(0);
    reductions!(c, x, min min_axis min_keep (), argmin argmin_axis argmin_keep ());
    reductions!(c, x, max max_axis max_keep (), argmax argmax_axis argmax_keep ());
    match &*c.case.name {
        "sort" => two((x.sort(c.axis(0)), x.argsort(c.axis(0)))),
        "sort_descending" => two((x.sort_descending(c.axis(0)), x.argsort_descending(c.axis(0)))),
        "top_k" => two(x.top_k(c.size(1), c.axis(0))),
        "bottom_k" => two(x.bottom_k(c.size(1), c.axis(0))),
        "isin" => one(x.isin(c.input::<T>(1))),
        "searchsorted" => {
            two((x.searchsorted(c.input::<T>(1)), x.searchsorted_right(c.input::<T>(1))))
        }
        "unique_values" => arrays![x.unique_values()?],
        "unique_counts" => x.unique_counts().and_then(|(x, counts)| arrays![x, counts]),
        "unique_inverse" => x.unique_inverse().and_then(|(x, inverse)| arrays![x, inverse]),
        "unique_all" => {
            let all = x.unique_all()?;
            arrays![all.values, all.indices, all.inverse_indices, all.counts]
        }
        name => panic!("no function {name}"),
    }
}

fn inexact<T: Sample + Inexact<Real: Sample>>(c: &Call<'_>) -> Results {
    let x = c.input::<T>(0);
    reductions!(c, x, mean mean_axis mean_keep (), norm norm_axis norm_keep ());
    assert_eq!(c.case.name, "all_close");
    let (y, [rtol, atol]) = (c.input::<T>(1), [0.25, 1.5].map(|x| num_traits::cast(x).unwrap()));
    let along =
        (x.all_close_axis(c.axis(0), &y, rtol, atol), x.all_close_keep(c.axis(0), &y, rtol, atol));
    Ok([one(x.all_close(&y, rtol, atol))?, two(along)?].concat())
}

fn float<T: Sample + Float>(c: &Call<'_>) -> Results {
    let x = c.input::<T>(0);
    reductions!(c, x, var var_axis var_keep (T::zero()), std std_axis std_keep (T::one()));
    reductions!(c, x, logsumexp logsumexp_axis logsumexp_keep ());
    let (ends, n) = (c.case.inputs[0].values::<T>(), c.size(0));
    match &*c.case.name {
        "cumulative_logsumexp" => one(x.cumulative_logsumexp(c.axis(0))),
        "linspace" => arrays![UsmArray::linspace(ends[0], ends[1], n, c.queue)?],
        "logspace" => arrays![UsmArray::logspace(T::small(3), ends[0], ends[1], n, c.queue)?],
        "geomspace" => arrays![UsmArray::geomspace(ends[0], ends[1], n, c.queue)?],
        name => panic!("no function {name}"),
    }
}

fn integer<T: Sample + Integer>(c: &Call<'_>) -> Results {
    let (x, bins) = (c.input::<T>(0), c.size(0));
    arrays![x.bincount(bins)?, x.bincount_weighted(c.input::<f32>(1), bins)?]
}

fn fault(call: &Call<'_>, f: Function) -> Option<String> {
    let Call { case, seed, .. } = call;
    let fault = match catch_unwind(AssertUnwindSafe(|| f(call))) {
        Ok(Ok(results)) => judge(case, &results).err()?,
        Ok(Err(_)) if case.outputs.is_empty() => return None,
        Ok(Err(error)) => format!("{case} fails: {error}"),
        Err(_) => format!("{case} panics"),
    };
    Some(format!("layout {seed}: {fault}"))
}

type Function = fn(&Call<'_>) -> Results;

/// Runs each case of a family in three layouts, or else two cases of each function in one.
fn check(name: &str, functions: &HashMap<&str, Function>, queue: &Queue) {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for case in family(name) {
        match functions.get(case.inputs[0].dtype) {
            Some(&f) => by_name.entry(&case.name).or_default().push((case, f)),
            None => assert!(!f64::is_on(queue), "nothing runs {case}"),
        }
    }
    assert!(!by_name.is_empty(), "no case of {name} runs on {}", queue.device());
    let (rng, mut faults) = (&mut fastrand::Rng::with_seed(1), Vec::new());
    for mut cases in by_name.into_values() {
        let layouts = if is_thorough(queue) { 3 } else { 1 };
        if !is_thorough(queue) {
            rng.shuffle(&mut cases);
            cases.truncate(2);
        }
        for (case, f) in cases {
            let seeds = [rng.u64(1..1000), 0, rng.u64(1..1000)].into_iter();
            faults
                .extend(seeds.take(layouts).find_map(|seed| fault(&Call { case, seed, queue }, f)));
        }
    }
    assert_none(&faults);
}

macro_rules! families {
    ($($test:ident: $family:literal $types:tt $f:ident;)*) => { $(
        #[test]
        fn $test() {
            on_every_device(|queue| {
                let mut functions = HashMap::<_, Function>::new();
                for_types!(queue, T in $types { _ = functions.insert(dtype::<T>(), $f::<T>) });
                check($family, &functions, queue);
                Ok(())
            });
        }
    )* };
}

families! {
    indexing_and_shapes_are_numpys: "Element" [all] element;
    sums_scans_and_products_are_numpys: "Numeric" [ints, floats, complex] numeric;
    extremes_sorts_and_sets_are_numpys: "Ordered" [bool, ints, floats] ordered;
    means_and_norms_are_numpys: "Inexact" [floats, complex] inexact;
    statistics_and_spaces_are_numpys: "Float" [floats] float;
    bin_counts_are_numpys: "Integer" [ints] integer;
}
