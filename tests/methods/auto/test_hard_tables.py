"""AutoAdapter on what real tables bring: interactions, wild cells, other units, copies, rare classes, labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import domainbridge
from domainbridge import AutoAdapter, InputError, SourceOnly
from domainbridge.numerics.cells import LEAST_ROWS
from tests.toys import blobs


def patients(seed, rows=600):
    """Three classes that one of four columns decides, to 96%."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    return np.column_stack([rng.normal(36.6 + 1.5 * y, 0.4), rng.normal(70, 12, (rows, 3))]), y


def loans(seed, rows=3000, level=-3.2, strength=0.8):
    """A rare class that overlaps the common one, and each row's true risk."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8))
    risk = 1 / (1 + np.exp(-level - strength * X[:, :2].sum(axis=1)))
    return X, (rng.random(rows) < risk).astype(int), risk


def test_interactions_and_a_thousand_categories_are_learned_as_lightgbm_learns_them():
    from lightgbm import LGBMClassifier

    rng, effects = np.random.default_rng(0), np.random.default_rng(1).normal(size=1000)
    table = pd.DataFrame(rng.normal(size=(24_000, 5)), columns=list("abcde"))
    table["shop"] = pd.Categorical.from_codes(
        codes := rng.integers(1000, size=24_000), [f"s{i}" for i in range(1000)]
    )
    y = table.a * table.b + (table.c > 0.5) * 2 * table.d + effects[codes] > 0
    table.loc[::7, "e"] = np.nan
    source, target = table[:20_000], table[20_000:]
    peer = LGBMClassifier(n_jobs=1, verbose=-1).fit(source, y[:20_000]).score(target, y[20_000:])
    assert AutoAdapter().fit(source, y[:20_000], X_target=target).score(target, y[20_000:]) > peer - 0.01


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("wild", [-999, 1e30])
def test_a_wild_cell_changes_no_other_answer(side, wild):
    (S, y), (T, truth) = patients(0), patients(1)
    T[:, 1] += 15
    (S, T)[side][0, 0] = wild
    assert AutoAdapter().fit(S, y, X_target=T).score(T, truth) > 0.94


@pytest.mark.parametrize(("gain", "offset"), [(1.8, 32), (0.001, 0), (1, 273.15), (2, -37), (1, 1)])
def test_the_deciding_column_in_other_units(gain, offset):
    (S, y), (T, truth) = patients(0), patients(1)
    T[:, 0] = gain * T[:, 0] + offset
    assert AutoAdapter().fit(S, y, X_target=T).score(T, truth) > 0.93


@pytest.mark.parametrize("gain", [2.2, 2.54, 1 / 2.54])
def test_pounds_for_kilograms_in_a_risk_score(gain):
    (S, y, _), (T, _, risk) = loans(0, level=-2), loans(1, level=-2)
    S[:, 0], T[:, 0] = S[:, 0] + 0.5, gain * (T[:, 0] + 0.5)
    assert np.abs(AutoAdapter().fit(S, y, X_target=T).predict_proba(T)[:, 1] - risk).mean() < 0.025


def test_a_far_class_that_the_source_lacks_is_not_taken_for_other_units():
    (S, y), (T, truth) = patients(0), patients(1)
    T[truth == 2, 0] += 2
    model = AutoAdapter().fit(S[y < 2], y[y < 2], X_target=T)
    assert model.score(T[truth < 2], truth[truth < 2]) > 0.9


def test_a_target_of_one_class_is_not_taken_for_other_units():
    (S, y), (T, truth) = patients(0), patients(1)
    assert np.mean(AutoAdapter().fit(S, y, X_target=T[truth == 2]).predict(T[truth == 2]) == 2) > 0.97


def test_copies_of_rows_do_not_vouch_for_each_other():
    (S, y, _), (T, *_) = loans(0, 400, level=0), loans(1, 400, level=0)
    once = AutoAdapter().fit(S, y, X_target=T)
    model = AutoAdapter().fit(np.tile(S, (5, 1)), np.tile(y, 5), X_target=np.tile(T, (3, 1)))
    assert model.source_accuracy_ == pytest.approx(once.source_accuracy_, abs=0.02)
    assert_allclose(model.predict_proba(T), once.predict_proba(T), atol=0.01)


def test_equal_rows_of_a_small_table_of_flags_are_separate_cases():
    X = np.random.default_rng(0).integers(2, size=(600, 3)).astype(float)
    assert AutoAdapter().fit(X, y := X[:, 0] != X[:, 1], X_target=X).score(X, y) == 1


def test_a_category_of_hundreds_of_rare_values_is_learned_and_is_no_drift(tmp_path):
    rng = np.random.default_rng(0)
    kinds, shops = rng.integers(2, size=500), rng.integers(500, size=3000)
    table, y = pd.DataFrame({"shop": [f"S{shop}x" for shop in shops]}), kinds[shops]
    domainbridge.save(AutoAdapter().fit(table[:2000], y[:2000], X_target=table[2000:]), tmp_path / "model")
    model = domainbridge.load(tmp_path / "model")
    assert model.strategy_ == "shares only"
    # Under a tenth of the target's rows are of shops that the source has once or never.
    assert model.score(table[2000:], y[2000:]) > 0.94


def test_one_column_among_a_thousand_of_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, 1001)), rng.integers(2, size=1200)
    X[:, 500] += 4 * y
    assert AutoAdapter().fit(X[:600], y[:600], X_target=X[600:]).score(X[600:], y[600:]) > 0.95


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_hundreds_of_classes():
    rng = np.random.default_rng(0)
    centres, y = 1.2 * rng.normal(size=(300, 32)), np.tile(np.arange(300), 6)
    X = centres[y] + rng.normal(size=(1800, 32)) + 0.4 * (np.arange(1800) >= 1200)[:, None]
    plain = SourceOnly().fit(X[:1200], y[:1200]).score(X[1200:], y[1200:])
    assert AutoAdapter().fit(X[:1200], y[:1200], X_target=X[1200:]).score(X[1200:], y[1200:]) > plain - 0.02


@pytest.mark.parametrize("seed", range(5))
def test_one_positive_in_a_hundred_is_found(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(4000) < 0.01
    X = rng.normal(size=(4000, 10)) + 1.2 * y[:, None]
    found = [
        model.fit(X[:2000], y[:2000], X_target=X[2000:]).predict(X[2000:])[y[2000:]].sum()
        for model in (SourceOnly(), AutoAdapter())
    ]
    assert found[1] >= 0.8 * found[0] > 0


@pytest.mark.parametrize("drift", [0, 0.5])
@pytest.mark.parametrize("told", ["nothing", "one positive", "twenty labels", "the shares"])
def test_risks_stay_calibrated_whatever_it_is_told(told, drift):
    (S, y, _), (T, truth, risk) = loans(0), loans(1)
    T[:, 2:] += drift
    rows = {"one positive": np.flatnonzero(truth)[:1], "twenty labels": np.arange(20)}.get(told, [])
    shown = np.where(np.isin(np.arange(len(T)), rows), truth, np.nan)
    model = AutoAdapter(class_shares={1: risk.mean()} if told == "the shares" else None)
    found = model.fit(S, y, X_target=T, y_target=shown).predict_proba(T)[:, 1]
    assert found.mean() == pytest.approx(risk.mean(), rel=0.4)
    assert np.abs(found - risk).mean() < 0.03


@pytest.mark.parametrize(("new", "least"), [(2, 0.85), (1, 0.92)], ids=["beyond", "between"])
@pytest.mark.parametrize("seed", [0, 4])
def test_a_class_that_only_the_labels_have_is_learned(seed, new, least):
    (S, y), (T, truth) = patients(seed), patients(seed + 1)
    shown = np.where(np.arange(600) < 30, truth, np.nan)
    assert AutoAdapter().fit(S[y != new], y[y != new], X_target=T, y_target=shown).score(T, truth) > least


def test_many_labels_of_a_new_class_take_nothing_from_classes_that_got_none():
    task = blobs(800, classes=5, separation=12)
    shown = np.full(len(task.y_target), np.nan)
    for label, count in (0, 18), (1, 1), (4, 1):
        shown[np.flatnonzero(task.y_target == label)[:count]] = label
    kept = task.y_source != 0
    model = AutoAdapter().fit(
        task.X_source[kept], task.y_source[kept], X_target=task.X_target, y_target=shown
    )
    assert model.score(task.X_target, task.y_target) > 0.97


def test_weights_silence_rows_and_classes():
    (S, y), (T, truth) = patients(0, 1200), patients(1)
    y[600:] = np.where(np.arange(600) < 50, 7, (y[600:] + 1) % 3)
    model = AutoAdapter().fit(S, y, X_target=T + 1, sample_weight=np.repeat([3, 0, 0.01], [600, 50, 550]))
    assert model.score(T + 1, truth) > 0.92
    assert model.predict_proba(T + 1)[:, -1].max() < 1e-6


def puzzle(seed):
    """Only a model that knows to look at the last digit of one column can solve it."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"code": rng.integers(10**6, size=500) / 10, "size": rng.normal(size=500)})
    return table, np.where(last_digit(table[["code"]])[:, 0] < 5, "low", "high")


def last_digit(column):
    return np.rint(column.to_numpy() * 10) % 10


@pytest.mark.parametrize("frozen", [False, True])
def test_the_users_model_gets_the_users_columns_and_earns_its_weight(frozen, tmp_path):
    (S, y), (T, truth) = puzzle(0), puzzle(1)
    own = make_pipeline(
        make_column_transformer((FunctionTransformer(last_digit), ["code"])), LogisticRegression()
    )
    own = FrozenEstimator(own.fit(*puzzle(2))) if frozen else own
    model = AutoAdapter(estimator=own).fit(S, y, X_target=T)
    assert model.score(T[["size", "code"]], truth) > 0.95
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(T), model.predict_proba(T))
    with pytest.raises(InputError, match="cannot be saved"):
        domainbridge.save(model, tmp_path / "model")


def test_a_useless_model_of_the_users_does_no_harm():
    (S, y), (T, truth) = patients(0), patients(1)
    model = AutoAdapter(estimator=DummyClassifier()).fit(S, y, X_target=T)
    assert model.predict_proba(T)[np.arange(600), truth].mean() > 0.9


def stored_steps(part):
    yield part
    for inner in (*getattr(part, "steps", ()), *getattr(part, "parts", ())):
        yield from stored_steps(inner)


@pytest.mark.parametrize("width", [5, 300])
def test_the_model_file_holds_no_row(width, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    S, T = rng.normal(size=(2, 60, width)) + 3 * y[:, None]
    T += 3 * (-1) ** np.arange(width)
    shown = np.where(np.arange(60) < 1, y, np.nan)
    model = AutoAdapter().fit(np.tile(S, (12, 1)), np.tile(y, 12), X_target=T, y_target=shown)
    assert domainbridge.save(model, tmp_path / "model.npz") == ()
    kernels = [step for step in stored_steps(model.row_map()) if hasattr(step, "landmarks")]
    assert kernels
    assert all(len(step.landmarks) <= 120 // LEAST_ROWS for step in kernels)
    rows = np.vstack([S, T])
    assert not any(np.isin(array, rows).sum() > width for array in np.load(tmp_path / "model.npz").values())
