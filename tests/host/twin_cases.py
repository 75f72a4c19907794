"""Calls of kernels, by family, and the comparison of each with its twin."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from twin_checks import assert_agree, run_kernels, run_twin, some_dtypes, strided

from stridex._core.dtypes import ALL, float32, kind
from stridex._host.table import TWINS


def of_kinds(kinds):
    return [dtype for dtype in ALL if kind(dtype) in kinds]


def inexact(dtype):
    return dtype if kind(dtype) in "fc" else float32


def case(*operands, **options):
    return [None if x is None else np.asarray(x) for x in operands], options


class Family(NamedTuple):
    kernel: Callable
    cases: Callable  # of a dtype
    dtypes: list
    tolerance: dict
    turn: int


class Families(dict):
    """By name. As a decorator, it takes in a generator of the cases of `kernel` for one of `dtypes`."""

    def __call__(self, kernel, dtypes=ALL, **tolerance):
        def register(cases):
            self[cases.__name__] = Family(kernel, cases, dtypes, tolerance, 7 * len(self) + 12)
            return cases

        return register

    def kernels(self):
        return {family.kernel for family in self.values()}


def check_family(family):
    twin = TWINS[family.kernel]
    for dtype in some_dtypes(family.turn, family.dtypes):
        cases = list(family.cases(dtype))
        with jax.enable_x64(True):
            answers = run_kernels([(family.kernel, operands, options) for operands, options in cases])
        for number, ((operands, options), answer) in enumerate(zip(cases, answers, strict=True)):
            note = f"{dtype}, case {number}, {options}"
            for given in (operands, [None if x is None else strided(x) for x in operands]):
                assert_agree(run_twin(partial(twin.function, **options), *given), answer, note=note, **family.tolerance)
            bounds = [x.size for x in operands if x is not None] + [twin.size(*operands, **options) if twin.size else 1]
            assert max(x.size for x in jax.tree.leaves(answer)) <= max(1, *bounds), f"{note}: larger than foretold"
