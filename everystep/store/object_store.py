"""The bucket or folder that holds blobs, through obstore, and riding out its outages."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import anyio
import anyio.to_thread

from everystep.errors import DatabaseUnavailable, EverystepError
from everystep.extras import missing_extra
from everystep.logs import log, masked
from everystep.store.backoff import Backoff

T = TypeVar("T")

HOW_TO_GIVE = "Pass blobs= or set EVERYSTEP_BLOBS"
REQUESTS = 4  # the most requests under way at once. Each takes a thread
_FORMS = "s3://bucket/prefix, gs://bucket/prefix, az://container/prefix or file:///folder"
_OPTIONS = {"s3": ("endpoint", "region"), "gs": (), "az": ("account_name",), "file": ()}
_LOG_EVERY = 60.0
# After a failure that is not retried, the store counts as unhealthy for this many seconds.
_LINGER = 5.0

_threads_started_in: int | None = None


class _Failure(Exception):
    """A request has failed. Unlike obstore's own error, this one is safe to show."""


def object_store_from(given: object) -> "ObjectStore | None":
    """For the engine's `blobs=`. An empty string means none, whatever the environment says."""
    url = os.environ.get("EVERYSTEP_BLOBS", "") if given is None else given
    if isinstance(url, Path):
        url = url.absolute().as_uri()
    return ObjectStore(text) if (text := str(url).strip()) else None


def _parse(url: str) -> tuple[str, dict[str, str]]:
    """The location and its options. No message repeats the URL, which may hold a secret."""
    parts = urlsplit(url)
    has_place = bool(parts.netloc)
    if parts.scheme == "file":
        has_place = parts.netloc == "" and parts.path.startswith("/")
    if parts.scheme not in _OPTIONS or not has_place or parts.fragment:
        raise ValueError(f"blobs must be {_FORMS}")
    options, known = dict(parse_qsl(parts.query, keep_blank_values=True)), _OPTIONS[parts.scheme]
    if re.search("[:@]", parts.netloc) or "@" in parts.query or options.keys() - known:
        takes = " and ".join(f"{name}=" for name in known) or "no options"
        raise ValueError(
            f"a blobs URL that begins {parts.scheme}:// takes {takes}, and no login. Credentials "
            "come from the environment, as for that cloud's own tools"
        )
    if "endpoint" in options and not options["endpoint"].startswith(("http://", "https://")):
        raise ValueError("the endpoint= of blobs must begin with https:// or http://")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}", options


def _cause(error: Exception) -> str:
    """An error's text, without the server's reply or the query, which may quote credentials."""
    first = (str(error).strip().splitlines() or [type(error).__name__])[0]
    first = re.sub(r"\?\S+", "", re.split(r"[<{]", first)[0]).rstrip(": ")
    code = re.search(r"<Code>(\w+)</Code>|(Connection refused|dns error|timed out)", str(error))
    return masked(f"{first} ({code[1] or code[2]})" if code else first)


class ObjectStore:
    """Puts, gets and deletes objects. `patience` is the seconds to keep trying, or None: no end."""

    def __init__(self, url: str) -> None:
        self.location, self._options = _parse(url)
        try:
            import obstore.store
        except ImportError:
            raise missing_extra("blobs") from None
        self._from_url: Any = obstore.store.from_url
        self._store: Any = None
        self._folder: Path | None = None
        self._stuck = 0
        self._failed_at: float | None = None
        self._next_log = 0.0

    def open(self) -> None:
        """Set up the client. That makes no request, so an engine can open during an outage."""
        self._threads = anyio.CapacityLimiter(REQUESTS)
        try:
            if self.location.startswith("file:"):
                self._store = self._from_url(self.location, mkdir=True)
                self._folder = Path(self._store.prefix)
            else:
                # Plain HTTP is used only for an endpoint that the user has written that way.
                settings = {"client_options": {"allow_http": True}, **self._options}
                self._store = self._from_url(
                    self.location, retry_config={"max_retries": 0}, **settings
                )
        except Exception as error:
            raise EverystepError(f"cannot use {self.location} for blobs: {_cause(error)}") from None

    @property
    def healthy(self) -> bool:
        has_failed = self._failed_at and time.monotonic() - self._failed_at < _LINGER
        return not (self._stuck or has_failed)

    async def put(self, name: str, data: bytes | memoryview, patience: float | None) -> None:
        await self._request(partial(self._put, name, data), patience)

    async def get(self, name: str, patience: float | None) -> memoryview | None:
        """None if there is no such object."""
        return await self._request(partial(self._get, name), patience)

    async def delete(self, name: str, patience: float | None) -> None:
        await self._request(partial(self._delete, name), patience)

    def _put(self, name: str, data: bytes | memoryview) -> None:
        # A multipart upload that a kill cuts short leaves data that cannot be found to delete it.
        self._store.put(name, data, use_multipart=False)
        # obstore does not sync, and a record must not outlast its blob in a power cut.
        for path in (self._folder / name, self._folder) if self._folder else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _get(self, name: str) -> memoryview | None:
        try:
            return memoryview(self._store.get(name).bytes())
        except FileNotFoundError:
            return None

    def _delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._store.delete(name)
        if self._folder:  # what obstore was writing, if its process was killed
            (self._folder / f"{name}#1").unlink(missing_ok=True)

    async def _request(self, action: Callable[[], T], patience: float | None) -> T:
        _refuse_after_fork()
        began, backoff, is_stuck = time.monotonic(), Backoff(0.05, 2), False
        try:
            while True:
                try:
                    result = await self._attempt(action, patience)
                    break
                except _Failure as failure:
                    self._note_failure(cause := str(failure))
                self._stuck += not is_stuck
                is_stuck = True
                if patience is not None and time.monotonic() - began >= patience:
                    raise DatabaseUnavailable(
                        f"the blob storage {self.location} did not work within {patience:g} s: "
                        f"{cause}"
                    )
                await backoff.wait()
        finally:
            self._stuck -= is_stuck
        if self._failed_at and not self._stuck:
            self._failed_at, self._next_log = None, 0
            log.info("blobs.recovered", store=self.location)
        return result

    async def _attempt(self, action: Callable[[], T], patience: float | None) -> T:
        cause = "no answer"
        try:
            with anyio.move_on_after(patience or None):  # otherwise obstore's own 30 s apply
                return await anyio.to_thread.run_sync(
                    action, abandon_on_cancel=True, limiter=self._threads
                )
        except Exception as error:
            cause = _cause(error)
        raise _Failure(cause)

    def _note_failure(self, cause: str) -> None:
        self._failed_at = now = time.monotonic()
        if now >= self._next_log:
            self._next_log = now + _LOG_EVERY
            log.warning("blobs.unavailable", store=self.location, error=cause)


def _refuse_after_fork() -> None:
    """obstore's threads start with its first request, and a forked child would wait for them."""
    global _threads_started_in
    _threads_started_in = _threads_started_in or os.getpid()
    if _threads_started_in != os.getpid():
        raise EverystepError(
            "blob storage cannot be used in a process that was forked after its parent had used "
            "it. Fork before the first large value, or start processes with the method 'spawn'"
        )
