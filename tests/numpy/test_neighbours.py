"""Beside other libraries, other processes and files, an array does what NumPy's does, or raises."""

import io
import json
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
import scipy.special
from PIL import Image

import stridex as xp
import stridex.numpy as snp

pytestmark = pytest.mark.usefixtures("x64_off")

SCOPE = {"pd": pd, "scipy": scipy, "Image": Image, "json": json, "numpy": np}


def plain(value):
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, pd.DataFrame | pd.Series):
        return repr(value)
    if isinstance(value, xp.Array | np.ndarray | np.generic):
        return str(value.dtype), repr(value.tolist()), isinstance(value, np.matrix)
    return value


@pytest.mark.parametrize(
    "script",
    [
        "scipy.special.iv(1, np.ones(2)), scipy.special.airy(np.arange(2)), scipy.special.jv(0, np.ones(1).sum())",
        "scipy.special.iv(1, np.ones(2), out=(x := np.zeros(2))) is x, x",
        "numpy.frompyfunc(abs, 1, 1)(np.arange(2))",
        "scipy.optimize.minimize(lambda x: np.sum((x - np.array([1, 2])) ** 2), np.zeros(2)).x.round(4)",
        "np.sum(scipy.sparse.eye(3)), np.mean(pd.Series([1, np.nan, 3])), np.sum(pd.DataFrame({'a': [1, 2]}), axis=0)",
        "np.cumsum(pd.Series([1, 2], ['a', 'b'])), np.where(pd.Series([True, False]), np.ones(2), 0)",
        "np.mean(numpy.ma.masked_equal([1, 9], 9)), np.asanyarray(numpy.matrix([[1]]))",
        "numpy.matrix([[1, 2], [3, 4]]) * np.ones((2, 2)), np.ones((2, 2)) * numpy.matrix([[1, 2], [3, 4]])",
        "np.ones((2, 2)) + numpy.matrix([[1, 2], [3, 4]]), np.ones(2) @ numpy.matrix([[1, 2], [3, 4]])",
        "pd.DataFrame([{'loss': v} for v in np.array([1, np.nan])]).dropna(), pd.Series([1, 2]).isin(np.arange(2))",
        "pd.Series([5, 6, 7]).iloc[np.array([2, 0])], pd.Series(np.arange(3) > 0, dtype=int)",
        "scipy.sparse.eye_array(2) + np.ones((2, 2)), np.ones(2) @ scipy.sparse.eye_array(2)",
        "(s := pd.Series(x := np.zeros(2))).iloc.__setitem__(0, 1), x.__setitem__(1, 2), s, x",
        "np.ndarray((2,), 'u1', buffer := bytearray(3), 1).fill(7), bytes(buffer), repr(np.arange(10**6.0))",
        "json.dumps([np.ones(2).sum(), np.arange(3.0)[1]])",
        "numpy.array(Image.fromarray(np.arange(24, dtype=np.uint8).reshape(2, 4, 3)[:, ::-1]))",
        "np.asarray(Image.fromarray(np.eye(2, dtype=np.float32))), np.array(Image.fromarray(np.eye(2, dtype=bool)))",
        "np.arange(2).astype('>i4').tobytes(), np.array([1.5], '>f4').tobytes(), np.zeros(1, '>u2').dtype.str",
        "np.frombuffer(bytes([0, 1]), '>u2').tobytes(), np.arange(2, dtype='u2').view('>u2') + 0",
    ],
)
@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_like_numpy(script):
    assert plain(eval(script, SCOPE | {"np": snp})) == plain(eval(script, SCOPE | {"np": np}))


@pytest.mark.parametrize("namespace", [xp, snp])
@pytest.mark.parametrize(
    "script",
    [
        *("s.iloc[m]", "f.iloc[m]", "f.iloc[m, 0]", "f.iloc[:, m[:2]]", "s[m]", "f[m]", "s.loc[m]", "f.loc[m, 'a']"),
        *("s.index[m].tolist()", "s.where(m)", "s.iloc.__setitem__(m, 0) or s", "s.__setitem__(m, 0) or s"),
        *(
            "f.loc.__setitem__((m, 'a'), 0) or f",
            "s.isin(k)",
            "s.groupby(k).sum()",
            "s[k]",
            "s.drop(k)",
            "s.reindex(k)",
            "s.set_axis([0, 1, 'a', 'b'])[m]",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Treating an array-like object")  # pandas 3 says so of any array but its own
def test_pandas_gives_the_right_rows_or_raises(script, namespace):
    def run(make):
        s, f = pd.Series([1, 3, 30, 40]), pd.DataFrame({"a": [1, 2, 3, 4], "b": [5, 6, 7, 8]})
        return plain(eval(script, {"s": s, "f": f, "m": make([True, False, True, False]), "k": make([3, 1, 1, 0])}))

    expected = run(lambda values: np.array(namespace.asarray(values)))
    try:
        actual = run(namespace.asarray)
    except (TypeError, ValueError, LookupError, pd.errors.InvalidIndexError, pd.errors.IndexingError):
        return
    assert actual == expected


TEXTS = {
    "plain": b"1,2.5\n3,4\n",
    "Windows": b"1,2.5\r\n3,4\r\n\r\n",
    "a mark of UTF-8": b"\xef\xbb\xbf1,2.5\n3,4",
    "UTF-16": "1,2.5\n3,4\n".encode("utf-16"),
    "a header": b"id,size\n1,2.5\n3,4\n",
    "a gap": b"1,\n3,4\n",
    "ragged": b"1,2\n3\n",
    "a long id": b"1700000000000000001,0.5\n7,1.5\n",
}
READS = [
    ("loadtxt", {}),
    ("loadtxt", {"dtype": "i8,f8", "unpack": True, "encoding": "utf-8-sig"}),
    ("loadtxt", {"dtype": str, "skiprows": 1}),
    ("genfromtxt", {}),
    ("genfromtxt", {"dtype": None, "unpack": True}),
    ("genfromtxt", {"names": True, "usemask": True}),
]


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
@pytest.mark.filterwarnings("ignore:Input line 3 contained no data")  # NumPy's own
def test_text_is_read_as_numpy_reads_it(text, tmp_path):
    (path := tmp_path / "table.csv").write_bytes(text)
    for name, options in READS:
        try:
            expected = getattr(np, name)(path, delimiter=",", **options)
        except ValueError as error:
            with pytest.raises(type(error)):
                getattr(snp, name)(path, delimiter=",", **options)
        else:
            assert plain(getattr(snp, name)(path, delimiter=",", **options)) == plain(expected)


@pytest.mark.parametrize(
    "stored", [np.arange(6.0).reshape(2, 3).T, np.arange(3, dtype=">i2"), np.zeros(2, "i8,f4"), np.array(2**60 + 1)]
)
def test_a_file_that_is_loaded_and_saved_is_the_same(stored):
    np.save(first := io.BytesIO(), stored)
    first.seek(0)
    snp.save(second := io.BytesIO(), snp.load(first))
    assert second.getvalue() == first.getvalue()


def test_a_memory_map_writes_through(tmp_path):
    snp.save(path := tmp_path / "one.npy", snp.zeros(3))
    assert not snp.load(path, "r").flags.writeable
    snp.load(path, "r+")[1] = 5
    snp.load(path, "c")[2] = 6
    assert np.load(path).tolist() == [0, 5, 0]


@pytest.mark.parametrize("namespace", [xp, snp])
@pytest.mark.parametrize("size", [2, 2**19])
@pytest.mark.parametrize(
    ("kind", "script"),
    [
        *(("divide", script) for script in ("1 / x", "np.log(x)", "x.astype(int) // 0", "y.__itruediv__(x)")),
        *(("invalid", script) for script in ("x / x", "np.sqrt(-y)", "(y * np.inf - y).std()", "x[0] / x[1]")),
        *(
            ("over", script)
            for script in ("np.exp(y * 1e3)", "(y * 3e38).sum()", "(y * 3e38) @ y", "numpy.square(y * 1e30)")
        ),
        ("under", "y * 1e-30 * 1e-30"),
    ],
)
def test_errstate_raises(kind, script, size, namespace):
    scope = {"np": namespace, "numpy": np, "x": namespace.zeros(size, "f4"), "y": namespace.ones(size, "f4")}
    with np.errstate(all="ignore"):
        for _ in range(4):  # so that it has a plan
            eval(script, scope | {"y": scope["y"].copy()})
        with np.errstate(**{kind: "raise"}):
            with pytest.raises(FloatingPointError):
                eval(script, scope)
            assert (scope["y"] / 2).sum() == size / 2


def test_errstate_holds_in_a_callback():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        snp.fromfunction(lambda i: 1 / i, (3,))


def test_errstate_around_and_inside_a_compiled_function():
    def guarded(x):
        with np.errstate(divide="raise"):
            return 1 / x

    with pytest.raises(xp.TraceError, match="errstate"):
        xp.jit(guarded, strict=True)(snp.zeros(2))
    with np.errstate(divide="raise"), pytest.warns(xp.TraceWarning), pytest.raises(FloatingPointError):
        xp.jit(lambda x: 1 / x)(snp.zeros(2))


@pytest.mark.parametrize("index", [np.broadcast_to(0, (10**7, 10**6)), np.broadcast_to(True, (10**7, 10**6))])
def test_an_index_beyond_all_memory_is_refused_at_once(index):
    x = xp.broadcast_to(1, index.shape) if index.dtype == bool else xp.ones(3)
    for key in (index, xp.broadcast_to(index[0, 0], index.shape)):
        with pytest.raises(MemoryError):
            x[key]


FORKED = """
import multiprocessing, warnings
import jax, stridex as xp, stridex.numpy as np

def work(queue):
    x[::2] += 1
    queue.put([float((x * 2).sum()), float(xp.jit(lambda y: y.max())(x)), float(x.view('f8').to_numpy()[0])])
    try:
        xp.random.default_rng(0).random()
    except RuntimeError as error:
        queue.put(str(error))

warnings.simplefilter("ignore")
context, x = multiprocessing.get_context("fork"), np.exp(np.zeros(2**21))
worker = context.Process(target=work, args=(queue := context.Queue(),), daemon=True)
worker.start()
assert queue.get(timeout=30) == [3 * 2**21, 2, 2]
assert "spawn" in queue.get(timeout=30)
assert x.sum() == 2**21
"""


@pytest.mark.skipif(sys.platform != "linux" or jax.default_backend() != "cpu", reason="it forks a process on a CPU")
@pytest.mark.compiled
def test_a_forked_worker_works_or_raises():
    subprocess.run([sys.executable, "-c", FORKED], check=True, timeout=120)


def test_numpys_newest_names():
    x = snp.array([[1, 4, np.nan, 2], [3, 0, 5, 1]])
    assert plain(snp.top_k(x, 3)) == plain([np.array([[4.0, 2, 1], [5, 3, 1]]), np.array([[1, 3, 0], [2, 0, 3]])])
    assert snp.top_k(x, 2, axis=None, mode="smallest")[1].tolist() == [5, 0]
    assert snp.partition([1, 3, 2], 0, descending=True)[0] == 3
    assert snp.argpartition([1, 3, 2], 0, descending=True)[0] == 1
    assert plain(snp.minmax(x[1], initial=(-1, 2))) == plain([np.float64(-1), np.float64(5)])
    with pytest.raises(ValueError, match="must not exceed"):
        snp.top_k(x, 5)
