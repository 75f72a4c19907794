"""NumPy's mutable, strided array on JAX: an Array API namespace and a NumPy dispatch backend."""

from stridex import fft as fft
from stridex import linalg as linalg
from stridex import special as special
from stridex._array import Array as Array
from stridex._errors import DataDependentShapeError as DataDependentShapeError
from stridex._errors import LostWriteWarning as LostWriteWarning
from stridex._errors import PrecisionWarning as PrecisionWarning
from stridex._errors import TraceError as TraceError
from stridex._extensions import *  # noqa: F403
from stridex._extras import *  # noqa: F403
from stridex._namespace import *  # noqa: F403
from stridex._transforms import jit as jit

__version__ = "0.1.0"
