"""Options that several commands share."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from domainbridge.errors import InputError
from domainbridge.jobs.options import BatchOptions, SourceOptions, TableOptions, UpdateOptions

_READING = Group("Reading the tables", sort_key=10)

Tables = Annotated[TableOptions, Parameter(name="*", group=_READING)]
Sources = Annotated[SourceOptions, Parameter(name="*", group=_READING)]
Batch = Annotated[BatchOptions, Parameter(name="*", group=_READING)]
UpdateBatch = Annotated[UpdateOptions, Parameter(name="*", group=_READING)]
#: For ``*files``: unlike a list, that lets an option stand between two files.
Files = Annotated[
    str,
    Parameter(
        help="One or more labelled sources, then the target. FILE:SHEET or FILE:X,y picks part of a file."
    ),
]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Device = Annotated[str, Parameter(help="Encode images or text on a GPU, such as cuda or cuda:1.")]
Json = Annotated[bool, Parameter(name="--json", help="Print the summary as JSON.")]
Settings = Annotated[
    tuple[str, ...],
    Parameter(name="--set", help="A parameter of the method, as NAME=VALUE. May be repeated."),
]

DEFAULT_TABLES, DEFAULT_SOURCES = TableOptions(), SourceOptions()
DEFAULT_BATCH, DEFAULT_UPDATE = BatchOptions(), UpdateOptions()
_CONSTANTS = {"none": None, "null": None, "true": True, "false": False}


@dataclass(frozen=True, kw_only=True)
class RiskOptions:
    """Options of the commands that write predictions of classes.

    Parameters
    ----------
    probabilities
        Also write each class's probability, in a column p_CLASS.
    positive
        The class whose probability is the risk score. Of two classes, the rarer by default.
    threshold
        Predict the positive class from this probability up.
    cost
        The costs of the two mistakes, which set the threshold: miss=5,false-alarm=1.
    """

    probabilities: bool = False
    positive: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    threshold: float | None = None
    cost: tuple[str, ...] = ()

    def choices(self) -> dict[str, Any]:
        """As the jobs take them."""
        pairs = (pair.partition("=") for item in self.cost for pair in item.split(","))
        return vars(self) | {"cost": {name.strip(): _value(text.strip()) for name, _, text in pairs} or None}


Risk = Annotated[RiskOptions, Parameter(name="*", group=Group("Risk scores", sort_key=5))]
DEFAULT_RISK = RiskOptions()


def split_files(files: Sequence[str]) -> tuple[list[str], str]:
    """Return the sources and the target."""
    return list(files[:-1]), files[-1] if files else ""


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Read NAME=VALUE pairs. A value is a number, true, false, none, JSON, or else text."""
    parameters = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not (name and equals and text):
            raise InputError(f"--set takes NAME=VALUE, as in --set n_components=20; got {setting!r}.")
        parameters[name.replace("-", "_")] = _value(text)
    return parameters


def _value(text: str) -> Any:
    for parse in (int, float, lambda text: _CONSTANTS[text.lower()], json.loads):
        try:
            return parse(text)
        except (ValueError, KeyError):
            continue
    return text


def parse_shares(items: Iterable[str]) -> dict[str, float]:
    """Read CLASS=SHARE pairs, where a share is a fraction or a percentage."""
    shares = {}
    for item in items:
        for pair in item.split(",") if item.count("=") > 1 and "," in item else [item]:
            name, _, text = (part.strip() for part in pair.rpartition("="))
            try:
                share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
            except ValueError:
                share = -1
            if not name or not 0 <= share < float("inf"):
                raise InputError(f"--class-shares takes CLASS=SHARE, as in yes=0.2,no=0.8; got {pair!r}.")
            shares[name] = share
    return shares
