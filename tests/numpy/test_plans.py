"""A plan holds no values: one that was recorded on some arrays is right for others of the same shapes."""

import numpy as np
import pytest
from numpy_examples import EXAMPLES, comparable
from numpy_oracle import ERRORS, flatten

import stridex as xp


def outcome(function, call):
    try:
        result, arguments = call.run(function, lambda array: xp.asarray(array))
    except ERRORS as error:
        return type(error), str(error)
    arrays = [x for x in (*flatten(result), *arguments) if isinstance(x, xp.Array)]
    aliases = [[xp.shares_memory(x, y) for y in arrays] for x in arrays]
    return aliases, [(x.dtype, x.shape, x.flags.writeable, x.base is None, x.tobytes()) for x in arrays]


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_plan_serves_other_values(name, monkeypatch):
    function = comparable(name)
    for call in EXAMPLES[name]:
        other = call.with_arrays(lambda array: np.ascontiguousarray(np.flip(array)).reshape(array.shape))
        outcome(function, call)
        planned = outcome(function, other)
        with monkeypatch.context() as patch:
            for module in ("functions", "elementwise", "keys"):
                patch.setattr(f"stridex._dispatch.{module}.is_on", lambda: False)
            assert planned == outcome(function, other)
