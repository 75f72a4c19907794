"""Public names beyond the standard that read and write through the lowering pass."""

from stridex._extensions.fill import (
    index_add,
    index_add_,
    index_fill,
    index_fill_,
    index_put,
    index_put_,
    masked_fill,
    masked_fill_,
    masked_scatter,
    masked_scatter_,
    masked_select,
)
from stridex._extensions.inspect import Lowering, explain, lower
from stridex._extensions.put import copyto, fill_diagonal, place, put, put_along_axis, putmask
from stridex._extensions.select import choose, compress, extract, ix_
from stridex._extensions.strides import as_strided, shares_memory, sliding_window_view

__all__ = [
    "Lowering",
    "as_strided",
    "choose",
    "compress",
    "copyto",
    "explain",
    "extract",
    "fill_diagonal",
    "index_add",
    "index_add_",
    "index_fill",
    "index_fill_",
    "index_put",
    "index_put_",
    "ix_",
    "lower",
    "masked_fill",
    "masked_fill_",
    "masked_scatter",
    "masked_scatter_",
    "masked_select",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "shares_memory",
    "sliding_window_view",
]
