"""The exceptions that NumPy defines."""

import functools
import sys


class AxisError(ValueError, IndexError):
    """An array has no such axis."""


class LinAlgError(ValueError):
    """A matrix does not suit a function of linear algebra."""


@functools.cache
def _joined(ours: type, theirs: type) -> type[Exception]:
    def reduce(error: Exception) -> object:
        return make, (ours.__name__, str(error))

    members = {"__reduce__": reduce, "__module__": "usm_ndarray"}
    return type(ours.__name__, (ours, theirs), members)


def make(name: str, message: str) -> Exception:
    """One of the above. If the program has imported NumPy, its class of that name catches it too."""
    ours, home = (
        (AxisError, "exceptions") if name == "AxisError" else (LinAlgError, "linalg")
    )
    numpy = sys.modules.get("numpy")
    return (_joined(ours, getattr(getattr(numpy, home), name)) if numpy else ours)(
        message
    )
