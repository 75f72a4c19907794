"""`numpy.testing`. NumPy's assertions treat an unknown array type as a scalar, so these pass them host copies."""

from collections.abc import Callable
from typing import Any

import numpy.testing as theirs
from numpy.testing import assert_, assert_no_warnings, assert_raises, assert_raises_regex, assert_warns

from stridex._array import Array, view_of

__all__ = [
    "assert_",
    "assert_allclose",
    "assert_almost_equal",
    "assert_approx_equal",
    "assert_array_almost_equal",
    "assert_array_almost_equal_nulp",
    "assert_array_equal",
    "assert_array_less",
    "assert_array_max_ulp",
    "assert_equal",
    "assert_no_warnings",
    "assert_raises",
    "assert_raises_regex",
    "assert_warns",
]


def _plain(value: Any) -> Any:
    if isinstance(value, Array):
        return value.to_numpy() if view_of(value).role == "array" else value.to_numpy()[()]
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return {key: _plain(item) for key, item in value.items()} if isinstance(value, dict) else value


def _check(assertion: Callable[..., Any], /, *args: object, **options: object) -> Any:
    __tracebackhide__ = True
    return assertion(*_plain(args), **_plain(options))


def assert_allclose(actual: object, desired: object, *args: Any, **options: Any) -> None:
    """Raise unless the two are equal within `rtol` and `atol`."""
    _check(theirs.assert_allclose, actual, desired, *args, **options)


def assert_almost_equal(actual: object, desired: object, *args: Any, **options: Any) -> None:
    """Raise unless the two are equal to `decimal` places."""
    _check(theirs.assert_almost_equal, actual, desired, *args, **options)


def assert_approx_equal(actual: object, desired: object, *args: Any, **options: Any) -> None:
    """Raise unless the two are equal to `significant` digits."""
    _check(theirs.assert_approx_equal, actual, desired, *args, **options)


def assert_array_almost_equal(actual: object, desired: object, *args: Any, **options: Any) -> None:
    """Raise unless the two are equal to `decimal` places, element by element."""
    _check(theirs.assert_array_almost_equal, actual, desired, *args, **options)


def assert_array_almost_equal_nulp(x: object, y: object, *args: Any, **options: Any) -> None:
    """Raise unless the two are within `nulp` spacings of each other."""
    _check(theirs.assert_array_almost_equal_nulp, x, y, *args, **options)


def assert_array_equal(actual: object, desired: object, *args: Any, **options: Any) -> None:
    """Raise unless the two have equal shapes and elements."""
    _check(theirs.assert_array_equal, actual, desired, *args, **options)


def assert_array_less(x: object, y: object, *args: Any, **options: Any) -> None:
    """Raise unless the two are in increasing order, element by element."""
    _check(theirs.assert_array_less, x, y, *args, **options)


def assert_array_max_ulp(a: object, b: object, *args: Any, **options: Any) -> Any:
    """Raise unless the two are within `maxulp` units in the last place."""
    return _check(theirs.assert_array_max_ulp, a, b, *args, **options)


def assert_equal(actual: object, desired: object, *args: Any, **options: Any) -> None:
    """Raise unless the two are equal, item by item."""
    _check(theirs.assert_equal, actual, desired, *args, **options)
