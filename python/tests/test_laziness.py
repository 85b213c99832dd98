"""Operations fuse until a value is needed, and only time and memory show it."""

import random

import numpy as np
import pytest
from common import IS_NATIVE, assert_same, counting

import usm_ndarray as xp

# Small arrays on the host are computed at once.
LARGE = 100_000


def statement(rng, side):
    """Every name is a square matrix, and perhaps a view of another."""
    x, y, z = (rng.choice("abcde") for _ in range(3))
    i, j, n = rng.randrange(side), rng.randrange(side), rng.randint(1, 3)
    return rng.choice(
        [
            f"{x} = {y} + {z}",
            f"{x} = ({y} - {z}.T * {n}) % 17",
            f"{x} = {y}.T",
            f"{x} = {y}[::-1]",
            f"{x} = {y}",
            f"{x} = {y}.copy()",
            f"{x} = m.zeros_like({y})",
            f"{x} = {y}[{i}] + {z}[:, {j}, None]",
            f"{x} = ({y} + {z}.sum(0)) % 19",
            f"{x} = {y}.cumsum(1) % 23",
            f"{x} = {y}[m.arange({side}) // 2]",
            f"{x} = {y} + {z}[{i}, {j}]",
            f"{x} = m.where({y} > {n}, {z}, {n})",
            f"{x} += {y}",
            f"{x} %= 13",
            f"{x}[...] = {y}",
            f"{x}[{n}:] = {y}[:-{n}] + 1",
            f"{x}[{i}] -= {y}[:, {j}]",
            f"{x}[{i}, {j}] = {n}",
            f"{x}[{i}, {j}] += {y}[{j}, {i}]",
            f"{x}[[{i}, {j}]] = {n}",
            f"{x}[{y} > {n}] = {n}",
            f"mask = {y} > {n}; {x}[mask] = {z}[mask] + 1",
            f"held.append({x}[{y} > {n}])",
            f"held.append({x}[{i}, {j}])",
            f"held.append({x}[{i}])",
            f"held.append({x} * 2)",
            f"held.append(float({x}.max()))",
            f"m.subtract({y}, {z}, out={x})",
        ]
    )


@pytest.mark.parametrize("seed", range(150 if IS_NATIVE else 2))
def test_a_random_program_of_views_and_writes(seed):
    rng = random.Random(seed)
    side, dtype = rng.choice([4, 50, 200]), rng.choice(["float64", "int64"])
    start = np.random.default_rng(seed).integers(0, 5, (5, side, side)).astype(dtype)
    source = "\n".join(statement(rng, side) for _ in range(40))
    results = []
    for m in (xp, np):
        scope = {"m": m, "held": []} | dict(
            zip("abcde", map(m.array, start), strict=True)
        )
        exec(source, scope)
        results.append([scope[name] for name in ["held", *"abcde"]])
    assert_same(*results, slack=0)


def test_a_formula_is_one_kernel():
    x = xp.array(np.linspace(0, 1, LARGE))
    with counting() as launches:
        y = xp.exp(-x * x / 2) * xp.sin(x) + 1
    assert launches == [1]
    assert_same(y[-1], np.exp(-0.5) * np.sin(1) + 1)


def test_an_update_through_a_mask_is_one_kernel():
    start = np.linspace(-2, 2, LARGE) * (1 + 1j)
    z, c, m = xp.array(start), xp.array(start / 3), xp.array(abs(start) < 1)
    with counting() as launches:
        z[m] = z[m] ** 2 + c[m]
    assert launches == [1]
    assert_same(z, np.where(abs(start) < 1, start**2 + start / 3, start))


def test_a_named_value_is_computed_once():
    x = xp.array(np.ones((300, 300)))
    with counting() as alone:
        y = x @ x
    with counting() as later:
        float(y.sum()), float(y.max())
    with counting() as together:
        y = x @ x
        assert (float(y.sum()), float(y.max())) == (300**3, 300)
    assert together[0] <= alone[0] + later[0]


@pytest.mark.parametrize(
    "body",
    [
        "x = x + 1",
        "x += 1",
        "x = x + xp.array(ones)",
        "x[x >= 0] += 1",
        "x = xp.roll(x, 1) + 1",
        "x = xp.maximum(x, x.mean()) + 1",
    ],
)
def test_a_long_loop_has_bounded_memory(body):
    device, steps = xp.Device(), 3000 if IS_NATIVE else 600
    scope = {"xp": xp, "x": xp.zeros(LARGE), "ones": np.ones(LARGE)}
    before, most = device.stats()["bytes_in_use"], 0
    for _ in range(steps):
        exec(body, scope)
        most = max(most, device.stats()["bytes_in_use"] - before)
    assert most < 40 * 8 * LARGE
    assert_same(scope["x"], np.full(LARGE, float(steps)))


def test_a_loop_compiles_a_bounded_number_of_kernels():
    def loop(steps):
        x = xp.zeros(LARGE)
        for step in range(steps):
            x = x * 0.5 + (step + 0.5)
        return x

    loop(2000).sum().item()
    with counting("compiles") as compiles:
        x = loop(5000)
    assert compiles[0] <= 3
    assert_same(x[0], np.float64(2 * 4999 - 1))


def test_a_write_by_another_library_changes_no_earlier_result():
    theirs = np.ones(LARGE)
    doubled = xp.asarray(theirs) * 2
    theirs[:] = 7
    assert_same(doubled, np.full(LARGE, 2.0))

    ours = xp.ones(LARGE, usm_type="shared")
    before = ours + 1
    lent = np.asarray(ours)
    during = ours + 2
    lent[:] = 7
    assert [float(x[-1]) for x in (before, during, ours)] == [2, 3, 7]
    ours += 1
    assert lent[-1] == 8
