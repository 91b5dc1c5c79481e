import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import domainbridge
from domainbridge import CORAL, AutoAdapter, AutoRegressor, InputError, diagnose, suggest
from tests.toys import blobs, word_counts


def with_unseen_class(toy):
    kept = np.flatnonzero(toy.y_source != 0)
    return {"X": toy.X_source[kept], "y": toy.y_source[kept], "X_target": toy.X_target}, toy.y_target == 0


DATA, IS_NEW = with_unseen_class(blobs(800, classes=5, separation=12))


@pytest.mark.parametrize(
    "toy",
    [blobs(600, classes=5), blobs(600, 200, classes=5, separation=10), word_counts(300, classes=5)],
    ids=["narrow", "wide", "words"],
)
def test_rows_of_an_unseen_class_rank_first(toy):
    data, is_new = with_unseen_class(toy)
    novelty = AutoAdapter().fit(**data).novelty(data["X_target"])
    assert roc_auc_score(is_new, novelty) > 0.9 and 0 <= novelty.min() <= novelty.max() <= 1


@pytest.mark.parametrize("method", [CORAL, AutoRegressor])
def test_it_is_the_same_loaded_pickled_and_row_by_row_and_keeps_no_row(method, tmp_path):
    model, X = method().fit(**DATA), DATA["X_target"]
    pickled = pickle.dumps(model.novelty_)
    assert X[5].tobytes() not in pickled and DATA["X"][5].tobytes() not in pickled
    domainbridge.save(model, tmp_path / "model")
    novelty = domainbridge.load(tmp_path / "model").novelty(X)
    np.testing.assert_array_equal(novelty, pickle.loads(pickle.dumps(model)).novelty(X))
    np.testing.assert_allclose(novelty[:3], [model.novelty(row[None])[0] for row in X[:3]], atol=1e-6)
    assert np.mean((novelty > 0.5) == IS_NEW) > 0.95
    assert len(model.novelty_[-1].steps[-1].source) <= len(DATA["y"]) / 10


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("width", [2, 8, 100])
def test_an_offset_and_a_gain_are_no_novelty(width, seed):
    toy = blobs(500, width, classes=2, shift=3, separation=4, seed=seed)
    model = CORAL().fit(toy.X_source, toy.y_source, X_target=3 * toy.X_target)
    assert np.mean(model.novelty(3 * toy.X_target) > 0.5) < 0.04


@pytest.mark.parametrize("model", [AutoAdapter(), LogisticRegression()], ids=["ours", "another"])
def test_the_summary_names_the_group_and_suggest_draws_from_it(model):
    model.fit(DATA["X"], DATA["y"], **({"X_target": DATA["X_target"]} if hasattr(model, "novelty") else {}))
    found = diagnose(model, **DATA, full=False)
    assert [problem.name for problem in found.problems] == ["unfamiliar rows"] and found.grade == "unknown"
    assert found.to_dict()["unfamiliar_share"] == pytest.approx(IS_NEW.mean(), abs=0.03)
    assert IS_NEW[suggest(model, **DATA, rows=6)].sum() >= 2


def test_a_gas_that_the_first_batch_lacks_is_named_and_then_learned(shared_data):
    source, target = (np.load(shared_data / "gas_drift" / f"batch{number}.npz") for number in (1, 2))
    kept = source["y"] != np.bincount(target["y"]).argmax()
    data = {"X": source["X"][kept], "y": source["y"][kept], "X_target": target["X"]}
    model = AutoAdapter().fit(**data)
    assert [problem.name for problem in diagnose(model, **data, full=False).problems] == ["unfamiliar rows"]
    shown = np.where(np.isin(np.arange(len(target["y"])), suggest(model, **data)), target["y"], np.nan)
    assert model.fit(**data, y_target=shown).score(target["X"], target["y"]) > 0.9


@pytest.mark.parametrize("source_rows", [30, 1500])
@pytest.mark.parametrize("width", [2, 40])
def test_overlapping_classes_of_any_size_are_no_novelty(width, source_rows):
    toy = blobs(2000, width, classes=3, separation=1.5, shift=0)
    model = CORAL().fit(toy.X_source[:source_rows], toy.y_source[:source_rows], X_target=toy.X_target)
    assert np.mean(model.novelty(toy.X_target) > 0.5) < 0.04


def test_labels_for_the_group_settle_it():
    toy = blobs(800, classes=5, separation=12)
    picked = suggest(AutoAdapter().fit(**DATA), **DATA)
    data = DATA | {"y_target": np.where(np.isin(np.arange(640), picked), toy.y_target, np.nan)}
    model = AutoAdapter().fit(**data)
    assert model.score(toy.X_target, toy.y_target) > 0.95 and not diagnose(model, **data, full=False).problems


def test_too_few_rows_to_summarise_and_rows_of_a_source():
    X = DATA["X_target"]
    assert np.isnan(CORAL().fit(X[:9], np.arange(9) % 2, X_target=X).novelty(X)).all()
    model = CORAL().fit(DATA["X"], DATA["y"], X_target=X[:3])
    assert np.isfinite(model.novelty(X)).all()
    with pytest.raises(InputError, match="a target's rows"):
        model.novelty(X, sample_domain=1)
