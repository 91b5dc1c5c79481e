"""What AutoAdapter promises beyond the contract of every method."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import domainbridge
from domainbridge import AutoAdapter, InputError, SourceOnly
from domainbridge.methods.auto.settings import Settings
from tests.toys import Problem, blobs, word_counts

CENTRES = np.eye(3, 12)


def draw(shares, rows, separation=2.5, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, rows, p=shares)
    return separation * CENTRES[labels] + rng.normal(size=(rows, 12)), labels


def problem(shares=(1 / 3,) * 3, drift=0.0, separation=2.5, rows=600):
    """Three Gaussian classes. The drift moves every column, and the class columns by different amounts."""
    X, y = draw(shares, rows, separation, seed=1)
    return Problem(*draw([1 / 3] * 3, rows, separation), X + drift * np.linspace(-1, 1, 12) ** 3 + drift, y)


def bayes_accuracy(task, shares, separation=2.5):
    X, _ = draw(shares, len(task.y_target), separation, seed=1)
    return np.mean(
        (separation * X @ CENTRES.T + np.log(np.array(shares) + 1e-300)).argmax(1) == task.y_target
    )


def fit(task, y_target=None, model=None, **parameters):
    model = model or AutoAdapter(**parameters)
    return model.fit(task.X_source, task.y_source, X_target=task.X_target, y_target=y_target)


def accuracy(model, task):
    return model.score(task.X_target, task.y_target)


def with_settings(**changes):
    return type("Variant", (AutoAdapter,), {"_settings": Settings(**changes)})()


@pytest.mark.parametrize("shares", [(1 / 3,) * 3, (0.7, 0.2, 0.1), (0.5, 0.5, 0), (0.96, 0.02, 0.02)])
def test_without_drift_it_corrects_shares_alone_and_nears_the_best_rule(shares):
    task = problem(shares)
    model = fit(task)
    assert model.strategy_ == "shares only"
    assert_allclose(model.class_shares_, shares, atol=0.05)
    assert accuracy(model, task) >= bayes_accuracy(task, shares) - 0.02


@pytest.mark.parametrize("shares", [(1 / 3,) * 3, (0.7, 0.2, 0.1)])
def test_drift_is_undone_whatever_the_shares(shares):
    task = problem(shares, drift=4, separation=3.5)
    model = fit(task)
    assert_allclose(np.bincount(model.predict(task.X_target)) / 600, shares, atol=0.05)
    assert_allclose(model.class_shares_, shares, atol=0.07)
    assert accuracy(model, task) >= bayes_accuracy(task, shares, 3.5) - 0.03
    assert accuracy(model, task) > accuracy(fit(task, model=SourceOnly()), task) + 0.03


def test_new_rows_are_labelled_as_well_as_the_fitted_ones():
    task = problem(drift=4, rows=1200)
    half = replace(task, X_target=task.X_target[:600], y_target=task.y_target[:600])
    model = fit(half)
    assert model.score(task.X_target[600:], task.y_target[600:]) == pytest.approx(
        accuracy(model, half), abs=0.04
    )


@pytest.mark.parametrize(("drift", "most_doubt"), [(0, 0.04), (2, 0.12)])
@pytest.mark.parametrize("separation", [1.5, 3])
def test_confidence_matches_accuracy_and_errs_low_under_drift(drift, most_doubt, separation):
    task = problem(drift=drift, separation=separation)
    model = fit(task)
    excess = model.predict_proba(task.X_target).max(axis=1).mean() - accuracy(model, task)
    assert -most_doubt < excess < 0.04


def test_source_rows_get_the_true_probabilities():
    model, (X, y) = fit(problem(drift=4)), draw([1 / 3] * 3, 2000, seed=2)
    assert (
        np.abs(model.predict_proba(X, sample_domain=1) - softmax(2.5 * X @ CENTRES.T, axis=1)).mean() < 0.04
    )
    assert model.source_accuracy_ == pytest.approx(model.score(X, y, sample_domain=1), abs=0.03)


@pytest.mark.parametrize("drift", [0, 4])
def test_given_shares_are_used(drift):
    shares = (0.8, 0.2, 0)
    task = problem(shares, drift=drift, separation=1.5)
    model = fit(task, class_shares=shares)
    assert_allclose(model.class_shares_, shares)
    assert 2 not in model.predict(task.X_target)
    assert accuracy(model, task) >= bayes_accuracy(task, shares, 1.5) - 0.04


@pytest.mark.parametrize(
    "given",
    [{0: 0.5, 1: 0.25, 2: 0.25}, {0: 0.5}, [50, 25, 25], pd.Series({2: 1, 1: 1, 0: 2}), np.array([2, 1, 1])],
)
def test_ways_of_giving_shares(given):
    assert_allclose(fit(blobs(), class_shares=given).class_shares_, [0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({7: 0.5}, "names 7"),
        ({0: 60, 1: 30}, "leaves out 2"),
        ([0.5, 0.5], "2 numbers, but there are 3"),
        ([0, 0, 0], "all 0"),
        ([1, -1, 1], "0 or more"),
        ([1, np.nan, 1], "0 or more"),
    ],
)
def test_wrong_shares_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        fit(blobs(), class_shares=given)


@pytest.mark.parametrize("count", [60, 500])
def test_target_labels_overrule_a_source_whose_classes_mean_something_else(count):
    task = problem(separation=4)
    task.y_target = (task.y_target + 1) % 3
    model = fit(task, np.where(np.arange(600) < count, task.y_target, np.nan))
    assert model.source_weights_[1] < 0.1
    assert model.score(task.X_target[count:], task.y_target[count:]) >= 0.95


def test_labelled_rows_are_not_taken_for_a_random_sample():
    shares = (0.7, 0.2, 0.1)
    task = problem(shares, drift=2, separation=3.5)
    model = fit(task, task.few_labels(10))
    assert_allclose(model.class_shares_, shares, atol=0.05)


@pytest.mark.parametrize("spoil", [lambda y: (y + 1) % 3, np.random.default_rng(0).permutation])
def test_a_misleading_source_gets_little_weight(spoil):
    task = problem(drift=2, separation=3.5)
    sources = [draw([1 / 3] * 3, rows, 3.5, seed) for seed, rows in [(3, 150), (4, 150), (5, 600)]]
    X = np.vstack([rows + 0.5 * number for number, (rows, _) in enumerate(sources)] + [task.X_target])
    y = np.r_[sources[0][1], sources[1][1], spoil(sources[2][1]), np.full(600, -1)]
    model = AutoAdapter().fit(X, y, sample_domain=np.repeat([1, 2, 3, -1], [150, 150, 600, 600]))
    assert model.source_weights_[3] < 0.1 < min(model.source_weights_[1], model.source_weights_[2])
    assert accuracy(model, task) >= 0.95


def test_each_target_has_a_model_of_its_own(tmp_path):
    tasks = {-1: problem((0.7, 0.2, 0.1), drift=4, separation=4), -2: problem(drift=-4, separation=4)}
    X = np.vstack([tasks[-1].X_source, tasks[-1].X_target, tasks[-2].X_target])
    y = np.r_[tasks[-1].y_source, np.full(1200, -1)]
    domainbridge.save(AutoAdapter().fit(X, y, sample_domain=np.repeat([1, -1, -2], 600)), tmp_path / "model")
    model = domainbridge.load(tmp_path / "model")
    for key, task in tasks.items():
        alone = fit(task)
        assert_array_equal(model.predict(task.X_target, sample_domain=key), alone.predict(task.X_target))
        assert_allclose(model.class_shares_[key], alone.class_shares_)


def test_batches_in_the_target_are_not_taken_for_classes():
    # The classes differ in one peak; each of the target's batches has a rough baseline of its own.
    rng = np.random.default_rng(0)
    y, batch = rng.integers(3, size=(2, 800))
    X = (
        rng.normal(size=(800, 1))
        + 0.15 * rng.normal(size=(800, 100))
        + 0.15 * np.eye(3).repeat(10, 1)[y] @ np.eye(30, 100)
    )
    task = Problem(X[:400], y[:400], X[400:] + 0.5 * rng.normal(size=(3, 100))[batch[400:]], y[400:])
    assert accuracy(fit(task), task) > accuracy(fit(task, model=SourceOnly()), task) - 0.05


def test_a_sample_stands_for_a_large_table():
    task = problem((0.7, 0.2, 0.1), drift=4, separation=3.5, rows=4000)
    model = fit(task, model=with_settings(source_rows=800, target_rows=800))
    assert accuracy(model, task) >= bayes_accuracy(task, (0.7, 0.2, 0.1), 3.5) - 0.03


@pytest.mark.parametrize("task", [problem(drift=2), word_counts(rows=300)], ids=["dense", "words"])
def test_the_answer_does_not_depend_on_the_threads(task):
    def probabilities(threads):
        with threadpool_limits(threads):
            return fit(task).predict_proba(task.X_target)

    assert_array_equal(shared := probabilities(2), probabilities(2))
    assert_allclose(shared, probabilities(1), atol=1e-4)


def test_text_beyond_the_sample_from_two_sources():
    task = word_counts(rows=900)
    X = sparse.vstack([task.X_source, task.X_target])
    ids = np.repeat([1, 2, -1], [400, 500, 900])
    model = with_settings(source_rows=300, target_rows=300).fit(
        X, np.r_[task.y_source, np.full(900, -1)], sample_domain=ids
    )
    assert accuracy(model, task) >= 0.98


@pytest.mark.parametrize("width", [1, 2, 300])
def test_any_width_with_many_classes_or_few_rows(width):
    rng = np.random.default_rng(0)
    for classes, rows in [(2, 2), (2, 40), (50, 100)]:
        y = np.arange(rows) % classes
        X = y[:, None] + 0.01 * rng.normal(size=(rows, width))
        for target in (X + 0.02, X[:1], np.repeat(X[:1] + 9, 30, axis=0)):
            probabilities = AutoAdapter().fit(X, y, X_target=target).predict_proba(target)
            assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("drift", [-1, 0.3, 1])
def test_a_rare_class_that_overlaps_the_common_one_stays_rare(drift):
    rng = np.random.default_rng(0)
    y = (rng.random((2, 800)) < 0.05).astype(int)
    X = rng.normal(size=(2, 800, 12)) + y[..., None] * np.repeat([0.9, 0], [3, 9])
    task = Problem(X[0], y[0], X[1] + drift * np.linspace(1, -1, 12), y[1])
    assert accuracy(fit(task), task) >= np.mean(y[1] == 0) - 0.03


@pytest.mark.parametrize("rows", [1, 2, 3, 5])
def test_a_handful_of_target_rows_is_not_taken_for_the_centre_of_all(rows):
    task = blobs(rows=300, width=40, classes=6, shift=1.5)
    model = AutoAdapter().fit(task.X_source, task.y_source, X_target=task.X_target[:rows])
    unadapted = SourceOnly().fit(task.X_source, task.y_source)
    assert model.strategy_ == "shares only"
    assert accuracy(model, task) > accuracy(unadapted, task) - 0.1


def on_a_line(shares, offset=0.0, noise=1.0, width=5, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(2, 800, p=shares)
    return noise * rng.normal(size=(800, width)) + (3 * labels[:, None] + offset) / width**0.5, labels


@pytest.mark.parametrize("width", [1, 5, 60])
@pytest.mark.parametrize("offset", [-3, 1.5, 3, 6])
def test_an_offset_along_the_classes_is_not_taken_for_a_single_class(offset, width):
    task = Problem(*on_a_line([0.5, 0.5], width=width), *on_a_line([0.5, 0.5], offset, width=width, seed=1))
    assert accuracy(fit(task), task) > 0.89  # Bayes' rule gets 0.93.


@pytest.mark.parametrize("noise", [1, 1.3])
def test_a_single_class_is_not_taken_for_an_offset(noise):
    task = Problem(*on_a_line([0.5, 0.5]), *on_a_line([0.02, 0.98], noise=noise, seed=1))
    assert accuracy(fit(task), task) > 0.85


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_a_target_far_beyond_a_tiny_source_gives_finite_figures(seed):
    rng, labels = np.random.default_rng(seed), np.arange(8) % 2
    source, target = rng.normal(size=(8, 5)) + labels[:, None], rng.normal(1e4, size=(2, 5))
    assert np.isfinite(AutoAdapter().fit(source, labels, X_target=target).predict_proba(target)).all()
