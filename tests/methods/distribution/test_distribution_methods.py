import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.harness import dense_pair
from domainbridge import ARTL, BDA, JDA, JGSA, MEDA, SCA, SSTCA, TCA, TJM, InputError, SourceOnly, load, save
from domainbridge.data.outcome import Classes
from domainbridge.data.task import Domain, Task
from domainbridge.methods.distribution.jda import UNDONE
from domainbridge.methods.distribution.meda import estimate_balance
from tests.methods.matching_case import CASE, S, T, assert_same_features, assert_same_scores, fitted, y
from tests.reference import matching as dense
from tests.toys import blobs

each_kernel = pytest.mark.parametrize("kernel", ["linear", "rbf"])
each_dual_kernel = pytest.mark.parametrize("kernel", ["linear", "rbf", "primal"])


@each_dual_kernel
def test_tca_is_the_dense_form(kernel):
    model = fitted(TCA(6, ridge=0.3, kernel=kernel, gamma=0.5))
    assert_same_features(model, dense.jda(S, y, T, 6, 0.3, kernel, rounds=1))


@each_dual_kernel
def test_jda_is_the_dense_form(kernel):
    model = fitted(JDA(6, ridge=0.3, kernel=kernel, gamma=0.5))
    assert_same_features(model, dense.jda(S, y, T, 6, 0.3, kernel, rounds=model.n_iter_))


def test_jda_keeps_known_labels():
    # A wrong label shows that they are not replaced by guesses.
    known = np.where(np.arange(len(T)) < 8, (CASE.y_target + (np.arange(len(T)) == 0)) % 3, -1)
    model = fitted(JDA(6), np.where(known >= 0, known, np.nan))
    assert_same_features(model, dense.jda(S, y, T, 6, 1.0, "linear", rounds=model.n_iter_, known=known))


@pytest.mark.parametrize(("balance", "by_shares"), [(0.2, False), (1.0, False), (1.0, True)])
def test_bda_is_the_dense_form(balance, by_shares):
    model = fitted(BDA(6, balance=balance, by_shares=by_shares))
    assert_same_features(model, dense.jda(S, y, T, 6, 0.1, "linear", model.n_iter_, balance, by_shares))


@each_kernel
def test_sstca_is_the_dense_form(kernel):
    model = fitted(SSTCA(6, label_weight=0.3, smoothness=200, n_neighbours=4, kernel=kernel, gamma=0.5))
    assert_same_features(model, dense.sstca(S, y, T, 6, 1.0, kernel, 0.3, 200, 4))


@each_kernel
def test_tjm_is_the_dense_form(kernel):
    model = fitted(TJM(6, ridge=0.5, max_iter=4, tol=0, kernel=kernel, gamma=0.5))
    assert_same_features(model, dense.tjm(S, y, T, 6, 0.5, kernel, rounds=4))


def test_sca_is_the_dense_form():
    model = fitted(SCA(6, label_weight=0.4, alignment=3, kernel="rbf", gamma=0.5))
    assert_same_features(model, dense.sca(S, y, T, 6, "rbf", 0.4, 3))


def test_jgsa_is_the_dense_form():
    model = fitted(JGSA(6, label_weight=0.2, coupling=0.7, target_weight=1.5))
    assert_same_features(model, dense.jgsa(S, y, T, 6, 0.2, 0.7, 1.5, rounds=model.n_iter_))


@each_kernel
def test_artl_is_the_dense_form(kernel):
    values, vectors = np.linalg.eigh(dense.kernel_matrix(dense.unit(np.vstack([S, T])), kernel))
    features = vectors * np.sqrt(np.maximum(values, 0))
    guesses = SourceOnly(preprocess=None).fit(features[: len(S)], y).predict(features[len(S) :])
    model = fitted(ARTL(ridge=0.2, alignment=5, smoothness=2, n_neighbours=6, kernel=kernel, gamma=0.5))
    assert_same_scores(model.predict_proba(T), dense.artl(S, y, T, guesses, kernel, 0.2, 5, 2, 6)[len(S) :])


def test_meda_is_the_dense_form():
    model = fitted(MEDA(8, balance=0.7))
    settings = {"ridge": 0.1, "alignment": 10, "smoothness": 1, "neighbours": 10, "balance": 0.7}
    assert_same_scores(model.predict_proba(T), dense.meda(S, y, T, 8, model.n_iter_, **settings)[len(S) :])


def test_the_estimated_balance_follows_the_kind_of_shift():
    rng = np.random.default_rng(0)
    labels = np.arange(400) // 200
    signs = (2.0 * labels - 1)[:, None]

    def balance(shift):
        source, target = (3 * signs * [1, 0] + rng.normal(size=(400, 2)) for _ in range(2))
        sample = Task(
            (Domain(1, source, labels),), (Domain(-1, target + shift, labels),), Classes(np.arange(2))
        )
        return estimate_balance(sample, labels)

    assert balance([0, 5]) == pytest.approx(0.5, abs=0.05)
    assert balance(signs * [0, 5]) > 0.75  # the classes move apart, and the overall mean stays
    assert fitted(MEDA(8, balance="auto")).score(T, CASE.y_target) > 0.8


@pytest.mark.parametrize("method", [TCA, SSTCA, TJM, JDA, SCA, JGSA, ARTL, MEDA])
def test_few_landmarks_separate_rings_and_can_be_saved(method, tmp_path):
    rng = np.random.default_rng(0)
    labels, angles = np.arange(600) % 2, rng.uniform(0, 2 * np.pi, 600)
    X = (1 + 2 * labels + 0.2 * rng.normal(size=600))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    model = method(kernel="rbf", n_landmarks=40)
    if "classifier" in model.get_params():
        model.set_params(classifier="ridge")
    model.fit(X[:300], labels[:300], X_target=X[300:] + 5)
    assert "scaled or projected training rows" in save(model, tmp_path / "model")
    assert load(tmp_path / "model").score(X[300:] + 5, labels[300:]) > 0.97


@pytest.mark.parametrize("method", [SSTCA, JDA, SCA, JGSA, ARTL])
def test_a_tiny_ridge_on_repeated_float32_columns(method):
    problem = blobs(rows=300, width=20)
    source, target = (np.tile(X, 3).astype(np.float32) for X in (problem.X_source, problem.X_target))
    model = method(**{"coupling" if method is JGSA else "ridge": 1e-12})
    assert np.isfinite(model.fit(source, problem.y_source, X_target=target).predict_proba(target)).all()


@pytest.mark.parametrize("method", [TCA, ARTL])
def test_too_many_landmarks_are_refused_only_if_the_rows_exist(method):
    model, large = method(kernel="rbf", n_landmarks=10**6), blobs(rows=200_000)
    model.fit(S, y, X_target=T)
    with pytest.raises(InputError, match="n_landmarks=360000 needs about"):
        model.fit(large.X_source, large.y_source, X_target=large.X_target)


def test_more_rows_do_not_drown_the_penalties():
    """Repeating a full sample's rows leaves JGSA's features as they were, but for sampling noise."""
    problem = blobs(rows=4600, width=40, separation=2)
    products = []
    for times in (1, 8):
        source, target = (np.tile(X, (times, 1)) for X in (problem.X_source, problem.X_target))
        model = JGSA(40, max_iter=1).fit(source, np.tile(problem.y_source, times), X_target=target)
        features = model.transform(problem.X_target[:100])
        products.append(times * features @ features.T)
    assert np.linalg.norm(products[1] - products[0]) < 0.2 * np.linalg.norm(products[0])


@pytest.mark.parametrize("method", [JDA, BDA])
def test_guesses_are_undone_where_they_would_erase_overlapping_classes(method):
    task = dense_pair(1000, width=64, seed=2)
    first_round, model = (task.fit(method(max_iter=rounds)) for rounds in (1, 10))
    assert model.stop_reason_ == UNDONE
    assert_allclose(model.transform(task.X_target), first_round.transform(task.X_target), atol=1e-4)
