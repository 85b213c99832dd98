//! The engine's other methods, by their names in Rust. The package gives each NumPy's signature, and
//! has made every axis non-negative.

use crate::array::{Array, operands, pair, plain_number};
use crate::data::{Data, Operand, convert, resolve_selections};
use crate::interpreter::{Object, Outcome, guarded, raise};
use crate::queue::{Place, PyQueue};
use crate::ufunc::compact;
use crate::{dtype, small};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr, compute_deferred};
use usm_ndarray::ndarray::Axis;
use usm_ndarray::{Bins, Boundary, Diag, FftAxes, Norm, NormType, Pad, UPLO};

/// The arguments after the arrays.
struct Options<'a, 'py>(&'a Bound<'py, PyTuple>);

impl<'py> Options<'_, 'py> {
    fn get<T: FromPyObjectOwned<'py>>(&self, at: usize) -> PyResult<T> {
        self.0.get_item(at)?.extract().map_err(Into::into)
    }

    fn axis(&self, at: usize) -> PyResult<Axis> {
        self.get(at).map(Axis)
    }

    fn axes(&self, at: usize) -> PyResult<Vec<Axis>> {
        Ok(self.get::<Vec<usize>>(at)?.into_iter().map(Axis).collect())
    }

    /// One of some values, by its name.
    fn choice<T: Copy>(&self, at: usize, choices: &[(&str, T)]) -> Outcome<T> {
        let name = self.0.get_item(at)?.to_string();
        match choices.iter().find(|choice| choice.0 == name) {
            Some(choice) => Ok(choice.1),
            None => raise!(
                PyValueError,
                "{name:?} is none of {:?}",
                Vec::from_iter(choices.iter().map(|it| it.0))
            ),
        }
    }

    fn side(&self, at: usize) -> Outcome<UPLO> {
        self.choice(at, &[("L", UPLO::Lower), ("U", UPLO::Upper)])
    }

    fn transform(&self) -> Outcome<FftAxes> {
        let norm = self.choice(
            2,
            &[("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)],
        )?;
        Ok(FftAxes::from(&self.axes(0)?[..]).lengths(&self.get::<Vec<usize>>(1)?).norm(norm))
    }
}

/// The operands as expressions, of which at least one says where they run.
fn expressions(all: &[Operand<'_>]) -> Outcome<Vec<DynExpr>> {
    compact(all)?;
    match all.iter().all(|data| data.value().is_some()) {
        true => all.iter().map(|data| Ok(data.array()?.expr())).collect(),
        false => all.iter().map(|data| data.expr()).collect(),
    }
}

fn arrays<'a>(objects: &'a [Object<'_>]) -> Outcome<Vec<Operand<'a>>> {
    match objects {
        [] => raise!(PyValueError, "there must be at least one array"),
        _ => Ok(operands(&Vec::from_iter(objects))?),
    }
}

fn deferred(name: &str, all: &[DynExpr], with: &Options<'_, '_>) -> Outcome<Vec<DynExpr>> {
    let (x, y) = (&all[0], &all[all.len() - 1]);
    let pair = |(a, b)| vec![a, b];
    let triple = |(a, b, c)| vec![a, b, c];
    Ok(vec![match name {
        "cumsum" => x.cumsum(with.axis(0)?),
        "cumprod" => x.cumprod(with.axis(0)?),
        "cummin" => x.cummin(with.axis(0)?),
        "cummax" => x.cummax(with.axis(0)?),
        "cumulative_logsumexp" => x.cumulative_logsumexp(with.axis(0)?),
        "sort" => x.sort(with.axis(0)?),
        "sort_descending" => x.sort_descending(with.axis(0)?),
        "argsort" => x.argsort(with.axis(0)?),
        "argsort_descending" => x.argsort_descending(with.axis(0)?),
        "top_k" => return Ok(pair(x.top_k(with.get(0)?, with.axis(1)?))),
        "bottom_k" => return Ok(pair(x.bottom_k(with.get(0)?, with.axis(1)?))),
        "searchsorted" => x.searchsorted(y),
        "searchsorted_right" => x.searchsorted_right(y),
        "isin" => x.isin(y),
        "digitize" => x.digitize(y),
        "digitize_right" => x.digitize_right(y),
        "select" => x.select(with.axis(0)?, y),
        "select_points" => x.select_points(&all[1..]),
        "take_along_axis" => x.take_along_axis(with.axis(0)?, y),
        "roll" => x.roll(with.axis(0)?, with.get(1)?),
        "repeat" => x.repeat(with.axis(0)?, with.get(1)?),
        "tile" => x.tile(&with.get::<Vec<usize>>(0)?),
        "pad" => {
            let modes = [
                ("edge", Pad::Edge),
                ("reflect", Pad::Reflect),
                ("symmetric", Pad::Symmetric),
                ("wrap", Pad::Wrap),
            ];
            let mode = match with.0.get_item(1)?.cast_exact::<Array>() {
                Ok(value) => Pad::Constant(value.get().item()?),
                Err(_) => with.choice(1, &modes)?,
            };
            x.pad(&with.get::<Vec<(usize, usize)>>(0)?, mode)
        }
        "tril" => x.tril(with.get(0)?),
        "triu" => x.triu(with.get(0)?),
        "concatenate" => DynExpr::concatenate(with.axis(0)?, all),
        "stack" => DynExpr::stack(with.axis(0)?, all),
        "einsum" => DynExpr::einsum(&with.get::<String>(0)?, all),
        "vecdot" => x.vecdot(y),
        "tensordot" => {
            x.tensordot(y, &Vec::from_iter(with.axes(0)?.into_iter().zip(with.axes(1)?)))
        }
        "cross" => x.cross(with.axis(0)?, y),
        "quantiles" => x.quantiles_axis(with.axis(0)?, &with.get::<Vec<f64>>(1)?),
        "interp" if all.len() == 3 => x.interp(&all[1], y),
        "gradient" => x.gradient(with.axis(0)?, y),
        "convolve" => x.convolve(y, Boundary::Full),
        "fft" => x.fft(with.transform()?),
        "ifft" => x.ifft(with.transform()?),
        "rfft" => x.rfft(with.transform()?),
        "irfft" => x.irfft(with.transform()?),
        "hfft" => x.hfft(with.transform()?),
        "ihfft" => x.ihfft(with.transform()?),
        "matrix_diagonal" => x.matrix_diagonal(with.get(0)?),
        "matrix_power" => x.matrix_power(with.get(0)?),
        "opnorm" => {
            use NormType::*;
            let kinds = [
                ("fro", Frobenius),
                ("nuc", Nuclear),
                ("1", One),
                ("2", Two),
                ("inf", Infinity),
                ("-1", MinusOne),
                ("-2", MinusTwo),
                ("-inf", MinusInfinity),
            ];
            x.opnorm(with.choice(0, &kinds)?)
        }
        "cholesky" => x.cholesky(with.side(0)?),
        "lu" => return Ok(triple(x.lu())),
        "qr" => return Ok(pair(x.qr())),
        "qr_complete" => return Ok(pair(x.qr_complete())),
        "eigh" => return Ok(pair(x.eigh(with.side(0)?))),
        "eigvalsh" => x.eigvalsh(with.side(0)?),
        "eig" => return Ok(pair(x.eig())),
        "eigvals" => x.eigvals(),
        "svd" => return Ok(triple(x.svd())),
        "thin_svd" => return Ok(triple(x.thin_svd())),
        "singular_values" => x.singular_values(),
        "solve" => x.solve(y),
        "solve_triangular" => x.solve_triangular(
            with.side(0)?,
            if with.get(1)? { Diag::Unit } else { Diag::NonUnit },
            y,
        ),
        "inv" => x.inv(),
        "det" => x.det(),
        "sln_det" => return Ok(pair(x.sln_det())),
        _ => raise!(PyValueError, "there is no function {name}"),
    }])
}

/// The results of a function whose shapes are known beforehand, which are deferred.
#[pyfunction]
#[pyo3(signature = (name, objects, *options))]
pub fn compute(
    name: &str,
    objects: Vec<Object<'_>>,
    options: &Bound<'_, PyTuple>,
) -> Outcome<Vec<Array>> {
    let all = arrays(&objects)?;
    guarded(|| {
        Ok(DynExpr::defer_all(&deferred(name, &expressions(&all)?, &Options(options))?)?
            .into_iter()
            .map(|it| Data::Array(it).into())
            .collect())
    })
}

/// The results of a function whose shapes depend on the data.
#[pyfunction]
#[pyo3(signature = (name, objects, number = 0, range = None))]
pub fn compute_now(
    py: Python<'_>,
    name: &str,
    objects: Vec<Object<'_>>,
    number: usize,
    range: Option<(f64, f64)>,
) -> Outcome<Vec<Array>> {
    let all = arrays(&objects)?;
    let results = guarded(|| {
        compute_deferred()?;
        let all = expressions(&all)?;
        let (x, y, pair) = (&all[0], &all[all.len() - 1], |(a, b)| vec![a, b]);
        let bins = || match range {
            Some((least, greatest)) => Bins::from((number, least..=greatest)),
            None if number > 0 => number.into(),
            None => all[1.min(all.len() - 1)].clone().into(),
        };
        let results = py.detach(|| {
            Some(match name {
                "nonzero" => x.nonzero(),
                "extract" => x.extract(y).map(|it| vec![it]),
                "compress" => x.compress(Axis(number), y).map(|it| vec![it]),
                "repeat_each" => x.repeat_each(Axis(number), y).map(|it| vec![it]),
                "unique_values" => x.unique_values().map(|it| vec![it]),
                "unique_counts" => x.unique_counts().map(pair),
                "unique_all" => x.unique_all().map(Vec::from),
                "bincount" => x.bincount(number).map(|it| vec![it]),
                "bincount_weighted" => x.bincount_weighted(y, number).map(|it| vec![it]),
                "histogram" => x.histogram(bins()).map(pair),
                "histogram_weighted" => x.histogram_weighted(bins(), y).map(pair),
                _ => return None,
            })
        });
        let Some(results) = results else { raise!(PyValueError, "there is no function {name}") };
        Ok(results?)
    })?;
    Ok(results.into_iter().map(Array::from).collect())
}

/// A reduction over some axes. `number` is its `ddof`, `p` or `q`.
#[pyfunction]
#[pyo3(signature = (name, array, axes, keepdims, number = 0.0))]
pub fn reduce(
    name: &str,
    array: &Array,
    axes: Vec<usize>,
    keepdims: bool,
    number: f64,
) -> Outcome<Array> {
    let (array, axes) = (array.array()?, Vec::from_iter(axes.into_iter().map(Axis)));
    guarded(|| {
        let x = array.expr();
        macro_rules! reductions {
            ($($name:literal $removed:ident $kept:ident $($number:ident)?,)*) => {
                match (name, keepdims) {
                    $(($name, false) => x.$removed(&axes[..] $(, $number)?), ($name, true) => x.$kept(&axes[..] $(, $number)?),)*
                    _ => raise!(PyValueError, "there is no reduction {name}"),
                }
            };
        }
        Array::deferred(&reductions! {
            "sum" sum_axis sum_keep,
            "product" product_axis product_keep,
            "all" all_axis all_keep,
            "any" any_axis any_keep,
            "mean" mean_axis mean_keep,
            "min" min_axis min_keep,
            "max" max_axis max_keep,
            "argmin" argmin_axis argmin_keep,
            "argmax" argmax_axis argmax_keep,
            "count_nonzero" count_nonzero_axis count_nonzero_keep,
            "logsumexp" logsumexp_axis logsumexp_keep,
            "norm" norm_axis norm_keep,
            "median" median_axis median_keep,
            "var" var_axis var_keep number,
            "vector_norm" vector_norm_axis vector_norm_keep number,
            "quantile" quantile_axis quantile_keep number,
            "nanmin" nanmin_axis nanmin_keep,
            "nanmax" nanmax_axis nanmax_keep,
            "nanargmin" nanargmin_axis nanargmin_keep,
            "nanargmax" nanargmax_axis nanargmax_keep,
            "nanmedian" nanmedian_axis nanmedian_keep,
            "nanvar" nanvar_axis nanvar_keep number,
            "nanquantile" nanquantile_axis nanquantile_keep number,
        })
    })
}

pub fn product(all: &[Operand<'_>]) -> Outcome<Data> {
    if all.iter().any(|data| data.ndim() == 0) {
        raise!(PyValueError, "matmul needs an axis in each operand: multiply by a scalar with `*`");
    }
    guarded(|| {
        if let Some(sum) = small::dot(all) {
            return Ok(sum);
        }
        compact(all)?;
        let is_logical = all.iter().all(|data| data.dtype() == DType::Bool);
        let product = match is_logical {
            true => all[0].expr_as(DType::F32)?.dot(all[1].expr_as(DType::F32)?).not_equal(0),
            false => all[0].expr()?.dot(all[1].expr()?),
        };
        Ok(Data::Array(product.defer()?))
    })
}

/// The matrix product.
#[pyfunction]
pub fn matmul(x: &Object<'_>, y: &Object<'_>) -> Outcome<Array> {
    product(&pair([x, y])?).map(Array::from)
}

/// A view, or for `to_shape` a copy if it must be.
#[pyfunction]
#[pyo3(signature = (name, array, *options))]
pub fn view(name: &str, array: &Array, options: &Bound<'_, PyTuple>) -> Outcome<Array> {
    let (x, with) = (array.array()?, Options(options));
    let view: DynArray = guarded(|| {
        Ok(match name {
            "to_shape" => x.to_shape(&with.get::<Vec<usize>>(0)?),
            "permuted_axes" => x.permuted_axes(&with.get::<Vec<usize>>(0)?),
            "broadcast" => x.broadcast(&with.get::<Vec<usize>>(0)?),
            "diag" => x.diag(),
            "sliding_windows" => x.sliding_windows(with.axis(0)?, with.get(1)?),
            "reinterpret" => x.reinterpret(dtype::parse(&with.get(0)?)?),
            "split_complex" => {
                x.split_complex().map(|[re, im]| if with.get(0).unwrap_or(false) { im } else { re })
            }
            _ => raise!(PyValueError, "there is no view {name}"),
        }?)
    })?;
    Ok(Array::new(array.is_scalar && view.shape().is_empty(), Data::Array(view)))
}

/// An array that is all one value, or else each element's coordinate along an axis.
#[pyfunction]
pub fn create(
    shape: Vec<usize>,
    value: Option<&Object<'_>>,
    #[pyo3(from_py_with = dtype::parse)] dtype: DType,
    axis: usize,
    place: Place,
) -> Outcome<Array> {
    let value = value.map(plain_number).transpose()?.flatten().and_then(|data| data.value());
    guarded(|| {
        let expr = match value {
            Some(value) => DynExpr::full(&shape, convert(value, dtype)?, dtype, place.at()),
            None => {
                DynExpr::from(usm_ndarray::indices(&shape[..], Axis(axis), place.at())).cast(dtype)
            }
        };
        Ok(expr.defer()?.into())
    })
}

/// Writes values at indices, or where a mask is true.
#[pyfunction]
pub fn scatter(
    name: &str,
    target: &Array,
    axis: usize,
    indices: &Array,
    values: &Array,
) -> Outcome<()> {
    let (target, axis, indices, values) =
        (target.array()?, Axis(axis), &*indices.array()?, &*values.array()?);
    guarded(|| {
        compute_deferred()?;
        Ok(match name {
            "put" => target.put(axis, indices, values),
            "put_along_axis" => target.put_along_axis(axis, indices, values),
            "scatter_add" => target.scatter_add(axis, indices, values),
            "scatter_min" => target.scatter_min(axis, indices, values),
            "scatter_max" => target.scatter_max(axis, indices, values),
            "place" => target.place(indices, values),
            _ => raise!(PyValueError, "there is no scatter {name}"),
        }?)
    })
}

/// Computes all that is deferred, and waits for a queue.
#[pyfunction]
pub fn synchronize(queue: PyQueue) -> Outcome<()> {
    guarded(|| {
        resolve_selections(0)?;
        Ok(usm_ndarray::dynamic::synchronize(&queue.0)?)
    })
}
