"""What a few libraries need of an array, and no protocol lets them ask for. So the array looks at who is calling."""

import sys
from typing import Any

import numpy as np

from stridex._core.dtypes import DType

_PASSING_ON = ("numpy", "array_api_compat", "array_api_extra")


def _caller() -> tuple[str, str]:
    """The package and the function that has used the array's attribute."""
    frame = sys._getframe(3)  # noqa: SLF001
    while (package := str(frame.f_globals.get("__name__")).partition(".")[0]) in _PASSING_ON and frame.f_back:
        frame = frame.f_back
    return package, frame.f_code.co_name


def is_written_by_caller() -> bool:
    """These take any Array API array, convert it for their compiled code, and let that write to it."""
    return _caller()[0] in ("scipy", "sklearn")


def refuse_mask_as_positions(dtype: DType, wanted: Any) -> None:
    """pandas knows a mask only by its class. It gives any other key to `take`, which makes integers of it."""
    if dtype.kind == "b" and wanted is not None and np.dtype(wanted).kind == "i" and _caller() == ("pandas", "take"):
        raise TypeError("pandas would take this mask for the positions 0 and 1; pass `numpy.asarray(mask)`")


def require_pillow() -> None:
    """NumPy would prefer `__array_interface__` to `__array__`, and say neither what it wants nor for how long."""
    if _caller()[0] != "PIL":
        raise AttributeError("__array_interface__")
