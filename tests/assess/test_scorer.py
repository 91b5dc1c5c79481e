"""The label-free scores, the splitter, and both inside scikit-learn's searches."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse, special, stats
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from domainbridge import CORAL, JDA, DomainKFold, InputError, PCAAdapter, SourceOnly, TargetScorer
from domainbridge.assess import scores
from domainbridge.assess.scores import SCORES
from domainbridge.methods.catalogue import CATALOGUE
from tests.toys import blobs, word_counts

TOY = blobs()
NAMES = np.array(["ant", "bee", "cat"], object)
PROBABILITIES = np.random.default_rng(0).dirichlet(np.full(4, 0.4), 60)


def stacked(problem):
    stack = sparse.vstack if sparse.issparse(problem.X_source) else np.vstack
    counts = len(problem.y_source), len(problem.y_target)
    y = np.r_[NAMES[problem.y_source], np.full(counts[1], None)]
    return stack([problem.X_source, problem.X_target]), y, np.repeat([4, -7], counts)


def folds_mean(model, score, X, y, domain):
    params = {"sample_domain": domain}
    found = cross_validate(
        model, X, y, cv=DomainKFold(2), scoring=TargetScorer(score), params=params, error_score="raise"
    )
    return found["test_score"].mean()


def test_formulas_agree_with_their_textbook_forms():
    P = PROBABILITIES
    assert scores.information(P) == pytest.approx(
        stats.entropy(P.mean(axis=0)) - stats.entropy(P, axis=1).mean()
    )
    assert scores.nuclear_norm(P) == pytest.approx(np.linalg.norm(P, "nuc") / np.sqrt(60 * 4))
    unit = P / np.linalg.norm(P, axis=1, keepdims=True)
    entropies = [stats.entropy(special.softmax(np.delete(unit, i, 0) @ unit[i] / 0.05)) for i in range(60)]
    assert scores.neighbourhood_density(P) == pytest.approx(np.mean(entropies), rel=1e-4)


@pytest.mark.parametrize("source", [np.linspace(0, 1, 50), np.ones(50), np.repeat([0.5, 1.0], 25)])
def test_atc_gives_the_source_its_own_accuracy_whatever_the_ties(source):
    assert scores.thresholded_confidence(source, 0.7, source) == pytest.approx(0.7)
    assert scores.thresholded_confidence(source, 0.7, source - 2) == 0


def test_importance_weights_follow_the_region_that_the_target_is_in():
    """Labels are noise where the second column is negative, and learnable where it is positive."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2))
    y = np.where(X[:, 1] > 0, X[:, 0] > 0, rng.integers(2, size=900)).astype(float)
    found = []
    for side in (1, -1):
        target = rng.normal([0, 1.2 * side], [1, 0.5], (300, 2))
        rows, labels = np.vstack([X, target]), np.r_[y, np.full(300, np.nan)]
        found.append(
            folds_mean(SourceOnly(), "importance_weighted", rows, labels, np.repeat([0, -1], [900, 300]))
        )
    assert found[0] > 0.83 and found[1] < 0.65  # 0.75 unweighted


@pytest.mark.parametrize("score", [name for name in SCORES if name != "neighbourhood_density"])
def test_a_good_model_outscores_a_blind_one(score):
    good, blind = (folds_mean(PCAAdapter(count), score, *stacked(blobs(200, width=12))) for count in (2, 1))
    assert good > blind


@pytest.mark.parametrize("score", SCORES)
def test_one_class_for_every_row_scores_low(score):
    collapsed = folds_mean(CORAL(classifier=DummyClassifier()), score, *stacked(TOY))
    assert collapsed == pytest.approx(1 / 3 if score == "estimated_accuracy" else 0, abs=0.1)


@pytest.mark.parametrize("score", SCORES)
def test_dense_and_sparse_words_score_alike(score):
    X, y, domain = stacked(word_counts(rows=45))
    dense = folds_mean(SourceOnly(), score, X.toarray(), y, domain)
    assert folds_mean(SourceOnly(), score, X.tocsr(), y, domain) == pytest.approx(dense, abs=1e-3)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("entry", CATALOGUE, ids=lambda entry: entry.name)
def test_column_transformer_then_method_in_a_search(entry, routing):
    X, y, domain = stacked(TOY)
    if entry.needs_target_labels:
        y[domain < 0] = [None if label is None else NAMES[label] for label in TOY.few_labels(4)]
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.resize(["a", "b"], len(X)))
    columns = make_column_transformer((OneHotEncoder(), ["site"]), remainder=StandardScaler())
    pipeline = Pipeline([("columns", columns), ("method", entry.load()())])
    grid = {"method__preprocess": ["auto"]}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, grid, cv=DomainKFold(2), scoring=TargetScorer(), error_score="raise")
        search.fit(frame, y, **{"sample_domain" if routing else "method__sample_domain": domain})
        accuracy = np.mean(search.predict(frame[domain < 0]) == NAMES[TOY.y_target])
    assert accuracy > 0.85
    assert search.best_score_ == pytest.approx(accuracy, abs=0.15)


def test_every_score_at_once_is_the_same_with_routing_on_and_off():
    X, y, domain = stacked(TOY)
    frame, scoring = pd.DataFrame(X).add_prefix("x"), {name: TargetScorer(name) for name in SCORES}
    results = []
    for routing in (False, True):
        with sklearn.config_context(enable_metadata_routing=routing):
            search = GridSearchCV(
                PCAAdapter(),
                {"n_components": [1, 2]},
                cv=DomainKFold(),
                scoring=scoring,
                refit="atc",
                error_score="raise",
            )
            search = pickle.loads(pickle.dumps(search)).fit(frame, y, sample_domain=domain)
        assert search.best_params_ == {"n_components": 2}
        results.append([search.cv_results_[f"mean_test_{name}"] for name in SCORES])
    assert np.allclose(*results)


def test_several_domains_need_routing_and_say_so():
    X, y, domain = stacked(TOY)
    domain = domain + np.arange(len(domain)) % 2
    with pytest.raises(InputError, match="enable_metadata_routing"):
        folds_mean(JDA(), "atc", X, y, domain)
    with sklearn.config_context(enable_metadata_routing=True):
        assert all(folds_mean(JDA(), score, X, y, domain) > 0.6 for score in SCORES)


def test_importing_changes_no_setting():
    code = (
        "import sklearn, sys; before = sklearn.get_config(); from domainbridge import *;"
        "assert sklearn.get_config() == before and 'skada' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("hold_out_target", [False, True])
def test_folds(hold_out_target):
    y = np.array([-1] * 9 + [1] * 6 + [7] + [None] * 12 + [1] * 3, object)
    domain = np.repeat([0, -1], [16, 15])
    folds = list(DomainKFold(3, hold_out_target=hold_out_target).split(y[:, None], y, sample_domain=domain))
    tested = np.bincount(np.concatenate([test for _, test in folds]), minlength=len(y))
    assert tested.tolist() == [1] * 15 + [0] + [1 if hold_out_target else 3] * 12 + [1] * 3
    for train, test in folds:
        assert y[np.intersect1d(train, test)].tolist() == ([] if hold_out_target else [None] * 12)
        assert (list(y[test]).count(-1), list(y[test]).count(1)) == (3, 3)


def test_mistakes_name_the_remedy():
    with pytest.raises(InputError, match="in place of X_target"):
        next(DomainKFold().split(TOY.X_source, TOY.y_source))
    with pytest.raises(InputError, match="lower n_splits"):
        next(DomainKFold(5).split(np.eye(5), [0, 0, 1, 1, -1]))
    with pytest.raises(InputError, match="2 or more"):
        DomainKFold(1)
    with pytest.raises(InputError, match="choose from estimated_accuracy"):
        TargetScorer("accuracy")
