"""Views whose elements overlap."""

from .. import _core
from .._axes import Axes, ShapeLike, as_axis, as_shape, integers
from .._conversion import ArrayLike, asarray


def sliding_window_view(
    x: ArrayLike, window_shape: ShapeLike, axis: Axes = None
) -> _core.ndarray:
    """Each window of this shape, along new last axes. It cannot be written."""
    view = asarray(x)
    axes = (
        range(view.ndim)
        if axis is None
        else [as_axis(each, view.ndim) for each in integers(axis)]
    )
    for each, length in zip(axes, as_shape(window_shape), strict=True):
        view = _core.view("sliding_windows", view, each, length)
    return view
