"""Every name and call form of array-api-strict, the standard's minimal implementation, is in stridex."""

import inspect
import subprocess
import sys
from pathlib import Path

import array_api_strict as strict
import pytest

import stridex as xp

STRICT_ONLY = {"Device", "ArrayAPIStrictFlags", "__version__"}


def names(module):
    return [name for name in module.__all__ if name not in STRICT_ONLY and "array_api_strict" not in name]


PAIRS = [(strict, xp), (strict.linalg, xp.linalg), (strict.fft, xp.fft)]
Kind = inspect.Parameter


def assert_takes_every_call(ours, theirs):
    signature = inspect.signature(ours)
    parameters = inspect.signature(theirs).parameters.values()
    positional = [p for p in parameters if p.kind in (Kind.POSITIONAL_ONLY, Kind.POSITIONAL_OR_KEYWORD)]
    leading = [p.name for p in positional if p.kind == Kind.POSITIONAL_ONLY]
    named = {p.name: None for p in parameters if p.kind in (Kind.POSITIONAL_OR_KEYWORD, Kind.KEYWORD_ONLY)}
    signature.bind(*leading, **named)
    signature.bind(*(p.name for p in positional if p.default is Kind.empty))
    bound = signature.bind(*(p.name for p in positional)).arguments
    assert all(bound[p.name] == p.name for p in positional if p.name in named)


@pytest.mark.parametrize(("theirs", "ours"), PAIRS, ids=["main", "linalg", "fft"])
def test_no_name_is_missing(theirs, ours):
    assert [name for name in names(theirs) if not hasattr(ours, name)] == []


@pytest.mark.parametrize(
    ("theirs", "ours", "name"),
    [
        pytest.param(theirs, ours, name, id=f"{ours.__name__}.{name}")
        for theirs, ours in PAIRS
        for name in names(theirs)
        if inspect.isfunction(getattr(theirs, name))
    ],
)
def test_every_call_form_is_taken(theirs, ours, name):
    assert_takes_every_call(getattr(ours, name), getattr(theirs, name))


def test_no_array_member_is_missing():
    members = vars(type(strict.asarray(0)))
    wanted = [name for name in members if not name.startswith("_") or inspect.isfunction(members[name])]
    wanted = [name for name in wanted if name.endswith("__") or not name.startswith("_")]
    assert [
        name for name in wanted if name not in ("__buffer__", "__release_buffer__") and not hasattr(xp.Array, name)
    ] == []


@pytest.mark.parametrize("name", ["capabilities", "default_device", "default_dtypes", "devices", "dtypes"])
def test_inspection_methods(name):
    assert_takes_every_call(*(getattr(module.__array_namespace_info__(), name) for module in (xp, strict)))


def test_the_suite_runner_says_what_it_needs():
    script = Path(__file__).parents[2] / "conformance" / "run_suite.py"
    result = subprocess.run([sys.executable, script, ""], capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "checkout of data-apis/array-api-tests" in result.stderr
