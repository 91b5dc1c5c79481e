"""Can these predictions be trusted?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from domainbridge.assess.any_model import as_predictor
from domainbridge.assess.findings import Diagnosis
from domainbridge.assess.judge import judge_for
from domainbridge.data.pairing import in_step
from domainbridge.data.task import Audit
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import chain


def diagnose(
    model: Any,
    X: Any,
    y: Any,
    *,
    X_target: Any = None,
    y_target: Any = None,
    sample_domain: Any = None,
    answer_key: Any = None,
    audit: Audit | None = None,
    random_labels: bool = False,
    positive: Any = None,
    threshold: float | None = None,
    cost: Mapping[str, float] | None = None,
    probabilities: Any = None,
    full: bool = True,
) -> Diagnosis:
    """Say how far to trust a fitted model's predictions for a target.

    Parameters
    ----------
    model : a fitted model
        One of ours, fitted or loaded, or any other that follows scikit-learn, such as a Pipeline or LightGBM.
    X, y, X_target, y_target, sample_domain
        As given to `fit`. Several targets are judged together.
    answer_key : array with one entry a target row, optional
        Labels that the fit did not see, to measure against; None or NaN where unknown.
    audit : what ``suggest(..., audit=True)`` returned, optional
        Its rows' labels go in `answer_key` or, if one of our models was fitted on them, in `y_target`.
        The second takes five refits.
    random_labels : bool
        Whether the target rows labelled for training were drawn at random. Only then are 30 or more of
        them used to measure, by five refits.
    positive : a class, optional
        The class whose probability is a risk score. With two classes, the rarer one by default.
    threshold : float, optional
        Judge the rule that predicts `positive` from this probability up. By default, any that the model was
        saved with.
    cost : dict, optional
        Such as ``{"miss": 5, "false_alarm": 1}``. It sets the threshold, unless that is given.
    probabilities : array, optional
        `predict_proba` of the target's rows, to save computing it again.
    full : bool
        False leaves out what costs most: the pictures, the driving columns, the lists of rows, and the
        refits for `random_labels`.

    Returns
    -------
    Diagnosis
    """
    X_target, y_target, answer_key = in_step(X_target, y_target=y_target, answer_key=answer_key)
    predictor = as_predictor(model, X, y, X_target, y_target, sample_domain)
    task = predictor.task.with_key(answer_key).with_audit(audit)
    predictor = replace(predictor, task=task)
    if positive is None and threshold is None and cost is None and (rule := getattr(model, "rule_", None)):
        positive, threshold = rule["positive"], rule["threshold"]
    judge = judge_for(task.outcome, task.source_labels, positive=positive, threshold=threshold, cost=cost)
    if probabilities is None:
        answers = predictor.on_target(judge.answers)
    elif getattr(probabilities, "shape", None) == (len(task.target_labels), task.n_classes):
        answers = to_numpy(map_rows(chain(to_numpy, judge.answers), task.arranged(probabilities)))
    else:
        raise InputError("probabilities must be the array that predict_proba gives for the target's rows")
    return judge.diagnose(predictor, answers, random_labels=random_labels, full=full)
