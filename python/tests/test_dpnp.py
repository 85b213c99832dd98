"""Memory shared with dpnp and dpctl, on the OpenCL device that dpctl chooses."""

import numpy as np
import pytest
from common import assert_same, need

import usm_ndarray as xp

dpctl, memory, dpnp = need("dpctl"), need("dpctl.memory"), need("dpnp")
VIEWS = [np.s_[...], np.s_[1:, ::2], np.s_[::-1, 1]]
KINDS = ["device", "shared", "host"]


class OnlyUsmInterface:
    def __init__(self, array, **changes):
        self.array = array
        self.__sycl_usm_array_interface__ = array.__sycl_usm_array_interface__ | changes


def assert_shared(ours, theirs):
    assert_same(ours, dpnp.asnumpy(theirs))
    ours[...] = 5
    assert (theirs == 5).all()
    theirs[...] = 7
    theirs.sycl_queue.wait()
    assert (ours == 7).all()


@pytest.mark.parametrize("key", VIEWS)
@pytest.mark.parametrize("usm_type", KINDS)
@pytest.mark.parametrize("take", [xp.asarray, xp.from_dlpack])
def test_from_dpnp(take, usm_type, key):
    theirs = dpnp.arange(12.0, usm_type=usm_type).reshape(3, 4)[key]
    ours = take(theirs)
    assert (ours.usm_type, ours.device) == (usm_type, xp.Device(theirs.sycl_queue))
    assert_shared(ours, theirs)


@pytest.mark.parametrize("usm_type", KINDS)
def test_to_dpnp(usm_type):
    ours = xp.asarray(xp.arange(12.0), device="opencl", usm_type=usm_type).reshape(3, 4)
    block = memory.as_usm_memory(ours)
    assert block.get_usm_type() == usm_type
    assert_shared(ours, dpnp.ndarray((3, 4), float, buffer=block))
    for key in VIEWS:
        assert_shared(ours[key], dpnp.from_dlpack(ours[key]))
    assert_same(dpnp.asnumpy(dpnp.asarray(ours[1:, ::2] + 1)), np.full((2, 2), 8.0))


@pytest.mark.parametrize(
    "form",
    [
        lambda queue: queue,
        lambda queue: queue.sycl_context,
        lambda queue: queue.sycl_device.filter_string,
        lambda queue: queue._get_capsule(),
        lambda queue: queue.sycl_context._get_capsule(),
        lambda queue: type(
            "HasCapsule", (), {"_get_capsule": lambda _: queue._get_capsule()}
        )(),
    ],
)
def test_each_form_of_syclobj(form):
    theirs = dpnp.arange(6.0)
    theirs.sycl_queue.wait()
    assert_shared(
        xp.asarray(OnlyUsmInterface(theirs, syclobj=form(theirs.sycl_queue))), theirs
    )


def test_a_context_of_the_user_s_own():
    device = dpctl.select_default_device()
    theirs = dpnp.arange(
        6.0, sycl_queue=dpctl.SyclQueue(dpctl.SyclContext(device), device)
    )
    ours = xp.asarray(theirs)
    assert_shared(ours, theirs)
    assert memory.as_usm_memory(ours + 1).sycl_context == theirs.sycl_context


def test_base_chasing():
    block = memory.MemoryUSMShared(96)
    view = np.ndarray(12, float, buffer=block).reshape(3, 4)[1:, ::2]
    view[...] = 2
    assert xp.get_usm_base(view) is block and xp.get_usm_base(np.ones(3)[1:]) is None
    ours = xp.asarray(view)
    assert (ours.usm_type, ours.device) == ("shared", xp.Device(block.sycl_queue))
    ours += 1
    assert_same(view, np.full((2, 2), 3.0))
    assert xp.asarray(block).shape == (96,)


def test_a_read_only_array_stays_so():
    theirs = dpnp.ones(3)
    theirs.flags.writable = False
    with pytest.raises(ValueError, match="read-only"):
        xp.asarray(theirs)[0] = 2


def test_a_pointer_that_is_not_usm_is_refused():
    host = np.ones(6)
    with pytest.raises(BufferError):
        xp.asarray(OnlyUsmInterface(dpnp.ones(6), data=(host.ctypes.data, False)))
