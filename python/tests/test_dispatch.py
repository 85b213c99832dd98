"""scikit-learn and SciPy compute on our arrays through the Array API standard."""

import os

import numpy as np
import pytest
from common import assert_same, need

import usm_ndarray as xp

os.environ["SCIPY_ARRAY_API"] = "1"

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 6)) * np.arange(1, 7)
Y = X @ np.arange(6.0) + rng.normal(size=200)


@pytest.fixture
def exports(monkeypatch):
    """The sizes of the arrays that leave the device, other than as one number."""
    sizes = []

    def counted(method):
        def call(x, *arguments, **options):
            sizes.extend([x.size] * (x.size > 1 and x.device is xp.Device()))
            return method(x, *arguments, **options)

        return call

    for name in ("__array__", "__dlpack__", "tolist", "tobytes", "_copy_to"):
        monkeypatch.setattr(xp.ndarray, name, counted(getattr(xp.ndarray, name)))
    return sizes


def check(compute, exports):
    expected, ours = compute(X, Y), [xp.array(X), xp.array(Y)]
    exports.clear()
    found = compute(*ours)
    assert exports == []
    assert all(isinstance(each, xp.ndarray) for each in found)
    assert_same(found, [np.asarray(each) for each in expected], slack=1e4)


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "randomized"])
def test_pca(solver, exports):
    def compute(x, _):
        pca = need("sklearn.decomposition").PCA(
            3, svd_solver=solver, power_iteration_normalizer="QR", random_state=0
        )
        scores = pca.fit_transform(x)
        return [
            scores,
            pca.components_,
            pca.explained_variance_,
            pca.inverse_transform(scores),
        ]

    with need("sklearn").config_context(array_api_dispatch=True):
        check(compute, exports)


def test_ridge(exports):
    def compute(x, y):
        ridge = need("sklearn.linear_model").Ridge(0.5, solver="svd").fit(x, y)
        return [ridge.coef_, ridge.predict(x)]

    with need("sklearn").config_context(array_api_dispatch=True):
        check(compute, exports)


@pytest.mark.parametrize(
    "source",
    [
        "s.zscore(x), s.skew(x), s.kurtosis(x), s.moment(x, 3), s.sem(x), s.variation(x + 9)",
        "s.gmean(abs(x)), s.circmean(y), s.describe(x).variance",
        "s.ttest_ind(x[:, 0], y)[:2]",
        "s.pearsonr(x[:, 1], y)[:2]",
    ],
)
def test_stats(source, exports):
    check(
        lambda x, y: eval(source, {"s": need("scipy.stats"), "x": x, "y": y}), exports
    )


def test_fft(exports):
    fft = need("scipy.fft")
    check(
        lambda x, y: [
            fft.fft(y),
            fft.rfftn(x),
            fft.irfft(fft.rfft(y)),
            fft.fftshift(x),
        ],
        exports,
    )
