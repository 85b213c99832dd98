"""The methods and properties that the package adds to the array class."""

import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

from . import (
    _conversion,
    _core,
    _devices,
    _elementwise,
    _exports,
    _indexing,
    _joining,
    _printing,
    _products,
    _reductions,
    _sorting,
    _ufuncs,
    _views,
)
from ._conversion import ArrayLike, DTypeLike
from ._core import ndarray

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Flags(NamedTuple):
    """How an array lies in memory. It also takes NumPy's keys, such as "C"."""

    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, key: Any) -> Any:
        return tuple(self)["CFW".index(key[0]) if isinstance(key, str) else key]


class Flat:
    """The elements in row-major order, as a vector that can be read and written."""

    def __init__(self, base: ndarray) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[ndarray]:
        return iter(self.base.reshape(-1))

    def __getitem__(self, key: Any) -> ndarray:
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        flat = self.base.reshape(-1)
        flat[key] = value
        if not flat._shares_storage(self.base):
            self.base[...] = flat.reshape(self.base.shape)


def rebuild(
    data: bytes, shape: tuple[int, ...], dtype: str, device: str, usm_type: str
) -> ndarray:
    """A pickled array. If this machine lacks its device, it goes to the default one."""
    try:
        at = _devices.place(device, usm_type)
    except (ValueError, RuntimeError):
        at = _devices.place(None, usm_type)
    return _core.from_bytes(data, shape, dtype, at)


class Methods:
    """In each, `self` is an array."""

    all = _reductions.all
    any = _reductions.any
    argmax = _reductions.argmax
    argmin = _reductions.argmin
    cumprod = _reductions.cumprod
    cumsum = _reductions.cumsum
    max = _reductions.max
    mean = _reductions.mean
    min = _reductions.min
    prod = _reductions.prod
    std = _reductions.std
    sum = _reductions.sum
    var = _reductions.var
    diagonal = _views.diagonal
    ravel = _views.ravel
    squeeze = _views.squeeze
    swapaxes = _views.swapaxes
    clip = _elementwise.clip
    round = _elementwise.round
    astype = _conversion.astype
    nonzero = _indexing.nonzero
    put = _indexing.put
    take = _indexing.take
    repeat = _joining.repeat
    dot = _products.dot
    trace = _products.trace
    argpartition = _sorting.argpartition
    argsort = _sorting.argsort
    searchsorted = _sorting.searchsorted
    __str__, __repr__ = _printing.array_str, _printing.array_repr
    __dlpack__, __dlpack_device__, __array__ = (
        _exports.dlpack,
        _exports.dlpack_device,
        _exports.to_numpy,
    )
    __cuda_array_interface__ = property(_exports.cuda_interface)
    __sycl_usm_array_interface__ = property(_exports.usm_interface)

    @property
    def device(self: Any) -> _devices.Device:
        """Where it lives and is computed."""
        return _devices.of_queue(self._queue)

    @property
    def itemsize(self: Any) -> int:
        """The bytes in one element."""
        return int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> int:
        """The bytes in all its elements."""
        return int(self.size * self.itemsize)

    @property
    def flags(self: Any) -> Flags:
        """Whether it is contiguous, and whether it can be written."""
        return Flags(*self._flags())

    @property
    def mT(self) -> ndarray:
        """A view with each matrix transposed."""
        return _views.matrix_transpose(self)

    @property
    def real(self) -> ndarray:
        """A view of the real parts."""
        return _elementwise.real(self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        _elementwise.real(self)[...] = value

    @property
    def imag(self) -> ndarray:
        """A view of the imaginary parts."""
        return _elementwise.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        _elementwise.imag(self)[...] = value

    @property
    def flat(self: Any) -> Flat:
        """The elements in row-major order."""
        return Flat(self)

    def to_device(self, device: object, /, *, stream: Any = None) -> ndarray:
        """The array on a device, which is a copy unless it is there already."""
        if stream is not None:
            raise ValueError("a device has one queue, so there is no stream to choose")
        return _conversion.asarray(self, device=_devices.Device(device))

    def item(self: Any, *index: Any) -> Any:
        """Its one element, or that at a flat position or at coordinates, as a Python number."""
        if index:
            return (
                self.reshape(-1)
                if len(index) == 1 and not isinstance(index[0], tuple)
                else self
            )[index[0] if len(index) == 1 else index].tolist()
        if self.size != 1:
            raise ValueError("only an array of one element converts to a Python number")
        return (self.reshape(()) if self.ndim else self).tolist()

    def copy(self, order: str = "C") -> ndarray:
        """A copy, which is made only if either array is written."""
        return _conversion.copy(self, order)

    def reshape(
        self, *shape: Any, order: str = "C", copy: bool | None = None
    ) -> ndarray:
        """The same elements under another shape, in which one length may be -1."""
        return _views.reshape(
            self, shape[0] if len(shape) == 1 else shape, order, copy=copy
        )

    def transpose(self, *axes: Any) -> ndarray:
        """A view with its axes in another order, by default the reverse."""
        return _views.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: str = "C") -> ndarray:
        """A copy of all the elements as a vector."""
        return _views.ravel(self, order).copy()

    def view(self: Any, dtype: DTypeLike = None) -> ndarray:
        """A view of the same bytes, in any type."""
        return (
            _core.view("reinterpret", self, dtype)
            if dtype is not None
            else _conversion.asarray(self[...])
        )

    def conj(self: Any) -> ndarray:
        """The complex conjugate."""
        return (
            _elementwise.conj(self)
            if self.dtype.kind == "c"
            else _conversion.asarray(self)
        )

    conjugate = conj

    def fill(self: Any, value: ArrayLike) -> None:
        """Writes one value everywhere."""
        self[...] = value

    def sort(self: Any, axis: int = -1, kind: str | None = None) -> None:
        """Sorts it in place."""
        self[...] = _sorting.sort(self, axis)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(
                f"version {api_version!r} of the standard is none of {API_VERSIONS}"
            )
        return sys.modules["usm_ndarray"]

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, **options: Any
    ) -> Any:
        """NumPy's elementwise functions run here, unless they write to one of its own arrays."""
        ours = (
            _products.matmul
            if ufunc.__name__ == "matmul"
            else _elementwise.UFUNCS.get(ufunc.__name__)
        )
        if ours is not None and method == "__call__" and not options:
            return ours(*inputs)
        written = inputs[:1] if method == "at" else options.get("out", ())
        if (
            ours is not None
            and written
            and all(isinstance(x, ndarray) for x in written)
        ):
            return getattr(ours, method)(*inputs, **options)
        if any(isinstance(x, ndarray) for x in written):
            return NotImplemented
        if isinstance(options.get("where"), ndarray):
            options["where"] = _exports.to_numpy(options["where"])
        return getattr(ufunc, method)(
            *(_exports.to_numpy(x) if isinstance(x, ndarray) else x for x in inputs),
            **options,
        )

    def __iter__(self: Any) -> Iterator[ndarray]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(_elementwise.equal(self, value).any())

    def __divmod__(self, other: ArrayLike) -> tuple[ndarray, ndarray]:
        return _elementwise.divmod(self, other)

    def __rdivmod__(self, other: ArrayLike) -> tuple[ndarray, ndarray]:
        return _elementwise.divmod(other, self)

    def __imatmul__(self: Any, other: ArrayLike) -> ndarray:
        return _products.matmul(self, other, self)

    def __round__(self, ndigits: int | None = None) -> Any:
        return (
            round(self.item()) if ndigits is None else _elementwise.round(self, ndigits)
        )

    def __format__(self: Any, spec: str) -> str:
        if spec and self.ndim:
            raise TypeError("only an array with no axes takes a format")
        return format(self.item(), spec) if spec else str(self)

    def __copy__(self) -> ndarray:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> ndarray:
        return self.copy("K")

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return rebuild, (
            self.tobytes(),
            self.shape,
            self.dtype.name,
            self.device.filter_string,
            self.usm_type,
        )


def install() -> None:
    for methods, target in ((Methods, ndarray), (_ufuncs.Methods, _core.ufunc)):
        for name, member in vars(methods).items():
            if inspect.isfunction(member) or isinstance(member, property):
                setattr(target, name, member)
    for name in (
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
    ):
        setattr(ndarray, f"__i{name}__", getattr(ndarray, f"_i{name}"))
