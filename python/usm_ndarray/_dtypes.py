"""Element types, and the rules for mixing them."""

import builtins
import dataclasses
import importlib
import sys
from typing import Any

from . import _core, _devices

__all__ = [
    "bfloat16",
    "bool",
    "bool_",
    "can_cast",
    "cdouble",
    "complex64",
    "complex128",
    "complexfloating",
    "csingle",
    "double",
    "dtype",
    "finfo",
    "float16",
    "float32",
    "float64",
    "floating",
    "half",
    "iinfo",
    "inexact",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "integer",
    "intp",
    "isdtype",
    "issubdtype",
    "number",
    "promote_types",
    "result_type",
    "signedinteger",
    "single",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintp",
    "unsignedinteger",
]


_ORDER = "<" if sys.byteorder == "little" else ">"


class dtype:
    """An element type. It takes NumPy's spellings: a name, a type string, a Python type or NumPy's own."""

    name: builtins.str
    kind: builtins.str
    itemsize: int
    # The type string of the array interfaces.
    str: builtins.str

    def __new__(cls, spelling: object) -> "dtype":
        if isinstance(spelling, dtype):
            return spelling
        key = spelling
        if isinstance(spelling, builtins.str):
            key = spelling.lstrip("|=" + _ORDER)
        elif hasattr(spelling, "newbyteorder"):
            key = getattr(spelling, "name", None)
        elif isinstance(spelling, builtins.type) and spelling.__module__ == "numpy":
            key = sys.modules["numpy"].dtype(spelling).name
        if isinstance(key, builtins.str | builtins.type) and key in _SPELLINGS:
            return _SPELLINGS[key]
        raise TypeError(f"data type {spelling!r} is not understood")

    def __call__(self, value: Any = 0) -> _core.ndarray:
        """A value, converted to this type."""
        if builtins.type(value) in (builtins.bool, int, float, complex):
            return _core.scalar(value, self, _devices.default_queue())
        return _core.ufunc("where")(True, value, value)._cast(self)

    @property
    def type(self) -> "dtype":
        """Itself, which is called as NumPy's scalar types are."""
        return self

    @property
    def dtype(self) -> Any:
        """NumPy's type of the same name, by which NumPy's functions take this one."""
        return importlib.import_module("numpy").dtype(self.name)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype, (self.name,)

    def __str__(self) -> builtins.str:
        return self.name

    def __repr__(self) -> builtins.str:
        return f"dtype({self.name!r})"


_SPELLINGS: dict[object, dtype] = {}


def _define(name: str, code: str, *others: object) -> dtype:
    new = object.__new__(dtype)
    new.name, new.kind, new.itemsize = name, code[0].replace("V", "f"), int(code[1:])
    new.str = ("|" if new.itemsize == 1 else _ORDER) + code
    _SPELLINGS.update(dict.fromkeys((name, code, *others), new))
    return new


bool = bool_ = _define("bool", "b1", "?", builtins.bool)
int8 = _define("int8", "i1", "b")
int16 = _define("int16", "i2", "h")
int32 = intc = _define("int32", "i4", "i")
int64 = intp = int_ = _define("int64", "i8", "l", "q", "int", "intp", int)
uint8 = _define("uint8", "u1", "B")
uint16 = _define("uint16", "u2", "H")
uint32 = _define("uint32", "u4", "I")
uint64 = uintp = uint = _define("uint64", "u8", "L", "Q", "uint")
float16 = half = _define("float16", "f2", "e", "half")
bfloat16 = _define("bfloat16", "V2")
float32 = single = _define("float32", "f4", "f", "single")
float64 = double = _define("float64", "f8", "d", "float", "double", float)
complex64 = csingle = _define("complex64", "c8", "F")
complex128 = cdouble = _define("complex128", "c16", "D", "complex", complex)

# In the engine's order.
ALL = tuple(dict.fromkeys(_SPELLINGS.values()))

# The abstract types that `issubdtype` takes, as the kinds that each covers.
signedinteger, unsignedinteger, integer = (
    frozenset("i"),
    frozenset("u"),
    frozenset("iu"),
)
floating, complexfloating, inexact, number = (
    frozenset("f"),
    frozenset("c"),
    frozenset("fc"),
    frozenset("iufc"),
)

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _of(x: Any) -> dtype:
    """The type of an array, or the type that is named."""
    return dtype(x.dtype if hasattr(x, "shape") and not isinstance(x, type) else x)


def default_float(device: object = None) -> dtype:
    return float64 if _devices.resolve(device).has_float64 else float32


def isdtype(dtype: dtype, kind: dtype | str | tuple[dtype | str, ...]) -> builtins.bool:
    """Whether a type is this one, is of this kind, or is any of these."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return _of(dtype) == kind
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is none of the kinds {list(_KINDS)}")
    return _of(dtype).kind in _KINDS[kind]


def issubdtype(a: object, b: object) -> builtins.bool:
    """Whether a type is another, or is one of an abstract type such as `floating`."""
    return dtype(a).kind in b if isinstance(b, frozenset) else dtype(a) == b


def promote_types(a: object, b: object) -> dtype:
    """The type that arrays of two types are converted to."""
    return _core.promote(a, b)


def result_type(*arrays_and_dtypes: Any) -> dtype:
    """The type that operands are converted to. A Python number takes an array's type, if that is of its kind."""
    if not arrays_and_dtypes:
        raise ValueError("there must be at least one array or dtype")
    common, weak = bool, set()
    for each in arrays_and_dtypes:
        if type(each) in (builtins.bool, int, float, complex):
            weak.add(type(each))
        else:
            common = promote_types(common, _of(each))
    if complex in weak:
        return promote_types(common, complex64 if common.kind in "fc" else complex128)
    if float in weak and common.kind not in "fc":
        return float64
    return int64 if int in weak and common is bool else common


def can_cast(from_: Any, to: object, /, casting: str = "safe") -> builtins.bool:
    """Whether a rule allows a conversion. By default it must keep every value."""
    source, target = _of(from_), dtype(to)
    rules = {
        "no": source is target,
        "equiv": source is target,
        "safe": promote_types(source, target) is target,
        "same_kind": "buifc".index(source.kind) <= "buifc".index(target.kind),
        "unsafe": True,
    }
    if casting not in rules:
        raise ValueError(f"casting must be one of {list(rules)}")
    return rules[casting]


@dataclasses.dataclass(init=False)
class iinfo:
    """The limits of an integer type."""

    bits: int
    max: int
    min: int
    dtype: dtype

    def __init__(self, type: Any, /) -> None:
        self.dtype = _of(type)
        if self.dtype.kind not in "iu":
            raise ValueError(f"{self.dtype} is not an integer type")
        self.bits = 8 * self.dtype.itemsize
        self.min = -(1 << self.bits - 1) if self.dtype.kind == "i" else 0
        self.max = self.min + (1 << self.bits) - 1


@dataclasses.dataclass(init=False)
class finfo:
    """The limits of a float type, or of the parts of a complex one."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float
    resolution: float
    nmant: int
    dtype: dtype

    def __init__(self, type: Any, /) -> None:
        own = _of(type)
        self.dtype = {complex64: float32, complex128: float64}.get(own, own)
        if self.dtype.kind != "f":
            raise ValueError(f"{own} is not a float or a complex type")
        self.bits = 8 * self.dtype.itemsize
        self.nmant = {float16: 10, bfloat16: 7, float32: 23, float64: 52}[self.dtype]
        greatest_exponent = (1 << self.bits - self.nmant - 2) - 1
        self.eps = 2.0**-self.nmant
        self.max = (2 - self.eps) * 2.0**greatest_exponent
        self.min = -self.max
        self.smallest_normal = self.tiny = 2.0 ** (1 - greatest_exponent)
        self.smallest_subnormal = self.tiny * self.eps
        self.resolution = 10.0 ** -(self.nmant * 3 // 10)
