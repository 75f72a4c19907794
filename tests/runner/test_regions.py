"""Regions that are entered at every chance leave the output, the errors and the variables that Python leaves."""

import ast
import contextlib
import gc
import importlib
import io
import re
import sys
import textwrap
import types
import warnings

import pytest

import stridex
from stridex._runner import importing
from stridex._runner.watcher import WATCHER

START = "import itertools, math, random, sys, time\nimport numpy as np\nnp.random.seed(0); random.seed(0)\n"


def state_of(value):
    if isinstance(value, types.ModuleType | types.FunctionType | type):
        return value.__name__
    if isinstance(value, list | tuple):
        return list(map(state_of, value))
    if isinstance(value, dict):
        return {name: state_of(each) for name, each in value.items() if not str(name).startswith("__")}
    if hasattr(value, "__dict__"):
        return type(value).__name__, type(value).__module__ == "drawn" and state_of(vars(value))
    return re.sub("0x[0-9a-fA-F]+", "", repr(value))


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(WATCHER, "sites", {})

    def run():
        with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
            warnings.simplefilter("default", RuntimeWarning)
            try:
                return state_of(vars(importlib.import_module("drawn"))), printed.getvalue()
            finally:
                sys.modules.pop("drawn", None)

    def check(source, least):
        """Gives the report. At `least` so many passes or runs must have been compiled."""
        (tmp_path / "drawn.py").write_text(START + textwrap.dedent(source))
        importlib.invalidate_caches()
        expected = run()
        stridex.install(threshold=0)
        try:
            assert run() == expected
        finally:
            importing.uninstall()
        report = WATCHER.report()
        assert sum(site.tally.compiled_units for site in WATCHER.sites) >= least, report
        return report

    return check


def in_a_function(source):
    """The sleeps keep all around each statement in Python."""
    statements = [f"time.sleep(0)\n{ast.unparse(each)}\n" for each in ast.parse(textwrap.dedent(source)).body]
    body = textwrap.indent("".join(statements), "    ")
    return f"def main():\n{body}    time.sleep(0)\n    return x, s\nresult = main()\n"


HEADS = [
    "for i in range(40, 3, -3)",
    "for i in reversed(range(13))",
    "for i in np.arange(13.0)",
    "for i in list(range(13))",
    "for i in [n / 2 for n in range(70)]",
    "for i, v in enumerate(np.arange(13), 5)",
    "for (v, i), row in zip(enumerate(range(3, 99)), np.ones((13, 2)))",
    "for i in itertools.count(-4, 2)",
    "for i in __import__('tqdm').trange(13, file=__import__('io').StringIO())",
    "while (i := s % 5) < 9 and s < 99",
    "while (i := 2) + np.random.rand() < 2.99",
]


@pytest.mark.parametrize("wrap", [str, in_a_function])
@pytest.mark.parametrize("head", HEADS)
def test_loops(check, head, wrap):
    source = f"""
    x, s = np.zeros(3), 0.0
    {head}:
        more, s = x + i, s + 1
        if i == 3:
            continue
        x = more % 11
        s += 7 + float(x[0])
        if s > 300:
            break
    s += np.random.rand()
    """
    check(wrap(source), 6)


BODIES = {
    "a rare print": "if i % 7 == 3: print(i, x)",
    "a print in each pass": "print(i, f'{x[0]:.2f}')",
    "a rare call of a library": "if i % 7 == 3:\n        text = repr(x.tolist()); s += len(text)",
    "a rare name": "if i % 7 == 3:\n        name = f'{i}.png'; sys.stdout.write(name)",
    "a value from an earlier pass": "if i % 7 == 3: kept = x * 2\n    if i > 20: s += kept[0]",
    "an array that grows": "if i % 7 == 3: grown = np.append(grown, x[0])",
    "numbers in a list": "if i % 2: found.append(x[0])",
    "rare arrays in a list": "if i % 7 == 3: found.append(x)",
    "copies in a list": "found.append(x.copy())",
    "a deleted name": "spare = 1\n    if i % 7 == 3: del spare",
    "a caught error": "try: s += x[i % 4]\n    except IndexError: s -= 1",
    "an error that is looked at": "if i % 7 == 3:\n        try: x[i]\n        except IndexError as error: print(error)",
    "draws": "s += np.random.normal(size=2)[0].round(3) + random.randrange(5)",
    "a view": "row = grown[i % 2 :]\n    row += 1",
    "an int that outgrows 64 bits": "s = int(s) * 7 + 1 if i < 25 else 1",
    "a name in a text": "twice = x * 2\n    if i % 7 == 3: print(sys._getframe().f_locals['twice'])",
}


@pytest.mark.parametrize("wrap", [str, in_a_function])
@pytest.mark.parametrize("name", BODIES)
def test_what_a_pass_may_hold(check, name, wrap):
    source = f"""
x, s, found, grown = np.zeros(3), np.float64(0), [], np.zeros(2)
for i in range(40):
    x = (x + i) % 11
    {BODIES[name]}
    x[1] += 1
s = s, found, grown, i
"""
    check(wrap(source), 15)


@pytest.mark.parametrize("wrap", [str, in_a_function])
@pytest.mark.parametrize("count", range(5, 9))
def test_an_error_leaves_each_variable_as_python_does(check, count, wrap):
    source = f"""
    x, s = np.zeros({count}), 0
    try:
        for i in range(20):
            early = i * 2
            x[i] += early
            late = x.sum()
    except IndexError:
        s = i, early, late
    """
    check(wrap(source), count)


PROGRAMS = {
    "a global that a function reads": """
        def scaled(x):
            return x * rate
        x = np.ones(3)
        for i in range(20):
            rate = i % 3
            x = scaled(x) + 1
    """,
    "variables that closures share": """
        def main():
            time.sleep(0)
            x, calls = np.ones(3), 0
            def step():
                nonlocal calls
                calls += 1
                return x * rate
            time.sleep(0)
            for i in range(20):
                rate = i % 3
                x = step() + 1
            time.sleep(0)
            return x, calls
        result = main()
    """,
    "methods": """
        class Base:
            def push(self, by):
                self.x += by
        class Body(Base):
            def __init__(self):
                self.x, self.__steps = np.zeros(2), 0
            def run(self, other):
                time.sleep(0)
                for i in range(20):
                    super().push(other.x + i)
                    self.__steps += 1
        body = Body()
        body.run(Body())
    """,
    "a generator": """
        def frames(x):
            for i in range(30):
                x = x + i
                if i % 10 == 9:
                    x = x * (yield x)
        source = frames(np.zeros(2))
        found = [next(source), source.send(2), source.send(3)]
    """,
    "a return from a loop": """
        def find(x, value):
            time.sleep(0)
            for i in range(len(x)):
                if x[i] == value:
                    return i
            else:
                return None
        found = [find(np.arange(30), value) for value in (20, 50, 0)]
    """,
    "an iterator that is used again": """
        rest, total = iter(range(50)), 0
        for i in rest:
            total += i
            if total > 400:
                break
        left = list(rest)
    """,
    "statements around an effect": """
        x = np.ones(4)
        for batch in map(np.arange, [4] * 20):
            y = (x + batch) % 5 * 2
            x = y - y.min() + 1
            sys.stdout.write(str(x))
    """,
    "a function of arrays": """
        def step(x, scale=2, *, shift=0):
            '''Its text.'''
            x[0] += 1
            return (x * scale + shift) % 7, x
        x = np.ones(3)
        found = [step(x, shift=n) for n in range(20)], step.__doc__
    """,
    "fields of records": """
        records = np.zeros((70, 70), [("u", float), ("v", float)])
        u, v = records["u"][1:], records["v"]
        for i in range(20):
            u += v[:-1] + i
            v[:, 1:] = v[:, :-1] + u[3, 4] % 5
        total = u.sum(), v.sum()
    """,
    "states in lists": """
        y, z, early, late = np.ones(2), np.ones(2), [], []
        first, t = y, 0
        while t < 30:
            early.append(y)
            y, z, t = y + z, z * 2 % 7, t + 1
            late.append(z)
            if t % 8 == 0:
                print(z)
                z += 1
        same = early[0] is first, late[-1] is z
    """,
    "batches, of which the last is short": """
        data, means = np.arange(203.0), []
        for i in range(-7, 230, 5):
            batch = data[i : i + 5]
            data[i : i + 5] += len(batch)
            means.append(batch.sum() + batch.shape[0])
    """,
    "threads": """
        import concurrent.futures
        def work(start):
            time.sleep(0)
            x = np.zeros(3)
            for i in range(50):
                x = (x + start + i) % 13
            return x
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            found = list(pool.map(work, range(9)))
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(check, name):
    check(PROGRAMS[name], 15)


IN_PYTHON = {
    "an effect": ("x += i; sys.stdout.write('.')", "it calls `StringIO.write`"),
    "a library": ("x += len(scipy.ndimage.shift(x, 1))", "it calls `shift`"),
    "the clock": ("x += time.time() > 0", "it calls `time`"),
    "a shape that changes": ("x = np.append(x, i)", "shape"),
    "a list with two names": ("x = x + len(same); kept.append(x)", "another name"),
    "a name in `globals`": ("x = x + 1; x += globals()['x']", "by their names"),
}


@pytest.mark.parametrize("name", IN_PYTHON)
def test_the_report_says_what_kept_a_loop_in_python(check, name):
    body, reason = IN_PYTHON[name]
    report = check(f"import scipy.ndimage\nx = np.ones(2); kept = same = []\nfor i in range(9):\n    {body}", 0)
    assert re.search(rf"drawn.py:6: the `for` loop\n    in Python for .* s: .*{re.escape(reason)}", report), report


@pytest.mark.parametrize("asking", ["np.errstate(over='raise')", "warnings.catch_warnings(action='error')"])
def test_floating_point_errors_are_raised_where_the_program_asks(check, asking):
    source = f"""
    import warnings
    def grow(x):
        for i in range(2000):
            x *= 2
    with np.errstate(over="ignore"):
        grow(np.ones(2))
    with {asking}:
        try:
            grow(x := np.ones(2))
        except (FloatingPointError, RuntimeWarning) as error:
            print(error)
    """
    check(source, 1)


def test_a_region_that_keeps_needing_programs_gets_only_a_few(check):
    check("def f(x):\n    return (x * 2 + 1).sum() - 1\nfound = [f(np.ones(n)) for n in range(30)]", 1)
    assert [site.tally.compilations for site in WATCHER.sites] == [8]


def test_hooks_keep_nothing_alive(check):
    source = """
    import weakref
    def lines():
        try:
            yield from range(9)
        finally:
            print("closed")
    def main():
        time.sleep(0)
        for n, _ in enumerate(lines()):
            if n * 2 > 4:
                break
        print("after")
        x = np.ones(3)
        time.sleep(0)
        for i in range(20):
            x += i
        time.sleep(0)
        gone = weakref.ref(x)
        del x
        print(gone() is None)
    main()
    """
    check(source, 15)


def test_a_deep_recursion_ends_where_pythons_does(check):
    source = """
    def down(n, x):
        try:
            return down(n + 1, x * 1 + 0)
        except RecursionError:
            return n > 500
    deep = down(0, np.ones(1))
    """
    check(source, 0)


def test_the_final_values_of_temporaries(check):
    report = check("x = np.ones(3)\nfor i in range(30):\n    part = x[x > i % 3]\n    x = x + part.sum() % 3", 29)
    assert "for 29 passes" in report


@pytest.mark.parametrize(("made", "change"), [("np.zeros(3)", "kept()[:] += i"), ("{'n': 0}", "kept()['n'] += i")])
def test_what_a_cache_holds_can_be_changed(check, made, change):
    source = f"""
    import functools
    @functools.cache
    def kept():
        return {made}
    for i in range(30):
        {change}
    result = kept(), kept.cache_info().hits
    del kept
    """
    check(source, 0)


def test_a_list_that_shrinks_under_its_loop(check):
    check("todo, x = list(range(40)), np.zeros(3)\nfor v in todo:\n    y = v * 2\n    x = x + v\n    todo.pop()", 0)


def test_a_print_that_fails_stops_the_loop_at_its_pass(check):
    source = """
    import io
    def main(file):
        global n
        for i in range(30):
            x[:] += 1
            n += 1
            print("\\u0394", i, file=file)
    x, n = np.zeros(2), 0
    try:
        main(io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    except UnicodeEncodeError:
        print(x, n)
    """
    check(source, 0)


def test_a_write_through_a_view_of_an_outer_array(check):
    source = """
    grid = np.zeros((5, 3))
    def fill():
        for i in range(30):
            row = grid[i % 5]
            row += i
    fill()
    """
    check(source, 1)


def test_a_counter_beside_a_constant_gives_numpys_types(check):
    check("step = np.float32(0.5)\nfor i in range(30):\n    t = i * step\n    v = i + np.ones(2)", 15)


def test_states_in_lists_do_not_wait_for_the_collector(check):
    gc.disable()
    try:
        check(PROGRAMS["states in lists"], 15)
    finally:
        gc.enable()
