"""An error stops the program, and leaves the arguments and Python's state as Python would."""

import contextlib
import os
import signal
import threading
import types

import jax
import numpy as np
import pytest
from twins import refuses

import stridex as xp
import stridex.numpy as snp

GOOD, BAD = np.array([0, 1, 2, 3]), np.array([0, 1, 9, 3])


def every_write(x, k, state):
    x[0] += 1
    x[k[2]] = 5
    x[1] = 7
    x[::2] = 8
    x[[3, 1]] = 6, 4
    x[x > 5] = 2
    x[: k[1]] = 3
    x += 1
    snp.add.at(x, [0, 0], 1) if isinstance(x, xp.Array) else np.add.at(x, [0, 0], 1)
    x.sort()


def in_a_loop(x, k, state):
    for i in range(4):
        state.count += 1
        x[k[i]] += 1
        state.total += 0.5
        x[0] += 1
    state.name = "done"


def in_nested_loops(x, k, state):
    for _ in range(3):
        i = 0
        while i < 4:
            assert k[i] < 4, "too large"
            x[i] += 1
            i += 1
        state.count += 1


def swaps_after_the_check(x, k, state):
    state.name, state.fresh = "started", x * 2
    state.log.append(1)
    for i in range(4):
        if k[i] > 3:
            raise KeyError("too large")
        state.fresh = state.fresh + 1
    state.fresh[0] = 9
    state.log.append(2)


def known_while_tracing(x, k, state):
    x[k[2]] = state.count = 1
    raise LookupError("always")


def prints_until_then(x, k, state):
    for i in range(4):
        print(i, x[k[i]])
    print("end")


def caught(x, k, state):
    found = -1
    for i in range(4):
        try:
            found = i
            x[k[i]] += 1
            found = 10
        except KeyError:
            x[0] = -1
        except IndexError:
            state.count += found
            continue
        else:
            state.total += 1.0
        x[0] += 1
    return found


def caught_from_a_loop(x, k, state):
    done = 0
    try:
        for i in range(4):
            if k[i] > 3:
                raise ValueError("too large")
            done += 1
        return -1
    except ValueError:
        return done


def not_the_class_that_is_caught(x, k, state):
    try:
        x[k[2]] = 1
        state.count = 1
    except ZeroDivisionError:
        state.count = 2


def cleans_up(x, k, state):
    try:
        state.count += 1
        x[k[2]] = 1
        state.count += 10
    finally:
        x[0] = -1
        state.total += 1.0
    x[1] = 5


def handler_sees_no_error_of_tracing(x, k, state):
    parts = {0: x + 1, 1: x + 2, 2: x + 3}
    for i in range(3):
        try:
            x += parts[i]
        except BaseException:
            x[0] = -1
    with contextlib.suppress(TypeError):
        x[0] += len("ab"[: int(state.count) + 1])


def wrong_type(x, k, state):
    x[0] = 7
    if k[2] > 3:
        x[1] = len(None)


def cleans_up_while_arrays_swap(x, k, state):
    old, new = x, x.copy()
    for i in range(5):
        old, new = new, old
        try:
            old[k[i % 4]] += 1
        except IndexError:
            state.count += 1
        finally:
            new[0] += 2


PROGRAMS = [
    cleans_up_while_arrays_swap,
    wrong_type,
    every_write,
    in_a_loop,
    in_nested_loops,
    swaps_after_the_check,
    known_while_tracing,
    prints_until_then,
]
PROGRAMS += [caught, caught_from_a_loop, not_the_class_that_is_caught, cleans_up, handler_sees_no_error_of_tracing]


def outcome(function, make, k, capsys):
    x, state = make(np.arange(4.0)), types.SimpleNamespace(count=0, total=0.0, name="", log=[])
    try:
        result = function(x, make(k), state)
    except (LookupError, AssertionError, TypeError) as error:
        result = type(error)
    held = {name: np.asarray(value).tolist() for name, value in vars(state).items()}
    return result, x.tolist(), held, capsys.readouterr().out


@pytest.mark.parametrize("function", PROGRAMS)
def test_as_in_python(function, capsys):
    jitted = xp.jit(function)
    for k in (BAD, GOOD, BAD):
        assert outcome(jitted, xp.asarray, k, capsys) == outcome(function, np.array, k, capsys)


def test_a_message_has_its_values():
    def function(x, limit):
        for i in range(len(x)):
            if x[i] > limit:
                raise ValueError(f"x[{i}] = {x[i]:.1f} is over {limit}", x[:i].sum())
        raise KeyError(limit)

    jitted = xp.jit(function)
    for limit in (1.5, 0.5, 9.0):
        with pytest.raises((ValueError, KeyError)) as theirs:
            function(np.arange(4.0), limit)
        with pytest.raises(theirs.type) as ours:
            jitted(xp.arange(4.0), limit)
        assert ours.value.args == theirs.value.args


def test_a_limit_of_the_compiler_passes_every_handler():
    def function(x):
        try:
            return float(x[0]) ** 0.5
        except ValueError:
            return -1.0

    with pytest.raises(xp.TraceError, match="complex"):
        xp.jit(strict=True)(function)(-xp.ones(1))


def test_a_lane_raises_only_on_its_own_path():
    def guarded(i):
        return (table[i] if i < 4 else table[0]).to_jax()

    table = xp.arange(4.0)
    assert xp.jit(lambda k: jax.vmap(guarded)(k))(xp.asarray(BAD)).tolist() == [0, 1, 0, 3]


def test_a_generator_stays_where_the_error_left_it():
    rng, twin = xp.random.default_rng(0), xp.random.default_rng(0)
    with pytest.raises(IndexError):
        xp.jit(lambda x, k: rng.random() + x[k] + rng.random())(xp.ones(2), 5)
    assert rng.random() == [twin.random(), twin.random()][1]


def test_a_handler_that_needs_the_error_is_refused():
    def looks(x, k):
        try:
            return x[k[2]]
        except IndexError as error:
            return len(str(error))

    def suppresses(x, k):
        with contextlib.suppress(IndexError):
            x[k[2]] = 1

    def yields(x, k):
        try:
            yield x[k[2]]
        except IndexError:
            yield x[0]

    refuses(lambda x, k: next(yields(x, k)), np.ones(4), BAD, match="cannot catch")
    refuses(looks, np.ones(4), BAD, match="looks at")
    refuses(suppresses, np.ones(4), BAD, match="`with`")


def test_guarded_work_is_not_done():
    @xp.jit
    def function(x, n):
        if n[0] > 100:
            raise ValueError("too many")
        for _ in range(n[0]):
            for j in range(n[0]):
                x[0] = x[0] * 0.5 + j

    with pytest.raises(ValueError, match="too many"):
        function(xp.zeros(1), xp.asarray([10**9]))


@xp.jit
def pick(x, k):
    return x[k].sum().to_jax()


@pytest.mark.parametrize(
    "transformed",
    [
        lambda x, k: jax.grad(pick)(x, k),
        lambda x, k: jax.vmap(pick, (None, 0))(x, k),
        lambda x, k: xp.vmap(lambda k: x[k])(k),
        xp.jit(lambda x, k: xp.vmap(lambda k: x[k])(k)),
        xp.jit(lambda x, k: jax.grad(lambda x: x[k].sum().to_jax())(x)),
    ],
)
def test_under_transforms(transformed):
    transformed(xp.ones(4), xp.asarray(GOOD))
    with pytest.raises(IndexError, match="index 9"):
        transformed(xp.ones(4), xp.asarray(BAD))


def test_under_jax_jit_it_is_jax_s_error():
    with pytest.raises(jax.errors.JaxRuntimeError, match="index 9"):
        jax.jit(pick)(xp.ones(4), xp.asarray(BAD)).block_until_ready()
    with contextlib.suppress(jax.errors.JaxRuntimeError):  # JAX reports it once more
        jax.effects_barrier()


def test_lanes_after_the_one_that_fails_stay():
    x = xp.zeros((4, 4))
    with pytest.raises(IndexError):
        xp.vmap(lambda row, k: row.__setitem__(k, 1))(x, xp.asarray(BAD))
    assert x.sum(1).tolist() == [1, 1, 0, 0]


def spins(x, n):
    while x[0] >= n:
        x[1] += 1
    x[2] = 1


def counts_for_long(x, n):
    for _ in range(3):
        for j in range((1 - n) * 10**15):
            x[1] += j % 2
    x[2] = 1


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only the CPU shares its memory")
@pytest.mark.parametrize("function", [spins, counts_for_long])
def test_ctrl_c_ends_a_loop(function):
    jitted, x = xp.jit(function), xp.zeros(3)
    jitted(xp.zeros(3), 1)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            jitted(x, 0)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert x[1] > 0 and x[2] == 0
    jitted(x, 1)
    assert x[2] == 1
