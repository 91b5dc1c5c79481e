"""Checking later batches against a saved model: files, or the groups of a column."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from domainbridge.assess.classes.decision import Decision
from domainbridge.assess.judge import decision_of, judge_for
from domainbridge.assess.monitoring.checking import check_tolerance, checked_target
from domainbridge.assess.monitoring.findings import BatchCheck
from domainbridge.assess.monitoring.quality import QualityEstimator
from domainbridge.assess.monitoring.watch import Watch
from domainbridge.data.tables import select_rows
from domainbridge.digest.drift import TOLERANCE
from domainbridge.errors import InputError
from domainbridge.io.table import split_pick
from domainbridge.jobs.batch_labels import BatchLabels
from domainbridge.jobs.batch_names import Period, batch_names, in_order
from domainbridge.jobs.inputs import File
from domainbridge.jobs.model_reader import ModelReader
from domainbridge.jobs.options import FileOptions
from domainbridge.jobs.predict import remedy
from domainbridge.jobs.predictions_file import with_saved_rule
from domainbridge.methods.catalogue import find_method
from domainbridge.methods.updating.obstacles import obstacle
from domainbridge.numerics.chunks import map_rows
from domainbridge.store.atomic import check_outputs
from domainbridge.store.model_file import load
from domainbridge.wording import quoted

MOST_BATCHES = 1000


@dataclass(frozen=True)
class CheckSummary:
    """What `check_batches` found."""

    method: str
    model: str
    #: Whether any batch has.
    drifted: bool
    tolerance: float
    batches: list[BatchCheck]
    can_update: bool
    notes: list[str]
    report: str | None

    @property
    def verdict(self) -> str:
        drifted = [batch.name for batch in self.batches if batch.drifted]
        if not drifted:
            return "No batch has drifted." if len(self.batches) > 1 else "The batch has not drifted."
        if len(self.batches) == 1:
            found = "The batch has drifted."
        elif len(drifted) == 1:
            found = f"Of {len(self.batches):,} batches, {drifted[0]} has drifted."
        else:
            found = f"{len(drifted):,} of {len(self.batches):,} batches have drifted, the first being {drifted[0]}."
        return f"{found} {remedy(self.can_update)}"


def check_batches(
    model_file: File,
    files: Sequence[File],
    options: FileOptions | None = None,
    *,
    by: str | None = None,
    period: Period | None = None,
    tolerance: float = TOLERANCE,
    report: File | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> CheckSummary:
    """Give each batch its drift and quality. The arguments are those of ``domainbridge check``."""
    if not files:
        raise InputError("Give the model file, and then one or more files to check.")
    if period and not by:
        raise InputError("--period groups the dates of a column; name that column with --by.")
    check_tolerance(tolerance)
    check_outputs([report], [model_file, *(split_pick(file)[0] for file in files)])
    model = load(model_file)
    checked_target(model)
    reader, estimator, batches = ModelReader(model, options or FileOptions(), by), QualityEstimator(model), []
    decision = decision_of(judge_for(model.outcome_, **with_saved_rule(model, {}, reader.notes)))
    for group in [files] if by else [[file] for file in files]:
        for name, watch in _watched(reader, decision, group, period, progress):
            progress(f"Checking {name}")
            batches.append(estimator(watch, replace(watch.findings(tolerance), name=name)))
    summary = CheckSummary(
        method=find_method(type(model).__name__).name,
        model=str(model_file),
        drifted=any(batch.drifted for batch in batches),
        tolerance=tolerance,
        batches=batches,
        can_update=obstacle(model) is None,
        notes=list(reader.notes),
        report=str(report) if report else None,
    )
    if report:
        from domainbridge.report.drift_page import write_drift_report

        title = Path(model_file).name
        write_drift_report(batches, report, summary.verdict, tolerance, title=title, notes=summary.notes)
    return summary


def _watched(
    reader: ModelReader,
    decision: Decision | None,
    files: Sequence[File],
    period: Period | None,
    progress: Callable[[str], None],
) -> Iterator[tuple[str, Watch]]:
    """Each batch in the files, once all their rows have gone by."""
    model = reader.model
    watches, labels = dict[str, Watch](), BatchLabels(model.outcome_)
    for file in files:
        progress(f"Reading {file}")
        for run in reader.runs(file):
            whole = {str(file): np.arange(len(run.ids))}
            groups = whole if run.batches is None else batch_names(run.batches, period)
            coded = None if run.labels is None else labels.code(run.labels, reader.spellings)
            if len(watches.keys() | groups.keys()) > MOST_BATCHES:
                raise InputError(
                    f"{quoted(reader.by)} makes over {MOST_BATCHES:,} batches, which is the limit. Choose a column "
                    "with fewer values, or group its dates with --period."
                )
            for name, own in groups.items():
                watch = watches[name] = watches.get(name) or Watch(model, decision)
                watch.add_rows(select_rows(run.rows, own), select_rows(run.table, own))
                if coded and len(known := own[coded[0][own]]):
                    watch.add_labels(coded[1][known], map_rows(model.row_map(), select_rows(run.rows, known)))
    reader.notes |= dict.fromkeys(labels.notes(", ".join(map(str, files))))
    for name in in_order(list(watches)):
        if not labels.can_measure:
            watches[name].forget_labels()
        yield name, watches.pop(name)
