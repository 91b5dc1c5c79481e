"""Reading a later file as a saved model's target was read."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from domainbridge.data.outcome import CLASSIFICATION
from domainbridge.data.tables import as_table, is_frame
from domainbridge.encode.categories import respellings
from domainbridge.encode.names import match_names, value_key
from domainbridge.encode.notation import Notation
from domainbridge.errors import InputError
from domainbridge.io.reading import read_runs
from domainbridge.io.table import Table, numbered_names
from domainbridge.jobs import column_matching
from domainbridge.jobs.domain_column import has_domain_column, target_runs
from domainbridge.jobs.encoded_inputs import (
    image_columns,
    keep_class_folders,
    language_notes,
    locate_images,
    no_image_read,
    screen_images,
    with_moved_encoders,
)
from domainbridge.jobs.features import refuse_infinities
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.inputs import File
from domainbridge.jobs.label_cells import Spellings
from domainbridge.jobs.number_cells import expected_notation, with_numbers_read
from domainbridge.jobs.numeric_labels import NumericLabels
from domainbridge.jobs.options import FileOptions
from domainbridge.numerics.arrays import Rows
from domainbridge.numerics.chunks import stack_rows
from domainbridge.wording import listed, quoted

_MOST_OUTPUTS = 2**23


class Run(NamedTuple):
    """Some consecutive rows of a file."""

    #: `row` and the id columns.
    ids: pd.DataFrame
    #: The model's columns: as cells, and as its intake reads them.
    table: Any
    rows: Rows
    #: The label column, if the file has it.
    labels: pd.Series | None
    #: The cells of the column that tells batches apart.
    batches: pd.Series | None


class ModelReader:
    """Brings each run of a file to the columns that a model was fitted on."""

    def __init__(self, model: Any, options: FileOptions, by: str | None = None) -> None:
        model = with_moved_encoders(model, options.encoder)
        self.options, self.plan, self.width = options, model.columns_, model.n_features_in_
        self.layout = model.intakes_[-1].layout or {}
        self.model, self.by, self.given_label = model, by, getattr(options, "label", None)
        self.label = self.given_label or self.layout.get("label")
        self.names = self.layout.get("columns") or (list(model.feature_names_in_) if self.plan else [])
        self.first_index = self.layout.get("first_index")
        self.notation = self.plan.notation if self.plan else Notation()
        self.notes: dict[str, None] = {}

    def runs(self, file: File) -> Iterator[Run]:
        first_row, images, any_left = 1, image_columns(self.plan), False
        read = partial(self._named_runs, file)
        for run in target_runs(read, self.options) if has_domain_column(self.options) else read():
            ids = self.options.id
            if run.is_frame:
                ids = tuple(column_matching.resolve_columns(ids, list(run.rows.columns), run.name))
            identified = identify_rows(run, ids, first_row)
            if self.options.domain:
                identified["row"] = run.rows.index
            aside = [self._labels(run), self._batches(run)]
            unused = (*ids, *(str(each.name) for each in aside if each is not None))
            rows = self._frame(run) if self.plan else self._matrix(run, unused, first_row)
            if self.plan and first_row == 1:
                run.notes += language_notes(self.plan, rows) + self._respelled(rows)
            first_row += len(identified)
            if images:
                kept = screen_images(rows, list(images), next(iter(images.values())), run.notes)
                identified, rows = identified[kept].reset_index(drop=True), rows[kept]
                aside = [None if each is None else each[kept] for each in aside]
            self.notes |= dict.fromkeys(run.notes)
            if len(identified):
                any_left = True
                numbers = self.model.intakes_[-1].read(as_table(rows, "X"), "X", type(self.model).__name__)
                yield from self._cut(Run(identified, rows, numbers, *aside))
        if not any_left:
            raise no_image_read(str(file), list(self.notes))

    def _named_runs(self, file: File) -> Iterator[Table]:
        request = column_matching.request_for(
            file, self.options, self._as_written(), columns=tuple(self.names), width=self.width
        )
        for run in read_runs(request):
            if self.plan:
                self._name_columns(run)
            locate_images(run, list(image_columns(self.plan)))
            keep_class_folders(run, self.label, getattr(self.model, "classes_", ()))
            yield run

    def whole(self, file: File) -> Run:
        """All of a file, as one run."""
        ids, tables, rows, labels, _ = zip(*self.runs(file), strict=True)
        table = pd.concat(tables) if is_frame(tables[0]) else None
        cells = None if labels[0] is None else pd.concat(labels)
        return Run(pd.concat(ids, ignore_index=True), table, stack_rows(rows), cells, None)

    @property
    def spellings(self) -> Spellings:
        """How to read the label cells of the last run."""
        outcome = self.model.outcome_
        if outcome.kind == CLASSIFICATION:
            return Spellings({value_key(name): name for name in outcome.names.tolist()})
        return NumericLabels(notation=Notation(self.notation.decimal), is_positive=outcome.lowest >= 0)

    def _respelled(self, rows: pd.DataFrame) -> list[str]:
        return [
            f"In {quoted(name)}, the cells {listed(found)} are read as {listed(found.values())}."
            for name, values in self.plan.categories.items()
            if (found := respellings(rows[name], values))
        ]

    def _cut(self, run: Run) -> Iterator[Run]:
        """In pieces whose probabilities fit in memory, however many classes there are."""
        step = _MOST_OUTPUTS // self.model.outcome_.width
        for start in range(0, len(run.ids), step):
            yield Run._make(None if each is None else each[start : start + step] for each in run)

    def _labels(self, run: Table) -> pd.Series | None:
        name = self.label or run.label_column or "label"
        if run.labels is not None:
            return pd.Series(run.labels)
        if run.is_frame and (
            self.given_label or (match_names([name], run.rows.columns) and not self._uses(name))
        ):
            return _column(run, name)
        return None

    def _uses(self, name: str) -> bool:
        return bool(self.plan and match_names([name], self.plan.columns_used))

    def _batches(self, run: Table) -> pd.Series | None:
        if self.by is None:
            return None
        if not run.is_frame:
            raise InputError(f"{run.name} has no named columns, so it has none for --by.")
        return _column(run, self.by)

    def _as_written(self) -> tuple[str, ...]:
        """The columns that a reader must not take for plain numbers, whatever this file holds in them."""
        is_number = self.model.outcome_.kind != CLASSIFICATION and self.notation.decimal != ","
        aside = tuple(filter(None, [None if is_number else self.label, self.by]))
        if not self.plan:
            return aside
        first = 0 if self.notation.decimal == "," else len(self.plan.numbers)
        return (*self.plan.columns_used[first:], *self.notation.marks, *aside)

    def _name_columns(self, run: Table) -> None:
        by_position = self.names == numbered_names(len(self.names)) and self.options.id == ()
        if run.is_frame and by_position and self.names[0] not in run.rows and self.names[-1] not in run.rows:
            run.named = False
        if not run.named:
            column_matching.name_columns(run, self.names, self.label, "the model's source")

    def _frame(self, run: Table) -> pd.DataFrame:
        numbers = self.plan.numbers if self.plan else list(run.rows.columns)
        others = self.plan.columns_used[len(numbers) :] if self.plan else ()
        frame, self.notation = with_numbers_read(
            run, numbers, others, expected_notation(run, self.options, self.notation)
        )
        return frame

    def _matrix(self, run: Table, unused: tuple[str, ...], first_row: int) -> Any:
        if run.indexed:
            self.first_index = column_matching.align_indices([run], self.width, self.first_index)
        elif run.is_frame:
            domain = [str(_column(run, self.options.domain).name)] if self.options.domain else []
            run.rows = run.rows.drop(columns=[*unused, *domain], errors="ignore")
            run.rows = self._frame(run).to_numpy()
        if run.rows.shape[1] != self.width:
            raise InputError(
                f"{run.name} has {run.rows.shape[1]:,} columns, but the model was fitted on {self.width:,}. "
                "Give it the same features as the target had."
            )
        refuse_infinities(run, first_row)
        return run.rows


def _column(run: Table, given: str) -> pd.Series:
    cells = run.rows[column_matching.resolve_column(given, list(run.rows.columns), run.name)]
    cells.attrs["file"] = run.name
    return cells
