"""Arrays as text, in NumPy's layout. Only the elements that are shown leave the device."""

import math
import struct
from typing import Any

from . import _dtypes
from ._axes import along
from ._core import ndarray
from ._devices import Device
from ._joining import concatenate

__all__ = ["array_repr", "array_str", "set_printoptions"]


_OPTIONS: dict[str, Any] = {
    "precision": 8,
    "threshold": 1000,
    "edgeitems": 3,
    "linewidth": 75,
    "suppress": False,
}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    suppress: bool | None = None,
) -> None:
    """Sets the most decimals, the size from which only the edges are shown, their length, the width, and whether to avoid exponents."""
    given = zip(
        _OPTIONS, (precision, threshold, edgeitems, linewidth, suppress), strict=True
    )
    _OPTIONS.update({name: value for name, value in given if value is not None})


def _shortest(x: float, dtype: _dtypes.dtype) -> float:
    """The number with the fewest digits that is the same element of a narrow type."""
    letter = {"float16": "e", "float32": "f", "complex64": "f"}.get(dtype.name)
    if letter is None or not math.isfinite(x):
        return x
    candidates = (float(f"{x:.{digits}e}") for digits in range(9))
    return next(
        (
            y
            for y in candidates
            if abs(y) <= _dtypes.finfo(dtype).max
            and struct.pack(letter, y) == struct.pack(letter, x)
        ),
        x,
    )


def _float_texts(
    values: list[float], dtype: _dtypes.dtype, sign: str = ""
) -> list[str]:
    """Of one width, with their points in line."""
    values = [_shortest(x, dtype) for x in values]
    sizes = [abs(x) for x in values if x and math.isfinite(x)]
    is_spread = bool(sizes) and (
        max(sizes) >= 1e8
        or (
            not _OPTIONS["suppress"]
            and (min(sizes) < 1e-4 or max(sizes) / min(sizes) > 1e3)
        )
    )
    form = f"{sign}#.{_OPTIONS['precision']}{'e' if is_spread else 'f'}"
    parts = [
        format(x, form).replace("e", ".").split(".") for x in values if math.isfinite(x)
    ]
    decimals = max((len(part[1].rstrip("0")) for part in parts), default=0)
    exponent = max((len(part[2]) - 1 for part in parts), default=0) if is_spread else 0

    def text(whole: str, fraction: str, power: str = "") -> str:
        if is_spread:
            return (
                f"{whole}.{fraction[:decimals]}e{power[0]}{power[1:].zfill(exponent)}"
            )
        return f"{whole}.{fraction.rstrip('0').ljust(decimals)}"

    finite = (text(*part) for part in parts)
    return [next(finite) if math.isfinite(x) else format(x, sign) for x in values]


def _texts(values: list[Any], dtype: _dtypes.dtype) -> list[str]:
    def aligned(texts: list[str], least: int = 0) -> list[str]:
        width = max(least, *map(len, texts))
        return [text.rjust(width) for text in texts]

    if dtype.kind == "c":
        re, im = (
            aligned(_float_texts([z.real for z in values], dtype)),
            aligned(_float_texts([z.imag for z in values], dtype, "+")),
        )
        return [
            x + (y.rstrip() + "j").ljust(len(y) + 1)
            for x, y in zip(re, im, strict=True)
        ]
    return aligned(
        _float_texts(values, dtype) if dtype.kind == "f" else list(map(str, values)),
        5 * (dtype.kind == "b"),
    )


def _body(x: ndarray, separator: str, indent: int, reserved: int) -> str:
    if x.size == 0:
        return "[]"
    edge = _OPTIONS["edgeitems"]
    is_cut = [
        x.size > _OPTIONS["threshold"] and length > 2 * edge for length in x.shape
    ]
    for axis in (axis for axis in range(x.ndim) if is_cut[axis]):
        x = concatenate(
            [
                x[along(axis, slice(edge))],
                x[along(axis, slice(x.shape[axis] - edge, None))],
            ],
            axis,
        )
    texts = iter(_texts(x.reshape(-1).tolist(), x.dtype))

    def nested(axis: int) -> str:
        if axis == x.ndim:
            return next(texts)
        items = [nested(axis + 1) for _ in range(x.shape[axis])]
        items[edge:edge] = ["..."] * is_cut[axis]
        margin = " " * (indent + axis + 1)
        if axis + 1 < x.ndim:
            return (
                "["
                + (separator.rstrip() + "\n" * (x.ndim - axis - 1) + margin).join(items)
                + "]"
            )
        lines = [""]
        for item in items:
            if (
                lines[-1]
                and len(margin + lines[-1] + item)
                > _OPTIONS["linewidth"] - reserved - x.ndim
            ):
                lines[-1:] = [lines[-1].rstrip(), ""]
            lines[-1] += item + separator
        return "[" + ("\n" + margin).join(lines).removesuffix(separator) + "]"

    return nested(0).lstrip()


def array_str(x: ndarray) -> str:
    """The elements, as `str` gives them."""
    if x.ndim:
        return _body(x, " ", 0, 0)
    value = x.item()
    if isinstance(value, complex):
        return str(
            complex(_shortest(value.real, x.dtype), _shortest(value.imag, x.dtype))
        )
    return str(_shortest(value, x.dtype) if isinstance(value, float) else value)


def array_repr(x: ndarray) -> str:
    """The elements, and whatever else they do not show, as `repr` gives them."""
    extras = []
    if (x.size == 0 and x.shape != (0,)) or x.size > _OPTIONS["threshold"]:
        extras.append(f"shape={x.shape}")
    if x.size == 0 or x.dtype.name not in ("bool", "int64", "float64", "complex128"):
        extras.append(f"dtype={x.dtype}")
    if x.device is not Device():
        extras.append(f"device={x.device.filter_string!r}")
    text, tail = "array(" + _body(x, ", ", len("array("), 1), ", ".join(extras) + ")"
    if not extras:
        return text + tail
    fits = len(text.rpartition("\n")[2] + ", " + tail) <= _OPTIONS["linewidth"]
    return text + (", " if fits else ",\n" + " " * len("array(")) + tail
