"""Programs of several steps, drawn from a seed as Python source.

Compilation is nearly all of a program's cost. So seeds fall into families, which fix the shape and the dtypes, and
forms are few while offsets and scalars vary freely: within a family, the eager kernels recur.

About half of the programs are about lengths that a trace does not know: slices with traced bounds, and masks.
"""

import math
import random
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from authors import VIEWS, Author, LengthAuthor
from numpy_model import Model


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
# In a program about lengths these families have many rows, so that eager results lie in buckets of several sizes.
TALL_FAMILIES, TALL_SHAPE = (1, 8, 10), (600, 4)
ENDINGS = ("plain",) * 7 + ("bases", "local", "target")
NARROWER = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}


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
    # The large families' first seeds, which CI runs, are kept for the races.
    share = 0.53 if not family.large else 0.25 * (seed >= len(FAMILIES))
    about_lengths = random.Random(f"lengths {seed}").random() < share
    if about_lengths and seed % len(FAMILIES) in TALL_FAMILIES:
        family = family._replace(shape=TALL_SHAPE)
    dtypes = [dtype if x64 else NARROWER.get(dtype, dtype) for dtype in family.dtypes]
    bases = [draw_base(np.random.default_rng([seed, place]), family.shape, d) for place, d in enumerate(dtypes)]
    views = [rng.choice(VIEWS[:5]).format("a"), rng.choice(VIEWS[3:]).format("a"), rng.choice(VIEWS[:5]).format("b")]
    author = (LengthAuthor if about_lengths else Author)(rng, Model(x64), bases, views)
    ending = (draw_length_steps if about_lengths else draw_steps)(rng, author, family)
    source = [
        "def views(a, b):",
        f"    return {', '.join(views)}",
        f"def program({', '.join(['x', 'y', 'z', *author.scalars])}):",
        *(f"    {line}" for line in author.lines),
        f"    return [{', '.join(author.results)}]",
    ]
    return Program(seed, x64, family, bases, list(author.scalars.values()), "\n".join(source), ending == "bases")


def draw_steps(rng, author, family):
    """Returns the ending."""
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
    return ending


def draw_length_steps(rng, author, family):
    """Returns the ending. These steps are dearer to compile than the others, so a program has fewer."""
    if family.large:  # only the writes, where a race could show
        if author.chance(0.5):
            author.add(author.shifted, "xz")
        else:
            author.add(author.sliced, "xz")
            author.add(author.written_through, author.unsized)
        return rng.choice(["plain", "bases"])
    if author.chance(0.15):
        author.add(rng.choice([author.view, author.computed]))
    first = author.sliced if author.chance(0.6) else author.sifted
    author.add(first)
    writes = [author.written_through] * (3 if first == author.sliced else 1) + [author.assigned] * 2
    reads = [author.reduced, author.rearranged, author.as_index] * 2 + [author.rearranged, author.multiplied]
    others = [author.sliced, author.sifted, rng.choice([author.view, author.read, author.write, author.masked])]
    for steps in [others * 3 + reads] * author.chance(0.35) + [writes + reads]:
        author.add(rng.choice(steps), author.unsized[-1:] * 2 + author.unsized)
    ends_in_result = re.match(r"r\d+ = ", author.lines[-1])
    if author.chance(0.15):
        author.add(author.shifted)
    if ends_in_result and author.chance(0.7):  # packing the others is dear, and XLA fuses what is not returned
        del author.results[:-1]
    return "plain"
