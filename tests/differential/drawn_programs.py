"""Programs of several steps, drawn from a seed as Python source. A step is kept if the NumPy model can run it.

Compilation is nearly all of a program's cost. So seeds fall into families, which fix the shape and the dtypes, and
forms are few while offsets and scalars vary freely: within a family, the eager kernels recur.
"""

import contextlib
import math
import random
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy_model import Model, Twin


class Family(NamedTuple):
    shape: tuple[int, ...]
    dtypes: tuple[str, str]  # of the two bases

    @property
    def large(self):
        return math.prod(self.shape) >= 2**20


# A seed's family is its remainder. Even seeds run with x64 off, so only odd places hold 64-bit dtypes.
FAMILIES = [
    *(Family((4, 4), ("uint32", "int32")), Family((4, 4), ("int64", "float32"))),
    *(Family((4, 6), ("float16", "int8")), Family((4, 4), ("float64", "int32"))),
    *(Family((4, 2**18), ("int32", "uint8")), Family((4, 4), ("uint8", "int8"))),
    *(Family((4, 4), ("complex64", "float32")), Family((4, 4), ("uint32", "int32"))),
    *(Family((4, 4), ("int32", "bool")), Family((4, 6), ("float32", "uint8"))),
    *(Family((4, 4), ("float32", "int32")), Family((4, 4), ("complex128", "float16"))),
    *(Family((4, 4), ("int8", "uint32")), Family((4, 4), ("uint64", "int8"))),
    *(Family((4, 4), ("bool", "uint8")), Family((4, 2**18), ("float32", "int64"))),
    *(Family((2, 4, 4), ("float32", "float16")), Family((4, 4), ("float16", "float64"))),
    *(Family((4, 4), ("uint8", "float32")), Family((2, 4, 4), ("int32", "bool"))),
    *(Family((4, 6), ("int32", "uint32")), Family((4, 4), ("complex64", "int64"))),
]
VIEWS = ("{}", "{}", "{}", "{}", "{}.T", "{}[::-1]", "{}[1:]", "{}[:, ::2]", "{}.reshape(-1)")
OPERATORS = {"b": "|^&", "i": ("+", "+", "-", "*", "//"), "u": ("+", "+", "-", "//", "%"), "f": "++-*", "c": "+*"}
SCALARS = {"b": (True, False), "i": (-3, -1, 2, 3, 5), "u": (1, 2, 3, 5), "f": (0.5, -1.5, 2.0, 0.1), "c": (1j, 2 - 1j)}
ENDINGS = ("plain",) * 7 + ("bases", "local", "target")
NARROWER = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}
REFUSALS = (ArithmeticError, IndexError, TypeError, ValueError, Warning)


@dataclass
class Program:
    seed: int
    x64: bool
    family: Family
    bases: list[np.ndarray]
    scalars: list[complex]
    source: str  # defines `views(a, b)`, and `program(*views, *scalars)`
    reshapes: bool  # by value, the bases are returned reshaped too

    def define(self, modules):
        names = dict(modules)
        exec(compile(self.source, f"<program {self.seed}>", "exec"), names)
        return names["views"], names["program"]

    def __str__(self):
        bases = []
        for place, base in enumerate(self.bases):
            data = f"draw_program({self.seed}, {self.x64}).bases[{place}]" if self.family.large else base.tolist()
            bases.append(f"{'ab'[place]} = xp.asarray({data}, dtype='{base.dtype}')  # {base.shape}")
        call = f"program(*views(a, b), *{self.scalars})"
        return "\n".join([f"# seed {self.seed}, x64 {'on' if self.x64 else 'off'}", self.source, *bases, call])


def draw_base(rng, shape, dtype):
    kind = np.dtype(dtype).kind
    values = rng.integers(0 if kind in "bu" else -4, 2 if kind == "b" else 8, shape, np.int8).astype(dtype)
    if kind == "c":
        values.imag = rng.integers(-4, 5, shape)
    if dtype == "uint32":  # some that an int32 cannot hold
        values[rng.random(shape) < 0.25] += 2**31
    return values


def draw_program(seed, x64):
    rng, family = random.Random(seed), FAMILIES[seed % len(FAMILIES)]
    dtypes = [dtype if x64 else NARROWER.get(dtype, dtype) for dtype in family.dtypes]
    bases = [draw_base(np.random.default_rng([seed, place]), family.shape, d) for place, d in enumerate(dtypes)]
    views = [rng.choice(VIEWS[:5]).format("a"), rng.choice(VIEWS[3:]).format("a"), rng.choice(VIEWS[:5]).format("b")]
    author = Author(rng, Model(x64), bases, views)
    writes = [author.write, author.write, author.masked, author.scatter]
    middle = [author.view] * 3 + [author.read] * 3 + writes[:3]
    last = writes + [author.chase] * (6 if family.large else 1)
    # A reshape can hide from XLA that an update reads its own buffer, but only if nothing else uses the update.
    ending = rng.choice(["plain", "bases", "bases", "local", "local"] if family.large else ENDINGS)
    for _ in range(rng.choice([2, 2, 2, 2, 3, 3, 4, 5]) - (ending == "local")):
        author.add(rng.choice(middle))
    if ending == "local":
        author.add(author.computed, "xyz")
        for step in (rng.choice(last), author.reshaped):
            author.add(step, author.results[-1:])
    else:
        target = author.add(rng.choice(last), "xz" if ending == "bases" else None)
        if ending == "target":
            author.add(author.reshaped, [target])
    source = [
        "def views(a, b):",
        f"    return {', '.join(views)}",
        f"def program({', '.join(['x', 'y', 'z', *author.scalars])}):",
        *(f"    {line}" for line in author.lines),
        f"    return [{', '.join(author.results)}]",
    ]
    return Program(seed, x64, family, bases, list(author.scalars.values()), "\n".join(source), ending == "bases")


class Author:
    """Writes one program. Its methods give source text; `names` holds the model's values after the lines so far."""

    def __init__(self, rng, model, bases, views):
        self.rng, self.lines, self.scalars, self.results = rng, [], {}, []
        twins = {name: Twin(model, base.copy()) for name, base in zip("ab", bases, strict=True)}
        self.names = model.modules | {name: eval(view, twins) for name, view in zip("xyz", views, strict=True)}

    def add(self, step, targets=None):
        """Draw a target, and `step` on it, until the model accepts them. Returns the target."""
        for _ in range(200):  # some targets, such as an empty one, suit no draw
            scalars = dict(self.scalars)
            with contextlib.suppress(*REFUSALS), warnings.catch_warnings(action="error"):
                target = self.rng.choice(targets or ["x", "x", *self.arrays()])
                line = step(target)
                exec(line, self.names)
                break
            self.scalars = scalars
        else:
            return target
        self.lines.append(line)
        if self.new_name() in self.names:
            self.results.append(self.new_name())
        return target

    def new_name(self):
        return f"r{len(self.results)}"

    def arrays(self):
        return [name for name in ("x", "y", "z", *self.results) if self.names[name].shape]

    def chance(self, probability):
        return self.rng.random() < probability

    def evaluate(self, text):
        return eval(text, self.names)

    # Steps

    def view(self, x):
        if self.chance(0.5):
            return f"{self.new_name()} = {x}[{self.key_form(x, ('int', 'int', 'window'))()}]"
        return f"{self.new_name()} = {self.rng.choice([*VIEWS[4:], 'xp.flip({})']).format(x)}"

    def read(self, x):
        match self.rng.choice(["key", "arithmetic", "arithmetic", "comparison", "reduction", "reduction", "where"]):
            case "key":
                text = f"{x}[{self.key_form(x, ('element', 'array', 'points', 'list'))()}]"
            case "arithmetic":
                return self.computed(x)
            case "comparison":
                text = self.comparison(x)
            case "reduction":
                text = f"{x}[{self.mask(x)}].{self.rng.choice(['sum', 'sum', 'max', 'any'])}()"
            case "where":
                text = f"xp.where({self.comparison(x)}, {x}, {self.operand(x)})"
        return f"{self.new_name()} = {text}"

    def write(self, x):
        if self.chance(0.15):
            return f"{x} {self.operator(x)}= {self.operand(x)}"
        key = self.key_form(x, ("int", "int", "int", "element", "window", "slice", "array", "points", "list"))
        place, sign = f"{x}[{key()}]", self.operator(x) if self.chance(0.25) else ""
        return f"{place} {sign}= {self.value(x, key, self.evaluate(place).shape)}"

    def chase(self, x):
        """A block is overwritten, and with it the element that says where the block is."""
        length = self.names[x].shape[0]
        size = self.rng.choice([1, 1, length // 2])
        start = self.read_position(x, 0, length - size + 1)
        key = start if size == 1 else f"jax.ds({start}, {size})"
        constant = self.rng.choice(SCALARS[self.names[x].dtype.kind])
        return f"{x}[{key}] = {constant if self.chance(0.7) else self.rng.choice([self.scalar, self.element])(x)}"

    def masked(self, x):
        mask = self.mask(x)
        match self.rng.choice(["fill", "fill", "update", "map", "map", "reversed"]):
            case "fill":
                return f"{x}[{mask}] = {self.scalar(x) if self.chance(0.6) else self.element(x)}"
            case "update":
                return f"{x}[{mask}] {self.operator(x)}= {self.scalar(x)}"
            case "map":
                source = self.peer(x)
                return f"m = {mask}; {x}[m] = {source}[m] {self.operator(source)} {self.scalar(source)}"
            case "reversed":
                return f"m = {mask}; {x}[m] = {x}[m[::-1]]"

    def scatter(self, x):
        if self.chance(0.5):
            value = self.rng.choice([self.scalar, self.run])(x)
            return f"np.put({x}, {self.indices(x, self.names[x].data.size)}, {value})"
        key = self.key_form(x, ("array", "list"), axis=0)
        positions = key()
        return f"np.add.at({x}, {positions}, {self.value(x, key, self.evaluate(f'{x}[{positions}]').shape)})"

    def computed(self, x):
        return f"{self.new_name()} = {x} {self.operator(x)} {self.operand(x)}"

    def reshaped(self, x):
        return f"{x if x in self.results else self.new_name()} = {x}.reshape(1, {self.names[x].shape[0]}, -1)"

    # Values

    def number(self, value):
        """`value` as a literal, or as an argument, which jit traces."""
        if self.chance(0.3):
            return repr(value)
        name = f"s{len(self.scalars)}"
        self.scalars[name] = self.names[name] = value
        return name

    def scalar(self, x):
        kind = self.names[x].dtype.kind if self.chance(0.8) else self.rng.choice("biifc")
        return self.number(self.rng.choice(SCALARS[kind]))

    def operator(self, x):
        return self.rng.choice(OPERATORS[self.names[x].dtype.kind])

    def peer(self, x):
        """An array of the same shape: often `x` itself, another view of its base, or one of the other dtype."""
        names = [*self.arrays(), "z"]
        return self.rng.choice([name for name in names if self.names[name].shape == self.names[x].shape])

    def operand(self, x):
        if self.chance(0.4):
            return self.scalar(x)
        other = self.peer(x)
        return other if other != x else self.rng.choice([f"{x}[::-1]", f"{x}.T", f"{x}[{self.offset(x, 0)}]"])

    def comparison(self, x):
        return (
            f"{x} {'!=' if self.names[x].dtype.kind in 'bc' else self.rng.choice(['>', '>', '!='])} {self.operand(x)}"
        )

    def mask(self, x):
        named = [r for r in self.results if (self.names[r].dtype, self.names[r].shape) == (bool, self.names[x].shape)]
        if named and self.chance(0.7):
            return self.rng.choice(named)
        if self.names[x].dtype == bool and self.chance(0.5):
            return x
        if self.chance(0.15):
            return f"{x}[:, {self.offset(x, 1)}] != {self.scalar(x)}"
        return self.comparison(self.peer(x))

    def value(self, x, key, shape):
        """What to write to a selection of `shape`. `key` draws other keys of the same form."""
        match self.rng.choice(["scalar"] * 3 + ["element", "alike", "alike", "reversed", "list"]):
            case "scalar":
                return self.scalar(x)
            case "element":
                return self.rng.choice([self.element(x), *(r for r in self.results if not self.names[r].shape)])
            case "reversed" if shape:
                return f"{x}[{key()}][::-1]"
            case "list" if shape[-1:] == (2,):
                return f"[{self.element(x)}, {self.element(x)}]"
        return f"{self.peer(x)}[{key()}]"

    # Keys

    def offset(self, x, axis):
        return self.rng.choice([0, 0, self.rng.randrange(self.names[x].shape[axis])])

    def element(self, x, pinned=None):
        places = (str((pinned or {}).get(axis, self.offset(x, axis))) for axis in range(len(self.names[x].shape)))
        return f"{x}[{', '.join(places)}]"

    def run(self, x):
        """Three elements of `x`, or as many as its last axis has."""
        *outer, _ = (str(self.offset(x, axis)) for axis in range(len(self.names[x].shape)))
        return f"{x}[{', '.join([*outer, ':3'])}]"

    def as_integer(self, text, length):
        dtype = self.evaluate(text).dtype
        if dtype.kind in "iu" and length <= np.iinfo(dtype).max:
            return text
        return f"{text}{'.real' * (dtype.kind == 'c')}.astype('int32')"

    def position(self, x, axis, length, *, negative=True):
        if self.chance(0.4):
            return self.read_position(x, axis, length)
        return self.number(self.rng.randrange(length) - length * (negative and self.chance(0.3)))

    def read_position(self, x, axis, length):
        """An int below `length`, read from the very part of `x` that it selects."""
        wanted = self.rng.randrange(length)
        text = self.as_integer(self.element(x, {axis: wanted}), length)
        step = wanted - int(self.evaluate(text).data)
        if abs(step) > max(length, 100):
            return f"{text} % {length}"
        return f"{text} {'+-'[step < 0]} {abs(step)}" if step else text

    def indices(self, x, length):
        return f"{self.as_integer(self.run(self.rng.choice([x, x, 'z'])), length)} % {length}"

    def key_form(self, x, forms, axis=None):
        """A function that draws keys for `x`, all of which select the same shape."""
        shape, form = self.names[x].shape, self.rng.choice(forms)
        if axis is None:
            axis = 0 if self.chance(0.75) else len(shape) - 1
        length, before = shape[axis], ":, " * axis
        slices = self.rng.choice([("1:", ":-1"), ("::2", "1::2"), (":", "::-1")])
        size = max(length // 2, 1)
        return {
            "int": lambda: before + self.position(x, axis, length),
            "element": lambda: ", ".join(self.position(x, *each) for each in enumerate(shape)),
            "window": lambda: f"{before}jax.ds({self.position(x, axis, length - size + 1, negative=False)}, {size})",
            "slice": lambda: before + self.rng.choice(slices),
            "array": lambda: before + self.indices(x, length),
            "points": lambda: ", ".join(self.indices(x, n) for n in shape[:2]),
            "list": lambda: f"{before}[{self.position(x, axis, length)}, {self.position(x, axis, length)}]",
        }[form]
