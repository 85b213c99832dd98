"""What dpctl knows, if it is installed. Memory can be shared with it only inside its own contexts."""

import ctypes
import functools
import importlib
import importlib.util
import sys
from typing import Any

from . import _core

# `sycl::context::getNative`, which dpctl does not wrap.
_GET_NATIVE = "_ZNK4sycl3_V17context9getNativeEv"


@functools.cache
def load() -> Any:
    """The module, or None. It also loads the OpenCL loader that came with it.

    A process has one loader, and the system's may not find dpctl's runtime. So this comes before
    the engine looks for OpenCL devices.
    """
    if sys.platform != "linux" or not importlib.util.find_spec("dpctl"):
        return None
    dpctl = importlib.import_module("dpctl")
    dpctl.get_devices()
    return dpctl


@functools.cache
def queue_beside(sycl_queue: Any) -> _core.Queue:
    """A queue of ours in the context of one of dpctl's, which runs out of order and so cannot be shared."""
    device, context = sycl_queue.sycl_device, sycl_queue.sycl_context
    if device.backend.name != "opencl":
        raise RuntimeError(
            f"{device.filter_string} has no OpenCL context: choose the same device under OpenCL, such as opencl:gpu:0"
        )
    get_native = ctypes.CDLL(importlib.import_module("dpctl._sycl_context").__file__)[
        _GET_NATIVE
    ]
    get_native.argtypes, get_native.restype = [ctypes.c_void_p], ctypes.c_size_t
    return _core.Queue.in_opencl_context(
        get_native(context.addressof_ref()), context.get_devices().index(device)
    )


def default_queue(sycl_device: Any) -> Any:
    """The queue that dpnp uses on a device."""
    return load().get_device_cached_queue(sycl_device)


def twin(queue: _core.Queue) -> Any:
    """dpnp's queue on the same OpenCL device, or None."""
    candidates = load().get_devices(backend="opencl") if load() else []
    queues = (
        default_queue(device)
        for device in candidates
        if device.name.strip() == queue.name
    )
    return next(
        (
            each
            for each in queues
            if queue_beside(each).filter_string == queue.filter_string
        ),
        None,
    )


def queue_of(interface: dict[str, Any]) -> Any:
    """The queue that an interface's `syclobj` stands for. dpctl opens each of its forms."""
    first_byte = {
        **interface,
        "shape": (1,),
        "strides": None,
        "offset": 0,
        "typestr": "|u1",
    }
    holder = type("Holder", (), {"__sycl_usm_array_interface__": first_byte})
    return importlib.import_module("dpctl.memory").as_usm_memory(holder()).sycl_queue
