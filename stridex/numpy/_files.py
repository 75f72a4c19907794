"""Arrays to and from files, text and buffers. NumPy does the reading and the writing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike
from stridex._core.errors import refusal
from stridex._functions.calling import as_array
from stridex._functions.operands import to_host
from stridex.numpy._arguments import read_only


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True, **options: Any) -> None:
    """Write one array in NumPy's format."""
    np.save(file, to_host(arr), allow_pickle, **options)


def savetxt(
    fname: Any,
    X: ArrayLike,
    fmt: str | Sequence[str] = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
) -> None:
    """Write a table as text."""
    np.savetxt(fname, to_host(X), fmt, delimiter, newline, header, footer, comments, encoding)


def savez(file: Any, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """Write several arrays into one archive."""
    np.savez(file, *to_host(args), **_members(kwds, allow_pickle))


def savez_compressed(file: Any, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """`savez`, compressed."""
    np.savez_compressed(file, *to_host(args), **_members(kwds, allow_pickle))


def _members(named: dict[str, ArrayLike], allow_pickle: bool) -> dict[str, Any]:
    """The default is not passed on, since NumPy 2.1 would take it for one more array."""
    return {name: to_host(x) for name, x in named.items()} | ({} if allow_pickle else {"allow_pickle": False})


class Archive(Mapping[str, Array]):
    """The arrays of an `.npz` file, each read when it is asked for."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self.files: list[str] = archive.files

    def __getitem__(self, name: str) -> Array:
        return as_array(self._archive[name])

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        """Close the file."""
        self._archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(file: Any, mmap_mode: Any = None, allow_pickle: bool = False, *args: Any, **options: Any) -> Any:
    """An array from an `.npy` file, a mapping of them from an `.npz` file, or what was pickled."""
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(f"a stridex array cannot write through to its file, so mmap_mode={mmap_mode!r} is impossible")
    found = np.load(file, mmap_mode, allow_pickle, *args, **options)
    if isinstance(found, np.ndarray):
        return read_only(as_array(found)) if mmap_mode == "r" else as_array(found)
    return Archive(found) if isinstance(found, np.lib.npyio.NpzFile) else found


def loadtxt(fname: Any, dtype: DTypeLike = float, *args: Any, like: object = None, **options: Any) -> Array:
    """Read a table from text. The other arguments are NumPy's."""
    return as_array(np.loadtxt(fname, dtype, *args, **options))


def genfromtxt(fname: Any, dtype: DTypeLike | None = float, *args: Any, like: object = None, **options: Any) -> Array:
    """Read a table in which values may be missing. The other arguments are NumPy's."""
    table = np.genfromtxt(fname, dtype, *args, **options)
    if isinstance(table, np.ma.MaskedArray):
        raise refusal("genfromtxt with usemask=True, which makes a masked array,")
    return as_array(table)


def fromfile(
    file: Any, dtype: DTypeLike | None = None, count: int = -1, sep: str = "", offset: int = 0, *, like: object = None
) -> Array:
    """Read raw bytes, or numbers that `sep` divides."""
    return as_array(np.fromfile(file, dtype, count, sep, offset))


def fromstring(
    string: str | bytes, dtype: DTypeLike | None = float, count: int = -1, sep: str = "", *, like: object = None
) -> Array:
    """Read numbers that `sep` divides."""
    return as_array(np.fromstring(string, dtype, count, sep=sep))


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1, *, like: object = None) -> Array:
    """A vector of what an iterable gives."""
    return as_array(np.fromiter(iter, dtype, count))


def frombuffer(
    buffer: Any, dtype: DTypeLike | None = None, count: int = -1, offset: int = 0, *, like: object = None
) -> Array:
    """A read-only copy of the buffer, which no stridex array can alias."""
    return read_only(as_array(np.frombuffer(to_host(buffer), dtype, count, offset)))


def format_float_positional(x: ArrayLike, *args: Any, **options: Any) -> str:
    """The shortest digits that give `x` back in its own dtype. The other arguments are NumPy's."""
    return np.format_float_positional(_as_scalar(x), *args, **options)


def format_float_scientific(x: ArrayLike, *args: Any, **options: Any) -> str:
    """`format_float_positional`, with an exponent."""
    return np.format_float_scientific(_as_scalar(x), *args, **options)


def _as_scalar(x: ArrayLike) -> Any:
    return x.to_numpy()[()] if isinstance(x, Array) else x
