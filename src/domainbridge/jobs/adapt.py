"""The main job: fit on a source and a target, and write a prediction for each target row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.errors import InputError
from domainbridge.io import model_file
from domainbridge.io.csv_writer import write_csv
from domainbridge.jobs.device import device_mover, on_device
from domainbridge.jobs.options import TableOptions
from domainbridge.jobs.predict import prediction_table
from domainbridge.jobs.problem import File, Problem, check_files, read_problem
from domainbridge.methods.catalogue import find_method, make_method
from domainbridge.methods.intake import Intake
from domainbridge.numerics.arrays import is_lazy
from domainbridge.prepare.cells import as_text
from domainbridge.prepare.names import nearest_hint, value_key
from domainbridge.wording import quoted
from domainbridge.workflow.diagnosis import diagnose
from domainbridge.workflow.findings import Diagnosis

_LABEL_USES = {
    "placeholder": "The target's label column holds one value throughout, so it is ignored as a placeholder.",
    "ignore": "The target's labels are ignored.",
    "score": "The target's labels are an answer key: hidden from the fit, and used to measure accuracy.",
}


@dataclass(frozen=True)
class AdaptSummary:
    """What `adapt_files` did, and how far to trust it. `target_labels` is as `Problem.target_label_use`."""

    method: str
    sources: list[dict[str, Any]]
    target: dict[str, Any]
    label: str
    columns: int
    left_out: dict[str, str]
    target_labels: str
    trained_on_target_rows: int
    predicted_classes: dict[Any, int]
    notes: list[str]
    diagnosis: Diagnosis
    output: str
    report: str | None = None
    model: str | None = None
    model_holds: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the summary and its diagnosis as one flat mapping, for JSON."""
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "diagnosis"}
        return self.diagnosis.to_dict() | own


def adapt_files(
    sources: Sequence[File],
    target: File,
    output: File,
    options: TableOptions | None = None,
    *,
    method: str = "auto",
    parameters: Mapping[str, Any] | None = None,
    class_shares: Mapping[Any, float] | None = None,
    report: File | None = None,
    save: File | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> AdaptSummary:
    """Label the rows of `target` from the labelled `sources`, and write them to `output`.

    The arguments are those of ``domainbridge adapt``. Nothing is written until all the work is done.
    """
    check_files(sources, target, options, output, report, save)
    model = _unfitted(method, dict(parameters or {}), class_shares)
    progress("Reading")
    own_columns = model.get_params().get("projections") == "separate"
    with _placed(sources, target, options or TableOptions(), device, scheduler, own_columns) as problem:
        if class_shares:
            model.set_params(class_shares=_shares_by_class(class_shares, problem))
        lines, diagnosis = _fit_and_judge(model, problem, progress, full=report is not None)
    progress("Writing")
    summary = _summarise(problem, lines, diagnosis, find_method(method).name, output)
    if save:
        summary = replace(summary, model=str(save), model_holds=_save(model, problem, save))
    write_csv(lines, output)
    if report:
        _write_report(summary, problem, report)
    return replace(summary, report=str(report) if report else None)


@contextmanager
def _placed(
    sources: Sequence[File],
    target: File,
    options: TableOptions,
    device: str,
    scheduler: str | None,
    own_columns: bool,
) -> Iterator[Problem]:
    """Yield the problem with its rows where the fit will run."""
    if scheduler is not None and device != "cpu":
        raise InputError("Give --device or --scheduler, not both: a cluster runs on its workers' CPUs.")
    if scheduler is not None:
        from domainbridge.jobs.cluster import connected, read_lazy_problem

        with connected(scheduler):
            yield read_lazy_problem(sources, target, options)
    elif device != "cpu":
        move = device_mover(device)
        yield on_device(read_problem(sources, target, options), move)
    else:
        yield read_problem(sources, target, options, own_columns=own_columns)


def _fit_and_judge(
    model: Any, problem: Problem, progress: Callable[[str], None], *, full: bool
) -> tuple[pd.DataFrame, Diagnosis]:
    progress(f"Fitting {type(model).__name__}")
    problem.fit(model)
    probabilities = model.predict_proba(problem.target)
    if is_lazy(probabilities):
        probabilities = probabilities.persist()
    progress("Checking the predictions")
    if problem.plan:  # The model saw bare matrices, and the diagnosis names columns.
        model.intake_ = model.source_intake_ = replace(model.intake_, names=problem.plan.feature_columns)
    diagnosis = diagnose(
        model,
        **problem.fit_arguments,
        answer_key=problem.answer_key,
        random_labels=not problem.picked.any(),
        probabilities=probabilities,
        full=full,
    )
    lines = _with_given_labels(prediction_table(problem.ids, probabilities, model.classes_), problem)
    return lines, replace(diagnosis, left_out=problem.left_out | diagnosis.left_out)


def _summarise(
    problem: Problem, lines: pd.DataFrame, diagnosis: Diagnosis, method: str, output: File
) -> AdaptSummary:
    counts, trained = lines["prediction"].value_counts(), diagnosis.n_labelled
    notes = list(problem.notes)
    if use := _LABEL_USES.get(problem.target_label_use):
        notes.append(use)
    if trained:
        notes.append(f"Labelled target rows ({trained:,}) are trained on, and returned as given.")
    sizes = map(len, problem.source_labels)
    return AdaptSummary(
        method=method,
        sources=[
            {"file": name, "rows": rows} for name, rows in zip(problem.source_names, sizes, strict=True)
        ],
        target={"file": problem.target_name, "rows": len(lines)},
        label=problem.label,
        columns=len(problem.plan.columns_used) if problem.plan else problem.target.shape[1],
        left_out=diagnosis.left_out,
        target_labels=problem.target_label_use,
        trained_on_target_rows=trained,
        predicted_classes={name: int(counts.get(name, 0)) for name in diagnosis.classes.tolist()},
        notes=notes,
        diagnosis=diagnosis,
        output=str(output),
    )


def _save(model: Any, problem: Problem, path: File) -> tuple[str, ...]:
    if plan := problem.plan:
        model.intake_ = model.source_intake_ = Intake(len(plan.columns_used), plan.columns_used, plan)
    model.file_layout_ = problem.layout
    return model_file.save(model, path)


def _write_report(summary: AdaptSummary, problem: Problem, path: File) -> None:
    from domainbridge.report.page import write_report

    ids = [as_text(column).to_pylist() for _, column in problem.ids.iloc[:, 1:].items()]
    row_names = [", ".join(cells) for cells in zip(*ids, strict=True)] or None
    title = (
        f"{', '.join(Path(name).name for name in problem.source_names)} to {Path(problem.target_name).name}"
    )
    write_report(summary.diagnosis, path, title=title, row_names=row_names, notes=summary.notes)


def _unfitted(method: str, parameters: dict[str, Any], class_shares: Mapping[Any, float] | None) -> Any:
    if "target_labels" in parameters:
        raise InputError("Use --target-labels, not --set, to say what the target's labels are for.")
    model = make_method(method, **parameters)
    if class_shares and "class_shares" not in model.get_params():
        raise InputError(f"The method {method} takes no class shares. Use --method auto.")
    return model


def _shares_by_class(shares: Mapping[Any, float], problem: Problem) -> dict[Any, float]:
    classes = problem.classes.by_key
    for name in shares:
        if value_key(name) not in classes:
            hint = nearest_hint(name, classes.values())
            raise InputError(
                f"--class-shares names {quoted(name)}, which is not one of the source's classes. {hint}"
            )
    return {classes[value_key(name)]: share for name, share in shares.items()}


def _with_given_labels(lines: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """Rows that the user labelled come back with that label."""
    if problem.target_labels is None:
        return lines
    given = pd.notna(problem.target_labels)
    predictions = np.where(given, problem.target_labels, lines["prediction"].to_numpy(dtype=object))
    return lines.assign(
        prediction=problem.classes.typed(predictions), confidence=lines["confidence"].mask(given, 1.0)
    )
