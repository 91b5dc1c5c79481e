"""Outputs that appear whole or not at all, and never replace an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from domainbridge.errors import InputError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it into place if the block succeeds.

    After an error, an interrupt or a full disk, whatever was at `path` is as it was.
    The temporary path keeps the suffix, for libraries that choose a format by it.
    """
    given = Path(path)
    try:
        if given.exists() and not given.is_file() and not given.is_dir():
            yield given  # A pipe or a device such as /dev/null cannot be replaced.
            return
        final = given.resolve()  # Write through a link rather than over it.
        temporary = final.with_name(f".{final.stem[:80]}.{secrets.token_hex(4)}.partial{final.suffix}")
        try:
            temporary.touch(exist_ok=False)
            if final.is_file():
                shutil.copymode(final, temporary)
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            temporary.replace(final)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {given}: {error.strerror or error}. Nothing was changed there."
        ) from error


def check_outputs(
    outputs: Iterable[str | os.PathLike[str] | None], inputs: Iterable[str | os.PathLike[str] | None]
) -> None:
    """Refuse, before any work, an output that is an input, another output, or has nowhere to go."""
    read = [Path(path) for path in inputs if path is not None]
    written: list[Path] = []
    for output in (Path(path) for path in outputs if path is not None):
        if any(_same_file(output, path) or path.resolve() in output.resolve().parents for path in read):
            raise InputError(f"{output} is also an input, or inside one. Write the output to another path.")
        if any(_same_file(output, path) for path in written):
            raise InputError(f"{output} is named for two outputs. Give each its own path.")
        if output.is_dir():
            raise InputError(f"{output} is a folder. Name a file in it for the output.")
        if not output.resolve().parent.is_dir():
            raise InputError(f"Cannot write {output}: the folder {output.parent} does not exist.")
        written.append(output)


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def make_folder(folder: str | os.PathLike[str]) -> Path:
    """Make a folder for outputs, before the work, so that a bad path costs no time."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Name another.") from error
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write in {folder}: permission denied. Name another folder.")
    return Path(folder)
