"""Linear algebra. The matrices are the last two axes, and any others make a stack."""

import string
from typing import Any, NamedTuple

from . import _core, _dtypes, _errors, _products, _reductions, _views
from ._axes import Axes, as_axes
from ._conversion import ArrayLike, DTypeLike, asarray, beside, together
from ._core import ndarray
from ._elementwise import choose, conj
from ._errors import LinAlgError
from ._products import cross, matmul, tensordot, vecdot
from ._views import matrix_transpose, moveaxis

__all__ = [
    "EigResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def _matrices(x: ArrayLike) -> ndarray:
    array = asarray(x)
    if array.ndim < 2:
        raise _errors.make(
            "LinAlgError", f"an array of shape {array.shape} is not a matrix"
        )
    return array


def _squares(x: ArrayLike) -> ndarray:
    array = _matrices(x)
    if array.shape[-1] != array.shape[-2]:
        raise _errors.make(
            "LinAlgError", f"the matrices of shape {array.shape} are not square"
        )
    return array


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The Cholesky factor of each Hermitian matrix."""
    return _core.compute("cholesky", [_squares(x)], "U" if upper else "L")[0]


def lu(x: ArrayLike, /) -> tuple[ndarray, ...]:
    """The row of each matrix that each row of `l @ u` is, and then those factors."""
    return tuple(_core.compute("lu", [_matrices(x)]))


def qr(x: ArrayLike, /, mode: str = "reduced") -> Any:
    """Orthonormal columns and an upper triangle. The modes are reduced, complete and r."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    result = QRResult(
        *_core.compute("qr_complete" if mode == "complete" else "qr", [_matrices(x)])
    )
    return result.R if mode == "r" else result


def eigh(x: ArrayLike, /, UPLO: str = "L") -> EigResult:
    """The ascending eigenvalues of each Hermitian matrix, and their vectors as columns."""
    return EigResult(*_core.compute("eigh", [_squares(x)], UPLO.upper()))


def eigvalsh(x: ArrayLike, /, UPLO: str = "L") -> ndarray:
    """The eigenvalues of `eigh` alone."""
    return _core.compute("eigvalsh", [_squares(x)], UPLO.upper())[0]


def eig(x: ArrayLike, /) -> EigResult:
    """The eigenvalues of each matrix, and their right vectors as columns. Both are always complex."""
    return EigResult(*_core.compute("eig", [_squares(x)]))


def eigvals(x: ArrayLike, /) -> ndarray:
    """The eigenvalues of `eig` alone."""
    return _core.compute("eigvals", [_squares(x)])[0]


def svd(
    x: ArrayLike,
    /,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
) -> Any:
    """The singular value decomposition."""
    if not compute_uv:
        return svdvals(x)
    return SVDResult(
        *_core.compute("svd" if full_matrices else "thin_svd", [_matrices(x)])
    )


def svdvals(x: ArrayLike, /) -> ndarray:
    """The singular values, from the greatest down."""
    return _core.compute("singular_values", [_matrices(x)])[0]


def solve(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The solution of `x1 @ x = x2`."""
    a, b = together([x1, x2])
    return _core.compute("solve", [_squares(a), b])[0]


def solve_triangular(
    a: ArrayLike, b: ArrayLike, /, *, lower: bool = False, unit_diagonal: bool = False
) -> ndarray:
    """As `solve`, for one triangle of each matrix."""
    a, b = together([a, b])
    return _core.compute(
        "solve_triangular", [_squares(a), b], "L" if lower else "U", unit_diagonal
    )[0]


def inv(x: ArrayLike, /) -> ndarray:
    """The inverse of each matrix."""
    return _core.compute("inv", [_squares(x)])[0]


def det(x: ArrayLike, /) -> ndarray:
    """The determinant of each matrix."""
    return _core.compute("det", [_squares(x)])[0]


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*_core.compute("sln_det", [_squares(x)]))


def matrix_power(x: ArrayLike, n: int, /) -> ndarray:
    """Each matrix to an integer power."""
    array = _squares(x)
    return _core.compute("matrix_power", [array * 1.0 if n < 0 else array], n)[0]


def _counts(values: ndarray, x: ndarray, rtol: ArrayLike) -> ndarray:
    """Whether each singular value of a matrix is above the tolerance, by default `max(m, n)` epsilons of the greatest."""
    share = (
        max(x.shape[-2:]) * _dtypes.finfo(values).eps
        if rtol is None
        else beside(rtol, x, values.dtype)[..., None]
    )
    return values > share * values[..., :1]


def matrix_rank(
    x: ArrayLike,
    /,
    tol: ArrayLike = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike = None,
) -> ndarray:
    """How many singular values of each matrix are above a tolerance."""
    array = _views.atleast_2d(x)
    values = svdvals(array)
    return (
        _counts(values, array, rtol)
        if tol is None
        else values > beside(tol, values)[..., None]
    ).sum(-1)


def pinv(
    x: ArrayLike,
    /,
    rcond: ArrayLike = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike = None,
) -> ndarray:
    """The pseudo-inverse of each matrix."""
    array = _matrices(x)
    u, values, vh = svd(array, False)
    scales = choose(
        _counts(values, array, rtol if rcond is None else rcond), 1 / values, 0
    )
    return conj(vh).mT @ (scales[..., None] * conj(u).mT)


def lstsq(
    a: ArrayLike, b: ArrayLike, /, rcond: float | None = None
) -> tuple[ndarray, ndarray, int, ndarray]:
    """The shortest solution that minimises `|a @ x - b|`, the summed squared residuals, the rank and the singular values."""
    a, b = together([a, b])
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise _errors.make(
            "LinAlgError", f"shapes {a.shape} and {b.shape} do not make a system"
        )
    u, values, vh = svd(a.astype(_dtypes.result_type(a, b, 1.0), copy=False), False)
    counts = _counts(
        values,
        a,
        _dtypes.finfo(values).eps if rcond is not None and rcond < 0 else rcond,
    )
    columns = b if b.ndim == 2 else b[:, None]
    solution = conj(vh).T @ (
        choose(counts, 1 / values, 0)[:, None] * (conj(u).T @ columns)
    )
    rank, residuals = int(counts.sum()), (abs(columns - a @ solution) ** 2).sum(0)
    return (
        solution if b.ndim == 2 else solution[:, 0],
        residuals if len(a) > rank == a.shape[1] else residuals[:0],
        rank,
        values,
    )


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> ndarray:
    """A norm of the elements along some axes."""
    return _reductions.reduce(
        "norm" if ord == 2 else "vector_norm", x, axis, keepdims, ord
    )


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro"
) -> ndarray:
    """A norm of each matrix."""
    if ord == "fro":
        return vector_norm(_matrices(x), axis=(-2, -1), keepdims=keepdims)
    (result,) = _core.compute(
        "opnorm", [_matrices(x)], ord if isinstance(ord, str) else f"{ord:g}"
    )
    return result[..., None, None] if keepdims else result


def norm(
    x: ArrayLike,
    /,
    ord: float | str | None = None,
    axis: Axes = None,
    keepdims: bool = False,
) -> ndarray:
    """A norm of vectors along one axis, or of matrices along two."""
    if ord is None:
        return vector_norm(x, axis=axis, keepdims=keepdims)
    axes = as_axes(axis, asarray(x).ndim)
    if len(axes) == 1 and not isinstance(ord, str):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"there is no norm {ord!r} over {len(axes)} axes")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return _views.expand_dims(result, axes) if keepdims else result


def cond(x: ArrayLike, /, p: float | str | None = None) -> ndarray:
    """The condition number of each matrix."""
    if p is None or p == 2:
        values = svdvals(x)
        return values[..., 0] / values[..., -1]
    return matrix_norm(x, ord=p) * matrix_norm(inv(x), ord=p)


def multi_dot(arrays: list[ArrayLike], /) -> ndarray:
    """The product of several matrices, in the order that takes the fewest multiplications."""
    parts = together(arrays)
    terms = [string.ascii_letters[at : at + 2] for at in range(len(parts))]
    terms[0], terms[-1] = terms[0][2 - parts[0].ndim :], terms[-1][: parts[-1].ndim]
    return _products.einsum(
        f"{','.join(terms)}->{terms[0][:-1]}{terms[-1][1:]}", *parts
    )


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """A diagonal of each matrix."""
    return _views.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> ndarray:
    """The sum of a diagonal of each matrix."""
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The outer product of two vectors."""
    if _views.ndim(x1) != 1 or _views.ndim(x2) != 1:
        raise ValueError("both operands must be vectors")
    return _products.outer(x1, x2)
