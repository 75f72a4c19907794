"""The public names and signatures, as released. A line of public_api.txt may be added. One may change only if every
call that it allowed still works.

To add the lines for new names: python tests/test_public_api.py
"""

import inspect
import types
from pathlib import Path

import stridex as xp
import stridex.numpy

RECORD = Path(__file__).with_name("public_api.txt")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def is_ours(value):
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return str(name).startswith("stridex")


def members(cls):
    """Those that come from NumPy change with its version, and `ndarray` has those of `Array`."""
    if issubclass(cls, Exception) or cls is stridex.numpy.ndarray:
        return set()
    borrowed = {name for base in cls.__mro__ if base.__module__.startswith("numpy") for name in vars(base)}
    return {*dir(cls), *inspect.get_annotations(cls)} - (borrowed - vars(cls).keys())


def describe(name, value):
    if not is_ours(value) or ".numpy.random." in name:  # which has the signatures of NumPy's version
        yield name
    elif isinstance(value, types.FunctionType):
        yield name + signature(value)
    elif isinstance(value, types.ModuleType):
        for member in getattr(value, "__all__", None) or [n for n in vars(value) if not n.startswith("_")]:
            yield from describe(f"{name}.{member}", getattr(value, member))
    else:
        yield name
        for member in members(value) if isinstance(value, type) else ():
            if not member.startswith("_"):
                yield from describe(f"{name}.{member}", getattr(value, member, None))


def public_api():
    x = xp.zeros(1)
    helpers = {"Array.at[]": x.at[0], "Array.flags": x.flags, "Array.flat": x.flat}
    helpers["__array_namespace_info__()"] = xp.__array_namespace_info__()
    lines = {*describe("stridex", xp), *describe("stridex.numpy", stridex.numpy)}
    for name, helper in helpers.items():
        lines.update(describe(f"stridex.{name}", type(helper)))
    return sorted(lines)


def test_the_public_api_is_the_recorded_one():
    assert public_api() == RECORD.read_text().splitlines()


if __name__ == "__main__":
    RECORD.write_text("".join(line + "\n" for line in public_api()))
