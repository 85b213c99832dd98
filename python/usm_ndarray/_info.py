"""The standard's inspection API."""

from . import _devices, _dtypes
from ._devices import Device

__all__ = ["__array_namespace_info__"]


class __array_namespace_info__:
    """What the namespace can do, and on which devices."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional features of the standard that it has."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": 32,
        }

    def default_device(self) -> Device:
        """Where new arrays go."""
        return Device()

    def devices(self) -> tuple[Device, ...]:
        """Every usable device."""
        return _devices.devices()

    def default_dtypes(self, *, device: object = None) -> dict[str, _dtypes.dtype]:
        """The types that Python's numbers get on a device."""
        real = _dtypes.default_float(device)
        return {
            "real floating": real,
            "complex floating": _dtypes.result_type(real, 1j),
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(
        self, *, device: object = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, _dtypes.dtype]:
        """The standard's types that a device has."""
        missing = {"float16", "bfloat16"} | (
            set() if Device(device).has_float64 else {"float64", "complex128"}
        )
        return {
            each.name: each
            for each in _dtypes.ALL
            if each.name not in missing
            and (kind is None or _dtypes.isdtype(each, kind))
        }
