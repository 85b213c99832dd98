"""Pickles, files, random numbers, and what an editor shows."""

import ast
import copy
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from common import assert_same, need

import usm_ndarray as xp

SAMPLES = [
    np.arange(6.0).reshape(2, 3).T,
    np.array(True),
    np.zeros((0, 2), np.int16),
    np.array([1 + 2j], np.complex64),
    np.array([0.1, np.nan], np.float16),
]


@pytest.mark.parametrize("sample", SAMPLES)
def test_pickles_and_copies(sample):
    x = xp.array(sample, usm_type="shared")
    twins = [pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)]
    x[...] = 0
    for twin in twins:
        assert (twin.device, twin.usm_type) == (x.device, "shared")
        assert_same(twin, sample, slack=0)


def test_other_objects_pickle():
    for each in (xp.float32, xp.add, xp.Device()):
        assert pickle.loads(pickle.dumps(each)) is each
    rng = xp.random.default_rng(1)
    rng.random(3)
    assert_same(pickle.loads(pickle.dumps(rng)).random(5), rng.random(5))


@pytest.mark.parametrize("sample", SAMPLES)
def test_files_go_both_ways(sample, tmp_path):
    for writer, reader in ((xp, np), (np, xp)):
        writer.save(tmp_path / "one", writer.array(sample))
        assert_same(reader.load(tmp_path / "one.npy"), sample)
        for save in (writer.savez, writer.savez_compressed):
            save(tmp_path / "two", writer.arange(3) + 1, named=writer.array(sample))
            with reader.load(tmp_path / "two.npz") as members:
                assert sorted(members) == ["arr_0", "named"]
                assert_same(
                    [members["arr_0"], members["named"]], [np.arange(3) + 1, sample]
                )


def test_a_truncated_file_is_an_error(tmp_path):
    path = tmp_path / "cut.npy"
    np.save(path, np.ones(100))
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ValueError, match=r"cut\.npy"):
        xp.load(path)


@pytest.mark.parametrize(
    ("method", "arguments", "law", "parameters"),
    [
        ("uniform", (1, 3), "uniform", (1, 2)),
        ("normal", (1, 3), "norm", (1, 3)),
        ("lognormal", (0, 0.5), "lognorm", (0.5,)),
        ("exponential", (2,), "expon", (0, 2)),
        ("laplace", (1, 2), "laplace", (1, 2)),
        ("gamma", (0.5, 2), "gamma", (0.5, 0, 2)),
        ("chisquare", (3,), "chi2", (3,)),
        ("standard_t", (4,), "t", (4,)),
        ("beta", (2, 3), "beta", (2, 3)),
        ("poisson", (4.5,), "poisson", (4.5,)),
        ("binomial", (20, 0.3), "binom", (20, 0.3)),
        ("integers", (-2, 5), "randint", (-2, 5)),
    ],
)
def test_distributions(method, arguments, law, parameters):
    n, cdf = 20_000, getattr(need("scipy.stats"), law)(*parameters).cdf
    draws = np.sort(
        getattr(xp.random.default_rng(7), method)(*arguments, size=n).tolist()
    )
    # By the Dvoretzky-Kiefer-Wolfowitz inequality, one seed in a million would fail.
    assert (
        abs(np.searchsorted(draws, draws, "right") / n - cdf(draws)).max()
        < 2.7 / n**0.5
    )


def test_seeds_and_permutations():
    xp.random.seed(3)
    first, second = xp.random.rand(2, 3), xp.random.rand(2, 3)
    xp.random.seed(3)
    assert xp.array_equal(first, xp.random.rand(2, 3)) and not (first == second).any()
    rng, x = xp.random.default_rng(0), xp.arange(100)
    rng.shuffle(x)
    for shuffled in (x, rng.permutation(100), rng.choice(100, 100, replace=False)):
        assert shuffled.tolist() != sorted(shuffled.tolist()) == list(range(100))
    assert set(rng.choice([5, 6, 7], 100, p=[0.5, 0, 0.5]).tolist()) == {5, 7}
    covariance = [[2, 1], [1, 3]]
    draws = rng.multivariate_normal([0, 1], covariance, 50_000)
    assert xp.allclose(xp.cov(draws.T), covariance, atol=0.1)


def test_special_functions():
    theirs, x = need("scipy.special"), np.linspace(0.05, 0.95, 7)
    for name in xp.special.__all__:
        assert_same(
            getattr(xp.special, name)(xp.array(x)), getattr(theirs, name)(x), slack=8
        )


def test_every_public_function_has_a_docstring():
    undocumented = [
        name
        for owner in (
            xp,
            xp.linalg,
            xp.fft,
            xp.random,
            xp.special,
            xp.ndarray,
            xp.random.Generator,
        )
        for name, member in vars(owner).items()
        if callable(member)
        and name in getattr(owner, "__all__", [name])
        and name[0] != "_"
        and not inspect.getdoc(member)
    ]
    assert undocumented == []


def test_the_stub_has_every_member_of_an_array():
    folder = Path(xp.__file__).parent
    stub = ast.parse((folder / "_core.pyi").read_text())
    (body,) = (node for node in stub.body if getattr(node, "name", "") == "ndarray")
    declared = {
        getattr(node, "name", None) or getattr(node, "id", None)
        for node in ast.walk(body)
    }
    inherited = set(vars(xp._methods.Methods))
    assert {name for name in vars(xp.ndarray) if name[0] != "_"} <= declared | inherited
    assert (folder / "py.typed").exists()
