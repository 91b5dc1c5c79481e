"""When two spellings mean the same column, class or category."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

from domainbridge.errors import InputError
from domainbridge.wording import listed, quoted

_INVISIBLE = re.compile("[\x00\u200b\ufeff]")
_WHOLE_NUMBER = re.compile(r"([+-]?)0*(\d+)(?:[.,]0*)?", re.ASCII)
_NUMBER_NAME = re.compile(r"-?\d{1,20}(?:[.,]\d{1,20})?(?:e[+-]?\d\d?)?", re.ASCII)
_EXPONENT_FORM = re.compile(r"[+-]?\d\.\d+e[+-]\d\d", re.ASCII)
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")  # what our own CSV writer adds


def tidy(text: object) -> str:
    """Return text as it looks on the page: composed accents and no surrounding spaces."""
    if (text := str(text)).isascii() and "'" not in text and "\0" not in text:
        return text.strip()
    return _FORMULA_GUARD.sub("", unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip())


def name_key(name: object) -> str:
    """Return what is left of a column's name without case, spaces and underscores. 1000 matches 1000.0."""
    key = unicodedata.normalize("NFKC", tidy(name)).casefold()
    if _NUMBER_NAME.fullmatch(key):
        return f"{Decimal(key.replace(',', '.')).normalize():f}"
    return "".join(key.replace("_", " ").split())


def value_key(value: object) -> str:
    """Return one spelling for a class or category: " Sick." matches "sick", and "+1.0" matches 1."""
    if isinstance(value, str) and value.isascii() and value.isalnum() and value[0].isalpha():
        return value.lower()  # The usual case, for which the rest would take ten times as long.
    key = " ".join(unicodedata.normalize("NFKC", tidy(value)).casefold().replace("\u2212", "-").split())
    if _EXPONENT_FORM.fullmatch(key):  # as numpy.savetxt writes a class number
        key = repr(float(key))
    if whole := _WHOLE_NUMBER.fullmatch(key):
        return ("-" if whole[1] == "-" and whole[2] != "0" else "") + whole[2]
    return key.removesuffix(".") or key


def match_names(wanted: Iterable[str], available: Iterable[object]) -> dict[str, int]:
    """Return the position in `available` of each wanted name that is there. Exact matches go first."""
    names, wanted = [str(name) for name in available], list(wanted)
    exact = {name: position for position, name in reversed(list(enumerate(names)))}
    found = {name: exact[name] for name in wanted if name in exact}
    if len(found) < len(wanted):
        taken = set(found.values())
        loose = {name_key(names[at]): at for at in reversed(range(len(names))) if at not in taken}
        for name in wanted:
            if name not in found and name_key(name) in loose:
                found[name] = loose.pop(name_key(name))
    return found


def find_columns(
    wanted: Sequence[str], available: Iterable[object], table: str, remedy: str = ""
) -> list[int]:
    """Return the position of every wanted column, or say which are missing and what is nearest."""
    names = [str(name) for name in available]
    found = match_names(wanted, names)
    if missing := [name for name in wanted if name not in found]:
        taken = set(found.values())
        spare = [name for position, name in enumerate(names) if position not in taken]
        hint = nearest_hint(missing[0], spare, "") or f"Its columns are {listed(names)}."
        noun = "column" if len(missing) == 1 else "columns"
        raise InputError(f"{table} has no {noun} {listed(missing)}. {hint} {remedy}".rstrip())
    if len(names) > len(found):
        _refuse_twins(found, names, table)
    return [found[name] for name in wanted]


def _refuse_twins(found: dict[str, int], names: list[str], table: str) -> None:
    """A wanted column must not have a spare one beside it that would have matched as well."""
    taken, exact = set(found.values()), Counter(names)
    loose = [name for name, at in found.items() if names[at] != name]
    spare = {name_key(name) for at, name in enumerate(names) if at not in taken} if loose else set()
    if twins := [name for name in found if exact[name] > 1] + [
        name for name in loose if name_key(name) in spare
    ]:
        raise InputError(f"{table} has more than one column named {listed(twins)}. Rename or remove one.")


def nearest_hint(name: object, choices: Iterable[object], otherwise: str = "They are {}.") -> str:
    """Return a sentence that suggests the closest choice or, if none is close, lists them in `otherwise`."""
    by_key = {name_key(choice): choice for choice in choices}
    close = difflib.get_close_matches(name_key(name), by_key, n=1)
    return (
        f"The nearest name is {quoted(by_key[close[0]])}."
        if close
        else otherwise.format(listed(by_key.values()))
    )
