import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from domainbridge import CORAL, AutoAdapter, AutoRegressor, InputError, SourceOnly, check
from domainbridge.assess.monitoring.reservoir import Reservoir
from tests.streams import customers, few, prices, split


@pytest.fixture(scope="module")
def model():
    return AutoAdapter().fit(*split(customers()), X_target=split(customers(seed=1, shift=2))[0])


def test_a_batch_is_compared_with_the_fitted_target_and_not_the_source(model):
    alike, source = (check(model, customers(seed=2, shift=shift)) for shift in (2, 0))
    assert (alike.drifted, alike.drift, alike.moved_columns) == (False, 0, ())
    assert source.drifted
    assert [(each.name, each.change) for each in source.moved_columns] == [("calls", "lower")]
    assert "calls (lower)" in str(source)
    assert json.loads(json.dumps(source.to_dict()))["drifted"] is True
    assert not check(model, customers(seed=2), tolerance=0.9).drifted


def test_the_estimate_falls_with_the_accuracy_while_confidence_does_not(model):
    alike, far = (check(model, *split(customers(seed=2, shift=shift))) for shift in (2, 8))
    assert far.accuracy < 0.7 < 0.95 < alike.accuracy
    assert alike.estimated_accuracy == pytest.approx(alike.accuracy, abs=0.1)
    assert far.estimated_accuracy < alike.estimated_accuracy - 0.15


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    ("plan", "change"),
    [("gold", "new values, such as 'gold'"), (None, "empty"), ([None, "plus"] * 150, "more often missing")],
)
def test_new_spellings_are_told_from_gaps(model, library, plan, change):
    batch = customers(seed=2, shift=2).assign(plan=plan).astype({"plan": "string"})
    assert check(model, library(batch)).moved_columns[0].change == change


def test_measured_figures_are_scikit_learns():
    two = ("keep", "leave")
    model = SourceOnly().fit(*split(customers(classes=two)))
    rows, labels = split(customers(seed=1, shift=2, classes=two).assign(calls=lambda rows: rows.calls % 5))
    found = check(model, rows, few(labels, 100))
    assert found.labelled_rows == 100
    assert found.accuracy == pytest.approx(model.score(rows[:100], labels[:100]))
    assert found.auc == pytest.approx(
        roc_auc_score(labels[:100], model.predict_proba(rows[:100])[:, 1]), abs=1e-3
    )


def test_a_classic_method_notices_drift_and_then_claims_no_quality():
    model = CORAL().fit(*split(customers()), X_target=split(customers(seed=1))[0])
    alike, far = (check(model, customers(seed=2, shift=shift)) for shift in (0, 8))
    assert (alike.drifted, far.drifted) == (False, True)
    assert alike.estimated_accuracy > 0.8
    assert far.estimated_accuracy is None


def test_a_regressor_gets_an_error_in_the_labels_units():
    model = AutoRegressor().fit(*split(prices()))
    rows, labels = split(prices(seed=1))
    found = check(model, rows, labels)
    assert found.rmse == pytest.approx(np.sqrt(np.mean((model.predict(rows) - labels) ** 2)))
    assert found.estimated_rmse == pytest.approx(0.5, rel=0.25)
    offset = check(model, rows.assign(area=rows.area + 20))
    assert offset.drifted
    assert offset.estimated_rmse > 10 * found.estimated_rmse


def test_one_row_is_no_drift_and_a_huge_batch_none_for_a_trifle(model):
    assert not check(model, customers(1, seed=3, shift=2)).drifted
    big = check(model, customers(200_000, seed=3, shift=2.05))
    assert (big.rows, big.drifted) == (200_000, False)


def test_what_cannot_be_checked_is_refused(model):
    rows, labels = split(customers())
    for arguments, message in [
        ((LogisticRegression(), rows), "one of domainbridge's"),
        ((model, rows, np.arange(300) % 3), "name them alike"),
        ((model, rows.drop(columns="spend")), "no column 'spend'"),
        ((SourceOnly().fit(rows, labels, X_target=rows[:5]), rows), "fewer than 10 rows"),
    ]:
        with pytest.raises(InputError, match=message):
            check(*arguments)
    with pytest.raises(InputError, match="tolerance"):
        check(model, rows, tolerance=10)


def test_a_reservoir_gives_every_run_its_share_and_keeps_rows_together():
    reservoir = Reservoir(1000)
    for run in np.split(np.arange(50_000), [10, 30_000, 30_500]):
        reservoir.add(run, pd.DataFrame({"twice": 2 * run}))
    numbers, table = reservoir.sample()
    assert (reservoir.seen, len(numbers)) == (50_000, 1000)
    assert (table.twice.to_numpy() == 2 * numbers).all()
    assert np.histogram(numbers, 4, (0, 50_000))[0] == pytest.approx([250] * 4, abs=45)


def test_the_estimate_is_of_a_frozen_model_and_not_of_ours_beside_it():
    table = customers()
    labels = table.pop("label")
    guessing = FrozenEstimator(DummyClassifier().fit(table, labels))
    found = check(SourceOnly(classifier=guessing).fit(table, labels), table, labels)
    assert not found.drifted
    assert found.estimated_accuracy == pytest.approx(found.accuracy, abs=0.01)


def striped(rows, seed, shift=0):
    """Trees learn this label, and a kernel on a few hundred rows hardly does."""
    X = np.random.default_rng(seed).normal(size=(rows, 24))
    return X + shift, (3 * X[:, 0] % 2).astype(int)


@pytest.fixture(scope="module")
def two_targets():
    X, y = striped(5000, 0)
    domains = np.repeat([1, -1, -2], [4000, 500, 500])
    return AutoAdapter().fit(X, np.where(domains > 0, y, -1), sample_domain=domains)


def test_a_model_that_beats_the_second_opinion_is_estimated_at_its_accuracy(two_targets):
    found = check(two_targets, *striped(2000, 1), sample_domain=-2)
    low, high = found.estimated_accuracy_range
    assert found.accuracy > 0.9
    assert found.estimated_accuracy == pytest.approx(found.accuracy, abs=0.05)
    assert low <= found.accuracy <= high


def test_its_accuracy_on_the_source_does_not_vouch_for_a_shifted_batch(two_targets):
    found = check(two_targets, *striped(2000, 1, shift=2.5), sample_domain=-2)
    assert found.accuracy < 0.6
    assert found.estimated_accuracy < 0.75
