"""Text files, in any encoding and compressed or not."""

import bz2
import gzip
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import chardet

from domainbridge.errors import InputError
from domainbridge.io.table import Request

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MAX_ROW_CHARACTERS = 1 << 24


@contextmanager
def open_text(request: Request) -> Iterator[TextIO]:
    """Open a file as text whose lines all end in a newline."""
    with COMPRESSED.get(request.path.suffix.lower(), open)(request.path, "rb") as raw:
        encoding = request.encoding or chardet.detect(_telling_bytes(raw), prefer_superset=True)["encoding"]
        if encoding is None:
            raise InputError(f"{request.name} is not a text file. Name its real format with --format.")
        raw.seek(0)
        try:
            text = io.TextIOWrapper(raw, encoding=encoding)
        except LookupError:
            raise InputError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from None
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"{request.name} is not {encoding} text throughout. Save it as UTF-8, or give --encoding."
            ) from error


def _telling_bytes(raw: Any) -> bytes:
    """Return the first stretch that is not plain ASCII. No bytes at all mean UTF-8 to chardet."""
    blocks = iter(lambda: raw.read(1 << 16) + raw.readline(1 << 16), b"")
    return next((block for block in blocks if not block.isascii() or b"\0" in block[:4]), b"")


def encoding_notes(text: TextIO, request: Request) -> list[str]:
    """Say which legacy code page was guessed, since a few letters can fit several."""
    if request.encoding or text.encoding.lower().startswith("utf"):
        return []
    return [f"{request.name}: read as {text.encoding}. If letters come out wrong, give --encoding."]


def next_line(text: TextIO, request: Request) -> str:
    """Return the rest of the current line, or "" at the end of the file."""
    if len(line := text.readline(MAX_ROW_CHARACTERS)) == MAX_ROW_CHARACTERS:
        raise InputError(
            f"{request.name} has a line of over {MAX_ROW_CHARACTERS:,} characters. Is it a table?"
        )
    return line
