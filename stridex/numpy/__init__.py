"""NumPy's spelling of each operation, which its dispatch and the array's methods look up by name. Not yet public."""

from stridex.numpy import fft as fft
from stridex.numpy import linalg as linalg
from stridex.numpy._callbacks import *  # noqa: F403
from stridex.numpy._comparisons import *  # noqa: F403
from stridex.numpy._creation import *  # noqa: F403
from stridex.numpy._histograms import *  # noqa: F403
from stridex.numpy._host import *  # noqa: F403
from stridex.numpy._indexing import *  # noqa: F403
from stridex.numpy._joining import *  # noqa: F403
from stridex.numpy._numbers import *  # noqa: F403
from stridex.numpy._polynomials import *  # noqa: F403
from stridex.numpy._products import *  # noqa: F403
from stridex.numpy._ranges import *  # noqa: F403
from stridex.numpy._reductions import *  # noqa: F403
from stridex.numpy._samples import *  # noqa: F403
from stridex.numpy._sorting import *  # noqa: F403
from stridex.numpy._views import *  # noqa: F403
