"""Reductions and running totals."""

import builtins
from typing import Any

from . import _core, _dtypes
from ._axes import Axes, along, as_axes, as_axis
from ._conversion import ArrayLike, DTypeLike, asarray, beside, store
from ._core import ndarray
from ._creation import full_like
from ._elementwise import choose, imag, isnan, maximum, minimum, real, sqrt
from ._joining import concatenate, flat_or_along
from ._views import broadcast_to

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "max",
    "mean",
    "min",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "prod",
    "ptp",
    "std",
    "sum",
    "var",
]


def reduce(
    name: str, x: ArrayLike, axis: Axes, keepdims: bool, number: float = 0.0
) -> ndarray:
    """One of the engine's reductions."""
    array = x if type(x) is ndarray else asarray(x)
    return _core.reduce(name, array, as_axes(axis, array.ndim), bool(keepdims), number)


def _masked(
    x: ArrayLike, axis: Axes, keepdims: bool, where: ArrayLike
) -> tuple[ndarray, ndarray | None]:
    """The elements, and the mask of those that count. A total of `x[mask]` needs no compaction."""
    array = asarray(x)
    if where is not True:
        return array, broadcast_to(beside(where, array, bool), array.shape)
    return (axis is None and not keepdims and array._selection()) or (array, None)


def _total(
    name: str,
    identity: bool,
    x: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    keepdims: bool,
    where: ArrayLike,
) -> ndarray:
    array, mask = _masked(x, axis, keepdims, where)
    array = array if dtype is None else array._cast(dtype)
    result = reduce(
        name, array if mask is None else choose(mask, array, identity), axis, keepdims
    )
    return result if dtype is None else result._cast(dtype)


def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum. Integers widen to 64 bits."""
    result = _total("sum", False, x, axis, dtype, keepdims, where)
    return store(result if initial is None else result + result.dtype(initial), out)


def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product. Integers widen to 64 bits."""
    result = _total("product", True, x, axis, dtype, keepdims, where)
    return store(result if initial is None else result * result.dtype(initial), out)


def all(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether no element is zero or false."""
    return store(_total("all", True, x, axis, None, keepdims, where), out)


def any(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether some element is not zero or false."""
    return store(_total("any", False, x, axis, None, keepdims, where), out)


def count_nonzero(
    x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False
) -> ndarray:
    """The number of elements that are not zero or false."""
    return _total("count_nonzero", False, x, axis, None, keepdims, True)


def mean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The mean, which is NaN if there are no elements."""
    array, mask = _masked(x, axis, keepdims, where)
    wanted = (
        _dtypes.dtype(dtype)
        if dtype is not None
        else array.dtype
        if array.dtype.kind in "fc"
        else _dtypes.default_float(array.device)
    )
    if mask is None:
        result = reduce(
            "mean", array if dtype is None else array._cast(dtype), axis, keepdims
        )
    else:
        total = sum(
            array,
            axis,
            _dtypes.promote_types(wanted, _dtypes.float32),
            keepdims=keepdims,
            where=mask,
        )
        result = total / count_nonzero(mask, axis, keepdims=keepdims)._cast(
            real(total).dtype
        )
    return store(result if result.dtype is wanted else result._cast(wanted), out)


def _extreme(
    name: str, x: ArrayLike, axis: Axes, keepdims: bool, initial: Any, where: ArrayLike
) -> ndarray:
    if initial is None:
        if where is not True:
            raise ValueError(f"{name} has no identity, so `where` needs `initial`")
        return reduce(name, x, axis, keepdims)
    array = asarray(x)
    first = array.dtype(initial)
    if array.size == 0:
        return full_like(any(array, axis, keepdims=keepdims), first, array.dtype)
    return (maximum if name == "max" else minimum)(
        reduce(name, choose(where, array, first), axis, keepdims), first
    )


def max(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The greatest element, or NaN if there is one."""
    return store(_extreme("max", x, axis, keepdims, initial, where), out)


def min(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The least element, or NaN if there is one."""
    return store(_extreme("min", x, axis, keepdims, initial, where), out)


amax, amin = max, min


def ptp(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The greatest element minus the least."""
    return store(max(x, axis, keepdims=keepdims) - min(x, axis, keepdims=keepdims), out)


def argmax(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The position of the first NaN, else of the first greatest element."""
    return store(reduce("argmax", x, axis, keepdims), out)


def argmin(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The position of the first NaN, else of the first least element."""
    return store(reduce("argmin", x, axis, keepdims), out)


def _variance(
    name: str, x: ArrayLike, axis: Axes, dtype: DTypeLike, ddof: float, keepdims: bool
) -> ndarray:
    array = asarray(x, dtype)
    parts = [real(array), imag(array)] if array.dtype.kind == "c" else [array]
    first, *others = (reduce(name, part, axis, keepdims, ddof) for part in parts)
    return builtins.sum(others, first)


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
) -> ndarray:
    """The summed squared deviations from the mean, over `n - ddof`. `correction` is the standard's name for that."""
    return store(_variance("var", x, axis, dtype, ddof or correction, keepdims), out)


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
) -> ndarray:
    """The square root of `var`."""
    return store(
        sqrt(_variance("var", x, axis, dtype, ddof or correction, keepdims)), out
    )


def nanvar(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """The variance of the elements that are not NaN."""
    return store(_variance("nanvar", x, axis, dtype, ddof, keepdims), out)


def nanstd(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """The square root of `nanvar`."""
    return store(sqrt(nanvar(x, axis, dtype, None, ddof, keepdims)), out)


def nansum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
) -> ndarray:
    """The sum of the elements that are not NaN."""
    return sum(x, axis, dtype, out, keepdims, where=~isnan(x))


def nanprod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
) -> ndarray:
    """The product of the elements that are not NaN."""
    return prod(x, axis, dtype, out, keepdims, where=~isnan(x))


def nanmean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
) -> ndarray:
    """The mean of the elements that are not NaN."""
    return mean(x, axis, dtype, out, keepdims, where=~isnan(x))


def _skipping_nan(name: str, x: ArrayLike, axis: Axes, keepdims: bool) -> ndarray:
    array = asarray(x)
    return reduce(
        "nan" + name if array.dtype.kind == "f" else name, array, axis, keepdims
    )


def nanmax(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The greatest element that is not NaN."""
    return store(_skipping_nan("max", x, axis, keepdims), out)


def nanmin(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The least element that is not NaN."""
    return store(_skipping_nan("min", x, axis, keepdims), out)


def nanargmax(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The position of the first greatest element that is not NaN."""
    return store(_skipping_nan("argmax", x, axis, keepdims), out)


def nanargmin(
    x: ArrayLike, /, axis: Axes = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The position of the first least element that is not NaN."""
    return store(_skipping_nan("argmin", x, axis, keepdims), out)


def scan(name: str, x: ArrayLike, axis: int | None, dtype: DTypeLike = None) -> ndarray:
    """One of the engine's scans."""
    array, at = flat_or_along(asarray(x, dtype), axis)
    return asarray(_core.compute(name, [array], at)[0], dtype)


def cumsum(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> ndarray:
    """The running sum along an axis, or of the flattened array."""
    return store(scan("cumsum", x, axis, dtype), out)


def cumprod(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> ndarray:
    """The running product along an axis, or of the flattened array."""
    return store(scan("cumprod", x, axis, dtype), out)


def _cumulative(
    name: str,
    identity: int,
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike,
    include_initial: bool,
) -> ndarray:
    if axis is None and asarray(x).ndim > 1:
        raise ValueError("an array with several axes needs `axis`")
    result = scan(name, x, axis, dtype)
    if not include_initial:
        return result
    at = as_axis(axis or 0, result.ndim)
    return concatenate(
        [
            full_like(
                result, identity, shape=(*result.shape[:at], 1, *result.shape[at + 1 :])
            ),
            result,
        ],
        at,
    )


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sum along an axis, which may start with zero."""
    return _cumulative("cumsum", 0, x, axis, dtype, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> ndarray:
    """The running product along an axis, which may start with one."""
    return _cumulative("cumprod", 1, x, axis, dtype, include_initial)


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike = None,
    append: ArrayLike = None,
) -> ndarray:
    """The `n`-th discrete difference along an axis."""
    array = asarray(x)
    at = as_axis(axis, array.ndim)
    if n < 0:
        raise ValueError(f"the order must not be negative, but is {n}")
    if n and (prepend is not None or append is not None):
        edge = (*array.shape[:at], 1, *array.shape[at + 1 :])
        parts = [
            beside(each, array) for each in (prepend, array, append) if each is not None
        ]
        array = concatenate(
            [part if part.ndim else broadcast_to(part, edge) for part in parts], at
        )
    for _ in range(builtins.min(n, array.shape[at])):
        later, earlier = array[along(at, slice(1, None))], array[along(at, slice(-1))]
        array = later != earlier if array.dtype.kind == "b" else later - earlier
    return array
