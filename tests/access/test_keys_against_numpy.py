"""Random views, keys and values, read and written, under every strategy and every platform's rules."""

import pytest
from oracle import check_read_and_write
from scenarios import Scenario, seeds

import stridex as xp
from stridex._lowering.strategy import force

RULES = [
    {},
    {},
    {"strategy": "gather"},
    {"strategy": "select"},
    {"platform": "gpu"},
    {"platform": "gpu", "strategy": "gather"},
]


@pytest.mark.parametrize("seed", seeds(120))
def test_read_and_write(seed):
    scenario = Scenario.draw(seed)
    with force(**RULES[seed % len(RULES)]):
        check_read_and_write(scenario, xp.asarray(scenario.base))
