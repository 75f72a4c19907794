"""Drawn programs do under `stridex.jit` what they do in Python. `drawn_loops.py` runs thousands of them."""

import collections
import contextlib
import functools
import io

import numpy as np
import pytest
from drawn_loops import judge, judge_plain
from drawn_plain import PlainProgram
from drawn_programs import Program

SEEDS = range(24)
REFUSED = set()  # the seeds that raise `TraceError`

verdict_of = functools.cache(judge)


@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_program(seed):
    verdict = verdict_of(seed)
    assert verdict.kind == ("refused" if seed in REFUSED else "answered"), f"{verdict.reason}\n{Program(seed).source}"
    assert verdict.kind == "answered" or f"<program {seed}>:" in verdict.reason


@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_plain_numpy(seed):
    verdict = judge_plain(seed)
    assert verdict.kind == "answered", f"{verdict.reason}\n{PlainProgram(seed).source}"


def test_most_drawn_loops_roll():
    verdicts = list(map(verdict_of, SEEDS))
    assert sum(verdict.rolled for verdict in verdicts) > 4 * sum(verdict.unrolled for verdict in verdicts)


@pytest.mark.parametrize("kind", [Program, PlainProgram])
def test_each_feature_is_drawn(kind):
    counts = collections.Counter(feature for seed in SEEDS for feature in kind(seed).features)
    assert counts.keys() == kind.shares.keys()


def test_python_agrees_with_itself():
    assert {judge(seed, lambda f: f, np.asarray).kind for seed in range(200)} == {"answered"}


def silent(function):
    def run(*args):
        with contextlib.redirect_stdout(io.StringIO()):
            return function(*args)

    return run


def forgiving(function):
    def run(*args):
        with contextlib.suppress(IndexError):
            return function(*args)

    return run


def by_value(function):
    return lambda *args: function(*map(np.copy, args))


def forgetful(function):
    def run(*args):
        rate = function.__globals__["rate"]
        results = function(*args)
        function.__globals__["rate"] = rate
        return results

    return run


@pytest.mark.parametrize(
    ("fault", "sign"), [(silent, "the output"), (forgiving, "IndexError"), (by_value, "`a`"), (forgetful, "`rate`")]
)
def test_a_fault_is_noticed(fault, sign):
    assert any(sign in judge(seed, fault, np.asarray).reason for seed in range(1000))
