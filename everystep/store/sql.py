"""The SQL files, with the engine's schema put in."""

import re
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

_FOLDER = files(__package__)


def check_schema(schema: str) -> str:
    if not isinstance(schema, str) or not re.fullmatch(r"[A-Za-z_][\w-]{0,62}", schema, re.ASCII):
        raise ValueError(
            f"a schema's name is up to 63 letters, digits, hyphens and underscores, not {schema!r}"
        )
    return schema


def in_schema(sql: str, schema: str) -> str:
    return sql.replace("everystep.", f'"{schema}".')


@cache
def _named() -> dict[str, str]:
    text = "".join(each.read_text() for each in _FOLDER.iterdir() if each.name.endswith(".sql"))
    return dict(re.findall(r"^-- name: (\w+)\n(.*?);$", text, re.MULTILINE | re.DOTALL))


def statements(schema: str) -> dict[str, str]:
    return {name: in_schema(sql, schema) for name, sql in _named().items()}


def _in_order(folder: Traversable) -> list[Traversable]:
    return sorted(folder.iterdir(), key=lambda each: each.name)


def migrations(schema: str) -> list[str]:
    """One script for each version, made of its folder's files."""
    versions = map(_in_order, _in_order(_FOLDER / "migrations"))
    return [in_schema("".join(each.read_text() for each in parts), schema) for parts in versions]
