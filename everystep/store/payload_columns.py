"""Every column that holds payloads, and the statements with which `reencrypt` goes through one.

The statements are made here since they differ only in names. Each takes the newest key's id as $1.
"""

from typing import Literal

from msgspec import Struct

from everystep.store.blob_format import IN_CLEAR
from everystep.store.envelopes import HIDDEN_DIGEST
from everystep.store.payloads import CLEAR_KINDS
from everystep.store.sql import function_suffix


class Column(Struct, frozen=True):
    table: str
    name: str
    key: tuple[str, ...]  # the primary key, after the shard and `under`
    under: Literal["history", "origin"] | None = None  # if None, the key starts with the owner's id
    has_shard: bool = True
    has_digest: bool = False
    is_clear_by_design: str = "false"  # an SQL test for the values that SQL writes itself
    is_delivery: str = "false"

    @property
    def prefix(self) -> list[str]:
        """The columns that one walk holds fixed."""
        return [*(["shard"] if self.has_shard else []), *([self.under] if self.under else [])]

    @property
    def _is_old(self) -> str:
        name = self.name
        old = f"{name} is not null and everystep.key_of{function_suffix()}({name}) <> $1"
        old += f" and not ({self.is_clear_by_design})"
        old += f" or starts_with(everystep.blob_of({name}), '{IN_CLEAR}') is true"
        return f"({old} or digest > 0)" if self.has_digest else f"({old})"

    def count(self) -> str:
        return f"select count(*) from everystep.{self.table} where {self._is_old}"

    def with_old_values(self) -> str:
        """Selects those of the histories or origins $3, in the shard $2, that have old values."""
        return f"""
            select distinct {self.under} from everystep.{self.table}
            where shard = $2 and {self.under} = any ($3) and {self._is_old}"""

    def page(self, is_first: bool) -> str:
        """Selects a page of old values.

        Its parameters are the most rows and bytes, the prefix and, unless `is_first`, the last key.
        """
        key = ", ".join(self.key)
        wanted = [self._is_old, *_equal(self.prefix, 4)]
        if not is_first:
            first = 4 + len(self.prefix)
            after = ", ".join(f"${first + n}" for n in range(len(self.key)))
            wanted.append(f"({key}) > ({after})")
        return f"""
            select * from (
                select *, sum(size) over (order by {key}) - size as before from (
                    select {key}, {self.name} as stored,
                           coalesce(octet_length({self.name}), 0) as size,
                           {"digest" if self.has_digest else "null::bigint"} as digest,
                           {self.is_clear_by_design} as is_clear_by_design,
                           {self.is_delivery} as is_delivery
                    from everystep.{self.table} where {" and ".join(wanted)}
                    order by {key} limit $2) found) found
            where before < $3::bigint order by {key}"""

    def update(self) -> str:
        """Replaces one value, unless it has changed since it was read.

        Its parameters are the new value, the old one, the prefix and the key.
        """
        digest = f", digest = {HIDDEN_DIGEST}" if self.has_digest else ""
        return f"""
            update everystep.{self.table} set {self.name} = $1{digest}
            where {" and ".join(_equal([*self.prefix, *self.key], 3))}
              and {self.name} is not distinct from $2"""


def _equal(columns: list[str], first: int) -> list[str]:
    return [f"{column} = ${n}" for n, column in enumerate(columns, first)]


_CLEAR_KINDS = ", ".join(f"'{kind}'" for kind in CLEAR_KINDS)

SCHEDULE_INPUT = Column("schedules", "input", ("name",), has_shard=False)
UNIQUE_INPUT = Column("uniques", "input", ("workflow", "value"), has_shard=False)
RESULT = Column("runs", "result", ("id",))
FINGERPRINT = Column("runs", "fingerprint", ("id",))

# SQL copies values between columns. Each source is listed before the columns that it is copied to.
COLUMNS = (
    SCHEDULE_INPUT,
    UNIQUE_INPUT,
    Column("runs", "input", ("id",)),
    RESULT,
    Column("runs", "block", ("id",)),
    FINGERPRINT,
    Column(
        "events",
        "value",
        ("run", "name", "seq"),
        is_clear_by_design="""name = '' and (kind = 'ready' or kind not in ('done', 'failed')
            and value in ('"cancel"', '"force"', '"timeout"'))""",
        is_delivery="kind = 'delivered'",
    ),
    Column(
        "records",
        "value",
        ("seq",),
        "history",
        has_digest=True,
        is_clear_by_design=f"kind in ({_CLEAR_KINDS}) and value = 'null'",
    ),
    Column("records", "excerpt", ("seq",), "history"),
    Column("attempts", "checkpoint", ("key",), "history", has_digest=True),
    Column("state", "value", ("is_overwritten", "name"), "origin"),
    Column("asks", "value", ("id",), "origin"),
    Column("progress", "value", ("seq",), "origin"),
)
