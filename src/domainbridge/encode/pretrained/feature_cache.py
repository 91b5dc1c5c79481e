"""What has been computed before, kept on disk under a hash of what it was computed from."""

from __future__ import annotations

import atexit
import hashlib
import os
import sqlite3
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import platformdirs

_KEYS_A_QUERY = 500
_UNUSABLE: set[Path] = set()


def cache_folder() -> Path:
    """``$DOMAINBRIDGE_CACHE``, or the system's usual cache. If that variable is "off", nothing outlasts the process."""
    given = os.environ.get("DOMAINBRIDGE_CACHE", "")
    if given.lower() == "off":
        return Path(_passing_folder().name)
    return Path(given).expanduser() if given else platformdirs.user_cache_path("domainbridge") / "features"


@cache
def _passing_folder() -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="domainbridge-")
    atexit.register(folder.cleanup)
    return folder


class Cache:
    """A table from bytes to bytes, which processes can share."""

    def __init__(self, name: str) -> None:
        self._path = cache_folder() / f"{name}.sqlite"

    def get(self, keys: list[bytes]) -> dict[bytes, bytes]:
        """Return the entries that exist."""
        runs = (keys[start : start + _KEYS_A_QUERY] for start in range(0, len(keys), _KEYS_A_QUERY))
        query = "SELECT key, value FROM entries WHERE key IN ({})"
        return dict(self._execute([(query.format(",".join("?" * len(run))), run) for run in runs]))

    @contextmanager
    def saving(self) -> Iterator[Callable[[bytes, bytes], None]]:
        """Yield a function that adds an entry. They are written every second, and when the block ends or fails."""
        unsaved, saved_at = dict[bytes, bytes](), time.monotonic()

        def save(key: bytes, value: bytes) -> None:
            nonlocal saved_at
            unsaved[key] = value
            if time.monotonic() - saved_at > 1:
                self.put(unsaved)
                unsaved.clear()
                saved_at = time.monotonic()

        try:
            yield save
        finally:
            self.put(unsaved)

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        self._execute([("INSERT OR REPLACE INTO entries VALUES (?, ?)", entry) for entry in entries.items()])

    def _execute(self, statements: list[tuple[str, Any]]) -> list[Any]:
        if self._path not in _UNUSABLE:
            try:
                return _run(self._path, statements)
            except (OSError, sqlite3.Error) as error:
                _UNUSABLE.add(self._path)
                warnings.warn(
                    f"Cannot use the cache {self._path} ({error}), so the next run will encode again. "
                    "Delete that file, or set DOMAINBRIDGE_CACHE to another folder.",
                    stacklevel=1,
                )
        try:  # A job meets each item more than once.
            return _run(Path(_passing_folder().name, self._path.name), statements)
        except (OSError, sqlite3.Error):
            return []


def _run(file: Path, statements: list[tuple[str, Any]]) -> list[Any]:
    file.parent.mkdir(0o700, parents=True, exist_ok=True)  # Features tell much about a text.
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")
        return [row for statement in statements for row in database.execute(*statement)]


def file_stamp(path: Path) -> str:
    """A text that changes whenever the file's content does."""
    status = path.stat()
    return repr((os.fspath(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def file_digest(path: Path) -> bytes:
    """The SHA-256 of a file's content."""
    return _digest(path, file_stamp(path))


@lru_cache(maxsize=2**20)  # A job meets each file more than once.
def _digest(path: Path, _stamp: str) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
