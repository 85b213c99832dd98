"""Memory shared with NumPy, PyTorch and CuPy: a write on either side shows on the other."""

import gc
import sys

import numpy as np
import pytest
from common import IS_CUDA, IS_NATIVE, assert_same, need

import usm_ndarray as xp

on_cuda = pytest.mark.skipif(not IS_CUDA, reason="the default device is not CUDA's")
VIEWS = [np.s_[...], np.s_[1:, ::2], np.s_[::-1, 1]]


class OnlyCudaInterface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = (
            array,
            array.__cuda_array_interface__,
        )


def assert_shared(ours, theirs, wait=lambda: None):
    assert ours.tolist() == theirs.tolist()
    ours[...] = 5
    assert (theirs == 5).all()
    earlier = ours + 1
    theirs[...] = 7
    wait()
    assert (ours == 7).all() and (earlier == 6).all()


@pytest.mark.parametrize("key", VIEWS)
@pytest.mark.parametrize("dtype", ["float32", "int8", "complex128"])
@pytest.mark.parametrize(
    "take",
    [
        xp.from_dlpack,
        lambda x: xp.asarray(x, copy=False),
        lambda x: xp.asarray(memoryview(x), copy=False),
    ],
)
def test_from_numpy(take, dtype, key):
    theirs = np.arange(12).astype(dtype).reshape(3, 4)[key]
    assert_shared(take(theirs), theirs)


@pytest.mark.parametrize("key", VIEWS)
@pytest.mark.parametrize("usm_type", ["shared", "host"] + ["device"] * IS_NATIVE)
@pytest.mark.parametrize(
    "take",
    [
        lambda x: np.from_dlpack(x, device="cpu"),
        np.asarray,
        lambda x: np.asarray(memoryview(x)),
    ],
)
def test_to_numpy(take, usm_type, key):
    ours = xp.asarray(xp.arange(12.0), usm_type=usm_type).reshape(3, 4)[key]
    assert_shared(ours, take(ours))


def test_memory_lives_as_long_as_either_side():
    theirs = np.arange(10_000.0)
    references = sys.getrefcount(theirs)
    ours = xp.from_dlpack(theirs)[1:]
    assert sys.getrefcount(theirs) > references
    del ours
    assert sys.getrefcount(theirs) == references

    device = xp.Device("native")
    before = device.stats()["bytes_in_use"]
    lent = np.from_dlpack(xp.arange(10_000.0, device=device))
    xp.ones(10_000, device=device).__dlpack__()
    assert_same(lent, theirs)
    del lent
    gc.collect()
    assert device.stats()["bytes_in_use"] <= before


def test_what_is_read_only_stays_so():
    theirs = np.ones(3)
    theirs.flags.writeable = False
    for ours in (xp.from_dlpack(theirs), xp.asarray(theirs, copy=False)):
        with pytest.raises(ValueError, match="read-only"):
            ours[0] = 2
    assert not np.asarray(
        xp.broadcast_to(xp.ones(3, device="native"), (2, 3))
    ).flags.writeable


def test_what_cannot_be_shared_is_copied_or_refused():
    unaligned = np.frombuffer(bytes(1) + np.arange(3.0).tobytes(), offset=1)
    for theirs in (unaligned, np.arange(3.0).astype(">f8")):
        assert_same(xp.asarray(theirs), np.arange(3.0))
        with pytest.raises(ValueError, match="copy"):
            xp.asarray(theirs, copy=False)


@pytest.mark.parametrize("key", VIEWS[:2])
def test_pytorch(key):
    torch, (there, here) = (
        need("torch"),
        ("cuda", None) if IS_CUDA else ("cpu", "native"),
    )
    wait = torch.cuda.synchronize if IS_CUDA else lambda: None
    theirs = torch.arange(12.0, device=there).reshape(3, 4)[key]
    assert_shared(xp.from_dlpack(theirs), theirs, wait)
    assert_shared(xp.asarray(theirs, copy=False), theirs, wait)
    ours = xp.arange(12.0, device=here).reshape(3, 4)[key]
    assert_shared(ours, torch.from_dlpack(ours), wait)
    halves = xp.from_dlpack(torch.ones(3, dtype=torch.bfloat16, device=there))
    assert (halves.dtype, float(halves.sum())) == (xp.bfloat16, 3)


@on_cuda
@pytest.mark.parametrize("key", VIEWS)
def test_cupy(key):
    cupy = need("cupy")
    wait = cupy.cuda.Device().synchronize
    theirs = cupy.arange(12.0).reshape(3, 4)[key]
    assert_shared(xp.from_dlpack(theirs), theirs, wait)
    assert_shared(xp.asarray(OnlyCudaInterface(theirs)), theirs, wait)
    ours = xp.arange(12.0).reshape(3, 4)[key]
    assert_shared(ours, cupy.from_dlpack(ours), wait)
    assert_shared(ours, cupy.asarray(OnlyCudaInterface(ours)), wait)


@on_cuda
@pytest.mark.parametrize(
    "take", [xp.from_dlpack, lambda x: xp.asarray(OnlyCudaInterface(x))]
)
def test_an_import_waits_for_the_producer_s_stream(take):
    cupy = need("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        theirs = cupy.zeros(1 << 27)
        for _ in range(50):
            theirs += 1
        assert float(take(theirs).min()) == 50
