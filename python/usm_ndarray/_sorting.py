"""Sorting, searching and sets."""

import itertools
import math
from typing import Any, NamedTuple

from . import _core
from ._axes import along
from ._conversion import ArrayLike, asarray, together
from ._core import ndarray
from ._creation import coordinates
from ._elementwise import choose, clip, imag, isnan, real
from ._indexing import take, take_along_axis
from ._joining import concatenate, flat_or_along, pad
from ._views import moveaxis

__all__ = [
    "argpartition",
    "argsort",
    "digitize",
    "intersect1d",
    "isin",
    "lexsort",
    "partition",
    "searchsorted",
    "setdiff1d",
    "sort",
    "top_k",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


# Up to this many elements are selected, and more are sorted.
_MAX_SELECTED = 32


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> ndarray:
    """The indices along an axis that would sort it. Every sort is stable, and puts NaN last."""
    x, at = flat_or_along(x, axis)
    if x.dtype.kind == "c":
        return lexsort(
            [imag(-x if descending else x), real(-x if descending else x)], at
        )
    return _core.compute("argsort_descending" if descending else "argsort", [x], at)[0]


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> ndarray:
    """The elements along an axis in order. Every sort is stable, and puts NaN last."""
    x, at = flat_or_along(x, axis)
    if x.dtype.kind == "c":
        return take_along_axis(x, argsort(x, at, descending=descending), at)
    return _core.compute("sort_descending" if descending else "sort", [x], at)[0]


def lexsort(keys: Any, axis: int = -1) -> ndarray:
    """The indices that sort by the last key, then by the one before it, and so on."""
    first, *others = together(list(keys))
    order = argsort(first, axis)
    for key in others:
        order = take_along_axis(
            order, argsort(take_along_axis(key, order, axis), axis), axis
        )
    return order


def top_k(
    x: ArrayLike, k: int, /, *, axis: int = -1, mode: str = "largest"
) -> tuple[ndarray, ...]:
    """The `k` largest or smallest elements along an axis, in order, and their positions."""
    if mode not in ("largest", "smallest") or k < 0:
        raise ValueError("mode must be 'largest' or 'smallest', and k not negative")
    x, at = flat_or_along(x, axis)
    return tuple(
        _core.compute("top_k" if mode == "largest" else "bottom_k", [x], k, at)
    )


def argpartition(x: ArrayLike, /, kth: Any, axis: int | None = -1) -> ndarray:
    """Indices that put element `kth` in its sorted place, with none greater before it and none less after."""
    x, at = flat_or_along(x, axis)
    length, ranks = x.shape[at], asarray(kth, device="native").reshape(-1).tolist()
    if not all(-length <= rank < length for rank in ranks):
        raise ValueError(f"kth {kth} is out of bounds for length {length}")
    ranks = [rank % length for rank in ranks]
    count, mode = min((max(ranks) + 1, "smallest"), (length - min(ranks), "largest"))
    if count > _MAX_SELECTED or x.dtype.kind == "c":
        return argsort(x, at)
    chosen = top_k(x, count, axis=at, mode=mode)[1]
    # The others follow in their own order: each skips the chosen ones before it.
    own, ascending = coordinates(x.shape, at, x.device), sort(chosen, at)
    own = own if mode == "smallest" else length - 1 - own
    others = (
        own
        - count
        + sum(
            ascending[along(at, slice(n, n + 1))] - n <= own - count
            for n in range(count)
        )
    )
    return clip(
        choose(
            own < count, take_along_axis(chosen, clip(own, 0, count - 1), at), others
        ),
        0,
        length - 1,
    )


def partition(x: ArrayLike, /, kth: Any, axis: int | None = -1) -> ndarray:
    """The elements in the order of `argpartition`."""
    return take_along_axis(x, argpartition(x, kth, axis), axis)


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: str = "left", sorter: ArrayLike = None
) -> ndarray:
    """For each of `x2`, where it would be inserted in the sorted vector `x1`."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    ordered = asarray(x1) if sorter is None else take(x1, sorter)
    return _core.compute(
        "searchsorted" if side == "left" else "searchsorted_right",
        together([ordered, x2]),
    )[0]


def digitize(x: ArrayLike, /, bins: ArrayLike, right: bool = False) -> ndarray:
    """The bin of each element."""
    return _core.compute(
        "digitize_right" if right else "digitize", together([x, bins])
    )[0]


def isin(
    x1: ArrayLike, x2: ArrayLike, /, assume_unique: bool = False, invert: bool = False
) -> ndarray:
    """Whether each of `x1` is equal to any of `x2`."""
    x, candidates = together([x1, x2])
    if "c" in (x.dtype.kind, candidates.dtype.kind):
        codes = unique_inverse(concatenate([x, candidates], None)).inverse_indices
        x, candidates = codes[: x.size].reshape(x.shape), codes[x.size :]
    (result,) = _core.compute("isin", [x, candidates])
    return ~result if invert else result


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def _groups(order: ndarray, differs: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """From a stable order, and whether each item in it differs from the next: first positions, inverse and counts."""
    is_first = pad(differs, (1, 0), constant_values=True)[: len(order)]
    (starts,) = is_first.nonzero()
    inverse = order.copy()
    inverse[order] = is_first.cumsum() - 1
    return (
        order[starts],
        inverse,
        pad(starts, (0, 1), constant_values=len(order))[1:] - starts,
    )


def _unique_rows(rows: ndarray, equal_nan: bool) -> tuple[ndarray, ndarray, ndarray]:
    order = (
        lexsort(rows.T[::-1])
        if rows.shape[1]
        else coordinates(len(rows), 0, rows.device)
    )
    later, earlier = rows[order][1:], rows[order][:-1]
    return _groups(
        order,
        ((later != earlier) & ~(isnan(later) & isnan(earlier) & equal_nan)).any(1),
    )


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """The distinct values in order, their first positions, the inverse and their counts. Each NaN is its own."""
    x = asarray(x)
    if x.dtype.kind != "c":
        return UniqueAllResult(*_core.compute_now("unique_all", [x]))
    first, inverse, counts = _unique_rows(x.reshape(-1, 1), False)
    return UniqueAllResult(take(x, first), first, inverse.reshape(x.shape), counts)


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The values and the counts of `unique_all`."""
    x = asarray(x)
    return UniqueCountsResult(
        *(
            unique_all(x)[::3]
            if x.dtype.kind == "c"
            else _core.compute_now("unique_counts", [x])
        )
    )


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The values and the inverse of `unique_all`."""
    return UniqueInverseResult(*unique_all(x)[::2])


def unique_values(x: ArrayLike, /) -> ndarray:
    """The values of `unique_all`."""
    x = asarray(x)
    return (
        unique_all(x).values
        if x.dtype.kind == "c"
        else _core.compute_now("unique_values", [x])[0]
    )


def unique(
    x: ArrayLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct values or slices in order. By default all NaN are one."""
    x, wanted = asarray(x), (return_index, return_inverse, return_counts)
    if axis is not None or (equal_nan and x.dtype.kind in "fc" and isnan(x).any()):
        items = x.reshape(-1) if axis is None else moveaxis(x, axis, 0)
        first, inverse, counts = _unique_rows(
            items.reshape(len(items), math.prod(items.shape[1:])),
            equal_nan and axis is None,
        )
        values, inverse = (
            take(x, first, axis),
            inverse.reshape(x.shape if axis is None else -1),
        )
    elif not any(wanted):
        return unique_values(x)
    else:
        values, first, inverse, counts = unique_all(x)
    return (
        (values, *itertools.compress((first, inverse, counts), wanted))
        if any(wanted)
        else values
    )


def union1d(a: ArrayLike, b: ArrayLike, /) -> Any:
    """The distinct values that are in either."""
    return unique(concatenate([a, b], None))


def intersect1d(a: ArrayLike, b: ArrayLike, /, assume_unique: bool = False) -> ndarray:
    """The distinct values that are in both."""
    values = unique_values(a)
    return values[isin(values, b)]


def setdiff1d(a: ArrayLike, b: ArrayLike, /, assume_unique: bool = False) -> ndarray:
    """The distinct values that are only in the first."""
    values: ndarray = asarray(a).reshape(-1) if assume_unique else unique(a)
    return values[isin(values, b, invert=True)]
