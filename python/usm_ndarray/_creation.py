"""New arrays. Those that are a function of their coordinates take no memory until they are written or stored."""

import math
from collections.abc import Callable
from typing import Any

from . import _core, _dtypes
from ._axes import ShapeLike, as_shape
from ._conversion import ArrayLike, DTypeLike, asarray, in_order, together
from ._core import ndarray
from ._devices import place
from ._elementwise import choose, power

__all__ = [
    "arange",
    "diag",
    "diag_indices",
    "empty",
    "empty_like",
    "eye",
    "fromfunction",
    "full",
    "full_like",
    "geomspace",
    "identity",
    "indices",
    "linspace",
    "logspace",
    "meshgrid",
    "mgrid",
    "ogrid",
    "ones",
    "ones_like",
    "tri",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "vander",
    "zeros",
    "zeros_like",
]


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: object = None,
    usm_type: str | None = None,
) -> ndarray:
    """One value everywhere."""
    lengths = as_shape(shape)
    if type(fill_value) not in (bool, int, float, complex):
        value = asarray(fill_value, dtype, device=device, usm_type=usm_type)
        return in_order(
            _core.view("broadcast", value, lengths)._cast(value.dtype), order
        )[...]
    if dtype is None and type(fill_value) is float:
        dtype = _dtypes.default_float(device)
    elif dtype is None:
        dtype = (
            _dtypes.result_type(_dtypes.default_float(device), 1j)
            if type(fill_value) is complex
            else type(fill_value)
        )
    at = place(device, usm_type)
    if order == "F":
        return _core.create(lengths[::-1], fill_value, dtype, 0, at).T
    return _core.create(lengths, fill_value, dtype, 0, at)


def zeros(
    shape: ShapeLike,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: object = None,
    usm_type: str | None = None,
) -> ndarray:
    """Zeros."""
    return full(shape, 0.0, dtype, order, device=device, usm_type=usm_type)


def ones(
    shape: ShapeLike,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: object = None,
    usm_type: str | None = None,
) -> ndarray:
    """Ones."""
    return full(shape, 1.0, dtype, order, device=device, usm_type=usm_type)


empty = zeros


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: object = None,
) -> ndarray:
    """One value everywhere, with the shape, type, order and place of an array."""
    x = asarray(x)
    if order in ("K", "A"):
        order = "F" if x.ndim > 1 and x._flags()[:2] == (False, True) else "C"
    return full(
        x.shape if shape is None else shape,
        fill_value,
        x.dtype if dtype is None else dtype,
        order,
        device=x.device if device is None else device,
        usm_type=x.usm_type,
    )


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: object = None,
) -> ndarray:
    """Zeros, as `full_like` makes them."""
    return full_like(x, 0, dtype, order, shape=shape, device=device)


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: object = None,
) -> ndarray:
    """Ones, as `full_like` makes them."""
    return full_like(x, 1, dtype, order, shape=shape, device=device)


empty_like = zeros_like


def coordinates(
    shape: ShapeLike, axis: int, device: object, dtype: DTypeLike = int
) -> ndarray:
    """Each element's position along one axis."""
    return _core.create(as_shape(shape), None, dtype, axis, place(device))


def _number(x: Any) -> Any:
    return x.item() if hasattr(x, "item") else x


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike = None,
    *,
    device: object = None,
) -> ndarray:
    """`start`, `start + step` and so on, up to but not including `stop`."""
    start, stop, step = map(
        _number,
        (0, start, step)
        if stop is None
        else (start, stop, 1 if step is None else step),
    )
    is_whole = all(isinstance(each, int) for each in (start, stop, step))
    count = max(
        0, -((start - stop) // step) if is_whole else math.ceil((stop - start) / step)
    )
    real = _dtypes.default_float(device)
    wanted = _dtypes.dtype(dtype if dtype is not None else int if is_whole else real)
    if wanted.kind in "fc":
        step = step if is_whole else (start + step) - start
        return (coordinates(count, 0, device, real) * float(step) + float(start))._cast(
            wanted
        )
    first, step = int(start), int(start + step) - int(start)
    if count:
        asarray([first, first + (count - 1) * step], wanted, device="native")
    x = coordinates(count, 0, device)
    # Integers wrap, so 64 bits serve both signs.
    x = x if step == 1 else x * ((step + (1 << 63)) % (1 << 64) - (1 << 63))
    return (x + ((first + (1 << 63)) % (1 << 64) - (1 << 63)) if first else x)._cast(
        wanted
    )


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    *,
    device: object = None,
) -> Any:
    """So many evenly spaced values, along a new first axis."""
    if device is None:
        device = next(
            (each.device for each in (start, stop) if isinstance(each, ndarray)), None
        )
    real, intervals = _dtypes.default_float(device), num - 1 if endpoint else num
    ends = [
        each * 1.0
        if isinstance(each, int | float | complex)
        else asarray(each, device=device)
        for each in (start, stop)
    ]
    own = _dtypes.result_type(*ends, 1.0)
    own = (
        own
        if any(isinstance(each, ndarray) for each in ends)
        else _dtypes.result_type(real, *ends)
    )
    first, last = (
        asarray(each, _dtypes.promote_types(own, real), device=device) for each in ends
    )
    at = coordinates((num, *[1] * max(first.ndim, last.ndim)), 0, device, real)
    step = (last - first) / (intervals if intervals > 0 else math.nan)
    # The difference may overflow, and the step underflow.
    halves = (at / max(intervals, 1) * (last / 2 - first / 2) + first / 2) * 2
    x = choose(
        at == 0,
        first,
        choose((step != 0) & (abs(step) < math.inf), at * step + first, halves),
    )
    x = choose(at == intervals, last, x) if endpoint and num > 1 else x
    wanted = own if dtype is None else _dtypes.dtype(dtype)
    x = (x // 1 if wanted.kind in "iu" else x)._cast(wanted)
    return (x, step) if retstep else x


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike = None,
    *,
    device: object = None,
) -> ndarray:
    """A base to the power of evenly spaced values."""
    return asarray(
        power(base, linspace(start, stop, num, endpoint, device=device)), dtype
    )


def geomspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    *,
    device: object = None,
) -> ndarray:
    """Values in a constant ratio."""
    if start == 0 or stop == 0 or (start < 0) != (stop < 0):
        raise ValueError(f"no constant ratio leads from {start} to {stop}")
    x = math.copysign(1, start) * logspace(
        math.log10(abs(start)), math.log10(abs(stop)), num, endpoint, device=device
    )
    at = coordinates(num, 0, device)
    return asarray(
        choose(at == 0, start, choose((at == num - 1) & endpoint, stop, x)), dtype
    )


def _diagonal_numbers(rows: int, columns: int | None, device: object) -> ndarray:
    shape = (rows, rows if columns is None else columns)
    return coordinates(shape, 1, device) - coordinates(shape, 0, device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    M: int | None = None,
    device: object = None,
) -> ndarray:
    """Ones on diagonal `k`, and zeros elsewhere."""
    is_on = _diagonal_numbers(n_rows, M if n_cols is None else n_cols, device) == k
    return is_on._cast(_dtypes.default_float(device) if dtype is None else dtype)


def identity(n: int, dtype: DTypeLike = None, *, device: object = None) -> ndarray:
    """The identity matrix."""
    return eye(n, dtype=dtype, device=device)


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: object = None,
) -> ndarray:
    """Ones on and below diagonal `k`, and zeros elsewhere."""
    return (_diagonal_numbers(N, M, device) <= k)._cast(
        _dtypes.default_float(device) if dtype is None else dtype
    )


def _triangle(name: str, x: ArrayLike, k: int) -> ndarray:
    x = asarray(x)
    return _core.compute(
        name, [_core.view("broadcast", x, x.shape * 2) if x.ndim == 1 else x], k
    )[0]


def tril(x: ArrayLike, /, k: int = 0) -> ndarray:
    """With zeros above diagonal `k` of each matrix."""
    return _triangle("tril", x, k)


def triu(x: ArrayLike, /, k: int = 0) -> ndarray:
    """With zeros below diagonal `k` of each matrix."""
    return _triangle("triu", x, k)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The coordinates on and below diagonal `k`."""
    return (_diagonal_numbers(n, m, None) <= k).nonzero()


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The coordinates on and above diagonal `k`."""
    return (_diagonal_numbers(n, m, None) >= k).nonzero()


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    """The coordinates of the main diagonal."""
    return (arange(n),) * ndim


def diag(v: ArrayLike, /, k: int = 0) -> ndarray:
    """Diagonal `k` of a matrix, or the matrix that has a vector there."""
    array = asarray(v)
    if array.ndim not in (1, 2):
        raise ValueError(f"diag takes a vector or a matrix, not shape {array.shape}")
    if array.ndim == 2:
        return array.diagonal(k)
    (row,) = _core.compute("pad", [array], [(max(k, 0), max(-k, 0))], array.dtype(0))
    return choose(
        _diagonal_numbers(len(row), None, array.device) == k, row, array.dtype(0)
    )


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> ndarray:
    """The powers of a vector, as columns."""
    array = asarray(x)
    powers = arange(len(array) if N is None else N, device=array.device)
    return array[:, None] ** (powers if increasing else powers[::-1])


def meshgrid(
    *arrays: ArrayLike, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> tuple[ndarray, ...]:
    """Each vector repeated over the grid that they all span."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors, axes = together(arrays), list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grid = [vectors[axis].size for axis in axes]
    parts = [
        x.reshape([x.size if at == axis else 1 for at in range(len(grid))])
        for x, axis in zip(vectors, axes, strict=True)
    ]
    parts = parts if sparse else [_core.view("broadcast", x, grid) for x in parts]
    return tuple(x._cast(x.dtype) if copy else x for x in parts)


def indices(dimensions: ShapeLike, dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """The coordinates of each element of a shape."""
    parts = meshgrid(
        *(arange(n, dtype=dtype) for n in as_shape(dimensions)),
        indexing="ij",
        sparse=sparse,
    )
    return parts if sparse else asarray(parts, dtype)


def fromfunction(
    function: Callable[..., Any],
    shape: ShapeLike,
    *,
    dtype: DTypeLike = float,
    **options: Any,
) -> Any:
    """A function of the arrays of coordinates."""
    lengths = as_shape(shape)
    return function(
        *(coordinates(lengths, axis, None, dtype) for axis in range(len(lengths))),
        **options,
    )


def from_slice(key: slice) -> ndarray:
    """As NumPy's grids read one: an imaginary step is a number of points, and includes the end."""
    if isinstance(key.step, complex):
        points: ndarray = linspace(key.start or 0, key.stop, int(abs(key.step)))
        return points
    return arange(key.start or 0, key.stop, key.step)


class _Grid:
    """The coordinates of a grid, from slices. `mgrid` stacks them, and `ogrid` leaves each with one long axis."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return from_slice(key)
        vectors = [from_slice(each) for each in key]
        common = _dtypes.result_type(*vectors)
        parts = meshgrid(
            *(x._cast(common) for x in vectors), indexing="ij", sparse=self._sparse
        )
        return parts if self._sparse else asarray(parts)


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
