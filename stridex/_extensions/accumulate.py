"""Unbuffered updates, in which every repeat of an index counts: `np.add.at` and its kin."""

from typing import Any

from stridex._array import Array
from stridex._extensions.arguments import as_target
from stridex._lowering.gather import Combine
from stridex._ops.keys import make_plan
from stridex._ops.write import accumulate


def update_at(x: Array, key: Any, value: Any, combine: Combine) -> None:
    x = as_target(f"{combine}.at", x)
    accumulate(x, make_plan(x, key), value, combine)
