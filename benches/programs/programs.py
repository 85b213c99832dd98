"""The programs for NumPy, JAX, CuPy and PyTorch. torch.compile compiles the functions marked @step.

Usage: programs.py numpy|numba|usm_ndarray[:gpu]|cupy|jax.jit[:gpu]|torch[:gpu]|torch.compile[:gpu]|torch.graphs:gpu [NAME...]

It prints a line of JSON for each program, and exits with 3 if the library is not installed.
"""

import importlib
from typing import Any

from timing import Setup, program, report

from libraries import (
    JAX,
    PEER,
    Array,
    add_at,
    arange,
    array,
    at_least,
    bincount,
    cast,
    centred32,
    copy,
    f32,
    f64,
    i64,
    loop,
    noise,
    put,
    s_,
    size,
    smallest,
    step,
    xp,
    zeros,
)


def softmax(x: Array) -> Any:
    e = xp.exp(x - xp.amax(x, -1)[..., None])
    return e / e.sum(-1)[..., None]


@program
def jacobi_2d() -> Setup:
    n, steps = size((700, 40), (4096, 25))

    def smooth(a: Array) -> Any:
        return 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
        )

    @step
    def advance(a: Array, b: Array) -> Any:
        b = put(b, s_[1:-1, 1:-1], smooth(a))
        return put(a, s_[1:-1, 1:-1], smooth(b)), b

    def run(a: Array) -> Any:
        return loop(0, steps, lambda _, s: advance(*s), (copy(a), copy(a)))[0]

    return run, noise((n, n), 1)


@program
def heat_3d() -> Setup:
    n, steps = size((80, 15), (256, 10))

    def diffuse(a: Array) -> Any:
        c = a[1:-1, 1:-1, 1:-1]
        return (
            c
            + 0.125 * (a[2:, 1:-1, 1:-1] - 2.0 * c + a[:-2, 1:-1, 1:-1])
            + 0.125 * (a[1:-1, 2:, 1:-1] - 2.0 * c + a[1:-1, :-2, 1:-1])
            + 0.125 * (a[1:-1, 1:-1, 2:] - 2.0 * c + a[1:-1, 1:-1, :-2])
        )

    @step
    def advance(a: Array, b: Array) -> Any:
        b = put(b, s_[1:-1, 1:-1, 1:-1], diffuse(a))
        return put(a, s_[1:-1, 1:-1, 1:-1], diffuse(b)), b

    def run(a: Array) -> Any:
        return loop(0, steps, lambda _, s: advance(*s), (copy(a), copy(a)))[0]

    return run, noise((n, n, n), 1)


@program
def hdiff() -> Setup:
    ni, nj, nk = size((256, 256, 80), (1024, 1024, 128))

    @step
    def run(u: Array, coeff: Array) -> Any:
        lap = 4.0 * u[1:-1, 1:-1] - (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        )
        fx = lap[1:, 1:-1] - lap[:-1, 1:-1]
        fx = xp.where(fx * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0.0, fx)
        fy = lap[1:-1, 1:] - lap[1:-1, :-1]
        fy = xp.where(fy * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0.0, fy)
        return u[2:-2, 2:-2] - coeff * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])

    return run, noise((ni + 4, nj + 4, nk), 1), noise((ni, nj, nk), 2)


@program
def cavity_flow() -> Setup:
    n, steps, sweeps = size((61, 100, 50), (101, 40, 50))
    h, dt, nu = 2.0 / (n - 1), 0.0005, 0.1
    inner = s_[1:-1, 1:-1]

    def ddx(a: Array) -> Any:
        return (a[1:-1, 2:] - a[1:-1, :-2]) / (2 * h)

    def ddy(a: Array) -> Any:
        return (a[2:, 1:-1] - a[:-2, 1:-1]) / (2 * h)

    def around(a: Array) -> Any:
        return a[1:-1, 2:] + a[1:-1, :-2] + a[2:, 1:-1] + a[:-2, 1:-1]

    def carried(a: Array, u: Array, v: Array) -> Any:
        c = a[1:-1, 1:-1]
        upwind = u[1:-1, 1:-1] * (c - a[1:-1, :-2]) + v[1:-1, 1:-1] * (c - a[:-2, 1:-1])
        return c - dt / h * upwind + nu * dt / (h * h) * (around(a) - 4.0 * c)

    @step
    def source(u: Array, v: Array) -> Any:
        ux, uy, vx, vy = ddx(u), ddy(u), ddx(v), ddy(v)
        return (ux + vy) / dt - ux * ux - 2.0 * uy * vx - vy * vy

    @step
    def relax(p: Array, b: Array) -> Any:
        p = put(p, inner, 0.25 * (around(p) - h * h * b))
        p = put(p, s_[:, -1], p[:, -2])
        p = put(p, s_[0, :], p[1, :])
        p = put(p, s_[:, 0], p[:, 1])
        return put(p, s_[-1, :], 0.0)

    @step
    def move(u: Array, v: Array, p: Array) -> Any:
        un, vn = carried(u, u, v) - dt * ddx(p), carried(v, u, v) - dt * ddy(p)
        return put(u, inner, un), put(v, inner, vn)

    def advance(_: int, state: Any) -> Any:
        u, v, p = state
        b = source(u, v)
        p = loop(0, sweeps, lambda _, p: relax(p, b), p)
        return (*move(u, v, p), p)

    def run(still: Array) -> Any:
        return loop(
            0,
            steps,
            advance,
            (put(copy(still), s_[-1, :], 1.0), copy(still), copy(still)),
        )

    return run, zeros((n, n))


@program
def mandelbrot() -> Setup:
    nx, ny, steps = size((640, 512, 60), (4096, 2048, 60))

    @step
    def advance(z: Array, count: Array, c: Array) -> Any:
        alive = xp.abs(z) < 2.0
        return xp.where(alive, z * z + c, z), count + cast(alive, i64)

    def run(x: Array, y: Array) -> Any:
        c = x + 1j * y[:, None]
        return loop(
            0,
            steps,
            lambda _, s: advance(*s, c),
            (xp.zeros_like(c), zeros((ny, nx), i64)),
        )

    return run, arange(nx, f64) * (3.0 / nx) - 2.2, arange(ny, f64) * (2.5 / ny) - 1.25


@program
def arc_distance() -> Setup:
    n = size(3_000_000, 150_000_000)

    @step
    def run(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Any:
        a = (
            xp.sin((lat2 - lat1) / 2) ** 2
            + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
        )
        return 2 * xp.arctan2(xp.sqrt(a), xp.sqrt(1 - a))

    return (run, *(noise((n,), seed) for seed in (1, 2, 3, 4)))


@program
def gemver() -> Setup:
    n = size(4000, 20000)

    @step
    def run(
        a: Array, u1: Array, v1: Array, u2: Array, v2: Array, y: Array, z: Array
    ) -> Any:
        a = a + xp.outer(u1, v1) + xp.outer(u2, v2)
        x = 1.2 * (y @ a) + z
        return 1.5 * (a @ x), x

    return (run, noise((n, n), 1), *(noise((n,), seed) - 0.5 for seed in range(2, 8)))


@program
def atax() -> Setup:
    m, n, steps = size((4000, 5000, 10), (18000, 20000, 10))

    @step
    def advance(x: Array, a: Array) -> Any:
        y = (a @ x) @ a
        return y / xp.linalg.norm(y)

    def run(a: Array, x: Array) -> Any:
        return loop(0, steps, lambda _, x: advance(x, a), x)

    return run, noise((m, n), 1) - 0.5, noise((n,), 2)


@program
def correlation() -> Setup:
    n, m = size((5000, 1200), (32768, 4096))

    @step
    def run(data: Array) -> Any:
        centred = data - data.mean(0)
        cov = centred.T @ centred / (n - 1)
        spread = xp.sqrt(xp.diag(cov))
        return cov, cov / xp.outer(spread, spread)

    return run, noise((n, m), 1)


@program
def gramschmidt() -> Setup:
    m, n = size((700, 500), (4096, 1024))

    @step
    def normalise(column: Array) -> Any:
        length = xp.linalg.norm(column)
        return length, column / length

    @step
    def deflate(rest: Array, unit: Array) -> Any:
        row = unit @ rest
        rest -= xp.outer(unit, row)
        return row

    def advance(k: int, state: Any) -> Any:
        a, q, r = state
        length, unit = normalise(a[:, k])
        if JAX:  # shapes cannot shrink within fori_loop, so mask
            row = xp.where(arange(n) > k, unit @ a, 0.0)
            a, r = a - xp.outer(unit, row), put(r, k, row)
        elif k + 1 < n:
            r[k, k + 1 :] = deflate(a[:, k + 1 :], unit)
        return a, put(q, s_[:, k], unit), put(r, s_[k, k], length)

    def run(a: Array) -> Any:
        return loop(0, n, advance, (copy(a), zeros((m, n)), zeros((n, n))))[1:]

    return run, noise((m, n), 1) - 0.5


@program
def mlp() -> Setup:
    batch, inputs, hidden, classes = size(
        (1024, 1024, 2048, 1000), (16384, 4096, 4096, 1000)
    )

    @step
    def run(
        x: Array, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array
    ) -> Any:
        x = at_least(x @ w1 + b1, 0.0)
        x = at_least(x @ w2 + b2, 0.0)
        return softmax(x @ w3 + b3)

    return (
        run,
        centred32((batch, inputs), 1, 2.0),
        centred32((inputs, hidden), 2, 0.125),
        centred32((hidden,), 3, 1.0),
        centred32((hidden, hidden), 4, 0.125),
        centred32((hidden,), 5, 1.0),
        centred32((hidden, classes), 6, 0.125),
        centred32((classes,), 7, 1.0),
    )


@program
def conv2d() -> Setup:
    batch, side, cin, cout = size((32, 64, 32, 64), (128, 128, 64, 64))

    @step
    def run(x: Array, w: Array, bias: Array) -> Any:
        out = zeros((batch, side, side, cout), f32)
        for i in range(3):
            for j in range(3):
                out += x[:, i : i + side, j : j + side, :] @ w[i, j]
        return out + bias

    return (
        run,
        centred32((batch, side + 2, side + 2, cin), 1, 2.0),
        centred32((3, 3, cin, cout), 2, 0.25),
        centred32((cout,), 3, 1.0),
    )


@program
def spmv() -> Setup:
    """Rows of 8, 16 and 24 entries, in order."""
    n, steps = size((150_000, 10), (3_000_000, 10))
    i = arange(16 * n)
    rows = i // 48 * 3 + cast(i % 48 >= 8, i64) + cast(i % 48 >= 24, i64)

    @step
    def advance(x: Array, rows: Array, cols: Array, values: Any) -> Any:
        return bincount(rows, values * x[cols], n)

    def run(x: Array, rows: Array, cols: Array, values: Any) -> Any:
        return loop(0, steps, lambda _, x: advance(x, rows, cols, values), x)

    return (
        run,
        noise((n,), 1),
        rows,
        cast(noise((16 * n,), 2) * n, i64),
        noise((16 * n,), 3) / 8,
    )


@program
def kmeans() -> Setup:
    n, features, k, steps = size((100_000, 16, 32, 8), (2_000_000, 16, 32, 10))

    @step
    def advance(centres: Array, points: Array) -> Any:
        labels = ((centres * centres).sum(1) - 2.0 * (points @ centres.T)).argmin(1)
        sums = add_at(xp.zeros_like(centres), labels, points)
        return sums / at_least(bincount(labels, None, k), 1)[:, None]

    def run(points: Array) -> Any:
        return loop(0, steps, lambda _, c: advance(c, points), copy(points[:k]))

    return run, noise((n, features), 1)


@program
def lbm() -> Setup:
    n, steps = size((256, 30), (2048, 20))
    omega = 1.2
    shifts = [
        (0, 0),
        (1, 0),
        (0, 1),
        (-1, 0),
        (0, -1),
        (1, 1),
        (-1, 1),
        (-1, -1),
        (1, -1),
    ]
    w = array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)[:, None, None]
    cx = array([float(x) for x, _ in shifts])[:, None, None]
    cy = array([float(y) for _, y in shifts])[:, None, None]

    @step
    def advance(f: Array, w: Array, cx: Array, cy: Array) -> Any:
        rho = f.sum(0)
        ux, uy = (f * cx).sum(0) / rho, (f * cy).sum(0) / rho
        cu = 3.0 * (cx * ux + cy * uy)
        settled = w * rho * (1.0 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
        f = f + omega * (settled - f)
        return xp.stack([xp.roll(f[i], shifts[i], (0, 1)) for i in range(9)])

    def run(f: Array, w: Array, cx: Array, cy: Array) -> Any:
        return loop(0, steps, lambda _, f: advance(f, w, cx, cy), f) - w

    return run, w * (0.9 + 0.2 * noise((9, n, n), 1)), w, cx, cy


@program
def pic() -> Setup:
    """Electrostatic, periodic, in one dimension, with linear weights. Lengths are in cells."""
    n, cells, steps = size((1_000_000, 1024, 8), (20_000_000, 4096, 10))
    dt = 0.1

    @step
    def advance(x: Array, v: Array) -> Any:
        whole = xp.floor(x)
        part = x - whole
        left = cast(whole, i64) % cells
        right = (left + 1) % cells
        rho = add_at(add_at(zeros((cells,)), left, 1.0 - part), right, part)
        field = xp.cumsum(rho * (cells / n) - 1.0, 0)
        field = field - field.mean()
        v = v + dt * (field[left] * (1.0 - part) + field[right] * part)
        return (x + dt * v) % cells, v

    def run(x: Array, v: Array) -> Any:
        return loop(0, steps, lambda _, s: advance(*s), (x, v))

    return run, noise((n,), 1) * cells, (noise((n,), 2) - 0.5) * 512


@program
def knn() -> Setup:
    n, queries, features = size((30_000, 512, 32), (65_536, 1024, 32))

    @step
    def run(points: Array, target: Array, asked: Array) -> Any:
        square = (
            (asked * asked).sum(1)[:, None]
            + (points * points).sum(1)
            - 2.0 * (asked @ points.T)
        )
        nearest, at = smallest(square, 10)
        return xp.sqrt(nearest), target[at].mean(1)

    return (
        run,
        centred32((n, features), 1, 2.0),
        centred32((n,), 2, 2.0),
        centred32((queries, features), 3, 2.0),
    )


report(importlib.import_module("loops").LOOPS if PEER == "numba" else {})
