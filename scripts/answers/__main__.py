"""Rewrite the stored answers of the tests. Run `python -m scripts.answers` in the root.

Needs numpy, scipy, mpmath and ml_dtypes, and a `long double` that is wider than `double`.
"""

import warnings
from pathlib import Path

import numpy as np

from . import arrays, complexes, elementwise, science
from .fixture import Fixture

TESTS = Path(__file__).resolve().parents[2] / "tests"

assert np.finfo(np.longdouble).nmant > 60
warnings.simplefilter("ignore")
np.seterr(all="ignore")

fixture = Fixture()
for module in (elementwise, complexes, arrays):
    module.add_cases(fixture)
size = (TESTS / "surface/answers.bin").write_bytes(fixture.encode())
np.savez_compressed(
    TESTS / "science/answers.npz", allow_pickle=False, **science.arrays()
)
print(f"{len(fixture.cases)} cases in {size} bytes, from NumPy {np.__version__}")
