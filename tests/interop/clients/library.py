"""The C library of `library.rs`, and its arrays as DLPack producers and consumers."""

import ctypes
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_ssize_t, c_void_p, py_object
from typing import Any

# A capsule keeps a pointer to its name, so the names live as long as the module.
NAMES = {False: b"dltensor_versioned", True: b"dltensor"}
USED_NAMES = {False: b"used_dltensor_versioned", True: b"used_dltensor"}

SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "error": (c_char_p, []),
    "stream": (c_void_p, []),
    "settle": (c_size_t, []),
    "iota": (c_void_p, [c_size_t, c_size_t, c_ssize_t, c_ssize_t, c_char_p]),
    "import": (c_void_p, [c_void_p, c_bool, c_void_p]),
    "export": (c_void_p, [c_void_p, c_bool, c_ssize_t, c_bool, c_bool, c_void_p]),
    "device": (None, [c_void_p, c_void_p]),
    "address": (c_void_p, [c_void_p]),
    "increment": (c_bool, [c_void_p, c_size_t]),
    "summary": (c_bool, [c_void_p, c_void_p]),
    "check_copies": (c_bool, []),
    "check_kernels": (c_bool, []),
    "check_product": (c_bool, []),
    "drop": (None, [c_void_p]),
    "memory": (c_void_p, [c_size_t, c_char_p]),
    "upload": (c_bool, [c_void_p, c_void_p]),
    "download": (c_bool, [c_void_p, c_void_p]),
    "copy": (c_bool, [c_void_p, c_void_p]),
    "free": (None, [c_void_p]),
}


def python_api(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


new_capsule = python_api("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
is_capsule = python_api("PyCapsule_IsValid", c_int, py_object, c_char_p)
open_capsule = python_api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = python_api("PyCapsule_SetName", c_int, py_object, c_char_p)


class UsmError(Exception):
    """What the library said when a call failed."""


class Library:
    def __init__(self, path: str, *, holds_gil: bool = False) -> None:
        """`holds_gil` keeps the interpreter's lock during each call, as PyO3 does."""
        self.c = ctypes.PyDLL(path) if holds_gil else ctypes.CDLL(path)
        # Bytes that a failed check left behind, which later ones are not blamed for.
        self.leaked = 0
        for name, (result, arguments) in SIGNATURES.items():
            function = getattr(self.c, f"usm_{name}")
            function.restype, function.argtypes = result, arguments

    def call(self, name: str, *arguments: Any) -> Any:
        """Calls a function that gives 0 when it fails."""
        result = getattr(self.c, f"usm_{name}")(*arguments)
        if not result:
            raise UsmError(self.c.usm_error().decode())
        return result

    def settle(self) -> int:
        """Waits for all work and all deleters, and gives the bytes still in use."""
        return int(self.call("settle")) - 1 - self.leaked

    def iota(
        self, rows: int, columns: int, kind: str, steps: tuple[int, int] = (1, 1)
    ) -> "Array":
        return Array(self, self.call("iota", rows, columns, *steps, kind.encode()))

    def from_dlpack(
        self, producer: Any, *, legacy: bool = False, stream: int | None = None
    ) -> "Array":
        """Imports on the default queue, or on a queue over the CUDA stream given."""
        arguments: dict[str, Any] = {} if legacy else {"max_version": (1, 0)}
        if producer.__dlpack_device__()[0] == 2:
            arguments["stream"] = stream or self.c.usm_stream()
        try:
            capsule = producer.__dlpack__(**arguments)
        except TypeError:
            # A producer from before version 1 does not know the argument.
            arguments.pop("max_version", None)
            capsule = producer.__dlpack__(**arguments)
        legacy = bool(is_capsule(capsule, NAMES[True]))
        managed = open_capsule(capsule, NAMES[legacy])
        rename_capsule(capsule, USED_NAMES[legacy])
        return Array(self, self.call("import", managed, legacy, stream))


class Array:
    """An array of ours. Exporting it or dropping it uses it up."""

    def __init__(self, library: Library, handle: int) -> None:
        self.library = library
        self.handle: int | None = handle
        self.address: int = library.c.usm_address(handle)
        self.is_legacy = False
        self.copy_if_reversed = False
        self.trusts_read_only = False
        device = (ctypes.c_int32 * 2)()
        library.c.usm_device(handle, device)
        self.device = (device[0], device[1])

    def borrow(self) -> int:
        assert self.handle is not None, "the array is used up"
        return self.handle

    def take(self) -> int:
        handle, self.handle = self.borrow(), None
        return handle

    def drop(self) -> None:
        self.library.c.usm_drop(self.take())

    def increment(self, times: int = 1) -> None:
        self.library.call("increment", self.borrow(), times)

    def summary(self) -> tuple[float, float, float]:
        """The least element, the greatest and the sum."""
        found = (ctypes.c_float * 3)()
        self.library.call("summary", self.borrow(), found)
        return found[0], found[1], found[2]

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy:
            raise BufferError("only the array's own memory can be exported")
        legacy = self.is_legacy or max_version is None or max_version[0] < 1
        device = (ctypes.c_int32 * 2)(*(dl_device or self.device))
        options = stream or 0, self.copy_if_reversed, self.trusts_read_only, device
        managed = self.library.call("export", self.take(), legacy, *options)
        # With no destructor, a capsule that nobody takes leaks, which `settle` shows.
        return new_capsule(managed, NAMES[legacy], None)
