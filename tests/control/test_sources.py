"""Every way in which a user writes a function is rewritten, and keeps its file and lines."""

import dataclasses
import functools
import linecache
import traceback

import pytest
from twins import K, X, check, compiled, ours, refuses

import stridex as xp


def relu(v, floor=0.0, *, scale=1):
    if v < floor:
        return floor
    return v * scale


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args):
        return 2 * function(*args)

    return wrapper


class Base:
    def step(self, v):
        return v if v > 0 else -v

    @staticmethod
    def static(v):
        return 1 if v > 0 else 2

    @classmethod
    def shared(cls, v):
        return cls.static(v) if v < 4 else 0


class Derived(Base):
    def __init__(self):
        self.__total = 0.0

    def step(self, v):
        for __n in range(3):
            if v != 4:
                self.__total += super().step(v) + __n
        return self.__total

    def __call__(self, v):
        return v if v > 0 else 0.0


@dataclasses.dataclass(frozen=True)
class Interval:
    low: float
    high: float

    @property
    def width(self):
        return self.high - self.low if self.high > self.low else 0.0

    def __contains__(self, v):
        return self.low <= v < self.high


def test_helper_with_defaults_and_partial():
    def f(x):
        for i in range(5):
            x[i] = relu(x[i]) + functools.partial(relu, scale=3)(x[i], 1.0)

    check(f, X, rolled=True)


def test_decorated_helper():
    def f(x):
        for i in range(5):
            x[i] = doubled(relu)(x[i])

    check(f, X, rolled=True)


def test_lambdas_on_one_line():
    def f(x):
        low, high = (lambda v: v if v < 0 else 0.0), (lambda v: v if v > 0 else 1.0)
        return low(x[0]), high(x[1])

    check(f, X)


def test_super_and_private_names():
    def f(x):
        model = Derived()
        for i in range(5):
            x[i] = model.step(x[i])

    check(f, X, rolled=True)


def test_static_class_and_call_methods():
    def f(x):
        return Base.static(x[0]), Derived().shared(x[1]), Derived()(x[1])

    check(f, X)


def test_property_with_a_branch():
    def f(x):
        return Interval(x[1], x[0]).width

    check(f, X)


def test_operator_with_a_branch():
    def f(x):
        return x[0] in Interval(0.0, 4.0)

    check(f, X)


def test_callback_of_a_library():
    def f(x):
        return list(map(relu, x)), functools.reduce(lambda a, b: a if a > b else b, x)

    check(f, X)


def test_recursion_of_static_depth():
    def f(x):
        def largest(part):
            if len(part) == 1:
                return part[0]
            rest = largest(part[1:])
            return part[0] if part[0] > rest else rest

        return largest(x)

    check(f, X)


def test_recursion_of_traced_depth():
    def f(k):
        def gcd(a, b):
            return a if b == 0 else gcd(b, a % b)

        return gcd(k[4], k[0])

    refuses(f, K, match="recursion")


def test_parameters_named_like_the_runtimes():
    def f(x):
        def g(function, self, args=1):
            return function + self + args

        return g(function=x[0], self=2), dict(function=1)["function"]  # noqa: C408

    check(f, X)


def test_decorated_function():
    assert compiled(doubled(relu))(*ours(X[1, ...])) == 0


def test_method_under_the_decorator():
    class Heat:
        def __init__(self):
            self.u, self.t = xp.asarray(X.copy()), 0.0

        @compiled
        def run(self, steps, dt):
            for _ in range(steps):
                self.u = self.u * 2
                self.t += dt

    heat = Heat()
    heat.run(3, 0.5)
    heat.run(1, 0.25)
    assert (heat.t, heat.u.tolist()) == (1.75, (X * 16).tolist())


CELL = "def f(x):\n    for i in range(5):\n        if x[i] < 0:\n            x[i] = 0\n"


@pytest.mark.parametrize("rest", ["", "await g()\n"], ids=["plain", "await"])
def test_notebook_cell(monkeypatch, rest):
    name, names = f"<ipython-input-{len(rest)}>", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, name, (len(CELL), None, (CELL + rest).splitlines(keepends=True), name))
    exec(compile(CELL, name, "exec"), names)
    check(names["f"], X, rolled=True)


def test_function_without_source_says_so():
    names = {}
    exec(CELL, names)
    with pytest.raises(xp.TraceError, match="source"):
        compiled(names["f"])(*ours(X))


@pytest.mark.parametrize(
    ("old", "new"),
    [("= 0", "= 1"), ("x[i] < 0", "not x[i] < 0"), ("x[i] < 0", "-x[i] < 0")],
    ids=["constant", "not", "minus"],
)
def test_edited_file_is_not_taken_for_the_source(tmp_path, old, new):
    text, path, names = (
        CELL.replace("def f(x):", "def f(y, x=(1, -1, 1, -1, 1)):").replace(" x[i] =", " y[i] ="),
        tmp_path / "m.py",
        {},
    )
    exec(compile(text, str(path), "exec"), names)
    path.write_text(text.replace(old, new))
    check(names["f"], X)


def test_traceback_names_the_users_line():
    def f(x):
        for i in range(5):
            if i < len(x):
                x.no_such_method()

    with pytest.raises(AttributeError) as caught:
        compiled(f)(*ours(X))
    last = [frame for frame in traceback.extract_tb(caught.tb) if frame.filename == __file__][-1]
    assert (last.name, last.line) == ("f", "x.no_such_method()")


def test_error_found_at_run_time_names_the_users_line():
    def f(x, k):
        for i in range(5):
            x[k[i] + 1] = 0

    with pytest.raises(IndexError) as caught:
        compiled(f)(*ours(X, K))
    assert f"sources.py:{f.__code__.co_firstlineno + 2}" in "".join(traceback.format_exception_only(caught.value))


def test_report_gives_line_and_reason():
    def f(x):
        seen = []
        for i in range(3):
            seen.append(i)
            for j in range(5):
                x[j] += i

    first = f.__code__.co_firstlineno
    outer, inner = compiled(f).loops(*ours(X))
    assert (outer.file, outer.line, outer.rolled, inner.line, inner.rolled) == (
        __file__,
        first + 2,
        False,
        first + 4,
        True,
    )
    assert "append" in outer.reason
