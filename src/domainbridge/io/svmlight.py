"""The sparse text format of svmlight and LIBSVM."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

from scipy import sparse

from domainbridge.errors import InputError
from domainbridge.io.table import Request, Table
from domainbridge.io.text import next_line, open_text
from domainbridge.wording import quoted

BLOCK_CHARACTERS = 1 << 24
MAX_INDEX = 1 << 25
_NO_LABEL = re.compile(r"^[ \t]*(?:\?(?=\s|\Z)|(?=\w+:))", re.MULTILINE)
_LABEL = re.compile(r"^[ \t]*[^\s:#]+(?!\S)", re.MULTILINE)
_BLANK_LINE = re.compile(r"^[ \t]*\n", re.MULTILINE)
# What svmlight allows beside the features. scikit-learn knows only qid.
_ANNOTATION = re.compile(r" (?:cost|sid):\S+")


def read_svmlight(request: Request) -> Iterator[Table]:
    """Yield runs of rows in which column i holds the file's index i, whether it counts from 0 or 1."""
    first_line, labelled = 1, False
    with open_text(request) as text:
        while block := text.read(BLOCK_CHARACTERS) + next_line(text, request):
            labelled = labelled or bool(_LABEL.search(block))
            lines = _ANNOTATION.sub("", _NO_LABEL.sub("nan ", block))
            if not labelled:  # A row with no label and only zeros is a blank line.
                lines = _BLANK_LINE.sub("nan\n", lines if len(block) > BLOCK_CHARACTERS else lines.rstrip())
            rows, labels = _parse(lines.split("\n"), first_line, request.name)
            if rows.shape[1] > MAX_INDEX + 1:
                raise InputError(
                    f"{request.name} uses the feature index {rows.shape[1] - 1:,}; the limit is "
                    f"{MAX_INDEX:,}. Number the features without gaps, or hash them to fewer."
                )
            first_line += block.count("\n")
            yield Table(request.name, sparse.csr_array(rows), labels, named=False, indexed=True)


def _parse(lines: list[str], first_line: int, file: str) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        if half := len(lines) // 2:  # scikit-learn does not say which line it was.
            _parse(lines[:half], first_line, file)
            _parse(lines[half:], first_line + half, file)
        raise InputError(
            f"{file} does not read as svmlight: line {first_line}, {quoted(lines[0])}, is not one number for the "
            f"label and then INDEX:VALUE pairs, with indices that rise and stay below {MAX_INDEX:,}. If it is in "
            "another format, give --format."
        ) from error
