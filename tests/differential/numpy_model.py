"""NumPy, less the documented differences: what a drawn program must compute. Nothing here calls stridex.

An operation whose result could depend on rounding raises `Unspecified`, so that what is left compares exactly.
"""

import operator
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
DEFAULTS = {
    False: {"b": "bool", "u": "uint32", "i": "int32", "f": "float32", "c": "complex64"},
    True: {"b": "bool", "u": "uint64", "i": "int64", "f": "float64", "c": "complex128"},
}
ARITHMETIC = ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor")
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class Unspecified(ValueError):
    """A correct library may give another result than NumPy's, or a warning."""


def require(condition):
    if not condition:
        raise Unspecified


def is_python(value):
    return type(value) in (bool, int, float, complex)


def kind_of(value):
    return np.asarray(value).dtype.kind


def cast(value, dtype):
    """As an assignment casts: NumPy converts a Python scalar, and an array's floats saturate in an integer dtype."""
    if is_python(value):
        return np.array(value, dtype)
    value = np.asarray(value)
    if value.dtype == dtype:
        return value
    require(value.dtype.kind != "c" or dtype.kind in "bc")
    if value.dtype.kind == "f" and dtype.kind in "iu":
        value = np.clip(value.astype(np.float64), np.iinfo(dtype).min, np.iinfo(dtype).max)
    result = value.astype(dtype)
    require(dtype.kind not in "fc" or np.array_equal(result.astype(value.dtype), value))
    return result


def require_exact_sum(terms):
    """Every partial sum, in any order, is a number that the dtype holds."""
    if terms.dtype.kind in "fc":
        quarters = 4 * np.abs(np.stack([terms.real, terms.imag]), dtype=np.float64)
        require((quarters == np.floor(quarters)).all() and quarters.sum() <= 2 ** (np.finfo(terms.dtype).nmant + 1))


def require_exact_product(first, second):
    """The same for the sums of a matrix product, whose terms are multiples of a sixteenth."""
    if first.dtype.kind in "fc":
        parts = [4 * np.abs(np.stack([each.real, each.imag]), dtype=np.float64) for each in (first, second)]
        require(all((quarters == np.floor(quarters)).all() for quarters in parts))
        require((parts[0].sum(0) @ parts[1].sum(0) <= 2 ** (np.finfo(first.dtype).nmant + 1)).all())


class Window(NamedTuple):
    start: int
    size: int


class Model:
    """The dtype rules under one setting of x64, and the modules that a program sees."""

    def __init__(self, x64):
        self.x64 = x64
        self.needs_64_bits = False  # with x64 off, a result has had a 64-bit dtype
        self.modules = {
            "xp": SimpleNamespace(
                flip=lambda x, axis=None: Twin(self, np.flip(x.data, axis)),
                length=lambda x, axis=0: self.positions(np.array(x.shape[axis])),
                sort=lambda x, axis: self.fresh(np.sort(x.data, axis)),
                argsort=lambda x, axis: self.positions(np.argsort(x.data, axis, stable=True)),
                nonzero=lambda x: tuple(map(self.positions, np.nonzero(x.data))),
                concat=self.concat,
                where=self.where,
            ),
            "np": SimpleNamespace(add=SimpleNamespace(at=self.add_at), put=self.put, dot=operator.matmul),
            "jax": SimpleNamespace(ds=lambda start, size: Window(int(plain(start)), size)),
        }

    def default(self, kind):
        return np.dtype(DEFAULTS[self.x64][kind])

    def promote(self, first, second):
        low, high = sorted((first, second), key=lambda value: (RANKS[kind_of(value)], not is_python(value)))
        if is_python(high):
            if kind_of(high) == "c" and not is_python(low) and kind_of(low) == "f":
                return np.promote_types(low.dtype, np.complex64)
            return self.default(kind_of(high))
        if is_python(low) or (kind_of(high) in "fc" and kind_of(low) not in "fc"):
            return high.dtype
        return np.promote_types(low.dtype, high.dtype)

    def fresh(self, data):
        self.needs_64_bits |= not self.x64 and data.dtype.name in ("int64", "float64")
        return Twin(self, np.array(data, order="C")[()])

    def positions(self, data):
        return self.fresh(data.astype(self.default("i")))

    def binary(self, name, first, second):
        require(np.broadcast_shapes(np.shape(first), np.shape(second)) in (np.shape(first), np.shape(second)))
        function, dtype = getattr(operator, f"__{name}__"), self.promote(first, second)
        if name in COMPARISONS and dtype.kind in "iu":
            return self.fresh(function(first, second))
        require(dtype.kind != "c" or name in ("add", "sub", "mul", "eq", "ne"))
        require(dtype.kind != "b" or name not in ("floordiv", "mod"))
        first, second = cast(first, dtype), cast(second, dtype)
        result = function(first, second)
        if dtype.kind in "fc" and name in ARITHMETIC:
            # Small multiples of a quarter: neither a fused multiply-add nor extra precision can change those.
            for value in (first, second, result):
                for part in (value.real, value.imag) if dtype.kind == "c" else (value,):
                    quarters = 4 * part.astype(np.float32 if dtype.itemsize < 8 else np.float64)
                    require((quarters == np.floor(quarters)).all() and (np.abs(quarters) < 2**11).all())
            require(name != "mul" or np.array_equal(result, first.astype(np.promote_types(dtype, "f4")) * second))
        return self.fresh(result)

    def where(self, condition, first, second):
        first, second = plain(first), plain(second)
        dtype = self.promote(first, second)
        return self.fresh(np.where(condition.data, cast(first, dtype), cast(second, dtype)))

    def concat(self, arrays, axis):
        first, second = map(plain, arrays)
        dtype = self.promote(first, second)
        return self.fresh(np.concatenate([cast(first, dtype), cast(second, dtype)], axis))

    def add_at(self, x, key, value):
        key, value = x.key(key), plain(value)
        dtype = self.promote(x.data, value)
        require(np.can_cast(dtype, x.dtype, "same_kind") and (dtype == x.dtype or dtype.kind in "iu"))
        total, terms = self.fresh(cast(x.data, dtype)).data, cast(value, dtype)
        require_exact_sum(np.append(total[key], np.broadcast_to(terms, total[key].shape)))
        np.add.at(total, key, terms)
        x.data[...] = total

    def put(self, x, positions, value):
        positions = np.asarray(plain(positions))
        require(((-x.data.size <= positions) & (positions < x.data.size)).all())  # or NumPy would stop halfway
        np.put(x.data, positions, cast(plain(value), x.dtype).copy())


def plain(value):
    """NumPy's own objects, in a list too."""
    if isinstance(value, list):
        return np.array([plain(each) for each in value])
    return value.data if isinstance(value, Twin) else value


class Twin:
    """A NumPy array or scalar that computes by its model's rules."""

    def __init__(self, model, data):
        self.model, self.data, self.shape, self.dtype = model, data, data.shape, data.dtype

    @property
    def T(self):
        return Twin(self.model, self.data.T)

    @property
    def real(self):
        return self.model.fresh(self.data.real)

    def reshape(self, *shape):
        return Twin(self.model, self.data.reshape(shape))

    def copy(self):
        return self.model.fresh(self.data)

    def astype(self, dtype):
        return self.model.fresh(cast(self.data, np.dtype(dtype)))

    def sum_dtype(self):
        require_exact_sum(self.data)
        kind = self.dtype.kind.replace("b", "i")
        return self.dtype if kind in "fc" else np.promote_types(self.dtype, self.model.default(kind))

    def sum(self, axis=None):
        return self.model.fresh(self.data.sum(axis, self.sum_dtype()))

    def cumsum(self, axis=None):
        return self.model.fresh(self.data.cumsum(axis, self.sum_dtype()))

    def max(self, axis=None):
        require(self.dtype.kind != "c")
        return self.model.fresh(self.data.max(axis))

    def min(self, axis=None):
        require(self.dtype.kind != "c")
        return self.model.fresh(self.data.min(axis))

    def argmax(self, axis=None):
        require(self.dtype.kind != "c")
        return self.model.positions(self.data.argmax(axis))

    def any(self, axis=None):
        return self.model.fresh(self.data.any(axis))

    def all(self, axis=None):
        return self.model.fresh(self.data.all(axis))

    def __matmul__(self, other):
        require(len(self.shape) <= 2 and len(other.shape) <= 2)
        dtype = self.model.promote(self.data, other.data)
        first, second = cast(self.data, dtype), cast(other.data, dtype)
        require_exact_product(first, second)
        return self.model.fresh(first @ second)

    def __index__(self):
        return operator.index(self.data)

    def key(self, key):
        entries = []
        for axis, entry in enumerate(map(plain, key if type(key) is tuple else (key,))):
            if isinstance(entry, Window):
                require(0 <= entry.start <= self.shape[axis] - entry.size)
                entry = slice(entry.start, entry.start + entry.size)
            elif isinstance(entry, (np.ndarray, np.generic)):
                entry = int(entry) if not entry.ndim and entry.dtype.kind in "iu" else entry.copy()
            entries.append(entry)
        return tuple(entries)

    def __getitem__(self, key):
        result = self.data[self.key(key)]
        return Twin(self.model, result) if np.may_share_memory(result, self.data) else self.model.fresh(result)

    def __setitem__(self, key, value):
        key, value = self.key(key), cast(plain(value), self.dtype)
        require(value.ndim <= np.ndim(self.data[key]))
        self.data[key] = value.copy()

    def update(self, name, other):
        result = self.model.binary(name, self.data, plain(other))
        if isinstance(self.data, np.generic):
            return result
        require(np.can_cast(result.dtype, self.dtype, "same_kind"))
        self[...] = result
        return self


for _name in (*ARITHMETIC, *COMPARISONS):
    setattr(Twin, f"__{_name}__", lambda x, other, name=_name: x.model.binary(name, x.data, plain(other)))
Twin.__radd__ = Twin.__add__
for _name in ARITHMETIC:
    setattr(Twin, f"__i{_name}__", lambda x, other, name=_name: x.update(name, other))
