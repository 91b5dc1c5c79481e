import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.metrics.pairwise import rbf_kernel

from domainbridge import ImportanceWeighting, InputError, LabelShift, SourceOnly
from domainbridge.methods.weighting import density_ratios
from domainbridge.numerics.arrays import softmax
from domainbridge.numerics.moments import effective_count
from domainbridge.steps.kernels import median_gamma
from domainbridge.steps.priors import fit_tilt, shares_by_confusion, shares_by_em
from tests.toys import blobs

WEIGHTINGS = ["classifier", "kmm", "ulsif"]


def test_kmm_equals_the_quadratic_programme_on_the_full_kernel():
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(40, 3)), rng.normal(0.7, 0.7, size=(30, 3))
    gamma = median_gamma(np.vstack([source, target]))
    K, kappa = (
        rbf_kernel(source, gamma=gamma) + np.eye(40),
        40 * rbf_kernel(source, target, gamma).mean(axis=1),
    )
    expected = optimize.minimize(
        lambda w: (w @ K @ w / 2 - kappa @ w, K @ w - kappa),
        np.ones(40),
        jac=True,
        bounds=[(0, 2.5)] * 40,
        constraints={"type": "eq", "fun": lambda w: w.mean() - 1},
        tol=1e-12,
    ).x
    assert expected.min() < 1e-9 and expected.max() > 2.5 - 1e-9
    assert_allclose(
        density_ratios.ratios_by_kmm(source, target, n_landmarks=70, max_weight=2.5), expected, atol=2e-3
    )


def test_ulsif_heights_minimise_its_least_squares_objective():
    source, target = np.random.default_rng(0).random((2, 50, 6)) ** 4
    free = optimize.minimize(
        lambda h: np.mean((source @ h) ** 2) / 2 - np.mean(target @ h) + 0.01 * h @ h / 2,
        np.zeros(6),
        tol=1e-10,
    ).x
    assert_allclose(density_ratios.ulsif_coefficients(source, target, 0.01), np.maximum(free, 0), atol=1e-4)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("count", [1500, 6000])
def test_weights_follow_the_true_density_ratio(weighting, count):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(count, 2)), rng.normal([0.6, 0], size=(count, 2))
    model = ImportanceWeighting(weighting, min_effective_share=0).fit(
        source, source[:, 1] > 0, X_target=target
    )
    truth = np.exp(0.6 * source[:, 0] - 0.18)
    assert np.abs(model.weights_ - truth).mean() < 0.5 * np.abs(1 - truth).mean()
    assert_allclose(model.weights_.mean(), 1)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_weights_help_a_linear_rule_on_a_curved_boundary(weighting):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(2000, 2)), rng.normal([1, 1], 0.5, size=(500, 2))
    y_source, y_target = (X[:, 1] > X[:, 0] ** 2 for X in (source, target))
    weighted, plain = (
        model.fit(source, y_source, X_target=target).score(target, y_target)
        for model in (ImportanceWeighting(weighting), SourceOnly())
    )
    assert weighted > plain + 0.1


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_domains_that_hardly_overlap_keep_half_their_rows(weighting):
    problem = blobs(shift=4)
    model = ImportanceWeighting(weighting).fit(problem.X_source, problem.y_source, X_target=problem.X_target)
    assert model.effective_rows_ < 50
    assert_allclose(effective_count(model.weights_), 50)


def test_a_classifier_without_weights_is_refused():
    problem = blobs()
    with pytest.raises(InputError, match="weighs rows"):
        ImportanceWeighting(classifier="nearest").fit(
            problem.X_source, problem.y_source, X_target=problem.X_target
        )


def test_em_maximises_the_likelihood():
    rng = np.random.default_rng(0)
    probabilities, trained, known = (
        rng.dirichlet([0.5, 0.3, 0.1], 60),
        np.array([0.3, 0.3, 0.4]),
        np.array([2, 0, 5]),
    )

    def loss(logits):
        shares = softmax(logits[None])[0]
        return -np.log(probabilities / trained @ shares).sum() - known @ np.log(shares)

    expected = softmax(optimize.minimize(loss, np.zeros(3)).x[None])[0]
    assert_allclose(
        shares_by_em(probabilities, trained, known, max_iter=1000, tol=1e-10).solution, expected, atol=1e-5
    )


def test_bbse_inverts_a_known_confusion():
    confusion, shares = (
        np.array([[0.8, 0.3, 0.1], [0.1, 0.6, 0.2], [0.1, 0.1, 0.7]]),
        np.array([0.7, 0.0, 0.3]),
    )
    assert_allclose(shares_by_confusion(confusion, confusion @ shares), shares, atol=1e-12)


def test_calibration_undoes_overconfidence_and_bias():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(5000, 3))
    labels, distorted = (
        (logits + rng.gumbel(size=logits.shape)).argmax(axis=1),
        softmax(3 * logits + [1, 0, -1]),
    )
    assert np.abs(fit_tilt(distorted, labels)(distorted) - softmax(logits)).mean() < 0.015


def two_bells(count, share, rng):
    labels = (rng.random(count) < share).astype(int)
    return rng.normal(1.5 * labels)[:, None], labels


@pytest.mark.parametrize("estimation", ["em", "bbse"])
def test_each_target_is_corrected_to_its_own_posterior(estimation):
    rng = np.random.default_rng(0)
    rows, labels = zip(*(two_bells(3000, share, rng) for share in (0.4, 0.1, 0.8)), strict=True)
    y, ids = np.r_[labels[0], np.full(6000, -1)], np.repeat([1, -1, -2], 3000)
    model = LabelShift(estimation).fit(np.vstack(rows), y, sample_domain=ids)
    assert_allclose(model.target_shares_, [0.55, 0.45], atol=0.03)
    for X, domain, share in ((rows[1], -1, 0.1), (rows[2], -2, 0.8)):
        joint = stats.norm.pdf(X, [0, 1.5]) * [1 - share, share]
        posterior = joint / joint.sum(axis=1, keepdims=True)
        assert np.abs(model.predict_proba(X, sample_domain=domain) - posterior).mean() < 0.03


def test_bbse_warns_when_a_class_is_never_predicted():
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="cannot tell some classes apart"):
        LabelShift("bbse").fit(
            rng.normal(size=(300, 2)), np.arange(300) < 30, X_target=rng.normal(size=(50, 2))
        )
