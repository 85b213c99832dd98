"""Anything as an array, and an array as another type, order or device."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

from . import _core, _dtypes, _imports
from ._core import ndarray
from ._devices import Device, of_queue, place

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "astype",
    "copy",
    "from_dlpack",
    "frombuffer",
    "fromiter",
]


# An array of any library, a number, or nested sequences of those.
ArrayLike: TypeAlias = Any
# Anything that `dtype` takes.
DTypeLike: TypeAlias = object


def _is_numpy_scalar(obj: object) -> bool:
    return (
        hasattr(obj, "dtype") and hasattr(obj, "item") and not hasattr(obj, "__len__")
    )


def operand(obj: Any, queue: _core.Queue | None) -> ndarray | tuple[Any, _dtypes.dtype]:
    """What the engine does not know by itself, as an array or as a number with its type."""
    if _is_numpy_scalar(obj):
        return obj.item(), _dtypes.dtype(obj.dtype)
    x, is_homeless = _imported(obj, None, place(queue and of_queue(queue)), True)
    return x.to_device(queue and of_queue(queue)) if is_homeless else x


def beside(obj: ArrayLike, other: ndarray, dtype: DTypeLike = None) -> ndarray:
    """`asarray`, which puts what is on no device where another array is."""
    if isinstance(obj, ndarray) and not obj._is_scalar:
        return obj if dtype is None else astype(obj, dtype, copy=False)
    return asarray(obj, dtype, device=other.device)


def together(objects: Sequence[ArrayLike]) -> list[ndarray]:
    """Each as an array, beside the first that is one."""
    first = next(
        (each for each in objects if isinstance(each, ndarray) and not each._is_scalar),
        None,
    )
    return [asarray(each) if first is None else beside(each, first) for each in objects]


def store(result: ndarray, out: Any) -> ndarray:
    """Gives a result back, or writes it to `out`."""
    if out is None:
        return result
    if not isinstance(out, ndarray):
        raise TypeError("out must be an array of usm_ndarray")
    if out.shape != result.shape:
        raise ValueError(
            f"out has shape {out.shape}, but the result has {result.shape}"
        )
    if not _dtypes.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(
            f"cannot cast the result from {result.dtype} to {out.dtype} by the rule 'same_kind'"
        )
    out[...] = result
    return out


def _imported(
    obj: Any, dtype: DTypeLike, at: tuple[_core.Queue, str], may_copy: bool
) -> tuple[ndarray, bool]:
    """Also says whether it is ordinary memory of the host, which may belong on another device."""
    if _is_numpy_scalar(obj) or isinstance(
        obj, int | float | complex | list | tuple | range
    ):
        if not may_copy:
            raise ValueError(
                f"a {type(obj).__name__} cannot become an array without a copy"
            )
        x = _core.from_nested(list(obj) if isinstance(obj, range) else obj, dtype, at)
        if x is None:
            first = next((each for each in obj if isinstance(each, ndarray)), None)
            device = of_queue(at[0]) if first is None else first.device
            (x,) = _core.compute(
                "stack", [asarray(each, dtype, device=device) for each in obj], 0
            )
        return x, False
    if hasattr(obj, "__sycl_usm_array_interface__"):
        return _imports.from_usm(obj), False
    try:
        view = memoryview(obj)
    except (TypeError, ValueError, BufferError):
        pass
    else:
        return _imports.from_buffer(obj, view, may_copy)
    if hasattr(obj, "__dlpack__") and not type(obj).__module__.startswith("numpy"):
        return _imports.from_tensor(
            obj, None if may_copy else False
        ), obj.__dlpack_device__()[0] == _imports.CPU
    if hasattr(obj, "__cuda_array_interface__"):
        return _imports.from_cuda(obj), False
    if hasattr(obj, "__array__") and (converted := obj.__array__()) is not obj:
        return _imported(converted, dtype, at, may_copy)
    if isinstance(obj, Sequence) and not isinstance(obj, str):
        return _imported(list(obj), dtype, at, may_copy)
    raise TypeError(f"cannot make an array of a {type(obj).__name__}")


def in_order(x: ndarray, order: str | None) -> ndarray:
    """Itself if it has this order in memory, and else a copy that has."""
    if order not in (None, "C", "F", "A", "K"):
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    if order not in ("C", "F") or x._flags()[order == "F"]:
        return x
    if order == "F":
        return in_order(x.T, "C").T
    return _core.view(
        "to_shape", _core.view("to_shape", x, [x.size])._cast(x.dtype), x.shape
    )


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: object = None,
    copy: bool | None = None,
    usm_type: str | None = None,
) -> ndarray:
    """An array of anything like one. It shares the memory of another library's, if it can and `copy` is not True.

    Ordinary memory of the host, such as NumPy's, goes to the default device unless `copy` is False.
    """
    if type(obj) is ndarray:
        if (
            dtype is None
            and device is None
            and order is None
            and not copy
            and usm_type is None
        ):
            return obj
        x = obj
    else:
        x, is_homeless = _imported(
            obj, dtype, place(device, usm_type), copy is not False
        )
        if is_homeless and copy is not False:
            device = Device(device)
        if is_homeless and copy:
            usm_type = usm_type or "device"
    given, wanted = x, x.device if device is None else Device(device)
    if wanted is not x.device or usm_type not in (None, x.usm_type):
        if dtype is not None and _dtypes.dtype(dtype).itemsize < x.itemsize:
            x = x._cast(dtype)
        x = x._copy_to(
            place(wanted, usm_type or x.usm_type if obj is given else usm_type)
        )
    if (dtype is not None and x.dtype != _dtypes.dtype(dtype)) or (copy and x is given):
        x = x._cast(x.dtype if dtype is None else dtype)
    x = in_order(x, order)
    if copy is False and x is not given:
        raise ValueError("that type, order or device needs a copy")
    return x


asanyarray = asarray


def array(
    obj: ArrayLike,
    /,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: int = 0,
    device: object = None,
    usm_type: str | None = None,
) -> ndarray:
    """As `asarray`, but a copy by default."""
    x = asarray(obj, dtype, order, device=device, copy=copy, usm_type=usm_type)
    return (
        x[(None,) * (ndmin - x.ndim) + (...,)] if x._is_scalar or x.ndim < ndmin else x
    )


def ascontiguousarray(x: ArrayLike, /, dtype: DTypeLike = None) -> ndarray:
    """In row-major order, with at least one axis."""
    return array(x, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(x: ArrayLike, /, dtype: DTypeLike = None) -> ndarray:
    """In column-major order, with at least one axis."""
    return array(x, dtype, copy=None, order="F", ndmin=1)


def copy(x: ArrayLike, /, order: str = "K") -> ndarray:
    """A copy, which is made only if either array is written."""
    x = asarray(x)
    return in_order(x._cast(x.dtype), order)


def astype(
    x: ArrayLike,
    dtype: DTypeLike,
    /,
    *,
    copy: bool = True,
    device: object = None,
    order: str | None = None,
    casting: str = "unsafe",
) -> ndarray:
    """Each element converted. A float that becomes an integer is truncated and saturates, and NaN gives 0."""
    x = asarray(x, device=device)
    if casting != "unsafe" and not _dtypes.can_cast(x, dtype, casting):
        raise TypeError(
            f"cannot cast from {x.dtype} to {_dtypes.dtype(dtype)} by the rule {casting!r}"
        )
    return in_order(
        x._cast(dtype) if copy or x.dtype != _dtypes.dtype(dtype) else x, order
    )


def from_dlpack(
    x: Any, /, *, device: object = None, copy: bool | None = None
) -> ndarray:
    """The array of any object that has `__dlpack__`, with no copy unless one is asked for or the device needs it."""
    if isinstance(x, ndarray):
        shared = x[...]
    else:
        to_host = (
            device is not None
            and Device(device) is Device("native")
            and x.__dlpack_device__()[0] != _imports.CPU
        )
        shared = _imports.from_tensor(x, False if copy is False else None, to_host)
    if copy is False and device is not None and Device(device) is not shared.device:
        raise BufferError(f"moving it from {shared.device} needs a copy")
    return asarray(shared, device=device, copy=copy)


def frombuffer(
    buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0
) -> ndarray:
    """A vector over the bytes of a buffer."""
    size = _dtypes.dtype(dtype).itemsize
    data = memoryview(buffer).cast("B")[offset:]
    if count * size > len(data) or (count < 0 and len(data) % size):
        raise ValueError(
            f"{len(data)} bytes do not hold those elements of {_dtypes.dtype(dtype)}"
        )
    x = asarray(data if count < 0 else data[: count * size])
    if _dtypes.dtype(dtype).kind == "b":
        return x != 0
    return _core.view("reinterpret", x._cast(x.dtype) if offset % size else x, dtype)


def fromiter(iterable: Any, dtype: DTypeLike, count: int = -1) -> ndarray:
    """A vector of what an iterator gives."""
    items = list(iterable if count < 0 else itertools.islice(iterable, count))
    if len(items) < count:
        raise ValueError(f"the iterator gave {len(items)} items, not {count}")
    return asarray(items, dtype)
