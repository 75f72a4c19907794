"""What the user calls the parts of a call, for JAX's messages and ours."""

import inspect
from collections.abc import Iterable, Iterator

import jax

from stridex._transforms.arguments import JitCall
from stridex._transforms.graph import Composite, Leaf, Mutable, Numbers, UserFunction, Variable
from stridex._transforms.references import Reference


def operand_names(call: JitCall) -> list[str]:
    """What the user calls each of the program's operands, as in `state['u']` and `self.time`."""
    names = node_names(call)
    storages: dict[int, str] = {}
    positions: dict[int, str] = {}
    leaves = []
    for number, node in enumerate(call.nodes):
        if type(node) is Leaf:
            leaves.append(names[number])
        elif type(node) is Reference:
            storages.setdefault(node.storage, names[number])
            positions.update({place: f"{names[number]}.offset{k}" for k, place in enumerate(node.places())})
    given = [found[number] for found in (storages, positions) for number in range(len(found))]
    return [*given, *leaves, *["the flag for Ctrl-C"] * call.may_be_stopped]


def node_names(call: JitCall) -> dict[int, str]:
    try:
        parameters = inspect.signature(call.objects[call.function]).parameters.values()
    except (ValueError, TypeError):  # a built-in function
        parameters = {}.values()
    positional = dict(enumerate(p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)))
    pending = [
        (number, name if isinstance(name, str) else positional.get(name, f"args[{name - len(positional)}]"))
        for name, number in call.roots
    ]
    pending += [(number, node.name) for number, node in enumerate(call.nodes) if type(node) is Variable]
    pending += [(call.function, "the function"), *((root, "the result of a call") for root, _ in call.steps)]
    pending += [(first + n, "a generator's state") for _, first in call.streams.values() for n in (1, 2)]
    names: dict[int, str] = {}
    for number, name in pending:  # which grows as it goes
        if number not in names:
            names[number] = name
            pending += [(child, name + step) for child, step in _steps(call, number)]
    return names


def _steps(call: JitCall, number: int) -> Iterator[tuple[int, str]]:
    node = call.nodes[number]
    steps: Iterable[str]
    if type(node) is Reference and node.base is not None:
        yield node.base, ".base"
    elif type(node) in (Variable, Numbers) and node.child is not None:
        yield node.child, ""
    elif type(node) is UserFunction and node.extras is not None:
        yield node.extras, ".defaults"
    elif type(node) is Mutable:
        steps = [*(f"[{key!r}]" for key in node.slots.keys or ()), *(f".{name}" for name in node.slots.attributes)]
        yield from zip(node.children, steps, strict=True)
    elif type(node) is Composite:
        steps = [f"[{place}]" for place in range(len(node.children))]
        if node.is_pytree:
            steps = [str(key) for key, _ in jax.tree_util.flatten_one_level_with_keys(call.objects[number])[0]]
        yield from zip(node.children, steps, strict=True)
