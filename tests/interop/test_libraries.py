"""xarray, einops, array-api-extra, scikit-learn and SciPy, unchanged, on stridex arrays."""

import os
import subprocess
import sys
from pathlib import Path

import array_api_extra as xpx
import einops.array_api as einops
import numpy as np
import pytest
import xarray as xr
from numpy_examples import GAPS, M, T
from numpy_oracle import assert_close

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
    "ufunc": lambda table: np.exp(table.fillna(0)).T,
    "dot": lambda table: xr.dot(table.fillna(0), table.fillna(1), dim="y"),
    "differentiate": lambda table: table.differentiate("y"),
    "rolling": lambda table: table.rolling(y=2, min_periods=1).max(),
    "groupby": lambda table: table.groupby(table.y > 20).mean(),
}


@pytest.mark.parametrize("name", XARRAY_JOBS)
def test_xarray(name):
    def run(data):
        return XARRAY_JOBS[name](xr.DataArray(data, {"x": list("abc"), "y": [10, 20, 30, 40]}, ("x", "y"))).data

    assert_close(run(xp.asarray(GAPS)), run(GAPS.copy()))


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
