"""The checks for an outcome that is a number."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.assess import labelled_rows
from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.findings import common_findings
from domainbridge.assess.labelled_rows import CROSS_VALIDATION, Checked
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.quantity import problems
from domainbridge.assess.quantity.active_learning import pick_rows
from domainbridge.assess.quantity.findings import SOURCE_ONLY, TREES, Curves, Level, QuantityDiagnosis
from domainbridge.assess.quantity.residuals import Residuals, expected_rmse
from domainbridge.data.outcome import REGRESSION, Quantity, is_known
from domainbridge.data.task import Task
from domainbridge.errors import InputError
from domainbridge.methods.catalogue import make_for_task
from domainbridge.methods.regression.intervals import half_width, intervals
from domainbridge.methods.regression.spectra import is_curve
from domainbridge.methods.regression.wild_labels import is_slip, is_wild
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.chunks import WIDE
from domainbridge.numerics.maps import IDENTITY
from domainbridge.numerics.selection import sample_indices
from domainbridge.numerics.threads import one_thread_pool

_SOURCE_ROWS = 1000
#: Trees are a rival on tables of at most this many columns, and this many cells.
_TREE_COLUMNS, _TREE_CELLS = 256, 5_000_000
#: Written values show a thousandth of their error's scale.
_DIGITS = 3


@dataclass(frozen=True)
class QuantityJudge:
    """A `Judge`. Its answers are a prediction and the scale of its error, which is NaN for another library's."""

    lowest: float

    @classmethod
    def of(cls, outcome: Quantity, source_labels: Array | None, **choices: Any) -> QuantityJudge:
        for name, value in choices.items():
            if value is not None and value is not False:
                raise InputError(
                    f"{name} is for classes, and the label is a number. Leave it out, or fit with "
                    "--task classification."
                )
        return cls(outcome.lowest)

    def answers(self, outputs: Array) -> Array:
        return outputs.astype(np.float64, copy=False)

    def columns(self, answers: Array, given: Array | None = None) -> dict[str, Array]:
        values = np.column_stack([answers[:, 0], intervals(answers, lowest=self.lowest)])
        units = 10 ** np.clip(_DIGITS - np.floor(np.log10(np.maximum(answers[:, 1:], 1e-300))), 0, 22)
        values = np.round(values * units) / units + 0.0
        if given is not None:
            values = np.where(is_known(given)[:, None], given[:, None], values)
        return dict(zip(("prediction", "low", "high"), values.T, strict=True))

    def error_scale(self, answers: Array) -> Array:
        """A squared error varies as the error's variance does."""
        variances = np.nan_to_num(answers[:, 1], nan=1.0) ** 2
        return variances / (2 * variances.mean() or 1.0)

    def pick_rows(self, predictor: Predictor, count: int) -> Array:
        return pick_rows(predictor, count)

    @one_thread_pool()
    def diagnose(
        self, predictor: Predictor, answers: Array, *, random_labels: bool, full: bool
    ) -> QuantityDiagnosis:
        task, model, sample = predictor.task, predictor.model, predictor.views.sample
        labels = task.source_labels[~is_wild(task.source_labels)]
        on_source = predictor.outputs(task.sides[0], sample_indices(len(task.source_labels), _SOURCE_ROWS))
        source_rmse = expected_rmse(on_source)
        found = [
            *problems.unlearnable_source(on_source[:, 0], labels, source_rmse),
            *problems.label_leaks(sample),
        ]
        found += problems.extrapolation(answers[:, 0], np.r_[labels, task.target_labels[task.known]])
        measured, remark = self._measured(predictor, answers, random_labels=random_labels, full=full)
        found += problems.harmful_adaptation(measured) if measured else []
        common = common_findings(predictor, answers[:, 0], half_width() * answers[:, 1], found, full=full)
        if curves := _mean_curves(sample) if full else None:
            # Shuffling one wavelength makes no spectrum, and says nothing of its band.
            common["details"] = replace(common["details"], drivers=[])
        return QuantityDiagnosis(
            **common,
            remark=remark,
            measured=measured,
            estimated_rmse=expected_rmse(answers[task.unknown]),
            source_rmse=source_rmse,
            source_level=Level(float(labels.mean()), float(labels.std())),
            target_level=Level(float(answers[:, 0].mean()), float(answers[:, 0].std())),
            curves=curves,
            offset_share=getattr(model, "offset_share_", None),
            rescaled_columns=getattr(model, "rescaled_columns_", []),
            n_wild_labels=getattr(model, "n_wild_labels_", 0),
        )

    def _measured(
        self, predictor: Predictor, answers: Array, *, random_labels: bool, full: bool
    ) -> tuple[Residuals | None, str | None]:
        """A measurement, and a remark on it or on why there is none."""
        task = predictor.task
        checked = labelled_rows.rows_to_measure_on(predictor, random_labels=random_labels, full=full)
        if not isinstance(checked, Checked):
            return None, checked
        own = _held_out(predictor.model, task, checked) if checked.is_trained_on else answers[checked.rows]
        remarks = ["The measurement holds only if the labelled target rows were drawn at random."]
        remarks *= checked.basis == CROSS_VALIDATION
        kept = ~is_slip(checked.labels, own[:, 0], answers[:, 0].std())
        if not kept.all():
            remarks.append(
                f"The measurement leaves out labels that stand far from all others ({np.sum(~kept):,}, such as "
                f"{checked.labels[~kept][0]:g})."
            )

        def residuals(given: Array) -> Residuals:
            return Residuals(checked.labels[kept], given[kept], checked.weights[kept], checked.basis)

        unadapted = {
            name: residuals(_held_out(method, task, checked))
            for name, method in _unadapted_regressors(task).items()
            if repr(method) != repr(predictor.model)
        }
        return replace(residuals(own), unadapted=unadapted), " ".join(remarks) or None


def _held_out(method: Any, task: Task, checked: Checked) -> Array:
    if checked.is_trained_on:
        return labelled_rows.cross_fitted(method, task, checked, IDENTITY)[0]
    return fit_predictor(method, task).on_target()[checked.rows]


def _unadapted_regressors(task: Task) -> dict[str, Any]:
    rivals, width = {SOURCE_ONLY: make_for_task(REGRESSION, SOURCE_ONLY)}, task.source.shape[1]
    if width <= _TREE_COLUMNS and width * len(task.source_labels) <= _TREE_CELLS:
        rivals[TREES] = make_for_task(REGRESSION, SOURCE_ONLY, regressor="trees")
    return rivals


def _mean_curves(sample: Task) -> Curves | None:
    plan = sample.intakes[0].plan
    width = len(plan.numbers) if plan else sample.source.shape[1]
    if width > WIDE and hasattr(sample.source, "nnz"):
        return None
    source, target = (to_numpy(side.rows)[:, :width] for side in sample.sides)
    if not is_curve(source):
        return None
    axis = np.arange(1.0, width + 1)
    if plan:
        named = pd.Series(plan.numbers).str.replace(",", ".").str.extract(r"(\d+\.?\d*)")[0].astype(float)
        if named.count() > 0.9 * width and named.dropna().is_unique:  # The others are no part of the curve.
            axis = named.to_numpy()
    order = np.argsort(axis)[: np.count_nonzero(~np.isnan(axis))]
    return Curves(axis[order], *(pd.DataFrame(side[:, order]).mean().to_numpy() for side in (source, target)))
