"""The commonest small operations, taken straight to the host: planning would cost five times as much as they do.

Each gives what the long way gives, by the same rule for the executor. It declines anything unusual, and any error, so
that the long way deals with those.
"""

from stridex._compute.shortcuts.arithmetic import binary, matmul, reduce_all, unary, update
from stridex._compute.shortcuts.indexing import read, with_ints, write

__all__ = ["binary", "matmul", "read", "reduce_all", "unary", "update", "with_ints", "write"]
