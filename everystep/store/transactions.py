"""Writing a step's record in the step's own transaction."""

from everystep.model.claims import Claim
from everystep.model.records import DONE, VOID, Record
from everystep.store.batch import Batch, Receipt
from everystep.store.connector import Connection
from everystep.store.database import Database
from everystep.store.wire import Commit


def _commit(database: Database, lease: str, claim: Claim, record: Record) -> Commit:
    batch = Batch(claim.id, claim.fencing_token, claim.history, [record])
    return Commit(lease, [batch], database.payloads.sealer())


# The step, its role or its SQLAlchemy engine may have made settings under which the record could
# not be written, or would not wait for a standby. Gives the step's role, if that was set aside.
_PREPARE = """
select case when role <> '' then role || left(set_config('role', null, true), 0) end,
       case when current_setting('synchronous_commit') not in ('on', 'remote_apply')
            then set_config('synchronous_commit', 'on', true) end
from (select case when not has_schema_privilege($1::text, 'usage') then current_setting('role')
                  when not has_table_privilege($1 || '.records', 'insert')
                  then current_setting('role') end
      offset 0) step (role)
"""


class StepCommits:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def write(
        self, connection: Connection, lease: str, claim: Claim, record: Record, idle_timeout: float
    ) -> tuple[Receipt, bool]:
        """Write the record. Gives the receipt, and whether committing makes work for a worker.

        The caller commits, or rolls back if the run is lost. Should it stall for `idle_timeout`,
        the server ends the transaction, so that a takeover need not wait.
        """
        commit = _commit(self._database, lease, claim, record)
        idle_ms = str(int(idle_timeout * 1000))
        statement = self._database.sql["commit_step"]
        role = await connection.fetchval(_PREPARE, self._database.schema)
        reply = await connection.fetchval(statement, *commit.arguments, idle_ms)
        if role:  # deferred triggers are the step's, and run at the commit
            await connection.fetchval("select set_config('role', $1, true)", role)
        [receipt], made_work = commit.read(reply)
        return receipt, made_work

    async def settle(self, lease: str, claim: Claim, record: Record) -> tuple[Receipt, bool]:
        """Find out whether a COMMIT without a reply happened, and see to it that it cannot later.

        A filler with the record's `seq` waits for the transaction that holds that `seq` to end.
        """
        database = self._database
        filler = Record(record.seq, "", VOID, record.key, 0, "null")
        commit = _commit(database, lease, claim, filler)
        [receipt], _ = commit.read((await database.retry("commit", *commit.arguments))[0][0])
        rows = await database.retry("kind_of_record", claim.id, claim.history, record.seq)
        return receipt, bool(rows) and rows[0][0] == DONE
