"""NumPy's mutable, strided array on JAX: an Array API namespace and a NumPy dispatch backend."""

from stridex import _interop, _transforms, fft, linalg, special
from stridex._array import Array
from stridex._errors import DataDependentShapeError, PrecisionWarning, TraceError
from stridex._extensions import *
from stridex._extras import *
from stridex._namespace import *
from stridex._namespace import __array_api_version__, __array_namespace_info__
from stridex._transforms import jit

__version__ = "0.1.0"
