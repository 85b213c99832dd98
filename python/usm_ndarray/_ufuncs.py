"""The options and methods of the elementwise functions."""

import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any

from . import _dtypes, _indexing, _reductions
from ._axes import Axes, as_axes
from ._conversion import ArrayLike, DTypeLike, asarray, beside, together
from ._core import ndarray, ufunc
from ._elementwise import UFUNCS
from ._joining import concatenate, stack
from ._views import moveaxis

_REDUCTIONS: dict[str, Callable[..., ndarray]] = {
    "add": _reductions.sum,
    "multiply": _reductions.prod,
    "maximum": _reductions.max,
    "minimum": _reductions.min,
    "fmax": _reductions.nanmax,
    "fmin": _reductions.nanmin,
    "logical_and": _reductions.all,
    "logical_or": _reductions.any,
}
_SCANS = {
    "add": "cumsum",
    "multiply": "cumprod",
    "maximum": "cummax",
    "minimum": "cummin",
    "logaddexp": "cumulative_logsumexp",
}
_SCATTERS = {
    "add": "scatter_add",
    "subtract": "scatter_add",
    "maximum": "scatter_max",
    "minimum": "scatter_min",
}
_ASSOCIATIVE = {
    *_REDUCTIONS,
    *_SCANS,
    "hypot",
    "logical_xor",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
}


def call_with_options(
    f: ufunc,
    arguments: tuple[Any, ...],
    *,
    out: Any = None,
    where: ArrayLike = True,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> ndarray:
    if len(arguments) == f.nin + 1 and out is None:
        arguments, out = arguments[:-1], arguments[-1]
    if len(arguments) != f.nin:
        raise TypeError(
            f"{f.__name__} takes {f.nin} operands, but {len(arguments)} were given"
        )
    (out,) = out if isinstance(out, tuple) else (out,)
    if out is not None and not isinstance(out, ndarray):
        raise TypeError("out must be an array of usm_ndarray")
    if dtype is not None and _dtypes.dtype(dtype).kind != "b":
        arguments = tuple(x.astype(dtype, casting=casting) for x in together(arguments))
    if out is None:
        return f(*arguments)
    if where is True and casting == "same_kind":
        return f(*arguments, out)
    _indexing.copyto(out, f(*arguments), casting, where)
    return out


class Methods:
    """The methods that the package adds to `ufunc`."""

    __name__: str

    @property
    def __signature__(self: Any) -> inspect.Signature:
        names, new = ["x"] if self.nin == 1 else ["x1", "x2"], inspect.Parameter
        options = {"out": None, "where": True, "dtype": None, "casting": "same_kind"}
        operands = [new(name, new.POSITIONAL_ONLY) for name in names]
        return inspect.Signature(
            [
                *operands,
                *(
                    new(name, new.KEYWORD_ONLY, default=value)
                    for name, value in options.items()
                ),
            ]
        )

    def outer(self: Any, a: ArrayLike, b: ArrayLike, /, **options: Any) -> ndarray:
        """The function of every pair of elements."""
        a, b = together([a, b])
        result: ndarray = self(a[(..., *[None] * b.ndim)], b, **options)
        return result

    def reduce(self: Any, x: ArrayLike, /, axis: Axes = 0, **options: Any) -> ndarray:
        """The function folded along some axes."""
        if self.__name__ in _REDUCTIONS:
            return _REDUCTIONS[self.__name__](x, axis, **options)
        result, keepdims = (
            asarray(x, options.pop("dtype", None)),
            options.pop("keepdims", False),
        )
        if options:
            raise TypeError(f"{self.__name__}.reduce does not take {list(options)}")
        axes = as_axes(axis, result.ndim)
        for at in axes:
            rest = moveaxis(result, at, 0)
            if len(rest) == 0:
                raise ValueError(f"{self.__name__}.reduce was given no elements")
            while self.__name__ in _ASSOCIATIVE and len(rest) > 1:
                pairs = len(rest) // 2 * 2
                rest = concatenate(
                    [self(rest[:pairs:2], rest[1:pairs:2]), rest[pairs:]]
                )
            result = moveaxis(functools.reduce(self, rest)[None], 0, at)
        return result.copy() if keepdims else result.squeeze(tuple(axes)).copy()

    def accumulate(
        self: Any, x: ArrayLike, /, axis: int = 0, dtype: DTypeLike = None
    ) -> ndarray:
        """The function folded up to each position along an axis."""
        if self.__name__ in _SCANS:
            return _reductions.scan(_SCANS[self.__name__], x, axis, dtype)
        rest, step = moveaxis(asarray(x, dtype), axis, 0), 1
        if self.__name__ not in _ASSOCIATIVE and len(rest):
            return stack(list(itertools.accumulate(rest, self)), axis)
        # Hillis and Steele's scan.
        while step < len(rest):
            rest, step = (
                concatenate([rest[:step], self(rest[:-step], rest[step:])]),
                2 * step,
            )
        return moveaxis(rest, 0, axis).copy()

    def at(self: Any, x: ndarray, indices: Any, values: ArrayLike, /) -> None:
        """Updates an array at a subscript, once for each time that an index occurs."""
        if self.__name__ not in _SCATTERS:
            raise NotImplementedError(f"`at` is there only for {list(_SCATTERS)}")
        new = beside(values, x, x.dtype)
        name = (
            "scatter_max"
            if x.dtype.kind == "b" and self.__name__ == "add"
            else _SCATTERS[self.__name__]
        )
        _indexing.scatter(
            name, x, indices, -new if self.__name__ == "subtract" else new
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return by_name, (self.__name__,)

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"


def by_name(name: str) -> ufunc:
    return UFUNCS[name]
