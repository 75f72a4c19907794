"""Where a block needs fences, so that XLA updates its buffers in place, and correctly.

XLA copies a buffer unless every read of it is sure to come before the write. It also redoes a cheap read wherever the
value is used, and a small write wherever its result is read. So what has been read passes one fence with an operand of
the write, and a buffer passes one between a write and a read.
"""

from collections import defaultdict
from collections.abc import Iterator

import jax

from stridex._tuning.graph import ELEMENTWISE, RESHAPES, SCATTERS, UPDATE, Block, Node

_WRITES = (UPDATE, *SCATTERS)
_IN_MEMORY = (*_WRITES, "fence", "pick", "parameter", "constant", "loop", "branch")
_FUSED = (*ELEMENTWISE, "bitcast_convert_type")
_VERSIONS = 32  # of a buffer, that are looked through
_COPIED_UP_TO = 64  # elements, which cost less to copy than a fence does
_KEPT_FROM, _MANY_STEPS = 4096, 8  # elements of a mask, and operations that lead to it
# Later versions of XLA run a computation that is fused into an update at half the speed.
_FUSED_UP_TO = 2**62 if jax.__version_info__ < (0, 11) else 256


class Fences:
    def __init__(self, block: Block, *, repeats: bool) -> None:
        self.before: dict[Node, list[Node]] = {}  # the values that pass one fence before this node
        self.after: set[Node] = set()
        self.users: dict[Node, list[Node]] = defaultdict(list)
        self.places = {node: place for place, node in enumerate(block.nodes)}
        self.results = set(block.results)
        for node in block.nodes:
            for each in _operands(node):
                self.users[each].append(node)
        for node in block.nodes:
            if node.name in _WRITES or node.name == "loop":
                self._plan(node, repeats=repeats)
            elif node.name in ELEMENTWISE and node.dtype == bool and node.size >= _KEPT_FROM and self._is_redone(node):
                self.after.add(node)

    def _is_redone(self, mask: Node) -> bool:
        """Whether each of several users would work the mask out again, at some cost."""
        users, found = set(self.users[mask]), [mask]
        while len(users) > 1 and (first := min(users, key=self.places.__getitem__)).dtype == bool and self.users[first]:
            users = users - {first} | set(self.users[first])  # they may all be parts of one later mask
        if len(users) < 2:
            return False
        for node in found:  # which grows as it goes
            if node.name in _FUSED and node not in self.after and len(found) < 8 * _MANY_STEPS:
                found += [x for x in dict.fromkeys(node.inputs) if x.size == mask.size and x not in found]
        return sum(node.name in ELEMENTWISE and node.dtype.kind in "fc" for node in found) >= _MANY_STEPS

    def _plan(self, write: Node, *, repeats: bool) -> None:
        if write.name == "loop":
            targets, values = [x for x in write.inputs if x.size > _COPIED_UP_TO], []
        else:
            targets, versions = [write.inputs[0]], set(_versions(write.inputs[0]))
            values = [x for x in write.inputs[1:] if self._is_slow(x, write) or self._reads(x, versions, write)]
        late = [x for target in targets if repeats and target.size > _COPIED_UP_TO for x in self._late(target, write)]
        if late and not values:  # the write must wait for the fence
            values = [min((x for x in write.inputs if x not in targets), key=_hindrance, default=targets[0])]
        if values:
            self.before[write] = list(dict.fromkeys([*values, *late]))
        is_small = write.name == UPDATE and _COPIED_UP_TO < write.size >= 4 * write.inputs[1].size
        if is_small and any(self._readers(write)):
            self.after.add(write)

    def _is_slow(self, value: Node, write: Node) -> bool:
        return write.name == UPDATE and value.size > _FUSED_UP_TO and value.name not in _IN_MEMORY

    def _readers(self, buffer: Node) -> Iterator[Node]:
        for user in self.users[buffer]:
            if user.name in RESHAPES:
                yield from self._readers(user)
            elif buffer not in (
                user.inputs[:1] if user.name in _WRITES else user.inputs if user.name == "loop" else ()
            ):
                yield user

    def _late(self, target: Node, write: Node) -> list[Node]:
        """The values that are made from `target` before the write, and used after it."""
        while target.name in RESHAPES:
            target = target.inputs[0]
        place, late = self.places[write], []
        found = [node for node in dict.fromkeys(self._readers(target)) if self.places[node] < place]
        for node in found:  # which grows as it goes
            if node in self.results or any(self.places[user] > place for user in self.users[node]):
                late.append(node)
            found += [
                user for user in dict.fromkeys(self.users[node]) if self.places[user] < place and user not in found
            ]
        awaited = _ancestors(write, set(found)) if late else ()
        return [node for node in late if node.dtype is not None and not (node.name in _IN_MEMORY and node in awaited)]

    def _reads(self, value: Node, versions: set[Node], write: Node) -> bool:
        """Whether `value` may be fused with a read of the buffer, other than of each element as it is written."""
        same = (write.inputs[0], *write.inputs[2:]) if write.name == UPDATE and value is write.inputs[1] else None
        pending, seen = [(value, True)], set()
        while pending:
            node, is_aligned = entry = pending.pop()
            if node in versions:
                return True
            is_own = node.name == "dynamic_slice" and is_aligned and node.inputs == same and node.shape == value.shape
            if not (is_own or entry in seen or node.name in _IN_MEMORY):
                seen.add(entry)
                stays = is_aligned and (node.name in ELEMENTWISE or node.name in RESHAPES)
                pending += [(x, stays and x.size == node.size) for x in node.inputs]
        return False


def _operands(node: Node) -> list[Node]:
    return [*node.inputs, *[each for block in node.blocks for each in block.outer]]


def _hindrance(operand: Node) -> tuple[bool, int]:
    """Behind a fence, a constant is no longer known, and an array is written out."""
    return operand.name == "constant", operand.size


def _ancestors(node: Node, among: set[Node]) -> set[Node]:
    found, pending = set[Node](), [node]
    while pending:
        more = among.intersection(_operands(pending.pop())) - found
        found |= more
        pending += more
    return found


def _versions(target: Node) -> Iterator[Node]:
    """The values that XLA may find to be the buffer of `target`."""
    found = [target]
    for node in found:  # which grows as it goes
        yield node
        inputs = node.inputs[0].inputs if node.name == "pick" else node.inputs[: 1 if node.name in _WRITES else None]
        if len(found) < _VERSIONS:
            found += [x for x in inputs if x.size == node.size and x not in found]
