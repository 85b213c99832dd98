"""Special functions, under their names in SciPy."""

from . import _reductions
from ._axes import Axes
from ._conversion import ArrayLike, asarray
from ._core import ndarray
from ._elementwise import define, exp

__all__ = [
    "digamma",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gammaln",
    "i0",
    "i1",
    "j0",
    "j1",
    "k0",
    "k1",
    "logsumexp",
    "ndtr",
    "psi",
    "softmax",
    "y0",
    "y1",
]


erf = define("erf", "The error function.")
erfc = define("erfc", "`1 - erf(x)`, accurate for large `x`.")
erfinv = define("erfinv", "The inverse of the error function.")
gammaln = define("gammaln", "The logarithm of the gamma function's magnitude.")
digamma = psi = define("digamma", "The derivative of `gammaln`.")
j0 = define("j0", "The Bessel function of the first kind of order 0.")
j1 = define("j1", "The Bessel function of the first kind of order 1.")
y0 = define("y0", "The Bessel function of the second kind of order 0.")
y1 = define("y1", "The Bessel function of the second kind of order 1.")
i0 = define("i0", "The modified Bessel function of the first kind of order 0.")
i1 = define("i1", "The modified Bessel function of the first kind of order 1.")
k0 = define("k0", "The modified Bessel function of the second kind of order 0.")
k1 = define("k1", "The modified Bessel function of the second kind of order 1.")


def expit(x: ArrayLike, /) -> ndarray:
    """The logistic function."""
    return 1 / (1 + exp(asarray(x) * -1.0))


def ndtr(x: ArrayLike, /) -> ndarray:
    """The distribution function of the standard normal distribution."""
    return 0.5 * erfc(asarray(x) * -(0.5**0.5))


def logsumexp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """The logarithm of the sum of the exponentials, with no overflow."""
    return _reductions.reduce("logsumexp", x, axis, keepdims)


def softmax(x: ArrayLike, /, axis: Axes = None) -> ndarray:
    """The exponentials, scaled to a sum of 1."""
    powers = exp(x - _reductions.max(x, axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)
