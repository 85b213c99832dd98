"""NumPy's arrays and the Array API standard, on GPUs and CPUs.

    import usm_ndarray as np

Operations are fused into kernels, and run only when a value is needed. Nothing but time shows that.
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from . import _core, _methods
from . import fft as fft
from . import lib as lib
from . import linalg as linalg
from . import random as random
from . import special as special
from ._axes import broadcast_shapes as broadcast_shapes
from ._conversion import *
from ._core import ndarray as ndarray
from ._core import ufunc as ufunc
from ._creation import *
from ._devices import *
from ._dtypes import *
from ._elementwise import *
from ._errors import AxisError as AxisError
from ._exports import asnumpy as asnumpy
from ._files import *
from ._imports import get_usm_base as get_usm_base
from ._indexing import *
from ._info import *
from ._joining import *
from ._printing import *
from ._products import *
from ._reductions import *
from ._sorting import *
from ._statistics import *
from ._views import *

__version__ = _core.VERSION
__array_api_version__ = _methods.API_VERSIONS[-1]
newaxis = None
euler_gamma = 0.5772156649015329

_methods.install()
