#!/usr/bin/env python3
"""Writes kernels/src/ops/series.rs: the Chebyshev series of the special functions. Needs mpmath."""

import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mpmath as mp

OUTPUT = Path(__file__).resolve().parent.parent / "kernels/src/ops/series.rs"
NODES = 64
# Terms below this share of the function's greatest value are dropped.
TOLERANCE = 1e-17
mp.mp.dps = 60

Real = Any
Function = Callable[[Real], Real]


def series(f: Function, low: float, high: float) -> str:
    """The interpolant at Chebyshev's nodes, which is all but the minimax polynomial."""
    angles = [mp.pi * (k + 0.5) / NODES for k in range(NODES)]
    values = [f((mp.mpf(high) - low) * (mp.cos(a) + 1) / 2 + low) for a in angles]
    terms = [
        mp.fdot(values, [mp.cos(n * a) for a in angles]) * (2 if n else 1) / NODES
        for n in range(NODES)
    ]
    while abs(terms[-1]) < TOLERANCE * max(map(abs, values)):
        terms.pop()
    assert len(terms) < NODES - 8
    listed = ", ".join(repr(float(term)) for term in terms)
    return f"Series {{ range: [{float(low)}, {float(high)}], terms: &[{listed}] }}"


def hankel(n: int, x: Real) -> Real:
    """P + iQ, the slowly varying factor of the Hankel function."""
    phase = x - (2 * n + 1) * mp.pi / 4
    return mp.hankel1(n, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(-phase)


def stirling(x: Real) -> Real:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def erfinv_factor(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def y_rest(n: int, x: Real) -> Real:
    singular = 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)
    return (mp.bessely(n, x) - singular) / x**n


def k_rest(n: int, x: Real) -> Real:
    singular = (-1) ** (n + 1) * mp.log(x / 2) * mp.besseli(n, x)
    return (mp.besselk(n, x) - singular) * x**n


def i_scaled(n: int, x: Real) -> Real:
    return mp.besseli(n, x) * mp.exp(-x) * mp.sqrt(x)


def k_scaled(n: int, x: Real) -> Real:
    return mp.besselk(n, x) * mp.exp(x) * mp.sqrt(x)


ZERO = mp.findroot(mp.digamma, 1.46)
# Each series has its name, its meaning, its function and its range.
SINGLE: list[tuple[str, str, Function, float, float]] = [
    ("LGAMMA", "lgamma(x) / ((x - 1) (x - 2))", lambda x: mp.loggamma(x) / (x - 1) / (x - 2), 1, 3),
    ("STIRLING", "x times Stirling's remainder, in 1 / x", lambda t: stirling(1 / t) / t, 0, 0.34),
    ("DIGAMMA", "digamma(x) over the distance from its zero", lambda x: mp.digamma(x) / (x - ZERO), 1, 3),
    ("DIGAMMA_FAR", "x (digamma(x) - ln x), in 1 / x", lambda t: (mp.digamma(1 / t) + mp.log(t)) / t, 0, 0.34),
    ("ERFINV", "erfinv(x) / x, in w = -ln(1 - x²)", erfinv_factor, 0, 6.25),
    ("ERFINV_TAIL", "The same, in the square root of w", lambda s: erfinv_factor(s * s), 2.5, 6.5),
]  # fmt: skip
PAIRS: list[tuple[str, str, Callable[[int, Real], Real], float, float]] = [
    ("J", "J(x) / xⁿ, in x²", lambda n, s: mp.besselj(n, mp.sqrt(s)) / mp.sqrt(s) ** n, 0, 16),
    ("Y", "Y(x) less its singular part, over xⁿ, in x²", lambda n, s: y_rest(n, mp.sqrt(s)), 0, 16),
    ("P", "Hankel's P(x), in 1 / x²", lambda n, t: hankel(n, 1 / mp.sqrt(t)).real, 0, 1 / 16),
    ("Q", "x times Hankel's Q(x), in 1 / x²", lambda n, t: hankel(n, 1 / mp.sqrt(t)).imag / mp.sqrt(t), 0, 1 / 16),
    ("I", "I(x) / xⁿ, in x²", lambda n, s: mp.besseli(n, mp.sqrt(s)) / mp.sqrt(s) ** n, 0, 4),
    ("I_MIDDLE", "I(x) exp(-x) sqrt(x)", i_scaled, 2, 8),
    ("I_FAR", "The same, in 1 / x", lambda n, t: i_scaled(n, 1 / t), 0, 1 / 8),
    ("K", "K(x) less its logarithmic part, times xⁿ, in x²", lambda n, s: k_rest(n, mp.sqrt(s)), 0, 4),
    ("K_FAR", "K(x) exp(x) sqrt(x), in 1 / x", lambda n, t: k_scaled(n, 1 / t), 0, 1 / 2),
]  # fmt: skip

HEADER = """//! Chebyshev series, written by `scripts/fit_series.py`. A pair is for the orders n of 0 and 1.

/// The coefficients of a function over a range.
pub struct Series {
    pub range: [f64; 2],
    pub terms: &'static [f64],
}
"""


def main() -> None:
    parts = [HEADER]
    for name, meaning, f, low, high in SINGLE:
        parts.append(
            f"/// {meaning}.\npub const {name}: Series = {series(f, low, high)};\n"
        )
    for name, meaning, g, low, high in PAIRS:
        both = ", ".join(series(partial(g, n), low, high) for n in (0, 1))
        parts.append(f"/// {meaning}.\npub const {name}: [Series; 2] = [{both}];\n")
    wrap = partial(
        textwrap.fill, width=100, subsequent_indent="    ", break_on_hyphens=False
    )
    lines = (
        "\n".join(parts)
        .replace("\npub const", "\n#[rustfmt::skip]\npub const")
        .splitlines()
    )
    OUTPUT.write_text("".join(wrap(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
