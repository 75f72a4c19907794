"""Arrays to and from files, text and buffers. NumPy does the reading and the writing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from stridex._access import sharing
from stridex._access.transfer import as_data, as_view, to_numpy
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import ALL, DTypeLike
from stridex._functions.calling import any_array
from stridex._functions.operands import to_host
from stridex.numpy._arguments import numpy_entry


def _taken(found: Any) -> Any:
    """What NumPy has read. It stays NumPy's if it holds records, text, a mask or the other byte order."""
    if isinstance(found, list):  # columns, each of its own dtype
        return list(map(_taken, found))
    if type(found) not in (np.ndarray, np.memmap) or found.dtype not in ALL:
        return found
    if sharing.is_possible() or not found.flags.writeable or isinstance(found, np.memmap):
        return any_array(found)
    return wrap(as_view(as_data(found)))


def _stored(x: ArrayLike) -> Any:
    """The format records Fortran's order."""
    return np.array(x) if isinstance(x, Array) else to_host(x)


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True, **options: Any) -> None:
    """Write one array in NumPy's format."""
    np.save(file, _stored(arr), allow_pickle, **options)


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
    np.savez(file, *map(_stored, args), **_members(kwds, allow_pickle))


def savez_compressed(file: Any, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike) -> None:
    """`savez`, compressed."""
    np.savez_compressed(file, *map(_stored, args), **_members(kwds, allow_pickle))


def _members(named: dict[str, ArrayLike], allow_pickle: bool) -> dict[str, Any]:
    """The default is not passed on, since NumPy 2.1 would take it for one more array."""
    return {name: _stored(x) for name, x in named.items()} | ({} if allow_pickle else {"allow_pickle": False})


class Archive(Mapping[str, Array]):
    """The arrays of an `.npz` file, each read when it is asked for."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self.files: list[str] = archive.files

    @numpy_entry
    def __getitem__(self, name: str) -> Any:
        return _taken(self._archive[name])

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
    found = np.load(file, mmap_mode, allow_pickle, *args, **options)
    return Archive(found) if isinstance(found, np.lib.npyio.NpzFile) else _taken(found)


def loadtxt(fname: Any, dtype: DTypeLike = float, *args: Any, like: object = None, **options: Any) -> Any:
    """Read a table from text. The other arguments are NumPy's."""
    return _taken(np.loadtxt(fname, dtype, *args, **options))


def genfromtxt(fname: Any, dtype: DTypeLike | None = float, *args: Any, like: object = None, **options: Any) -> Any:
    """Read a table in which values may be missing. The other arguments are NumPy's."""
    return _taken(np.genfromtxt(fname, dtype, *args, **options))


def fromfile(
    file: Any, dtype: DTypeLike | None = None, count: int = -1, sep: str = "", offset: int = 0, *, like: object = None
) -> Any:
    """Read raw bytes, or numbers that `sep` divides."""
    return _taken(np.fromfile(file, dtype, count, sep, offset))


def fromstring(
    string: str | bytes, dtype: DTypeLike | None = float, count: int = -1, sep: str = "", *, like: object = None
) -> Any:
    """Read numbers that `sep` divides."""
    return _taken(np.fromstring(string, dtype, count, sep=sep))


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1, *, like: object = None) -> Any:
    """A vector of what an iterable gives."""
    return _taken(np.fromiter(iter, dtype, count))


def frombuffer(
    buffer: Any, dtype: DTypeLike | None = None, count: int = -1, offset: int = 0, *, like: object = None
) -> Any:
    """A view of the buffer."""
    found = np.frombuffer(
        to_numpy(view_of(buffer), None, None) if isinstance(buffer, Array) else buffer, dtype, count, offset
    )
    return any_array(found) if found.dtype in ALL else found


def format_float_positional(x: ArrayLike, *args: Any, **options: Any) -> str:
    """The shortest digits that give `x` back in its own dtype. The other arguments are NumPy's."""
    return np.format_float_positional(_as_scalar(x), *args, **options)


def format_float_scientific(x: ArrayLike, *args: Any, **options: Any) -> str:
    """`format_float_positional`, with an exponent."""
    return np.format_float_scientific(_as_scalar(x), *args, **options)


def _as_scalar(x: ArrayLike) -> Any:
    return x.to_numpy()[()] if isinstance(x, Array) else x
