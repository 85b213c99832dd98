"""Products of vectors, matrices and tensors."""

from typing import Any

from . import _core
from ._axes import as_axes
from ._conversion import ArrayLike, DTypeLike, asarray, store, together
from ._core import ndarray
from ._elementwise import multiply
from ._views import diagonal, moveaxis

__all__ = [
    "cross",
    "dot",
    "einsum",
    "inner",
    "kron",
    "matmul",
    "outer",
    "tensordot",
    "trace",
    "vdot",
    "vecdot",
]


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> ndarray:
    """The matrix product over the last two axes. The others broadcast."""
    return store(_core.matmul(x1, x2), out)


def dot(a: ArrayLike, b: ArrayLike, /, out: Any = None) -> ndarray:
    """The sum of products over the last axis of `a` and the last but one of `b`."""
    if type(a) is not ndarray or type(b) is not ndarray:
        a, b = together([a, b])
    if a.ndim and 0 < b.ndim <= 2:
        return _core.matmul(a, b) if out is None else store(_core.matmul(a, b), out)
    return store(
        tensordot(a, b, (-1, -2)) if a.ndim and b.ndim else multiply(a, b), out
    )


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of products over the last axis of each."""
    a, b = together([a, b])
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else multiply(a, b)


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """`vecdot` of the flattened arrays."""
    return vecdot(*(x.reshape(-1) for x in together([a, b])))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The sum along an axis of the first's conjugate times the second."""
    return _core.compute("vecdot", [moveaxis(x, axis, -1) for x in together([x1, x2])])[
        0
    ]


def outer(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> ndarray:
    """Each element of the first times each of the second, with both flattened."""
    a, b = together([x1, x2])
    return store(a.reshape(a.size, 1) * b.reshape(b.size), out)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: Any = 2) -> ndarray:
    """The sum of products over pairs of axes: so many at the end of the first and the start of the second, or those in two lists."""
    a, b = together([x1, x2])
    own, other = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    own, other = as_axes(own, a.ndim), as_axes(other, b.ndim)
    if len(own) != len(other):
        raise ValueError(f"the axes {axes} do not pair up")
    return _core.compute("tensordot", [a, b], own, other)[0]


def einsum(
    subscripts: str,
    /,
    *operands: ArrayLike,
    out: Any = None,
    dtype: DTypeLike = None,
    optimize: Any = True,
) -> ndarray:
    """Einstein summation. Operands are always contracted in the order that takes the fewest multiplications."""
    return store(
        _core.compute(
            "einsum", [asarray(x, dtype) for x in together(operands)], subscripts
        )[0],
        out,
    )


def kron(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The Kronecker product."""
    a, b = together([a, b])
    left, right = ((1,) * (max(a.ndim, b.ndim) - x.ndim) + x.shape for x in (a, b))
    product: ndarray = a.reshape(
        [n for length in left for n in (length, 1)]
    ) * b.reshape([n for length in right for n in (1, length)])
    return product.reshape([m * n for m, n in zip(left, right, strict=True)])


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross product of vectors of three elements along an axis."""
    a, b = (moveaxis(x, axis, -1) for x in together([x1, x2]))
    return moveaxis(
        _core.compute("cross", [a, b], max(a.ndim, b.ndim) - 1)[0], -1, axis
    )


def trace(
    x: ArrayLike,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike = None,
) -> ndarray:
    """The sum of a diagonal."""
    return diagonal(x, offset, axis1, axis2).sum(-1, dtype)
