"""Writers of single steps, as Python source. A step is kept if the NumPy model can run it."""

import contextlib
import re
import warnings

import numpy as np
from numpy_model import Twin, require

VIEWS = ("{}", "{}", "{}", "{}", "{}.T", "{}[::-1]", "{}[1:]", "{}[:, ::2]", "{}.reshape(-1)")
OPERATORS = {"b": "|^&", "i": ("+", "+", "-", "*", "//"), "u": ("+", "+", "-", "//", "%"), "f": "++-*", "c": "+*"}
SCALARS = {"b": (True, False), "i": (-3, -1, 2, 3, 5), "u": (1, 2, 3, 5), "f": (0.5, -1.5, 2.0, 0.1), "c": (1j, 2 - 1j)}
REFUSALS = (ArithmeticError, IndexError, TypeError, ValueError, Warning)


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
        return repr(value) if self.chance(0.3) else self.argument(value)

    def argument(self, value):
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


class LengthAuthor(Author):
    """Also writes steps that make and use run-time lengths. `unsized` names the results that may have one."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.unsized = []

    def add(self, step, targets=None):
        def checked(x):
            line = step(x)
            require(not (self.mentions_unsized(line) and re.search(r"jax\.ds|reshape|np\.put", line)))
            return line

        name = self.new_name()
        target = super().add(checked, targets)
        made = name in self.results and self.names[name].shape
        if made and (step in (self.sliced, self.sifted) or self.mentions_unsized(self.lines[-1])):
            self.unsized.append(name)
        return target

    def mentions_unsized(self, line):
        return any(name in self.unsized for name in re.findall(r"r\d+", line))

    # Steps that make a length

    def sliced(self, x):
        text = f"{x}[{self.spans(x)}]"
        return f"{self.new_name()} = {text}" + (f"[{self.spans(text)}]" if self.chance(0.2) else "")

    def sifted(self, x):
        """A mask on the result of a mask, or on another run-time length."""
        if x in self.unsized:
            return f"{self.new_name()} = {x}[{self.sieve(x)}]"
        first = f"t = {x}[{self.sieve(x)}]"
        exec(first, self.names)
        require(self.names["t"].data.size or self.chance(0.05))
        return f"{first}; {self.new_name()} = t[{self.sieve('t')}]"

    # Steps that use one

    def written_through(self, x):
        sign = self.operator(x) if self.chance(0.6) else ""
        match self.rng.choice(["fill", "fill", "shift", "shift", "reversed", "span"]):
            case "fill":
                return f"{x}{'[...]' * (not sign)} {sign}= {self.scalar(x)}"
            case "shift":
                target, source = self.rng.sample(["1:", ":-1"], 2)
                return f"{x}[{target}] {sign}= {x}[{source}]"
            case "reversed":
                return f"{x}[:] {sign}= {x}[::-1]"
            case "span":
                return f"{x}[{self.spans(x)}] {sign}= {self.scalar(x)}"

    def shifted(self, x):
        """One slice to another of the same array or a peer, which it often overlaps."""
        axis, source = self.axis(x), x if self.chance(0.6) else self.peer(x)
        count, before = self.count(self.names[x].shape[axis]), ":, " * axis
        value = f"{source}[{before}{self.span(source, axis, 1 if self.chance(0.15) else count)}]"
        return f"{x}[{before}{self.span(x, axis, count)}] {self.operator(x) * self.chance(0.5)}= {value}"

    def assigned(self, x):
        """`x` to a slice of some array that is as long, or of any length if `x` has one row."""
        target, (count, *_) = self.rng.choice(self.arrays()), self.names[x].shape
        room, columns = self.names[target].shape[0], ", 0" * (len(self.names[target].shape) - len(self.names[x].shape))
        if self.chance(0.25):
            start = self.bound(target, self.rng.randint(0, room - count))
            key = f"{start}:{start} + xp.length({x})"
        else:
            key = self.span(target, 0, self.count(room) if count == 1 else count)
        return f"{target}[{key}{columns}] {self.operator(target) * self.chance(0.3)}= {x}"

    def reduced(self, x):
        name = self.rng.choice(["sum", "sum", "sum", "max", "min", "argmax", "argmax", "any", "all"])
        return f"{self.new_name()} = {x}.{name}({self.rng.choice(['', self.axis(x)])})"

    def rearranged(self, x):
        axis = self.axis(x)
        match self.rng.choice(["sort", "argsort", "cumsum", "flip", "concat", "nonzero"]):
            case "cumsum":
                text = f"{x}.cumsum({self.rng.choice(['', axis, axis])})"
            case "concat":
                pair = self.rng.sample([x, self.rng.choice([f"{x}[::-1]", *self.arrays()])], 2)
                text = f"xp.concat(({', '.join(pair)}), axis={axis})"
            case "nonzero":
                text = f"xp.nonzero({x})[{axis}]"
            case name:
                text = f"xp.{name}({x}, axis={axis})"
        return f"{self.new_name()} = {text}"

    def multiplied(self, x):
        other = self.rng.choice([f"{x}[::-1]", self.column(x), self.peer(x)])
        first, second = self.rng.choice([(f"{x}.T", other), (x, self.rng.choice([*self.arrays(), "z[0]"]))])
        return f"{self.new_name()} = " + self.rng.choice(["{} @ {}", "np.dot({}, {})"]).format(first, second)

    def as_index(self, x):
        target, column = self.rng.choice("xxyz"), self.column(x)
        length, *others = self.names[target].shape
        key = f"{self.as_integer(column, length)} % {length}"
        value = self.rng.choice([self.scalar, self.column])(x)
        match self.rng.choice(["read", "write", "add.at", "add.at", "ordered", "nonzero"]):
            case "read":
                return f"{self.new_name()} = {target}[{key}]"
            case "write":
                return f"{target}[{key}{', 0' * len(others)}] = {value}"
            case "add.at":
                return f"np.add.at({target}, ({key},{' 0,' * len(others)}), {value})"
            case "ordered":
                return f"{self.new_name()} = {x}[xp.argsort({column}, axis=0)]"
            case "nonzero":
                return f"{self.new_name()} = {x}[xp.nonzero({self.sieve(x)})]"

    # Masks and bounds

    def axis(self, x):
        return 0 if self.chance(0.75) else len(self.evaluate(x).shape) - 1

    def column(self, x):
        others = len(self.names[x].shape) - 1
        return f"{x}[:{', 0' * others}]" if others else x

    def sieve(self, x):
        """A mask of the rows of `x` or of its elements, which seldom selects nothing."""
        tested = self.rng.choice([x, self.column(x)])
        sign = "!=" if self.names[x].dtype.kind in "bc" else self.rng.choice([">", "<", "!="])
        mask = f"{tested} {sign} {self.scalar(x)}"
        require(self.evaluate(mask).data.any() or self.chance(0.2))
        return mask

    def count(self, length):
        """Few lengths, since each costs eager kernels."""
        return (
            0 if self.chance(0.06) else self.rng.choice([min(length, 1), length, *[length // 2, length * 3 // 4] * 3])
        )

    def spans(self, x):
        shape = self.evaluate(x).shape
        axes = (0, len(shape) - 1) if self.chance(0.2) else (self.axis(x),)
        return ", ".join(
            self.span(x, axis, self.count(shape[axis])) if axis in axes else ":" for axis in range(max(axes) + 1)
        )

    def span(self, x, axis, count):
        """A slice of `count` elements, with at least one traced bound."""
        length = self.evaluate(x).shape[axis]
        step = self.rng.choice([s for s in (1, 1, 1, 1, 2, -1, -2) if (count - 1) * abs(s) < length])
        if count:
            reach = (count - 1) * abs(step) + 1
            low = self.rng.choice([0, length - reach, self.rng.randint(0, length - reach)])
            start = low if step > 0 else low + reach - 1
            stop = start + self.rng.choice([count * step, reach * step // abs(step)])
        else:  # the bounds meet, or cross
            start, stop = sorted((self.rng.randint(0, length) for _ in range(2)), reverse=step > 0)
        ending = f":{step}" * (step != 1)
        if stop >= 0 and self.chance(0.25):
            first = self.bound(x, start - length * (max(start, stop) < length and self.chance(0.3)))
            return f"{first}:{first} {'+-'[stop < start]} {abs(stop - start)}{ending}"
        edges = (start == 0, stop >= length) if step > 0 else (start >= length - 1, stop < 0)
        beyond = (-length - 2, length + 3) if step > 0 else (length + 3, -length - 2)
        bounds, traced = [], self.rng.choice([(True, True), (True, False), (False, True)])
        for value, at_edge, past, is_traced in zip((start, stop), edges, beyond, traced, strict=True):
            if value < 0 or (at_edge and self.chance(0.4)):
                value = past
            elif value < length and self.chance(0.3):
                value -= length
            bounds.append(self.bound(x, value) if is_traced else "" if at_edge else str(value))
        return ":".join(bounds) + ending

    def bound(self, x, value):
        """`value` as an argument, or computed from an element: of `x`, which the step may overwrite, or of `z`."""
        if self.chance(0.7):
            return self.argument(value)
        text = self.as_integer(self.element(x if x in self.names and self.chance(0.7) else "z"), abs(value))
        if value < 0 and self.evaluate(text).dtype.kind == "u":
            text += ".astype('int32')"
        step = value - int(self.evaluate(text).data)
        return f"{text} {'+-'[step < 0]} {abs(step)}" if step else text
