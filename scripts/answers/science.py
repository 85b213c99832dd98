"""The operands and answers of tests/science, by name.

Each operand is exact in `float32`, so that one answer in `float64` serves both widths.
"""

from typing import Any

import ml_dtypes
import numpy as np
from scipy import ndimage, signal, special

from .fixture import DTYPES, Array, generator

EDGES = ["reflect", "mirror", "nearest", "wrap", "constant"]
EXTENTS: list[Any] = ["full", "same", "valid"]
SPECIAL: dict[str, Any] = {
    "lgamma": special.gammaln,
    "digamma": special.digamma,
    "erfinv": special.erfinv,
    **{
        f"bessel_{kind}{n}": getattr(special, f"{kind}{n}")
        for kind in "jyik"
        for n in (0, 1)
    },
}
EINSUMS = [
    "ijk,kl->jil",
    "ijk,ijk->j",
    "...k,kl",
    "ii->i",
    "ii",
    "ijk,kl,lm,mm->im",
    "i,j->ji",
    "ijk->",
]


def draw(name: str, *shape: int) -> Array:
    return np.round(generator(name).normal(size=shape) * 1024) / 1024


def operands() -> dict[str, Array]:
    holes = draw("holes", 6, 41)
    holes[holes > 0.8] = np.nan
    holes[2] = np.nan
    ends = [0, 1, -1, 2, -3, 0.5, np.inf, np.nan]
    wide = np.concatenate(
        [np.geomspace(1e-6, 80, 150), -np.geomspace(1e-3, 30.3, 40), ends]
    )
    near_one = 1 - 2.0 ** -np.arange(1, 24)
    return {
        "cube": draw("cube", 3, 10, 7),
        "long": draw("long", 3001),
        "weights": abs(draw("weights", 3001)),
        "holes": holes,
        "ties": np.round(draw("ties", 5, 12)),
        "knots": np.cumsum(abs(draw("knots", 10)) + 0.125) - 4,
        "heights": draw("heights", 10),
        "image": draw("image", 9, 13),
        "small": draw("small", 2, 3),
        "large": draw("large", 11, 4),
        "tall": draw("tall", 7, 20),
        "wide": draw("wide", 20, 6),
        "square": draw("square", 6, 6),
        "labels": generator("labels").integers(-9, 9, 3001),
        "arguments": wide.astype("f4").astype("f8"),
        "levels": np.concatenate([np.arange(-16, 17) / 16, near_one, [2.0**-60, 1.5]]),
    }


def statistics(x: dict[str, Array]) -> dict[str, Array]:
    cube, long, holes, weights = x["cube"], x["long"], x["holes"], x["weights"]
    some = holes[[0, 1, 3]]
    least, greatest = x["heights"].copy(), x["heights"].copy()
    np.minimum.at(least, x["labels"], long)
    np.maximum.at(greatest, x["labels"], long)
    return {
        "median": np.median(long),
        "median_axis": np.median(cube, 1),
        "median_axes": np.median(cube, (0, 2)),
        "median_ties": np.median(x["ties"], 1),
        "median_nan": np.median(holes, 0),
        "quantile_keep": np.quantile(cube, 0.3125, 2, keepdims=True),
        "quantiles": np.quantile(long, [0, 0.01, 1]),
        "many_quantiles": np.moveaxis(np.quantile(cube, np.arange(7) / 6, 1), 0, 1),
        "nanmedian": np.nanmedian(holes, 1),
        "nanquantile": np.nanquantile(holes, 0.875),
        "nansum": np.nansum(holes, 1),
        "nanproduct": np.nanprod(holes, 0),
        "nanmean": np.nanmean(holes, 1),
        "nanvar": np.nanvar(holes, 1, ddof=1),
        "nanstd": np.nanstd(holes),
        "nanmin": np.nanmin(holes, 1),
        "nanmax": np.nanmax(holes, 0),
        "nanargmin": np.nanargmin(some, 1),
        "nanargmax": np.nanargmax(holes),
        "weighted_mean": np.average(long, weights=weights),
        "weighted_mean_axis": np.average(cube, 1, weights=abs(x["heights"])),
        "cov": np.cov(x["tall"]),
        "corrcoef": np.corrcoef(x["tall"]),
        "cummin": np.minimum.accumulate(long),
        "cummax": np.maximum.accumulate(holes, 0),
        "histogram": np.histogram(long, 16, (-2, 2))[0],
        "histogram_edges": np.histogram(long, 7)[1],
        "histogram_uneven": np.histogram(long, x["knots"], weights=weights)[0],
        "histogram2d": np.histogram2d(long, weights, (4, 8), ((-1, 1), (0, 2)))[
            0
        ].astype("i8"),
        "digitize": np.digitize(cube, x["knots"]),
        "digitize_falling": np.digitize(x["ties"], [2, 0, -1], right=True),
        "scatter_min": least,
        "scatter_max": greatest,
    }


def signals(x: dict[str, Array]) -> dict[str, Array]:
    cube, knots, image = x["cube"], x["knots"], x["image"]
    answers = {
        "interp": np.interp(3 * x["holes"], knots, x["heights"]),
        "gradient": np.gradient(cube, 0.25, axis=2),
        "gradient_uneven": np.gradient(cube, knots, axis=1),
        "trapezoid": np.trapezoid(cube, dx=0.25, axis=0),
        "trapezoid_uneven": np.trapezoid(cube, knots, axis=1),
        "windows": np.lib.stride_tricks.sliding_window_view(cube, 4, 1).max(-1),
        "convolve_commuted": signal.convolve(x["small"], image, "valid"),
    }
    for name in ("convolve", "correlate"):
        for size in ("small", "large"):
            for mode in EDGES:
                filtered = getattr(ndimage, name)(image, x[size], mode=mode, cval=2)
                answers[f"{name}_{size}_{mode}"] = filtered
            for mode in EXTENTS[: 3 if size == "small" else 2]:
                answers[f"{name}_{size}_{mode}"] = getattr(signal, name)(
                    image, x[size], mode
                )
    for number, subscripts in enumerate(EINSUMS):
        terms = subscripts.split("->")[0].split(",")
        names = {
            "ijk": "cube",
            "...k": "cube",
            "kl": "tall",
            "lm": "wide",
            "i": "knots",
        }
        names |= {"j": "heights", "ii": "square", "mm": "square"}
        answers[f"einsum{number}"] = np.einsum(
            subscripts, *(x[names[term]] for term in terms)
        )
    return answers


def promotions() -> Array:
    """For each pair of types, the position of NumPy's common type, or -1 for `bfloat16`."""
    table = np.full((len(DTYPES),) * 2, -1)
    for (i, j), _ in np.ndenumerate(table):
        if ml_dtypes.bfloat16 not in (DTYPES[i], DTYPES[j]):
            table[i, j] = DTYPES.index(np.result_type(DTYPES[i], DTYPES[j]))
    return table


def arrays() -> dict[str, Array]:
    x = operands()
    functions = {
        n: f(x["levels" if n == "erfinv" else "arguments"]) for n, f in SPECIAL.items()
    }
    # SciPy has NaN for these limits.
    for kind, limit in [("j", 0), ("y", 0), ("i", np.inf)]:
        for order in (0, 1):
            functions[f"bessel_{kind}{order}"][np.isinf(x["arguments"])] = limit
    return x | statistics(x) | signals(x) | functions | {"promotions": promotions()}
