"""NumPy's own `finfo` and `iinfo`. Their stubs reject our scalar types, so type checkers see wider signatures."""

from typing import TYPE_CHECKING

import numpy as np

from stridex._core.dtypes import DTypeLike

if TYPE_CHECKING:

    def finfo(dtype: DTypeLike) -> np.finfo[np.float64]: ...
    def iinfo(int_type: DTypeLike) -> np.iinfo[np.int64]: ...

else:
    finfo, iinfo = np.finfo, np.iinfo
