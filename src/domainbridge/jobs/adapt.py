"""The main job: fit on a source and a target, and write a prediction for each target row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from domainbridge.assess.findings import Diagnosis
from domainbridge.assess.judge import Judge, judge_for
from domainbridge.assess.predictor import Predictor
from domainbridge.encode.cells import as_text
from domainbridge.encode.names import nearest_hint, value_key
from domainbridge.encode.pretrained.context import encoding
from domainbridge.errors import InputError
from domainbridge.io.csv_writer import write_csv
from domainbridge.jobs.device import device_mover, on_device
from domainbridge.jobs.encoded_inputs import encoder_notes, target_items
from domainbridge.jobs.inputs import File, Inputs, check_files, read_inputs
from domainbridge.jobs.method_choice import MethodChoice
from domainbridge.jobs.options import TableOptions
from domainbridge.jobs.predictions_file import class_counts, prediction_table, with_rule
from domainbridge.methods.catalogue import find_method, make_method
from domainbridge.store import model_file
from domainbridge.wording import quoted

_LABEL_USES = {
    "placeholder": "The target's label column holds one value throughout, so it is ignored as a placeholder.",
    "ignore": "The target's labels are ignored.",
    "score": "The target's labels are an answer key: hidden from the fit, and used to measure accuracy.",
}


@dataclass(frozen=True)
class AdaptSummary:
    """What `adapt_files` did, and how far to trust it. `target_labels` is as `Inputs.target_label_use`."""

    method: str
    sources: list[dict[str, Any]]
    target: dict[str, Any]
    label: str
    columns: int
    left_out: dict[str, str]
    target_labels: str
    trained_on_target_rows: int
    #: Empty for a number.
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
    probabilities: bool = False,
    positive: Any = None,
    threshold: float | None = None,
    cost: Mapping[str, float] | None = None,
    report: File | None = None,
    show_items: bool = False,
    save: File | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> AdaptSummary:
    """Label the rows of `target` from the labelled `sources`, and write them to `output`.

    The arguments are those of ``domainbridge adapt``. Nothing is written until all the work is done.
    """
    check_files(sources, target, options, output, report, save)
    if show_items and not report:
        raise InputError("--show-items puts images and texts in the report, so it needs --report too.")
    choice = MethodChoice(method, dict(parameters or {}))
    if class_shares and "class_shares" not in make_method(method).get_params():
        raise InputError(f"The method {method} takes no class shares. Use --method auto.")
    progress("Reading")
    with (
        encoding(device=device),
        _placed(sources, target, choice.reading(options), device, scheduler, choice) as inputs,
    ):
        model = choice.unfitted(inputs.task)
        if class_shares:
            model.set_params(class_shares=_shares_by_class(class_shares, inputs))
        choices = {"probabilities": probabilities, "positive": positive, "threshold": threshold, "cost": cost}
        judge = judge_for(inputs.task.outcome, inputs.task.source_labels, **choices)
        lines, diagnosis = _fit_and_judge(model, inputs, judge, progress, full=report is not None)
    progress("Writing")
    summary = _summarise(inputs, lines, diagnosis, find_method(method).name, output)
    if save:
        summary = replace(
            summary, model=str(save), model_holds=model_file.save(with_rule(model, judge), save)
        )
    write_csv(lines, output)
    if report:
        _write_report(summary, inputs, report, target_items(inputs.task) if show_items else None)
    return replace(summary, report=str(report) if report else None)


@contextmanager
def _placed(
    sources: Sequence[File],
    target: File,
    options: TableOptions,
    device: str,
    scheduler: str | None,
    choice: MethodChoice,
) -> Iterator[Inputs]:
    """Yield the inputs with their rows read, and where the fit will run."""
    if scheduler is not None and device != "cpu":
        raise InputError("Give --device or --scheduler, not both: a cluster runs on its workers' CPUs.")
    if scheduler is not None:
        from domainbridge.jobs.cluster import connected, read_lazy_inputs

        with connected(scheduler):
            yield read_lazy_inputs(sources, target, options)
        return
    move = None if device == "cpu" else device_mover(device)
    inputs = read_inputs(
        sources, target, options, own_columns=choice.parameters.get("projections") == "separate"
    )
    task = choice.unfitted(inputs.task).read(inputs.task)
    yield replace(inputs, task=on_device(task, move) if move else task)


def _fit_and_judge(
    model: Any, inputs: Inputs, judge: Judge, progress: Callable[[str], None], *, full: bool
) -> tuple[pd.DataFrame, Diagnosis]:
    progress(f"Fitting {type(model).__name__}")
    predictor = Predictor(model.fit_task(inputs.task), inputs.task)
    answers = predictor.on_target(judge.answers)
    progress("Checking the predictions")
    diagnosis = judge.diagnose(predictor, answers, random_labels=not inputs.picked.any(), full=full)
    lines = prediction_table(inputs.ids, judge.columns(answers, inputs.task.target_labels), predictor.novelty)
    return lines, replace(diagnosis, left_out=inputs.left_out | diagnosis.left_out)


def _summarise(
    inputs: Inputs, lines: pd.DataFrame, diagnosis: Diagnosis, method: str, output: File
) -> AdaptSummary:
    notes, trained = [*inputs.notes, *encoder_notes(inputs.task)], diagnosis.n_labelled
    if use := _LABEL_USES.get(inputs.target_label_use):
        notes.append(use)
    if trained:
        notes.append(f"Labelled target rows ({trained:,}) are trained on, and returned as given.")
    return AdaptSummary(
        method=method,
        sources=inputs.source_files,
        target={"file": inputs.target_name, "rows": len(lines)},
        label=inputs.label,
        columns=inputs.task.intakes[-1].width,
        left_out=diagnosis.left_out,
        target_labels=inputs.target_label_use,
        trained_on_target_rows=trained,
        predicted_classes=class_counts(lines, inputs.task.outcome),
        notes=notes,
        diagnosis=diagnosis,
        output=str(output),
    )


def _write_report(summary: AdaptSummary, inputs: Inputs, path: File, items: pd.DataFrame | None) -> None:
    from domainbridge.report.page import render_report, write_page

    ids = [as_text(column).to_pylist() for _, column in inputs.ids.iloc[:, 1:].items()]
    row_names = [", ".join(cells) for cells in zip(*ids, strict=True)] or None
    title = f"{', '.join(Path(name).name for name in inputs.source_names)} to {Path(inputs.target_name).name}"
    numbers = inputs.ids["row"].to_numpy()
    page = render_report(
        summary.diagnosis,
        title=title,
        row_names=row_names,
        row_numbers=numbers,
        notes=summary.notes,
        items=items,
    )
    write_page(page, path)


def _shares_by_class(shares: Mapping[Any, float], inputs: Inputs) -> dict[Any, float]:
    if not (classes := inputs.classes.by_key):
        raise InputError(
            "--class-shares is for classes, and the label is a number. Give --task classification."
        )
    for name in shares:
        if value_key(name) not in classes:
            hint = nearest_hint(name, classes.values())
            raise InputError(
                f"--class-shares names {quoted(name)}, which is not one of the source's classes. {hint}"
            )
    return {classes[value_key(name)]: share for name, share in shares.items()}
