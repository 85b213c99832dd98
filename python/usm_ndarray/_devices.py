"""Devices, and the default one."""

import os
import sys
from typing import Any

from . import _core, _sycl

__all__ = ["Device", "devices", "set_default_device", "show_config", "synchronize"]


_BY_QUEUE: dict[_core.Queue, "Device"] = {}
# The default is under None.
_BY_NAME: dict[str | None, "Device"] = {}

# The engine looks for NVIDIA's wheels there.
os.environ.setdefault("USM_SITE_PACKAGES", os.pathsep.join(filter(None, sys.path)))


class Device:
    """Where arrays live and are computed.

    It takes a filter such as "cuda:0", "opencl:gpu", "vulkan" or "native", a queue or a device of
    dpctl's, or None for the default. "cpu" is "native".
    """

    _queue: _core.Queue
    # dpctl's queue in the same context, if it has one.
    sycl_queue: Any

    def __new__(cls, name: object = None) -> "Device":
        if isinstance(name, Device):
            return name
        if name is None or isinstance(name, str):
            if name not in _BY_NAME:
                _BY_NAME[name] = _open("native" if name == "cpu" else name)
            return _BY_NAME[name]
        if not type(name).__module__.startswith(("dpctl", "dpnp")):
            raise ValueError(f"{name!r} names no device")
        theirs = getattr(name, "sycl_queue", name)
        theirs = (
            theirs if hasattr(theirs, "sycl_context") else _sycl.default_queue(theirs)
        )
        return of_queue(_sycl.queue_beside(theirs), theirs)

    @property
    def filter_string(self) -> str:
        """The filter that names it alone, such as "cuda:gpu:0"."""
        return self._queue.filter_string

    @property
    def name(self) -> str:
        """The name that its driver gives it."""
        return self._queue.name

    @property
    def has_float64(self) -> bool:
        """Without it, float32 is the default float."""
        return self._queue.has_float64

    def synchronize(self) -> None:
        """Computes every array that is still deferred, and waits. Only a timing needs it."""
        _core.synchronize(self._queue)

    def stats(self) -> dict[str, int]:
        """The kernels that it has launched and compiled, and the memory that it holds."""
        return self._queue.stats()

    def trim(self) -> None:
        """Gives the memory of dropped arrays back to the driver."""
        self._queue.trim()

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.filter_string,)

    def __repr__(self) -> str:
        return f"Device({self.filter_string!r})"


def of_queue(queue: _core.Queue, sycl_queue: Any = None) -> Device:
    if queue not in _BY_QUEUE:
        new = object.__new__(Device)
        new._queue, new.sycl_queue = queue, sycl_queue
        _BY_QUEUE.setdefault(queue, new)
    return _BY_QUEUE[queue]


def _open(name: str | None) -> Device:
    entries = (name or os.environ.get("USM_DEVICE", "")).split(",")
    if not all(entry.startswith(("native", "cuda", "vulkan")) for entry in entries):
        _sycl.load()
    queue = _core.Queue(name)
    theirs = _sycl.twin(queue) if queue.filter_string.startswith("opencl") else None
    return of_queue(queue) if theirs is None else Device(theirs)


def resolve(device: object) -> Device:
    """`Device(device)`, in a third of the time for the default."""
    return _BY_NAME[None] if device is None and None in _BY_NAME else Device(device)


def default_queue() -> _core.Queue:
    return resolve(None)._queue


def place(device: object, usm_type: str | None = None) -> tuple[_core.Queue, str]:
    """Where a new array goes, as the engine takes it."""
    return resolve(device)._queue, usm_type or "device"


def devices() -> tuple[Device, ...]:
    """Every usable device."""
    _sycl.load()
    return tuple(map(Device, _core.devices()[0]))


def set_default_device(device: object) -> None:
    """Chooses where new arrays go. At first that is `USM_DEVICE`, else a GPU, else "native"."""
    _BY_NAME[None] = Device(device)


def synchronize(device: object = None) -> None:
    """Computes every array that is still deferred, and waits for a device. Only a timing needs it."""
    Device(device).synchronize()


def show_config() -> None:
    """Prints the devices, and what to install for those that are missing."""
    for device in devices():
        print(
            f"{device.filter_string}  {device.name}{'  (default)' if device is Device() else ''}"
        )
    print(*_core.devices()[1], sep="\n")
