"""What a few libraries need of an array, and no protocol lets them ask for. So the array looks at who is calling."""

import sys

from stridex._core.dtypes import DType

_PASSING_ON = ("numpy", "array_api_compat", "array_api_extra")


def _caller() -> tuple[str, str]:
    """The package and the function that has used the array's attribute."""
    frame = sys._getframe(3)  # noqa: SLF001
    while (package := str(frame.f_globals.get("__name__")).partition(".")[0]) in _PASSING_ON and frame.f_back:
        frame = frame.f_back
    return package, frame.f_code.co_name


def wants_view() -> bool:
    """These take any Array API array, convert it for their compiled code, and let that write to it."""
    return _caller()[0] in ("scipy", "sklearn")


def wants_copy() -> bool:
    """JAX takes what it is given never to change, and pandas copies only what it knows for an `ndarray`."""
    return _caller()[0] in ("jax", "pandas")


def refuse_mask_as_key(dtype: DType) -> None:
    """pandas knows a mask only by its class. Of any other key it makes positions, or labels."""
    if dtype.kind == "b" and _caller() in (("pandas", "take"), ("pandas", "asarray_tuplesafe")):
        raise TypeError("pandas would take this mask for the keys 0 and 1; pass `numpy.asarray(mask)`")


def require_pillow() -> None:
    """NumPy would prefer `__array_interface__` to `__array__`, and say neither what it wants nor for how long."""
    if _caller()[0] != "PIL":
        raise AttributeError("__array_interface__")
