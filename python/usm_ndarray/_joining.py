"""Arrays made of the elements of others: joins, repeats, rolls and pads."""

from collections.abc import Sequence
from typing import Any

from . import _core, _dtypes
from ._axes import Axes, ShapeLike, along, as_axis, as_shape, integers
from ._conversion import ArrayLike, DTypeLike, asarray, beside, store, together
from ._core import ndarray
from ._creation import arange, from_slice, ones
from ._views import atleast_1d, atleast_2d, atleast_3d, broadcast_to, moveaxis, ravel

__all__ = [
    "append",
    "block",
    "c_",
    "column_stack",
    "concat",
    "concatenate",
    "delete",
    "dstack",
    "hstack",
    "insert",
    "pad",
    "r_",
    "repeat",
    "roll",
    "stack",
    "tile",
    "vstack",
]


def _parts(arrays: Sequence[ArrayLike]) -> list[ndarray]:
    parts = together(list(arrays))
    if not parts:
        raise ValueError("there must be at least one array")
    return parts


def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
) -> ndarray:
    """Arrays end to end along an axis, or flattened if that is None."""
    parts = [ravel(x) if axis is None else x for x in _parts(arrays)]
    return store(
        asarray(
            _core.compute("concatenate", parts, as_axis(axis or 0, parts[0].ndim))[0],
            dtype,
        ),
        out,
    )


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike],
    /,
    axis: int = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
) -> ndarray:
    """Arrays of one shape along a new axis."""
    parts = _parts(arrays)
    return store(
        asarray(
            _core.compute("stack", parts, as_axis(axis, parts[0].ndim + 1))[0], dtype
        ),
        out,
    )


def hstack(arrays: Sequence[ArrayLike], *, dtype: DTypeLike = None) -> ndarray:
    """Matrices side by side, or vectors end to end."""
    parts = [atleast_1d(x) for x in _parts(arrays)]
    return concatenate(parts, int(parts[0].ndim > 1), dtype=dtype)


def vstack(arrays: Sequence[ArrayLike], *, dtype: DTypeLike = None) -> ndarray:
    """Matrices or rows one above another."""
    return concatenate([atleast_2d(x) for x in _parts(arrays)], dtype=dtype)


def dstack(arrays: Sequence[ArrayLike]) -> ndarray:
    """Arrays along their third axis."""
    return concatenate([atleast_3d(x) for x in _parts(arrays)], 2)


def column_stack(arrays: Sequence[ArrayLike]) -> ndarray:
    """Matrices or columns side by side."""
    return concatenate(
        [x.reshape(-1, 1) if x.ndim < 2 else x for x in _parts(arrays)], 1
    )


def block(arrays: Any) -> ndarray:
    """An array from nested lists of blocks."""

    def depth(blocks: Any) -> int:
        return 1 + depth(blocks[0]) if isinstance(blocks, list) else 0

    def rank(blocks: Any) -> int:
        return (
            max(map(rank, blocks)) if isinstance(blocks, list) else asarray(blocks).ndim
        )

    def joined(blocks: Any, axis: int, ndim: int) -> ndarray:
        if isinstance(blocks, list):
            return concatenate([joined(each, axis + 1, ndim) for each in blocks], axis)
        return asarray(blocks)[(None,) * (ndim - rank(blocks)) + (...,)]

    return joined(arrays, -depth(arrays), max(depth(arrays), rank(arrays)))


class _Joiner:
    """Joins arrays, numbers and slices: `r_` along the first axis, and `c_` as columns."""

    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, key: Any) -> ndarray:
        items = [
            from_slice(each) if isinstance(each, slice) else each
            for each in (key if isinstance(key, tuple) else [key])
        ]
        parts = _parts(items)
        common = _dtypes.result_type(
            *(
                item if type(item) in (int, float, complex) else x
                for item, x in zip(items, parts, strict=True)
            )
        )
        return (
            column_stack(parts)
            if self._as_columns
            else concatenate([atleast_1d(x) for x in parts])
        )._cast(common)


r_, c_ = _Joiner(as_columns=False), _Joiner(as_columns=True)


def append(x: ArrayLike, /, values: ArrayLike, axis: int | None = None) -> ndarray:
    """With more values at the end of an axis, or flattened if that is None."""
    return concatenate([x, values], axis)


def flat_or_along(x: ArrayLike, axis: int | None) -> tuple[ndarray, int]:
    """The array and the axis, where None means that of the flattened array."""
    x = asarray(x)
    return (x.reshape(-1), 0) if axis is None else (x, as_axis(axis, x.ndim))


def delete(x: ArrayLike, /, obj: Any, axis: int | None = None) -> ndarray:
    """Without the slices at some positions along an axis."""
    array, axis = flat_or_along(x, axis)
    is_kept = ones(array.shape[axis], bool, device=array.device)
    is_kept[list(obj) if isinstance(obj, tuple) else obj] = False
    return array[along(axis, is_kept)]


def insert(
    x: ArrayLike, /, obj: Any, values: ArrayLike, axis: int | None = None
) -> ndarray:
    """With values before some positions along an axis."""
    x, axis = flat_or_along(x, axis)
    length, positions, new = x.shape[axis], beside(obj, x), beside(values, x, x.dtype)
    new = new[(None,) * (x.ndim - new.ndim) + (...,)]
    if positions.ndim == 0:
        new = moveaxis(new, 0, axis)
    count = new.shape[axis] if positions.size == 1 else positions.size
    positions = broadcast_to(positions + (positions < 0) * length, count)._positions(
        axis, length + 1
    )
    order = concatenate(
        [2 * positions, 2 * arange(length, device=x.device) + 1]
    ).argsort()
    return concatenate(
        [broadcast_to(new, (*x.shape[:axis], count, *x.shape[axis + 1 :])), x], axis
    )[along(axis, order)]


def roll(x: ArrayLike, /, shift: ShapeLike, axis: Axes = None) -> ndarray:
    """Shifted along some axes, wrapping around at their ends."""
    array = asarray(x)
    if axis is None:
        return roll(array.reshape(-1), shift, 0).reshape(array.shape)
    shifts, axes = integers(shift), integers(axis)
    result = array._cast(array.dtype)
    for by, each in zip(
        shifts * (len(axes) if len(shifts) == 1 else 1),
        axes * (len(shifts) if len(axes) == 1 else 1),
        strict=True,
    ):
        at = as_axis(each, array.ndim)
        (result,) = _core.compute(
            "roll",
            [result],
            at,
            by % (array.shape[at] or 1) if abs(by) >= array.shape[at] else by,
        )
    return result


def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: int | None = None) -> ndarray:
    """With each slice along an axis repeated."""
    x, axis = flat_or_along(x, axis)
    counts = repeats if isinstance(repeats, int) else beside(repeats, x)
    if isinstance(counts, int) or counts.size == 1:
        return _core.compute(
            "repeat",
            [x],
            axis,
            *as_shape(counts if isinstance(counts, int) else counts.item()),
        )[0]
    return _core.compute_now("repeat_each", [x, counts], axis)[0]


def tile(x: ArrayLike, /, reps: ShapeLike) -> ndarray:
    """The whole array, repeated so many times along each axis."""
    x, counts = asarray(x), as_shape(reps)
    return _core.compute(
        "tile",
        [x[(None,) * (len(counts) - x.ndim) + (...,)]],
        (1,) * (x.ndim - len(counts)) + counts,
    )[0]


def _pairs(values: Any, ndim: int) -> list[list[Any]]:
    """A number, a pair, or a pair for each axis, as the last."""
    pairs: list[list[Any]] = broadcast_to(
        asarray(values, device="native"), (ndim, 2)
    ).tolist()
    return pairs


def pad(
    x: ArrayLike, /, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0
) -> ndarray:
    """With more elements around each axis. The modes are constant, edge, reflect, symmetric and wrap."""
    x = asarray(x)
    widths = [as_shape(pair) for pair in _pairs(pad_width, x.ndim)]
    if mode != "constant":
        return _core.compute("pad", [x], widths, mode)[0]
    if isinstance(constant_values, int | float | complex):
        return _core.compute("pad", [x], widths, x.dtype(constant_values))[0]
    for axis, values in enumerate(_pairs(constant_values, x.ndim)):
        for side, value in zip(
            ((widths[axis][0], 0), (0, widths[axis][1])), values, strict=True
        ):
            x = pad(
                x,
                [side if at == axis else (0, 0) for at in range(x.ndim)],
                constant_values=value,
            )
    return asarray(x)
