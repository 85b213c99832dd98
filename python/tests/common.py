"""What the tests share. They run on the default device, which `USM_DEVICE` chooses."""

import contextlib
import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

import usm_ndarray as xp

IS_NATIVE = xp.Device().filter_string.startswith("native")
IS_CUDA = xp.Device().filter_string.startswith("cuda")


def need(name):
    """A package. Without it the test is skipped, unless `USM_TEST_REQUIRE` lists it."""
    if name.partition(".")[0] in os.environ.get("USM_TEST_REQUIRE", "").split(","):
        return importlib.import_module(name)
    return pytest.importorskip(name)


def assert_same(found, expected, *, slack=1):
    """The same shapes and types, and the same values up to rounding."""
    if isinstance(expected, tuple | list):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, slack=slack)
        return
    if not hasattr(expected, "shape"):
        assert found == expected
        return
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "fc":
        tolerance = slack * 64 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(found, expected)


@contextlib.contextmanager
def counting(name="launches"):
    """Gives a list, which gets the growth of one of the device's counters."""
    xp.synchronize()
    before, growth = xp.Device().stats()[name], []
    yield growth
    xp.synchronize()
    growth.append(xp.Device().stats()[name] - before)


def run_script(source):
    """What a new interpreter prints."""
    done = subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
