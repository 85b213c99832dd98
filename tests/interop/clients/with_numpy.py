"""Trades arrays with NumPy both ways. Usage: with_numpy.py LIBRARY"""

import os
import sys
import weakref
from collections.abc import Callable

import numpy as np
from library import Library, UsmError

IOTA = np.arange(12, dtype=np.float32).reshape(3, 4)


def refusal(call: Callable[[], object]) -> str:
    try:
        call()
    except UsmError as error:
        return str(error)
    raise AssertionError("it was not refused")


def numpy_takes_ours(usm: Library) -> None:
    for kind in ("shared", "host"):
        for legacy in (False, True):
            for rows, columns in ((1, 1), (2, -3)):
                ours = usm.iota(3, 4, kind, (rows, columns))
                ours.is_legacy = legacy
                ours.increment(2)
                theirs = np.from_dlpack(ours)
                assert theirs.ctypes.data == ours.address
                assert np.array_equal(theirs, IOTA[::rows, ::columns] + 2)
                assert legacy or theirs.flags.writeable
                assert usm.settle() == IOTA.nbytes
                del theirs
                assert usm.settle() == 0


def we_take_numpys(usm: Library, make: Callable[[], np.ndarray]) -> None:
    for legacy in (False, True):
        whole = make()
        theirs = whole[::2, ::-3]
        ours, alive = usm.from_dlpack(theirs, legacy=legacy), weakref.ref(theirs)
        assert ours.address == theirs.ctypes.data
        ours.increment()
        assert ours.summary() == (1, 12, 26)
        assert whole.tolist() == [[1, 1, 2, 4], [4, 5, 6, 7], [9, 9, 10, 12]]
        del theirs
        assert alive() is not None
        ours.drop()
        usm.settle()
        assert alive() is None

    frozen = make()
    frozen.flags.writeable = False
    for in_place in (False, True):
        ours = usm.from_dlpack(frozen)
        assert "read-only" in refusal(ours.increment)
        ours.trusts_read_only = in_place
        back = np.from_dlpack(ours)
        assert (back.ctypes.data == frozen.ctypes.data) == in_place
        assert np.array_equal(back, IOTA) and not back.flags.writeable


def trim_runs_deleters_for_a_caller_that_holds_the_gil(path: str) -> None:
    usm, interval = Library(path, holds_gil=True), sys.getswitchinterval()
    # No other thread gets the lock meanwhile, as within one long call of an extension.
    sys.setswitchinterval(1000)
    for is_work_over in (False, True):
        theirs = np.from_dlpack(usm.iota(1024, 4096, "shared"))
        ours, alive = usm.from_dlpack(theirs), weakref.ref(theirs)
        del theirs
        ours.increment(20)
        ours.drop()
        if is_work_over:
            other = usm.iota(1024, 4096, "device")
            other.summary()
            other.drop()
        usm.settle()
        assert alive() is None
    sys.setswitchinterval(interval)


def the_interpreter_may_shut_down_before_a_deleter_runs(usm: Library) -> None:
    # The deleter's thread is left waiting for the lock when the program ends.
    sys.setswitchinterval(1000)
    ours = usm.from_dlpack(np.from_dlpack(usm.iota(1024, 4096, "shared")))
    ours.increment(20)
    ours.drop()
    ours = Library(sys.argv[1], holds_gil=True).iota(1024, 4096, "device")
    ours.summary()


def main() -> None:
    usm = Library(sys.argv[1])
    numpy_takes_ours(usm)
    we_take_numpys(usm, lambda: np.from_dlpack(usm.iota(3, 4, "shared")))
    if os.environ["USM_DEVICE"] == "native":
        we_take_numpys(usm, IOTA.copy)
    else:
        assert "needs USM" in refusal(lambda: usm.from_dlpack(IOTA))
    assert "dtype" in refusal(lambda: usm.from_dlpack(np.arange(3)))
    trim_runs_deleters_for_a_caller_that_holds_the_gil(sys.argv[1])
    # A deleter may hand over to another, which takes a second round.
    usm.settle()
    assert usm.settle() == 0
    print(f"NumPy {np.__version__} trades arrays with us both ways", flush=True)
    the_interpreter_may_shut_down_before_a_deleter_runs(usm)


if __name__ == "__main__":
    main()
