"""The functions of whole arrays: reductions, scans, order, indexing, shapes and products."""

from typing import Any

import numpy as np
import scipy.special

from .cases import SPECIAL, Cases, Function, ints
from .fixture import (
    DTYPES,
    FLOATS,
    INTS,
    Array,
    Fixture,
    generator,
    narrow,
    widen,
)


def logsumexp(x: Array, **where: Any) -> Array:
    if x.size == 0:
        return np.logaddexp.reduce(x, **where)
    return scipy.special.logsumexp(x.astype("f8"), **where)


def norm(x: Array, **where: Any) -> Array:
    return np.sqrt(np.sum(np.abs(x) ** 2, **where))


def add_reductions(c: Cases) -> None:
    table: list[tuple[str, str, Function, float]] = [
        ("Numeric", "sum", lambda x, **k: x.sum(**k), 0.25),
        ("Numeric", "product", lambda x, **k: x.prod(**k), 8),
        ("Element", "all", np.all, 0),
        ("Element", "any", np.any, 0),
        ("Element", "count_nonzero", np.count_nonzero, 0),
        ("Ordered", "min", np.min, 0),
        ("Ordered", "max", np.max, 0),
        ("Ordered", "argmin", np.argmin, 0),
        ("Ordered", "argmax", np.argmax, 0),
        ("Inexact", "mean", np.mean, 1),
        ("Inexact", "norm", norm, 2),
        ("Float", "var", np.var, 4),
        ("Float", "std", lambda x, **k: np.std(x, ddof=1, **k), 4),
        ("Float", "logsumexp", logsumexp, 4),
    ]

    def add(
        family: str, name: str, f: Function, ulps: float, x: Array, axis: int
    ) -> None:
        def forms(x: Array, axis: int) -> tuple[Array, ...]:
            return f(x, axis=axis), f(x, axis=axis, keepdims=True)

        c.add(family, f"{name}_axis", forms, [x], axis, ulps=ulps)
        c.add(family, name, lambda x: f(x, axis=None), [x], ulps=ulps)

    for x, axis in c.shapes([np.nan, np.inf, -np.inf, np.inf]):
        for row in table:
            add(*row, x, axis)
    if c.dtype in FLOATS:
        far = narrow([[-np.inf, -np.inf], [1000, 1000], [-1000, -1001]], c.dtype)
        add("Float", "logsumexp", logsumexp, 4, far, 1)
    if c.dtype.name in ("float32", "float64", "complex64"):
        info = np.finfo(c.dtype)
        sizes = [
            info.max / 8,
            info.tiny,
            info.smallest_subnormal,
            np.sqrt(info.tiny) / 3,
        ]
        x = np.outer(sizes, [3, -4]).astype(c.dtype)
        exact = norm(widen(x), axis=1).astype(info.dtype)
        c.fixture.add("Inexact", "norm_axis", [x], [exact, exact[:, None]], [1], ulps=2)

    def all_close(x: Array, y: Array, axis: int) -> tuple[Array, ...]:
        each: Array = np.isclose(x, y, rtol=0.25, atol=1.5)
        return each.all(), each.all(axis), each.all(axis, keepdims=True)

    c.add("Inexact", "all_close", all_close, [c.data(6, 2), c.data(2)], 1)


def descending(x: Array, axis: int, nan_first: bool = False) -> Array:
    """The stable order from the greatest down."""
    rank = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    key = np.where((x != x) & (not nan_first), 1, -rank)
    return np.argsort(key, axis, stable=True)


def add_order(c: Cases) -> None:
    def ordered(x: Array, at: Array, axis: int) -> tuple[Array, ...]:
        return np.take_along_axis(x, at, axis), at

    def sort(x: Array, axis: int) -> tuple[Array, ...]:
        return ordered(x, np.argsort(x, axis, stable=True), axis)

    def first(results: tuple[Array, ...], axis: int, k: int) -> tuple[Array, ...]:
        if k > results[0].shape[axis]:
            raise ValueError(k)
        return tuple(np.take(x, np.arange(k), axis) for x in results)

    def top_k(x: Array, axis: int, k: int) -> tuple[Array, ...]:
        return first(ordered(x, descending(x, axis, True), axis), axis, k)

    def unique_all(x: Array) -> tuple[Array, ...]:
        _, *rest = np.unique_all(x)
        return x.ravel()[rest[0]], *rest

    for x, axis in c.shapes([np.nan, np.inf, -np.inf, np.inf, -np.inf]):
        c.add("Numeric", "cumsum", lambda x, a: x.cumsum(a), [x], axis, ulps=0.25)
        c.add("Numeric", "cumprod", lambda x, a: x.cumprod(a), [x], axis, ulps=8)
        c.add(
            "Float", "cumulative_logsumexp", np.logaddexp.accumulate, [x], axis, ulps=8
        )
        for n in (0, 1, 2, 5) if c.has_all_shapes and axis < x.ndim else (2,):
            c.add("Numeric", "diff", np.diff, [x], n, axis)
    for x, axis in c.shapes(SPECIAL * 2):
        c.add("Ordered", "sort", sort, [x], axis)
        c.add(
            "Ordered",
            "sort_descending",
            lambda x, a: ordered(x, descending(x, a), a),
            [x],
            axis,
        )
        for k in (0, 3) if c.has_all_shapes else (3,):
            c.add("Ordered", "top_k", top_k, [x], axis, k)
            c.add(
                "Ordered",
                "bottom_k",
                lambda x, a, k: first(sort(x, a), a, k),
                [x],
                axis,
                k,
            )
        c.add("Ordered", "unique_all", unique_all, [x])
        c.add("Ordered", "unique_values", lambda x: unique_all(x)[0], [x])
        c.add("Ordered", "unique_counts", lambda x: unique_all(x)[::3], [x])
        c.add("Ordered", "unique_inverse", lambda x: unique_all(x)[::2], [x])
        probes = c.data(3, 4, special=SPECIAL)
        c.add("Ordered", "isin", np.isin, [probes, x])
        line = narrow(np.sort(widen(x), None), c.dtype)
        c.add(
            "Ordered",
            "searchsorted",
            lambda x, v: (x.searchsorted(v), x.searchsorted(v, "right")),
            [line, probes],
        )
    if c.dtype in INTS:
        for values in ([3, 0, 3, 7, 1, 3], [0], [], [2, -1])[
            : 3 + (c.dtype.kind == "i")
        ]:
            x = np.array(values, c.dtype)
            weights = np.arange(len(x), dtype="f4") / 4 - 0.5
            for bins in (0, 10) if c.has_all_shapes else (0,):
                c.add(
                    "Integer",
                    "bincount",
                    lambda x, w, n: (
                        np.bincount(x.astype("i8"), None, n),
                        np.bincount(x.astype("i8"), w.astype("f8"), n).astype("f8"),
                    ),
                    [x, weights],
                    bins,
                )


def add_indexing(c: Cases) -> None:
    def put(x: Array, at: Array, values: Array, axis: int) -> Array:
        np.moveaxis(x, axis, 0)[at] = np.moveaxis(values, axis, 0)
        return x

    def scatter_add(x: Array, at: Array, values: Array, axis: int) -> Array:
        np.add.at(np.moveaxis(x, axis, 0), at, np.moveaxis(values, axis, 0))
        return x

    def put_along_axis(x: Array, at: Array, values: Array, axis: int) -> Array:
        np.put_along_axis(x, at, values, axis)
        return x

    def place(x: Array, mask: Array, values: Array) -> Array:
        np.place(x, mask, values)
        return x

    for x, axis in c.shapes():
        n, rng = x.shape[axis % x.ndim], generator(x.shape, axis)
        lines = [rng.integers(-n, n, 6)] if n else []
        if c.has_all_shapes:
            lines += [ints(), ints(0, n), ints(-n - 1)] if x.size or not n else [ints()]
        for at in lines:
            shape = [len(at) if i == axis else m for i, m in enumerate(x.shape)]
            values = c.data(*shape)
            c.add("Element", "select", np.take, [x, at], axis)
            c.add("Element", "put", put, [x, at, values], axis)
            c.add(
                "Numeric", "scatter_add", scatter_add, [x, at, values], axis, ulps=0.25
            )
            each = rng.choice(at, shape) if len(at) else np.zeros(shape, "i8")
            c.add("Element", "take_along_axis", np.take_along_axis, [x, each], axis)
            c.add("Element", "put_along_axis", put_along_axis, [x, each, values], axis)
        for share in (0.6, 0, 1) if c.has_all_shapes else (0.6,):
            mask = rng.random(x.shape) < share
            c.add("Element", "extract", lambda x, mask: x[mask], [x, mask])
            c.add("Element", "place", place, [x, mask, c.data(3)])
        c.add("Element", "nonzero", np.nonzero, [x])
        c.add("Element", "repeat_each", np.repeat, [x, rng.integers(0, 3, n)], axis)
    x = c.data(3)
    if c.has_all_shapes:
        c.add("Element", "nonzero", np.nonzero, [c.data()])
        c.add("Element", "place", place, [x, np.ones(3, bool), c.data(0)])
        for counts in (ints(2), ints(0), ints(1, -1, 1), ints(1, 1)):
            c.add("Element", "repeat_each", np.repeat, [x, counts], 0)
        grid = c.data(3, 4)
        c.add("Element", "take_along_axis", np.take_along_axis, [grid, ints([3, 0])], 1)
        c.add(
            "Element",
            "put_along_axis",
            put_along_axis,
            [grid, ints([3, 0]), c.data()],
            1,
        )


def add_shapes(c: Cases) -> None:
    def pad(mode: Any) -> Function:
        def f(x: Array, *widths: int) -> Array:
            more = {"constant_values": 1} if mode == "constant" else {}
            return np.pad(x, np.reshape(widths, (-1, 2)), mode, **more)  # type: ignore

        return f

    for x, axis in c.shapes():
        for shift in (2, -43, 0) if c.has_all_shapes else (2,):
            c.add("Element", "roll", np.roll, [x], shift, axis)
        for count in (2, 1, 0) if c.has_all_shapes else (2,):
            c.add("Element", "repeat", np.repeat, [x], count, axis)
            c.add(
                "Element",
                "tile",
                lambda x, *n: np.tile(x, n),
                [x],
                *[count, 1, 2][: x.ndim],
            )
        for k in (0, -1, 2, 9) if c.has_all_shapes else (-1,):
            if x.ndim > 1:
                c.add("Element", "tril", np.tril, [x], k)
                c.add("Element", "triu", np.triu, [x], k)
        other = c.data(*(2 if i == axis else n for i, n in enumerate(x.shape)))
        c.add(
            "Element",
            "concatenate",
            lambda x, y, a: np.concat([x, y, x], a),
            [x, other],
            axis,
        )
        c.add(
            "Element", "stack", lambda x, y, a: np.stack([x, y], a), [x, x[::-1]], axis
        )
        c.add("Element", "like", lambda x: (np.zeros_like(x), np.ones_like(x)), [x])
    pads: list[tuple[Array, tuple[int, ...]]] = [(c.data(2, 3), (1, 0, 2, 1))]
    if c.has_all_shapes:
        pads += [(c.data(n), (7, 8)) for n in (0, 1, 2, 3)]
        pads += [(c.data(0, 2), (0, 0, 1, 1)), (c.data(2), (0, 0))]
    for x, widths in pads:
        for mode in ("constant", "edge", "reflect", "symmetric", "wrap"):
            c.add("Element", f"pad {mode}", pad(mode), [x], *widths)
    for n in (3, 0, 1) if c.has_all_shapes else (3,):
        x = c.data(n)
        c.add("Element", "from_diag", np.diag, [x])
        c.add(
            "Element",
            "eye",
            lambda x, n, m, k: np.eye(n, m, k, x.dtype),
            [x],
            n,
            4,
            n - 2,
        )
        c.add(
            "Element",
            "meshgrid",
            lambda x, y: (*np.meshgrid(x, y), *np.meshgrid(x, y, indexing="ij")),
            [x, c.data(2)],
        )


def add_spaces(c: Cases) -> None:
    for n in (7, 0, 1, 2):
        ends = [narrow([-1.5, 3], c.dtype)]
        c.add(
            "Float",
            "linspace",
            lambda x, n: np.linspace(x[0], x[1], n),
            ends,
            n,
            ulps=4,
        )
        c.add(
            "Float",
            "logspace",
            lambda x, n: np.logspace(x[0], x[1], n, base=3),
            ends,
            n,
            ulps=16,
        )
        for pair in ([0.75, 1000], [-8, -0.5]):
            ends = [narrow(pair, c.dtype)]
            c.add(
                "Float",
                "geomspace",
                lambda x, n: np.geomspace(x[0], x[1], n),
                ends,
                n,
                ulps=16,
            )


def add_products(c: Cases) -> None:
    def tensordot(x: Array, y: Array, *axes: int) -> Array:
        return np.tensordot(x, y, (axes[::2], axes[1::2]))

    pairs: list[tuple[tuple[int, ...], ...]] = [((2, 3, 20), (20, 2))]
    if c.has_all_shapes:
        pairs += [
            ((5,), (5,)),
            ((3, 5), (5,)),
            ((5,), (2, 5, 3)),
            ((2, 1, 2, 3), (3, 3, 2)),
        ]
        pairs += [((3, 0), (0, 2)), ((0, 20), (20, 2)), ((0,), (0,)), ((3, 1), (1, 2))]
        pairs += [
            ((2, 3), (2, 3)),
            ((), (2,)),
            ((2, 2, 2), (3, 2, 2)),
            ((0, 9, 20), (20, 9)),
        ]
    for left, right in pairs:
        c.add("Numeric", "dot", np.matmul, [c.data(*left), c.data(*right)], ulps=0.25)
    pairs = [((2, 1, 5), (3, 5))]
    if c.has_all_shapes:
        pairs += [((4,), (4,)), ((2, 0), (0,)), ((2, 3), (1,))]
    for left, right in pairs:
        inputs = [c.data(*left), c.data(*right)]
        c.add("Numeric", "vecdot", np.vecdot, inputs, ulps=0.25)
        c.add("Numeric", "outer", np.outer, [x[..., :2] for x in inputs], ulps=0.25)
    sums = [(0, 1, 2, 0), (), (1, 0), (0, 1)]
    for axes in sums if c.has_all_shapes else sums[:1]:
        inputs = [c.data(3, 2, 4), c.data(4, 3)]
        c.add("Numeric", "tensordot", tensordot, inputs, *axes, ulps=0.25)


def add_cases(fixture: Fixture) -> None:
    for dtype in DTYPES:
        cases = Cases(fixture, dtype)
        for add in (add_reductions, add_order, add_indexing, add_shapes, add_products):
            add(cases)
        if dtype in FLOATS:
            add_spaces(cases)
