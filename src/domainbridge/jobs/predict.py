"""Labelling a new file with a saved model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from domainbridge.assess.judge import judge_for
from domainbridge.data.tables import as_table
from domainbridge.digest.novelty import novelty_of
from domainbridge.encode.notation import Notation
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import check_csv_name, write_csv
from domainbridge.io.reading import read_runs
from domainbridge.io.table import Table, numbered_names, split_pick
from domainbridge.jobs import column_matching
from domainbridge.jobs.encoded_inputs import (
    image_columns,
    language_notes,
    locate_images,
    no_image_read,
    relocate_encoders,
    screen_images,
)
from domainbridge.jobs.features import refuse_infinities
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.inputs import File
from domainbridge.jobs.number_cells import expected_notation, with_numbers_read
from domainbridge.jobs.options import FileOptions
from domainbridge.jobs.predictions_file import class_counts, prediction_table, with_saved_rule
from domainbridge.methods.catalogue import find_method
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import chain
from domainbridge.store.atomic import check_outputs
from domainbridge.store.model_file import load


@dataclass(frozen=True)
class PredictSummary:
    """What `predict_file` did."""

    method: str
    file: str
    rows: int
    predicted_classes: dict[Any, int]
    notes: list[str]
    output: str


def predict_file(
    model_file: File,
    file: File,
    output: File,
    options: FileOptions | None = None,
    *,
    probabilities: bool = False,
    positive: Any = None,
    threshold: float | None = None,
    cost: Mapping[str, float] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> PredictSummary:
    """Write a prediction for each row of `file`, a run of rows at a time, so it may be larger than memory."""
    check_outputs([output], [model_file, split_pick(file)[0]])
    check_csv_name(output)
    model = load(model_file)
    reader = _Reader(model, options or FileOptions())
    choices = {"probabilities": probabilities, "positive": positive, "threshold": threshold, "cost": cost}
    judge = judge_for(model.outcome_, **with_saved_rule(model, choices, reader.notes))
    answer = chain(model.row_map(), judge.answers)
    novelty = model.novelty_ and next(iter(model.novelty_.values()))
    counts, n_rows = Counter[Any](), 0

    def predictions() -> Iterator[pd.DataFrame]:
        nonlocal n_rows
        for ids, table in reader.runs(file):
            rows = model.intakes_[-1].read(as_table(table, "X"), "X", type(model).__name__)
            columns = judge.columns(map_rows(answer, rows))
            lines = prediction_table(ids, columns, novelty_of(novelty, rows) if novelty else None)
            counts.update(class_counts(lines, model.outcome_))
            progress(f"Predicted {(n_rows := n_rows + len(lines)):,} rows")
            yield lines

    write_csv(predictions(), output)
    method = find_method(type(model).__name__).name
    return PredictSummary(method, str(file), n_rows, dict(counts), list(reader.notes), str(output))


class _Reader:
    """Brings each run of a file to the columns that a model was fitted on."""

    def __init__(self, model: Any, options: FileOptions) -> None:
        relocate_encoders(model, options.encoder)
        self.options, self.plan, self.width = options, model.columns_, model.n_features_in_
        self.layout = model.intakes_[-1].layout or {}
        self.label = self.layout.get("label")
        self.names = self.layout.get("columns") or (list(model.feature_names_in_) if self.plan else [])
        self.first_index = self.layout.get("first_index")
        self.notation = self.plan.notation if self.plan else Notation()
        self.notes: dict[str, None] = {}

    def runs(self, file: File) -> Iterator[tuple[pd.DataFrame, Any]]:
        request = column_matching.request_for(
            file, self.options, self._as_written(), columns=tuple(self.names), width=self.width
        )
        first_row, images, any_left = 1, image_columns(self.plan), False
        for run in read_runs(request):
            if self.plan:
                self._name_columns(run)
            locate_images(run, list(images))
            ids = self.options.id
            if run.is_frame:
                ids = tuple(column_matching.resolve_columns(ids, list(run.rows.columns), run.name))
            identified = identify_rows(run, ids, first_row)
            rows = self._frame(run) if self.plan else self._matrix(run, ids, first_row)
            if self.plan and first_row == 1:
                run.notes += language_notes(self.plan, rows)
            first_row += len(identified)
            if images:
                kept = screen_images(rows, list(images), next(iter(images.values())), run.notes)
                identified, rows = identified[kept].reset_index(drop=True), rows[kept]
            self.notes |= dict.fromkeys(run.notes)
            if len(identified):
                any_left = True
                yield identified, rows
        if not any_left:
            raise no_image_read(str(file), list(self.notes))

    def _as_written(self) -> tuple[str, ...]:
        """The columns that a reader must not take for plain numbers, whatever this file holds in them."""
        if not self.plan:
            return ()
        first = 0 if self.notation.decimal == "," else len(self.plan.numbers)
        return (*self.plan.columns_used[first:], *self.notation.marks)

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

    def _matrix(self, run: Table, ids: tuple[str, ...], first_row: int) -> Any:
        if run.indexed:
            self.first_index = column_matching.align_indices([run], self.width, self.first_index)
        elif run.is_frame:
            run.rows = run.rows.drop(columns=[*ids, run.label_column or "label"], errors="ignore")
            run.rows = self._frame(run).to_numpy()
        if run.rows.shape[1] != self.width:
            raise InputError(
                f"{run.name} has {run.rows.shape[1]:,} columns, but the model was fitted on {self.width:,}. "
                "Give it the same features as the target had."
            )
        refuse_infinities(run, first_row)
        return run.rows
