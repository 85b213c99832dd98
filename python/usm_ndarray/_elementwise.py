"""The elementwise functions."""

import builtins
import contextlib
import math
import numbers
from collections.abc import Iterator
from typing import Any

from . import _core, _dtypes
from ._conversion import ArrayLike, asarray, store, together
from ._core import ndarray

__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "allclose",
    "angle",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "around",
    "array_equal",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "clip",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "divide",
    "divmod",
    "equal",
    "errstate",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "fix",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "greater",
    "greater_equal",
    "heaviside",
    "hypot",
    "imag",
    "invert",
    "isclose",
    "iscomplexobj",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isrealobj",
    "isscalar",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "modf",
    "multiply",
    "nan_to_num",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "rad2deg",
    "radians",
    "real",
    "reciprocal",
    "remainder",
    "right_shift",
    "rint",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinc",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
]


# By their names in NumPy.
UFUNCS: dict[str, _core.ufunc] = {}


def define(name: str, summary: str) -> _core.ufunc:
    UFUNCS[name] = _core.ufunc(name)
    vars(UFUNCS[name]).update(__name__=name, __doc__=summary)
    return UFUNCS[name]


add = define("add", "The sum.")
subtract = define("subtract", "The difference.")
multiply = define("multiply", "The product.")
divide = true_divide = define("divide", "The quotient, in floats.")
floor_divide = define("floor_divide", "The quotient, rounded down.")
remainder = mod = define("remainder", "The remainder, with the sign of the divisor.")
fmod = define("fmod", "The remainder, with the sign of the dividend.")
power = pow = define("power", "The first to the power of the second.")
negative = define("negative", "The negation.")
positive = define("positive", "A copy.")
absolute = abs = define("absolute", "The distance from zero.")
fabs = define("fabs", "The distance from zero, in floats.")
sign = define("sign", "Each element divided by its magnitude, and 0 for 0.")
square = define("square", "Each element times itself.")
reciprocal = define("reciprocal", "One over each element.")
conjugate = conj = define("conjugate", "The complex conjugate.")
floor = define("floor", "Rounded down.")
ceil = define("ceil", "Rounded up.")
trunc = fix = define("trunc", "Rounded towards zero.")
rint = define("rint", "Rounded to the nearest integer, with halves to the even one.")
maximum = define("maximum", "The greater of each pair, or NaN if either is.")
minimum = define("minimum", "The lesser of each pair, or NaN if either is.")
fmax = define("fmax", "The greater of each pair, ignoring NaN.")
fmin = define("fmin", "The lesser of each pair, ignoring NaN.")
bitwise_and = define("bitwise_and", "The bits that both have.")
bitwise_or = define("bitwise_or", "The bits that either has.")
bitwise_xor = define("bitwise_xor", "The bits that just one has.")
invert = bitwise_invert = bitwise_not = define("invert", "Each bit inverted.")
left_shift = bitwise_left_shift = define("left_shift", "The bits shifted left.")
right_shift = bitwise_right_shift = define("right_shift", "The bits shifted right.")
logical_and = define("logical_and", "Whether both are true.")
logical_or = define("logical_or", "Whether either is true.")
logical_xor = define("logical_xor", "Whether just one is true.")
logical_not = define("logical_not", "Whether each is false.")
equal = define("equal", "`x1 == x2`")
not_equal = define("not_equal", "`x1 != x2`")
less = define("less", "`x1 < x2`")
less_equal = define("less_equal", "`x1 <= x2`")
greater = define("greater", "`x1 > x2`")
greater_equal = define("greater_equal", "`x1 >= x2`")
isnan = define("isnan", "Whether each is NaN.")
isinf = define("isinf", "Whether each is infinite.")
isfinite = define("isfinite", "Whether each is neither infinite nor NaN.")
signbit = define("signbit", "Whether the sign bit is set.")
sqrt = define("sqrt", "The square root.")
cbrt = define("cbrt", "The cube root.")
exp = define("exp", "e to the power of each element.")
exp2 = define("exp2", "2 to the power of each element.")
expm1 = define("expm1", "`exp(x) - 1`, accurate near 0.")
log = define("log", "The natural logarithm.")
log2 = define("log2", "The logarithm to base 2.")
log10 = define("log10", "The logarithm to base 10.")
log1p = define("log1p", "`log(1 + x)`, accurate near 0.")
logaddexp = define("logaddexp", "`log(exp(x1) + exp(x2))`, with no overflow.")
sin = define("sin", "The sine.")
cos = define("cos", "The cosine.")
tan = define("tan", "The tangent.")
arcsin = asin = define("arcsin", "The inverse sine.")
arccos = acos = define("arccos", "The inverse cosine.")
arctan = atan = define("arctan", "The inverse tangent.")
arctan2 = atan2 = define("arctan2", "The angle of the point `(x2, x1)`.")
sinh = define("sinh", "The hyperbolic sine.")
cosh = define("cosh", "The hyperbolic cosine.")
tanh = define("tanh", "The hyperbolic tangent.")
arcsinh = asinh = define("arcsinh", "The inverse hyperbolic sine.")
arccosh = acosh = define("arccosh", "The inverse hyperbolic cosine.")
arctanh = atanh = define("arctanh", "The inverse hyperbolic tangent.")
hypot = define("hypot", "`sqrt(x1**2 + x2**2)`, with no overflow.")
copysign = define("copysign", "The first, with the sign of the second.")
nextafter = define("nextafter", "The next float after the first, towards the second.")
degrees = rad2deg = define("degrees", "From radians to degrees.")
radians = deg2rad = define("radians", "From degrees to radians.")

choose = _core.ufunc("where")
from_parts = _core.ufunc("complex")
_angle = _core.ufunc("angle")


def real(x: ArrayLike, /) -> ndarray:
    """A view of the real parts."""
    x = asarray(x)
    return _core.view("split_complex", x, False) if x.dtype.kind == "c" else x


def imag(x: ArrayLike, /) -> ndarray:
    """A view of the imaginary parts. Those of real numbers are zeros, which cannot be written."""
    x = asarray(x)
    if x.dtype.kind == "c":
        return _core.view("split_complex", x, True)
    return _core.view("broadcast", asarray(0, x.dtype, device=x.device), x.shape)


def angle(z: ArrayLike, /, deg: bool = False) -> ndarray:
    """The angle from the positive real axis."""
    return degrees(_angle(z)) if deg else _angle(z)


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: Any = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> ndarray:
    """No less than `min`, and then no greater than `max`."""
    given = result = asarray(x)
    least, greatest = a_min if min is None else min, a_max if max is None else max
    limits = _dtypes.iinfo(given) if given.dtype.kind in "iu" else None
    if least is not None and not (
        limits and type(least) is int and least <= limits.min
    ):
        result = maximum(result, least)
    if greatest is not None and not (
        limits and type(greatest) is int and greatest >= limits.max
    ):
        result = minimum(result, greatest)
    return store(given._cast(given.dtype) if result is given else result, out)


def round(x: ArrayLike, /, decimals: int = 0, out: Any = None) -> ndarray:
    """Rounded to so many decimal places, with halves to the even digit."""
    x = asarray(x)
    if x.dtype.kind in "biu" and decimals >= 0:
        return store(x._cast(x.dtype), out)
    if decimals and x.dtype.kind == "c":
        return store(
            from_parts(round(real(x), decimals), round(imag(x), decimals)), out
        )
    scale = 10.0 ** builtins.abs(decimals)
    result = (
        rint(x)
        if decimals == 0
        else rint(x * scale) / scale
        if decimals > 0
        else rint(x / scale) * scale
    )
    return store(result._cast(x.dtype), out)


around = round


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[ndarray, ndarray]:
    """`floor_divide` and `remainder`."""
    return floor_divide(x1, x2), remainder(x1, x2)


def modf(x: ArrayLike, /) -> tuple[ndarray, ndarray]:
    """The fractional and the whole parts."""
    whole = trunc(multiply(x, 1.0))
    return copysign(choose(isinf(whole), 0, x - whole), whole), whole


def float_power(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """`power`, in at least float64."""
    x1 = asarray(x1)
    return power(x1._cast(_dtypes.promote_types(x1.dtype, _dtypes.float64)), x2)


def heaviside(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """0 below zero, `x2` at zero and 1 above."""
    return choose(equal(x1, 0), x2, maximum(sign(x1), 0.0))


def sinc(x: ArrayLike, /) -> ndarray:
    """`sin(pi x) / (pi x)`"""
    y = multiply(x, math.pi)
    return choose(y == 0, 1, sin(y) / y)


def isposinf(x: ArrayLike, /) -> ndarray:
    """Whether each is positive infinity."""
    return equal(x, math.inf)


def isneginf(x: ArrayLike, /) -> ndarray:
    """Whether each is negative infinity."""
    return equal(x, -math.inf)


def nan_to_num(
    x: ArrayLike,
    /,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> ndarray:
    """With NaN and the infinities replaced, by default by zero and the greatest finite numbers."""
    x = asarray(x)
    if x.dtype.kind == "c":
        result = from_parts(
            *(
                nan_to_num(part, True, nan, posinf, neginf)
                for part in (real(x), imag(x))
            )
        )
    elif x.dtype.kind == "f":
        greatest = _dtypes.finfo(x).max
        result = choose(
            isposinf(x),
            greatest if posinf is None else posinf,
            choose(isnan(x), nan, x),
        )
        result = choose(isneginf(x), -greatest if neginf is None else neginf, result)
    else:
        result = x._cast(x.dtype)
    return store(result, None if copy else x)


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> ndarray:
    """Whether each pair is equal, or finite and within `atol + rtol * abs(b)`."""
    b = (
        b
        if isinstance(b, float | complex)
        else float(b)
        if isinstance(b, int)
        else multiply(b, 1.0)
    )
    result: ndarray = (
        (absolute(subtract(a, b)) <= atol + rtol * builtins.abs(b)) & isfinite(b)
    ) | equal(a, b)
    return result | (isnan(a) & isnan(b)) if equal_nan else result


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a: ArrayLike, b: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have one shape and equal elements."""
    a, b = together([a, b])
    return a.shape == b.shape and bool(
        ((a == b) | (isnan(a) & isnan(b) & equal_nan)).all()
    )


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether its type is complex."""
    return asarray(x).dtype.kind == "c"


def isrealobj(x: ArrayLike) -> bool:
    """Whether its type is not complex."""
    return not iscomplexobj(x)


def isscalar(x: object) -> bool:
    """Whether it is a number, or what NumPy would have given as a scalar."""
    return (
        x._is_scalar
        if isinstance(x, ndarray)
        else isinstance(x, numbers.Number | str | bytes)
    )


@contextlib.contextmanager
def errstate(**actions: str) -> Iterator[None]:
    """NumPy's switch for floating-point warnings. None is ever given here, so asking for an exception is an error."""
    if set(actions.values()) - {"ignore", "warn"}:
        raise NotImplementedError(
            "floating-point exceptions are not detected: test the result with isfinite"
        )
    yield
