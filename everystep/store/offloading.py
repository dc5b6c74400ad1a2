"""A batch whose large values go to blob storage ahead of its commit."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from everystep.codec import LargeValue
from everystep.model.commands import NewRun
from everystep.model.exits import Successor
from everystep.model.records import Record
from everystep.store.batch import Batch
from everystep.store.blobs import Writing

# Every field is searched, so that no new kind of command can be overlooked.


def _parts(node: Any) -> Iterator[Any]:
    if isinstance(node, Record):  # its `next` is no part of what is written
        return iter((node.value, node.command))
    if isinstance(node, Struct):
        return iter(astuple(node))
    return iter(node.values() if isinstance(node, dict) else node if type(node) is list else ())


def has_large_value(node: Any) -> bool:
    return type(node) is LargeValue or any(map(has_large_value, _parts(node)))


async def with_references(batch: Batch, writing: Writing) -> Batch:
    """A copy of the batch with references, to commit. The run goes on with the original."""

    async def replaced(node: Any) -> Any:
        if not has_large_value(node):
            return node
        if type(node) is LargeValue:
            return await writing.text(node)
        if type(node) is NewRun:
            return await writing.run(node)
        if type(node) is Successor:
            return replace(node, run=await writing.run(node.run, is_successor=True))
        if isinstance(node, dict):
            return {name: await replaced(item) for name, item in node.items()}
        if type(node) is list:
            return [await replaced(item) for item in node]
        names = ("value", "command") if isinstance(node, Record) else node.__struct_fields__
        return replace(node, **{name: await replaced(getattr(node, name)) for name in names})

    stored: Batch = await replaced(batch)
    return stored
