"""Reading and writing at arrays of indices. Every index is checked on the line that gives it."""

import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _core, _dtypes
from ._axes import ShapeLike, along, as_shape, broadcast_shapes
from ._conversion import ArrayLike, asarray, beside, store, together
from ._core import ndarray
from ._creation import arange, meshgrid
from ._elementwise import choose, clip
from ._joining import flat_or_along
from ._views import broadcast_to, moveaxis

__all__ = [
    "argwhere",
    "compress",
    "copyto",
    "extract",
    "fill_diagonal",
    "flatnonzero",
    "ix_",
    "ndindex",
    "nonzero",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "ravel_multi_index",
    "s_",
    "select",
    "take",
    "take_along_axis",
    "unravel_index",
    "where",
]


class _Advanced(NamedTuple):
    """A subscript with arrays in it."""

    # What its integers and slices pick.
    view: ndarray
    # The axes of the view that the arrays index, and their checked positions.
    axes: list[int]
    positions: list[ndarray]
    # The shape that those broadcast to, and where it starts in the result's.
    shape: tuple[int, ...]
    first: int


def _item(item: Any, x: ndarray) -> Any:
    """Part of a subscript as None, an ellipsis, a slice, an int, or an array of integers or bools."""
    if item is None or item is ... or isinstance(item, slice) or type(item) is int:
        return item
    try:
        index = beside(item, x)
    except TypeError:
        if hasattr(item, "__index__"):
            return operator.index(item)
        raise IndexError(f"a {type(item).__name__} is not an index") from None
    if index.size == 0 and isinstance(item, list | tuple):
        return index._cast(int)
    if index.dtype.kind not in "biu":
        raise IndexError(f"an index must be of integers or bools, not {index.dtype}")
    return index


def _consumed(item: Any) -> int:
    if isinstance(item, ndarray) and item.dtype.kind == "b":
        return item.ndim
    return int(item is not None and item is not ...)


def _parse(x: ndarray, key: Any) -> _Advanced:
    items = [_item(item, x) for item in (key if isinstance(key, tuple) else (key,))]
    spare = x.ndim - sum(map(_consumed, items))
    if spare < 0 or sum(item is ... for item in items) > 1:
        raise IndexError(f"too many indices for an array of shape {x.shape}")
    basic: list[Any] = []
    axes: list[int] = []
    positions: list[ndarray] = []
    axis = rank = 0
    for item in items:
        if not isinstance(item, ndarray):
            basic.append(item)
            axis += spare if item is ... else _consumed(item)
            rank += spare if item is ... else type(item) is not int
            continue
        if item.dtype.kind != "b":
            found: tuple[ndarray, ...] = (item._positions(axis, x.shape[axis]),)
        elif item.shape == x.shape[axis : axis + item.ndim] or (
            item.ndim and item.size == 0
        ):
            lengths = item.shape or (1,)
            found = tuple(
                clip(at, 0, max(n - 1, 0))
                for at, n in zip(item.reshape(lengths).nonzero(), lengths, strict=True)
            )
        else:
            raise IndexError(
                f"a mask of shape {item.shape} does not match axis {axis} of shape {x.shape}"
            )
        basic += [slice(None) if _consumed(item) else None] * len(found)
        axes += range(rank, rank + len(found))
        positions += found
        axis, rank = axis + _consumed(item), rank + len(found)
    try:
        shape = (
            positions[0].shape
            if len(positions) == 1
            else broadcast_shapes(*(each.shape for each in positions))
        )
    except ValueError as error:
        raise IndexError(f"the arrays of indices do not match: {error}") from None
    # Beside an array, an integer counts as one.
    places = [at for at, item in enumerate(items) if isinstance(item, ndarray | int)]
    is_adjacent = bool(axes) and places[-1] - places[0] < len(places)
    view = x[tuple(basic) if any(item is ... for item in basic) else (*basic, ...)]
    return _Advanced(view, axes, positions, shape, axes[0] if is_adjacent else 0)


def get(x: ndarray, key: Any) -> ndarray:
    view, axes, positions, shape, first = _parse(x, key)
    if not axes:
        return view
    if axes == [first]:
        return _core.compute("select", [view, *positions], first)[0]
    (result,) = _core.compute(
        "select_points", [moveaxis(view, axes, range(len(axes))), *positions]
    )
    return (
        moveaxis(result, range(len(shape)), range(first, first + len(shape)))
        if first
        else result
    )


def scatter(name: str, x: ndarray, key: Any, value: ArrayLike) -> None:
    """Writes or combines values at a subscript, by one of the engine's scatters."""
    view, axes, positions, shape, first = _parse(x, key)
    if not axes:
        view, axes, positions = (
            view[None],
            [0],
            [arange(1, device=x.device).reshape(())],
        )
    if not view._flags()[2]:
        raise ValueError("the array is read-only")
    # Taken by falling stride, the indexed axes usually merge into one with no copy.
    order = sorted(range(len(axes)), key=lambda at: -abs(view.strides[axes[at]]))
    target = moveaxis(view, [axes[at] for at in order], range(len(axes)))
    lengths, rest = target.shape[: len(axes)], target.shape[len(axes) :]
    at = positions[order[0]]
    for which, length in zip(order[1:], lengths[1:], strict=True):
        at = at * length + positions[which]
    values, wanted = beside(value, x, x.dtype), (*rest[:first], *shape, *rest[first:])
    if (
        values.ndim > len(wanted)
        and math.prod(values.shape[: values.ndim - len(wanted)]) == 1
    ):
        values = values.reshape(values.shape[values.ndim - len(wanted) :])
    if values.ndim:
        values = moveaxis(
            broadcast_to(values, wanted),
            range(first, first + len(shape)),
            range(len(shape)),
        )
    merged = target.reshape(math.prod(lengths), *rest)
    _core.scatter(name, merged, 0, at, values)
    if not merged._shares_storage(target):
        target[...] = merged.reshape(target.shape)


def set_(x: ndarray, key: Any, value: ArrayLike) -> None:
    scatter("put", x, key, value)


def _indices(indices: ArrayLike, x: ndarray, length: int, mode: str) -> ndarray:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    at = beside(indices, x)
    if at.dtype.kind in "fc" and at.size:
        raise TypeError(f"indices must be integers, not {at.dtype}")
    at = at if at.dtype.kind in "iu" else at._cast(int)
    return (
        at
        if mode == "raise"
        else at._cast(int) % max(length, 1)
        if mode == "wrap"
        else clip(at, 0, length - 1)
    )


def take(
    x: ArrayLike,
    /,
    indices: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    mode: str = "raise",
) -> ndarray:
    """The slices at some positions along an axis, or the elements of the flattened array."""
    x, axis = flat_or_along(x, axis)
    positions = _indices(indices, x, x.shape[axis], mode)._positions(
        axis, x.shape[axis]
    )
    return store(_core.compute("select", [x, positions], axis)[0], out)


def take_along_axis(
    x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1
) -> ndarray:
    """For each index, the element at that position along an axis, as `argsort` gives them."""
    x, axis = flat_or_along(x, axis)
    return _core.compute(
        "take_along_axis", [x, _item(indices, x)._positions(axis, x.shape[axis])], axis
    )[0]


def put_along_axis(
    x: ndarray, indices: ArrayLike, values: ArrayLike, /, axis: int = -1
) -> None:
    """The reverse of `take_along_axis`."""
    _core.scatter(
        "put_along_axis",
        x,
        flat_or_along(x, axis)[1],
        _item(indices, x),
        beside(values, x, x.dtype),
    )


def put(
    x: ndarray, indices: ArrayLike, values: ArrayLike, /, mode: str = "raise"
) -> None:
    """Writes at positions of the flattened array. If the values run out, they start again."""
    at, new = (
        _indices(indices, x, x.size, mode).reshape(-1),
        beside(values, x, x.dtype).reshape(-1),
    )
    if new.size:
        x[unravel_index(at._positions(0, x.size), x.shape)] = take(
            new, arange(at.size, device=x.device), mode="wrap"
        )


def place(x: ndarray, mask: ArrayLike, values: ArrayLike, /) -> None:
    """Writes successive values where a mask is true."""
    _core.scatter(
        "place",
        x,
        0,
        beside(mask, x, bool).reshape(x.shape),
        beside(values, x, x.dtype),
    )


def putmask(x: ndarray, mask: ArrayLike, values: ArrayLike, /) -> None:
    """Where a mask is true, writes the value at the same flat position. If the values run out, they start again."""
    new = take(beside(values, x, x.dtype), arange(x.size, device=x.device), mode="wrap")
    copyto(x, new.reshape(x.shape), where=beside(mask, x, bool).reshape(x.shape))


def copyto(
    dst: ndarray, src: ArrayLike, /, casting: str = "same_kind", where: ArrayLike = True
) -> None:
    """Writes values, broadcast to an array's shape, where a mask is true."""
    own = (
        _dtypes.result_type(dst, src)
        if type(src) in (bool, int, float, complex)
        else beside(src, dst).dtype
    )
    if not _dtypes.can_cast(own, dst.dtype, casting):
        raise TypeError(
            f"cannot cast from {own} to {dst.dtype} by the rule {casting!r}"
        )
    dst[...] = src if where is True else choose(where, beside(src, dst, dst.dtype), dst)


def fill_diagonal(x: ndarray, /, val: ArrayLike) -> None:
    """Writes the main diagonal."""
    if x.ndim < 2:
        raise ValueError("the array must have at least two axes")
    _core.view("diag", x)[...] = val


def compress(condition: ArrayLike, x: ArrayLike, /, axis: int | None = None) -> ndarray:
    """The slices along an axis where a vector is true."""
    array, axis = flat_or_along(x, axis)
    return array[along(axis, beside(condition, array).nonzero()[0])]


def extract(condition: ArrayLike, x: ArrayLike, /) -> ndarray:
    """The elements where a condition is true."""
    condition, x = together([condition, x])
    return compress(condition.reshape(-1), x)


def nonzero(x: ArrayLike, /) -> tuple[ndarray, ...]:
    """For each axis, the coordinates of the elements that are not zero."""
    return tuple(_core.compute_now("nonzero", [asarray(x)]))


def flatnonzero(x: ArrayLike, /) -> ndarray:
    """The flat positions of the elements that are not zero."""
    return nonzero(asarray(x).reshape(-1))[0]


def argwhere(x: ArrayLike, /) -> ndarray:
    """The coordinates of each element that is not zero, as a row."""
    return _core.compute("stack", nonzero(x), 1)[0]


def where(condition: ArrayLike, x1: ArrayLike = None, x2: ArrayLike = None, /) -> Any:
    """`x1` where the condition is true, and `x2` elsewhere. With neither it is `nonzero`."""
    if (x1 is None) != (x2 is None):
        raise ValueError("either both or neither of x1 and x2 must be given")
    return nonzero(condition) if x1 is None else choose(condition, x1, x2)


def select(
    condlist: list[ArrayLike], choicelist: list[ArrayLike], default: ArrayLike = 0
) -> ndarray:
    """The choice of the first condition that is true."""
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = choose(condition, choice, default)
    return asarray(default)


def unravel_index(indices: ArrayLike, shape: ShapeLike) -> tuple[ndarray, ...]:
    """The coordinates of row-major positions."""
    at, lengths = asarray(indices), as_shape(shape)
    if ((at < 0) | (at >= math.prod(lengths))).any():
        raise ValueError(f"an index is out of bounds for shape {lengths}")
    return tuple(
        at._cast(int) // math.prod(lengths[axis + 1 :]) % length
        for axis, length in enumerate(lengths)
    )


def ravel_multi_index(multi_index: Any, dims: ShapeLike) -> ndarray:
    """The row-major positions of coordinates."""
    flat: Any = 0
    for at, length in zip(together(list(multi_index)), as_shape(dims), strict=True):
        if ((at < 0) | (at >= length)).any():
            raise ValueError(f"a coordinate is out of bounds for shape {dims}")
        flat = flat * length + at._cast(int)
    return asarray(flat)


def ix_(*vectors: ArrayLike) -> tuple[ndarray, ...]:
    """Indices that pick every combination of these positions."""
    return meshgrid(
        *(nonzero(x)[0] if x.dtype.kind == "b" else x for x in together(vectors)),
        indexing="ij",
        sparse=True,
    )


def ndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    """Every coordinate of a shape, in row-major order."""
    return itertools.product(
        *map(range, as_shape(shape[0] if len(shape) == 1 else shape))
    )


class _Subscripts:
    """Gives its subscript back."""

    def __getitem__(self, key: Any) -> Any:
        return key


s_ = _Subscripts()
