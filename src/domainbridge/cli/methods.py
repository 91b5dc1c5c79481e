"""``domainbridge methods``."""

import inspect

from domainbridge.cli import options, printing
from domainbridge.methods.catalogue import EVERY_METHOD, Entry, find_method


def methods(name: str | None = None, /, *, json: options.Json = False) -> None:
    """List the methods, or describe one and its parameters.

    Parameters
    ----------
    name
        The method to describe.
    """
    if name is not None:
        _describe(find_method(name), json)
    elif json:
        printing.print_json([_facts(entry) for entry in EVERY_METHOD])
    else:
        rows = [(entry.name, entry.class_name, entry.summary) for entry in EVERY_METHOD]
        printing.print_table(("--method", "In Python", "What it does"), rows)
        printing.print_line()
        printing.print_line('"domainbridge methods NAME" shows the parameters that --set takes.')


def _facts(entry: Entry) -> dict[str, object]:
    return {
        key: getattr(entry, key)
        for key in ("name", "class_name", "family", "summary", "needs_target_labels", "tasks")
    }


def _describe(entry: Entry, as_json: bool) -> None:
    method = entry.load()
    defaults = {
        name: value for name, value in method().get_params(deep=False).items() if name != "target_labels"
    }
    if as_json:
        printing.print_json({**_facts(entry), "parameters": defaults})
        return
    for line in (
        (inspect.getdoc(method) or "")
        .partition("\nAttributes\n")[0]
        .partition("\nExamples\n")[0]
        .splitlines()
    ):
        printing.print_line(line)
    printing.print_line()
    printing.print_table(("--set", "Default"), defaults.items())
