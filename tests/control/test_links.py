"""Arrays that may be one another, where the ways between two of them are too many to walk one by one."""

import jax
import jax.numpy as jnp
import pytest

import stridex as xp
from stridex._access.links import Link, attach
from stridex._runtime.handle import view_of


def write_at_the_top(flags):
    """Each array is one of the two before it, so the ways down grow as Fibonacci's numbers do."""
    arrays = [xp.zeros(2), xp.ones(2)]
    for flag in flags:
        near, far = arrays[-1], arrays[-2]
        arrays.append(xp.where(flag, near, far))
        attach(view_of(arrays[-1]).storage, [Link(flag, view_of(near)), Link(~flag, view_of(far))])
    arrays[-1][0] = 7
    return xp.stack(arrays).to_jax()


def test_the_program_grows_with_the_number_of_links():
    short, long = (len(jax.make_jaxpr(write_at_the_top)(jnp.zeros(count, bool)).eqns) for count in (8, 16))
    assert long < 2.5 * short


@pytest.mark.parametrize("flags", [(True, False, True, False), (False, False, True, True), (False, True, False, False)])
def test_a_write_reaches_those_that_are_the_same(flags):
    arrays = [[0, 0], [1, 1]]
    for flag in flags:
        arrays.append(arrays[-1 if flag else -2])
    arrays[-1][0] = 7
    assert jax.jit(write_at_the_top)(jnp.array(flags)).tolist() == arrays
