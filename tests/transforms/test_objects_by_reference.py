"""Containers and objects as arguments of stridex.jit: the caller sees what it would see without jit."""

import collections
import copy
import dataclasses
import enum
import functools
import itertools
import logging
import threading
import types

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, count_compilations

import stridex as xp


@pytest.fixture(autouse=True)
def flag_off():
    with jax.enable_x64(False):
        yield


def describe(value, seen):
    """Values and types, with a number for each array and mutable object so that aliases and cycles show."""
    if isinstance(value, (int, float, str, type(None), enum.Enum)):
        return type(value), value
    if not isinstance(value, tuple):
        if id(value) in seen:
            return seen[id(value)][0]
        seen[id(value)] = len(seen), value
    if isinstance(value, (xp.Array, np.ndarray, jax.Array)):
        return type(value), value.dtype, value.tolist(), describe(getattr(value, "base", None), seen)
    if isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, (list, tuple, collections.deque, set)):
        parts = value
    else:
        parts = [(name, getattr(value, name)) for name in dir(value) if not name.startswith("_")]
    return type(value), [describe(part, seen) for part in parts if not callable(part)]


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@dataclasses.dataclass(slots=True)
class Slotted:
    u: xp.Array
    time: float = 0.0


@dataclasses.dataclass(frozen=True)
class Frozen:
    u: xp.Array
    size: int = 2


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Registered:
    u: xp.Array
    time: float = 0.0


class Scheme(enum.Enum):
    UPWIND = 1


Pair = collections.namedtuple("Pair", "left right")


def ones():
    return xp.ones(3)


def swap_keys(s):
    s["new"][:] = s["old"] + 1
    s["old"], s["new"] = s["new"], s["old"]


def rebind_and_count(s):
    s["u"] = s["u"] * 2
    s["steps"] += 1
    s["time"] += 0.25
    s["name"] = "done"
    return s


def rotate(s):
    s.append(s.pop(0) + 1)
    s[0][0] = 5


def push(s):
    s.append(s[-1] * 2)


def advance(s):
    s.u += s.time
    s.time += 0.5


def shorten(s):
    s.u[: s.size] *= 3


def nested(s):
    s.parts[0].u, s.parts[1]["u"] = s.parts[1]["u"][1:], s.parts[0].u
    s.parts[0].u[0] = 9
    s.pair.left[1] = s.pair.right
    s.window = (s.window[1], s.window[0] + s.window[1])


def aliased(s):
    s[0]["u"] = s[1]["u"] + 1
    s[1]["u"][0] = 7
    return s[1]


def cycle():
    parent = Plain(u=ones())
    parent.children = (Plain(parent=parent, time=0.0),)
    return parent


def through_the_cycle(s):
    s.children[0].parent.u = s.u * 2
    s.children[0].time += 1.0


def by_name(s):
    if s.scheme is Scheme.UPWIND and s.name == "heat" and s.order == 2 and s.verbose:
        s.u[:] = s.activation(s.u + s.order)
    s.verbose = not s.verbose


def new_objects(s):
    s.last = Slotted(s.u + 1, 2.0)
    s.last.u[0] = 0
    s.again = s.last
    vars(s).pop("scratch", None)


def tally(s):
    s["groups"]["b"].append(s["groups"]["a"][0] + 1)
    s["groups"]["b"][:] = s["groups"]["b"][-1:]
    s["order"].move_to_end(next(iter(s["order"])))
    s["seen"].add("x")


def swap_foreign(s):
    s[0], s[1] = s[1], s[0]


def with_callables():
    s = Plain(u=ones(), time=1.0, log=[None])
    s.rate, s.tick, s.forget = lambda x: x * s.time, functools.partial(advance, s), s.log.clear
    return s


def through_callables(s):
    s.tick()
    s.u[:] = s.rate(s.u)
    s.forget()


def keyed_by_objects():
    first, second = Plain(u=ones(), time=0.0), Plain(u=ones(), time=1.0)
    return [first, second], {first: 5}, {second}


def look_up(s):
    (first, second), weights, active = s
    first.u *= weights.get(first, 0) + weights.get(second, 0)
    weights[first] += 1
    for each in active:
        advance(each)


def put_into_words(s):
    s.steps += 1
    s.name = f"step {s.steps}"


def use_numpy(s):
    s.u[: s.sizes.max()] += np.sqrt(s.sizes[0], dtype=np.float32)


def draw(s):
    s["key"], key = jax.random.split(s["key"])
    s["w"] = s["w"] + jax.random.randint(key, (2,), 0, 100)


CASES = {
    through_callables: with_callables,
    look_up: keyed_by_objects,
    put_into_words: lambda: Plain(steps=0, name=""),
    use_numpy: lambda: Plain(u=ones(), sizes=np.int32([1, 2])),
    swap_keys: lambda: {"old": ones(), "new": ones()},
    rebind_and_count: lambda: {"u": ones(), "time": 0.0, "steps": 0, "name": "done"},
    rotate: lambda: [ones(), ones()],
    push: lambda: collections.deque([ones(), ones()], maxlen=2),
    shorten: lambda: Frozen(ones()),
    nested: lambda: Plain(parts=[Plain(u=ones()), {"u": xp.arange(9.0)}], pair=Pair(ones(), 4), window=(1, 2)),
    aliased: lambda: [{"u": ones()}] * 2,
    through_the_cycle: cycle,
    by_name: lambda: Plain(u=ones(), scheme=Scheme.UPWIND, name="heat", order=2, verbose=True, activation=xp.square),
    new_objects: lambda: types.SimpleNamespace(u=ones(), scratch=ones()),
    tally: lambda: {
        "groups": collections.defaultdict(list, a=[ones()]),
        "order": collections.OrderedDict(a=ones(), b=1),
        "seen": set(),
    },
    swap_foreign: lambda: [np.zeros(2, np.float32), np.ones(2, np.float32)],
}
HOLDERS = [lambda: Plain(u=ones(), time=0.0), lambda: Slotted(ones()), lambda: Registered(ones())]


@pytest.mark.parametrize(("step", "make"), [*CASES.items(), *((advance, make) for make in HOLDERS)])
def test_the_caller_sees_what_it_would_without_jit(step, make):
    theirs, ours, jitted = make(), make(), xp.jit(step)
    for _ in range(3):
        expected, actual = step(theirs), jitted(ours)
        assert describe((ours, actual), {}) == describe((theirs, expected), {})


@pytest.mark.parametrize(
    ("step", "make"),
    [
        *((advance, make) for make in HOLDERS),
        *((f, CASES[f]) for f in (swap_keys, rebind_and_count, through_the_cycle)),
    ],
)
def test_changes_do_not_compile_again(step, make):
    states, jitted = [make(), make()], xp.jit(step)
    with count_compilations() as compilations:
        for state in states * 3:
            jitted(state)
    assert compilations.count == 1


def test_a_method():
    class Particles:
        def __init__(self):
            self.position, self.time, self.steps, self.dimensions = xp.zeros(3), 0.0, 0, 2
            self.on_step, self.log, self.lock = self.count, logging.getLogger("particles"), threading.Lock()

        def count(self):
            self.steps += 1

        @xp.jit
        def step(self, dt):
            self.position[: self.dimensions] += dt
            self.time += dt
            self.on_step()

    p = Particles()
    p.step(0.5)
    with count_compilations() as compilations:
        p.step(0.25)
    assert compilations.count == 0
    p.dimensions = 1
    p.step(1.0)
    assert (p.position.tolist(), p.time, p.steps) == ([1.75, 0.75, 0], 1.75, 3)
    assert (type(p.time), type(p.steps)) == (float, int)


@pytest.mark.parametrize("writes", [True, False])
@pytest.mark.parametrize("bind", [lambda counter: counter, lambda counter: counter.__call__], ids=["object", "method"])
def test_a_bound_method_changes_its_object(bind, writes):
    class Counter(Plain):
        def __call__(self, size):
            self.calls += 1
            if writes:
                self.u[:size] += 1

    counter = Counter(u=xp.zeros(3), calls=0)
    jitted = xp.jit(bind(counter), static_argnums=0)
    jitted(1), jitted(2), jitted(2)
    assert (counter.u.tolist(), counter.calls) == ([3 * writes, 2 * writes, 0], 3)


def test_a_bound_method_that_only_reads_keeps_its_constants():
    class Table(Plain):
        def head(self, x):
            return x[: self.sizes.max()]

    assert xp.jit(Table(sizes=np.array([1, 2])).head)(ones()).shape == (2,)


def test_a_changed_number_that_python_needs_stays_static():
    def grow(s):
        s.length += 1
        s.u[: s.length] += s.time
        s.time += 1.0

    theirs = Plain(u=ones(), length=0, time=1.0)
    ours, jitted = copy.deepcopy(theirs), xp.jit(grow)
    for _ in range(2):
        grow(theirs), jitted(ours)
    assert describe(ours, {}) == describe(theirs, {})


def test_a_call_that_raises_changes_no_object():
    def step(s, i):
        s["u"], s["n"] = s["u"] + 1, s["n"] + 1
        s["v"][i] = 0

    state = {"u": ones(), "v": ones(), "n": 0}
    before = describe(state, {})
    with pytest.raises(IndexError):
        xp.jit(step, check_bounds=True)(state, 3)
    assert describe(state, {}) == before


def test_objects_under_an_outer_transform():
    def loss(u):
        state = Plain(u=u, time=1.0)
        for _ in range(2):
            xp.jit(advance)(state)
        return (xp.sum(state.u**2) * state.time).to_jax()

    assert_same(jax.jit(jax.grad(loss))(ones()), np.full(3, 14, np.float32))


@pytest.mark.parametrize("adopt", [False, True])
def test_a_random_key_is_handed_back(adopt):
    theirs, ours = ({"key": jax.random.key(0), "w": jnp.zeros(2, int)} for _ in range(2))
    jitted = xp.jit(draw, adopt=adopt)
    for _ in range(2):
        draw(theirs), jitted(ours)
    assert ours["w"].tolist() == theirs["w"].tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.history.append(1),
        lambda s: setattr(s, "weights", s.weights + 1),
        lambda s: setattr(s, "last", s.u * 2),
    ],
)
def test_any_change_has_a_bound_method_take_its_object(change):
    theirs, ours = (Plain(u=ones(), history=[], weights=jnp.zeros(2), last=None) for _ in range(2))
    jitted = xp.jit(types.MethodType(change, ours))
    for _ in range(2):
        change(theirs), jitted()
    assert describe(ours, {}) == describe(theirs, {})


def test_an_equinox_module():
    model, x = eqx.nn.MLP(3, 3, 3, 1, key=jax.random.key(0)), ones()

    @xp.jit
    def apply(model, x):
        x[:] = model(x.to_jax())
        return model

    assert apply(model, x) is model
    np.testing.assert_allclose(x, model(jnp.ones(3)), rtol=1e-6)


def test_a_flax_module_gets_its_changes():
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)  # Flax lags behind the newest JAX

    class Counter(nnx.Module):
        def __init__(self):
            self.total = nnx.Variable(jnp.zeros(3))
            self.calls = 0

    def step(module, x):
        module.total[...] += x.to_jax()
        module.calls += 1

    module, jitted = Counter(), xp.jit(step)
    variable = module.total
    for _ in range(2):
        jitted(module, ones())
    assert module.total is variable
    assert (variable[...].tolist(), module.calls) == ([2, 2, 2], 2)
    variable[...] += 1  # it still belongs to the top level


@jax.tree_util.register_pytree_node_class
class Boxed:
    def __init__(self, *items):
        self.items, self.uses, self.log = list(items), 7000, []

    def tree_flatten(self):
        return self.items, None

    @classmethod
    def tree_unflatten(cls, _, items):
        return cls(*items)


@pytest.mark.parametrize("change", [lambda s: s.log.append(1), lambda s: setattr(s, "uses", s.uses + 1)])
def test_a_change_to_what_a_pytree_leaves_out_raises(change):
    assert xp.jit(strict=True)(lambda s: 1)(Boxed(ones())) == 1
    with pytest.raises(xp.TraceError, match="cannot hand back"):
        xp.jit(strict=True)(change)(Boxed(ones()))


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: Plain(rng=np.random.default_rng(0)), lambda s: s.rng.normal()),
        (lambda: Plain(numbers=itertools.count()), lambda s: next(s.numbers)),
        (lambda: Plain(data=bytearray(2)), lambda s: s.data.append(1) or len(s.data)),
    ],
)
def test_an_opaque_object_changes_at_each_call(make, change):
    theirs, ours, jitted = make(), make(), xp.jit(change)
    assert [jitted(ours) for _ in range(3)] == [change(theirs) for _ in range(3)]


def test_a_pytree_s_own_list_is_handed_back():
    first, second = ones(), ones()
    box = Boxed(first, second)
    xp.jit(lambda s: s.items.reverse())(box)
    assert list(map(id, box.items)) == [id(second), id(first)]


def test_a_static_argument_may_change_too():
    state, tick = Plain(time=0.0), xp.jit(lambda s: setattr(s, "time", s.time + 1), static_argnums=0)
    tick(state), tick(state)
    assert state.time == 2


def test_an_opaque_value_that_the_caller_changes_is_seen():
    state, first = Plain(data=bytearray([1])), xp.jit(lambda s: s.data[0])
    assert first(state) == 1
    state.data[0] = 2
    assert first(state) == 2


def test_an_object_with_a_finalizer_is_not_copied_and_does_not_go_stale():
    resource, scale = Resource(), xp.jit(lambda r: r.scale)
    for resource.scale in (1, 2):
        assert scale(resource) == resource.scale
    assert not Resource.closed


class Resource:
    closed = False

    def __del__(self):
        Resource.closed = True
