"""Each of NumPy's names is in `stridex.numpy` and does what NumPy's does, or is refused with a reason."""

import contextlib
import inspect
import io
import tempfile
import types
import warnings

import numpy as np
import pytest
from numpy.testing.overrides import get_overridable_numpy_array_functions
from numpy_examples import EXAMPLES, K, M, V, comparable, lookup, ufunc_call
from numpy_oracle import assert_close, assert_like_numpy

import stridex.numpy as snp
from stridex.numpy._absent import ABSENT

NAMES = sorted(np.__all__) + [f"{part}.{name}" for part in ("linalg", "fft") for name in lookup(part).__all__]

# These take no array, so they may be NumPy's own.
NUMPYS_OWN = """
    False_ ScalarType True_ __version__ base_repr binary_repr dtype dtypes e errstate euler_gamma exceptions finfo
    get_printoptions getbufsize geterr geterrcall iinfo index_exp inf
    info issubdtype iterable linalg.LinAlgError little_endian mintypecode nan ndindex newaxis pi printoptions
    promote_types s_ sctypeDict set_printoptions setbufsize seterr seterrcall show_config show_runtime typecodes
    typename
"""

# NumPy gives `arange` a signature that its calls do not follow, and the standard's `x` is positional.
OTHER_SIGNATURES = ("arange", "unique_all", "unique_counts", "unique_inverse", "unique_values")

# For what NumPy does not dispatch: functions of a namespace and one of its members, which must agree on the two.
USES = {}


def use(names, *scripts):
    for name in names.split():
        USES.setdefault(name, []).extend(scripts)


def saved(np, save):
    save(file := io.BytesIO(), np.array(M).T)
    file.seek(0)
    found = np.load(file)
    if isinstance(found, np.ndarray):
        return found
    with found:
        return found.files, "arr_0" in found, len(found), list(found.values())


def as_text(np, savetxt):
    savetxt(file := io.StringIO(), np.array(M), "%.3f", ",", header="title")
    return file.getvalue(), np.loadtxt(file.getvalue().splitlines(), delimiter=",", usecols=(0, 2), unpack=True)


def from_file(np, fromfile):
    with tempfile.TemporaryFile() as file:
        file.write(M.tobytes())
        file.seek(0)
        return fromfile(file, np.float64, 3, offset=8)


def written_by(np, nditer):
    x = np.arange(6).reshape(2, 3)
    with nditer([x.T, np.array([10, 20])], op_flags=[["readwrite"], ["readonly"]]) as pairs:
        for target, value in pairs:
            target[...] = target * value
    return x


def stepped_by(np, nditer):
    steps, seen = nditer(np.array(M)[::-1].T, ["multi_index", "f_index"]), []
    while not steps.finished:
        seen.append((steps.multi_index, steps.index, steps[0]))
        steps.iternext()
    return seen


use("save savez savez_compressed", saved)
use("load", lambda np, _: saved(np, np.save))
use("savetxt", as_text)
use("format_float_positional format_float_scientific", lambda np, f: (f(np.float32(0.1)), f(0.25, 1)))
use("fromfile", from_file)
use("bartlett blackman hamming hanning fft.fftfreq fft.rfftfreq diag_indices", lambda np, f: f(4))
use("kaiser", lambda np, f: f(4, 2.5))
use("tril_indices triu_indices", lambda np, f: f(3, 1, 4))
use("mask_indices", lambda np, f: f(3, np.triu, 1))
use("indices", lambda np, f: (f((2, 3)), f((2, 3), np.int8, sparse=True), f(())))
use("mgrid ogrid", lambda np, grid: (grid[1:7:2], grid[:2, 1:4], grid[0:1:3j, -1:1:0.5], grid[0:1:1j]))
use("r_", lambda np, r: (r[1:3, 0, [7, 8]], r[0:1:3j, np.array(V)], r["0,2", K, V], r["1,2,0", K, V]))
use("r_ c_", lambda np, join: (join[np.array(V, np.float32), V.astype(np.float32)], join[1, 2.5], join[M, M]))
use("row_stack", lambda np, f: f([np.array(V), K]))
use("asarray_chkfinite from_dlpack", lambda np, f: f(M))
use("isfortran", lambda np, f: [f(x) for x in (np.array(M), np.array(M).T, np.array(V))])
use("isscalar", lambda np, f: [f(x) for x in (1.5, "a", [1], np.array(1), np.array(V)[0], np.array(V).sum())])
use("isdtype", lambda np, f: [f(np.float32, kind) for kind in ("real floating", "integral", np.float32)])
use("broadcast_shapes", lambda np, f: f((2, 1), 3))
use("broadcast", lambda np, f: (f(M, K).shape, f(M, K).size, f(M, K).numiter, list(f(np.array([[1], [2]]), K))))
use("ndenumerate", lambda np, f: list(f(np.array(M).T)))
use("nditer", written_by, stepped_by, lambda np, f: [list(f(np.array(M).T, order=order)) for order in "CFK"])
use("flatiter", lambda np, kind: isinstance(np.array(M).flat, kind))
use("ufunc", lambda np, kind: (isinstance(np.add, kind), isinstance(np.sum, kind)))
use("ndarray", lambda np, kind: (kind((0, 2), np.int8), [isinstance(x, kind) for x in (np.ones(2), np.sum(V), [1])]))
use("vectorize", lambda np, f: f(lambda a, b: a if a > b else b)(np.array(V), 0.5))
use("poly1d", lambda np, f: ((f([1, 2]) * f([1, -1]) + 1).coeffs, f([1.0, 2.0, 3.0]).deriv()(np.array(V))))
use("__array_namespace_info__", lambda np, f: f().default_dtypes()["real floating"])


def as_a_scalar_type(np, kind):
    scalars = [dtype(1) for dtype in (np.bool, np.int8, np.uint16, np.float32, np.complex64)]
    kinship = [isinstance(x, kind) for x in scalars], [np.issubdtype(x.dtype, kind) for x in scalars]
    if not np.issubdtype(kind, np.generic) or kind.__name__ in ABSTRACT:
        return kinship
    return kinship, kind(1), kind([1, 0]), np.ones(2, kind), np.ones(2, kind).dtype == kind, np.isscalar(kind(1))


ABSTRACT = (
    "generic",
    "number",
    "integer",
    "signedinteger",
    "unsignedinteger",
    "inexact",
    "floating",
    "complexfloating",
)


@pytest.mark.parametrize("name", NAMES)
def test_name(name):
    if name in ABSENT:
        with pytest.raises(AttributeError, match=rf"no `{name}`: \w+ .*import NumPy itself"):
            lookup(name, snp)
        return
    ours, theirs = lookup(name, snp), lookup(name)
    if name in NUMPYS_OWN.split():
        assert ours is theirs
        assert theirs not in get_overridable_numpy_array_functions() if callable(theirs) else True
        return
    assert ours is not theirs
    if isinstance(theirs, types.ModuleType):
        assert ours.__name__.startswith("stridex.")
        assert set(ours.__all__) <= set(dir(theirs))
    elif isinstance(theirs, np.ufunc):
        assert (ours.__name__, ours.nin, ours.nout) == (theirs.__name__, theirs.nin, theirs.nout)
        assert assert_like_numpy(theirs, ufunc_call(theirs), counterpart=ours) == "returned"
    elif name in EXAMPLES:  # the other examples reach the same function through NumPy's dispatch
        assert assert_like_numpy(comparable(name), EXAMPLES[name][0], counterpart=comparable(name, snp)) == "returned"
    else:
        for script in [as_a_scalar_type] if isinstance(theirs, type) and issubclass(theirs, np.generic) else USES[name]:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                expected = script(np, theirs)
            assert_close(script(snp, ours), expected)


def test_how_many_names_there_are():
    assert len(set(snp.__all__) & set(np.__all__)) >= 420
    assert all(hasattr(snp, name) for name in snp.__all__)
    assert not ABSENT.keys() & set(snp.__all__)
    with pytest.raises(AttributeError, match="has no attribute 'zeroes'"):
        _ = snp.zeroes


def test_every_call_that_numpy_allows_binds():
    """NumPy's parameters are there in its order and by its names, unless `*args` or `**options` pass them on."""
    for name in NAMES:
        if name in ABSENT or name in OTHER_SIGNATURES or not inspect.isfunction(ours := lookup(name, snp)):
            continue
        theirs = []
        with contextlib.suppress(ValueError):  # some that are written in C have no signature
            theirs = inspect.signature(lookup(name)).parameters.values()
        own = list(inspect.signature(ours).parameters.values())
        kinds, by_name = {p.kind for p in own}, {p.name: p for p in own if p.kind != p.POSITIONAL_ONLY}
        for place, p in enumerate(theirs):
            if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) and p.VAR_POSITIONAL not in kinds:
                assert place < len(own) and own[place].kind != p.KEYWORD_ONLY, (name, p.name)
                assert p.kind == p.POSITIONAL_ONLY or own[place].name == p.name, (name, p.name)
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                assert p.name in by_name or p.VAR_KEYWORD in kinds, (name, p.name)
            if p.name in by_name and isinstance(p.default, bool | int | float | str):
                assert by_name[p.name].default == p.default, (name, p.name)


def test_the_assertions_see_elements():
    x = snp.array(V)
    for name in snp.testing.__all__:
        if name.endswith(("equal", "close", "ulp")):
            ours = x[0] if name == "assert_approx_equal" else x
            lookup(name, snp.testing)(ours, ours.copy())
            with pytest.raises(AssertionError):
                lookup(name, snp.testing)(ours, ours + 1)
    snp.testing.assert_array_less(x, x + 1)
    snp.testing.assert_equal({"x": [x]}, {"x": [V]})


@pytest.mark.parametrize("make", [lambda: snp.array(["a"]), lambda: snp.zeros(2, object), lambda: snp.ones(2, "M8[D]")])
def test_other_dtypes_are_refused(make):
    with pytest.raises(TypeError, match="numbers"):
        make()
