"""Threads, signals and processes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import IS_NATIVE, assert_same, run_script

import usm_ndarray as xp

# It would take hours: a sum of 10^14 terms, with no memory.
ENDLESS = "xp.sin(xp.arange(10.0**7)[:, None] * xp.arange(10.0**7)).sum()"


def test_it_needs_no_numpy():
    script = """
import sys
sys.modules["numpy"] = None
import usm_ndarray as xp
print(xp.linalg.solve(2 * xp.eye(2), xp.fft.fft(xp.asarray([3.0, 1.0])).real))
"""
    assert run_script(script) == "[2. 1.]"


@pytest.mark.skipif(not IS_NATIVE, reason="no driver can end a kernel")
def test_another_thread_runs_during_a_computation_and_can_interrupt_it():
    script = f"""
import os, signal, threading
import usm_ndarray as xp
# A job in the background inherits a SIGINT that is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
kept = xp.arange(10_000) + 1
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    float({ENDLESS})
except KeyboardInterrupt:
    print("interrupted")
print(kept.sum())
"""
    assert run_script(script).split() == ["interrupted", "50005000"]


def test_threads_share_arrays():
    shared, steps = xp.zeros((4, 5000)), 200

    def work(row):
        own = xp.zeros(5000)
        for _ in range(steps):
            shared[row] += 1
            own = own + shared[row]
        return float(own.sum())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [5000 * steps * (steps + 1) / 2] * 4
    assert_same(shared, np.full((4, 5000), float(steps)))


@pytest.mark.skipif(not IS_NATIVE, reason="no driver survives a fork")
def test_a_forked_child_computes():
    script = """
import multiprocessing, warnings
import usm_ndarray as xp
warnings.simplefilter("ignore", DeprecationWarning)
x = xp.ones(10**6)
float(x.sum())
def total(n):
    return (x * n).sum()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(total, [1, 2]))
"""
    assert run_script(script) == "1000000.0 2000000.0"


def test_an_array_too_large_for_the_device_is_a_memory_error():
    with pytest.raises(MemoryError):
        xp.ones(2**45).cumsum()[-1].item()
    assert_same(xp.ones(3) + 1, np.full(3, 2.0))
