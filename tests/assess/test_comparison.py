import os

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

from domainbridge import CORAL, JDA, AutoRegressor, InputError, SourceOnly, compare, diagnose
from domainbridge.methods.catalogue import CATALOGUE
from tests.streams import prices
from tests.tables import patients
from tests.toys import blobs

TOY = blobs(shift=4)
DATA = {"X": TOY.X_source, "y": TOY.y_source, "X_target": TOY.X_target}


def test_every_method_that_can_run_does_and_the_ranking_follows_the_truth():
    table = compare(**DATA, answer_key=TOY.y_target)
    assert set(table.index) == {entry.name for entry in CATALOGUE if not entry.needs_target_labels}
    assert table["error"].isna().all()
    assert table["accuracy"].iloc[0] > 0.95 > table["accuracy"].iloc[-1]


def test_figures_are_those_of_a_direct_fit_and_the_key_changes_nothing_else():
    table, model = compare(**DATA, methods=["JDA"], answer_key=TOY.y_target), JDA().fit(**DATA)
    assert table.index.tolist() == ["jda", "source-only"]
    assert table["accuracy"].tolist() == [
        each.score(TOY.X_target, TOY.y_target) for each in (model, SourceOnly().fit(**DATA))
    ]
    assert table.loc["jda", "estimated_accuracy"] == diagnose(model, **DATA).estimate.value
    other = compare(**DATA, methods=["JDA"], answer_key=TOY.y_target[::-1])
    pd.testing.assert_frame_equal(*(each.drop(columns=["accuracy", "seconds"]) for each in (table, other)))


def test_stacked_rows_with_labels_and_further_scores():
    X, y = np.vstack([TOY.X_target, TOY.X_source]), np.r_[TOY.few_labels(), TOY.y_source]
    domain = np.repeat([-1, 1, 2], [80, 50, 50])
    table = compare(
        X, y, sample_domain=domain, methods=["replication", JDA(3)], scores=["atc", "nuclear-norm"]
    )
    assert (table.loc[["replication", "JDA(n_components=3)"], ["atc", "nuclear_norm"]] > 0.7).all(axis=None)


def test_failures_and_collapses_come_last():
    methods = {"bad": JDA(-1), "one class": CORAL(classifier=DummyClassifier()), "good": CORAL()}
    table = compare(**DATA, methods=methods)
    assert table.index.tolist() == ["good", "source-only", "one class", "bad"]
    assert table["collapsed"].tolist() == [False, False, True, False]
    assert "n_components must be" in table.loc["bad", "error"]


def test_a_worker_that_dies_loses_no_other_result():
    class Fatal(SourceOnly):
        def fit_task(self, task, **options):
            os._exit(1)

    table = compare(**DATA, methods={"coral": CORAL(), "fatal": Fatal()}, n_jobs=2)
    assert table["estimated_accuracy"].notna().to_dict() == {
        "coral": True,
        "source-only": True,
        "fatal": False,
    }
    assert "worker failed" in table.loc["fatal", "error"]


def test_mistakes_are_refused_before_any_fit():
    for options, message in (
        ({"methods": ["corral"]}, "did you mean 'coral'"),
        ({"scores": ["auc"]}, "no score"),
    ):
        with pytest.raises(InputError, match=message):
            compare(**DATA, **options)
    with pytest.raises(InputError, match="is neither"):
        compare(**DATA, methods=[DummyClassifier()])


def test_an_answer_key_follows_the_targets_index():
    target = pd.DataFrame(TOY.X_target, index=500 + np.arange(len(TOY.X_target)))
    key = pd.Series(TOY.y_target, target.index).sample(frac=1, random_state=0)
    table = compare(
        pd.DataFrame(TOY.X_source), TOY.y_source, X_target=target, answer_key=key, methods="coral"
    )
    assert table.loc["coral", "accuracy"] > 0.9


@pytest.mark.parametrize("method", ["auto", "coral"])
def test_mixval_on_a_table_with_categories(method):
    source, target = (patients(200, seed)[["age", "change", "city", "label"]] for seed in (0, 1))
    for table in source, target:
        table["ward"] = np.where(table["label"] == "sick", "north", "south")
    labels, target = source.pop("label"), target.drop(columns="label")
    table = compare(source, labels, X_target=target, methods=method, scores="mixval")
    assert table.loc[method, "mixval"] > 0.8


def test_a_regressor_with_the_users_own_model_is_ranked():
    source, target = prices(), prices(seed=1).drop(columns="label")
    labels, own = source.pop("label"), AutoRegressor(estimator=DummyRegressor())
    line = compare(source, labels, X_target=target, methods={"own": own}).loc["own"]
    assert pd.isna(line["error"]) and line["estimated_rmse"] < labels.std()
