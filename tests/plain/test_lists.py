"""Lists that compiled loops fill, comprehensions, and values that differ in kind from path to path."""

import collections
import dataclasses
import itertools
import math

import numpy as np
import pytest
from helpers import count_compilations
from unchanged import LONG, RANDOM, X, in_parts, right, whole

import stridex

ROWS = RANDOM((200, 3))


def history(x):
    states, times = [x.copy()], [0]
    for _ in itertools.repeat(None, 500):
        x += 0.01 * np.sin(x)
        states.append(x.copy())
        times.append(times[-1] + 0.01)
    return np.array(states), np.stack(states, axis=1), np.concatenate(states), np.vstack(states), times


def rebound_history(x):
    path = []
    for _ in range(400):
        path.append(x)
        x = x + 0.01 * np.cos(x)
    return np.array(path), x


def returned_arrays(x):
    path = []
    for _ in range(400):
        x = x * 0.99
        path.append(x)
    return path


def under_a_condition(x):
    peaks = []
    for i in range(1, len(x) - 1):
        if x[i - 1] < x[i] > x[i + 1]:
            peaks.append((i, x[i]))
    return peaks, len(peaks), np.array(peaks), peaks[-1], sum(v for _, v in peaks)


def on_both_sides(x):
    signs = []
    for v in x:
        if v > 0:
            signs.append(1)
        else:
            signs.append(-1)
    return np.array(signs).reshape(20, 20) @ x[:20]


def until_it_converges(x):
    residuals = []
    while not residuals or residuals[-1] > 1e-9:
        x *= 0.97
        residuals.append(float(np.abs(x).max()))
    return residuals, np.mean(residuals), min(residuals), any(r > 0.4 for r in residuals)


def as_a_stack(x):
    stack, spans = [], np.zeros(len(x), int)
    for i in range(len(x)):
        while stack and x[stack[-1]] <= x[i]:
            stack.pop()
        spans[i] = i - stack[-1] if stack else i + 1
        stack.append(i)
    return spans, stack


def as_a_table(x):
    best = [0] * (len(x) + 1)
    for i in range(len(x)):
        best[i + 1] = max(best[i] + x[i], 0)
    return best


def as_an_index(x):
    chosen = []
    for i, v in enumerate(x):
        if v > 0.3:
            chosen += [i]
    x[chosen] = 0
    return x[chosen], 7 in chosen


def with_markers(x):
    labels = []
    for v in x:
        labels.append("high" if v > 0.25 else None if v > 0 else v)
    return labels


def of_records(x):
    rows = []
    for i in range(100):
        rows.append({"step": i, "pair": [x[i], 2 * x[i]]})
    return rows


def nested(x):
    return np.array([[x[i] * x[j] for j in range(50)] for i in range(60)]), [
        [i + j for j in range(40)] for i in range(40)
    ]


def comprehensions(x):
    squares = [v * v for v in x if v > 0]
    pairs = [(i, j) for i in range(20) for j in range(i) if x[i] > x[j]]
    folds = sum(a * b for a, b in zip(x, x[::-1], strict=True)), max(abs(v) for v in x), all(v < 0.6 for v in x)
    return squares, pairs, folds, np.fromiter((v + 1 for v in x), float), sum((1 for v in x if v > 0), 5)


def any_stops_early(x):
    return any(x[i + 100] > 0.4 for i in range(len(x)))


def in_an_object(x):
    @dataclasses.dataclass
    class Log:
        values: list

    log = Log([])
    for v in x:
        log.values.append(math.exp(v))
    return log.values[::50], log.values[3]


def emptied(x):
    found = []
    for v in x:
        if v > 5:
            found.append(v)
    return found, np.array(found), bool(found)


LISTS = [history, rebound_history, returned_arrays, under_a_condition, on_both_sides, until_it_converges, as_a_stack]
LISTS += [
    as_a_table,
    as_an_index,
    with_markers,
    of_records,
    nested,
    comprehensions,
    any_stops_early,
    in_an_object,
    emptied,
]


@pytest.mark.parametrize("function", LISTS)
def test_list(function):
    whole(function, LONG)


def test_comprehension_over_rows():
    whole(lambda m: np.array([np.sum(row * row) for row in m]) + np.array([row[::-1] for row in m])[:, 0], ROWS)


def test_a_list_outgrows_its_first_buffer():
    def f(x, steps):
        rows = []
        while len(rows) < steps:
            x += 1
            rows.append(x.copy())
        return np.array(rows)[-1], len(rows)

    whole(f, LONG, 2000)
    result, count = stridex.jit(f)(x := stridex.zeros(400), 2000)
    assert (count, result[0], x[0]) == (2000, 2000, 2000)


def test_an_outer_list_grows_without_compiling():
    log = []

    @stridex.jit
    def f(x):
        log.append("start")
        for v in x:
            if v > 0.45:
                log.append(v)

    f(LONG)
    with count_compilations() as compilations:
        f(LONG)
    assert compilations.count == 0
    assert log == ["start", *LONG[LONG > 0.45]] * 2
    assert "callback" not in str(f.trace(LONG).jaxpr)


def test_an_error_leaves_what_was_appended():
    def f(x, out):
        for i in range(500):
            out.append(x[i])

    whole(f, LONG, [], raises="IndexError")


def test_errors_of_lists():
    whole(lambda x: [v for v in x if v > 5][-1], LONG, raises="IndexError")
    whole(lambda x: max(v for v in x if v > 5), LONG, raises="ValueError")


def same_array_each_time(x):
    states = []
    for _ in range(400):
        x += 1
        states.append(x)
    return np.array(states)


def written_through_the_list(x):
    rows = [x * i for i in range(400)]
    rows[3][0] = 5
    return np.array(rows)


def repeated_item_is_handed_back(x):
    chain = []
    for i in range(400):
        if i % 3:
            x = x + 1
        chain.append(x)
    chain[0][0] += 1
    return chain


def empty_list_of_rows(x):
    return np.array([x * i for i in range(400) if x[0] > 5])


def only_the_narrow_type(x):
    return np.array([v if v > 5 else 0 for v in np.tile(x, 10)])


def grows_while_it_is_read(x):
    queue = [3]
    for n in queue:
        if n and x[n] < 5:
            queue.append(n - 1)
    return queue


@pytest.mark.parametrize(
    "function",
    [
        same_array_each_time,
        written_through_the_list,
        repeated_item_is_handed_back,
        empty_list_of_rows,
        only_the_narrow_type,
    ],
)
def test_where_a_copy_would_differ(function):
    in_parts(function, X)


def test_a_list_that_grows_under_its_own_loop():
    right(grows_while_it_is_read, X)


def test_an_item_that_has_a_name_stays_that_array():
    def f(x):
        path = []
        for _ in range(400):
            x = x * 0.5
            path.append(x)
        return x, path

    with pytest.warns(stridex.TraceWarning, match="another name"):
        last, path = stridex.jit(f)(X)
    assert last is path[-1]


def find(x, limit):
    for i, v in enumerate(x):
        if v > limit:
            return i
    return None


@pytest.mark.parametrize("limit", [0.45, 5.0])
def test_an_index_or_none(limit):
    def f(x):
        place, pair = find(x, limit), None
        if place is not None:
            x[place] = 0
            pair = place, x[:2] * place
        return place, pair, place is None, place or -1, place == 3, isinstance(place, int)

    whole(find, LONG, limit)
    whole(f, LONG)


def test_none_where_a_number_is_needed():
    whole(lambda x: x[find(x, 0.45)] + find(x, 0.4), LONG)
    right(lambda x: find(x, 5) + 1, LONG)
    right(lambda x: x[find(x, 5)], LONG)


@pytest.mark.parametrize("start", ["if", "elif"])
def test_many_early_returns(tmp_path, start):
    lines = [
        f"    {start if k else 'if'} v < {k / 40 - 0.5}:\n        return {[k, k / 2, repr(str(k)), None, 'v'][k % 5]}\n"
        for k in range(40)
    ]
    (path := tmp_path / "steps.py").write_text(f"def step(v):\n{''.join(lines)}")
    exec(compile(path.read_text(), path, "exec"), names := {"__name__": "steps"})
    whole(lambda x: [names["step"](v) for v in x], LONG)


class Vector:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)

    def __abs__(self):
        return math.hypot(self.x, self.y)

    def __lt__(self, other):
        return abs(self) < abs(other)


def test_operators_of_a_class_in_a_loop():
    def orbit(position, velocity):
        nearest, model = position, {}
        for step in range(1000):
            velocity = velocity + (-0.01 / abs(position) ** 3) * position
            position += 0.01 * velocity
            if position < nearest:
                nearest = position
            model = {"step": step, "at": [position.x, position.y]}
        return position, abs(nearest), model

    whole(orbit, Vector(1.0, 0.0), Vector(0.0, 0.8), rolls=False)
    loops = stridex.jit(orbit, strict=True).loops(Vector(1.0, 0.0), Vector(0.0, 0.8))
    assert [loop.rolled for loop in loops] == [True]


def test_a_chosen_object_is_the_object_itself():
    def changed(first, second, x):
        chosen = first if x[0] > x[1] else second
        chosen.x = 9.0

    def returned(first, second, x):
        return first if x[0] > x[1] else second

    in_parts(changed, Vector(1.0, 0.0), Vector(2.0, 0.0), X)
    with pytest.warns(stridex.TraceWarning):
        assert stridex.jit(returned)(first := Vector(1.0, 0.0), Vector(2.0, 0.0), np.array([1, 0])) is first


def test_a_window_of_recent_values():
    def f(x):
        recent = [1.0, 1.0, 1.0]
        while max(recent) > 1e-2:
            x *= 0.9
            recent[:-1] = recent[1:]
            recent[-1] = float(x.max())
        return recent

    whole(f, X)


def test_print_in_a_loop():
    def f(x):
        for place, v in np.ndenumerate(x):
            if v > 0.98:
                print(f"{place}: {v:.3f}", x[place[0]])

    whole(f, ROWS)


def test_a_loop_that_is_traced_again_for_more_room_writes_once():
    def f(u, counts):
        w, found = u.copy(), []
        for i in range(len(u)):
            counts += 1
            u, w = w, u
            if u[i] > 0:
                found.append(i)
                found.append(-i)
        return found

    whole(f, LONG, np.zeros(2))


def test_a_loop_that_is_unrolled_after_all_writes_once():
    def f(x):
        seen = collections.Counter()
        for _ in range(3):
            x += 1
            list(map(seen.update, ["ab"]))
        return dict(seen)

    right(f, X)


def test_slices_of_a_list_of_traced_length():
    keys = [slice(*each) for each in itertools.product([None, -3, 2, 50], [None, -2, 4], [None, 2, -1])]

    def f(x, count, start):
        found = []
        for i in range(count):
            found.append(x[i])
        return [found[key] for key in keys], found[start : start + 2], sum(found[-3:])

    jitted = stridex.jit(f, strict=True)
    for count, start in itertools.product([0, 1, 3, 5, 12], [-1, 1]):
        assert jitted(X, count, start)[:2] == f(X, count, start)[:2]
    whole(f, X, 9, 3, rolls=False)
