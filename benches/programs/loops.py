"""The programs that suit explicit loops, as an expert would write them for Numba.

`programs.py numba` runs them. Each takes the inputs of the program of its name there.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import prange

Array = Any
parallel: Callable[[Any], Any] = numba.njit(parallel=True)


@parallel
def smooth(to: Array, a: Array) -> None:
    for i in prange(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            around = a[i, j] + a[i, j - 1] + a[i, j + 1] + a[i - 1, j] + a[i + 1, j]
            to[i, j] = 0.2 * around


@parallel
def diffuse(to: Array, a: Array) -> None:
    for i in prange(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            for k in range(1, a.shape[2] - 1):
                c = a[i, j, k]
                to[i, j, k] = (
                    c
                    + 0.125 * (a[i + 1, j, k] - 2.0 * c + a[i - 1, j, k])
                    + 0.125 * (a[i, j + 1, k] - 2.0 * c + a[i, j - 1, k])
                    + 0.125 * (a[i, j, k + 1] - 2.0 * c + a[i, j, k - 1])
                )


def alternate(sweep: Callable[[Array, Array], None], start: Array, steps: int) -> Array:
    a, b = start.copy(), start.copy()
    for _ in range(steps):
        sweep(b, a)
        sweep(a, b)
    return a


@parallel
def mandelbrot(x: Array, y: Array) -> Any:
    z = np.zeros((len(y), len(x)), np.complex128)
    count = np.zeros(z.shape, np.int64)
    for i in prange(len(y)):
        for j in range(len(x)):
            c, w, n = complex(x[j], y[i]), 0j, 0
            while n < 60 and w.real * w.real + w.imag * w.imag < 4.0:
                w, n = w * w + c, n + 1
            z[i, j], count[i, j] = w, n
    return z, count


@parallel
def spmv(x: Array, rows: Array, cols: Array, values: Array) -> Array:
    starts = np.searchsorted(rows, np.arange(len(x) + 1))
    for _ in range(10):
        y = np.empty_like(x)
        for i in prange(len(x)):
            total = 0.0
            for at in range(starts[i], starts[i + 1]):
                total += values[at] * x[cols[at]]
            y[i] = total
        x = y
    return x


@parallel
def pic(x: Array, v: Array) -> Any:
    x, v, cells = x.copy(), v.copy(), 1024
    for _ in range(8):
        rho = np.zeros(cells)
        for i in range(len(x)):
            left = int(x[i])
            rho[left % cells] += 1.0 - (x[i] - left)
            rho[(left + 1) % cells] += x[i] - left
        field = np.cumsum(rho * (cells / len(x)) - 1.0)
        field -= field.mean()
        for i in prange(len(x)):
            at = int(x[i])
            part = x[i] - at
            force = field[at % cells] * (1.0 - part) + field[(at + 1) % cells] * part
            v[i] += 0.1 * force
            x[i] = (x[i] + 0.1 * v[i]) % cells
    return x, v


LOOPS: dict[str, Callable[..., Any]] = {
    "jacobi_2d": lambda start: alternate(smooth, start, 40),
    "heat_3d": lambda start: alternate(diffuse, start, 15),
    "mandelbrot": mandelbrot,
    "spmv": spmv,
    "pic": pic,
}
