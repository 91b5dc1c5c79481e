import html

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from domainbridge import CORAL, AutoAdapter, InputError, diagnose, suggest


def customers(count, seed):
    """`plan` matters most, then `spend`, and `noise` not at all."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=count) + 3 * seed,
            "spend": rng.normal(size=count),
            "plan": pd.Categorical(rng.choice(["a", "b", "c"], count)),
        }
    )
    return X, np.where(4 * (X["plan"] == "b") + X["spend"] + rng.normal(size=count) > 1.5, "left", "kept")


(X, Y), (X_TARGET, KEY) = customers(500, 0), customers(400, 1)


def pipeline(last, numbers=("noise", "spend"), categories=("plan",)):
    columns = make_column_transformer((StandardScaler(), list(numbers)), (OneHotEncoder(), list(categories)))
    return make_pipeline(columns, last)


MODELS = {
    "pipeline": (pipeline(LogisticRegression()), lambda table: table),
    "polars": (pipeline(LogisticRegression()), pl.from_pandas),
    "mixed array": (pipeline(LogisticRegression(), [0, 1], [2]), lambda table: table.to_numpy()),
    "no probabilities": (pipeline(LinearSVC()), lambda table: table),
    "lightgbm": (
        lightgbm.LGBMClassifier(n_estimators=20, max_depth=2, n_jobs=1, verbose=-1),
        lambda table: table,
    ),
    "inside ours": (AutoAdapter(), lambda table: table),
}


@pytest.mark.parametrize(("model", "form"), MODELS.values(), ids=MODELS)
def test_a_model_is_judged_by_its_own_predictions(model, form):
    data = {"X": form(X), "y": Y, "X_target": form(X_TARGET)}
    found = diagnose(model.fit(form(X), Y), **data, answer_key=KEY)
    assert found.measured.accuracy == pytest.approx(np.mean(model.predict(data["X_target"]) == KEY))
    assert found.estimate.low < found.measured.accuracy < found.estimate.high
    assert [each.name for each in found.details.drivers[:2]] in (["plan", "spend"], ["column 3", "column 2"])
    assert found.shift.moved_columns[0].name in ("noise", "column 1")
    assert len(set(suggest(model, **data))) == 20 and len(suggest(model, **data, audit=True).rows) == 100


def test_a_booster_and_a_pipeline_of_raw_texts():
    y, key = (Y == "left").astype(int), (KEY == "left").astype(int)
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 10
    )
    found = diagnose(booster, X, y, X_target=X_TARGET, answer_key=key, full=False)
    assert found.measured.auc == pytest.approx(roc_auc_score(key, booster.predict(X_TARGET)))
    texts, later = (
        [
            f"we have plan{plan} and spend{spend:.0f}x for the year, said user{at}"
            for at, (_, spend, plan) in table.iterrows()
        ]
        for table in (X, X_TARGET)
    )
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, Y)
    assert diagnose(model, texts, Y, X_target=later, answer_key=KEY).measured.accuracy == pytest.approx(
        model.score(later, KEY)
    )


def test_another_librarys_model_is_never_fitted():
    model = pipeline(LogisticRegression())
    with pytest.raises(NotFittedError):
        diagnose(model, X, Y, X_target=X_TARGET)
    given = np.where(np.arange(400) < 100, KEY, None)
    found = diagnose(model.fit(X, Y), X, Y, X_target=X_TARGET, y_target=given, random_labels=True)
    assert found.measured is None and "answer_key" in found.remark
    with pytest.raises(InputError, match="has a class 'kept'"):
        diagnose(model, X, np.char.upper(Y), X_target=X_TARGET)


def test_a_notebook_gets_the_report_in_a_frame():
    y = np.where(Y == "left", '"><script>', "kept")
    shown = diagnose(CORAL().fit(X, y, X_target=X_TARGET), X, y, X_target=X_TARGET)._repr_html_()
    assert shown.count("<") == 2 and shown.startswith("<iframe sandbox ")
    assert 'id="verdict"' in html.unescape(shown) and "<script" not in html.unescape(shown)
