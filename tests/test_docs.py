"""Every example in the README, the manual and the docstrings runs, with JAX's default 32 bits."""

import doctest
import importlib
import pkgutil
from pathlib import Path

import jax
import numpy as np
import pytest

import stridex as xp

ROOT = Path(__file__).parents[1]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if ">>>" in page.read_text()]
MODULES = [
    module
    for module in (importlib.import_module(found.name) for found in pkgutil.walk_packages(xp.__path__, "stridex."))
    if ">>>" in Path(module.__file__).read_text()
]


def check(examples, name, names):
    test = doctest.DocTest(examples, names, name, None, None, None)
    with jax.enable_x64(False):
        result = doctest.DocTestRunner().run(test)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    check(doctest.DocTestParser().get_examples(page.read_text().replace("```\n", "\n")), page.name, {})


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_docstrings(module):
    source = Path(module.__file__).read_text().replace('"""\n', "\n\n")
    names = {"np": np, "jax": jax, "jnp": jax.numpy, "xp": xp}
    check(doctest.DocTestParser().get_examples(source), module.__name__, names)
