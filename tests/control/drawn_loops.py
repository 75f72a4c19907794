"""Random NumPy programs with loops and branches, as source text.

Array values stay small whole numbers, so that no rounding can send a branch the other way.
"""

import random

VECTORS = ("u", "v", "w")
PRELUDE = """\
class Box:
    def __init__(self):
        self.count = 0

def bump(x, i):
    if x[i] > 4:
        return 1
    x[i] += 1
    return 0

def program(a, b, m, k):
    u, v, w = a, b, a.copy()
    s, n, t = 0, 0, 0.0
    log, box, table, ticks = [], Box(), {"x": 0}, iter(range(10**6))
"""
RESULT = "return s, n, t, u, box.count, table['x'], len(log)"


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = PRELUDE.splitlines()
        self.loops = {}  # for the line of each loop, whether it touches Python's state
        self.open_loops, self.indices, self.names = [], [], 0
        self.has_state = self.random.random() < 0.3
        self.has_late_name = False
        self.statement(1)
        self.loop(1)
        self.block(1, 2)
        self.emit(1, RESULT)
        self.source = "\n".join(self.lines) + "\n"

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def emit(self, depth, text):
        self.lines.append("    " * depth + text)

    def vector(self):
        return self.pick(*VECTORS)

    def number(self):
        return self.pick(*self.indices, *self.indices, "n", str(self.random.randrange(5)))

    def index(self, size=6):
        i = self.number()
        if self.chance(0.01):
            return f"{i} + 1"  # which may be out of range
        return self.pick(
            f"{i} % {size}", f"({i} + {self.number()}) % {size}", f"k[{i} % 6] % {size}", f"-1 - {i} % {size}"
        )

    def element(self):
        return self.pick(f"{self.vector()}[{self.index()}]", f"m[{self.index(5)}, {self.index()}]")

    def scalar(self, depth=0):
        if depth > 1 or self.chance(0.5):
            return self.pick(self.element(), self.element(), "s", self.number())
        first, second, x = self.scalar(depth + 1), self.scalar(depth + 1), self.vector()
        return self.pick(
            f"({first} + {second}) % 7",
            f"abs({first} - {second}) % 7",
            f"{self.pick('min', 'max')}({first}, {second})",
            f"({first} if {self.condition(1)} else {second})",
            f"{x}[:{self.number()}].sum() % 7",
            f"({x}[{(i := self.number())}:] @ {self.vector()}[{i}:]) % 7",
            f"int({first}) // 2",
        )

    def condition(self, depth=0):
        if depth or self.chance(0.7):
            first = self.pick(self.element(), self.element(), self.number(), "s", "t")
            return f"{first} {self.pick('<', '>', '==', '!=', '>=')} {self.pick(self.element(), self.number())}"
        first, second = self.condition(1), self.condition(1)
        return self.pick(f"{first} and {second}", f"{first} or {second}", f"not {first}", f"1 < {self.element()} <= 4")

    def write(self):
        x, y, i = self.vector(), self.vector(), self.number()
        return self.pick(
            f"{self.element()} = {self.scalar()} % 7",
            f"{self.element()} = ({self.scalar()} + 1) % 7",
            f"{x}[:{i}] = {y}[:{i}]",
            f"{x}[{i} % 4 : {i} % 4 + 2] = {self.scalar()} % 7",
            f"{x}[1:] = {y}[:-1]",
            f"m[{self.index(5)}] = {x}",
            f"{x} += {y}; {x} %= 7",
            f"{x}[{y} > 3] = {i} % 7",
            f"n = (n + bump({x}, {self.index()})) % 9",
        )

    def rebinding(self):
        x, y, z = self.random.sample(VECTORS, 3)
        return self.pick(
            f"s = (s + {self.scalar()}) % 11",
            f"s = {self.scalar()}",
            "n += 1",
            f"n = (3 * n + {self.number()}) % 10",
            "t += 0.1",
            f"{x} = ({self.pick(x, y)} + {self.number()}) % 7",
            f"{x} = {y}{self.pick('', '.copy()', '[::-1]')}",
            f"{x}, {y} = {y}, {x}",
            f"{x}, {y}, {z} = {y}, {z}, {self.pick(x, f'({y} + {z}) % 7')}",
            f"{x} = m[{self.index(5)}]",
            f"{x} = {y} if {self.condition()} else {self.pick(x, z)}",
        )

    def state(self):
        self.loops.update(dict.fromkeys(self.open_loops, True))
        options = (
            f"log.append({self.number()})",
            "n = next(ticks) % 5",
            "box.count += 1",
            f"table['x'] += {self.number()}",
        )
        return self.pick(*options)

    def late_name(self):
        self.has_late_name, reads = True, self.has_late_name and self.chance(0.5)
        return "s = (s + late) % 11" if reads else f"late = {self.element()}"

    def block(self, depth, most=3):
        for _ in range(self.random.randint(1, most)):
            self.statement(depth)

    def statement(self, depth):
        roll = self.random.random()
        if roll < 0.16 and depth < 4 and len(self.open_loops) < 3:
            return self.loop(depth)
        if roll < 0.36 and depth < 5:
            return self.branch(depth)
        if self.has_state and self.chance(0.2):
            return self.emit(depth, self.state())
        return self.emit(depth, self.late_name() if self.chance(0.06) else self.pick(self.write, self.rebinding)())

    def branch(self, depth):
        self.emit(depth, f"if {self.condition()}:")
        if not self.open_loops or self.chance(0.6):
            self.block(depth + 1, 2)
        else:
            if self.chance(0.4):
                self.statement(depth + 1)
            self.emit(depth + 1, self.pick("break", "break", "continue", "continue", RESULT))
        if self.chance(0.3):
            self.emit(depth, self.pick("else:", f"elif {self.condition()}:"))
            self.block(depth + 1, 2)

    def loop(self, depth):
        self.names += 1
        i, count = f"i{self.names}", self.random.randint(3, 7)
        head = self.pick(
            *[f"for {i} in range({count}):"] * 3,
            f"for {i} in range({self.number()} % 5, {count}):",
            f"for {i} in range({count}, 0, -{self.pick(1, 2)}):",
            f"for {i} in reversed(range({self.number()} % 6)):",
            f"for {i} in range(k[{self.index()}]):",
            f"for {i}, s in enumerate({self.vector()}):",
            f"for {i}, {self.vector()} in zip(range({count}), m):",
            f"while {i} < {count}{self.pick('', f' and {self.element()} != 3')}:",
        )
        if head.startswith("while"):
            self.emit(depth, f"{i} = 0")
        self.emit(depth, head)
        self.open_loops.append(len(self.lines))
        self.loops[len(self.lines)] = False
        self.indices.append(i)
        if head.startswith("while"):
            self.emit(depth + 1, f"{i} += 1")
        self.block(depth + 1)
        self.open_loops.pop()
        self.indices.pop()
        if self.chance(0.1):
            self.emit(depth, "else:")
            self.block(depth + 1, 1)
        elif self.chance(0.1):
            self.emit(depth, f"n = {i} % 9")
