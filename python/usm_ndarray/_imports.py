"""Other libraries' arrays as ours, with no copy."""

import struct
import sys
from collections.abc import Sequence
from typing import Any

from . import _core, _dtypes, _sycl
from ._core import ndarray
from ._devices import Device, place

# DLPack's types of device.
CPU, CUDA, CUDA_HOST, CUDA_MANAGED, ONE_API = 1, 2, 3, 13, 14

# A longer chain of bases is taken for a cycle.
_MAX_LINKS = 1024


def get_usm_base(obj: object) -> Any:
    """The first object with `__sycl_usm_array_interface__` in a chain of `base` and `obj` attributes, or None."""
    for _ in range(_MAX_LINKS):
        if (
            obj is None
            or isinstance(obj, ndarray)
            or hasattr(obj, "__sycl_usm_array_interface__")
        ):
            return obj
        obj = obj.obj if isinstance(obj, memoryview) else getattr(obj, "base", None)
    return None


def _usm_device(interface: dict[str, Any]) -> Device:
    """Waits for the producer's work too."""
    if interface.get("version") != 1:
        raise ValueError(
            f"version {interface.get('version')} of the USM array interface is not known"
        )
    syclobj = interface["syclobj"]
    if isinstance(syclobj, Device) or (
        isinstance(syclobj, str) and Device(syclobj).sycl_queue is None
    ):
        return Device(syclobj)
    theirs = (
        syclobj
        if hasattr(syclobj, "sycl_context") and hasattr(syclobj, "wait")
        else _sycl.queue_of(interface)
    )
    theirs.wait()
    device = Device(theirs)
    device.sycl_queue.wait()
    return device


def from_usm(obj: Any) -> ndarray:
    interface = obj.__sycl_usm_array_interface__
    device, dtype, (pointer, flag) = (
        _usm_device(interface),
        _dtypes.dtype(interface["typestr"]),
        interface["data"],
    )
    # The flag means "read-only" on dpnp's arrays and "writable" on dpctl's memory, so those are asked.
    if hasattr(obj, "flags"):
        is_writable = bool(obj.flags["W"])
    else:
        is_writable = hasattr(obj, "get_usm_type") or not flag
    first = pointer + interface.get("offset", 0) * dtype.itemsize
    return _core.from_usm(
        (first, interface["shape"], interface.get("strides"), dtype, is_writable),
        device._queue,
        obj,
    )


def _in_elements(
    strides: Sequence[int] | None, dtype: _dtypes.dtype
) -> list[int] | None:
    if strides and any(stride % dtype.itemsize for stride in strides):
        raise BufferError(f"strides {strides} are not whole elements of {dtype}")
    return [stride // dtype.itemsize for stride in strides] if strides else None


def from_cuda(obj: Any) -> ndarray:
    """The interface does not say which GPU has the memory, so each is tried."""
    interface = obj.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ValueError("an array with a mask cannot be imported")
    dtype, (pointer, is_read_only) = (
        _dtypes.dtype(interface["typestr"]),
        interface["data"],
    )
    described = (
        pointer,
        interface["shape"],
        _in_elements(interface.get("strides"), dtype),
        dtype,
        not is_read_only,
    )
    failure = BufferError("there is no CUDA device")
    _sycl.load()
    for name in (name for name in _core.devices()[0] if name.startswith("cuda")):
        queue = Device(name)._queue
        try:
            x = _core.from_pointer(
                described, (CUDA, int(name.rpartition(":")[2])), queue, obj, None
            )
        except BufferError as error:
            failure = error
            continue
        if stream := interface.get("stream"):
            # The legacy stream, 1, waits for the per-thread one, 2.
            queue.wait_for_cuda_stream(1 if stream == 2 else stream)
        return x
    raise failure


def from_tensor(obj: Any, copy: bool | None = None, to_host: bool = False) -> ndarray:
    """Through DLPack. `to_host` asks the producer for memory that the host can reach."""
    kind, number = (CPU, 0) if to_host else obj.__dlpack_device__()
    options: dict[str, Any] = {}
    if isinstance(obj, ndarray) and not to_host:
        device = obj.device
    elif kind in (CPU, CUDA_HOST):
        device = Device("native")
    elif kind in (CUDA, CUDA_MANAGED):
        device = Device(f"cuda:{number}")
        options["stream"] = device._queue.cuda_stream()
    elif kind == ONE_API and _sycl.load():
        device = Device(_sycl.load().get_devices()[number])
        getattr(obj, "sycl_queue", device.sycl_queue).wait()
    else:
        raise BufferError(
            f"no device here can use memory of DLPack's device ({kind}, {number})"
        )
    try:
        wanted = (CPU, 0) if to_host else None
        capsule = obj.__dlpack__(
            max_version=(1, 0), dl_device=wanted, copy=copy, **options
        )
    except TypeError:
        # A producer of the standard's 2022 revision has only `stream`.
        capsule = obj.__dlpack__(**options)
    return _core.from_capsule(capsule, device._queue)


def _buffer_dtype(view: memoryview) -> _dtypes.dtype:
    letters = view.format.lstrip("@=<>!^")
    kinds = {
        "b": ("?",),
        "i": tuple("bhilqn"),
        "u": tuple("BHILQN"),
        "f": tuple("efd"),
        "c": ("Zf", "Zd"),
    }
    for kind, members in kinds.items():
        if letters in members:
            return _dtypes.dtype(f"{kind}{view.itemsize}")
    raise TypeError(f"no array holds elements of the format {view.format!r}")


def from_buffer(obj: Any, view: memoryview, may_copy: bool) -> tuple[ndarray, bool]:
    """Also says whether it is ordinary memory, which belongs to no device."""
    dtype, shape = _buffer_dtype(view), view.shape or ()
    is_swapped = (
        view.format[0] in (">!" if sys.byteorder == "little" else "<")
        and dtype.itemsize > 1
    )
    try:
        if is_swapped:
            raise BufferError("the elements are not in this machine's byte order")
        described = (
            _core.address_of(view),
            shape,
            _in_elements(view.strides, dtype),
            dtype,
            not view.readonly,
        )
        base = get_usm_base(obj)
        if base is not None and view.nbytes:
            device = (
                base.device
                if isinstance(base, ndarray)
                else _usm_device(base.__sycl_usm_array_interface__)
            )
            return _core.from_usm(described, device._queue, view), False
        is_owner = type(obj).__module__ == "numpy" and obj.flags.owndata
        return _core.from_pointer(
            described,
            (CPU, 0),
            Device("native")._queue,
            view,
            obj if is_owner else None,
        ), True
    except BufferError as error:
        if not may_copy:
            raise ValueError(f"it cannot be used without a copy: {error}") from None
    data = view.tobytes()
    if is_swapped:
        letter = {2: "H", 4: "I", 8: "Q"}[
            dtype.itemsize // (2 if dtype.kind == "c" else 1)
        ]
        parts = f"{len(data) // struct.calcsize(letter)}{letter}"
        data = struct.pack("<" + parts, *struct.unpack(">" + parts, data))
    return _core.from_bytes(data, shape, dtype, place("native")), True
