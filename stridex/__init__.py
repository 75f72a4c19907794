"""NumPy's mutable, strided array on JAX: an Array API namespace and a NumPy dispatch backend."""

# ruff: isort: skip_file
import sys as _sys
import typing as _typing

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

# `python -m stridex` imports this package on its way to `__main__.py`. A script is not to wait for JAX, nor to find
# NumPy imported before it has set its environment, so the package then stays empty. `__main__.py` drops it again.
_STARTS_RUNNER = _sys.argv[:1] == ["-m"] and _sys.orig_argv[-len(_sys.argv)] in (__name__, f"-m{__name__}")

if _typing.TYPE_CHECKING or not _STARTS_RUNNER:
    import numpy as _np

    from stridex._exports import *  # noqa: F403
    from stridex._exports import __array_namespace_info__ as __array_namespace_info__
    from stridex._core.rules import STANDARD as _STANDARD
    from stridex._dispatch.entry import export as _export

    if not _typing.TYPE_CHECKING:  # a type checker cannot evaluate this, and goes by `name as name`
        __all__ = ["__array_namespace_info__", *(name for name in dir() if not name.startswith("_"))]
        from stridex._runner.notebook import load_ipython_extension, unload_ipython_extension  # noqa: F401

    _export(globals(), _STANDARD, _np)
