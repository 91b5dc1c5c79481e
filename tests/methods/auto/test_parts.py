"""The workings of the default method, each against a slow textbook form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from domainbridge.data.task import Domain
from domainbridge.methods.auto.correction import _posterior_mode
from domainbridge.methods.auto.drift import unexplained_drift
from domainbridge.methods.auto.encoding import Encoding
from domainbridge.methods.auto.learner import Features, JointRidge, SourceRidge
from domainbridge.methods.auto.quantification import nearest_mixture, shares_by_columns, shares_by_scores
from domainbridge.methods.auto.sample import merged_copies
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.shares import bias_toward
from domainbridge.methods.auto.stacking import stack

RNG = np.random.default_rng(0)
SOURCE, TARGET = RNG.normal(size=(2, 60, 5)).astype(np.float32)
MEMBERS = np.eye(3, dtype=np.float32)[np.arange(60) % 3]


def first_ridge():
    return SourceRidge(Features(Encoding({}, {1: SOURCE, -1: TARGET})), MEMBERS, np.ones(60), Settings())


def test_held_out_source_scores_are_those_of_a_refit_without_the_row():
    ridge = first_ridge()
    penalty = np.trace(ridge.source.gram) * ridge.ridge / np.sqrt(60_000)
    refit = Ridge(penalty).fit(SOURCE[1:], MEMBERS[1:])
    assert_allclose(ridge.held_out[0] + MEMBERS.mean(axis=0), refit.predict(SOURCE[:1])[0], atol=1e-4)


def test_no_target_row_confirms_its_own_pseudo_label():
    first = first_ridge()
    model, changed = JointRidge(first, first.moment, 1.5, np.ones(60), first.ridge), MEMBERS.copy()
    changed[0] = changed[1]
    before, after = (model.refit(each)[1] + each.mean(axis=0) for each in (MEMBERS, changed))
    assert_allclose(before[0], after[0], atol=1e-5)
    assert np.abs(before[1:] - after[1:]).max() > 0.02


def test_the_bias_reaches_the_shares_at_full_strength_and_stops_short_below():
    logits, shares = RNG.normal(size=(200, 3)), np.array([0.7, 0.2, 0.1])
    full, part = (
        softmax(logits + bias_toward(logits, shares, each, 50), axis=1).mean(axis=0) for each in (1, 0.4)
    )
    assert_allclose(full, shares, atol=1e-4)
    assert 0.35 < part[0] < 0.65


@pytest.mark.parametrize("offset", [0, 1.5])
def test_drift_is_what_class_shares_do_not_explain(offset):
    rng = np.random.default_rng(0)
    members, others = (np.eye(3)[rng.choice(3, 2000, p=shares)] for shares in ([1 / 3] * 3, [0.8, 0.2, 0]))
    source, target = (3 * each @ np.eye(3, 10) + rng.normal(size=(2000, 10)) for each in (members, others))
    target[:, -1] += offset
    assert unexplained_drift(source, members, target) == pytest.approx(offset / 4, abs=0.02)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_the_columns_give_the_shares_although_a_few_have_drifted(convert):
    rng, shares = np.random.default_rng(0), [0.7, 0.2, 0.1]
    members, others = (np.eye(3, dtype=np.float32)[rng.choice(3, 4000, p=each)] for each in (None, shares))
    means = 0.5 * rng.normal(size=(3, 30))
    source, target = (each @ means + rng.normal(size=(4000, 30)) for each in (members, others))
    target[:, :5] += 4 * (means[2] - means[0])[:5]
    assert np.abs(nearest_mixture(means, target.mean(axis=0)) - shares).max() > 0.2
    assert_allclose(shares_by_columns(convert(source), members, convert(target)), shares, atol=0.05)


@pytest.mark.parametrize(("true", "expected"), [(0.5, 0.5), (0.52, 0.5), (0.9, 0.9)])
def test_shares_move_only_beyond_chance(true, expected):
    rng = np.random.default_rng(0)
    scores = np.where(np.arange(1000) < 1000 * true, 1, -1) + rng.normal(size=1000)
    found = shares_by_scores(np.column_stack([scores, -scores]), np.full(2, 0.5), np.zeros(2), noise=0.004)
    assert found[0] == pytest.approx(expected, abs=0.03 * (expected != 0.5) + 1e-9)


def test_the_stack_finds_the_true_factors():
    rng = np.random.default_rng(0)
    each = rng.normal(size=(3, 5000, 4))
    labels = (2 * each[0] + 0.5 * each[1] + [1, 0, 0, -1] + rng.gumbel(size=(5000, 4))).argmax(axis=1)
    factors, bias = stack(each, labels, np.ones(5000))
    assert_allclose([*factors, *bias], [2, 0.5, 0, 1, 0, 0, -1], atol=0.1)


def test_the_posterior_mode_is_ridge_logistic_regression():
    mode, _ = _posterior_mode(np.zeros((60, 3)), SOURCE.astype(float), MEMBERS)
    peer = LogisticRegression(fit_intercept=False, tol=1e-8).fit(SOURCE, MEMBERS.argmax(axis=1))
    assert_allclose(mode.T, peer.coef_, atol=5e-3)


def test_copies_are_merged_unless_their_labels_differ():
    picks, labels = np.r_[np.arange(60), 3, 3, 5, 5], np.r_[np.full(60, -1), 1, 1, 0, 2]
    kept, places = merged_copies(Domain(-1, SOURCE[picks], labels))
    assert_array_equal(picks[kept][places], picks)
    assert_array_equal(labels[kept][places][60:], labels[60:])
    assert len(kept) == 61
