"""Images and raw text in a job's files: finding each image, setting aside the unreadable, and what to tell the user."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.data.task import Task
from domainbridge.encode.cells import as_text, distinct_text, sample_cells
from domainbridge.encode.free_text import are_sentences, words_of
from domainbridge.encode.intake import Intake
from domainbridge.encode.names import match_names, value_key
from domainbridge.encode.plan import ColumnPlan
from domainbridge.encode.pretrained.checkpoint import IMAGES, Checkpoint
from domainbridge.encode.pretrained.embedding import embed
from domainbridge.encode.pretrained.encoded_columns import with_encoders_at
from domainbridge.encode.pretrained.image_cells import count_found, filled_sample, image_of, image_sample
from domainbridge.errors import InputError
from domainbridge.io.image_folder import FILE
from domainbridge.io.table import Table
from domainbridge.jobs.options import TableOptions
from domainbridge.wording import listed, quoted

_MOST_NAMED = 50
_SAMPLED_TEXTS = 2_000
# A short text has too few words in common with others of its class, and one in another language has none.
_SHORT_TEXT_WORDS = 50
_FEW_KNOWN_WORDS = 0.6


def find_images(tables: Sequence[Table], options: TableOptions) -> None:
    """Find the first table's columns of images, and turn their cells into full paths in every table."""
    first = tables[0]
    if not all(table.is_frame for table in tables):
        return
    for table in tables[:-1] or tables:
        if table.is_image_folder and table.label_column not in table.rows:
            raise InputError(
                f"{table.name} is a source, so it needs a folder of images for each class, as in "
                f"{Path(table.name, 'cat', '1.jpg')}. Or give a table with a column of paths and one of labels."
            )

    def given(*items: str | None) -> set[str]:
        parts = [part for item in filter(None, items) for part in (item, *item.split(","))]
        return set(first.rows.columns[list(match_names(parts, first.rows.columns).values())])

    declared, ids = given(*options.image), given(*options.id)
    aside = given(options.label or first.label_column, options.domain, *options.ignore)
    aside |= given(*options.category, *options.number, *options.text)
    found = [name for name in _image_columns(first) if name not in aside]
    names = list(dict.fromkeys([*(name for name in found if name not in ids), *sorted(declared - ids)]))
    if first.is_image_folder:
        names = ["image"]
    elif not names and len(found) == 1 and set(first.rows.columns) <= ids | aside:
        names = [f"{found[0]} (images)"]  # It is the id, and also all that there is to learn from.
    for table in tables:
        locate_images(table, names)
        if table.is_image_folder and not match_names([FILE], [*names, *options.id]):
            table.rows = table.rows.drop(columns=FILE)
    for label in given(options.label or first.label_column) if tables[-1].is_image_folder else ():
        keep_class_folders(tables[-1], label, distinct_text(first.rows[label])[0])


def _image_columns(table: Table) -> list[str]:
    if table.is_image_folder:
        return [FILE]
    written = (name for name, dtype in table.rows.dtypes.items() if dtype.kind == "O")
    samples = {name: image_sample(table.rows[name]) for name in written}
    return [name for name, cells in samples.items() if cells and count_found(cells, _start_of(cells, table))]


def _start_of(cells: list[Any], table: Table) -> Path:
    """Paths start from the table's own folder or, if more of them are found there, from the working folder."""
    return max((table.folder, Path()), key=lambda folder: count_found(cells, folder))


def locate_images(table: Table, names: Sequence[str]) -> None:
    """Turn the columns of these names into full paths. A table's only column of images may have any name."""
    if table.is_image_folder and not names:
        raise InputError(f"{table.name} is a folder of images, but the source has no images.")
    places = match_names(names, table.rows.columns) if names and table.is_frame else {}
    columns = {name: table.rows.iloc[:, at] for name, at in places.items()}
    if len(names) == 1 and not columns and table.is_frame and len(own := _image_columns(table)) == 1:
        columns = {names[0]: table.rows[own[0]]}
    for name, column in columns.items():
        if table.image_names is None:
            table.image_names = column
        start = _start_of(filled_sample(column), table)
        paths: list[Any] = table.image_paths or [image_of(cell, start) for cell in column]
        # A worker process may have another working directory.
        paths = [path.absolute() if isinstance(path, Path) else path for path in paths]
        table.rows[column.name if name in places else name] = pd.Series(paths, column.index, dtype=object)


def keep_class_folders(target: Table, label: str | None, classes: Iterable[Any]) -> None:
    """A target's folders are its labels only if some of them are classes, and not dates or cameras."""
    if not target.is_image_folder or target.label_column not in target.rows:
        return
    cells = target.rows.pop(target.label_column)
    folders = [name for name in cells.unique() if name]
    if set(map(value_key, classes)).isdisjoint(map(value_key, folders)):
        target.notes.append(f"{target.name}: its folders ({listed(folders, 3)}) are not taken for classes.")
    else:
        target.rows[label or target.label_column] = cells


def image_columns(plan: ColumnPlan | None) -> dict[str, Checkpoint]:
    return {each.name: each.checkpoint for each in (plan.encoded if plan else ()) if each.kind == IMAGES}


def screen_images(
    frame: pd.DataFrame, names: Sequence[str], checkpoint: Checkpoint, notes: list[str]
) -> np.ndarray:
    """Encode a frame's images, empty the cells of those that cannot be read, and mark the rows that are of use."""
    alone, table = len(names) == frame.shape[1], frame.attrs["file"]
    faults = {name: embed(IMAGES, checkpoint, frame[name].tolist()).faults for name in names}
    usable = np.full(len(frame), not alone)
    for name in names:
        usable[np.setdiff1d(np.arange(len(frame)), list(faults[name]))] = True
    for name in names:
        lines = [
            f"{path or 'its image'} {why} (row {frame.index[at]})"
            for at, why in faults[name].items()
            if (path := frame[name].iloc[at]) or not usable[at]
        ]
        if not lines:
            continue
        fate = "Their rows are left out" if alone else "Their rows go by the other columns"
        more = [f"... and {len(lines) - _MOST_NAMED:,} more"] * (len(lines) > _MOST_NAMED)
        notes.append(f"{table}: {len(lines):,} of {len(frame):,} images cannot be read. {fate}:")
        notes.extend(f"  {line}" for line in (*lines[:_MOST_NAMED], *more))
        frame.iloc[list(faults[name]), frame.columns.get_loc(name)] = None
    return usable


def no_image_read(table: str, notes: Sequence[str]) -> InputError:
    example = next(note for note in reversed(notes) if not note.startswith("  ..."))
    return InputError(f"{table}: none of its images can be read. For one, {example.strip()}.")


def with_moved_encoders(model: Any, places: Sequence[str]) -> Any:
    """A loaded model that takes its encoders from `places`, which must hold the same weights."""

    def moved(intake: Intake) -> Intake:
        if not (intake.plan and places):
            return intake
        return replace(
            intake, plan=replace(intake.plan, encoded=with_encoders_at(intake.plan.encoded, places))
        )

    return model.with_intakes(moved)


def target_items(task: Task) -> pd.DataFrame | None:
    """The target's columns of images and of free text, if it has any."""
    plan, table = task.intakes[-1].plan, task.each[-1].table
    names = plan.columns_used[len(plan.numbers) + len(plan.categories) :] if plan else ()
    return table[list(names)] if names and isinstance(table, pd.DataFrame) else None


def language_notes(plan: ColumnPlan, frame: pd.DataFrame) -> list[str]:
    return [
        f"{frame.attrs['file']}: the text in {quoted(each.name)} is not English, but the encoder knows only "
        "English. Fit with --encoder auto on these texts."
        for each in plan.encoded
        if each.misses_language(frame[each.name])
    ]


def encoder_notes(task: Task) -> list[str]:
    """Say which model encodes each column, or that one is likely to help."""
    plan = task.intakes[-1].plan
    if not plan:
        return []
    notes = [f"The column {quoted(each.name)} is encoded by {each.checkpoint}." for each in plan.encoded]
    if task.encoders and not plan.encoded:
        notes.append("--encoder has no effect, as no column is read as text. Name one with --text.")
    source, target = task.sources[0].table, task.each[-1].table
    if not (isinstance(source, pd.DataFrame) and isinstance(target, pd.DataFrame)):
        return notes
    encoded = {each.name for each in plan.encoded}
    for name in plan.text.vocabularies if plan.text else ():
        if name not in encoded and name in source and (why := _why_words_fail(source[name], target[name])):
            notes.append(
                f"A pretrained encoder is likely to help with {quoted(name)}: {why}. Try --encoder auto."
            )
    return notes + language_notes(plan, target)


def _why_words_fail(source: pd.Series, target: pd.Series) -> str:
    texts = [
        [text[:2000] for text in as_text(sample_cells(column, _SAMPLED_TEXTS)).to_pylist() if text]
        for column in (source, target)
    ]
    if not all(texts) or not are_sentences(texts[0][:200]):
        return ""
    source_words, target_words = ([words_of(text) for text in side] for side in texts)
    known = set().union(*source_words)
    found = [word in known for words in target_words for word in words]
    if found and (share := np.mean(found)) < _FEW_KNOWN_WORDS:
        return f"only {share:.0%} of the target's words occur in the source"
    is_short = np.median([len(words) for words in target_words]) < _SHORT_TEXT_WORDS
    return "its texts are short, so counts of words say little" if is_short else ""
