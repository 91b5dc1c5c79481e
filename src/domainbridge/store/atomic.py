"""Outputs that appear whole or not at all, and never replace an input."""

import os
import secrets
import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from domainbridge.errors import InputError

# What a closed terminal, a job scheduler or a resource limit ends a process with. Ctrl-C is an exception already.
_FATAL_SIGNALS = ("SIGHUP", "SIGTERM", "SIGQUIT", "SIGALRM", "SIGXCPU", "SIGUSR1", "SIGUSR2", "SIGBREAK")
_MOST_LINKS = 40


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and move its content to `path` if the block succeeds.

    After an error, a signal or a full disk, whatever was at `path` is as it was.
    The temporary path keeps the suffix, for libraries that choose a format by it.
    """
    given = Path(path)
    with _writing_errors(given):
        if given.exists() and not given.is_file() and not given.is_dir():
            yield given  # A pipe or a device such as /dev/null cannot be replaced.
        elif (descriptor := named_descriptor(given)) is not None:
            # The shell opened this file, perhaps to append. To open it again by name would empty it.
            with _temporary_beside(Path(tempfile.gettempdir(), given.name), 0o600) as temporary:
                yield temporary
                with temporary.open("rb") as written, open(descriptor, "wb", closefd=False) as stream:
                    shutil.copyfileobj(written, stream)
        else:
            final = _followed(given)  # Write through a link rather than over it.
            with _temporary_beside(final, 0o600 if final.is_file() else 0o666) as temporary:
                yield temporary
                with temporary.open("r+b") as written:
                    os.fsync(written.fileno())
                if final.is_file():
                    _copy_access(final, temporary)
                temporary.replace(final)


def named_descriptor(path: Path) -> int | None:
    """Return the open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and _followed(path.parent) == _followed(Path("/dev/fd")):
            return int(path.name)
        if not os.path.islink(path):  # noqa: PTH114 (Path's own raises on a name that is too long)
            break
        path = path.parent / path.readlink()
    return None


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike Path.resolve, this does not raise on a loop of links.


@contextmanager
def _writing_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed there."
        ) from error


@contextmanager
def _temporary_beside(final: Path, mode: int) -> Iterator[Path]:
    """Yield a new file that is gone after the block, even if a signal ends the process inside it."""
    temporary = final.with_name(f".{final.stem[:40]}.{secrets.token_hex(4)}.partial{final.suffix[:16]}")

    def remove_and_end(number: int, _: object) -> None:
        temporary.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    names = _FATAL_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, or that the program handles itself, is left alone.
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, remove_and_end)
        temporary.touch(mode, exist_ok=False)
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _copy_access(old: Path, new: Path) -> None:
    """Give a replacement the earlier file's permissions and, as far as we may, its group and owner."""
    status = old.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    new.chmod(stat.S_IMODE(status.st_mode))


def check_outputs(
    outputs: Iterable[str | os.PathLike[str] | None], inputs: Iterable[str | os.PathLike[str] | None]
) -> None:
    """Refuse, before any work, an output that is an input, another output, or has nowhere to go."""
    read = [Path(path) for path in inputs if path is not None]
    written: list[Path] = []
    for output in (Path(path) for path in outputs if path is not None):
        with _writing_errors(output):
            if any(_is_or_holds(path, output) for path in read):
                raise InputError(
                    f"{output} is also an input, or inside one. Write the output to another path."
                )
            if any(_same_file(output, path) for path in written) and not output.is_char_device():
                raise InputError(f"{output} is named for two outputs. Give each its own path.")
            _check_writable(output)
        written.append(output)


def _is_or_holds(read: Path, output: Path) -> bool:
    if _same_file(read, output) or _followed(read) in _followed(output).parents:
        return True
    # A folder of inputs may hold links to files elsewhere.
    replaced = output.is_file() and os.path.isdir(read)  # noqa: PTH112
    return replaced and any(_same_file(file, output) for file in read.rglob("*"))


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return _followed(first) == _followed(second)


def _check_writable(output: Path) -> None:
    final = _followed(output)
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file in it for the output.")
    if (output.exists() and not output.is_file()) or named_descriptor(output) is not None:
        return
    if not final.parent.is_dir():
        raise InputError(f"Cannot write {output}: the folder {output.parent} does not exist.")
    if final.is_symlink():
        raise InputError(f"Cannot write {output}: it is a link that leads back to itself.")
    # Renaming would replace even a write-protected file.
    if protected := [
        path for path in (final, final.parent) if path.exists() and not os.access(path, os.W_OK)
    ]:
        raise InputError(f"Cannot write {output}: {protected[0]} is write-protected. Name another path.")


def make_folder(folder: str | os.PathLike[str]) -> Path:
    """Make a folder for outputs, before the work, so that a bad path costs no time."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Name another.") from error
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write in {folder}: permission denied. Name another folder.")
    return Path(folder)
