"""Labelling a new file with a saved model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from domainbridge.assess.judge import decision_of, judge_for
from domainbridge.assess.monitoring.findings import BatchCheck
from domainbridge.assess.monitoring.watch import Watch
from domainbridge.digest.novelty import novelty_of
from domainbridge.io.csv_writer import check_csv_name, write_csv
from domainbridge.io.table import split_pick
from domainbridge.jobs.batch_labels import BatchLabels
from domainbridge.jobs.inputs import File
from domainbridge.jobs.model_reader import ModelReader
from domainbridge.jobs.options import FileOptions
from domainbridge.jobs.predictions_file import class_counts, prediction_table, with_saved_rule
from domainbridge.methods.catalogue import find_method
from domainbridge.methods.updating.obstacles import obstacle
from domainbridge.numerics.chunks import map_rows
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
    #: Drift, unless the model has no digest, and what any labels in the file measure. Nothing is estimated.
    check: BatchCheck

    def to_dict(self) -> dict[str, Any]:
        """Return the summary and its check as one flat mapping, for JSON."""
        found = {
            key: value
            for key, value in self.check.to_dict().items()
            if not key.startswith(("estimated", "name"))
        }
        return {key: value for key, value in vars(self).items() if key != "check"} | found


def remedy(can_update: bool) -> str:
    """Say what to do about drift."""
    mend = '"domainbridge update" makes' if can_update else '"domainbridge adapt" on the source makes'
    return f"Mend any column that changed by mistake; otherwise {mend} a model for the new rows."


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
    reader = ModelReader(model, options or FileOptions())
    choices = {"probabilities": probabilities, "positive": positive, "threshold": threshold, "cost": cost}
    judge = judge_for(model.outcome_, **with_saved_rule(model, choices, reader.notes))
    watch, labels = Watch(model, decision_of(judge)), BatchLabels(model.outcome_)
    novelty = model.novelty_ and next(iter(model.novelty_.values()))
    counts = Counter[Any]()

    def predictions() -> Iterator[pd.DataFrame]:
        for run in reader.runs(file):
            watch.add_rows(run.rows, run.table, outputs := map_rows(model.row_map(), run.rows))
            if run.labels is not None:
                given, codes = labels.code(run.labels, reader.spellings)
                watch.add_labels(codes[given], outputs[given])
            columns = judge.columns(judge.answers(outputs))
            lines = prediction_table(run.ids, columns, novelty_of(novelty, run.rows) if novelty else None)
            counts.update(class_counts(lines, model.outcome_))
            progress(f"Predicted {watch.n_rows:,} rows")
            yield lines

    write_csv(predictions(), output)
    method = find_method(type(model).__name__).name
    if not labels.can_measure:
        watch.forget_labels()
    found, notes = watch.findings(), [*reader.notes, *labels.notes(str(file))]
    notes += [found.drift_sentence(), remedy(obstacle(model) is None)] if found.drifted else []
    return PredictSummary(method, str(file), found.rows, dict(counts), notes, str(output), found)
