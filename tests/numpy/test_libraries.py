"""Other libraries, unchanged, on stridex arrays."""

import os
import subprocess
import sys
from pathlib import Path

import array_api_extra as xpx
import einops.array_api as einops
import jax
import numpy as np
import pandas as pd
import pytest
import sklearn
import xarray as xr
from helpers import assert_same, counting
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy_examples import GAPS, M, T
from numpy_oracle import assert_close
from sklearn import metrics

import stridex as xp

ROOT = Path(__file__).parents[2]


def assigned(table):
    table[0, 1:3] = 7.0
    table.loc[{"y": 30}] = -1.0
    table[{"x": [2, 0]}] += 1
    return table


XARRAY_JOBS = {
    "isel": lambda table: table.isel(x=[2, 0], y=slice(1, None)),
    "sel": lambda table: table.sel(y=[40, 10], x="b"),
    "assignment": assigned,
    "where": lambda table: table.where(table > 0),
    "mean": lambda table: table.mean("y"),
    "shift": lambda table: table.shift(y=1),
    "concat": lambda table: xr.concat([table, table], "x"),
    "statistics": lambda table: table.std("y") + table.max("y") + table.median("y") + table.sum("y"),
    "argmax": lambda table: table.argmax("y"),
    "cumsum": lambda table: table.cumsum("y"),
    "quantile": lambda table: table.quantile([0.3, 1.0], "y"),
    "one quantile": lambda table: table.quantile(0.5, "y"),
    "polyfit": lambda table: table.fillna(0).polyfit("y", 1).polyfit_coefficients,
    "weighted": lambda table: table.weighted(table.y).mean("y"),
    "interpolate_na": lambda table: table.interpolate_na("y"),
    "interp": lambda table: table.interp(y=[15, 35]),
    "any": lambda table: np.any(table > 0),
    "ufunc": lambda table: np.exp(table.fillna(0)).T,
    "dot": lambda table: xr.dot(table.fillna(0), table.fillna(1), dim="y"),
    "differentiate": lambda table: table.differentiate("y"),
    "rolling": lambda table: table.rolling(y=2, min_periods=1).max(),
    "groupby": lambda table: table.groupby(table.y > 20).mean(),
}
ON_THE_HOST = {"polyfit", "interpolate_na", "interp"}  # xarray hands these to NumPy or SciPy


@pytest.mark.parametrize("name", XARRAY_JOBS)
def test_xarray(name):
    def run(data):
        return XARRAY_JOBS[name](xr.DataArray(data, {"x": list("abc"), "y": [10, 20, 30, 40]}, ("x", "y"))).data

    result = run(xp.asarray(GAPS))
    assert_close(xp.asarray(result) if name in ON_THE_HOST else result, run(GAPS.copy()))


# As users have them: 32 bits. The numbers are exact in binary, so that pixels can be compared.
X, Y = np.float32([0, 1, 2, 3, 4, 5]), np.float32([3, 7, 1, 6, 4, 6]) / 8
LABELS, GRID = np.int32([0, 1, 0, 1, 1, 0]), Y.reshape(2, 3)


def both(job):
    """What `job(x, y, labels, grid)` gives on stridex arrays and on NumPy's, with x64 off."""
    with jax.enable_x64(False):
        return [job(*map(convert, (X, Y, LABELS, GRID))) for convert in (xp.asarray, np.copy)]


PLOTS = {
    "lines": lambda ax, x, y, k, grid: (ax.plot(x, y), ax.plot(grid), ax.step(x, y), ax.stem(x, y)),
    "bars": lambda ax, x, y, k, grid: (ax.bar(x, y, y[4], yerr=y), ax.barh(x, y, hatch="/"), ax.bar(x[2], y[1])),
    "named bars": lambda ax, x, y, k, grid: ax.bar(list("abcdef"), y),
    "statistics": lambda ax, x, y, k, grid: (ax.hist(y, bins=x), ax.hist([x, y]), ax.boxplot(y), ax.pie(y)),
    "points": lambda ax, x, y, k, grid: (ax.scatter(x, y, x, k), ax.errorbar(x, y, y), ax.quiver(x, y, y, x)),
    "areas": lambda ax, x, y, k, grid: ax.fill_between(x, y, y[2], where=y > 0.25),
    "image": lambda ax, x, y, k, grid: ax.imshow(grid, vmin=y[0], vmax=y[1]),
    "mesh": lambda ax, x, y, k, grid: (ax.pcolormesh(x[:3], x[:2], grid), ax.contour(grid)),
    "scalars": lambda ax, x, y, k, grid: (ax.axhline(y[0]), ax.set_xlim(x[1], x[4]), ax.set_xticks(x)),
}


@pytest.mark.parametrize("name", PLOTS)
def test_matplotlib(name):
    def pixels(*arrays):
        figure = Figure((2, 2), dpi=40)
        PLOTS[name](figure.subplots(), *arrays)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    np.testing.assert_array_equal(*both(pixels))


RANKINGS = {
    "roc_auc_score": lambda x, y, k, grid: [metrics.roc_auc_score(k, y)],
    "roc_curve": lambda x, y, k, grid: metrics.roc_curve(k, y),
    "average_precision_score": lambda x, y, k, grid: [metrics.average_precision_score(k, y)],
    "precision_recall_curve": lambda x, y, k, grid: metrics.precision_recall_curve(k, y, drop_intermediate=True),
    "det_curve": lambda x, y, k, grid: metrics.det_curve(k, y),
    "ndcg_score": lambda x, y, k, grid: [metrics.ndcg_score(k.reshape(2, 3), grid)],
    "top_k_accuracy_score": lambda x, y, k, grid: [metrics.top_k_accuracy_score(k, y, k=1)],
    "coverage_error": lambda x, y, k, grid: [metrics.coverage_error(k.reshape(2, 3), grid)],
}


@pytest.mark.parametrize("dispatch", [False, True])
@pytest.mark.parametrize("name", RANKINGS)
def test_scikit_learn_ranking(name, dispatch, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # scikit-learn asks for it
    with sklearn.config_context(array_api_dispatch=dispatch):
        for ours, theirs in zip(*both(RANKINGS[name]), strict=True):
            np.testing.assert_allclose(np.asarray(ours), theirs, rtol=1e-6)


TABLES = {
    "series": lambda x, y, k, grid: pd.Series(y, index=k),
    "frame": lambda x, y, k, grid: pd.DataFrame(grid, columns=list("abc")),
    "columns": lambda x, y, k, grid: pd.DataFrame({"y": y, "k": k}).assign(x=x),
    "on the right": lambda x, y, k, grid: pd.Series(X) * y[1] + y,
    "on the left": lambda x, y, k, grid: y - pd.Series(X),
    "a row": lambda x, y, k, grid: pd.DataFrame(GRID) - grid[0],
    "ufunc": lambda x, y, k, grid: np.maximum(y, pd.Series(X)),
}


@pytest.mark.parametrize("name", TABLES)
def test_pandas(name):
    ours, theirs = both(TABLES[name])
    assert type(ours) is type(theirs)
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs))


@pytest.mark.parametrize("name", ["bfloat16", "float32", "float64", "int64"])
def test_torch_both_ways(name):
    torch = pytest.importorskip("torch")
    twin = counting(3, 4, dtype=getattr(xp, name))[0]
    tensor = torch.arange(12).reshape(3, 4).to(getattr(torch, name))
    with jax.enable_x64(False):
        x = xp.from_dlpack(tensor)
        assert_same(xp.from_dlpack(tensor.T[::2]), twin.T[::2])
        held = x.to_jax()
        for options in ({}, {"copy": True}):
            exported = torch.from_dlpack(x, **options)
            assert exported.dtype == tensor.dtype and torch.equal(exported, tensor)
            exported[0] = 7
        tensor[1] = 7
    assert_same(x, twin)
    if name != "bfloat16":
        torch.from_dlpack(x, copy=False)[0] = 9
        assert (x[0] == 9).all()
    np.testing.assert_array_equal(held, twin)


def test_a_tensor_that_requires_a_gradient_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(BufferError, match="detach"):
        xp.asarray(torch.ones(2, requires_grad=True))


def test_einops():
    x = xp.asarray(T)
    assert_close(einops.rearrange(x, "a b c -> c (a b)"), T.reshape(6, 4).T)
    assert_close(einops.reduce(x, "a b c -> b", "max"), T.max((0, 2)))
    assert_close(einops.repeat(x, "a b c -> a b c 2"), np.stack([T, T], -1))


def test_array_api_extra_at():
    x, expected = xp.asarray(M), M.copy()
    assert xpx.at(x)[1:, ::2].add(10.0, copy=False) is x
    expected[1:, ::2] += 10
    assert_close(xpx.at(x)[x < 0].set(0.0, copy=True), np.maximum(expected, 0))
    assert_close(x, expected)


def test_quick_library_jobs():
    # SciPy reads SCIPY_ARRAY_API when it is first imported, so these need a process of their own.
    jobs = ["kernel_centering", "integrate_samples"]
    command = [sys.executable, str(ROOT / "conformance/run_jobs.py"), *jobs]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "2 of 2 jobs agree" in done.stdout
