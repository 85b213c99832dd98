"""Times the programs that the command names, and prints a line of JSON for each."""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from libraries import checksum, release, wait, whole

# A function that runs a program, and then its inputs, which it does not change.
Setup = tuple[Any, ...]
PROGRAMS: dict[str, Callable[[], Setup]] = {}


def program(f: Callable[[], Setup]) -> Callable[[], Setup]:
    PROGRAMS[f.__name__] = f
    return f


def measure(name: str, other: Callable[..., Any] | None) -> dict[str, float]:
    """The median time of three warm runs, and the checksum."""
    run, *inputs = PROGRAMS[name]()
    wait(inputs)
    run, times = whole(other or run, inputs), []
    for _ in range(4):
        result = None
        start = time.perf_counter()
        result = wait(run(*inputs))
        times.append(1e3 * (time.perf_counter() - start))
    return {"ms": statistics.median(times[1:]), "checksum": checksum(result)}


def report(others: dict[str, Callable[..., Any]]) -> None:
    """If there are other forms of some programs, those alone are timed."""
    for name in sys.argv[2:] or PROGRAMS:
        if others and name not in others:
            continue
        gc.collect()
        release()
        row = {"workload": name, **measure(name, others.get(name))}
        print(json.dumps(row), flush=True)
