"""Order statistics, averages, histograms, and functions of sampled curves."""

import math
import operator
from typing import Any

from . import _core, _dtypes
from ._axes import Axes, along, as_axes, as_axis
from ._conversion import ArrayLike, DTypeLike, asarray, beside, store, together
from ._core import ndarray
from ._creation import zeros_like
from ._elementwise import choose, clip, conj, from_parts, imag, real, sqrt
from ._joining import concatenate, stack
from ._reductions import diff, reduce
from ._sorting import searchsorted
from ._views import atleast_1d, atleast_2d, broadcast_to, moveaxis

__all__ = [
    "average",
    "bincount",
    "convolve",
    "corrcoef",
    "correlate",
    "cov",
    "gradient",
    "histogram",
    "histogram2d",
    "interp",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "polyval",
    "quantile",
    "trapezoid",
]


def _in_floats(x: ArrayLike) -> ndarray:
    array = asarray(x)
    return (
        array
        if array.dtype.kind in "fc"
        else array._cast(_dtypes.default_float(array.device))
    )


def median(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """The middle element, or the mean of the two."""
    return store(reduce("median", x, axis, keepdims), out)


def nanmedian(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """The median of the elements that are not NaN."""
    return store(reduce("nanmedian", x, axis, keepdims), out)


def _quantiles(
    name: str,
    x: ArrayLike,
    q: ArrayLike,
    scale: int,
    axis: Axes,
    method: str,
    keepdims: bool,
) -> ndarray:
    if method != "linear":
        raise NotImplementedError("quantiles are only interpolated linearly")
    array, shares = asarray(x), asarray(q, float, device="native") / scale
    if shares.ndim == 0:
        return reduce(name, array, axis, keepdims, float(shares))
    axes, each = as_axes(axis, array.ndim), shares.reshape(-1).tolist()
    kept = [
        1 if at in axes else length
        for at, length in enumerate(array.shape)
        if keepdims or at not in axes
    ]
    if name == "quantile":
        rows = moveaxis(array, axes, range(len(axes))).reshape(
            math.prod(array.shape[at] for at in axes), math.prod(kept)
        )
        (result,) = _core.compute("quantiles", [rows], 0, each)
    else:
        result = stack([reduce(name, array, axis, keepdims, share) for share in each])
    return result.reshape(*shares.shape, *kept)


def quantile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The value that a share `q` of the elements lies below."""
    return _quantiles("quantile", x, q, 1, axis, method, keepdims)


def percentile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The value that `q` per cent of the elements lies below."""
    return _quantiles("quantile", x, q, 100, axis, method, keepdims)


def nanquantile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The value that a share `q` of the elements that are not NaN lies below."""
    return _quantiles("nanquantile", x, q, 1, axis, method, keepdims)


def nanpercentile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The value that `q` per cent of the elements that are not NaN lies below."""
    return _quantiles("nanquantile", x, q, 100, axis, method, keepdims)


def average(
    x: ArrayLike,
    /,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and the sum of the weights if that is `returned`."""
    array = _in_floats(x)
    given = (
        broadcast_to(array.dtype(1).to_device(array.device), array.shape)
        if weights is None
        else beside(weights, array)
    )
    if given.shape != array.shape:
        if axis is None or given.shape != tuple(
            array.shape[at] for at in as_axes(axis, array.ndim)
        ):
            raise TypeError(
                f"weights of shape {given.shape} do not suit axis {axis} of shape {array.shape}"
            )
        given = broadcast_to(
            moveaxis(
                given[(..., *[None] * (array.ndim - given.ndim))],
                range(given.ndim),
                axis,
            ),
            array.shape,
        )
    total = given.sum(axis, _dtypes.result_type(array, given), keepdims=keepdims)
    if weights is not None and (total == 0).any():
        raise ZeroDivisionError("the weights sum to zero")
    result = (array * given).sum(axis, keepdims=keepdims) / total
    return (result, total) if returned else result


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dtype: DTypeLike = None,
) -> ndarray:
    """The covariance of each pair of variables, which are rows by default."""
    parts = together([m] if y is None else [m, y])
    if any(part.ndim > 2 for part in parts):
        raise ValueError("the observations have more than two axes")
    parts = [atleast_2d(part if rowvar else part.T) for part in parts]
    rows = parts[0] if y is None else concatenate(parts)
    rows = asarray(
        rows,
        _dtypes.result_type(rows, _dtypes.default_float(rows.device))
        if dtype is None
        else dtype,
    )
    centred = rows - rows.mean(1, keepdims=True)
    product = centred @ (conj(centred) if centred.dtype.kind == "c" else centred).T
    return (
        product / max(rows.shape[1] - (int(not bias) if ddof is None else ddof), 0)
    ).squeeze()


def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> ndarray:
    """Pearson's correlation coefficient of each pair of variables."""
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    spread = sqrt(real(c.diagonal()))
    c = c / spread[:, None] / spread
    return c if c.dtype.kind == "c" else clip(c, -1, 1)


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """How often each number from 0 up occurs, or the sum of its weights."""
    x = asarray(x)
    if x.ndim != 1 or minlength < 0:
        raise ValueError(
            "bincount takes a vector, and a minlength that is not negative"
        )
    if weights is None:
        return _core.compute_now("bincount", [x], minlength)[0]
    return _core.compute_now(
        "bincount_weighted",
        [x, beside(weights, x, _dtypes.default_float(x.device))],
        minlength,
    )[0]


def histogram(
    x: ArrayLike,
    /,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool = False,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray]:
    """How many elements fall into each bin, and the edges. `bins` is their number, or their edges."""
    arrays, count = [_in_floats(x)], 0
    if isinstance(bins, str):
        raise NotImplementedError("give the number of bins, or their edges")
    if asarray(bins).ndim:
        arrays, range = [*together([arrays[0], bins])], None
        arrays = [asarray(each, _dtypes.result_type(*arrays)) for each in arrays]
    elif (count := operator.index(bins)) < 1:
        raise ValueError("there must be at least one bin")
    name = "histogram" if weights is None else "histogram_weighted"
    counts, edges = _core.compute_now(
        name,
        arrays if weights is None else [*arrays, weights],
        count,
        range and (range[0], range[1]),
    )
    counts = counts / diff(edges) / counts.sum() if density else counts
    return counts, edges if count else asarray(bins, device=counts.device)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    /,
    bins: Any = 10,
    range: Any = None,
    density: bool = False,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """How many points fall into each cell of a grid, and its edges along both axes."""
    cell: Any = 0
    is_inside: Any = True
    edges = []
    each_bins = bins if hasattr(bins, "__len__") and len(bins) == 2 else (bins, bins)
    for values, own, ends in zip(
        together([x, y]),
        each_bins,
        (None, None) if range is None else range,
        strict=True,
    ):
        edges.append(histogram(values, own, ends)[1])
        count = len(edges[-1]) - 1
        cell = cell * count + clip(
            searchsorted(edges[-1], values, "right") - 1, 0, count - 1
        )
        is_inside = is_inside & (edges[-1][0] <= values) & (values <= edges[-1][-1])
    shape = [len(each) - 1 for each in edges]
    sums = bincount(
        cell, choose(is_inside, 1 if weights is None else weights, 0), math.prod(shape)
    ).reshape(shape)
    return (
        sums / diff(edges[0])[:, None] / diff(edges[1]) / sums.sum()
        if density
        else sums,
        edges[0],
        edges[1],
    )


def interp(
    x: ArrayLike, xp: ArrayLike, fp: ArrayLike, left: Any = None, right: Any = None
) -> ndarray:
    """At each element, the piecewise linear function through some points."""
    x, xs, ys = together([x, xp, fp])
    if ys.dtype.kind == "c":
        result = from_parts(interp(x, xs, real(ys)), interp(x, xs, imag(ys)))
    else:
        (result,) = _core.compute(
            "interp",
            [asarray(each, _dtypes.default_float(x.device)) for each in (x, xs, ys)],
        )
    result = result if left is None else choose(x < xs[0], left, result)
    return result if right is None else choose(x > xs[-1], right, result)


def gradient(f: ArrayLike, /, *spacings: ArrayLike, axis: Axes = None) -> Any:
    """The derivative along each axis, by central differences. A spacing is a step, or the coordinates."""
    array = _in_floats(f)
    axes = as_axes(axis, array.ndim)
    if len(spacings) not in (0, 1, len(axes)):
        raise TypeError(f"there are {len(spacings)} spacings for {len(axes)} axes")
    steps = spacings if len(spacings) == len(axes) else (spacings or (1.0,)) * len(axes)
    results = [
        _core.compute("gradient", [array, step], at)[0]
        for at, step in zip(axes, steps, strict=True)
    ]
    return results[0] if len(results) == 1 else tuple(results)


def trapezoid(
    y: ArrayLike, /, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1
) -> ndarray:
    """The integral along an axis, by the trapezoidal rule."""
    array = asarray(y)
    at = as_axis(axis, array.ndim)
    if x is not None:
        x = beside(x, array)
        dx = (
            diff(x)[(..., *[None] * (array.ndim - 1 - at))]
            if x.ndim == 1
            else diff(x, axis=at)
        )
    result: ndarray = (
        dx * (array[along(at, slice(1, None))] + array[along(at, slice(-1))]) / 2.0
    ).sum(at)
    return result


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """The convolution of two vectors. The modes are full, same and valid."""
    short, long = sorted(atleast_1d(a, v), key=len)
    if len(short) == 0 or short.ndim + long.ndim != 2:
        raise ValueError("convolve takes two vectors that are not empty")
    parts = {
        "full": (0, len(long) + len(short) - 1),
        "same": ((len(short) - 1) // 2, len(long)),
        "valid": (len(short) - 1, len(long) - len(short) + 1),
    }
    if mode not in parts:
        raise ValueError(f"mode must be one of {list(parts)}")
    start, length = parts[mode]
    return _core.compute("convolve", [long, short])[0][start : start + length]


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    """The cross-correlation of two vectors."""
    a, v = atleast_1d(a, v)
    return (
        convolve(a, conj(v)[::-1], mode)
        if len(a) >= len(v)
        else convolve(conj(v), a[::-1], mode)[::-1]
    )


def polyval(p: ArrayLike, x: ArrayLike, /) -> ndarray:
    """A polynomial, whose coefficients are from the highest power down, by Horner's rule."""
    coefficients, x = together([p, x])
    result = zeros_like(x)
    for coefficient in coefficients:
        result = result * x + coefficient
    return result
