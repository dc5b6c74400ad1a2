"""What happened, kept where neither the engine nor its database can change it."""

import os
import weakref
from pathlib import Path
from typing import Any

import msgspec


class Ledger:
    """A file of JSON arrays, one a line, that many processes append to without buffering."""

    def __init__(self, folder: Path | str, kind: Any = Any) -> None:
        self._path = Path(folder) / "ledger"
        self._decoder = msgspec.json.Decoder(kind)
        self._file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        weakref.finalize(self, os.close, self._file)

    def write(self, entry: object) -> None:
        os.write(self._file, msgspec.json.encode(entry) + b"\n")

    def size(self) -> int:
        return os.fstat(self._file).st_size

    def read(self, start: int = 0) -> list[Any]:
        """The entries from `start` on, which is an earlier `size()`."""
        with open(self._path, "rb") as file:
            file.seek(max(start - 1, 0))
            if start:
                file.readline()
            lines = file.read().split(b"\n")[:-1]
        return [entry for line in lines if (entry := self._decode(line)) is not None]

    def _decode(self, line: bytes) -> Any:
        try:
            return self._decoder.decode(line)
        except msgspec.DecodeError:
            # Linux lets SIGKILL end a write at a page's edge. The next entry follows the stump.
            return self._decode(line[at:]) if (at := line.find(b'["', 1)) > 0 else None
