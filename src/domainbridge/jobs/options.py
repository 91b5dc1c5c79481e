"""How to read the user's tables. The docstrings are also the command line's help."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from domainbridge.errors import InputError


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """Options of every job that reads a table.

    Parameters
    ----------
    id
        A column to copy into the output and not to learn from. May be repeated.
    format
        csv, tsv, xlsx, parquet, arff, svmlight, mat or npz, if the suffix does not tell.
    encoding
        The encoding of text files, if it is detected wrongly.
    separator
        The separator of text files (one character, tab or space), if it is detected wrongly.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    encoder
        The pretrained model for free text: auto, a name on the Hugging Face hub, or a folder. A model of images
        replaces their default. May be repeated. With a saved model, where its encoder is now.
    domain
        With one file for both domains, the column that tells them apart, such as a country or a month.
    target
        The value of the --domain column that marks the target's rows. May be repeated.
    """

    id: tuple[str, ...] = ()
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    encoder: tuple[str, ...] = ()
    domain: str | None = None
    target: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.encoder, str | Path):
            object.__setattr__(self, "encoder", (str(self.encoder),))

    @property
    def decimal_mark(self) -> str:
        return {None: "", "point": ".", "comma": ","}[self.decimal]


@dataclass(frozen=True, kw_only=True)
class BatchOptions(FileOptions):
    """Options of the jobs that read a file for a saved model.

    Parameters
    ----------
    label
        The column of true labels, if there is one and it is not named as the source's was.
    """

    label: str | None = None


@dataclass(frozen=True, kw_only=True)
class UpdateOptions(BatchOptions):
    """Options of the job that updates a saved model.

    Parameters
    ----------
    target_labels
        What to do with labels in the file: train on them, only score against them, or ignore them. By default
        they are trained on, and a full column is first scored against.
    labels
        A file of labels to train on, with the column row or an --id column.
    """

    target_labels: Literal["train", "score", "ignore"] | None = None
    labels: Path | None = None


@dataclass(frozen=True, kw_only=True)
class SourceOptions(FileOptions):
    """Options of every job that reads labelled sources.

    Parameters
    ----------
    label
        The label column: its name, or its position from 1. Not needed for svmlight, ARFF, .mat or .npz.
    task
        Whether the label is a class or a number to predict. By default, many different numbers mean regression.
    ignore
        A column to leave out. May be repeated.
    category
        A column whose values name categories, such as postcodes. May be repeated.
    number
        A column to read as numbers, whatever it looks like. May be repeated.
    text
        A column to read as free text, whatever it looks like. May be repeated.
    image
        A column to read as paths of images, whatever it looks like. May be repeated.
    """

    label: str | None = None
    task: Literal["classification", "regression"] | None = None
    ignore: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    image: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TableOptions(SourceOptions):
    """Options of every job that reads sources and a target.

    Parameters
    ----------
    target_labels
        What to do with labels in the target: train on them, hide them and score against them, or ignore
        them. By default a few are trained on, and a full column is an answer key.
    labels
        A file of target labels to train on, as written by suggest and filled in by you.
    """

    target_labels: Literal["train", "score", "ignore"] | None = None
    labels: Path | None = None


def check_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and n_jobs < 1 and n_jobs != -1:
        raise InputError(f"--jobs must be 1 or more, or -1 for one a core; got {n_jobs}.")
