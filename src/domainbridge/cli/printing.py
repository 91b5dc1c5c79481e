"""Writing to the terminal. Users' text is never taken for markup or for control codes."""

from __future__ import annotations

import dataclasses
import json
import math
import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from domainbridge.wording import visible

_MOST_CLASSES = 12


def print_line(text: object = "", *, indent: str = "", hang: str = "", file: TextIO | None = None) -> None:
    """Print one line as plain text. On a terminal it is wrapped, with `hang` before each further line."""
    file, line = file or sys.stdout, indent + visible(text)
    if file.isatty():
        width = max(60, min(shutil.get_terminal_size().columns, 120))
        line = textwrap.fill(
            line, width, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False
        )
    encoding = getattr(file, "encoding", None) or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=file)


def print_error(message: str) -> None:
    """Print one message on standard error."""
    print_line(" ".join(message.split("\n")), indent="Error: ", file=sys.stderr)


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Print names and values in two columns, skipping empty values. A list takes a line for each item."""
    shown = [(name, value if isinstance(value, list) else [value]) for name, value in fields if value]
    width = max((len(name) for name, _ in shown), default=0) + 2
    for name, values in shown:
        for at, value in enumerate(values):
            print_line(value, indent=("" if at else visible(name)).ljust(width), hang=" " * width)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns."""
    lines = [[visible(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*lines, strict=True)][:-1]
    for *cells, last in lines:
        start = "".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        print_line(last, indent=start, hang=" " * len(start))


def print_json(summary: Any) -> None:
    """Print a dataclass, or plain values, as JSON. NumPy values and paths are converted; NaN is null."""
    print(json.dumps(_plain_values(summary), indent=2))


def _plain_values(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_values(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def left_out_lines(left_out: dict[str, str]) -> list[str]:
    """Return one line for each reason, naming its columns."""
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    return [f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()]


def file_lines(files: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return one line for each file, with its number of rows."""
    return [f"{each['file']}: {counted(each['rows'], 'row')}" for each in files]


def saved_model(path: str, holds: Iterable[str]) -> str:
    """Name a model file, and what it holds of the user's data."""
    return f"{path} (holds {', '.join(('statistics', 'column and class names', *holds))})"


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def class_counts(counts: Mapping[Any, int]) -> str:
    """Describe how many rows each class got, the largest first if there are too many to show."""
    items = list(counts.items())
    if len(items) > _MOST_CLASSES:
        items = sorted(items, key=lambda item: -item[1])[: _MOST_CLASSES // 2]
    more = f", and {len(counts) - len(items)} more classes" if len(items) < len(counts) else ""
    return ", ".join(f"{name} ({count:,})" for name, count in items) + more


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows what a job is doing, on standard error and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from domainbridge.encode.pretrained.context import encoding, terminal_status

    with terminal_status() as (show_step, draw_bar), encoding(progress=draw_bar):
        yield show_step
