"""Other shapes and orders of the same elements. Each is a view wherever NumPy's is."""

import math
from typing import Any

from . import _core
from ._axes import (
    Axes,
    ShapeLike,
    along,
    as_axes,
    as_axis,
    as_shape,
    broadcast_shapes,
    integers,
)
from ._conversion import ArrayLike, asarray, in_order, together
from ._core import ndarray

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "hsplit",
    "matrix_transpose",
    "may_share_memory",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "rot90",
    "shape",
    "size",
    "split",
    "squeeze",
    "swapaxes",
    "transpose",
    "unstack",
    "vsplit",
]


def shape(x: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return asarray(x).shape


def ndim(x: ArrayLike) -> int:
    """The number of axes."""
    return asarray(x).ndim


def size(x: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, or the length of an axis."""
    array = asarray(x)
    return array.size if axis is None else array.shape[as_axis(axis, array.ndim)]


def _inferred(x: ndarray, lengths: tuple[int, ...]) -> tuple[int, ...]:
    """Replaces the -1 by the length that gives the array's size."""
    others = -math.prod(lengths)
    if [n for n in lengths if n < 1] != [-1] or x.size % others:
        raise ValueError(f"cannot reshape an array of shape {x.shape} to {lengths}")
    return tuple([x.size // others if n == -1 else n for n in lengths])


def reshape(
    x: ArrayLike, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None
) -> ndarray:
    """The same elements under another shape, in which one length may be -1."""
    x, lengths = asarray(x), integers(shape)
    if order == "F" or (order == "A" and x._flags()[:2] == (False, True)):
        return reshape(x.T, lengths[::-1], copy=copy).T
    if lengths and min(lengths) < 0:
        lengths = _inferred(x, lengths)
    result = _core.view("to_shape", x, lengths)
    if copy is False and not result._shares_storage(x):
        raise ValueError(f"shape {lengths} needs a copy of this array")
    return result._cast(x.dtype) if copy else result


def ravel(x: ArrayLike, /, order: str = "C") -> ndarray:
    """All the elements as a contiguous vector."""
    return in_order(reshape(x, -1, "A" if order == "K" else order), "C")


def transpose(x: ArrayLike, /, axes: Axes = None) -> ndarray:
    """Its axes in another order, by default the reverse."""
    x = asarray(x)
    return (
        x.T if axes is None else _core.view("permuted_axes", x, as_axes(axes, x.ndim))
    )


permute_dims = transpose


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> ndarray:
    """With two axes exchanged."""
    x = asarray(x)
    order, a, b = list(range(x.ndim)), as_axis(axis1, x.ndim), as_axis(axis2, x.ndim)
    order[a], order[b] = b, a
    return _core.view("permuted_axes", x, order)


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """Each matrix transposed."""
    return swapaxes(x, -1, -2)


def moveaxis(x: ArrayLike, /, source: Axes, destination: Axes) -> ndarray:
    """With some axes moved. The others keep their order."""
    x = asarray(x)
    moved = as_axes(source, x.ndim)
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for to, axis in sorted(zip(as_axes(destination, x.ndim), moved, strict=True)):
        order.insert(to, axis)
    return _core.view("permuted_axes", x, order)


def expand_dims(x: ArrayLike, /, axis: ShapeLike = 0) -> ndarray:
    """With new axes of length 1."""
    array, new = asarray(x), integers(axis)
    rank = array.ndim + len(new)
    positions = as_axes(new, rank)
    return array[
        (*(None if at in positions else slice(None) for at in range(rank)), ...)
    ]


def squeeze(x: ArrayLike, /, axis: Axes = None) -> ndarray:
    """Without some axes of length 1, by default all."""
    array = asarray(x)
    gone = [
        at
        for at in as_axes(axis, array.ndim)
        if axis is not None or array.shape[at] == 1
    ]
    if any(array.shape[at] != 1 for at in gone):
        raise ValueError(f"axis {axis} of shape {array.shape} does not have length 1")
    return array[(*(0 if at in gone else slice(None) for at in range(array.ndim)), ...)]


def flip(x: ArrayLike, /, axis: Axes = None) -> ndarray:
    """With the elements along some axes in reverse order."""
    array = asarray(x)
    if axis is None:
        return array[(slice(None, None, -1),) * array.ndim]
    key = [slice(None)] * array.ndim
    for at in as_axes(axis, array.ndim):
        key[at] = slice(None, None, -1)
    return array[tuple(key)]


def flipud(x: ArrayLike, /) -> ndarray:
    """With its rows in reverse order."""
    return flip(x, 0)


def fliplr(x: ArrayLike, /) -> ndarray:
    """With its columns in reverse order."""
    return flip(x, 1)


def rot90(x: ArrayLike, /, k: int = 1, axes: tuple[int, int] = (0, 1)) -> ndarray:
    """Turned by `k` right angles, from the first axis towards the second."""
    array = asarray(x)[...]
    for _ in range(k % 4):
        array = swapaxes(flip(array, axes[1]), *axes)
    return array


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> ndarray:
    """Repeated to fill a larger shape. It cannot be written."""
    return _core.view("broadcast", asarray(x), as_shape(shape))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[ndarray, ...]:
    """Each broadcast to their common shape."""
    given = together(arrays)
    common = broadcast_shapes(*(x.shape for x in given))
    return tuple(broadcast_to(x, common) for x in given)


def _at_least(arrays: tuple[ArrayLike, ...], keys: list[Any]) -> Any:
    results = tuple(
        x[keys[x.ndim]] if x.ndim < len(keys) else x for x in together(arrays)
    )
    return results[0] if len(results) == 1 else results


def atleast_1d(*arrays: ArrayLike) -> Any:
    """Each with at least one axis."""
    return _at_least(arrays, [None])


def atleast_2d(*arrays: ArrayLike) -> Any:
    """Each with at least two axes. A vector becomes a row."""
    return _at_least(arrays, [(None, None), None])


def atleast_3d(*arrays: ArrayLike) -> Any:
    """Each with at least three axes."""
    return _at_least(arrays, [(None, None, None), (None, ..., None), (..., None)])


def diagonal(
    x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1
) -> ndarray:
    """A diagonal of two axes, along a new last one. It is a view only of a matrix."""
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    if x.ndim > 2:
        return _core.compute("matrix_diagonal", [x], offset)[0]
    return _core.view("diag", x[max(-offset, 0) :, max(offset, 0) :])


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    """The slices along an axis."""
    return tuple(moveaxis(x, axis, 0))


def array_split(
    x: ArrayLike, /, indices_or_sections: ShapeLike, axis: int = 0
) -> list[ndarray]:
    """The parts between some positions along an axis, or so many parts that are nearly equal."""
    x, cuts = asarray(x), integers(indices_or_sections)
    axis = as_axis(axis, x.ndim)
    if ndim(indices_or_sections) == 0:
        if cuts[0] <= 0:
            raise ValueError("the number of sections must be above 0")
        each, extra = divmod(x.shape[axis], cuts[0])
        cuts = tuple(part * each + min(part, extra) for part in range(1, cuts[0]))
    return [
        x[along(axis, slice(*ends))]
        for ends in zip((0, *cuts), (*cuts, None), strict=True)
    ]


def split(
    x: ArrayLike, /, indices_or_sections: ShapeLike, axis: int = 0
) -> list[ndarray]:
    """As `array_split`, but a number of parts must be equal."""
    parts = array_split(x, indices_or_sections, axis)
    if ndim(indices_or_sections) == 0 and parts[0].shape != parts[-1].shape:
        raise ValueError(f"axis {axis} does not divide into {len(parts)} equal parts")
    return parts


def hsplit(x: ArrayLike, /, indices_or_sections: ShapeLike) -> list[ndarray]:
    """`split` between columns."""
    return split(x, indices_or_sections, int(ndim(x) > 1))


def vsplit(x: ArrayLike, /, indices_or_sections: ShapeLike) -> list[ndarray]:
    """`split` between rows."""
    return split(x, indices_or_sections)


def may_share_memory(a: ArrayLike, b: ArrayLike, /) -> bool:
    """Whether both are views of one array."""
    return asarray(a)._shares_storage(asarray(b))
