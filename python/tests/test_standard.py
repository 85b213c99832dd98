"""Seeded property tests against array-api-strict, on random shapes, types and layouts."""

import inspect
import random

import numpy as np
import pytest
from common import IS_NATIVE, assert_same, need

import usm_ndarray as xp

strict = need("array_api_strict")

# A device with a compiler takes far longer for each new kernel.
EXAMPLES = 25 if IS_NATIVE else 1
DTYPES = list(strict.__array_namespace_info__().dtypes())
ELEMENTWISE = [
    name
    for name, function in vars(strict).items()
    if getattr(function, "__module__", "").endswith("_elementwise_functions")
    and name != "clip"
]


def operand(rng, shape, dtype):
    """Theirs and ours, with the axes in a random order and direction in memory."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    order = rng.sample(range(len(shape)), len(shape))
    values = numbers.uniform(-3, 3, [shape[axis] for axis in order])
    if dtype.startswith("complex"):
        values = values + 1j * numbers.uniform(-3, 3, np.shape(values))
    elif not dtype.startswith("float"):
        values = numbers.integers(0, 2 if dtype == "bool" else 7, np.shape(values))
    stored = np.asarray(values, dtype)
    steps = (*(slice(None, None, rng.choice([1, 1, -1])) for _ in shape), ...)
    back = tuple(map(order.index, range(len(shape))))
    ours = xp.permute_dims(xp.array(stored)[steps], back)
    return strict.asarray(stored[steps].transpose(back)), ours


def any_shape(rng, least_rank=0):
    return [
        rng.choice([0, 1, 2, 3, 3, 5, 17]) for _ in range(rng.randint(least_rank, 3))
    ]


def on_host(result):
    if isinstance(result, tuple | list):
        return [on_host(each) for each in result]
    return np.from_dlpack(result) if hasattr(result, "__dlpack__") else result


def compare(seed, call, arity=1, shapes=None, slack=8):
    """Tries random operands until the reference has accepted enough of them."""
    rng, accepted = random.Random(seed), 0
    for _ in range(400 * EXAMPLES):
        full, dtype, state = any_shape(rng), rng.choice(DTYPES), rng.random()
        broadcast = [
            [rng.choice([n, n, 1]) for n in full[rng.randint(0, 1) :]]
            for _ in range(arity - 1)
        ]
        pairs = [
            operand(rng, shape, rng.choice([dtype, rng.choice(DTYPES)]))
            for shape in (shapes(rng) if shapes else [full, *broadcast])
        ]
        theirs, ours = zip(*pairs, strict=True)
        try:
            with np.errstate(all="ignore"):
                expected = on_host(call(strict, random.Random(state), *theirs))
        except (TypeError, ValueError, IndexError):
            continue
        # A result is no more precise than its least precise operand.
        is_single = any(x.dtype in (xp.float32, xp.complex64) for x in ours)
        is_double = np.asarray(
            expected[0] if isinstance(expected, list) else expected
        ).dtype in (np.float64, np.complex128)
        found = call(xp, random.Random(state), *ours)
        assert_same(
            found, expected, slack=slack * (1e9 if is_single and is_double else 1)
        )
        if (accepted := accepted + 1) == EXAMPLES:
            return
    pytest.fail("the reference refused too many operands")


def test_every_name_is_there():
    for theirs, ours in (
        (strict, xp),
        (strict.linalg, xp.linalg),
        (strict.fft, xp.fft),
    ):
        names = {name for name in theirs.__all__ if "strict" not in name.lower()}
        assert names - set(dir(ours)) == set()


def test_promotion():
    checked = 0
    for a in DTYPES:
        for b in DTYPES:
            assert (
                xp.result_type(getattr(xp, a), getattr(xp, b)).name
                == np.result_type(a, b).name
            )
            if strict.can_cast(getattr(strict, a), getattr(strict, b)):
                assert xp.can_cast(getattr(xp, a), getattr(xp, b))
                checked += 1
    assert checked > len(DTYPES)


def test_inspection():
    theirs, ours = strict.__array_namespace_info__(), xp.__array_namespace_info__()
    assert ours.capabilities().keys() == theirs.capabilities().keys()
    assert ours.default_dtypes().keys() == theirs.default_dtypes().keys()
    assert ours.dtypes(kind="integral").keys() == theirs.dtypes(kind="integral").keys()
    assert ours.default_device() == xp.zeros(1).device


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(name):
    arity = len(inspect.signature(getattr(strict, name)).parameters)
    compare(name, lambda m, _, *xs: getattr(m, name)(*xs), arity)


@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "divide", "equal", "bitwise_and"]
)
def test_python_numbers_are_weak(name):
    def call(m, rng, x):
        return getattr(m, name)(*rng.sample([x, rng.choice([True, 3, 2.5, 1 + 2j])], 2))

    compare(name, call)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        "all",
        "any",
        "argmax",
        "argmin",
        "count_nonzero",
        "max",
        "mean",
        "min",
        "prod",
        "std",
        "sum",
        "var",
    ],
)
def test_reductions(name):
    def call(m, rng, x):
        some = tuple(rng.sample(range(x.ndim), rng.randint(0, x.ndim)))
        axis = rng.choice([None, some, *range(-x.ndim, x.ndim)])
        if name == "prod" and x.size > 30:
            raise ValueError("it may overflow")
        return getattr(m, name)(x, axis=axis, keepdims=rng.random() < 0.5)

    compare(name, call)


ALONG_AN_AXIS = """
m.cumulative_sum(x, axis=k, include_initial=flag)
m.cumulative_prod(x, axis=k, include_initial=flag)
m.diff(x, axis=k, n=n)
m.sort(x, axis=k, descending=flag)
m.argsort(x, axis=k, descending=flag)
m.take_along_axis(x, m.argsort(x, axis=k), axis=k)
m.take(x, m.arange(x.shape[k] - 1, -1, -2), axis=k)
m.concat([x, x], axis=k)
m.stack([x, x], axis=k)
(x, *m.unstack(x, axis=k))
m.flip(x, axis=k)
m.roll(x, n - 5, axis=k)
m.repeat(x, n, axis=k)
m.tile(x, (n, 2))
m.moveaxis(x, k, 0)
m.expand_dims(x, axis=k)
m.reshape(x, (x.size,))
m.tril(x, k=n - 1)
m.nonzero(x)
m.where(m.astype(x, m.bool), x, m.flip(x))
m.clip(x, 1, 2)
m.sort(m.unique_values(x))
m.isin(x, m.flip(x)[:1, ...])
m.searchsorted(m.sort(m.reshape(x, (-1,))), x, side="left" if flag else "right")
x[m.astype(x, m.bool)]
x[None, ::-2, ...]
m.vecdot(x, x, axis=-1)
m.matmul(x, x.mT)
m.tensordot(x, x, axes=((k,), (k,)))
m.linalg.diagonal(x, offset=n - 1)
m.linalg.trace(x, offset=n - 1)
m.linalg.vector_norm(x, axis=k, ord=n, keepdims=flag)
m.fft.fft(x, axis=k, n=x.shape[k] + n, norm="ortho" if flag else "forward")
m.fft.ifftn(x)
m.fft.rfft(x, axis=k)
m.fft.irfft(x, axis=k, n=x.shape[k] * n)
m.fft.hfft(x, axis=k)
m.fft.fftshift(x, axes=k)
"""


@pytest.mark.parametrize("source", ALONG_AN_AXIS.strip().split("\n"))
def test_along_an_axis(source):
    def call(m, rng, x):
        drawn = {
            "k": rng.randrange(-x.ndim, x.ndim),
            "n": rng.randrange(4),
            "flag": rng.random() < 0.5,
        }
        return eval(source, {"m": m, "x": x, **drawn})

    compare(source, call, shapes=lambda rng: [any_shape(rng, 1)])


# Each result is unique, whatever signs a factorisation chooses.
ON_MATRICES = """
la.solve(a, x)
la.inv(a)
la.pinv(a[..., 1:])
la.det(a / 30)
la.slogdet(a)
la.cholesky(p)
la.eigvalsh(p / 900)
m.abs(la.qr(a).R)
la.svdvals(a)
la.matrix_rank(a)
la.matrix_power(a / 30, -2)
la.matrix_norm(a, ord="nuc")
"""


@pytest.mark.parametrize("source", ON_MATRICES.strip().split("\n"))
def test_linear_algebra(source):
    def call(m, _, x):
        if not m.isdtype(x.dtype, ("real floating", "complex floating")):
            raise TypeError("it needs floats")
        a = x + 30 * m.eye(x.shape[-1], dtype=x.dtype)
        return eval(
            source, {"m": m, "la": m.linalg, "x": x, "a": a, "p": a @ m.conj(a).mT}
        )

    compare(
        source,
        call,
        shapes=lambda rng: [[*any_shape(rng)[:1], *[rng.randint(2, 9)] * 2]],
    )
