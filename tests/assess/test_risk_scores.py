import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from domainbridge import InputError, SourceOnly, diagnose
from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.assess.classes.measurement import measure
from domainbridge.assess.classes.metrics import expected_metrics
from domainbridge.cli import main

CLASSES = np.array(["paid", "default"])
COSTLY = Decision.of(CLASSES, None, "default", cost={"miss": 5})


def loans(count, seed, slope=1.5, offset=-4.0):
    """Rows, labels and true risks. By default 4% are positive, and the best AUC is 0.84."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 5))
    risk = expit(slope * X[:, 0] + offset)
    return X, (rng.random(count) < risk).astype(int), risk


def both(risk):
    return np.column_stack([1 - risk, risk])


@pytest.mark.parametrize("weighted", [False, True])
def test_measures_agree_with_scikit_learn(weighted):
    _, y, risk = loans(800, 0, offset=-2)
    risk, weights = risk.round(2), np.random.default_rng(0).uniform(1, 9, 800) ** weighted  # with ties
    found = measure(y, Predictions.of(COSTLY(both(risk))), 2, COSTLY, weights=weights)
    flagged, options = risk >= 1 / 6, {"sample_weight": weights}
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, risk, **options))
    assert found.average_precision == pytest.approx(metrics.average_precision_score(y, risk, **options))
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, flagged, **options)
    np.testing.assert_allclose([found.precision, found.recall], [precision, recall])
    assert found.cost == pytest.approx(np.average(5 * (y > flagged) + (y < flagged), weights=weights))


def test_true_chances_foretell_the_measures():
    _, y, risk = loans(100_000, 0)
    predictions = Predictions.of(COSTLY(both(risk)))
    expected, measured = expected_metrics(predictions, both(risk), COSTLY), measure(y, predictions, 2, COSTLY)
    for name in "accuracy", "auc", "average_precision", "cost", "precision", "recall":
        assert getattr(expected, name) == pytest.approx(getattr(measured, name), abs=0.015)
    np.testing.assert_allclose(*measured.ranking.calibration.T, atol=0.01)


def test_a_threshold_among_many_classes():
    decision = Decision.of(np.array(["a", "b", "c"]), None, " B", 0.2)
    chances = np.array([[0.7, 0.2, 0.1], [0.3, 0.1, 0.6]])
    assert decision(chances).tolist() == [[1, 0.2, 0.2], [2, 0.6, 0.1]]
    assert Decision.of(np.array([0, 1]), np.array([1, 9]), threshold=0.9)(np.array([[0.2, 0.8]]))[0, 0] == 0


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"threshold": 0.2}, "needs the positive class"),
        ({"positive": "defualt"}, "nearest name is 'default'"),
        ({"positive": "paid", "threshold": 20}, "from 0 to 1"),
        ({"positive": "paid", "cost": {"mis": 2}}, "miss=5,false-alarm=1"),
        ({"positive": "paid", "cost": {"miss": 0}}, "positive number"),
    ],
)
def test_mistakes_name_the_remedy(choices, message):
    with pytest.raises(InputError, match=message):
        Decision.of(CLASSES, None, **choices)


@pytest.mark.parametrize(("offset", "seed"), [(-4, 0), (-4, 1), (-5.5, 2), (-5.5, 3)])
def test_a_good_score_for_a_rare_class_is_not_condemned(offset, seed):
    (X, y, _), (X_target, key, _) = loans(4000, seed, offset=offset), loans(4000, seed + 9, offset=offset)
    model = SourceOnly().fit(X, y)
    found = diagnose(model, X, y, X_target=X_target, answer_key=key, full=False)
    assert (found.grade, found.problems, found.positive) == ("fair", [], 1)
    assert "risk score" in found.verdict and found.expected.auc == pytest.approx(found.measured.auc, abs=0.08)
    assert found.estimate.low < found.measured.accuracy < found.estimate.high


def test_trees_are_among_the_rivals():
    X, X_target = np.random.default_rng(0).normal(size=(2, 1500, 4))
    y, key = ((rows[:, 0] > 0) ^ (rows[:, 1] > 0) for rows in (X, X_target))
    found = diagnose(LogisticRegression().fit(X, y), X, y, X_target=X_target, answer_key=key, full=False)
    (problem,) = found.problems
    assert "(trees)" in problem.message and found.to_dict()["trees_accuracy"] > 0.9


def test_from_the_command_line_and_again_from_the_saved_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, seed in ("old", 0), ("new", 1):
        X, y, _ = loans(1000, seed, offset=-3)
        pd.DataFrame(X).add_prefix("x").assign(fate=CLASSES[y]).to_csv(f"{name}.csv", index=False)
    options = "--positive default --cost miss=9,false-alarm=1 --probabilities --save model --json"
    assert main(f"adapt old.csv new.csv --label fate --method source-only -o risk.csv {options}".split()) == 0
    said, lines = json.loads(capsys.readouterr().out), pd.read_csv("risk.csv")
    assert list(lines) == ["row", "prediction", "confidence", "novelty", "p_default", "p_paid"]
    assert (lines["prediction"] == "default").equals(lines["p_default"] >= 0.1)
    assert said["auc"] == pytest.approx(metrics.roc_auc_score(y, lines["p_default"]), abs=1e-4)
    assert said["classes"][0]["recall"] == pytest.approx(np.mean(lines["prediction"][y == 1] == "default"))
    for options, threshold in ("", 0.1), ("--threshold 0.3", 0.3), ("--cost miss=4", 0.2):
        assert main(f"predict model new.csv -o again.csv {options}".split()) == 0
        assert (pd.read_csv("again.csv")["prediction"] == "default").equals(lines["p_default"] >= threshold)
