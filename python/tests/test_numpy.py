"""Each line of a listing runs on NumPy and on us, and must give the same result or exception."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from common import assert_same

import usm_ndarray as xp


def lines(name):
    text = (Path(__file__).parent / name).read_text()
    return [line for line in text.split("\n") if line and not line.startswith("#")]


def names(module):
    rng = np.random.default_rng(0)
    arrays = {
        "v": rng.normal(size=6),
        "w": rng.uniform(1, 2, 6),
        "a": rng.normal(size=(4, 6)),
        "s": rng.normal(size=(4, 4)) + 4 * np.eye(4),
        "t": rng.normal(size=(2, 3, 4)),
        "f": rng.normal(size=6).astype(np.float32),
        "z": rng.normal(size=6) + 1j * rng.normal(size=6),
        "i": np.array([3, 0, 3, 1, 2, 1]),
        "u": np.array([200, 100, 7, 0, 255, 3], np.uint8),
        "b": np.array([True, False, True, True, False, False]),
        "g": np.array([1, np.nan, -np.inf, 4, np.nan, 2.5]),
    }
    return {"np": module, "numpy": np} | {
        name: module.array(x) for name, x in arrays.items()
    }


def run(source, module):
    """The value of the last statement."""
    *statements, last = source.split("; ")
    scope = names(module)
    with warnings.catch_warnings(action="ignore"):
        exec("\n".join(statements), scope)
        return eval(last, scope)


@pytest.mark.parametrize("source", lines("results.txt"))
def test_results(source):
    assert_same(run(source, xp), run(source, np), slack=8)


@pytest.mark.parametrize("source", lines("errors.txt"))
def test_errors_come_on_their_own_line(source):
    with pytest.raises(Exception) as theirs:
        exec(source, names(np))
    expected = [cls for cls in theirs.type.__mro__ if cls.__module__ == "builtins"]
    with pytest.raises(expected[0]) as ours:
        exec(source, names(xp))
    if theirs.type in (np.exceptions.AxisError, np.linalg.LinAlgError):
        assert isinstance(ours.value, theirs.type)
    assert_same(xp.arange(3) + 1, np.arange(3) + 1)
