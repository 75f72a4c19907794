"""NumPy's `errstate`. Kernels have no floating-point flags, so where it asks for an error, NumPy does the call too."""

import contextvars
from typing import Any

import numpy as np

_context = contextvars.Context()
_context.run(np.seterr, all="ignore")
(_state,) = _context  # NumPy keeps its settings in one variable. Reading that takes a fiftieth of `np.geterr`'s time

is_set = _state.get  # call with a default of `None`
_latest: tuple[Any, bool] = (None, False)


def are_wanted() -> bool:
    """Whether the user has asked for more than a warning about some floating-point error."""
    global _latest
    state, (known, answer) = is_set(None), _latest
    if state is not known:
        _latest = state, (answer := not {"ignore", "warn"}.issuperset(np.geterr().values()))
    return answer
