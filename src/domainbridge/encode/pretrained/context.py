"""Where encoders run, and who hears of their progress. Neither is part of a model, so callers set them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from domainbridge.wording import visible

#: Called with what is being encoded ("images" or "texts"), how many are done, and how many there are.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class EncodingContext:
    device: str = "cpu"
    progress: Progress | None = None


_CURRENT = ContextVar("encoding", default=EncodingContext())  # noqa: B039 (It is frozen.)
current = _CURRENT.get


@contextmanager
def encoding(**changes: Any) -> Iterator[None]:
    """Within the block, encode on this `device`, or report to this `progress`."""
    token = _CURRENT.set(replace(current(), **changes))
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield the caller's `progress`, or else one that draws a bar if standard error is a terminal."""
    if (given := current().progress) or not (sys.stderr and sys.stderr.isatty()):
        yield given or (lambda *_: None)
        return
    with terminal_status() as (_, progress):
        yield progress


@contextmanager
def terminal_status() -> Iterator[tuple[Callable[[str], None], Progress]]:
    """Yield two ways to fill one passing line on standard error: with a step's name, or with a bar."""
    from rich.console import Console
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:

        def draw_bar(kind: str, done: int, total: int) -> None:
            if done == total or done % (total // 1000 + 1) == 0:
                line = Table.grid(padding=1)
                line.add_row(f"Encoding {kind}", ProgressBar(total, done, width=30), f"{done:,} of {total:,}")
                status.update(line)

        yield lambda step: status.update(Text(visible(step))), draw_bar
