"""Transforms and factorisations for NumPy, SciPy, JAX, CuPy and PyTorch. Used as programs.py is."""

import importlib
from collections.abc import Callable
from typing import Any

from timing import Setup, program, report

from libraries import PEER, Array, arange, cast, centred32, noise, size, xp

fft: Any = importlib.import_module("scipy.fft") if PEER == "scipy" else xp.fft
THREADS = {"workers": -1} if PEER == "scipy" else {}


def signal(*shape: int) -> Any:
    return cast(centred32(shape, 1, 1.0) + 1j * centred32(shape, 2, 1.0), xp.complex64)


def transform(f: Callable[..., Any], x: Array) -> Setup:
    return lambda x: f(x, **THREADS), x


def matrix() -> Any:
    n = size(1024, 2048)
    return noise((n, n), 1) - 0.5


def positive() -> Any:
    a = matrix()
    at = arange(a.shape[0])
    return a @ a.T + (at[:, None] == at)


@program
def fft_1d() -> Setup:
    return transform(fft.fft, signal(size(1 << 22, 1 << 26)))


@program
def fft_prime() -> Setup:
    return transform(fft.fft, signal(size(262_139, 4_194_301)))


@program
def fft_batched() -> Setup:
    return transform(fft.fft, signal(size(4096, 65_536), 1024))


@program
def fft_2d() -> Setup:
    return transform(fft.fftn, signal(*[size(2048, 8192)] * 2))


@program
def fft_3d() -> Setup:
    return transform(fft.fftn, signal(*[size(128, 512)] * 3))


@program
def rfft_2d() -> Setup:
    return transform(fft.rfftn, centred32((size(2048, 8192),) * 2, 1, 1.0))


@program
def spectral_filter() -> Setup:
    def run(x: Array, gain: Array) -> Any:
        return fft.ifft(fft.fft(x, **THREADS) * gain, **THREADS)

    return run, signal(size(4096, 65_536), 1024), signal(1024)


@program
def solve() -> Setup:
    a = positive()
    return xp.linalg.solve, a, noise((a.shape[0],), 2)


@program
def cholesky() -> Setup:
    return xp.linalg.cholesky, positive()


@program
def qr() -> Setup:
    return xp.linalg.qr, matrix()


@program
def eigh() -> Setup:
    return xp.linalg.eigh, positive()


@program
def svd() -> Setup:
    return xp.linalg.svd, matrix()


@program
def small_solves() -> Setup:
    a = noise((100_000, 4, 4), 1) + 3 * (arange(4)[:, None] == arange(4))
    return xp.linalg.solve, a, noise((100_000, 4, 1), 2)


report({})
