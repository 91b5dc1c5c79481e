import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import mutual_info_score

from domainbridge import SCL, FeatureReplication, InputError, SourceOnly
from domainbridge.methods.augmentation.scl import choose_pivots, correspondence_axes
from tests.toys import blobs, word_counts

TOY = blobs()


def test_replication_lays_out_its_blocks():
    model = FeatureReplication(preprocess=None)
    model.fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target, y_target=TOY.few_labels())
    X = TOY.X_target
    assert_array_equal(model.transform(X, sample_domain=1), np.c_[X, X, 0 * X])
    assert_array_equal(model.transform(X), np.c_[X, 0 * X, X])


def test_replication_needs_target_labels_only_if_there_is_a_target():
    with pytest.raises(InputError, match="label a few rows"):
        FeatureReplication().fit(TOY.X_source, TOY.y_source, X_target=TOY.X_target)
    alone, plain = (
        method(preprocess=None).fit(TOY.X_source, TOY.y_source) for method in (FeatureReplication, SourceOnly)
    )
    assert_allclose(alone.predict_proba(TOY.X_target), plain.predict_proba(TOY.X_target))


def test_replication_learns_a_rule_that_the_target_reverses():
    flipped = blobs(classes=2)
    flipped.y_target = 1 - flipped.y_target
    model = FeatureReplication().fit(
        flipped.X_source, flipped.y_source, X_target=flipped.X_target, y_target=flipped.few_labels(8)
    )
    assert model.score(flipped.X_target, flipped.y_target) >= 0.95
    assert model.score(flipped.X_source, flipped.y_source, sample_domain=1) >= 0.95


@pytest.mark.parametrize("method", [FeatureReplication, SCL])
def test_words_stay_sparse(method):
    words = word_counts()
    model = method().fit(words.X_source, words.y_source, X_target=words.X_target, y_target=words.few_labels())
    assert sparse.issparse(model.transform(words.X_target))


def test_pivots_are_the_frequent_columns_of_highest_mutual_information():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=200)
    present = (rng.random((200, 20)) < rng.uniform(0.2, 0.8, (3, 20))[labels]).astype(float)
    present[:, 0] = (labels == 0) & (np.arange(200) < 100)  # telling, but absent from the target
    information = [mutual_info_score(labels[:100], column) for column in present[:100, 1:].T]
    pivots = choose_pivots(present, np.r_[labels[:100], np.full(100, -1)], 100, 3, 5)
    assert_array_equal(pivots, 1 + np.sort(np.argsort(information)[-5:]))


@pytest.mark.parametrize("width", [12, 90])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_axes_equal_the_svd_of_separate_ridge_regressions(width, store):
    rng = np.random.default_rng(0)
    rows, outcomes = rng.poisson(0.5, (50, width)).astype(float), rng.integers(2, size=(50, 8)).astype(float)
    weights = np.column_stack([Ridge(2.0).fit(rows, outcome).coef_ for outcome in outcomes.T])
    axes = correspondence_axes(store(rows), outcomes, ridge=2.0, n_components=3)
    assert_allclose(np.abs(axes.T @ np.linalg.svd(weights)[0][:, :3]), np.eye(3), atol=1e-8)


def test_scl_classifies_by_words_that_the_source_never_uses():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 2

    def documents(domain):
        # For each class, ten rare words of both domains and twenty common ones of each.
        rates = np.zeros((2, 3000))
        for label in (0, 1):
            rates[label, 10 * label : 10 * label + 10] = 0.08
            rates[label, 20 + 40 * domain + 20 * label :][:20] = 0.2
        return sparse.csr_array(rng.poisson(rates[labels]).astype(float))

    source, target = documents(0), documents(1)
    no_shared_word = target[:, :20].sum(axis=1) == 0
    scl, plain = (model.fit(source, labels, X_target=target) for model in (SCL(1, n_pivots=20), SourceOnly()))
    assert plain.score(target[no_shared_word], labels[no_shared_word]) < 0.6
    assert scl.score(target[no_shared_word], labels[no_shared_word]) > 0.9
