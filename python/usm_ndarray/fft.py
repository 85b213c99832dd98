"""Discrete Fourier transforms, in n log n for any length."""

from collections.abc import Sequence

from . import _core, _dtypes
from ._axes import Axes, as_axes, as_axis
from ._conversion import ArrayLike, DTypeLike, asarray
from ._core import ndarray
from ._creation import arange
from ._elementwise import choose
from ._joining import roll

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]


Lengths = Sequence[int | None] | None


def _transform(
    name: str,
    x: ArrayLike,
    lengths: Lengths,
    axes: Sequence[int] | None,
    norm: str | None,
) -> ndarray:
    array = asarray(x)
    if axes is None:
        axes = range(-len(array.shape if lengths is None else lengths), 0)
    found = [as_axis(axis, array.ndim) for axis in axes]
    sizes = []
    for axis, length in zip(
        found, [None] * len(found) if lengths is None else lengths, strict=True
    ):
        is_half = name in ("irfft", "hfft") and axis == found[-1] and length is None
        whole = 2 * (array.shape[axis] - 1) if is_half else array.shape[axis]
        sizes.append(whole if length is None or length == -1 else length)
        if sizes[-1] < 1:
            raise ValueError(f"a transform cannot have {sizes[-1]} points")
    return _core.compute(name, [array], found, sizes, norm or "backward")[0]


def fft(
    x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> ndarray:
    """The discrete Fourier transform, along one axis."""
    return _transform("fft", x, [n], [axis], norm)


def ifft(
    x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> ndarray:
    """The inverse transform, along one axis."""
    return _transform("ifft", x, [n], [axis], norm)


def rfft(
    x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> ndarray:
    """The first half of the transform of a real signal, along one axis."""
    return _transform("rfft", x, [n], [axis], norm)


def irfft(
    x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> ndarray:
    """The real signal that has this first half of a transform, along one axis."""
    return _transform("irfft", x, [n], [axis], norm)


def hfft(
    x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> ndarray:
    """The real transform of a Hermitian signal, from its first half, along one axis."""
    return _transform("hfft", x, [n], [axis], norm)


def ihfft(
    x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> ndarray:
    """The inverse of `hfft`, along one axis."""
    return _transform("ihfft", x, [n], [axis], norm)


def fft2(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
) -> ndarray:
    """`fft` along two axes."""
    return _transform("fft", x, s, axes, norm)


def ifft2(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
) -> ndarray:
    """`ifft` along two axes."""
    return _transform("ifft", x, s, axes, norm)


def rfft2(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
) -> ndarray:
    """`rfft` along two axes."""
    return _transform("rfft", x, s, axes, norm)


def irfft2(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
) -> ndarray:
    """`irfft` along two axes."""
    return _transform("irfft", x, s, axes, norm)


def fftn(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
) -> ndarray:
    """`fft` along several axes."""
    return _transform("fft", x, s, axes, norm)


def ifftn(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
) -> ndarray:
    """`ifft` along several axes."""
    return _transform("ifft", x, s, axes, norm)


def rfftn(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
) -> ndarray:
    """`rfft` along several axes."""
    return _transform("rfft", x, s, axes, norm)


def irfftn(
    x: ArrayLike,
    /,
    s: Lengths = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
) -> ndarray:
    """`irfft` along several axes."""
    return _transform("irfft", x, s, axes, norm)


def _frequencies(terms: ndarray, n: int, d: float, dtype: DTypeLike) -> ndarray:
    return asarray(
        terms._cast(_dtypes.default_float(terms.device)) * (1.0 / (n * d)), dtype
    )


def fftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike = None, device: object = None
) -> ndarray:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart."""
    terms = arange(n, device=device)
    return _frequencies(choose(terms < (n + 1) // 2, terms, terms - n), n, d, dtype)


def rfftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike = None, device: object = None
) -> ndarray:
    """The frequency of each term of `rfft`."""
    return _frequencies(arange(n // 2 + 1, device=device), n, d, dtype)


def _shifted(x: ArrayLike, axes: Axes, sign: int) -> ndarray:
    array = asarray(x)
    found = as_axes(axes, array.ndim)
    return roll(array, [sign * (array.shape[axis] // 2) for axis in found], found)


def fftshift(x: ArrayLike, /, axes: Axes = None) -> ndarray:
    """With the zero frequency rolled to the middle of some axes."""
    return _shifted(x, axes, 1)


def ifftshift(x: ArrayLike, /, axes: Axes = None) -> ndarray:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)
