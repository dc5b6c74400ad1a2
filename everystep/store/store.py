"""Everything that everystep does in the database, by job."""

from datetime import datetime

from everystep.store.attempts import Checkpoints
from everystep.store.blobs import Blobs
from everystep.store.claims import Claims
from everystep.store.database import Database
from everystep.store.histories import Histories
from everystep.store.inbox import Inboxes
from everystep.store.leases import Leases
from everystep.store.limits import LimitSizes
from everystep.store.listing import Listing
from everystep.store.reports import Reports
from everystep.store.retention import Retention
from everystep.store.rewinds import Rewinds
from everystep.store.schedules import Schedules
from everystep.store.steering import Steering
from everystep.store.talk import Talk
from everystep.store.transactions import StepCommits
from everystep.store.uniques import Uniques


class Store:
    """A method for workers retries until it works. One for callers gives up after an outage."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.blobs = Blobs(database)
        self.claims = Claims(database)
        self.leases = Leases(database)
        self.histories = Histories(database)
        self.checkpoints = Checkpoints(database)
        self.inboxes = Inboxes(database)
        self.step_commits = StepCommits(database)
        self.steering = Steering(database)
        self.rewinds = Rewinds(database)
        self.talk = Talk(database)
        self.uniques = Uniques(database)
        self.reports = Reports(database)
        self.listing = Listing(database)
        self.limits = LimitSizes(database)
        self.schedules = Schedules(database)
        self.retention = Retention(database)

    async def now(self) -> datetime:
        """The clock of timers, limits and schedules."""
        moment: datetime = await self.database.fetchval("now")
        return moment

    async def ping(self) -> None:
        """Wait until the database answers."""
        await self.database.retry("now")
