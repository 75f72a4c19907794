"""Drawn programs that also call NumPy's own functions and generators, fill lists, and do what cannot be compiled.

The module defines `rest()` too, which gives the further state that a caller can see.
"""

from typing import ClassVar

from drawn_programs import FEATURES, PRELUDE, Program

_DEFINITIONS = """\
import bisect, heapq, io, itertools, json, random
import numpy as np
import scipy.ndimage
from numpy import roll

rng, dice, heap, sink = np.random.default_rng(5), random.Random(5), [], io.StringIO()

def rest():
    return rng.bit_generator.state, dice.getstate()[1][-3:], np.random.random(), heap, sink.getvalue()

def depth_of(n):
    return 0 if n <= 0 else 1 + depth_of(n - 2)

def find(x, value):
    for i in range(len(x)):
        if x[i] == value:
            return i
    return None

def evens(x):
    for each in x:
        if each % 2 == 0:
            yield each

"""


class PlainProgram(Program):
    shares: ClassVar = FEATURES | {"numpy": 0.4, "draw": 0.3, "lists": 0.35, "foreign": 0.5}
    prelude = _DEFINITIONS + PRELUDE + "        found = []\n"

    def body(self):
        self.result += ", found" * ("lists" in self.features)
        super().body()

    def numpy(self, depth):
        x, y = self.vector(), self.vector()
        options = (
            f"{x} = np.zeros(6, {y}.dtype); {x}[{self.index()}] = {self.element()}",
            f"{x} = np.where({y} > {self.number()}, {x}, 1)",
            f"{x}[:] = roll({y}, {self.pick(1, self.number())})",
            f"{x}[:] = np.arange(np.prod({y}.shape)) * {self.number()} % 7",
            f"{x}[:2] = np.array([{self.element()}, {self.number()} % 7])",
            f"np.minimum({x}, {y}, out={self.vector()})",
            f"np.add.at({x}, k[:3], 1); {x} %= 7",
            f"n = int(np.argmax({x}))",
            f"n = len({x}[{y} > {self.number()}])",
            f"s = np.sort({x})[{self.index()}]",
            f"s = np.sum(np.ones({x}[{y} > 2].shape, {x}.dtype))",
        )
        self.emit(depth, self.pick(*options))

    def draw(self, depth):
        x = self.vector()
        options = (
            "n = np.random.randint(6)",
            "n = int(rng.integers(1, 5))",
            "n = dice.randrange(6)",
            f"if {self.pick('np.random.rand', 'rng.random', 'dice.random')}() < 0.5: {self.write()}",
            f"if {self.pick('np.random', 'rng')}.normal() > 0: n += 1",
            f"{x}[:] = {self.pick('np.random.randint', 'rng.integers')}(0, 7, 6)",
            f"{self.pick('np.random', 'rng')}.shuffle({x})",
            f"s = rng.choice({x})",
            f"n = int(rng.poisson({self.element()} % 7 + 1)) % 9",
        )
        self.emit(depth, self.pick(*options))

    def lists(self, depth):
        self.touch_state()
        x = self.vector()
        options = (
            f"found.append({self.element()})",
            f"if {self.condition()}: found.append({self.pick(self.element(), self.number())})",
            f"found.append(({self.number()}, {x}{self.pick('', '.copy()', '[0]')}))",
            f"found += [each for each in {x} if each > {self.number()}]",
            "n = len(found) % 9",
            "if found: found.pop()",
            f"n = sum(1 for each in {x} if each > {self.element()})",
            f"{x}[:] = [(each + {self.number()}) % 7 for each in {self.vector()}]",
            f"place = find({x}, {self.element()}); n = 7 if place is None else place",
            f"for _ in itertools.repeat(None, {self.number()} % 4): n += 1",
        )
        self.emit(depth, self.pick(*options))

    def foreign(self, depth):
        self.touch_state()
        x = self.vector()
        options = (
            f"{x}[:] = scipy.ndimage.maximum_filter1d({self.vector()}, 2)",
            f"scipy.ndimage.minimum_filter1d({x}.copy(), 3, output={x})",
            f"n = depth_of(int({self.element()}))",
            f"heapq.heappush(heap, float({self.element()}))",
            f"s = heapq.heappushpop(heap, {self.element()})",
            f"n = bisect.bisect(sorted({x}.tolist()), {self.number()})",
            f"n = len({{int(each) for each in {x}}})",
            f"n = len(json.dumps({x}[:{self.number()}].tolist())) % 9",
            f"n = sink.write(str({self.element()})) % 9",
            f"n = len(list(evens({x})))",
            f"n = {{0: 3, 1: 4}}.get(int({self.element()}), 0)",
        )
        self.emit(depth, self.pick(*options))
