"""The names under which serialized exports and pickles know our types. They must never stop working."""

import sys

import jax

from stridex import _functions, linalg
from stridex._array.array import Array, ndarray
from stridex._core import errors
from stridex._functions import data_types, sets
from stridex._transforms import pytree  # noqa: F401 - a node must be registered before its serialization

for _class, _name in ((Array, "stridex.Array"), (ndarray, "stridex.numpy.ndarray")):
    jax.export.register_pytree_node_serialization(
        _class, serialized_name=_name, serialize_auxdata=lambda _: b"", deserialize_auxdata=lambda _: None
    )
for _result in (
    *(linalg.EigResult, linalg.EighResult, linalg.QRResult, linalg.SlogdetResult, linalg.SVDResult),
    *(sets.UniqueAllResult, sets.UniqueCountsResult, sets.UniqueInverseResult),
):
    jax.export.register_namedtuple_serialization(_result, serialized_name=f"stridex.{_result.__name__}")

# Older pickles of the results of `unique_all`, `finfo` and their kin, and of errors, name these modules.
sys.modules.update(
    {
        "stridex._errors": errors,
        "stridex._namespace": _functions,
        "stridex._namespace.data_types": data_types,
        "stridex._namespace.sets": sets,
    }
)
