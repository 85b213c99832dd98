"""Shapes and axes, as NumPy takes them."""

import math
import operator
from collections.abc import Sequence
from typing import SupportsIndex, TypeAlias

from . import _errors

Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def integers(numbers: ShapeLike) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if type(numbers) is int:
        return (numbers,)
    if isinstance(numbers, (tuple, list, Sequence)) or getattr(numbers, "ndim", 0) > 0:
        return tuple(map(operator.index, numbers))  # type: ignore[arg-type]
    return (operator.index(numbers),)


def as_shape(shape: ShapeLike) -> tuple[int, ...]:
    if type(shape) is int and 0 <= shape < 1 << 63:
        return (shape,)
    lengths = integers(shape)
    if lengths and min(lengths) < 0:
        raise ValueError(f"shape {lengths} has a negative length")
    if math.prod(filter(None, lengths)) >= 1 << 63:
        raise ValueError(f"shape {lengths} is too large")
    return lengths


def as_axis(axis: SupportsIndex, ndim: int) -> int:
    number = operator.index(axis)
    if not -ndim <= number < ndim:
        raise _errors.make(
            "AxisError",
            f"axis {number} is out of bounds for an array of dimension {ndim}",
        )
    return number % ndim


def as_axes(axes: Axes, ndim: int) -> Sequence[int]:
    """None means all of them."""
    if axes is None:
        return range(ndim)
    if type(axes) is int:
        return (as_axis(axes, ndim),)
    found = [as_axis(axis, ndim) for axis in integers(axes)]
    if len(set(found)) < len(found):
        raise ValueError(f"an axis is repeated in {axes}")
    return found


def along(axis: int, key: object) -> tuple[object, ...]:
    """The subscript that applies a key to one axis."""
    return (*[slice(None)] * axis, key)


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    given = [as_shape(shape) for shape in shapes]
    result = [1] * max(map(len, given), default=0)
    for shape in given:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                raise ValueError(f"shapes {given} cannot be broadcast together")
    return tuple(result)
