"""Trades arrays with PyTorch and CuPy on an NVIDIA GPU, and times transfers against PyTorch's.

Usage: with_gpu.py LIBRARY

Every check runs, whatever came of those before it. The exit status is 1 if any fails.
"""

import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import torch
from library import Library, UsmError

IOTA = np.arange(12, dtype=np.float32).reshape(3, 4)
# So many passes over 256 MiB keep an H100 busy for 35 ms, long after the host has queued them.
LONG, PASSES = 1 << 26, 200
GIB = 1 << 30


@dataclass
class Client:
    """What differs between the two libraries."""

    name: str
    module: Any
    address: Callable[[Any], int]
    # A stream that is not ordered with the default one, its handle, and a block that works on it.
    stream: Any
    handle: int
    on: Callable[[Any], Any]
    upload: Callable[[np.ndarray], Any]
    zeros: Callable[[int], Any]


def clients() -> list[Client]:
    of_torch, of_cupy = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    return [
        Client(
            name=f"PyTorch {torch.__version__}",
            module=torch,
            address=lambda tensor: int(tensor.data_ptr()),
            stream=of_torch,
            handle=of_torch.cuda_stream,
            on=torch.cuda.stream,
            upload=lambda host: torch.from_numpy(host).cuda(),
            zeros=lambda n: torch.zeros(n, dtype=torch.float32, device="cuda"),
        ),
        Client(
            name=f"CuPy {cupy.__version__}",
            module=cupy,
            address=lambda array: int(array.data.ptr),
            stream=of_cupy,
            handle=of_cupy.ptr,
            on=lambda stream: stream,
            upload=cupy.asarray,
            zeros=lambda n: cupy.zeros(n, dtype=cupy.float32),
        ),
    ]


def takes_ours_in_place(usm: Library, client: Client) -> None:
    for legacy in (False, True):
        ours = usm.iota(3, 4, "device", (2, 3))
        ours.is_legacy = legacy
        theirs = client.module.from_dlpack(ours)
        assert client.address(theirs) == ours.address
        assert theirs.tolist() == IOTA[::2, ::3].tolist()
        assert usm.settle() == IOTA.nbytes
        del theirs
        assert usm.settle() == 0


def takes_a_copy_of_a_reversed_view(usm: Library, client: Client) -> None:
    ours = usm.iota(3, 4, "device", (2, -3))
    ours.copy_if_reversed = True
    assert client.module.from_dlpack(ours).tolist() == [[3, 0], [11, 8]]


def gives_us_its_own_in_place(usm: Library, client: Client) -> None:
    for legacy in (False, True):
        whole = client.upload(IOTA)
        theirs = whole[1:, ::2]
        ours = usm.from_dlpack(theirs, legacy=legacy)
        assert ours.address == client.address(theirs)
        ours.increment()
        assert ours.summary() == (5, 11, 32)
        assert whole.tolist() == [[0, 1, 2, 3], [5, 5, 7, 7], [9, 9, 11, 11]]
        ours.drop()


def is_ordered_both_ways(usm: Library, client: Client, own_stream: bool) -> None:
    # Compiling and allocating make the host wait, so only the later rounds can show a race.
    for _ in range(3):
        with client.on(client.stream):
            theirs = client.zeros(LONG)
            for _ in range(PASSES):
                theirs += 1
            ours = usm.from_dlpack(theirs, stream=None if own_stream else client.handle)
            ours.increment(PASSES)
            back = client.module.from_dlpack(ours)
            assert client.address(back) == client.address(theirs)
            least, greatest = back.min(), back.max()
            assert (float(least), float(greatest)) == (2 * PASSES, 2 * PASSES)
            del theirs, back


def keeps_a_block_until_its_work_is_over(usm: Library, client: Client) -> None:
    for _ in range(3):
        with client.on(client.stream):
            busy = client.zeros(LONG)
            theirs = client.module.from_dlpack(usm.iota(1, 1000, "device"))
            for _ in range(PASSES):
                busy += 1
            doubled = theirs * 2
            del theirs
            # This would get the same block, if that went straight back to the pool.
            other = usm.iota(1, 1000, "device")
            other.increment()
            other.drop()
            assert doubled.tolist() == [[2.0 * i for i in range(1000)]]


def cupy_and_numpy_take_shared_memory(usm: Library) -> None:
    ours = usm.iota(3, 4, "shared")
    theirs = cupy.from_dlpack(ours)
    assert int(theirs.data.ptr) == ours.address
    theirs += 1
    back = usm.from_dlpack(theirs)
    back.increment()
    again = cupy.from_dlpack(back)
    assert int(again.data.ptr) == ours.address
    assert (again + 0).tolist() == (IOTA + 2).tolist()
    assert np.array_equal(np.from_dlpack(usm.iota(3, 4, "shared")), IOTA)


def pytorch_takes_shared_memory_as_the_cpus(usm: Library) -> None:
    shared, host = usm.iota(3, 4, "shared"), usm.iota(3, 4, "host")
    shared.device = (1, 0)
    for ours in (shared, host):
        theirs = torch.from_dlpack(ours)
        assert theirs.data_ptr() == ours.address and theirs.tolist() == IOTA.tolist()


def during_a_capture(work: Callable[[], object], stream: Any = None) -> None:
    """Runs `work` on another thread and then on this one, in PyTorch's global capture mode."""
    counter, graph = torch.zeros(1000, device="cuda"), torch.cuda.CUDAGraph()
    counter.add_(1)
    with ThreadPoolExecutor(1) as other, torch.cuda.graph(graph, stream=stream):
        counter.add_(1)
        other.submit(work).result()
        counter.add_(1)
        work()
        counter.add_(1)
    graph.replay()
    graph.replay()
    assert counter.tolist() == [7.0] * 1000


def a_capture_survives_deleters(usm: Library) -> None:
    theirs = [torch.zeros(LONG, device="cuda") for _ in range(2)]
    imported = [usm.from_dlpack(tensor) for tensor in theirs]
    exported = [torch.from_dlpack(usm.iota(1, 1000, "device")) for _ in range(2)]

    def work() -> None:
        ours = imported.pop()
        ours.increment(PASSES)
        ours.drop()
        exported.pop()
        usm.settle()

    during_a_capture(work)
    assert [float(tensor.min()) for tensor in theirs] == [PASSES, PASSES]


def a_capture_survives_on_a_stream_that_we_have(usm: Library) -> None:
    stream, theirs = torch.cuda.Stream(), torch.zeros(1000, device="cuda")
    ours = usm.from_dlpack(theirs, stream=stream.cuda_stream)
    ours.increment()

    def work() -> None:
        usm.call("check_kernels")
        try:
            ours.increment()
        except UsmError as error:
            assert "graph capture" in str(error), error
        else:
            raise AssertionError("a kernel of ours was captured")

    during_a_capture(work, stream)
    assert ours.summary() == (1, 1, 1000)
    ours.drop()


def rate(copy: Callable[[], object]) -> float:
    """GB/s, as the median of five copies of 1 GiB after one to warm up."""
    seconds = []
    for _ in range(6):
        torch.cuda.synchronize()
        start = time.perf_counter()
        copy()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return GIB / statistics.median(seconds[1:]) / 1e9


def transfers_keep_up_with_pytorchs(usm: Library) -> None:
    source = torch.arange(GIB // 4, dtype=torch.int32)
    target = torch.ones_like(source)
    pinned, on_gpu = source.pin_memory(), source.cuda()
    device, host = (usm.call("memory", GIB, kind) for kind in (b"device", b"host"))
    upload = partial(usm.call, "upload", device, source.data_ptr())
    download = partial(usm.call, "download", device, target.data_ptr())

    upload()
    usm.call("copy", host, device)
    usm.call("upload", device, target.data_ptr())
    usm.call("copy", device, host)
    download()
    assert torch.equal(source, target), "the bytes changed on the way"

    rows: list[tuple[str, Callable[[], object], Callable[[], object], float]] = [
        ("ordinary to device", upload, lambda: on_gpu.copy_(source), 1.0),
        ("device to ordinary", download, lambda: target.copy_(on_gpu), 1.0),
        (
            "host USM to device",
            partial(usm.call, "copy", device, host),
            lambda: on_gpu.copy_(pinned, non_blocking=True),
            0.9,
        ),
        (
            "device to host USM",
            partial(usm.call, "copy", host, device),
            lambda: pinned.copy_(on_gpu, non_blocking=True),
            0.9,
        ),
    ]
    print(f"{'1 GiB, in GB/s':20} {'ours':>7} {'PyTorch':>8} {'ratio':>6} {'goal':>5}")
    slow = []
    for name, our_copy, their_copy, goal in rows:
        ours, theirs = rate(our_copy), rate(their_copy)
        print(f"{name:20} {ours:7.1f} {theirs:8.1f} {ours / theirs:6.2f} {goal:5.1f}")
        if ours < goal * theirs:
            slow.append(name)
    usm.c.usm_free(device)
    usm.c.usm_free(host)
    assert not slow, f"too slow: {slow}"


def passes(usm: Library, name: str, check: Callable[[], None]) -> bool:
    try:
        check()
        # A deleter may hand over to another, which takes a second round.
        usm.settle()
        assert usm.settle() == 0, "memory was not given back"
    except Exception:
        traceback.print_exc(file=sys.stdout)
    else:
        print(f"ok      {name}", flush=True)
        return True
    print(f"FAILED  {name}", flush=True)
    usm.leaked += usm.settle()
    return False


def main() -> int:
    os.environ["USM_DEVICE"] = "cuda:0"
    usm = Library(str(Path(sys.argv[1]).resolve()))
    print(torch.cuda.get_device_name(0))
    checks: dict[str, Callable[[Library, Client], None]] = {
        "takes ours in place": takes_ours_in_place,
        "takes a copy of a reversed view": takes_a_copy_of_a_reversed_view,
        "gives us its own in place": gives_us_its_own_in_place,
        "is ordered with our stream": partial(is_ordered_both_ways, own_stream=True),
        "lends us its stream": partial(is_ordered_both_ways, own_stream=False),
        "keeps a block until its work is over": keeps_a_block_until_its_work_is_over,
    }
    # Their streams must outlive our queues over them.
    libraries = clients()
    results = [
        passes(usm, f"{client.name} {name}", partial(check, usm, client))
        for client in libraries
        for name, check in checks.items()
    ]
    timing = partial(transfers_keep_up_with_pytorchs, usm)
    results.append(passes(usm, "transfers keep up with PyTorch's", timing))
    # A capture that fails can leave PyTorch unusable, so those come last.
    others: dict[str, Callable[[], None]] = {
        "CuPy and NumPy take shared memory": partial(
            cupy_and_numpy_take_shared_memory, usm
        ),
        "PyTorch takes shared memory": partial(
            pytorch_takes_shared_memory_as_the_cpus, usm
        ),
        "a capture survives deleters": partial(a_capture_survives_deleters, usm),
    }
    for what in ("copies", "kernels", "product"):
        work = partial(usm.call, f"check_{what}")
        others[f"a capture survives our {what}"] = partial(during_a_capture, work)
    lent = partial(a_capture_survives_on_a_stream_that_we_have, usm)
    others["a capture survives on a stream that we have"] = lent
    results += [passes(usm, name, check) for name, check in others.items()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
