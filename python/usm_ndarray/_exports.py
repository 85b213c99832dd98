"""Our arrays for other libraries, with no copy."""

import importlib
import sys
from typing import Any

from . import _sycl
from ._core import ndarray
from ._imports import CPU, ONE_API


def dlpack_device(x: ndarray) -> tuple[int, int]:
    """DLPack's type and number of its device."""
    theirs = x.device.sycl_queue
    if theirs is None:
        return x._dlpack_device()
    # As for dpnp's own arrays, whatever the kind of memory.
    return ONE_API, _sycl.load().get_devices().index(theirs.sycl_device)


def dlpack(
    x: ndarray,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """A DLPack capsule. All work on the array is complete, so any stream may use it."""
    own = dlpack_device(x)
    wanted = own if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
    if stream is not None and wanted[0] == CPU:
        raise ValueError("memory of the host has no stream")
    if wanted == (CPU, 0) != own and x.usm_type == "device":
        if copy is False:
            raise BufferError(
                f"the host cannot reach the memory of {x.device} without a copy"
            )
        x = x.to_device("native")
    elif copy:
        x = x.copy()
    try:
        return x._capsule(wanted, max_version is not None and max_version[0] >= 1)
    except ValueError as error:
        raise BufferError(str(error)) from None


def to_numpy(x: ndarray, dtype: Any = None, copy: bool | None = None) -> Any:
    """NumPy's array of the same elements, which is a copy unless the host can reach them."""
    if x.usm_type == "device" and x._dlpack_device()[0] != CPU:
        if copy is False:
            raise ValueError(
                f"the host cannot reach the memory of {x.device} without a copy"
            )
        x, copy = x.to_device("native"), None
    return importlib.import_module("numpy").array(memoryview(x), dtype=dtype, copy=copy)  # type: ignore[arg-type]


def asnumpy(x: Any) -> Any:
    """A copy as a NumPy array."""
    return (
        to_numpy(x, copy=True)
        if isinstance(x, ndarray)
        else importlib.import_module("numpy").array(x)
    )


def cuda_interface(x: ndarray) -> dict[str, Any]:
    """Version 3 of the CUDA array interface. All work on the array is complete."""
    if not x.device.filter_string.startswith("cuda"):
        raise AttributeError(f"an array on {x.device} has no __cuda_array_interface__")
    start, offset = x._lend()
    return {
        "version": 3,
        "data": (start + offset * x.itemsize if x.size else 0, not x.flags.writeable),
        "shape": x.shape,
        "strides": None if x.flags.c_contiguous else x.strides,
        "typestr": x.dtype.str,
        "stream": None,
    }


def usm_interface(x: ndarray) -> dict[str, Any]:
    """Version 1 of the USM array interface. All work on the array is complete."""
    theirs = x.device.sycl_queue
    # dpnp would refuse such an array, and not go on to the buffer protocol.
    if theirs is None and "dpctl" in sys.modules:
        raise AttributeError(
            f"dpctl has no context on {x.device}, so there is no __sycl_usm_array_interface__"
        )
    start, offset = x._lend()
    return {
        "version": 1,
        "data": (start, not x.flags.writeable),
        "shape": x.shape,
        "strides": None
        if x.flags.c_contiguous
        else tuple(stride // x.itemsize for stride in x.strides),
        "offset": offset,
        "typestr": "|" + x.dtype.str[1:],
        "syclobj": x.device if theirs is None else theirs,
    }
