"""The checks for a numeric label."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

from domainbridge import (
    CORAL,
    AdaptedRegressor,
    AutoRegressor,
    DomainKFold,
    InputError,
    TargetScorer,
    compare,
    diagnose,
    suggest,
)
from domainbridge.assess.quantity.active_learning import _NOISE, reduce_variance
from domainbridge.assess.quantity.residuals import Residuals
from domainbridge.report.page import render_report
from tests.quantities import plane, spectra

TOY = plane(rows=200, noise=0.2)


def data(problem, n_labels=0):
    shown = problem.shown(n_labels) if n_labels else None
    return {"X": problem.X_source, "y": problem.y_source, "X_target": problem.X_target, "y_target": shown}


def diagnosed(problem, model=None, n_labels=0, **options):
    return diagnose(problem.fit(model or AutoRegressor(), n_labels), **data(problem, n_labels), **options)


def test_measures_are_scikit_learns_beside_no_adaptation():
    problem = spectra()
    model = problem.fit(AutoRegressor())
    found, truth = diagnose(model, **data(problem), answer_key=problem.y_target), problem.y_target
    figures, predicted = (
        json.loads(json.dumps(found.to_dict(), allow_nan=False)),
        model.predict(problem.X_target),
    )
    assert figures["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, predicted))
    assert figures["mae"] == pytest.approx(metrics.mean_absolute_error(truth, predicted))
    assert figures["r2"] == pytest.approx(metrics.r2_score(truth, predicted))
    assert figures["bias"] == pytest.approx(np.mean(predicted - truth))
    plain = problem.fit(AdaptedRegressor("source-only")).predict(problem.X_target)
    assert figures["source_only_rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, plain))
    assert figures["rmse"] < figures["source_only_rmse"] / 2
    assert_allclose(found.curves.target, problem.X_target.mean(axis=0))
    page = render_report(found)
    assert all(
        part in page for part in ('id="curves"', 'id="predicted-measured"', "No adaptation: source-only")
    )


def test_the_interval_of_the_rmse_holds_it():
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        answers = np.column_stack([rng.normal(size=30), np.ones(30)])
        low, high = Residuals(np.zeros(30), answers, np.ones(30), "").interval
        held.append(low <= 1 <= high)
    assert 0.92 <= np.mean(held) <= 0.99


def test_without_labels_the_summary_owns_up_to_an_unseen_level():
    found = diagnosed(TOY)
    assert "a new level cannot be seen" in repr(found)
    assert found.grade == "unknown"
    assert found.estimated_rmse == pytest.approx(0.22, rel=0.3)
    assert found.problems == []
    assert found.curves is None
    assert "cannot be seen" not in repr(diagnosed(TOY, n_labels=10))


def test_grades():
    assert diagnosed(TOY, answer_key=TOY.y_target).grade == "good"
    raised = diagnosed(TOY, answer_key=TOY.y_target + 2)
    assert raised.grade == "weak"
    assert "too low, by" in raised.verdict
    slipped = diagnosed(TOY, answer_key=np.r_[-999, TOY.y_target[1:]])
    assert slipped.grade == "good"
    assert "such as -999" in slipped.remark


def test_problems():
    def names(*arguments, **options):
        return [problem.name for problem in diagnosed(*arguments, **options).problems]

    assert names(replace(TOY, y_source=np.random.default_rng(0).permutation(TOY.y_source))) == [
        "unlearnable source"
    ]
    leaky = replace(
        TOY, X_source=np.c_[TOY.X_source, TOY.y_source], X_target=np.c_[TOY.X_target, np.zeros(160)]
    )
    assert "label leak" in names(leaky)
    far = replace(TOY, X_target=TOY.X_target + 5)
    assert names(far, AdaptedRegressor("source-only")) == ["extrapolation"]
    richer = spectra(offset=0, richer=1.5)
    assert names(richer, AdaptedRegressor(CORAL()), answer_key=richer.y_target) == [
        "worse than no adaptation"
    ]


def test_labels_that_were_trained_on_measure_only_by_refits():
    problem = replace(TOY, y_target=TOY.y_target + 3)
    assert diagnosed(problem, n_labels=40).measured is None
    measured = diagnosed(problem, n_labels=40, random_labels=True).measured
    assert measured.basis == "cross-validation"
    assert measured.rmse == pytest.approx(0.22, rel=0.4)


def test_another_librarys_regressor_and_an_audit():
    model = LinearRegression().fit(TOY.X_source, TOY.y_source)
    assert "label some target rows" in diagnose(model, **data(TOY)).verdict
    audit = suggest(model, **data(TOY), audit=True, rows=60)
    key = np.where(np.isin(np.arange(160), audit.rows), TOY.y_target, np.nan)
    found = diagnose(model, **data(TOY), answer_key=key, audit=audit)
    low, high = found.measured.interval
    assert low < TOY.error(model) * TOY.y_target.std() < high
    assert (found.measured.basis, found.measured.coverage) == ("audit", None)
    assert "nan" not in render_report(found).replace("Nan", "")
    with pytest.raises(InputError, match="threshold is for classes"):
        diagnose(model, **data(TOY), threshold=0.3)


def test_each_suggested_row_lowers_the_posterior_variance_most():
    points = np.random.default_rng(0).normal(size=(14, 5))
    covariance, known = points @ points.T, [0, 1]

    def variance_left(rows):
        system = covariance[np.ix_(rows, rows)] + _NOISE * np.eye(len(rows))
        return np.diag(covariance - covariance[rows].T @ np.linalg.solve(system, covariance[rows]))[2:].sum()

    for row in 2 + reduce_variance(covariance, 4, 2):
        assert row == min(set(range(14)) - set(known), key=lambda each: variance_left([*known, each]))
        known.append(row)


def test_suggested_rows_are_unlabelled_and_span_the_range():
    rows = suggest(TOY.fit(AutoRegressor(), 2), **data(TOY, 2), rows=8)
    assert len(set(rows) - {0, 1}) == 8
    assert TOY.y_target[rows].min() < 9.3 < 10.7 < TOY.y_target[rows].max()


def test_suggested_rows_include_a_small_group_unlike_the_source():
    problem = plane(rows=800, noise=0.2)
    X_target = problem.X_target + 25 * (np.arange(len(problem.X_target)) < 40)[:, None]
    given = {"X": problem.X_source, "y": problem.y_source, "X_target": X_target}
    assert (suggest(AutoRegressor().fit(**given), **given, rows=8) < 40).any()


def test_compare_ranks_by_target_labels_if_there_are_any():
    problem = spectra(width=40)
    table = compare(
        **data(problem), answer_key=problem.y_target, scores=["importance-weighted", "reverse-validation"]
    )
    assert table["error"].isna().all()
    assert (
        {"auto", "dipls", "coral", "source-only"}
        <= set(table.index) - {"slope-bias", "jda"}
        == set(table.index)
    )
    assert table["estimated_rmse"].tolist() == table["importance_weighted"].tolist()
    assert table.loc["auto", "rmse"] == pytest.approx(
        problem.error(problem.fit(AutoRegressor())) * problem.y_target.std()
    )
    doubled = replace(TOY, y_target=2 * TOY.y_target)
    table = compare(**data(doubled, 10), methods=["dipls", "slope-bias"])
    assert table.index[0] == "slope-bias"
    with pytest.raises(InputError, match="atc is for classes"):
        compare(**data(TOY), scores="atc")
    whole = replace(TOY, y_source=(10 * TOY.y_source).round())
    assert "estimated_rmse" in compare(**data(whole), methods="coral", task="regression")


def test_without_labels_a_better_regressor_outranks_the_default():
    rng = np.random.default_rng(0)
    source, target = rng.uniform(-3, 3, (2, 300, 1))
    rival = AdaptedRegressor("source-only", KNeighborsRegressor(2))
    methods = {"auto": AutoRegressor(), "rival": rival}
    table = compare(source, np.sin(6 * source[:, 0]), X_target=target, methods=methods)
    assert table.index[0] == "rival"


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("score", ["estimated_accuracy", "importance_weighted", "reverse_validation"])
def test_a_search_with_the_scorer_and_the_splitter(score, routing):
    X, y = np.vstack([TOY.X_source, TOY.X_target]), np.r_[TOY.y_source, TOY.shown(0)]
    domain = np.repeat([1, -1], [200, 160])
    model, grid = AdaptedRegressor("coral", Ridge()), {"regressor__alpha": [1e4, 1]}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(model, grid, scoring=TargetScorer(score), cv=DomainKFold(), error_score="raise")
        search.fit(pd.DataFrame(X), y, sample_domain=domain)
    assert search.best_params_ == {"regressor__alpha": 1}
    assert -0.6 < search.best_score_ < -0.1
    held = [test[domain[test] > 0] for _, test in DomainKFold().split(X, y)]
    assert sorted(np.concatenate(held)) == list(range(200))
