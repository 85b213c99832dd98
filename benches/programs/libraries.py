"""What NumPy, JAX, CuPy and PyTorch spell differently, for the library that the command names."""

import importlib
import importlib.util
import math
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any

PEER = sys.argv[1].removesuffix(":gpu")
JAX, CUPY, TORCH = PEER == "jax.jit", PEER == "cupy", PEER.startswith("torch")
COMPILES, GRAPHS = PEER in ("torch.compile", "torch.graphs"), PEER == "torch.graphs"
WHERE = "gpu" if CUPY or sys.argv[1].endswith(":gpu") else "cpu"
ON: dict[str, str] = {}
if importlib.util.find_spec(PEER.partition(".")[0]) is None:
    sys.exit(3)

xp: Any
if JAX:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ["JAX_PLATFORMS"] = "cuda" if WHERE == "gpu" else "cpu"
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    xp = importlib.import_module("jax.numpy")
elif CUPY:
    os.environ["CUPY_TF32"] = "0"
    xp = importlib.import_module("cupy")
elif TORCH:
    import torch

    xp = torch
    torch.set_grad_enabled(False)
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = False
    ON = {"device": "cuda" if WHERE == "gpu" else "cpu"}
elif PEER == "usm_ndarray":
    xp = importlib.import_module(PEER)
else:
    xp = np
f32, f64, i32, i64 = xp.float32, xp.float64, xp.int32, xp.int64


# What the libraries spell differently.


class Slices:
    """np.s_, which would break the graph of torch.compile."""

    def __getitem__(self, index: Any) -> Any:
        return index


s_ = Slices()


def step(f: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = torch.compile(f) if COMPILES else f
    return compiled


def loop(start: int, stop: int, body: Callable[[int, Any], Any], state: Any) -> Any:
    if JAX:
        return jax.lax.fori_loop(start, stop, body, state)
    for i in range(start, stop):
        state = body(i, state)
    return state


def put(a: Array, index: Any, value: Any) -> Any:
    if JAX:
        return a.at[index].set(value)
    a[index] = value
    return a


def add_at(a: Array, index: Any, values: Any) -> Any:
    """a[index] += values along axis 0, where an index may repeat."""
    if JAX:
        return a.at[index].add(values)
    if TORCH:
        return a.index_add_(0, index, values)
    xp.add.at(a, index, values)
    return a


def bincount(index: Any, weights: Array, n: int) -> Any:
    if JAX:
        return xp.bincount(index, weights, length=n)
    if COMPILES:  # the length of torch.bincount depends on data, which breaks the graph
        weights = torch.ones_like(index) if weights is None else weights
        return weights.new_zeros(n).index_add_(0, index, weights)
    return xp.bincount(index, weights=weights, minlength=n)


def smallest(a: Array, k: int) -> Any:
    """The k least of each row, in order, and their positions."""
    if JAX:
        values, at = jax.lax.top_k(-a, k)
        return -values, at
    if TORCH:
        return torch.topk(a, k, 1, largest=False)
    at = xp.argpartition(a, k, 1)[:, :k]
    at = xp.take_along_axis(at, xp.argsort(xp.take_along_axis(a, at, 1), 1), 1)
    return xp.take_along_axis(a, at, 1), at


def copy(a: Array) -> Any:
    return a.clone() if TORCH else a.copy()


def cast(a: Array, dtype: Any) -> Any:
    return a.to(dtype) if TORCH else a.astype(dtype)


def at_least(a: Array, least: float) -> Any:
    return a.clamp(min=least) if TORCH else xp.maximum(a, least)


def zeros(shape: tuple[int, ...], dtype: Any = f64) -> Any:
    return xp.zeros(shape, dtype=dtype, **ON)


def arange(n: int, dtype: Any = i64) -> Any:
    return xp.arange(n, dtype=dtype, **ON)


def array(values: Any) -> Any:
    return xp.asarray(values, dtype=f64, **ON)


def wait(result: Any) -> Any:
    if JAX:
        jax.block_until_ready(result)
    elif CUPY:
        xp.cuda.Device().synchronize()
    elif TORCH and WHERE == "gpu":
        torch.cuda.synchronize()
    elif PEER == "usm_ndarray":
        xp.synchronize()
    return result


# Inputs and checksums.


def size(cpu: Any, gpu: Any) -> Any:
    return gpu if WHERE == "gpu" else cpu


def noise(shape: tuple[int, ...], seed: int) -> Any:
    """Numbers in [0, 1) from an integer formula, so that every library gets the same bits."""
    prime = 2147483647
    h = (arange(math.prod(shape)) * 48271 + seed * 1000003) % prime
    h = h * h % prime
    h = h ^ (h >> 13)
    h = h * h % prime
    return (cast(h, f64) / 2147483648.0).reshape(shape)


def centred32(shape: tuple[int, ...], seed: int, scale: float) -> Any:
    return cast((noise(shape, seed) - 0.5) * scale, f32)


def checksum(result: Any) -> float:
    """The sum of |x[i]| * (1 + i % 7) over each array: it notices elements in the wrong place."""
    total = 0.0
    for a in result if isinstance(result, (tuple, list)) else [result]:
        flat = cast(xp.abs(a), f64).reshape(-1)
        total += float((flat * (1 + arange(flat.shape[0]) % 7)).sum())
    return total


def release() -> None:
    """Frees what the last program left in a library's caches."""
    if CUPY:
        xp.get_default_memory_pool().free_all_blocks()
    if COMPILES:
        torch.compiler.reset()
    if TORCH and WHERE == "gpu":
        torch.cuda.empty_cache()


def captured(run: Callable[..., Any], inputs: list[Array]) -> Callable[..., Any]:
    """All the launches of a run as one CUDA graph."""
    wait(run(*inputs))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run(*inputs)

    def replay(*_: Array) -> Any:
        graph.replay()
        return result

    return replay


def whole(run: Callable[..., Any], inputs: list[Array]) -> Callable[..., Any]:
    """JAX compiles a whole program, and torch.graphs captures one of compiled steps."""
    compiled: Callable[..., Any] = jax.jit(run) if JAX else run
    return captured(run, inputs) if GRAPHS else compiled
