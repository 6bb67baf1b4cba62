"""Finished fits on disk, by content. Entries appear atomically, and a damaged one counts as missing."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

_CHECKSUM_BYTES = 32
_OUR_NAME = re.compile(r"[0-9a-f]+\.fit(\.partial)?")


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()


@dataclass(frozen=True)
class Cache:
    folder: Path
    max_bytes: float

    def get(self, key: str) -> bytes | None:
        try:
            stored = (self.folder / f"{key}.fit").read_bytes()
            os.utime(self.folder / f"{key}.fit")  # trimming drops the least recently used
        except OSError:
            return None
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return data if checksum == _checksum(key, data) else None

    def put(self, key: str, data: bytes) -> None:
        """A cache that cannot be written is no reason to lose a fit."""
        partial = self.folder / f"{uuid4().hex}.fit.partial"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_checksum(key, data) + data)
            partial.replace(self.folder / f"{key}.fit")
        except OSError:
            with suppress(OSError):
                partial.unlink()

    def trim(self) -> None:
        entries = []
        for path in self.folder.glob("*"):
            if not _OUR_NAME.fullmatch(path.name):  # the folder may be one that the user keeps other files in
                continue
            with suppress(OSError):  # another run may be trimming too
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > self.max_bytes:
                with suppress(OSError):
                    path.unlink()
