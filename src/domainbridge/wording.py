"""Users' text in messages: quoted, listed and made harmless."""

import re
from collections.abc import Iterable

_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: object) -> str:
    """Spell out the characters that would act on a screen, or that cannot be encoded."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], str(text))


def quoted(value: object, limit: int = 60) -> str:
    """Quote a user's text for a message, cut short and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(values: Iterable[object], limit: int = 8) -> str:
    """Quote the first few values for a message."""
    values = list(values)
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(quoted(value) for value in values[:limit]) + more
