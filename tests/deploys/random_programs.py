"""Random workflows, random edits to them, and their source."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

HELPERS = """
wrong = []
def expect(result, *call):
    # A guess of `check_live` is not a call's result.
    if "(" in str(result) and not result[2:].startswith(", ".join(map(str, call)) + ","):
        wrong.append((call, result))
"""


@dataclass(eq=False)
class Node:
    """A "step", a "gate" that waits for an event, a "fork", a "loop", a "fan"-out, a "group" of
    "task"s, a "nap", or a "timeout" that never fires.
    """

    kind: str
    id: int
    name: str | None = None
    function: str = "a"
    salt: int = 0  # an argument that edits may change
    blocks: list[list["Node"]] = field(default_factory=list)

    @property
    def takes_position(self) -> bool:
        """Tasks have an order of their own, and here it counts as a position."""
        if self.kind in ("loop", "timeout", "group"):
            return any(node.takes_position for node in self.blocks[0])
        return self.kind not in ("gate", "nap") and self.name is None


class Program:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self._ids = itertools.count(1)
        self._named = rng.choice([0.3, 0.7, 1.0])
        self.root = self._block(0)
        self.root.insert(rng.randint(1, len(self.root)), Node("gate", next(self._ids)))

    def _name(self, chance: float | None = None) -> str | None:
        return f"n{next(self._ids)}" if self.rng.random() < (chance or self._named) else None

    def _step(self, name: str | None) -> Node:
        return Node("step", next(self._ids), name, self.rng.choice("aabc"))

    def _task(self, block: list[Node]) -> Node:
        return Node("task", next(self._ids), self._name(), blocks=[block])

    def _block(self, depth: int) -> list[Node]:
        return [self._node(depth) for _ in range(self.rng.randint(1, 3) + (depth == 0))]

    def _node(self, depth: int) -> Node:
        nested = ["fork", "fork", "loop", "fan", "group", "group", "timeout"]
        kind = self.rng.choice(["step"] * 7 + ["gate", "nap"] + nested * (depth < 2))
        if kind == "step":
            return self._step(self._name())
        if kind == "group":
            tasks = [self._task(self._block(depth + 1)) for _ in range(self.rng.randint(1, 3))]
            return Node(kind, next(self._ids), blocks=[tasks])
        count = {"gate": 0, "nap": 0, "fork": self.rng.randint(1, 3)}.get(kind, 1)
        blocks = [self._block(depth + 1) for _ in range(count)]
        return Node(kind, next(self._ids), self._name(), blocks=blocks)

    def _blocks(self, block: list[Node]) -> Iterator[list[Node]]:
        yield block
        for node in block:
            for inner in node.blocks:
                yield from self._blocks(inner)

    def edit(self) -> bool:
        """Make one random edit, and say whether it is one that every live run must survive."""
        rng = self.rng
        block = rng.choice([each for each in self._blocks(self.root) if each] or [self.root])
        how = rng.choice(["insert", "insert", "remove", "swap", "swap", "rename", "wrap", "other"])
        if block and block[0].kind == "task" and how in ("insert", "wrap"):
            task = self._task([self._step(self._name())])
            block.insert(rng.randint(0, len(block)), task)
            return task.name is not None
        if block and block[0].kind != "task" and rng.random() < 0.3:
            return self._edit_timers(block)
        if how == "insert" or not block:
            step = self._step(self._name(0.7))
            block.insert(rng.randint(0, len(block)), step)
            return step.name is not None
        at = rng.randrange(len(block))
        node = block[at]
        if how == "swap":
            block[at : at + 2] = pair = block[at : at + 2][::-1]
            return sum(each.takes_position for each in pair) < 2
        if how == "remove":
            del block[at]
            block += [self._task([])] * (node.kind == "task" and not block)
        elif how == "rename":
            node.name = self._name(0.7)
        elif how == "wrap" and rng.random() < 0.3:
            block[at] = Node("group", next(self._ids), blocks=[[self._task([node])]])
        elif how == "wrap":
            taken = block[at : at + rng.randint(1, 3)]
            blocks = rng.choice([[taken], [[each] for each in taken]])
            fork = Node("fork", next(self._ids), self._name(), blocks=blocks)
            block[at : at + len(taken)] = [fork]
        elif node.kind == "fork" and rng.random() < 0.5:
            node.blocks.reverse()
        elif node.kind == "fork":
            block[at : at + 1] = [each for inner in node.blocks for each in inner]
        elif node.kind == "step" and node.name and block is self.root:
            node.salt += 1
            return True
        return False

    def _edit_timers(self, block: list[Node]) -> bool:
        rng = self.rng
        node = block[at := rng.randrange(len(block))]
        if node.kind in ("nap", "timeout") and rng.random() < 0.5:
            node.salt += 1
        elif node.kind in ("nap", "timeout"):
            block[at : at + 1] = [each for inner in node.blocks for each in inner]
        elif rng.random() < 0.5:
            block.insert(at, Node("nap", next(self._ids)))
        else:
            block[at] = Node("timeout", next(self._ids), blocks=[[node]])
        return True

    def keys(self, kind: str) -> dict[tuple[int, ...], str]:
        """The key of each step or gate that a whole run goes through, by what identifies it."""
        found = _keys(self.root, (), "", Counter())
        return {call: key for its_kind, call, key in found if its_kind == kind}

    def source(self) -> str:
        return "\n".join(_lines(self.root, ()))


def _keys(block: list[Node], turns: tuple[int, ...], scope: str, counts: Counter) -> Iterator:
    for node in block:
        if node.kind == "loop":
            for turn in range(2):
                yield from _keys(node.blocks[0], (*turns, turn), scope, counts)
            continue
        if node.kind in ("nap", "timeout", "group"):
            for inner in node.blocks:
                yield from _keys(inner, turns, scope, counts)
            continue
        if node.kind == "task":
            counts[stem := f"~{node.name or 'task'}"] += 1
            yield from _keys(node.blocks[0], turns, f"{scope}{stem}.{counts[stem]}.", Counter())
            continue
        name = f"g{node.id}" if node.kind == "gate" else node.name
        counts[name] += 1
        key = scope + (f"{name}#{counts[name]}".removesuffix("#1") if name else str(counts[name]))
        yield node.kind, (node.id, *turns), key
        for index, inner in enumerate(node.blocks * (2 if node.kind == "fan" else 1)):
            within = (*turns, index) if node.kind == "fan" else turns
            yield from _keys(inner, within, f"{key}.{index}.", Counter())


def _lines(block: list[Node], turns: tuple[str, ...]) -> Iterator[str]:
    def indented(inner: list[Node], *turn: str) -> list[str]:
        return [f"    {line}" for line in _lines(inner, turns + turn)]

    yield "pass"
    for node in block:
        call, turn = ", ".join([str(node.id), *turns]), f"i{node.id}"
        named = f", everystep_id={node.name!r}" if node.name else ""
        if node.kind == "step":
            yield f"expect(await {node.function}({call}, 's{node.salt}'{named}), {call})"
        elif node.kind == "gate":
            yield f"await receive('g{node.id}', event=str(({call},)))"
        elif node.kind == "nap":
            yield f"await asyncio.sleep({(node.id % 3 + node.salt + 1) / 1000})"
        elif node.kind == "timeout":
            yield f"async with asyncio.timeout({10**6 + node.id % 3 + node.salt}):"
            yield from indented(node.blocks[0])
        elif node.kind == "group":
            yield "async with asyncio.TaskGroup() as tasks:"
            yield from indented(node.blocks[0])
        elif node.kind == "task":
            yield f"async def task{node.id}():"
            yield from indented(node.blocks[0])
            yield f"tasks.create_task(task{node.id}(), name={node.name!r})"
        elif node.kind == "loop":
            yield f"for {turn} in range(2):"
            yield from indented(node.blocks[0], turn)
        elif node.kind == "fan":
            yield f"async def fan{node.id}({turn}):"
            yield from indented(node.blocks[0], turn)
            yield f"await parallel(*(fan{node.id}(i) for i in range(2)){named})"
        else:
            branches = [f"branch{node.id}_{index}()" for index in range(len(node.blocks))]
            for branch, inner in zip(branches, node.blocks, strict=True):
                yield f"async def {branch}:"
                yield from indented(inner)
            yield f"await parallel({', '.join(branches)}{named})"
