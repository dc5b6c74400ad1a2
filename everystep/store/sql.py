"""The SQL files, with the engine's schema and this release's function names put in."""

import re
from functools import cache
from hashlib import sha256
from importlib.resources import files

from msgspec import Struct

_FOLDER = files(__package__)
_STEP = re.compile(r"^-- step(, outside a transaction)?$", re.MULTILINE)
FUNCTION_NAME = r"_r(\d+)_[0-9a-f]{8}$"  # how an installed one ends: its release, and a hash


class Step(Struct):
    """A part of a migration. One outside a transaction is one statement, and safe to repeat."""

    sql: str
    in_transaction: bool = True


class Migration(Struct):
    version: int
    # the oldest that can work with it. A release has its last migration's number
    oldest_release: int
    steps: list[Step]


def check_schema(schema: str) -> str:
    if not isinstance(schema, str) or not re.fullmatch(r"[A-Za-z_][\w-]{0,62}", schema, re.ASCII):
        raise ValueError(
            f"a schema's name is up to 63 letters, digits, hyphens and underscores, not {schema!r}"
        )
    return schema


def in_schema(sql: str, schema: str) -> str:
    return sql.replace("everystep.", f'"{schema}".')


@cache
def read_folder(folder: str) -> dict[str, str]:
    found = sorted((_FOLDER / folder).iterdir(), key=lambda each: each.name)
    return {
        each.name.removesuffix(".sql"): each.read_text(encoding="utf-8")
        for each in found
        if each.name.endswith(".sql")
    }


def release() -> int:
    return int(max(read_folder("schema")))


def function_source() -> str:
    return "".join(read_folder("functions").values())


@cache
def function_suffix() -> str:
    return f"_r{release()}_{sha256(function_source().encode()).hexdigest()[:8]}"


@cache
def _with_function_names(sql: str) -> str:
    names = "|".join(re.findall(r"^create function everystep\.(\w+)", function_source(), re.M))
    return re.sub(rf"\beverystep\.(?:{names})(?=\()", rf"\g<0>{function_suffix()}", sql)


def functions(schema: str) -> str:
    """The script that installs this release's functions."""
    return in_schema(_with_function_names(function_source()), schema)


def cluster_script(name: str, schema: str) -> str:
    return in_schema(read_folder("cluster")[name], schema)


def statements(schema: str) -> dict[str, str]:
    text = in_schema(_with_function_names("".join(read_folder("queries").values())), schema)
    return dict(re.findall(r"^-- name: (\w+)\n(.*?);$", text, re.MULTILINE | re.DOTALL))


def migrations(schema: str, *, from_0_1: bool = False) -> list[Migration]:
    """All migrations. The first makes the tables and, with `from_0_1`, fills them from 0.1's."""
    found = []
    for name, text in read_folder("schema").items():
        oldest = re.match(r"-- oldest release: (\d+)\n", text)
        assert oldest, f"{name}.sql must begin by naming the oldest release that can use it"
        first, *rest = _STEP.split(in_schema(text, schema))
        steps = [Step(sql, not outside) for outside, sql in zip(rest[::2], rest[1::2], strict=True)]
        found.append(Migration(int(name), int(oldest[1]), [Step(first), *steps]))
    if from_0_1:
        around, step = read_folder("schema/from_0.1"), found[0].steps[0]
        step.sql = (
            in_schema(around["before"], schema) + step.sql + in_schema(around["after"], schema)
        )
    return found
