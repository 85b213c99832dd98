"""Random numbers from Philox4x32-10, with NumPy's names but not its sequences. They are not for secrets.

A draw fuses with what reads it, and a seed gives the same integers and uniform floats on every device.
"""

import hashlib
import math
import operator
import os
from typing import Any, TypeAlias

from . import _core, _dtypes, linalg
from ._axes import ShapeLike, as_shape, broadcast_shapes, integers
from ._conversion import ArrayLike, DTypeLike, asarray
from ._core import ndarray
from ._devices import Device, place
from ._elementwise import exp, maximum, sqrt
from ._indexing import take

__all__ = [
    "Generator",
    "RandomState",
    "beta",
    "binomial",
    "chisquare",
    "choice",
    "default_rng",
    "exponential",
    "gamma",
    "laplace",
    "lognormal",
    "multivariate_normal",
    "normal",
    "permutation",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "seed",
    "shuffle",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "uniform",
]


Size: TypeAlias = ShapeLike | None


def _key(seed: Any) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8))
    words = integers(seed)
    if min(words, default=0) < 0:
        raise ValueError("a seed must not be negative")
    if len(words) == 1 and words[0] < 1 << 64:
        return words[0]
    return int.from_bytes(hashlib.sha256(repr(words).encode()).digest()[:8])


class Generator:
    """A source of random arrays, which are on `device`, or else on the default one."""

    def __init__(self, seed: Any = None, *, device: object = None) -> None:
        self._bits, self._device = _core.Philox(_key(seed), 0), device

    def _parameter(self, value: ArrayLike, least: float = -math.inf) -> Any:
        x = (
            value
            if isinstance(value, int | float)
            else asarray(value, device=Device(self._device))
        )
        if least > -math.inf and (
            x < least if isinstance(x, int | float) else (x < least).any()
        ):
            raise ValueError(f"a parameter of the distribution is below {least}")
        return x

    def _shape(self, size: Size, *parameters: Any) -> tuple[int, ...]:
        own = broadcast_shapes(*(getattr(x, "shape", ()) for x in parameters))
        if size is not None and broadcast_shapes(own, size) != as_shape(size):
            raise ValueError(
                f"parameters of shape {own} do not broadcast to the size {size}"
            )
        return own if size is None else as_shape(size)

    def _draw(
        self, name: str, size: Size, *parameters: ArrayLike, dtype: DTypeLike = None
    ) -> ndarray:
        real = (
            _dtypes.default_float(self._device)
            if dtype is None
            else _dtypes.dtype(dtype)
        )
        if real not in (_dtypes.float32, _dtypes.float64):
            raise TypeError(f"a draw is of float32 or float64, not {real}")
        arrays = [asarray(x, real, device=Device(self._device)) for x in parameters]
        return self._bits.draw(
            name, self._shape(size, *arrays), arrays, real, place(self._device)
        )

    def random(self, size: Size = None, dtype: DTypeLike = None) -> ndarray:
        """Uniform over [0, 1)."""
        return self._draw("uniform", size, dtype=dtype)

    def standard_normal(self, size: Size = None, dtype: DTypeLike = None) -> ndarray:
        """Normal, with mean 0 and variance 1."""
        return self._draw("normal", size, dtype=dtype)

    def standard_exponential(
        self, size: Size = None, dtype: DTypeLike = None
    ) -> ndarray:
        """Exponential, with mean 1."""
        return self._draw("exponential", size, dtype=dtype)

    def standard_gamma(
        self, shape: ArrayLike, size: Size = None, dtype: DTypeLike = None
    ) -> ndarray:
        """Gamma, with scale 1."""
        return self._draw("gamma", size, shape, dtype=dtype)

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None
    ) -> ndarray:
        """Uniform over [low, high)."""
        low, high = self._parameter(low), self._parameter(high)
        return asarray(low + (high - low) * self.random(self._shape(size, low, high)))

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None
    ) -> ndarray:
        """Normal, with this mean and standard deviation."""
        loc, scale = self._parameter(loc), self._parameter(scale, 0)
        return asarray(
            loc + scale * self.standard_normal(self._shape(size, loc, scale))
        )

    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None
    ) -> ndarray:
        """The exponential of a normal draw."""
        return exp(self.normal(mean, sigma, size))

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Exponential, with this mean."""
        scale = self._parameter(scale, 0)
        return asarray(scale * self.standard_exponential(self._shape(size, scale)))

    def laplace(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None
    ) -> ndarray:
        """Laplace's distribution: the difference of two exponential draws."""
        loc, scale = self._parameter(loc), self._parameter(scale, 0)
        shape = self._shape(size, loc, scale)
        return asarray(
            loc
            + scale
            * (self.standard_exponential(shape) - self.standard_exponential(shape))
        )

    def gamma(
        self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None
    ) -> ndarray:
        """Gamma, with this shape and scale."""
        shape, scale = self._parameter(shape), self._parameter(scale, 0)
        return asarray(
            scale * self.standard_gamma(shape, self._shape(size, shape, scale))
        )

    def chisquare(self, df: ArrayLike, size: Size = None) -> ndarray:
        """Chi-squared, with so many degrees of freedom."""
        return self.gamma(self._parameter(df) / 2, 2.0, size)

    def standard_t(self, df: ArrayLike, size: Size = None) -> ndarray:
        """Student's t, with so many degrees of freedom."""
        spread = sqrt(self.chisquare(df, size) / df)
        return self.standard_normal(spread.shape) / spread

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> ndarray:
        """Beta, whose mean is `a / (a + b)`."""
        return self._draw("beta", size, a, b)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> ndarray:
        """Poisson's distribution, with this mean."""
        return self._draw("poisson", size, lam)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> ndarray:
        """The successes in `n` trials, each of probability `p`."""
        real, device = _dtypes.default_float(self._device), Device(self._device)
        arrays = [asarray(n, int, device=device), asarray(p, real, device=device)]
        return self._bits.draw(
            "binomial", self._shape(size, *arrays), arrays, real, place(device)
        )

    def multivariate_normal(
        self, mean: ArrayLike, cov: ArrayLike, size: Size = None
    ) -> ndarray:
        """Normal vectors along the last axis, with this mean and covariance."""
        centre = self._parameter(mean)
        values, vectors = linalg.eigh(self._parameter(cov))
        return asarray(
            centre
            + self.standard_normal((*self._shape(size), len(centre)))
            @ (vectors * sqrt(maximum(values, 0))).T
        )

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: DTypeLike = int,
        endpoint: bool = False,
    ) -> ndarray:
        """Uniform integers from `low` up to `high`, or from 0 up to `low`."""
        least, greatest = (
            (0, operator.index(low))
            if high is None
            else (operator.index(low), operator.index(high))
        )
        greatest -= not endpoint
        limits = (
            (0, 1)
            if _dtypes.dtype(dtype).kind == "b"
            else (_dtypes.iinfo(dtype).min, _dtypes.iinfo(dtype).max)
        )
        if not limits[0] <= least <= greatest <= limits[1]:
            raise ValueError(
                f"there are no integers of {_dtypes.dtype(dtype)} from {least} to {greatest}"
            )
        return (
            self._bits.integers(
                greatest - least, self._shape(size), place(self._device)
            )
            + least % (1 << 64)
        )._cast(dtype)

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        """The numbers below `x`, or its slices along an axis, in a random order."""
        array = self._parameter(x)
        if getattr(array, "ndim", 0) == 0:
            return self._draw("permutation", operator.index(array))
        return take(array, self.permutation(array.shape[axis]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Puts the slices of an array, or the items of a list, in a random order."""
        if isinstance(x, list):
            x[:] = [x[at] for at in self.permutation(len(x)).tolist()]
        else:
            x[...] = self.permutation(x, axis).to_device(x.device)

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
    ) -> ndarray:
        """Slices of an array, or numbers below `a`, with probabilities `p` or else equal ones."""
        population, shape = self._parameter(a), self._shape(size)
        is_count = getattr(population, "ndim", 0) == 0
        count = operator.index(population) if is_count else population.shape[axis]
        if not replace and math.prod(shape) > count:
            raise ValueError("cannot take more than the population without replacement")
        if p is None:
            at = (
                self.integers(count, size=shape)
                if replace
                else self.permutation(count)[: math.prod(shape)]
            )
        else:
            weights = asarray(
                p, _dtypes.default_float(self._device), device=Device(self._device)
            )
            if weights.shape != (count,) or not abs(weights.sum() - 1) < 1e-4:
                raise ValueError(
                    "p must have a probability for each item, and they must sum to 1"
                )
            at = self._bits.draw(
                "choice" if replace else "choice_distinct",
                shape,
                [weights],
                weights.dtype,
                place(self._device),
            )
        return (
            at.reshape(shape) if is_count else take(population, at.reshape(shape), axis)
        )


def default_rng(seed: Any = None, *, device: object = None) -> Generator:
    """A generator. With no seed, the system gives one."""
    return seed if isinstance(seed, Generator) else Generator(seed, device=device)


class RandomState(Generator):
    """A generator that also has NumPy's older names."""

    def seed(self, seed: Any = None) -> None:
        """Starts again from a seed."""
        self._bits = _core.Philox(_key(seed), 0)

    def rand(self, *shape: int) -> ndarray:
        """`random`, with a length for each axis."""
        return self.random(shape)

    def randn(self, *shape: int) -> ndarray:
        """`standard_normal`, with a length for each axis."""
        return self.standard_normal(shape)

    randint, random_sample = Generator.integers, Generator.random


_GLOBAL = RandomState()
beta = _GLOBAL.beta
binomial = _GLOBAL.binomial
chisquare = _GLOBAL.chisquare
choice = _GLOBAL.choice
exponential = _GLOBAL.exponential
gamma = _GLOBAL.gamma
laplace = _GLOBAL.laplace
lognormal = _GLOBAL.lognormal
multivariate_normal = _GLOBAL.multivariate_normal
normal = _GLOBAL.normal
permutation = _GLOBAL.permutation
poisson = _GLOBAL.poisson
rand = _GLOBAL.rand
randint = _GLOBAL.randint
randn = _GLOBAL.randn
random = _GLOBAL.random
random_sample = _GLOBAL.random_sample
seed = _GLOBAL.seed
shuffle = _GLOBAL.shuffle
standard_exponential = _GLOBAL.standard_exponential
standard_gamma = _GLOBAL.standard_gamma
standard_normal = _GLOBAL.standard_normal
standard_t = _GLOBAL.standard_t
uniform = _GLOBAL.uniform
