"""AutoAdapter's closed forms, against the literal computation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import Ridge

from domainbridge.methods.auto.learner import Learner, Lesson
from domainbridge.methods.auto.shares import bias_toward, moved_share
from domainbridge.methods.auto.voter import Drift
from domainbridge.numerics.arrays import indicators


def test_held_out_scores_are_those_of_a_refit_without_the_row():
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(40, 5)).astype("f"), rng.normal(2, size=(30, 5)).astype("f")
    labels, guesses = (
        indicators(rng.integers(3, size=40), 3),
        softmax(rng.normal(size=(30, 3)), axis=1).astype("f"),
    )
    lesson = Lesson(labels, np.ones(40, "f"), np.zeros((30, 3), "f"), np.ones(30, "f"))
    scores = Learner(source, target, lesson, ridge=2.0).refit(guesses)[1]

    trace = sum(np.sum((rows - rows.mean(axis=0)) ** 2) for rows in (source, target))
    # A large domain column is all but free of the penalty, which gives each domain its own intercept.
    X = np.c_[np.vstack([source, target]), np.repeat([0, 1e4], [40, 30])]
    Y, ridge = np.vstack([labels, guesses]), Ridge(alpha=2.0 * trace / 70 * np.sqrt(70 / 1000))
    refitted = [ridge.fit(np.delete(X, i, 0), np.delete(Y, i, 0)).predict(X[[i]])[0] for i in range(40, 70)]
    assert_allclose(scores + guesses.mean(axis=0), refitted, atol=1e-4)


def test_full_strength_reaches_the_shares_and_less_stops_short():
    logits, shares = 2 * np.random.default_rng(0).normal(size=(500, 3)), np.array([0.7, 0.2, 0.1])
    full, half = (
        softmax(logits + bias_toward(logits, shares, k, 100), axis=1).mean(axis=0) for k in (1, 0.5)
    )
    assert_allclose(full, shares, atol=1e-5)
    assert 0.4 < half[0] < 0.65


def test_only_moves_that_both_estimates_make_count():
    before = np.array([0.5, 0.5])
    assert moved_share(before, np.array([0.9, 0.1]), np.array([0.7, 0.3])) == pytest.approx(0.2)
    assert moved_share(before, np.array([0.9, 0.1]), np.array([0.3, 0.7])) == 0


def test_drift_is_blind_to_class_shares_and_sees_a_move():
    rng, centres = np.random.default_rng(0), 3 * np.eye(3, 200)
    y_source, y_target = rng.integers(3, size=900), rng.choice(3, 300, p=[0.8, 0.2, 0])
    source, target = (centres[y] + rng.normal(size=(len(y), 200)) for y in (y_source, y_target))
    still, moved = (Drift.of(source, indicators(y_source, 3), target + move) for move in (0, 0.5))
    assert still.surprise == pytest.approx(1, abs=0.3)
    assert moved.size == pytest.approx(0.5, abs=0.03)
    assert moved.surprise > 20
