"""The command line. Each command is one file that parses, calls a job and prints."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path
from typing import NoReturn

from domainbridge.errors import InputError

#: Each is the function of the same name in the module of the same name, which must import in an instant.
COMMANDS = (
    "adapt",
    "predict",
    "check",
    "update",
    "train",
    "suggest",
    "compare",
    "reproduce",
    "methods",
    "demo",
)


def run_process() -> NoReturn:
    """`main`, as the whole of a process."""
    # Scanning the libraries' objects for cycles, while importing and again on exit, takes a quarter of a short job.
    gc.set_threshold(20_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 1 for drift, 2 for a mistake in the input, 130 if interrupted."""
    from cyclopts import CycloptsError

    from domainbridge.cli.printing import print_error

    # As an exception, a termination removes half-written files just as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        print_error(str(error))
        return 2
    except MemoryError:
        print_error("There is not enough memory for this job. Use fewer rows or columns, or --scheduler.")
        return 2
    except KeyboardInterrupt:
        print_error("Interrupted. No output was left half-written.")
        return 130
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        signal.signal(signal.SIGTERM, previous)
    return status


def _run(arguments: list[str]) -> int:
    from importlib import import_module

    from cyclopts import App, Parameter

    import domainbridge

    app = App(
        name="domainbridge",
        help="Label rows from a new place, learning from labelled rows from another.",
        help_format="plaintext",
        version=lambda: domainbridge.__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"{__name__}.{name}"), name), sort_key=place)
    with _summary_apart(arguments):
        return app(arguments, print_error=False, exit_on_error=False) or 0


def _summary_apart(arguments: list[str]) -> AbstractContextManager[object]:
    """Print on standard error if an output file is standard output, where a summary would spoil it."""
    from domainbridge.store.atomic import named_descriptor

    taken = any(named_descriptor(Path(word.rpartition("=")[2])) == 1 for word in arguments)
    return redirect_stdout(sys.stderr) if taken else nullcontext()
